"""A netlist's noise sources, its power and the margins of its pins, in terms of its circuit's units."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from hopfield_circuit.circuit import Array, IntArray, Probes, Products, Sparse
from hopfield_circuit.circuit.arrays import side_by_side
from hopfield_circuit.circuit.quadratics import Dissipation, NoiseCurrents
from hopfield_circuit.netlist.compiler.entries import Entries, shared, summed
from hopfield_circuit.netlist.compiler.equations import Equations, outer
from hopfield_circuit.netlist.compiler.graphs import matrix
from hopfield_circuit.netlist.compiler.output_stages import ranges
from hopfield_circuit.netlist.compiler.reduction import Reduction
from hopfield_circuit.netlist.netlist import Netlist
from hopfield_circuit.netlist.parts import ABSENT

_VALUES_AT_ONCE = 8_000_000


def _kept(equations: Equations, build: Callable[..., Any], *terminals: IntArray) -> Any:
    """``build(equations, *terminals)``, which depends on no value and so serves every batch of chips."""
    key = build, *(nodes.tobytes() for nodes in terminals)
    if key not in equations.memo:
        equations.memo[key] = build(equations, *terminals)
    return equations.memo[key]


class _Bordered(NamedTuple):
    """Some rows of fixed entries above the equations of the unknowns, from which those are eliminated."""

    reduction: Reduction
    fixed: Array
    taken: IntArray  #: the entries of the netlist's matrix that follow the fixed ones

    @classmethod
    def of(cls, border: Any, width: int, rows: IntArray, columns: IntArray, taken: IntArray) -> _Bordered:
        """The unknowns are the columns of `border` from `width` on. The `taken` entries stand at `rows` below it."""
        border, height = sparse.csr_array(border).sorted_indices().tocoo(), border.shape[0]
        if not (border.col >= width).any():
            return cls(Reduction(border.row, border.col, (height, width), 0), border.data, taken[:0])
        order = np.lexsort((columns, rows))
        pattern = np.r_[border.row, height + rows[order]], np.r_[border.col, columns[order]]
        return cls(Reduction(*pattern, (height, width), border.shape[1] - width), border.data, taken[order])

    def batches(self, equations: Equations, net: Netlist) -> Iterator[Array]:
        """The reduced entries for the values of `net`, a few runs at a time."""
        values = equations.unreduced(net)[:, self.taken] if len(self.taken) else np.zeros((1, 0))
        values, size = np.atleast_2d(shared(values)), _VALUES_AT_ONCE // (len(self.reduction.rows) + 1) + 2
        for some in np.split(values, range(size, len(values), size)):
            yield self.reduction(np.hstack([np.tile(self.fixed, (len(some), 1)), some]))


def _readings(equations: Equations, columns: IntArray) -> _Bordered:
    return _sums(equations, matrix(np.arange(len(columns)), columns, (len(columns), equations.width)))


def _differences(equations: Equations, plus: IntArray, minus: IntArray) -> _Bordered:
    return _sums(equations, equations.across(plus, minus))


def _sums(equations: Equations, border: Any) -> _Bordered:
    (rows, places), (first, width) = equations.pattern, equations.reduction.shape
    taken = np.flatnonzero(rows >= first)
    return _Bordered.of(border, width, rows[taken] - first, places[taken], taken)


def _probes(equations: Equations, net: Netlist, readings: _Bordered, names: Sequence[str]) -> Probes:
    values, reduction = np.concatenate(list(readings.batches(equations, net))), readings.reduction
    return Entries(net, equations.n, reduction.rows, reduction.columns, values).probes(names, 0)


def _voltages(equations: Equations, net: Netlist, columns: IntArray) -> Probes:
    """The values of some columns of the netlist's matrix."""
    return _probes(equations, net, _kept(equations, _readings, columns), ("",) * len(columns))


