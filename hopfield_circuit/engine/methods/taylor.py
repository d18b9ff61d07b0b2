"""Taylor's method: the `series` of every voltage, and then the longest part of the planned step that they allow."""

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
from hopfield_circuit.engine.cpu.memory import onward
from hopfield_circuit.engine.cpu.simd import Vec, any_of, copysign, is_single, like, maximum, minimum, where
from hopfield_circuit.engine.cpu.structs import Field, Float, Function, Int, Reals, RealVectors, Slot, call, zeros
from hopfield_circuit.engine.equation.model import couple_states, lane_max, quiet_derivative, read_signals
from hopfield_circuit.engine.equation.signals import GAIN, NOISE, expand_signal
from hopfield_circuit.engine.methods.series import (
    CHANGE,
    DX,
    HEAD,
    RATE,
    SLOPE,
    TERMS,
    UNIT,
    S,
    Series,
    U,
    W,
    raise_orders,
    row_of,
    voltage,
)
from hopfield_circuit.engine.settling import longest_near_rest
from hopfield_circuit.engine.tile import STALE, TILE

_LOWER = 0.3  # of the last term but one, this share counts as error
_STIFF = 0.36  # of the order: a step of so many time constants nears the edge of stability
_SURPRISE = 8.0  # tolerances by which the slope at a step's end may belie the series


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
def _start(method: Taylor, block: int) -> None:
    """Order 0, at the states in the model's `u`. A sigmoid's tail keeps its relative precision."""
    tile, model = method.tile, method.tile.model
    level, size, undriven = model.levels[GAIN * model.blocks + block], zeros(method), zeros(method)
    for j in range(block, model.vectors, model.blocks):
        row, u = row_of(method, j), model.u[j] - model.offset[j]
        x = where(method.annealed[j] > 0.0, level * u, u) if method.mixed else level * u
        exponent = x * method.rate[j]
        tail, less = exp_and_expm1(maximum(-abs(exponent), -80.0 if is_single(u) else -700.0))
        share = 1.0 / (less + 2.0)
        w, slope = copysign(less * share, exponent) * method.height[j], tail * share * share * 4.0 * method.steepest[j]
        if method.mixed:
            w = where(method.rate[j] == 0.0, x * slope, w)
        middle, half = method.middle[j], copysign(method.height[j], method.middle[j])
        model.v[j] = where(w * middle < 0.0, (middle - half) + 2.0 * half * tail * share, w + middle)
        row[U], row[DX], row[W] = u, exponent, w
        row[S] = where(abs(exponent) > method.flat + method.stretch, 0.0, slope)
        size, undriven = largest(tile, j, model.u[j], size, undriven)
    method.sizes[block], method.sizes[model.blocks + block] = lane_max(model, size), undriven


@Leaf
def hand_over(method: Taylor, _: int) -> int:
    """Have the tail work out the orders from `split` on."""
    model, tail, split = method.model, method.tail, method.split
    for place in range(model.signals.count * model.blocks * method.order):
        tail.levels[place] = method.levels[place]
    for block in range(model.blocks):
        tail.planned[block] = h = method.planned[block]
        for j in range(block, model.vectors, model.blocks):
            voltage(method, j, split, h * method.reciprocals[split])
            tail.model.coupled[j], exact, rough = model.coupled[j], row_of(method, j), row_of(tail, j)
            for place in range(split * TERMS):
                rough[place] = exact[place]
    raise_orders(tail, split, method.order)
    for j in range(model.vectors):
        model.coupled[j], exact, rough = tail.model.coupled[j], row_of(method, j), row_of(tail, j)
        exact[split * TERMS + DX] = rough[split * TERMS + DX]
        for place in range((split + 1) * TERMS, method.order * TERMS, TERMS):
            exact[place + U], exact[place + DX] = rough[place + U], rough[place + DX]
    return 0


