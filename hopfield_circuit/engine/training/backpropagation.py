"""Gradient descent on a feedforward network's weights. The rows of a batch are lanes, as runs are in a simulation."""

from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

from hopfield_circuit.engine.cpu.jit import inline, kernel
from hopfield_circuit.engine.cpu.memory import Pointer, data_of, load, store
from hopfield_circuit.engine.cpu.simd import WIDTH, Vec, doubles, positions, sum_across, where
from hopfield_circuit.engine.curves import Amplifier
from hopfield_circuit.engine.equation import amplifiers


class Graph(NamedTuple):
    """Units in an order in which each is fed only by earlier ones. Unit 0 is a constant 1, and the inputs follow."""

    starts: NDArray[np.integer]  # compressed rows of the weights
    sources: NDArray[np.integer]
    curves: NDArray[np.integer]  # a code for each unit; -1 multiplies its two sources, whose weights are unused
    undecided: NDArray[np.float64]  # a threshold unit's output at an input of exactly 0, which matches no target


@intrinsic
def _first(_: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.extract_element(values[0], context.get_constant(types.int32, 0))

    return vector.dtype(vector), emit


@inline
def _get(data: Pointer, unit: int) -> Vec:
    return load(doubles(0.0), data, unit * WIDTH)


@inline
def _add(data: Pointer, unit: int, value: Vec) -> None:
    store(data, unit * WIDTH, _get(data, unit) + value, WIDTH)


@kernel
def train(
    graph: Graph,
    weights: NDArray[np.float64],
    velocity: Any,
    x: NDArray[np.float64],
    targets: NDArray[np.float64],
    orders: Any,
    batch: int,
    step: Any,
    goal: float,
) -> Any:
    """Change `weights` over the epochs whose row orders are `orders`, and return each one's mean square error.

    `step` is the rate, the momentum, the weight decay, and whether the curves' slopes count: for a perceptron, no.
    The last units are the outputs. Training ends early once an epoch's error is at or below `goal`, or not finite.
    """
    rate, momentum, decay, sloped = step
    starts, sources, n = graph.starts, graph.sources, len(graph.curves)
    first, output = 1 + x.shape[1], n - targets.shape[1]
    room, gradient, errors = np.zeros((4, n, WIDTH)), np.zeros(len(weights)), np.zeros(len(orders))
    v, slopes, deltas, wanted = data_of(room[0]), data_of(room[1]), data_of(room[2]), data_of(room[3])
    room[0, 0] = 1.0
    one = doubles(1.0)
    for epoch in range(len(orders)):
        squares = doubles(0.0)
        for begin in range(0, len(x), batch):
            end = min(begin + batch, len(x))
            for block in range(begin, end, WIDTH):
                lanes = min(WIDTH, end - block)
                for lane in range(lanes):
                    row = orders[epoch, block + lane]
                    for unit in range(1, first):
                        room[0, unit, lane] = x[row, unit - 1]
                    for unit in range(output, n):
                        room[3, unit, lane] = targets[row, unit - output]
                for unit in range(first, n):
                    curve, k = graph.curves[unit], starts[unit]
                    store(deltas, unit * WIDTH, doubles(0.0), WIDTH)
                    if curve < 0:
                        store(v, unit * WIDTH, _get(v, sources[k]) * _get(v, sources[k + 1]), WIDTH)
                        continue
                    u, neuron = doubles(0.0), Amplifier((one,), (-one,), (one,), (one * graph.undecided[unit],))
                    for k in range(starts[unit], starts[unit + 1]):
                        u += _get(v, sources[k]) * weights[k]
                    store(v, unit * WIDTH, amplifiers.output(curve, u, neuron, 0), WIDTH)
                    store(slopes, unit * WIDTH, amplifiers.slope(curve, u, neuron, 0), WIDTH)
                for unit in range(output, n):
                    miss = where(doubles(positions()) < lanes, _get(v, unit) - _get(wanted, unit), 0.0)
                    squares += miss * miss
                    _add(deltas, unit, miss)
                for unit in range(n - 1, first - 1, -1):
                    delta, k = _get(deltas, unit), starts[unit]
                    if graph.curves[unit] < 0:
                        _add(deltas, sources[k], delta * _get(v, sources[k + 1]))
                        _add(deltas, sources[k + 1], delta * _get(v, sources[k]))
                        continue
                    if sloped:
                        delta *= _get(slopes, unit)
                    for k in range(starts[unit], starts[unit + 1]):
                        gradient[k] += _first(sum_across(delta * _get(v, sources[k])))
                        if sources[k] >= first:
                            _add(deltas, sources[k], delta * weights[k])
            share = rate / min(batch, len(x))  # a short last batch takes a short step
            for k in range(len(weights)):
                change = momentum * velocity[k] - share * gradient[k] - rate * decay * (sources[k] > 0) * weights[k]
                velocity[k] = change if abs(change) > 1e-100 else 0.0  # or a dead unit's decays into denormals
                weights[k] += change
                gradient[k] = 0.0
        errors[epoch] = _first(sum_across(squares)) / targets.size
        if not goal < errors[epoch] < np.inf:
            return errors[: epoch + 1]
    return errors
