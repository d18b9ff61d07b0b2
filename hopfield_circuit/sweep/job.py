"""Cutting a sweep into batches. The cuts follow from the job alone, never from threads, workers or resumption."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from copy import copy
from functools import cached_property, lru_cache
from typing import Any, NamedTuple, Self

import numpy as np

from hopfield_circuit import limits
from hopfield_circuit.circuit import IntArray
from hopfield_circuit.circuit.arrays import common_runs
from hopfield_circuit.document.description import Description
from hopfield_circuit.errors import InputError
from hopfield_circuit.setups.setup import Setup
from hopfield_circuit.sweep.axes import Axis
from hopfield_circuit.sweep.hits import watched_target
from hopfield_circuit.sweep.instances import TARGET, with_facts
from hopfield_circuit.sweep.study import Study
from hopfield_circuit.sweep.trim_block import read_trim

_BATCHES = 32  # wanted, to keep the cores busy and to lose little to an interruption
_BATCH_VALUES = 1_500_000  # numbers that a batch's runs hold; some ten arrays of that size are alive at once
_MOST_RUNS = 4096
_LANES = 64
_TRIMMED_CHIPS, _TRIALS_AT_ONCE = 64, 8  # in a batch, and on each of them
_MOST_NODES, _NODE_VALUES = 40, 8_000_000
_WORTH_SHARING = 200_000  # runs times couplings, from which a coupling that all runs share repays a circuit's set-up


class Group(NamedTuple):
    """Points that differ only in values that each run of an ensemble can have its own of."""

    points: IntArray
    runs: int  #: on each chip
    own: int  #: for how many runs the circuit itself holds values, such as a network's input rows
    cases: int  #: how many different runs each chip has, through those values or per-run parameters
    couplings: int
    values: int  #: numbers in memory for each run
    by_chip: bool  #: whether each chip is an ensemble of its own, whose runs share its couplings


class Piece(NamedTuple):
    """One ensemble: some rows of a group, which counts them by point, then chip, then run."""

    group: int
    start: int
    stop: int


class Job:
    """A study of an experiment, in `batches`. Making one builds each distinct circuit, so most bad input shows here.

    A carried sweep is cut across its chains only: its points here are those at which the chains start.
    """

    def __init__(self, experiment: Description, study: Study) -> None:
        self.study, self.base, self.overridden = study, experiment, experiment.overrides
        self.free = [(number, axis) for number, axis in study.axes if number != study.carried]
        #: parameters with a value for each run of a chip, such as the inputs that it is tested on
        self.case_params: dict[str, Any] = {}
        self._lift_cases()
        with self.at(0):
            vary_in_runs = (first := self._built(0)).cases == 1
        self.per_run = self._varying_in_runs(first) if vary_in_runs else []
        self.groups = self._groups()
        self._count()
        for place in () if study.compares else self._corners():
            self._built(place)
        self.nodes = self._nodes(first)
        self.sense = first.decoder.sense if first.decoder else None
        self.watched_target = watched_target(first.ideal)
        if study.trim:
            with self.at(0):
                read_trim(study.trim, first)
        self.batches = self._packed()

    def again(self, study: Study) -> Self | None:
        """The job of a `study` that has other chips, runs or values of the per-run axes; None if more has changed.

        No circuit is built for it. Only its first dimension may have another length.
        """
        if study.shape[1:] != self.study.shape[1:] or (self.study.runs and not study.runs):
            return None
        per_run = {axis.name for _, axis in self.per_run}
        for (number, old), (_, new) in zip(self.study.axes, study.axes, strict=True):
            if old.name not in per_run and (number == 0 or not np.array_equal(old.labels, new.labels)):
                return None
        job = copy(self)
        job.study, job.experiment_at = study, self.experiment_at
        job.free = [(number, axis) for number, axis in study.axes if number != study.carried]
        job.per_run = [(number, axis) for number, axis in job.free if axis.name in per_run]
        pairs = zip(self.groups, job._grouped(), strict=True)
        job.groups = [old._replace(points=points, runs=study.runs or old.runs) for old, points in pairs]
        job._count()
        job.batches = job._packed()
        return job

    @property
    def aimed(self) -> bool:
        """Whether a success takes more than a valid answer."""
        return bool(self.study.success) or self.watched_target is not None or self.study.fact(TARGET, 0) is not None

    def learn_instances(self) -> None:
        """Find the size of each instance, and the optima that are needed and not stated. That may take simulation."""
        if (number := (study := self.study).family) is not None:
            stride, dimensions = int(np.prod(study.shape[number + 1 :])), list(study.dimensions)
            needed = not self.aimed or (study.reads("optimum") and "optimum" not in self.base.params)
            dimensions[number] = with_facts(dimensions[number], lambda place: self._built(place * stride), needed)
            self.study = study.replace(dimensions=dimensions)

    def _count(self) -> None:
        study = self.study
        self.runs = max(group.runs for group in self.groups)
        self.total = sum(len(group.points) * group.runs for group in self.groups) * study.chips * self.steps
        with study.block.located():
            limits.require_within(self.total, limits.SWEEP_RUNS, "runs", "Use fewer points, chips or runs.")
            cases = study.points * study.chips * max(group.cases for group in self.groups)
            limits.require_within(cases, limits.SWEEP_VALUES, "inputs in all", "Use fewer points, chips or inputs.")

    @cached_property
    def experiment_at(self) -> Any:
        """A function from a point to its experiment, with the last few kept."""
        return lru_cache(8)(lambda point: self.base.vary(self.values(point)))

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "experiment_at"}

    @property
    def steps(self) -> int:
        """Through how many points each run's state is carried."""
        study = self.study
        return 1 if study.carried is None else study.shape[study.carried] * len(study.directions)

    def places(self, points: Any) -> tuple[Any, ...]:
        """Each dimension's index at `points`."""
        return np.unravel_index(points, self.study.shape) if self.study.shape else ()

    def values(self, point: int) -> dict[str, Any]:
        """The swept values at one point."""
        places = self.places(point)
        return {axis.name: axis.value(places[number]) for number, axis in self.study.axes}

    @contextmanager
    def at(self, point: int) -> Iterator[None]:
        """Say in errors at which point they arose."""
        try:
            yield
        except InputError as error:
            places, axes = self.places(point), self.study.axes
            if not axes or "(At " in error.message:
                raise
            where = ", ".join(axis.describe(places[number]) for number, axis in axes)
            field = next((axis.field for _, axis in axes if axis.name == error.field), self.study.block)
            line = error.line or (field.line if error.file in (None, field.source.file) else None) or None
            message = f"{error.message} (At {where:.300}.)"
            raise InputError(message, error.file or field.source.file, line, error.field) from None

    def _built(self, point: int) -> Description:
        with self.at(point):
            return self.experiment_at(int(point))

    def _nominal(self, point: int) -> Setup:
        """What runs at a point, with no error drawn."""
        experiment = self._built(point)
        with self.at(point):
            return experiment.design().of_cases(0).build() if experiment.is_hardware else experiment.setup()

    def _lift_cases(self) -> None:
        """Take ``{per_run: ...}`` parameters out of the circuit, if it has no other per-run values."""
        definitions, swept = self.base.root.parameters.definitions, {axis.name for _, axis in self.study.axes}
        cases = {
            name: value
            for name, value in self.base.params.items()
            if np.size(value) > 1 and not isinstance(definitions[name], str) and not {name, f"params.{name}"} & swept
        }
        if cases:
            with self.at(0):
                if self.base.vary(self.values(0) | {name: v[0] for name, v in cases.items()}).cases == 1:
                    self.case_params, self.base = cases, self.base.vary({name: v[0] for name, v in cases.items()})

    def _varying_in_runs(self, first: Description) -> list[tuple[int, Axis]]:
        """The axes along which the runs of an ensemble can differ. Most often all can, which one attempt shows."""
        axes = [(n, axis) for n, axis in self.free if axis.numeric and axis.values.min() < axis.values.max()]

        def can_vary(some: list[tuple[int, Axis]]) -> bool:
            try:
                first.vary({axis.name: np.r_[axis.values.min(), axis.values.max()] for _, axis in some})
            except InputError:  # if the values are at fault, running them one by one will say so
                return False
            return True

        return axes if axes[1:] and can_vary(axes) else [axis for axis in axes if can_vary([axis])]

    def _grouped(self) -> list[IntArray]:
        study = self.study
        starts = [np.arange(1 if number == study.carried else size) for number, size in enumerate(study.shape)]
        grid = np.meshgrid(*starts, indexing="ij", sparse=True)
        points = np.ravel_multi_index(grid, study.shape) if grid else np.zeros(1, np.int64)
        keys = np.zeros(points.shape, np.int64)
        for number, axis in self.free:
            if (number, axis) not in self.per_run:
                labels, kinds = np.unique(axis.labels, return_inverse=True)
                keys = np.unique(keys * len(labels) + kinds[grid[number]], return_inverse=True)[1].reshape(keys.shape)
        order = np.argsort(keys, axis=None, kind="stable")
        groups = np.split(points.ravel()[order], np.flatnonzero(np.diff(keys.ravel()[order])) + 1)
        return sorted(groups, key=lambda group: group[0])

    def _groups(self) -> list[Group]:
        """Designs that are compared get the runs and the batches of the first, so the others need not be built."""
        each, known = self.study.points_of_one, dict[int, Group]()
        grouped = self._grouped()
        for points in grouped:
            if points[0] % each not in known:
                known[points[0] % each] = self._group(points)
        return [known[points[0] % each]._replace(points=points) for points in grouped]

    def _group(self, points: IntArray) -> Group:
        experiment, study = self._built(points[0]), self.study
        cases = common_runs([experiment.cases, *map(len, self.case_params.values())])
        runs = study.runs or (cases if cases > 1 else experiment.settings.count())
        if runs % cases:
            message = f"the file holds values for {cases:,} runs, such as inputs. Give a multiple of that."
            raise study.options["runs"].error(message)
        ends = dict.fromkeys([points[0], points[-1]] if experiment.is_hardware else points[:1])
        couplings, values, wired = max(map(self._sizes, ends))
        by_chip = runs >= (2 if wired else 32) and runs * couplings >= _WORTH_SHARING / 2
        shared = wired and by_chip and not (self.case_params or study.trim)  # or else each piece solves the wires again
        values += couplings * bool((self.per_run or self.case_params or experiment.imperfections) and not shared)
        return Group(points, runs, experiment.cases, cases, couplings, values, by_chip)

    def _sizes(self, point: int) -> tuple[int, int, bool]:
        """The couplings at a point, the other numbers in memory for each run, and whether it has wired crossbars."""
        built = self._nominal(point)
        circuit, parts = built.circuit, built.compiled
        couplings = sum(int(term.entries) for term in circuit.coupling.terms if not term.factored)
        values = 8 * circuit.n + 20 * self.steps
        if parts:
            couplings = max(couplings, len(parts.flat.resistors), len(parts.netlist.resistors))
            values += 4 * len(parts.flat.nodes)
        return int(couplings), int(values), bool(parts and parts.meshed)

    def _corners(self) -> set[int]:
        """Points at the ends of each axis and, as they may name files, at all words along a carried one."""
        shape, corners = self.study.shape, set()
        for number, axis in self.study.axes:
            ends = [axis.values.argmin(), axis.values.argmax()] if axis.numeric else range(len(axis.values))
            if number == self.study.carried or (number, axis) in self.per_run:
                corners |= {int(end * np.prod(shape[number + 1 :], dtype=np.int64)) for end in ends}
        return corners

    def _nodes(self, first: Description) -> list[str]:
        """Those whose final voltages are reported. By default, all of a small circuit that has no decoder."""
        probes, stated = first.circuit.nodes, self.study.options.get("nodes")
        if stated is None:
            names = list(probes.names) if probes and not first.decoder else []
            if net := first.netlist:
                outputs = {net.nodes[node] for node in np.r_[net.amplifiers.output, net.opamps.output] if node > 0}
                names.sort(key=lambda name: name not in outputs)
            return names if len(names) <= min(_MOST_NODES, _NODE_VALUES // self.study.points) else []
        probes = self._nominal(0).circuit.nodes
        names = [] if stated.value == [] else list(dict.fromkeys(stated.names()))
        with stated.located():
            limits.require_within(len(names) * self.study.points, limits.SWEEP_VALUES, "voltages", "Name fewer nodes.")
            if names and not probes:
                raise InputError("this circuit's nodes have no names. Write measures: {first: 'v[0]'}.")
            if probes:
                probes.rows(names)
        return names

    def _size(self, group: Group) -> int:
        """How many runs a batch of this group holds."""
        if self.study.trim:  # on whole chips
            fitting = min(_BATCH_VALUES // (_TRIALS_AT_ONCE * group.values), _TRIMMED_CHIPS * group.runs)
            return max((self.study.batch or fitting) // group.runs, 1) * group.runs
        if self.study.batch:
            return self.study.batch
        # Small circuits need many runs to repay a batch's set-up.
        least = max(800_000 // (group.couplings + 180), _LANES)
        size = min(max(self.total // self.steps // _BATCHES, least), _MOST_RUNS, _BATCH_VALUES // group.values)
        return size // _LANES * _LANES or (32 if size >= 32 else 16 if size >= 4 else max(size, 1))

    def _pieces(self, number: int, group: Group, size: int) -> Iterator[Piece]:
        chip, point = group.runs, group.runs * self.study.chips
        rows = span = point * len(group.points)
        if group.own > 1 or (point >= 32 and point * group.couplings >= _WORTH_SHARING):
            span = point
        if group.by_chip:
            span = chip
        for first in range(0, rows, span):
            for start in range(first, first + span, size):
                yield Piece(number, start, min(start + size, first + span))

    def _packed(self) -> list[list[Piece]]:
        sizes = [self._size(group) for group in self.groups]
        count = sum(len(group.points) * group.runs / size for group, size in zip(self.groups, sizes, strict=True))
        with self.study.block.located():
            limits.require_within(count * self.study.chips, limits.SWEEP_BATCHES, "batches", "Give a larger batch.")
        pieces = [piece for n, group in enumerate(self.groups) for piece in self._pieces(n, group, sizes[n])]
        batches: list[list[Piece]] = []
        least, filled = 1 / min(max(len(pieces) // _BATCHES, 1), 64), 1.0
        for piece in pieces:
            share = max((piece.stop - piece.start) / sizes[piece.group], least)
            if (filled := filled + share) > 1 + 1e-9:
                batches.append([])
                filled = share
            batches[-1].append(piece)
        return batches

    def overrides(self, points: IntArray, runs: IntArray) -> Mapping[str, Any]:
        """What sets the rows of a piece apart from its group's first point: a number if they agree, else an array."""
        places = self.places(points)
        values = {axis.name: axis.values[places[number]] for number, axis in self.per_run}
        values |= {name: cases[runs % len(cases)] for name, cases in self.case_params.items()}
        return {name: value[0] if (value == value[0]).all() else value for name, value in values.items()}
