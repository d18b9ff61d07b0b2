"""Outputs against time: a few as the stacked traces of a scope, many or noisy ones as a raster."""

from collections.abc import Sequence
from itertools import cycle
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import Affine2D

from hopfield_circuit.circuit import Array
from hopfield_circuit.display import quantity
from hopfield_circuit.plot.style import (
    COLORS,
    STEPS,
    color_bar,
    label_axis,
    legend,
    plain,
    power_of_ten,
    shades,
    shortened,
)
from hopfield_circuit.plot.timeline import Timeline
from hopfield_circuit.setups.closeups.channels import STACKED, family
from hopfield_circuit.setups.repeatable import Closeup

_FILLED = 0.68  # of a lane's height
_COLUMNS = 450  # of a raster, each of which gets a pixel
_BUSY = 40  # full swings, past which a trace is a block of colour


class Lane(NamedTuple):
    """One strip of a scope. Its `curves` are pairs of times and values, and all but the first are drawn faintly."""

    name: str
    curves: Sequence[tuple[Array, Array]]
    ticks: dict[float, str]
    low: float
    high: float
    color: str


def draw_lanes(ax: Axes, lanes: Sequence[Lane], timeline: Timeline) -> None:
    """Each lane has its name on the left and its scale on the right. The lines keep their own values."""
    places, labels = [], list[str]()
    for row, lane in enumerate(lanes):
        scale = _FILLED / (lane.high - lane.low)
        shift = Affine2D().translate(0, -lane.low).scale(1, scale).translate(0, -row - _FILLED / 2)
        for number, (t, y) in enumerate(lane.curves):
            faint = (
                {"alpha": 0.25, "linewidth": 0.7, "zorder": 1.5}
                if number
                else {"linewidth": 1.3, "alpha": 0.55 if _swings(t, y, timeline) > 5 * _BUSY else 1.0}
            )
            style = {"color": lane.color, "drawstyle": timeline.drawstyle, "label": "_" * bool(number) + lane.name}
            ax.plot(*timeline.held(t, y), transform=shift + ax.transData, scalex=False, scaley=False, **style | faint)  # type: ignore[arg-type]
        places += [(value - lane.low) * scale - row - _FILLED / 2 for value in lane.ticks]
        labels += lane.ticks.values()
    ax.set_ylim(0.5 - len(lanes), 0.5)
    ax.yaxis.remove_overlapping_locs = False
    ax.set_yticks(rows := -np.arange(len(lanes)), [shortened(lane.name) for lane in lanes])
    ax.set_yticks(places, labels, minor=True)
    ax.tick_params(axis="y", which="major", length=0, labelsize="small")
    ax.tick_params(axis="y", which="minor", left=False, labelleft=False, labelright=True, labelsize="x-small")
    bands = [[(0, y - _FILLED / 2), (1, y - _FILLED / 2), (1, y + _FILLED / 2), (0, y + _FILLED / 2)] for y in rows]
    screens = PolyCollection(bands, color="0.955", linewidths=0, zorder=0, transform=ax.get_yaxis_transform())
    ax.add_collection(screens, autolim=False)
    ax.spines["left"].set_visible(False)


def _swings(t: Array, y: Array, timeline: Timeline) -> float:
    """How many times over a curve covers its range within the picture."""
    return float(abs(np.diff(y[(t >= timeline.low) & (t <= timeline.high)])).sum() / (np.ptp(y) or 1.0))


def is_raster(closeup: Closeup, timeline: Timeline) -> bool:
    """Whether the outputs are too many or too noisy for a scope."""
    if not timeline.rough or not 4 < len(closeup.outputs) <= STACKED:
        return len(closeup.outputs) > STACKED
    return bool(np.median([_swings(closeup.t, y, timeline) for y in closeup.outputs.values()]) > _BUSY)