def margins_of(equations: Equations, netlist: Netlist, net: Netlist) -> Probes | None:
    """By how much the pins of `netlist`, which was lowered to `net`, are within their ranges."""
    names, plus, minus, constant = ranges(netlist)
    if not names:
        return None
    volts = _probes(equations, net, _kept(equations, _differences, plus, minus), names)
    return Probes(names, volts.from_u, volts.from_v, shared(volts.constant + constant), volts.sources)


def _routes(equations: Equations, node: IntArray, reference: IntArray) -> _Bordered:
    """How a current between two nodes reaches the units. Transposed, it takes only one solve for each unit."""
    (rows, columns), (first, width), n = equations.pattern, equations.reduction.shape, equations.n
    taken = np.flatnonzero((columns >= width) & ((rows < n) | (rows >= first)))
    border = (equations.current[node] - equations.current[reference])[:, np.r_[:n, first : equations.height]]
    places = np.where(rows[taken] < n, rows[taken], rows[taken] - first + n)
    return _Bordered.of(border, n, columns[taken] - width, places, taken)


def _sources(equations: Equations, node: IntArray, reference: IntArray, plus: IntArray, minus: IntArray) -> Any:
    """Parts between the same two nodes make one source. Those that follow a voltage add terms to its variance."""
    _, first, source = np.unique(node * equations.topology.count + reference, return_index=True, return_inverse=True)
    source, first = np.argsort(np.argsort(first))[source], np.sort(first)  # whatever numbers the nodes have
    follows = np.flatnonzero(plus != ABSENT)
    across = equations.across(plus[follows], minus[follows])
    part, left, right, sign = outer(across, across)
    columns, ends = np.unique(np.sort([left, right], axis=0), return_inverse=True)
    shape = len(first), len(columns) + 1, len(columns) + 1
    places, term = np.unique(
        np.ravel_multi_index((source[follows[part]], *ends.reshape(2, -1)), shape), return_inverse=True
    )
    stamp = matrix(follows[part], term, (len(node), len(places)), sign)
    return source, _routes(equations, node[first], reference[first]), columns, np.unravel_index(places, shape), stamp


def _fewer(
    batches: Iterator[Array], routes: Reduction, follows: Any, variance: Array
) -> tuple[IntArray, IntArray, Array]:
    """The sources, units and shares, with all steady sources replaced by one new source of 1 A/sqrt(Hz) for each unit.

    The new ones' shares are the Cholesky factor of the old ones' covariance.
    """
    (touched, column), kept = np.unique(routes.columns, return_inverse=True), follows[routes.rows]
    lower, variance, shares = np.tril_indices(len(touched)), np.atleast_2d(variance * ~follows), list[Array]()
    starts = np.searchsorted(routes.rows, np.arange(len(follows) + 1))
    for batch in batches:
        alike = not shares and len(batch) == 1 and len(variance) > 1
        for row in np.broadcast_to(batch, (len(variance), batch.shape[1])) if alike else batch:
            weighed = row * np.sqrt(variance[len(shares) % len(variance)])[routes.rows]
            B = sparse.csr_array((weighed, column, starts), (len(follows), len(touched)))
            covariance = (B.T @ B).toarray() if len(row) < 8 * len(follows) else (full := B.toarray()).T @ full
            scale = np.where((rms := np.sqrt(covariance.diagonal())) > 0, rms, 1.0)
            factor = np.linalg.cholesky(covariance / scale / scale[:, None] + 1e-12 * np.eye(len(touched)))
            shares.append(np.r_[row[kept], (rms[:, None] * factor)[lower]])
    sources = np.r_[routes.rows[kept], len(follows) + lower[1]]
    return sources, np.r_[routes.columns[kept], touched[lower[0]]], np.array(shares)


