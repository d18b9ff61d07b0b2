"""Pictures of a tuning: its progress, where the values went, the trade-off curve, and each instance of a family."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from hopfield_circuit.plot.style import COLORS, caption, label_axis, legend, panel_figure, plain, round_ticks
from hopfield_circuit.setups.repeatable import Units
from hopfield_circuit.sweep.dataset import MEASURES
from hopfield_circuit.tuning.goals import is_share

if TYPE_CHECKING:
    from hopfield_circuit.tuning.result import Estimate, Tuned

_TRIALS, _BEFORE, _AFTER = COLORS[7], COLORS[1], COLORS[0]
_MOST_ROWS = 24


def tuning_progress(tuned: Tuned) -> Figure:
    """The search's progress in each aim and constraint, and where each value lies in its range.

    Two aims add their trade-off curve, and a family its instances. Bars are 95% intervals on fresh chips and noise.
    """
    more: list[Callable[..., object]] = [partial(_front, tuned)] * bool(tuned.front)
    more += [partial(_instances, tuned)] * bool(tuned.instances) + [partial(_values, tuned)]
    progress = [partial(_progress, tuned, name) for name in tuned.measures.after]
    return panel_figure([*progress[: 4 - len(more)], *more], tuned.experiment.title)


def _progress(tuned: Tuned, measure: str, ax: Axes) -> None:
    generation, values = tuned.history.generation, tuned.history.measures[measure]
    last, measures = generation.max(), tuned.tuned_on or tuned.measures
    known = np.where(np.isnan(values), np.inf, values)
    medians = [np.quantile(known[generation == k], 0.5, method="lower") for k in range(last + 1)]
    handles: list[Any] = ax.plot(generation, _finite(values), ".", color=_TRIALS, alpha=0.4, markersize=4)
    handles += ax.plot(_finite(medians), color="black", linewidth=1.2)
    gap = 1 + last / 20
    handles.append(_bars(ax, [-gap], [measures.before[measure]], _BEFORE))
    handles.append(_bars(ax, [last + gap], [measures.after[measure]], _AFTER))
    names = [side + _lacking(x[measure], measure) for side, x in zip(("before", "after"), measures, strict=True)]
    _label(tuned, ax.yaxis, measure, [*values, *(x[measure] for x in measures)])
    round_ticks(ax.xaxis, integer=True)
    ax.set(xlabel="generation", xlim=(-1.6 * gap, last + 1.6 * gap))
    lost = int((~np.isfinite(values)).sum())
    caption(ax, [f"{lost:,} of {len(values):,} trials have no finite value" * bool(lost)])
    legend(ax, handles, ["trials", "their median", *names], frameon=True, edgecolor="none")


def _values(tuned: Tuned, ax: Axes) -> None:
    names, history = list(tuned.ranges)[:_MOST_ROWS], tuned.history
    rows, latest = np.arange(len(names)), history.places[history.generation == history.generation.max(), : len(names)]
    ax.hlines(rows, 0, 1, color="0.85", zorder=0)
    handles = ax.plot(latest.ravel(), np.tile(rows, len(latest)), "|", color=_TRIALS)
    starts = np.clip([tuned.ranges[name].start_place for name in names], -0.04, 1.04)
    handles += ax.plot(starts, rows, "o", color=_BEFORE, fillstyle="none", markersize=9)
    handles += ax.plot([tuned.ranges[name].best_place for name in names], rows, "o", color=_AFTER)
    ax.set_yticks(rows, [f"{plain(name[-24:])}\n{tuned.ranges[name].text}" for name in names], fontsize="small")
    ax.set_xticks([0, 1], ["lower bound", "upper bound"])
    ax.set(xlim=(-0.07, 1.07), ylim=(len(names) - 0.5, -0.6 - len(names) / 10))
    legend(ax, handles, ["last trials", "before", "after"], ncols=3, loc="upper center")
    caption(ax, [f"the first {len(names)} of {len(tuned.ranges):,} values" * (len(names) < len(tuned.ranges))])


def _front(tuned: Tuned, ax: Axes) -> None:
    y, x = tuned.aims
    handles: list[Any] = []
    if not tuned.instances:  # the trials were made on other instances than the curve
        trials = [_finite(tuned.history.measures[name]) for name in (x, y)]
        handles += ax.plot(*trials, ".", color=_TRIALS, alpha=0.25, markersize=3, scalex=False, scaley=False)
    across, up = ([choice.measures[name] for choice in tuned.front] for name in (x, y))
    handles.append(_bars(ax, across, up, _AFTER, "o-"))
    (before, after), star = (
        tuned.measures,
        {"color": "white", "markeredgecolor": "black", "markersize": 14, "zorder": 5},
    )
    handles.append(_bars(ax, [before[x]], [before[y]], _BEFORE))
    handles += ax.plot(_finite([after[x]]), _finite([after[y]]), "*", **star)  # type: ignore[arg-type]
    _label(tuned, ax.xaxis, x, [*across, before[x]])
    _label(tuned, ax.yaxis, y, [*up, before[y]])
    legend(ax, handles, ["trials", "trade-off", "before", "tuned"][-len(handles) :])


def _instances(tuned: Tuned, ax: Axes) -> None:
    instances, measure = sorted(tuned.instances, key=lambda instance: instance.set_aside), tuned.measure
    places, first = np.arange(len(instances)), sum(not instance.set_aside for instance in instances)
    sides = [[instance.measures[side][measure] for instance in instances] for side in (0, 1)]
    handles = [_bars(ax, places - 0.1, sides[0], _BEFORE), _bars(ax, places + 0.1, sides[1], _AFTER)]
    handles.append(ax.axvspan(first - 0.5, len(places) - 0.5, color="0.93", zorder=0))
    shown = places[:: -(-len(places) // _MOST_ROWS)]
    names = [plain(instances[k].name.rpartition("/")[2][-20:]) for k in shown]
    ax.set_xticks(shown, names, rotation=45, ha="right", fontsize="small")
    _label(tuned, ax.yaxis, measure, [*sides[0], *sides[1]])
    lacking = " (none if not shown)" * (not np.isfinite(sides).all())
    legend(ax, handles, [f"before{lacking}", "after", "set aside"])
    caption(ax, [f"{len(shown)} of the {len(places):,} instances are named" * (len(shown) < len(places))])


def _finite(values: Any) -> np.ndarray:
    return np.where(np.isfinite(values), values, np.nan)


def _lacking(estimate: Estimate, measure: str) -> str:
    return "" if np.isfinite(estimate) else f": {estimate.shown(measure).partition(' ')[0]}"


def _bars(ax: Axes, x: Any, estimates: Sequence[Estimate], color: str, style: str = "o") -> Any:
    ax.vlines(_finite(x), _finite([y.low for y in estimates]), _finite([y.high for y in estimates]), color=color)
    return ax.plot(_finite(x), _finite(estimates), style, color=color, markersize=5)[0]


def _label(tuned: Tuned, axis: Axis, measure: str, values: Sequence[float]) -> None:
    words, unit, _ = MEASURES.get(measure, (measure, "", None))
    own = Units.of(tuned.experiment)
    unit = own.energy if measure == "energy" else own.timing(tuned.experiment.ideal.settings) if unit == "s" else unit
    known, name = np.array(values)[np.isfinite(values)], axis.axis_name  # type: ignore[attr-defined]
    if is_share(measure):
        axis.axes.set(**{f"{name}lim": (-0.03, 1.03)})
    elif not len(known):
        axis.set_ticks([])
        words, unit = f"{words}: no finite value", ""
    elif known.min() > 0 and known.max() > 20 * known.min():
        axis.axes.set(**{f"{name}scale": "log", f"{name}lim": (known.min() / 1.5, known.max() * 1.5)})
    elif margin := np.ptp(known) / 12:
        axis.axes.set(**{f"{name}lim": (known.min() - margin, known.max() + margin)})
    label_axis(axis, words, unit)
    if is_share(measure):
        axis.set_major_formatter(PercentFormatter(1))
