"""Couplings on the grid of cities and positions that every tour circuit has."""

import numpy as np
from scipy import sparse

from hopfield_circuit.circuit import Array, Coupling, Kronecker


def travel(distances: Array, crowding: float = 0.0) -> Coupling:
    """The coupling whose energy is ``sum of distances[x, y] V[x, i] V[y, i + 1]``: on a tour, its length.

    Two cities at one position, as no tour has them, pay `crowding` times their distance.
    """
    n = len(distances)
    after = sparse.csr_array((np.ones(n), (np.arange(n), (np.arange(n) + 1) % n)), (n, n))
    after = after + crowding / 2 * sparse.eye_array(n, format="csr")
    if np.array_equal(distances, distances.T):
        return Coupling([Kronecker(-distances, after + after.T)])
    return Kronecker(-distances, after) + Kronecker(-distances.T, after.T)
