"""The error and the seconds of every linear program in a folder, at default settings, beside HiGHS.

    python benchmarks/programs.py FOLDER [--original]

The error is that of the objective, relative to ``FOLDER/optima.csv`` or else to HiGHS's. The violation is the largest
of a row or a bound, in the file's units. Times leave out compiling and reading. ``--original`` adds
Tank and Hopfield's circuit.
"""

import csv
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import highspy
import numpy as np
from precision import timed

import hopfield_circuit as hc


def measure(folder: Path, original: bool = False) -> Iterator[dict[str, Any]]:
    table = (folder / "optima.csv").read_text("utf-8") if (folder / "optima.csv").exists() else ""
    optima = {record["name"]: float(record["optimum"]) for record in csv.DictReader(table.splitlines())}
    circuits = {"multiplier": "multiplier circuit"} | ({"tank-hopfield": "original circuit"} if original else {})
    for n in (2, 30):  # compiles both dense solvers
        hc.solve(hc.LP(np.ones(n), -np.ones((1, n)), [-1]))
    for path in sorted(folder.glob("*.mps")):
        results = {}
        for circuit, name in circuits.items():
            found, seconds = timed(hc.solve, problem := hc.LP.read(path, circuit=circuit))
            results[name] = found.details["status"], found.answers.solution[0], seconds
        highs = highspy.Highs()
        highs.silent()
        highs.readModel(str(path))
        _, seconds = timed(highs.run)
        results["HiGHS"] = highs.getModelStatus().name[1:].lower(), np.array(highs.getSolution().col_value), seconds
        p, optimum = problem.program, optima.get(path.stem, highs.getObjectiveValue())
        for solver, (status, x, seconds) in results.items():
            objective = (p.c @ x + x @ p.Q @ x / 2 + p.offset) * (1 if p.sense == "min" else -1)
            violation = max(np.r_[p.row_lower - p.A @ x, p.A @ x - p.row_upper, p.lower - x, x - p.upper, 0])
            errors = {"objective error": abs(objective - optimum) / (abs(optimum) or 1.0), "violation": violation}
            yield {"instance": path.stem, "solver": solver, "status": status, **errors, "seconds": seconds}


if __name__ == "__main__":
    from quality import report

    if len(sys.argv) < 2 or set(sys.argv[2:]) - {"--original"}:
        sys.exit(__doc__)
    report(list(measure(Path(sys.argv[1]), "--original" in sys.argv)))
