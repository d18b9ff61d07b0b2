"""One value for all that a simulation and its answers need."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from hopfield_circuit import simulation
from hopfield_circuit.circuit import Array, Circuit, Settings, Watch
from hopfield_circuit.circuit.arrays import Runs, common_runs, of_runs
from hopfield_circuit.circuit.settings import checked
from hopfield_circuit.errors import InputError
from hopfield_circuit.netlist import Compiled, Netlist, compile_netlist
from hopfield_circuit.problems.encoding import Answers, Encoding
from hopfield_circuit.setups.repeatable import OWN_UNITS, Repeatable, Units
from hopfield_circuit.setups.units import UnitNames
from hopfield_circuit.simulation.result import Result

#: Called now and then with the fraction that is done.
Progress = Callable[[float], None]


class Taps(NamedTuple):
    """Where a decoder reads a netlist: the encoder's outputs are the voltages of `nodes`, divided by `scale`."""

    nodes: Sequence[str]
    scale: Array  #: volts, (n,) or (runs, n)


@dataclass(frozen=True, eq=False, repr=False)
class Setup:
    """A circuit or its parts, how to run it and, if it encodes a problem, how to read it."""

    model: Circuit | Netlist | Compiled  #: a netlist is compiled when its circuit is first asked for
    settings: Settings  #: in the model's units
    encoding: Encoding | None = None  #: its decoder reads the answers, and its circuit is what the model stands for
    taps: Taps | None = None  #: without them, the decoder reads the amplifiers' outputs
    voltages: Mapping[str, Any] | None = None  #: the start, if it is stated by node

    def __post_init__(self) -> None:
        if isinstance(self.settings.watch, Watch):
            vars(self)["settings"] = self.settings.replace(watch=self._bound(self.settings.watch))

    def _bound(self, watch: Watch | None) -> Watch | None:
        """`watch` with the decoder's objective, read where the decoder reads."""
        if watch is None or watch.node is not None or self.encoding is None:
            return watch
        if (criterion := getattr(self.encoding.decoder, "criterion", None)) is None:
            remedy = "Watch a tsp, maxcut, qubo, ising, sat or annealed energy problem, or minimize or maximize a node."
            raise InputError(f"this problem's objective cannot be followed during a run. {remedy}", field="watch")
        if self.taps:
            size, scale = len(criterion.linear), np.atleast_2d(self.taps.scale)
            if (scale != scale[0]).any():
                raise InputError("the decoder's scale differs between runs. Run them one by one.", field="watch")
            criterion = replace(criterion, nodes=tuple(self.taps.nodes[:size]), scale=scale[0, :size])
        return replace(watch, decoded=criterion)

    @cached_property
    def compiled(self) -> Compiled | None:
        """How the parts' nodes relate to the circuit's units; None for a bare equation."""
        if isinstance(self.model, Circuit):
            return None
        return compile_netlist(self.model) if isinstance(self.model, Netlist) else self.model

    @property
    def circuit(self) -> Circuit:
        """The equation."""
        return self.compiled.circuit if self.compiled else self.model  # type: ignore[return-value]

    @property
    def netlist(self) -> Netlist | None:
        """The parts; None for a bare equation."""
        parts = None if isinstance(self.model, Circuit) else self.model
        return parts.netlist if isinstance(parts, Compiled) else parts

    @cached_property
    def cases(self) -> int:
        """For how many runs the model or the settings hold values of their own, such as a network's input rows."""
        model = self.model if isinstance(self.model, Netlist) else self.circuit
        return common_runs([model.runs, self.settings.cases])

    @property
    def runs(self) -> int:
        """How many runs `run` makes."""
        return common_runs([self.cases, self.settings.count()])

    def with_settings(self, **changes: Any) -> Setup:
        """A copy with some fields of `Settings` changed."""
        return replace(self, settings=self.settings.replace(**changes))

    def take(self, runs: Runs) -> Setup:
        """One run, or some, which keep their random streams."""
        settings = self.settings.replace(runs=self.runs).take(runs)
        if isinstance(runs, int):
            settings = settings.replace(first_run=int(np.ravel(settings.first_run)[0]), runs=None)
        return self._taken(runs, settings)

    def of_cases(self, cases: Runs) -> Setup:
        """The setup whose run k has the values of case ``cases[k]``. Its random streams are numbered afresh."""
        if self.cases == 1:
            return self.with_settings(runs=None)
        settings = self.settings.replace(runs=self.cases, first_run=0).take(cases)
        return self._taken(cases, settings.replace(runs=None, first_run=0))

    def _taken(self, runs: Runs, settings: Settings) -> Setup:
        encoding, taps = self.encoding, self.taps and Taps(self.taps.nodes, of_runs(self.taps.scale, runs))
        if encoding and hasattr(encoding.decoder, "take"):
            encoding = replace(encoding, decoder=encoding.decoder.take(runs))
        start = {node: of_runs(np.asarray(v), runs, 0) for node, v in (self.voltages or {}).items() if np.ndim(v)}
        return Setup(self.model.take(runs), settings, encoding, taps, self.voltages and {**self.voltages, **start})

    def run(self, *, threads: int | None = None, progress: Progress | None = None, **settings: Any) -> Result:
        """Simulate. `settings` override the setup's; values by node may be dicts."""
        changes = UnitNames(self.circuit, self.compiled).resolve(settings)
        if "watch" in changes:
            changes["watch"] = self._bound(checked("watch", changes["watch"]))
        result = simulation.simulate(self.circuit, self.settings, threads=threads, progress=progress, **changes)
        return self.repeatable(result)

    def repeatable(self, result: Result) -> Repeatable:
        """A `result` of this circuit, with what a picture needs to repeat its runs."""
        units = OWN_UNITS if self.encoding and isinstance(self.model, Circuit) else Units()
        return Repeatable.of(result, units=units, source=partial(self._one_run, result.settings, result.runs))

    def _one_run(self, settings: Settings, runs: int, run: int) -> Setup | None:
        return replace(self, settings=settings).take(run) if run < runs else None

    def answers(self, result: Result) -> Answers:
        """Each run's answer to the encoded problem. A run that stopped short is invalid, whatever its outputs are."""
        if self.encoding is None:
            raise InputError("there is no decoder. Read result.nodes, or add a problem, network or decode block.")
        v = np.stack([result.nodes[name] for name in self.taps.nodes], -1) / self.taps.scale if self.taps else result.v
        if result.watched and result.scored == "best":
            best = result.watched.readings  # a decoder reads no more outputs than its criterion does
            v = np.where(np.isnan(best), v[:, : best.shape[1]], best)
        answers = self.encoding.decoder(v)
        valid = answers.valid & ~result.failed
        return replace(answers, valid=valid, objective=np.where(valid, answers.objective, np.nan))

    def __repr__(self) -> str:
        return f"<Setup: {self.circuit}>"
