"""The step of `penalty`, for one run of a grid whose penalties sum its rows and its columns, as a tour's do.

A vector holds neighbours in a row. So a run stays in the cache, no sum needs an index, and the products can pass over
the many outputs that are off. Rows and columns are both *lines*: an array over lines holds the rows, then the columns.
"""

from hopfield_circuit.engine.cpu.jit import Leaf, inline
from hopfield_circuit.engine.cpu.memory import flat, load, registers, shifted, store
from hopfield_circuit.engine.cpu.processor import row_bytes
from hopfield_circuit.engine.cpu.simd import WIDTH, Vec, any_of, maximum, minimum, total, where
from hopfield_circuit.engine.cpu.structs import Float, Indices, Int, Lanes, Reals, RealVectors, zeros
from hopfield_circuit.engine.curves import Amplifier
from hopfield_circuit.engine.equation import amplifiers
from hopfield_circuit.engine.equation.model import read_signals, white
from hopfield_circuit.engine.equation.signals import FIRST_DRIVE, GAIN, NOISE
from hopfield_circuit.engine.methods.exponential import Exponential, prepare
from hopfield_circuit.engine.methods.penalty import FAR_OUT, MOST_SWEEPS
from hopfield_circuit.engine.tile import OBSERVED

GROUP = 12 if row_bytes() > 64 else 6  # rows of a product whose sums stay in registers
OWN_GAIN, BIAS, DRIVES = range(3)  # a row's record: its weights in the drives of current come before those of feedback


class PenalizedGrid(Exponential):
    """Arrays over the grid have `blocks` whole vectors a row, and a spare one on either side of it."""

    rows: Int
    columns: Int
    blocks: Int
    first_column: Int  # its vector in an array over lines
    inside: RealVectors  # (blocks,): 1, and 0 past the last column
    curve: Int
    tangent: Reals  # the curve's
    stride: Float  # the longest move in the bend, in the curve's argument
    tolerance: Float
    negligible: Float  # a product passes over a vector of outputs that are all below this share of the mean
    currents: Int
    drives: Int
    records: Reals
    terms: Int  # Kronecker products
    taps: Reals  # (terms, 3): the weights of the column before, the same one and the next
    matrices: Reals  # (groups, terms, rows, GROUP): the weights of a row on a group of rows
    sources: RealVectors  # of one block of columns, those that are not negligible
    places: Indices  # their weights in a group's matrices
    waves: RealVectors  # (blocks, 2): the shapes of two further sums within each row, which attract
    attraction: Reals  # (rows, 2)
    amplitudes: Reals  # (rows, 2): each sum times its attraction
    drawn: Lanes  # 1 + the number of the present draw of noise
    ahead: Lanes  # 1 if `u` is newer than the tile's `y`
    # Over the grid:
    u: RealVectors
    draws: RealVectors  # the noise at a level of 1
    v: RealVectors
    net: RealVectors  # the current, with the last step's pulls
    response: RealVectors  # how far an output moves for each ampere
    # Over the lines:
    compliance: RealVectors  # 1 / weight
    sums: RealVectors
    yields: RealVectors  # the sum of the responses
    flow: RealVectors  # how far the step would move the sum
    pull: RealVectors  # the current that the penalty draws from each node
    change: RealVectors  # of the pull in the last sweep
    changes: RealVectors  # and in this step


@inline
def _first(method: PenalizedGrid, row: int) -> int:
    return row * (method.blocks + 2) + 1


@inline
def _read(method: PenalizedGrid, grid: Vec, nodes: Vec) -> None:
    """Copy from an array over nodes."""
    for row in range(method.rows):
        for block in range(method.blocks):
            grid[_first(method, row) + block] = load(zeros(method), flat(nodes), row * method.columns + block * WIDTH)


@inline
def _write_states(method: PenalizedGrid, nodes: Vec) -> None:
    for row in range(method.rows):
        for block in range(method.blocks):
            u, done = method.u[_first(method, row) + block], block * WIDTH
            store(flat(nodes), row * method.columns + done, u, method.columns - done)


