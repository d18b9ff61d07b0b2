"""The CSV layout: one plain table that any program opens.

What is no column, such as the seed and the settings, is one JSON object, cut into the top cells of the last column.
"""

import csv
import json
import math
from collections.abc import Iterable, Iterator
from itertools import chain, repeat, takewhile
from pathlib import Path
from typing import Any

import numpy as np

from hopfield_circuit import limits
from hopfield_circuit.errors import InputError
from hopfield_circuit.files.table import as_written, write_csv
from hopfield_circuit.files.text import encoding_of
from hopfield_circuit.hints import Dataset
from hopfield_circuit.simulation.result import Result
from hopfield_circuit.storage import contents
from hopfield_circuit.storage.plain import from_plain, to_plain

_ABOUT = "about"
_CELL = 30_000  # a spreadsheet's cell holds 32,767 characters
_LEADING = ("run", "sample", "t", "status", "settling_time", "steps", "energy", "gain")


def _write(path: str | Path, header: list[str], rows: Iterable[list[Any]], count: int, about: dict[str, Any]) -> None:
    text = json.dumps(about).replace("#", r"\u0023")  # some readers take # for the start of a comment
    size = max(_CELL, math.ceil(len(text) / count))
    pieces = chain((text[start : start + size] for start in range(0, len(text), size)), repeat(""))
    write_csv(path, [*header, _ABOUT], ([*row, piece] for row, piece in zip(rows, pieces, strict=False)))


def _rows(path: str | Path) -> Iterator[list[str]]:
    csv.field_size_limit(2**31 - 1)
    with Path(path).open("rb") as head:  # a result can be too large to hold as text
        encoding = encoding_of(b"".join(head.readlines(1 << 20)))
    with Path(path).open(encoding=encoding, newline="") as file:
        yield from (row for row in csv.reader(file, strict=True) if any(map(str.strip, row)))


def load(path: str | Path) -> Any:
    """The result or dataset in a CSV file."""
    rows = _rows(path)
    header = next(rows, [""])
    pieces = takewhile(bool, (as_written(row[-1]) for row in rows))
    about = json.loads("".join(pieces)) if header[-1] == _ABOUT else {}
    build = _result if contents.content_of(about) == "result" else _dataset
    return build(about, [as_written(name) for name in header[:-1]], _body(path, len(header)))


def _body(path: str | Path, width: int) -> Iterator[list[str]]:
    for line, row in enumerate(_rows(path), 1):
        if len(row) != width:
            raise InputError("this row is not whole. The file may be cut short; save the result again.", line=line)
        if line > 1:
            yield row


def _floats(cells: Iterable[str]) -> np.ndarray:
    return np.array([cell or "nan" for cell in cells], dtype=float)


def _result_columns(about: dict[str, Any]) -> tuple[list[str], dict[str, Any]]:
    """The header, and which of its columns each array of voltages fills."""
    units, traced = range(about["units"]), about["trace"] or {"nodes": [], "units": []}
    nodes = {name: len(_LEADING) + k for k, name in enumerate(dict.fromkeys([*about["nodes"], *traced["nodes"]]))}
    states = [f"{letter}[{unit}]" for letter in "uv" for unit in units]
    readings = [f"best_v[{unit}]" for unit in range(about.get("readings", 0))]
    watched = [*contents.WATCHED[:-1], *readings] if readings else []
    taken = {*_LEADING, *states, *watched, _ABOUT}
    header = [*_LEADING, *(f"V({name})" if name in taken else name for name in nodes), *states]
    u, v = len(header) - 2 * len(units), len(header) - len(units)
    places = {"watched": list(range(len(header), len(header) + len(watched)))}
    header += watched
    for prefix, names, numbers in (("", about["nodes"], units), ("trace_", traced["nodes"], traced["units"])):
        places[f"{prefix}voltage"] = [nodes[name] for name in names]
        places |= {f"{prefix}u": [u + unit for unit in numbers], f"{prefix}v": [v + unit for unit in numbers]}
    return header, places


def save_result(result: Result, path: str | Path) -> None:
    """A row for the end of each run, then a row for each recorded sample of each run."""
    trace, arrays = result.trace, contents.arrays_of(result)
    samples = 0 if trace is None else trace.t.shape[-1]
    about = contents.facts_of(result) | {"notes": result.notes}
    about |= {"runs": result.runs, "units": result.u.shape[1], "nodes": list(result.nodes), "trace": None}
    if trace is not None:
        shared = [name for name in ("t", "trace_gain") if arrays[name].ndim == 1]
        about["trace"] = {
            "samples": samples,
            "units": trace.units.tolist(),
            "nodes": list(trace.nodes),
            "shared": shared,
        }
    if result.watched:
        about["readings"] = result.watched.readings.shape[1]
    about["settings"] = to_plain(result.settings)
    header, places = _result_columns(about)

    def voltages(prefix: str, where: Any) -> np.ndarray:
        row = np.full(len(header), np.nan)
        for name in ("voltage", "u", "v"):
            row[places[prefix + name]] = arrays[prefix + name][where]
        if result.watched and not prefix:
            row[places["watched"]] = np.hstack([arrays[name][where] for name in contents.WATCHED])
        return row[len(_LEADING) :]

    def rows() -> Iterator[list[Any]]:
        ends = (result.end_time, result.status, result.settling_time, result.steps, result.energy)
        for run, end in enumerate(zip(*(array.tolist() for array in ends), strict=True)):
            yield [run, "final", *end, None, voltages("", run)]
        if trace is not None:
            curves = np.stack(np.broadcast_arrays(trace.t, trace.energy, trace.gain), axis=-1)
            for run in range(result.runs):
                for sample, (t, energy, gain) in enumerate(curves[run].tolist()):
                    yield [run, sample, t, None, None, None, energy, gain, voltages("trace_", (run, sample))]

    places = {name: np.array(columns, dtype=int) for name, columns in places.items()}
    _write(path, header, rows(), result.runs * (1 + samples), about)


