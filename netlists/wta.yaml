title: k-winners-take-all, which turns on the three largest of eight inputs
network:
  kind: wta
  inputs: [0.3, -1.2, 2.5, 0.9, 1.1, -0.4, 1.8, 0.1]
  k: 3
