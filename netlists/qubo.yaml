# Minimise x'Qx over x in {0, 1}. The least value is -11, at x = (1, 0, 0, 1).
title: A four-variable QUBO
problem:
  kind: qubo
  Q:
    - [-5, 2, 4, 0]
    - [2, -3, 1, 0]
    - [4, 1, -8, 5]
    - [0, 0, 5, -6]
  runs: 32
