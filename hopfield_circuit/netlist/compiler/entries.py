"""From the entries of a netlist's reduced matrix to the matrices, constants and drives that a circuit holds."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from hopfield_circuit.circuit import Array, Drive, IntArray, Probes, Sparse
from hopfield_circuit.circuit.arrays import side_by_side
from hopfield_circuit.netlist.compiler.graphs import matrix
from hopfield_circuit.netlist.netlist import Netlist


def shared(values: Array) -> Array:
    """One row, if all runs agree: the engine is several times faster on shared values."""
    return values[0] if values.ndim == 2 and (values[-1] == values[0]).all() and (values == values[0]).all() else values


def summed(values: Array, places: IntArray, count: int) -> Array:
    """The sums of `values` by place: ``(count,)`` or ``(runs, count)``. A place of -1 is left out."""
    if values.size == len(places) > 0 and values.shape[:-1] in ((), (1,)):
        sums: Any = np.bincount(places + 1, values.ravel(), count + 1)
        return sums[1:].reshape(*values.shape[:-1], count)
    if not len(places):
        return np.zeros((*values.shape[:-1], count))
    return values @ matrix(np.arange(len(places)), places, (len(places), count))


class Entries(NamedTuple):
    """Sorted entries, ``(runs, entries)``, whose columns are the `n` units' u, their V, and the sources of `net`."""

    net: Netlist
    n: int
    rows: IntArray
    columns: IntArray
    values: Array

    def block(self, wanted: Any, first_row: int, height: int) -> Sparse:
        """The `wanted` entries, which are all on u or all on V."""
        starts = np.searchsorted(self.rows[wanted], first_row + np.arange(height + 1))
        return Sparse(starts, self.columns[wanted] % self.n, shared(self.values[:, wanted]), (height, self.n))

    def sources(self, first_row: int, height: int) -> tuple[Array, list[Drive]]:
        """What the sources add to `height` rows: a constant, and one drive for each distinct signal."""
        net = self.net
        wanted = (self.columns >= 2 * self.n) & (self.rows >= first_row) & (self.rows < first_row + height)
        rows, source = self.rows[wanted] - first_row, self.columns[wanted] - 2 * self.n
        levels = side_by_side([net.voltage_sources.value, net.current_sources.value])
        weights, signals = shared(self.values[:, wanted]), np.r_[net.voltage_sources.signal, net.current_sources.signal]

        def total(which: Any, places: IntArray, count: int) -> Array:
            if weights.ndim == 1 < levels.ndim:  # as for a crossbar's input vectors; their products are never listed
                return shared(levels @ matrix(source[which], places, (levels.shape[1], count), weights[which]))
            return shared(summed(weights[..., which] * levels[..., source[which]], places, count))

        steady, groups, drives = ~signals.astype(bool)[source], dict[Any, list[int]](), []
        for entry in np.flatnonzero(~steady):
            groups.setdefault(signals[source[entry]].identity, []).append(int(entry))
        for group in groups.values():
            units, unit = np.unique(rows[group], return_inverse=True)
            drives.append(Drive(signals[source[group[0]]], total(group, unit, len(units)), units))
        return total(steady, rows[steady], height), drives

    def probes(self, names: Sequence[str], first_row: int) -> Probes:
        """The last rows, from `first_row` on, as voltages with these `names`."""
        own, place = self.rows >= first_row, (first_row, len(names))
        from_u, from_v = (self.block(own & (self.columns // self.n == k), *place) for k in (0, 1))
        return Probes(names, from_u, from_v, *self.sources(*place))
