"""The graph work of compiling, on arrays of node numbers."""

from bisect import bisect_left
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from hopfield_circuit import limits
from hopfield_circuit.circuit import IntArray


def matrix(rows: Any, columns: Any, shape: tuple[int, int], values: Any = 1.0) -> sparse.csr_array:
    """A sparse matrix from entries, which add up. Those in a negative row or column are left out."""
    rows, columns, values = np.broadcast_arrays(np.asarray(rows, np.int64), np.asarray(columns, np.int64), values)
    kept = (rows >= 0) & (columns >= 0)
    rows, columns, values = rows[kept], columns[kept], values[kept].astype(float, copy=False)
    if (rows[1:] > rows[:-1]).all():  # as most are, which saves sorting them
        return sparse.csr_array((values, columns, np.bincount(rows + 1, minlength=shape[0] + 1).cumsum()), shape)
    return sparse.csr_array((values, (rows, columns)), shape)


def groups(a: IntArray, b: IntArray, count: int) -> IntArray:
    """For each of `count` nodes, the lowest node that the edges ``a[k]`` to ``b[k]`` join it to."""
    if not len(a):
        return np.arange(count)
    _, label = sparse.csgraph.connected_components(matrix(a, b, (count, count)), directed=False)
    return np.unique(label, return_index=True)[1][label]


class Forest(NamedTuple):
    """Trees that hang from their lowest nodes. Each other node stands for the branch to its parent."""

    root: IntArray
    parent: IntArray  #: -1 at a root
    paths: sparse.csr_array  #: (nodes, nodes): 1 at each branch between a node and its root


def forest(a: IntArray, b: IntArray, count: int) -> Forest:
    """The forest of edges that form no loop."""
    nodes = np.arange(count)
    if not np.minimum(a, b).any():  # a star around node 0, as parts to ground make
        hanging = np.bincount(a + b, minlength=count) > 0
        paths = matrix(nodes, np.where(hanging, nodes, -1), (count, count))
        return Forest(np.where(hanging, 0, nodes), np.where(hanging, 0, -1), paths)
    root = groups(a, b, count)
    roots = np.flatnonzero(root == nodes)
    # One search from an extra node above all the roots finds every parent.
    edges = matrix(np.r_[a, np.full(len(roots), count)], np.r_[b, roots], (count + 1, count + 1))
    parent = sparse.csgraph.breadth_first_order(edges, count, directed=False)[1][:count].astype(np.int64)
    parent[roots] = -1
    above, depth = parent.copy(), (parent >= 0).astype(np.int64)
    paths = matrix(nodes, np.where(parent >= 0, nodes, -1), (count, count))
    while (above >= 0).any():
        depth = depth + np.where(above >= 0, depth[above], 0)
        remedy = "Shorten the chains of capacitors or voltage sources in series."
        limits.require_within(depth.sum(), limits.REDUCED_COUPLINGS, "branches on paths to ground", remedy)
        paths = paths + matrix(nodes, above, (count, count)) @ paths
        above = np.where(above >= 0, above[above], -1)
    return Forest(root, parent, paths)


def heaviest_forest(a: IntArray, b: IntArray, weight: Any, count: int) -> Forest:
    """The spanning forest of greatest weight, where parallel edges add up."""
    if not np.minimum(a, b).any():
        return forest(a, b, count)
    edges = matrix(np.minimum(a, b), np.maximum(a, b), (count, count), weight)
    edges.data = 1 / edges.data
    edges.indices, edges.indptr = edges.indices.astype(np.int32), edges.indptr.astype(np.int32)
    a, b = sparse.csgraph.minimum_spanning_tree(edges).nonzero()
    return forest(a, b, count)


def first_loop(a: IntArray, b: IntArray, count: int) -> int | None:
    """The first edge that closes a loop."""

    def has_loop(edges: int) -> bool:
        return edges > (groups(a[:edges], b[:edges], count) != np.arange(count)).sum()

    if not has_loop(len(a)):
        return None
    return int(bisect_left(range(1, len(a) + 1), True, key=has_loop))
