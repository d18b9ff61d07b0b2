"""A quick proof that states are stable, for many at once. Only those that it leaves open need eigenvalues.

With ``w = R dV/du`` and ``H = (T + T')/2``, a state is stable for any C, 0 too, if ``1 - sqrt(w) H sqrt(w)`` is
positive definite, since ``sum(C dV/du du^2)`` then falls. For a symmetric T the converse holds too.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hopfield_circuit.circuit import Array, Circuit
from hopfield_circuit.circuit.arrays import of_runs
from hopfield_circuit.circuit.signals import Value
from hopfield_circuit.simulation.analysis.push import UNLUCKY
from hopfield_circuit.simulation.evaluation.scales import Scales

_MOST_ACTIVE = 1500
_MOST_UNITS = 50_000  # above this too many are usually active for a factorisation, and H would only take memory
_MOST_PRODUCTS = 200
_BATCH_VALUES = 1_000_000
_NEGLIGIBLE = 1e-4  # of a loop gain, from all the saturated amplifiers together


def _symmetric_part(circuit: Circuit) -> tuple[Any, Any] | None:
    """H and its entries' squares, unless the circuit is too large."""
    if "lyapunov" not in circuit.memo:
        found = None
        if circuit.n <= (_MOST_ACTIVE if circuit.coupling.factored else _MOST_UNITS):
            T = circuit.T if isinstance(circuit.T, np.ndarray) or circuit.n > 500 else circuit.T.toarray()
            found = (H := (T + T.T) / 2), H * H
        circuit.memo["lyapunov"] = found
    return circuit.memo["lyapunov"]


def _by_lanczos(circuit: Circuit, w: Array) -> bool:
    """For one state with many active amplifiers, from products alone.

    Lanczos's polynomials have unit length on the start. So once one is huge at 1, and none has changed sign there, the
    start holds next to nothing of any mode at or beyond 1, which a random start hardly ever does.
    """
    coupling, symmetric = circuit.coupling, Scales(circuit).symmetric
    if coupling.factored and not symmetric:
        return False
    roots, q = np.sqrt(w), np.random.default_rng(0).standard_normal(circuit.n)
    q, earlier, length, value, last_value = q / np.linalg.norm(q), np.zeros(circuit.n), 0.0, 1.0, 0.0
    for _ in range(_MOST_PRODUCTS):
        currents = coupling.apply(roots * q)
        step = roots * (currents if symmetric else (currents + (roots * q) @ circuit.T) / 2) - length * earlier
        step -= (along := float(step @ q)) * q
        rise, length = (1 - along) * value - length * last_value, float(np.linalg.norm(step))
        if not 0 < rise <= length * np.sqrt(circuit.n) / UNLUCKY:
            return rise > 0
        q, earlier, value, last_value = step / length, q, rise / length, value
    return False


def _definite(matrices: Array) -> NDArray[np.bool_]:
    try:
        np.linalg.cholesky(matrices)
    except np.linalg.LinAlgError:
        from scipy.linalg.lapack import dpotrf  # which says of each whether it failed

        return np.array([dpotrf(matrix, lower=True, clean=False)[1] == 0 for matrix in matrices])
    return np.ones(len(matrices), bool)


def _proved(circuit: Circuit, w: Array) -> NDArray[np.bool_]:
    if (parts := _symmetric_part(circuit)) is None:
        return np.array([_by_lanczos(circuit, row) for row in w])
    H, squares = parts
    shares = w * (w @ squares)  # of the square of the Frobenius norm
    proved, active = shares.sum(axis=1) < 1, (shares > _NEGLIGIBLE / w.shape[1]).sum(axis=1)
    if not (isinstance(H, np.ndarray) or proved.all()):  # Gershgorin's bound, which suits skew couplings of any size
        own, roots = H.diagonal(), np.sqrt(w)
        proved |= (roots * (roots @ abs(H)) + w * (own - abs(own))).max(axis=1) < 1
    left = np.flatnonzero(~proved & (active <= _MOST_ACTIVE))
    for state in np.flatnonzero(~proved & (active > _MOST_ACTIVE)):
        proved[state] = _by_lanczos(circuit, w[state])
    size = int(active[left].max(initial=1))
    batch = max(_BATCH_VALUES // size**2, 1) if isinstance(H, np.ndarray) else 1
    for first in range(0, len(left), batch):
        states = left[first : first + batch]
        units = np.sort(np.argpartition(-shares[states], size - 1)[:, :size])
        roots = np.sqrt(w[states[:, None], units])
        if isinstance(H, np.ndarray):
            loops = H.take(units[:, :, None] * len(H) + units[:, None])
        else:
            loops = H[units[0]][:, units[0]].toarray()
        proved[states] = _definite(np.eye(size) - loops * roots[:, :, None] * roots[:, None])
    return proved


def surely_stable(circuit: Circuit, slopes: Array, runs: NDArray[Any], margin: Value = -1e-7) -> NDArray[np.bool_]:
    """Which of `runs` are proved stable where their amplifiers have these `slopes`, ``(len(runs), n)``.

    Their loop gain must be below ``1 - margin``. By default a marginal state counts as stable.
    """
    plain = circuit.coupling.runs == 1 and not (circuit.G or circuit.coupling.products)
    if not (plain and np.isfinite(circuit.R).all() and (slopes >= 0).all()):
        return np.zeros(len(runs), bool)
    w = slopes * of_runs(circuit.R, runs) / np.reshape(1 - margin, (-1, 1))
    if len(w) > 1 and _proved(circuit, w.max(axis=0, keepdims=True))[0]:  # a smaller slope only helps
        return np.ones(len(runs), bool)
    return _proved(circuit, w)
