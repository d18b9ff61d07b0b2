# The table is R. A. Fisher's (1936). The circuit runs on the 45 flowers that training did not see.
title: Iris species, by a multilayer perceptron
network:
  kind: feedforward
  layers:
    - {neurons: 6, transfer: tanh}
    - {neurons: 3, transfer: tanh}
  inputs: iris.csv
train: {holdout: 0.3}
