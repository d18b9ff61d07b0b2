"""A circuit as a list of parts."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple, get_type_hints

import numpy as np

from hopfield_circuit.circuit import IntArray
from hopfield_circuit.circuit.arrays import Runs, common_runs
from hopfield_circuit.errors import InputError
from hopfield_circuit.netlist import parts
from hopfield_circuit.netlist.crossbar import Cells, Crossbar
from hopfield_circuit.netlist.parts import GROUND, Parts

HIDDEN = "~"  #: a node whose name holds this is internal: results do not report it


class TopologyError(InputError):
    """Values that were to differ between runs would change the circuit's structure. Run them one by one."""


@dataclass(frozen=True)
class Numbered(Sequence[str]):
    """Some `named` nodes, then hidden ones up to a `size`. A large crossbar has too many to spell them all out."""

    named: Sequence[str]
    size: int

    def __len__(self) -> int:
        return self.size

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[number] for number in range(self.size)[index]]
        number = range(self.size)[index]
        return self.named[number] if number < len(self.named) else f"{HIDDEN}{number}"

    def __iter__(self) -> Iterator[str]:
        yield from self.named
        yield from (f"{HIDDEN}{number}" for number in range(len(self.named), self.size))


class Grid(NamedTuple):
    """Where the cells and wires of a crossbar are among a netlist's parts, and on the chip. This only saves time."""

    resistors: slice
    nodes: slice  #: the hidden nodes along the wires
    a: Any  #: the resistors' ends, by which an edited netlist is told. Only `a` can be a terminal.
    b: Any
    leaves: Any  #: in which piece each resistor lies, when the crossbar is cut in halves `depth` times
    depth: int


