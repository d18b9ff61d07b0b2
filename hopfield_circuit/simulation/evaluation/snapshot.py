"""The right-hand side at given states, without stepping."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from hopfield_circuit.circuit import Array, Circuit, Constant
from hopfield_circuit.circuit.arrays import common_runs, count_runs, of_runs, per_unit
from hopfield_circuit.circuit.circuit import require_circuit
from hopfield_circuit.circuit.signals import MOMENT, Value
from hopfield_circuit.engine.cpu.simd import WIDTH
from hopfield_circuit.engine.equation import model
from hopfield_circuit.engine.equation.energy import weigh
from hopfield_circuit.simulation.evaluation.assembly import Excitation, build_model, build_signals, has_energy
from hopfield_circuit.simulation.evaluation.layout import Layout, put
from hopfield_circuit.simulation.evaluation.loops import Branches, lanes_for_loops
from hopfield_circuit.simulation.evaluation.timetable import Timetable

JUST_BEFORE = 1 - 1e-13  # at a run's end, a signal that jumps just then has not yet jumped
_TILE_VALUES = 10_000  # from which a tile is not widened


class Snapshot(NamedTuple):
    """A circuit at some states. Each array has one row for each state."""

    u: Array  #: with the instantaneous units filled in
    v: Array
    current: Array  #: the net current into each node, ``C du/dt``
    slopes: Array  #: ``dV/du``
    energy: Array


def evaluate(circuit: Circuit, u: ArrayLike, gain: Value = 1.0, t: float = 0.0, inputs: ArrayLike = 0.0) -> Snapshot:
    """The circuit at the states `u`, ``(n,)`` or ``(states, n)``, at one `gain` or one for each state.

    Sources take their values at the time `t`. A loop of instantaneous units is solved from its own entries in `u`.
    """
    require_circuit(circuit)
    excitation = Excitation(Constant(gain), circuit.I + per_unit(inputs, circuit.n, "inputs"), circuit.sources)
    return snapshot(circuit, excitation, per_unit(u, circuit.n, "u"), t, t or MOMENT)


def snapshot(
    circuit: Circuit, excitation: Excitation, u: Array, t: Value, stop: Value, only: str | None = None
) -> Snapshot:
    """As `evaluate`, at the time `t` of a run that ends at `stop`. It may be asked for `only` "v" or "energy"."""
    signals: Sequence = excitation.signals
    count = common_runs([circuit.runs, count_runs(u), count_runs(excitation.bias), *(s.runs for s in signals)])
    lanes = WIDTH if count > 1 and circuit.n <= 100_000 else 1
    while 1 < lanes < count and lanes * circuit.n < _TILE_VALUES and circuit.coupling.runs == 1:
        lanes *= 2
    lanes = min(lanes, lanes_for_loops(circuit)) if circuit.has_algebraic_loop else lanes
    layout = Layout(circuit.n, lanes)
    branches = Branches(layout.array(np.float64), np.zeros(WIDTH)) if circuit.has_algebraic_loop else None
    clock = build_signals(layout, len(signals))
    options: dict[str, Any] = {"for_energy": only == "energy", "seldom": count == 1}
    meter, drives = build_model(circuit, excitation, layout, clock, np.float64, branches=branches, **options)
    arrays = {"u": meter.u, "v": meter.v, "current": meter.coupled, "slopes": meter.slopes}
    grids = {name: layout.grid(array) for name, array in arrays.items() if only in (None, name)}
    shapes = [(count, circuit.n if name in grids else 0) for name in arrays]
    result = Snapshot(*map(np.empty, shapes), np.full(count, np.nan))  # type: ignore[call-arg]
    weighs, states = only != "v" and has_energy(circuit), layout.grid(meter.u)
    timed_per_run = np.ndim(stop) or any(signal.runs > 1 for signal in signals)
    for first in range(0, count, lanes):
        runs = slice(first, min(first + lanes, count))
        size = runs.stop - first
        layout.load(runs)
        if not first or timed_per_run:
            table = Timetable.of([signal.take(runs) for signal in signals], of_runs(stop, runs, 0))
            for load in table.install(clock, layout):
                put(*load)
        put(clock.t, np.atleast_1d(of_runs(t, runs, 0)))
        clock.horizon[:] = clock.t * JUST_BEFORE
        put(states, np.atleast_2d(of_runs(u, runs)))
        meter.v[:] = 0
        if branches:
            branches.memory[:] = meter.u
        model.evaluate(meter, only == "v")
        if not only:
            model.differentiate(meter)
        for name, grid in grids.items():
            getattr(result, name)[runs] = grid[:, :size].T
        if weighs:
            weigh(meter, drives)
            result.energy[runs] = meter.energy[:size]
    if not only:
        result.current[:] += excitation.bias - result.u / circuit.R
    return result
