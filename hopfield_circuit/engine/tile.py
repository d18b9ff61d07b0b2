"""A tile: runs that are stepped together, one in each SIMD lane, each with its own time, step and status."""

from typing import Annotated, Any

from hopfield_circuit.engine.cpu.jit import inline
from hopfield_circuit.engine.cpu.structs import (
    Doubles,
    DoubleVectors,
    Field,
    Float,
    Function,
    Int,
    Ints,
    Lanes,
    Slot,
    Struct,
    WordVectors,
    call,
)
from hopfield_circuit.engine.equation.model import Model

# What a stepper is told, as bits.
STALE = 1  # the state or the inputs have changed since the last step: reuse nothing from it
OBSERVED = 2  # the state after this step will be looked at
EITHER_PLACE = 8  # that state may be left in the model's `u` and not in `y`; a stepper that does so returns 1
FIRST_RUN, RUNS = range(2)  # of `Tile.place`


class Stepper(Struct):
    """The part that the structs of all methods begin with."""

    step: Function  # moves y on by h; an adaptive one also sets `accepted` and `wanted`
    between: Function  # gives the recorder a block's states at `fraction` of the last step


class Recorder(Struct):
    """Where trajectories go. Outputs are ``(runs, samples, ...)``, for the whole job."""

    record: Function
    meter: Annotated[Any, Slot("struct", None, Model)]  # never the stepped model, if it measures
    measures: Int  # 0 if only u is wanted
    weigh: Function  # 0 if the energy is not wanted
    samples: Int
    columns: Int  # of `times`: 1 if all lanes share it, else the number of lanes
    times: Doubles  # (samples + 1, columns), ending in infinity
    kept: Int
    places: Ints  # of the kept units in an array over nodes, padded to whole vectors
    states: DoubleVectors
    u: Doubles
    v: Doubles
    energy: Doubles
    taken: Lanes  # samples so far
    due: Lanes  # the next one's time
    waiting: Lanes  # 1 where the meter holds a sample that has yet to be measured
    waiting_t: Lanes
    horizon: Lanes  # of the signals at that time


class Watch(Struct):
    """What is remembered of each run's motion, to tell rest from oscillation."""

    settle: Float
    time_constant: Field
    resistance: Field  # what turns a node's net current into a distance from rest, if the amplifiers are held
    usual_share: Float  # of the wanted step, over which a speed at the edge of stability moves a node by its jitter
    wary: Int  # whether every step is watched, for an oscillation that grows from a small motion
    still: Lanes  # from when no signal changes
    free: Lanes  # from when no signal could force a swing
    reach: Lanes  # the circuit contracts wherever reach times the steepest slope is below 1
    scale: Lanes  # the largest voltage now
    peak: Lanes  # and so far
    speed: Lanes  # of the fastest node in the last step
    recent_speed: Lanes  # two earlier speeds with their times, from which its rate of decay follows
    recent_time: Lanes
    older_speed: Lanes
    older_time: Lanes
    distance: Lanes  # from rest, estimated
    ahead: Lanes  # the part of it that the rate of decay suggests
    residual: Lanes  # the largest net current times `resistance` at the end
    least_speed: Lanes  # over `scale`, since the signals stopped changing
    regrowth: Lanes  # by what factor it has risen again
    settled: Lanes  # when the run last came to rest; infinite while it moves
    anchor: DoubleVectors  # the state at the latest checkpoint
    anchored: Lanes  # its time
    radius: Lanes  # how far the run has strayed from it
    checkpoints: Lanes  # so far
    hops: Annotated[Any, Slot("vectors", "float32")]  # (blocks, vectors of a block, checkpoints): each to the next
    times: DoubleVectors  # (blocks, checkpoints), the newest first
    radii: DoubleVectors
    stroke_began: Lanes
    pace: Lanes  # a stroke's mean speed, when that had last doubled or halved
    doublings: Lanes  # of it in a row
    since_onset: Lanes  # swings since it first doubled three times in a row
    swing: Lanes  # signed travel since the last turn, along a fixed direction
    stroke: Lanes  # volts that the fastest nodes have covered since then
    last_stroke: Lanes
    last_swing: Lanes
    usual_swing: Lanes
    lull: Lanes  # swings in a row that were smaller than usual
    turns: Lanes
    turned: Lanes  # when
    longest_gap: Lanes  # between turns
    flips: Lanes  # turns in consecutive steps
    most_flips: Lanes
    folded: Lanes  # 1 if a loop with no capacitance has met a fold
    magnified: Lanes  # how often a vanishing state has been scaled up
    faded: Lanes  # and how often in a row since the signals stopped changing


