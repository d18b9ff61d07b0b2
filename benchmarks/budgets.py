"""Start-up, the largest inputs, and what odd jobs cost beside ordinary ones."""

import compileall
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
import workloads
from precision import fastest

import hopfield_circuit as hc

COLUMNS = ["What", "Measured", "Budget"]
LATCH = Path(__file__).parents[1] / "netlists" / "latch.yaml"
ANNEAL = hc.Settings(workloads.STOP, hc.Geometric(workloads.FIRST_GAIN, workloads.LAST_GAIN))
MILLION = """
import resource, workloads, hopfield_circuit as hc
work = workloads.random_graph(1_000_000, 1)
assert hc.simulate(hc.Circuit(work.T, work.I), stop=40.0, gain=0.2, initial=work.starts).status[0] == "settled"
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6)
"""


def command(*arguments: Any, **environment: str) -> float:
    """The wall time of one ``hopfield`` command."""
    began = perf_counter()
    line = [sys.executable, "-m", "hopfield_circuit", *map(str, arguments)]
    subprocess.run(line, env=os.environ | environment, check=True, capture_output=True)
    return perf_counter() - began


def listed_parts(path: Path, amplifiers: int) -> Path:
    """A netlist with ten listed parts for each amplifier."""
    rng, numbers = np.random.default_rng(0), range(amplifiers)
    lines = ["amplifiers:", *(f"- {{input: u{k}, output: v{k}, inverted: n{k}, transfer: tanh}}" for k in numbers)]
    lines += ["capacitors:", *(f"- {{between: [u{k}, gnd], value: 1n}}" for k in numbers), "resistors:"]
    for k in range(8 * amplifiers):
        source = f"{'vn'[k % 2]}{rng.integers(amplifiers)}"
        lines.append(f"- {{between: [{source}, u{k // 8}], value: {rng.integers(10, 999)}k}}")
    path.write_text("\n".join([*lines, "run: {stop: 100u, gain: {geometric: [1, 20]}, spread: 10m}\n"]))
    return path


def _seconds(work: workloads.Workload, read: bool = False, **settings: Any) -> float:
    circuit = hc.Circuit(work.T, work.I)

    def run() -> Any:
        result = hc.simulate(circuit, ANNEAL, initial=work.starts, threads=1, **settings)
        return read and (result.trace.v, result.trace.energy)

    return fastest(run, 0.5)[0]


def measure() -> Iterator[tuple[str, str, str]]:
    compileall.compile_dir(Path(hc.__file__).parent, quiet=1)  # as pip does when it installs
    yield "`hopfield --help`", f"{min(command('--help') for _ in range(5)):.2f} s", "0.3 s"
    yield "`hopfield run latch.yaml`", f"{min(command('run', LATCH) for _ in range(5)):.2f} s", "1.5 s"
    with tempfile.TemporaryDirectory() as folder:
        yield "the same, compiling", f"{command('run', LATCH, NUMBA_CACHE_DIR=folder):.1f} s", "5 s"
        path = listed_parts(Path(folder, "parts.yaml"), 10_000)
        yield "load and compile 100,000 listed parts", f"{fastest(lambda: hc.load(path).circuit)[0]:.2f} s", "3 s"
    began = perf_counter()
    peak = subprocess.run([sys.executable, "-c", MILLION], cwd=Path(__file__).parent, check=True, capture_output=True)
    yield (
        "a million amplifiers, 20 couplings each, to rest",
        f"{float(peak.stdout):.2f} GB, {perf_counter() - began:.0f} s",
        "2 GB",
    )

    recorded = [workloads.dense(n, runs) for n, runs in ((16, 2048), (100, 1024), (1000, 64))]
    unrecorded = [_seconds(work) for work in recorded]
    for what, record, read in (
        ("4 nodes and no energy at 51 times", hc.Record(51, range(4), energy=False), False),
        ("all nodes at 51 times", 51, False),
        ("all nodes at 201 times", True, False),
        ("all nodes at 51 times, then reading outputs and energy", 51, True),
        ("the energy alone at 201 times", hc.Record(201, ()), False),
    ):
        extra = [
            _seconds(work, read, record=record) / base - 1 for work, base in zip(recorded, unrecorded, strict=True)
        ]
        yield f"recording {what}; n = 16, 100, 1,000", ", ".join(f"{share:+.0%}" for share in extra), "+30%"

    ensemble, plain = recorded[1], unrecorded[1]
    for runs in (3, 33):
        yield (
            f"a run among {runs}, beside one among 1,024",
            f"{_seconds(ensemble.first(runs)) / runs / plain * 1024:.1f}x",
            "",
        )
    yield "n = 101 beside n = 100", f"{_seconds(workloads.dense(101, 1024)) / plain:.2f}x", ""
    few, unbiased = ensemble.first(64), ensemble.first(64)._replace(I=0 * ensemble.I)
    for what, work, gain in (("saturated", few, 100.0), ("decaying", unbiased, 0.1)):
        short, long = (_seconds(work, stop=stop, gain=gain) for stop in (200.0, 20_000.0))
        yield f"a {what} run of 20,000 RC beside one of 200", f"{long / short:.1f}x", "100x"
