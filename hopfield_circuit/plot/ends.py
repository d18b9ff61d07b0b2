"""How all the runs of a result ended."""

from collections.abc import Callable
from functools import partial

import numpy as np
from matplotlib.axes import Axes

from hopfield_circuit.plot.pictures import distinct, histogram
from hopfield_circuit.plot.progress import ENERGY
from hopfield_circuit.plot.style import COLORS, caption, color_bar, label_axis, round_ticks, shades, shortened
from hopfield_circuit.setups.closeups.channels import in_order
from hopfield_circuit.setups.closeups.closeups import MOST_RUNS
from hopfield_circuit.setups.repeatable import Closeup, units_of
from hopfield_circuit.setups.solve import Solution
from hopfield_circuit.simulation.result import Result

_MOST_NAMED, _MOST_ROWS, _MOST_COLUMNS = 24, 300, 400


def picture_of(subject: Result | Solution, closeup: Closeup | None) -> Callable[..., None] | None:
    """What draws the ends, if they say more than the `closeup` and the answer do."""
    if isinstance(subject, Solution):
        differ = not hasattr(subject.encoding.decoder, "take") and distinct(subject.objectives) > 1
        hit = (watched := subject.result.watched) is not None and distinct(watched.hit_time) > 1
        return partial(_objectives, subject, closeup) if differ else partial(_hits, subject.result) if hit else None
    if closeup is None or not (closeup.outputs or closeup.progress):
        return partial(_voltages, subject, [])
    if subject.runs <= MOST_RUNS:
        return None
    if "energy" in closeup.progress and subject.runs >= 30 and distinct(subject.energy) > 4:
        return partial(_energies, subject)
    return partial(_voltages, subject, [name for name in closeup.outputs if name in subject.nodes])


def _objectives(solution: Solution, closeup: Closeup | None, ax: Axes) -> None:
    histogram(ax, solution.objectives, closeup.words.get("objective", "objective") if closeup else "objective")
    valid, runs = int(solution.answers.valid.sum()), solution.result.runs
    hits = np.isclose(solution.objectives, solution.objective, rtol=1e-9, atol=0).sum()
    caption(
        ax, [f"{hits:,} of {runs:,} runs gave the best", f"{runs - valid:,} invalid ones are left out" * (valid < runs)]
    )


def _hits(result: Result, ax: Axes) -> None:
    assert result.watched
    times = result.watched.hit_time
    histogram(ax, times, "time to the target", units_of(result).timing(result.settings))
    caption(ax, [f"{np.isfinite(times).sum():,} of {result.runs:,} runs hit the target"])


def _energies(result: Result, ax: Axes) -> None:
    histogram(ax, result.energy, f"final {ENERGY}", units_of(result).energy)
    caption(ax, [f"how all {result.runs:,} runs ended"])


def _voltages(result: Result, names: list[str], ax: Axes) -> None:
    """A few runs' last voltages as bars, and more as a table in colour."""
    names = names or in_order(list(result.nodes))
    total, noun = len(names) or result.v.shape[1], "node" if names else "output"
    names = names[:_MOST_ROWS]
    values = np.stack([result.nodes[name] for name in names]) if names else result.v.T[:_MOST_ROWS]
    values = np.ma.masked_invalid(np.where(result.failed, np.nan, values)[:, :_MOST_COLUMNS])
    rows = np.arange(len(values))
    if result.runs == 1:
        bars = ax.barh(rows, values[:, 0].filled(np.nan), color=COLORS[0])
        if len(rows) <= _MOST_NAMED:
            ax.bar_label(bars, fmt="%.4g V", padding=3, fontsize="small")
            ax.margins(x=0.18)
        ax.invert_yaxis()
        label_axis(ax.xaxis, "final voltage", "V")
    else:
        style = shades(values.filled(0))
        color_bar(ax, ax.imshow(values, aspect="auto", interpolation="nearest", **style), "final voltage", "V")
        ax.set_xlabel("run")
        round_ticks(ax.xaxis, integer=True)
    if names:
        rows = rows[:: -(-len(rows) // _MOST_NAMED)]
        ax.set_yticks(rows, [shortened(names[row]) for row in rows], fontsize="small")
    else:
        round_ticks(ax.yaxis, integer=True)
    ax.set_ylabel(noun)
    runs = f"the first {values.shape[1]} of" if values.shape[1] < result.runs else "all"
    notes = [f"how {runs} {result.runs:,} runs ended" * (result.runs > 1)]
    caption(ax, [*notes, f"the first {len(values)} of {total:,} {noun}s" * (len(values) < total)])
