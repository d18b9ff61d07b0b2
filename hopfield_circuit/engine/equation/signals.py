"""Schedules and waveforms, read from tables of smooth pieces at each lane's own time."""

from math import pi

from hopfield_circuit.engine.cpu.elementary import exp, sin
from hopfield_circuit.engine.cpu.jit import inline
from hopfield_circuit.engine.cpu.memory import Pointer, flat
from hopfield_circuit.engine.cpu.simd import WIDTH, Vec, any_of, like, rint, where
from hopfield_circuit.engine.cpu.structs import Doubles, DoubleVectors, Int, Ints, Lanes, Struct

GAIN, NOISE, FIRST_DRIVE = range(3)
BEGIN, END, PIECE_SIZE = 8, 9, 10  # a piece is its eight coefficients, its beginning and its end
SAME_TIME = 1e-12  # times this close, relatively, are one instant


class Signals(Struct):
    """Every function of time in a run. The gain comes first, then the noise level, then the drives."""

    count: Int
    columns: Int  # of the table: 1 if all lanes share it, else the number of lanes
    first: Ints  # signal k owns the pieces from first[k] up to first[k + 1]
    table: Doubles  # (pieces, PIECE_SIZE, columns)
    active: DoubleVectors  # each lane's present piece, (count, blocks, PIECE_SIZE)
    t: Lanes  # when to read
    horizon: Lanes  # a piece that begins later than this is not entered, so a step ends on a jump's near side
    sought: Lanes  # scratch


@inline
def periods(t: Vec, period: Vec) -> Vec:
    """How many whole periods have passed at `t`."""
    count = rint(t / period)
    return where(count * period > t * (1 + SAME_TIME), count - 1.0, count)


@inline
def _seek(signals: Signals, signal: int, block: int, base: int) -> None:
    table, columns = signals.table, signals.columns
    for position in range(WIDTH):
        lane = block * WIDTH + position
        column = lane if columns > 1 else 0
        when = flat(signals.sought)[lane]
        low, high = signals.first[signal], signals.first[signal + 1] - 1
        while low < high:
            middle = (low + high + 1) >> 1
            if table[(middle * PIECE_SIZE + BEGIN) * columns + column] <= when:
                low = middle
            else:
                high = middle - 1
        for entry in range(PIECE_SIZE):
            flat(signals.active)[(base + entry) * WIDTH + position] = table[
                (low * PIECE_SIZE + entry) * columns + column
            ]


@inline
def read_signal(signals: Signals, signal: int, blocks: int, block: int, t: Vec, when: Vec) -> Vec:
    """One signal at the time `t`, on the piece that holds the time `when`."""
    c, k = signals.active, (signal * blocks + block) * PIECE_SIZE
    if any_of((when < c[k + BEGIN]) | (when >= c[k + END])):
        signals.sought[block] = when
        _seek(signals, signal, block, k)
    x = t - c[k + BEGIN]
    value = c[k] + x * (c[k + 1] + x * (c[k + 2] + x * c[k + 3]))
    if any_of(c[k + 4] != 0.0):
        value *= exp(c[k + 4] * x)
    if any_of(c[k + 5] != 0.0):
        value += c[k + 5] * sin(c[k + 6] * x + c[k + 7])
    return value


@inline
def expand_signal(
    signals: Signals, place: int, t: Vec, h: Vec, series: Pointer, reciprocals: Pointer, count: int
) -> None:
    """Given the value that was read at `t` in ``series[0]``, fill in the next terms in powers of ``time / h``.

    `place` is the signal's number times the number of blocks, plus the block.
    """
    c, k = signals.active, place * PIECE_SIZE
    value, rate = series[0], like(h, c[k + 4]) * h
    if not any_of((c[k + 1] != 0.0) | (c[k + 2] != 0.0) | (c[k + 3] != 0.0) | (c[k + 5] != 0.0)):
        for order in range(1, count):
            series[order] = value = value * (rate * reciprocals[order])
        return
    x = t - c[k + BEGIN]
    growth, turn, phase = exp(c[k + 4] * x) * h, like(h, c[k + 6]) * h, c[k + 6] * x + c[k + 7]
    slope = like(h, growth * (c[k + 1] + x * (2.0 * c[k + 2] + 3.0 * x * c[k + 3])))
    bow, twist = like(h, growth * (c[k + 2] + 3.0 * x * c[k + 3]) * h), like(h, growth * c[k + 3] * h * h)
    wave, lead = like(h, c[k + 5] * sin(phase)), like(h, c[k + 5] * sin(phase + pi / 2))
    value -= wave
    for order in range(1, count):  # each line takes a derivative
        share = reciprocals[order]
        value, slope = (rate * value + slope) * share, (rate * slope + 2.0 * bow) * share
        bow, twist = (rate * bow + 3.0 * twist) * share, rate * twist * share
        wave, lead = lead * turn * share, wave * turn * -share
        series[order] = value + wave
