"""Taylor's method: the series of every voltage, order by order, and then the longest step that the series allows.

With ``x = level(t) (u - offset)`` and ``w = V - middle``, a sigmoid has ``w' = s x'`` and ``s = steepest - bend w^2``.
So an order costs three convolutions and one product with the coupling, and no curve is evaluated within a step.
Time counts in units of the planned step, of which the method then takes a fraction.
"""

from typing import Annotated, Any

import numpy as np

from hopfield_circuit.engine.codes import DIVERGED, RUNNING
from hopfield_circuit.engine.control import (
    error_square,
    floors_of_rates,
    largest,
    note_stiffness,
    shortest_step,
    slow,
    tolerated,
    verdict,
)
from hopfield_circuit.engine.cpu.elementary import LN2, exp, exp_and_expm1, rough_log2
from hopfield_circuit.engine.cpu.jit import Leaf, inline
from hopfield_circuit.engine.cpu.memory import Pointer, onward
from hopfield_circuit.engine.cpu.simd import Vec, any_of, copysign, is_single, like, maximum, minimum, where
from hopfield_circuit.engine.cpu.structs import Field, Float, Function, Int, Reals, RealVectors, Slot, call, zeros
from hopfield_circuit.engine.cpu.tracing import unrolled
from hopfield_circuit.engine.equation.model import Model, couple_states, lane_max, quiet_derivative, read_signals
from hopfield_circuit.engine.equation.signals import FIRST_DRIVE, GAIN, NOISE, expand_signal
from hopfield_circuit.engine.settling import longest_near_rest
from hopfield_circuit.engine.tile import STALE, TILE, Stepper

HIGHEST = 16  # order
# A vector's row of `series` holds these values, and then for each order k: u, k x, s and w.
_RATE, _UNIT, _CHANGE, _SLOPE, HEAD = range(5)  # du/dt and 1/tolerance at the start; the step's change and last slope
_U, _DX, _S, _W, TERMS = range(5)
_LOWER = 0.3  # of the last term but one, this share counts as error
_STIFF = 0.36  # of the order: a step of so many time constants nears the edge of stability
_SURPRISE = 8.0  # tolerances by which the slope at a step's end may belie the series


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


class Taylor(Series):
    tile: Annotated[Any, TILE]
    restart: Function
    split: Int  # from this order on the terms are so small that the `tail` can work them out in single precision
    tail: Annotated[Any, Slot("struct", "float32", Series)]
    hand_over: Function
    reciprocals: Reals  # 1/k
    middle: Field
    steepest: Field
    rate: Field  # w is height tanh(rate x / 2)
    height: Field
    flat: Float  # beyond this value of ``rate x`` a sigmoid is flat, within the tolerance
    stretch: Float  # and by this much its series can follow that value
    taken: RealVectors  # the fraction of the planned step, for each block
    sizes: RealVectors  # the largest voltage, and the largest undriven one, (2, blocks)


@inline
def _row(method: Series, j: int) -> Pointer:
    return onward(method.series, j * method.stride + HEAD)


@inline
def _start(method: Taylor, block: int) -> None:
    """Order 0, at the states in the model's `u`. A sigmoid's tail keeps its relative precision."""
    tile, model = method.tile, method.tile.model
    level, size, undriven = model.levels[GAIN * model.blocks + block], zeros(method), zeros(method)
    for j in range(block, model.vectors, model.blocks):
        row, u = _row(method, j), model.u[j] - model.offset[j]
        x = where(method.annealed[j] > 0.0, level * u, u) if method.mixed else level * u
        exponent = x * method.rate[j]
        tail, less = exp_and_expm1(maximum(-abs(exponent), -80.0 if is_single(u) else -700.0))
        share = 1.0 / (less + 2.0)
        w, slope = copysign(less * share, exponent) * method.height[j], tail * share * share * 4.0 * method.steepest[j]
        if method.mixed:
            w = where(method.rate[j] == 0.0, x * slope, w)
        middle, half = method.middle[j], copysign(method.height[j], method.middle[j])
        model.v[j] = where(w * middle < 0.0, (middle - half) + 2.0 * half * tail * share, w + middle)
        row[_U], row[_DX], row[_W] = u, exponent, w
        row[_S] = where(abs(exponent) > method.flat + method.stretch, 0.0, slope)
        size, undriven = largest(tile, j, model.u[j], size, undriven)
    method.sizes[block], method.sizes[model.blocks + block] = lane_max(model, size), undriven


