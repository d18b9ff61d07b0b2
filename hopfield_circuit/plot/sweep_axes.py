"""What a sweep's pictures show by default, and how its axes are scaled and labelled."""

import json
import textwrap
from collections.abc import Collection, Mapping
from functools import cached_property
from typing import Any

import numpy as np
from matplotlib.axis import Axis
from matplotlib.ticker import EngFormatter, PercentFormatter

from hopfield_circuit.display import unit_in
from hopfield_circuit.errors import InputError, suggest
from hopfield_circuit.hints import Dataset
from hopfield_circuit.plot.style import label_axis, plain
from hopfield_circuit.sweep.instances import NAME

_MOST_CURVES = 8
_ENOUGH_CHIPS = 30  # for the yield to say more than the success rate
_SPANS = ((31_557_600, "years"), (86_400, "days"), (3600, "h"), (60, "min"))
_LEADING = ("yield", "success_rate", "time_to_solution", "objective", "energy_to_solution")


def is_rate(measure: str) -> bool:
    """Whether `measure` is a share from 0 to 1."""
    return measure.removeprefix("untrimmed_") in ("yield", "success_rate", "valid_rate", "settled_rate")


def _is_logarithmic(values: np.ndarray) -> bool:
    """Whether the values are spread more evenly on a logarithmic scale, and span a decade."""
    values = np.unique(values)
    if len(values) < 3 or values[0] <= 0 or values[-1] < 10 * values[0]:
        return False
    even = np.linspace(0, 1, len(values))
    linear, log = (abs((v - v[0]) / (v[-1] - v[0]) - even).mean() for v in (values, np.log(values)))
    return bool(log < linear)


def spread_places(count: int) -> np.ndarray:
    """Which of `count` values get a curve: all of a few, or some from the first to the last."""
    return np.unique(np.linspace(0, count - 1, _MOST_CURVES).round().astype(int))


