"""A circuit's small-signal equations about some states."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from hopfield_circuit.circuit import Array, Circuit
from hopfield_circuit.circuit.arrays import Runs, of_runs
from hopfield_circuit.circuit.signals import Value
from hopfield_circuit.simulation.evaluation.assembly import Excitation
from hopfield_circuit.simulation.evaluation.jacobian import Jacobian
from hopfield_circuit.simulation.evaluation.snapshot import JUST_BEFORE, Snapshot

Rates = NDArray[np.complex128]
DENSE_UP_TO = 500


class Linearization(NamedTuple):
    """The derivatives of the coupled currents by the voltages, with state k in run k. The leak is not included."""

    circuit: Circuit
    excitation: Excitation
    factors: Array  # of the `Jacobian`, (states, factors)

    @classmethod
    def at(cls, circuit: Circuit, excitation: Excitation, state: Snapshot, t: Value, stop: Value) -> "Linearization":
        count, when = len(state.u), np.reshape(t * JUST_BEFORE, (-1, 1))
        levels = [np.broadcast_to(signal.at(when, stop), (count, 1)) for signal in excitation.signals]
        return cls(circuit, excitation, np.hstack([np.ones((count, 1)), state.slopes, state.v, *levels]))

    def pattern(self, *, without_T: bool = False) -> Jacobian:
        """Unless it is `without_T`, this writes the coupling out."""
        return Jacobian.of(self.circuit, self.excitation, without_T=without_T)

    def _values(self, pattern: Jacobian, runs: Runs) -> Array:
        factors, n = self.factors[runs], self.circuit.n
        if len(pattern.cofactors.degrees):
            factors = np.concatenate([factors, pattern.cofactors.at(factors[..., 1 + n : 1 + 2 * n])], axis=-1)
        return of_runs(pattern.values, runs) * factors[..., pattern.left] * factors[..., pattern.right]

    def dense(self, pattern: Jacobian, runs: Runs) -> Array:
        """A stack of matrices, ``(states, n, n)``."""
        values, n = self._values(pattern, runs), self.circuit.n
        places = (np.arange(len(values))[:, None] * n + pattern.rows) * n + pattern.columns
        return np.bincount(places.ravel(), values.ravel(), len(values) * n * n).astype(float).reshape(-1, n, n)

    def sparse(self, pattern: Jacobian, run: int) -> csr_array:
        """One state's matrix, with no entry stored that is 0."""
        values = self._values(pattern, run)
        kept = np.flatnonzero(values)
        return csr_array((values[kept], (pattern.rows[kept], pattern.columns[kept])), (self.circuit.n,) * 2)

    def whole(self, run: int) -> csr_array:
        """As `sparse` for the whole pattern, in a fraction of its memory."""
        T, slopes = self.circuit.coupling.explicit().matrix(run), self.factors[run, 1 : 1 + self.circuit.n]
        rest = self.sparse(self.pattern(without_T=True), run)
        return csr_array((T.data * slopes[T.indices], T.indices, T.indptr), T.shape) + rest

    def equivalent(self, run: int) -> Circuit:
        """The linear circuit that a small push from one state obeys. The coupling keeps its structure."""
        circuit, rest = self.circuit.take(run), self.sparse(self.pattern(without_T=True), run)
        slopes = self.factors[run, 1 : 1 + circuit.n]
        G = rest if rest.nnz else None
        return Circuit(circuit.coupling.linear, R=circuit.R, C=circuit.C, transfer="linear", gain=slopes, G=G)


def state_matrices(currents: Array, R: Array, C: Array, instant: NDArray[np.bool_]) -> Array:
    """``d(du/dt)/du`` over the states, from a stack of the coupled currents' derivatives over all units."""
    diagonal = np.arange(len(instant))
    currents[:, diagonal, diagonal] -= 1 / R
    states, others = currents[:, ~instant], currents[:, instant]
    reduced = states[..., ~instant]
    if instant.any():
        reduced = reduced - states[..., instant] @ np.linalg.solve(others[..., instant], others[..., ~instant])
    return reduced / C[..., ~instant, None]


def eigenvalues(circuit: Circuit, excitation: Excitation, state: Snapshot, t: Value = 0.0, stop: Value = 1.0) -> Rates:
    """Of each state's linearisation, in 1/s, the least stable first."""
    linear = Linearization.at(circuit, excitation, state, t, stop)
    pattern, rates, size = linear.pattern(), [], 4_000_000 // circuit.n**2 + 1
    for runs in (slice(first, first + size) for first in range(0, len(state.u), size)):
        R, C = of_runs(circuit.R, runs), of_runs(circuit.C, runs)
        matrices = state_matrices(linear.dense(pattern, runs), R, C, circuit.instant)
        rates.append(np.linalg.eigvals(np.nan_to_num(matrices)))
    return np.sort(np.concatenate(rates).astype(complex))[:, ::-1]
