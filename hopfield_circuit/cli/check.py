"""``hopfield check``."""

from __future__ import annotations

import math
from dataclasses import asdict
from typing import TYPE_CHECKING

import hopfield_circuit as hc
from hopfield_circuit.cli.options import Json, Netlist, Set, assignments
from hopfield_circuit.cli.printing import print_json, say, say_table
from hopfield_circuit.cli.reading import load, parts_of
from hopfield_circuit.display import counted, in_units

if TYPE_CHECKING:
    from hopfield_circuit.simulation.report import Analysis


def check(file: Netlist, /, *, set: Set = None, json: Json = False) -> int:
    """Compile a netlist and report its parts, symmetry, time constants, stiffness and critical gain."""
    from hopfield_circuit.setups.repeatable import Units

    experiment, read = load(file, assignments(set))
    runnable = experiment.has_stop
    subject = experiment.chips() if experiment.is_hardware and runnable else experiment
    analysis = hc.analyze(subject.circuit, subject.settings if runnable else None)
    parts = subject.netlist.counts() if subject.netlist else {"amplifiers": subject.circuit.n}
    guarantee = experiment.encoding.guarantee if experiment.encoding else ""
    errors = _weight_errors(experiment) if experiment.imperfections else {}
    sweep = _sweep_size(experiment) if experiment.block("sweep") else {}
    if experiment.block("tune"):
        from hopfield_circuit.tuning import Tuning

        Tuning(experiment)  # which refuses a block that is at fault
    if json:
        print_json(
            {"read": read, "title": experiment.title, "parts": parts, **asdict(analysis), "guarantee": guarantee}
            | ({"weight_error": errors} if errors else {})
            | ({"sweep": sweep} if sweep else {})
        )
        return 0
    say(f"Read {read}")
    if experiment.title:
        say(experiment.title)
    rows = [("parts", parts_of(subject)), ("circuit", str(subject.circuit))]
    rows += _findings(analysis, Units.of(experiment).time)
    for which, error in errors.items():
        rows.append(
            (f"weight error, {which}", f"{error['rms']:.2%} rms; at most {error['largest']:.2%} of the largest weight")
        )
    if sweep:
        rows.append(("sweep", f"{counted(sweep['points'], 'point')}, {counted(sweep['runs'], 'run')} in all"))
    say_table([*rows, *([("guarantee", guarantee)] if guarantee else [])])
    return 0


def _sweep_size(experiment: hc.Experiment) -> dict[str, int]:
    from hopfield_circuit.sweep import Sweep

    job = Sweep(experiment).plan()
    return {"points": job.study.points, "runs": job.total}


def _weight_errors(experiment: hc.Experiment) -> dict[str, dict[str, float]]:
    """Those of the nominal parts, and of one chip if chips differ."""
    from hopfield_circuit.hardware.weight_error import weight_error

    design = experiment.design(stop=experiment.ideal.settings.stop)
    chips = {"nominal": None} | ({"one chip": design.faults.first_chip} if design.faults.differ(design.netlist) else {})
    return {which: error._asdict() for which, chip in chips.items() if (error := weight_error(design, chip))}


def _findings(analysis: Analysis, unit: str) -> list[tuple[str, str]]:
    symmetry = (
        "T is symmetric" if analysis.symmetric else f"T is asymmetric: |T - T'| / |T + T'| = {analysis.asymmetry:.3g}"
    )
    times = " to ".join(dict.fromkeys(in_units(time, unit) for time in analysis.time_constants))
    critical = f"{analysis.critical_gain:.5g}" if math.isfinite(analysis.critical_gain) else "none"
    return [
        ("symmetry", symmetry),
        ("time constants", times),
        ("stiffness", "undefined" if math.isnan(analysis.stiffness) else f"{analysis.stiffness:.3g}"),
        ("critical gain", critical),
        ("energy", analysis.lyapunov_reason),
    ]
