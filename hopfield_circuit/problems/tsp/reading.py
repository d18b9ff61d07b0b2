"""Cities from a file: TSPLIB, or a table of coordinates or of distances."""

from pathlib import Path
from typing import Any

import numpy as np

from hopfield_circuit import limits
from hopfield_circuit.errors import InputError
from hopfield_circuit.files.table import Table, read_matrix, read_table
from hopfield_circuit.files.text import read_text
from hopfield_circuit.problems.tsp import tsplib

_EARTH_KM = 6371.0088  # the mean radius
_FORMS = "Give two or three coordinates a row, or a square table of distances with an empty or constant diagonal."


def read_cities(path: str | Path) -> dict[str, Any]:
    """Those of ``coordinates``, ``distances`` and ``names`` that the file gives."""
    suffix = Path(path).suffix.lower()
    if suffix == ".npy":
        values = read_matrix(path, infinite=True)
        return _from_table(Table(values, None, {}, ()), path)
    text = read_text(path)
    if suffix in (".tsp", ".atsp", ".tour") or tsplib.is_tsplib(text):
        return tsplib.parse(text, path)._asdict()
    return _from_table(read_table(path, blank=np.inf, infinite=True), path)


def _from_table(table: Table, path: str | Path) -> dict[str, Any]:
    values, names = table.values, table.labels
    n, headings = len(values), [name.lower().split("(")[0].strip() for name in table.columns or ()]
    if not headings and n == values.shape[1] > 3 and _counts(values[0, 1:]) and _counts(values[1:, 0]):
        values, n = values[1:, 1:], n - 1  # the cities' numbers stand above and beside their distances
    elif not headings and n == values.shape[1] + 1 > 4 and _counts(values[0]):
        values, n = values[1:], n - 1
    elif values.shape[1] == n + 1 > 4 and _counts(values[:, 0]):
        values = values[:, 1:]

    north, east = (_column(headings, known) for known in (("lat", "latitude"), ("lon", "lng", "long", "longitude")))
    axes = [k for axis in "xyz" if (k := _column(headings, (axis,))) is not None]
    on_earth = north is not None and east is not None
    if on_earth or len(axes) > 1:
        values = table.values[:, [east, north] if on_earth else axes]  # type: ignore[list-item]
    elif values.shape[1] == n and (n > 3 or _is_level(values.diagonal()) and n > 2):
        if not _is_level(values.diagonal()):
            raise InputError(f"the diagonal of this square table varies. {_FORMS}", path)
        # An empty triangle is the mirror image of the other.
        lower = np.tri(n, k=-1, dtype=bool)
        for half in (lower, lower.T):
            if np.isinf(values[half]).all() or not values[half].any():
                values = np.where(half, values.T, values)
        _require_finite(np.where(lower | lower.T, values, 0.0), table, path)
        return {"distances": np.where(lower | lower.T, values, 0.0), "names": names}
    elif values.shape[1] in (3, 4) and _counts(values[:, 0]):
        values = values[:, 1:]
    if values.shape[1] not in (2, 3):
        raise InputError(f"has {n} rows of {values.shape[1]} numbers, and may be cut short. {_FORMS}", path)
    _require_finite(values, table, path)
    return {"coordinates": values, "names": names} | ({"distances": _great_circles(values, path)} if on_earth else {})


def _column(headings: list[str], known: tuple[str, ...]) -> int | None:
    return next((k for k, heading in enumerate(headings) if heading in known), None)


def _counts(values: np.ndarray) -> bool:
    """Whether these are the numbers 1, 2, ... or 0, 1, ..."""
    return bool(values[0] in (0, 1) and (values == values[0] + np.arange(len(values))).all())


def _is_level(diagonal: np.ndarray) -> bool:
    return len(set(diagonal[np.isfinite(diagonal)])) <= 1


def _require_finite(values: np.ndarray, table: Table, path: str | Path) -> None:
    for row in np.flatnonzero(~np.isfinite(values).all(axis=1))[:1]:
        line = table.lines[row - len(values)] if table.lines else None
        raise InputError("a value is missing or infinite. Give a number; a large one forbids a road.", path, line)


def _great_circles(degrees: np.ndarray, path: str | Path) -> np.ndarray:
    """Kilometres between places ``(longitude, latitude)``, by the haversine formula."""
    if (abs(degrees[:, 1]) > 90).any():
        raise InputError("a latitude is beyond 90 degrees. Check the order of the columns.", path)
    require_few(len(degrees))
    east, north = np.radians(degrees).T
    across = np.outer(np.cos(north), np.cos(north)) * np.sin((east[:, None] - east) / 2) ** 2
    return 2 * _EARTH_KM * np.arcsin(np.sqrt(np.minimum(np.sin((north[:, None] - north) / 2) ** 2 + across, 1.0)))


def require_few(cities: int) -> None:
    """Refuse more cities than the limit."""
    limits.require_within(cities, limits.CITIES, "cities", "Use fewer.")
