"""Kirchhoff's laws for a netlist, as one sparse matrix whose entries are linear in the parts' values."""

from typing import Any

import numpy as np
from scipy import sparse

from hopfield_circuit.circuit import Array, IntArray
from hopfield_circuit.netlist.compiler.checks import node_error
from hopfield_circuit.netlist.compiler.graphs import matrix
from hopfield_circuit.netlist.compiler.reduction import Reduction, SingularError, pairings
from hopfield_circuit.netlist.compiler.topology import Topology
from hopfield_circuit.netlist.netlist import HIDDEN, Netlist
from hopfield_circuit.netlist.parts import GROUND


class Equations:
    """The pattern of the matrix, and the map from a netlist's values to its entries once the unknowns are eliminated.

    Rows are each unit's ``C du/dt``, then each reported node's voltage, then one equation for each unknown. Columns
    are the units' u, their V, the voltage sources, the current sources, then the unknowns. An unknown is the voltage
    of a free node that is no unit's u, or of a controlled voltage source.
    """

    def __init__(self, topology: Topology) -> None:
        self.topology, net = topology, topology.netlist
        self.memo: dict[Any, Any] = {}  # patterns that are worked out only if noise or power needs them
        self.n = n = len(topology.names)
        self.reported = np.array([k for k, name in enumerate(net.nodes) if k and HIDDEN not in name], np.int64)
        self.free = np.flatnonzero((topology.root == np.arange(topology.count)) & ~topology.kept)[1:]
        shape = n + len(self.reported), 2 * n + len(net.voltage_sources) + len(net.current_sources)
        unknowns = len(self.free) + len(net.controlled_voltages)
        self.height, self.width = shape[0] + unknowns, shape[1] + unknowns
        self._map_nodes(shape)
        constant = self._constant_terms(shape).tocoo()
        stamps = {name: outer(*pair) for name, pair in self._stamps(shape).items()}
        keys = [row * self.width + column for _, row, column, _ in stamps.values()]
        keys.append(constant.row.astype(np.int64) * self.width + constant.col)
        places, entry = np.unique(np.concatenate(keys), return_inverse=True)
        *entries, fixed = np.split(entry, np.cumsum([len(key) for key in keys])[:-1])
        self.constant = np.bincount(fixed, constant.data, len(places))
        self.stamps = {
            name: sparse.csc_array((sign, where, np.bincount(part + 1).cumsum()), (len(places), int(part[-1]) + 1))
            for (name, (part, _, _, sign)), where in zip(stamps.items(), entries, strict=True)
            if len(part)
        }
        self.pattern = np.divmod(places, self.width)
        self.reduction = Reduction(*self.pattern, shape, unknowns)

    def _map_nodes(self, shape: tuple[int, int]) -> None:
        top, net, count = self.topology, self.topology.netlist, self.topology.count
        nodes, unknown = np.arange(count), np.full(count, -1)
        unknown[self.free] = np.arange(len(self.free))
        self.unknown_row = np.where(unknown >= 0, shape[0] + unknown, -1)
        own_column = np.where(top.kept, top.unit, np.where(unknown >= 0, shape[1] + unknown, -1))

        # Each branch of a tree of drivers adds the voltage of its driver.
        branch = np.where(top.output_unit[:count] >= 0, self.n + top.output_unit[:count], -1)
        sign = top.output_sign[:count].copy()
        for table, first in ((net.voltage_sources, 2 * self.n), (net.controlled_voltages, shape[1] + len(self.free))):
            upward = top.tied.parent[table.node] == table.reference
            child = np.where(upward, table.node, table.reference)
            branch[child], sign[child] = first + np.arange(len(table)), np.where(upward, 1.0, -1.0)
        #: (nodes, columns): each node's voltage
        self.voltage = matrix(nodes, own_column[top.root], (count, self.width))
        self.voltage += top.tied.paths @ matrix(nodes, branch, (count, self.width), sign)

        # A current into a node crosses each branch on its way up the tree of capacitors. What reaches a root that is
        # not ground must sum to zero.
        paths, top_root = top.charged.paths[top.root], top.charged.root[top.root]
        root_row = np.where(top.kept, top.unit, self.unknown_row)
        #: (nodes, units): the states that a charge on each node counts in
        self.states = paths @ matrix(nodes, top.unit, (count, self.n))
        #: (nodes, rows): the equations that a current into each node enters
        self.current = paths @ matrix(nodes, top.unit, (count, self.height))
        self.current += matrix(nodes, root_row[top_root], (count, self.height))
        self.charge = paths @ matrix(nodes, self.unknown_row, (count, self.height))
        #: (capacitors, units): the sign with which each capacitor's charge counts in each state
        self.cuts = self.states[net.capacitors.a] - self.states[net.capacitors.b]

    def _rows(self, rows: IntArray) -> sparse.csr_array:
        return matrix(np.arange(len(rows)), rows, (len(rows), self.height))

    def _columns(self, columns: IntArray) -> sparse.csr_array:
        return matrix(np.arange(len(columns)), columns, (len(columns), self.width))

    def across(self, plus: IntArray, minus: IntArray) -> sparse.csr_array:
        """The voltages between pairs of nodes, as sums of columns."""
        return self.voltage[plus] - self.voltage[minus]

    def _into(self, node: IntArray, reference: IntArray) -> sparse.csr_array:
        """The equations that currents from some nodes into others enter."""
        return self.current[node] - self.current[reference]

    def _stamps(self, shape: tuple[int, int]) -> dict[str, tuple[sparse.csr_array, sparse.csr_array]]:
        """For each kind of value that is there: the rows that it enters, and the columns that it multiplies."""
        top, net = self.topology, self.topology.netlist
        resistors, capacitors = net.resistors, net.capacitors
        G, E = net.controlled_currents, net.controlled_voltages
        defined = np.full(self.n, -1)
        defined[top.unit[top.is_state]] = self.unknown_row[top.is_state]
        stamps = {}
        if len(resistors):
            stamps["conductance"] = self._into(resistors.b, resistors.a), self.across(*top.seen_ends(resistors))
        if len(capacitors) and self.charge.nnz:
            charged = self.charge[capacitors.a] - self.charge[capacitors.b]
            stamps["capacitance"] = charged, self.across(*top.seen_ends(capacitors))
            stamps["state capacitance"] = self._rows(defined), -self._columns(np.arange(self.n))
        if len(G):
            stamps["transconductance"] = self._into(G.node, G.reference), self.across(G.plus, G.minus)
        if len(E):
            stamps["gain"] = self._rows(shape[0] + len(self.free) + np.arange(len(E))), self.across(E.plus, E.minus)
        if len(top.opamps):
            stamps["opamp loss"] = self._rows(top.opamps), -self._columns(top.opamps)
        if len(top.carried):
            stamps["multiplier"] = self.current[net.multipliers.node[top.carried]], self._columns(self.n + top.carriers)
        return stamps

    def _constant_terms(self, shape: tuple[int, int]) -> sparse.csr_array:
        top, net, n = self.topology, self.topology.netlist, self.n
        sources, size = net.current_sources, (self.height, self.width)
        controlled = np.arange(len(net.controlled_voltages)) + len(self.free)
        relaxing = np.r_[top.followers, top.lags, top.opamps, top.carriers]
        rows = np.r_[top.lags, top.opamps, relaxing, shape[0] + controlled]
        columns = np.r_[n + top.lagging, n + top.opamps, relaxing, shape[1] + controlled]
        signs = np.where(np.arange(len(rows)) < len(top.lags) + len(top.opamps), 1.0, -1.0)
        copied = self._rows(np.r_[top.followers, n + np.arange(len(self.reported))])
        terms = matrix(rows, columns, size, signs) + copied.T @ self.voltage[np.r_[top.followed, self.reported]]
        if len(top.opamps):
            terms += self._rows(top.opamps).T @ self.across(net.opamps.plus, net.opamps.minus)
        if len(sources):
            levels = self._columns(shape[1] - len(sources) + np.arange(len(sources)))
            terms += self._into(sources.node, sources.reference).T @ levels
        return terms

    def capacitance(self, net: Netlist) -> Array:
        """Each unit's capacitance in farads: all that crosses its branch. ``(n,)`` or ``(runs, n)``."""
        return net.capacitors.value @ abs(self.cuts)

    def unreduced(self, net: Netlist) -> Array:
        """The whole matrix for the values of `net`, as ``(runs, entries)`` in the order of `pattern`."""
        values = {
            "conductance": 1 / net.resistors.value,
            "capacitance": net.capacitors.value,
            "state capacitance": self.capacitance(net),
            "transconductance": net.controlled_currents.value,
            "gain": net.controlled_voltages.value,
            "opamp loss": 1 / net.opamps.gain,
            "multiplier": net.multipliers.value[..., self.topology.carried],
        }
        total: Array = self.constant[:, None].astype(float)
        for name, stamp in self.stamps.items():
            total = total + stamp @ np.atleast_2d(values[name])[:, : stamp.shape[1]].T
        return total.T

    def entries(self, net: Netlist) -> Array:
        """The reduced matrix for the values of `net`, as ``(runs, entries)`` in the order of `reduction`."""
        try:
            return self.reduction(self.unreduced(net))
        except SingularError as error:
            node = np.r_[self.free, net.controlled_voltages.node, GROUND][error.args[0]]
            message = "the parts around {} do not fix its voltage. Add a resistor or a capacitor from it to ground."
            raise node_error(net, node, message) from None


def outer(rows: sparse.csr_array, columns: sparse.csr_array) -> tuple[IntArray, IntArray, IntArray, Array]:
    """Part, row, column and sign of each entry in the outer products of each part's rows and columns."""
    part = np.repeat(np.arange(rows.shape[0]), np.diff(rows.indptr))
    lengths = np.diff(columns.indptr)[part]
    single = (np.diff(rows.indptr) == 1).all()  # as in a plain crossbar; each column is then used once, in order
    right = slice(None) if single else pairings(columns.indptr[part], lengths)[1]
    part, row, sign = (values.repeat(lengths) for values in (part, rows.indices.astype(np.int64), rows.data))
    return part, row, columns.indices[right], sign * columns.data[right]
