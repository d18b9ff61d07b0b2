# For the textbook's iteration, add --set network.circuit=clocked --set network.steps=2.
title: Mexican hat, which sharpens a peak
network:
  kind: mexican_hat
  inputs: [0, 0.5, 0.8, 1, 0.8, 0.5, 0]
  excitation: 0.6
  inner_radius: 1
  inhibition: 0.4
  outer_radius: 2
  limit: 2
  steps: 10
