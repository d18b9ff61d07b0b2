"""Pictures of a family of instances: a measure against their size, and the time to solution against the run length."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hopfield_circuit.hints import Dataset
from hopfield_circuit.plot.style import COLORS, axes_or_new, caption, figure_of, label_axis, legend, plain, round_ticks
from hopfield_circuit.plot.sweep_axes import SweepView, spread_places
from hopfield_circuit.sweep import scaling as statistics
from hopfield_circuit.sweep.instances import SIZE
from hopfield_circuit.sweep.scaling import LAWS, QUARTILES, TIME, best_law, quantiles, spelt_law, split_settings

_SCORED = {"end": "each run's end is scored", "best": "each run's best state is scored"}


def scaling(dataset: Dataset, measure: str = TIME, by: str | None = None, *, ax: Axes | None = None) -> Figure:
    """The median of `measure` against the instances' size, at each size's best run length, for each value of `by`.

    Bars are the median's 95% interval, the band spans the quartiles, and the dashed line is the law that fits best.
    A triangle at the top stands for an infinite median.
    """
    grid, ax = SweepView(dataset), axes_or_new(ax)
    statistics.require_family(dataset, measure)
    others = split_settings(dataset)[1]
    across = grid.dim_of(grid.choose(by, None)[0]) if by else next((dim for dim in others if dim in grid.planar), None)
    across = across if across in others else None
    held = {dim: place for dim, place in grid.held([across]).items() if dim in others}
    handles, names, unbounded = list[Any](), [], []
    logarithmic = measure.endswith(("_solution", "_time"))
    for number, place in enumerate(spread_places(dataset.sizes[across]) if across else [0]):
        curve = statistics.scaling(dataset.isel(held | ({across: place} if across else {})), measure)
        sizes, color = curve["size"].values, COLORS[number]
        first, median, third = np.where(np.isfinite(curve[measure]), curve[measure], np.nan).T
        low, high = (curve[measure + end].values[:, 1] for end in ("_low", "_high"))
        bars = [median - low, np.where(np.isfinite(high), high - median, 0)]
        dots = ax.errorbar(sizes, median, bars, fmt="o" if logarithmic else "o-", color=color, capsize=3, markersize=4)
        band = ax.fill_between(sizes, first, third, color=color, alpha=0.15, linewidth=0)
        unbounded += [(sizes[k], median[k], color) for k in np.flatnonzero(np.isinf(high))]
        handles.append(dots)
        names.append(grid.value(by or grid.axis_of(across), place) if across else "median, with its 95% interval")
        if not across:
            handles, names = [*handles, band], [*names, "quartiles"]
        if logarithmic and (law := best_law(curve)) is not None:
            n = np.linspace((solved := sizes[np.isfinite(median)])[0], solved[-1], 100)
            fitted = law["a"].item() * np.exp(law["b"].item() * LAWS[law["law"].item()][0](n))
            line = ax.plot(n, fitted, "--", color=color, linewidth=1)[0]
            if across:
                names[-1] += f": {spelt_law(law)}"
            else:
                ends = f" ({law['b_low'].item():.3g} to {law['b_high'].item():.3g})" * bool(law["b_low"].notnull())
                handles, names = [*handles, line], [*names, f"fit: {spelt_law(law)}{ends}"]
    if not (shown := np.isfinite(ax.dataLim.intervaly).all()):
        ax.text(0.5, 0.5, "no finite value", ha="center", transform=ax.transAxes)
    elif logarithmic:
        ax.set_yscale("log")
    top = ax.set_ylim(ax.get_ylim())[1]
    for size, median, color in unbounded:
        ax.plot([size, size], [median, top], ":^", markevery=[1] * int(np.isnan(median)), color=color, clip_on=False)
    ax.set_xlabel("size n")
    ax.set_xticks(sizes) if len(sizes) <= 10 else round_ticks(ax.xaxis, integer=True)
    grid.label(ax.yaxis, measure) if shown else ax.set(yticks=[], ylabel=plain(grid.words(measure)))
    title = plain(grid.words(by or grid.axis_of(across))) if across else None
    legend(ax, handles, names, title=title, title_fontsize="small")
    count = dataset.sizes[across] if across else 1
    notes = [
        grid.caption(held),
        _SCORED.get(curve.attrs["scored"], ""),
        f"{number + 1} of {count} curves" * (number + 1 < count),
    ]
    caption(
        ax,
        [
            *notes,
            _unsolved(dataset.isel(held), measure),
            "a triangle is an infinite median" * any(np.isnan(u[1]) for u in unbounded),
        ],
    )
    return figure_of(ax)


def _unsolved(dataset: Dataset, measure: str) -> str:
    """On the instances that have no finite value under any setting."""
    finite: Any = np.isfinite(dataset[measure])
    lost = ~finite.any([dim for dim in finite.dims if dim not in dataset[SIZE].dims]).values
    what = "were never solved, and count as infinite" if measure.endswith("_solution") else "have no value"
    return f"{lost.sum():,} of {lost.size:,} instances {what}" * bool(lost.any())


def run_lengths(dataset: Dataset, *, ax: Axes | None = None) -> Figure:
    """The median time to solution against the run's length, for each size. Bands span the quartiles.

    If runs were watched, there is a line for each length that was run, and it shows those runs cut off sooner.
    """
    grid, ax = SweepView(dataset), axes_or_new(ax)
    family = statistics.require_family(dataset, TIME)
    lengths, others = split_settings(dataset)
    held = {dim: place for dim, place in grid.held([]).items() if dim in others}
    columns = statistics.candidates(dataset.isel(held), TIME, family, lengths)
    best = statistics.scaling(dataset.isel(held))
    cutoffs = dataset.sizes["cutoff"] if "sure" in columns else 0
    sizes, handles, gaps = np.unique(dataset[SIZE].values), [], False
    sizes = sizes[spread_places(len(sizes))]
    for size, color in zip(sizes, COLORS, strict=False):
        own = dataset[SIZE].values == size
        table = np.vstack([np.median(columns["length"][own], axis=0), quantiles(columns[""][own], QUARTILES, 0)])
        gaps |= bool(np.isinf(table[2]).any())
        table = np.where(np.isfinite(table) & (not cutoffs or columns["sure"][own].mean(axis=0) >= 0.5), table, np.nan)
        lines = table.reshape(4, -1, cutoffs) if cutoffs else table[:, None, np.argsort(table[0])]
        for x, first, median, third in lines.transpose(1, 0, 2):
            line = ax.plot(x, median, "o-", color=color, markersize=3, markevery=[-1] if cutoffs else None)[0]
            if len(lines[0]) == 1:
                ax.fill_between(x, first, third, color=color, alpha=0.15, linewidth=0)
        handles.append(line)
        ax.plot(
            best["run_length"].sel(size=size), best[TIME].sel(size=size, quartile=0.5), "*", color=color, markersize=12
        )
    if np.isfinite(ax.dataLim.intervaly).all():
        ax.set(xscale="log", yscale="log")
    label_axis(ax.xaxis, "run length", grid.unit(TIME))
    label_axis(ax.yaxis, "median time to solution", grid.unit(TIME))
    legend(ax, handles, [f"n = {size}" for size in sizes])
    some = f"{len(sizes)} of {count} sizes" if len(sizes) < (count := len(np.unique(dataset[SIZE].values))) else ""
    caption(ax, [grid.caption(held), "stars are the best lengths", some, "infinite medians are left out" * bool(gaps)])
    return figure_of(ax)
