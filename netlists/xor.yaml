title: XOR, learnt by two layers with backpropagation
network:
  kind: feedforward
  layers:
    - {neurons: 3, transfer: tanh}
    - {neurons: 1, transfer: logistic}
  inputs: [[0, 0], [0, 1], [1, 0], [1, 1]]
  targets: [0, 1, 1, 0]
train: {rule: backpropagation, momentum: 0.9}
