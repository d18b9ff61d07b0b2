"""Reading a convex program's answer from the outputs, and proving its status.

Each test compares a residual with the terms that make it up, so none depends on the units of a row or a column.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from hopfield_circuit.circuit import Array
from hopfield_circuit.problems.encoding import Answers
from hopfield_circuit.problems.lp.program import Program, Scales

Mask = NDArray[np.bool_]
_ROUNDING = 1e-14


@dataclass(frozen=True, eq=False)
class ProgramDecoder:
    """Gives the columns' values, and as details the ``status``, ``duals``, ``reduced_costs`` and residuals.

    A dual is the rate at which the objective changes with its row's limit. The residuals are the largest violation of
    a constraint and of the optimality conditions, in the problem's own units.
    """

    program: Program
    scales: Scales
    tolerance: float
    exact: bool = True

    @property
    def sense(self) -> Literal["min", "max"]:
        """Whether a low or a high objective is better."""
        return self.program.sense

    def __call__(self, v: Array) -> Answers:
        p, scales, (m, n) = self.program, self.scales, self.program.A.shape
        x = np.clip(v[:, :n] * scales.columns, p.lower, p.upper)
        y = v[:, n : n + m] * scales.objective / scales.rows
        with np.errstate(invalid="ignore", over="ignore", divide="ignore"):
            sums, curved = x @ p.A.T, x @ p.Q
            reduced = p.c + curved + y @ p.A
            outside = np.maximum(np.maximum(p.row_lower - sums, sums - p.row_upper), 0.0)
            # A row with a multiplier must be at its limit, and a column with a reduced cost at its bound.
            apart = np.maximum(outside, np.where(y == 0, 0.0, abs(sums - np.where(y > 0, p.row_upper, p.row_lower))))
            bound = np.where(reduced > 0, p.lower, p.upper)
            unbalanced = np.where(abs(x - bound) <= 1e-12 * abs(x), 0.0, abs(reduced))

            # A sum of zeros has no size of its own, so a small share of a typical one stands in for it.
            floor = 1e-3 if self.exact else 1.0
            row_size = abs(x) @ abs(p.A.T)
            cost_size = abs(p.c) + abs(x) @ abs(p.Q) + abs(y) @ abs(p.A) + floor * scales.objective / scales.columns
            optimal = (apart <= self.tolerance * (row_size + floor * scales.rows)).all(axis=1)
            optimal &= (unbalanced <= self.tolerance * cost_size).all(axis=1)
            feasible = (outside <= self.tolerance * scales.rows + _ROUNDING * row_size).all(axis=1)
            infeasible = self._proves_infeasible(y)
            unbounded = (feasible if self.exact else ~infeasible) & self._is_descending_ray(x)
            objective = p.offset + x @ p.c + (x * curved).sum(axis=1) / 2
        solved = "optimal" if self.exact else "approximate"
        status = np.select([infeasible, unbounded, optimal], ["infeasible", "unbounded", solved], "unsolved")
        sign = 1.0 if p.sense == "min" else -1.0
        details = {
            "status": status,
            "duals": 0.0 - sign * y,
            "reduced_costs": sign * reduced,
            "primal_residual": outside.max(axis=1, initial=0.0),
            "dual_residual": unbalanced.max(axis=1),
        }
        return Answers(status == solved, np.where(status == solved, sign * objective + 0.0, np.nan), x, details)

    def _leading(self, ray: Array, units: Array) -> Array:
        """`ray` without the elements that are negligible beside its largest."""
        sizes = abs(ray / units)
        return np.where(sizes > self.tolerance * sizes.max(axis=1, keepdims=True, initial=0.0), ray, 0.0)

    def _proves_infeasible(self, y: Array) -> Mask:
        """Farkas's lemma: ``y'A x`` is greater for every x within its bounds than the rows' limits allow."""
        p, scales = self.program, self.scales
        y = self._leading(y, 1 / scales.rows)
        slope = y @ p.A
        bound = np.where(slope > 0, p.lower, p.upper)
        flat = abs(slope) <= self.tolerance * (abs(y) @ abs(p.A))
        slope = np.where(flat & np.isinf(bound), 0.0, slope)
        least = np.where(slope == 0, 0.0, slope * bound)
        allowed = np.where(y == 0, 0.0, y * np.where(y > 0, p.row_upper, p.row_lower))
        terms = np.hstack([least, -allowed])
        return terms.sum(axis=1) > self.tolerance * abs(terms).sum(axis=1)

    def _is_descending_ray(self, x: Array) -> Mask:
        """Whether the objective falls for ever in the direction of `x`, with no limit in the way."""
        p = self.program
        ray = self._leading(x, self.scales.columns)
        ray = np.where(np.isinf(np.where(ray > 0, p.upper, p.lower)), ray, 0.0)
        change = ray @ p.A.T
        free = np.isinf(np.where(change > 0, p.row_upper, p.row_lower))
        return (
            (free | (abs(change) <= self.tolerance * (abs(ray) @ abs(p.A.T)))).all(axis=1)
            & (abs(ray @ p.Q) <= self.tolerance * (abs(ray) @ abs(p.Q))).all(axis=1)
            & (ray @ p.c < -self.tolerance * (abs(ray) @ abs(p.c)))
        )
