"""Running any number of runs through one tile, a tileful at a time, without going back to Python in between."""

from typing import Annotated, Any

from hopfield_circuit.engine.cpu.jit import Leaf, inline
from hopfield_circuit.engine.cpu.memory import Pointer, flat, located, shifted
from hopfield_circuit.engine.cpu.simd import doubles, singles, words
from hopfield_circuit.engine.cpu.structs import Doubles, Function, Int, Ints, Slot, Struct, call
from hopfield_circuit.engine.tile import FIRST_RUN, RUNS, Tile

# A load copies ``source[run * RUN_STRIDE + row * ROW_STRIDE]`` to ``target[row * LANES + lane]``.
SOURCE, RUN_STRIDE, ROW_STRIDE, TARGET, ROWS, LANES, KIND, LOAD_SIZE = range(8)
DOUBLES, TO_SINGLES, WORDS = range(3)
NEXT, END, LOADED, LOADS, MEMO_SIZE = range(5)  # the runs that are left; whether the next are in; rows of the table


class Batch(Struct):
    tile: Annotated[Any, Slot("struct", None, Tile)]
    advance: Function
    finish: Function
    close_power: Function  # 0 if there is no such sensor
    memo: Ints
    resets: Int
    fresh: Ints  # for each array that a run changes: its address, that of its first contents, and its size in words
    table: Ints  # (loads, LOAD_SIZE)
    runs: Int  # of the whole job
    u: Doubles  # (runs, n), as are the next two
    v: Doubles
    slopes: Doubles
    reports: Int
    reported: Ints  # the addresses of per-lane values
    ends: Doubles  # (reports, runs)


@inline
def _load(source: Pointer, target: Pointer, load: Pointer, first: int, count: int) -> None:
    """Spare lanes repeat the last run."""
    for lane in range(load[LANES]):
        values = shifted(source, (first + min(lane, count - 1)) * load[RUN_STRIDE])
        for row in range(load[ROWS]):
            target[row * load[LANES] + lane] = values[row * load[ROW_STRIDE]]


@inline
def _fill(batch: Batch, first: int, count: int) -> None:
    for k in range(batch.resets):
        state, fresh = flat(located(words(0), batch.fresh[3 * k])), flat(located(words(0), batch.fresh[3 * k + 1]))
        for place in range(batch.fresh[3 * k + 2]):
            state[place] = fresh[place]
    for k in range(batch.memo[LOADS]):
        load = shifted(batch.table, k * LOAD_SIZE)
        source = flat(located(doubles(0), load[SOURCE]))
        if load[KIND] == DOUBLES:
            _load(source, flat(located(doubles(0), load[TARGET])), load, first, count)
        elif load[KIND] == TO_SINGLES:
            _load(source, flat(located(singles(0), load[TARGET])), load, first, count)
        else:
            _load(flat(located(words(0), load[SOURCE])), flat(located(words(0), load[TARGET])), load, first, count)


@inline
def _unload(target: Pointer, source: Pointer, n: int, lanes: int, count: int) -> None:
    for lane in range(count):
        for node in range(n):
            target[lane * n + node] = source[node * lanes + lane]


@Leaf
def run(batch: Batch, budget: int) -> int:
    """Take about `budget` steps, and return whether any run is left. With a budget of 0, only load the tile."""
    tile, memo, n, lanes = batch.tile, batch.memo, batch.tile.model.n, batch.tile.model.lanes
    for first in range(memo[NEXT], memo[END], lanes):
        count = min(lanes, memo[END] - first)
        memo[NEXT], tile.place[FIRST_RUN], tile.place[RUNS] = first, first, count
        if not memo[LOADED]:
            _fill(batch, first, count)
            memo[LOADED] = 1
        if budget <= 0 or call(batch.advance, tile, budget):
            return 1
        if call(batch.finish, tile, 0):
            _unload(shifted(batch.slopes, first * n), flat(tile.meter.slopes), n, lanes, count)
        _unload(shifted(batch.u, first * n), flat(tile.meter.u), n, lanes, count)
        _unload(shifted(batch.v, first * n), flat(tile.meter.v), n, lanes, count)
        if batch.close_power:
            call(batch.close_power, tile.power, 0)
        for k in range(batch.reports):
            values = flat(located(doubles(0), batch.reported[k]))
            for lane in range(count):
                batch.ends[k * batch.runs + first + lane] = values[lane]
        memo[LOADED] = 0
        budget -= int(flat(tile.steps)[0]) + 4
    return 0
