# Pack the most value within a weight limit. The best is 309, with items 0, 1, 2, 3 and 5.
title: Knapsack
params:
  limit: 165
problem:
  kind: energy
  binary: {x: 10}
  data:
    values: [92, 57, 49, 68, 60, 43, 67, 84, 87, 72]
    weights: [23, 31, 29, 44, 53, 38, 63, 85, 89, 82]
    capacity: limit
  maximize: values @ x
  subject_to:
    - weights @ x <= capacity