def noise_of(equations: Equations, net: Netlist) -> dict[str, Any]:
    """The arguments of `Circuit` that hold the noise sources of `net`."""
    parts, n = net.noise_sources, equations.n
    if not len(parts):
        return {}
    source, routes, columns, (into, left, right), stamp = _kept(
        equations, _sources, parts.node, parts.reference, parts.plus, parts.minus
    )
    rows, units, count = routes.reduction.rows, routes.reduction.columns, routes.reduction.shape[0]
    squares = parts.value**2
    steady = summed(squares, np.where(parts.plus == ABSENT, source, -1), count)
    follows, reach = np.bincount(into, minlength=count) > 0, np.bincount(rows, minlength=count)
    touched = len(np.unique(units))
    if (reach > 1).sum() > 2 * touched and 2 * len(rows) > touched**2:
        rows, units, shares = _fewer(routes.batches(equations, net), routes.reduction, follows, steady)
        steady, follows = side_by_side([steady * follows, np.ones(touched)]), np.r_[follows, np.zeros(touched, bool)]
        reach = np.bincount(rows, minlength=len(follows))
    else:
        shares = np.concatenate(list(routes.batches(equations, net)))

    alone = ((reach == 1) & ~follows)[rows]
    density = shared(np.sqrt(summed(shares[:, alone] ** 2 * steady[..., rows[alone]], units[alone], n)))
    if alone.all():
        return {"noise_density": density}
    kept, number = np.unique(rows[~alone], return_inverse=True)
    reached = np.isin(into, kept)
    sources = NoiseCurrents(
        Sparse.from_entries(units[~alone], number, shared(shares[:, ~alone]), (n, len(kept))),
        shared(steady[..., kept]),
        _voltages(equations, net, columns),
        Products(
            np.searchsorted(kept, into[reached]), left[reached], right[reached], shared((squares @ stamp)[..., reached])
        ),
    )
    return {"noise_density": density, "noise_sources": sources}


def _form(equations: Equations, a: IntArray, b: IntArray) -> Any:
    """The pattern of ``sum (x_a - x_b)^2 / R``. A node that only resistors touch settles where that sum is least, and
    so can be eliminated from it."""
    top, net, width = equations.topology, equations.topology.netlist, equations.reduction.shape[1]
    across = equations.across(*net.seen_ends(a, b))
    lossy = net.controlled_currents.select(net.dissipating)
    voltages = sparse.vstack([across, equations.across(lossy.reference, lossy.node)], "csr") if len(lossy) else across
    currents = sparse.vstack([across, equations.across(lossy.plus, lossy.minus)], "csr") if len(lossy) else across
    part, left, right, sign = outer(voltages, currents)
    fed = [net.multipliers.node, *(t.node for t in (net.current_sources, net.controlled_currents))]
    fed += [t.reference for t in (net.current_sources, net.controlled_currents)]
    plain = ~(top.capacitive | top.driven | top.active)[equations.free] & ~np.isin(equations.free, np.concatenate(fed))
    used = np.union1d(left, right) if len(lossy) else np.unique(left)
    inner = np.isin(used, width + np.flatnonzero(plain))
    place = np.zeros(equations.width, np.int64)
    place[np.r_[used[~inner], used[inner]]] = np.arange(len(used))
    left, right, count = place[left], place[right], int((~inner).sum())
    if not inner.any():
        left, right = np.minimum(left, right), np.maximum(left, right)
    places, entry = np.unique(left * len(used) + right, return_inverse=True)
    reduction = Reduction(*np.divmod(places, max(len(used), 1)), (count, count), int(inner.sum()))
    return used[~inner], matrix(entry, part, (len(places), voltages.shape[0]), sign), reduction


def dissipation_of(equations: Equations, net: Netlist) -> Dissipation | None:
    """The power in the resistors, diodes and switches of `net`; None if there is no voltage across any."""
    columns, stamp, reduction = _kept(equations, _form, net.resistors.a, net.resistors.b)
    if not len(columns):
        return None
    siemens = side_by_side([1 / net.resistors.value, net.controlled_currents.value[..., net.dissipating]])
    values = shared(reduction((stamp @ np.atleast_2d(shared(siemens)).T).T))
    starts = np.searchsorted(reduction.rows, np.arange(len(columns) + 1))
    return Dissipation(_voltages(equations, net, columns), Sparse(starts, reduction.columns, values, reduction.shape))
