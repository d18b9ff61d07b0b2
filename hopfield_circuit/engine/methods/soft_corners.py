"""Solving a backward Euler step in which Newton's method is lost among the corners of clipping curves.

As SPICE steps its `gmin`, the corners are made soft and then sharpened again. An amplifier's input is split as
``x = clipped - under + over``, and its two ideal diodes get the law

    under (clipped - low) = over (high - clipped) = softness

which is the sharp curve at a softness of 0. Each iteration is one Newton step on the circuit's equations and these laws
together, with a softness that falls by Mehrotra's rule, and stops short of reversing a diode. That is an interior-point
iteration, and suits any circuit whose couplings are passive. A step stands only if the sharp circuit's equation holds.
"""

import numpy as np

from hopfield_circuit.engine.cpu.jit import Leaf, inline
from hopfield_circuit.engine.cpu.simd import Vec, any_of, doubles, maximum, minimum, sqrt, where
from hopfield_circuit.engine.cpu.structs import DoubleVectors, Field, call
from hopfield_circuit.engine.equation.model import current, lane_max, lane_sum, multiply, total_gain
from hopfield_circuit.engine.methods.implicit import Implicit, misfit
from hopfield_circuit.engine.methods.linear import linearize

_USUAL, _ITERATIONS = 50, 120
_SLACK = 1e4  # times the currents' rounding, for a step so ill-conditioned that the usual iterations do not reach that
_SHORT_OF_REVERSAL = 0.995
_TRUSTED = 0.3  # the curvature of a step that a diode cuts shorter than this is mostly beyond reach, and counts less
_SHARP = 1e-40  # of the first softness: a corner is then narrower than rounding
_CRAWL, _MOST_CRAWLS = 0.01, 10.0  # a share of a Newton step, and how many shorter ones end the attempt


class Softening(Implicit):
    """Each output is ``swing (straight x + bent clipped)``. A missing diode has a gap of 1 and no voltage."""

    straight: Field
    bent: Field
    annealed: Field  # 1 or 0
    gain: DoubleVectors  # with the schedule's
    u: DoubleVectors  # of the instantaneous units too
    clipped: DoubleVectors
    under: DoubleVectors
    over: DoubleVectors
    low_gap: DoubleVectors  # clipped - low, which falls far below the rounding of either
    high_gap: DoubleVectors
    # The changes that the last Newton step asks for. That of u is the solver's x.
    new_clipped: DoubleVectors
    new_under: DoubleVectors
    new_over: DoubleVectors


@inline
def _input(method: Softening, j: int) -> Vec:
    return method.gain[j] * (method.u[j] - method.tile.model.offset[j])


@inline
def _varies(method: Softening, j: int) -> Vec:
    model = method.tile.model
    return (method.bent[j] != 0.0) & (model.low[j] < model.high[j]) & (method.gain[j] != 0.0)


@inline
def _slope(method: Softening, j: int) -> Vec:
    """Of `clipped` against x."""
    stiffness = 1.0 + method.under[j] / method.low_gap[j] + method.over[j] / method.high_gap[j]
    return where(_varies(method, j), 1.0 / stiffness, 0.0)


@inline
def _place(method: Softening, j: int, otherwise: Vec) -> None:
    """Give the node the voltage that the parts of its amplifier's input add up to."""
    x = method.clipped[j] - method.under[j] + method.over[j]
    method.u[j] = where(_varies(method, j), x / method.gain[j] + method.tile.model.offset[j], otherwise)


@inline
def _start(method: Softening) -> Vec:
    """Make the corners as wide as the state may be wrong, and count the diodes."""
    model, solver = method.tile.model, method.solver
    linearize(solver, 1.0)
    pull = size = diodes = doubles(0.0)
    for j in range(model.vectors):
        method.u[j] = model.u[j]
        method.gain[j] = where(method.annealed[j] > 0.0, total_gain(model, j, 1), model.gain[j])
        volts = (current(model, j) - model.leak[j] * model.u[j]) * solver.row_scale[j] / solver.diagonal[j]
        pull = maximum(pull, where(solver.diagonal[j] > 0.0, abs(method.gain[j] * volts), 0.0))
        size = maximum(size, abs(_input(method, j)))
    pull = lane_max(model, pull)
    width = sqrt(pull * maximum(pull, lane_max(model, size)))
    for j in range(model.vectors):
        x, low, high, varies = _input(method, j), model.low[j], model.high[j], _varies(method, j)
        below, above = varies & (low > -np.inf), varies & (high < np.inf)
        inset = where(varies, minimum(width, 0.5 * (high - low)), 0.0)
        method.clipped[j] = clipped = minimum(maximum(x, low + inset), high - inset)
        method.low_gap[j] = where(below, maximum(clipped - low, inset), 1.0)
        method.high_gap[j] = where(above, maximum(high - clipped, inset), 1.0)
        method.under[j] = where(below, width * width / method.low_gap[j] + maximum(low - x, 0.0), 0.0)
        method.over[j] = where(above, width * width / method.high_gap[j] + maximum(x - high, 0.0), 0.0)
        _place(method, j, method.u[j])
        diodes += where(below, 1.0, 0.0) + where(above, 1.0, 0.0)
    return maximum(lane_sum(model, diodes), 1.0)


@inline
def _factor(method: Softening) -> None:
    model, solver = method.tile.model, method.solver
    for j in range(model.vectors):
        slope = method.straight[j] + method.bent[j] * _slope(method, j)
        solver.factors[1 + j] = model.swing[j] * method.gain[j] * slope
        method.new_clipped[j] = method.new_under[j] = method.new_over[j] = 0.0
    call(solver.factor, solver, 0)


