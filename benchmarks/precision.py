"""Work against precision: what an integrator needs to reach a given error."""

from collections.abc import Callable
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
from integrators import Variants, scipy_loop
from workloads import Workload

CHECKED_RUNS = 8


class Point(NamedTuple):
    rtol: float
    error: float
    seconds: float  # for each run


def timed(function: Callable[..., Any], *arguments: Any, **options: Any) -> tuple[Any, float]:
    """The value of one call, and its wall time."""
    began = perf_counter()
    return function(*arguments, **options), perf_counter() - began


def fastest(function: Callable[[], Any], budget: float = 0.3, least: int = 2) -> tuple[float, Any]:
    """The least wall time of repeated calls, and the value. With `least` 2, the first call may compile."""
    times: list[float] = []
    while len(times) < least or (sum(times[least - 1 :]) < budget and len(times) < 200):
        began = perf_counter()
        value = function()
        times.append(perf_counter() - began)
    return min(times), value


def reference(work: Workload, rtol: float = 1e-11) -> np.ndarray:
    """The first runs' final states, from SciPy."""
    method = "LSODA" if np.ndim(work.C) else "DOP853"
    return scipy_loop(work.first(CHECKED_RUNS), (method,))[f"{method} float64"](rtol)


def measure(run: Callable[[float], np.ndarray], rtol: float, truth: np.ndarray, *repeats: Any) -> Point:
    """The error is the geometric mean, over the checked runs, of the largest error in any final voltage."""
    seconds, u = fastest(lambda: run(rtol), *repeats)
    errors = np.abs(u[: len(truth)] - truth[: len(u)]).max(axis=1)
    return Point(rtol, float(np.exp(np.log(np.nan_to_num(errors, nan=1.0) + 1e-16).mean())), seconds / len(u))


def time_to_reach(run: Callable[[float], np.ndarray], error: float, truth: np.ndarray, give_up: float) -> float:
    """Seconds a run, interpolated between the tolerances on either side of `error`; infinite if it is out of reach."""
    first = 1e-6 if error > 1e-9 else 1e-9
    points = [measure(run, first, truth, 0.2)]
    tighten = points[0].error > error
    while (points[-1].error > error) == tighten:
        last = points[-1]
        tightest = first * (0.1 if last.error > 30 * error else 1e-4)
        if last.seconds > (give_up if tighten else 2.5 * give_up) or last.rtol < tightest:
            return np.inf
        if last.rtol > 1e-3:
            return last.seconds
        points.append(measure(run, last.rtol * (10**-0.5 if tighten else 10**0.5), truth, 0.2))
    loose, tight = sorted(points[-2:], key=lambda point: -point.error)
    share = np.log(loose.error / error) / np.log(loose.error / tight.error)
    return float(min(loose.seconds ** (1 - share) * tight.seconds**share, tight.seconds))


def best_variants(variants: Variants, error: float, truth: np.ndarray) -> dict[str, tuple[float, str]]:
    """The time and name of the variant that reaches `error` soonest: in double precision, and in any."""
    best = (np.inf, "none reaches this error")
    found = {}
    for precision in ("double", "any"):
        for name in variants:
            if ("float32" in name) == (precision == "any"):
                best = min(best, (time_to_reach(variants[name], error, truth, best[0]), name))
        found[precision] = best
    return found
