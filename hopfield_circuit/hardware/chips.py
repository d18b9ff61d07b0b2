"""A setup as hardware: realized as parts, made imperfect chip by chip, compiled and run."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hopfield_circuit import limits
from hopfield_circuit.circuit import Circuit, IntArray
from hopfield_circuit.circuit.arrays import Runs, common_runs
from hopfield_circuit.circuit.settings import draw_seed
from hopfield_circuit.errors import InputError
from hopfield_circuit.hardware.imperfections import Imperfections, noise_sources
from hopfield_circuit.hardware.imperfections.perturb import Perturbation, chip_numbers
from hopfield_circuit.hardware.realize import Realization, realize
from hopfield_circuit.hardware.rescale import current_sources, renumbered, with_multipliers
from hopfield_circuit.hardware.structure import with_structure, without_structure
from hopfield_circuit.hardware.trims import TrimmedChips, Trims
from hopfield_circuit.netlist import Compiled, Netlist, TopologyError, compile_netlist
from hopfield_circuit.setups.setup import Progress, Setup, Taps
from hopfield_circuit.simulation.evaluation.solvers import one_blas_thread
from hopfield_circuit.simulation.result import Nodes, Result
from hopfield_circuit.simulation.watched import Watched

PERFECT = Imperfections()
_PART_VALUES = 2_000_000  # in a batch; arrays of this size are reused, where larger ones come fresh from the system
_FEWEST_CHIPS = 16  # fewer would leave vector lanes empty
_MOST_VALUES = 8_000_000  # to which a batch grows to fill them
_WORTH_SHARING = 200_000  # values of one chip's runs, from which that repays a batch's set-up
_FEWER = "Run fewer chips at once, or sweep."
_PER_RUN = ("u", "v", "energy", "status", "settling_time", "steps")


def as_parts(ideal: Setup, realization: Realization | None, faults: Imperfections) -> Setup:
    """`ideal` as a netlist that is not yet compiled. A bare equation is realized."""
    circuit, settings = ideal.circuit, ideal.settings
    if ideal.compiled is None:
        realized = realize(circuit, settings, _suited(realization or Realization(), faults, circuit))
        settings = realized.settings.replace(method=settings.method, rtol=settings.rtol, precision=settings.precision)
        taps = Taps(realized.outputs, np.full(circuit.n, realized.output_scale))
        netlist, settings = with_multipliers(realized.netlist, settings, realized.netlist.amplifiers.input)
        return Setup(netlist, settings, ideal.encoding, taps)
    # Currents that the settings feed into units become sources, which stay right if the units change.
    unit, nodes = ideal.compiled.equations.topology.unit, np.full(circuit.n, -1)
    nodes[unit[unit >= 0]] = np.flatnonzero(unit >= 0)
    sources = [table.select(table.node >= 0) for table in current_sources(nodes, np.ones(circuit.n), 0, (), settings)]
    settings = settings.replace(inputs=None, bias=()) if sources else settings
    netlist, settings = with_multipliers(ideal.compiled.netlist.with_parts(*sources), settings, nodes)
    return replace(ideal, model=netlist, settings=settings)


def _suited(realization: Realization, faults: Imperfections, circuit: Circuit) -> Realization:
    """`realization` with what it leaves open chosen to suit the cells.

    Their range then holds the weights, and rows are virtual grounds, so that what loads them does not matter.
    """
    if not (faults.of_cells or faults.output_resistance is not None):
        return realization
    changes: dict[str, Any] = {"summing": realization.summing or "active"}
    if faults.max_conductance is not None and not (realization.conductance or realization.resistors):
        signs, low, high = faults.signs or "inverted", faults.column("min_conductance", 0.0), faults.max_conductance
        room = np.ravel(high) - np.ravel(low) * (signs != "inverted")
        if np.ptp(room):
            raise TopologyError("sets the scale of the parts, so runs cannot differ in it.", field="max_conductance")
        weights = circuit.coupling.explicit().values
        top, bottom = weights.max(initial=0.0), -weights.min(initial=0.0)
        changes["conductance"] = room[0] * (max(top, bottom) / (top + bottom) if signs == "offset" and top else 1.0)
    return replace(realization, **changes)


@dataclass(frozen=True, eq=False)
class Design:
    """What chips are built from. They follow from the imperfections' seed, or else the run's, or else 0."""

    parts: Setup  #: from `as_parts`
    ideal: Circuit  #: the circuit whose units the settings of `parts` refer to
    faults: Imperfections = PERFECT
    located: Callable[[], AbstractContextManager[None]] = nullcontext  #: gives an error its file and line
    last: list[Compiled] = field(default_factory=list)  #: the chips that were last built, whose topology is reused
    trims: Trims | None = None  #: a row for each of the chips that `build` is given

    @property
    def netlist(self) -> Netlist:
        """The ideal parts."""
        assert self.parts.netlist
        return self.parts.netlist

    @property
    def runs(self) -> int:
        """How many runs each chip makes."""
        return common_runs([self.parts.runs, self.faults.runs])

    def with_faults(self, **changes: Any) -> Design:
        """A copy with some fields of `Imperfections` changed."""
        return replace(self, faults=self.faults.replace(**changes))

    def of_cases(self, cases: Runs) -> Design:
        """As `Setup.of_cases`."""
        faults = self.faults.take(cases) if self.faults.runs > 1 else self.faults
        return replace(self, parts=self.parts.of_cases(cases), faults=faults)

    def seeded(self) -> Design:
        """The design with a seed drawn if it has none, so that a result's seed repeats its chips too."""
        drawn = self.parts.settings.seed is None
        return replace(self, parts=self.parts.with_settings(seed=draw_seed())) if drawn else self

    def build(self, chips: ArrayLike | None = None) -> Setup:
        """Run k is chip number ``chips[k]``. Without `chips`, all runs have the nominal parts."""
        compiled, voltages = self.compile(chips), self.parts.voltages
        with self.located():
            places = self._places(compiled.circuit)
            settings = renumbered(self.parts.settings, places, compiled.circuit.n, self.ideal.instant)
            if settings.traits.splits_penalties:
                structured = self.parts.encoding and with_structure(compiled, self.parts.encoding.circuit)
                compiled, settings = (structured, settings) if structured else (compiled, without_structure(settings))
            if voltages is not None and (voltages or settings.initial is not None):
                settings = settings.replace(initial=compiled.initial(voltages))
        count = 1 if chips is None else np.size(chips)
        return replace(self.parts, model=compiled, settings=settings.replace(runs=count) if count > 1 else settings)

    def compile(self, chips: ArrayLike | None = None) -> Compiled:
        """The parts of `build`, with their own noise."""
        with self.located(), one_blas_thread():  # as in a sweep, so that a chip is rounded alike in both
            compiled = self._perturbed(None if chips is None else chip_numbers(chips))
        self.last[:] = [compiled]
        return compiled

    def _perturbed(self, chips: IntArray | None) -> Compiled:
        faults, settings, again = self.faults, self.parts.settings, None
        if settings.clock is not None and faults.bandwidth is not None:
            message = "has no effect under a clock, whose every tick settles fully. Drop it, or run without a clock."
            raise InputError(message, field="bandwidth")
        if chips is not None and len(chips) > 1 and self.netlist.runs == faults.runs == 1 and not self.trims:
            distinct, places = np.unique(chips, return_inverse=True)
            if len(distinct) < len(chips):  # each chip is drawn and compiled once
                chips, again = distinct, places
        drawn = faults, chips, settings.seed or 0
        parts = (TrimmedChips(*drawn, self.trims) if self.trims else Perturbation(*drawn)).build(self.netlist)
        compiled = compile_netlist(parts.netlist, *self.last)
        noisy = np.any(faults.temperature) or np.any(faults.read_noise)
        if again is not None and compiled.netlist.runs > 1:
            compiled, parts = compiled.take(again), parts.take(again) if noisy else parts
        return compiled.with_noise(*noise_sources(parts, compiled, faults, settings)) if noisy else compiled

    def _places(self, circuit: Circuit) -> IntArray:
        """Amplifiers keep their places; other units are found by name."""
        first = len(self.netlist.amplifiers)
        found = {name: unit for unit, name in enumerate(circuit.names or ()) if unit >= first}
        return np.array([*range(first), *(found.get(name, -1) for name in (self.ideal.names or ())[first:])], np.int64)

    def each_chip(self) -> Setup:
        """All runs on each of the chips that the imperfections list, chip after chip.

        A run's noise stream follows from its chip's number, so that one chip can be run again on its own.
        """
        faults, runs = self.faults, self.runs
        first: Any = self.parts.settings.first_run
        if faults.chips == 1:
            return self.build(faults.first_chip).with_settings(first_run=first + faults.first_chip * runs, runs=runs)
        with self.located():
            limits.require_within(faults.chips * runs, limits.CHIP_VALUES, "runs", _FEWER)
        chips, run = np.divmod(faults.first_chip * runs + np.arange(faults.chips * runs), runs)
        streams = (first[run] if np.ndim(first) else first + run) + chips * runs
        return self.of_cases(run).build(chips).with_settings(first_run=streams)

    def run(self, threads: int | None = None, progress: Progress | None = None) -> Result:
        """The runs of `each_chip`, a batch at a time so that the values of their parts never fill the memory.

        Runs that are recorded are made all at once.
        """
        netlist, chips, runs = self.netlist, self.faults.chips, self.runs
        batches = chips // self._chips_in_a_batch()
        if batches < 2 or self.parts.settings.record is not None:
            return self.each_chip().run(threads=threads, progress=progress)
        voltages = chips * runs * max(len(netlist.nodes), self.ideal.n)
        limits.require_within(voltages, limits.RESULT_VALUES, "values in a result", _FEWER)
        results: list[Result] = []
        report = progress and (lambda fraction: progress((len(results) + fraction) / batches))
        for first, last in pairwise(chips * k // batches for k in range(batches + 1)):
            batch = self.with_faults(chips=last - first, first_chip=self.faults.first_chip + first).each_chip()
            results.append(batch.run(threads=threads, progress=report))
        return _joined(results, runs)

    def _chips_in_a_batch(self) -> int:
        """A chip with many parts and runs goes alone, so that its runs share one copy of its values."""
        netlist, wired = self.netlist, bool(np.any(self.faults.wire_resistance))
        cells = sum(bar.into.size * bar.outputs.size for bar in netlist.crossbars)
        values = (sum(map(len, netlist.tables)) + cells) * (1 + 2 * wired) * self.runs
        if self.runs >= (2 if wired else 2 * _FEWEST_CHIPS) and values >= _WORTH_SHARING:
            return 1
        return max(_PART_VALUES // values, min(_FEWEST_CHIPS, _MOST_VALUES // values), 1)


def _joined(results: list[Result], runs: int) -> Result:
    """One result from those of some batches of chips, each of which makes `runs` runs."""

    def nodes(batches: list[Any]) -> Any:
        return batches[0] and Nodes(batches[0].names, np.concatenate([batch.array for batch in batches]))

    first = results[0]
    arrays: dict[str, Any] = {name: np.concatenate([getattr(result, name) for result in results]) for name in _PER_RUN}
    if first.watched:
        arrays["watched"] = Watched(
            *map(np.concatenate, zip(*(vars(r.watched).values() for r in results), strict=True))
        )
    own = [result.settings.replace(runs=result.runs).take(slice(None)) for result in results]
    streams = np.concatenate([batch.first_run for batch in own])
    settings = own[0].take(np.arange(len(streams)) % runs).replace(first_run=streams)
    starts: list[Any] = [batch.initial for batch in own]  # the one setting that can follow from a chip's parts
    if not all(np.ndim(start) < 2 and np.array_equal(start, starts[0]) for start in starts):
        starts = [np.broadcast_to(start, result.u.shape) for start, result in zip(starts, results, strict=True)]
        settings = settings.replace(initial=np.concatenate(starts))
    return replace(
        first,
        **arrays,
        nodes=nodes([result.nodes for result in results]),
        margins=nodes([result.margins for result in results]),
        method=" and ".join(dict.fromkeys(name for result in results for name in result.method.split(" and "))),
        settings=settings,
        notes=tuple(dict.fromkeys(note for result in results for note in result.notes)),
    )
