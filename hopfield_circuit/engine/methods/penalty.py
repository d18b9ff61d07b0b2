"""The exact step, with the stiff coupling ``-B' diag(weight) B`` taken at the step's end, to first order.

With ``W = dV/du``, the net current ``F`` and the exact step's volts per ampere ``c``, the step is
``u+ = u + c (F - B' z)``, where ``(B W c B' + 1/weight) z = B W c F``. Gauss-Seidel sweeps over the rows of ``B`` solve
for ``z``. They start from the last step's pull ``weight B V + z``, which changes slowly, so two or three suffice.

A sigmoid is far from its tangent after a long move, and one such move can upset every constraint for good. So, as
SPICE does at a junction, a step is cut short where it would cross much of the curve's bend.
"""

from hopfield_circuit.engine.cpu.jit import Leaf, inline
from hopfield_circuit.engine.cpu.memory import flat, load, shifted, store
from hopfield_circuit.engine.cpu.simd import WIDTH, Vec, any_of, maximum, minimum, where
from hopfield_circuit.engine.cpu.structs import Field, Float, Indices, Int, Reals, RealVectors, call, width, zeros
from hopfield_circuit.engine.equation.model import current
from hopfield_circuit.engine.equation.signals import GAIN
from hopfield_circuit.engine.methods.exponential import Exponential, prepare
from hopfield_circuit.engine.tile import evaluate_state

MOST_SWEEPS = 100
FAR_OUT = 0.15  # the share of its distance from the bend that a node may move besides


class Penalized(Exponential):
    """``B`` is in compressed rows, scaled so that every weight is 1. The width is that of a block of lanes."""

    rows: Int
    starts: Indices
    places: Indices  # each entry's column times the number of lanes
    values: Reals
    tolerance: Float  # of a sweep's change against the step itself, both squared
    stride: Field  # the longest move in the bend, in volts at a scheduled gain of 1; infinite for a straight curve
    annealed: Field  # 1 or 0
    net: RealVectors  # F - B' z
    response: RealVectors  # W c: how far an output moves for each ampere
    # One value for each row and lane:
    sums: Reals  # B V
    stiffness: Reals  # the system's diagonal
    pull: Reals  # B V + z


@inline
def _push(method: Penalized, row: int, net: Vec, change: Vec) -> None:
    """Take the current of a `change` in one row's ``z`` out of `net`."""
    for k in range(method.starts[row], method.starts[row + 1]):
        place = method.places[k]
        store(net, place, load(change, net, place) - change * method.values[k], WIDTH)


@inline
def _start(method: Penalized, lane: int) -> None:
    """Work out the rows' sums and the diagonal, and apply the first guess."""
    zero, model = zeros(method), method.tile.model
    v, response = shifted(flat(model.v), lane), shifted(flat(method.response), lane)
    first_step = load(zero, flat(method.tile.steps), lane) == 0.0
    for row in range(method.rows):
        total, stiffness, own = zero, zero + 1.0, row * model.lanes + lane
        for k in range(method.starts[row], method.starts[row + 1]):
            place, b = method.places[k], method.values[k]
            total += load(zero, v, place) * b
            stiffness += load(zero, response, place) * (b * b)
        pull = where(first_step, total, load(zero, method.pull, own))
        store(method.sums, own, total, WIDTH)
        store(method.stiffness, own, stiffness, WIDTH)
        store(method.pull, own, pull, WIDTH)
        _push(method, row, shifted(flat(method.net), lane), pull - total)


@inline
def _sweep(method: Penalized, lane: int, active: Vec) -> Vec:
    """Solve each row in turn, and say which lanes need more. The others stay put, so no run depends on another."""
    zero, lanes = zeros(method), method.tile.model.lanes
    net, response = shifted(flat(method.net), lane), shifted(flat(method.response), lane)
    changed = moving = zero
    for row in range(method.rows):
        own = row * lanes + lane
        pull, stiffness = load(zero, method.pull, own), load(zero, method.stiffness, own)
        ahead = motion = zero
        for k in range(method.starts[row], method.starts[row + 1]):
            inflow = load(zero, net, method.places[k])
            move = load(zero, response, method.places[k]) * inflow
            ahead += move * method.values[k]
            motion += move * inflow
        change = where(active, (ahead + (load(zero, method.sums, own) - pull)) / stiffness, zero)
        store(method.pull, own, pull + change, WIDTH)
        _push(method, row, net, change)
        changed += change * change * stiffness
        moving += motion
    return changed > moving * method.tolerance


@Leaf
def step(method: Penalized, _: int) -> int:
    """One step of every lane."""
    tile, model = method.tile, method.tile.model
    prepare(method)
    evaluate_state(tile, 0.0)
    call(tile.differentiate, model, 0)
    for j in range(model.vectors):
        method.net[j] = current(model, j) - model.leak[j] * model.u[j]
        method.response[j] = maximum(model.slopes[j], 0.0) * method.charge[j]
    for lane in range(0, model.lanes, width(method)):
        _start(method, lane)
        active = zeros(method) == 0.0
        for _sweeps in range(MOST_SWEEPS):
            active = _sweep(method, lane, active)
            if not any_of(active):
                break
    for j in range(model.vectors):
        level = abs(model.levels[GAIN * model.blocks + (j & (model.blocks - 1))])
        limit = method.stride[j] / where(method.annealed[j] > 0.0, level, 1.0)
        limit += FAR_OUT * abs(model.u[j] - model.offset[j])
        tile.y[j] += minimum(maximum(method.charge[j] * method.net[j], -limit), limit)
    return 0
