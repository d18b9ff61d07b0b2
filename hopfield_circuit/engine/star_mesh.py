"""Removing the inner nodes of a resistor network by star-mesh transforms, in the order of a nested dissection.

Removing node p puts ``g[p, i] g[p, j] / sum(g[p])`` siemens between each two of its neighbours. Nothing is ever
subtracted, so the least conductance is as accurate as the greatest.

The resistors are dealt to the leaves of a complete binary tree. Each vertex of the tree has a *front*: the upper
triangle of the conductances among those nodes of its leaves that are still there. A node is removed in the first front
that holds all its resistors. On a grid of n x n that is cut in halves, this takes some n^3 steps and n^2 numbers.
"""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

from hopfield_circuit.engine.cpu.jit import inline, kernel
from hopfield_circuit.engine.cpu.memory import Pointer, aligned, data_of, load, shifted, store
from hopfield_circuit.engine.cpu.simd import Vector, total, where

Integers = NDArray[np.int64]
#: Kinds of node, in their order within a front. What lies between two ports that are APART is not worked out.
INNER, PORT, APART = 0, 1, 2
#: What is noted of a front: where the nodes of each kind end, its row length, its slot, and the resistors of a leaf.
_REMOVED, _ROWS, _SIZE, _STRIDE, _SLOT, _RESISTORS = range(6)
_WIDE = 8  # conductances in a vector
_PANEL = 32  # nodes that are removed in one pass over a front


class Dissection:
    """The plan for resistors from the nodes `a` to `b`, each in one of ``2^depth`` `leaves`. Nodes have `kinds`."""

    def __init__(self, a: Integers, b: Integers, leaves: Integers, depth: int, kinds: NDArray[np.int8]) -> None:
        self._fronts = fronts = np.empty((2 ** (depth + 1) - 1, 6), np.int64)
        self._order, self._places = np.empty(len(a), np.int64), np.empty(2 * len(a) * (depth + 1), np.int32)
        firsts = np.cumsum(np.bincount(leaves, minlength=2**depth + 1))
        stack, self._slots = np.empty((3, 2 * len(a)), np.int64), np.zeros(2 * depth + 3, np.int64)
        marks, bases = np.zeros((2, len(kinds)), np.int32), np.empty(depth + 2, np.int64)
        _plan(a, b, leaves, firsts, kinds, stack, marks, bases, self._order, fronts, self._places, self._slots)
        self._slots = np.cumsum(self._slots)
        self._room = aligned(int(self._slots[-1]), float)
        removed, rows, size, self._stride, slot, _ = fronts[-1].tolist()
        self._result = self._room[self._slots[slot] + removed * (self._stride + 1) :]
        #: the nodes that stay, and how many of them come before those that are APART
        self.ports, self.rows = stack[0, : size - removed].copy(), rows - removed

    def place(self, i: Integers, j: Integers) -> Integers:
        """Where a call leaves the conductance between ``ports[i]`` and ``ports[j]``."""
        return np.minimum(i, j) * self._stride + np.maximum(i, j)

    def __call__(self, siemens: NDArray[np.float64]) -> NDArray[np.float64]:
        """The conductances among the `ports` for those of the resistors. The next call overwrites them."""
        _reduce(siemens, self._order, self._fronts, self._places, self._slots, np.empty_like(self._slots), self._room)
        return self._result


@intrinsic
def _zeros(_: Any) -> Any:
    vector = Vector(types.float64, _WIDE)
    return vector(), lambda *_: vector.llvm(None)


@intrinsic
def _lanes(_: Any) -> Any:
    vector = Vector(types.float64, _WIDE)
    return vector(), lambda *_: vector.llvm([float(k) for k in range(_WIDE)])


