"""What a stored file holds, whichever its format: a stamp, named arrays, and a few facts."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from hopfield_circuit import __version__
from hopfield_circuit.circuit import Settings
from hopfield_circuit.errors import InputError
from hopfield_circuit.setups.repeatable import Repeatable, Units, units_of
from hopfield_circuit.simulation.result import Nodes, Result, Status, Trace
from hopfield_circuit.simulation.watched import Watched

FORMAT = 1

# Each array's dimensions and unit. One that all runs share, such as the times, may lack "run".
ARRAYS: dict[str, tuple[tuple[str, ...], str]] = {
    "u": (("run", "unit"), "V"),
    "v": (("run", "unit"), "V"),
    "voltage": (("run", "node"), "V"),
    "energy": (("run",), "W"),
    "status": (("run",), ""),
    "settling_time": (("run",), "s"),
    "steps": (("run",), ""),
    "node": (("node",), ""),
    "t": (("run", "sample"), "s"),
    "trace_u": (("run", "sample", "trace_unit"), "V"),
    "trace_v": (("run", "sample", "trace_unit"), "V"),
    "trace_voltage": (("run", "sample", "trace_node"), "V"),
    "trace_energy": (("run", "sample"), "W"),
    "trace_gain": (("run", "sample"), ""),
    "trace_unit": (("trace_unit",), ""),
    "trace_node": (("trace_node",), ""),
    "best_objective": (("run",), ""),
    "best_time": (("run",), "s"),
    "hit_time": (("run",), "s"),
    "best_readings": (("run", "reading"), "V"),
}
WATCHED = ("best_objective", "best_time", "hit_time", "best_readings")  # in the order of the fields of `Watched`
_MAY_BE_SHARED = ("t", "trace_gain")


def stamp(content: str) -> dict[str, Any]:
    """What marks a file as ours; `content` is ``result`` or ``dataset``."""
    return {"hopfield_format": FORMAT, "hopfield_version": __version__, "hopfield_content": content}


def facts_of(result: Result) -> dict[str, Any]:
    """What is stored of a result beside its arrays, its settings and its notes."""
    time, energy = units_of(result)
    return stamp("result") | {
        "seed": result.seed,
        "method": result.method,
        "time_unit": time,
        "energy_unit": energy or "1",
    }


def unit_of(name: str, result: Result) -> str:
    """That of one of `ARRAYS`. An encoder has units of its own."""
    unit, own = ARRAYS[name][1], units_of(result)
    return own.time if unit == "s" else "" if unit == "W" and not own.energy else unit


def content_of(attributes: Mapping[str, Any]) -> str:
    """What a file's stamp says it holds, if this release can read it."""
    if "hopfield_format" not in attributes:
        raise InputError(
            "this is not a saved result, or its layout was edited. Give a file as hc.save or --out wrote it."
        )
    if attributes["hopfield_format"] > FORMAT:
        found = f"format {attributes['hopfield_format']}, and this release reads up to {FORMAT}"
        raise InputError(f"the file has {found}. Upgrade hopfield-circuit.")
    return attributes["hopfield_content"]


def dimensions(name: str, values: np.ndarray) -> tuple[str, ...]:
    """The names of the axes of a result's array."""
    axes = ARRAYS[name][0]
    return axes[1:] if name in _MAY_BE_SHARED and values.ndim == 1 else axes


def arrays_of(result: Result) -> dict[str, np.ndarray]:
    """All of a result's arrays, by their stored names."""
    arrays = {name: getattr(result, name) for name in ("u", "v", "energy", "status", "settling_time", "steps")}
    arrays |= {"node": np.array(list(result.nodes), dtype=object), "voltage": result.nodes.array}
    if result.watched:
        arrays |= dict(zip(WATCHED, vars(result.watched).values(), strict=True))
    if (trace := result.trace) is not None:
        arrays |= {f"trace_{name}": getattr(trace, name) for name in ("u", "v", "energy", "gain")}
        arrays |= {"t": trace.t, "trace_unit": trace.units, "trace_voltage": trace.nodes.array}
        arrays["trace_node"] = np.array(list(trace.nodes), dtype=object)
    return arrays


def result_from(arrays: Mapping[str, np.ndarray], facts: Mapping[str, Any], settings: Settings) -> Result:
    """The inverse of `arrays_of`. `facts` holds the method, seed, notes and units."""
    sizes: dict[str, int] = {}
    for name, values in arrays.items():
        for axis, size in zip(dimensions(name, values), values.shape, strict=True):
            if sizes.setdefault(axis, size) != size:
                raise ValueError(f"{name} has the wrong size")
    for status in set(arrays["status"].tolist()):
        Status(status)
    trace = None
    if "t" in arrays:
        curves = {name: arrays[f"trace_{name}"] for name in ("u", "v", "energy", "gain")}
        nodes = Nodes(arrays["trace_node"].tolist(), arrays["trace_voltage"])
        trace = Trace(t=arrays["t"], units=arrays["trace_unit"].astype(np.int64), nodes=nodes, **curves)
    time, energy = str(facts.get("time_unit", Units().time)), str(facts.get("energy_unit", Units().energy))
    result = Result(
        **{name: arrays[name] for name in ("u", "v", "energy", "settling_time")},
        status=arrays["status"].astype(str),
        steps=arrays["steps"].astype(np.int64),
        nodes=Nodes(arrays["node"].tolist(), arrays["voltage"]),
        trace=trace,
        method=str(facts["method"]),
        seed=int(facts["seed"]),
        settings=settings,
        notes=tuple(map(str, facts["notes"])),
        margins=None,
        watched=Watched(*(arrays[name] for name in WATCHED)) if WATCHED[0] in arrays else None,
    )
    units = Units(time, "" if energy == "1" else energy)
    return result if units == Units() else Repeatable.of(result, units=units)
