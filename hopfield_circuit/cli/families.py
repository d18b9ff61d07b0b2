"""What ``hopfield sweep`` says of a family of instances."""

import json
import math
from collections.abc import Callable
from functools import partial
from typing import Any

from hopfield_circuit.cli.printing import say, say_table
from hopfield_circuit.display import in_units, unit_in
from hopfield_circuit.hints import Dataset
from hopfield_circuit.sweep.dataset import best_point
from hopfield_circuit.sweep.scaling import TIME, best_law, family_of, scaling, spelt_law, split_settings


def at_best_setting(dataset: Dataset) -> Dataset | None:
    """The statistics by size of a sweep that has instances and successes. Only the run's length is left free."""
    if not family_of(dataset) or TIME not in dataset:
        return None
    best = json.loads(dataset.attrs.get("best", "{}"))
    return scaling(dataset.isel({dim: best.get(dim, 0) for dim in split_settings(dataset)[1]}))


def report(growth: Dataset) -> dict[str, Any]:
    """The ``scaling`` key of the JSON."""
    law = best_law(growth)
    found = {name: array.values for name, array in growth.variables.items()}
    return {"scaling": found | {"best_law": None if law is None else law["law"].item()}}


def describe(points: Dataset, growth: Dataset, cell: Callable[..., str]) -> None:
    """A row for each size, and the fitted laws. `cell` writes an axis's value."""
    plain, time = "instance" not in points.dims, partial(_time, unit=unit_in(points, TIME))
    at = f" at {held}" if (held := _setting(growth, cell)) else ""
    say("\n" * plain + f"Time to solution by size{at}, scoring each run's {growth.attrs['scored']}, with 95% intervals")
    rows = [["size", "instances", "unsolved", "best run length", "median", "first quartile", "third quartile"]]
    for place in range(growth.sizes["size"]):
        own = growth.isel(size=place)
        times = [[time(own[TIME + end].values[k]) for end in ("", "_low", "_high")] for k in (1, 0, 2)]
        counts = [str(own[name].item()) for name in ("size", "instances", "unsolved")]
        cells = [middle if low == high else f"{middle} ({low} to {high})" for middle, low, high in times]
        rows.append([*counts, time(own["run_length"].item()), *cells])
    say_table(rows)
    if (best := best_law(growth)) is not None:
        laws = [["law", "median", "exponent's interval", "rms residual", ""]]
        for name in growth["law"].values:
            law = growth.sel(law=name)
            ends = f"{law['b_low'].item():.3g} to {law['b_high'].item():.3g}" if law["b_low"].notnull() else "-"
            mark = "closest" * (name == best["law"].item() and bool(growth["residual"].any()))
            fitted = f"{time(law['a'].item())} x {spelt_law(law)}"
            laws.append([name, fitted, ends, f"{math.expm1(law['residual'].item()):.1%}", mark])
        say("")
        say_table(laws)


def say_best(points: Dataset, cell: Callable[..., str]) -> None:
    """The setting that is best for the family as a whole, if there is one."""
    if (best := best_point(points)) is not None:
        by = points[points.attrs["best_by"]].attrs.get("long_name", points.attrs["best_by"])
        say(f"\nBest for all instances together, by {by}: {_setting(best, cell)}")


def _setting(at: Dataset, cell: Callable[..., str]) -> str:
    held = {name: x.values.flat for name, x in at.coords.items() if not x.ndim and "kind" not in x.attrs}
    return ", ".join(f"{name} = {cell(at, name, held, 0)}" for name in held)


def _time(seconds: float, unit: str) -> str:
    return in_units(seconds, unit, 3) if math.isfinite(seconds) else "never"
