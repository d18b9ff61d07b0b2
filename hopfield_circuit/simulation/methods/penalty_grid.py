"""Packing a grid for `engine.methods.penalty_grid`."""

from typing import Any

import numpy as np

from hopfield_circuit.engine.cpu.memory import aligned, packed
from hopfield_circuit.engine.cpu.simd import WIDTH
from hopfield_circuit.engine.methods import exponential, penalty_grid
from hopfield_circuit.engine.methods.penalty_grid import GROUP
from hopfield_circuit.engine.tile import Tile
from hopfield_circuit.simulation.evaluation.layout import Layout
from hopfield_circuit.simulation.methods.exponential import exponential_struct
from hopfield_circuit.simulation.methods.scheme import Built
from hopfield_circuit.simulation.planning.grids import Grid
from hopfield_circuit.simulation.planning.plan import Plan

_NEGLIGIBLE = {np.float32: 0.02, np.float64: 1e-12}  # of the mean output; 0.02 adds far less error than the step has


def grid_stepper(grid: Grid, plan: Plan, layout: Layout, tile: Tile, tolerance: float, stride: float) -> Built:
    """The stepper for a tile of one run. `stride` is in widths of the curve's bend."""
    circuit, excitation, real = plan.circuit, plan.excitation, tile.real
    (terms, rows, _), columns = grid.matrices.shape, grid.waves.shape[1]
    blocks, side, grouped = -(-columns // WIDTH), -(-rows // WIDTH), -(-rows // GROUP) * GROUP
    curve, drives = circuit.kinds[circuit.curves[0]], (*excitation.currents, *excitation.feedback)
    records = np.column_stack([circuit.gain, excitation.bias, *(drive.by_unit(circuit.n) for drive in drives)])
    largest = np.abs(grid.taps).max(axis=1)[:, None].clip(1e-300)  # so that what is negligible is an output
    matrices = np.pad(grid.matrices * largest[:, None], ((0, 0), (0, grouped - rows), (0, 0)))
    compliance = np.ones((side + blocks) * WIDTH)
    compliance[np.r_[:rows, side * WIDTH : side * WIDTH + columns]] = 1 / grid.weights
    tables: dict[str, Any] = {
        "tangent": np.array(curve.tangent),
        "records": records[::columns],
        "taps": grid.taps / largest,
        "matrices": matrices.reshape(terms, -1, GROUP, rows).transpose(1, 0, 3, 2),
        "waves": np.pad(grid.waves, ((0, 0), (0, -columns % WIDTH))).reshape(2, blocks, WIDTH).swapaxes(0, 1),
        "inside": np.ones(columns),
        "attraction": grid.attraction,
        "compliance": compliance,
    }
    sizes = {"sources": terms * rows * WIDTH, "amplitudes": 2 * rows}
    sizes |= dict.fromkeys(("u", "draws", "v", "net", "response"), grouped * (blocks + 2) * WIDTH)
    sizes |= dict.fromkeys(("sums", "yields", "flow", "pull", "change", "changes"), len(compliance))
    members: dict[str, Any] = {
        "rows": rows,
        "columns": columns,
        "blocks": blocks,
        "first_column": side,
        "terms": terms,
        "curve": circuit.curves[0],
        "currents": len(excitation.currents),
        "drives": len(drives),
        "stride": stride * curve.bend,
        "tolerance": tolerance,
        "negligible": _NEGLIGIBLE[plan.real],
        **{name: packed(table, real) for name, table in tables.items()},
        **{name: aligned(size, real) for name, size in sizes.items()},
        "places": aligned(terms * rows, np.int32),
    }
    struct = exponential_struct(penalty_grid.PenalizedGrid, plan, layout, tile, **members)
    return Built(struct, penalty_grid.step, exponential.between)
