"""Taylor's method."""

import math

import numpy as np

from hopfield_circuit.circuit import Constant
from hopfield_circuit.engine.cpu.memory import aligned
from hopfield_circuit.engine.cpu.simd import WIDTH
from hopfield_circuit.engine.methods import taylor
from hopfield_circuit.engine.tile import Tile
from hopfield_circuit.simulation.evaluation.assembly import tangents_of
from hopfield_circuit.simulation.evaluation.layout import Layout
from hopfield_circuit.simulation.methods.scheme import Built, Scheme
from hopfield_circuit.simulation.planning.plan import Plan

_RECIPROCALS = 1 / np.maximum(np.arange(32.0), 1)


def _taylor(plan: Plan, layout: Layout, tile: Tile) -> Built:
    circuit, real, digits = plan.circuit, tile.real, -math.log10(tile.rtol)
    order = min(max(round(digits) + 4, 6), taylor.HIGHEST)
    stride = taylor.HEAD + taylor.TERMS * order + 1
    straight, bend, bottom = tangents_of(circuit).values()
    span = circuit.swing - bottom
    fields = {"bend": -2 * bend, "middle": np.where(bend == 0, 0.0, bottom + span / 2), "rate": np.abs(bend * span)}
    fields |= {"height": np.abs(span) * np.sign(bend) / 2, "decay": 1 / (circuit.R * circuit.C)}
    fields |= {"steepest": straight + bend * span**2 / 4, "annealed": circuit.annealed * 1.0}
    tile.careful = True
    struct = layout.struct(
        taylor.Taylor,
        real,
        tile=tile,
        order=order,
        stride=stride,
        series=aligned(layout.vectors * stride * WIDTH, real),
        levels=layout.per_lane(real, len(plan.excitation.signals) * order),
        reciprocals=_RECIPROCALS.astype(real),
        ramps=not isinstance(plan.excitation.gain, Constant),
        mixed=not (circuit.annealed.all() and bend.all()),
        reads_u=circuit.G is not None,
        flat=digits * math.log(10) + 5,
        stretch=0.6 * order,
        planned=layout.per_lane(real),
        taken=layout.per_lane(real),
        sizes=layout.per_lane(real, 2),
        **{name: layout.field(values, real) for name, values in fields.items()},
    )
    raise_order = taylor.raise_order_unrolled if plan.runs >= 256 else taylor.raise_order
    struct[0].update(restart=taylor.restart.address(struct[0]), raise_order=raise_order.address(struct[0]))
    layout.fill(tile.rounding, plan.rounding.in_rates(real))
    return Built(struct, taylor.step, taylor.between)


TAYLOR = Scheme(_taylor)
