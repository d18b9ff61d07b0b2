"""Reading tours from the grid of outputs."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from scipy import sparse

from hopfield_circuit.circuit import Array, Coupling, Kronecker, Sparse
from hopfield_circuit.circuit.lines import line_sums
from hopfield_circuit.circuit.watch import Criterion
from hopfield_circuit.problems.encoding import Answers


@dataclass(frozen=True, eq=False)
class TourDecoder:
    """A run is valid if ``V > 0.5`` holds once for each city and once for each position.

    The solution lists the cities in the order visited, counted from 1 and beginning with city 1.
    """

    distances: Array  #: (n, n), from the row's city to the column's
    coordinates: Array | None = None  #: (n, 2), for drawing
    names: tuple[str, ...] | None = None
    sense: Literal["min", "max"] = "min"

    def grid(self, v: Array) -> Array:
        """Outputs ``(..., n * n)`` as ``(..., city, position)``."""
        return v.reshape(*v.shape[:-1], *self.distances.shape)

    def __call__(self, v: Array) -> Answers:
        on, n = self.grid(v) > 0.5, len(self.distances)
        valid = (on.sum(axis=1) == 1).all(axis=1) & (on.sum(axis=2) == 1).all(axis=1)
        places = (on[:, 0].argmax(axis=1)[:, None] + np.arange(n)) % n
        tours = np.take_along_axis(on.argmax(axis=1), places, axis=1)
        lengths = self.distances[tours, np.roll(tours, -1, axis=1)].sum(axis=1)
        return Answers(valid, np.where(valid, lengths, np.nan), tours + 1)

    @cached_property
    def criterion(self) -> Criterion:
        """The length, where each city and each position is taken once."""
        n = len(self.distances)
        B = Sparse.from_matrix(line_sums(n, n))
        length = Coupling([Kronecker(self.distances, sparse.csr_array(np.roll(np.eye(n), 1, axis=1)))])
        limits = np.full(2 * n, 0.5), np.full(2 * n, 1.5)
        return Criterion(self.sense, np.full(n * n, 0.5), np.zeros(n * n), 0.0, length, None, B, *limits)
