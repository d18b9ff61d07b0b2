"""The time axis: its unit, and the stretch of a run in which something happens."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes

from hopfield_circuit.circuit import Array
from hopfield_circuit.display import quantity
from hopfield_circuit.plot.style import label_axis, power_of_ten, round_ticks
from hopfield_circuit.setups.repeatable import Closeup, units_of
from hopfield_circuit.simulation.result import Result

_MOVED = 5e-3  # of a curve's range
_NARROW = 6e-3  # of the axis, below which a peak's shape cannot be seen


class Peak(NamedTuple):
    height: float  #: over the lowest point on its higher side
    rise: float  #: when it passes half of that
    fall: float
    value: float
    name: str  #: of its curve


@dataclass(frozen=True)
class Timeline:
    """From `low` to `high`, in the result's time. One unit of the axis is `step` of that."""

    low: float
    high: float
    unit: str
    step: float = 1.0
    log: bool = False
    clocked: bool = False
    rough: bool = False  #: whether the curves are noisy or jump at each tick, so that no single peak matters
    origin: float = 0.0  #: the time from which the axis counts
    note: str = ""  #: on what is left out

    @classmethod
    def of(cls, result: Result, closeups: Sequence[Closeup]) -> "Timeline":
        """Fitted to the action of these runs."""
        settings, unit, step = result.settings, units_of(result).time, 1.0
        if clocked := settings.clock is not None and np.ptp(settings.clock) == 0:
            step = float(np.max(settings.clock))
            unit = "clock ticks" if step == 1 else f"ticks of {_spelt(step, unit)}"
        rough = settings.clock is not None or settings.noisy or bool(closeups[0].words.get("noise"))
        closeups = closeups[: 1 if rough else None]
        first, last = min(c.t[0] for c in closeups), max(c.t[-1] for c in closeups)
        whole = cls(first, last + step if clocked or last == first else last, unit, step, False, bool(clocked), rough)
        if not (spans := [span for span in map(_action, closeups) if span]):
            return whole
        began, ended = min(span[0] for span in spans), max(span[1] for span in spans)
        t = closeups[0].t
        leaps = settings.traits.steady and bool(closeups[0].words.get("caveat"))  # its steps grow through decades
        if not clocked and (first > 0 or leaps) and 10 * np.median(t) < t[-1] and ended > 300 * began:
            fitted = replace(whole, low=max(began / 3, t[t > 0][0]), high=min(4 * ended, last), log=True)
        else:
            brief = ended - began < 0.1 * (ended - first) and ended < last
            low = max(began - 0.25 * (ended - began), first) if brief else first
            high = ended + max(0.25 * (ended - low), 2 * step * clocked)
            fitted = replace(whole, low=low, high=high if high - low < 0.6 * (last - low) else whole.high)._counted()
        if (fitted.low == first or fitted.log) and fitted.high >= last:
            return fitted
        where = "after this" if fitted.low == first or fitted.log else "outside this stretch"
        return replace(
            fitted, note=f"at rest {where}, in a run of {fitted.spelt(float(result.end_time[closeups[0].run]))}"
        )

    def _counted(self) -> "Timeline":
        """A short stretch of a long run is counted from a round time near it, so that its ticks have few digits."""
        if self.clocked or (span := self.high - self.low) > 2e-3 * self.high:
            return replace(self, origin=0.0)
        unit = 10 ** np.ceil(np.log10(span))
        return replace(self, origin=float(unit * np.round((self.low + self.high) / 2 / unit)))

    def x(self, t: Any) -> Any:
        """Where times lie on the axis."""
        return (t - self.origin) / self.step

    def held(self, t: Array, y: Array) -> tuple[Array, Array]:
        """The points of a curve. A clocked one holds its last value for a tick."""
        return (self.x(np.append(t, t[-1] + self.step)), np.append(y, y[-1])) if self.clocked else (self.x(t), y)

    def spelt(self, time: float) -> str:
        """A time in words."""
        return f"{time / self.step:,.0f} ticks" if self.clocked else _spelt(time, self.unit)

    def peaks(self, closeup: Closeup) -> list[Peak]:
        """Those of the outputs that stand out, the highest first. A rough or coarsely sampled curve has none."""
        found = (_peak(name, closeup.t, y, sign) for name, y in closeup.outputs.items() for sign in (1, -1))
        least = 2e-3 * max((np.ptp(y) for y in closeup.outputs.values()), default=0.0)
        return (
            []
            if self.rough or closeup.words.get("caveat")
            else sorted((peak for peak in found if peak and peak.height > least), reverse=True)
        )

    def around_a_peak(self, closeup: Closeup) -> "tuple[Timeline, Peak] | None":
        """The highest peak that is too narrow to make out, if there is one, with an axis that shows it."""
        narrow = [peak for peak in self.peaks(closeup) if peak.fall - peak.rise < _NARROW * (self.high - self.low)]
        if self.log or not narrow:
            return None
        _, rise, fall, *_ = narrow[0]
        low, high = max(rise - 3 * (fall - rise), closeup.t[0]), min(fall + 5 * (fall - rise), closeup.t[-1])
        return replace(self, low=low, high=high, note="")._counted(), narrow[0]

    def label(self, ax: Axes, *, named: bool = True) -> None:
        """Set the limits and ticks of `ax`. One that is not `named` stands above another that is."""
        low, high = self.x(self.low), self.x(self.high)
        ax.set_xscale("log") if self.log else None
        ax.set_xlim(low, high) if self.log else ax.set_xlim(low - 0.01 * (high - low), high)
        origin = quantity(self.origin, "s", 12) if self.unit == "s" else f"{self.origin:.12g} {self.unit}"
        name = f"time from {origin}" if self.origin else "time"
        label_axis(ax.xaxis, name, "s") if self.unit == "s" else label_axis(ax.xaxis, f"{name} ({self.unit})")
        if not self.log:
            round_ticks(ax.xaxis, 4 if high - low < 0.01 * high else "auto", integer=self.clocked)
        ax.xaxis.label.set_visible(named)
        ax.tick_params(axis="x", which="both", labelbottom=named)

    @property
    def drawstyle(self) -> str:
        """A clocked output holds its value until the next tick."""
        return "steps-post" if self.clocked else "default"