@dataclass(frozen=True, eq=False, repr=False)
class Netlist:
    """Named nodes, of which the first is ground, and a table for each kind of part. Build one with `NetlistBuilder`."""

    nodes: Sequence[str] = ("gnd",)
    amplifiers: parts.Amplifiers = field(default_factory=parts.Amplifiers.make)
    opamps: parts.Opamps = field(default_factory=parts.Opamps.make)
    resistors: parts.Resistors = field(default_factory=parts.Resistors.make)
    capacitors: parts.Capacitors = field(default_factory=parts.Capacitors.make)
    current_sources: parts.CurrentSources = field(default_factory=parts.CurrentSources.make)
    voltage_sources: parts.VoltageSources = field(default_factory=parts.VoltageSources.make)
    controlled_currents: parts.ControlledCurrents = field(default_factory=parts.ControlledCurrents.make)
    controlled_voltages: parts.ControlledVoltages = field(default_factory=parts.ControlledVoltages.make)
    multipliers: parts.Multipliers = field(default_factory=parts.Multipliers.make)
    noise_sources: parts.NoiseSources = field(default_factory=parts.NoiseSources.make)
    voltage_multipliers: parts.VoltageMultipliers = field(default_factory=parts.VoltageMultipliers.make)
    inductors: parts.Inductors = field(default_factory=parts.Inductors.make)
    diodes: parts.Diodes = field(default_factory=parts.Diodes.make)
    switches: parts.Switches = field(default_factory=parts.Switches.make)
    nonlinear_resistors: parts.NonlinearResistors = field(default_factory=parts.NonlinearResistors.make)
    crossbars: tuple[Crossbar, ...] = ()
    title: str = ""
    file: str | Path | None = None
    #: the controlled currents that stand for diodes and the like, whose power counts as a resistor's does
    dissipating: IntArray = field(default_factory=lambda: np.zeros(0, np.int64))
    grids: tuple[Grid, ...] = ()  #: in the order of their resistors and nodes, which follow each other with no gap

    @property
    def tables(self) -> list[Parts]:
        """Every table of parts, empty ones too."""
        return [getattr(self, kind.kind) for kind in KINDS]

    @property
    def runs(self) -> int:
        """For how many runs the netlist holds values."""
        return common_runs([*(table.runs for table in self.tables), *(bar.runs for bar in self.crossbars)])

    def counts(self) -> dict[str, int]:
        """How many parts there are of each kind that is present."""
        counts = {table.kind: len(table) for table in self.tables} | {"crossbars": len(self.crossbars)}
        return {kind: count for kind, count in counts.items() if count}

    def replace(self, **changes: Any) -> Netlist:
        """A copy with some tables changed."""
        return replace(self, **changes)

    def take(self, runs: Runs) -> Netlist:
        """The netlist as one run, or some runs, see it."""
        tables: dict[str, Any] = {table.kind: table.take(runs) for table in self.tables}
        return replace(self, **tables, crossbars=tuple(bar.take(runs) for bar in self.crossbars))

    def with_parts(self, *tables: Parts) -> Netlist:
        """A copy with more parts, after those that it has."""
        kinds = {type(table) for table in tables}
        added = {kind: [getattr(self, kind.kind), *(t for t in tables if type(t) is kind)] for kind in kinds}
        return self.replace(**{kind.kind: kind.joined(group) for kind, group in added.items()})

    def with_nodes(self, count: int) -> tuple[Netlist, IntArray]:
        """A copy with `count` more hidden nodes, and their numbers."""
        numbers = np.arange(len(self.nodes), len(self.nodes) + count)
        named = self.nodes.named if isinstance(self.nodes, Numbered) else self.nodes
        return replace(self, nodes=Numbered(named, len(self.nodes) + count)) if count else self, numbers

    def flattened(self, cells: Sequence[Cells] | None = None) -> Netlist:
        """The same circuit with each crossbar as single parts. `cells`, one for each, replaces their ideal cells."""
        flat = replace(self, crossbars=())
        added: list[Parts] = []
        for bar, (row, column, negative, conductance) in zip(
            self.crossbars, cells or [bar.cells() for bar in self.crossbars], strict=True
        ):
            wires = [(np.where(negative, bar.inverted[column], bar.outputs[column]), bar.into[row], conductance)]
            if bar.signs == "offset" and bar.shift.any():
                flat, (mean, reference) = flat.with_nodes(2)
                inverter = {"node": reference, "plus": GROUND, "minus": mean, "value": 1.0}
                added.append(parts.ControlledVoltages.make(1, **inverter, line=bar.line))
                divider = np.full(1, bar.shift.max())
                wires += [(bar.outputs, mean, divider), (reference, bar.into, bar.shift * len(bar.outputs))]
            with np.errstate(divide="ignore"):
                for a, b, siemens in wires:
                    count = np.broadcast(a, b).size
                    added.append(parts.Resistors.make(count, a=a, b=b, value=1 / siemens, line=bar.line))
        return flat.with_parts(*added)

    def seen_ends(self, a: IntArray, b: IntArray) -> tuple[IntArray, IntArray]:
        """The nodes whose voltages lie across parts: a virtual ground counts as ground, except to its feedback."""
        active = np.zeros(len(self.nodes), bool)
        active[self.amplifiers.input[self.amplifiers.active]] = True
        return np.where(active[a] & (b != GROUND), GROUND, a), np.where(active[b] & (a != GROUND), GROUND, b)

    def error(self, table: Parts, index: Any, message: str, kind: type[InputError] = InputError) -> InputError:
        """An error that points at one part."""
        return kind(message, self.file, int(table.line[index]) or None, table.label(int(index)))

    def __repr__(self) -> str:
        counts = ", ".join(f"{count:,} {kind.replace('_', ' ')}" for kind, count in self.counts().items())
        return f"<Netlist{f' {self.title!r}' if self.title else ''}: {len(self.nodes) - 1:,} nodes, {counts}>"


#: The kinds of part, in the order of a netlist's tables.
KINDS: list[type[Parts]] = [kind for kind in get_type_hints(Netlist).values() if Parts in getattr(kind, "__mro__", ())]
