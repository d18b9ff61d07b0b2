# How many copies of the converter in adc4.yaml get all 16 codes right, if built from real resistors?
# 5 tolerances x 5 annealing times x 250 chips x 16 inputs = 100,000 runs:
#   hopfield sweep adc4_yield.yaml --plot yield.png
title: Yield of a 4-bit A/D converter
params:
  vin: {per_run: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15]}   # each chip converts all of these
  tolerance: 1%
  anneal: 1m
  r: 160k
amplifiers:
  - {name: A0..3, input: u0..3, output: b0..3, inverted: n0..3, transfer: sigmoid}
sources:
  - {name: Vin, node: in, voltage: vin}
  - {name: Vref, node: ref, voltage: -1}
crossbars:
  - into: u0..3
    outputs: b0..3
    unit: 1/r
    weights: [[0, -2, -4, -8], [-2, 0, -8, -16], [-4, -8, 0, -32], [-8, -16, -32, 0]]
resistors:
  - {name: Rin0..3, between: [in, u0..3], value: r / 2^i}
  - {name: Rref0..3, between: [ref, u0..3], value: 2 * r / 4^i}
capacitors:
  - {name: C0..3, between: [u0..3, gnd], value: [1n, 1n8, 3n6, 6n2]}
imperfections:
  resistor_tolerance: tolerance
  capacitor_tolerance: 10%
run:
  stop: anneal
  gain: {geometric: [0.3, 10k]}
sweep:
  tolerance: [0.25%, 0.5%, 1%, 2%, 5%]
  anneal: [200u, 300u, 400u, 600u, 1m]
  chips: 250
  measures:
    code: sum([1, 2, 4, 8] * ([b0, b1, b2, b3] > 0.5))
  success: code == vin and all(abs([b0, b1, b2, b3] - 0.5) > 0.4)
  amplifier_power: 1mW
  nodes: []
