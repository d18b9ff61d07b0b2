"""Functions of time: annealing schedules and source waveforms are the same kind of thing.

Any number in a signal may be a ``(runs,)`` array, which gives each run its own. Times are in seconds.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence, Sized
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from hopfield_circuit.circuit.arrays import (
    Array,
    IntArray,
    Runs,
    common_runs,
    count_runs,
    numbers,
    of_runs,
    per_unit,
    whole_numbers,
)
from hopfield_circuit.circuit.segments import Segments
from hopfield_circuit.errors import InputError

Value = float | Array
MOMENT = 1e-30  # a `stop` for reading a signal at time 0, within which no period repeats


@dataclass(frozen=True, eq=False)
class Signal(ABC):
    """A function of time over a run."""

    @property
    def spans_the_run(self) -> bool:
        """Whether its times are shares of the run, however long that is."""
        return isinstance(self, Linear | Geometric | Cyclic) or (isinstance(self, Piecewise) and self.relative)

    def __post_init__(self) -> None:
        own, varies = vars(self), False
        for field in self.__dataclass_fields__.values():
            if field.type == "Value":
                own[field.name] = self._value(own[field.name], infinite=field.name in ("width", "period"))
            varies |= type(own.get(field.name)) is np.ndarray
        if varies:
            common_runs(count_runs(value, 0) for value in own.values())

    def _value(self, value: Any, *, infinite: bool = False) -> Value:
        if isinstance(value, (int, float)) and abs(value) < np.inf:
            return float(value)
        array = numbers(value, type(self).__name__, infinite=infinite)
        self._require(array.ndim <= 1 and array.size, "give a number, or one for each run.")
        return array if array.ndim else float(array)

    def _require(self, condition: Any, remedy: str) -> None:
        if condition is not True and not np.all(condition):
            raise InputError(remedy, field=type(self).__name__)

    @abstractmethod
    def segments(self, stop: Value) -> Segments:
        """The signal over a run that ends at `stop`, in smooth pieces."""

    def at(self, t: ArrayLike, stop: Value) -> Array:
        """The values at times `t`: shaped like `t`, or ``(runs, times)`` if the signal differs between runs."""
        return self.segments(stop).at(t)

    def pace(self, stop: Value) -> Value:
        """About how fast the signal swings between its corners, in radians a second."""
        return 0.0

    @cached_property
    def runs(self) -> int:
        """For how many runs the signal holds values; 1 if all share it."""
        return common_runs([len(value) for value in vars(self).values() if isinstance(value, np.ndarray)])

    @property
    def identity(self) -> Any:
        """A key that equal signals share, unless they hold arrays."""
        try:
            return hash(self), self
        except TypeError:
            return id(self)

    def take(self, runs: Runs) -> Self:
        """The signal as some of its runs see it."""
        return replace(self, **{field.name: of_runs(getattr(self, field.name), runs, 0) for field in fields(self)})


@dataclass(frozen=True)
class Constant(Signal):
    """`value` at all times."""

    value: Value

    def segments(self, stop: Value) -> Segments:
        return Segments.through([0.0], [self.value])


@dataclass(frozen=True)
class Linear(Signal):
    """From `start` to `end` over the whole run, by equal differences."""

    start: Value
    end: Value

    def segments(self, stop: Value) -> Segments:
        return Segments.through([0.0, stop], [self.start, self.end])


@dataclass(frozen=True)
class Geometric(Signal):
    """From `start` to `end` over the whole run, by equal ratios."""

    start: Value
    end: Value

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require(self.start * self.end > 0, "both ends need one sign, and neither may be 0. Use a linear ramp.")

    def segments(self, stop: Value) -> Segments:
        return Segments.through([0.0, stop], [self.start, self.end], "geometric")


@dataclass(frozen=True)
class Piecewise(Signal):
    """Through `points` ``(time, value)``, level before the first and after the last.

    Two points at one time make a jump. If `relative`, times are fractions of the run.
    """

    points: Sequence[tuple[Value, Value]]
    shape: Literal["linear", "geometric", "hold"] = "linear"
    relative: bool = False

    def __post_init__(self) -> None:
        self._require(isinstance(self.points, Sized) and len(self.points), _PAIRS)
        self._require(all(isinstance(point, Sized) and len(point) == 2 for point in self.points), _PAIRS)
        self._require(self.shape in ("linear", "geometric", "hold"), "the shape is linear, geometric or hold.")
        object.__setattr__(self, "points", tuple((self._value(t), self._value(value)) for t, value in self.points))
        self._require(self.points[0][0] >= 0, "times start at 0 or later.")
        for (before, first), (after, second) in zip(self.points, self.points[1:], strict=False):
            if (ordered := after >= before) is not True:
                self._require(ordered, f"time {after} follows {before}. Put the points in order of time.")
            self._require(self.shape != "geometric" or first * second > 0, "geometric values need one sign, not 0.")

    def segments(self, stop: Value) -> Segments:
        times, values = zip(*self.points, strict=True)
        return Segments.through([t * stop for t in times] if self.relative else times, values, self.shape)

    @cached_property
    def runs(self) -> int:
        return common_runs(count_runs(number, 0) for point in self.points for number in point)

    def take(self, runs: Runs) -> Self:
        points: Any = self.points
        return replace(self, points=[(of_runs(t, runs, 0), of_runs(value, runs, 0)) for t, value in points])


_PAIRS = "give a list of (time, value) pairs."


@dataclass(frozen=True)
class Cyclic(Signal):
    """Reheating: `schedule` is played `cycles` times, each over an equal share of the run."""

    schedule: Signal
    cycles: int

    def __post_init__(self) -> None:
        object.__setattr__(self, "schedule", as_signal(self.schedule))
        whole = isinstance(self.cycles, int | float | np.number) and self.cycles >= 1 and self.cycles % 1 == 0
        self._require(whole, "cycles is a whole number, 1 or more.")

    def segments(self, stop: Value) -> Segments:
        return self.schedule.segments(stop / self.cycles).repeated(stop / self.cycles, int(self.cycles))

    def pace(self, stop: Value) -> Value:
        return self.schedule.pace(stop / self.cycles)

    @cached_property
    def runs(self) -> int:
        return self.schedule.runs

    def take(self, runs: Runs) -> Self:
        return replace(self, schedule=self.schedule.take(runs))


@dataclass(frozen=True)
class Step(Signal):
    """`start` until `delay`, then `end`."""

    start: Value
    end: Value
    delay: Value = 0.0

    def segments(self, stop: Value) -> Segments:
        return Segments.through([self.delay, self.delay], [self.start, self.end])


@dataclass(frozen=True)
class Ramp(Signal):
    """`start` until `delay`, then a straight line that reaches `end` after `rise`."""

    start: Value
    end: Value
    rise: Value
    delay: Value = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require(self.rise >= 0, "the rise time cannot be negative.")

    def segments(self, stop: Value) -> Segments:
        return Segments.through([self.delay, self.delay + self.rise], [self.start, self.end])


@dataclass(frozen=True)
class Pulse(Signal):
    """As in SPICE: `low` for `delay`, then each `period` an edge of `rise`, `high` for `width`, an edge of `fall`."""

    low: Value
    high: Value
    width: Value
    delay: Value = 0.0
    rise: Value = 0.0
    fall: Value = 0.0
    period: Value = np.inf

    def __post_init__(self) -> None:
        super().__post_init__()
        for time in (self.width, self.delay, self.rise, self.fall):
            self._require(time >= 0, "times cannot be negative.")
        fits = (self.period > 0) & (self.period * (1 + 1e-12) >= self.rise + self.width + self.fall)
        self._require(fits, "the period must be positive and hold rise + width + fall.")

    def segments(self, stop: Value) -> Segments:
        beyond = 2 * stop + self.rise + self.fall  # stands in for an infinite width or period
        width, period = np.minimum(self.width, beyond), np.minimum(self.period, 2 * beyond)
        edges = [0.0, self.rise, self.rise + width, self.rise + width + self.fall]
        one = Segments.through(edges, [self.low, self.high, self.high, self.low])
        count = max(np.max(np.floor((stop - self.delay) / period)) + 1, 1)
        return one.repeated(period, count).delayed(self.delay, self.low)


@dataclass(frozen=True)
class Sine(Signal):
    """``offset + amplitude sin(2 pi frequency (t - delay) + phase)``, level until `delay`. `phase` is in degrees."""

    amplitude: Value
    frequency: Value
    offset: Value = 0.0
    phase: Value = 0.0
    delay: Value = 0.0

    def segments(self, stop: Value) -> Segments:
        phase = np.radians(self.phase)
        wave = Segments.sine(self.offset, self.amplitude, 2 * np.pi * self.frequency, phase)
        return wave.delayed(self.delay, self.offset + self.amplitude * np.sin(phase))

    def pace(self, stop: Value) -> Value:
        return 2 * np.pi * np.abs(self.frequency) * (self.amplitude != 0)


@dataclass(frozen=True, eq=False)
class Sampled(Signal):
    """A Python function of the time in seconds. It is tabulated before the run, to 1e-8 of its values."""

    function: Callable[[float], float]

    def segments(self, stop: Value) -> Segments:
        tables, longest = vars(self).setdefault("_tables", {}), float(np.max(stop))
        if longest not in tables:
            tables[longest] = Segments.fitted(self.function, longest)
        return tables[longest]

    def pace(self, stop: Value) -> Value:
        values = self.segments(stop).coefficients[:, 0, 0]
        spans = np.abs(np.diff(values)).sum() / (np.ptp(values) or 1.0)  # a sine covers its range twice a period
        return float(np.pi * spans / np.max(stop))

    def take(self, runs: Runs) -> Self:
        return self


SignalLike = Signal | float | Array | Callable[[float], float]


def as_signal(value: SignalLike) -> Signal:
    """A signal from a number, one number per run, or a function of time."""
    if isinstance(value, Signal):
        return value
    return Sampled(value) if callable(value) else Constant(value)


class Drive:
    """A signal spread over nodes: node ``units[k]`` gets ``weights[k] * signal(t)``.

    `units` defaults to all nodes. `weights` is a number, one per unit, or ``(runs, units)``.
    """

    def __init__(self, signal: SignalLike, weights: ArrayLike = 1.0, units: ArrayLike | None = None) -> None:
        self.signal = as_signal(signal)
        self.weights = numbers(weights, "Drive weights")
        self.units: IntArray | None = None if units is None else whole_numbers(units, "Drive units")
        self.runs = common_runs([self.signal.runs, count_runs(self.weights)])

    def spread(self, n: int) -> tuple[IntArray, Array]:
        """The driven nodes among `n`, and their weights: ``(units,)`` or ``(runs, units)``."""
        units = np.arange(n) if self.units is None else self.units
        if (units >= n).any():
            raise InputError(f"a node's number is outside 0 to {n - 1}.", field="Drive units")
        return units, per_unit(self.weights, len(units), "Drive weights")

    def by_unit(self, n: int) -> Array:
        """The weight on each of `n` nodes, for a drive whose weights all runs share."""
        return np.bincount(*self.spread(n), minlength=n).astype(float)

    def with_signal(self, signal: SignalLike) -> Drive:
        """The same weights on another signal."""
        return Drive(signal, self.weights, self.units)

    def take(self, runs: Runs) -> Drive:
        """The drive as some of its runs see it."""
        return Drive(self.signal.take(runs), of_runs(self.weights, runs), self.units)

    def __repr__(self) -> str:
        return f"Drive({self.signal!r}, weights={self.weights!r}, units={self.units!r})"
