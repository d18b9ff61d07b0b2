"""The sparse linear systems of the steps towards a steady state, which are all but singular.

The pivot of an integrator is its RC over the step, down to 1e-13. Exchanging rows fills the factors in, and costs far
more. So the pivots are first kept in one order, and rows are exchanged only where that proves too inexact.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from hopfield_circuit.circuit import Array, IntArray

_LEAST_PIVOT = 1e-10  # added to a diagonal of 1
_REFINEMENTS = 6
_TOLERANCE, _ROUNDING = 1e-6, 2e-16  # of the right-hand side, and of the largest state
_WEAK = 10.0  # times its pivot: the sum of the other entries in a column whose unit can be eliminated unchecked
_IN_ORDER: dict[str, Any] = {"diag_pivot_thresh": 0.0, "options": {"SymmetricMode": True, "Equil": False}}


class LongSteps:
    """Where the entries at `rows` and `columns` lie, once the `n` units are put in an order with little fill."""

    def __init__(self, rows: IntArray, columns: IntArray, n: int) -> None:
        self.rows = rows
        rows, columns = (np.r_[index, np.arange(n)].astype(np.int64) for index in (rows, columns))
        self.order, self.hubs = _minimum_degree(rows, columns, n)
        place = np.argsort(self.order)
        keys, self.places = np.unique(place[columns] * n + place[rows], return_inverse=True)
        self.diagonal = self.places[-n:][self.order]
        self.pattern = (keys % n).astype(np.int32), np.searchsorted(keys // n, np.arange(n + 1)).astype(np.int32)

    def system(self, entries: Array, diagonal: Array, scale: float) -> System:
        """That of the `diagonal` less the `entries`. A solution may miss by the rounding of states of this `scale`."""
        n = len(diagonal)
        data = np.bincount(self.places, np.concatenate([-entries / diagonal[self.rows], np.ones(n)]))
        return System(self, sparse.csc_array((data, *self.pattern), (n, n)), diagonal.copy(), _ROUNDING * scale)


def _minimum_degree(rows: IntArray, columns: IntArray, n: int) -> tuple[IntArray, int]:
    """An order with little fill, and how many hubs end it. Ordering those too would take quadratic time."""
    links = sparse.csr_array((np.ones(2 * len(rows)), (np.r_[rows, columns], np.r_[columns, rows])), (n, n))
    hub = np.diff(links.indptr) > 5 * np.sqrt(n)
    others = np.flatnonzero(~hub)
    if len(others):
        dominant = links[others][:, others] + sparse.diags_array(links.sum(axis=1)[others])
        others = others[np.argsort(splu(dominant.tocsc(), "MMD_AT_PLUS_A", **_IN_ORDER).perm_c)]
    return np.r_[others, np.flatnonzero(hub)], int(hub.sum())


class System:
    """One matrix, in order and with its rows divided by `divisors`. It is factored when that is first needed."""

    def __init__(self, steps: LongSteps, matrix: sparse.csc_array, divisors: Array, rounding: float) -> None:
        self.order, self.diagonal, self.hubs = steps.order, steps.diagonal, steps.hubs
        self.matrix, self.divisors, self.rounding, self.exchanges = matrix, divisors, rounding, False

    def solve(self, known: Array) -> Array:
        """Both vectors are in the circuit's own order and scale."""
        x, known = np.empty_like(known), (known / self.divisors)[self.order]
        with np.errstate(all="ignore"):
            x[self.order] = self._solved(known, max(_TOLERANCE * np.abs(known).max(), self.rounding))
        return x

    def _solved(self, known: Array, allowed: float) -> Array:
        if not self.exchanges:
            try:
                x, miss = self._refined(known, allowed)
                if miss <= allowed:
                    return x
            except RuntimeError:
                pass
            self.exchanges = True
        return self._with_exchanges(known)

    def _refined(self, known: Array, allowed: float) -> tuple[Array, float]:
        """Conjugate residuals. Plain refinement would crawl in the modes that the least pivot has changed."""
        solve = self._in_order.solve
        x, earlier = solve(known), list[tuple[Array, Array]]()
        residual = known - self.matrix @ x
        while np.abs(residual).max() > allowed and len(earlier) < _REFINEMENTS:
            effect = self.matrix @ (change := solve(residual))
            for old_change, old_effect in earlier:
                overlap = effect @ old_effect
                change, effect = change - overlap * old_change, effect - overlap * old_effect
            length = np.linalg.norm(effect)
            earlier.append((change / length, effect / length))
            share = residual @ effect / length**2
            x, residual = x + share * change, residual - share * effect
        return x, np.abs(known - self.matrix @ x).max() if earlier else np.abs(residual).max()

    @cached_property
    def _in_order(self) -> Any:
        raised = self.matrix.copy()
        raised.data[self.diagonal] += _LEAST_PIVOT
        return splu(raised, "NATURAL", relax=1, panel_size=4, **_IN_ORDER)

    @cached_property
    def _with_exchanges(self) -> Callable[[Array], Array]:
        """Units with safe pivots, such as saturated ones, are eliminated first, as far as they do not meet."""
        matrix, pivots = self.matrix, self.matrix.data[self.diagonal]
        weak = abs(matrix).sum(axis=0) < (1 + _WEAK) * abs(pivots)
        weak[len(weak) - self.hubs :] = False
        met = matrix[:, weak].tocsr()[weak].tocoo()
        weak[np.flatnonzero(weak)[np.maximum(met.row, met.col)[met.row != met.col]]] = False
        right, left = matrix[:, ~weak].tocsr(), (matrix[:, weak] @ sparse.diags_array(1 / pivots[weak])).tocsr()[~weak]
        upper = right[weak]
        factors = splu((right[~weak] - left @ upper).tocsc(), diag_pivot_thresh=0.1)

        def solve(known: Array) -> Array:
            x = np.empty_like(known)
            x[~weak] = rest = factors.solve(known[~weak] - left @ known[weak])
            x[weak] = (known[weak] - upper @ rest) / pivots[weak]
            return x

        return solve
