# For the textbook's iteration, add --set network.circuit=clocked.
title: MaxNet, which leaves the largest of four inputs on
network:
  kind: maxnet
  inputs: [0.2, 0.4, 0.6, 0.8]
  inhibition: 0.2
  steps: 20
