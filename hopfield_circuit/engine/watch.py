"""Watching runs for rest, oscillation and divergence, in memory that does not grow with the steps."""

import numpy as np

from hopfield_circuit.engine.codes import DIVERGED, ENDED, OSCILLATING, RESTING, RUNNING, SETTLED
from hopfield_circuit.engine.cpu.elementary import LN2, expm1, rough_log2
from hopfield_circuit.engine.cpu.jit import Leaf, inline
from hopfield_circuit.engine.cpu.simd import Vec, any_of, doubles, maximum, minimum, where
from hopfield_circuit.engine.cpu.structs import call
from hopfield_circuit.engine.equation.model import derivative, lane_max, lane_sum, units
from hopfield_circuit.engine.equation.noise import GOLDEN
from hopfield_circuit.engine.recording import AT_END, measure
from hopfield_circuit.engine.settling import drift, note_path, settling_time
from hopfield_circuit.engine.tile import Tile, Watch

NOISY_STEPS_WATCHED = 64
MAGNIFICATION = 1e100
_FINAL_ZIGZAG = 8
_ZIGZAG = 48  # this many turns in consecutive steps are no accident, even in noise


@inline
def _jitter(tile: Tile, block: int) -> Vec:
    """How far step control alone may shake a state at the edge of stability; 0 with fixed steps."""
    return 10.0 * tile.rtol * tile.watch.scale[block]


@inline
def review(tile: Tile, block: int) -> None:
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
def _note_distance(tile: Tile, block: int, accepted: Vec, move: Vec, lag: Vec) -> None:
    """Estimate how far each run is from rest. `lag` is the largest change times its node's time constant."""
    watch, h = tile.watch, tile.h[block]
    accepted &= tile.arrival[block] >= minimum(watch.still[block], tile.stop[block])
    band, per_step = watch.settle * watch.peak[block], 1.0 / h
    speed, distance = move * per_step, move
    if tile.clocked:
        settled = where(move <= band, minimum(watch.settled[block], tile.t[block]), np.inf)
        watch.settled[block] = where(accepted, settled, watch.settled[block])
    else:
        jitter = _jitter(tile, block)
        note_path(tile, block, accepted, move, jitter)
        # What is left of an exponential decay is its speed over its rate. A rate near 0 may be rounding: cap it.
        rate = _rate_of_decay(watch, block, accepted, speed, tile.t[block] + 0.5 * h)
        # The last step is cut short, so it stands for a usual one.
        wanted = tile.wanted[block] * watch.usual_share
        usual = maximum(h, minimum(wanted, tile.dt[block]) if tile.adaptive else tile.dt[block])
        onward = minimum(speed, drift(tile, block))
        ahead = where(onward * usual > jitter, onward / maximum(rate, 0.01 / usual), 0.0)
        distance = where(move > 0.0, maximum(maximum(move, lag * per_step), ahead), 0.0)
        watch.ahead[block] = where(accepted, maximum(ahead - 0.5 * move, 0.0), watch.ahead[block])
        _note_regrowth(tile, block, accepted, speed / watch.scale[block], distance > band)
    watch.distance[block] = where(accepted, distance, watch.distance[block])
    watch.speed[block] = where(accepted, speed, watch.speed[block])


@inline
def _rate_of_decay(watch: Watch, block: int, accepted: Vec, speed: Vec, t: Vec) -> Vec:
    """Over the last few percent of the time. From one step to the next, step control would shake it."""
    due = accepted & (t - watch.recent_time[block] > 0.02 * (t - watch.still[block]))
    watch.older_speed[block] = older = where(due, watch.recent_speed[block], watch.older_speed[block])
    watch.older_time[block] = then = where(due, watch.recent_time[block], watch.older_time[block])
    watch.recent_speed[block] = where(due, speed, watch.recent_speed[block])
    watch.recent_time[block] = where(due, t, watch.recent_time[block])
    return rough_log2(older / speed) * LN2 / (t - then)


@inline
def _note_regrowth(tile: Tile, block: int, accepted: Vec, speed: Vec, moving: Vec) -> None:
    """A run that slows down near a saddle and speeds up again has magnified its errors by about that factor."""
    watch = tile.watch
    least = where(watch.regrowth[block] > 0.0, minimum(watch.least_speed[block], speed), speed)
    regrowth = maximum(watch.regrowth[block], where(moving & (speed > least), speed / least, 1.0))
    watch.least_speed[block] = where(accepted, least, watch.least_speed[block])
    watch.regrowth[block] = where(accepted, regrowth, watch.regrowth[block])


