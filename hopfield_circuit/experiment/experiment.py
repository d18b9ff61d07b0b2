"""A netlist file as a whole: its circuit, how to run it, and how to read the answer."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hopfield_circuit import simulation
from hopfield_circuit.circuit.arrays import own_copy
from hopfield_circuit.circuit.settings import SPECS
from hopfield_circuit.display import card
from hopfield_circuit.document.description import Description
from hopfield_circuit.document.encoder_blocks import ENCODERS, write_encoder
from hopfield_circuit.document.fields import Source
from hopfield_circuit.document.origins import GivenDeck, GivenParts, GivenProblem
from hopfield_circuit.document.overrides import as_tree
from hopfield_circuit.document.parsing import parse, read_yaml
from hopfield_circuit.errors import InputError
from hopfield_circuit.files.text import read_text
from hopfield_circuit.hardware.chips import Design
from hopfield_circuit.hints import Dataset
from hopfield_circuit.netlist import Netlist
from hopfield_circuit.problems.encoding import Answers, Encoding, Problem
from hopfield_circuit.setups.repeatable import Repeatable, Units
from hopfield_circuit.setups.setup import Progress, Setup
from hopfield_circuit.setups.solve import Solution, encode
from hopfield_circuit.simulation.continuing import continued, require_result
from hopfield_circuit.simulation.result import Result

DECKS = (".cir", ".sp", ".spi", ".spice", ".net", ".ckt")


def load(path: str | Path, params: Mapping[str, Any] | None = None) -> Experiment:
    """Read and compile a netlist file, YAML or SPICE. `params` overrides its values, as `Experiment.vary` does."""
    path = Path(path)
    if path.suffix.lower() in DECKS:
        text, source = read_text(path), Source(path, {path: None})
        return Experiment({}, source, text, params, GivenDeck(text=text, netlist=Netlist()))
    text = read_yaml(path)
    return Experiment(parse(text, path), Source(path, {path: None}), text, params)


def _one_run(design: Design, run: int) -> Setup:
    chip, run = divmod(run, design.runs)
    return design.with_faults(chips=1, first_chip=design.faults.first_chip + chip).each_chip().take(run)


class Experiment(Description):
    """A circuit with its run settings and, if it encodes a problem, its decoder. `load` reads one from a file.

    Attributes
    ----------
    circuit
        The ideal circuit. With an ``imperfections:`` or a ``realize:`` block, `chips` gives what is simulated.
    imperfections, realization
        What those blocks state, or None.
    netlist, compiled
        The parts, and how their nodes relate to the circuit's units. None for a ``problem:`` or ``network:`` block.
    problem, encoding
        What that block, or a ``decode:`` block, describes. Otherwise None. The encoding has its guarantee and
        parameters only if the encoder's own circuit is what runs, with ideal parts and the encoder's dynamics.
    params
        The value of each parameter: a float, or ``(runs,)``.
    has_stop, stated_seed
        Whether the run's length is stated, and the seed if one is.
    text
        The file as it was read, without overrides.
    """

    @classmethod
    def from_netlist(cls, netlist: Netlist, *, params: Mapping[str, Any] | None = None, **settings: Any) -> Experiment:
        """An experiment on a netlist that was built in Python. `settings` are as for `run`.

        `params` are those of a ``params:`` block, for overrides and sweeps to refer to.
        """
        source = Source(Path(netlist.file), {Path(netlist.file): None}) if netlist.file else Source(None)
        return cls({"params": as_tree(params)}, source, origin=GivenParts(netlist=netlist, settings=own_copy(settings)))

    @classmethod
    def from_problem(
        cls,
        problem: Problem | Encoding,
        effort: float = 1.0,
        *,
        encoding: Encoding | None = None,
        params: Mapping[str, Any] | None = None,
        **settings: Any,
    ) -> Experiment:
        """An experiment on a problem, a network or an encoding. Pass a problem's `encoding` if you have it."""
        encoding, own = encoding or encode(problem, effort), None if isinstance(problem, Encoding) else problem
        origin = GivenProblem(problem=own, encoding=encoding, effort=effort, settings=own_copy(settings))
        return cls({"params": as_tree(params)}, Source(None), origin=origin)

    def with_problem(self, **options: Any) -> Experiment:
        """The experiment with these options of its encoder changed."""
        if isinstance(self.origin, GivenProblem):
            return Experiment(self.root.value, self.source, origin=self.origin.with_options(options), like=self)
        block = next(filter(self.block, ENCODERS), "problem")
        return self.vary({f"{block}.{name}": value for name, value in options.items()})

    def with_imperfections(self, **fields: Any) -> Experiment:
        """The experiment with these fields of `Imperfections` set."""
        return self.vary({f"imperfections.{name}": value for name, value in fields.items()})

    def with_decoder(self, problem: Problem, outputs: str | Sequence[str], scale: ArrayLike = 1.0) -> Experiment:
        """The experiment with a ``decode:`` block: `problem` reads the nodes `outputs`, divided by `scale` volts."""
        block = write_encoder(problem) | {"outputs": outputs, "scale": np.asarray(scale).tolist()}
        return self.vary({f"decode.{name}": value for name, value in block.items()})

    def all_chips(self, **settings: Any) -> Setup:
        """What `run` simulates: every run on the first chip, then every run on the next, and so on."""
        return self.design(**settings).seeded().each_chip()

    def run(self, *, threads: int | None = None, progress: Progress | None = None, **settings: Any) -> Result:
        """Simulate the circuit, with no sweep. `settings` override the file's; values by node may be dicts."""
        if name := min(self.params.keys() & settings.keys() - SPECS.keys(), default=None):
            raise InputError(f'is a parameter, not a setting. Write experiment.vary({{"{name}": ...}}).', field=name)
        if self.is_hardware:
            design = self.design(**settings).seeded()
            return Repeatable.of(design.run(threads, progress), units=Units.of(self), source=partial(_one_run, design))
        self._require_stop(settings)
        return self.ideal.run(threads=threads, progress=progress, **settings)

    def resume(
        self, result: Result, *, threads: int | None = None, progress: Progress | None = None, **settings: Any
    ) -> Result:
        """As `run`, but go on from the end of each run of `result`, on the same chips.

        The file's ramps over the whole run hold their ends, and those among `settings` span the new leg.
        """
        require_result(result)
        if name := min(settings.keys() & {"runs", "seed", "first_run"}, default=None):
            raise InputError("follows from the result that is continued. Drop it.", field=name)
        if self.is_hardware:
            each = max(result.runs // (self.imperfections.chips if self.imperfections else 1), 1)
            setup = self.all_chips(seed=result.seed, runs=each, **settings)
        else:
            setup = self.setup(**settings)
        onward = continued(setup.circuit, result, setup.settings)
        given = {name: getattr(setup.settings, name) for name in settings}
        result = simulation.simulate(setup.circuit, onward, threads=threads, progress=progress, **given)
        return Repeatable.of(setup.repeatable(result), units=Units.of(self))

    def solve(self, *, threads: int | None = None, progress: Progress | None = None, **settings: Any) -> Solution:
        """Run as `run` does, and decode each run's answer."""
        began = perf_counter()
        result = self.run(threads=threads, progress=progress, **settings)
        answers = self.answers(result)
        assert self.encoding
        return Solution(answers, result, self.encoding.claimed_under(settings), perf_counter() - began)

    def sweep(
        self,
        axes: Mapping[str, Any] | None = None,
        *,
        out: str | Path | None = None,
        resume: bool = True,
        threads: int | None = None,
        scheduler: Any = None,
        progress: Progress | None = None,
        **options: Any,
    ) -> Dataset:
        """Run the file's sweep, or one over `axes`, and return its measures as an `xarray.Dataset`.

        `axes` maps parameters or paths to their values. `options`, such as `runs`, `chips`, `success` and `trim`, are
        those of a ``sweep:`` block. The result is saved to `out` if that is given. An interrupted sweep goes on
        where it stopped, unless `resume` is false. `scheduler` is the address of a Dask scheduler, or a client.
        """
        from hopfield_circuit.sweep import Sweep

        sweep = Sweep(self, axes, **options)
        with sweep.running(out, resume=resume, threads=threads, scheduler=scheduler, progress=progress) as dataset:
            return dataset

    def answers(self, result: Result) -> Answers:
        """Each run's answer to the encoded problem. A run that stopped short is invalid."""
        if self.decoder is None:
            raise self.root.error("has no decoder. Read result.nodes, or add a problem, network or decode block.")
        if not self.is_hardware:
            return self.ideal.answers(result)
        parts = self.design(stop=self.ideal.settings.stop).parts
        return parts.of_cases(np.arange(result.runs) % parts.cases).answers(result)

    def __repr__(self) -> str:
        return f"<Experiment{f' {self.title!r}' if self.title else ''}: {self.circuit}>"

    def _repr_html_(self) -> str:
        facts = {"parts": self.netlist and self.netlist.counts(), "circuit": self.circuit, "params": self.params}
        return card(self.title or "Experiment", facts | {"blocks": ", ".join(self._blocks.given)})
