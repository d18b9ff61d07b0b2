"""The right-hand side ``C du/dt = -u/R + G u + T V + I(t) + noise`` on a tile of runs.

Arrays over nodes are laid out ``[node, lane]`` and read as a flat list of vectors. Vector ``j`` belongs to the block
of lanes ``j & (blocks - 1)``. In a tile of one lane a vector holds sixteen nodes instead.
"""

from typing import Annotated, Any

import numpy as np

from hopfield_circuit.engine.cpu.crew import MOST_PARTS, Crew, in_parts, share
from hopfield_circuit.engine.cpu.jit import Leaf, inline
from hopfield_circuit.engine.cpu.simd import Vec, like, max_across, maximum, minimum, positions, sqrt, sum_across, where
from hopfield_circuit.engine.cpu.structs import (
    Field,
    Function,
    Int,
    Ints,
    Lanes,
    RealVectors,
    Slot,
    Struct,
    WordVectors,
    call,
    zeros,
)
from hopfield_circuit.engine.curves import CURVES
from hopfield_circuit.engine.equation import amplifiers
from hopfield_circuit.engine.equation.lookup import Lookup, looked_up, value_and_slope
from hopfield_circuit.engine.equation.noise import CONSTANT_NOISE, gaussian, with_mixed_noise
from hopfield_circuit.engine.equation.products import Product
from hopfield_circuit.engine.equation.signals import GAIN, NOISE, SAME_TIME, Signals, read_signal

SPAN_SIZE = 4  # a span of like amplifiers is its first scalar, its end, its curve and whether it is annealed
FIRST_TABLE = len(CURVES)  # the code of a circuit's first tabulated curve


class Model(Struct):
    """A circuit's values, and the arrays in which its right-hand side is worked out."""

    evaluate: Function
    n: Int
    lanes: Int  # 1, or a power of two that fills whole vectors
    lane_bits: Int
    blocks: Int  # vectors in a row of lanes
    vectors: Int  # in an array over nodes
    u: RealVectors
    v: RealVectors
    coupled: RealVectors  # the current that arrives through couplings and drives
    slopes: RealVectors  # dV/du
    gain: Field
    offset: Field
    offsets: Int  # whether any is not 0
    swing: Field
    low: Field
    high: Field
    bias: Field
    leak: Field  # 1/R
    elastance: Field  # 1/C of a state, and 0 elsewhere
    resistance: Field  # R of an instantaneous unit, and 0 elsewhere
    limited: Int  # whether the states are held between these two
    floor: Field
    ceiling: Field
    noisy: Int
    distribution: Int  # of the scheduled noise
    scheduled_noise: Field  # rms amperes at a noise level of 1
    constant_noise: Field
    keys: WordVectors  # of the present draw, (2, blocks)
    brownian: Int  # whether the noise is a straight line over an interval of its path, and not a held draw
    draws: Int  # vectors of `mean` and `tilt`: those of the nodes, then those of the noise sources
    mean: RealVectors
    tilt: RealVectors
    line: RealVectors  # the present weights of those two, (2, blocks)
    interval: Lanes
    interval_begin: Lanes
    strength: Lanes  # of the noise in this interval, against that in one of the longest
    inject: Function  # 0 unless there are noise sources
    sources: Int  # their address
    injected: RealVectors  # their current into each node
    injected_square: RealVectors  # its variance in one of the longest intervals
    clocked: Int
    period: Lanes  # of the clock
    signals: Annotated[Any, Slot("struct", "float64", Signals)]
    levels: RealVectors  # the signals' values, (signals, blocks)
    smooth: Int  # whether `nudge` applies: then dV/du is the scheduled gain times
    straight: Field  # straight + bend (V - bottom) (swing - V)
    bend: Field
    bottom: Field
    nudges: RealVectors
    tables: Annotated[Any, Slot("structs", None, Lookup)]
    tabulate: Function
    stages: Int
    spans: Ints
    first_span: Ints  # of each stage; the states are stage 0
    solve: Function  # 0 unless instantaneous units form loops
    loops: Ints  # for each stage, the address of its `Loops`, or 0
    products: Annotated[Any, Slot("structs", None, Product)]
    first_product: Ints  # those that feed stage 1, 2, ..., and last those that feed the states
    recounted: Annotated[Any, Slot("structs", None, Product)]  # what `weigh` adds for couplings of a higher degree
    clear: Int  # whether `coupled` must be zeroed before the products
    crew: Annotated[Any, Slot("struct", "float64", Crew)]
    amplify: Function  # 0 unless the crew also shares the passes over the nodes
    energy: Lanes
    steepest: Lanes


@inline
def read_signals(model: Model) -> None:
    """Fill the model's `levels` with each signal at the time ``signals.t``.

    Under a clock, that is when the outputs were last set. The tick samples its inputs and noise as it falls due.
    """
    signals, blocks = model.signals, model.blocks
    for block in range(blocks):
        t = signals.t[block]
        when = minimum(t * (1 + SAME_TIME), signals.horizon[block])
        for signal in range(signals.count):
            if signal == NOISE and model.clocked:
                t += model.period[block]
                when = t * (1 - SAME_TIME)
            model.levels[signal * blocks + block] = read_signal(signals, signal, blocks, block, t, when)