@inline
def _note_onset(tile: Tile, block: int, turned: Vec, stroke: Vec, visible: Vec) -> None:
    """Count how often in a row the strokes double their pace. Ringing that a source excites gets there at once."""
    watch, t = tile.watch, tile.t[block]
    pace, before = stroke / (t - watch.stroke_began[block]), watch.pace[block]
    rose, fell = turned & (pace > 2.0 * before), turned & (pace < 0.5 * before)
    watch.doublings[block] = where(fell, 0.0, watch.doublings[block] + where(rose & (before > 0.0), 1.0, 0.0))
    watch.pace[block] = where(rose | fell, pace, before)
    watch.stroke_began[block] = where(turned, t, watch.stroke_began[block])
    begun = (watch.doublings[block] >= 3.0) | (watch.since_onset[block] > 0.0)
    watch.since_onset[block] += where(turned & visible & begun, 1.0, 0.0)


@inline
def _note_turns(tile: Tile, block: int, accepted: Vec, travel: Vec, move: Vec) -> None:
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
    visible = stroke > maximum(band, 3 * _jitter(tile, block))
    if watch.wary and any_of(turned):
        _note_onset(tile, block, turned, stroke, visible)
    turned &= free & visible
    if any_of(turned):
        usual, gap = watch.usual_swing[block], t - maximum(watch.turned[block], watch.free[block])
        watch.usual_swing[block] = where(turned, usual + 0.2 * (abs(swing) - usual), usual)
        watch.lull[block] = where(turned, where(abs(swing) < usual, watch.lull[block] + 1.0, 0.0), watch.lull[block])
        watch.last_swing[block] = where(
            turned, maximum(abs(swing), 0.7 * watch.last_swing[block]), watch.last_swing[block]
        )
        watch.longest_gap[block] = where(turned, maximum(gap, 0.7 * watch.longest_gap[block]), watch.longest_gap[block])
        watch.last_stroke[block] = where(turned, stroke, watch.last_stroke[block])
        watch.turned[block] = where(turned, t, watch.turned[block])
        watch.turns[block] += where(turned, 1.0, 0.0)


@inline
def magnify(tile: Tile, block: int) -> bool:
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
def rest(tile: Tile, block: int) -> None:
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
def _coast(tile: Tile, block: int, idle: Vec, close: Vec) -> Vec:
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
def finish(tile: Tile, _: int) -> int:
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
        still, band = watch.still[block] < stop, watch.settle * watch.peak[block]
        # While a signal is changing, only a run that does not move at all can be stuck on a saddle.
        resting = distance <= where(still, band, 1e-9 * watch.scale[block])
        gap = watch.longest_gap[block]
        enough = where(watch.still[block] > watch.free[block], 9.0, 5.0)  # a ramp's own decisions bring turns too
        irregular = (watch.turns[block] >= 16.0) & (watch.lull[block] <= 8.0)  # chaos has its small swings and pauses
        swinging = (watch.turns[block] >= enough) & (
            irregular | (watch.last_swing[block] >= 0.6 * watch.usual_swing[block])
        )
        swinging &= (stop - watch.turned[block] <= where(irregular, 5.0, 2.5) * gap) & (distance > band)
        swinging &= watch.speed[block] * gap >= 0.03 * watch.last_stroke[block]  # or the turns were a transient's
        swinging &= watch.turned[block] - watch.free[block] >= 2.0 * gap  # or one long wait followed a transient
        swinging |= watch.flips[block] >= (_ZIGZAG if model.noisy else _FINAL_ZIGZAG)
        if not tile.clocked:
            swinging |= watch.most_flips[block] >= _ZIGZAG
        tile.status[block] = where(
            status == ENDED, where(swinging, OSCILLATING, where(resting, RESTING, ENDED)), status
        )
        settled, resting = watch.settled[block], tile.status[block] == RESTING
        if not tile.clocked and any_of(resting):  # the rate of decay says nothing of a run that rings
            settled = settling_time(tile, block, where(watch.stroke[block] > 2.0 * band, watch.ahead[block], 0.0))
        watch.settled[block] = where(still, maximum(settled, watch.still[block]), np.nan)
        doubtful |= any_of(resting)
    if doubtful:
        _prove_rest(tile)
    return int(doubtful)


@inline
def _prove_rest(tile: Tile) -> None:
    """A circuit that contracts is stable, and no further from rest than its residual over its rate of contraction."""
    meter, watch = tile.meter, tile.watch
    if tile.drives or not tile.weigh:  # the meter's currents are missing, or count the drives twice
        call(meter.evaluate, meter, 0)
    call(tile.differentiate_meter, meter, 0)
    for block in range(meter.blocks):
        residual = doubles(0.0)
        for j in range(block, meter.vectors, meter.blocks):
            current = meter.coupled[j] + meter.bias[j] - meter.leak[j] * meter.u[j]
            residual = maximum(residual, abs(current) * watch.resistance[j])
        watch.residual[block] = residual = lane_max(meter, residual)
        contraction, status = 1.0 - meter.steepest[block] * watch.reach[block], tile.status[block]
        proved = (contraction > 0.0) & (residual <= contraction * watch.settle * watch.peak[block])
        still = watch.still[block] < tile.stop[block]
        tile.status[block] = where((status == RESTING) & proved, where(still, SETTLED, ENDED), status)
