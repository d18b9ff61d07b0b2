"""Which picture shows which kind of answer."""

from collections.abc import Callable
from inspect import signature
from pkgutil import resolve_name
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hopfield_circuit.circuit import Array
from hopfield_circuit.plot.style import COLORS, axes_or_new, caption, figure_of, label_axis, round_ticks
from hopfield_circuit.plot.values import draw_values
from hopfield_circuit.setups.closeups.closeups import closeups
from hopfield_circuit.setups.closeups.readings import program_of
from hopfield_circuit.setups.solve import Solution

# The name of a decoder's class, and "module:function" in this folder. The function is called as
# ``function(ax, decoder, answers, run)``, where `run` is the best valid run, or 0 if there is none.
# One that has a parameter `closeup` is also given the way that this run took.
PICTURES: dict[str, str] = {
    "CodeDecoder": "converters:draw",
    "TourDecoder": "tours:draw",
    "OutputDecoder": "classifiers:draw",
    "MapDecoder": "maps:draw",
    "WinnerDecoder": "activities:winners",
    "ActivityDecoder": "activities:bubble",
    "ImageDecoder": "activities:processed",
    "LastOutputDecoder": "activities:response",
    "RecallDecoder": "activities:recalled",
    "PulseDecoder": "applications:pulses",
    "ParameterDecoder": "applications:prediction",
    "MatchDecoder": "applications:matches",
    "DisparityDecoder": "applications:disparity",
    "SignDecoder": "graphs:spins",
    "EnergyDecoder": "shapes:draw",
    "Formula": "values:clauses",
    "ProgramDecoder": "programs:draw",
    # one line for each kind of answer
}


def picture_for(decoder: Any) -> Callable[..., None] | None:
    """The function that draws the answers of `decoder`, if its class or a base class has one."""
    for kind in type(decoder).__mro__:
        if kind.__name__ in PICTURES:
            return resolve_name(f"{__package__}.{PICTURES[kind.__name__]}")
    return resolve_name(f"{__package__}.programs:draw") if program_of(decoder) is not None else None


def answer(solution: Solution, *, ax: Axes | None = None) -> Figure:
    """The best answer, drawn as what it is: a tour, a cut, a board, a region. Any other is drawn as its values."""
    ax, decoder, run = axes_or_new(ax, (6.2, 4.8)), solution.encoding.decoder, solution.best or 0
    if draw := picture_for(decoder):
        found = closeups(solution.result, run, alone=True) if "closeup" in signature(draw).parameters else []
        draw(ax, decoder, solution.answers, run, *found)
        return figure_of(ax)
    values = np.ravel(solution.answers.solution[run])
    if values.dtype.kind in "biuf":
        draw_values(ax, values.astype(float))
    valid = f"{solution.answers.valid.sum():,} of {solution.result.runs:,} runs valid"
    caption(ax, [f"objective {solution.objective:.10g}" * (solution.best is not None), valid])
    return figure_of(ax)


def distinct(values: Array) -> int:
    """How many different finite values there are, to five digits. One makes no histogram."""
    return len(np.unique(_rounded(values[np.isfinite(values)])))


def _rounded(values: Array) -> Array:
    if (values % 1 == 0).all():
        return values
    return values.min() + (size := abs(values).max()) * np.round((values - values.min()) / size, 5)


def histogram(ax: Axes, values: Array, quantity: str, unit: str = "") -> None:
    """How many runs gave each of the finite `values`. Whole numbers get whole bins."""
    values = values[np.isfinite(values)]
    if len(values):
        low, high = values.min(), values.max()
        if (values % 1 == 0).all() and max(-low, high) < 2**40:
            width = (high - low) // 30 + 1
            edges = low - 0.5 + width * np.arange(-1, (high - low) // width + 3)
            round_ticks(ax.xaxis, 6, integer=True)
        elif (gap := np.diff(np.unique(_rounded(values))).min(initial=np.inf)) < np.inf and gap > (high - low) / 80:
            edges = low + gap * (np.arange(-1, round((high - low) / gap) + 3) - 0.5)
            round_ticks(ax.xaxis, 6)
        else:
            margin = max(0.02 * (high - low), 1e-4 * max(-low, high))
            edges = np.linspace(low - margin, high + margin, 32)
            round_ticks(ax.xaxis, 6)
        counts, _ = np.histogram(values, edges)
        ax.stairs(counts, edges, fill=True, color=COLORS[0])
        for place in np.flatnonzero(counts) if np.count_nonzero(counts) <= 6 else ():  # a low bar might go unseen
            middle = (edges[place] + edges[place + 1]) / 2
            ax.text(middle, counts[place], f"{counts[place]:,}", ha="center", va="bottom", fontsize="x-small")
        ax.margins(y=0.12)
        ax.vlines(edges, 0, 1, color="white", linewidth=0.8, transform=ax.get_xaxis_transform())
        ax.ticklabel_format(axis="x", useOffset=False)
    label_axis(ax.xaxis, quantity, unit)
    label_axis(ax.yaxis, "runs")
    round_ticks(ax.yaxis, 5, integer=True)
