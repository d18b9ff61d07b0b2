"""Checked, read-only arrays, which may hold one value for all runs or one for each."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from hopfield_circuit.errors import InputError

Array = NDArray[np.float64]
IntArray = NDArray[np.integer[Any]]
Runs = int | slice | IntArray


def numbers(value: ArrayLike, name: str, *, infinite: bool = False) -> Array:
    """A read-only float copy of `value`, which must be real and, unless `infinite`, finite."""
    try:
        if value.dtype.kind == "c" if type(value) is np.ndarray else np.iscomplexobj(value):
            raise TypeError
        array = np.array(value, dtype=float, order="C")
    except (TypeError, ValueError):
        raise InputError(f"expected real numbers in rows of equal length, not {value!r:.60}.", field=name) from None
    if np.count_nonzero(np.isnan(array)) if infinite else np.count_nonzero(np.isfinite(array)) < array.size:
        raise InputError("holds NaN or infinity. Give finite numbers.", field=name)
    array.setflags(write=False)
    return array


def compressed_rows(matrix: Any, name: str) -> sparse.csr_array:
    """A checked float copy of a sparse `matrix`. Entries at one place add up as floats, since small integers wrap."""
    if matrix.ndim != 2:
        raise InputError(f"has shape {matrix.shape}. Give a matrix.", field=name)
    if matrix.format == "coo" and matrix.dtype != bool:
        matrix = sparse.coo_array((numbers(matrix.data, name).copy(), matrix.coords), matrix.shape)
    rows = sparse.csr_array(matrix)
    values = numbers(rows.data, name)
    values.flags.writeable = True
    index = np.int32 if 1e6 < rows.nnz < 2**31 > max(rows.shape) else rows.indices.dtype
    rows = sparse.csr_array((values, rows.indices.astype(index), rows.indptr.astype(index)), rows.shape)
    rows.sum_duplicates()
    return rows


def own_copy(value: Any) -> Any:
    """`value` with its arrays, lists and dicts copied at any depth, so that the caller may reuse them."""
    if sparse.issparse(value) or (hasattr(value, "__array__") and hasattr(value, "copy")):
        return value.copy()
    if isinstance(value, dict):
        return {key: own_copy(item) for key, item in value.items()}
    if type(value) not in (list, tuple):
        return value
    try:
        hash(tuple(value))  # the quick way to learn that no item can change
    except TypeError:
        return type(value)(map(own_copy, value))
    return type(value)(value)


def own_fields(frozen: Any) -> None:
    """Give a frozen dataclass its `own_copy` of each field."""
    vars(frozen).update(own_copy(vars(frozen)))


def per_unit(value: ArrayLike, n: int, name: str, *, infinite: bool = False) -> Array:
    """`value` with shape ``(n,)``, or ``(runs, n)`` if it differs between runs. A repeated value is stored once."""
    if isinstance(value, int | float) and abs(value) < np.inf:
        return np.ndarray((n,), float, np.float64(value).tobytes(), strides=(0,))
    array = numbers(value, name, infinite=infinite)
    if array.ndim > 2 or array.shape[-1:] not in ((), (1,), (n,)) or (n and not array.size):
        raise InputError(f"has shape {array.shape}. Give a number, ({n},) values or (runs, {n}).", field=name)
    return array if array.shape[-1:] == (n,) else np.broadcast_to(array, (*array.shape[:-1], n))


def whole_numbers(value: ArrayLike, name: str) -> NDArray[np.int64]:
    """`value` as a flat array of whole numbers from 0 on, which count units or runs. A mask is not one."""
    if not isinstance(value, np.ndarray) or value.dtype.kind not in "iu":
        floats = numbers(value, name)
        if np.asarray(value).dtype.kind in "bUS" or (floats % 1).any() or (np.abs(floats) > 2**63).any():
            raise InputError(f"expected whole numbers, not {value!r:.60}. For a mask, use np.flatnonzero.", field=name)
    array = np.array(value).astype(np.int64).ravel()
    if (array < 0).any():
        raise InputError(f"holds {array.min()}. Count from 0.", field=name)
    return array


def of_runs(array: Any, runs: Runs, ndim: int = 1) -> Any:
    """The rows of a per-run array; a shared one, of `ndim` dimensions, is returned whole."""
    if np.ndim(array) <= ndim:
        return array
    return array[0 if len(array) == 1 else runs]


def count_runs(array: Any, ndim: int = 1) -> int:
    """For how many runs `array` holds values: 1 if it is shared, with `ndim` dimensions."""
    return len(array) if getattr(array, "ndim", 0) > ndim else 1


def common_runs(counts: Iterable[int]) -> int:
    """The number of runs on which several per-run values agree."""
    distinct = set(counts) - {1}
    if 0 in distinct:
        raise InputError("a per-run value has no rows. Give at least one run.")
    if len(distinct) > 1:
        raise InputError(f"per-run values disagree on the number of runs: {sorted(distinct)}. Give each the same.")
    return distinct.pop() if distinct else 1


def side_by_side(values: Sequence[Any]) -> Any:
    """Join arrays of shape ``(k,)`` or ``(runs, k)`` along k."""
    if all(value.ndim == 1 for value in values):
        return np.concatenate(values)
    runs = common_runs(count_runs(value) for value in values)
    return np.concatenate([np.broadcast_to(value, (runs, value.shape[-1])) for value in values], axis=1)
