"""The second look at how runs ended: whether a resting state is stable, and whether rounding chose the outcome."""

import numpy as np

from hopfield_circuit.circuit import IntArray, Settings
from hopfield_circuit.circuit.arrays import of_runs
from hopfield_circuit.engine import codes
from hopfield_circuit.simulation.execution import execute, some_runs
from hopfield_circuit.simulation.plan import Plan
from hopfield_circuit.simulation.snapshot import snapshot
from hopfield_circuit.simulation.stability import unstable
from hopfield_circuit.simulation.workspace import Outcome

_TRIAL_RUNS = 16
_BATCH_VALUES = 4_000_000


def statuses(plan: Plan, settings: Settings, outcome: Outcome, threads: int | None) -> IntArray:
    """Each run's final status code."""
    status = outcome.ends[1].astype(np.intp)
    highest = status.max()
    if highest >= codes.OSCILLATING and plan.method.adaptive and not plan.scales.can_oscillate:
        status[status == codes.OSCILLATING] = codes.ENDED
    if highest == codes.RESTING:
        resting = np.flatnonzero(status == codes.RESTING)
        status[resting] = np.where(np.isnan(outcome.ends[2, resting]), codes.ENDED, codes.SETTLED)
        if plan.scales.has_loops or plan.excitation.feedback:
            for runs in np.array_split(resting, min(len(resting) * plan.circuit.n // _BATCH_VALUES + 1, len(resting))):
                status[runs[_on_saddle(plan, outcome, runs)]] = codes.SADDLE
    if plan.method.stable_up_to < np.inf:
        status[np.broadcast_to(plan.dt > plan.method.stable_up_to * plan.scales.fastest, plan.runs)] = codes.DIVERGED
    if plan.may_forget:
        sound = np.flatnonzero(status <= codes.ENDED)
        for runs in np.split(sound, [_TRIAL_RUNS]):
            if not len(runs) or not len(swayed := runs[_swayed(plan, settings, outcome, runs, threads)]):
                break
            status[swayed] = codes.ROUNDING
    return status


def _on_saddle(plan: Plan, outcome: Outcome, runs: IntArray) -> np.ndarray:
    circuit, excitation = plan.circuit.take(runs), plan.excitation.take(runs)
    end, stop = of_runs(plan.end, runs, 0), of_runs(plan.settings.stop, runs, 0)
    return unstable(circuit, excitation, snapshot(circuit, excitation, outcome.u[runs], end, stop), end, stop)


def _swayed(plan: Plan, settings: Settings, outcome: Outcome, runs: IntArray, threads: int | None) -> np.ndarray:
    """Which runs end elsewhere when their currents are changed, one way or the other, by a few rounding errors."""
    circuit, chosen = some_runs(plan.circuit, settings.replace(record=None), runs)
    nudge = 1e-14 * of_runs(plan.scales.row_sums, runs) * np.random.default_rng(0).standard_normal(circuit.n)
    nudge = np.nan_to_num(nudge, posinf=0.0, neginf=0.0)
    inputs, u = 0.0 if chosen.inputs is None else chosen.inputs, outcome.u[runs]
    twins = (execute(circuit, chosen.replace(inputs=inputs + sign * nudge), threads, None)[1].u for sign in (1, -1))
    return (
        np.max([np.abs(twin - u).max(axis=1) for twin in twins], axis=0)
        > 0.05 * np.abs(u).max(axis=1) + 1e-9 * np.abs(circuit.swing).max()
    )
