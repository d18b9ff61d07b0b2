"""``hopfield sweep``."""

from __future__ import annotations

import json as jsons
import math
from time import perf_counter
from typing import Annotated, Any

from cyclopts import Parameter
from cyclopts.validators import Number

import hopfield_circuit as hc
from hopfield_circuit.cli import reports
from hopfield_circuit.cli.options import Json, Netlist, Out, Plot, Seed, Set, Threads, assignments, check_outputs, whole
from hopfield_circuit.cli.printing import print_json, say, say_table
from hopfield_circuit.cli.progress import progress_bar
from hopfield_circuit.cli.reading import load
from hopfield_circuit.display import counted, in_units, quantity, unit_in
from hopfield_circuit.hints import Dataset

_MOST_ROWS, _MOST_NODES = 60, 4
_Count = Parameter(converter=whole, validator=Number(gte=1))
Scheduler = Annotated[str | None, Parameter(help="Run on the Dask scheduler at this address.")]
Restart = Annotated[bool, Parameter(help="Drop the work of an interrupted attempt.")]


def sweep(
    file: Netlist,
    /,
    *,
    set: Set = None,
    over: Annotated[
        list[str] | None,
        Parameter(help="NAME=VALUES: sweep this too, or over other values, as in rw=5k,10k.", json_list=False),
    ] = None,
    runs: Annotated[int | None, _Count, Parameter(help="How many runs on each chip at each point.")] = None,
    chips: Annotated[int | None, _Count, Parameter(help="How many chips at each point.")] = None,
    seed: Seed = None,
    threads: Threads = None,
    scheduler: Scheduler = None,
    restart: Restart = False,
    out: Out = None,
    plot: Plot = None,
    json: Json = False,
) -> int:
    """Run a netlist's sweep. After an interruption, the same command resumes it."""
    from hopfield_circuit.cli import families
    from hopfield_circuit.sweep import Sweep
    from hopfield_circuit.sweep.dataset import finer_dims

    began, fixed = perf_counter(), assignments(set)
    experiment, read = load(file, fixed)
    check_outputs(experiment.files, out=out, plot=plot)
    axes = {name: _as_list(text) for name, text in assignments(over).items()}
    study = Sweep(experiment, None, axes, fixed, runs=runs, chips=chips, seed=seed)
    with progress_bar("Sweeping") as progress:
        how: dict[str, Any] = {"resume": not restart, "threads": threads, "scheduler": scheduler, "progress": progress}
        with study.running(out, others=[plot] if plot else [], **how) as dataset:
            seconds = perf_counter() - began
            if plot is not None:
                hc.plot.save(hc.plot.sweep(dataset), plot)
    points, growth = dataset.drop_dims(finer_dims(dataset)), families.at_best_setting(dataset)
    notes = [note for found in (points, growth) if found is not None for note in jsons.loads(found.attrs["notes"])]
    if json:
        more = {"notes": notes, "seconds": seconds, "resumed_batches": study.resumed}
        print_json({"read": read} | _report(points) | more | ({} if growth is None else families.report(growth)))
    else:
        say(f"Read {read}")
        _introduce(points, seconds)
        if growth is None or "instance" not in points.dims:
            _describe(points)
        if growth is not None:
            families.describe(points, growth, _cell)
        if "instance" in points.dims:
            families.say_best(points, _cell)
        reports.say_written(out, plot)
    reports.explain(notes, jsons.loads(points.attrs["statuses"]))
    if not points["valid_rate"].any():
        raise hc.SimulationError("No run at any point gave a valid answer.")
    return 0


def _as_list(text: str) -> str:
    return f"[{text}]" if "," in text and text[0] not in "[{" else text


def _report(points: Dataset) -> dict[str, Any]:
    best, about = hc.best_point(points), points.attrs
    report = {name: about[name] for name in ("title", "seed", "version", "chips", "runs")}
    report |= {"total_runs": int(points["runs"].sum()), "dims": points["runs"].dims}
    report["coords"] = {name: array.values for name, array in points.coords.items()}
    report["measures"] = {name: array.values for name, array in points.data_vars.items()}
    report["best"] = None if best is None else {name: array.values for name, array in best.variables.items()}
    report["best_by"] = about.get("best_by")
    return report | {"statuses": jsons.loads(about["statuses"]), "scored": about["scored"]}


