"""Recognising a grid of amplifiers whose penalties sum its rows and its columns."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from hopfield_circuit.circuit import Array, Circuit, Drive, Kronecker
from hopfield_circuit.circuit.coupling import Matrix, Sums
from hopfield_circuit.circuit.lines import line_sums
from hopfield_circuit.simulation.planning.testbench import Testbench

_FEWEST_COLUMNS = 36  # shorter rows leave vectors so empty that runs side by side are quicker


class Grid(NamedTuple):
    """A coupling: each of the `matrices` between the rows, times its `taps` on a ring of columns, and then sums."""

    matrices: Array  #: (terms, rows, rows)
    taps: Array  #: (terms, 3), the weights of the column before, the same one and the next
    weights: Array  #: (rows + columns,), of the penalties on the rows' and the columns' sums
    waves: Array  #: (2, columns), the shapes of two further sums within each row
    attraction: Array  #: (rows, 2), their weights with the sign reversed


def grid_of(bench: Testbench) -> Grid | None:
    """The circuit's grid, if its amplifiers are alike but for the gain, bias and drives of each row."""
    circuit, settings, excitation = bench.circuit, bench.settings, bench.excitation
    if not settings.traits.splits_penalties or circuit.runs > 1 or circuit.G or circuit.tables or bench.instant:
        return None
    if circuit.noisy or isinstance(settings.noise_density, Drive) or settings.noise_distribution != "gaussian":
        return None
    drives = (*excitation.currents, *excitation.feedback)
    if excitation.scheduled or any(drive.weights.ndim > 1 for drive in drives) or excitation.bias.ndim > 1:
        return None
    if "grid" not in circuit.memo:
        circuit.memo["grid"] = _grid(circuit) if _alike(circuit) else None
    if (grid := circuit.memo["grid"]) is None:
        return None
    values = (circuit.gain, excitation.bias, *(drive.by_unit(circuit.n) for drive in drives))
    return None if any(np.ptp(x.reshape(len(grid.attraction), -1), axis=1).any() for x in values) else grid


def _alike(circuit: Circuit) -> bool:
    plain = circuit.annealed.all() and (circuit.swing == 1).all() and not circuit.offset.any()
    same = all((x == x.flat[0]).all() for x in (circuit.R, circuit.C, circuit.curves))
    return bool(plain and same and circuit.kinds[circuit.curves[0]].tangent)


def _grid(circuit: Circuit) -> Grid | None:
    terms = circuit.coupling.terms
    products, sums = [term for term in terms if isinstance(term, Kronecker)], [term.sums for term in terms if term.sums]
    sizes = {term.sizes for term in products}
    if len(products) + len(sums) < len(terms) or len(sums) not in (1, 2) or [*map(len, sizes)] != [2]:
        return None
    ((rows, columns),) = sizes
    if columns < _FEWEST_COLUMNS or any(term.first or term.shape[0] != circuit.n for term in terms):
        return None
    lines, waves = sums[0], _waves(sums[1], rows) if sums[1:] else (np.zeros((2, columns)), np.zeros((rows, 2)))
    matrices, rings = (np.array([_dense(term.factors[axis]) for term in products]) for axis in (0, 1))
    taps, shifts = rings[:, 1, :3], [np.roll(np.eye(columns), shift, axis=1) for shift in (-1, 0, 1)]
    if not (waves and (lines.weight > 0).all() and _same(lines.B, line_sums(rows, columns))):
        return None
    return Grid(matrices, taps, lines.weight, *waves) if (np.tensordot(taps, shifts, 1) == rings).all() else None


def _waves(sums: Sums, rows: int) -> tuple[Array, Array] | None:
    """The shapes and attractions, if each row has the same two sums and neither is a penalty."""
    shapes = sparse.csr_array(sums.B)[:2, : sums.B.shape[1] // rows].toarray()
    if (sums.weight > 0).any() or not _same(sums.B, sparse.kron(sparse.eye_array(rows), shapes, "csr")):
        return None
    return shapes, -sums.weight.reshape(rows, -1)


def _dense(factor: Matrix | int) -> Array:
    return np.eye(factor) if isinstance(factor, int) else sparse.coo_array(factor).toarray()


def _same(a: Matrix, b: Matrix) -> bool:
    return a.shape == b.shape and not (sparse.csr_array(a) != sparse.csr_array(b)).nnz
