# The records are of y(k) = 1.5 y(k-1) - 0.7 y(k-2) + x(k-1) + 0.5 x(k-2), plus noise.
title: The parameters of a second-order system, from its input and output
problem:
  kind: identification
  file: identification_records.csv
  poles: 2
  input_terms: 2
  tolerance: 1%   # how near an imperfect circuit must come
