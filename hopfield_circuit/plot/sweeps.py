"""Pictures of a sweep: curves with error bands, heat maps, and histograms."""

import itertools
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from hopfield_circuit.display import counted, in_units
from hopfield_circuit.errors import InputError
from hopfield_circuit.hints import Dataset
from hopfield_circuit.plot.growth import run_lengths, scaling
from hopfield_circuit.plot.pictures import distinct, histogram
from hopfield_circuit.plot.states import bits, broken, jumps, plane, with_code
from hopfield_circuit.plot.style import (
    COLORS,
    axes_or_new,
    caption,
    figure_of,
    label_axis,
    legend,
    panel_figure,
    plain,
    round_ticks,
)
from hopfield_circuit.plot.sweep_axes import SweepView, is_rate, spread_places
from hopfield_circuit.sweep.scaling import TIME, family_of, split_settings

_MOST_DOTS, _STRETCHES = 20_000, 1000


def sweep(dataset: Dataset, measure: str | None = None) -> Figure:
    """The pictures that suit a sweep, or one `measure` of it. Dimensions not shown are held at the best point."""
    grid = SweepView(dataset)
    if not measure and grid.dims and "success_rate" not in dataset:
        grid = SweepView(dataset := with_code(dataset, grid.choose(None, None)[0]))
    measures = [grid.checked(measure)] if measure else grid.leading_measures()
    first, panels = measures[0], list[Callable[..., object]]()
    if family_of(dataset) == "instance":
        panels.append(partial(scaling, dataset, measure or (TIME if TIME in dataset else first)))
        if not measure and (split_settings(dataset)[0] or f"{TIME}_by_cutoff" in dataset):
            panels.append(partial(run_lengths, dataset))
        return panel_figure(panels, dataset.attrs.get("title", ""))
    if grid.dims:
        panels += [partial(curves, dataset, first)]
        panels += [partial(heat_map, dataset, first)] if len(grid.planar) >= 2 and grid.dataset[first].size > 4 else []
        nodes = [name for name in grid.measures if dataset[name].attrs.get("kind") == "node"]
        if "bits" in dataset[first].attrs:
            panels.append(partial(bits, grid))
            measures = [name for name in measures if name not in nodes]
        elif len(nodes) == 2 and set(nodes) <= set(measures) and len(grid.planar) == 2 and dataset[first].size <= 9:
            panels = [partial(plane, grid, nodes)]
            measures = [name for name in measures if name not in nodes]
        panels += [partial(curves, dataset, name) for name in measures if name != first]
    wanted = dict.fromkeys(measures if measure else ["objective", "success_rate", *measures])
    wanted.pop("yield", None) if "success_rate" in wanted else None  # both count the same chips
    samples = {name: found[0] for name in wanted if (found := grid.samples(name))}
    spreads = [partial(distribution, dataset, name) for name, values in samples.items() if _uneven(values * 1.0)]
    spreads = spreads[: 1 if grid.dims else 4]
    panels = [*panels[: 4 - len(spreads)], *spreads] or [partial(_one_point, grid, measures)]
    return panel_figure(panels, dataset.attrs.get("title", ""))


def _uneven(values: np.ndarray) -> bool:
    """Whether a histogram would be more than one block, as it is if every chip gives each of a few codes once."""
    counts = np.unique(values[np.isfinite(values)], return_counts=True)[1]
    return distinct(values) > 1 and not (len(counts) > 2 and counts.min() == counts.max() > 1)


def _one_point(grid: SweepView, measures: list[str], ax: Axes) -> None:
    """A sweep of one point whose runs all agree has only figures to show."""
    for row, name in enumerate(measures):
        value = float(grid.dataset[name].values.flat[0])
        ax.text(0.48, -row, plain(grid.words(name)), ha="right")
        ax.text(0.52, -row, f"{value:.1%}" if is_rate(name) else in_units(value, grid.unit(name)), weight="bold")
    ax.plot([0.5, 0.5], [0.7, 0.6 - len(measures)], color="0.8")
    ax.set(xlim=(0, 1), ylim=(-len(measures) - 1, 2))
    ax.set_axis_off()


