"""Adams' method: predict, evaluate, correct and evaluate again, with a step and an order for each lane.

A step costs two evaluations at any order. The past is kept as Krogh's modified divided differences of ``du/dt``:
row r is the r-th divided difference times the distances from the end of the present step to the r latest times.
So any step may follow any other, and a change of step only scales the rows. A predictor of order k sums k rows.
"""

from typing import Annotated, Any

import numpy as np

from hopfield_circuit.engine.codes import DIVERGED, RUNNING
from hopfield_circuit.engine.control import (
    error_square,
    floors_of_rates,
    largest,
    note_stiffness,
    propose,
    slow,
    tolerated,
    verdict,
)
from hopfield_circuit.engine.cpu.elementary import LN2, exp, rough_log2
from hopfield_circuit.engine.cpu.jit import Leaf, inline
from hopfield_circuit.engine.cpu.memory import Pointer, registers
from hopfield_circuit.engine.cpu.simd import (
    Vec,
    any_of,
    doubles,
    is_single,
    like,
    maximum,
    minimum,
    singles,
    where,
    words,
)
from hopfield_circuit.engine.cpu.structs import Function, Lanes, RealVectors, call, zeros
from hopfield_circuit.engine.equation.model import lane_max, lane_sum, nudge, quiet_derivative
from hopfield_circuit.engine.equation.signals import GAIN
from hopfield_circuit.engine.tile import STALE, TILE, Stepper, evaluate_at, evaluate_state

ROWS = 8  # and so the highest order of the predictor
_AIM = 0.2  # of the tolerance
_YOUTH, _REVIEW = 16, 8  # the order is reconsidered in each of the first steps, and then once in so many


class Adams(Stepper):
    tile: Annotated[Any, TILE]
    evaluate_again: Function  # at the same time, and at a state that has hardly changed
    differences: RealVectors  # (blocks, vectors of a block, ROWS)
    rate: RealVectors  # du/dt at the predicted state
    rise: RealVectors  # its predicted mean over the step
    defect: RealVectors  # its predicted value at the step's end; once that is evaluated, by how much it was off
    spans: RealVectors  # (blocks, ROWS): from each past time to the step's end, in steps
    shares: RealVectors  # their reciprocals
    integrals: RealVectors  # (blocks, ROWS): the weight in the step of each row after the first
    order: Lanes  # of the present step's predictor
    next_order: Lanes
    known: Lanes  # how many rows mean something; 0 before the first step
    age: Lanes  # steps tried since the past was last forgotten
    length: Lanes  # of the step that the rows are scaled for
    surprises: Lanes  # the sum of their magnitudes
    lag: Lanes  # by what share of the first correction a second one would move the state
    era: Lanes  # changes when the past stops being a guide
    largest: Lanes  # predicted voltage
    largest_undriven: Lanes


@inline
def _first_row(method: Adams, block: int) -> int:
    return block * method.tile.model.n * ROWS