def _spelt(time: float, unit: str) -> str:
    return quantity(time, "s", 3) if unit == "s" and time < 1e3 else f"{power_of_ten(float(f'{time:.3g}'))} {unit}"


def stands_still(closeup: Closeup) -> bool:
    """Whether nothing happens in a run, as in an operating point."""
    return bool(closeup.outputs) and len(closeup.t) > 1 and _action(closeup) is None


def _action(closeup: Closeup) -> tuple[float, float] | None:
    """When the first curve leaves its start, and when the last reaches its end."""
    largest = max((np.ptp(y) for y in closeup.outputs.values()), default=0.0)
    curves = [y for y in closeup.outputs.values() if np.ptp(y) > 1e-3 * largest]
    energy = "final energy" if "final energy" in closeup.progress else "energy"
    curves += [y for name, y in closeup.progress.items() if name in ("objective", "violation", energy)]
    curves = [y for y in curves if np.isfinite(y).all() and np.ptp(y) > 1e-7 * abs(y).max()]
    if not curves:
        return None
    values = np.transpose(curves)
    left, arrived = ((abs(values - end) > _MOVED * np.ptp(values, axis=0)).any(axis=1) for end in values[[0, -1]])
    t, first, last = closeup.t, np.flatnonzero(left)[0], np.flatnonzero(arrived)[-1]
    return float(t[first - 1] or t[first] / 10), float(t[last + 1])


def _peak(name: str, t: Array, y: Array, sign: int) -> Peak | None:
    """A curve's highest or lowest point, if it stands out."""
    top = int((y := sign * y).argmax())
    height = y[top] - max(y[: top + 1].min(), y[top:].min())
    lower = np.flatnonzero(y < y[top] - height / 2)
    if not height > max(0.2 * np.ptp(y), 1e-9 * abs(y[top])):
        return None
    return Peak(height, t[lower[lower < top][-1]], t[lower[lower > top][0]], sign * y[top], name)