@inline
def _gain(method: PenalizedGrid, row: int) -> Vec:
    return method.tile.model.levels[GAIN] * method.records[row * (DRIVES + method.drives) + OWN_GAIN]


@inline
def _amplify(method: PenalizedGrid) -> float:
    """Work out the outputs and all their sums. Returns the mean output."""
    zero, columns, v = zeros(method), method.columns, flat(method.v)
    amplifier = Amplifier((zero + 1.0,), (zero - 1.0,), (zero + 1.0,), (zero,))
    for block in range(method.blocks):
        method.sums[method.first_column + block] = 0.0
    for row in range(method.rows):
        first, gain = _first(method, row), _gain(method, row)
        whole = one = other = zero
        for block in range(method.blocks):
            output = amplifiers.output(method.curve, gain * method.u[first + block], amplifier, 0)
            method.v[first + block] = output = where(method.inside[block] > 0.0, output, 0.0)
            method.sums[method.first_column + block] += output
            whole += output
            one += output * method.waves[2 * block]
            other += output * method.waves[2 * block + 1]
        flat(method.sums)[row] = total(whole)
        method.amplitudes[2 * row] = total(one) * method.attraction[2 * row]
        method.amplitudes[2 * row + 1] = total(other) * method.attraction[2 * row + 1]
    for row in range(method.rows):  # close each row to a ring
        start = _first(method, row) * WIDTH
        v[start - 1], v[start + columns] = v[start + columns - 1], v[start]
    whole = zero
    for block in range(method.blocks):
        whole += method.sums[method.first_column + block]
    return total(whole) / (method.rows * columns)


@inline
def _multiply(method: PenalizedGrid, block: int, least: float) -> None:
    """Put the Kronecker products' current into one block of columns of `net`, but for sources under `least`."""
    zero, rows, count = zeros(method), method.rows, 0
    for term in range(method.terms):
        before, same, after = method.taps[3 * term], method.taps[3 * term + 1], method.taps[3 * term + 2]
        for row in range(rows):
            v = shifted(flat(method.v), (_first(method, row) + block) * WIDTH)
            source = load(zero, v, -1) * before + load(zero, v, 0) * same + load(zero, v, 1) * after
            method.sources[count], method.places[count] = source, (term * rows + row) * GROUP
            count += any_of(abs(source) > least)
    sums = registers(zero)
    for first in range(0, rows, GROUP):
        for k in range(GROUP):
            sums[k] = 0.0
        for entry in range(count):
            source, weights = method.sources[entry], shifted(method.matrices, first * method.terms * rows)
            weights = shifted(weights, method.places[entry])
            for k in range(GROUP):
                sums[k] += source * weights[k]
        for k in range(GROUP):
            method.net[_first(method, first + k) + block] = sums[k]


@inline
def _gather(method: PenalizedGrid) -> float:
    """Add the other currents, and sum the responses. Returns the size of the step so far, squared."""
    model, zero, side = method.tile.model, zeros(method), method.first_column
    charge, leak, noise, moving = method.charge[0], model.leak[0], model.levels[NOISE], zero
    straight, bend, bottom = method.tangent[0], method.tangent[1], method.tangent[2]
    for block in range(method.blocks):
        method.yields[side + block] = method.flow[side + block] = 0.0
    for row in range(method.rows):
        first, record = _first(method, row), shifted(method.records, row * (DRIVES + method.drives))
        bias, feedback, scale = zero + record[BIAS] - flat(method.pull)[row], zero, _gain(method, row) * charge
        for drive in range(method.currents):
            bias += model.levels[FIRST_DRIVE + drive] * record[DRIVES + drive]
        for drive in range(method.currents, method.drives):
            feedback += model.levels[FIRST_DRIVE + drive] * record[DRIVES + drive]
        one, other = method.amplitudes[2 * row], method.amplitudes[2 * row + 1]
        yields = flow = zero
        for block in range(method.blocks):
            v, net = method.v[first + block], bias - method.pull[side + block] + method.net[first + block]
            net += feedback * v + noise * method.draws[first + block] - leak * method.u[first + block]
            net += method.waves[2 * block] * one + method.waves[2 * block + 1] * other
            response = maximum(((v - bottom) * (1.0 - v) * bend + straight) * scale, 0.0) * method.inside[block]
            method.net[first + block], method.response[first + block], move = net, response, response * net
            method.yields[side + block] += response
            method.flow[side + block] += move
            yields, flow, moving = yields + response, flow + move, moving + move * net
        flat(method.yields)[row], flat(method.flow)[row] = total(yields), total(flow)
    return total(moving)


