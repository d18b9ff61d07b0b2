"""The energy that a run dissipates: the integral of a quadratic form in its voltages.

The power is taken along the method's own interpolation, at points of its own choosing, since an output can switch
within a step. Each new point is joined to the last two by a parabola, which must differ little from the trapezoid.
"""

from typing import Annotated, Any

from hopfield_circuit.engine.codes import HIT
from hopfield_circuit.engine.cpu.jit import Leaf, inline
from hopfield_circuit.engine.cpu.simd import Vec, any_of, doubles, maximum, minimum, sqrt, where
from hopfield_circuit.engine.cpu.structs import DoubleVectors, Float, Lanes, Slot, call
from hopfield_circuit.engine.equation.model import Model, lane_sum
from hopfield_circuit.engine.equation.sensing import PRODUCTS, Sensor, run_products, sense
from hopfield_circuit.engine.equation.signals import SAME_TIME
from hopfield_circuit.engine.recording import measure
from hopfield_circuit.engine.tile import TILE

_TOLERANCE = 0.02  # of a piece's energy, by which the parabola may differ; its own error is far smaller
_NEGLIGIBLE = 1e-4  # of the energy so far
_SHORTEST = 1e-9  # of a step


class Power(Sensor):
    tile: Annotated[Any, TILE]
    meter: Annotated[Any, Slot("struct", None, Model)]
    form: Annotated[Any, PRODUCTS]  # from the voltages to `currents`
    currents: DoubleVectors
    longest: Float  # between points, as a share of the run
    energy: Lanes  # up to the last point
    t: Lanes  # of that point
    power: Lanes  # there
    slope: Lanes  # of the power, since the point before
    gap: Lanes  # from the point before; 0 if a corner lies between
    wanted: Lanes  # to the next point
    next: Lanes
    passed: Lanes  # 1 more than the breaks that lay before the last point
    reading: Lanes
    mean: Lanes  # over the whole run


@inline
def _read(sensor: Power) -> None:
    """Take the power at the states in the meter, at the time `next`."""
    tile, meter = sensor.tile, sensor.meter
    for block in range(meter.blocks):
        meter.signals.t[block] = sensor.next[block]
    measure(tile, meter, 0)
    sense(sensor)
    run_products(sensor.form)
    for block in range(meter.blocks):
        total = doubles(0.0)
        for j in range(block, sensor.sensed, meter.blocks):
            total += sensor.voltages[j] * sensor.currents[j]
        sensor.reading[block] = maximum(lane_sum(meter, total), 0.0)


@inline
def _read_state(sensor: Power) -> None:
    """As `_read`, at the step's end, before any signal jumps there."""
    tile, meter = sensor.tile, sensor.meter
    for block in range(meter.blocks):
        sensor.next[block] = tile.arrival[block] * (1 - 2 * SAME_TIME)
    for j in range(meter.vectors):
        meter.u[j] = tile.y[j]
    _read(sensor)


@inline
def _anew(sensor: Power, block: int) -> Vec:
    """Which lanes have just begun, or passed a corner at which the power may jump."""
    tile = sensor.tile
    return (tile.accepted[block] > 0.0) & (sensor.passed[block] != tile.passed[block] + 1.0)


@inline
def _behind(sensor: Power, block: int) -> Vec:
    return (sensor.tile.accepted[block] > 0.0) & (sensor.t[block] < sensor.tile.arrival[block])


@inline
def _aim(sensor: Power, block: int) -> None:
    """Choose each lane's next point, and give the meter the state there."""
    tile, meter, t, arrival = sensor.tile, sensor.meter, sensor.t[block], sensor.tile.arrival[block]
    gap, left = minimum(sensor.wanted[block], sensor.longest * tile.stop[block]), arrival - t
    when = where(1.3 * gap >= left, arrival, t + minimum(gap, 0.5 * left))
    sensor.next[block] = when = where(_anew(sensor, block), tile.t[block], when)
    inside = _behind(sensor, block) & (when < arrival)
    if any_of(inside):
        tile.fraction[block] = minimum(maximum((when - tile.t[block]) / tile.h[block], 0.0), 1.0)
        call(tile.stepper.between, tile.stepper, block)
    for j in range(block, meter.vectors, meter.blocks):
        meter.u[j] = where(inside, tile.recorder.states[j], tile.y[j])


