"""Results and sweeps on disk, as netCDF or CSV. docs/results.md describes both layouts."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from hopfield_circuit.errors import InputError
from hopfield_circuit.files.output import check_output, suffix_of
from hopfield_circuit.hints import Dataset
from hopfield_circuit.setups.closeups.closeups import prepare
from hopfield_circuit.setups.solve import Solution
from hopfield_circuit.simulation.result import Result
from hopfield_circuit.storage import netcdf, tidy

_FORMATS = {".nc": netcdf, ".csv": tidy}
SUFFIXES = tuple(_FORMATS)


def save(result: Result | Solution | Dataset, path: str | Path) -> None:
    """Write a result, or a sweep's dataset, atomically: as netCDF to a ``.nc`` path, as a table to a ``.csv`` path.

    The file holds the seed, the settings and a format version. Of a solution, its simulation is saved.
    """
    inner = result.result if isinstance(result, Solution) else result
    if not isinstance(inner, Result) and not hasattr(inner, "data_vars"):
        raise InputError(f"expected a result or a sweep's dataset, then the path; got {result!r:.60} first.")
    check_output(path, suffixes=SUFFIXES)
    layout = _FORMATS[suffix_of(path, SUFFIXES)]
    if isinstance(inner, Result):
        if layout is netcdf:
            prepare(inner, getattr(result, "best", None))
        layout.save_result(inner, path)
    else:
        layout.save_dataset(inner, path)


def load_result(path: str | Path) -> Any:
    """The `Result` or the sweep's `xarray.Dataset` that `save` wrote. Loading runs no code from the file."""
    layout = _FORMATS[suffix_of(path, SUFFIXES)]
    try:
        Path(path).open("rb").close()
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}. Check the path.", path) from None
    try:
        return layout.load(path)
    except InputError as error:
        raise InputError(error.message, path, error.line, error.field) from None
    except MemoryError:
        raise
    except Exception as error:  # HDF5, JSON and NumPy each report damage in several ways of their own
        cause = f"this is not a whole result file ({error!s:.120})."
        raise InputError(f"{cause} It may be cut short, edited, or another program's. Save it again.", path) from error
