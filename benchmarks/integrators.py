"""Our integrator and its peers behind one interface. A peer's package is imported only when it is asked for.

Each function takes a workload and returns its variants by name. A variant maps a tolerance to the final states.
"""

import math
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
from scipy import sparse
from scipy.integrate import solve_ivp
from workloads import FIRST_GAIN, GROWTH, LAST_GAIN, STOP, Workload

import hopfield_circuit as hc

Variants = dict[str, Callable[[float], np.ndarray]]
ATOL = 0.01  # times rtol


def ours(work: Workload, threads: int = 1, **settings: Any) -> Variants:
    circuit = hc.Circuit(work.T, work.I, R=1.0, C=work.C, transfer="tanh")

    def run(rtol: float) -> np.ndarray:
        gain = hc.Geometric(FIRST_GAIN, LAST_GAIN)
        options = {"method": "auto", "rtol": rtol, "atol": ATOL * rtol, "threads": threads, **settings}
        return hc.simulate(circuit, stop=STOP, gain=gain, initial=work.starts, **options).u

    return {"auto": run}


def _scipy(work: Workload, method: str, batch: int, dtype: Any, rtol: float) -> np.ndarray:
    """`batch` runs are stacked in one call, and the products and curves have the precision `dtype`."""
    T, n = work.T, len(work.I)
    I, C = (work.I, work.C) if batch == 1 else (work.I[:, None], np.reshape(work.C, (-1, 1)))
    shape = (n,) if batch == 1 else (n, -1)

    def rate(t: float, flat: np.ndarray) -> np.ndarray:
        u = flat.reshape(shape)
        current = T @ np.tanh(np.multiply(u, FIRST_GAIN * np.exp(GROWTH * t), dtype=dtype)) - u
        current += I
        return (current / C if np.ndim(work.C) else current).ravel()

    def jacobian(t: float, u: np.ndarray) -> np.ndarray:
        gain = FIRST_GAIN * np.exp(GROWTH * t)
        matrix = T * (gain * (1 - np.tanh(gain * u) ** 2))
        matrix.flat[:: n + 1] -= 1
        return matrix / np.reshape(C, (-1, 1))

    options = {"jac": jacobian} if method in ("LSODA", "BDF", "Radau") else {}
    ends = []
    for first in range(0, len(work.starts), batch):
        start = work.starts[first : first + batch].T.ravel()
        solution = solve_ivp(rate, (0, STOP), start, method, [STOP], rtol=rtol, atol=ATOL * rtol, **options)
        ends.append(solution.y.reshape(n, -1).T)
    return np.vstack(ends)


def _precisions(work: Workload) -> dict[str, tuple[Workload, Any]]:
    return {dtype.__name__: (work._replace(T=work.T.astype(dtype)), dtype) for dtype in (np.float64, np.float32)}


def scipy_loop(work: Workload, methods: tuple[str, ...] = ("RK45", "DOP853", "LSODA")) -> Variants:
    return {
        f"{method} {name}": partial(_scipy, cast, method, 1, dtype)
        for method in methods
        for name, (cast, dtype) in _precisions(work).items()
        if name == "float64" or (method in ("RK45", "DOP853") and len(work.I) >= 100)
    }