@inline
def _add(sensor: Power, block: int) -> None:
    """Count the piece up to the new point in, or ask for a nearer point."""
    tile, anew, power = sensor.tile, _anew(sensor, block), sensor.reading[block]
    active, gap, last_gap = _behind(sensor, block) & ~anew, sensor.next[block] - sensor.t[block], sensor.gap[block]
    slope, trapezoid = (power - sensor.power[block]) / gap, 0.5 * gap * (power + sensor.power[block])
    bow = where(last_gap > 0.0, (slope - sensor.slope[block]) * gap * gap * gap / (6.0 * (gap + last_gap)), 0.0)
    # A jump shows in the bow with a sixth of its error, at most.
    doubt = where(last_gap > 0.0, abs(bow) * (1.0 + last_gap / gap), 0.5 * abs(slope) * gap * gap)
    allowed = _TOLERANCE * trapezoid + _NEGLIGIBLE * sensor.energy[block]
    shortest = maximum(_SHORTEST * tile.h[block], 16 * SAME_TIME * tile.arrival[block])
    good = active & (~(doubt > allowed) | (gap <= 1.5 * shortest))
    factor = minimum(maximum(where(doubt > 0.0, 0.8 * sqrt(allowed / doubt), 4.0), 0.1), 4.0)
    wanted = maximum(where(good, gap * factor, gap * minimum(factor, 0.5)), shortest)
    wanted = where(good & (factor >= 4.0), maximum(wanted, sensor.wanted[block]), wanted)
    sensor.wanted[block] = where(anew, 0.05 * tile.h[block], where(active, wanted, sensor.wanted[block]))
    sensor.energy[block] += where(good, trapezoid - bow, 0.0)
    sensor.slope[block], sensor.gap[block] = where(good, slope, sensor.slope[block]), where(good, gap, last_gap)
    sensor.gap[block] = where(anew, 0.0, sensor.gap[block])
    sensor.t[block] = where(good | anew, sensor.next[block], sensor.t[block])
    sensor.power[block] = where(good | anew, power, sensor.power[block])
    sensor.passed[block] = where(anew, tile.passed[block] + 1.0, sensor.passed[block])


@Leaf
def follow(sensor: Power, _: int) -> int:
    """Bring the energy up to the end of the step just taken."""
    while True:
        behind = False
        for block in range(sensor.meter.blocks):
            behind |= any_of(_behind(sensor, block))
        if not behind:
            return 0
        for block in range(sensor.meter.blocks):
            _aim(sensor, block)
        _read(sensor)
        for block in range(sensor.meter.blocks):
            _add(sensor, block)


@Leaf
def close(sensor: Power, _: int) -> int:
    """Work out the `mean`. A run that ended early, at rest, goes on taking its final power until the stop."""
    tile = sensor.tile
    _read_state(sensor)
    for block in range(sensor.meter.blocks):
        energy = sensor.energy[block] + sensor.reading[block] * (tile.arrival[block] - sensor.t[block])
        sensor.mean[block] = energy / where(tile.status[block] == HIT, tile.t[block], tile.stop[block])
    return 0


@Leaf
def tick(sensor: Power, _: int) -> int:
    """A clocked circuit settles at once, and so takes its new state's power for the whole tick."""
    tile, meter = sensor.tile, sensor.meter
    _read_state(sensor)
    for block in range(meter.blocks):
        moved = tile.accepted[block] > 0.0
        sensor.energy[block] += where(moved, sensor.reading[block] * tile.h[block], 0.0)
        sensor.t[block] = where(moved, tile.arrival[block], sensor.t[block])
    return 0
