# For the textbook's iteration, add --set network.circuit=clocked.
title: Hamming net, which finds the nearer of two exemplars
network:
  kind: hamming
  exemplars: [[1, -1, -1, -1], [-1, -1, -1, 1]]
  inputs: [1, 1, -1, -1]
  inhibition: 0.2
