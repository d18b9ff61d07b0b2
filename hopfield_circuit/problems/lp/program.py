"""A convex program in one standard form, and its scaling to the voltages of a circuit."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from hopfield_circuit.circuit import Array, IntArray

_MOST_VOLTS = 1e4  # that a limit may demand of an output
_HIGH_COST = 100.0  # a thousand typical ones
_WORTHWHILE, _MOST_CORRECTION = 10.0, 100.0  # factors by which geometric means change a row's or a column's unit


@dataclass(frozen=True, eq=False)
class ConvexProgram:
    """Minimise ``c'x + x'Qx/2 + offset`` with ``row_lower <= A x <= row_upper`` and ``lower <= x <= upper``.

    If `sense` is ``"max"``, this objective is the negative of the user's.
    """

    c: Array
    Q: sparse.csr_array
    A: sparse.csr_array
    row_lower: Array
    row_upper: Array
    lower: Array
    upper: Array
    offset: float = 0.0
    sense: Literal["min", "max"] = "min"

    @property
    def limits(self) -> Array:
        """The magnitudes of all limits that are finite and not 0."""
        sizes = abs(np.concatenate([self.row_lower, self.row_upper, self.lower, self.upper]))
        return sizes[np.isfinite(sizes) & (sizes > 0)]

    def scaled(self, scales: Scaling) -> ConvexProgram:
        """The same program in the units `scales`."""
        rows, columns = sparse.diags_array(1 / scales.rows), sparse.diags_array(scales.columns)
        return ConvexProgram(
            self.c * scales.columns / scales.objective,
            sparse.csr_array(columns @ self.Q @ columns / scales.objective),
            sparse.csr_array(rows @ self.A @ columns),
            self.row_lower / scales.rows,
            self.row_upper / scales.rows,
            self.lower / scales.columns,
            self.upper / scales.columns,
        )


class Scaling(NamedTuple):
    """What one volt in the circuit stands for."""

    columns: Array
    rows: Array
    objective: float

    @classmethod
    def of(cls, program: ConvexProgram) -> Scaling:
        """Units in which ``A`` is balanced and has norm 1, a typical limit is 1 and a typical cost 0.1."""
        rows, columns = _equilibrate(program.A)
        balanced = program.scaled(cls(columns, rows, 1.0))
        curvature = balanced.Q.diagonal()
        # Medians, so that one huge limit or cost, as modellers use for "no limit", does not dwarf the others.
        ends = abs(np.array([balanced.lower, balanced.upper]))
        sizes = _median(np.r_[balanced.row_lower, balanced.row_upper]), _median(ends.max(axis=0))
        size = min(filter(None, sizes), default=0.0) or _median(ends)
        # A limit that excludes 0 is no such stand-in: the solution is that large, and rounding must not hide the costs.
        least = np.r_[balanced.row_lower, -balanced.row_upper, balanced.lower, -balanced.upper].max()
        size = max(size, least / _MOST_VOLTS) or (_median(balanced.c) / (_median(curvature) or np.inf)) or 1.0
        # Multipliers tend to exceed the costs that they balance, and the circuit settles best if they match x.
        objective = max(10 * _median(balanced.c) * size, _median(curvature) * size**2) or 1.0
        # Multipliers of a few far higher costs would drown the constraints in their rounding. Meet those halfway.
        objective *= float(np.clip(np.sqrt(abs(balanced.c).max() * size / objective / _HIGH_COST), 1.0, 30.0))
        return cls(columns * size, rows * size, objective)


def _median(values: Array) -> float:
    """The median magnitude, leaving out infinities, zeros and what is only their rounding error."""
    sizes = abs(values[np.isfinite(values)])
    return float(np.median(sizes[sizes > 1e-15 * sizes.max()])) if sizes.any() else 0.0


def _equilibrate(A: sparse.csr_array) -> tuple[Array, Array]:
    """Divisors of the rows and factors of the columns that balance the entries, and give the matrix a norm of 1."""
    entries = A.tocoo()
    rows, columns = np.ones(A.shape[0]), np.ones(A.shape[1])
    if not A.nnz:
        return rows, columns

    def sizes() -> Array:
        return abs(entries.data) / rows[entries.row] * columns[entries.col]

    def largest(places: IntArray, count: int) -> Array:
        found = np.zeros(count)
        np.maximum.at(found, places, sizes())
        return np.where(found > 0, found, 1.0)

    def ruiz() -> None:
        """Give each row and column a largest entry of 1."""
        for _ in range(20):
            by_row, by_column = largest(entries.row, len(rows)), largest(entries.col, len(columns))
            rows[:], columns[:] = rows * np.sqrt(by_row), columns / np.sqrt(by_column)

    rows = largest(entries.row, len(rows))  # so that multiplying a constraint by any number changes nothing
    ruiz()
    # The largest entries say nothing of a chain of small ones, along which the solution grows by many decades.
    kept = sizes() > 1e-9
    by_row, by_column = _geometric_means(entries.row[kept], entries.col[kept], sizes()[kept], A.shape)
    if by_column.max() > _WORTHWHILE**2 * by_column.min():
        rows, columns = rows * by_row, columns / by_column
        ruiz()
    probe = np.random.default_rng(0).normal(size=len(columns))
    for _ in range(20):
        probe = columns * (A.T @ (A @ (columns * probe / np.linalg.norm(probe)) / rows**2))
    return rows * np.sqrt(np.linalg.norm(probe)), columns


def _geometric_means(rows: IntArray, columns: IntArray, sizes: Array, shape: tuple[int, int]) -> tuple[Array, Array]:
    """Divisors of the rows and of the columns that bring the geometric mean of each one's entries towards 1."""
    logs, most, by_column = np.log(sizes), np.log(_MOST_CORRECTION), np.zeros(shape[1])
    in_row, in_column = (np.bincount(k, minlength=n).clip(1) for k, n in zip((rows, columns), shape, strict=True))
    for _ in range(20):
        by_row = np.bincount(rows, logs - by_column[columns], shape[0]) / in_row
        by_column = np.minimum(np.maximum(np.bincount(columns, logs - by_row[rows], shape[1]) / in_column, -most), most)
    return np.exp(by_row), np.exp(by_column)


def is_convex(Q: sparse.csr_array) -> bool:
    """Whether the symmetric `Q` is positive semidefinite, to within rounding."""
    diagonal = Q.diagonal()
    curved = diagonal > 0
    if Q[~curved].count_nonzero():
        return False
    if not curved.any():
        return True
    unit = sparse.diags_array(diagonal[curved] ** -0.5)
    shifted = unit @ Q[curved][:, curved] @ unit + 1e-9 * sparse.eye_array(curved.sum())
    try:
        factors = splu(shifted.tocsc(), "MMD_AT_PLUS_A", diag_pivot_thresh=0.0, options={"SymmetricMode": True})
    except RuntimeError:
        return False
    return bool((factors.perm_r == factors.perm_c).all() and (factors.U.diagonal() > 0).all())
