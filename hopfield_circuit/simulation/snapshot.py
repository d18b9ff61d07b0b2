"""The right-hand side at given states, without stepping."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from hopfield_circuit.circuit import Array, Circuit, Constant
from hopfield_circuit.circuit.arrays import common_runs, count_runs, of_runs, per_unit
from hopfield_circuit.circuit.circuit import require_circuit
from hopfield_circuit.circuit.signals import MOMENT, Value
from hopfield_circuit.engine import model
from hopfield_circuit.engine.simd import WIDTH
from hopfield_circuit.simulation.assembly import Excitation, build_model, build_signals, has_energy
from hopfield_circuit.simulation.layout import Layout, put
from hopfield_circuit.simulation.timetable import Timetable

JUST_BEFORE = 1 - 1e-13  # at a run's end, a signal that jumps just then has not yet jumped


class Snapshot(NamedTuple):
    """A circuit at some states. Each array has one row for each state."""

    u: Array  #: with the instantaneous units filled in
    v: Array
    current: Array  #: the net current into each node, ``C du/dt``
    slopes: Array  #: ``dV/du``
    energy: Array


def evaluate(circuit: Circuit, u: ArrayLike, gain: Value = 1.0, t: float = 0.0, inputs: ArrayLike = 0.0) -> Snapshot:
    """The circuit at the states `u`, ``(n,)`` or ``(states, n)``, at one `gain` or one for each state.

    Sources take their values at the time `t`.
    """
    require_circuit(circuit)
    excitation = Excitation(Constant(gain), circuit.I + per_unit(inputs, circuit.n, "inputs"), circuit.sources)
    return snapshot(circuit, excitation, per_unit(u, circuit.n, "u"), t, t or MOMENT)


def snapshot(
    circuit: Circuit, excitation: Excitation, u: Array, t: Value, stop: Value, *, derivatives: bool = True
) -> Snapshot:
    """As `evaluate`, at the time `t` of a run that ends at `stop`. Without `derivatives`, only `v` and `energy`."""
    signals: Sequence = excitation.signals
    count = common_runs([circuit.runs, count_runs(u), count_runs(excitation.bias), *(s.runs for s in signals)])
    layout = Layout(
        circuit.n, 1 if count == 1 or circuit.n > 100_000 else WIDTH * (16 if circuit.n < 64 <= count else 1)
    )
    clock = build_signals(layout, len(signals))
    meter, drives = build_model(circuit, excitation, layout, clock, np.float64)
    arrays = {"v": meter.v} | ({"u": meter.u, "current": meter.coupled, "slopes": meter.slopes} if derivatives else {})
    shapes = {name: (count, circuit.n if name in arrays else 0) for name in Snapshot._fields[:4]}
    result = Snapshot(*map(np.empty, shapes.values()), np.full(count, np.nan))  # type: ignore[call-arg]
    for first in range(0, count, layout.lanes):
        runs = slice(first, min(first + layout.lanes, count))
        size = runs.stop - first
        layout.load(runs)
        if not first or np.ndim(stop) or any(signal.runs > 1 for signal in signals):
            Timetable.of([signal.take(runs) for signal in signals], of_runs(stop, runs, 0)).install(clock, layout)
        put(clock.t, np.atleast_1d(of_runs(t, runs, 0)))
        clock.horizon[:] = clock.t * JUST_BEFORE
        put(layout.grid(meter.u), np.atleast_2d(of_runs(u, runs)))
        meter.v[:] = 0
        model.evaluate(meter)
        if derivatives:
            model.differentiate(meter)
        for name, array in arrays.items():
            getattr(result, name)[runs] = layout.grid(array)[:, :size].T
        if has_energy(circuit):
            model.weigh(meter, drives)
            result.energy[runs] = meter.energy[:size]
    if derivatives:
        result.current[:] += excitation.bias - result.u / circuit.R
    return result
