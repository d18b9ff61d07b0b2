"""An instance's distances in the units that the circuit is designed in, and its sizes, local and overall."""

from typing import NamedTuple

import numpy as np

from hopfield_circuit.circuit import Array

_NEAREST = 3  # roads from each city that the offsets bring to a mean of 0
_NEAR = 10  # roads whose mean, after that, is the city's spacing
_NEIGHBOURS = 5  # cities whose spacings are averaged
_LEAST_SPACING = 0.07
_FAR = 6.0  # times the median distance: longer roads, such as forbidden ones, are compressed
_WIDEST = 30.0  # the most units that the whole instance may measure


class Landscape(NamedTuple):
    distances: Array  #: (n, n), in units of the mean spacing; the diagonal means nothing
    spacing: Array  #: (n,), how much a city's choice of neighbours matters; the mean is 1
    unit: float  #: the mean spacing in the instance's own units


def survey(distances: Array) -> Landscape:
    """Take an offset off every road out of a city and another off every road into it, and rescale.

    The offsets change all tours' lengths by the same amount. They are chosen so that each city's shortest roads cost
    about 0, so a remote city, or a toll, no longer stands out.
    """
    n = len(distances)
    roads = ~np.eye(n, dtype=bool)
    size = np.abs(distances[roads]).max(initial=0.0)
    if n < 3 or not size:
        return Landscape(np.zeros((n, n)), np.ones(n), 1.0)
    # Rounding keeps a change of units from changing the circuit.
    d = np.where(roads, np.round(distances / size, 13), np.inf)
    for _ in range(30):
        d -= 0.4 * (_shortest(d, _NEAREST)[:, None] + _shortest(d.T, _NEAREST))
    clear = d[roads & (d > 1e-11)]
    if not len(clear):  # all tours are equally long
        return Landscape(np.zeros((n, n)), np.ones(n), 1.0)
    far = _FAR * np.median(clear)
    d = np.where(roads & (d > far), far * (2 - far / np.maximum(d, far)), d)

    own = np.maximum(_shortest(d, _NEAR) + _shortest(d.T, _NEAR), 0.0) / 2
    neighbours = np.argsort(np.minimum(d, d.T), axis=1, kind="stable")[:, : min(_NEIGHBOURS, n - 1)]
    np.fill_diagonal(d, 0.0)
    unit = max(own.mean(), extent(d) / _WIDEST, 1e-3 * np.ptp(d))
    spacing = own[neighbours].mean(axis=1) / unit + _LEAST_SPACING
    return Landscape(d / unit, spacing / spacing.mean(), float(unit * size))


def _shortest(d: Array, count: int) -> Array:
    """The mean of each row's `count` least entries, or of fewer in a small instance."""
    count = min(count, max(round(count * len(d) / (_NEAR + 4)), 1), len(d) - 1)
    return np.partition(d, count - 1, axis=1)[:, :count].mean(axis=1)


def extent(d: Array, weights: Array | float = 1.0) -> float:
    """The largest singular value of the centred distances, for each city: about a fifth of the map's width."""
    centred = d - d.mean(axis=0) - d.mean(axis=1, keepdims=True) + d.mean()
    root = np.sqrt(weights * np.ones(len(d)))
    return float(np.linalg.norm(root[:, None] * centred * root, 2) / len(d))