class SweepView:
    """A sweep's dataset, or a selection from one, as its pictures see it."""

    def __init__(self, dataset: Dataset) -> None:
        self.dataset = dataset
        self.measures = [str(name) for name, a in dataset.data_vars.items() if not {"chip", "run"} & set(a.dims)]
        self.measures = [name for name in self.measures if not name.endswith("_by_cutoff")]
        self.measures = [name for name in self.measures if dataset[name].dtype.kind in "biuf"]
        if not self.measures:
            raise InputError("the dataset has no measures. Give the result of a sweep.")
        self.all_dims = [str(dim) for dim in dataset[self.measures[0]].dims]
        self.dims = [dim for dim in self.all_dims if dataset.sizes[dim] > 1]
        self.planar = [dim for dim in self.dims if dim != "direction" and not self.is_random(dim)]
        whole = dataset.attrs.get("points") == dataset[self.measures[0]].size
        #: the best point's place in each dimension, which no longer holds once some points were selected
        self.best: dict[str, int] = json.loads(dataset.attrs.get("best", "{}")) if whole else {}

    def is_random(self, dim: str | None) -> bool:
        """Whether `dim` counts random samples."""
        return dim is not None and self.dataset[dim].attrs.get("kind") == "random"

    def checked(self, measure: str | None) -> str:
        """`measure`, or by default the leading one."""
        if measure is not None and measure not in self.measures:
            raise InputError(f'the sweep has no measure "{measure}". {suggest(measure, self.measures)}')
        return measure or self.leading_measures()[0]

    def leading_measures(self) -> list[str]:
        """The measures that say most, those that change over the sweep first."""
        kinds = {name: self.dataset[name].attrs.get("kind") for name in self.measures}
        own, nodes = ([name for name in kinds if kinds[name] == kind] for kind in ("measure", "node"))
        moving = [name for name in nodes if self._changes(name)]
        rest = [*moving[: 1 if own else 2], "settling_time", "power", "energy", "valid_rate", *nodes]
        names = [*own, *nodes, *_LEADING] if "carried" in self.dataset.attrs else [*_LEADING[:3], *own, *_LEADING[3:]]
        names.insert(1, "untrimmed_yield")
        if self.dataset.attrs.get("chips", 1) < _ENOUGH_CHIPS and names[0] == "yield":
            names.append(names.pop(0))
        names = [name for name in dict.fromkeys([*names, *rest]) if name in kinds] or self.measures
        finite = [name for name in names if np.isfinite(self.dataset[name].values).any()]
        return (list(filter(self._changes, names)) or finite or names)[:4]

    def _changes(self, measure: str) -> bool:
        """Whether it does by more than the solver's error. A node's is judged against the largest voltage."""
        values = (values := self.dataset[measure].values)[np.isfinite(values)] * 1.0
        floor = 1e-4 if self.is_state(measure) and self.unit(measure) == "V" else 0.0
        return bool(values.size and np.ptp(values) > max(1e-5 * abs(values).max(), floor * self._volts))

    @cached_property
    def _volts(self) -> float:
        nodes = [array.values for array in self.dataset.data_vars.values() if array.attrs.get("kind") == "node"]
        return max((abs(values[np.isfinite(values)]).max(initial=0.0) for values in nodes), default=0.0)

    def is_state(self, measure: str) -> bool:
        """Whether `measure` tells where single runs ended, and so may leap from one branch to another."""
        spread = self.dataset.get(f"{measure}_std")
        own = measure == "energy" or self.dataset[measure].attrs.get("kind") in ("node", "measure")
        return own and (spread is None or not (spread > 0).any())

    def dim_of(self, name: str | None) -> Any:
        """The dimension along which the axis `name` runs."""
        return None if name is None else self.dataset[name].dims[0]

    def axis_of(self, dim: str) -> str:
        """Pairs and samples are shown by their first value."""
        paired = [str(name) for name, array in self.dataset.coords.items() if array.dims == (dim,) and name != dim]
        if self.dataset[dim].attrs.get("kind") == "instances":
            return NAME
        return next((name for name in paired if self.dataset[name].attrs.get("kind") != "fact"), dim)

    def choose(self, x: str | None, other: str | None) -> tuple[str | None, str | None]:
        """The axis to draw along, and a second one. By default: a carried one, a tolerance, or the longest."""
        known = [str(name) for name, a in self.dataset.coords.items() if a.ndim == 1 and a.dims[0] in self.all_dims]
        for name in (x, other):
            if name is not None and name not in known:
                raise InputError(f'the sweep has no axis "{name}". {suggest(name, known)}')
        if x and other and self.dim_of(x) == self.dim_of(other):
            raise InputError(f"{x} and {other} advance together. Name axes of two dimensions.")

        def claim(dim: str) -> tuple[Any, ...]:
            axis, carried = self.axis_of(dim), dim == self.dataset.attrs.get("carried")
            numeric, size = self.dataset[axis].dtype.kind in "iuf", self.dataset.sizes[dim]
            return carried, self.is_random(dim), numeric, self._is_fraction(axis) and size > 2, size

        free = [dim for dim in self.dims if dim not in ("direction", self.dim_of(x), self.dim_of(other))]
        axes = [self.axis_of(dim) for dim in sorted(free, key=claim, reverse=True)]
        x = x or (axes.pop(0) if axes else None)
        return x, other or next((axis for axis in axes if not self.is_random(self.dim_of(axis))), None)

    def held(self, shown: Collection[Any]) -> dict[str, int]:
        """Where the dimensions that are not `shown` are held: at the best point, or else at their first value."""
        return {dim: self.best.get(dim, 0) for dim in self.all_dims if dim not in shown}

    def band(self, measure: str, at: Mapping[str, Any]) -> list[np.ndarray]:
        """A measure and the two edges of its band, with NaN for what is not finite."""
        point = self.dataset.isel(at)
        y = point[measure].values
        if f"{measure}_low" in point:
            curves = [y, point[f"{measure}_low"].values, point[f"{measure}_high"].values]
        else:
            spread = point[f"{measure}_std"].values if f"{measure}_std" in point else 0.0
            curves = [y, y - spread, y + spread]
        return [np.where(np.isfinite(values), values, np.nan) for values in curves]

    def samples(self, measure: str) -> tuple[np.ndarray, str, dict[str, int]] | None:
        """The single values behind a measure at the best point, what they count, and where that point is."""
        random = [dim for dim in self.dims if self.is_random(dim)]
        held = self.held(random)
        for name, counted in (
            ("chip_success_rate" if measure in ("yield", "success_rate") else None, "chips"),
            (f"{measure}_by_run", "runs"),
            (measure if random and not is_rate(measure) else None, "samples"),
        ):
            if name in self.dataset:
                return self.dataset[name].isel(held).values.ravel(), counted, held
        return None

    def words(self, name: Any) -> str:
        """What to call an axis or a measure."""
        return str(self.dataset[name].attrs.get("long_name", name)).removeprefix("imperfections.")

    def unit(self, name: str) -> str:
        """Its unit, as it is printed."""
        return unit_in(self.dataset, name)

    def _is_fraction(self, name: str) -> bool:
        return self.dataset[name].attrs.get("shown_as") == "percent"

    def value(self, name: Any, index: int) -> str:
        """One value of an axis, in words."""
        value = self.dataset[name].values[index]
        if isinstance(value, str):
            return textwrap.shorten(value, 40, placeholder="...") if " " in value else value[-40:]
        if self._is_fraction(name):
            return f"{100 * value:.4g}%"
        unit = self.unit(name)
        if unit == "s" and 1e3 <= value < np.inf:
            length, word = next(span for span in _SPANS if value >= 2 * span[0])
            return f"{float(f'{value / length:.2g}'):g} {word}"
        return EngFormatter(unit)(float(f"{value:.4g}")) if unit and np.isfinite(value) else f"{value:.5g}"

    def caption(self, held: Mapping[str, int]) -> str:
        """Such as ``at rw = 10 kΩ``."""
        axes = {self.axis_of(dim): index for dim, index in held.items() if dim in self.dims}
        text = ", ".join(f"{self.words(name)} = {self.value(name, index)}" for name, index in axes.items())
        return textwrap.shorten(f"at {text}", 80, placeholder=" ...") if text else ""

    def is_continuous(self, name: str) -> bool:
        """Whether there are values between those of an axis."""
        values = self.dataset[name].values
        return values.dtype.kind in "iuf" and bool(np.isfinite(values).all())

    def place_along(self, axis: Any, name: str | None) -> np.ndarray:
        """Where each value of `name` stands on `axis`, which gets a scale or ticks to suit."""
        if name is None:
            axis.set_ticks([])
            return np.zeros(1)
        if not self.is_continuous(name):
            _, firsts, kinds = np.unique(self.dataset[name].values, return_index=True, return_inverse=True)
            self._name_ticks(axis, name, np.sort(firsts))
            return np.argsort(np.argsort(firsts))[kinds]
        if _is_logarithmic(self.dataset[name].values):
            axis.axes.set(**{f"{axis.axis_name}scale": "log"})
        return self.dataset[name].values

    def cells_along(self, axis: Axis, name: str) -> np.ndarray:
        """Label one cell for each value of `name`, and give their order."""
        values = self.dataset[name].values
        order = np.argsort(values, kind="stable") if values.dtype.kind in "iuf" else np.arange(len(values))
        self._name_ticks(axis, name, order)
        axis.set_label_text(plain(self.words(name)))
        return order

    def _name_ticks(self, axis: Any, name: str, order: np.ndarray) -> None:
        ticks = np.arange(0, len(order), -(-len(order) // 10))
        names = [plain(self.value(name, order[tick])) for tick in ticks]
        slanted = axis.axis_name == "x" and len(names) * max(map(len, names)) > 45
        axis.set_ticks(ticks, names, **({"rotation": 30, "ha": "right"} if slanted else {}))

    def label(self, axis: Axis, name: str | None) -> None:
        """Name the axis that shows `name`, in percent if that is a share."""
        if name is None:
            return
        if name in self.dataset.coords and not self.is_continuous(name):
            axis.set_label_text(plain(self.words(name)))
            return
        label_axis(axis, self.words(name), self.unit(name))
        if is_rate(name) or self._is_fraction(name):
            axis.set_major_formatter(PercentFormatter(1) if is_rate(name) else lambda x, _: f"{100 * x:g}%")
        if axis.get_scale() == "log" and name in self.dataset.coords and self.dataset[name].size <= 7:
            order = range(self.dataset[name].size)
            axis.set_ticks(self.dataset[name].values, [plain(self.value(name, index)) for index in order])
            axis.set_ticks([], minor=True)
            axis.set_label_text(plain(self.words(name)))
