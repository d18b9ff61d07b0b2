"""Taking samples of chosen nodes at chosen times, without disturbing the steps."""

from typing import Any

from hopfield_circuit.engine.jit import Leaf, inline
from hopfield_circuit.engine.memory import flat, shifted
from hopfield_circuit.engine.signals import SAME_TIME
from hopfield_circuit.engine.simd import WIDTH, any_of, maximum, minimum
from hopfield_circuit.engine.structs import call

AT_START, IN_STEP, AT_END = range(3)


@inline
def measure(tile: Any, weigh: int) -> None:
    """Work out the meter's outputs from its states, and its energy if `weigh` is a leaf."""
    meter = tile.meter
    if tile.holds:
        for j in range(meter.vectors):
            meter.v[j] = tile.model.v[j]
    call(meter.evaluate, meter, weigh == 0)
    if weigh:
        call(weigh, meter, tile.drives)


@inline
def _pending(tile: Any, block: int) -> Any:
    return (tile.accepted[block] > 0.0) & (tile.recorder.due[block] <= tile.arrival[block] * (1 + SAME_TIME))


@inline
def _schedule(recorder: Any, lane: int) -> None:
    column = lane if recorder.columns > 1 else 0
    flat(recorder.due)[lane] = recorder.times[int(flat(recorder.taken)[lane]) * recorder.columns + column]


@inline
def _copy_out(tile: Any, lane: int) -> None:
    recorder, meter = tile.recorder, tile.meter
    row = lane * recorder.samples + int(flat(recorder.taken)[lane])
    u, v = shifted(recorder.u, row * recorder.kept), shifted(recorder.v, row * recorder.kept)
    for k in range(recorder.kept):
        u[k] = flat(meter.u)[recorder.units[k] * meter.lanes + lane]
    for k in range(recorder.kept if recorder.measures else 0):
        v[k] = flat(meter.v)[recorder.units[k] * meter.lanes + lane]
    if recorder.weigh:
        recorder.energy[row] = flat(meter.energy)[lane]


@Leaf
def record(tile: Any, moment: int) -> int:
    """Take every sample that is due by the end of the step."""
    recorder, meter = tile.recorder, tile.meter
    if moment == AT_START:
        for lane in range(meter.blocks * WIDTH):
            _schedule(recorder, lane)
    while True:
        pending = inside = False
        for block in range(meter.blocks):
            due, arrival = recorder.due[block], tile.arrival[block]
            pending |= any_of(_pending(tile, block))
            inside |= any_of(_pending(tile, block) & (due * (1 + SAME_TIME) < arrival))
            meter.signals.t[block] = minimum(due, arrival)
            tile.fraction[block] = minimum(maximum((due - tile.t[block]) / tile.h[block], 0.0), 1.0)
        if not pending:
            return 0
        if inside and moment == IN_STEP:
            call(tile.stepper.between, tile.stepper, 0)
        else:
            for j in range(meter.vectors):
                meter.u[j] = tile.y[j]
        if recorder.measures:
            measure(tile, recorder.weigh)
        for lane in range(meter.blocks * WIDTH):
            if flat(tile.accepted)[lane] and flat(recorder.due)[lane] <= flat(tile.arrival)[lane] * (1 + SAME_TIME):
                if lane < tile.runs:
                    _copy_out(tile, lane)
                flat(recorder.taken)[lane] += 1.0
                _schedule(recorder, lane)