@inline
def _voltage(method: Series, j: int, k: int, h: Vec) -> Vec:
    """Order `k` of u, once the model has the currents of the order before. `h` is the planned step over `k`."""
    row, model = _row(method, j), method.model
    rate = row[_RATE - HEAD]
    if k > 1:
        rate = model.coupled[j] * model.elastance[j] - row[(k - 1) * TERMS + _U] * method.decay[j]
    row[k * TERMS + _U] = u = rate * h
    return u


@inline
def _raise_order(k: int, method: Series, block: int) -> None:
    """Work out order `k`, and give the model its voltages."""
    model = method.model
    h = method.planned[block] * (1 / k)
    gain = onward(method.levels, (GAIN * model.blocks + block) * method.order)
    for j in range(block, model.vectors, model.blocks):
        row, u = _row(method, j), _voltage(method, j, k, h)
        x = w = square = zeros(method)
        if method.ramps:
            for i in range(k):
                x += row[i * TERMS + _U] * gain[k - i]
        x += gain[0] * u
        if method.mixed:
            x = where(method.annealed[j] > 0.0, x, u)
        for i in range(1, k):
            w += row[i * TERMS + _DX] * row[(k - i) * TERMS + _S]
        w = w * (1 / k) + x * row[_S]
        for i in range(1, (k + 1) >> 1):
            square += row[i * TERMS + _W] * row[(k - i) * TERMS + _W]
        if not k & 1:
            square += row[(k >> 1) * TERMS + _W] * row[(k >> 1) * TERMS + _W] * 0.5
        new, slope = onward(row, k * TERMS), (square + row[_W] * w) * method.bend[j]
        if method.mixed:  # a straight amplifier's square may have overflowed
            slope = where(method.bend[j] == 0.0, 0.0, slope)
        new[_DX], new[_S], new[_W], model.v[j] = x * k, slope, w, w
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
def _raise_orders(method: Series, first: int, end: int) -> None:
    model = method.model
    for k in range(first, end):
        for place in range(FIRST_DRIVE * model.blocks, model.signals.count * model.blocks):
            model.levels[place] = method.levels[place * method.order + k]
        call(method.raise_order, method, k)
        couple_states(model)


@Leaf
def hand_over(method: Taylor, _: int) -> int:
    """Have the tail work out the orders from `split` on."""
    model, tail, split = method.model, method.tail, method.split
    for place in range(model.signals.count * model.blocks * method.order):
        tail.levels[place] = method.levels[place]
    for block in range(model.blocks):
        tail.planned[block] = h = method.planned[block]
        for j in range(block, model.vectors, model.blocks):
            _voltage(method, j, split, h * method.reciprocals[split])
            tail.model.coupled[j], exact, rough = model.coupled[j], _row(method, j), _row(tail, j)
            for place in range(split * TERMS):
                rough[place] = exact[place]
    _raise_orders(tail, split, method.order)
    for j in range(model.vectors):
        model.coupled[j], exact, rough = tail.model.coupled[j], _row(method, j), _row(tail, j)
        exact[split * TERMS + _DX] = rough[split * TERMS + _DX]
        for place in range((split + 1) * TERMS, method.order * TERMS, TERMS):
            exact[place + _U], exact[place + _DX] = rough[place + _U], rough[place + _DX]
    return 0


