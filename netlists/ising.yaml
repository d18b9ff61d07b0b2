# A triangle of spins that all want to differ, with a field on the first. The ground states have energy -1.5.
title: Frustrated triangle
problem:
  kind: ising
  h: [0.5, 0, 0]
  J: [[0, 1, 1], [0, 0, 1], [0, 0, 0]]
  runs: 32
