"""From parts to the circuit equation."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from hopfield_circuit.circuit import Array, Circuit, IntArray, Products
from hopfield_circuit.circuit.arrays import Runs, numbers, side_by_side
from hopfield_circuit.circuit.circuit import with_tables
from hopfield_circuit.circuit.quadratics import Dissipation
from hopfield_circuit.circuit.signals import MOMENT
from hopfield_circuit.engine.curves import curve_code
from hopfield_circuit.errors import InputError, suggest
from hopfield_circuit.expressions.values import parse_value
from hopfield_circuit.netlist.columns import GROUND, require_few_values
from hopfield_circuit.netlist.compiler import checks
from hopfield_circuit.netlist.compiler.devices import impedance
from hopfield_circuit.netlist.compiler.entries import Entries, shared, summed
from hopfield_circuit.netlist.compiler.equations import Equations
from hopfield_circuit.netlist.compiler.meshes import DRIVEN, VIRTUAL, Condensed, condensed
from hopfield_circuit.netlist.compiler.output_stages import stage_outputs
from hopfield_circuit.netlist.compiler.quadratics import dissipation_of, margins_of, noise_of
from hopfield_circuit.netlist.compiler.topology import Topology, as_exported, lagging, lowered, with_parasitic_lags
from hopfield_circuit.netlist.netlist import Netlist
from hopfield_circuit.netlist.parts import NoiseSources, Resistors

_NEUTRAL = {
    "gain": 1.0,
    "offset": 0.0,
    "swing": 1.0,
    "low": -1.0,
    "high": 1.0,
    "annealed": False,
    "transfer": curve_code("linear"),
}


def compile_netlist(netlist: Netlist, like: Compiled | None = None) -> Compiled:
    """The circuit of `netlist`, with a value for each run wherever its parts have them.

    If `like` has the same connections, all work on the topology is reused and only the values are mapped.
    """
    try:
        checks.check_crossbars(netlist)
        checks.check_parts(netlist)
        with np.errstate(all="ignore"):
            meshed = condensed(netlist)
            flat = lowered(meshed.outer if meshed else netlist)
            require_few_values(flat.runs, len(flat.nodes))
            lagged = with_parasitic_lags(flat)
            for form in filter(None, (flat, lagged)):
                if like is not None and _same_topology(form, like.flat):
                    return Compiled(_circuit(netlist, form, like.equations), netlist, form, like.equations, meshed)
            checks.check_connections(netlist)
            try:
                return _afresh(netlist, flat, meshed)
            except InputError:
                if lagged is None:
                    raise
                return _afresh(netlist, lagged, meshed)
    except InputError as error:
        raise _located(error, netlist) from None


def _afresh(netlist: Netlist, flat: Netlist, meshed: Condensed | None) -> Compiled:
    equations = Equations(Topology(flat))
    return Compiled(_circuit(netlist, flat, equations), netlist, flat, equations, meshed)


def _located(error: InputError, netlist: Netlist) -> InputError:
    """`error` with the netlist's file, and the line of the first amplifier that it names."""
    if error.file is not None or error.line is not None:
        return error
    words, amplifiers = {word.rstrip(".,") for word in error.message.split()}, netlist.amplifiers
    line = next((int(amplifiers.line[k]) for k in range(len(amplifiers)) if amplifiers.label(k) in words), 0)
    return type(error)(error.message, netlist.file, line or None, error.field)


def _same_topology(one: Netlist, other: Netlist) -> bool:
    return (
        list(one.nodes) == list(other.nodes)
        and all(
            np.array_equal(getattr(table, key), getattr(twin, key))
            for table, twin in zip(one.tables, other.tables, strict=True)
            if table is not one.noise_sources and len(table) + len(twin)
            for key in table.columns("node")
        )
        and np.array_equal(one.amplifiers.active, other.amplifiers.active)
        and np.array_equal(one.amplifiers.name, other.amplifiers.name)
        and np.array_equal(one.dissipating, other.dissipating)
        and np.array_equal(lagging(one), lagging(other))
    )


