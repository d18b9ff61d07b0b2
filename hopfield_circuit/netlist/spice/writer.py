"""A deck that ngspice runs as it stands."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from textwrap import fill
from typing import Any

import numpy as np

from hopfield_circuit.circuit import Drive, Settings, Signal, Table, as_signal
from hopfield_circuit.engine.curves import CURVES
from hopfield_circuit.errors import InputError
from hopfield_circuit.netlist.compiler import devices
from hopfield_circuit.netlist.compiler.compile import Compiled
from hopfield_circuit.netlist.compiler.topology import as_exported
from hopfield_circuit.netlist.netlist import HIDDEN
from hopfield_circuit.netlist.parts import ABSENT, GROUND, Parts
from hopfield_circuit.netlist.spice.names import INTERNAL, Names
from hopfield_circuit.netlist.spice.primitives import primitive
from hopfield_circuit.netlist.spice.waveforms import number, write_waveform

UNLIMITED = 1e30  #: stands for an infinite limit
GAIN, FEEDBACK, NOISE, DENSITY, WHITE = (INTERNAL + name for name in ("gain", "feedback", "noise", "density", "white"))
_OPTIONS = ".options reltol=1e-7 abstol=1e-15 vntol=1e-12 trtol=1"  # the defaults miss by more than 1e-3
# With tighter tolerances, or nodes that have no capacitance at all, ngspice cannot get past a switch's jump.
_FOR_SWITCHES = ".options reltol=1e-5 vntol=1e-9 cshunt=1e-18"
_STEPS = 10_000
# A step of a dense crossbar takes ngspice milliseconds, so there its error control sets the pace.
_FEWEST_STEPS, _RESISTOR_STEPS = 500, 2_000_000
_PRINTED = 8
_CHORD = 5e-6  # of its span, by which straight lines may stray from a table
_SAMPLES_IN_RADIAN, _MOST_SAMPLES = 25, 5_000_000  # of noise; the lines between them then lose 2% of a variance


def write_deck(
    compiled: Compiled, settings: Settings, voltages: Mapping[str, Any], notes: Sequence[str] = (), rate: float = 0.0
) -> str:
    """The deck for one run that starts from the node `voltages`. `notes` become comments.

    Noise is sampled often enough for a circuit whose fastest motion has this `rate`, in 1/s.
    """
    if settings.clock is not None:
        raise InputError("a clocked circuit has no equivalent deck. Export its continuous counterpart.", field="clock")
    if settings.noisy and settings.noise_distribution != "gaussian":
        raise InputError("ngspice has only Gaussian noise. Export YAML, or drop it.", field="noise_distribution")
    if np.any(settings.elapsed):
        raise InputError("a deck starts at time 0. Export YAML, or drop it.", field="elapsed")
    return _DeckWriter(compiled, settings, rate).text(voltages, notes)


def _factor(value: float) -> str:
    return "" if value == 1 else f"{_term(value)}*"


def _term(value: float) -> str:
    return number(value) if value >= 0 else f"({number(value)})"


def _pwl(table: Table, x: str) -> str:
    """ngspice goes on along the last line, so a flat end takes one more point."""
    inputs, outputs = table.corners(_CHORD)
    ends = inputs[[0, -1]] + np.ptp(inputs) * np.array([-1.0, 1.0])
    inputs, outputs = np.r_[ends[0], inputs, ends[1]], np.r_[table(ends[0]), outputs, table(ends[1])]
    points = " ".join(f"{a:.12g},{b:.12g}," for a, b in zip(inputs, outputs, strict=True))[:-1]
    return f"pwl({x},\n+ " + fill(points, 110, subsequent_indent="+ ", break_on_hyphens=False) + ")"


def _comment(text: str) -> str:
    """One line, which no SPICE can take for a command or continue onto the next."""
    return "* " + " ".join("".join(c if c.isprintable() and c != "\\" else " " for c in text).split())[:500]


class _DeckWriter:
    def __init__(self, compiled: Compiled, settings: Settings, rate: float) -> None:
        self.compiled, self.settings, self.stop = compiled, settings, float(settings.stop)
        samples = max(_SAMPLES_IN_RADIAN * rate * self.stop, 200)
        if samples > _MOST_SAMPLES:
            raise InputError(
                f"the noise of this circuit acts within {1 / rate:.2g} s, so ngspice would need {samples:.2g} samples "
                f"of it. Export a run of at most {self.stop * _MOST_SAMPLES / samples:.2g} s, or one without noise."
            )
        self.interval = self.stop / samples
        parts = as_exported(compiled.netlist)
        self.visible = len(parts.nodes)  # the compiled netlist has further nodes, for what a deck has parts for
        lagged = parts.amplifiers.replace(bandwidth=compiled.flat.amplifiers.bandwidth[..., : len(parts.amplifiers)])
        self.net, self.poles = primitive(parts.replace(amplifiers=lagged))
        self.node_names = Names("node", self.net.nodes[1:])
        self.part_names = Names("part", (name for table in self.net.tables for name in table.name if name))
        self.nodes = ["0"] + [
            self.node_names.fresh(INTERNAL) if HIDDEN in name else self.node_names.safe(name)
            for name in self.net.nodes[1:]
        ]
        self.lines: list[str] = []
        self.junctions: dict[int, str] = {}
        self.models: dict[str, str] = {}

    def text(self, voltages: Mapping[str, Any], notes: Sequence[str]) -> str:
        for heading, write in (
            ("Amplifiers", self._amplifiers),
            ("Resistors and capacitors", self._passives),
            ("Inductors, diodes, switches and nonlinear resistors", self._devices),
            ("Sources", self._sources),
            ("Scheduled self-feedback", self._feedback),
            ("Limits on the states", self._limits),
            ("Noise, which ngspice draws afresh", self._noise),
        ):
            start = len(self.lines)
            write()
            if len(self.lines) > start:
                self.lines.insert(start, f"\n* {heading}")
        steps = np.clip(_RESISTOR_STEPS // 100 // (len(self.net.resistors) + 1) * 100, _FEWEST_STEPS, _STEPS)
        steps *= 10 if len(self.net.switches) else 1  # ngspice finds a switch's moment only to within a step
        step, amplifiers = f"{self.stop / steps:.6g}", self.compiled.netlist.amplifiers
        outputs = np.r_[amplifiers.output, self.compiled.netlist.opamps.output, 1 : len(self.nodes)]
        printed = [self.nodes[k] for k in dict.fromkeys(outputs[outputs > 0]) if not self.nodes[k].startswith(INTERNAL)]
        ending = [
            "",
            *self._start(voltages),
            (_FOR_SWITCHES if len(self.net.switches) else _OPTIONS)
            + (" method=gear" if self.settings.traits.implicit or len(self.net.switches) else ""),
            f".tran {step} {number(self.stop)} 0 {step} uic",
            ".print tran " + " ".join(f"v({name})" for name in printed[:_PRINTED] or self.nodes[1:2]),
            ".end\n",
        ]
        opening = [_comment(self.net.title), *map(_comment, notes), *self.node_names.notes, *self.part_names.notes]
        return "\n".join([*opening, *self.lines, *ending])

    def _add(self, letter: str, *words: str, name: str = "") -> str:
        label = self.part_names.safe(name, letter) if name else self.part_names.fresh(letter)
        self.lines.append(" ".join([letter.upper() + label[1:], *words]))
        return label

    def _rows(self, table: Parts, *columns: str) -> Any:
        return zip(table.name, *(getattr(table, column).tolist() for column in columns), strict=True)

    def _source(self, letter: str, ends: Sequence[str], signal: Signal, scale: float = 1.0, name: str = "") -> None:
        function, factor = write_waveform(signal, scale, self.stop)
        if factor is None:
            self._add(letter, *ends, function, name=name)
        else:
            self._add("v", logarithm := self.node_names.fresh(f"{INTERNAL}log"), "0", function)
            self._add("b", *ends, f"{letter.upper()}={_factor(factor)}exp(V({logarithm}))", name=name)

    def _amplifiers(self) -> None:
        amplifiers, nodes = self.net.amplifiers, self.nodes
        if amplifiers.annealed.any():
            self._source("v", (GAIN, "0"), as_signal(self.settings.gain))  # type: ignore[arg-type]
        columns = ("input", "output", "inverted", "transfer", "gain", "offset", "swing", "low", "high", "annealed")
        for table, row in zip(amplifiers.table, self._rows(amplifiers, *columns), strict=True):
            name, u, v, inverted, curve, gain, offset, swing, low, high, annealed = row
            x = f"(V({nodes[u]})-{_term(offset)})" if offset else f"V({nodes[u]})"
            x = _factor(gain) + (f"V({GAIN})*" if annealed else "") + x
            form = CURVES[curve].spice.format(x=x, low=_term(max(low, -UNLIMITED)), high=_term(min(high, UNLIMITED)))
            self._add("b", nodes[v], "0", f"V={_factor(swing)}{_pwl(table, x) if table else form}", name=name)
            if inverted != ABSENT:
                self._add("e", nodes[inverted], "0", nodes[v], "0", "-1")

    def _junction(self, node: int) -> str:
        """A virtual ground: a node held at 0 V, whose current is passed on to the feedback parts at `node`."""
        if node not in self.junctions:
            self.junctions[node] = self.node_names.fresh(f"{INTERNAL}sum")
            meter = self._add("v", self.junctions[node], "0", "DC 0")
            self._add("b", "0", self.nodes[node], f"I=I({meter})")
        return self.junctions[node]

    @cached_property
    def _active(self) -> set[int]:
        return set(self.net.amplifiers.input[self.net.amplifiers.active].tolist())

    def _ends(self, a: int, b: int) -> list[str]:
        """The nodes of a part with two ends. It meets a virtual ground at its junction, unless it is the feedback."""
        return [self._junction(end) if end in self._active and a and b else self.nodes[end] for end in (a, b)]

    def _passives(self) -> None:
        for letter, table in (("r", self.net.resistors), ("c", self.net.capacitors)):
            for name, a, b, value in self._rows(table, "a", "b", "value"):
                if value < np.inf:
                    self._add(letter, *self._ends(a, b), number(value), name=name)

    def _model(self, kind: str, **values: float) -> str:
        """The name of a model, which is written where it is first needed."""
        text = f"{kind}({' '.join(f'{key.upper()}={number(value)}' for key, value in values.items())})"
        if text not in self.models:
            self.models[text] = f"{INTERNAL}{kind.lower()}{len(self.models) + 1}"
            self.lines.append(f".model {self.models[text]} {text}")
        return self.models[text]

    def _devices(self) -> None:
        net, nodes = self.net, self.nodes
        for name, a, b, sense, value, ohms, initial in self._rows(
            net.inductors, "a", "b", "sense", "value", "resistance", "initial"
        ):
            chain = [("l", f"{number(value)} IC={number(initial)}")] * (value > 0) + [("r", number(ohms))] * (ohms > 0)
            chain += [("v", "DC 0")] * (sense != ABSENT or not chain)
            ends = self._ends(a, b)
            ends[1:1] = [self.node_names.fresh(INTERNAL) for _ in chain[1:]]
            for k, (letter, text) in enumerate(chain):
                last = self._add(letter, *ends[k : k + 2], text, name="" if k else name)
            if sense != ABSENT:
                self._add("h", nodes[sense], "0", last, "1")
        for k in range(len(net.diodes)):
            self._diode(net.diodes.select(k))
        columns = ("a", "b", "plus", "minus", "threshold", "hysteresis", "on_resistance", "off_resistance")
        for name, a, b, plus, minus, vt, vh, ron, roff in self._rows(net.switches, *columns):
            model = self._model("SW", vt=vt, vh=vh, ron=ron, roff=roff)
            self._add("s", *self._ends(a, b), nodes[plus], nodes[minus], model, name=name)
        for name, a, b, table, value in self._rows(net.nonlinear_resistors, "a", "b", "table", "value"):
            if value:
                ends = self._ends(a, b)
                self._add("b", *ends, f"I={_factor(value)}{_pwl(table, 'V({},{})'.format(*ends))}", name=name)

    def _diode(self, diode: Any) -> None:
        ends, breaks = self._ends(int(diode.anode), int(diode.cathode)), np.isfinite(diode.breakdown)
        if diode.ideal:
            across, ohms = "V({},{})".format(*ends), number(max(diode.resistance, devices.IDEAL_OHMS))
            reverse = f"-uramp(-{across}-{number(diode.breakdown)})" if breaks else ""
            self._add("b", *ends, f"I=(uramp({across}-{number(diode.drop)}){reverse})/{ohms}", name=diode.name.item())
            self._add("r", *ends, number(1 / devices.LEAKAGE))
        else:
            values = {"is": diode.saturation_current, "n": diode.emission, "rs": diode.resistance}
            values |= {"bv": diode.breakdown, "ibv": diode.breakdown_current} if breaks else {}
            self._add("d", *ends, self._model("D", **values), name=diode.name.item())
        if diode.capacitance:
            self._add("c", *ends, number(diode.capacitance))

    def _sources(self) -> None:
        net, nodes = self.net, self.nodes
        for letter, table in (("v", net.voltage_sources), ("i", net.current_sources)):
            for name, node, reference, value, signal in self._rows(table, "node", "reference", "value", "signal"):
                if value or name or letter == "v":
                    ends = (nodes[node], nodes[reference])[:: 1 if letter == "v" else -1]
                    self._source(letter, ends, signal or as_signal(1.0), value, name)
        for letter, controlled in (("e", net.controlled_voltages), ("g", net.controlled_currents)):
            for name, node, reference, a, b, value in self._rows(
                controlled, "node", "reference", "plus", "minus", "value"
            ):
                ends = (nodes[node], nodes[reference])[:: 1 if letter == "e" else -1]
                self._add(letter, *ends, nodes[a], nodes[b], number(value), name=name)
        for name, node, left, right, value in self._rows(net.multipliers, "node", "left", "right", "value"):
            self._add("b", "0", nodes[node], f"I={_factor(value)}V({nodes[left]})*V({nodes[right]})", name=name)

    @cached_property
    def _inlets(self) -> Any:
        """The node at which a current enters each unit."""
        top, n = self.compiled.equations.topology, self.compiled.circuit.n
        inlets = np.full(n, ABSENT)
        own = self.compiled.with_wires(top.unit, -1)[: self.visible]
        inlets[own[own >= 0]] = np.flatnonzero(own >= 0)
        inlets[len(self.compiled.flat.amplifiers) + np.arange(len(self.poles))] = self.poles
        return inlets

    def _limits(self) -> None:
        """Ideal diodes, which a node's other currents push past the limit by about 1e-5 of its voltage."""
        circuit = self.compiled.circuit
        siemens = 1 / circuit.R + np.nan_to_num(circuit.coupling.row_sums(), posinf=0.0) + 100 * circuit.C / self.stop
        for stated, sign in ((self.settings.floor, -1), (self.settings.ceiling, 1)):
            ends = np.broadcast_to(np.inf if stated is None else stated, circuit.n)
            for unit in np.flatnonzero(np.isfinite(ends) & ~circuit.instant & (self._inlets != ABSENT)):
                node = self.nodes[self._inlets[unit]]
                beyond = f"{_factor(sign)}(V({node})-{_term(ends[unit])})"
                self._add("b", node, "0", f"I={_factor(sign * 1e5 * siemens[unit])}uramp({beyond})")

    def _driven(self, drive: Drive, level: str, scale: Any) -> list[tuple[int, str, str]]:
        """Put the drive's signal on the node `level`. For each unit: its node, and its weight times that signal."""
        inlets, n = self._inlets, self.compiled.circuit.n
        self._source("v", (level, "0"), drive.signal)
        units, weights = drive.spread(n)
        return [
            (unit, self.nodes[inlets[unit]], f"{_factor(weight)}V({level})")
            for unit, weight in zip(units.tolist(), weights * np.broadcast_to(scale, n)[units], strict=True)
            if weight and inlets[unit] != ABSENT
        ]

    def _feedback(self) -> None:
        outputs = self.net.amplifiers.output
        for drive in self.settings.feedback:  # type: ignore[union-attr]
            for unit, node, strength in self._driven(drive, self.node_names.fresh(FEEDBACK), 1.0):
                self._add(
                    "b", "0", node, f"I={strength}*V({self.nodes[outputs[unit]] if unit < len(outputs) else node})"
                )

    def _white(self) -> str:
        """A new node of samples with a deviation of 1. Joined by lines, they have the density ``sqrt(2 interval)``."""
        self._add("v", white := self.node_names.fresh(WHITE), "0", f"DC 0 TRNOISE(1 {number(self.interval)} 0 0)")
        return f"V({white})"

    def _noise(self) -> None:
        circuit, nodes, scale = self.compiled.circuit, self.nodes, 1 / np.sqrt(2 * self.interval)
        for drive, level, density in (
            (self.settings.noise, NOISE, 2 * np.sqrt(circuit.C / circuit.R)),
            (self.settings.noise_density, DENSITY, 1.0),
        ):
            if isinstance(drive, Drive):
                reached = ~circuit.instant if drive.units is None else 1.0
                for _, node, strength in self._driven(drive, level, reached * density * scale):
                    self._add("b", "0", node, f"I={strength}*{self._white()}")
        columns = ("node", "reference", "plus", "minus", "value")
        for name, node, reference, plus, minus, value in self._rows(self.net.noise_sources, *columns):
            if value and plus != minus:
                across = "" if plus == ABSENT else f"*(V({nodes[plus]})-V({nodes[minus]}))"
                self._add(
                    "b", nodes[reference], nodes[node], f"I={_factor(value * scale)}{self._white()}{across}", name=name
                )

    def _start(self, voltages: Mapping[str, Any]) -> list[str]:
        """With ``uic``, each capacitor starts at the difference of these voltages."""
        compiled, volts = self.compiled, np.zeros(len(self.nodes))
        given = compiled.with_wires(compiled.start(voltages), 0)[: self.visible]
        volts[: len(given)] = given
        first = len(compiled.flat.amplifiers)
        volts[self.poles] = compiled.initial(voltages)[first : first + len(self.poles)]
        capacitors, diodes = self.net.capacitors, self.net.diodes.select(self.net.diodes.capacitance > 0)
        charged = np.setdiff1d(np.r_[capacitors.a, capacitors.b, diodes.anode, diodes.cathode], GROUND)
        return [f".ic v({self.nodes[node]})={number(volts[node])}" for node in charged]
