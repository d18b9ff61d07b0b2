"""Telling the engine's `Batch` what to bring into a tile for each run, and what to take out."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hopfield_circuit.engine import batch, driver, power, watch
from hopfield_circuit.engine.cpu.memory import address
from hopfield_circuit.engine.tile import Tile
from hopfield_circuit.simulation.evaluation.layout import Load, put

_MOST_FURTHER = 12  # loads, that `begin` is given
_KINDS = {"d": batch.DOUBLES, "f": batch.TO_SINGLES, "I": batch.WORDS}


def _entry(target: NDArray[Any], values: NDArray[Any], first: int) -> tuple[list[int], NDArray[Any]]:
    """A row of the table of loads, and the array that it points to. `values` begin with run `first`."""
    kind, lanes = _KINDS[target.dtype.char], target.shape[-1]
    values, rows = np.asarray(values, np.uint32 if kind == batch.WORDS else np.float64), target.size // lanes
    if values.shape[1:] != (rows,):
        whole = np.broadcast_to(values.T, (*target.shape[:-1], len(values)))
        values = whole.reshape(rows, len(values)).T
    per_run, per_row = values.strides
    per_run *= len(values) > 1
    source = [address(values) - first * per_run, per_run // values.itemsize, per_row // values.itemsize]
    return [*source, address(target), rows, lanes, kind], values


class Batches:
    """Runs of a job of `runs` go through `tile`. The `fresh` arrays get their present contents back for each."""

    def __init__(
        self,
        tile: Tile,
        runs: int,
        fresh: Sequence[NDArray[Any]],
        loads: Iterable[Load],
        reported: Sequence[NDArray[Any]],
    ) -> None:
        copies, entries = [state.copy() for state in fresh], [_entry(*load, 0) for load in loads]
        self._fresh, self._kept = list(zip(fresh, copies, strict=True)), (entries, reported)
        self._lasting, self._memo = len(entries), np.zeros(batch.MEMO_SIZE, np.int64)
        self._table = np.array([row for row, _ in entries] + [[0] * batch.LOAD_SIZE] * _MOST_FURTHER, np.int64)
        resets = [(address(a), address(b), a.nbytes // 4) for a, b in self._fresh]
        self.struct = batch.Batch(
            tile.real,
            tile=tile,
            advance=driver.advance.address(tile),
            finish=watch.finish.address(tile),
            close_power=power.close.address(tile.power) if "power" in vars(tile) else 0,
            memo=self._memo,
            table=self._table,
            resets=len(resets),
            fresh=np.array(resets, np.int64),
            runs=runs,
            reports=len(reported),
            reported=np.array([address(row) for row in reported], np.int64),
        )

    def restate(self, changes: Iterable[Load]) -> None:
        """Change some of the values that each run begins with."""
        for state, copy in self._fresh:
            state[...] = copy
        for change in changes:
            put(*change)
        for state, copy in self._fresh:
            copy[...] = state

    def begin(self, runs: slice, whole: Iterable[Load], own: Iterable[Load] = ()) -> None:
        """Start on `runs`, with further loads: those for the `whole` job, and those that are these runs' `own`."""
        self._held = [_entry(*load, 0) for load in whole] + [_entry(*load, runs.start) for load in own]
        for place, (row, _) in enumerate(self._held, self._lasting):
            self._table[place] = row
        self._memo[:] = runs.start, runs.stop, 0, self._lasting + len(self._held)