@inline
def _solve(method: PenalizedGrid, first: int, last: int) -> Vec:
    """Solve all rows, or all columns. Returns the change's squared size, and what it adds to the step's."""
    changed = growth = zeros(method)
    for j in range(first, last):
        flow, yields, compliance = method.flow[j], method.yields[j], method.compliance[j]
        method.change[j] = change = (method.sums[j] - method.pull[j] * compliance + flow) / (compliance + yields)
        method.pull[j] += change
        method.changes[j] += change
        method.flow[j] = flow - change * yields
        changed += change * change * (compliance + yields)
        growth += change * (change * yields - 2.0 * flow)
    return total(changed), total(growth)


@inline
def _sweep(method: PenalizedGrid, moving: float) -> None:
    """Solve the rows and the columns by turns, until a sweep changes little against the step."""
    side = method.first_column
    for _ in range(MOST_SWEEPS):
        by_rows, first_growth = _solve(method, 0, side)
        for row in range(method.rows):
            change = flat(method.change)[row]
            for block in range(method.blocks):
                method.flow[side + block] -= method.response[_first(method, row) + block] * change
        by_columns, second_growth = _solve(method, side, side + method.blocks)
        if not by_rows + by_columns > abs(2 * moving + first_growth) * method.tolerance:
            break
        moving += first_growth + second_growth
        for row in range(method.rows):
            moved = zeros(method)
            for block in range(method.blocks):
                moved += method.response[_first(method, row) + block] * method.change[side + block]
            flat(method.flow)[row] -= total(moved)


@inline
def _move(method: PenalizedGrid) -> None:
    charge = method.charge[0]
    for row in range(method.rows):
        first, change, stride = _first(method, row), flat(method.changes)[row], method.stride / abs(_gain(method, row))
        for block in range(method.blocks):
            u, net = method.u[first + block], method.net[first + block] - method.changes[method.first_column + block]
            limit = stride + FAR_OUT * abs(u)
            method.u[first + block] = u + minimum(maximum(charge * (net - change), -limit), limit)


@Leaf
def step(method: PenalizedGrid, flags: int) -> int:
    """One step of the run. The tile gets the states only if something will look at them."""
    tile, model = method.tile, method.tile.model
    watched = bool(flags & OBSERVED or tile.followed or tile.follow_power)
    prepare(method)
    if not any_of(method.ahead[0] > 0.0):
        _read(method, method.u, tile.y)
    elif watched:
        _write_states(method, tile.before)
    model.signals.t[0] = tile.t[0]
    read_signals(model)
    if model.noisy and any_of(method.drawn[0] != tile.draws[0] + 1.0):
        method.drawn[0] = tile.draws[0] + 1.0
        for j in range(model.vectors):
            model.coupled[j] = model.scheduled_noise[j] * white(model, j)
        _read(method, method.draws, model.coupled)
    least = method.negligible * abs(_amplify(method))
    for j in range(method.first_column + method.blocks):
        method.changes[j] = 0.0
        if any_of(tile.steps[0] == 0.0):
            method.pull[j] = method.sums[j] / method.compliance[j]
    for block in range(method.blocks):
        _multiply(method, block, least)
    _sweep(method, _gather(method))
    _move(method)
    method.ahead[0] = 0.0 if watched else 1.0
    if watched:
        _write_states(method, tile.y)
    return 0
