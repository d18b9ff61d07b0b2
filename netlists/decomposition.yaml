# The signal is five Gaussians (centre, width): (25, 8), (35, 4), (60, 8), (70, 8) and (85, 4), with noise at 20 dB.
title: Which of 34 overlapping pulses make up a noisy signal
problem:
  kind: decomposition
  signal: decomposition_signal.csv
  centres: [10, 15, 20, 25, 30, 35, 40, 45, 50, 55, 60, 65, 70, 75, 80, 85, 90]
  widths: [4, 8]
