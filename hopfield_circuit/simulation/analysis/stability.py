"""Small-signal stability of a state."""

import numpy as np
from scipy import sparse

from hopfield_circuit.circuit import Array, Circuit, IntArray
from hopfield_circuit.circuit.arrays import of_runs
from hopfield_circuit.circuit.signals import Value
from hopfield_circuit.simulation.analysis.push import growth_of_a_push
from hopfield_circuit.simulation.evaluation.assembly import Excitation
from hopfield_circuit.simulation.evaluation.linearization import DENSE_UP_TO, Linearization, Rates, state_matrices
from hopfield_circuit.simulation.evaluation.scales import Scales
from hopfield_circuit.simulation.evaluation.snapshot import Snapshot

_BATCHED_UP_TO = 24
_CLEAR = 0.02  # of the slowest node's rate: a mode this far from marginal stays so if the slopes change by 0.1%


def _rightmost(matrices: Array) -> Rates:
    """Each matrix's least stable eigenvalue; 0 where rounding could have put it to the right of that."""
    if not matrices.size:
        return np.full(len(matrices), -np.inf, dtype=complex)
    rates = np.sort_complex(np.linalg.eigvals(np.nan_to_num(matrices)))[:, -1]
    return np.where(np.abs(rates.real) > 1e-12 * np.abs(matrices).max(axis=(1, 2)), rates, 0)


def growing_modes(circuit: Circuit, excitation: Excitation, state: Snapshot, t: Value, stop: Value) -> Rates:
    """For each state, the eigenvalue with which a small push would grow fastest, in 1/s; 0 if none would.

    A marginal mode, such as an integrator's, counts as stable.
    """
    linear, scales, count = Linearization.at(circuit, excitation, state, t, stop), Scales(circuit), len(state.u)
    pace = np.broadcast_to(1 / np.where(scales.slowest > 0, scales.slowest, np.inf), count)
    pattern = None if circuit.n > DENSE_UP_TO else linear.pattern()
    rates = np.zeros(count, dtype=complex)

    def alone(run: int) -> complex:
        if pattern is None and circuit.coupling.factored:
            return _pushed(linear.equivalent(run), scales)
        return _rightmost_on_loops(circuit, linear.sparse(pattern, run) if pattern else linear.whole(run), run)

    if pattern is not None and circuit.n <= _BATCHED_UP_TO:
        for first in range(0, count, 4096):
            runs = slice(first, first + 4096)
            R, C = of_runs(circuit.R, runs), of_runs(circuit.C, runs)
            rates[runs] = _rightmost(state_matrices(linear.dense(pattern, runs), R, C, circuit.instant))
    else:
        for run, twin in enumerate(_first_alike(circuit, excitation, state.slopes)):
            shared = twin != run and abs(rates[twin].real) > _CLEAR * pace[run]
            rates[run] = rates[twin] if shared else alone(run)
    return np.where(rates.real > 1e-6 * pace, rates, 0)


def _first_alike(circuit: Circuit, excitation: Excitation, slopes: Array) -> IntArray:
    """For each state, the first whose linearisation is the same within 0.1%. Many runs end at one equilibrium."""
    if circuit.runs > 1 or excitation.feedback or circuit.coupling.products:
        return np.arange(len(slopes))
    steepest = np.maximum(np.abs(slopes).max(axis=1, keepdims=True), 1e-290)
    levels = np.rint(1000 * np.hstack([np.arcsinh(slopes / (1e-12 * steepest)), np.log(steepest)])).astype(np.int32)
    seen: dict[bytes, int] = {}
    return np.array([seen.setdefault(row.tobytes(), run) for run, row in enumerate(levels)])


def _rightmost_on_loops(circuit: Circuit, matrix: sparse.csr_array, run: int) -> complex:
    """Saturated amplifiers pass nothing on, and only units that still lie on a loop can be unstable."""
    from scipy.sparse.csgraph import connected_components

    R, C = of_runs(circuit.R, run), of_runs(circuit.C, run)
    if np.isfinite(R).all() and not circuit.instant.any():
        rows = matrix.tocoo().row
        gains, upstream = np.abs(matrix.data) * R[rows], np.ones(circuit.n)
        for _ in range(8):  # a weak link counts if high gains lead up to it
            np.maximum.at(upstream, rows, np.minimum(gains * upstream[matrix.indices], 1e100))
        matrix.data[gains * upstream[matrix.indices] < 1e-4 / circuit.n] = 0.0
        matrix.eliminate_zeros()
    _, component = connected_components(matrix, connection="strong")
    matrix.data[component[matrix.tocoo().row] != component[matrix.indices]] = 0.0
    matrix.eliminate_zeros()
    own = matrix.diagonal()
    spare = 1 / R - own - (abs(matrix).sum(axis=1) - np.abs(own))  # Gershgorin
    looped = np.flatnonzero(np.isin(component, component[spare < -1e-12 / R]))
    matrix, R, C = matrix[looped][:, looped], R[looped], C[looped]
    if len(looped) <= DENSE_UP_TO:
        return _rightmost(state_matrices(matrix.toarray()[None], R, C, circuit.instant[looped]))[0]
    return _pushed(Circuit(matrix, R=R, C=C, transfer="linear"), Scales(circuit))


def _pushed(linear: Circuit, scales: Scales) -> complex:
    """The capacitances cannot change whether a circuit with an energy is stable, so its fast nodes are slowed down."""
    if not scales.can_oscillate and np.isfinite(linear.R).all() and not linear.instant.any():
        linear = linear.replace(C=Scales(linear).slowest / linear.R)
    if (rate := growth_of_a_push(linear, briefly=linear.n <= 3000)) is not None:  # up to there eigenvalues take seconds
        return rate
    currents = linear.passed_on(np.eye(linear.n), linear.gain).T[None]
    return _rightmost(state_matrices(currents, linear.R, linear.C, linear.instant))[0]
