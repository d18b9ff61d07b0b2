# Give each of four workers one task, at least total cost. The best is 13.
title: Assignment
problem:
  kind: energy
  binary: {x: [4, 4]}
  data:
    costs: [[9, 2, 7, 8], [6, 4, 3, 7], [5, 8, 1, 8], [7, 6, 9, 4]]
  minimize: (costs * x).sum()
  subject_to:
    - x.sum(axis=0) == 1
    - x.sum(axis=1) == 1
