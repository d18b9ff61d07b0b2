"""The answer to a problem of the energy builder, drawn as what its variables and constraints show it to be."""

from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.patches import Rectangle

from hopfield_circuit.circuit import Array, IntArray
from hopfield_circuit.plot.graphs import graph
from hopfield_circuit.plot.panels import class_colors, stacked
from hopfield_circuit.plot.style import COLORS, caption, color_bar, label_axis, legend_below, round_ticks
from hopfield_circuit.plot.values import draw_values
from hopfield_circuit.problems.encoding import Answers
from hopfield_circuit.problems.energy.model import EnergyDecoder
from hopfield_circuit.problems.energy.rows import stack
from hopfield_circuit.setups.closeups.readings import names_in

_MOST_ENTRIES = 200_000  # of the constraints, up to which they are looked through
_MOST_WRITTEN, _MOST_LIMITS = 16, 6
_ORDINALS = ("first", "second", "third")


class _Answer:
    """One run's values `x`, and the structure of the problem."""

    def __init__(self, decoder: EnergyDecoder, x: Array) -> None:
        self.decoder, self.flat, domain = decoder, x, decoder.domain
        self.block = max(domain.blocks, key=lambda block: block.lower.size)
        first, size = domain.first[self.block], self.block.lower.size
        self.own = slice(first, first + size)
        self.x = x[self.own].reshape(self.block.lower.shape).squeeze() > 0.5
        self.costs = (decoder.objective.linear * (1 if decoder.sense == "min" else -1))[self.own].reshape(self.x.shape)

    @cached_property
    def counts(self) -> list[tuple[IntArray, bool]]:
        """Each constraint that counts ones within the main block: its cells ``(members, axes)``, and whether it is
        "exactly one"."""
        rows, found = self.decoder.rows, []
        for row in np.flatnonzero(rows.signs) if rows.B.nnz <= _MOST_ENTRIES else ():
            units = rows.B.indices[rows.B.indptr[row] : rows.B.indptr[row + 1]]
            units = units[(units >= self.own.start) & (units < self.own.stop)] - self.own.start
            if len(units) > 1:
                found.append((np.column_stack(np.unravel_index(units, self.x.shape)), bool(rows.one_hot[row])))
        return found

    def picks_along(self, axis: int) -> bool:
        """Whether exactly one is chosen along `axis`, in every line of the block."""
        lines = {
            tuple(np.delete(cells[0], axis))
            for cells, exact in self.counts
            if exact and len(cells) == self.x.shape[axis] and not np.ptp(np.delete(cells, axis, 1), axis=0).any()
        }
        return len(lines) == self.x.size // self.x.shape[axis]

    @cached_property
    def products(self) -> IntArray:
        """The pairs of cells that the objective multiplies, ``(pairs, 2, axes)``."""
        matrix = self.decoder.objective.off_diagonal
        pairs = np.zeros((0, 2), int) if matrix is None else np.column_stack(matrix[self.own, self.own].nonzero())
        return np.stack(np.unravel_index(pairs[pairs[:, 0] < pairs[:, 1]], self.x.shape), axis=-1)


def draw(ax: Axes, decoder: EnergyDecoder, answers: Answers, run: int) -> None:
    """The first picture that fits. Any problem can be drawn as its variables' values."""
    answer, blocks = _Answer(decoder, np.ravel(answers.solution[run])), decoder.domain.blocks
    pictures = _BY_AXES.get(answer.x.ndim, ()) if answer.block.binary else ()
    note = next((note for picture in pictures if (note := picture(ax, answer)) is not None), None)
    notes = [note or "", f"only {answer.block.name} is drawn" * (note is not None and len(blocks) > 1)]
    if note is None:
        draw_values(ax, answer.flat, names_in(decoder.domain))
    has_objective = decoder.objective.linear.any() or not decoder.objective.is_linear
    verdict = f"objective {answers.objective[run]:.10g}" if has_objective else "every constraint is met"
    valid = f"{answers.valid.sum():,} of {len(answers.valid):,} runs valid"
    caption(ax, [verdict if answers.valid[run] else "this breaks a constraint", valid, *notes])


def _colouring(ax: Axes, answer: _Answer) -> str | None:
    """Each node takes one colour, and pairs of nodes are tied together colour by colour."""
    for axis in (1, 0):
        count, n = answer.x.shape[axis], answer.x.shape[1 - axis]
        across = [cells for cells, _ in answer.counts if np.ptp(cells[:, 1 - axis])]
        tied = [cells for cells in across if len(cells) < n or n == 2] + list(answer.products[:_MOST_ENTRIES])
        if not answer.picks_along(axis) or not tied or any(np.ptp(cells[:, axis]) for cells in tied):
            continue
        edges = np.unique([pair for cells in tied for pair in combinations(sorted(cells[:, 1 - axis]), 2)], axis=0)
        classes = np.where(answer.x.sum(axis=axis) == 1, answer.x.argmax(axis=axis), count)
        kinds = [(f"colour {k}", to_hex(color)) for k, color in enumerate(class_colors(count))] + [("none", "0.9")]
        same = (classes[edges[:, 0]] == classes[edges[:, 1]]).astype(int)
        return graph(ax, edges, classes, kinds, same, [("", "0.6"), ("ends alike", "black")])
    return None


