"""Cells as parts: their lines and tiles, and what their current has beyond Ohm's law."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from hopfield_circuit.circuit import Array, IntArray, Table
from hopfield_circuit.circuit.arrays import Runs, of_runs
from hopfield_circuit.errors import InputError
from hopfield_circuit.netlist.crossbar import Cells, Crossbar
from hopfield_circuit.netlist.netlist import Grid, Netlist
from hopfield_circuit.netlist.parts import ABSENT, GROUND, ControlledVoltages, NonlinearResistors, Parts, Resistors

_CELLS_IN_A_LEAF = 20


class CellArray(NamedTuple):
    """The cells of a crossbar on some chips."""

    bar: Crossbar
    cells: Cells
    target: Array  #: the siemens that each was programmed to
    fed: IntArray  #: the node that each row's current reaches in the end, through an ADC or not

    @property
    def rows(self) -> IntArray:
        """The node that reads each cell."""
        return self.bar.into[self.cells.row]

    @property
    def lines(self) -> IntArray:
        """The node that drives each cell."""
        return np.where(self.cells.negative, self.bar.inverted[self.cells.column], self.bar.outputs[self.cells.column])

    def take(self, runs: Runs) -> CellArray:
        """The cells as some runs see them."""
        cells = self.cells._replace(conductance=of_runs(self.cells.conductance, runs))
        return CellArray(self.bar.take(runs), cells, of_runs(self.target, runs), self.fed)

    def strip(self, first: int, width: int) -> CellArray:
        """Some neighbouring columns as a crossbar of their own, whose weights have the same shift."""
        bar, columns = self.bar, slice(first, first + width)
        own = (first <= self.cells.column) & (self.cells.column < first + width)
        cells = Cells._make(values[..., own] for values in self.cells)
        weights = bar.weights[..., columns]
        bar = bar.replace(
            outputs=bar.outputs[columns],
            inverted=bar.inverted[columns],
            weights=weights,
            floor=bar.shift + weights.min(axis=(-2, -1), initial=0.0)[..., None],
            tolerance=bar.tolerance[..., columns] if isinstance(bar.tolerance, np.ndarray) else bar.tolerance,
        )
        return CellArray(bar, cells._replace(column=cells.column - first), self.target[..., own], self.fed)


def with_inverters(netlist: Netlist, bar: Crossbar, cells: Cells) -> tuple[Netlist, Crossbar]:
    """An ideal inverter on each line that now has negative cells and no inverse."""
    lacking = np.intersect1d(np.flatnonzero(bar.inverted == ABSENT), cells.column[cells.negative])
    if not len(lacking):
        return netlist, bar
    netlist, nodes = netlist.with_nodes(len(lacking))
    inverters = ControlledVoltages.make(len(nodes), node=nodes, plus=GROUND, minus=bar.outputs[lacking], value=1.0)
    inverted = bar.inverted.copy()
    inverted[lacking] = nodes
    return netlist.with_parts(inverters), bar.replace(inverted=inverted)


def laid_out(netlist: Netlist, arrays: list[CellArray], ohms: Any, tile: Any, curve: Table | None) -> Netlist:
    """`netlist` with the cells and wires of `arrays`, whose nodes come last. `curve` is from `remainder`.

    Each tile's rows are read at its first column, and its columns driven at its first row, one segment away.
    """
    tables, pieces, first = list[Parts](), [], len(netlist.resistors)
    for array in arrays:
        bar, cells, rows, lines = array.bar, array.cells, array.rows, array.lines
        if np.any(ohms) and len(rows):
            (height, width), start = tile or (len(bar.into), len(bar.outputs)), len(netlist.nodes)
            netlist, row_wires, rows, by_row = _wires(netlist, rows, cells.row, cells.column, width, ohms)
            line = cells.column + len(bar.outputs) * cells.negative
            netlist, column_wires, lines, by_line = _wires(netlist, lines, line, cells.row, height, ohms)
            tables += [row_wires, column_wires]
            leaves, depth = _dissected(array)
            pieces.append((slice(start, len(netlist.nodes)), np.r_[leaves[by_row], leaves[by_line], leaves], depth))
        common = {"a": lines, "b": rows, "line": bar.line}
        with np.errstate(divide="ignore"):
            tolerance = bar.tolerance_at(cells.row, cells.column)
            tables.append(Resistors.make(len(rows), **common, value=1 / cells.conductance, tolerance=tolerance))
        if curve:
            tables.append(NonlinearResistors.make(len(rows), **common, table=curve, value=cells.conductance))
    netlist, grids = netlist.with_parts(*tables), []
    if not (pieces and all(_worth_a_mesh(array, tile) for array in arrays)):
        return netlist
    for nodes, leaves, depth in pieces:
        own = slice(first, first := first + len(leaves))
        grids.append(Grid(own, nodes, netlist.resistors.a[own], netlist.resistors.b[own], leaves, depth))
    return netlist.replace(grids=tuple(grids))


def _wires(
    netlist: Netlist, ends: IntArray, line: IntArray, place: IntArray, length: int, ohms: Any
) -> tuple[Netlist, Resistors, IntArray, IntArray]:
    """Wires from the cells' `ends`, at most `length` crossings long, with a node only where a cell taps them.

    Also returns each cell's node, and a cell at each node.
    """
    span = place.max() + 1
    crossing, number = line * span + place, np.full((line.max() + 1) * span, -1)
    number[crossing] = np.arange(len(crossing))
    cell = number[taps := np.flatnonzero(number >= 0)]
    netlist, nodes = netlist.with_nodes(len(taps))
    number[taps] = nodes
    along, gap = (np.arange(span) % length + 1)[place[cell]], np.diff(taps, prepend=-span - 1)
    before, segments = np.where(gap >= along, ends[cell], nodes - 1), np.minimum(gap, along)
    return netlist, Resistors.make(len(taps), a=before, b=nodes, value=ohms * segments), number[crossing], cell


def _dissected(array: CellArray) -> tuple[IntArray, int]:
    """In which piece each cell lies when the longer side is halved again and again, and how often that is."""
    sides = np.array([len(array.bar.into), len(array.bar.outputs)])
    depth, cuts = (max(len(array.cells.row), int(sides.prod())) // _CELLS_IN_A_LEAF).bit_length(), np.zeros(2, int)
    leaves = [np.zeros(side, np.int64) for side in sides]
    for bit in reversed(range(depth)):
        axis = int(np.argmax(sides / 2.0**cuts))
        cuts[axis] += 1
        leaves[axis] |= ((np.arange(sides[axis]) << cuts[axis]) // sides[axis] & 1) << bit
    return leaves[0][array.cells.row] | leaves[1][array.cells.column], depth


def _worth_a_mesh(array: CellArray, tile: Any) -> bool:
    """A mesh has room for each two terminals, which is wasted where most have no path between them."""
    rows, columns, cells = len(array.bar.into), len(array.bar.outputs), len(array.cells.row)
    return not cells or (rows * columns <= 256 * cells and (tile is None or rows + columns <= 2500))


def remainder(curve: Table, read_voltage: float) -> Table:
    """``f(v) - v``, where f is `curve` scaled so that a cell of G siemens passes ``G f(v)`` amperes.

    The cell keeps its resistor, so the loop that the remainder closes through the wires is weak.
    """
    if curve.x[0] >= 0:  # measured in one direction only
        x, y = curve.x[curve.x > 0], curve.y[curve.x > 0] - curve.y[0] * (curve.x[0] == 0)
        curve = Table(np.r_[-x[::-1], 0, x], np.r_[-y[::-1], 0, y], curve.shape)
    curve = replace(curve, ends="straight")
    if abs(leak := float(curve(0.0))) > 0.01 * np.ptp(curve.y):
        raise InputError(f"passes a current of {leak:g} at 0 V. Give a curve through the origin.", field="cell_curve")
    slope = (curve(read_voltage) - leak) / read_voltage if read_voltage else curve.slope(0.0)
    if not slope > 1e-9 * np.ptp(curve.y) / np.ptp(curve.x):
        remedy = "Give a curve that rises, and as read_voltage the volts at which cells are measured."
        raise InputError(f"hardly conducts at {read_voltage:g} V. {remedy}", field="cell_curve")
    slopes = curve.slope(curve.x) / slope - 1 if curve.shape == "smooth" else None
    return Table(curve.x, (curve.y - leak) / slope - curve.x, curve.shape, "straight", slopes)
