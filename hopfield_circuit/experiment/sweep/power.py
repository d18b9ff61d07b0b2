"""The power that a netlist's resistors take, ``sum (V_a - V_b)^2 / R``, averaged over a run."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy import sparse

from hopfield_circuit.circuit import Array, Circuit
from hopfield_circuit.circuit.arrays import of_runs
from hopfield_circuit.netlist import Compiled
from hopfield_circuit.netlist.graphs import matrix
from hopfield_circuit.simulation.result import Trace
from hopfield_circuit.simulation.snapshot import JUST_BEFORE

_CHUNK_VALUES = 200_000  # small enough to stay in the cache


def samples_for(circuit: Circuit, stated: int | None) -> int:
    """At how many evenly spaced times the power is taken. A prime count keeps in step with no likely waveform."""
    return stated if stated is not None else 499 if circuit.sources else 31


def time_weights(samples: int) -> Array:
    """The trapezoid rule without the sample at t = 0, where a start that is over at once would weigh too much."""
    weights = np.ones(samples)
    if samples > 2:
        weights[[0, 1, -1]] = 2.0, 0.5, 0.5
    return weights / samples


def resistor_power(compiled: Compiled, trace: Trace, stop: Any) -> Array:
    """Watts for each run, from a `trace` of all units at evenly spaced times from 0 to `stop`."""
    resistors, count = compiled.flat.resistors, compiled.equations.topology.count
    a, b = compiled.equations.topology.seen_ends(resistors)
    joined, pair = np.unique(a * count + b, return_inverse=True)  # many cells may join one line to a virtual ground
    conductance = 1 / resistors.value
    if len(joined) < len(a):
        a, b = np.divmod(joined, count)
        conductance = conductance @ matrix(np.arange(len(pair)), pair, (len(pair), len(joined)))
    voltages = _node_voltages(compiled, trace, stop)
    _, runs, times = voltages.shape
    voltages *= np.sqrt(time_weights(times))
    (left, i), (right, j) = (np.unique(ends, return_inverse=True) for ends in (a, b))
    # In a crossbar most rows meet most columns, and (x - y)^2 for all of them is one small matrix product.
    dense, crossings = len(a) > 64 and len(left) * len(right) < 8 * len(a), i * len(right) + j
    size, power = _CHUNK_VALUES // (len(left) * len(right) if dense else len(a) * times + 1) + 1, np.empty(runs)
    for first in range(0, runs, size):
        some = slice(first, first + size)
        if dense:
            x, y = voltages[left, some], voltages[right, some]
            x = np.concatenate([-2 * x, _squared(x)[..., None], np.ones((*x.shape[:2], 1))], axis=2)
            y = np.concatenate([y, np.ones((*y.shape[:2], 1)), _squared(y)[..., None]], axis=2)
            squares = (x.transpose(1, 0, 2) @ y.transpose(1, 2, 0)).reshape(x.shape[1], -1).take(crossings, axis=1)
        else:
            squares = _squared(voltages[a, some] - voltages[b, some]).T
        power[some] = np.vecdot(squares, of_runs(conductance, some))
    return np.maximum(power, 0.0)


def _squared(voltages: Array) -> Array:
    return np.einsum("krt,krt->kr", voltages, voltages)


def _node_voltages(compiled: Compiled, trace: Trace, stop: Any) -> Array:
    """``(nodes, runs, times)``, hidden nodes included, at each sample but the first."""
    net, equations, t = compiled.flat, compiled.equations, trace.t[..., 1:] * JUST_BEFORE
    (runs, _, n), times = trace.u.shape, t.shape[-1]
    known = np.empty((2 * n + len(net.voltage_sources) + len(net.current_sources), runs, times))
    known[:n], known[n : 2 * n] = trace.u[:, 1:].transpose(2, 0, 1), trace.v[:, 1:].transpose(2, 0, 1)
    first = 2 * n
    for table in (net.voltage_sources, net.current_sources):
        known[first : first + len(table)] = np.atleast_2d(table.value).T[..., None]
        for source in np.flatnonzero(table.signal.astype(bool)):
            known[first + source] *= table.signal[source].at(t, stop)
        first += len(table)
    if equations.width > len(known):
        known = np.concatenate([known, _eliminated(compiled, np.nan_to_num(known))])
    return (equations.voltage @ known.reshape(len(known), -1)).reshape(-1, runs, times)


def _eliminated(compiled: Compiled, known: Array) -> Array:
    """The voltages that the compiler eliminated, from Kirchhoff's equations for them: one block for each run."""
    from scipy.sparse.linalg import splu

    equations = compiled.equations
    count, (rows, columns) = equations.width - len(known), equations.pattern
    mine = rows >= equations.height - count
    values = equations.unreduced(compiled.flat)[:, mine]
    rows, columns = rows[mine] - (equations.height - count), columns[mine]
    blocks = len(values := values[:1] if (values == values[0]).all() else values)

    def stacked(wanted: Any, first: int, width: int) -> sparse.csc_array:
        places = [(index[wanted] * blocks + np.arange(blocks)[:, None]).ravel() for index in (rows, columns - first)]
        return sparse.csc_array((values[:, wanted].ravel(), tuple(places)), (count * blocks, width * blocks))

    given = stacked(columns < len(known), 0, len(known)) @ known.reshape(len(known) * blocks, -1)
    return splu(stacked(columns >= len(known), len(known), count)).solve(-given).reshape(count, *known.shape[1:])
