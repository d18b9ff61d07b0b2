"""Travelling salesman: tour lengths at default settings, beside the original circuit and simulated annealing.

    python benchmarks/tsp_quality.py DATA_FOLDER [INSTANCE ...]

`DATA_FOLDER/tsplib` holds TSPLIB files and ``optima.csv`` (columns ``name``, ``cities`` and ``optimum``).

The annealer is no circuit. It moves a stretch of the tour elsewhere or, if the distances are symmetric, reverses one,
and so only ever sees valid tours. It makes 16 runs of ``200 n^2`` moves on one core.
"""

import csv
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from time import perf_counter
from typing import Any

import numba
import numpy as np

import hopfield_circuit as hc

LARGEST_ORIGINAL = 30  # cities; the original circuit gives no tour well before this size
TEN_CITIES = Path(__file__).parents[1] / "netlists" / "tsp10.yaml"


@numba.njit
def anneal(d: Any, moves: int, hot: float, symmetric: bool, rng: Any) -> float:
    """The length of the final tour, as the temperature falls from `hot` to a fiftieth of it."""
    n, temperature, cooling = len(d), hot, 0.02 ** (1 / moves)
    tour = rng.permutation(n)
    for _ in range(moves):
        temperature *= cooling
        i, j, k = 1 + int(n * rng.random()), 1 + int(n * rng.random()), 1 + int(n * rng.random())
        i, j, k = min(i, j, k), i + j + k - min(i, j, k) - max(i, j, k), max(i, j, k)
        allowed = temperature * rng.standard_exponential()
        a, b, c, e, f, g = tour[i - 1], tour[i % n], tour[j - 1], tour[j % n], tour[k - 1], tour[k % n]
        if i < j < k and d[a, e] + d[f, b] + d[c, g] - d[a, b] - d[c, e] - d[f, g] < allowed:
            tour[i:k] = np.concatenate((tour[j:k], tour[i:j]))
        elif symmetric and i < k and d[a, f] + d[b, g] - d[a, b] - d[f, g] < allowed:
            tour[i:k] = tour[i:k][::-1].copy()
    return sum([d[tour[i - 1], tour[i]] for i in range(n)])


def annealed(distances: Any) -> Any:
    n, symmetric = len(distances), np.array_equal(distances, distances.T)
    roads = np.sort(distances + np.diag(np.full(n, np.inf)), axis=1)
    hot = (roads[:, min(9, n - 2)] - roads[:, 0]).mean()
    return np.array([anneal(distances, 200 * n * n, hot, symmetric, np.random.default_rng(seed)) for seed in range(16)])


def instances(data_folder: str | Path, names: Sequence[str]) -> Iterator[tuple[str, Any, float]]:
    if not names or "ten" in names:
        yield "ten", hc.load(TEN_CITIES).problem.decoder().distances, 2.690670637
    folder = Path(data_folder) / "tsplib"
    with (folder / "optima.csv").open(encoding="utf-8") as file:
        for row in csv.DictReader(file):
            if not names or row["name"] in names:
                path = next(folder.glob(f"{row['name']}.*tsp"))
                yield row["name"], hc.TSP.read(path).distances, float(row["optimum"])


def measure(data_folder: str | Path, names: Sequence[str] = ()) -> list[dict[str, Any]]:
    """A row for each instance and solver. Excesses over the optimum are in percent, and NaN if no run is valid."""
    solvers = {
        "derived circuit": lambda d: hc.solve(hc.TSP(distances=d), seed=0).objectives,
        "original circuit": lambda d: hc.solve(hc.TSP(distances=d, circuit="original"), seed=0).objectives,
        "simulated annealing": annealed,
    }
    for solver in solvers.values():  # compiles
        solver(1 - np.eye(5))
    rows = []
    for name, distances, optimum in instances(data_folder, names):
        for solver_name, solver in solvers.items():
            if solver_name == "original circuit" and len(distances) > LARGEST_ORIGINAL:
                continue
            began = perf_counter()
            lengths = solver(distances)
            seconds, excess = perf_counter() - began, 100 * (lengths[np.isfinite(lengths)] / optimum - 1)
            rows.append(
                {
                    "instance": name,
                    "cities": len(distances),
                    "symmetric": np.array_equal(distances, distances.T),
                    "solver": solver_name,
                    "runs": len(lengths),
                    "valid %": 100 * len(excess) / len(lengths),
                    "optimal %": 100 * np.sum(excess < 1e-6) / len(lengths),
                    "mean excess %": excess.mean() if len(excess) else np.nan,
                    "best excess %": excess.min() if len(excess) else np.nan,
                    "seconds": seconds,
                }
            )
    return rows


def report(rows: list[dict[str, Any]]) -> None:
    """Print the rows as a Markdown table, and the averages over the symmetric files of up to 130 cities."""
    columns = [column for column in rows[0] if column != "symmetric"]
    print("|", " | ".join(columns), "|\n|" + " --- |" * len(columns))
    for row in rows:
        print("|", " | ".join(f"{row[c]:.2f}" if isinstance(row[c], float) else str(row[c]) for c in columns), "|")
    for solver in ("derived circuit", "simulated annealing"):
        chosen = [row for row in rows if row["solver"] == solver and row["symmetric"] and 10 < row["cities"] <= 130]
        if chosen:
            mean, best = (np.array([row[f"{which} excess %"] for row in chosen]) for which in ("mean", "best"))
            print(
                f"\n{solver}, {len(chosen)} symmetric files of up to 130 cities: the mean run is {mean.mean():.2f}% "
                f"over the optimum, the best {best.mean():.2f}%, and the worst file's best {best.max():.2f}%."
            )


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    report(measure(sys.argv[1], sys.argv[2:]))
