"""Whether a state that has all but stopped is near an equilibrium, or only creeps: the length of a Newton step."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from hopfield_circuit.circuit import Array, Circuit
from hopfield_circuit.simulation.evaluation.linearization import DENSE_UP_TO, Linearization
from hopfield_circuit.simulation.evaluation.scales import Scales
from hopfield_circuit.simulation.evaluation.snapshot import Snapshot
from hopfield_circuit.simulation.evaluation.solvers import small_matrices

_ROUNDING = 1e-14  # of the currents that meet at a node
_SUBSTITUTIONS = 6
_BATCH_VALUES = 1_000_000
_KEPT_VALUES = 15_000_000  # in the vectors of an iteration
_MOST_WORK = 3e11  # of a factorisation, if it filled the whole band of the matrix


def near_rest(linear: Linearization, state: Snapshot, band: Array) -> NDArray[np.bool_]:
    """Which states are within their `band`, in volts, of an equilibrium."""
    circuit, band = linear.circuit, np.maximum(band, 1e-200)[:, None]
    volts = np.maximum(np.abs(state.u).max(axis=1, keepdims=True), band)
    outputs = (np.abs(state.v) + np.abs(state.slopes * state.u)).max(axis=1, keepdims=True)
    currents = np.abs(linear.excitation.bias) + volts * (1 / circuit.R + (circuit.G.row_sums() if circuit.G else 0.0))
    currents = currents + np.nan_to_num(Scales(circuit).row_sums, posinf=0.0) * outputs
    # With this much more leak an integrator that holds its charge has an equilibrium, and one that ramps a distant one.
    leak = 1 / circuit.R + np.maximum(_ROUNDING * currents / band, 1e-100)
    near = np.count_nonzero(state.current, axis=1) == 0
    known = near.copy()
    if not (circuit.coupling.products or linear.excitation.feedback):
        step = earlier = state.current / leak
        with np.errstate(all="ignore"):  # substitution ends exactly where the active amplifiers form no loop
            for _ in range(_SUBSTITUTIONS):
                earlier, step = step, (state.current + circuit.passed_on(step, state.slopes)) / leak
        known |= (exact := (step == earlier).all(axis=1))
        near |= exact & (np.abs(step[:, ~circuit.instant]) <= band).all(axis=1)
    if circuit.n > DENSE_UP_TO or known.all():
        for run in np.flatnonzero(~known):
            step = _large_step(linear, int(run), leak[run], state.current[run])
            near[run] = np.abs(step[~circuit.instant]).max(initial=0.0) <= band[run, 0]
        return near
    pattern, size, diagonal = linear.pattern(), _BATCH_VALUES // circuit.n**2, np.arange(circuit.n)
    for runs in np.array_split(left := np.flatnonzero(~known), -(-len(left) // size)):
        matrices = -linear.dense(pattern, runs)
        matrices[:, diagonal, diagonal] += leak[runs]
        with small_matrices(circuit.n):
            steps = _solved(matrices, state.current[runs, :, None])[:, ~circuit.instant, 0]
        near[runs] |= (np.abs(steps) <= band[runs]).all(axis=1)
    return near


def _solved(matrices: Array, currents: Array) -> NDArray[Any]:
    try:
        return np.linalg.solve(matrices, currents)
    except np.linalg.LinAlgError:  # the leak was lost in rounding
        more = _ROUNDING * np.abs(matrices).sum(axis=2, keepdims=True) * np.eye(matrices.shape[1])
        return np.linalg.solve(matrices + more, currents)


def _large_step(linear: Linearization, run: int, leak: Array, current: Array) -> Array:
    """Iteration suits a circuit in which all is near to all, and factoring suits a line or a mesh."""
    from scipy.sparse.csgraph import reverse_cuthill_mckee
    from scipy.sparse.linalg import LinearOperator, gmres, spsolve

    small: Circuit = linear.equivalent(run)
    n, weights = small.n, np.where(np.isinf(small.R), Scales(small).row_sums * np.abs(small.gain).max(), 0.0) + leak

    def drawn(u: Array) -> Array:
        return (leak * u - small.passed_on(u, small.gain)) / weights

    kept = int(np.clip(_KEPT_VALUES // n, 15, 60))
    operator = LinearOperator((n, n), drawn, dtype=float)
    step, unfinished = gmres(operator, current / weights, rtol=1e-7, restart=kept, maxiter=180 // kept)
    if unfinished and not small.coupling.factored:
        matrix = sparse.diags_array(leak) - linear.whole(run)
        place, (rows, columns) = np.argsort(reverse_cuthill_mckee(matrix.tocsr())), matrix.nonzero()
        if n * float(np.abs(place[rows] - place[columns]).max()) ** 2 < _MOST_WORK:
            return spsolve(matrix.tocsc(), current)
    return step
