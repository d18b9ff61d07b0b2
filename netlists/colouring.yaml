# Colour the Petersen graph with three colours. x[node, colour] is 1 if the node has that colour.
title: Graph colouring
problem:
  kind: energy
  binary: {x: [10, 3]}
  data:
    edges: [[0, 1], [1, 2], [2, 3], [3, 4], [4, 0], [0, 5], [1, 6], [2, 7], [3, 8], [4, 9],
            [5, 7], [7, 9], [9, 6], [6, 8], [8, 5]]
  subject_to:
    - x.sum(axis=1) == 1
    - x[edges[:, 0]] + x[edges[:, 1]] <= 1
