"""A noisy ensemble beside Diffrax's SDE solvers and batched NumPy, at equal error in the statistics.

``du = (-u + T tanh(gain(t) u) + I) dt + NOISE sqrt(2) dW``. Two statistics of the final states are judged: the mean
energy, and the mean square of the net current, which is about the noise's variance once the few nodes that are still
switching are clipped. Each contender takes the fewest `STEPS` that bring both within `ERROR` of a fine reference.
"""

from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from typing import Any

import numpy as np
import workloads
from precision import fastest
from workloads import FIRST_GAIN, GROWTH, LAST_GAIN, STOP, Workload

import hopfield_circuit as hc

NOISE, RUNS, ERROR = 0.05, 1024, (0.03, 0.001)
STEPS = (40, 56, 80, 112, 160, 224, 320, 448)
JUDGED = 8  # ensembles, which leaves the sampling error at a quarter of `ERROR`
Variant = Callable[[int, int], np.ndarray]  # from the steps and a seed to the final states


def statistics(work: Workload, u: np.ndarray) -> np.ndarray:
    v = np.tanh(LAST_GAIN * u.astype(float))
    coupled = v @ work.T
    stored = v * u - (np.logaddexp(LAST_GAIN * u, -LAST_GAIN * u) - np.log(2)) / LAST_GAIN
    squares = np.minimum((coupled + work.I - u) ** 2, (4 * NOISE) ** 2)
    return np.array([squares.mean(), (stored - v * (coupled / 2 + work.I)).sum(axis=1).mean()])


def ours(work: Workload) -> dict[str, Variant]:
    circuit, gain = hc.Circuit(work.T, work.I), hc.Geometric(FIRST_GAIN, LAST_GAIN)

    def run(method: str, steps: int, seed: int) -> np.ndarray:
        options = {"method": method, "dt": None if method == "auto" else STOP / steps, "seed": seed, "threads": 1}
        return hc.simulate(circuit, stop=STOP, gain=gain, noise=NOISE, initial=work.starts, **options).u

    return {method: partial(run, method) for method in ("auto", "exact", "etd2")}


def batched_numpy(work: Workload) -> dict[str, Variant]:
    """All in single precision. The exponential steps are exact for a lone RC and its noise."""
    T, I = work.T.astype(np.float32), work.I.astype(np.float32)

    def run(exponential: bool, corrects: bool, steps: int, seed: int) -> np.ndarray:
        h, rng, ends = STOP / steps, np.random.Generator(np.random.SFC64(seed)), []
        charge = float(-np.expm1(-h)) if exponential else h
        kick, correction = NOISE * (charge * (2 - charge) if exponential else 2 * h) ** 0.5, 1 - charge / h

        def current(u: np.ndarray, step: int) -> np.ndarray:
            return np.tanh(u * float(FIRST_GAIN * np.exp(GROWTH * h * step))) @ T + I

        for u in np.array_split(work.starts.astype(np.float32), 4):  # to stay in the cache
            for step in range(steps):
                first = current(u, step)
                rate = first - u
                u = u + charge * rate + kick * rng.standard_normal(u.shape, np.float32)
                if corrects:
                    last = current(u, step + 1)
                    u += correction * (last - first) if exponential else h / 2 * (last - u - rate)
            ends.append(u)
        return np.vstack(ends)

    names = {"Euler-Maruyama": (0, 0), "Heun": (0, 1), "exponential Euler": (1, 0), "exponential Heun": (1, 1)}
    return {name: partial(run, *form) for name, form in names.items()}


def diffrax(work: Workload) -> dict[str, Variant]:
    import diffrax as dx
    import jax
    import jax.numpy as jnp
    import lineax

    T, I, starts = (jnp.asarray(x, jnp.float32) for x in (work.T, work.I, work.starts))

    def variant(solver: Any, area: Any) -> Variant:
        @jax.jit
        def solve(h: Any, key: Any) -> Any:
            path = dx.UnsafeBrownianPath(jax.ShapeDtypeStruct(starts.shape, jnp.float32), key, area)
            drift = dx.ODETerm(lambda t, u, _: jnp.tanh(FIRST_GAIN * jnp.exp(GROWTH * t) * u) @ T + I - u)
            spread = lineax.DiagonalLinearOperator(jnp.full(starts.shape, NOISE * 2**0.5, jnp.float32))
            terms = dx.MultiTerm(drift, dx.ControlTerm(lambda *_: spread, path))
            return dx.diffeqsolve(terms, solver, 0.0, STOP, h, starts, adjoint=dx.ForwardMode(), throw=False).ys[0]

        return lambda steps, seed: np.asarray(solve(np.float32(STOP / steps), jax.random.key(seed)))

    solvers = {dx.Heun: dx.BrownianIncrement, dx.SEA: dx.SpaceTimeLevyArea, dx.ShARK: dx.SpaceTimeLevyArea}
    solvers |= {dx.SRA1: dx.SpaceTimeLevyArea}
    return {solver.__name__: variant(solver(), area) for solver, area in solvers.items()}


def errors(work: Workload, run: Variant, steps: int, truth: np.ndarray) -> np.ndarray:
    found = statistics(work, np.vstack([run(steps, seed) for seed in range(JUDGED)]))
    return np.nan_to_num(np.abs(found / truth - 1), nan=np.inf)


def quickest(work: Workload, variants: dict[str, Variant], truth: np.ndarray) -> tuple[float, str, float]:
    """The seconds a run, name and error in the variance of the variant that is soonest within `ERROR`."""
    best = np.inf, "none is within the error", np.nan
    for name, run in reversed(variants.items()):
        for steps in STEPS:
            if (seconds := fastest(partial(run, steps, 0), 0.1)[0] / RUNS) > best[0]:
                break
            if ((error := errors(work, run, steps, truth)) <= ERROR).all():
                best = seconds, name if name == "auto" else f"{name}, {steps} steps", error[0]
                break
    return best


def race(seed: int) -> Iterator[dict[str, Any]]:
    work = workloads.dense(100, RUNS, seed)
    reference = batched_numpy(work)["exponential Heun"]
    truth = statistics(work, np.vstack([reference(640, 100 + k) for k in range(4 * JUDGED)]))
    peers = {"NumPy": batched_numpy} | ({"Diffrax": diffrax} if find_spec("diffrax") else {})
    found = {peer: quickest(work, variants(work), truth) for peer, variants in peers.items()}
    mine = ours(work)
    for variants in ({"auto": mine.pop("auto")}, mine):
        seconds, name, error = quickest(work, variants, truth)
        for peer, (theirs, how, _) in found.items():
            row = {"work": f"noisy, seed {seed}, {name}", "ours": seconds, "error": error}
            yield row | {"peer": f"{peer} ({how})", "theirs": theirs}
