"""A document, or the Python objects that stand in for one, read into setups."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from hopfield_circuit.circuit import Settings
from hopfield_circuit.circuit.arrays import common_runs, own_copy
from hopfield_circuit.document.blocks import Blocks
from hopfield_circuit.document.encoder_blocks import DECODE_KEYS, ENCODERS, read_taps
from hopfield_circuit.document.fields import Field, Source
from hopfield_circuit.document.hardware_blocks import read_hardware
from hopfield_circuit.document.origins import WRITTEN, Origin
from hopfield_circuit.document.run_block import read_run
from hopfield_circuit.hardware.chips import PERFECT, Design, as_parts
from hopfield_circuit.hardware.imperfections import Imperfections
from hopfield_circuit.hardware.realize import Realization
from hopfield_circuit.hardware.structure import with_structure
from hopfield_circuit.netlist import Compiled
from hopfield_circuit.problems.encoding import Decoder, Encoding, Problem
from hopfield_circuit.setups.setup import Setup
from hopfield_circuit.setups.units import UnitNames
from hopfield_circuit.simulation.analysis.critical import automatic_gain


class Description:
    """What a parsed `document` states, with `overrides` applied. An `origin` stands in for the blocks of its circuit.

    Whatever was built for `like` is reused if it has not changed. `Experiment` lists the attributes.
    """

    problem: Problem | None = None
    encoding: Encoding | None = None

    def __init__(
        self,
        document: Any,
        source: Source,
        text: str = "",
        overrides: Mapping[str, Any] | None = None,
        origin: Origin = WRITTEN,
        like: Description | None = None,
    ) -> None:
        self.source, self.text = source, text
        self.overrides: dict[str, Any] = {**(like.overrides if like else {}), **own_copy(dict(overrides or {}))}
        self.origin, overrides = origin.varied(overrides or {}, document, source)
        document = self.origin.completed(document)
        self._blocks: Blocks = Blocks(document, source, overrides, like._blocks if like else None)
        self._last_chips: list[Compiled] = like._last_chips if like else []
        self.root, self.params = self._blocks.root, {**self.origin.params, **self._blocks.params}
        self.compiled: Compiled | None = self.origin.compiled(self._blocks, like.compiled if like else None)
        self.netlist = self.compiled.netlist if self.compiled else None
        self.title = title.text() if (title := self.block("title")) else self.netlist.title if self.netlist else ""
        self.imperfections: Imperfections | None = read_hardware(Imperfections, self.block("imperfections"))
        self.realization: Realization | None = read_hardware(Realization, self.block("realize"))
        #: its ideal circuit or parts. If the run's length is not stated, a second stands in for it.
        self.ideal = self._of_parts(self.compiled) if self.compiled else self._of_encoder()
        self.circuit = self.ideal.circuit
        if self.encoding and (self.compiled or self.imperfections):
            self.encoding = self.encoding.without_claims()

    def _of_encoder(self) -> Setup:
        self.problem, encoding = self.origin.encoded(self._blocks)
        if decode := self.block("decode"):
            raise decode.error("belongs to a list of parts. This file's encoder has its own decoder: remove it.")
        names = UnitNames(encoding.circuit)
        stated, self.has_stop = self._stated(names), True
        with self._within("run").located():
            settings = encoding.settings.replace(**(changes := names.resolve(stated)))
        self.encoding = encoding.claimed_under(changes)
        return Setup(encoding.circuit, settings, encoding)

    def _of_parts(self, compiled: Compiled) -> Setup:
        if block := next(filter(None, map(self.block, (*ENCODERS, "train"))), None):
            raise block.error("builds a circuit of its own. To read these parts' outputs with it, put it under decode.")
        if block := self.block("realize"):
            raise block.error("turns a problem or a network into parts, and this file has parts already. Remove it.")
        names, taps = UnitNames(compiled.circuit, compiled), None
        if decode := self.block("decode"):
            entries = decode.mapping(DECODE_KEYS, ["outputs"])
            self.problem, encoding = self._blocks.decoder(decode)
            self.encoding, taps = encoding, read_taps(entries, encoding.circuit.n, compiled.circuit.nodes)
        stated = self._stated(names)
        self.has_stop, voltages = stated.get("stop") is not None, _by_node(stated.get("initial"))
        with self._within("run").located():
            if stated.get("initial") is None and compiled.initial().any():
                stated["initial"] = {}  # capacitors on voltage sources start charged
            settings = Settings(**names.resolve(stated if self.has_stop else stated | {"stop": 1.0}))
        if self.encoding and settings.traits.splits_penalties:
            compiled = with_structure(compiled, self.encoding.circuit) or compiled
        return Setup(compiled, settings, self.encoding, taps, voltages)

    def _stated(self, names: UnitNames) -> dict[str, Any]:
        """The run block on top of the origin's settings. Starts by node add up."""
        given = dict(self.origin.settings)
        stated = given | (read_run(run, names) if (run := self.block("run")) else {})
        if all(isinstance(settings.get("initial"), Mapping) for settings in (given, stated)):
            stated["initial"] = {**given["initial"], **stated["initial"]}
        self.stated_seed: int | None = stated.get("seed")
        return stated

    def block(self, name: str) -> Field | None:
        """A top-level block of the file, if it has one that is not empty."""
        return self._blocks.given.get(name)

    def _within(self, name: str) -> Field:
        return self.block(name) or self.root.holding(None, name=name)

    @property
    def path(self) -> Path | None:
        """The netlist file."""
        return self.source.file

    @property
    def files(self) -> list[Path]:
        """The netlist file, and every data file that was read for it."""
        return list(self.source.files)

    @property
    def settings(self) -> Settings:
        """The file's run settings, on top of the encoder's if it has a problem or network block."""
        return self.setup().settings

    @property
    def decoder(self) -> Decoder | None:
        """The encoder's decoder. `answers` feeds it from a result."""
        return self.encoding.decoder if self.encoding else None

    @property
    def is_hardware(self) -> bool:
        """Whether the experiment runs as `chips`."""
        return self.imperfections is not None or self.realization is not None

    @property
    def cases(self) -> int:
        """For how many runs the circuit, the settings or the imperfections hold values of their own."""
        return common_runs([self.setup().cases, (self.imperfections or PERFECT).runs])

    def vary(self, overrides: Mapping[str, Any]) -> Self:
        """The experiment with some values changed, reusing whatever they leave alone.

        A key is a parameter, or a path such as ``run.stop``, ``resistors.R1.value`` or ``problem.effort``. A value is
        what the file could hold there, a signal, or an ndarray with a number for each run. If runs cannot differ in
        that place, `TopologyError` is raised.
        """
        return type(self)(self.root.value, self.source, self.text, overrides, self.origin, self)

    def _require_stop(self, settings: Mapping[str, Any]) -> None:
        if not self.has_stop and settings.get("stop") is None:
            raise self._within("run").error("the run has no length. Add a stop time, as in run: {stop: 1m}.")

    def setup(self, **settings: Any) -> Setup:
        """The ideal circuit or parts, ready to run. `settings` are as for `run`."""
        self._require_stop(settings)
        if not settings:
            return self.ideal
        changed = self.ideal.with_settings(**UnitNames(self.circuit, self.compiled).resolve(settings))
        return replace(changed, voltages=_by_node(settings["initial"])) if "initial" in settings else changed

    def design(self, **settings: Any) -> Design:
        """The ideal parts, realized if there is an encoder, and their imperfections. `settings` are as for `run`."""
        ideal, faults = self.setup(**settings), self.imperfections or PERFECT
        if isinstance(ideal.settings.gain, str):  # all chips get the schedule of the ideal circuit
            ideal = ideal.with_settings(gain=automatic_gain(self.circuit)[0])
        with (self.block("realize") or self.root.holding(None, line=0)).located():
            parts = as_parts(ideal, self.realization, faults)
        self._last_chips[:] = self._last_chips or filter(None, [self.compiled])  # most chips have the ideal topology
        return Design(parts, self.circuit, faults, (self.block("imperfections") or self.root).located, self._last_chips)

    def chips(self, numbers: ArrayLike | None = None, **settings: Any) -> Setup:
        """The hardware whose run k is chip ``numbers[k]``; without `numbers`, the nominal parts with no error drawn.

        The chips follow from the imperfections' seed, or else the run's, or else 0.
        """
        streams = {name: settings.pop(name) for name in ("runs", "first_run") if name in settings}
        design = self.design(**settings)
        several = numbers is not None and np.size(numbers) > 1
        return (design.of_cases(slice(None)) if several else design).build(numbers).with_settings(**streams)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_last_chips": []}


def _by_node(initial: Any) -> Mapping[str, Any] | None:
    """A start by node name, in which no name means all at rest; None for one that is given by unit."""
    return {} if initial is None else initial if isinstance(initial, Mapping) else None