def _result(about: dict[str, Any], header: list[str], rows: Iterator[list[str]]) -> Result:
    runs, trace = about["runs"], about["trace"]
    if about["units"] > len(header) or (expected := _result_columns(about))[0] != header:
        raise ValueError("its columns have changed")
    places = expected[1]
    final = [2, 4, 5, 6, *places["voltage"], *places["u"], *places["v"], *places["watched"]]
    traced = [2, 6, 7, *places["trace_voltage"], *places["trace_u"], *places["trace_v"]]
    statuses, ends, samples = [], [], []
    for index, row in enumerate(rows):
        run, sample = (index, "final") if index < runs else divmod(index - runs, trace["samples"])
        if row[:2] != [str(run), str(sample)]:
            raise ValueError("its rows are out of order")
        if index < runs:
            statuses.append(row[3])
            ends.append(_floats([row[column] for column in final]))
        else:
            samples.append(_floats([row[column] for column in traced]))
    if len(ends) != runs or len(samples) != (runs * trace["samples"] if trace else 0):
        raise ValueError("rows are missing")

    def split(table: np.ndarray, scalars: tuple[str, ...], prefix: str) -> dict[str, np.ndarray]:
        names = [prefix + name for name in ("voltage", "u", "v")]
        cuts = np.cumsum([len(scalars), *(len(places[name]) for name in names[:-1])])
        leading, *blocks = np.split(table, cuts, axis=-1)
        return dict(zip([*scalars, *names], [*np.moveaxis(leading, -1, 0), *blocks], strict=True))

    table, watched = np.split(np.array(ends), [len(final) - len(places["watched"])], axis=1)
    arrays = split(table, ("t", "settling_time", "steps", "energy"), "")
    if watched.size:
        arrays |= dict(zip(contents.WATCHED, [*watched[:, :3].T, watched[:, 3:]], strict=True))
    del arrays["t"]
    arrays |= {"status": np.array(statuses), "node": np.array(about["nodes"], dtype=object)}
    if trace:
        arrays |= split(np.array(samples).reshape(runs, -1, len(traced)), ("t", "trace_energy", "trace_gain"), "trace_")
        arrays |= {name: arrays[name][0] for name in trace["shared"]}
        arrays |= {"trace_unit": np.array(trace["units"]), "trace_node": np.array(trace["nodes"], dtype=object)}
    return contents.result_from(arrays, about, from_plain(about["settings"]))


def save_dataset(dataset: Dataset, path: str | Path) -> None:
    """A row for each combination of the dimensions, and a column for each coordinate and variable."""
    sizes = {str(axis): size for axis, size in dataset.sizes.items()}
    count = math.prod(sizes.values())
    names = list(dict.fromkeys([*sizes, *map(str, dataset.coords), *map(str, dataset.data_vars)]))
    if not count:
        raise InputError("an empty dataset has no rows. Save it as .nc.", path)
    limits.require_within(count * len(names), limits.STORED_VALUES // 10, "cells", "Save the sweep as .nc.")
    variables = {
        str(name): {
            "dims": variable.dims,
            "dtype": "str" if variable.dtype.kind in "OUT" else variable.dtype.name,
            "coordinate": name in dataset.coords,
            "attrs": _plain_attributes(variable.attrs),
        }
        for name, variable in dataset.variables.items()
    }
    about = contents.stamp("dataset") | {"attrs": _plain_attributes(dataset.attrs), "sizes": sizes}
    columns = [dataset[name].variable.set_dims(sizes).values.flat for name in names]
    blocks = (
        zip(*(column[start : start + 4096].tolist() for column in columns), strict=True)
        for start in range(0, count, 4096)
    )
    _write(path, names, map(list, chain.from_iterable(blocks)), count, about | {"variables": variables})


def _plain_attributes(attributes: dict[Any, Any]) -> dict[str, Any]:
    return {str(name): to_plain(value) for name, value in attributes.items()}


def _dataset(about: dict[str, Any], header: list[str], rows: Iterator[list[str]]) -> Dataset:
    import xarray

    def attributes(owner: dict[str, Any]) -> dict[str, Any]:
        return {name: from_plain(value) for name, value in owner["attrs"].items()}

    sizes, table = about["sizes"], np.array(list(rows), dtype=object)
    if len(table) != math.prod(sizes.values()):
        raise ValueError("rows are missing")
    table = table.reshape(*sizes.values(), -1)
    coordinates: dict[str, Any] = {}
    data: dict[str, Any] = {}
    for name, variable in about["variables"].items():
        column = xarray.Variable(list(sizes), table[..., header.index(name)])
        own = column.isel({axis: 0 for axis in sizes if axis not in variable["dims"]}).transpose(*variable["dims"])
        if not column.equals(own.set_dims(sizes)):
            raise ValueError("its rows are out of order")
        values = _typed(own.values.ravel().tolist(), variable["dtype"]).reshape(own.shape)
        (coordinates if variable["coordinate"] else data)[name] = (own.dims, values, attributes(variable))
    return xarray.Dataset(data, coordinates, attributes(about))


def _typed(cells: list[str], dtype: str) -> np.ndarray:
    if dtype == "str":
        return np.array([as_written(cell) for cell in cells])
    if dtype == "bool":
        return np.array([{"true": True, "false": False}[cell.lower()] for cell in cells])
    if np.dtype(dtype).kind not in "iuf":
        raise ValueError(f"{dtype} is no type of number")
    return _floats(cells).astype(dtype) if np.dtype(dtype).kind == "f" else np.array(cells, dtype=dtype)
