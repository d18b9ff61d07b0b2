"""Which samples a recording takes."""

from typing import Any, NamedTuple

import numpy as np

from hopfield_circuit import limits
from hopfield_circuit.circuit import Array, IntArray
from hopfield_circuit.circuit.arrays import numbers, whole_numbers
from hopfield_circuit.circuit.methods import Method
from hopfield_circuit.circuit.signals import Value
from hopfield_circuit.errors import InputError
from hopfield_circuit.simulation.planning.testbench import Testbench


class Sampling(NamedTuple):
    t: Array  # as reported: (times,) or (runs, times)
    taken_at: Array  # the same, moved onto a step where there is nothing in between
    units: IntArray
    nodes: IntArray  # rows of the circuit's named nodes
    energy: bool
    deferred: bool  # whether only u is recorded, and the rest is left until it is read

    @classmethod
    def of(cls, bench: Testbench, method: Method, step: Value) -> "Sampling":
        record: Any = bench.settings.record
        units, nodes = _chosen(bench, record.nodes)
        stop, times = np.asarray(bench.stop)[..., None], record.times
        if times is None:
            ticks = round(float(np.max(bench.stop / step)))
            times = ticks + 1 if bench.clocked and ticks <= 1000 else 201
        counted = isinstance(times, int | np.integer)
        listed = np.zeros(0) if counted else np.atleast_1d(numbers(times, "record"))
        values = bench.runs * (times if counted else listed.size) * (2 * len(units) + len(nodes) + 1) / 2
        limits.require_within(values, limits.RECORDED_VALUES, "recorded values", "Record fewer nodes, times or runs.")
        if counted and times < 2:
            raise InputError(f"{times} samples cannot span the run. Ask for 2 or more.", field="record")
        t = stop * np.linspace(0, 1, times) if counted else listed
        if record.times is None and method.steady and not bench.noisy:  # its steps grow through many decades
            t = stop * np.r_[0.0, np.geomspace(min(0.02 * np.min(bench.scales.fastest / stop[..., 0]), 1e-3), 1, 200)]
        if not counted and (t.ndim > 1 or not len(t) or t[0] < 0 or (np.diff(t) < 0).any()):
            raise InputError("give a list of times in rising order, from 0 on.", field="record")
        if not counted and (t > np.asarray(bench.stated_stop)[..., None] * (1 + 1e-9)).any():
            raise InputError(f"the time {t.max():g} is after the stop. Record up to {stop.min():g}.", field="record")
        taken_at = t
        if bench.clocked or (bench.noisy and not method.adaptive):
            dt = np.asarray(step)[..., None]
            taken_at = np.floor(t / dt + (1e-9 if bench.clocked else 0.5)) * dt
        excitation = bench.excitation
        alike = bench.circuit.runs == 1 and excitation.bias.ndim == 1 and stop.size == 1 and taken_at.ndim == 1
        alike &= excitation.gain.runs == 1 and all(d.runs == 1 for d in (*excitation.currents, *excitation.feedback))
        deferred = record.nodes is None and alike and not (bench.clocked or bench.instant or bench.scales.jumps)
        return cls(t, np.minimum(taken_at, stop), units, nodes, record.energy, deferred)


def _chosen(bench: Testbench, wanted: Any) -> tuple[IntArray, IntArray]:
    n, probes, none = bench.circuit.n, bench.circuit.nodes, np.zeros(0, np.int64)
    if wanted is None:
        return np.arange(n), np.arange(len(probes.names)) if probes else none
    wanted = [wanted] if np.isscalar(wanted) else wanted
    if any(isinstance(node, str) for node in wanted):
        if probes is None:
            raise InputError("this circuit's nodes have no names. Give unit numbers.", field="record")
        rows = probes.rows([str(node) for node in wanted])
        return probes.units(rows).astype(np.int64), rows
    units = whole_numbers(wanted, "record")
    if (units >= n).any():
        raise InputError(f"a unit's number is outside 0 to {n - 1}.", field="record")
    return units, none