@inline
def _restart(method: Adams, block: int) -> None:
    """Forget the past of each lane that has just begun, passed a corner or been magnified."""
    tile, model = method.tile, method.tile.model
    era = 1.0 + tile.passed[block] + 0.5**20 * tile.watch.magnified[block]
    anew, method.era[block] = era != method.era[block], era
    method.known[block], method.age[block] = where(anew, 0.0, method.known[block]), where(anew, 0.0, method.age[block])
    method.next_order[block] = where(anew, 1.0, method.next_order[block])
    method.length[block] = where(anew, tile.h[block], method.length[block])
    for k in range(block * ROWS, (block + 1) * ROWS):
        method.spans[k], method.shares[k] = where(anew, 1.0, method.spans[k]), where(anew, 1.0, method.shares[k])
    begin = _first_row(method, block)
    for k in range(begin, begin + model.vectors // model.blocks * ROWS):
        method.differences[k] = where(anew, 0.0, method.differences[k])


@inline
def _integrate(method: Adams, block: int, x: Vec, weights: Pointer, place: int) -> None:
    """The weights of the rows after the first in the state at the fraction `x` of the step. The first has `x`."""
    moments = registers(x)
    for q in range(ROWS + 1):
        moments[q] = 1 / (q + 1)
    for r in range(ROWS):
        share = method.shares[block * ROWS + r]
        kept, lost = share * (x - 1.0) + 1.0, share * x
        for q in range(ROWS):
            moments[q] = moments[q] * kept - moments[q + 1] * lost
        weights[place + r] = moments[0] * x


@inline
def _weight(weights: Pointer, place: int, row: Vec) -> Vec:
    """What `_integrate` found for each lane's `row` over a whole step."""
    weight = like(row, 1.0)
    for r in range(ROWS):
        weight = where(row == r + 1, weights[place + r], weight)
    return weight


@inline
def _rescale(method: Adams, block: int, moved: Vec, factors: Pointer) -> None:
    """Bring the coefficients up to this step, and find by what `factors` the rows must be scaled."""
    h, place, one = method.tile.h[block], block * ROWS, like(zeros(method), 1.0)
    known = minimum(method.known[block] + where(moved, 1.0, 0.0), method.order[block] + 1.0)
    growth = like(one, h / method.length[block])
    method.known[block], method.length[block] = known, h
    factor, earlier, shrinkage = one, zeros(method), one / growth
    for r in range(ROWS):
        old, factors[r] = method.spans[place + r], factor
        span = where(moved, earlier, old - 1.0) * shrinkage + 1.0
        factor = where(like(one, known) > r + 1, factor * (span * growth * method.shares[place + r]), 0.0)
        method.spans[place + r], method.shares[place + r], earlier = span, one / span, old
    _integrate(method, block, one, method.integrals, place)


@inline
def _predict(method: Adams, block: int) -> None:
    """Take the last step into the differences where it was accepted, scale them for this one, and sum them."""
    tile, model, table = method.tile, method.tile.model, method.differences
    begun = method.known[block] > 0.0
    moved, method.order[block] = (tile.accepted[block] > 0.0) | ~begun, method.next_order[block]
    order, h = like(zeros(method), method.order[block]), like(zeros(method), tile.h[block])
    k = _first_row(method, block)
    factors, weights, used = registers(h), registers(h), registers(h)
    _rescale(method, block, moved, factors)
    for r in range(1, ROWS):
        weights[r], used[r] = where(order > r, method.integrals[block * ROWS + r - 1], 0.0), order > r
    size = undriven = change = zeros(method)
    for j in range(block, model.vectors, model.blocks):
        new, old = quiet_derivative(model, j), table[k]
        change += abs(new - method.rate[j])
        table[k] = latest = where(moved, new, old)
        rise = slope = zeros(method)
        for r in range(1, ROWS):
            new, old = new - old, table[k + r]
            table[k + r] = row = where(moved, new, old) * factors[r]
            rise, slope = rise + row * weights[r], slope + row * used[r]
        method.rise[j], method.defect[j], k = latest + rise, latest + slope, k + ROWS
        model.u[j] = u = like(h, tile.y[j]) + (latest + rise) * h
        size, undriven = largest(tile, j, u, size, undriven)
    method.largest[block], method.largest_undriven[block] = lane_max(model, size), undriven
    lag = lane_sum(model, change) / like(h, method.surprises[block])
    method.lag[block] = where(begun, where(moved, where(lag < 1.0, lag, 1.0), method.lag[block]), 0.0)


@inline
def _relative(method: Adams, floor: Vec, j: int, per_tolerance: Vec) -> Vec:
    """What turns a difference in vector `j` into an error in units of the tolerance."""
    scale = tolerated(method.tile, floor, j, abs(method.tile.model.u[j]))
    return minimum(per_tolerance / scale, 1e37 if is_single(scale) else 1e305)


@inline
def _error_constant(method: Adams, block: int, order: Vec) -> Vec:
    """Its square. One part is the gap between two correctors, and one what a second correction would change."""
    lower, upper = _weight(method.integrals, block * ROWS, order - 1.0), _weight(method.integrals, block * ROWS, order)
    second = upper * like(order, method.lag[block])
    return (upper - lower) * (upper - lower) + second * second


@inline
def _room(method: Adams, block: int, order: Vec, norm: Vec) -> Vec:
    """The logarithm of the factor by which a step could grow, if at this order its surprises have this `norm`."""
    square = norm * _error_constant(method, block, order)
    return where(square < 1e30, rough_log2(square * _AIM**-2 + 1e-30), 100.0) * (-LN2 / 2) / (singles(order) + 1.0)


@inline
def _other_orders(method: Adams, block: int, floor: Vec, per_tolerance: Vec) -> Vec:
    """The sums of squares of the surprises that the orders below and above would have had, and of the third row."""
    model, table, k = method.tile.model, method.differences, _first_row(method, block)
    order, is_last = like(per_tolerance, method.order[block]), registers(per_tolerance)
    for r in range(ROWS):
        is_last[r] = order == r + 1
    below = above = third = zeros(method)
    for j in range(block, model.vectors, model.blocks):
        lower, higher = method.defect[j] + table[k] * is_last[0], method.defect[j]
        for r in range(1, ROWS):
            lower, higher = lower + table[k + r] * is_last[r], higher - table[k + r] * is_last[r - 1]
        unit = _relative(method, floor, j, per_tolerance)
        lower, higher, row, k = lower * unit, higher * unit, table[k + 3] * unit, k + ROWS
        below, above, third = below + lower * lower, above + higher * higher, third + row * row
    return lane_sum(model, below), lane_sum(model, above), lane_sum(model, third)


@inline
def _choose_order(method: Adams, block: int, due: Vec, accepted: Vec, norm: Vec, others: Any, room: Vec) -> Vec:
    """Move to a neighbouring order where that allows a longer step, and return the `_room` at the order chosen."""
    order, untried = like(norm, method.order[block]), method.known[block] == method.order[block]
    below, above = _room(method, block, order - 1.0, others[0]), _room(method, block, order + 1.0, others[1])
    # While the state really moves, a higher order is more accurate than its estimate says. Near rest the rows hold
    # only a zigzag at the edge of stability, and a lower order has that edge further out.
    favour = where(others[2] > 100.0 * norm, like(room, 0.1), 0.0)
    falls = due & (order > 1.0) & (below > room + favour)
    room = where(falls, below, room)
    rises = due & accepted & (order < ROWS) & where(untried, ~falls, above > room - favour)
    method.next_order[block] = where(rises, order + 1.0, where(falls, order - 1.0, order))
    return where(rises & ~untried, above, room)


@inline
def _judge(method: Adams, block: int) -> None:
    """Accept or reject each lane's step, and choose its next step and order."""
    tile, model, h, size = method.tile, method.tile.model, method.tile.h[block], method.largest[block]
    order, per_tolerance = like(zeros(method), method.order[block]), like(zeros(method), h / tile.rtol)
    floor = floors_of_rates(tile, block, size, method.largest_undriven[block])
    squares = worst = total = zeros(method)
    for j in range(block, model.vectors, model.blocks):
        method.rate[j] = rate = quiet_derivative(model, j)
        method.defect[j] = defect = rate - method.defect[j]
        error = defect * _relative(method, floor, j, per_tolerance)
        squares, worst, total = squares + error * error, maximum(worst, error * error), total + abs(defect)
    method.surprises[block] = total = lane_sum(model, total)
    # A run that leaves 0 from rest has nothing to relate its first error to, so that step is simply very short.
    first, norm = method.known[block] == 1.0, like(order, error_square(model, squares, worst))
    norm = where(first & (size == 0.0) & (h <= 1e-10 * tile.dt[block]), 0.0, norm)
    accepted = verdict(tile, block, norm * _error_constant(method, block, order))
    room, young = _room(method, block, order, norm), method.age[block] < _YOUTH

    due = (young & (order < ROWS)) | (words(method.age[block]) & (_REVIEW - 1) == 0)
    if any_of(due & (tile.status[block] == RUNNING)):
        below, above, third = _other_orders(method, block, floor, per_tolerance)
        alike = norm / (lane_sum(model, squares) + 1e-30)
        room = _choose_order(method, block, due, accepted, norm, (alike * below, alike * above, alike * third), room)
    factor = maximum(doubles(exp(room)), where(first, 1e-4, 0.2))
    propose(tile, block, accepted, minimum(factor, where(accepted, where(young, 4.0, 2.0), 0.9)))
    method.age[block] += 1.0

    tile.watch.peak[block] = where(accepted, maximum(tile.watch.peak[block], size), tile.watch.peak[block])
    tile.status[block] = where(accepted & ~((size < tile.ceiling) & (total < np.inf)), DIVERGED, tile.status[block])
    suspects = slow(tile, block)
    if any_of(suspects):  # the lag is the step, times the corrector's weight, times the fastest rate of decay
        limited = method.lag[block] > 0.5 * _weight(method.integrals, block * ROWS, order)
        note_stiffness(tile, block, suspects, limited & (order < 6.0))


@inline
def _correct(method: Adams, block: int) -> None:
    tile, model, accepted, h = method.tile, method.tile.model, method.tile.accepted[block] > 0.0, method.tile.h[block]
    weight = _weight(method.integrals, block * ROWS, like(zeros(method), method.order[block]))
    level = model.levels[GAIN * model.blocks + block] * like(weight, h)
    for j in range(block, model.vectors, model.blocks):
        rise, correction = method.rise[j], method.defect[j] * weight
        model.u[j] = tile.y[j] = tile.y[j] + h * where(accepted, rise + correction, 0.0)
        if model.smooth:
            nudge(model, j, level, correction)


@Leaf
def step(method: Adams, flags: int) -> int:
    tile, model = method.tile, method.tile.model
    if flags & STALE:
        evaluate_state(tile, 0.0)
    for block in range(model.blocks):
        if flags & STALE:
            _restart(method, block)
        _predict(method, block)
    evaluate_at(tile, 1.0)
    for block in range(model.blocks):
        _judge(method, block)
        _correct(method, block)
    call(method.evaluate_again, model, 0)
    return 0


@Leaf
def between(method: Adams, block: int) -> int:
    """Dense output, back from the step's end along the corrector's polynomial."""
    tile, model, table = method.tile, method.tile.model, method.differences
    order, h, k = like(zeros(method), method.order[block]), tile.h[block], _first_row(method, block)
    x, weights = like(order, tile.fraction[block]), registers(order)
    _integrate(method, block, x, weights, 0)
    for r in range(ROWS):
        weights[r] -= method.integrals[block * ROWS + r]
    last = _weight(weights, 0, order)
    for r in range(1, ROWS):
        weights[r - 1] = where(order > r, weights[r - 1], 0.0)
    for j in range(block, model.vectors, model.blocks):
        rise = method.defect[j] * last
        for r in range(1, ROWS):
            rise += table[k + r] * weights[r - 1]
        tile.recorder.states[j], k = tile.y[j] + h * (rise + table[k] * (x - 1.0)), k + ROWS
    return 0
