# Minimise -x1 - x2 inside a quadrilateral. The optimum is -10, at (5, 5).
#   hopfield run lp.yaml --set problem.circuit=tank-hopfield    the classic circuit, which is slightly off
title: Two-variable linear program
problem:
  kind: lp
  c: [-1, -1]
  A_ub: [[5/12, -1], [5/2, 1], [-1, 0], [0, 1]]
  b_ub: [35/12, 35/2, 5, 5]
  bounds: [-inf, inf]
  circuit: multiplier
run:               # follow the transient; without this block, ever longer steps head straight for the equilibrium
  method: stiff
  stop: 150
