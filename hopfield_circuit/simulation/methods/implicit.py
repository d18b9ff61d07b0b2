"""The methods that solve a linear system in each step."""

from typing import Any

import numpy as np

from hopfield_circuit.circuit import Array, Circuit
from hopfield_circuit.engine.methods import bdf, implicit, noise_control, rosenbrock, soft_corners, stages, tableaus
from hopfield_circuit.engine.tile import Tile
from hopfield_circuit.simulation.evaluation.layout import Layout
from hopfield_circuit.simulation.evaluation.solvers import build_solver
from hopfield_circuit.simulation.methods.runge_kutta import judge_noise, staged
from hopfield_circuit.simulation.methods.scheme import Built, Scheme
from hopfield_circuit.simulation.planning.plan import Plan

_PATIENCE = 100  # failed steps times units. Among few corners, shorter steps get through, and keep closer to the path.
_SOFT_ARRAYS = ("gain", "u", "clipped", "under", "over", "low_gap", "high_gap", "new_clipped", "new_under", "new_over")


def _rosenbrock(plan: Plan, layout: Layout, tile: Tile) -> Built:
    table, solver = tableaus.RODAS, build_solver(plan.circuit, plan.excitation, plan.method, layout, tile)
    members: dict[str, Any] = {"solver": solver, "mix": table.mix, "d": table.d, "drift": layout.array(np.float64)}
    members["final_slope"] = table.dense @ np.arange(1, table.dense.shape[1] + 1)
    members["jumps"] = layout.field(plan.circuit.traits("jumps") * 1.0, np.float64)
    struct = staged(rosenbrock.Rosenbrock, table, layout, tile, **members)
    judge_noise(struct[0], tile, noise_control.judge_implicit)
    return Built(struct, rosenbrock.step, stages.between)


def _bdf(plan: Plan, layout: Layout, tile: Tile) -> Built:
    struct = layout.struct(
        bdf.Multistep,
        tile.real,
        tile=tile,
        solver=build_solver(plan.circuit, plan.excitation, plan.method, layout, tile),
        times=np.zeros(bdf.HISTORY),
        states=layout.array(np.float64, bdf.HISTORY),
        weights=np.zeros(bdf.HISTORY),
        base=layout.array(np.float64),
        counts=np.zeros(bdf.COUNTS, np.int64),
        measures=np.zeros(bdf.MEASURES),
    )
    return Built(struct, bdf.step, bdf.between)


def _implicit(plan: Plan, layout: Layout, tile: Tile) -> Built:
    circuit, solver = plan.circuit, build_solver(plan.circuit, plan.excitation, plan.method, layout, tile)
    if (weights := _clipping(circuit)) is None:
        struct = layout.struct(implicit.Implicit, tile.real, tile=tile, solver=solver)
    else:
        fields = {"straight": weights[0], "bent": weights[1], "annealed": circuit.annealed * 1.0}
        members: dict[str, Any] = {name: layout.field(values, np.float64) for name, values in fields.items()}
        members |= {name: layout.array(np.float64) for name in _SOFT_ARRAYS}
        struct = layout.struct(soft_corners.Softening, tile.real, tile=tile, solver=solver, **members)
        struct[0].update(soften=soft_corners.soften.address(struct[0]), patience=_PATIENCE // circuit.n)
    struct[0].newton = implicit.newton.address(struct[0])
    return Built(struct, implicit.step, implicit.between)


def _clipping(circuit: Circuit) -> Array | None:
    """Each curve's `clipping`, ``(2, n)``, if corners are all that is not linear in the circuit."""
    weights = np.array([(1.0, 0.0) if kind.straight else kind.clipping or (np.nan,) * 2 for kind in circuit.kinds])
    weights = weights[circuit.curves].T
    linear_otherwise = np.isfinite(weights).all() and not (circuit.coupling.products or circuit.has_algebraic_loop)
    return weights if linear_otherwise and weights[1].any() else None


ROSENBROCK, BDF, PSEUDO_TRANSIENT = Scheme(_rosenbrock), Scheme(_bdf), Scheme(_implicit)
