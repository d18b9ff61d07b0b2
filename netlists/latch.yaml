# Two amplifiers that inhibit each other. As the gain rises, the 5 uA into u1 decides which one wins.
title: Two-neuron latch
params:
  rw: 10k
amplifiers:
  - {name: A1, input: u1, output: v1, inverted: v1n, transfer: tanh}
  - {name: A2, input: u2, output: v2, inverted: v2n, transfer: tanh}
resistors:
  - {between: [v2n, u1], value: rw}
  - {between: [v1n, u2], value: rw}
  - {between: [u1, gnd], value: 100k}
  - {between: [u2, gnd], value: 100k}
capacitors:
  - {between: [u1, gnd], value: 1n}
  - {between: [u2, gnd], value: 1n}
sources:
  - {into: u1, current: 5u}
run:
  stop: 40u
  gain: {geometric: [0.5, 20]}
  initial: {u1: 0, u2: 10m}
sweep:
  rw: [5k, 10k, 20k]