def _introduce(points: Dataset, seconds: float) -> None:
    about, count = points.attrs, points["runs"].size
    if about["title"]:
        say(about["title"])
    each = [counted(count, "point"), *[counted(about["chips"], "chip")] * (about["chips"] > 1)]
    each.append(("up to " if points["runs"].min() < points["runs"].max() else "") + counted(about["runs"], "run"))
    total = counted(int(points["runs"].sum()), "run")
    say(f"{' x '.join(each)}: {total} in {quantity(seconds, 's', 3)} of wall time, seed {about['seed']}")
    say("Each run is scored on the best state that it passed through.\n" if about["scored"] == "best" else "")


def _describe(points: Dataset) -> None:
    about, count = points.attrs, points["runs"].size
    dims = list(points["runs"].dims)
    axes = [name for name, array in points.coords.items() if "kind" not in array.attrs]
    axes.sort(key=lambda name: dims.index(points[name].dims[0]))
    shown = _worth_showing(points)
    wide = {name: points[name].broadcast_like(points["runs"]).transpose(*dims).values.flat for name in axes}
    flat = wide | {name: array.values.flat for name, array in points.data_vars.items()}
    rows = range(count) if count <= _MOST_ROWS else range(_MOST_ROWS // 3)
    table = [[_cell(points, name, flat, row) for name in (*axes, *shown)] for row in rows]
    say_table([[*axes, *(points[name].attrs.get("long_name", name) for name in shown)], *table])
    if len(rows) < count:
        say(f"... and {counted(count - len(rows), 'more point')}. --out and --json give them all.")
    if "instance" in dims and "best" in about:
        return
    if (best := hc.best_point(points)) is not None:
        flat = {name: array.values.flat for name, array in best.variables.items()}
        setting = ", ".join(f"{name} = {_cell(points, name, flat, 0)}" for name in axes)
        typical = " over all instances, shown on the median one" * ("instance_size" in points.coords)
        say(f"\nBest by {points[about['best_by']].attrs.get('long_name', about['best_by'])}{typical}: {setting}")
        names = dict.fromkeys([about["best_by"], *shown, *(n for n in ("energy_to_solution", "power") if n in flat)])
        say_table((f"  {points[n].attrs.get('long_name', n)}", _cell(points, n, flat, 0)) for n in names)
    elif "success_rate" in points and not points["success_rate"].any():
        say("\nNo run succeeded, so there is no best setting.")
    elif "success_rate" not in points and "carried" not in about and count > 1:
        say("\nTo rank the settings, add a success: or a best: line to the sweep.")


def _worth_showing(points: Dataset) -> list[Any]:
    """The measures of the table. The others are in the dataset."""
    kinds = {name: array.attrs.get("kind") for name, array in points.data_vars.items()}
    own = [name for name, kind in kinds.items() if kind == "measure"]
    nodes = [name for name, kind in kinds.items() if kind == "node"][:_MOST_NODES]
    names = ["untrimmed_yield" if "yield" in points else "untrimmed_success_rate", "yield", "success_rate"]
    if (points["valid_rate"] < 1).any() and not points["valid_rate"].equals(points.get("success_rate", points["runs"])):
        names.append("valid_rate")
    names += ["objective", "best_objective"] if "objective_std" in points else ["objective"]
    names += ["time_to_solution", "energy_to_solution"] if "success_rate" in points else ["energy", "settling_time"]
    names += ["best_cutoff", "shortest_time_to_solution"]
    names += [] if "success_rate" in points else ["power"]
    return [name for name in (*names, "trim_trials", *own, *nodes) if name in points and points[name].notnull().any()]


def _cell(points: Dataset, name: Any, flat: dict[Any, Any], row: int) -> str:
    from hopfield_circuit.sweep.statistics import percent

    value, unit = flat[name][row].item(), unit_in(points, name)
    if isinstance(value, str):
        return value
    if str(name).endswith("_to_solution") and not math.isnan(value):
        shown = [flat[name + ending][row] for ending in ("", "_low", "_high")]
        middle, low, high = (in_units(x, unit, 3) if math.isfinite(x) else "never" for x in shown)
        return middle if low == high else f"{middle} ({low} to {high})"
    if not math.isfinite(value):
        return "-" if math.isnan(value) else str(value)
    if str(name).removeprefix("untrimmed_") in ("yield", "success_rate"):
        return "{} ({} to {})".format(*(percent(flat[name + ending][row]) for ending in ("", "_low", "_high")))
    if name in ("valid_rate", "settled_rate"):
        return percent(value)
    if points[name].attrs.get("shown_as") == "percent":
        return f"{100 * value:.6g}%"
    if not unit:
        return f"{value:.12g}" if value % 1 == 0 else f"{value:.6g}"
    return (
        quantity(value, unit, 6)
        if name in points.coords
        else in_units(round(value, 15) if unit == "V" else value, unit)
    )
