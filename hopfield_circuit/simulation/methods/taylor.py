"""Taylor's method."""

import math
from typing import Any

import numpy as np

from hopfield_circuit.circuit import Array, Constant
from hopfield_circuit.engine.cpu.memory import aligned
from hopfield_circuit.engine.cpu.simd import WIDTH
from hopfield_circuit.engine.equation.model import Model
from hopfield_circuit.engine.methods import series, taylor
from hopfield_circuit.engine.tile import Tile
from hopfield_circuit.simulation.evaluation.assembly import build_model, tangents_of
from hopfield_circuit.simulation.evaluation.layout import Layout
from hopfield_circuit.simulation.methods.scheme import Built, Scheme
from hopfield_circuit.simulation.planning.plan import Plan

_MANY = 256  # runs, from which kernels pay that take longer to compile
_RECIPROCALS = 1 / np.maximum(np.arange(32.0), 1)


def _series(cls: type[series.Series], plan: Plan, layout: Layout, model: Model, order: int, bend: Array) -> Any:
    circuit, real, stride = plan.circuit, model.real, series.HEAD + series.TERMS * order + 1
    fields = {"annealed": circuit.annealed * 1.0, "decay": 1 / (circuit.R * circuit.C), "bend": -2 * bend}
    struct = cls(
        real,
        WIDTH,
        model=model,
        order=order,
        stride=stride,
        series=aligned(layout.vectors * stride * WIDTH, real),
        levels=layout.per_lane(real, len(plan.excitation.signals) * order),
        planned=layout.per_lane(real),
        ramps=not isinstance(plan.excitation.gain, Constant),
        reads_u=circuit.G is not None,
        mixed=not (circuit.annealed.all() and bend.all()),
        **{name: layout.field(values, real) for name, values in fields.items()},
    )
    struct.raise_order = (series.raise_order_unrolled if plan.runs >= _MANY else series.raise_order).address(struct)
    return struct


def _split(plan: Plan, order: int, digits: float, bend: Array) -> int:
    """The order from which single precision will do. Straight amplifiers could outgrow its range."""
    split = max(round(order * (digits - 6.2) / digits), 2)
    pays = plan.real == np.float64 and plan.settings.precision == "auto" and plan.runs >= _MANY and order > split + 4
    return split if pays and bend.all() and plan.rounding.single_is_hidden(1.0, plan.excitation) else order


def _taylor(plan: Plan, layout: Layout, tile: Tile) -> Built:
    circuit, real, digits = plan.circuit, tile.real, -math.log10(tile.rtol)
    order = min(max(round(digits) + 4, 6), series.HIGHEST)
    straight, bend, bottom = tangents_of(circuit).values()
    span, struct = circuit.swing - bottom, _series(taylor.Taylor, plan, layout, tile.model, order, bend)
    fields = {
        "middle": np.where(circuit.traits("straight"), 0.0, bottom + span / 2),
        "steepest": straight + bend * span**2 / 4,
    }
    fields |= {"rate": np.abs(bend * span), "height": np.abs(span) * np.sign(bend) / 2}
    struct.update(
        tile=tile,
        restart=taylor.restart.address(struct),
        split=_split(plan, order, digits, bend),
        reciprocals=_RECIPROCALS.astype(real),
        flat=digits * math.log(10) + 5,
        stretch=0.6 * order,
        taken=layout.per_lane(real),
        sizes=layout.per_lane(real, 2),
        **{name: layout.field(values, real) for name, values in fields.items()},
    )
    if struct.split < order:
        rough, _ = build_model(circuit, plan.excitation, layout, tile.model.signals, np.float32)
        struct.tail = _series(series.Series, plan, layout, rough, order, bend)
        struct.hand_over = taylor.hand_over.address(struct)
    tile.careful = True
    layout.fill(tile.rounding, plan.rounding.in_rates(real))
    return Built((struct, np.zeros(0)), taylor.step, taylor.between)


TAYLOR = Scheme(_taylor)
