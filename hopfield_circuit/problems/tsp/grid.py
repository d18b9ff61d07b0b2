"""Couplings on the grid of cities and positions that every tour circuit has."""

import numpy as np
from scipy import sparse

from hopfield_circuit.circuit import Array, Coupling, Kronecker


def line_sums(n: int) -> sparse.csr_array:
    """``B``, such that ``B V`` sums each city's outputs and then each position's."""
    cities, ones = sparse.eye_array(n), np.ones((1, n))
    return sparse.csr_array(sparse.vstack([sparse.kron(cities, ones, "csr"), sparse.kron(ones, cities, "csr")]))


def travel(distances: Array) -> Coupling:
    """The coupling whose energy is ``sum of distances[x, y] V[x, i] V[y, i + 1]``: on a tour, its length."""
    n = len(distances)
    after = sparse.csr_array((np.ones(n), (np.arange(n), (np.arange(n) + 1) % n)), (n, n))
    if np.array_equal(distances, distances.T):
        return Coupling([Kronecker(-distances, after + after.T)])
    return Kronecker(-distances, after) + Kronecker(-distances.T, after.T)
