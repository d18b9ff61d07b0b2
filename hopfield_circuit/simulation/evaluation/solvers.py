"""Choosing and setting up the linear solver of an implicit method."""

import ctypes
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from types import SimpleNamespace
from typing import Any

import numpy as np
from scipy import sparse

from hopfield_circuit.circuit import Array, Circuit, Products
from hopfield_circuit.circuit.methods import Method
from hopfield_circuit.engine.cpu.jit import LEAF_SIGNATURE
from hopfield_circuit.engine.cpu.memory import aligned
from hopfield_circuit.engine.cpu.simd import WIDTH
from hopfield_circuit.engine.methods import linear
from hopfield_circuit.engine.tile import Tile
from hopfield_circuit.simulation.evaluation.assembly import Excitation
from hopfield_circuit.simulation.evaluation.elimination import elimination
from hopfield_circuit.simulation.evaluation.jacobian import Jacobian
from hopfield_circuit.simulation.evaluation.layout import Layout
from hopfield_circuit.simulation.evaluation.program import Program
from hopfield_circuit.simulation.evaluation.scales import Scales

LARGEST_IN_LANES = 64
_LARGEST_ALONE = 24  # in a tile of one lane, LAPACK is faster from here on


def is_sparse(circuit: Circuit) -> bool:
    """Whether the circuit is left to SciPy's sparse solvers, which the kernels call back."""
    return circuit.n > 400 and len(circuit.coupling.explicit().indices) < 0.05 * circuit.n**2


def can_factor(circuit: Circuit) -> bool:
    return circuit.n <= 3000 or (not circuit.coupling.factored and is_sparse(circuit))


@cache
def _blas() -> Any:
    import scipy.linalg  # noqa: F401  (loads the library that is to be controlled)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def one_blas_thread() -> AbstractContextManager[Any]:
    """Tiles have threads of their own, and BLAS rounds differently when it has several."""
    return _blas().limit(limits=1, user_api="blas")


def small_matrices(n: int) -> AbstractContextManager[Any]:
    """For work on matrices of order `n`. While other threads are busy, BLAS's own only wait for each other on those."""
    return one_blas_thread() if 64 < n <= 500 else nullcontext()


def uses_blas(circuit: Circuit) -> bool:
    return circuit.n > _LARGEST_ALONE


def in_fixed_order(circuit: Circuit, method: Method) -> bool:
    """Whether `method` factors by an `elimination`. The endless steps towards a steady state need pivoting."""
    return method.implicit and not method.steady and elimination(circuit) is not None


