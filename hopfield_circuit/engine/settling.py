"""The settling time: when a run was last outside the band around a state of rest that is known only at its end.

So each run keeps its last few checkpoints, as hops back from the latest one, and is measured against them afterwards.
"""

import numpy as np

from hopfield_circuit.engine.cpu.elementary import rough_log2
from hopfield_circuit.engine.cpu.jit import inline
from hopfield_circuit.engine.cpu.memory import Pointer, registers
from hopfield_circuit.engine.cpu.simd import Vec, any_of, doubles, maximum, minimum, singles, where
from hopfield_circuit.engine.equation.model import Model, lane_max
from hopfield_circuit.engine.tile import Tile

CHECKPOINTS = 8
# Between checkpoints lies at least this share of the time so far, and more once the motion is smaller than the band.
# Then ringing that has entered the band dies down before it has used them all up.
_SPACING = 0.04


@inline
def _first_hop(model: Model, block: int) -> int:
    return block * model.n * CHECKPOINTS


@inline
def _push(values: Pointer, place: int, lanes: Vec, newest: Vec) -> None:
    for k in range(CHECKPOINTS - 1, 0, -1):
        values[place + k] = where(lanes, values[place + k - 1], values[place + k])
    values[place] = where(lanes, newest, values[place])


@inline
def _checkpoint(tile: Tile, block: int, lanes: Vec) -> None:
    """Make the present state of these `lanes` their anchor."""
    model, watch, place = tile.model, tile.watch, _first_hop(tile.model, block)
    begun = watch.checkpoints[block] > 0.0
    for j in range(block, model.vectors, model.blocks):
        _push(watch.hops, place, lanes, singles(where(begun, tile.y[j] - watch.anchor[j], 0.0)))
        watch.anchor[j], place = where(lanes, tile.y[j], watch.anchor[j]), place + CHECKPOINTS
    _push(watch.times, block * CHECKPOINTS, lanes, where(begun, watch.anchored[block], tile.t[block]))
    _push(watch.radii, block * CHECKPOINTS, lanes, watch.radius[block])
    watch.anchored[block] = where(lanes, tile.arrival[block], watch.anchored[block])
    watch.radius[block] = where(lanes, 0.0, watch.radius[block])
    watch.checkpoints[block] += where(lanes, 1.0, 0.0)


@inline
def note_path(tile: Tile, block: int, accepted: Vec, move: Vec, jitter: Vec) -> None:
    """After a step that moved the fastest node by `move`, take a checkpoint where one is due."""
    model, watch, gap = tile.model, tile.watch, doubles(0.0)
    for j in range(block, model.vectors, model.blocks):
        gap = maximum(gap, abs(tile.y[j] - watch.anchor[j]))
    begun, band, now = watch.checkpoints[block] > 0.0, watch.settle * watch.peak[block], tile.arrival[block]
    radius = maximum(watch.radius[block], where(begun, lane_max(model, gap), move))
    watch.radius[block] = where(accepted, radius, watch.radius[block])
    due = minimum(radius, band) * (now - watch.anchored[block]) > _SPACING * band * (now - watch.still[block])
    due = accepted & (~begun | (due & (radius > maximum(0.125 * band, minimum(jitter, 0.5 * band)))))
    if any_of(due):
        _checkpoint(tile, block, due)


@inline
def longest_near_rest(tile: Tile, block: int) -> Vec:
    """A bound for a method of long steps, which could otherwise cross the band's edge in one."""
    watch, since = tile.watch, tile.arrival[block] - tile.watch.still[block]
    distance, band = watch.distance[block], watch.settle * watch.peak[block]
    near = (distance < 100.0 * band) & (distance > 0.5 * band) & (since > 0.0)
    return where(near, maximum(0.12 * since, 0.25 * tile.h[block]), np.inf)


@inline
def drift(tile: Tile, block: int) -> Vec:
    """A bound on the mean speed since the last checkpoint but one. Motion to and fro adds nothing to it."""
    watch, place = tile.watch, block * CHECKPOINTS
    return (watch.radius[block] + watch.radii[place]) / (tile.arrival[block] - watch.times[place])


@inline
def settling_time(tile: Tile, block: int, ahead: Vec) -> Vec:
    """For runs that have ended within the band, and have `ahead` volts still to go."""
    model, watch, place = tile.model, tile.watch, _first_hop(tile.model, block)
    closer, distances = doubles(0.0), registers(ahead)
    for k in range(CHECKPOINTS):
        distances[k] = 0.0
    for j in range(block, model.vectors, model.blocks):
        offset = tile.y[j] - watch.anchor[j]
        closer = maximum(closer, abs(offset))
        for k in range(CHECKPOINTS):
            offset += watch.hops[place + k]
            distances[k] = maximum(distances[k], abs(offset))
        place += CHECKPOINTS
    band, later, closer = watch.settle * watch.peak[block], watch.anchored[block], lane_max(model, closer) + ahead
    inside = closer <= band
    settled = where(inside, later, _crossing(later, closer, tile.t[block], ahead, band))
    for k in range(CHECKPOINTS):
        inside &= watch.checkpoints[block] > k
        time, distance = watch.times[block * CHECKPOINTS + k], lane_max(model, distances[k])
        # A ringing run may be near rest at a checkpoint, and yet swing far from it before the next.
        distance = maximum(distance, watch.radii[block * CHECKPOINTS + k] - distance) + ahead
        settled = where(inside, where(distance > band, _crossing(time, distance, later, closer, band), time), settled)
        inside &= distance <= band
        later, closer = time, distance
    return settled


@inline
def _crossing(time: Vec, distance: Vec, later: Vec, closer: Vec, band: Vec) -> Vec:
    """When an exponential decay from `distance` at `time` to `closer` at `later` enters the `band`."""
    share = rough_log2(distance / band) / rough_log2(distance / maximum(closer, 1e-3 * band))
    return time + (later - time) * minimum(maximum(doubles(share), 0.0), 1.0)