def curves(
    dataset: Dataset, measure: str | None = None, x: str | None = None, by: str | None = None, *, ax: Axes | None = None
) -> Figure:
    """`measure` against the axis `x`, with a curve for each value of `by`.

    The band is the 95% interval of a measure that has one, and else one standard deviation. Random samples and
    named values are dots, and no line crosses a jump of a voltage or a formula.
    """
    grid, ax = SweepView(dataset), axes_or_new(ax)
    measure = grid.checked(measure)
    x, by = grid.choose(x, by)
    along, across = grid.dim_of(x), grid.dim_of(by)
    apart = [dim for dim in ("direction", across) if dim in grid.dims and dim != along]
    held = grid.held([along, *apart])
    places = grid.place_along(ax.xaxis, x)
    order = np.arange(len(places)) if along == dataset.attrs.get("carried") else np.argsort(places, kind="stable")
    picks = {dim: spread_places(dataset.sizes[dim]) for dim in apart}
    handles, names, shown, unbounded = [], [], [], []
    for number, chosen in enumerate(itertools.product(*picks.values())):
        at = dict(zip(picks, chosen, strict=True))
        y, low, high = (np.ravel(values)[order] for values in grid.band(measure, held | at))
        falling = at.get("direction") == 1
        color = COLORS[(list(picks[across]).index(at[across]) if across in at else number) % len(COLORS)]
        dots, few = grid.is_random(along), len(y) <= 40
        joined = not dots and x is not None and grid.is_continuous(x)
        line = "" if not joined else "--" if falling else "-"
        marker = "." if dots else ("v" if falling else "^" if "direction" in at else "o") if few or not joined else ""
        shown_at = _thinned(y, dots)
        abscissa, y, low, high = (values[shown_at] for values in (places[order], y, low, high))
        style: dict[str, Any] = {"color": color, "markersize": 4, "rasterized": len(y) > 5000}
        if joined and grid.is_state(measure):
            handles += _states(ax, abscissa, y, line, marker, style)
        else:
            handles += ax.plot(abscissa, y, line + marker, **style)
            if joined and len(y) > 1:
                ax.fill_between(abscissa, low, high, color=color, alpha=0.15, linewidth=0)
            elif len(y) <= 200:
                ax.vlines(abscissa, low, high, color=color, alpha=0.3)
        if (open_ended := np.isfinite(low) & np.isnan(high)).any():
            unbounded.append((abscissa[open_ended], low[open_ended], color))
        names.append(", ".join(grid.value(by if dim == across else dim, index) for dim, index in at.items()))
        shown.append(y)
    if is_rate(measure):
        ax.set_ylim(-0.03, 1.03)
    elif _spans_decades(np.concatenate(shown)) and measure.endswith(("_solution", "_time", "power")):
        ax.set_yscale("log")
    elif (
        len(known := (known := np.concatenate(shown))[np.isfinite(known)])
        and 0 < np.ptp(known) < 1e-5 * abs(known).max()
    ):
        ax.set_ylim(*sorted(known[0] * np.array([0.9, 1.1])))  # or the solver's error would fill the picture
    if unbounded:
        top = ax.set_ylim(ax.get_ylim())[1]
        for abscissa, low, color in unbounded:
            ax.vlines(abscissa, np.minimum(low, top), top, color=color, alpha=0.3, linestyles=":")
    grid.label(ax.xaxis, x)
    grid.label(ax.yaxis, measure)
    if grid.is_state(measure) and ax.get_yscale() == "linear" and not np.nan_to_num(np.concatenate(shown) % 1).any():
        round_ticks(ax.yaxis, integer=True)
    if not np.isfinite(np.concatenate(shown)).any():
        ax.text(0.5, 0.5, "no finite value", ha="center", transform=ax.transAxes)
    if len(handles) > 1:
        title = plain(grid.words(by)) if across in apart and across != "direction" else None
        legend(ax, handles, names, title=title, title_fontsize="small", ncols=1 + (len(handles) > 8))
    some = [
        f"{len(kept)} of {dataset.sizes[dim]:,} curves" for dim, kept in picks.items() if len(kept) < dataset.sizes[dim]
    ]
    some += [f"{len(shown[0]):,} of {len(places):,} samples"] * (dots and len(shown[0]) < len(places))
    lost = int(np.isnan(np.concatenate(shown)).sum())
    some += [f"{counted(lost, 'point')} with no finite value left out"] * bool(lost)
    caption(ax, [grid.caption(held), *some, "dotted intervals have no upper end" * bool(unbounded)])
    return figure_of(ax)