@inline
def _clear_of_switching(method: Taylor, block: int, fraction: Vec) -> Vec:
    """The series of a saturated amplifier is flat, so its input must not get near the steep part unseen."""
    model, excess = method.tile.model, like(fraction, 1.0)
    for j in range(block, model.vectors, model.blocks):
        row = _row(method, j)
        if any_of(abs(row[_DX]) > method.flat):
            inward, travel = where(row[_DX] > 0.0, -method.rate[j], method.rate[j]), zeros(method)
            for k in range(method.order - 1, 0, -1):
                travel = (travel + maximum(row[k * TERMS + _DX] * inward, 0.0) * method.reciprocals[k]) * fraction
            room = maximum(abs(row[_DX]) - method.flat, method.stretch)
            excess = maximum(excess, where(abs(row[_DX]) > method.flat, travel / room, 0.0))
    return fraction / lane_max(model, excess)


@inline
def _first_tolerances(method: Taylor, block: int) -> None:
    """A run that leaves 0 has only its first terms to relate its errors to."""
    tile, model = method.tile, method.tile.model
    size = undriven = zeros(method)
    for j in range(block, model.vectors, model.blocks):
        start = maximum(abs(_row(method, j)[TERMS + _U]), abs(_row(method, j)[2 * TERMS + _U])) * 1e-3
        size, undriven = largest(tile, j, maximum(abs(like(size, tile.y[j])), start), size, undriven)
    floor = floors_of_rates(tile, block, size, undriven)
    tile.watch.peak[block] = maximum(tile.watch.peak[block], where(tile.t[block] == 0.0, method.sizes[block], 0.0))
    for j in range(block, model.vectors, model.blocks):
        _row(method, j)[_UNIT - HEAD] = 1.0 / tolerated(tile, floor, j, abs(like(size, tile.y[j])))


@inline
def _choose(method: Taylor, block: int) -> None:
    """Shorten the step until its last two terms are within the tolerance, and give the model the state at its end."""
    tile, model, order = method.tile, method.tile.model, method.order
    planned, per_tolerance = tile.h[block], 1 / tile.rtol
    squares = worst = lower = zeros(method)
    for j in range(block, model.vectors, model.blocks):
        unit = _row(method, j)[_UNIT - HEAD]
        last = _voltage(method, j, order, method.planned[block] * method.reciprocals[order]) * unit * per_tolerance
        before = _row(method, j)[(order - 1) * TERMS + _U] * unit * (_LOWER * per_tolerance)
        squares, worst, lower = squares + last * last, maximum(worst, last * last), lower + before * before
    squares, lower = error_square(model, squares, worst), error_square(model, lower, zeros(method))
    sound = (tile.status[block] == RUNNING) & (squares + lower < np.inf)
    height = rough_log2(minimum(squares, 1e38)) * method.reciprocals[order]
    height = maximum(height, rough_log2(minimum(lower, 1e38)) * method.reciprocals[order - 1])
    free = like(zeros(method), exp(maximum(height, -6.0) * (-LN2 / 2)))
    fraction = _clear_of_switching(method, block, where(free > 0.95, 1.0, free))
    fraction = minimum(maximum(fraction, like(free, shortest_step(tile, block)) / method.planned[block]), 1.0)
    method.taken[block] = fraction = where(sound, fraction, 1.0)
    tile.h[block] = h = planned * fraction
    tile.arrival[block] = where(fraction < 1.0, tile.t[block] + h, tile.arrival[block])
    longer = maximum(1.5 * h * free, where(free > 1.0, tile.wanted[block], 0.0))
    tile.wanted[block] = minimum(where(fraction < 1.0, 2.0 * h, longer), longest_near_rest(tile, block))
    tile.accepted[block] = sound
    suspects = slow(tile, block)
    if any_of(
        suspects
    ):  # the last term over the one before is the fastest rate of decay, times the step over the order
        note_stiffness(tile, block, suspects, squares * (fraction * fraction) > lower * (_STIFF / _LOWER) ** 2)

    for j in range(block, model.vectors, model.blocks):
        row, change, slope = _row(method, j), zeros(method), zeros(method)
        for k in range(order, 0, -1):
            change = change * fraction + row[k * TERMS + _U]
            slope = slope * fraction + change
        row[_CHANGE - HEAD], row[_SLOPE - HEAD] = change * fraction, slope * fraction
        model.u[j] = tile.y[j] + change * fraction


