"""Energy, gain and outputs against time."""

import warnings
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from hopfield_circuit.circuit import Array
from hopfield_circuit.errors import InputError
from hopfield_circuit.plot import progress
from hopfield_circuit.plot.style import COLORS, axes_or_new, caption, figure_of, label_axis, legend_above
from hopfield_circuit.plot.timeline import Timeline
from hopfield_circuit.plot.traces import draw_outputs, is_raster
from hopfield_circuit.setups.closeups.closeups import closeups
from hopfield_circuit.setups.repeatable import Closeup, units_of
from hopfield_circuit.setups.solve import Solution
from hopfield_circuit.simulation.result import Result


def result_of(subject: Result | Solution) -> Result:
    """The simulation behind `subject`."""
    result = getattr(subject, "result", subject)
    if not isinstance(result, Result):
        raise InputError(f"expected a result or a solution to plot, not {subject!r:.60}.")
    return result


def featured(subject: Result | Solution) -> int | None:
    """The run that a picture is about, if there is a reason to choose one."""
    return getattr(subject, "best", None)


def _required(found: list[Closeup]) -> list[Closeup]:
    if not found:
        raise InputError("the result holds no trajectories. Run it with record=True.")
    return found


def notes_on(subject: Result | Solution, closeup: Closeup, timeline: Timeline, more: Sequence[str] = ()) -> list[str]:
    """Which run is shown, and all that is not."""
    result = result_of(subject)
    has_inputs = isinstance(subject, Solution) and hasattr(subject.encoding.decoder, "take")
    best = " (best)" * (closeup.run == featured(subject) and not has_inputs)
    which = f"run {closeup.run} of {result.runs:,}{best}" * (result.runs > 1)
    failed = f"it ended early: {result.status[closeup.run]}" * bool(result.failed[closeup.run])
    return [which, *more, failed, closeup.words.get("left out", ""), timeline.note, closeup.words.get("caveat", "")]


def energy(subject: Result | Solution, *, gain: bool = True, ax: Axes | None = None) -> Figure:
    """The energy against time, with any gain schedule on a second axis. A recorded ensemble is a median in a band.

    ``E`` is a Lyapunov function, in conductances times voltages squared, and not the power that the circuit draws.
    """
    result = result_of(subject)
    found, trace = _required(closeups(result, featured(subject))), result.trace
    recorded = trace is not None and np.isfinite(trace.energy).any()
    if "energy" not in found[0].progress and not recorded:
        raise InputError("the result holds no energy: it was not recorded, or is undefined for this circuit.")
    ax, timeline, unit = axes_or_new(ax), Timeline.of(result, found), units_of(result).energy
    if trace and recorded and trace.t.ndim == 1 and (result.runs > 1 or "energy" not in found[0].progress):
        timeline = replace(
            timeline, low=timeline.low if timeline.log else trace.t[0], high=trace.t[-1] or 1.0, origin=0.0
        )
        handles, names = _band(ax, timeline.x(trace.t), trace.energy)
        label_axis(ax.yaxis, progress.ENERGY, unit)
        notes = [f"{len(trace.t):,} recorded samples", progress.STEERED * progress.is_steered(result, found[0])]
        if (final := found[0].progress.get("final energy")) is not None and progress.is_steered(result, found[0]):
            handles += ax.plot(timeline.x(found[0].t), final, color=COLORS[2], linewidth=1)
            names.append(f"run {found[0].run} in the final function")
    else:
        handles, names = progress.energy(ax, found, timeline, unit)
        names = [progress.STEERED] if len(names) == 1 and progress.is_steered(result, found[0]) else names
        notes = notes_on(subject, replace(found[0], words={"caveat": found[0].words.get("caveat", "")}), timeline)
    if gain and "gain" in found[0].schedules:
        handles.append(_gain(ax.twinx(), timeline.x(found[0].t), found[0].schedules["gain"]))
        names.append("gain")
    timeline.label(ax)
    legend_above(ax, handles, names)
    caption(ax, notes, pad=18 if len(names) <= 4 else 30)
    return figure_of(ax)


def _band(ax: Axes, t: Array, energies: Array) -> tuple[list, list[str]]:
    quantile = np.quantile if np.isfinite(energies).all() else np.nanquantile
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # times by which every run has failed
        low, lower, median, upper, high = quantile(energies, [0, 0.25, 0.5, 0.75, 1], axis=0)
    (line,) = ax.plot(t, median, color=COLORS[0], zorder=3)
    if len(energies) == 1:
        return [line], ["energy"]
    whole = ax.fill_between(t, low, high, color=COLORS[0], alpha=0.15, linewidth=0)
    half = ax.fill_between(t, lower, upper, color=COLORS[0], alpha=0.35, linewidth=0)
    return [line, half, whole], ["median", "middle half", f"all {len(energies):,} runs"]


def _gain(ax: Axes, t: Array, gains: Array) -> Line2D:
    (line,) = ax.plot(t, gains, color=COLORS[1], linestyle="--", linewidth=1.2)
    if 0 < 20 * gains.min() <= gains.max():
        ax.set_yscale("log")
    label_axis(ax.yaxis, "gain")
    ax.yaxis.label.set_color(COLORS[1])
    ax.tick_params(axis="y", which="both", colors=COLORS[1])
    ax.spines["top"].set_visible(False)
    return line


def outputs(
    subject: Result | Solution,
    nodes: Sequence[str] | Sequence[int] | str | None = None,
    *,
    run: int | None = None,
    stacked: bool | None = None,
    ax: Axes | None = None,
) -> Figure:
    """Voltages against time: the named `nodes`, or the outputs of the units with those numbers.

    By default these are the nodes recorded by name, or else the amplifiers' outputs. A few are stacked as on a scope,
    with some more runs behind them unless `run` picks one. Many or noisy ones make a raster.

    Unless they are `stacked`, a few share one axis in volts. That is the default in an `ax` of your own, so that you
    can draw over them.
    """
    result = result_of(subject)
    if run is not None and not 0 <= run < result.runs:
        raise InputError(f"is {run}. Give a number from 0 to {result.runs - 1}.", field="run")
    wanted = [nodes] if isinstance(nodes, str) else None if nodes is None else list(nodes)
    found = _required(closeups(result, featured(subject) if run is None else run, wanted, alone=run is not None))  # type: ignore[arg-type]
    if not found[0].outputs:
        raise InputError("the result holds no node's trajectory. Run it with record=True.")
    timeline = Timeline.of(result, [replace(closeup, progress={}) for closeup in found])
    stacked = ax is None if stacked is None else stacked
    timeline = timeline if stacked else replace(timeline, origin=0.0)
    ax = axes_or_new(ax, (6.6, max(4.0, 1.0 + height_of(found[0], timeline))))
    caption(ax, notes_on(subject, found[0], timeline, draw_outputs(ax, found, timeline, stacked=stacked)))
    timeline.label(ax)
    return figure_of(ax)


def height_of(closeup: Closeup, timeline: Timeline) -> float:
    """The inches that its outputs need."""
    return 2.5 if is_raster(closeup, timeline) else max(1.5, 0.42 * len(closeup.outputs))
