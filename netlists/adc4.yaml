# Tank and Hopfield's 4-bit A/D converter (1986): T_ij = -2^(i+j) / r and I_i = (2^i vin - 2^(2i-1)) / r.
# Annealed, it converts every input rightly. At a fixed high gain it can keep a wrong code:
#   hopfield run adc4.yaml --set vin=7                                      gives 0111
#   hopfield run adc4.yaml --set vin=7 --set held=8 --set gain_start=10k    stays at 1000
title: 4-bit A/D converter
params:
  vin: 7            # the input in LSB, at 1 V each
  held: 0           # the code on the capacitors at the start
  gain_start: 0.3
  gain_end: 10k
  anneal: 2m        # about 200 time constants
  r: 160k           # the resistor of weight 1
amplifiers:
  - {name: A0, input: u0, output: b0, inverted: n0, transfer: sigmoid}
  - {name: A1, input: u1, output: b1, inverted: n1, transfer: sigmoid}
  - {name: A2, input: u2, output: b2, inverted: n2, transfer: sigmoid}
  - {name: A3, input: u3, output: b3, inverted: n3, transfer: sigmoid}
sources:
  - {name: Vin, node: in, voltage: vin}
  - {name: Vref, node: ref, voltage: -1}
resistors:
  # Each bit inhibits the others.
  - {name: R01, between: [n1, u0], value: r/2}
  - {name: R02, between: [n2, u0], value: r/4}
  - {name: R03, between: [n3, u0], value: r/8}
  - {name: R10, between: [n0, u1], value: r/2}
  - {name: R12, between: [n2, u1], value: r/8}
  - {name: R13, between: [n3, u1], value: r/16}
  - {name: R20, between: [n0, u2], value: r/4}
  - {name: R21, between: [n1, u2], value: r/8}
  - {name: R23, between: [n3, u2], value: r/32}
  - {name: R30, between: [n0, u3], value: r/8}
  - {name: R31, between: [n1, u3], value: r/16}
  - {name: R32, between: [n2, u3], value: r/32}
  # The input, and the reference that sets each bit's threshold.
  - {name: Rin0, between: [in, u0], value: r}
  - {name: Rin1, between: [in, u1], value: r/2}
  - {name: Rin2, between: [in, u2], value: r/4}
  - {name: Rin3, between: [in, u3], value: r/8}
  - {name: Rref0, between: [ref, u0], value: 2*r}
  - {name: Rref1, between: [ref, u1], value: r/2}
  - {name: Rref2, between: [ref, u2], value: r/8}
  - {name: Rref3, between: [ref, u3], value: r/32}
capacitors:         # about 10 us on each node
  - {name: C0, between: [u0, gnd], value: 1n}
  - {name: C1, between: [u1, gnd], value: 1n8}
  - {name: C2, between: [u2, gnd], value: 3n6}
  - {name: C3, between: [u3, gnd], value: 6n2}
run:
  stop: anneal
  gain: {geometric: [gain_start, gain_end]}
  initial:
    u0..3: 0.1 * (floor(held / 2^i) % 2 - 0.5)
sweep:
  vin: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15]