def _board(ax: Axes, answer: _Answer) -> str | None:
    """Pieces that must keep off each other's slants: queens if those are whole diagonals."""
    groups = [cells for cells, _ in answer.counts] + list(answer.products[:_MOST_ENTRIES])
    slanted = [cells - cells[0] for cells in groups if np.ptp(cells, axis=0).all()]
    diagonal = [(abs(cells[:, 0]) == abs(cells[:, 1])).all() for cells in slanted]
    knights = [len(cells) == 2 and abs(cells[1]).prod() == 2 for cells in slanted]
    if not slanted or not (all(diagonal) or all(knights)):
        return None
    straight = any(not np.ptp(cells, axis=0).all() for cells in groups)
    reach = max(abs(cells).max() for cells in slanted)
    piece = "♞" if all(knights) else "♚" if reach == 1 and max(answer.x.shape) > 2 else "♛" if straight else "♝"
    ax.imshow(np.indices(answer.x.shape).sum(axis=0) % 2, cmap="Blues", vmin=-0.25, vmax=2.6, interpolation="nearest")
    size = min(36.0, 190 / max(answer.x.shape))
    for row, column in np.argwhere(answer.x)[:2000]:
        ax.text(column, row, piece, ha="center", va="center", fontsize=size, fontfamily="DejaVu Sans")
    _name_axes(ax, answer)
    return f"{answer.x.sum():,} pieces"


def _table(ax: Axes, answer: _Answer) -> str:
    """An assignment: what each cell adds to the objective, with those chosen framed."""
    x, costs = answer.x, answer.costs
    _name_axes(ax, answer)
    style: dict[str, Any] = {
        "interpolation": "nearest",
        "aspect": "equal" if max(x.shape) < 3 * min(x.shape) else "auto",
    }
    if not np.ptp(costs):
        ax.imshow(x, cmap="Blues", vmin=-0.1, vmax=1.2, **style)
        if max(x.shape) <= 40:
            ax.hlines(np.arange(1, x.shape[0]) - 0.5, -0.5, x.shape[1] - 0.5, color="white")
            ax.vlines(np.arange(1, x.shape[1]) - 0.5, -0.5, x.shape[0] - 0.5, color="white")
        return "dark cells are 1"
    word = "cost" if answer.decoder.sense == "min" else "value"
    if written := max(x.shape) <= _MOST_WRITTEN:
        ax.imshow(
            costs, cmap="Blues", vmin=costs.min() - 0.1 * np.ptp(costs), vmax=costs.max() + np.ptp(costs), **style
        )
        for (row, column), cost in np.ndenumerate(costs):
            font = {"fontweight": "bold" if x[row, column] else "normal", "fontsize": min(13, 95 / max(x.shape))}
            ax.text(column, row, f"{cost + 0.0:.4g}", ha="center", va="center", **font)
    else:
        color_bar(ax, ax.imshow(costs, cmap="Blues", **style), word)
    for row, column in np.argwhere(x)[:2000]:
        corner = (column - 0.45, row - 0.45)
        ax.add_patch(Rectangle(corner, 0.9, 0.9, fill=False, color=COLORS[1], linewidth=2.5 if written else 1.2))
    return f"the chosen {word}s are framed"


def _digits(ax: Axes, answer: _Answer) -> str | None:
    """A Latin square, a sudoku or a roster: each cell picks one of the last axis."""
    axis = next((axis for axis in (2, 0, 1) if answer.picks_along(axis)), None)
    if axis is None or max((picked := answer.x.argmax(axis=axis)).shape) > 2 * _MOST_WRITTEN:
        return None
    single = answer.x.sum(axis=axis) == 1
    colors = np.array([*class_colors(answer.x.shape[axis]), "white"], object)[np.where(single, picked, -1)]
    for (row, column), index in np.ndenumerate(picked):
        ax.add_patch(Rectangle((column - 0.48, row - 0.48), 0.96, 0.96, color=colors[row, column], alpha=0.3, lw=0))
        text = str(index) if single[row, column] else "?"
        ax.text(column, row, text, ha="center", va="center", fontsize=min(13, 130 / max(picked.shape)))
    ax.set(xlim=(-0.5, picked.shape[1] - 0.5), ylim=(picked.shape[0] - 0.5, -0.5), aspect="equal")
    _name_axes(ax, answer, [k for k in range(3) if k != axis])
    return f"each cell holds the {_ORDINALS[axis]} index at which {answer.block.name} is 1"