@inline
def _confirm(method: Taylor, block: int) -> None:
    """Accept the step where the slope at its end is the series' own. A term of a higher order may be large."""
    tile, model, size = method.tile, method.tile.model, method.sizes[block]
    h, floor = like(size, tile.h[block]), floors_of_rates(tile, block, size, method.sizes[model.blocks + block])
    squares = worst = zeros(method)
    per_tolerance = method.reciprocals[method.order] / (_SURPRISE * tile.rtol)
    for j in range(block, model.vectors, model.blocks):
        row, rate, unit = _row(method, j), quiet_derivative(model, j), 1.0 / tolerated(tile, floor, j, abs(model.u[j]))
        row[_RATE - HEAD], row[_UNIT - HEAD] = rate, unit
        error = (h * rate - row[_SLOPE - HEAD]) * unit * per_tolerance
        squares, worst = squares + error * error, maximum(worst, error * error)
    sound, square = tile.accepted[block] > 0.0, error_square(model, squares, worst)
    tile.accepted[block] = accepted = verdict(tile, block, where(sound, square, np.inf))
    if any_of(~accepted):
        shorter = maximum(tile.h[block] * where(sound, 0.4, 0.02), shortest_step(tile, block))
        tile.wanted[block] = where(accepted, tile.wanted[block], shorter)
    for j in range(block, model.vectors, model.blocks):
        tile.y[j] += where(accepted, _row(method, j)[_CHANGE - HEAD], 0.0)
    tile.watch.peak[block] = where(accepted, maximum(tile.watch.peak[block], size), tile.watch.peak[block])
    tile.status[block] = where(accepted & ~(sound & (size < tile.ceiling)), DIVERGED, tile.status[block])


@Leaf
def restart(method: Taylor, at_end: int) -> int:
    """Order 0 and its currents: at the state `y`, or `at_end` of the step."""
    tile, model = method.tile, method.tile.model
    for j in range(0 if at_end else model.vectors):
        model.u[j] = tile.y[j]
    for block in range(model.blocks):
        model.signals.t[block] = tile.t[block] + tile.h[block] * at_end
    read_signals(model)
    for block in range(model.blocks):
        _start(method, block)
    couple_states(model)
    for j in range(0 if at_end else model.vectors):
        _row(method, j)[_RATE - HEAD] = quiet_derivative(model, j)
    return 0


@Leaf
def step(method: Taylor, flags: int) -> int:
    tile, model, order = method.tile, method.tile.model, method.order
    for block in range(model.blocks):
        flags |= STALE if any_of((tile.accepted[block] == 0.0) & (tile.status[block] == RUNNING)) else 0
    if flags & STALE:
        call(method.restart, method, 0)
    for place in range(model.signals.count * model.blocks):
        block, series = place & (model.blocks - 1), onward(method.levels, place * order)
        if place - block != NOISE * model.blocks:
            series[0], h = model.levels[place], like(zeros(method), tile.h[block])
            method.planned[block] = h
            expand_signal(model.signals, place, tile.t[block], h, series, method.reciprocals, order)
    _raise_orders(method, 1, method.split)
    if method.split < order:
        call(method.hand_over, method, 0)
    for block in range(model.blocks):
        if flags & STALE:
            _first_tolerances(method, block)
        _choose(method, block)
    call(method.restart, method, 1)
    for block in range(model.blocks):
        _confirm(method, block)
    return 0


@Leaf
def between(method: Taylor, block: int) -> int:
    """Dense output, back from the step's end."""
    tile, model = method.tile, method.tile.model
    x = like(zeros(method), tile.fraction[block]) * method.taken[block]
    for j in range(block, model.vectors, model.blocks):
        row, change = _row(method, j), zeros(method)
        for k in range(method.order, 0, -1):
            change = (change + row[k * TERMS + _U]) * x
        tile.recorder.states[j] = tile.y[j] + (change - row[_CHANGE - HEAD])
    return 0
