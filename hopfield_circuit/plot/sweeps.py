"""Pictures of a sweep: curves with error bands, heat maps, and histograms."""

from __future__ import annotations

import itertools
import json
import textwrap
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from hopfield_circuit.errors import InputError
from hopfield_circuit.plot.pictures import histogram
from hopfield_circuit.plot.style import COLORS, axes_or_new, figure_of, label_axis, legend, new_figure, plain
from hopfield_circuit.plot.sweep_axes import Grid, is_rate

if TYPE_CHECKING:
    from xarray import Dataset

_MOST_CURVES = 8


def sweep(dataset: Dataset, measure: str | None = None) -> Figure:
    """The pictures that suit a sweep, or one `measure` of it. Dimensions that are not shown are held at the best point."""
    grid = Grid(dataset)
    measures = [grid.checked(measure)] if measure else grid.leading_measures()
    first, panels = measures[0], list[Callable[..., object]]()
    if grid.dims:
        panels += [partial(curves, dataset, first)]
        panels += [partial(heat_map, dataset, first)] if len(grid.planar) >= 2 else []
        panels += [partial(curves, dataset, name) for name in measures[1:]]
    spreads = [
        name for name in (("objective", "success_rate") if not measure else ()) if grid.samples(name) is not None
    ]
    spreads += [name for name in measures if grid.samples(name) is not None and name not in spreads]
    panels = panels[: 3 if spreads else 4] + [partial(distribution, dataset, name) for name in spreads]
    panels = panels[: 4 if not grid.dims else min(len(panels) - len(spreads) + 1, 4)] or [
        partial(curves, dataset, first)
    ]
    figure, _ = new_figure(*((2, 2) if len(panels) == 4 else (1, len(panels))))
    for draw, ax in zip(panels, list(figure.axes), strict=True):
        draw(ax=ax)
    if title := dataset.attrs.get("title"):
        figure.suptitle(plain(textwrap.shorten(title, 60 * min(len(panels), 2), placeholder=" ...")))
    return figure


def curves(
    dataset: Dataset, measure: str | None = None, x: str | None = None, by: str | None = None, *, ax: Axes | None = None
) -> Figure:
    """`measure` against the axis `x`, with a curve for each value of `by`.

    The band is the 95% interval of a rate, and one standard deviation of any other measure. Random samples are dots.
    """
    grid, ax = Grid(dataset), axes_or_new(ax)
    measure = grid.checked(measure)
    x, by = grid.choose(x, by)
    along, across = grid.dim_of(x), grid.dim_of(by)
    apart = [dim for dim in ("direction", across) if dim in grid.dims and dim != along]
    held = grid.held([along, *apart])
    places = grid.place_along(ax.xaxis, x)
    order = np.arange(len(places)) if along == dataset.attrs.get("carried") else np.argsort(places, kind="stable")
    picks = {dim: np.unique(np.linspace(0, dataset.sizes[dim] - 1, _MOST_CURVES).round().astype(int)) for dim in apart}
    handles, names, shown = [], [], []
    for number, chosen in enumerate(itertools.product(*picks.values())):
        at = dict(zip(picks, chosen, strict=True))
        y, low, high = (np.ravel(values)[order] for values in grid.band(measure, held | at))
        falling = at.get("direction") == 1
        color = COLORS[(list(picks[across]).index(at[across]) if across in at else number) % len(COLORS)]
        dots, few = grid.is_random(along), len(y) <= 40
        line = "" if dots else "--" if falling else "-"
        marker = "." if dots else ("v" if falling else "^" if "direction" in at else "o") if few else ""
        handles += ax.plot(places[order], y, line + marker, color=color, markersize=4, rasterized=len(y) > 5000)
        if not dots and len(y) > 1:
            ax.fill_between(places[order], low, high, color=color, alpha=0.15, linewidth=0, rasterized=len(y) > 5000)
        elif len(y) <= 200:
            ax.vlines(places[order], low, high, color=color, alpha=0.3)
        names.append(", ".join(grid.value(by if dim == across else dim, index) for dim, index in at.items()))
        shown.append(y)
    if is_rate(measure):
        ax.set_ylim(-0.03, 1.03)
    elif _spans_decades(np.concatenate(shown)) and measure.endswith(("_solution", "_time", "power")):
        ax.set_yscale("log")
    grid.label(ax.xaxis, x)
    grid.label(ax.yaxis, measure)
    if not np.isfinite(shown).any():
        ax.text(0.5, 0.5, "no finite value", ha="center", transform=ax.transAxes)
    if len(handles) > 1:
        title = plain(grid.words(by)) if across in apart and across != "direction" else None
        legend(ax, handles, names, title=title, title_fontsize="small", ncols=1 + (len(handles) > 8))
    ax.set_title(plain(grid.caption(held)), fontsize="small")
    return figure_of(ax)


