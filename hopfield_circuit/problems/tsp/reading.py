"""Cities from a file: TSPLIB, or a table of coordinates or of distances."""

from pathlib import Path
from typing import Any

import numpy as np

from hopfield_circuit import limits
from hopfield_circuit.circuit import Array
from hopfield_circuit.errors import InputError
from hopfield_circuit.files.table import Table, read_matrix, read_table
from hopfield_circuit.files.text import read_text
from hopfield_circuit.problems.tsp import tsplib

_EARTH_KM = 6371.0088  # the mean radius
_SPARE_LINES = 100_000  # empty rows and comments that a table may have, beside its cities
_FORMS = "Give columns named x and y, or a square table of distances whose diagonal is empty or constant."


def read_cities(path: str | Path) -> dict[str, Any]:
    """Those of ``coordinates``, ``distances`` and ``names`` that the file gives."""
    suffix = Path(path).suffix.lower()
    if suffix == ".npy":
        table = Table(read_matrix(path, infinite=True), None, {}, ())
    else:
        text = read_text(path)
        if suffix in (".tsp", ".atsp", ".tour") or tsplib.is_tsplib(text[:100_000]):
            return tsplib.parse(text, path)._asdict()
        if text.count("\n") > _SPARE_LINES + limits.CITIES:  # reading so many rows just to count them takes long
            raise InputError(f"has far more lines than the limit of {limits.CITIES:,} cities. Use fewer.", path)
        table = read_table(path, blank=np.inf, infinite=True)
    try:
        require_few(len(table.values))
        return {"names": table.labels} | _from_table(table)
    except InputError as error:
        raise InputError(error.message, path, error.line) from None


def require_few(cities: int) -> None:
    """Refuse more cities than the limit."""
    limits.require_within(cities, limits.CITIES, "cities", "Use fewer.")


def _from_table(table: Table) -> dict[str, Array]:
    values = table.values
    north, east = _column(table, "lat", "latitude"), _column(table, "lon", "lng", "long", "longitude")
    if north and east:
        degrees = _finite(values[:, east + north], table)
        return {"coordinates": degrees, "distances": _great_circles(degrees)}
    labels, columns = table.labels or (), table.columns or ()
    axes = _column(table, "x") + _column(table, "y") + _column(table, "z")
    if len(axes) > 1 and not (labels and {*labels} <= {*columns}):  # unless cities are called X and Y
        return {"coordinates": _finite(values[:, axes], table)}
    if len({*labels} & {*columns}) > 1 and len({*labels}) == len(labels):  # the columns are named after the cities
        for name in [name for name in labels if name not in columns][:1]:
            raise InputError(f'"{name:.40}" has a row but no column. Give each city both, with one spelling.')
        used = [k for k, name in enumerate(columns) if name not in labels and np.isfinite(values[:, k]).any()]
        for k in used[:1]:
            raise InputError(f'"{columns[k]:.40}" has a column but no row. The file may be cut short.')
        return {"distances": _finite(_mirrored(values[:, [columns.index(name) for name in labels]]), table)}
    for matrix in _without_numbering(values):
        if len(matrix) == matrix.shape[1] > 2 and len({*matrix.diagonal()} - {np.inf}) <= 1:
            return {"distances": _finite(_mirrored(matrix), table)}
    points = values[:, 1:] if values.shape[1] > 2 and _counts(values[:, 0]) else values
    if points.shape[1] not in (2, 3) or (len(values) < values.shape[1] and not values.diagonal().any()):
        raise InputError(f"has {len(values)} rows of {values.shape[1]} numbers, and may be cut short. {_FORMS}")
    return {"coordinates": _finite(points, table)}


def _column(table: Table, *known: str) -> list[int]:
    """The first column with one of these names, if there is one. A unit in brackets is ignored."""
    return [k for k, name in enumerate(table.columns or ()) if name.lower().split("(")[0].strip() in known][:1]


def _counts(values: Array) -> bool:
    """Whether these are the numbers 1, 2, ... or 0, 1, ..."""
    return any(np.array_equal(values, first + np.arange(len(values))) for first in (0, 1))


def _without_numbering(values: Array) -> list[Array]:
    """What a table of distances could be, if the cities' numbers stand above it, beside it, both or neither."""
    both = _counts(values[0, 1:]) and _counts(values[1:, 0]) and bool(np.isinf(values[0, 0]))
    above, beside = _counts(values[0]), _counts(values[:, 0]) and len(values) > 3
    return [values[1:, 1:]] * both + [values] + [values[1:]] * above + [values[:, 1:]] * beside


def _mirrored(matrix: Array) -> Array:
    """`matrix` with a diagonal of 0, and an empty triangle filled in from the other."""
    lower = np.tri(len(matrix), k=-1, dtype=bool)
    for half in (lower, lower.T):
        if np.isinf(matrix[half]).all() or not matrix[half].any():
            matrix = np.where(half, matrix.T, matrix)
    return np.where(lower | lower.T, matrix, 0.0)


def _finite(values: Array, table: Table) -> Array:
    for row in np.flatnonzero(~np.isfinite(values).all(axis=1))[:1]:
        line = table.lines[row - len(values)] if table.lines else None
        raise InputError("a value is missing or infinite. Give a number; a large distance forbids a road.", line=line)
    return values


def _great_circles(degrees: Array) -> Array:
    """Kilometres between places ``(longitude, latitude)``, by the haversine formula."""
    if (abs(degrees[:, 1]) > 90).any():
        raise InputError("a latitude is beyond 90 degrees. Check the names of the columns.")
    east, north = np.radians(degrees).T
    across = np.outer(np.cos(north), np.cos(north)) * np.sin((east[:, None] - east) / 2) ** 2
    return 2 * _EARTH_KM * np.arcsin(np.sqrt(np.minimum(np.sin((north[:, None] - north) / 2) ** 2 + across, 1.0)))