def _circuit(netlist: Netlist, net: Netlist, equations: Equations) -> Circuit:
    top, n = equations.topology, equations.n
    rows, columns, values = equations.reduction.rows, equations.reduction.columns, equations.entries(net)
    if not np.isfinite(values).all():
        raise InputError("the parts' values are too extreme to compute with. Check their prefixes.")
    entries, in_unit, on_u = Entries(net, n, rows, columns, values), rows < n, columns < n

    # A node's own conductance is its leak, unless a controlled source makes it negative.
    own = np.flatnonzero(in_unit & (rows == columns))
    leak = shared(summed(np.maximum(-values[:, own], 0), rows[own], n))
    values[:, own] = np.maximum(values[:, own], 0)
    coupled = in_unit & on_u
    coupled[coupled] = values[:, coupled].any(axis=0)

    T: Any = entries.block(in_unit & (columns // n == 1), 0, n)
    if T.runs == 1 and (n <= 64 or 8 * len(T.indices) >= n * n):
        T = T.matrix().toarray()
    I, sources = entries.sources(0, n)
    poles = side_by_side([net.opamps.bandwidth, net.amplifiers.bandwidth[..., top.lagging]])
    C = equations.capacitance(net) + summed(1 / (2 * np.pi * poles), np.r_[top.opamps, top.lags], n)
    return Circuit(
        T + _products(net, top) if len(net.multipliers) else T,
        shared(I - summed(net.opamps.offset, top.opamps, n)),
        1 / np.abs(leak),
        shared(C),
        G=entries.block(coupled, 0, n) if coupled.any() else None,
        sources=sources,
        names=top.names,
        probes=entries.probes([net.nodes[node] for node in equations.reported], n),
        **noise_of(equations, net),
        **_curves(net, n),
        margins=margins_of(equations, netlist, net),
    )


def _curves(net: Netlist, n: int) -> dict[str, Any]:
    opamps: dict[str, Any] = _NEUTRAL | {"transfer": curve_code("clip"), "low": net.opamps.low, "high": net.opamps.high}
    others = n - len(net.amplifiers) - len(net.opamps)
    curves: dict[str, Any] = {}
    for key, neutral in _NEUTRAL.items():
        clipped = np.broadcast_to(opamps[key], (*np.shape(opamps[key])[:-1], len(net.opamps)))
        curves[key] = shared(side_by_side([getattr(net.amplifiers, key), clipped, np.full(others, neutral)]))
    if (tabulated := net.amplifiers.table).astype(bool).any():
        curves["transfer"], curves["tables"] = with_tables(curves["transfer"], tabulated)
    return curves


def _products(net: Netlist, top: Topology) -> Products:
    parts = net.multipliers
    into = top.inlet[parts.node]
    weight = np.where(into >= 0, parts.value, 1.0) * top.output_sign[parts.left] * top.output_sign[parts.right]
    into[top.carried] = top.carriers
    return Products(into, top.factor_unit[parts.left], top.factor_unit[parts.right], weight)


@dataclass(frozen=True, eq=False, repr=False)
class Compiled:
    """A netlist's circuit, and how its nodes relate to the circuit's units.

    The first units are the amplifiers, in the netlist's order. If each has a node of its own, with capacitors only
    to ground, there are no others.
    """

    circuit: Circuit
    netlist: Netlist
    flat: Netlist  #: the netlist as it was compiled, in the kinds of part that the equations know
    equations: Equations
    meshed: Condensed | None = None  #: the netlist without the nodes along its wires, if `flat` was made from that

    @property
    def outer(self) -> Netlist:
        """The netlist whose nodes are the first of `flat`."""
        return self.meshed.outer if self.meshed else self.netlist

    def with_wires(self, values: Any, fill: float) -> Any:
        """`values`, one for each node of `flat`, with `fill` put in for the nodes along wires that it lacks."""
        first = len(self.outer.nodes)
        return np.insert(values, np.full(len(self.netlist.nodes) - first, first), fill)

    @property
    def noisy_resistors(self) -> Resistors:
        """Resistors between nodes of `flat` that make the same thermal noise as the netlist's."""
        idle = [self.meshed.between(VIRTUAL, self.netlist)] if self.meshed else []
        return Resistors.joined([self.outer.resistors, *idle])

    @cached_property
    def numbers(self) -> dict[str, int]:
        """Each node's number."""
        return {name: number for number, name in enumerate(self.outer.nodes)}

    def node(self, name: str) -> int:
        """The number of a node."""
        if name not in self.numbers:
            raise InputError(f'there is no node "{name}". {suggest(name, self.outer.nodes[1:20_000])}')
        return self.numbers[name]

    @property
    def inlets(self) -> IntArray:
        """For each node, the unit that takes a current into it, or -1 if no single unit does."""
        return self.equations.topology.inlet[: len(self.outer.nodes)]

    def units(self, names: Sequence[str]) -> IntArray:
        """The units that take a current into the nodes `names`."""
        units = self.inlets[[self.node(name) for name in names]]
        if (units < 0).any():
            name = names[int(np.argmax(units < 0))]
            raise InputError(f'"{name}" has no capacitor to ground. Name a node that has one, or use a source.')
        return units

    @cached_property
    def output_states(self) -> IntArray:
        """For each node, the op-amp or lag whose state its starting voltage sets, or -1."""
        top, net = self.equations.topology, self.outer
        states = np.full(len(net.nodes) + 1, -1)
        states[np.r_[stage_outputs(net), net.amplifiers.output[top.lagging]]] = np.r_[top.opamps, top.lags]
        return states[:-1]

    @cached_property
    def holding(self) -> Any:
        """Which nodes can be given a starting voltage: those on a capacitor, and outputs with a bandwidth."""
        holding = self.output_states >= 0
        ends = np.r_[self.flat.capacitors.a, self.flat.capacitors.b]
        holding[ends[ends < len(holding)]] = True
        holding[GROUND] = False
        return holding

    def holders(self, names: Sequence[str]) -> IntArray:
        """The numbers of nodes that must be able to hold a starting voltage."""
        nodes = np.array([self.node(name) for name in names], np.int64)
        if not self.holding[nodes].all():
            name = names[int(np.argmin(self.holding[nodes]))]
            raise InputError(f'"{name}" has no capacitor, so its voltage follows from the others. Name one that has.')
        return nodes

    @property
    def node_units(self) -> IntArray:
        """The units that stand for a node's voltage or charge, as against the inner parts of amplifiers."""
        unit = self.equations.topology.unit
        return np.sort(unit[unit >= 0])

    @property
    def state_nodes(self) -> list[str]:
        """The node that each state stands for, in the order of the units."""
        top = self.equations.topology
        nodes = np.flatnonzero(top.is_state)
        return [self.flat.nodes[node] for node in nodes[np.argsort(top.unit[nodes])]]

    def start(self, voltages: Mapping[str, Any] | None = None) -> Array:
        """Every node's starting voltage from those of some, each a number, text or ``(runs,)``.

        A node that is not named starts at 0, or at the first value of the voltage source that drives it.
        """
        top, net, voltages = self.equations.topology, self.flat, voltages or {}
        nodes = self.holders([str(name) for name in voltages])
        values = [parse_value(v, "V") if isinstance(v, str) else v for v in voltages.values()]
        columns = [numbers(value, name)[..., None] for name, value in zip(voltages, values, strict=True)]
        start = summed(side_by_side([np.zeros(0), *columns]), nodes, top.count)
        if len(sources := net.voltage_sources):
            first = _first_values(sources.signal)
            driven = self.equations.voltage[:, 2 * self.circuit.n : 2 * self.circuit.n + len(sources)]
            start = start + (driven @ (sources.value * first).T).T * (np.bincount(nodes, minlength=top.count) == 0)
        if len(coils := self.netlist.inductors) and np.any(coils.initial):
            volts = coils.initial * impedance(as_exported(self.outer))
            start = start + summed(volts, top.count - len(coils) + np.arange(len(coils)), top.count)
        return start

    def initial(self, voltages: Mapping[str, Any] | None = None) -> Array:
        """The units' starting ``u``. Each capacitor holds the difference of its nodes' voltages at the `start`."""
        top, net, start = self.equations.topology, self.flat, self.start(voltages)
        a, b = top.seen_ends(net.capacitors)
        charge = (net.capacitors.value * (start[..., a] - start[..., b])) @ self.equations.cuts
        capacitance = self.equations.capacitance(net)
        u = charge / np.where(capacitance > 0, capacitance, 1.0)
        u[..., top.unit[top.plain]] = start[..., top.plain]  # the same, without the rounding
        return shared(u + summed(start[..., : len(self.output_states)], self.output_states, self.circuit.n))

    def take(self, runs: Runs) -> Compiled:
        """The parts as one run, or some runs, see them."""
        meshed = self.meshed and self.meshed.take(runs)
        return Compiled(self.circuit.take(runs), self.netlist.take(runs), self.flat.take(runs), self.equations, meshed)

    def with_noise(self, *tables: NoiseSources) -> Compiled:
        """The same parts with more noise sources."""
        flat = self.flat.with_parts(*tables)
        circuit = self.circuit.replace(**{"noise_sources": None} | noise_of(self.equations, flat))
        return replace(self, circuit=circuit, netlist=self.netlist.with_parts(*tables), flat=flat)

    def dissipation(self) -> Dissipation | None:
        """The power in the resistors, for `Circuit`; None if there is no voltage across any."""
        idle = [self.meshed.between(DRIVEN, self.netlist)] if self.meshed else []
        return dissipation_of(self.equations, self.flat.with_parts(*idle))

    def __repr__(self) -> str:
        return f"<Compiled: {self.circuit!r}>"


def _first_values(signals: Any) -> Array:
    if not signals.astype(bool).any():
        return np.ones(len(signals))
    return side_by_side([np.ones(1) if signal is None else signal.at(np.zeros(1), MOMENT) for signal in signals])