def draw_outputs(ax: Axes, closeups: Sequence[Closeup], timeline: Timeline, *, stacked: bool = True) -> list[str]:
    """The first of `closeups`, over any others if there is room. Returns what the reader must be told."""
    if is_raster(closeups[0], timeline):
        return _raster(ax, closeups[0], timeline)
    closeups = closeups[: 1 if timeline.rough else None]
    curves = {name: [(c.t, c.outputs[name]) for c in closeups if name in c.outputs] for name in closeups[0].outputs}
    unit = closeups[0].words.get("unit", "V")
    if len(curves) == 1:
        ((name, own),) = curves.items()
        draw_curves(ax, own, timeline, COLORS[0])
        label_axis(ax.yaxis, name, unit)
    elif stacked:
        draw_lanes(ax, _lanes(curves, unit), timeline)
    else:
        lines = [draw_curves(ax, own, timeline, color)[0] for own, color in zip(curves.values(), cycle(COLORS))]
        for line in lines[len(COLORS) :]:
            line.set_linestyle("--")
        label_axis(ax.yaxis, "voltage" if unit == "V" else "value", unit)
        legend(ax, lines, list(curves), loc="center left", bbox_to_anchor=(1, 0.5), handlelength=1.4)
    notes = [f"{len(closeups) - 1} more drawn faintly"] * (len(closeups) > 1)
    least = 0.3 * max(map(np.ptp, closeups[0].outputs.values()))
    brief = 0.1 * (timeline.high - timeline.low)
    tall = [
        peak for peak in timeline.peaks(closeups[0]) if unit and peak.height > least and peak.fall - peak.rise < brief
    ]
    return notes + [f"{peak.name} peaks at {_volts(peak.value, unit)}" for peak in tall[:1]]


def draw_curves(ax: Axes, curves: Sequence[tuple[Array, Array]], timeline: Timeline, color: str) -> list:
    """Pairs of times and values, of which all but the first are faint. Returns the first line in a list."""
    for number, (t, y) in enumerate(curves):
        width, alpha = (0.7, 0.25) if number else (0.9 if timeline.rough and len(t) > 600 else 1.4, 1.0)
        ax.plot(*timeline.held(t, y), color=color, drawstyle=timeline.drawstyle, linewidth=width, alpha=alpha)
    return [ax.lines[-len(curves)]]


def _lanes(curves: dict[str, list[tuple[Array, Array]]], unit: str) -> list[Lane]:
    """Names that differ only in their numbers share a colour and, unless that would flatten one, a scale."""
    ends = {name: (min(y.min() for _, y in own), max(y.max() for _, y in own)) for name, own in curves.items()}
    stems = {name: family(name) for name in curves}
    families, lanes = list(dict.fromkeys(stems.values())), []
    largest = np.abs(list(ends.values())).max()
    for name, (low, high) in ends.items():
        kin = [ends[other] for other in curves if stems[other] == stems[name]]
        if not 1e-3 * np.ptp(kin) < high - low < 0.05 * np.ptp(kin):
            low, high = np.min(kin), np.max(kin)
        if high - low <= 1e-4 * max(abs(low), abs(high), 1e-3 * largest):
            low, high = min(low, 0.0), max(high, 0.0)
            low, high = (low, high) if high - low > 1e-7 * largest else (0.0, largest or 1.0)
        ticks = _two_ticks(low, high)
        labels = {tick: _tick(tick, ticks, unit) for tick in ticks}
        color = COLORS[families.index(stems[name]) % 7]
        lanes.append(Lane(name, curves[name], labels, min(low, ticks[0]), max(high, ticks[1]), color))
    return lanes


def _two_ticks(low: float, high: float) -> tuple[float, float]:
    """The roundest values that enclose a range, to within a few percent, and are not far outside it."""
    for step in 10 ** np.ceil(np.log10(high - low)) * np.array([1, 0.5, 0.2, 0.1, 0.05, 0.02]):
        slack = 0.04 * (high - low)
        below, above = step * np.floor((low + slack) / step), step * np.ceil((high - slack) / step)
        if above - below <= 1.45 * (high - low):
            break
    return float(below + 0.0), float(above + 0.0)


def peak_of(name: str, value: float, unit: str) -> str:
    """Such as ``the peak of y2, −13 V``."""
    return f"the peak of {name}, {_volts(value, unit)}"


def _volts(value: float, unit: str) -> str:
    return _tick(float(f"{value:.3g}"), (value, 0), unit)


def _tick(value: float, both: tuple[float, float], unit: str) -> str:
    size = max(map(abs, both))
    text = quantity(value, unit, 8) if unit and value and not 0.1 <= size < 1e3 else f"{value:.8g} {unit}"
    text = power_of_ten(value) if not unit and size >= 1e5 else text
    return text.strip().replace("-", "−")


