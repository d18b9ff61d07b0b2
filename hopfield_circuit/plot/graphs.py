"""Answers that live on a graph: cuts, spins, colourings and chosen sets of nodes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgba_array
from matplotlib.lines import Line2D
from scipy import sparse
from scipy.sparse.csgraph import shortest_path

from hopfield_circuit.circuit import Array, IntArray
from hopfield_circuit.plot.style import COLORS, caption, legend_below, round_ticks
from hopfield_circuit.problems.encoding import Answers
from hopfield_circuit.setups.closeups.readings import is_cut

_MOST_PLACED, _MOST_NUMBERED, _CELLS = 150, 64, 200
Kind = tuple[str, str]  # a name and a colour


def spins(ax: Axes, decoder: Any, answers: Answers, run: int) -> None:
    """A cut with the edges that cross it; or any other binary quadratic model, with the couplings that it defies."""
    couplings = sparse.triu(decoder.quadratic, 1, format="coo")
    couplings.eliminate_zeros()
    edges, weights, on = np.column_stack(couplings.coords), couplings.data, answers.solution[run] > 0
    apart, value = on[edges[:, 0]] != on[edges[:, 1]], answers.objective[run]
    if is_cut(decoder):
        kinds = [("one side", COLORS[0]), ("the other", COLORS[4])]
        lines, marked = [("not cut", "0.75"), ("cut", COLORS[1])], apart
        verdict = f"a cut of {value:.10g}, with {apart.sum():,} of {len(edges):,} edges"
    elif decoder.off:
        kinds = [("spin −1", COLORS[4]), ("spin +1", COLORS[0])]
        lines, marked = [("coupling satisfied", "0.75"), ("frustrated", COLORS[1])], apart != (weights > 0)
        verdict = f"energy {value:.10g}, with {marked.sum():,} of {len(edges):,} couplings frustrated"
    else:
        kinds = [("0", "0.85"), ("1", COLORS[0])]
        lines, marked = [("a term that is 0", "0.75"), ("a term that counts", COLORS[1])], on[edges].all(axis=1)
        verdict = f"objective {value:.10g}, with {on.sum():,} of {len(on):,} variables at 1"
    caption(ax, [verdict, graph(ax, edges, on.astype(int), kinds, marked.astype(int), lines, abs(weights))])


def graph(
    ax: Axes,
    edges: IntArray,
    classes: IntArray,
    kinds: Sequence[Kind],
    marks: IntArray,
    lines: Sequence[Kind],
    weights: Array | None = None,
) -> str:
    """Nodes coloured by their `classes` among `kinds`, and `edges` by their `marks` among `lines`. Returns a note.

    A graph that is too large or too dense to untangle becomes its matrix, with the nodes sorted by class.
    """
    n = len(classes)
    fills, strokes = (to_rgba_array([color for _, color in group]) for group in (kinds, lines))
    dots: dict[str, Any] = {"marker": "o", "linestyle": "", "markersize": 8}
    shown = [(Line2D([], [], color=fills[k], **dots), kinds[k][0]) for k in np.unique(classes) if len(kinds) <= 9]
    shown += [(Line2D([], [], color=strokes[k], linewidth=2), lines[k][0]) for k in np.unique(marks) if lines[k][0]]
    if n > _MOST_PLACED or (len(edges) > 4 * n and n > 20):
        note = _matrix(ax, edges, classes, fills, strokes[marks])
    else:
        note = _placed(ax, edges, fills[classes], strokes[marks], marks, weights, classes)
    legend_below(ax, [handle for handle, _ in shown], [name for _, name in shown])
    return note


def _placed(
    ax: Axes, edges: IntArray, fills: Array, strokes: Array, marks: IntArray, weights: Array | None, classes: IntArray
) -> str:
    n, order = len(fills), np.argsort(marks, kind="stable")
    places = _on_a_circle(classes) if len(edges) > 3 * n else _untangled(edges, n)
    unequal = weights is not None and len(weights) > 0 and np.ptp(weights) > 0
    widths = 0.5 + 2.5 * weights / weights.max() if weights is not None and unequal else np.full(len(edges), 1.6)
    widths = widths * min(1.0, 4.5 / np.sqrt(n))
    ax.add_collection(LineCollection(list(places[edges[order]]), colors=strokes[order], linewidths=widths[order]))
    size = min(20.0, 85 / np.sqrt(n)) if n <= _MOST_NUMBERED else 70 / np.sqrt(n)
    ax.scatter(places[:, 0], places[:, 1], s=size**2, c=fills, edgecolors="white", zorder=3, clip_on=False)
    for node, (x, y) in enumerate(places if n <= _MOST_NUMBERED else ()):
        ink = "black" if fills[node, :3] @ [0.3, 0.6, 0.1] > 0.5 else "white"
        ax.text(x, y, str(node), ha="center", va="center_baseline", color=ink, fontsize=0.52 * size)
    ax.margins(0.07)
    ax.set_aspect("equal", "datalim")
    ax.set_axis_off()
    return "; ".join(["nodes count from 0"] * (n <= _MOST_NUMBERED) + ["heavier edges are thicker"] * int(unequal))


def _on_a_circle(classes: IntArray) -> Array:
    """Each class on an arc of its own."""
    order = np.argsort(classes, kind="stable")
    steps = np.cumsum(1 + (np.diff(classes[order], prepend=-1) != 0))
    angles = np.pi / 2 + 2 * np.pi * (steps[np.argsort(order)] - 1) / steps[-1]
    return np.column_stack([np.cos(angles), np.sin(angles)])


def _untangled(edges: IntArray, n: int) -> Array:
    """Places whose distances best match those along the edges, by stress majorisation from a few fixed starts."""
    hops = shortest_path(sparse.coo_array((np.ones(len(edges)), tuple(edges.T)), (n, n)).tocsr(), directed=False)
    hops = np.where(np.isfinite(hops), hops, 1 + 0.4 * hops[np.isfinite(hops)].max())
    weights = (1 - np.eye(n)) / np.maximum(hops, 1) ** 2
    inverse = np.linalg.pinv(np.diag(weights.sum(axis=1)) - weights)
    places = np.random.default_rng(0).normal(size=(int(np.clip(300 // n, 2, 12)), n, 2))
    for _ in range(200):
        points = places[..., 0] + 1j * places[..., 1]
        apart = abs(points[:, :, None] - points[:, None])
        pulls = weights * hops / np.maximum(apart, 1e-9)
        places = inverse @ (pulls.sum(axis=2)[..., None] * places - pulls @ places)
    best = places[(weights * (apart - hops) ** 2).sum(axis=(1, 2)).argmin()]
    return _off_the_edges(best @ np.linalg.eigh(best.T @ best)[1][:, ::-1], edges)


def _off_the_edges(places: Array, edges: IntArray) -> Array:
    """An edge that runs through a third node reads as two. So such nodes and edges are pushed apart."""
    z, (a, b) = places @ [1, 1j], edges.T
    for _ in range(40):
        seen = (z[:, None] - z[a]) / (z[b] - z[a] + 1e-9)  # along each edge, and across it
        across = seen.imag * abs(z[b] - z[a])
        near = np.maximum(0.22 - abs(across), 0) * (abs(seen.real - 0.5) < 0.45)
        push = 0.3 * near * np.where(across < 0, -1j, 1j) * np.exp(1j * np.angle(z[b] - z[a]))
        z += push.sum(axis=1)
        np.subtract.at(z, edges, push.sum(axis=0)[:, None] / 2)
    return np.column_stack([z.real, z.imag])


def _matrix(ax: Axes, edges: IntArray, classes: IntArray, fills: Array, strokes: Array) -> str:
    n, cells = len(classes), min(len(classes), _CELLS)
    order = np.argsort(classes, kind="stable")
    rows, columns = (np.argsort(order)[np.vstack([edges, edges[:, ::-1]])] * cells // n).T
    counts = np.bincount(flat := rows * cells + columns, minlength=cells**2)
    image = [np.bincount(flat, np.tile(channel, 2), cells**2) / np.maximum(counts, 1) for channel in strokes.T[:3]]
    image.append(np.minimum(counts / np.quantile(counts[counts > 0], 0.9) if len(edges) else counts * 1.0, 1.0))
    style: dict[str, Any] = {"interpolation": "nearest"}
    ax.imshow(np.stack(image, -1).reshape(cells, cells, 4).clip(0, 1), extent=(0, n, n, 0), **style)
    strip = fills[classes[order][np.arange(cells) * n // cells]]
    ax.imshow(strip[None], extent=(0, n, -0.01 * n, -0.04 * n), **style)
    ax.imshow(strip[:, None], extent=(-0.04 * n, -0.01 * n, n, 0), **style)
    ax.set(xlim=(-0.04 * n, n), ylim=(n, -0.04 * n), ylabel="nodes, sorted by colour", xticks=[])
    round_ticks(ax.yaxis, 5, integer=True)
    ax.spines[:].set_visible(False)
    return "each cell is an edge" if cells == n else f"each cell holds the edges between about {n / cells:.2g} nodes"
