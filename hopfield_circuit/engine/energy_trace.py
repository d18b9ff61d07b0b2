"""Samples of the energy from its values at the ends of the steps, where the model has its currents already.

That suits a method whose steps are short enough for ``du/dt`` to be a polynomial over several of them, since the energy
is as smooth. The samples are taken one step late, so that they lie between the polynomial's points.
"""

from typing import Annotated, Any

from hopfield_circuit.engine.cpu.jit import Leaf, inline
from hopfield_circuit.engine.cpu.memory import flat, onward
from hopfield_circuit.engine.cpu.simd import WIDTH, Vec, doubles, first_set, maximum, set_bits, where
from hopfield_circuit.engine.cpu.structs import Doubles, DoubleVectors, Function, Int, Lanes, Struct, call
from hopfield_circuit.engine.tile import FIRST_RUN, RUNS, TILE

POINTS = 8
_FEWEST = 3  # from which the energy is extrapolated back to the start


class EnergyTrace(Struct):
    tile: Annotated[Any, TILE]
    weigh: Function  # of the stepped model
    samples: Int
    times: Doubles  # (samples + 1,), ending in infinity
    energy: Doubles  # (runs, samples)
    points: DoubleVectors  # the latest steps' ends, (blocks, POINTS)
    differences: DoubleVectors  # Newton's divided ones, over those
    known: Lanes
    taken: Lanes
    due: Lanes


@inline
def _add_point(trace: EnergyTrace, block: int, moved: Vec) -> None:
    points, differences = onward(trace.points, block * POINTS), onward(trace.differences, block * POINTS)
    now, new = trace.tile.arrival[block], trace.tile.model.energy[block]
    later = now
    for k in range(POINTS):
        earlier, old = points[k], differences[k]
        points[k], differences[k] = where(moved, later, earlier), where(moved, new, old)
        later, new = earlier, where(trace.known[block] > k, (new - old) / (now - earlier), 0.0)
    trace.known[block] += where(moved, 1.0, 0.0)


@inline
def _interpolated(trace: EnergyTrace, block: int) -> Vec:
    """Newton's series ends where its terms stop falling, since from there on they are magnified rounding."""
    points, differences = onward(trace.points, block * POINTS), onward(trace.differences, block * POINTS)
    total, product, last, bound = differences[0], doubles(1.0), doubles(0.0), doubles(0.0)
    for k in range(1, POINTS):
        product *= trace.due[block] - points[k - 1]
        term = differences[k] * product
        if k > _FEWEST:
            product = where(abs(term) <= bound, product, 0.0)
        total, bound, last = total + differences[k] * product, maximum(abs(term), last), abs(term)
    return total


@Leaf
def follow(trace: EnergyTrace, _: int) -> int:
    tile = trace.tile
    call(trace.weigh, tile.model, 0)
    for block in range(tile.model.blocks):
        moved = tile.accepted[block] > 0.0
        _add_point(trace, block, moved)
        until = where(trace.known[block] >= _FEWEST, tile.t[block], -1.0)
        until = where(moved, where(tile.arrival[block] >= tile.stop[block], tile.stop[block], until), -1.0)
        lanes = set_bits(trace.due[block] <= until)
        while lanes:
            tile.model.energy[block] = _interpolated(trace, block)
            while lanes:
                lane, lanes = block * WIDTH + first_set(lanes), lanes & (lanes - 1)
                taken = int(flat(trace.taken)[lane])
                if lane < tile.place[RUNS]:
                    trace.energy[(tile.place[FIRST_RUN] + lane) * trace.samples + taken] = flat(tile.model.energy)[lane]
                flat(trace.taken)[lane], flat(trace.due)[lane] = taken + 1.0, trace.times[taken + 1]
            lanes = set_bits(trace.due[block] <= until)
    return 0
