"""The quality of every encoder's answers at default settings, beside the original circuits and other solvers.

    python benchmarks/quality.py DATA_FOLDER [tsp] [adc] [lp] [qubo] [maxcut]

`DATA_FOLDER` holds the folders ``tsplib``, ``netlib``, ``qubo`` and ``gset``, each with its table of known answers.
Times leave out compiling and reading. The circuits use all cores and the other solvers one, so this is no race:
``maxcut.py`` compares speed. Simulated annealing is dwave-samplers' at its defaults, with 32 runs of 1,000 sweeps.
"""

import csv
import sys
from collections.abc import Callable, Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import programs
import tsp_quality
from precision import timed

import hopfield_circuit as hc

Row = dict[str, Any]


def records(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def converters(_: Path) -> Iterator[Row]:
    """Five inputs within 0.4 LSB of every code. The fixed gain starts from a random earlier code."""
    cases = [(bits, name) for bits in (4, 6, 8) for name in ("annealed", "fixed gain (original)")]
    for bits, name in [*cases, (12, "triangular")]:
        x = (np.arange(2**bits)[:, None] + np.linspace(-0.4, 0.4, 5)).ravel()
        fixed = name.startswith("fixed")
        circuit = "triangular" if name == "triangular" else "symmetric"
        problem = hc.ADC(bits, x, circuit=circuit, gain=1000 if fixed else None)
        hc.solve(problem)  # compiles
        found, seconds = timed(hc.solve, problem, spread=0.5 * fixed, seed=0)
        yield {"bits": bits, "circuit": name, "inputs": len(x), "right %": 100 * found.valid_rate, "seconds": seconds}


def annealed(problem: Any) -> Any:
    """Each run's objective under simulated annealing."""
    import dimod
    from dwave.samplers import SimulatedAnnealingSampler

    decoder = problem.encode().decoder
    sign, entries = (1 if decoder.sense == "min" else -1), decoder.quadratic.tocoo()
    off = entries.row != entries.col
    linear, quadratic = (
        decoder.linear + entries.diagonal(),
        (entries.row[off], entries.col[off], sign * entries.data[off]),
    )
    model = dimod.BQM.from_numpy_vectors(sign * linear, quadratic, 0.0, "BINARY")
    return sign * SimulatedAnnealingSampler().sample(model, num_reads=32, seed=0).record.energy


def binary(
    kind: Any, folder: Path, table: str, column: str, suffix: str, longer: tuple[str, ...] = ()
) -> Iterator[Row]:
    for circuit in ("clocked", "continuous"):
        for runs in (16, 64, 512):
            for nodes in (2, 60):  # compiles both precisions
                hc.solve(hc.MaxCut(1 - np.eye(nodes), circuit=circuit), runs=runs)
    for record in records(folder / table):
        path, best = folder / f"{record['name']}{suffix}", float(record[column])
        solvers = {
            "clocked circuit": (lambda problem: hc.solve(problem, seed=0).objectives, kind.read(path)),
            "continuous circuit": (lambda p: hc.solve(p, seed=0).objectives, kind.read(path, circuit="continuous")),
        }
        if record["name"] in longer:
            solvers["clocked, effort 10"] = (lambda p: hc.solve(p, seed=0, effort=10).objectives, kind.read(path))
        if find_spec("dwave"):
            solvers["simulated annealing"] = (annealed, kind.read(path))
        for solver, (work, problem) in solvers.items():
            objectives, seconds = timed(work, problem)
            gaps = 100 * (1 - objectives / best)
            figures = {"at record %": 100 * np.mean(gaps <= 0), "mean gap %": gaps.mean(), "best gap %": gaps.min()}
            yield {"instance": record["name"], "solver": solver, "runs": len(gaps), **figures, "seconds": seconds}


def qubos(data: Path) -> Iterator[Row]:
    return binary(hc.QUBO, data / "qubo", "optima.csv", "minimum", ".sparse")


def cuts(data: Path) -> Iterator[Row]:
    return binary(hc.MaxCut, data / "gset", "best_known.csv", "best_cut", ".txt", ("G1", "G6", "G11", "G43"))


def report(rows: list[Row]) -> None:
    print("|", " | ".join(rows[0]), "|\n|" + " --- |" * len(rows[0]))
    for row in rows:
        print("|", " | ".join(f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in row.values()), "|")


TABLES: dict[str, tuple[str, Callable[..., Any], Callable[..., None]]] = {
    "tsp": ("Travelling salesman", tsp_quality.measure, tsp_quality.report),
    "adc": ("A/D conversion", converters, report),
    "lp": ("Linear programs", lambda data: programs.measure(data / "netlib", original=True), report),
    "qubo": ("QUBO", qubos, report),
    "maxcut": ("Max-cut", cuts, report),
}

if __name__ == "__main__":
    if len(sys.argv) < 2 or set(sys.argv[2:]) - set(TABLES):
        sys.exit(__doc__)
    if not find_spec("dwave"):
        print("dwave-samplers is missing, so the QUBO and max-cut tables have no simulated annealing.")
    for name in sys.argv[2:] or TABLES:
        title, measure, show = TABLES[name]
        print(f"\n## {title}\n", flush=True)
        show(list(measure(Path(sys.argv[1]))))
