# An annealed 6-bit converter for 0 to 3.3 V. Each input is one run.
#   hopfield run adc.yaml --set problem.gain=1k                 no annealing: some codes are wrong
#   hopfield run adc.yaml --set problem.circuit=triangular      needs no annealing
title: 6-bit A/D converter
problem:
  kind: adc
  bits: 6
  low: 0
  high: 3.3
  inputs: [0, 0.41, 0.76, 1.2, 1.65, 2.0, 2.49, 3.2]