def build_solver(circuit: Circuit, excitation: Excitation, method: Method, layout: Layout, tile: Tile) -> linear.Solver:
    """A solver for a tile of one lane or one vector."""
    n, lanes, coupling = circuit.n, layout.lanes, circuit.coupling
    fixed = elimination(circuit) if in_fixed_order(circuit, method) else None
    full = (
        lanes == 1 and coupling.runs == 1 and not (fixed or is_sparse(circuit)) and Scales(circuit).work > 0.2 * n * n
    )
    jacobian = Jacobian.of(circuit, excitation, without_T=full)
    size = layout.vectors * WIDTH
    places = np.concatenate([[0], *(WIDTH + k * size + np.arange(n) * lanes for k in (0, 1))])
    places = np.append(places, WIDTH + 2 * size + np.arange(len(excitation.signals)) * WIDTH)
    first, held = places[-1] + WIDTH, np.arange(len(jacobian.cofactors.degrees))
    places, factors = np.append(places, first + held * lanes), aligned(first + len(held) * lanes, np.float64)
    step = Program(np.float64, lanes).monomials(Products.of(held, jacobian.cofactors), len(held), overwrite=True)
    arrays = {"v": factors[WIDTH + size :], "coupled": factors[first:]}
    indices = {"rows": jacobian.rows, "columns": jacobian.columns}
    indices |= {"left": places[jacobian.left], "right": places[jacobian.right]}
    solver = linear.Solver(
        np.float64,
        lanes,
        tile=tile,
        factors=factors,
        cofactors=[step.bind(layout, arrays)] if len(held) else [],
        entries=len(jacobian.rows),
        per_lane=jacobian.values.ndim > 1,
        values=np.zeros((len(jacobian.rows), lanes if jacobian.values.ndim > 1 else 1)),
        **{name: layout.array(np.float64) for name in ("x", "row_scale", "diagonal")},
        **{name: index.astype(np.int32) for name, index in indices.items()},
    )
    solver.factors[:WIDTH] = 1
    layout.fill(solver.values, jacobian.values)
    if fixed:
        indices = {name: getattr(fixed, name) for name in ("order", "starts", "others", "targets")}
        indices["places"] = fixed.places(jacobian.rows, jacobian.columns)
        solver.update(**{name: index.astype(np.int32) for name, index in indices.items()})
        solver.update(factor=linear.factor_sparse.address(solver), solve=linear.solve_sparse.address(solver))
        solver.matrix = aligned(len(fixed.keys) * lanes, np.float64)
        return solver
    if is_sparse(circuit):
        python = _SparseSolver(SimpleNamespace(**vars(solver)), n, tile.y if method.steady else None)
        # With long steps and instantaneous units GMRES soon fails, and up to this size any fill is bearable.
        python.direct = bool(method.steady and circuit.instant.any() and n <= 3000)
        vars(solver)["callbacks"] = leaves = LEAF_SIGNATURE(python.factor), LEAF_SIGNATURE(python.solve)
        solver.factor, solver.solve = (ctypes.c_void_p.from_buffer(leaf).value or 0 for leaf in leaves)
        return solver
    if full:
        solver.update(full=True, coupling=aligned(n * n, np.float64))
        solver.coupling[: n * n] = (circuit.T.toarray() if sparse.issparse(circuit.T) else circuit.T).ravel()
    solver.update(matrix=aligned(n * n * lanes, np.float64), swaps=np.zeros(n, np.int32))
    if lanes == 1 and uses_blas(circuit):
        from numba.extending import get_cython_function_address

        solver.update(
            getrf=get_cython_function_address("scipy.linalg.cython_lapack", "dgetrf"),
            getrs=get_cython_function_address("scipy.linalg.cython_lapack", "dgetrs"),
            arguments=np.array([n, 1, ord("T"), 0], np.int32),
        )
        factor, solve = linear.factor_lapack, linear.solve_lapack
    else:
        solver.pivots = layout.array(np.float64)
        factor, solve = linear.factor_lanes, linear.solve_lanes
    solver.update(factor=factor.address(solver), solve=solve.address(solver))
    return solver


class _SparseSolver:
    """GMRES while the diagonal is preconditioner enough, since a random graph's LU factors fill in; then SuperLU.

    `states` are the tile's, if its steps head for a steady state.
    """

    def __init__(self, solver: SimpleNamespace, n: int, states: Array | None) -> None:
        self.solver, self.n, self.states, self.direct = solver, n, states, False
        self.factored: Any = None
        self.long_steps: Any = None

    def factor(self, *_: int) -> int:
        s, n = self.solver, self.n
        if self.direct and self.states is not None:
            self.factored = None
            return 0
        coupled = sparse.csr_array((self._entries(), (s.rows, s.columns)), (n, n))
        self.matrix = sparse.diags_array(s.diagonal[:n]).tocsr() - coupled
        self.scaled, self.factored = sparse.diags_array(1 / s.diagonal[:n]) @ self.matrix, None
        return 0

    def solve(self, *_: int) -> int:
        from scipy.sparse.linalg import gmres

        x = self.solver.x[: self.n]
        size = np.abs(x).max()
        if not 0 < size < np.inf:
            return 0
        if not self.direct:
            answer, failed = gmres(
                self.scaled, x / size / self.solver.diagonal[: self.n], rtol=1e-10, restart=40, maxiter=3
            )
            if not failed:
                x[:] = answer * size
                return 0
            self.direct = True
        try:
            self.factored = self.factored or self._factors()
            x[:] = self.factored.solve(x)
        except (RuntimeError, MemoryError):  # the step is then rejected and shortened
            x[:] = np.nan
        return 0

    def _factors(self) -> Any:
        from scipy.sparse.linalg import splu

        from hopfield_circuit.simulation.evaluation.long_steps import LongSteps

        if self.states is None:
            return splu(self.matrix.tocsc())
        self.long_steps = self.long_steps or LongSteps(self.solver.rows, self.solver.columns, self.n)
        return self.long_steps.system(self._entries(), self.solver.diagonal[: self.n], np.abs(self.states).max())

    def _entries(self) -> Array:
        s = self.solver
        return s.values[:, 0] * s.factors[s.left] * s.factors[s.right] * s.row_scale[s.rows]
