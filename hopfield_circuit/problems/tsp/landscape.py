"""An instance's distances in the units that the circuit is designed in, and its sizes, local and overall."""

from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import csgraph_from_dense, floyd_warshall

from hopfield_circuit.circuit import Array

_NEAREST = 3  # roads from each city that the offsets bring to a mean of 0
_NEAR = 10  # roads whose mean, after that, is the city's spacing
_NEIGHBOURS = 5  # cities whose spacings are averaged
_LEAST_SPACING = 0.07
_DETOUR = 4.0  # spacings by which a road may exceed the way round it unchanged; the cap is twice this
_WIDEST = 30.0  # the most units that the whole instance may measure


class Landscape(NamedTuple):
    distances: Array  #: (n, n), in units of the mean spacing; the diagonal means nothing
    spacing: Array  #: (n,), how much a city's choice of neighbours matters; the mean is 1
    unit: float  #: the mean spacing in the instance's own units


def survey(distances: Array) -> Landscape:
    """The distances as the circuit gets them: with detours capped, offsets taken off, and rescaled."""
    n = len(distances)
    roads, level = ~np.eye(n, dtype=bool), Landscape(np.zeros((n, n)), np.ones(n), 1.0)
    size = np.abs(distances[roads]).max(initial=0.0)
    if n < 3 or not size:
        return level
    # Rounding keeps a change of units from changing the circuit.
    fractions, exponents = np.frexp(distances / size)
    d = np.ldexp(np.round(fractions, 11), exponents)
    capped = _capped(np.where(roads, d, 0.0))
    d, own = _reduced(capped)
    if np.ptp(d) <= 1e-10 * np.abs(capped).max():  # all tours are equally long
        return level
    unit = max(own.mean(), extent(d) / _WIDEST, 1e-3 * np.ptp(d))
    nearness = np.where(roads, np.minimum(d, d.T), np.inf)
    neighbours = np.argsort(nearness, axis=1, kind="stable")[:, : min(_NEIGHBOURS, n - 1)]
    spacing = own[neighbours].mean(axis=1) / unit + _LEAST_SPACING
    return Landscape(d / unit, spacing / spacing.mean(), float(unit * size))


def _capped(distances: Array) -> Array:
    """Cut a road that is far longer than the shortest way round it down to a few spacings more than that way.

    Short tours avoid such roads, forbidden ones among them. At full length they would drown the map in the
    amplifiers' inputs. Distances that obey the triangle inequality are left as they are.
    """
    if distances.min() < 0:  # there is no shortest way
        return distances
    ways = floyd_warshall(csgraph_from_dense(distances, null_value=np.inf))
    knee, excess = _DETOUR * max(np.median(_reduced(d)[1]) for d in (distances, ways)), distances - ways
    if knee <= 1e-7 * ways.max():  # the cities mostly coincide
        return distances
    return np.where(excess > knee, ways + knee * (2 - knee / np.maximum(excess, knee)), distances)


def _reduced(distances: Array) -> tuple[Array, Array]:
    """Take an offset off every road out of a city and another off every road into it. Also gives each city's spacing.

    The offsets change all tours' lengths by the same amount. They are chosen so that each city's shortest roads cost
    about 0, so a remote city, or a toll, no longer stands out.
    """
    d = distances + np.diag(np.full(len(distances), np.inf))
    for _ in range(30):
        d -= 0.4 * (_shortest(d, _NEAREST)[:, None] + _shortest(d.T, _NEAREST))
    spacing = np.maximum(_shortest(d, _NEAR) + _shortest(d.T, _NEAR), 0.0) / 2
    np.fill_diagonal(d, 0.0)
    return d, spacing


def _shortest(d: Array, count: int) -> Array:
    """The mean of each row's `count` least entries, or of fewer in a small instance."""
    count = min(count, max(round(count * len(d) / (_NEAR + 4)), 1), len(d) - 1)
    return np.partition(d, count - 1, axis=1)[:, :count].mean(axis=1)


def extent(d: Array, weights: Array | float = 1.0) -> float:
    """The largest singular value of the centred distances, for each city: about a fifth of the map's width."""
    centred = d - d.mean(axis=0) - d.mean(axis=1, keepdims=True) + d.mean()
    root = np.sqrt(weights * np.ones(len(d)))
    return float(np.linalg.norm(root[:, None] * centred * root, 2) / len(d))
