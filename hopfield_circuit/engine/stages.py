"""What methods with a tableau share: sums of stages, step-size control and dense output."""

from typing import Annotated, Any

from hopfield_circuit.engine.codes import RUNNING
from hopfield_circuit.engine.elementary import LN2, exp, rough_log2
from hopfield_circuit.engine.jit import Leaf, inline
from hopfield_circuit.engine.memory import shifted
from hopfield_circuit.engine.model import lane_max, lane_sum
from hopfield_circuit.engine.signals import SAME_TIME
from hopfield_circuit.engine.simd import doubles, is_single, like, maximum, minimum, where
from hopfield_circuit.engine.structs import Doubles, Int, Reals, RealVectors, zeros
from hopfield_circuit.engine.tile import TILE, Stepper


class Stages(Stepper):
    """A tableau, and the stages of the last step."""

    tile: Annotated[Any, TILE]
    order: Int
    count: Int
    stride: Int  # vectors from one stage to the next
    k: RealVectors
    c: Doubles
    a: Reals  # (count + 1, count)
    error: Reals
    degree: Int
    dense: Doubles  # (count, degree)
    weights: RealVectors  # scratch, (count,)


@inline
def combine(stages: Any, weights: Any, count: int, j: int) -> Any:
    """The first `count` stages of vector `j`, weighted and summed."""
    total = zeros(stages)
    for s in range(count):
        total += stages.k[s * stages.stride + j] * weights[s]
    return total


@inline
def row(stages: Any, s: int) -> Any:
    """The weights that lead to stage `s`."""
    return shifted(stages.a, s * stages.count)


@inline
def _floor(tile: Any, scale: Any) -> Any:
    scale = lane_max(tile.model, scale)
    floor = minimum(scale * tile.floor, tile.atol / tile.rtol)
    # Single precision leaves more error than 1e-7 of the largest voltage in any case.
    return like(zeros(tile), maximum(floor, scale * (1e-7 / tile.rtol if is_single(zeros(tile)) else 0.0)))


@inline
def error_floor(tile: Any, block: int) -> Any:
    """The voltages below which errors count as absolute: for the driven nodes, and for those that no input reaches.

    Each shrinks with its nodes' state, so a tiny one is still followed.
    """
    scale = undriven = doubles(1e-280)
    for j in range(block, tile.model.vectors, tile.model.blocks):
        scale = maximum(scale, abs(tile.y[j]))
        if tile.partly_undriven:
            undriven = maximum(undriven, abs(tile.y[j]) * tile.undriven[j])
    return _floor(tile, scale), _floor(tile, undriven)


@inline
def error_scale(tile: Any, floors: Any, j: int) -> Any:
    """The voltages that the errors in vector `j` are relative to."""
    floor = where(tile.undriven[j] > 0.0, floors[1], floors[0]) if tile.partly_undriven else floors[0]
    size = like(floor, maximum(abs(tile.y[j]), abs(tile.before[j]))) + minimum(floor, tile.linear_range[j])
    return maximum(size, 1e-37 if is_single(size) else 1e-300)


@inline
def error_square(model: Any, squares: Any, worst: Any) -> Any:
    """The mean square error, unless a few nodes of a large circuit hold all of it."""
    return doubles(maximum(lane_sum(model, squares) / model.n, lane_max(model, worst) * 0.003))


@inline
def shortest_step(tile: Any, block: int) -> Any:
    """A step this short is accepted whatever its error."""
    return maximum(tile.t[block] * (4 * SAME_TIME), tile.shortest_step)


@inline
def judge(stages: Any) -> None:
    """Accept or reject each lane's step from the tableau's error estimate, and choose its next."""
    tile, model = stages.tile, stages.tile.model
    for block in range(model.blocks):
        h, floor = tile.h[block], error_floor(tile, block)
        squares = worst = zeros(stages)
        per_tolerance = like(squares, h / tile.rtol)
        for j in range(block, model.vectors, model.blocks):
            error = combine(stages, stages.error, stages.count, j) * per_tolerance / error_scale(tile, floor, j)
            squares, worst = squares + error * error, maximum(worst, error * error)
        square, shortest = error_square(model, squares, worst), shortest_step(tile, block)
        accepted = (tile.status[block] == RUNNING) & ((square <= 1.0) | (h <= 1.5 * shortest))
        level = where(square < 1e30, doubles(rough_log2(maximum(square, 1e-12))) * (LN2 / 2), 35.0)
        # Proportional-integral control, which steadies the step at the edge of stability.
        memory = where(accepted, 0.2 * tile.last_error[block], 0.0)
        factor = maximum(0.9 * exp((memory - 0.85 * level) / stages.order), 0.2)
        factor = where(tile.accepted[block] > 0.0, factor, minimum(factor, 1.0))
        cut_short = accepted & (factor > 1.0) & (h < tile.wanted[block])
        tile.wanted[block] = maximum(where(cut_short, maximum(h * factor, tile.wanted[block]), h * factor), shortest)
        tile.last_error[block] = where(accepted, maximum(level, -9.0), tile.last_error[block])
        tile.accepted[block] = accepted


@Leaf
def between(stages: Any, _: int) -> int:
    """Dense output."""
    tile, model = stages.tile, stages.tile.model
    for block in range(model.blocks):
        x = tile.fraction[block]
        for s in range(stages.count):
            weight = doubles(0.0)
            for power in range(stages.degree - 1, -1, -1):
                weight = (weight + stages.dense[s * stages.degree + power]) * x
            stages.weights[s] = weight
        for j in range(block, model.vectors, model.blocks):
            tile.meter.u[j] = tile.before[j] + tile.h[block] * combine(stages, stages.weights, stages.count, j)
    return 0
