"""What adaptive methods share: the size of an error, accepting a step, and giving up on a stiff run."""

from hopfield_circuit.engine.codes import RUNNING, STIFF
from hopfield_circuit.engine.cpu.jit import inline
from hopfield_circuit.engine.cpu.simd import Vec, doubles, is_single, like, maximum, minimum, where
from hopfield_circuit.engine.cpu.structs import zeros
from hopfield_circuit.engine.equation.model import Model, lane_max, lane_sum
from hopfield_circuit.engine.equation.signals import SAME_TIME
from hopfield_circuit.engine.tile import Tile

_STIFF_STEPS = 15


@inline
def _floor(tile: Tile, scale: Vec) -> Vec:
    scale = maximum(doubles(lane_max(tile.model, scale)), tile.least_scale)
    floor = minimum(scale * tile.floor, tile.atol / tile.rtol)
    # Single precision leaves more error than 1e-7 of the largest voltage in any case.
    return like(zeros(tile), maximum(floor, scale * (1e-7 / tile.rtol if is_single(zeros(tile)) else 0.0)))


@inline
def largest(tile: Tile, j: int, u: Vec, size: Vec, undriven: Vec) -> Vec:
    """Take vector `j`'s voltages `u` into the largest so far: of all nodes, and of those that no input reaches."""
    return maximum(size, abs(u)), maximum(undriven, abs(u) * tile.undriven[j]) if tile.partly_undriven else undriven


@inline
def floors(tile: Tile, size: Vec, undriven: Vec) -> Vec:
    """The voltages below which errors count as absolute: for the driven nodes, and for those that no input reaches.

    Each shrinks with its nodes' state, so a tiny one is still followed.
    """
    return _floor(tile, size), _floor(tile, undriven)


@inline
def floors_of_rates(tile: Tile, block: int, size: Vec, undriven: Vec) -> Vec:
    """The `floors` for a method that finds its error from ``du/dt`` itself, and so sees how that is rounded."""
    driven, undriven = floors(tile, size, undriven)
    return maximum(driven, like(driven, tile.h[block] * tile.rounding[block] * (1 / tile.rtol))), undriven


@inline
def error_floor(tile: Tile, block: int) -> Vec:
    """The `floors` of the state `y`."""
    size = undriven = doubles(0.0)
    for j in range(block, tile.model.vectors, tile.model.blocks):
        size, undriven = largest(tile, j, tile.y[j], size, undriven)
    return floors(tile, size, undriven)


@inline
def tolerated(tile: Tile, floors: Vec, j: int, size: Vec) -> Vec:
    """The voltages that the errors in vector `j` are relative to, if its own have this `size`."""
    floor = where(tile.undriven[j] > 0.0, floors[1], floors[0]) if tile.partly_undriven else floors[0]
    size = like(floor, size) + minimum(floor, tile.linear_range[j])
    return maximum(size, 1e-37 if is_single(size) else 1e-300)


@inline
def error_scale(tile: Tile, floors: Vec, j: int) -> Vec:
    """As `tolerated`, for the step from `before` to `y`."""
    return tolerated(tile, floors, j, maximum(abs(tile.y[j]), abs(tile.before[j])))


@inline
def error_square(model: Model, squares: Vec, worst: Vec) -> Vec:
    """The mean square error, unless a few nodes of a large circuit hold all of it."""
    return doubles(maximum(lane_sum(model, squares) * (1 / model.n), lane_max(model, worst) * 0.003))


@inline
def shortest_step(tile: Tile, block: int) -> Vec:
    """A step this short is accepted whatever its error."""
    return maximum(tile.t[block] * (4 * SAME_TIME), tile.shortest_step[block])


@inline
def verdict(tile: Tile, block: int, square: Vec) -> Vec:
    """Which lanes' steps stand, given the square of their errors in units of the tolerance."""
    forced = tile.h[block] <= 1.5 * shortest_step(tile, block)
    return (tile.status[block] == RUNNING) & ((square <= 1.0) | forced)


@inline
def propose(tile: Tile, block: int, accepted: Vec, factor: Vec) -> None:
    """Announce the verdict, and ask for a next step that is `factor` times as long."""
    h, wanted = tile.h[block], tile.wanted[block]
    cut_short = accepted & (factor > 1.0) & (h < wanted)
    tile.wanted[block] = maximum(where(cut_short, maximum(h * factor, wanted), h * factor), shortest_step(tile, block))
    tile.accepted[block] = accepted


@inline
def slow(tile: Tile, block: int) -> Vec:
    """Which runs would, at their present pace, cost more than an implicit method does."""
    tried = (tile.steps[block] > 0.1 * tile.patience) & (tile.accepted[block] > 0.0)
    return tried & (tile.stop[block] - tile.t[block] > tile.patience * tile.h[block])


@inline
def note_stiffness(tile: Tile, block: int, suspects: Vec, limited: Vec) -> None:
    """Give up on those `suspects` whose steps have been `limited` by stability for a while."""
    count, status = tile.held_back[block], tile.status[block]
    tile.held_back[block] = count = where(suspects, where(limited, count + 1.0, 0.8 * count), count)
    tile.status[block] = where((count >= _STIFF_STEPS) & (status == RUNNING), STIFF, status)
