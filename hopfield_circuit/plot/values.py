"""An answer with no shape of its own: its variables' values, and a formula's clauses."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from hopfield_circuit.circuit import Array, IntArray
from hopfield_circuit.display import counted
from hopfield_circuit.plot.panels import stacked
from hopfield_circuit.plot.style import COLORS, caption, label_axis, legend_below, round_ticks, shortened
from hopfield_circuit.problems.encoding import Answers

_MOST_NAMED, _MOST_CLAUSES, _MOST_VARIABLES = 24, 140, 32


def draw_values(ax: Axes, values: Array, names: Iterable[str] | None = None, first: int = 0) -> None:
    """A few values as bars under their `names`, and more as a comb, numbered from `first`."""
    places = first + np.arange(len(values))
    if names is not None and len(values) <= _MOST_NAMED:
        bars = ax.barh(places, values, color=COLORS[0])
        ax.bar_label(bars, [f"{value + 0.0:.6g}" for value in values.round(9)], padding=3, fontsize="small")
        ax.set_yticks(places, map(shortened, names), fontsize="small")
        ax.margins(x=0.18)
        ax.invert_yaxis()
        label_axis(ax.xaxis, "value")
        return
    ax.vlines(places, 0, values, color=COLORS[0], linewidth=min(6.0, max(200 / len(values), 0.6)))
    if len(values) <= 200:
        ax.plot(places, values, "o", color=COLORS[0], markersize=3)
    ax.axhline(0, color="0.7", linewidth=0.6)
    ax.set_xlabel(f"variable, counted from {first}")
    label_axis(ax.yaxis, "value")
    round_ticks(ax.xaxis, integer=True)


def clauses(ax: Axes, decoder: Any, answers: Answers, run: int) -> None:
    """Which literals make each clause true; of a large formula, the assignment and how many do."""
    x, terms = answers.solution[run] > 0, decoder.clauses
    true, count = x[terms.units] == (terms.roots > 0), len(terms.degrees)
    support = np.bincount(terms.owners, true, count).astype(int)
    false = np.flatnonzero(support == 0)
    verdict = f"all {count:,} clauses are true" if not len(false) else f"{len(false):,} of {count:,} clauses are false"
    caption(ax, [verdict, f"they weigh {decoder.weights[false].sum():.10g}" * bool(decoder.weighted and len(false))])
    if count <= _MOST_CLAUSES and len(x) <= _MOST_VARIABLES:
        _literals(ax, x, terms, true, false)
        return
    bits, tally = stacked(ax, (1, 1), 0.16)
    width = next(w for w in (10, 20, 50, 100, 200, 500, 1000, 10**9) if w * w >= 2.5 * len(x))
    image = np.pad(x * 1.0, (0, -len(x) % width), constant_values=np.nan).reshape(-1, width)
    extent = (0.5, width + 0.5, image.size - width / 2, -width / 2)
    bits.imshow(image, cmap="Blues", vmin=-0.2, vmax=1.2, extent=extent, aspect="auto", interpolation="nearest")
    bits.set(xlabel=f"{counted(len(x), 'variable')}, row by row; dark is true")
    round_ticks(bits.xaxis, integer=True)
    rows = np.arange(0, image.size, width)
    bits.set_yticks(rows := rows[:: -(-len(rows) // 5)], [f"+{row}" for row in rows])
    totals = np.bincount(support, minlength=2)
    tally.bar_label(tally.bar(range(len(totals)), totals, color=[COLORS[1]] + [COLORS[0]] * (len(totals) - 1)), size=8)
    tally.set(xlabel="true literals in a clause")
    tally.margins(y=0.15)
    label_axis(tally.yaxis, "clauses")
    round_ticks(tally.xaxis, integer=True)


def _literals(ax: Axes, x: Array, terms: Any, true: Array, false: IntArray) -> None:
    count, size = len(terms.degrees), min(9.0, 330 / max(len(terms.degrees), 1.5 * len(x)))
    colors = np.where(true, COLORS[0], "0.75")
    ax.scatter(terms.owners + 1, terms.units + 1, s=max(size, 2.0) ** 2, c=colors, marker="s", linewidths=0)
    for clause in false:
        ax.axvspan(clause + 0.5, clause + 1.5, color=COLORS[1], alpha=0.4, linewidth=0, zorder=0)
    ax.set_yticks(np.arange(len(x)) + 1, [f"x{k + 1} = {int(bit)}" for k, bit in enumerate(x)])
    ax.tick_params(axis="y", length=0, labelsize=min(9.0, 230 / len(x)))
    ax.set(xlim=(0, count + 1), ylim=(len(x) + 0.8, 0.2), xlabel="clause")
    round_ticks(ax.xaxis, integer=True)
    kinds = {"true literal": COLORS[0], "false literal": "0.75"} | ({"false clause": COLORS[1]} if len(false) else {})
    legend_below(ax, [Patch(color=color) for color in kinds.values()], list(kinds), gap=30)
