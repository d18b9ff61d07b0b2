"""Watching runs for rest, oscillation and divergence, in memory that does not grow with the steps."""

from typing import Any

import numpy as np

from hopfield_circuit.engine.codes import DIVERGED, ENDED, OSCILLATING, RESTING, RUNNING, SETTLED
from hopfield_circuit.engine.elementary import LN2, expm1, rough_log2
from hopfield_circuit.engine.jit import Leaf, inline
from hopfield_circuit.engine.model import derivative, lane_max, lane_sum, units
from hopfield_circuit.engine.noise import GOLDEN
from hopfield_circuit.engine.recording import AT_END, measure
from hopfield_circuit.engine.simd import any_of, doubles, maximum, minimum, where
from hopfield_circuit.engine.structs import call

NOISY_STEPS_WATCHED = 64
MAGNIFICATION = 1e100
_FINAL_ZIGZAG = 8
_ZIGZAG = 48  # this many turns in consecutive steps are no accident, even in noise


@inline
def _jitter(tile: Any, block: int) -> Any:
    """How far step control alone may shake a state at the edge of stability; 0 with fixed steps."""
    return 10.0 * tile.rtol * tile.watch.scale[block]


@inline
def review(tile: Any, block: int) -> None:
    """Undo the step where it was not accepted, and elsewhere take note of the motion."""
    model, watch, accepted = tile.model, tile.watch, tile.accepted[block] > 0.0
    scale = move = lag = travel = doubles(0.0)
    for j in range(block, model.vectors, model.blocks):
        y = where(accepted, tile.y[j], tile.before[j])
        change = y - tile.before[j]
        tile.y[j] = tile.before[j] = y
        scale, move = maximum(scale, abs(y)), maximum(move, abs(change))
        lag = maximum(lag, abs(change) * watch.time_constant[j])
        unit = (units(model, j) + 1) * GOLDEN
        travel += change * doubles(unit * unit)  # along a fixed direction that favours no pattern
    scale, move, travel = lane_max(model, scale), lane_max(model, move), lane_sum(model, travel)
    lost = ~((scale < tile.ceiling) & (abs(travel) < np.inf))
    tile.status[block] = where(accepted & lost, DIVERGED, tile.status[block])
    watch.scale[block], watch.peak[block] = scale, maximum(watch.peak[block], scale)
    _note_turns(tile, block, accepted, travel, move)
    if any_of(tile.arrival[block] >= minimum(watch.still[block], tile.stop[block])):
        _note_distance(tile, block, accepted, move, lane_max(model, lag))


@inline
def _note_distance(tile: Any, block: int, accepted: Any, move: Any, lag: Any) -> None:
    """Estimate how far each run is from rest. `lag` is the largest change times its node's time constant."""
    watch, h = tile.watch, tile.h[block]
    accepted &= tile.arrival[block] >= minimum(watch.still[block], tile.stop[block])
    band, per_step = watch.settle * watch.peak[block], 1.0 / h
    _note_anchor(tile, block, accepted, band)
    speed, middle = move * per_step, tile.t[block] + 0.5 * h
    distance, gap = move, middle - watch.middle[block]
    settled = tile.t[block]
    if not tile.clocked:
        # What is left of an exponential decay is its speed over its rate. A rate near 0 may be rounding: cap it.
        rate = rough_log2(watch.speed[block] / speed) * LN2 / gap
        ahead = where(move > _jitter(tile, block), move / maximum(rate * h, 0.01), 0.0)
        distance = maximum(maximum(move, lag * per_step), ahead)
        distance = where(move > 0.0, distance, 0.0)
        before = watch.distance[block]
        share = rough_log2(before / band) / rough_log2(before / distance)
        settled = where(before < np.inf, watch.middle[block] + gap * minimum(maximum(doubles(share), 0.0), 1.0), 0.0)
    settled = where(watch.settled[block] < np.inf, watch.settled[block], settled)
    watch.settled[block] = where(accepted, where(distance <= band, settled, np.inf), watch.settled[block])
    watch.distance[block] = where(accepted, distance, watch.distance[block])
    watch.speed[block] = where(accepted, speed, watch.speed[block])
    watch.middle[block] = where(accepted, middle, watch.middle[block])


