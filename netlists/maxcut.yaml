# The largest cut of the Petersen graph holds 12 of its 15 edges. For an edge list, write `file: graph.txt` instead.
title: Max-cut of the Petersen graph
problem:
  kind: maxcut
  edges: [[0, 1], [1, 2], [2, 3], [3, 4], [4, 0], [0, 5], [1, 6], [2, 7], [3, 8], [4, 9],
          [5, 7], [7, 9], [9, 6], [6, 8], [8, 5]]
  circuit: continuous   # or clocked, the default, which is faster
  runs: 32
