title: XOR, learnt by one neuron with a product synapse
network:
  kind: feedforward
  layers:
    - {neurons: 1, transfer: step, products: pairs}   # it hears x1, x2 and x1 x2
  inputs: [[0, 0], [0, 1], [1, 0], [1, 1]]
  targets: [0, 1, 1, 0]
train: {rule: perceptron}
