"""Max-cut: wall time to 99.7% of the record with 99% confidence, each solver at its best settings, on one core.

    python benchmarks/maxcut.py DATA_FOLDER [GRAPH ...]
    python benchmarks/maxcut.py DATA_FOLDER --effort

`DATA_FOLDER/gset` holds G set graphs and ``best_known.csv`` (columns ``name`` and ``best_cut``).

For each setting and run length, batches of runs estimate the chance p that a run reaches the target. One call must then
make ``ln(0.01) / ln(1 - p)`` runs, and the time of that call is the result. Ours includes encoding and decoding; the
peers' models are built beforehand. A solver that never succeeds within its budget gets a lower bound, and the
ratio is then a lower bound too.

``--effort`` instead gives the share of runs that find the best cut as the effort rises, on G11 and on generated
lattices with weights of 1 and -1. For those, the best cut is the best of all these runs.
"""

import csv
import sys
from collections.abc import Callable
from importlib.util import find_spec
from itertools import count
from math import ceil, log
from pathlib import Path
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from threadpoolctl import threadpool_limits

import hopfield_circuit as hc

TARGET = 0.997
LENGTHS = (20, 30, 45, 70, 100, 150, 250, 400, 600, 1000, 2000, 4000, 10_000, 30_000, 100_000)
Cuts = Callable[[int, int, int], Any]  # (length, runs, seed) -> each run's cut


class Time(NamedTuple):
    seconds: float
    setting: str = ""
    reached: bool = True  # if not, `seconds` is a lower bound


def ours(W: sparse.csr_array) -> dict[str, Cuts]:
    def cuts(length: int, runs: int, seed: int) -> Any:
        return hc.solve(hc.MaxCut(W, steps=length), runs=runs, seed=seed, threads=1).objectives

    return {"default schedule": cuts}


def annealer(W: sparse.csr_array) -> dict[str, Cuts]:
    import dimod
    from dwave.samplers import SimulatedAnnealingSampler
    from dwave.samplers.sa.sampler import default_beta_range

    edges = sparse.triu(W).tocoo()
    model = dimod.BQM.from_numpy_vectors(np.zeros(W.shape[0]), (edges.row, edges.col, edges.data), 0.0, "SPIN")
    field = np.sqrt(W.data @ W.data / W.shape[0])

    def sampler(**schedule: Any) -> Cuts:
        def cuts(length: int, runs: int, seed: int) -> Any:
            found = SimulatedAnnealingSampler().sample(model, num_reads=runs, num_sweeps=length, seed=seed, **schedule)
            return (edges.data.sum() - found.record.energy) / 2

        return cuts

    return {
        # From the spin-glass transition down to where little moves: much faster than the default on these graphs.
        "tuned range": sampler(beta_range=(0.9 / field, 2.2 if field > 3 else 3.5), beta_schedule_type="geometric"),
        "default range": sampler(beta_range=default_beta_range(model)),
    }


def bifurcation(W: sparse.csr_array) -> dict[str, Cuts]:
    import simulated_bifurcation as sb
    import torch

    torch.set_num_threads(1)
    model = sb.core.Ising(torch.from_numpy((-W).astype(np.float32).toarray()))

    def machine(mode: str, step: float) -> Cuts:
        def cuts(length: int, runs: int, seed: int) -> Any:
            torch.manual_seed(seed)
            options = {"mode": mode, "verbose": False, "early_stopping": False}
            # The pump rises by this slope times the step in each step, and should reach 1 at the end of the run.
            sb.set_env(time_step=step, pressure_slope=1 / (step * length))
            spins = model.minimize(agents=runs, max_steps=length, **options).numpy()
            return (W.sum() - (spins * (W @ spins)).sum(axis=0)) / 4

        return cuts

    return {"discrete": machine("discrete", 0.7), "ballistic": machine("ballistic", 0.6)}


PEERS = {
    "dwave-samplers": ("dwave.samplers", annealer, 1),
    "simulated-bifurcation": ("simulated_bifurcation", bifurcation, 16),
}