def _states(ax: Axes, x: np.ndarray, y: np.ndarray, line: str, marker: str, style: dict[str, Any]) -> list:
    """A curve that is not joined across its jumps. Whole numbers, such as codes, are the treads of a staircase."""
    leaps = jumps(x, y)
    if len(y) > 2 and not np.nan_to_num(y % 1).any():
        edges = np.r_[x[0], (x[:-1] + x[1:]) / 2, x[-1]]
        ax.plot(
            broken(np.c_[edges[:-1], edges[1:]].ravel(), _treads(y)), broken(y.repeat(2), _treads(y)), line, **style
        )
        return ax.plot(x, y, marker or ".", markevery=None if marker else [0], **style)
    ends = np.flatnonzero(broken(np.r_[leaps, False] | np.r_[False, leaps], leaps) == 1)
    marked: dict[str, Any] = {} if marker or not leaps.any() else {"marker": ".", "markevery": ends.tolist()}
    return ax.plot(broken(x, leaps), broken(y, leaps), line + marker, **style | marked)


def _treads(y: np.ndarray) -> np.ndarray:
    """The gaps in `y` with each value repeated, at which it changes."""
    return np.diff(y.repeat(2)) != 0


def _thinned(y: np.ndarray, dots: bool) -> np.ndarray:
    """Which points to draw. A long curve keeps the lowest and the highest of each stretch, so no spike is lost."""
    if len(y) <= (_MOST_DOTS if dots else 2 * _STRETCHES):
        return np.arange(len(y))
    stretches = np.array_split(np.arange(len(y)), _STRETCHES)
    filled = np.where(np.isnan(y), np.inf, y), np.where(np.isnan(y), np.inf, -y)
    extremes = [stretch[values[stretch].argmin()] for stretch in stretches for values in filled]
    return np.union1d(extremes, np.linspace(0, len(y) - 1, _MOST_DOTS if dots else 2).astype(int))


def _spans_decades(values: np.ndarray) -> bool:
    values = values[np.isfinite(values)]
    return bool(len(values) and values.min() > 0 and values.max() > 20 * values.min())


def heat_map(
    dataset: Dataset, measure: str | None = None, x: str | None = None, y: str | None = None, *, ax: Axes | None = None
) -> Figure:
    """`measure` in colour over the axes `x` and `y`, with a star at the best point. Grey cells have no finite value."""
    grid, ax = SweepView(dataset), axes_or_new(ax)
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
    scale |= {"origin": "lower", "aspect": "auto", "interpolation": "nearest"}
    mesh = ax.imshow(values[np.ix_(rows, columns)], cmap=colors, **scale)
    grid.label(figure_of(ax).colorbar(mesh, ax=ax).ax.yaxis, measure)
    if all(dim in grid.best for dim in dims):
        star = [np.flatnonzero(order == grid.best[dim]) for order, dim in zip((columns, rows), dims[::-1], strict=True)]
        ax.plot(*star, "*", color="white", markeredgecolor="black", markersize=13)
    caption(
        ax,
        [
            grid.caption(held),
            "the star is the best point" * bool(ax.lines),
            "grey has no value" * bool(np.ma.is_masked(values)),
        ],
    )
    return figure_of(ax)


def distribution(dataset: Dataset, measure: str | None = None, *, ax: Axes | None = None) -> Figure:
    """A histogram of `measure` over the runs, chips or random samples at the best point. Use ``sel`` for another."""
    grid, ax = SweepView(dataset), axes_or_new(ax)
    measure = grid.checked(measure or ("objective" if "objective" in dataset else None))
    if (found := grid.samples(measure)) is None:
        raise InputError(f'the sweep kept no single values of "{measure}". Give it several runs, and keep: runs.')
    values, noun, held = found
    if is_rate(measure):
        ax.stairs(*np.histogram(values, np.linspace(-0.025, 1.025, 22)), fill=True, color=COLORS[0])
        ax.xaxis.set_major_formatter(PercentFormatter(1))
        round_ticks(ax.yaxis, 6, integer=True)
        ax.set_xlabel("success rate")
    else:
        histogram(ax, values, grid.words(measure), grid.unit(measure))
    label_axis(ax.yaxis, noun)
    passing = (
        f"yield {dataset['yield'].isel(held).item():.1%}"
        if noun == "chips" and "yield" in dataset and len(held) == len(grid.all_dims)
        else ""
    )
    lost = f"{(~np.isfinite(values)).sum():,} with no finite value left out" * (not np.isfinite(values).all())
    caption(ax, [grid.caption(held), passing, lost])
    return figure_of(ax)
