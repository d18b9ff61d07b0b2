"""What a run brings down as it goes, and the schedules that steer it."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from hopfield_circuit.circuit import Array
from hopfield_circuit.display import in_units
from hopfield_circuit.plot.style import COLORS, label_axis, legend_above, plain, power_of_ten, round_ticks
from hopfield_circuit.plot.timeline import Timeline
from hopfield_circuit.plot.traces import Lane, draw_curves, draw_lanes
from hopfield_circuit.setups.repeatable import Closeup
from hopfield_circuit.simulation.result import Result

ENERGY = "Lyapunov energy"
STEERED = "with the schedules, which change the function and so can raise it"


def _curves(closeups: Sequence[Closeup], name: str) -> list[tuple[Array, Array]]:
    return [(closeup.t, closeup.progress[name]) for closeup in closeups if name in closeup.progress]


def objective(ax: Axes, closeups: Sequence[Closeup], timeline: Timeline) -> None:
    """The problem's objective, and the best valid value so far."""
    first = closeups[0]
    handles = draw_curves(ax, _curves(closeups[: 1 if timeline.rough else None], "objective"), timeline, COLORS[0])
    names = [
        "now, valid or not"
        if "violation" in first.progress and np.isfinite(first.progress["objective"]).all()
        else "now"
    ]
    names[0] += f" (ends at {first.words['last']})" if "last" in first.words else ""
    if "best" in first.progress and np.isfinite(best := first.progress["best"]).any():
        handles += ax.plot(*timeline.held(first.t, best), color=COLORS[6], linewidth=1, drawstyle="steps-post")
        names.append(f"best valid so far ({best[-1]:.7g})")
        if len(others := _curves(closeups[1:], "best")):
            ax.set_ylim(ax.get_ylim())
            for t, y in others:
                line = ax.plot(*timeline.held(t, y), color="0.7", linewidth=0.6, drawstyle="steps-post", zorder=1)
            handles, names = handles + line, [*names, f"{len(others)} more runs"]
        legend_above(ax, handles, names)
    label_axis(ax.yaxis, first.words.get("objective", "objective"))


def violation(ax: Axes, closeups: Sequence[Closeup], timeline: Timeline) -> None:
    """How far the outputs are from a valid answer."""
    ((t, y),) = curves = _curves(closeups[:1], "violation")
    draw_curves(ax, curves, timeline, COLORS[1])
    ax.fill_between(*timeline.held(t, y), color=COLORS[1], alpha=0.15, step="post" if timeline.clocked else None)
    ax.set_ylim(np.array([-0.06, 1.08]) * (np.nanmax(y) or 1.0))
    ax.set_ylabel(plain(closeups[0].words.get("violation", "violation")).replace(" ", "\n", 1))
    round_ticks(ax.yaxis, 3, integer=bool((y % 1 == 0).all()))


def energy(ax: Axes, closeups: Sequence[Closeup], timeline: Timeline, unit: str) -> tuple[list, list[str]]:
    """The energy. If schedules change it, also the one function that they end with. Returns what a legend needs."""
    first, alike = closeups[0], closeups[: 1 if timeline.rough else None]
    now, final = first.progress["energy"], first.progress.get("final energy")
    if final is None or not np.nanmax(abs(now - final)) > 0.02 * (np.nanmax(now) - np.nanmin(now)):
        handles, names = draw_curves(ax, _curves(alike, "energy"), timeline, COLORS[0]), ["energy"]
    else:
        shade: dict = {"color": COLORS[4], "alpha": 0.2, "linewidth": 0, "step": "post" if timeline.clocked else None}
        gap = ax.fill_between(timeline.x(first.t), now, final, rasterized=len(now) > 2000, **shade)
        felt = draw_curves(ax, [(first.t, now)], timeline, COLORS[4])
        handles = [*draw_curves(ax, _curves(alike, "final energy"), timeline, COLORS[0]), gap, *felt]
        names = ["final energy function", "what the schedules add", "with the schedules"]
    if timeline.clocked and len(now) > 100:
        _without_the_start(ax, np.transpose([now, now if final is None else final]), unit)
    label_axis(ax.yaxis, ENERGY, unit)
    return handles, names


def is_steered(result: Result, closeup: Closeup) -> bool:
    """Whether the energy rises, and there are schedules to account for that."""
    energies = closeup.progress.get("energy", np.zeros(1))
    rises = (energies - np.fmin.accumulate(energies) > 0.05 * np.ptp(energies)).any()
    return bool(rises and (closeup.schedules.keys() - {"noise"} or any(result.settings.drives)))


def _without_the_start(ax: Axes, energies: Array, unit: str) -> None:
    """The first ticks may shed so much that all the rest would look flat. Then their height is written instead."""
    low, high = np.nanmin(energies), np.nanmax(energies[3:])
    if (start := np.nanmax(energies)) - low > 4 * (high - low) > 0:
        ax.set_ylim(low - 0.05 * (high - low), high + 0.3 * (high - low))
        words = f"↑ from {in_units(start, unit)}"
        ax.text(0.02, 0.98, words, transform=ax.transAxes, va="top", fontsize="x-small", color=COLORS[0])


def schedules(ax: Axes, closeups: Sequence[Closeup], timeline: Timeline) -> None:
    """The gain with its ends, and the shape of each other schedule above its zero."""
    t, lanes = closeups[0].t, []
    for name, y in closeups[0].schedules.items():
        low, high = float(y.min()), float(y.max())
        if name != "gain":
            lanes.append(Lane(name, [(t, y)], {0.0: "0"}, min(low, 0.0), max(high, 0.0), COLORS[4]))
            continue
        labels = [power_of_ten(float(f"{end:.2g}")) for end in (low, high)]
        if 0 < 20 * low <= high:
            name, y = "gain (log)", np.log(y)
        lanes.append(
            Lane(name, [(t, y)], dict(zip((y.min(), y.max()), labels, strict=True)), y.min(), y.max(), COLORS[4])
        )
    draw_lanes(ax, lanes, timeline)
