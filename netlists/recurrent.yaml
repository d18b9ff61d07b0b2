# The hidden neurons tell whether the input and the last output hold at least one 1, and whether they hold two.
title: Running parity of a bit stream, by a clocked recurrent net
network:
  kind: recurrent
  inputs: [1, 0, 1, 1, 0, 0, 1, 0, 1]
  transfer: logistic
  input_weights: [[20], [20]]
  feedback_weights: [[20], [20]]
  bias: [-10, -30]
  output_weights: [[1, -1]]