@inline
def _note_anchor(tile: Any, block: int, accepted: Any, band: Any) -> None:
    """A second bound on the settling time, which holds where ringing or step control misleads the estimate."""
    model, watch, gap = tile.model, tile.watch, doubles(0.0)
    for j in range(block, model.vectors, model.blocks):
        gap = maximum(gap, abs(tile.y[j] - watch.anchor[j]))
    strayed = accepted & ((lane_max(model, gap) > band) | (watch.anchored[block] == 0.0))
    if any_of(strayed):
        watch.anchored[block] = where(strayed, tile.arrival[block], watch.anchored[block])
        for j in range(block, model.vectors, model.blocks):
            watch.anchor[j] = where(strayed, tile.y[j], watch.anchor[j])


@inline
def _note_turns(tile: Any, block: int, accepted: Any, travel: Any, move: Any) -> None:
    watch, t = tile.watch, tile.t[block]
    swing, free = watch.swing[block], tile.t[block] >= watch.free[block]
    turned = travel * swing < 0.0
    watch.swing[block] = where(turned, travel, swing + travel)
    band, stroke = watch.settle * watch.peak[block], watch.stroke[block]
    watch.stroke[block] = where(turned, move, stroke + move)
    if not tile.adaptive:
        zigzag = turned & (move > 0.1 * band) & (abs(travel) > 0.5 * abs(swing))
        if tile.clocked:
            zigzag &= free
        watch.flips[block] = where(accepted, where(zigzag, watch.flips[block] + 1.0, 0.0), watch.flips[block])
        watch.most_flips[block] = maximum(watch.most_flips[block], watch.flips[block])
    turned &= free & (stroke > maximum(band, 3 * _jitter(tile, block)))
    if any_of(turned):
        usual, gap = watch.usual_swing[block], t - maximum(watch.turned[block], watch.free[block])
        watch.usual_swing[block] = where(turned, usual + 0.2 * (abs(swing) - usual), usual)
        watch.last_swing[block] = where(
            turned, maximum(abs(swing), 0.7 * watch.last_swing[block]), watch.last_swing[block]
        )
        watch.longest_gap[block] = where(turned, maximum(gap, 0.7 * watch.longest_gap[block]), watch.longest_gap[block])
        watch.last_stroke[block] = where(turned, stroke, watch.last_stroke[block])
        watch.turned[block] = where(turned, t, watch.turned[block])
        watch.turns[block] += where(turned, 1.0, 0.0)


@inline
def magnify(tile: Any, block: int) -> bool:
    """Keep a vanishing state from underflowing. So near to 0 the circuit is linear, and scale changes nothing."""
    watch, scale = tile.watch, tile.watch.scale[block]
    up = (scale < MAGNIFICATION**-2) & (scale > 0.0)
    down = (scale > 1e10 / MAGNIFICATION) & (watch.magnified[block] > 0.0)
    if not any_of(up | down):
        return False
    factor = where(up, MAGNIFICATION, where(down, 1 / MAGNIFICATION, 1.0))
    watch.magnified[block] += where(up, 1.0, where(down, -1.0, 0.0))
    for j in range(block, tile.model.vectors, tile.model.blocks):
        tile.y[j] = tile.before[j] = tile.y[j] * factor
    # A state that has shrunk out of the range of doubles while nothing changed has no growing mode, and ends as 0.
    faded = where(down, 0.0, watch.faded[block] + where(up & (tile.t[block] >= watch.still[block]), 1.0, 0.0))
    watch.faded[block], status = faded, tile.status[block]
    tile.status[block] = where((faded >= 3.0) & (status == RUNNING), ENDED, status)
    return True


@inline
def rest(tile: Any, block: int) -> None:
    """End the runs that have reached their stop, and those that provably have nothing more to do."""
    model, watch = tile.model, tile.watch
    status, t = tile.status[block], tile.t[block]
    status = where((status == RUNNING) & (t >= tile.stop[block]), ENDED, status)
    idle = (status == RUNNING) & (tile.accepted[block] > 0.0) & (t - tile.h[block] >= watch.still[block])
    if tile.adaptive:
        close = tile.rtol * maximum(4.0 * watch.scale[block], 0.01 * watch.peak[block])
        idle &= (watch.speed[block] * tile.h[block] <= close) & (watch.distance[block] <= 100.0 * close)
        if any_of(idle):
            call(tile.differentiate, model, 0)
            idle &= model.steepest[block] * watch.reach[block] < 0.5
        if any_of(idle):
            idle &= _coast(tile, block, idle, close)
    else:
        idle &= (watch.speed[block] == 0.0) & (tile.h[block] == tile.dt[block])
    tile.status[block] = where(idle, ENDED, status)


