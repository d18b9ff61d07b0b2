# Place n queens so that none attacks another. There is no objective: any valid run is an answer.
title: N queens
params:
  n: 8
problem:
  kind: energy
  binary: {x: [n, n]}
  subject_to:
    - x.sum(axis=0) == 1
    - x.sum(axis=1) == 1
    - "[x.diagonal(k).sum() <= 1 for k in range(1 - len(x), len(x))]"
    - "[x[::-1].diagonal(k).sum() <= 1 for k in range(1 - len(x), len(x))]"