@inline
def _aim(method: Softening, softness: Vec, trust: Vec) -> Vec:
    """Newton's step to this `softness`, less `trust` times the last one's curvature.

    Returns the share of it that would reverse a diode.
    """
    tile, model, solver = method.tile, method.tile.model, method.solver
    for j in range(model.vectors):
        under, over, move = method.under[j], method.over[j], trust * method.new_clipped[j]
        less = where(under > 0.0, (softness - method.new_under[j] * move) / method.low_gap[j] - under, 0.0)
        more = where(over > 0.0, (softness + method.new_over[j] * move) / method.high_gap[j] - over, 0.0)
        method.new_under[j], method.new_over[j] = less, more
        method.new_clipped[j] = move = _slope(method, j) * (less - more)
        output = method.straight[j] * _input(method, j) + method.bent[j] * (method.clipped[j] + move)
        model.u[j], model.v[j], model.coupled[j] = method.u[j], model.swing[j] * output, 0.0
    multiply(model, 0, model.first_product[model.stages])
    for j in range(model.vectors):
        behind = where(model.elastance[j] > 0.0, tile.before[j] - method.u[j], 0.0)
        solver.x[j] = behind + solver.row_scale[j] * (current(model, j) - model.leak[j] * method.u[j])
    call(solver.solve, solver, 0)
    haste = total = doubles(0.0)
    for j in range(model.vectors):
        under, over = method.under[j], method.over[j]
        method.new_clipped[j] = move = method.new_clipped[j] + _slope(method, j) * method.gain[j] * solver.x[j]
        closing, opening = -move / method.low_gap[j], move / method.high_gap[j]
        method.new_under[j] += under * closing
        method.new_over[j] += over * opening
        haste = maximum(haste, where(under > 0.0, maximum(closing, -method.new_under[j] / under), 0.0))
        haste = maximum(haste, where(over > 0.0, maximum(opening, -method.new_over[j] / over), 0.0))
        total += abs(solver.x[j])
    return where(lane_sum(model, total) < np.inf, 1.0 / lane_max(model, haste), 0.0)


@inline
def _softness(method: Softening, share: Vec) -> Vec:
    """The sum over the diodes, after this `share` of Newton's step."""
    total = doubles(0.0)
    for j in range(method.tile.model.vectors):
        move = share * method.new_clipped[j]
        total += (method.under[j] + share * method.new_under[j]) * (method.low_gap[j] + move)
        total += (method.over[j] + share * method.new_over[j]) * (method.high_gap[j] - move)
    return lane_sum(method.tile.model, total)


@inline
def _move(method: Softening, share: Vec, working: Vec) -> None:
    tile, model = method.tile, method.tile.model
    for j in range(model.vectors):
        move, below, above = share * method.new_clipped[j], method.under[j] > 0.0, method.over[j] > 0.0
        clipped = method.clipped[j] + move
        method.under[j] += share * method.new_under[j]
        method.over[j] += share * method.new_over[j]
        method.low_gap[j] = low = method.low_gap[j] + where(below, move, 0.0)
        method.high_gap[j] = high = method.high_gap[j] - where(above, move, 0.0)
        # Near a limit the gap is the more exact, and the rounding of the first, wide moves must not part the two.
        below &= (low < maximum(method.under[j], abs(clipped))) & (~above | (low < high))
        above &= high < maximum(method.over[j], abs(clipped))
        method.clipped[j] = where(below, model.low[j] + low, where(above, model.high[j] - high, clipped))
        _place(method, j, method.u[j] + share * method.solver.x[j])
        tile.y[j] = where(working & (model.elastance[j] > 0.0), method.u[j], tile.y[j])


@Leaf
def soften(method: Softening, _: int) -> int:
    """Take the step of the `unsolved` lanes anew."""
    tile = method.tile
    given = unsolved = working = method.unsolved[0] > 0.0
    diodes, crawls, widest, last = doubles(1.0), doubles(0.0), doubles(0.0), doubles(np.inf)
    for j in range(tile.model.vectors):
        tile.y[j] = where(unsolved, tile.before[j], tile.y[j])
    for iteration in range(_ITERATIONS + 1):
        miss, rounding, scale = misfit(method)
        allowed = rounding * _SLACK ** (max(iteration - _USUAL, 0) / (_ITERATIONS - _USUAL)) + tile.rtol * scale
        unsolved = given & ~(miss <= _SLACK * rounding + tile.rtol * scale)
        # The last digits come at two an iteration, and no later step would look for them.
        working &= (~(miss <= allowed) | ((miss > 0.01 * allowed) & (miss < 0.3 * last))) & (crawls < _MOST_CRAWLS)
        if iteration == _ITERATIONS or not any_of(working):
            break
        if not iteration:
            diodes = _start(method)
        _factor(method)
        share, softness, last = doubles(0.0), doubles(0.0), miss
        for predicting in (True, False):
            share = _aim(method, softness, minimum(share / _TRUSTED, 1.0))
            if predicting:
                now = _softness(method, doubles(0.0))
                fall = where(now > 0.0, _softness(method, minimum(share, 1.0)) / now, 0.0)
                softness, widest = fall * fall * fall * now / diodes, maximum(widest, now)
                working &= now >= _SHARP * widest
        working &= share > 0.0
        crawls += where(share < _CRAWL, 1.0, 0.0)
        _move(method, minimum(_SHORT_OF_REVERSAL * share, 1.0), working)
    method.unsolved[0] = unsolved
    return 0
