"""Laying values out as the engine reads them: ``[node, lane]``, in whole vectors."""

from functools import lru_cache
from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

from hopfield_circuit.circuit import Array
from hopfield_circuit.engine.cpu.memory import aligned
from hopfield_circuit.engine.cpu.simd import WIDTH
from hopfield_circuit.engine.cpu.structs import Broadcast, Struct

S = TypeVar("S", bound=Struct)
Load = tuple[NDArray[Any], NDArray[Any]]  # the arguments of `put`


def put(target: NDArray[Any], rows: NDArray[Any]) -> None:
    """Copy one row for each run into `target`, whose last axis counts lanes. Spare lanes repeat the last run."""
    count = len(rows)
    if count == 1 or count == target.shape[-1]:
        target[...] = rows.T
    else:
        target[..., :count] = rows.T
        target[..., count:] = rows[-1:].T


@lru_cache(maxsize=256)
def _uniform(value: float, dtype: Any) -> Broadcast:
    data = aligned(WIDTH, dtype)
    data[:] = value
    return Broadcast(data, 0, 0)


class Layout:
    """Allocates the arrays of one tile, and refills those that differ from run to run."""

    def __init__(self, n: int, lanes: int) -> None:
        self.n, self.lanes = n, lanes
        self.blocks = max(lanes // WIDTH, 1)
        self.vectors = -(-n * lanes // WIDTH)
        self.per_run: list[Load] = []

    def resized(self, n: int) -> "Layout":
        """The same lanes, for arrays over `n` other things than nodes."""
        other = Layout(n, self.lanes)
        other.per_run = self.per_run
        return other

    def array(self, dtype: DTypeLike, count: int = 1) -> NDArray[Any]:
        """`count` arrays over nodes, one after the other."""
        return aligned(count * self.vectors * WIDTH, dtype)

    def per_lane(self, dtype: DTypeLike, count: int = 1) -> NDArray[Any]:
        """`count` rows with a value for each lane."""
        return aligned(count * self.blocks * WIDTH, dtype).reshape(count, self.blocks * WIDTH)

    def grid(self, array: NDArray[Any]) -> NDArray[Any]:
        """An array over nodes, as ``(n, lanes)``."""
        return array[: self.n * self.lanes].reshape(self.n, self.lanes)

    def fill(self, target: NDArray[Any], values: Any) -> None:
        """Give `target` its values now if all runs share them, or with each `load` if they have an axis of runs."""
        values = np.asarray(values)
        if values.ndim == target.ndim and len(values) > 1:
            self.per_run.append((target, values))
        else:
            target[...] = (values[0] if values.ndim == target.ndim else values)[..., None]

    def field(self, values: Array, dtype: Any) -> Broadcast:
        """Per-unit values, ``(n,)`` or ``(runs, n)``, stored no more often than they differ."""
        shared = values.ndim == 1 or len(values) == 1
        whole = self.lanes > 1 or self.n % WIDTH == 0  # the positions past the last node must hold 0
        if shared and whole and (values.strides[-1] == 0 or (values == values.flat[0]).all()):
            return _uniform(float(values.flat[0]), dtype)
        copies = min(self.lanes, WIDTH) if shared else self.lanes
        data = aligned(self.n * copies, dtype)
        self.fill(data[: self.n * copies].reshape(self.n, copies), values)
        return Broadcast(data, self.blocks.bit_length() - 1 if shared else 0)

    def struct(self, cls: type[S], real: DTypeLike, width: int = WIDTH, /, **members: Any) -> tuple[S, Array]:
        """A struct with its per-lane members allocated, and the one array that holds them all."""
        struct = cls(real, width, **members)
        return struct, struct.allocate_lanes(self.blocks * WIDTH)

    def load(self, runs: slice) -> None:
        """Bring in the values of `runs`."""
        for target, values in self.per_run:
            put(target, values[runs])
