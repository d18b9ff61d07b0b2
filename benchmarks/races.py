"""The sections of the speed benchmark that race our integrator against its peers. Each yields rows."""

from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from itertools import product
from typing import Any

import integrators
import numpy as np
import workloads
from precision import CHECKED_RUNS, best_variants, fastest, measure, reference

Row = dict[str, Any]
RTOL = 1e-6
ENSEMBLES = {16: 2048, 100: 1024, 1000: 64}  # amplifiers: runs
STACKED = ("stacked solve_ivp", "Diffrax")
_IMPLICIT = ("LSODA", "BDF", "Radau")
PEERS: dict[str, tuple[str, Callable[[workloads.Workload], integrators.Variants]]] = {
    "solve_ivp": ("scipy", lambda work: integrators.scipy_loop(work.first(CHECKED_RUNS))),
    "solve_ivp with the Jacobian": ("scipy", partial(integrators.scipy_loop, methods=_IMPLICIT)),
    "stacked solve_ivp": ("scipy", integrators.scipy_stacked),
    "Diffrax": ("diffrax", integrators.diffrax),
    "numbalsoda": ("numbalsoda", integrators.numbalsoda),
}


def race(name: str, work: workloads.Workload, targets: dict[tuple[str, ...], float]) -> Iterator[Row]:
    """Our time at `RTOL` against the fastest of each group of peers at the error that we achieved."""
    truth, run = reference(work), integrators.ours(work)["auto"]
    for group, target in targets.items():
        ours, present = measure(run, RTOL, truth), [peer for peer in group if find_spec(PEERS[peer][0])]
        found = {peer: best_variants(PEERS[peer][1](work), ours.error, truth) for peer in present}
        seconds = min(ours.seconds, measure(run, RTOL, truth).seconds)
        row = {"work": name, "ours": seconds, "error": ours.error, "target": target, "peer": "", "theirs": np.nan}
        if found:
            peer = min(found, key=lambda peer: found[peer]["any"])
            row |= {"peer": f"{peer} ({found[peer]['any'][1]})", "theirs": found[peer]["any"][0]}
            row["double"] = min(best["double"][0] for best in found.values())
        row["peer"] += "".join(f" [{peer} is missing]" for peer in group if peer not in present)
        yield row


def ensembles(peers: tuple[str, ...] = STACKED, with_loop: bool = True) -> Iterator[Row]:
    for (n, runs), loop in zip(ENSEMBLES.items(), (100, 25, 7), strict=True):
        targets = {peers: 3.0} | ({("solve_ivp",): loop} if with_loop else {})
        yield from race(f"dense, n = {n:,}, {runs:,} runs", workloads.dense(n, runs), targets)
    yield from race("sparse, n = 10,000, 16 runs", workloads.random_graph(10_000, 16), {peers: 4})


def instances() -> Iterator[Row]:
    """A ratio depends on the circuit, above all on whether a peer in single precision can reach our error."""
    for (n, runs), seed in product(ENSEMBLES.items(), range(1, 6)):
        yield from race(f"dense, n = {n:,}, seed {seed}", workloads.dense(n, runs, seed), {STACKED: 3.0})


def stacked() -> Iterator[Row]:
    """Against SciPy alone, whose instructions can be held to AVX2; Diffrax's times do not change with XLA's setting."""
    return ensembles(("stacked solve_ivp",), with_loop=False)


avx2 = stacked


def single() -> Iterator[Row]:
    for n, target in ((16, 8), (100, 5), (1000, 2)):
        targets = {("solve_ivp",): target, ("Diffrax", "numbalsoda"): 1.0}
        yield from race(f"dense, n = {n:,}, one run", workloads.dense(n, 1), targets)


def stiff() -> Iterator[Row]:
    for n, target in ((20, 5), (200, 2)):
        yield from race(f"stiff, n = {n}, one run", workloads.stiff(n, 1), {("solve_ivp with the Jacobian",): target})


def threads() -> Iterator[Row]:
    cases = {
        "dense, n = 16, 16,384 runs": workloads.dense(16, 16_384),
        "dense, n = 100, 4,096 runs": workloads.dense(100, 4096),
        "dense, n = 1,000, 128 runs": workloads.dense(1000, 128),
        "dense, n = 3,000, one run": workloads.dense(3000, 1),
        "sparse, n = 10,000, one run": workloads.random_graph(10_000, 1),
        "sparse, n = 100,000, one run": workloads.random_graph(100_000, 1),
    }
    for name, work in cases.items():
        one, two = (fastest(partial(integrators.ours(work, count)["auto"], RTOL), 1.5)[0] for count in (1, 2))
        runs = len(work.starts)
        yield {
            "work": f"{name}, two threads",
            "ours": two / runs,
            "peer": "one thread",
            "theirs": one / runs,
            "target": 1.8,
        }


def curves() -> Iterator[Row]:
    """Points for the work-precision and scaling plots."""
    work = workloads.dense(100, 1024)
    truth = reference(work)
    contenders = {"hopfield_circuit": integrators.ours(work)["auto"]}
    for method in ("RK45", "DOP853", *_IMPLICIT):
        contenders[f"{method}, loop"] = integrators.scipy_loop(work.first(CHECKED_RUNS), (method,))[f"{method} float64"]
    for name, run in integrators.scipy_stacked(work.first(256)).items():
        if name in ("RK45 float32, 256 a call", "DOP853 float64, 256 a call"):
            contenders[name.replace("256 a call", "stacked")] = run
    for name, run in contenders.items():
        for rtol in (1e-4, 1e-5, 1e-6, 1e-7, 1e-8)[: 3 if "float32" in name else None]:
            yield {"plot": "precision", "name": name, **measure(run, rtol, truth, 0.05)._asdict()}
    for name, make, runs, sizes in (
        ("dense, 128 runs", workloads.dense, 128, (4, 16, 64, 256, 1024)),
        ("dense, one run", workloads.dense, 1, (4, 16, 64, 256, 1024, 4096)),
        ("sparse, 16 runs", workloads.random_graph, 16, (256, 1024, 4096, 16_384)),
        ("sparse, one run", workloads.random_graph, 1, (256, 4096, 65_536)),
    ):
        for n in sizes:
            seconds = fastest(partial(integrators.ours(make(n, runs))["auto"], RTOL), 0.05)[0]
            yield {"plot": "scaling", "name": name, "n": n, "seconds": seconds / runs}
