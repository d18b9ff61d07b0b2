"""The circuits that the speed benchmarks run."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

STOP = 20.0
FIRST_GAIN, LAST_GAIN = 0.3, 10.0
GROWTH = np.log(LAST_GAIN / FIRST_GAIN) / STOP


class Workload(NamedTuple):
    """``C du/dt = -u + T tanh(gain(t) u) + I`` from each row of `starts`, with the gain raised geometrically."""

    T: Any
    I: np.ndarray
    starts: np.ndarray
    C: Any = 1.0

    def first(self, runs: int) -> "Workload":
        return self._replace(starts=self.starts[:runs])


def dense(n: int, runs: int, seed: int = 0) -> Workload:
    """Symmetric, with a zero diagonal and entries of deviation ``1/sqrt(n)``."""
    rng = np.random.default_rng([seed, n])
    upper = np.triu(rng.normal(0, n**-0.5, (n, n)), 1)
    return Workload(upper + upper.T, rng.normal(0, 0.1, n), rng.normal(0, 0.1, (runs, n)))


def random_graph(n: int, runs: int, seed: int = 0) -> Workload:
    """As `dense`, with 20 couplings for each amplifier on average."""
    rng = np.random.default_rng([seed, n])
    ends = rng.integers(0, n, (2, 10 * n))
    half = sparse.csr_array((rng.normal(0, 20**-0.5, 10 * n) * (ends[0] != ends[1]), tuple(ends)), (n, n))
    return Workload(sparse.csr_array(half + half.T), rng.normal(0, 0.1, n), rng.normal(0, 0.1, (runs, n)))


def stiff(n: int, runs: int, seed: int = 0) -> Workload:
    """As `dense`, with time constants from 1e-6 to 1."""
    return dense(n, runs, seed)._replace(C=np.geomspace(1e-6, 1, n))
