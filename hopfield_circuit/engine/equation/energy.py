"""The Lyapunov energy of a model's present state."""

from hopfield_circuit.engine.cpu.jit import Leaf, inline
from hopfield_circuit.engine.cpu.simd import Vec, like, where
from hopfield_circuit.engine.cpu.structs import zeros
from hopfield_circuit.engine.equation import amplifiers
from hopfield_circuit.engine.equation.lookup import looked_up
from hopfield_circuit.engine.equation.model import (
    FIRST_TABLE,
    Model,
    lane_sum,
    multiply,
    output,
    span_of,
    total_gain,
    within,
)
from hopfield_circuit.engine.equation.sensing import run_products


@inline
def _moment(curve: int, x: Vec, v: Vec, model: Model, j: int) -> Vec:
    if curve < FIRST_TABLE:
        return amplifiers.moment(curve, x, v, model, j)
    table = model.tables[curve - FIRST_TABLE]
    return model.swing[j] * looked_up(table, table.integrate, x)[0]


@Leaf
def weigh(model: Model, drives: int) -> int:
    """After `evaluate`, fill in `energy`. `drives` is 1 + the number of the product that carries them, if any."""
    # A coupling's current counts half in the energy and a drive's in full, so the drives are added a second time.
    multiply(model, max(drives - 1, 0), drives)
    run_products(model.recounted)
    for block in range(model.blocks):
        model.energy[block] = 0.0
    for span in range(model.first_span[model.stages]):
        begin, end, curve, annealed = span_of(model, span)
        for j in range(begin >> 4, (end + 15) >> 4):
            gain, offset, v = total_gain(model, j, annealed), model.offset[j], model.v[j]
            moment = _moment(curve, gain * (model.u[j] - offset), v, model, j)
            stored = zeros(model)
            if model.offsets:
                at_zero = output(curve, -gain * offset, model, j)
                moment -= _moment(curve, -gain * offset, at_zero, model, j)
                stored = offset * (v - at_zero)
            stored += where(gain == 0.0, like(v, 0.0), moment / gain)
            term = model.leak[j] * stored - v * (0.5 * model.coupled[j] + model.bias[j])
            model.energy[j & (model.blocks - 1)] += where(within(j, begin, end), term, 0.0)
    for block in range(model.blocks):
        model.energy[block] = lane_sum(model, model.energy[block])
    return 0
