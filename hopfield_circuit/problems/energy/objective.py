"""An objective over one flat vector of variables, with its structure kept."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import Any

import numpy as np
from scipy import sparse

from hopfield_circuit.circuit import Array, Coupling, Kronecker, Penalty, Sparse
from hopfield_circuit.circuit.coupling import Term
from hopfield_circuit.problems.energy.expressions import Affine, Block, Grid, Quadratic

_SMALL = 4_000_000  # entries up to which a Hessian is written out, for tighter bounds


class Layout:
    """Where each block of variables stands in the flat vector."""

    def __init__(self, blocks: Iterable[Block]) -> None:
        self.blocks = sorted(set(blocks), key=lambda block: block.serial)
        sizes = [block.lower.size for block in self.blocks]
        self.first = dict(zip(self.blocks, np.cumsum([0, *sizes]).tolist(), strict=False))
        self.n = sum(sizes)
        self.lower = np.concatenate([block.lower.ravel() for block in self.blocks])
        self.upper = np.concatenate([block.upper.ravel() for block in self.blocks])
        self.binary = np.repeat([block.binary for block in self.blocks], sizes)

    def matrix(self, expression: Affine) -> sparse.csr_array:
        """The coefficients of `expression`, ``(elements, n)``."""
        parts = [expression.matrices.get(block, (expression.size, block.lower.size)) for block in self.blocks]
        return sparse.hstack([sparse.csr_array(part) for part in parts], format="csr")

    def split(self, x: Array) -> Iterator[tuple[Block, Array]]:
        """Each block's part of `x` ``(runs, n)``, in its own shape."""
        for block, first in self.first.items():
            yield block, x[:, first : first + block.lower.size].reshape(len(x), *block.lower.shape)


@dataclass(frozen=True, eq=False)
class Objective:
    """``constant + linear' x + x' H x / 2``, where the symmetric ``H`` is the sum of `terms`."""

    constant: float
    linear: Array
    terms: tuple[Term, ...]

    @classmethod
    def of(cls, expression: Quadratic, layout: Layout) -> Objective:
        """Multiply out `expression`. Squares become `Penalty` terms and grids stay `Kronecker` terms."""
        constant, linear = float(expression.linear.constant), layout.matrix(expression.linear).toarray()[0]
        terms: list[Term] = []
        cross = sparse.csr_array((layout.n, layout.n))
        for product in expression.products:
            weight, a, b = product.weight.ravel(), product.left.constant.ravel(), product.right.constant.ravel()
            left, right = layout.matrix(product.left), layout.matrix(product.right)
            constant += weight @ (a * b)
            linear += (weight * b) @ left + (weight * a) @ right
            if product.left is product.right and 2 * left.nnz < _entries(Penalty(left)):
                terms.append(Penalty(left, -2 * weight))
            else:
                cross = cross + left.T @ (sparse.diags_array(weight) @ right)
        if cross.nnz:
            terms.append(Sparse.from_matrix(cross + cross.T))
        for grid in expression.grids:
            terms += _symmetric(grid, layout.first[grid.block])
        return cls(constant, linear, tuple(terms))

    def __call__(self, x: Array) -> Array:
        """The value at each row of `x` ``(runs, n)``."""
        total = self.constant + x @ self.linear
        for term in self.terms:
            if isinstance(term, Sparse):
                total += np.einsum("ri,ir->r", x, term.matrix() @ x.T) / 2
            elif isinstance(term, Penalty):
                total -= term.weight @ (term.B @ x.T) ** 2 / 2
            else:
                total += [row @ term.apply(row) / 2 for row in x[:, : term.shape[0]]]
        return total

    def times(self, x: Array) -> Array:
        """``H x``."""
        return Coupling(self.terms).apply(x)

    @cached_property
    def diagonal(self) -> Array:
        """The diagonal of ``H``."""
        return self._diagonal_of(self.terms)

    def _diagonal_of(self, terms: Iterable[Term]) -> Array:
        total = np.zeros(len(self.linear))
        for term in terms:
            if isinstance(term, Kronecker):
                part = np.ones(1)
                for factor in term.factors:
                    part = np.kron(part, np.ones(factor) if isinstance(factor, int) else factor.diagonal())
                total[term.first : term.shape[0]] += part
            else:
                total -= term.weight @ term.B**2 if isinstance(term, Penalty) else -term.explicit().matrix().diagonal()
        return total

    def matrix(self) -> sparse.csr_array:
        """``H`` written out."""
        return Sparse.total([term.explicit() for term in self.terms], (len(self.linear),) * 2).matrix()

    @cached_property
    def off_diagonal(self) -> sparse.csr_array | None:
        """``H`` without its diagonal, if that is small enough to write out."""
        if sum(map(_entries, self.terms)) > _SMALL:
            return None
        matrix = self.matrix()
        return matrix - sparse.diags_array(matrix.diagonal())

    def reach(self, width: Array) -> Array:
        """For each i, a bound on the sum of ``|H_ij| width_j`` over the other variables j."""
        if self.off_diagonal is not None:
            return abs(self.off_diagonal) @ width
        terms = [_magnitude(term) for term in self.terms]
        return np.maximum(Coupling(terms).apply(width) - self._diagonal_of(terms) * width, 0.0)

    def scaled_terms(self, factor: float) -> list[Term]:
        """The terms of ``factor * H``."""
        return [_scaled(term, factor) for term in self.terms]


def _symmetric(grid: Grid, first: int) -> list[Term]:
    """``weight (K + K')``, as one term if every factor is symmetric."""
    factors = grid.kronecker.factors
    term = Kronecker(*factors, first=first)
    if all(isinstance(factor, int) or not (factor != factor.T).sum() for factor in factors):
        return [_scaled(term, 2 * grid.weight)]
    mirror = Kronecker(*(factor if isinstance(factor, int) else factor.T for factor in factors), first=first)
    return [_scaled(term, grid.weight), _scaled(mirror, grid.weight)]


def _scaled(term: Any, factor: float) -> Term:
    if isinstance(term, Penalty):
        return Penalty(term.B, term.weight * factor)
    if isinstance(term, Sparse):
        return Sparse(term.indptr, term.indices, term.values * factor, term.shape)
    factors = list(term.factors)
    k = next((k for k, f in enumerate(factors) if not isinstance(f, int)), 0)
    factors[k] = factor * (sparse.eye_array(factors[k]) if isinstance(factors[k], int) else factors[k])
    return Kronecker(*factors, first=term.first)


def _magnitude(term: Any) -> Term:
    """A term whose entries are at least the magnitudes of those of `term`."""
    if isinstance(term, Penalty):
        return Penalty(abs(term.B), -abs(term.weight))
    if isinstance(term, Sparse):
        return Sparse(term.indptr, term.indices, abs(term.values), term.shape)
    return Kronecker(*map(abs, term.factors), first=term.first)


def _entries(term: Any) -> float:
    """A bound on the entries that `term` has once written out."""
    if isinstance(term, Penalty):
        return min(term.shape[0] ** 2, (np.diff(term.B.indptr).astype(float) ** 2).sum())
    if isinstance(term, Sparse):
        return len(term.indices)
    return prod(float(factor if isinstance(factor, int) else (factor != 0).sum()) for factor in term.factors)