def _raster(ax: Axes, closeup: Closeup, timeline: Timeline) -> list[str]:
    names, values = list(closeup.outputs), np.transpose(list(closeup.outputs.values()))
    noun, unit, notes = closeup.words.get("outputs", "output"), closeup.words.get("unit", "V"), []
    label, peaks = "value" if not unit else "voltage" if noun == "node" else "output", abs(values).max(axis=0)
    if peaks.max() > 5 * peaks[[family(name) == family(names[0]) for name in names]].max() > 0:
        notes.append("the largest is " + peak_of(names[peaks.argmax()], values.flat[abs(values).argmax()], unit))
        values, label, unit = values / np.where(peaks > 0, peaks, 1.0), "share of its row's peak", ""
    edges, image, merged = _columns(closeup.t, values, timeline)
    notes += ["averaged within each column"] * (merged and timeline.rough)
    style = shades(values)
    if timeline.log:
        drawn = ax.pcolormesh(edges, np.arange(len(names) + 1) - 0.5, image.T, rasterized=True, **style)
        ax.invert_yaxis()
    else:
        extent = (edges[0], edges[-1], len(names) - 0.5, -0.5)
        drawn = ax.imshow(image.T, extent=extent, aspect="auto", interpolation="nearest", **style)  # type: ignore[assignment]
    color_bar(ax, drawn, label, unit)
    ax.set_yticks(*_row_ticks(names, noun), fontsize="x-small")
    ax.set_ylabel(plain(noun))
    return notes


def _row_ticks(names: Sequence[str], noun: str) -> tuple[Array, list[str]]:
    """Some of the rows and their labels. Rows that only have numbers get round ones."""
    numbers = [name.removeprefix(f"{noun} ") for name in names]
    numbered = all(number.isdecimal() for number in numbers) and len(names) > STACKED
    places = np.array(numbers, float) if numbered else np.arange(len(names))
    ticks = np.array(
        MaxNLocator(10 if len(names) > STACKED else 20, steps=STEPS, integer=True).tick_values(0, places.max())
    )
    if numbered and (np.diff(places) > 0).all():
        ticks = ticks[(ticks >= places[0]) & (ticks <= places[-1])]
        return np.interp(ticks, places, np.arange(len(names))), [f"{tick:,.0f}" for tick in ticks]
    ticks = np.maximum(ticks - (names[0] == f"{family(names[0])}1" and len(names) > STACKED), 0)  # x1, x10, x20
    rows = np.unique(ticks[ticks < len(names)]).astype(int)
    return rows, [shortened(names[row]) for row in rows]


def _columns(t: Array, values: Array, timeline: Timeline) -> tuple[Array, Array, bool]:
    """The columns' edges on the axis and their values, and whether any holds several samples.

    Such a column shows the mean of a rough curve. Of any other it shows the value furthest from the usual one.
    """
    count = min(_COLUMNS, round((timeline.high - timeline.low) / timeline.step)) if timeline.clocked else _COLUMNS
    edges = (np.geomspace if timeline.log else np.linspace)(timeline.low, timeline.high, max(count, 1) + 1)
    if timeline.clocked and count < _COLUMNS:  # a column for each tick
        edges = timeline.step * (np.floor(timeline.low / timeline.step) + np.arange(count + 1))
    first = np.clip(np.searchsorted(t, edges * (1 - 1e-12)), 0, len(t))
    middle = (edges[:-1] + edges[1:]) / 2
    if timeline.clocked:
        image = values[np.clip(np.searchsorted(t, middle) - 1, 0, None)]
    else:
        image = np.transpose([np.interp(middle, t, column) for column in values.T])
    usual, crowded = np.median(image, axis=0), np.flatnonzero(np.diff(first) > (1 if timeline.rough else 0))
    for column in crowded:
        part = values[first[column] : first[column + 1]]
        furthest = np.take_along_axis(part, abs(part - usual).argmax(axis=0)[None], 0)[0]
        image[column] = part.mean(axis=0) if timeline.rough else furthest
    return timeline.x(edges), image, bool(len(crowded))
