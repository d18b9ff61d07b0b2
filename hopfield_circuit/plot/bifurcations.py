"""Equilibria, their branches and their basins."""

import textwrap
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from hopfield_circuit.errors import InputError, suggest
from hopfield_circuit.explain.basins import Basins
from hopfield_circuit.explain.branches import Branches
from hopfield_circuit.explain.equilibria import Equilibria
from hopfield_circuit.plot.panels import class_colors
from hopfield_circuit.plot.states import broken
from hopfield_circuit.plot.style import COLORS, axes_or_new, caption, figure_of, label_axis, legend, panel_figure, plain

_MOST_ROWS, _MOST_NAMES = 40, 24
_FILLS = {"stable": COLORS[0], "unstable": "white", "marginal": COLORS[4]}
_MARKS = {"fold": ("o", COLORS[1]), "fork": ("D", COLORS[2]), "hopf": ("s", COLORS[3])}
_BELOW = {"loc": "upper center", "bbox_to_anchor": (0.5, -0.17)}


def equilibria(found: Equilibria, *, ax: Axes | None = None) -> Figure:
    """Two outputs' equilibria as points in their plane; any other number's as a row of outputs for each."""
    if len(found.outputs) == 2 or not len(found):
        ax = axes_or_new(ax, (5.2, 4.8))
        _in_a_plane(ax, found)
    else:
        ax = axes_or_new(ax, (6.4, 2 + 0.2 * min(len(found), _MOST_ROWS)))
        _in_rows(ax, found)
    sure = "all" if found.complete else "at least"
    count = f"{sure} {len(found):,} equilibri{'um' if len(found) == 1 else 'a'}"
    ax.set_title(f"{count} at gain {found.gain:.5g}, {found.stable.sum():,} stable", fontsize="medium")
    return figure_of(ax)


def _in_a_plane(ax: Axes, found: Equilibria) -> None:
    names, handles = (found.outputs * 2)[:2], {}
    for kind, fill in _FILLS.items():
        if (own := found.stability == kind).any():
            points = (found.nodes[name][own] for name in names)
            handles[kind] = ax.plot(*points, "o", color=COLORS[0], markerfacecolor=fill, markersize=9)[0]
    ax.margins(0.12)
    for axis, name in zip((ax.xaxis, ax.yaxis), names, strict=True):
        label_axis(axis, name, "V")
    legend(ax, list(handles.values()), list(handles), ncols=3, **_BELOW)


def _in_rows(ax: Axes, found: Equilibria) -> None:
    volts = np.stack([found.nodes[name][:_MOST_ROWS] for name in found.outputs], axis=1)
    image = ax.imshow(volts, aspect="auto", cmap="cividis", interpolation="nearest")
    label_axis(figure_of(ax).colorbar(image, ax=ax).ax.yaxis, "output", "V")
    rows = zip(found.stability[:_MOST_ROWS], found.growing, strict=False)
    ax.set_yticks(range(len(volts)), [f"{kind} ({modes})" if modes else kind for kind, modes in rows], fontsize="small")
    ax.hlines(np.arange(1, len(volts)) - 0.5, -0.5, volts.shape[1] - 0.5, color="white", linewidth=1)
    if len(names := found.outputs) <= _MOST_NAMES:
        ax.set_xticks(range(len(names)), map(plain, names), rotation=90 if sum(map(len, names)) > 40 else 0)
    cut = f", the first {len(volts)}" if len(volts) < len(found) else ""
    ax.set(xlabel="output", ylabel=f"equilibrium (growing modes){cut}")