def _spans_decades(values: np.ndarray) -> bool:
    values = values[np.isfinite(values)]
    return bool(len(values) and values.min() > 0 and values.max() > 20 * values.min())


def heat_map(
    dataset: Dataset, measure: str | None = None, x: str | None = None, y: str | None = None, *, ax: Axes | None = None
) -> Figure:
    """`measure` in colour over the axes `x` and `y`, with a star at the best point. Grey cells have no finite value."""
    grid, ax = Grid(dataset), axes_or_new(ax)
    measure = grid.checked(measure)
    x, y = grid.choose(x, y)
    if x is None or y is None:
        raise InputError("a heat map needs a sweep over two axes. Draw curves instead.")
    dims = [grid.dim_of(y), grid.dim_of(x)]
    held = grid.held(dims)
    values = np.ma.masked_invalid(dataset[measure].isel(held).transpose(*dims).values)
    rows, columns = (grid.cells_along(axis, name) for axis, name in ((ax.yaxis, y), (ax.xaxis, x)))
    logarithmic = not is_rate(measure) and _spans_decades(values.compressed())
    scale: dict[str, Any] = {"vmin": 0, "vmax": 1} if is_rate(measure) else {"norm": LogNorm()} if logarithmic else {}
    colors = colormaps["viridis"].with_extremes(bad="0.85")
    edges = [np.arange(len(order) + 1) - 0.5 for order in (columns, rows)]
    mesh = ax.pcolormesh(*edges, values[np.ix_(rows, columns)], cmap=colors, rasterized=True, **scale)
    grid.label(figure_of(ax).colorbar(mesh, ax=ax).ax.yaxis, measure)
    if (
        "best" in dataset.attrs
        and all(dim in (best := json.loads(dataset.attrs["best"])) for dim in dims)
        and grid.whole
    ):
        star = [np.flatnonzero(order == best[dim]) for order, dim in zip((columns, rows), dims[::-1], strict=True)]
        ax.plot(*star, "*", color="white", markeredgecolor="black", markersize=13)
    ax.set_title(plain(grid.caption(held)), fontsize="small")
    return figure_of(ax)


def distribution(dataset: Dataset, measure: str | None = None, *, ax: Axes | None = None) -> Figure:
    """A histogram of `measure` over the runs, chips or random samples at the best point. Use ``sel`` for another."""
    grid, ax = Grid(dataset), axes_or_new(ax)
    measure = grid.checked(measure or ("objective" if "objective" in dataset else None))
    if (found := grid.samples(measure)) is None:
        raise InputError(f'the sweep kept no single values of "{measure}". Give it several runs, and keep: runs.')
    values, counted, held = found
    if is_rate(measure):
        ax.stairs(*np.histogram(values, np.linspace(-0.025, 1.025, 22)), fill=True, color=COLORS[0])
        ax.xaxis.set_major_formatter(PercentFormatter(1))
        ax.set_xlabel("success rate")
    else:
        histogram(ax, values, grid.words(measure), grid.unit(measure))
    label_axis(ax.yaxis, counted)
    ax.set_title(plain(grid.caption(held)), fontsize="small")
    return figure_of(ax)
