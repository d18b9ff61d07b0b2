"""Taking samples of chosen nodes at chosen times, without disturbing the steps.

Lanes reach a sample's time in different steps. So a sample that needs the meter waits there, in its own lane, until
some lane has a second one; then all that wait are measured together.
"""

import numpy as np

from hopfield_circuit.engine.cpu.jit import Leaf, inline
from hopfield_circuit.engine.cpu.memory import Pointer, flat, gathered, shifted, store
from hopfield_circuit.engine.cpu.processor import prefetch
from hopfield_circuit.engine.cpu.simd import WIDTH, Vec, any_of, first_set, maximum, minimum, rint, set_bits, where
from hopfield_circuit.engine.cpu.structs import call
from hopfield_circuit.engine.equation.model import Model
from hopfield_circuit.engine.equation.noise import draw_keys
from hopfield_circuit.engine.equation.signals import SAME_TIME
from hopfield_circuit.engine.tile import FIRST_RUN, RUNS, Recorder, Tile

AT_START, IN_STEP, AT_END = range(3)


@inline
def measure(tile: Tile, meter: Model, weigh: int) -> None:
    """Work out a meter's outputs from its states, and its energy if `weigh` is a leaf."""
    if tile.holds:
        for j in range(meter.vectors):
            meter.v[j] = tile.model.v[j]
    for block in range(meter.blocks if meter.noisy else 0):  # each moment has a draw of its own, unlike any step's
        number = -2.0 - rint(meter.signals.t[block] / tile.stop[block] * 2.0**30)
        keys = draw_keys(number, tile.streams[block], tile.streams[meter.blocks + block])
        meter.keys[block], meter.keys[meter.blocks + block] = keys
    call(meter.evaluate, meter, weigh == 0)
    if weigh:
        call(weigh, meter, tile.drives)


@inline
def is_due(tile: Tile, block: int) -> Vec:
    """Which lanes have a sample to take by the end of the step."""
    return tile.recorder.due[block] <= tile.arrival[block] * (1 + SAME_TIME)


@inline
def _pending(tile: Tile, block: int) -> Vec:
    return (tile.accepted[block] > 0.0) & is_due(tile, block)


@inline
def _schedule(recorder: Recorder, lane: int) -> None:
    column = lane if recorder.columns > 1 else 0
    flat(recorder.due)[lane] = recorder.times[int(flat(recorder.taken)[lane]) * recorder.columns + column]


@inline
def _row(tile: Tile, lane: int) -> int:
    """That of the lane's latest sample."""
    return (tile.place[FIRST_RUN] + lane) * tile.recorder.samples + int(flat(tile.recorder.taken)[lane]) - 1


@inline
def _copy_out(tile: Tile, target: Vec, source: Vec, lane: int) -> None:
    recorder = tile.recorder
    row, column = shifted(target, _row(tile, lane) * recorder.kept), shifted(flat(source), lane)
    for k in range(0, recorder.kept, WIDTH):
        store(row, k, gathered(column, shifted(recorder.places, k)), recorder.kept - k)
        prefetch(row, k + recorder.kept)
        prefetch(row, k + recorder.kept + 8)


@inline
def _measure_waiting(tile: Tile) -> None:
    recorder, meter, signals = tile.recorder, tile.recorder.meter, tile.meter.signals
    for block in range(meter.blocks):
        signals.t[block] = recorder.waiting_t[block]
        signals.horizon[block], recorder.horizon[block] = recorder.horizon[block], signals.horizon[block]
    measure(tile, meter, recorder.weigh)
    for block in range(meter.blocks):
        lanes, recorder.waiting[block] = set_bits(recorder.waiting[block] > 0.0), 0.0
        signals.horizon[block] = recorder.horizon[block]
        while lanes:
            lane, lanes = block * WIDTH + first_set(lanes), lanes & (lanes - 1)
            if lane < tile.place[RUNS]:
                _copy_out(tile, recorder.u, meter.u, lane)
                _copy_out(tile, recorder.v, meter.v, lane)
                if recorder.weigh:
                    recorder.energy[_row(tile, lane)] = flat(meter.energy)[lane]


@inline
def _take(tile: Tile, block: int, pending: Vec, states: Pointer) -> None:
    """Take the `pending` lanes' samples from `states`."""
    recorder, meter, lanes = tile.recorder, tile.recorder.meter, set_bits(pending)
    if recorder.measures:
        for j in range(block, meter.vectors, meter.blocks):
            meter.u[j] = where(pending, states[j], meter.u[j])
        t = minimum(recorder.due[block], tile.arrival[block])
        recorder.waiting_t[block] = where(pending, t, recorder.waiting_t[block])
        recorder.horizon[block] = where(pending, meter.signals.horizon[block], recorder.horizon[block])
        recorder.waiting[block] = where(pending, 1.0, recorder.waiting[block])
    while lanes:
        lane, lanes = block * WIDTH + first_set(lanes), lanes & (lanes - 1)
        flat(recorder.taken)[lane] += 1.0
        _schedule(recorder, lane)
        if lane < tile.place[RUNS] and not recorder.measures:
            _copy_out(tile, recorder.u, states, lane)


@inline
def _blank_the_rest(tile: Tile) -> None:
    """A run that was cut short has no later samples."""
    recorder = tile.recorder
    for lane in range(tile.place[RUNS]):
        end = (tile.place[FIRST_RUN] + lane + 1) * recorder.samples
        for place in range((_row(tile, lane) + 1) * recorder.kept, end * recorder.kept):
            recorder.u[place] = np.nan
            if recorder.measures:
                recorder.v[place] = np.nan


@Leaf
def record(tile: Tile, moment: int) -> int:
    """Take every sample that is due by the end of the step."""
    recorder, blocks = tile.recorder, tile.meter.blocks
    if moment == AT_START:
        for lane in range(blocks * WIDTH):
            _schedule(recorder, lane)
    while True:
        pending = waiting = crowded = False
        for block in range(blocks):
            pending |= any_of(_pending(tile, block))
            waiting |= any_of(recorder.waiting[block] > 0.0)
            crowded |= any_of(_pending(tile, block) & (recorder.waiting[block] > 0.0))
        if crowded or (waiting and (tile.holds or moment == AT_END)):  # a held output is known only now
            _measure_waiting(tile)
        if not pending:
            if moment == AT_END:
                _blank_the_rest(tile)
            return 0
        for block in range(blocks):
            lanes, due = _pending(tile, block), recorder.due[block]
            inside = moment == IN_STEP and any_of(lanes & (due * (1 + SAME_TIME) < tile.arrival[block]))
            if inside:
                tile.fraction[block] = minimum(maximum((due - tile.t[block]) / tile.h[block], 0.0), 1.0)
                call(tile.stepper.between, tile.stepper, block)
                if tile.roughen:
                    call(tile.roughen, tile.path, block)
            if any_of(lanes):
                _take(tile, block, lanes, recorder.states if inside else tile.y)