def branches(found: Branches, node: str | None = None, *, ax: Axes | None = None) -> Figure:
    """A bifurcation diagram of one `node`, or of the first few outputs. Unstable stretches are dashed."""
    if node is None and ax is None and len(found.outputs) > 1:
        figure = panel_figure([partial(branches, found, name) for name in found.outputs[:4]], "")
        some = f"4 of {len(found.outputs):,} outputs; " * (len(found.outputs) > 4)
        figure.suptitle(some + _extent(found), fontsize="medium")
        for other in figure.axes:
            other.set_title("")
        for other in figure.axes[:-1]:
            other.get_legend().remove()  # type: ignore[union-attr]
        return figure
    node, ax = node or found.outputs[0], axes_or_new(ax, (6.4, 4.6))
    if found.branches and node not in (names := found.branches[0].nodes):
        raise InputError(f'there is no node "{node}". {suggest(node, names)}', field="node")
    handles = {}
    for kind, style in (("unstable", {"color": COLORS[7], "linestyle": "--", "linewidth": 1}), ("stable", {})):
        points = [np.zeros((2, 0))]
        for branch in found.branches:
            shown = branch.stable == (kind == "stable")
            both, y = np.where(shown, [branch.values, branch.nodes[node]], np.nan), branch.nodes[node]
            # Arcs meet at one value of the parameter. If they differ there, they are two branches.
            apart = (np.diff(branch.values) == 0) & (abs(np.diff(y)) > 1e-3 * abs(y).max())
            points += [np.array([broken(row, apart) for row in both]), np.full((2, 1), np.nan)]
        if np.isfinite(line := np.hstack(points)).any():
            handles[kind] = ax.plot(*line, **{"color": COLORS[0], "linewidth": 2} | style)[0]  # type: ignore[arg-type]
    if found.run:
        gains, y = found.run[0], found.run[1][node]
        smooth = not (abs(np.diff(y)) > 0.1 * np.ptp(y)).any()  # or its line would seem to join the branches
        handles["the run"] = ax.plot(gains, y, "-" if smooth else ".", color=COLORS[4], linewidth=1.2, markersize=3)[0]
    for kind, (marker, color) in _MARKS.items():
        if marked := [(point.value, point.nodes[node]) for point in found.bifurcations if point.kind == kind]:
            handles[kind] = ax.plot(*np.transpose(marked), marker, color=color, markersize=5, zorder=3)[0]
    low, high = found.between
    if found.critical_gain and low < found.critical_gain < high:
        handles["critical gain"] = ax.axvline(found.critical_gain, color=COLORS[6], linestyle=":", linewidth=0.8)
    ax.set(xscale="log" if 0 < 20 * low <= high else "linear", xlim=(low, high))
    label_axis(ax.xaxis, found.over)
    label_axis(ax.yaxis, node, "V")
    caption(ax, [_extent(found)])
    legend(ax, list(handles.values()), list(handles), ncols=3, **_BELOW)
    return figure_of(ax)


def _extent(found: Branches) -> str:
    count = len(found.branches)
    return f"{count:,} branch{'es' * (count != 1)}" + ("" if found.complete else " found, and others may be missing")


def basins(found: Basins, *, ax: Axes | None = None) -> Figure:
    """The plane of starts, coloured by the answer that each reaches."""
    ax, count = axes_or_new(ax, (8.2, 4.6)), len(found.answers)
    colors = class_colors(count)
    mesh: dict[str, Any] = {"cmap": ListedColormap(colors), "vmin": -0.5, "vmax": count - 0.5, "rasterized": True}
    ax.pcolormesh(found.x, found.y, found.reached, **mesh)
    ax.set_box_aspect(1)
    for axis, name in zip((ax.xaxis, ax.yaxis), found.nodes, strict=True):
        label_axis(axis, f"{name} at the start", "V")
    shares = zip(found.answers, found.shares, strict=True)
    names = [f"{share:.0%}: {textwrap.shorten(answer, 48, placeholder=' ...')}" for answer, share in shares]
    handles: list[Patch | Line2D] = [Patch(color=color) for color in colors]
    legend(ax, handles, names, loc="upper left", bbox_to_anchor=(1.02, 1))
    return figure_of(ax)
