# The hidden neurons tell whether the input and the last output hold at least one 1, and whether they hold two.
title: Running parity of a bit stream, by a clocked recurrent net
network:
  kind: recurrent
  inputs: [1, 0, 1, 1, 0, 0, 1, 0, 1]
  transfer: step
  input_weights: [[1], [1]]
  feedback_weights: [[1], [1]]
  bias: [-0.5, -1.5]
  output_weights: [[1, -1]]
