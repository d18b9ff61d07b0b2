# With --set "network.targets=[0, 1, 1, 0]" it reports that it cannot learn XOR.
title: AND, learnt by one perceptron
network:
  kind: feedforward
  layers:
    - {neurons: 1, transfer: step}
  inputs: [[0, 0], [0, 1], [1, 0], [1, 1]]
  targets: [0, 0, 0, 1]
train: {rule: perceptron, epochs: 100}
