"""Turning a coupling into the list of matrix products that applies it to a tile."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hopfield_circuit.circuit import Array, Circuit, Drive, IntArray, Products, Sparse
from hopfield_circuit.circuit.arrays import side_by_side
from hopfield_circuit.circuit.coupling import Term
from hopfield_circuit.circuit.monomials import Monomials, ranges
from hopfield_circuit.engine.cpu.crew import LINE
from hopfield_circuit.engine.cpu.memory import aligned, packed
from hopfield_circuit.engine.cpu.processor import row_bytes
from hopfield_circuit.engine.cpu.simd import WIDTH
from hopfield_circuit.engine.equation import monomials, products
from hopfield_circuit.errors import InputError
from hopfield_circuit.simulation.evaluation.layout import Layout
from hopfield_circuit.simulation.evaluation.team import SHARED_WORK

_CACHED_UP_TO = 400  # a dense matrix of this order stays in the second-level cache


class Operation(NamedTuple):
    """One product, before it is tied to a tile's arrays. An operand is an array's name and an offset in scalars."""

    leaf: Any
    width: int
    work: int
    members: dict[str, Any]
    operands: dict[str, tuple[str, int]]
    per_run: Array | None = None

    def bind(self, layout: Layout, arrays: dict[str, NDArray[Any]], threads: int = 1) -> products.Product:
        """The product on `arrays`."""
        real, (target, _) = arrays["v"].dtype, self.operands.get("target", ("v", 0))
        if target not in ("v", "coupled"):  # scratch for the next step
            size = self.members["target_stride"] * self.members["repeats"]
            if len(arrays.get(target, ())) < size or target == "panels":
                arrays[target] = aligned(size, real)
        operands = {member: arrays[name][offset:] for member, (name, offset) in self.operands.items()}
        parts = threads if self.work >= SHARED_WORK else 1
        product = products.Product(real, self.width, parts=parts, **self.members, **operands)
        if self.leaf in (products.dense_one_lane, products.symmetric_one_lane):
            product.calls = np.zeros(parts * LINE, np.int64)
        if self.per_run is not None:
            product.values = aligned(size := self.per_run.shape[1] * layout.lanes, real)
            layout.fill(product.values[:size].reshape(-1, layout.lanes), self.per_run)
        if self.leaf:
            product.leaf = self.leaf.address(product)
        return product


def _places(rows: IntArray, length: int) -> IntArray:
    return np.ascontiguousarray(rows if length == 1 else rows * length, np.int32)


def _width(length: int, real: Any, limit: int) -> int:
    return min(max(1 << (length - 1).bit_length(), WIDTH), limit // np.dtype(real).itemsize)


class Program:
    """Builds the steps for one precision and number of lanes."""

    def __init__(self, real: Any, lanes: int, *, seldom: bool = False) -> None:
        """Steps that are `seldom` run may read a large matrix where it lies, rather than from a quicker copy."""
        self.real, self.lanes, self.seldom = real, lanes, seldom

    def dense(self, matrix: Array, operands: dict[str, Any], overwrite: bool, length: int, repeats: int) -> Operation:
        rows, columns = matrix.shape
        if length == 1:
            leaf = products.dense_one_lane
            width = WIDTH if rows <= 3 * WIDTH else _width(64, self.real, 2 * row_bytes())
            height = width
        else:
            leaf, width, height = products.dense, _width(length, self.real, row_bytes()), products.BLOCK_ROWS
        whole, size = rows // height, -(-rows // height) * height * columns
        values = aligned(size, self.real)
        blocks = values[:size].reshape(-1, columns, height).transpose(0, 2, 1)
        blocks[:whole] = matrix[: whole * height].reshape(whole, height, columns)
        blocks[whole:, : rows % height] = matrix[whole * height :]
        pieces = round(columns**0.5 / 3.5) if self.real == np.float32 and length == self.lanes else 1
        members = {"values": values, "piece": -(-columns // max(pieces, 1))}
        members |= _geometry(matrix.shape, overwrite, length, repeats)
        return Operation(leaf, width, matrix.size * length * repeats, members, operands)

    def symmetric(self, matrix: Array, overwrite: bool) -> Iterator[Operation]:
        """A symmetric matrix on one lane: its panels' shares, then their sum."""
        n, height = len(matrix), _width(128, self.real, 2 * row_bytes())
        panels = -(-n // height)
        values = aligned(panels * (panels + 1) // 2 * height**2, self.real)
        for top in range(0, n, height):
            panel = matrix[: top + height, top : top + height]
            values[top * (top + height) // 2 :].reshape(-1, height)[: len(panel), : panel.shape[1]] = panel
        members = {"values": values, "rows": n, "repeats": panels, "target_stride": n}
        yield Operation(
            products.symmetric_one_lane, height, n * n, members, {"source": ("v", 0), "target": ("panels", 0)}
        )
        ones = Sparse.from_matrix(np.ones((1, panels)))
        yield self.compressed(ones, {"source": ("panels", 0), "target": ("coupled", 0)}, overwrite, n)._replace(work=0)

    def compressed(
        self,
        matrix: Sparse,
        operands: dict[str, Any],
        overwrite: bool,
        length: int,
        repeats: int = 1,
        others: IntArray | None = None,
    ) -> Operation:
        """`others` are the rows of the operand ``other`` by which the entries are also multiplied."""
        rows = np.arange(matrix.shape[0]) if overwrite else np.flatnonzero(np.diff(matrix.indptr))
        entries: Any
        counts, entries = np.diff(matrix.indptr)[rows], slice(None)
        if "target" in operands and len(rows) > 256 and not self.seldom:
            order = np.lexsort((counts, np.arange(len(rows)) >> 10))  # rows of one length spare mispredicted branches
            rows, counts = rows[order], counts[order]
            entries = ranges(matrix.indptr[rows], counts)
        values = matrix.values[..., entries]
        members = _geometry(matrix.shape, overwrite, length, repeats) | {
            "rows": len(rows),
            "target_rows": (rows * length).astype(np.int32),
            "starts": np.append(0, np.cumsum(counts)).astype(np.int32),
            "source_rows": _places(matrix.indices[entries], self._row_length(operands["source"], length)),
            "per_lane": matrix.runs > 1,
        }
        if others is not None:
            other_rows = others[entries] * self._row_length(operands["other"], length)
            members |= {"multiplies": True, "other_rows": other_rows.astype(np.int32)}
        if matrix.runs == 1:
            members["values"] = np.ascontiguousarray(values, self.real)
        width = self.row_width(length)
        work = len(matrix.indices) * max(length, WIDTH) * repeats
        return Operation(products.compressed, width, work, members, operands, values if matrix.runs > 1 else None)

    def row_width(self, length: int) -> int:
        """How many scalars of a compressed row are worked on at once."""
        return 1 if length == 1 else _width(length, self.real, max(row_bytes(), 128))

    def _row_length(self, operand: tuple[str, int], length: int) -> int:
        return max(length, WIDTH) if operand[0] == "levels" else length

    def matrix(
        self,
        matrix: Any,
        source: tuple[str, int],
        target: tuple[str, int],
        overwrite: bool,
        inner: int = 1,
        repeats: int = 1,
    ) -> Operation:
        """Any matrix, stored in whichever form is faster. A row of an operand spans `inner` nodes."""
        length, operands = inner * self.lanes, {"source": source, "target": target}
        dense_from = 0.08 if length == 1 else 0.25
        if isinstance(matrix, np.ndarray) and np.count_nonzero(matrix) >= dense_from * matrix.size:
            return self.dense(matrix, operands, overwrite, length, repeats)
        if not isinstance(matrix, Sparse):
            matrix = Sparse.from_matrix(matrix)
        if matrix.runs == 1 and len(matrix.indices):
            (top, bottom), (left, right) = (0, matrix.shape[0]), (0, matrix.shape[1])
            if not overwrite and repeats == 1:
                used = np.flatnonzero(np.diff(matrix.indptr))
                top, bottom, left, right = used[0], used[-1] + 1, matrix.indices.min(), matrix.indices.max() + 1
            if len(matrix.indices) >= dense_from * int(bottom - top) * int(right - left):
                operands = {
                    "source": (source[0], source[1] + left * length),
                    "target": (target[0], target[1] + top * length),
                }
                return self.dense(
                    matrix.matrix()[top:bottom, left:right].toarray(), operands, overwrite, length, repeats
                )
        return self.compressed(matrix, operands, overwrite, length, repeats)

    def term(self, term: Term, overwrite: bool) -> Iterator[Operation]:
        """The steps that add the linear part of ``term @ V`` to the coupled current."""
        source = ("v", term.first * self.lanes)
        for turn, (matrix, inner, repeats) in enumerate(term.chain):
            last = turn == len(term.chain) - 1
            target = ("coupled", term.first * self.lanes) if last else (("even", "odd")[turn % 2], 0)
            yield self.matrix(matrix, source, target, overwrite or not last, inner, repeats)
            source = target

    def multipliers(
        self, into: IntArray, left: IntArray, right: IntArray, weight: Array, other: str, n: int
    ) -> Operation:
        """``coupled[into] += weight * V[left] * other[right]``."""
        order = np.argsort(into, kind="stable")
        matrix = Sparse(np.searchsorted(into[order], np.arange(n + 1)), left[order], weight[..., order], (n, n))
        operands = {"source": ("v", 0), "other": (other, 0), "target": ("coupled", 0)}
        return self.compressed(matrix, operands, False, self.lanes, others=right[order])

    def monomials(self, term: Products, n: int, *, overwrite: bool = False) -> Operation:
        """The step that adds the currents of `term`, or puts them in place of all `n` rows."""
        if term.factors.paired and not overwrite:
            return self.multipliers(term.into, term.left, term.right, term.weight, "v", max(n, term.shape[0]))
        order, lanes = np.argsort(term.into, kind="stable"), self.lanes
        factors, values = term.factors.select(order), term.weight[..., order]
        rows = np.arange(n) if overwrite else np.unique(term.into)
        indices = {"starts": np.append(np.searchsorted(term.into[order], rows), len(order))}
        indices |= {"target_rows": rows * lanes, "factor_starts": factors.starts, "source_rows": factors.units * lanes}
        members = _geometry((len(rows), n), overwrite, lanes, 1) | {"roots": packed(factors.roots, self.real)}
        members |= {name: index.astype(np.int32) for name, index in indices.items()}
        members |= {"per_lane": True} if term.runs > 1 else {"values": packed(values, self.real)}
        operands, work = {"source": ("v", 0), "target": ("coupled", 0)}, len(factors.units) * max(lanes, WIDTH)
        per_run = values if term.runs > 1 else None
        return Operation(monomials.multiplied, self.row_width(lanes), work, members, operands, per_run)

    def product_rows(self, circuit: Circuit) -> Operation:
        """All of a circuit's multipliers, with a row for each node, for a sweep that reads them one by one."""
        terms = circuit.coupling.products
        into, factors = np.concatenate([term.into for term in terms]), Monomials.joined([t.factors for t in terms])
        whole = Products.of(into, factors, side_by_side([term.weight for term in terms]))
        return self.monomials(whole, circuit.n, overwrite=True)._replace(leaf=None)

    def recounted(self, circuit: Circuit) -> list[Operation]:
        """The steps after which half of ``V . current`` is the potential. It counts a product of degree d d/2 times."""
        terms = [term.potential for term in circuit.coupling.products if term.potential]
        weights = [term.weight * (2 - term.factors.degrees) for term in terms]
        firsts = [term.cofactors.select(term.factors.starts[:-1]) for term in terms]
        lefts = [term.left for term in terms]
        return [self.monomials(Products.of(*parts), circuit.n) for parts in zip(lefts, firsts, weights, strict=True)]

    def lower(self, matrix: Any) -> Operation:
        """The step that sets the currents to ``matrix @ V``, for a sparse lower triangle."""
        operands = {"source": ("v", 0), "target": ("coupled", 0)}
        if self.lanes == 1 or matrix.nnz < 0.125 * matrix.shape[0] ** 2:
            return self.matrix(matrix, operands["source"], operands["target"], True)
        step = self.dense(matrix.toarray(), operands, True, self.lanes, 1)
        return step._replace(members=step.members | {"triangular": True})

    def coupling(self, circuit: Circuit, for_energy: bool = False) -> tuple[list[list[Operation]], bool]:
        """The steps that feed stage 1, 2, ... and last the states; and whether the very first overwrites all nodes.

        `for_energy`, the currents may be any that leave ``V . current`` as it is.
        """
        folds = for_energy and self.lanes > 1 and circuit.coupling.dense is not None and not circuit.G
        build = self._staged if circuit.instant.any() else self._folded if folds else self._whole
        if (key := (build.__name__, self.real, self.lanes, self.seldom)) not in circuit.memo:
            circuit.memo[key] = build(circuit)
        return circuit.memo[key]

    def _folded(self, circuit: Circuit) -> tuple[list[list[Operation]], bool]:
        """The upper triangle of T, added to the lower one, for half the multiplications."""
        T, operands = circuit.T, {"source": ("v", 0), "target": ("coupled", 0)}
        lower = np.tril(T + T.T)
        np.fill_diagonal(lower, T.diagonal())
        step = self.dense(lower, operands, True, self.lanes, 1)
        return [[step._replace(members=step.members | {"triangular": True})]], True

    def _whole(self, circuit: Circuit) -> tuple[list[list[Operation]], bool]:
        first, *others = circuit.coupling.terms
        covers = first.shape[0] == circuit.n and bool(first.chain) and not first.first
        if self.lanes == 1 and circuit.n > _CACHED_UP_TO and circuit.coupling.dense_and_symmetric:
            steps = [*self.symmetric(circuit.T, covers)]
        else:
            steps = [*self.term(first, covers), *(step for term in others for step in self.term(term, False))]
        steps += [self.monomials(term, circuit.n) for term in circuit.coupling.products]
        if circuit.G:
            steps.append(self.matrix(circuit.G, ("u", 0), ("coupled", 0), False))
        return [steps], covers

    def within_loops(self, circuit: Circuit) -> list[list[Operation]]:
        """For stage 1, 2, ..., the steps that give the volts which its loops feed back to themselves."""
        if (key := ("loops", self.lanes)) not in circuit.memo:
            circuit.memo[key] = self._staged(circuit, looped=True)[0]
        return circuit.memo[key]

    def _staged(self, circuit: Circuit, *, looped: bool = False) -> tuple[list[list[Operation]], bool]:
        count, shape = circuit.stages.max() + 1, circuit.coupling.shape
        steps: list[list[Operation]] = [[] for _ in range(count)]

        def scaled(values: Array, rows: IntArray) -> Array:
            return values * circuit.R[..., rows] if looped else values

        def in_loop(rows: IntArray, sources: IntArray) -> Any:
            return (circuit.loops[rows] == circuit.loops[sources]) & (circuit.loops[rows] >= 0)

        def by_stage(rows: IntArray, inside: Any) -> Iterator[tuple[int, IntArray]]:
            stage = circuit.stages[rows]
            order = np.argsort(stage, kind="stable")
            if circuit.has_algebraic_loop:
                order = order[inside[order] == looped]
            groups = np.split(order, np.searchsorted(stage[order], np.arange(1, count)))
            return ((number - 1, chosen) for number, chosen in enumerate(groups) if len(chosen))

        for name, matrix in (("v", circuit.coupling.explicit()), ("u", circuit.G)):
            if matrix is None:
                continue
            for place, chosen in by_stage(rows := matrix.rows, in_loop(rows, matrix.indices)):
                values = scaled(matrix.values[..., chosen], rows[chosen])
                part = Sparse.from_entries(rows[chosen], matrix.indices[chosen], values, shape)
                steps[place].append(self.matrix(part, (name, 0), ("coupled", 0), False))
        for term in circuit.coupling.products:
            factors = term.factors
            inside = factors.reduced(np.logical_or, in_loop(term.into[factors.owners], factors.units))
            if not factors.select(inside).paired:
                remedy = "Give one of its nodes a capacitor, or build the product from multipliers of two inputs."
                raise InputError(f"a loop with no capacitance runs through a product of a higher degree. {remedy}")
            for place, chosen in by_stage(term.into, inside):
                weight = scaled(term.weight[..., chosen], into := term.into[chosen])
                steps[place].append(self.monomials(Products.of(into, factors.select(chosen), weight), circuit.n))
        return steps, False

    def currents(self, drives: Sequence[Drive], first_signal: int, n: int) -> Operation:
        """The step that adds each drive's weights times its signal."""
        units, signals, weights = drive_entries(drives, first_signal, n)
        matrix = Sparse.from_entries(units, signals, weights, (n, first_signal + len(drives)))
        return self.compressed(matrix, {"source": ("levels", 0), "target": ("coupled", 0)}, False, self.lanes)


def drive_entries(drives: Sequence[Drive], first_signal: int, n: int) -> tuple[IntArray, IntArray, Array]:
    """For each driven node in turn: its number, its signal's number, and its weight."""
    units, weights = zip(*(drive.spread(n) for drive in drives), strict=True)
    signals = np.repeat(np.arange(len(drives)) + first_signal, [len(driven) for driven in units])
    return np.concatenate(units), signals, side_by_side(weights)


def _geometry(shape: tuple[int, ...], overwrite: bool, length: int, repeats: int) -> dict[str, Any]:
    rows, columns = shape
    strides = {"source_stride": columns * length, "target_stride": rows * length}
    return {"rows": rows, "columns": columns, "length": length, "repeats": repeats, "overwrite": overwrite, **strides}