@inline
def _clear_of_switching(method: Taylor, block: int, fraction: Vec) -> Vec:
    """The series of a saturated amplifier is flat, so its input must not get near the steep part unseen."""
    model, excess = method.tile.model, like(fraction, 1.0)
    for j in range(block, model.vectors, model.blocks):
        row = row_of(method, j)
        if any_of(abs(row[DX]) > method.flat):
            inward, travel = where(row[DX] > 0.0, -method.rate[j], method.rate[j]), zeros(method)
            for k in range(method.order - 1, 0, -1):
                travel = (travel + maximum(row[k * TERMS + DX] * inward, 0.0) * method.reciprocals[k]) * fraction
            room = maximum(abs(row[DX]) - method.flat, method.stretch)
            excess = maximum(excess, where(abs(row[DX]) > method.flat, travel / room, 0.0))
    return fraction / lane_max(model, excess)


@inline
def _first_tolerances(method: Taylor, block: int) -> None:
    """A run that leaves 0 has only its first terms to relate its errors to."""
    tile, model = method.tile, method.tile.model
    size = undriven = zeros(method)
    for j in range(block, model.vectors, model.blocks):
        start = maximum(abs(row_of(method, j)[TERMS + U]), abs(row_of(method, j)[2 * TERMS + U])) * 1e-3
        size, undriven = largest(tile, j, maximum(abs(like(size, tile.y[j])), start), size, undriven)
    floor = floors_of_rates(tile, block, size, undriven)
    tile.watch.peak[block] = maximum(tile.watch.peak[block], where(tile.t[block] == 0.0, method.sizes[block], 0.0))
    for j in range(block, model.vectors, model.blocks):
        row_of(method, j)[UNIT - HEAD] = 1.0 / tolerated(tile, floor, j, abs(like(size, tile.y[j])))


@inline
def _choose(method: Taylor, block: int) -> None:
    """Shorten the step until its last two terms are within the tolerance, and give the model the state at its end."""
    tile, model, order = method.tile, method.tile.model, method.order
    planned, per_tolerance = tile.h[block], 1 / tile.rtol
    squares = worst = lower = zeros(method)
    for j in range(block, model.vectors, model.blocks):
        unit = row_of(method, j)[UNIT - HEAD]
        last = voltage(method, j, order, method.planned[block] * method.reciprocals[order]) * unit * per_tolerance
        before = row_of(method, j)[(order - 1) * TERMS + U] * unit * (_LOWER * per_tolerance)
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
        row, change, slope = row_of(method, j), zeros(method), zeros(method)
        for k in range(order, 0, -1):
            change = change * fraction + row[k * TERMS + U]
            slope = slope * fraction + change
        row[CHANGE - HEAD], row[SLOPE - HEAD] = change * fraction, slope * fraction
        model.u[j] = tile.y[j] + change * fraction


@inline
def _confirm(method: Taylor, block: int) -> None:
    """Accept the step where the slope at its end is the series' own. A term of a higher order may be large."""
    tile, model, size = method.tile, method.tile.model, method.sizes[block]
    h, floor = like(size, tile.h[block]), floors_of_rates(tile, block, size, method.sizes[model.blocks + block])
    squares = worst = zeros(method)
    per_tolerance = method.reciprocals[method.order] / (_SURPRISE * tile.rtol)
    for j in range(block, model.vectors, model.blocks):
        row, rate, unit = (
            row_of(method, j),
            quiet_derivative(model, j),
            1.0 / tolerated(tile, floor, j, abs(model.u[j])),
        )
        row[RATE - HEAD], row[UNIT - HEAD] = rate, unit
        error = (h * rate - row[SLOPE - HEAD]) * unit * per_tolerance
        squares, worst = squares + error * error, maximum(worst, error * error)
    sound, square = tile.accepted[block] > 0.0, error_square(model, squares, worst)
    tile.accepted[block] = accepted = verdict(tile, block, where(sound, square, np.inf))
    if any_of(~accepted):
        shorter = maximum(tile.h[block] * where(sound, 0.4, 0.02), shortest_step(tile, block))
        tile.wanted[block] = where(accepted, tile.wanted[block], shorter)
    for j in range(block, model.vectors, model.blocks):
        tile.y[j] += where(accepted, row_of(method, j)[CHANGE - HEAD], 0.0)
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
        row_of(method, j)[RATE - HEAD] = quiet_derivative(model, j)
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
    raise_orders(method, 1, method.split)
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
        row, change = row_of(method, j), zeros(method)
        for k in range(method.order, 0, -1):
            change = (change + row[k * TERMS + U]) * x
        tile.recorder.states[j] = tile.y[j] + (change - row[CHANGE - HEAD])
    return 0
