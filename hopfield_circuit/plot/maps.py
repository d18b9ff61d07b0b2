"""A self-organising map: its lattice among the inputs, and its U-matrix."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from hopfield_circuit.networks.kohonen import Kohonen, MapDecoder
from hopfield_circuit.networks.tables import as_labels
from hopfield_circuit.plot.panels import class_colors, split
from hopfield_circuit.plot.style import COLORS, axes_or_new, caption, figure_of, legend, round_ticks
from hopfield_circuit.problems.encoding import Answers

_MOST_POINTS = 3000


def kohonen_map(network: Kohonen, *, ax: Axes | None = None) -> Figure:
    """The units' weights, joined as on the lattice, among the inputs. Over two features, in the principal plane."""
    ax, network = axes_or_new(ax), network.trained()
    weights = network.unit_weights
    x = weights[:0] if network.inputs is None else network.rows[:_MOST_POINTS]
    plane, names = np.eye(2, x.shape[1]), ("x1", "x2" if x.shape[1] == 2 else "")
    if x.shape[1] > 2:
        both = np.vstack([x, weights, weights[:1]])
        plane = np.linalg.svd(both - both.mean(axis=0), full_matrices=False)[2][:2]
        names = ("first component", "second component")
    labels = np.array(as_labels([""] * len(x) if network.labels is None else network.labels)[: len(x)])
    classes = np.unique(labels).tolist()
    colors = class_colors(len(classes))
    handles = [
        ax.plot(*(x[labels == name] @ plane.T).T, ".", color=color, markersize=3, alpha=0.7)[0]
        for name, color in zip(classes, colors, strict=True)
    ]
    if 1 < len(classes) <= 10:
        legend(ax, handles, classes, fontsize="x-small", ncols=1 + len(classes) // 6, handletextpad=0, frameon=True)
    places = (weights @ plane.T).reshape(*network.lattice, 2)
    for axis, side in enumerate(network.lattice):
        lines: Any = np.moveaxis(places, axis, -2).reshape(-1, side, 2)
        ax.add_collection(LineCollection(lines, colors=COLORS[6], linewidths=0.6, zorder=3))
    ax.plot(*places.reshape(-1, 2).T, ".", color=COLORS[6], markersize=2.5)
    ax.set(xlabel=names[0], ylabel=names[1])
    some = f"the first {len(x):,} inputs" * (len(x) == _MOST_POINTS < len(network.rows))
    caption(ax, [f"map of {' × '.join(map(str, network.lattice))} units", some])
    return figure_of(ax)


def u_matrix(network: Kohonen, *, ax: Axes | None = None) -> Figure:
    """Each unit's mean distance from its neighbours. A lattice of three or more sides is shown slice under slice."""
    ax, gaps = axes_or_new(ax), network.u_matrix()
    if gaps.ndim == 1:
        ax.plot(gaps, ".-", color=COLORS[0])
        ax.set(xlabel="unit", ylim=(0, None))
    else:
        image = ax.imshow(gaps.reshape(-1, gaps.shape[-1]), cmap="bone_r", interpolation="nearest")
        for edge in range(gaps.shape[-2], gaps.size // gaps.shape[-1], gaps.shape[-2]):
            ax.axhline(edge - 0.5, color=COLORS[1])
        figure_of(ax).colorbar(image, cax=ax.inset_axes((1.04, 0.0, 0.05, 1.0)))
        round_ticks(ax.yaxis, 4, integer=True)
    round_ticks(ax.xaxis, 4, integer=True)
    ax.set_title("U-matrix: distance\nto neighbours", fontsize="small")
    return figure_of(ax)


def draw(ax: Axes, decoder: MapDecoder, answers: Answers, run: int) -> None:
    """The map beside its U-matrix."""
    left, right = split(ax, (3, 2), 0.14)
    kohonen_map(decoder.network, ax=left)
    u_matrix(decoder.network, ax=right)
