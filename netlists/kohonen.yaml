# The table is R. A. Fisher's (1936). Training does not see the species, which only colour the plot.
title: Self-organising map of the iris flowers
network:
  kind: kohonen
  shape: [8, 4]
  inputs: iris.csv
train: {neighbourhood: gaussian, radius: [4, 0.5], epochs: 40}
