"""The sections of the speed benchmark that race our integrator against its peers. Each yields rows."""

from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from itertools import product
from typing import Any

import integrators
import noisy
import numpy as np
import workloads
from precision import CHECKED_RUNS, best_variants, fastest, measure, reference, time_to_reach, timed

Row = dict[str, Any]
RTOL = 1e-6
ENSEMBLES = {16: 2048, 100: 1024, 1000: 64}  # amplifiers: runs
SEEDS = (201, 202, 203)  # on which nothing was tuned
STACKED = ("stacked solve_ivp", "Diffrax")
_IMPLICIT = ("LSODA", "BDF", "Radau")
PEERS: dict[str, tuple[str, Callable[[workloads.Workload], integrators.Variants]]] = {
    "solve_ivp": ("scipy", lambda work: integrators.scipy_loop(work.first(CHECKED_RUNS))),
    "solve_ivp with the Jacobian": ("scipy", partial(integrators.scipy_loop, methods=_IMPLICIT)),
    "stacked solve_ivp": ("scipy", integrators.scipy_stacked),
    "Diffrax": ("diffrax", integrators.diffrax),
    "numbalsoda": ("numbalsoda", integrators.numbalsoda),
    "heyoka": ("heyoka", integrators.heyoka),
}


def race(name: str, work: workloads.Workload, *groups: tuple[str, ...]) -> Iterator[Row]:
    """Our time at `RTOL` against the fastest of each group of peers at the error that we achieved."""
    truth, run = reference(work), integrators.ours(work)["auto"]
    for group in groups:
        ours, present = measure(run, RTOL, truth), [peer for peer in group if find_spec(PEERS[peer][0])]
        found = {peer: best_variants(PEERS[peer][1](work), ours.error, truth) for peer in present}
        seconds = min(ours.seconds, measure(run, RTOL, truth).seconds)
        row = {"work": name, "ours": seconds, "error": ours.error, "peer": "", "theirs": np.nan}
        if found:
            peer = min(found, key=lambda peer: found[peer]["any"])
            row |= {"peer": f"{peer} ({found[peer]['any'][1]})", "theirs": found[peer]["any"][0]}
            row["double"] = min(best["double"][0] for best in found.values())
        row["peer"] += "".join(f" [{peer} is missing]" for peer in group if peer not in present)
        yield row


def ensembles() -> Iterator[Row]:
    for n, runs in ENSEMBLES.items():
        yield from race(f"dense, n = {n:,}, {runs:,} runs", workloads.dense(n, runs), STACKED, ("solve_ivp",))
    yield from race("sparse, n = 10,000, 16 runs", workloads.random_graph(10_000, 16), STACKED)


def instances() -> Iterator[Row]:
    """A ratio depends on the circuit, above all on whether a peer in single precision can reach our error."""
    for (n, runs), seed in product(((100, 256), (300, 128), (1000, 64)), SEEDS):
        yield from race(f"dense, n = {n:,}, seed {seed}", workloads.dense(n, runs, seed), STACKED)


def small() -> Iterator[Row]:
    """Both sides at their quickest settings for an error."""
    for n, seed in product((3, 5, 8, 12, 16), SEEDS):
        work = workloads.dense(n, 2048, seed)
        truth, variants = reference(work, 1e-13), integrators.heyoka(work) if find_spec("heyoka") else {}
        for error in (1e-6, 1e-10):
            ours = time_to_reach(integrators.ours(work)["auto"], error, truth, np.inf)
            able = {name: run for name, run in variants.items() if error > 1e-8 or "float64" in name}
            best = best_variants(able, error, truth)
            row = {"work": f"dense, n = {n}, seed {seed}", "ours": ours, "error": error}
            peer = f"heyoka ({best['any'][1]})" if variants else "[heyoka is missing]"
            yield row | {"peer": peer, "theirs": best["any"][0], "double": best["double"][0]}


def lone() -> Iterator[Row]:
    """One run of a small circuit: again and again, and as the first call on each of many new circuits."""
    for n in (4, 8, 16):
        work = workloads.dense(n, 1, SEEDS[0])
        yield from race(f"dense, n = {n}, one run", work, ("numbalsoda",), ("heyoka",))
        others = [workloads.dense(n, 1, seed) for seed in range(300, 400)]
        first = np.median([timed(lambda new=new: integrators.ours(new)["auto"](RTOL))[1] for new in others])
        row = {"work": f"dense, n = {n}, a new circuit", "ours": first}
        yield row | {"peer": "ours, again", "theirs": fastest(partial(integrators.ours(work)["auto"], RTOL))[0]}


def noise() -> Iterator[Row]:
    for seed in SEEDS[:2]:
        yield from noisy.race(seed)


avx2 = instances


def single() -> Iterator[Row]:
    for n in (100, 1000):
        yield from race(f"dense, n = {n:,}, one run", workloads.dense(n, 1), ("solve_ivp",), ("Diffrax", "numbalsoda"))


def stiff() -> Iterator[Row]:
    for n in (20, 200):
        yield from race(f"stiff, n = {n}, one run", workloads.stiff(n, 1), ("solve_ivp with the Jacobian",))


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
