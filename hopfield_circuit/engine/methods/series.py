"""The power series of a circuit's voltages in time, order by order.

With ``x = level(t) (u - offset)`` and ``w = V - middle``, a sigmoid has ``w' = s x'`` and ``s = steepest - bend w^2``.
So an order costs three convolutions and one product with the coupling. Time counts in units of the planned step.
"""

from typing import Annotated, Any

from hopfield_circuit.engine.cpu.jit import Leaf, inline
from hopfield_circuit.engine.cpu.memory import Pointer, onward
from hopfield_circuit.engine.cpu.simd import Vec, where
from hopfield_circuit.engine.cpu.structs import Field, Function, Int, RealVectors, Slot, call, zeros
from hopfield_circuit.engine.cpu.tracing import unrolled
from hopfield_circuit.engine.equation.model import Model, couple_states
from hopfield_circuit.engine.equation.signals import FIRST_DRIVE, GAIN
from hopfield_circuit.engine.tile import Stepper

HIGHEST = 16  # order
# A vector's row of `series` holds these values, and then for each order k: u, k x, s and w.
RATE, UNIT, CHANGE, SLOPE, HEAD = range(5)  # du/dt and 1/tolerance at the start; the step's change and last slope
U, DX, S, W, TERMS = range(5)


class Series(Stepper):
    """What it takes to work out one order from those before."""

    model: Annotated[Any, Slot("struct", None, Model)]
    raise_order: Function
    order: Int
    stride: Int  # vectors in a row of `series`
    series: RealVectors
    levels: RealVectors  # the signals' series, (signals, blocks, order)
    planned: RealVectors  # each block's step
    ramps: Int  # whether the gain ever changes
    reads_u: Int  # whether a current follows a node's own voltage
    mixed: Int  # whether some amplifiers are straight or not annealed
    annealed: Field
    decay: Field  # 1/RC
    bend: Field  # times -2


@inline
def row_of(method: Series, j: int) -> Pointer:
    return onward(method.series, j * method.stride + HEAD)


@inline
def voltage(method: Series, j: int, k: int, h: Vec) -> Vec:
    """Order `k` of u, once the model has the currents of the order before. `h` is the planned step over `k`."""
    row, model = row_of(method, j), method.model
    rate = row[RATE - HEAD]
    if k > 1:
        rate = model.coupled[j] * model.elastance[j] - row[(k - 1) * TERMS + U] * method.decay[j]
    row[k * TERMS + U] = u = rate * h
    return u


@inline
def _raise_order(k: int, method: Series, block: int) -> None:
    """Work out order `k`, and give the model its voltages."""
    model = method.model
    h = method.planned[block] * (1 / k)
    gain = onward(method.levels, (GAIN * model.blocks + block) * method.order)
    for j in range(block, model.vectors, model.blocks):
        row, u = row_of(method, j), voltage(method, j, k, h)
        x = w = square = zeros(method)
        if method.ramps:
            for i in range(k):
                x += row[i * TERMS + U] * gain[k - i]
        x += gain[0] * u
        if method.mixed:
            x = where(method.annealed[j] > 0.0, x, u)
        for i in range(1, k):
            w += row[i * TERMS + DX] * row[(k - i) * TERMS + S]
        w = w * (1 / k) + x * row[S]
        for i in range(1, (k + 1) >> 1):
            square += row[i * TERMS + W] * row[(k - i) * TERMS + W]
        if not k & 1:
            square += row[(k >> 1) * TERMS + W] * row[(k >> 1) * TERMS + W] * 0.5
        new, slope = onward(row, k * TERMS), (square + row[W] * w) * method.bend[j]
        if method.mixed:  # a straight amplifier's square may have overflowed
            slope = where(method.bend[j] == 0.0, 0.0, slope)
        new[DX], new[S], new[W], model.v[j] = x * k, slope, w, w
        if method.reads_u:
            model.u[j] = u


_raise_any_order = unrolled(_raise_order, 1, HIGHEST)


@Leaf
def raise_order(method: Series, k: int) -> int:
    for block in range(method.model.blocks):
        _raise_order(k, method, block)
    return 0


@Leaf
def raise_order_unrolled(method: Series, k: int) -> int:
    """Quicker to run, and slower to compile."""
    for block in range(method.model.blocks):
        _raise_any_order(k, method, block)
    return 0


@inline
def raise_orders(method: Series, first: int, end: int) -> None:
    model = method.model
    for k in range(first, end):
        for place in range(FIRST_DRIVE * model.blocks, model.signals.count * model.blocks):
            model.levels[place] = method.levels[place * method.order + k]
        call(method.raise_order, method, k)
        couple_states(model)
