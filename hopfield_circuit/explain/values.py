"""The numbers that describe a netlist's parts, by name and as one array."""

from collections import Counter
from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

import numpy as np

from hopfield_circuit.circuit import Array, IntArray
from hopfield_circuit.circuit.arrays import side_by_side
from hopfield_circuit.engine.curves import traits
from hopfield_circuit.errors import InputError, suggest
from hopfield_circuit.netlist import Netlist
from hopfield_circuit.netlist.compiler.entries import shared
from hopfield_circuit.netlist.netlist import HIDDEN
from hopfield_circuit.netlist.parts import ABSENT, Flags, Parts


class Group(NamedTuple):
    """Some values of one column of a table."""

    kind: str
    column: str
    rows: IntArray
    unit: str
    signed: bool  #: whether it may have either sign


def wire_ends(netlist: Netlist) -> tuple[IntArray, Flags]:
    """For each node, the one that its wire starts from, or itself; and which resistors are pieces of such wires.

    A crossbar's wires are chains of hidden nodes, each of which is first met at the far end of a resistor.
    """
    resistors, start = netlist.resistors, np.arange(len(netlist.nodes))
    nodes, first = np.unique(resistors.b, return_index=True)
    hidden = np.array([HIDDEN in netlist.nodes[node] for node in nodes.tolist()], bool) & (resistors.a[first] < nodes)
    start[nodes[hidden]] = resistors.a[first[hidden]]
    while (start != start[start]).any():
        start = start[start]
    return start, np.isin(np.arange(len(resistors)), first[hidden])


class Values:
    """Some values of a netlist with no crossbars. They are named ``R1``, ``A1.gain`` or ``resistor(n1, u0)``."""

    def __init__(self, netlist: Netlist, groups: Sequence[Group], names: Sequence[str]) -> None:
        self.netlist, self.groups, self.names = netlist, list(groups), list(names)
        self.units = [group.unit for group in groups for _ in group.rows]
        self.signed = np.array([group.signed for group in groups for _ in group.rows], bool)
        self.nominal = self.read(netlist)

    @classmethod
    def of(cls, netlist: Netlist) -> "Values":
        """All that can change a little and leave the circuit's structure alone."""
        groups, names, (start, wires) = [], [], wire_ends(netlist)
        for table in netlist.tables:
            if not len(table) or table is netlist.noise_sources:
                continue
            labels = _labels(netlist, table, start, wires if table is netlist.resistors else np.zeros(len(table), bool))
            for key, column in table.columns("value").items():
                if key == "tolerance":
                    continue
                values = np.atleast_2d(getattr(table, key))
                free = (np.isfinite(values) & ((values != 0) | (column.sign == "any"))).all(axis=0)
                if table is netlist.amplifiers and key in ("low", "high"):
                    free &= ~netlist.amplifiers.table.astype(bool)
                    free &= np.char.find(traits(netlist.amplifiers.transfer, "spice"), f"{{{key}}}") >= 0
                groups.append(Group(table.kind, key, rows := np.flatnonzero(free), column.unit, column.sign == "any"))
                names += [labels[row] + ("" if key == "value" else f".{key}") for row in rows]
        seen = Counter[str]()
        for place, name in enumerate(names):
            seen[name] += 1
            names[place] += f" #{seen[name]}" * (seen[name] > 1)
        return cls(netlist, groups, names)

    def __len__(self) -> int:
        return len(self.names)

    def places(self) -> list[tuple[Group, slice]]:
        """Each group that is not empty, and where its values stand among all."""
        ends = np.cumsum([0, *(len(group.rows) for group in self.groups)]).tolist()
        return [(group, slice(*ends[k : k + 2])) for k, group in enumerate(self.groups) if len(group.rows)]

    def select(self, which: Any) -> "Values":
        """Those that are marked."""
        groups = [group._replace(rows=group.rows[which[place]]) for group, place in self.places()]
        return Values(self.netlist, groups, [self.names[k] for k in np.flatnonzero(which).tolist()])

    def matching(self, patterns: str | Sequence[str] | None) -> "Values":
        """Those whose names, or whose parts' names, fit a pattern such as ``Rref*``; all, if there are no patterns."""
        which = np.full(len(self), not patterns)
        for pattern in map(str, [patterns] if isinstance(patterns, str) else patterns or ()):
            fits = [n == pattern or fnmatchcase(n, pattern) or n.startswith(f"{pattern}.") for n in self.names]
            if not any(fits):
                raise InputError(f'no part fits "{pattern}". {suggest(pattern, self.names[:5000])}', field="parts")
            which |= fits
        return self.select(which)

    def read(self, netlist: Netlist) -> Array:
        """These values in a netlist with the same parts, as ``(runs or 1, values)``."""
        columns = [getattr(getattr(netlist, g.kind), g.column)[..., g.rows] for g in self.groups]
        return np.atleast_2d(side_by_side([np.zeros(0), *columns]))

    def written(self, netlist: Netlist, values: Array) -> Netlist:
        """`netlist` with `values`, ``(runs, values)``. A column that all runs agree on stays shared."""
        for group, place in self.places():
            table = getattr(netlist, group.kind)
            old, new = getattr(table, group.column), shared(values[:, place])
            column = np.array(np.broadcast_to(old, np.broadcast_shapes(old.shape, (*new.shape[:-1], 1))))
            column[..., group.rows] = new
            netlist = netlist.replace(**{group.kind: table.replace(**{group.column: column})})
        return netlist


def _labels(netlist: Netlist, table: Parts, start: IntArray, wires: Flags) -> list[str]:
    """A part with no name goes by its first two nodes, and a crossbar's cell by the lines that it joins."""
    ends = np.array([getattr(table, key) for key in table.columns("node")][:2]).T.tolist()
    word, labels, pieces = table.kind.removesuffix("s").replace("_", " "), [], Counter[str]()
    for name, nodes, wire in zip(table.name, ends, wires, strict=True):
        lines = [netlist.nodes[start[node]] for node in nodes if node != ABSENT]
        pieces[lines[0]] += bool(wire)
        labels.append(name or (f"wire({lines[0]}, {pieces[lines[0]]})" if wire else f"{word}({', '.join(lines)})"))
    return labels
