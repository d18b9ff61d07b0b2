"""When a run's steps end, which is where it must be sampled if nothing is to be missed."""

from contextlib import nullcontext

import numpy as np

from hopfield_circuit.circuit import Array, Circuit, Settings
from hopfield_circuit.engine import codes, driver
from hopfield_circuit.simulation.continuing import from_zero
from hopfield_circuit.simulation.evaluation.solvers import one_blas_thread
from hopfield_circuit.simulation.planning.choice import when_stiff
from hopfield_circuit.simulation.planning.lags import without_short_lags
from hopfield_circuit.simulation.planning.plan import make_plan
from hopfield_circuit.simulation.running.execution import _starts
from hopfield_circuit.simulation.running.workspace import Workspace


def step_times(circuit: Circuit, settings: Settings, stride: int = 1) -> Array:
    """The times that one run has reached after every `stride` steps. `settings` are those of its result."""
    circuit, settings = from_zero(circuit, settings.replace(record=None, watch=None))
    plan = make_plan(without_short_lags(circuit, settings), settings)
    workspace = Workspace(plan, plan.tiles[0][1])
    workspace.load(slice(0, 1), _starts(plan, settings))
    tile, clock, times = workspace.tile, workspace.tile.t, [0.0]
    with one_blas_thread() if plan.method.implicit else nullcontext():
        while driver.advance(tile, stride):
            times.append(clock[0])
    if tile.status[0] == codes.STIFF:
        method, rtol, _ = when_stiff(plan)
        return step_times(circuit, settings.replace(method=method, rtol=rtol), stride)
    return np.unique([*times, clock[0]])