def time_to_target(settings: dict[str, Cuts], target: float, batch: int, budget: float) -> Time:
    """The least time over `settings` and run lengths. `budget` is the seconds to spend on each that shows promise."""
    best, seeds = Time(np.inf), count(1)

    def timed(cuts: Cuts, length: int, runs: int) -> tuple[Any, float]:
        began = perf_counter()
        return cuts(length, runs, next(seeds)), perf_counter() - began

    for name, cuts in settings.items():
        timed(cuts, 2, batch)  # compiles, and warms the caches
        fixed = timed(cuts, 2, batch)[1]
        per_step = 0.0
        for length in LENGTHS:
            if fixed + per_step * length > min(budget, best.seconds):
                break
            found, spent = timed(cuts, length, batch)
            per_step = max(spent - fixed, 0.0) / length
            per_run, runs = spent / batch, batch
            while (
                spent < min(budget, 8 * best.seconds) and (found >= target).sum() < 24 and not _hopeless(found, target)
            ):
                runs = batch * max(1, min(2 * runs, int(budget / 2 / per_run)) // batch)
                more, seconds = timed(cuts, length, runs)
                found, spent, per_run = np.append(found, more), spent + seconds, seconds / runs
            if hits := (found >= target).sum():
                needed = ceil(log(0.01) / log(1 - hits / (len(found) + 1)))
                seconds = needed * per_run
                if seconds < min(budget, 2 * best.seconds):
                    sizes = {needed, batch * ceil(needed / batch)}
                    seconds = min(
                        timed(cuts, length, size)[1] for size in sizes for _ in range(1 + 2 * (seconds < 0.1))
                    )
                best = min(best, Time(seconds, f"{name}, {needed} runs of {length}"))
    return best if np.isfinite(best.seconds) else Time(budget, reached=False)


def _hopeless(found: Any, target: float) -> bool:
    return len(found) >= 6 and found.max() < target and found.mean() + 3.5 * found.std() < target


def measure(data_folder: str | Path, graphs: list[str] | None = None) -> list[dict[str, Any]]:
    """One row for each graph: our `Time`, each peer's (``None`` if it is missing), and the ratio to the faster peer."""
    folder, rows = Path(data_folder, "gset"), []
    with (folder / "best_known.csv").open() as table, threadpool_limits(1):
        for record in csv.DictReader(table):
            if graphs and record["name"] not in graphs:
                continue
            W = hc.MaxCut.read(folder / f"{record['name']}.txt").graph()
            target = TARGET * float(record["best_cut"])
            own = time_to_target(ours(W), target, 16, 0.5)
            budget = float(np.clip(40 * own.seconds, 0.6, 3.0))
            peers = {
                name: time_to_target(solver(W), target, batch, budget) if _installed(module) else None
                for name, (module, solver, batch) in PEERS.items()
            }
            fastest = min((time for time in peers.values() if time), default=None)
            ratio = fastest.seconds / own.seconds if fastest and own.reached else np.nan
            rows.append({"graph": record["name"], "ours": own, **peers, "ratio": ratio})
    return rows


def _installed(module: str) -> bool:
    return bool(find_spec(module.split(".")[0]) and find_spec(module))


def report(rows: list[dict[str, Any]]) -> str:
    """The rows as a Markdown table, with the geometric mean of the ratios."""

    def cell(time: Time | None) -> str:
        if time is None:
            return "missing"
        return f"{time.seconds:.3g} s ({time.setting})" if time.reached else f"over {time.seconds:.2g} s"

    columns = ["ours", *PEERS]
    lines = [f"| Graph | {' | '.join(columns)} | Ratio |", "| --- " * (len(columns) + 2) + "|"]
    lines += [f"| {row['graph']} | {' | '.join(cell(row[c]) for c in columns)} | {row['ratio']:.1f} |" for row in rows]
    ratios = [row["ratio"] for row in rows]
    return "\n".join([*lines, "", f"Geometric mean {np.exp(np.log(ratios).mean()):.1f}, least {np.min(ratios):.1f}."])


def torus(shape: tuple[int, ...], seed: int) -> hc.MaxCut:
    nodes = np.arange(np.prod(shape)).reshape(shape)
    ends = np.vstack([np.column_stack([nodes.flat, np.roll(nodes, 1, axis).flat]) for axis in range(len(shape))])
    return hc.MaxCut(edges=np.column_stack([ends, np.random.default_rng(seed).choice([-1, 1], len(ends))]))


def efforts(data_folder: str | Path, levels: tuple[int, ...] = (1, 10, 100), runs: int = 64) -> str:
    """A Markdown table of the share of best cuts, and the mean cut, at each effort."""
    graphs = {"G11": hc.MaxCut.read(Path(data_folder, "gset", "G11.txt"))}
    for seed, shape in enumerate([(100, 8), (50, 16), (20, 20), (8, 8, 8)], 100):
        graphs[f"torus {' x '.join(map(str, shape))}"] = torus(shape, seed)
    lines = ["| Graph | Best cut | " + " | ".join(f"Effort {level}" for level in levels) + " |"]
    lines.append("| --- " * (len(levels) + 2) + "|")
    for name, graph in graphs.items():
        cuts = np.array([hc.solve(graph, effort=level, runs=runs, seed=0, threads=1).objectives for level in levels])
        cells = (f"{np.mean(row == cuts.max()):.0%} (mean {row.mean():.1f})" for row in cuts)
        lines.append(f"| {name} | {cuts.max():.0f} | {' | '.join(cells)} |")
    return "\n".join(lines)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    print(efforts(sys.argv[1]) if sys.argv[2:] == ["--effort"] else report(measure(sys.argv[1], sys.argv[2:])))