@inline
def units(model: Model, j: int) -> Vec:
    """The unit that each position of vector `j` belongs to."""
    return (positions() + j * 16) >> model.lane_bits


@inline
def draw_numbers(model: Model, j: int) -> Vec:
    """As `units`. Past the nodes come the noise sources, whose numbers must not depend on the tile's padding."""
    return units(model, j) if j < model.vectors else units(model, j - model.vectors) + model.n


@inline
def lane_sum(model: Model, x: Vec) -> Vec:
    """Finish a sum over a block's vectors, so that each lane has its own total."""
    return sum_across(x) if model.lanes == 1 else x


@inline
def lane_max(model: Model, x: Vec) -> Vec:
    """As `lane_sum`, for a maximum."""
    return max_across(x) if model.lanes == 1 else x


@inline
def noise_rms(model: Model, j: int) -> Vec:
    """The nodes' own noise, in amperes while a draw is held."""
    rms = model.scheduled_noise[j] * model.levels[NOISE * model.blocks + (j & (model.blocks - 1))]
    if model.noisy & CONSTANT_NOISE:
        rms = sqrt(rms * rms + model.constant_noise[j] * model.constant_noise[j])
    return rms


@inline
def white(model: Model, j: int) -> Vec:
    """The present draw for vector `j`, in units of `noise_rms`."""
    block = j & (model.blocks - 1)
    if model.brownian:
        return model.mean[j] * model.line[block] + model.tilt[j] * model.line[model.blocks + block]
    return like(zeros(model), gaussian(draw_numbers(model, j), model.keys[block], model.keys[model.blocks + block]))


@inline
def applied(model: Model, j: int) -> Vec:
    """The constant input current, with the present draw of noise."""
    if not model.noisy:
        return model.bias[j]
    if model.distribution:
        return with_mixed_noise(model, j, units(model, j))
    total = model.bias[j] + noise_rms(model, j) * white(model, j)
    return total + model.injected[j] if model.inject else total


@inline
def current(model: Model, j: int) -> Vec:
    """All current into the nodes, but for their leak, as `evaluate` left it."""
    return model.coupled[j] + applied(model, j)


@inline
def _charging(model: Model, j: int, inflow: Vec) -> Vec:
    return (inflow - model.leak[j] * model.u[j]) * model.elastance[j]


@inline
def derivative(model: Model, j: int) -> Vec:
    """``du/dt`` as `evaluate` left it; 0 for an instantaneous unit."""
    return _charging(model, j, current(model, j))


@inline
def quiet_derivative(model: Model, j: int) -> Vec:
    """As `derivative`, without noise."""
    return _charging(model, j, model.coupled[j] + model.bias[j])


@inline
def total_gain(model: Model, j: int, annealed: int) -> Vec:
    """The amplifiers' own gain times the schedule's."""
    return model.gain[j] * model.levels[GAIN * model.blocks + (j & (model.blocks - 1))] if annealed else model.gain[j]


@inline
def span_of(model: Model, span: int) -> Vec:
    k = span * SPAN_SIZE
    return model.spans[k], model.spans[k + 1], model.spans[k + 2], model.spans[k + 3]


@inline
def within(j: int, begin: int, end: int) -> Vec:
    """Which positions of vector `j` are among the scalars from `begin` up to `end`."""
    return (positions() >= begin - j * 16) & (positions() < end - j * 16)


@inline
def output(curve: int, x: Vec, model: Model, j: int) -> Vec:
    """As `amplifiers.output`, for tabulated curves too."""
    if curve < FIRST_TABLE:
        return amplifiers.output(curve, x, model, j)
    table = model.tables[curve - FIRST_TABLE]
    return like(x, model.swing[j] * looked_up(table, table.evaluate, x)[0])


@inline
def output_and_slope(curve: int, gain: Vec, model: Model, j: int) -> Vec:
    """V and ``dV/du`` at the present `u`."""
    x = gain * (model.u[j] - model.offset[j])
    if curve < FIRST_TABLE:
        return amplifiers.output(curve, x, model, j), model.swing[j] * gain * amplifiers.slope(curve, x, model, j)
    table = model.tables[curve - FIRST_TABLE]
    value, slope = looked_up(table, table.evaluate, x)
    return model.swing[j] * value, model.swing[j] * gain * slope


@inline
def multiply(model: Model, first: int, last: int) -> None:
    """Run the products from `first` up to `last`."""
    for k in range(first, last):
        product = model.products[k]
        if product.parts == 1:
            call(product.leaf, product, 0)
        else:
            in_parts(model.crew, product.leaf, product, 0)


@inline
def _clear(model: Model) -> None:
    if model.clear:
        for j in range(model.vectors):
            model.coupled[j] = 0.0


