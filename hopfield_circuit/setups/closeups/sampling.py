"""Repeating one run, recorded at times that miss nothing: its own steps, its signals' corners, and more at bends."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from hopfield_circuit.circuit import Array, Circuit, IntArray, Record, Settings, Signal
from hopfield_circuit.setups.setup import Setup
from hopfield_circuit.simulation import simulate
from hopfield_circuit.simulation.continuing import from_zero
from hopfield_circuit.simulation.running.steps import step_times

_VALUES = 8_000_000  # recorded in one pass
_PASSES = 6  # over a long run of a small circuit, each recording a stretch of it
_STEPS = 10_000_000  # of all those passes together
_SMALL = 300  # units
_EVEN = 401  # samples, beside those at the steps
_LOGGED = 200_000  # step times
_KEPT, _STRETCHES = 20_000, 1000  # a trace with more samples keeps the extremes of each stretch
_RUNAWAY = 1e9  # volts, past which a run that failed is not followed
_AROUND = 500
_BEND = 3e-3  # of a curve's range, by which a sample may lie off the line between its neighbours
_REFINED_WORK = 2e7  # steps times units


class Samples(NamedTuple):
    """One run. Each array has a row for each time."""

    t: Array
    u: Array
    v: Array
    nodes: Array  #: the named nodes that were asked for
    energy: Array

    def at(self, rows: IntArray | slice) -> "Samples":
        return Samples(*(array[rows] for array in self))

    @staticmethod
    def joined(parts: Sequence["Samples"]) -> "Samples":
        whole = Samples(*map(np.concatenate, zip(*parts, strict=True)))
        return whole.at(np.unique(whole.t, return_index=True)[1])


def extremes(values: Array, edges: IntArray) -> IntArray:
    """The rows at which each column of `values` is lowest and highest between two of the `edges`, and both ends."""
    rows = [np.array([0, len(values) - 1])]
    for first, last in pairwise(np.unique(edges).tolist()):
        rows += [first + values[first:last].argmin(axis=0).ravel(), first + values[first:last].argmax(axis=0).ravel()]
    return np.unique(np.concatenate(rows))


def signals_of(circuit: Circuit, settings: Settings) -> list[Signal]:
    """All that varies in time, on a run that begins at 0."""
    drives = sum(settings.drives, (*circuit.sources, *(circuit.probes.sources if circuit.probes else ())))
    return [signal for signal in (settings.gain, *(drive.signal for drive in drives)) if isinstance(signal, Signal)]


class Sampler:
    """Follows the one run of `setup`, which took `steps` and ended at the time `end` with the outputs `last`."""

    def __init__(self, setup: Setup, end: float, steps: int, last: Array, names: Sequence[str] | None) -> None:
        """With `names`, no other node is recorded."""
        self.setup, self.end, self.steps, self.last, self.names = setup, end, steps, last, names
        circuit = self.circuit = setup.circuit
        width = 3 * len(names) if names else 2 * circuit.n + len(circuit.nodes.names if circuit.nodes else ())
        self.room = max(_VALUES // (width + 1), 9)
        self.passes = int(np.clip(_STEPS // max(steps, 1), 1, _PASSES)) if circuit.n <= _SMALL or names else 1
        # A lone run adds its currents in another order than an ensemble does, so in chaos it would go another way.
        self.copies = [1]
        self.caveat, self.strayed = "", False

    def follow(self, curves: Callable[[Samples], Array], *, runs: int, rounds: int) -> Samples:
        """The samples, refined up to `rounds` times where the `curves` of them bend. The run was one of `runs`."""
        settings, small = self.setup.settings, self.circuit.n <= _SMALL
        self.copies = [1] if runs == 1 else [2, min(runs, 256)] if small else [1, 2]
        times = self._times()
        passes = min(-(-len(times) // self.room), self.passes)
        if (wanted := len(times)) > passes * self.room:
            times = times[np.linspace(0, wanted - 1, passes * self.room).astype(int)]
        if len(times) < wanted and (len(times) < 2 * self.steps or 2 * len(times) < wanted):
            steps = f"{self.steps:,} {'steps' if settings.clock is None else 'ticks'}"
            self.caveat = f"{len(times):,} samples of {steps}: a peak between two is not shown"
        samples = Samples.joined([_thinned(self._record(part), curves) for part in np.array_split(times, passes)])
        rough = settings.clock is not None or settings.noisy or self.circuit.noisy or settings.traits.steady
        if rough or len(times) > min(_KEPT, self.room) or self.steps * self.circuit.n > _REFINED_WORK:
            return samples
        for _ in range(rounds):
            if (
                not 0
                < len(more := _at_bends(samples.t, curves(samples)))
                <= min(self.room // self.copies[0] ** 2, _KEPT)
            ):
                break
            samples = Samples.joined([samples, self._record(more)])
        return _thinned(samples, curves)

    def _times(self) -> Array:
        circuit, settings = from_zero(self.circuit, self.setup.settings)
        stop = float(np.ravel(settings.stop)[0])
        if settings.clock is not None:
            ticks = round(self.end / (clock := float(np.ravel(settings.clock)[0])))
            times = np.linspace(0, ticks, min(ticks, self.passes * self.room + 1) + 1).round() * clock
            return times[times <= stop * (1 + 1e-10)]
        stride, most = 1 + self.steps // _LOGGED, self.passes * self.room
        steps = step_times(self.circuit, self.setup.settings, stride)
        if settings.traits.steady:
            return np.unique(np.minimum([*steps, self.end], self.end))
        each = int(min(np.clip(1500 // len(steps), 2, 8) * stride, 1 + most // len(steps)))
        parts = [_between(steps[:-1], steps[1:], each), np.linspace(0, min(self.end, steps[-1]), _EVEN)]
        corners = np.zeros(1)
        for signal in signals_of(circuit, settings):  # a node may follow a source that no state feels
            corners = np.union1d(corners, signal.segments(stop).begin[:, 0])
            parts.append(np.linspace(0, stop, int(min(3 * np.max(signal.pace(stop)) * stop, most))))
        corners = corners[corners < steps[-1]]
        # An implicit method may take all that a corner sets off in one step.
        lengths = steps[np.searchsorted(steps, corners * (1 + 1e-12), "right").clip(0, len(steps) - 1)] - corners
        shares = np.geomspace(1e-10, 1, int(np.clip(min(most, _KEPT) // 2 // max(len(corners), 1), 8, 34)))
        after = (corners[:, None] + lengths[:, None] * shares).ravel() if most > 2000 else []
        times = np.unique(np.concatenate([*parts, corners, corners * (1 - 1e-11), after, [self.end]]))
        return times[times <= min(self.end, stop)]

    def _record(self, times: Array) -> Samples:
        while True:
            setup = self.setup.take(np.zeros(self.copies[0], np.int64)) if self.copies[0] > 1 else self.setup
            result = simulate(setup.circuit, setup.settings, record=Record(times, self.names))
            self.strayed = not (result.failed[0] or _alike(result.v[0], self.last))
            if not self.strayed or len(self.copies) == 1 or self.copies[1] * len(times) > 4 * self.room:
                break
            self.copies.pop(0)
        trace = result.trace
        assert trace
        samples = Samples(times, trace.u[0], trace.v[0], trace.nodes.array[0], trace.energy[0])
        ceiling = _RUNAWAY if result.failed[0] else np.inf
        return samples.at(np.flatnonzero((abs(samples.u) < ceiling).all(axis=1) | (times == 0)))


def _alike(v: Array, last: Array) -> bool:
    return np.allclose(v, last, 0, 0.02 * np.abs(last[np.isfinite(last)]).max(initial=0.0) + 1e-9)


def transient(setup: Setup, last: Array, settled: float) -> tuple[Setup, float, int] | None:
    """A run that headed for rest by ever longer steps, as one that follows the way there; its end and its steps.

    It is None unless that is quick and leads to the same outputs, `last`.
    """
    if not setup.settings.traits.steady or setup.circuit.n > 100 or not settled > 0:
        return None
    stop = float(min(100 * settled, np.max(setup.settings.stop)))
    followed = setup.with_settings(method="auto", dt=None, rtol=1e-6, stop=stop, max_steps=20_000, record=None)
    if any(signal.spans_the_run for signal in signals_of(setup.circuit, setup.settings)):
        return None
    result = simulate(followed.circuit, followed.settings)
    return (followed, stop, int(result.steps[0])) if not result.failed[0] and _alike(result.v[0], last) else None


def _between(first: Array, last: Array, parts: int) -> Array:
    """The times that begin each of `parts` equal parts of each interval."""
    return (first[:, None] + (last - first)[:, None] * np.arange(parts) / parts).ravel()


def _at_bends(t: Array, values: Array) -> Array:
    """Further times, on both sides of each sample that is off the line between its neighbours."""
    if len(t) < 3 or not values.size:
        return t[:0]
    ranges, share = np.ptp(values, axis=0), ((t[1:-1] - t[:-2]) / (t[2:] - t[:-2]))[:, None]
    off = abs(values[1:-1] - values[:-2] - share * (values[2:] - values[:-2]))
    bent = np.flatnonzero((off > _BEND * np.maximum(ranges, 1e-3 * ranges.max())).any(axis=1))
    split = np.union1d(bent, bent + 1)
    split = split[t[split + 1] - t[split] > 1e-10 * t[split + 1]]
    return np.setdiff1d(_between(t[split], t[split + 1], 6), t)


def _thinned(samples: Samples, curves: Callable[[Samples], Array]) -> Samples:
    """Stretches are cut both by time and by count, so that a short burst of action keeps its detail.

    All samples around a curve's highest and lowest are kept too, since a picture may enlarge those.
    """
    if (count := len(t := samples.t)) <= _KEPT:
        return samples
    edges = np.r_[np.searchsorted(t, np.linspace(t[0], t[-1], _STRETCHES)), np.linspace(0, count, _STRETCHES)]
    values = curves(samples)
    largest = values[:, np.argsort(-np.ptp(values, axis=0))[:16]]
    around = np.r_[largest.argmin(axis=0), largest.argmax(axis=0)][:, None] + np.arange(-_AROUND, 2 * _AROUND)
    return samples.at(np.union1d(extremes(values, edges.astype(int)), around.clip(0, count - 1)))