def _name_axes(ax: Axes, answer: _Answer, axes: Any = (0, 1)) -> None:
    for axis, k in zip((ax.yaxis, ax.xaxis), axes, strict=True):
        label_axis(axis, f"{_ORDINALS[k]} index of {answer.block.name}")
        round_ticks(axis, 12, integer=True)
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)


def _subset(ax: Axes, answer: _Answer) -> str | None:
    """Nodes that constraints or products tie in pairs, as in a cover, an independent set or a bisection."""
    pairs = [cells[:, 0] for cells, _ in answer.counts if len(cells) == 2]
    edges = np.unique(np.sort(pairs), axis=0) if len(pairs) > 1 else answer.products[..., 0]
    if not len(edges):
        return None
    kinds, lines = [("0", "0.85"), ("1", COLORS[0])], [("in a constraint" if len(pairs) > 1 else "multiplied", "0.6")]
    return graph(ax, edges, answer.x.astype(int), kinds, np.zeros(len(edges), int), lines)


def _knapsack(ax: Axes, answer: _Answer) -> str | None:
    """Items with their values, above a bar for each limit on their weights that the chosen ones fill."""
    decoder, x = answer.decoder, answer.x
    B, limits, equal, _ = stack(decoder.constraints, decoder.domain)
    if len(decoder.domain.blocks) > 1 or not 0 < len(limits) <= 2 * _MOST_LIMITS:
        return None
    weights = B.toarray()
    signs = np.where((weights <= 0).all(axis=1), -1, 1)
    weights, limits = weights * signs[:, None], limits * signs
    if (weights < 0).any() or not any(len(np.unique(row[row > 0])) > 1 for row in weights):
        return None
    shown = min(len(limits), _MOST_LIMITS)
    items, *bars = stacked(ax, (3.4, *[0.7] * shown), 0.17 if shown < 3 else 0.1)
    colors, valued = np.where(x, COLORS[0], "0.8"), np.ptp(answer.costs) > 0
    if valued and len(limits) == 1:
        items.scatter(weights[0], answer.costs, s=260 if len(x) <= 40 else 14, c=colors, edgecolors="white")
        for item in range(len(x) if len(x) <= 40 else 0):
            ink = "white" if x[item] else "black"
            place = (weights[0, item], answer.costs[item], str(item))
            items.text(*place, ha="center", va="center_baseline", color=ink, fontsize="small")
        items.update_datalim([(0, 0)])
        items.margins(0.08)
        label_axis(items.xaxis, "weight")
    else:
        items.bar(np.arange(len(x)), answer.costs if valued else weights[0], color=colors)
        items.set_xlabel("item")
        round_ticks(items.xaxis, 12, integer=True)
    label_axis(items.yaxis, "weight" if not valued else "value" if decoder.sense == "max" else "cost")
    for row, bar in enumerate(bars):
        relation = "exactly" if equal[row] else "at most" if signs[row] > 0 else "at least"
        _load(bar, weights[row] * x, limits[row], f"{weights[row] @ x:.6g} of {relation} {limits[row] + 0.0:.6g}")
    handles = [Rectangle((0, 0), 1, 1, color=color) for color in (COLORS[0], "0.8")]
    legend_below(ax, handles, ["chosen", "left out"])
    return "items count from 0" + f"; the first {shown} of {len(limits)} limits" * (shown < len(limits))


def _load(ax: Axes, weights: Array, limit: float, words: str) -> None:
    items = np.flatnonzero(weights)
    reach, left = max(weights.sum(), limit) or 1.0, np.cumsum(weights[items]) - weights[items]
    ax.barh(0, weights[items], left=left, color=COLORS[0], edgecolor="white", linewidth=1 if len(items) < 60 else 0)
    for item, start in zip(items, left, strict=True):
        if weights[item] > 0.04 * reach:
            ax.text(start + weights[item] / 2, 0, str(item), ha="center", va="center", color="white", fontsize="small")
    ax.axvline(limit, color=COLORS[1], linewidth=2)
    ax.set(xlim=(0, 1.03 * reach), ylim=(-0.55, 0.55))
    ax.set_axis_off()
    ax.set_title(f"weight {words}", fontsize="small", loc="left", pad=2)


#: For a block of so many axes. Each draws and returns a note, or returns None if the problem is not of its shape.
_BY_AXES: dict[int, Sequence[Callable[[Axes, _Answer], str | None]]] = {
    1: (_knapsack, _subset),
    2: (_colouring, _board, _table),
    3: (_digits,),
}
