"""Kron reduction of a sparse linear system whose pattern is fixed and whose values differ between runs."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from hopfield_circuit import limits
from hopfield_circuit.circuit import Array, IntArray
from hopfield_circuit.netlist.compiler import graphs

_LARGEST_DENSE = 48  # unknowns in a component that is solved as a dense matrix
_FEW_PRODUCTS = 30_000  # up to here, listing each product beats a matrix product per run
_IN_CACHE = 16  # right-hand sides that are solved together
_WORTH_BLAS = 1_000_000  # multiplications
_VALUES_AT_ONCE = 1_000_000


class SingularError(ArithmeticError):
    """The equations do not fix some unknowns, of which `args[0]` is one."""


class _Entries(NamedTuple):
    """Entries of a stack of matrices, and where their values stand in the whole system."""

    source: IntArray
    place: tuple[IntArray, IntArray, IntArray]

    def stack(self, values: Array, shape: tuple[int, ...]) -> Array:
        stack = np.zeros((len(values), *shape))
        stack[:, *self.place] = values[:, self.source]
        return stack


class _Batch(NamedTuple):
    """Connected components of one shape, each ``M w = -N k``."""

    unknowns: IntArray  #: (components, size)
    width: int
    M: _Entries
    N: _Entries
    wanted: Any  #: (components, size, width): the entries of the solution that are needed and can be nonzero

    def solve(self, values: Array) -> Array:
        count, size = self.unknowns.shape
        if size > _LARGEST_DENSE:
            return np.array([self._solve_sparse(run) for run in values])
        M, N = self.M.stack(values, (count, size, size)), self.N.stack(values, (count, size, self.width))
        scale = np.abs(M).max(axis=-1, keepdims=True)  # rows are in siemens or farads, and pivoting compares them
        with np.errstate(all="ignore"):
            M, N = M / scale, N / -scale
            singular = ~np.isfinite(np.linalg.slogdet(M).logabsdet)
        if singular.any():
            raise SingularError(self.unknowns[np.argwhere(singular)[0, 1], 0])
        return (N / M if size == 1 else np.linalg.solve(M, N))[:, self.wanted]

    def _solve_sparse(self, values: Array) -> Array:
        size = self.unknowns.shape[1]
        M = sparse.csr_array((values[self.M.source], self.M.place[1:]), (size, size))
        N = self.N.stack(values[None], (1, size, self.width))[0, 0]
        scale = np.maximum(abs(M).max(axis=1).toarray().reshape(-1, 1), 1e-300)
        try:
            factors = factored(M / scale)
        except RuntimeError:
            raise SingularError(self.unknowns[0, 0]) from None
        for first in range(0, self.width, _IN_CACHE):
            N[:, first : first + _IN_CACHE] = factors.solve(N[:, first : first + _IN_CACHE] / -scale)
        return N[self.wanted[0]]


def factored(matrix: Any) -> Any:
    """The LU factors of a sparse matrix of nodal equations."""
    from scipy.sparse.linalg import splu

    # Without relax, SuperLU pads the factors of a grid of wires to four times their size.
    return splu(matrix.tocsc(), permc_spec="MMD_AT_PLUS_A", diag_pivot_thresh=0.1, relax=1)


def _ranks(group: IntArray, count: int) -> tuple[IntArray, IntArray]:
    """Each item's place within its group, and the groups' sizes."""
    order, sizes = np.argsort(group, kind="stable"), np.bincount(group, minlength=count)
    rank = np.empty(len(group), np.int64)
    rank[order] = np.arange(len(group)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    return rank, sizes


def _split(batch: IntArray, count: int) -> list[IntArray]:
    """The items of each batch."""
    return np.split(np.argsort(batch, kind="stable"), np.cumsum(np.bincount(batch, minlength=count))[:-1])


class Reduction:
    """From the entries of ``[[D, C], [N, M]]`` to those of ``D - C inv(M) N``.

    `rows` and `columns` list the entries, sorted and each once. D has `shape`, and M has `unknowns` rows. The
    result's entries are at `self.rows` and `self.columns`, sorted likewise.
    """

    def __init__(self, rows: IntArray, columns: IntArray, shape: tuple[int, int], unknowns: int) -> None:
        self.shape, self.unknowns = shape, unknowns
        self.rows, self.columns = rows, columns
        if not unknowns:
            return
        row, column = rows - shape[0], columns - shape[1]
        self.D, self.C = np.flatnonzero((row < 0) & (column < 0)), np.flatnonzero((row < 0) & (column >= 0))
        sensed = np.bincount(column[self.C], minlength=unknowns) > 0
        w_rows, w_columns = self._plan_solves(row, column, columns, sensed)
        self.w_order = np.argsort(w_rows * shape[1] + w_columns, kind="stable")
        self.W_pattern = graphs.matrix(w_rows, w_columns, (unknowns, shape[1]))
        self.C_pattern = graphs.matrix(rows[self.C], column[self.C], (shape[0], unknowns))
        self._plan_product(rows[self.D] * shape[1] + columns[self.D])

    def _plan_solves(
        self, row: IntArray, column: IntArray, columns: IntArray, sensed: Any
    ) -> tuple[IntArray, IntArray]:
        M, N = np.flatnonzero((row >= 0) & (column >= 0)), np.flatnonzero((row >= 0) & (column < 0))
        firsts, component = np.unique(graphs.groups(row[M], column[M], self.unknowns), return_inverse=True)
        local, sizes = _ranks(component, len(firsts))
        inputs, input_of = np.unique(component[row[N]] * self.shape[1] + columns[N], return_inverse=True)
        input_component, input_column = np.divmod(inputs, self.shape[1])
        local_input, widths = _ranks(input_component, len(firsts))
        _require_reducible(sizes @ widths.astype(float))
        alone = np.where(sizes > _LARGEST_DENSE, firsts, -1)
        shapes, batch = np.unique(np.c_[sizes, widths, alone], axis=0, return_inverse=True)
        member, counts = _ranks(batch := batch.ravel(), len(shapes))
        items = (component, input_component, component[row[M]], component[row[N]])
        self.batches, w_rows, w_columns = [], [], []
        for (size, width, _), count, nodes, fed, m, n in zip(
            shapes, counts, *(_split(batch[item], len(shapes)) for item in items), strict=True
        ):
            unknowns, fed_by = np.empty((count, size), np.int64), np.empty((count, width), np.int64)
            unknowns[member[component[nodes]], local[nodes]] = nodes
            fed_by[member[input_component[fed]], local_input[fed]] = input_column[fed]
            in_M = _Entries(M[m], (member[component[row[M[m]]]], local[row[M[m]]], local[column[M[m]]]))
            in_N = _Entries(N[n], (member[component[row[N[n]]]], local[row[N[n]]], local_input[input_of[n]]))
            wanted = np.broadcast_to(sensed[unknowns][..., None], (count, size, width))
            if 1 < size <= _LARGEST_DENSE:
                wanted = wanted & _reachable(in_M, in_N, count, size, width)
            self.batches.append(_Batch(unknowns, width, in_M, in_N, wanted))
            which, node, feed = np.nonzero(wanted)
            w_rows.append(unknowns[which, node])
            w_columns.append(fed_by[which, feed])
        self.cost = int(np.minimum(sizes, _LARGEST_DENSE) @ (np.minimum(sizes, _LARGEST_DENSE) + widths))
        return np.concatenate(w_rows), np.concatenate(w_columns)

    def _plan_product(self, direct: IntArray) -> None:
        C, W = self.C_pattern, self.W_pattern
        lengths = np.diff(W.indptr)[C.indices]
        c_rows = np.repeat(np.arange(self.shape[0]), np.diff(C.indptr))
        inputs = np.count_nonzero(np.bincount(W.indices))
        _require_reducible(np.minimum(np.bincount(c_rows, lengths), inputs).sum())
        if self._nearly_dense(len(direct)):
            filled = _times_dense(C.astype(np.float32), W.astype(np.float32).toarray()).ravel()
            filled[direct] = 1
            places = np.flatnonzero(filled)
        else:
            filled_rows, filled_columns = (C @ W).nonzero()
            places = np.sort(np.r_[direct, filled_rows.astype(np.int64) * self.shape[1] + filled_columns])
            places = places[np.diff(places, prepend=-1) > 0]  # np.union1d hashes, which is many times slower
        self.rows, self.columns = np.divmod(places, self.shape[1])
        self.direct = np.searchsorted(places, direct)
        self.cost += len(places) + W.nnz
        self.products = None
        if lengths.sum() <= _FEW_PRODUCTS:
            left, right = pairings(W.indptr[C.indices], lengths)
            target = np.searchsorted(places, c_rows[left] * self.shape[1] + W.indices[right])
            self.products = left, right, graphs.matrix(target, np.arange(len(left)), (len(places), len(left)))
            self.cost += len(left)

    def _nearly_dense(self, entries: int) -> bool:
        """Whether full matrices take little more room than the solutions and so many `entries` of the result."""
        return bool(max(self.shape[0], self.unknowns) * self.shape[1] <= 16 * (self.W_pattern.nnz + entries))

    def __call__(self, values: Array) -> Array:
        """The reduced entries from `values`, both ``(runs, entries)``."""
        if not self.unknowns:
            return values
        step = max(_VALUES_AT_ONCE // self.cost, 1)
        return np.concatenate([self._reduce(values[k : k + step]) for k in range(0, len(values), step)])

    def _reduce(self, values: Array) -> Array:
        c_values = values[:, self.C]
        w_values = np.concatenate([batch.solve(values) for batch in self.batches], axis=1)[:, self.w_order]
        if self.products is not None:
            left, right, total = self.products
            terms = np.ascontiguousarray(c_values.T)[left]  # entry by entry, so that whole rows of runs are copied
            terms *= np.ascontiguousarray(w_values.T)[right]
            reduced = (total @ terms).T
        else:
            reduced = np.array([self._product(c, w) for c, w in zip(c_values, w_values, strict=True)])
        reduced[:, self.direct] += values[:, self.D]
        return reduced

    def _product(self, c_values: Array, w_values: Array) -> Array:
        C = sparse.csr_array((c_values, self.C_pattern.indices, self.C_pattern.indptr), self.C_pattern.shape)
        W = sparse.csr_array((w_values, self.W_pattern.indices, self.W_pattern.indptr), self.W_pattern.shape)
        if self._nearly_dense(len(self.rows)):
            return _times_dense(C, W.toarray())[self.rows, self.columns]
        product = C @ W
        product.sort_indices()
        return np.asarray(product[self.rows, self.columns]).ravel()


def _times_dense(C: sparse.csr_array, W: Any) -> Any:
    """``C @ W``. The rows of `C` that are far from empty, as a crossbar's are, go through BLAS."""
    counts = np.diff(C.indptr)
    full = 8 * counts > C.shape[1]
    if counts[full].sum() * W.shape[1] < _WORTH_BLAS:
        return C @ W
    product = np.empty((C.shape[0], W.shape[1]), W.dtype)
    product[full], product[~full] = C[full].toarray() @ W, C[~full] @ W
    return product


def pairings(starts: IntArray, lengths: IntArray) -> tuple[IntArray, IntArray]:
    """Pair each item k with each of the `lengths[k]` numbers from `starts[k]` on."""
    item = np.repeat(np.arange(len(lengths)), lengths)
    return item, np.arange(len(item)) + (starts - np.cumsum(lengths) + lengths)[item]


def _reachable(M: _Entries, N: _Entries, count: int, size: int, width: int) -> Any:
    """Which inputs can reach which unknowns. Elsewhere a solve leaves rounding, which would look like a coupling."""
    reach, fed = np.tile(np.eye(size, dtype=np.float32), (count, 1, 1)), np.zeros((count, size, width), np.float32)
    reach[M.place], fed[N.place] = 1, 1
    for _ in range(int(size).bit_length()):
        reach = np.sign(reach @ reach)
    return reach @ fed > 0


def _require_reducible(entries: float) -> None:
    remedy = "Split the resistor network, or add capacitors to some of its nodes."
    limits.require_within(entries, limits.REDUCED_COUPLINGS, "couplings through nodes with no capacitance", remedy)
