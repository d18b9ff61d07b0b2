"""A run's signals, tabulated for the engine."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from hopfield_circuit.circuit import Array, Constant, Geometric, IntArray, Linear, Sampled, Signal
from hopfield_circuit.circuit.segments import JUMP
from hopfield_circuit.circuit.signals import Value
from hopfield_circuit.engine.equation.signals import BEGIN, END, GAIN, PIECE_SIZE, Signals
from hopfield_circuit.simulation.evaluation.layout import Layout, Load


def _is_plain_ramp(signal: Signal) -> bool:
    return isinstance(signal, Constant | Linear | Geometric) and not any(
        isinstance(x, np.ndarray) for x in vars(signal).values()
    )


class Timetable(NamedTuple):
    """The last axis of each table counts runs, and has length 1 if they all share it."""

    first: IntArray  # each signal's first piece
    pieces: Array  # (pieces, PIECE_SIZE, runs)
    breaks: Array  # (breaks + 1, runs): the corners in order, then infinity
    still: Array  # from when no signal changes
    free: Array  # the same, but for a plain ramp of the gain

    @classmethod
    def of(cls, signals: Sequence[Signal], stop: Value, *, fitted_breaks: bool = True) -> "Timetable":
        """Without `fitted_breaks`, only the jumps in a tabulated function are corners."""
        if isinstance(stop, float) and all(map(_is_plain_ramp, signals)):
            return _remembered(tuple(signals), stop, fitted_breaks)
        return cls._tabulate(signals, stop, fitted_breaks)

    @classmethod
    def _tabulate(cls, signals: Sequence[Signal], stop: Value, fitted_breaks: bool) -> "Timetable":
        tables = [signal.segments(stop) for signal in signals]
        runs = max(np.size(stop), *(table.begin.shape[1] for table in tables))
        first = np.cumsum([0, *(len(table.begin) for table in tables)])
        pieces, corners = np.empty((first[-1], PIECE_SIZE, runs)), [np.full((1, runs), np.inf)]
        still = free = np.zeros(runs)
        for number, (signal, table) in enumerate(zip(signals, tables, strict=True)):
            own = pieces[first[number] : first[number + 1]]
            own[:, :BEGIN], own[:, BEGIN] = table.coefficients, table.begin
            own[:-1, END], own[-1, END] = table.begin[1:], np.inf
            if fitted_breaks or not isinstance(signal, Sampled):
                corners.append(own[1:, BEGIN])
            else:
                corners.append(own[1:, BEGIN][np.diff(table.begin[:, 0]) < JUMP * np.max(stop)])
            changes_until = table.still_from(stop)
            still = np.maximum(still, changes_until)
            if number != GAIN or not isinstance(signal, Linear | Geometric):
                free = np.maximum(free, changes_until)
        return cls(first, pieces, np.sort(np.concatenate(corners), axis=0), still, free)

    def install(self, signals: Signals, layout: Layout) -> list[Load]:
        """Make these the signals of a tile, once what is returned has been loaded."""
        loads: list[Load] = []
        table = columns(self.pieces, layout, loads)
        signals.update(first=self.first, table=table, columns=table.shape[-1])
        signals.active[:] = 0
        return loads


_remembered = lru_cache(maxsize=16)(Timetable._tabulate)


def columns(table: Array, layout: Layout, loads: list[Load]) -> Array:
    """A table whose last axis counts runs, with one column or with one for every lane, which `loads` fills."""
    if table.shape[-1] == 1:
        return np.ascontiguousarray(table)
    wide = np.empty((*table.shape[:-1], layout.lanes))
    loads.append((wide, table.T))
    return wide
