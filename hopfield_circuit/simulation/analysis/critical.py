"""The critical gain, at which a circuit stops having a single equilibrium, and the ramp that follows from it."""

import numpy as np
from scipy import sparse

from hopfield_circuit.circuit import Array, Circuit, Constant, Piecewise, Signal
from hopfield_circuit.circuit.arrays import of_runs
from hopfield_circuit.circuit.circuit import require_circuit
from hopfield_circuit.circuit.signals import Value
from hopfield_circuit.simulation.evaluation.scales import Scales

_DENSE_UP_TO = 400


def critical_gain(circuit: Circuit) -> Value:
    """The gain above which the circuit can have more than one equilibrium; one for each run if they differ.

    It is ``1 / lambda_max(diag(R gain max g') T)``, or infinity if that is not positive.

    Amplifiers that are not annealed, and resistors between nodes, count as a fixed part of the loop. For an
    asymmetric circuit this is the gain at which a mode first stops decaying, if all time constants are equal.
    """
    require_circuit(circuit)
    largest = np.concatenate([_largest(circuit, run) for run in range(0, circuit.runs, _batch(circuit))])
    with np.errstate(divide="ignore"):
        gains = np.where(largest > 0, 1 / largest, np.inf)
    return float(gains[0]) if (gains == gains[0]).all() else gains


def automatic_gain(circuit: Circuit) -> tuple[Signal, tuple[str, ...]]:
    """The schedule for ``gain="auto"``, and what the user should know of it.

    Most of the run goes to the decisions just above the critical gain; the last tenth is held, so that it can settle.
    """
    critical = critical_gain(circuit)
    usable = np.isfinite(critical)
    note = ("The circuit has no positive, finite critical gain, so the automatic gain is held at 1.",)
    if not usable.any():
        return Constant(1.0), note
    ramp = ((0.0, 0.5), (0.7, 10.0), (0.9, 300.0))
    points = [(time, np.where(usable, multiple * critical, 1.0)) for time, multiple in ramp]
    return Piecewise(points, "geometric", relative=True), () if usable.all() else note


def _batch(circuit: Circuit) -> int:
    return max(2**22 // circuit.n**2, 1) if circuit.n <= _DENSE_UP_TO else 1


def _largest(circuit: Circuit, first: int) -> Array:
    """The largest real part among the loop's eigenvalues at a scheduled gain of 1, for a batch of runs."""
    n, runs = circuit.n, slice(first, min(first + _batch(circuit), circuit.runs))
    R, slopes = np.atleast_2d(of_runs(circuit.R, runs), of_runs(circuit.gain, runs) * of_runs(circuit.swing, runs))
    slopes = slopes * circuit.traits("steepest")
    if np.isinf(R).any() or not slopes[:, circuit.annealed].any():
        return np.zeros(runs.stop - first)
    if n > _DENSE_UP_TO:
        return np.array([_largest_of_many(circuit.take(first), R[0], slopes[0])])
    T, G = np.zeros((2, runs.stop - first, n, n))
    for dense, matrix in ((T, circuit.coupling.explicit()), (G, circuit.G)):
        if matrix:
            dense[:, matrix.rows, matrix.indices] = of_runs(matrix.values, runs)
    loop = R[..., None] * T * slopes[:, None]
    fixed = np.eye(n) - loop * ~circuit.annealed - R[..., None] * G
    try:
        rates = np.linalg.eigvals(np.linalg.solve(fixed, loop * circuit.annealed))
    except np.linalg.LinAlgError:  # the fixed part is marginal on its own
        return np.zeros(len(T))
    largest = rates.real.max(axis=1)
    return np.where(largest > 1e-9 * np.abs(rates).max(axis=1), largest, 0.0)


def _largest_of_many(circuit: Circuit, R: Array, slopes: Array) -> float:
    from scipy.sparse.linalg import ArpackError, LinearOperator, eigs, splu

    scales, solve = Scales(circuit), None
    if not scales.has_loops:
        return 0.0
    if circuit.G or not circuit.annealed.all():
        fixed = circuit.coupling.explicit().matrix() * (slopes * ~circuit.annealed) + (
            circuit.G.matrix() if circuit.G else 0
        )
        solve = splu(sparse.csc_array(sparse.eye_array(circuit.n) - fixed * R[:, None])).solve

    def loop(x: Array) -> Array:
        x = R * circuit.coupling.apply(slopes * circuit.annealed * x)
        return solve(x) if solve else x

    start = np.random.default_rng(0).standard_normal(circuit.n)
    try:
        rates = eigs(
            LinearOperator((circuit.n,) * 2, loop, dtype=float),
            1,
            which="LR",
            v0=start,
            tol=1e-5,
            return_eigenvectors=False,
        )
    except ArpackError:  # the row sums bound it
        return float(scales.reach * np.abs(slopes).max())
    return float(rates.real[0]) if rates.real[0] > 1e-9 * scales.reach * np.abs(slopes).max() else 0.0
