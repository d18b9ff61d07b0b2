"""Backward Euler with a step that doubles whenever Newton's method converges.

It does not control the error along the way: it is for reaching a steady state, however distant in time.
A tile has one block of lanes and double precision.
"""

from typing import Annotated, Any

from hopfield_circuit.engine.codes import RUNNING
from hopfield_circuit.engine.control import shortest_step
from hopfield_circuit.engine.cpu.jit import Leaf, inline
from hopfield_circuit.engine.cpu.simd import Vec, any_of, doubles, maximum, minimum, where
from hopfield_circuit.engine.cpu.structs import Float, Function, Lanes, Slot, call
from hopfield_circuit.engine.equation.model import derivative, lane_max, lane_sum
from hopfield_circuit.engine.methods.linear import Solver, linearize, solved
from hopfield_circuit.engine.tile import TILE, Stepper, evaluate_state

_ITERATIONS = 8
_FEW = 2  # iterations, which suffice only if no more corners lie ahead
_LEAP = 1000.0  # the growth of a step that soft corners solved. Their cost hardly depends on its length.
_ROUNDING = 1e-14  # of the largest leak current


class Implicit(Stepper):
    tile: Annotated[Any, TILE]
    solver: Annotated[Any, Slot("struct", None, Solver)]
    newton: Function
    soften: Function  # the leaf of `soft_corners`, or 0
    patience: Float  # how many steps of a run may fail before that is tried
    failures: Lanes
    setbacks: Lanes  # how often that has failed too. Each adds one to the patience.
    softened: Lanes  # the last step, if soft corners solved it, and otherwise 0
    unsolved: Lanes  # 1 or 0: the lanes that those two leaves are given, and then those that they leave
    iterations: Lanes  # that `newton` may take


@inline
def misfit(method: Implicit) -> Vec:
    """Evaluate the step's equation at `y` into the solver's x.

    Returns its largest miss, the miss that rounding explains, and the largest state, all in volts.
    """
    tile, model, solver, h = method.tile, method.tile.model, method.solver, method.tile.h[0]
    evaluate_state(tile, 1.0)
    miss = scale = rate = doubles(0.0)
    for j in range(model.vectors):
        solver.x[j] = tile.before[j] - tile.y[j] + h * derivative(model, j)
        miss, scale = maximum(abs(solver.x[j]), miss), maximum(abs(tile.y[j]), scale)
        rate = maximum(abs(tile.y[j]) * model.leak[j] * model.elastance[j], rate)
    return lane_max(model, miss), h * _ROUNDING * lane_max(model, rate), lane_max(model, scale)


@Leaf
def newton(method: Implicit, _: int) -> int:
    """Solve the step of the `unsolved` lanes, from `y`."""
    tile, model, solver = method.tile, method.tile.model, method.solver
    working, iterations = method.unsolved[0] > 0.0, method.iterations[0]
    for iteration in range(_ITERATIONS + 1):
        miss, rounding, scale = misfit(method)
        # A long step magnifies the rounding of the currents. Chasing that would only jostle a state that is at rest.
        working &= ~((miss <= rounding + min(iteration, 1) * tile.rtol * scale) & (iterations >= iteration))
        moving = working & (iterations > iteration)
        if not any_of(moving):
            break
        linearize(solver, 1.0)
        call(solver.solve, solver, 0)
        change = doubles(0.0)  # a sum, which unlike a maximum keeps a NaN
        for j in range(model.vectors):
            change += abs(solved(solver, j))
        change = lane_sum(model, change)
        # A singular matrix fails the step. Its NaN must not reach the outputs, where it would outlive the step.
        for j in range(model.vectors):
            tile.y[j] += where(moving & (change < tile.ceiling), solved(solver, j), 0.0)
        working &= ~(moving & (change <= tile.rtol * scale))
    method.unsolved[0] = working
    return 0


@Leaf
def step(method: Implicit, _: int) -> int:
    tile, h, last = method.tile, method.tile.h[0], method.softened[0]
    running, leaping = tile.status[0] == RUNNING, (last > 0.0) & (h > 4.0 * last)
    method.unsolved[0], method.iterations[0] = running, where(leaping, doubles(_FEW), _ITERATIONS)
    call(method.newton, method, 0)
    failed = method.unsolved[0] > 0.0
    method.failures[0] += method.unsolved[0]
    soft = failed & (method.failures[0] > method.patience + method.setbacks[0])
    method.softened[0] = 0.0
    if method.soften and any_of(soft):
        method.unsolved[0], method.iterations[0] = soft, _FEW
        call(method.soften, method, 0)
        call(method.newton, method, 0)  # at a high gain, rounding leaves a miss that only a test of the change accepts
        failed &= ~soft | (method.unsolved[0] > 0.0)
        method.setbacks[0] += where(soft & failed, 1.0, 0.0)
        method.failures[0] = where(soft & failed, 0.0, method.failures[0])
        method.softened[0] = where(soft & ~failed, h, 0.0)
    leap = minimum(_LEAP * h, (tile.stop[0] - tile.arrival[0]) / 64.0)  # a decay takes several steps, however long
    shortest, longer = shortest_step(tile, 0), maximum(2.0 * h, where(method.softened[0] > 0.0, leap, 0.0))
    tile.accepted[0] = running & (~failed | (h <= 1.5 * shortest))
    tile.wanted[0] = maximum(where(failed, 0.25 * h, maximum(longer, tile.wanted[0])), shortest)
    return 0


@Leaf
def between(method: Implicit, _: int) -> int:
    """Along a straight line."""
    tile = method.tile
    for j in range(tile.model.vectors):
        tile.recorder.states[j] = tile.before[j] + (tile.y[j] - tile.before[j]) * tile.fraction[0]
    return 0
