"""A linear or quadratic program: its feasible region with the circuit's path, or its variables."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Polygon

from hopfield_circuit.circuit import Array
from hopfield_circuit.plot.style import COLORS, caption, label_axis, legend_below
from hopfield_circuit.plot.values import draw_values
from hopfield_circuit.problems.encoding import Answers
from hopfield_circuit.setups.closeups.readings import names_in, program_of
from hopfield_circuit.setups.repeatable import Closeup

_MOST_LINES = 40


def draw(ax: Axes, decoder: Any, answers: Answers, run: int, closeup: Closeup | None = None) -> None:
    """The region of a program in two variables; of any other, the values."""
    program, x, valid = program_of(decoder), np.ravel(answers.solution[run]), answers.valid[run]
    names = names_in(decoder.domain) if hasattr(decoder, "domain") else (f"x{k + 1}" for k in range(len(x)))
    status = str(answers.details["status"][run]) if "status" in answers.details else "valid" * valid
    notes = [f"{status}: objective {answers.objective[run]:.8g}" if valid else f"no answer: {status or 'invalid'}"]
    if len(x) != 2:
        draw_values(ax, x, names, first=int(not hasattr(decoder, "domain")))
        caption(ax, notes + ["these are the last values"] * (not valid))
        return
    path = np.transpose(list(closeup.outputs.values())) if closeup and len(closeup.outputs) == 2 else x[None]
    notes += _region(ax, program, path, x if valid else None)
    for axis, name in zip((ax.xaxis, ax.yaxis), names, strict=True):
        label_axis(axis, name)
    caption(ax, notes)


def _sides(program: Any) -> tuple[Array, Array]:
    """Every limit as ``normal @ x <= level``."""
    rows = np.vstack([program.A.toarray(), np.eye(2)])
    normals = np.vstack([rows, -rows])
    levels = np.r_[program.row_upper, program.upper, -program.row_lower, -program.lower]
    kept = np.isfinite(levels) & normals.any(axis=1)
    return normals[kept], levels[kept]


def feasible(normals: Array, levels: Array, low: Array, high: Array) -> Array:
    """The corners of the part of a box that meets every limit, in order."""
    corners = np.array([low, [high[0], low[1]], high, [low[0], high[1]]])
    for normal, level in zip(normals, levels, strict=True):
        excess = corners @ normal - level
        excess[abs(excess) <= 1e-12 * (abs(normal) @ np.maximum(abs(low), abs(high)))] = 0.0
        kept = []
        for a, b, over_a, over_b in zip(corners, np.roll(corners, -1, 0), excess, np.roll(excess, -1), strict=True):
            kept += [a] * int(over_a <= 0)
            kept += [a + (b - a) * over_a / (over_a - over_b)] if over_a * over_b < 0 else []
        corners = np.reshape(kept, (-1, 2))
    return corners


def _view(normals: Array, levels: Array, path: Array, x: Array | None) -> tuple[Array, Array]:
    """A box around the path and the region's own corners. A run with no answer may have gone off to a rail."""
    feet = normals * (levels / (normals**2).sum(axis=1))[:, None]  # each line's point nearest to the origin
    size = abs(path).max() if x is not None else 0.0
    size = max(size, np.median(abs(feet).max(axis=1)) if len(feet) else 0.0) or abs(feet).max(initial=0.0) or 1.0
    corners = feasible(normals, levels, np.full(2, -30 * size), np.full(2, 30 * size))
    parts = [corners, path, feet[:0] if len(corners) else feet]
    points = np.vstack([part[abs(part).max(axis=1, initial=0.0) < 29 * size] for part in parts] + [path[:1]])
    if x is None and not len(corners):
        points = np.vstack([feet, 2 * feet, path[:1], path[:1] + size])
    elif x is None:
        points = np.vstack([points[abs(points).max(axis=1) <= 3 * size], path[:1] + size, path[:1]])
    spans = np.ptp(points, axis=0)
    spans = np.where(spans > 1e-6 * spans.max(), spans, spans.max() or size)
    return points.min(axis=0) - 0.18 * spans, points.max(axis=0) + 0.18 * spans


def _region(ax: Axes, program: Any, path: Array, x: Array | None) -> list[str]:
    normals, levels = _sides(program)
    low, high = _view(normals, levels, path, x)
    shown: dict[str, Any] = {}
    if len(corners := feasible(normals, levels, 2 * low - high, 2 * high - low)):
        colors: dict[str, Any] = {"facecolor": (COLORS[5], 0.3), "edgecolor": COLORS[0]}
        shown["feasible"] = ax.add_patch(Polygon(corners, linewidth=1.8, **colors))
    reach = 2 * np.linalg.norm(np.maximum(abs(low), abs(high)))
    for normal, level in zip(normals, levels, strict=True) if len(levels) <= _MOST_LINES else ():
        unit = normal / np.linalg.norm(normal)
        ends = unit * level / np.linalg.norm(normal) + np.outer([-reach, reach], [-unit[1], unit[0]])
        shown["limits"] = ax.plot(*ends.T, color=COLORS[0], linewidth=0.6, alpha=0.6)[0]
    grid = np.stack(np.meshgrid(*np.linspace(low, high, 60).T), axis=-1)
    value = program.offset + grid @ program.c + ((grid @ program.Q.toarray()) * grid).sum(axis=-1) / 2
    if np.ptp(value):
        value = value if program.sense == "min" else -value
        contours = ax.contour(*np.moveaxis(grid, -1, 0), value, 7, colors="0.5", linewidths=0.7, linestyles="dotted")
        ax.clabel(contours, fontsize="x-small", fmt="%g")
        shown["objective"] = contours.legend_elements()[0][0]
    if len(path) > 1:
        shown["the circuit's path"] = ax.plot(*path.T, color=COLORS[1], linewidth=1.8)[0]
        shown["start"] = ax.plot(*path[0], "o", color=COLORS[1], markerfacecolor="white")[0]
    if x is not None:
        name = "({:.5g}, {:.5g})".format(*(x.round(12) + 0.0))
        shown[name] = ax.plot(*x, "*", color=COLORS[1], markeredgecolor="black", markersize=15, zorder=5)[0]
    ax.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]))
    legend_below(ax, list(shown.values()), list(shown), gap=32)
    beyond = len(corners) and ((corners < low) | (corners > high)).any()
    return ["the region goes on beyond the picture"] * bool(beyond)