class Tile(Struct):
    """The state of a tile's runs, and the rules by which they advance."""

    model: Annotated[Any, Slot("struct", None, Model)]
    meter: Annotated[Any, Slot("struct", "float64", Model)]  # results are worked out in double precision
    stepper: Annotated[Any, Slot("struct", None, Stepper)]
    recorder: Annotated[Any, Slot("struct", "float64", Recorder)]
    watch: Annotated[Any, Slot("struct", "float64", Watch)]
    differentiate: Function
    differentiate_meter: Function
    weigh: Function  # 0 if the energy is undefined
    drives: Int  # the argument of `weigh`
    place: Ints  # in the job: the first lane's run, and how many lanes are in use. The others repeat the last run
    adaptive: Int
    careful: Int  # whether the stepper does without `before`, undoes rejected steps, and notes peaks and divergence
    clocked: Int
    unbiased: Int  # whether u = 0 is an equilibrium at all times
    holds: Int  # whether an output depends on its last value
    rtol: Float
    atol: Float
    floor: Float  # share of the largest voltage below which errors count as absolute
    rectifies: Int  # whether a diode or a switch can cut a strong current off within a step
    least_scale: Float  # that the largest voltage counts as
    linear_range: Field  # of each amplifier's input, which also bounds that level
    partly_undriven: Int
    undriven: Field  # 1 for a node that no input reaches, if there are others
    max_steps: Float
    patience: Float  # a run that stability holds to more steps than this is handed to an implicit method
    ceiling: Float  # a run has diverged above this voltage
    columns: Int  # of `breaks`
    breaks: Doubles  # times to land on, (breaks + 1, columns), ending in infinity
    streams: WordVectors  # (2, blocks)
    path: Int  # the address of the noise's `Brownian` path, if the model has one
    draw: Function
    roughen: Function
    power: Int  # the address of the `Power` sensor
    follow_power: Function  # 0 if there is none
    followed: Int  # how many leaves are called after each step
    followers: Ints  # each one's address, and that of its struct
    halts: Int  # whether a run ends at its hit
    memo: Ints  # what the driver keeps between calls
    y: DoubleVectors
    before: DoubleVectors  # y at the start of the step, if the step is observed
    stop: Lanes
    dt: Lanes  # the fixed step, or the longest adaptive one
    hold: Lanes  # of a draw of noise
    spread: Lanes
    shortest_step: Lanes
    rounding: Lanes  # by how much it may shake du/dt, however small the state is
    t: Lanes
    h: Lanes
    arrival: Lanes  # t + h, without its rounding error
    wanted: Lanes  # the step that error control asks for
    accepted: Lanes  # 1 or 0
    fraction: Lanes
    last_error: Lanes  # its logarithm
    held_back: Lanes  # recent steps that stability limited, less those that it did not
    passed: Lanes  # breaks
    next_break: Lanes
    draws: Lanes
    steps: Lanes
    status: Lanes
    hit: Lanes  # 1 where the last step has met the watched target


TILE = Slot("owner", None, Tile)


@inline
def evaluate_at(tile: Tile, fraction: float) -> None:
    """Evaluate the model, at the states in its `u`, this far through the step."""
    model = tile.model
    for block in range(model.blocks):
        model.signals.t[block] = tile.t[block] + tile.h[block] * fraction
    call(model.evaluate, model, 0)


@inline
def evaluate_state(tile: Tile, fraction: float) -> None:
    """As `evaluate_at`, at the states in `y`."""
    for j in range(tile.model.vectors):
        tile.model.u[j] = tile.y[j]
    evaluate_at(tile, fraction)
