"""``hopfield check``."""

from __future__ import annotations

import math
from dataclasses import asdict
from typing import TYPE_CHECKING

import hopfield_circuit as hc
from hopfield_circuit.cli.options import Json, Netlist, Set, assignments
from hopfield_circuit.cli.printing import counted, print_json, quantity, say, say_table

if TYPE_CHECKING:
    from hopfield_circuit.simulation.analysis import Analysis


def check(file: Netlist, /, *, set: Set = None, json: Json = False) -> int:
    """Compile a netlist and report its parts, symmetry, time constants, stiffness and critical gain."""
    experiment = hc.load(file, params=assignments(set))
    runnable = experiment.netlist is None or experiment.block("run") is not None
    analysis = hc.analyze(experiment.circuit, experiment.settings if runnable else None)
    parts = experiment.netlist.counts() if experiment.netlist else {"amplifiers": experiment.circuit.n}
    guarantee = experiment.encoding.guarantee if experiment.encoding else ""
    if json:
        print_json({"title": experiment.title, "parts": parts, **asdict(analysis), "guarantee": guarantee})
        return 0
    if experiment.title:
        say(experiment.title)
    listed = (counted(count, kind.replace("_", " ").removesuffix("s")) for kind, count in parts.items() if count)
    rows = [("parts", ", ".join(listed)), ("circuit", repr(experiment.circuit).removeprefix("<Circuit: ")[:-1])]
    say_table([*rows, *_findings(analysis), *([("guarantee", guarantee)] if guarantee else [])])
    return 0


def _findings(analysis: Analysis) -> list[tuple[str, str]]:
    symmetry = (
        "T is symmetric" if analysis.symmetric else f"T is asymmetric: |T - T'| / |T + T'| = {analysis.asymmetry:.3g}"
    )
    times = " to ".join(dict.fromkeys(quantity(time, "s") for time in analysis.time_constants))
    critical = f"{analysis.critical_gain:.5g}" if math.isfinite(analysis.critical_gain) else "none"
    return [
        ("symmetry", symmetry),
        ("time constants", times),
        ("stiffness", "undefined" if math.isnan(analysis.stiffness) else f"{analysis.stiffness:.3g}"),
        ("critical gain", critical),
        ("energy", analysis.lyapunov_reason),
    ]
