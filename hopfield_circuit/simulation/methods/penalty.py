"""The exact step, with penalties taken implicitly."""

from typing import Any

import numpy as np

from hopfield_circuit.engine.cpu.memory import aligned
from hopfield_circuit.engine.cpu.simd import WIDTH
from hopfield_circuit.engine.equation import model
from hopfield_circuit.engine.methods import exponential, penalty
from hopfield_circuit.engine.tile import Tile
from hopfield_circuit.simulation.evaluation.layout import Layout
from hopfield_circuit.simulation.evaluation.penalty import split
from hopfield_circuit.simulation.methods.exponential import exponential_struct
from hopfield_circuit.simulation.methods.penalty_grid import grid_stepper
from hopfield_circuit.simulation.methods.scheme import Built, Scheme
from hopfield_circuit.simulation.planning.grids import grid_of
from hopfield_circuit.simulation.planning.plan import Plan

_TOLERANCE = 0.2
_STRIDE = 1.2  # times the width of a curve's bend


def _penalty(plan: Plan, layout: Layout, tile: Tile) -> Built:
    if layout.lanes == 1 and (grid := grid_of(plan)):
        return grid_stepper(grid, plan, layout, tile, _TOLERANCE / 2, _STRIDE)
    circuit, real, tile.differentiate = plan.circuit, tile.real, model.differentiate.address(tile.model)
    B = split(circuit)[0]
    stiff = np.bincount(B.indices, minlength=circuit.n)
    steepness = (stiff > 0) / circuit.traits("bend")
    with np.errstate(divide="ignore"):
        stride = _STRIDE / np.abs(steepness * circuit.gain)
    members: dict[str, Any] = {
        "stride": layout.field(stride, real),
        "annealed": layout.field(circuit.annealed * 1.0, real),
        "rows": B.shape[0],
        "starts": B.indptr.astype(np.int32),
        "places": (B.indices * layout.lanes).astype(np.int32),
        "values": B.data.astype(real),
        # The step's size is summed row by row, which counts a node once for each row that holds it.
        "tolerance": _TOLERANCE / stiff.max(),
        **{name: layout.array(real) for name in ("net", "response")},
        **{name: aligned(B.shape[0] * layout.lanes, real) for name in ("sums", "stiffness", "pull")},
    }
    struct = exponential_struct(penalty.Penalized, plan, layout, tile, min(layout.lanes, WIDTH), **members)
    return Built(struct, penalty.step, exponential.between)


PENALTY = Scheme(_penalty)