@kernel
def _plan(
    a: Integers,
    b: Integers,
    leaves: Integers,
    firsts: Integers,
    kinds: Any,
    stack: Integers,
    marks: Any,
    bases: Integers,
    order: Integers,
    fronts: Integers,
    places: Any,
    slots: Integers,
) -> None:
    """Fill in the `fronts`, children first, and the `places` in each of its resistors' or children's nodes."""
    nodes, roles, listed = (
        data_of(stack),
        shifted(data_of(stack), stack.shape[1]),
        shifted(data_of(stack), 2 * stack.shape[1]),
    )
    fronts_of, place = data_of(marks), shifted(data_of(marks), marks.shape[1])
    for k in range(len(a) - 1, -1, -1):
        firsts[leaves[k]] -= 1
        order[firsts[leaves[k]]] = k
        fronts_of[a[k]] += 1
        fronts_of[b[k]] += 1
    top = written = leaf = level = 0
    for front in range(len(fronts)):
        side = (leaf >> level) & 1
        if level == 0:
            base, fronts[front, _RESISTORS] = top, firsts[leaf + 1] - firsts[leaf]
            for k in range(firsts[leaf], firsts[leaf + 1]):
                nodes[top], nodes[top + 1] = a[order[k]], b[order[k]]
                top += 2
        else:
            base = bases[level - 1]
        count = 0
        for k in range(base, top):  # a node that is met again lies in one front fewer
            node = nodes[k]
            again = place[node] < 0
            fronts_of[node] -= again
            listed[count], place[node] = node, -1
            count += 1 - again
        removed = rows = 0
        for k in range(count):
            node = listed[k]
            roles[k] = kinds[node] + ((kinds[node] == INNER) & (fronts_of[node] > 1))
            removed += roles[k] == INNER
            rows += roles[k] != APART
        inner, port, apart = 0, removed, rows
        for k in range(count):
            kind = roles[k]
            place[listed[k]] = inner * (kind == INNER) + port * (kind == PORT) + apart * (kind == APART)
            inner, port, apart = inner + (kind == INNER), port + (kind == PORT), apart + (kind == APART)
        for k in range(base, top):
            places[written] = place[nodes[k]]
            written += 1
        for k in range(count):
            if place[listed[k]] >= removed:
                nodes[base + place[listed[k]] - removed] = listed[k]
        top, slot = base + count - removed, 2 * level + side
        stride = (count + _WIDE - 1) // _WIDE * _WIDE
        stride += _WIDE * (
            stride % 64 == 0
        )  # rows that are a power of two apart would crowd each other out of the cache
        fronts[front, _REMOVED], fronts[front, _ROWS], fronts[front, _SIZE] = removed, rows, count
        fronts[front, _STRIDE], fronts[front, _SLOT] = stride, slot
        slots[slot + 1] = max(slots[slot + 1], (rows + 3) // 4 * 4 * stride)
        if side:
            level += 1
        else:
            bases[level], leaf, level = base, leaf + 1, 0


@kernel
def _reduce(
    siemens: Any, order: Integers, fronts: Integers, places: Any, slots: Integers, last: Integers, room: Any
) -> None:
    """Work out each front in its slot of the `room`. A level's two slots hold the `last` fronts made there."""
    place, resistor = data_of(places), 0
    for front in range(len(fronts)):
        stride, slot = fronts[front, _STRIDE], fronts[front, _SLOT]
        g, last[slot] = shifted(data_of(room), slots[slot]), front
        for i in range((fronts[front, _ROWS] + 3) // 4 * 4):
            for j in range(i * stride + (i & -_WIDE), (i + 1) * stride, _WIDE):
                store(g, j, _zeros(), _WIDE)
        if slot < 2:
            for _ in range(fronts[front, _RESISTORS]):
                g[min(place[0], place[1]) * stride + max(place[0], place[1])] += siemens[order[resistor]]
                place, resistor = shifted(place, 2), resistor + 1
        else:
            for below in range((slot & -2) - 2, slot & -2):
                child = last[below]
                removed, step = fronts[child, _REMOVED], fronts[child, _STRIDE]
                size = fronts[child, _SIZE] - removed
                for i in range(fronts[child, _ROWS] - removed):
                    row, to = shifted(data_of(room), slots[below] + (removed + i) * step + removed), place[i]
                    for j in range(i + 1, size):
                        g[min(to, place[j]) * stride + max(to, place[j])] += row[j]
                place = shifted(place, size)
        _remove(g, fronts[front, _REMOVED], fronts[front, _ROWS], fronts[front, _SIZE], stride)


@inline
def _remove(g: Pointer, removed: int, rows: int, size: int, stride: int) -> None:
    """Remove a front's first nodes. A row over the root of its sum gives the node's mesh as an outer product."""
    zeros = _zeros()
    for first in range(0, removed, _PANEL):
        end = min(first + _PANEL, removed)
        for i in range(first, rows, 4):
            for j in range(i & -_WIDE, size if i > first else 0, _WIDE):
                at = i * stride + j
                w, x = load(zeros, g, at), load(zeros, g, at + stride)
                y, z = load(zeros, g, at + 2 * stride), load(zeros, g, at + 3 * stride)
                star = shifted(g, first * stride)
                for _ in range(min(i, end) - first):
                    arms = load(zeros, star, j)
                    w, x, y, z = (
                        w + arms * star[i],
                        x + arms * star[i + 1],
                        y + arms * star[i + 2],
                        z + arms * star[i + 3],
                    )
                    star = shifted(star, stride)
                store(g, at, w, _WIDE)
                store(g, at + stride, x, _WIDE)
                store(g, at + 2 * stride, y, _WIDE)
                store(g, at + 3 * stride, z, _WIDE)
            for p in range(i, min(i + 4, end)):
                star, sums = shifted(g, p * stride), zeros
                store(star, p & -_WIDE, where(_lanes() > p % _WIDE, load(zeros, star, p & -_WIDE), zeros), _WIDE)
                for j in range(p & -_WIDE, size, _WIDE):
                    sums = sums + load(zeros, star, j)
                scale = 1 / np.sqrt(total(sums)) if total(sums) else 0.0
                for j in range(p & -_WIDE, size, _WIDE):
                    store(star, j, load(zeros, star, j) * scale, _WIDE)
                for k in range(p + 1, i + 4):
                    arm = star[k]
                    for j in range(p & -_WIDE, size, _WIDE):
                        store(g, k * stride + j, load(zeros, g, k * stride + j) + load(zeros, star, j) * arm, _WIDE)