def scipy_stacked(work: Workload) -> Variants:
    runs = len(work.starts)
    return {
        f"{method} {name}, {batch} a call": partial(_scipy, cast, method, batch, dtype)
        for method in ("RK45", "DOP853")
        for name, (cast, dtype) in _precisions(work).items()
        for batch in {runs, max(runs // 4, 8)}
    }


def diffrax(work: Workload) -> Variants:
    import diffrax as dx
    import jax
    import jax.numpy as jnp
    from jax.experimental.sparse import BCSR

    jax.config.update("jax_enable_x64", True)
    runs = len(work.starts)

    def variant(solver: Any, dtype: Any, batch: int, stacked: bool) -> Callable[[float], np.ndarray]:
        T = BCSR.from_scipy_sparse(work.T.astype(dtype)) if sparse.issparse(work.T) else jnp.asarray(work.T, dtype)
        I = jnp.asarray(work.I[:, None] if stacked else work.I, dtype)

        def rate(t: Any, u: Any, T: Any) -> Any:
            return T @ jnp.tanh((FIRST_GAIN * jnp.exp(GROWTH * t)).astype(dtype) * u) + I - u

        def solve(start: Any, T: Any, rtol: Any) -> Any:
            control = dx.PIDController(rtol=rtol, atol=ATOL * rtol)
            options = {"stepsize_controller": control, "throw": False, "adjoint": dx.ForwardMode()}
            return dx.diffeqsolve(dx.ODETerm(rate), solver, 0.0, STOP, 0.02, start, T, **options).ys[0]

        if stacked or runs == 1:
            compiled = jax.jit(
                lambda starts, T, rtol: jnp.atleast_2d(solve(starts.T if stacked else starts[0], T, rtol).T)
            )
        else:
            compiled = jax.jit(jax.vmap(solve, (0, None, None)))
        parts = [jnp.asarray(work.starts[first : first + batch], dtype) for first in range(0, runs, batch)]
        return lambda rtol: np.vstack([compiled(part, T, dtype(rtol)) for part in parts])

    ways = {"": (1, False)} if runs == 1 else {", vmap": (runs, False), ", stacked": (runs, True)}
    if runs >= 512:
        ways[f", vmap of {runs // 8}"] = (runs // 8, False)
    return {
        f"{type(solver).__name__} {dtype.__name__}{way}": variant(solver, dtype, *ways[way])
        for solver in (dx.Tsit5(), dx.Dopri8())
        for dtype in (np.float64, np.float32)
        for way in ways
    }


def numbalsoda(work: Workload) -> Variants:
    import numba
    import numbalsoda as peer

    n, data = len(work.I), np.concatenate([work.T.ravel(), work.I, np.zeros(len(work.I))])

    @numba.cfunc(peer.lsoda_sig, fastmath=True)
    def rate(t: float, u: Any, du: Any, p: Any) -> None:
        gain, v = FIRST_GAIN * np.exp(GROWTH * t), n * n + n
        for i in range(n):
            p[v + i] = np.tanh(gain * u[i])
        if n > 32:  # below that, plain loops beat BLAS
            values = numba.carray(p, v + n)
            np.dot(values[: n * n].reshape(n, n), values[v:], numba.carray(du, n))
        else:
            for i in range(n):
                total = 0.0
                for j in range(n):
                    total += p[i * n + j] * p[v + j]
                du[i] = total
        for i in range(n):
            du[i] += p[n * n + i] - u[i]

    address, times = rate.address, np.array([0.0, STOP])

    def run(solver: Any, rtol: float) -> np.ndarray:
        return np.array([solver(address, u, times, data, rtol, ATOL * rtol)[0][-1] for u in work.starts])

    return {name: partial(run, getattr(peer, name)) for name in ("lsoda", "dop853")}


def heyoka(work: Workload) -> Variants:
    """The tolerance only sets its order. It compiles for each order, and for each circuit."""
    import heyoka as hy

    n, runs = len(work.I), len(work.starts)

    @cache
    def integrator(dtype: Any, batch: int, order: int) -> Any:
        u = hy.make_vars(*(f"u{i}" for i in range(n)))
        gain = dtype(FIRST_GAIN) * hy.exp(dtype(GROWTH) * hy.time)
        v = [hy.tanh(gain * x) for x in u]
        currents = [hy.sum([dtype(w) * x for w, x in zip(row, v, strict=True) if w]) for row in work.T]
        system = [(x, current + dtype(bias) - x) for x, current, bias in zip(u, currents, work.I, strict=True)]
        options = {"tol": dtype(math.exp(2 * (1.5 - order))), "fp_type": dtype, "fast_math": True}
        if batch == 1:
            return hy.taylor_adaptive(system, np.zeros(n, dtype), **options)
        return hy.taylor_adaptive_batch(system, np.zeros((n, batch), dtype), **options)

    def run(dtype: Any, batch: int, rtol: float) -> np.ndarray:
        solver, ends = integrator(dtype, batch, max(math.ceil(1 - math.log(rtol) / 2), 2)), np.empty((runs, n))
        state, zero, stop = solver.state.T, dtype(0), dtype(STOP)
        for first in range(0, runs, batch):
            state[:] = work.starts[first : first + batch] if batch > 1 else work.starts[first]
            solver.set_time(zero) if batch > 1 else setattr(solver, "time", zero)
            solver.propagate_until(stop)
            ends[first : first + batch] = state
        return ends

    return {
        f"{dtype.__name__}, {batch} a batch": partial(run, dtype, batch)
        for dtype in (np.float64, np.float32)
        for batch in ({hy.recommended_simd_size(dtype) * k for k in (1, 2)} if runs > 1 else (1,))
    }
