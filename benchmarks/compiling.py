"""The time that the races leave out: what each contender's first call costs beyond its second."""

import os
import tempfile
from collections.abc import Iterator
from importlib.util import find_spec
from typing import Any

import integrators
import workloads
from precision import timed
from races import RTOL
from speed import duration

COLUMNS = ["Contender", "Work", "Importing and compiling", "Paid"]
CONTENDERS = (  # package, variants, variant, runs, and how often it compiles
    ("hopfield_circuit", integrators.ours, "auto", 1024, "once for each kind of job, at any size; kept on disk"),
    ("diffrax", integrators.diffrax, "Tsit5 float64, stacked", 1024, "in each process, for each size"),
    ("numbalsoda", integrators.numbalsoda, "dop853", 1, "in each process, for each size"),
)


def _extra(variants: Any, name: str, work: workloads.Workload) -> float:
    found, preparing = timed(variants, work)
    return preparing + timed(found[name], RTOL)[1] - timed(found[name], RTOL)[1]


def measure() -> Iterator[tuple[str, ...]]:
    with tempfile.TemporaryDirectory() as folder:
        os.environ["NUMBA_CACHE_DIR"] = folder
        for package, variants, name, runs, paid in CONTENDERS:
            seconds = duration(_extra(variants, name, workloads.dense(100, runs))) if find_spec(package) else "missing"
            yield package, f"dense, n = 100, {name}", seconds, paid
