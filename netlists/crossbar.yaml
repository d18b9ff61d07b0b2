# The weights are the Hebbian sum of three 10 x 10 letters, H, T and C. The cue is an H with 15 pixels flipped.
title: 100-neuron crossbar memory
amplifiers:
  - {name: A1..100, input: u1..100, output: v1..100, inverted: n1..100, R: 1M, C: 1n}
crossbars:
  - {into: u1..100, outputs: v1..100, weights: crossbar_weights.csv, unit: 1uS}
run:
  stop: 100u
  gain: {geometric: [4, 20]}
  initial: {u1..100: crossbar_cue.csv}