@inline
def _coast(tile: Any, block: int, idle: Any, close: Any) -> Any:
    """Where every node is `close` to its target, take one exact step to the stop. The model is still at ``y``."""
    model, gap = tile.model, doubles(0.0)
    for j in range(block, model.vectors, model.blocks):
        gap = maximum(gap, abs(derivative(model, j)) * tile.watch.time_constant[j])
    idle &= lane_max(model, gap) <= close
    if any_of(idle):
        left = tile.stop[block] - tile.t[block]
        for j in range(block, model.vectors, model.blocks):
            rate = maximum(doubles(model.leak[j] * model.elastance[j]), 1e-9 / left)
            y = tile.y[j] - derivative(model, j) * expm1(-rate * left) / rate
            tile.y[j] = tile.before[j] = where(idle, y, tile.y[j])
    return idle


@Leaf
def finish(tile: Any, _: int) -> int:
    """Leave each run's final values in the meter, and say how it ended. Returns whether it has slopes too."""
    model, meter, watch = tile.model, tile.meter, tile.watch
    for block in range(model.blocks):
        while any_of(watch.magnified[block] > 0.0):
            factor = where(watch.magnified[block] > 0.0, 1 / MAGNIFICATION, 1.0)
            watch.magnified[block] = maximum(watch.magnified[block] - 1.0, 0.0)
            for j in range(block, model.vectors, model.blocks):
                tile.y[j] *= factor
        ended = tile.status[block] == ENDED
        tile.accepted[block] = ended
        tile.t[block] = tile.arrival[block] = where(ended, tile.stop[block], tile.t[block])
    if tile.recorder.samples:
        call(tile.recorder.record, tile, AT_END)
    for block in range(model.blocks):
        meter.signals.t[block] = tile.t[block]
    for j in range(model.vectors):
        meter.u[j] = tile.y[j]
    measure(tile, meter, tile.weigh)

    doubtful = False
    for block in range(model.blocks):
        status, stop, distance = tile.status[block], tile.stop[block], watch.distance[block]
        still = watch.still[block] < stop
        # While a signal is changing, only a run that does not move at all can be stuck on a saddle.
        resting = distance <= where(still, watch.settle * watch.peak[block], 1e-9 * watch.scale[block])
        gap = watch.longest_gap[block]
        enough = where(watch.still[block] > watch.free[block], 9.0, 5.0)  # a ramp's own decisions bring turns too
        swinging = (watch.turns[block] >= enough) & (watch.last_swing[block] >= 0.6 * watch.usual_swing[block])
        swinging &= (stop - watch.turned[block] <= 2.5 * gap) & (distance > watch.settle * watch.peak[block])
        swinging &= watch.speed[block] * gap >= 0.03 * watch.last_stroke[block]  # or the turns were a transient's
        swinging &= watch.turned[block] - watch.free[block] >= 2.0 * gap  # or one long wait followed a transient
        swinging |= watch.flips[block] >= (_ZIGZAG if model.noisy else _FINAL_ZIGZAG)
        if not tile.clocked:
            swinging |= watch.most_flips[block] >= _ZIGZAG
        tile.status[block] = where(
            status == ENDED, where(swinging, OSCILLATING, where(resting, RESTING, ENDED)), status
        )
        settled = minimum(watch.settled[block], watch.anchored[block])
        watch.settled[block] = where(still, maximum(settled, watch.still[block]), np.nan)
        doubtful |= any_of(tile.status[block] == RESTING)
    if doubtful:
        call(tile.differentiate_meter, meter, 0)
        for block in range(model.blocks):
            stable = (tile.status[block] == RESTING) & (meter.steepest[block] * watch.reach[block] < 1.0)
            tile.status[block] = where(
                stable, where(watch.still[block] < tile.stop[block], SETTLED, ENDED), tile.status[block]
            )
    return int(doubtful)