@inline
def nudge(model: Model, j: int, level: Vec, change: Vec) -> None:
    """Move vector `j`'s outputs along their tangents, for a tiny `change` of `u`. `level` is the scheduled gain."""
    v = model.v[j]
    slope = model.straight[j] + model.bend[j] * (v - model.bottom[j]) * (model.swing[j] - v)
    model.nudges[j] = step = slope * (level * change)
    model.v[j] = v + step


@inline
def couple_states(model: Model) -> None:
    """Bring `coupled` up to date with `v`, if no unit is instantaneous."""
    _clear(model)
    multiply(model, 0, model.first_product[1])


@Leaf
def couple(model: Model, _: int) -> int:
    """For after `nudge`."""
    couple_states(model)
    return 0


@inline
def own_vectors(model: Model, part: int) -> Vec:
    """The first and the end of the vectors that one thread of the crew looks after, in whole rows of lanes."""
    first, last = share(model.vectors // model.blocks, part, model.crew.parts)
    return first * model.blocks, last * model.blocks


@Leaf
def tabulate(model: Model, job: int) -> int:
    """The outputs of one span's table. Its slope does not follow from its output, so for `nudge` it is kept."""
    job, part = divmod(job, MOST_PARTS + 1)
    begin, end, curve, annealed = span_of(model, job)
    first, last = own_vectors(model, part - 1) if part else (0, model.vectors)
    table, ragged = model.tables[curve - FIRST_TABLE], (begin | end) & 15
    for j in range(max(begin >> 4, first), min((end + 15) >> 4, last)):
        v, slope = value_and_slope(table, total_gain(model, j, annealed) * (model.u[j] - model.offset[j]))
        model.v[j] = where(within(j, begin, end), v * model.swing[j], model.v[j]) if ragged else v * model.swing[j]
        if model.smooth:
            slope *= model.gain[j] * model.swing[j]
            model.straight[j] = where(within(j, begin, end), slope, model.straight[j]) if ragged else slope
    return 0


@inline
def _amplify(model: Model, stage: int, part: int) -> None:
    """One thread's `part` of a stage, or with -1 all of it."""
    first, last = own_vectors(model, part) if part >= 0 else (0, model.vectors)
    for span in range(model.first_span[stage], model.first_span[stage + 1]):
        begin, end, curve, annealed = span_of(model, span)
        low, high, ragged = max(begin >> 4, first), min((end + 15) >> 4, last), (begin | end) & 15
        if stage:
            for j in range(low, high):
                model.u[j] = where(within(j, begin, end), model.resistance[j] * current(model, j), model.u[j])
        if curve >= FIRST_TABLE:
            call(model.tabulate, model, span * (MOST_PARTS + 1) + part + 1)
            continue
        for j in range(low, high):
            v = amplifiers.output(curve, total_gain(model, j, annealed) * (model.u[j] - model.offset[j]), model, j)
            model.v[j] = where(within(j, begin, end), v, model.v[j]) if ragged else v


@Leaf
def amplify(model: Model, part: int) -> int:
    """One thread's share of the states' outputs."""
    _amplify(model, 0, part)
    return 0


@Leaf
def evaluate(model: Model, outputs_only: int) -> int:
    """From the states in `u` at the time ``signals.t``, fill in `v`, the instantaneous `u`, and `coupled`."""
    read_signals(model)
    for block in range(model.blocks if model.brownian else 0):
        place = (model.signals.t[block] - model.interval_begin[block]) / model.interval[block]
        model.line[block] = model.strength[block]
        model.line[model.blocks + block] = model.strength[block] * (1.0 - 2.0 * place) * 3**0.5
    _clear(model)
    if model.stages > 1:  # a dense block also reads later stages, with weights of 0: keep a rejected step's NaN out
        for j in range(model.vectors):
            model.v[j] = where(abs(model.v[j]) < np.inf, model.v[j], 0.0)
    for stage in range(model.stages):
        if model.amplify and not stage:
            in_parts(model.crew, model.amplify, model, 0)
        else:
            _amplify(model, stage, -1)
        if model.solve and model.loops[stage]:
            call(model.solve, model.loops[stage], 0)
        if model.inject:
            call(model.inject, model.sources, 0)
        if stage < model.stages - 1 or not outputs_only:
            multiply(model, model.first_product[stage], model.first_product[stage + 1])
    return 0


@Leaf
def differentiate(model: Model, _: int) -> int:
    """After `evaluate`, fill in `slopes`, and in `steepest` each lane's largest."""
    for block in range(model.blocks):
        model.steepest[block] = 0.0
    for span in range(model.first_span[model.stages]):
        begin, end, curve, annealed = span_of(model, span)
        for j in range(begin >> 4, (end + 15) >> 4):
            slope = output_and_slope(curve, total_gain(model, j, annealed), model, j)[1]
            inside, block = within(j, begin, end), j & (model.blocks - 1)
            model.slopes[j] = where(inside, slope, model.slopes[j])
            model.steepest[block] = maximum(model.steepest[block], where(inside, abs(slope), 0.0))
    for block in range(model.blocks):
        model.steepest[block] = lane_max(model, model.steepest[block])
    return 0
