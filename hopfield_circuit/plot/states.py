"""What a sweep's final voltages say of the circuit's states: where it jumps, and the code of its bits."""

import re
from collections import defaultdict

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

from hopfield_circuit.circuit import Array
from hopfield_circuit.hints import Dataset
from hopfield_circuit.plot.style import COLORS, caption, color_bar, plain, shades, shortened
from hopfield_circuit.plot.sweep_axes import SweepView


def jumps(x: Array, y: Array) -> NDArray[np.bool_]:
    """Between which neighbours a curve leaps to another branch, so that no line may join them.

    Such a step is far steeper than those beside it, or goes the whole way between a curve's only two levels.
    """
    known = y[np.isfinite(y)]
    if len(known) < 2 or not (size := np.ptp(known)) > 1e-6 * abs(known).max():
        return np.zeros(max(len(y) - 1, 0), bool)
    steps = np.nan_to_num(abs(np.diff(y)))
    if (np.minimum(known - known.min(), known.max() - known) < 0.05 * size).all():
        return steps > 0.5 * size
    slopes = np.nan_to_num(np.diff(y)) / np.maximum(abs(np.diff(x)), 1e-300)
    beside = np.maximum(np.r_[slopes[1:], 0] * np.sign(slopes), np.r_[0, slopes[:-1]] * np.sign(slopes))
    flattest = np.minimum(abs(np.r_[slopes[1:], np.inf]), abs(np.r_[np.inf, slopes[:-1]]))
    inner = np.pad(np.ones(len(steps) - 2, bool), 1)  # at an end, a curve that only bends sharply looks the same
    alone = (abs(slopes) > 4 * beside) & (abs(slopes) > 4 * flattest)
    nearby = np.lib.stride_tricks.sliding_window_view(np.pad(abs(slopes), 3, constant_values=np.inf), 3).min(axis=1)
    sudden = (steps > 0.1 * size) & (abs(slopes) > 5 * np.maximum(nearby[:-4], nearby[4:]))  # it may take two steps
    return sudden | (steps > 0.03 * size) & alone & (inner | (abs(slopes) > 20 * flattest))


def broken(values: Array, at: NDArray[np.bool_]) -> Array:
    """`values` with a NaN, which lifts the pen, in each of the gaps `at`."""
    return np.insert(values.astype(float), np.flatnonzero(at) + 1, np.nan)


def with_code(dataset: Dataset, axis: str | None) -> Dataset:
    """The sweep with the measure ``code``, if numbered nodes are bits whose number rises along `axis`."""
    buses: dict[str, dict[int, str]] = defaultdict(dict)
    for name, array in dataset.data_vars.items():
        if array.attrs.get("kind") == "node" and (match := re.fullmatch(r"(\D*)(\d{1,3})(\D*)", str(name))):
            buses[f"{match[1]}#{match[3]}"][int(match[2])] = str(name)
    if axis is None or "code" in dataset.variables or dataset[axis].dtype.kind not in "iuf":
        return dataset
    best, found = 0.9, None
    for bus in buses.values():
        names = [bus[number] for number in sorted(bus)]
        volts = np.array([dataset[name].values for name in names])
        if not 2 <= len(names) <= 24 or not np.isfinite(volts).all() or not (size := np.ptp(volts)):
            continue
        levels = (volts - volts.min()) / size
        if (abs(levels - 0.5) > 0.3).mean() < 0.9 or any(f"{name}_std" in dataset for name in names):
            continue
        along = dataset[axis].broadcast_like(dataset[names[0]]).transpose(*dataset[names[0]].dims).values
        for order in (1, -1):
            code = np.tensordot(2.0 ** np.arange(len(names))[::order], levels > 0.5, 1)
            if len(np.unique(code)) > len(names) + 1 and (fit := np.corrcoef(along.flat, code.flat)[0, 1]) > best:
                highest, *_, lowest = names[::-order]
                about = {"kind": "measure", "long_name": f"code of {highest} to {lowest}", "bits": names[::-order]}
                best, found = fit, (dataset[names[0]].dims, code, about)
    return dataset if found is None else dataset.assign(code=found)


def bits(grid: SweepView, ax: Axes) -> None:
    """The voltage of each bit of the ``code`` at each point of a sweep along one axis."""
    names, (x, _) = grid.dataset["code"].attrs["bits"], grid.choose(None, None)
    assert x is not None
    held, order = grid.held([grid.dim_of(x)]), np.argsort(grid.dataset[x].values)
    volts = np.array([grid.dataset[name].isel(held).values[order] for name in names])
    places = grid.place_along(ax.xaxis, x)[order]
    color_bar(ax, ax.pcolormesh(places, range(len(names)), volts, rasterized=True, **shades(volts)), "voltage", "V")
    ax.set_yticks(range(len(names)), map(shortened, names))
    ax.invert_yaxis()
    grid.label(ax.xaxis, x)
    caption(ax, [grid.caption(held)])


def plane(grid: SweepView, names: list[str], ax: Axes) -> None:
    """Where two nodes ended at each of a few points, with the settings that led there."""
    x, y = (grid.dataset[name].transpose(*grid.all_dims).values for name in names)
    ax.plot(x.ravel(), y.ravel(), "o", color=COLORS[0])
    labels: dict[tuple[float, ...], list[str]] = defaultdict(list)
    step = 0.05 * np.array([np.nanmax(values) - np.nanmin(values) or 1.0 for values in (x, y)])
    for index in np.ndindex(x.shape):
        place = tuple(np.round([x[index], y[index]] / step) * step)
        labels[place].append(grid.caption(dict(zip(grid.all_dims, index, strict=True))).removeprefix("at "))
    for place, lines in labels.items():
        below = {"textcoords": "offset points", "ha": "center", "va": "top", "fontsize": "x-small"}
        ax.annotate("\n".join(map(plain, lines)), place, (0, -10), **below)  # type: ignore[arg-type]
    ax.margins(0.25)
    for axis, name in zip((ax.xaxis, ax.yaxis), names, strict=True):
        grid.label(axis, name)
