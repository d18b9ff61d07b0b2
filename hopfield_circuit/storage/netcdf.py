"""The netCDF-4 layout. A result is written without xarray, whose import would take longer than most runs."""

import io
import json
import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from hopfield_circuit import limits
from hopfield_circuit.files.output import atomic
from hopfield_circuit.hints import Dataset
from hopfield_circuit.setups.repeatable import Repeatable
from hopfield_circuit.simulation.result import Result
from hopfield_circuit.storage import contents
from hopfield_circuit.storage.closeups import packed, unpacked
from hopfield_circuit.storage.plain import from_plain, to_plain


def save_result(result: Result, path: str | Path) -> None:
    """Write a result's arrays as variables, and its settings as JSON with their large arrays in a group."""
    import h5netcdf

    aside: dict[str, np.ndarray] = {}
    settings = json.dumps(to_plain(result.settings, aside))
    with _writing(path) as target, h5netcdf.File(target, "w") as file:
        file.attrs.update(contents.facts_of(result))
        file.attrs.update(notes=json.dumps(result.notes), settings=settings)
        for name, values in contents.arrays_of(result).items():
            variable = _put(file, name, contents.dimensions(name, values), values)
            if unit := contents.unit_of(name, result):
                variable.attrs["units"] = unit
        about, curves = packed(getattr(result, "closeups", ()))
        for title, arrays in (("settings", aside), ("closeups", curves)):
            group = file.create_group(title) if arrays else None
            for name, values in arrays.items():
                _put(group, name, tuple(f"{name}_axis{axis}" for axis in range(values.ndim)), values)
        if about:
            file["closeups"].attrs["about"] = json.dumps(about)


def _put(group: Any, name: str, axes: tuple[str, ...], values: np.ndarray) -> Any:
    import h5py

    for axis, size in zip(axes, values.shape, strict=True):
        if axis not in group.dimensions:
            group.dimensions[axis] = size
    if values.dtype.kind in "OU":
        return group.create_variable(name, axes, h5py.string_dtype(), data=values.astype(object))
    if not values.size:
        return group.create_variable(name, axes, values.dtype)
    # The checksum turns a damaged file into an error, where it would otherwise give wrong voltages.
    chunks = (min(len(values), max(1, 2**17 * len(values) // values.size)), *values.shape[1:])
    return group.create_variable(name, axes, data=values, chunks=chunks, fletcher32=True)


def save_dataset(dataset: Dataset, path: str | Path) -> None:
    """Write a dataset as it is, with our stamp among its attributes."""
    numeric = [name for name, array in dataset.variables.items() if array.dtype.kind in "biuf" and array.size > 1]
    encoding = {name: {"fletcher32": True} for name in numeric}
    with _writing(path) as target:
        dataset.assign_attrs(contents.stamp("dataset")).to_netcdf(target, engine="h5netcdf", encoding=encoding)


class _Deferring(io.FileIO):
    """Keeps a failure to write for later, since HDF5 cannot close a file cleanly once the disk is full."""

    failure: OSError | None = None

    def write(self, data: Any) -> int:
        rest = whole = memoryview(data).cast("B")
        try:
            while rest and not self.failure:
                rest = rest[super().write(rest) :]
        except OSError as error:
            self.failure = error
        return len(whole)

    def truncate(self, size: int | None = None) -> int:
        return 0 if self.failure else super().truncate(size)


@contextmanager
def _writing(path: str | Path) -> Iterator[_Deferring]:
    with atomic(path) as scratch, _Deferring(scratch, "r+") as target:
        try:
            yield target
        finally:
            if target.failure:
                raise target.failure


def load(path: str | Path) -> Any:
    """The result or dataset in a netCDF file."""
    import h5netcdf
    import h5py

    with h5py.File(path, "r", locking=False) as raw:
        sizes: list[int] = []
        raw.visititems(lambda _, item: sizes.append(math.prod(getattr(item, "shape", ()))))
    limits.require_within(sum(sizes), limits.STORED_VALUES, "stored values", "Open the file with xarray.")
    with h5netcdf.File(path, "r", decode_vlen_strings=True, locking=False) as file:
        facts = dict(file.attrs)
        if contents.content_of(facts) == "result":
            group = file.groups["settings"].variables if "settings" in file.groups else {}
            settings = from_plain(json.loads(facts["settings"]), {name: group[name][...] for name in group})
            arrays = {name: file[name][...] for name in contents.ARRAYS if name in file.variables}
            result = contents.result_from(arrays, facts | {"notes": json.loads(facts["notes"])}, settings)
            if "closeups" in file.groups:
                stored = file.groups["closeups"]
                closeups = unpacked(json.loads(stored.attrs["about"]), stored.variables, result.runs)
                result = Repeatable.of(result, closeups=closeups)
            return result
    import xarray

    dataset = xarray.load_dataset(path, engine="h5netcdf", decode_times=False, decode_timedelta=False)
    for name in contents.stamp("dataset"):
        del dataset.attrs[name]
    return dataset.drop_encoding()
