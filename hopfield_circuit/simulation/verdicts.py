"""The second look at how runs ended: whether a resting state is stable, and whether rounding chose the outcome."""

import numpy as np

from hopfield_circuit.circuit import Constant, IntArray, Settings
from hopfield_circuit.circuit.arrays import of_runs
from hopfield_circuit.engine import codes
from hopfield_circuit.simulation.execution import execute, some_runs
from hopfield_circuit.simulation.lyapunov import surely_stable
from hopfield_circuit.simulation.plan import Plan
from hopfield_circuit.simulation.snapshot import snapshot
from hopfield_circuit.simulation.stability import Rates, growing_modes
from hopfield_circuit.simulation.stalling import may_stall, stalled
from hopfield_circuit.simulation.workspace import Outcome

_TRIAL_RUNS = 16
_MOST_RADIANS = 3e5  # of a growing mode over the run, for it to be worth following
_BATCH_VALUES = 4_000_000


def statuses(plan: Plan, settings: Settings, outcome: Outcome, method: str, threads: int | None) -> IntArray:
    """Each run's final status code. A run that long implicit steps held on an unstable state is done again."""
    status = outcome.ends[1].astype(np.intp)
    highest, implicit = status.max(), method.endswith(("stiff", "bdf")) and not plan.noisy
    if highest >= codes.OSCILLATING and plan.method.adaptive and not plan.scales.can_oscillate:
        status[status == codes.OSCILLATING] = codes.ENDED
    if highest == codes.RESTING or implicit:
        resting = status == codes.RESTING
        doubtful = resting | (implicit & (status == codes.ENDED))
        for runs in _batches(plan, np.flatnonzero(resting)) if not plan.excitation.feedback else ():
            doubtful[runs] = ~surely_stable(plan.circuit, outcome.slopes[runs], runs)
        rates = _growing_modes(plan, outcome, np.flatnonzero(doubtful))
        status[resting] = np.where(np.isnan(outcome.ends[2, resting]), codes.ENDED, codes.SETTLED)
        held = implicit & (np.abs(rates) * np.minimum(outcome.ends[4], plan.dt) > 2) & (rates.real * plan.end > 10)
        status[held | (resting & (rates != 0))] = codes.SADDLE
        if len(runs := np.flatnonzero(held & (np.abs(rates) * plan.end < _MOST_RADIANS))):
            circuit, shorter = some_runs(plan, settings, runs)
            shorter = shorter.replace(dt=0.5 / np.abs(rates[runs]))
            second_plan, second, second_method = execute(circuit, shorter, threads, None)
            status[runs] = statuses(second_plan, shorter, second, second_method, threads)
            outcome.replace_runs(runs, second)
    if plan.name == "implicit" and not isinstance(plan.gain, Constant):  # it follows an equilibrium, stable or not
        status[_growing_modes(plan, outcome, np.flatnonzero(status == codes.ENDED)) != 0] = codes.SADDLE
    if may_stall(plan):
        for batch in _batches(plan, np.flatnonzero(np.isin(status, (codes.SETTLED, codes.ENDED, codes.SADDLE)))):
            status[batch[stalled(plan, outcome.u[batch], batch)]] = codes.OSCILLATING
    if plan.method.stable_up_to < np.inf:
        status[np.broadcast_to(plan.dt > plan.method.stable_up_to * plan.scales.fastest, plan.runs)] = codes.DIVERGED
    if plan.rounding.may_decide:
        sound = np.flatnonzero(status <= codes.ENDED)
        for runs in np.split(sound, [_TRIAL_RUNS]):
            if not len(runs) or not len(swayed := runs[_swayed(plan, settings, outcome, runs, threads)]):
                break
            status[swayed] = codes.ROUNDING
    return status


def _batches(plan: Plan, runs: IntArray) -> list[IntArray]:
    size = max(_BATCH_VALUES // plan.circuit.n, 1)
    return [runs[first : first + size] for first in range(0, len(runs), size)]


def _growing_modes(plan: Plan, outcome: Outcome, chosen: IntArray) -> Rates:
    """`growing_modes` at the end of the `chosen` runs, and 0 for the others."""
    rates = np.zeros(plan.runs, dtype=complex)
    if len(chosen) and (plan.scales.has_loops or plan.excitation.feedback):
        for runs in _batches(plan, chosen):
            circuit, excitation = plan.circuit.take(runs), plan.excitation.take(runs)
            times = of_runs(plan.end, runs, 0), of_runs(plan.settings.stop, runs, 0)
            rates[runs] = growing_modes(
                circuit, excitation, snapshot(circuit, excitation, outcome.u[runs], *times), *times
            )
    return rates


def _swayed(plan: Plan, settings: Settings, outcome: Outcome, runs: IntArray, threads: int | None) -> np.ndarray:
    """Which runs end elsewhere when their currents are changed, one way or the other, by a few rounding errors."""
    circuit, chosen = some_runs(plan, settings.replace(record=None), runs)
    nudge = 1e-14 * of_runs(plan.scales.row_sums, runs) * np.random.default_rng(0).standard_normal(circuit.n)
    nudge = np.nan_to_num(nudge, posinf=0.0, neginf=0.0) * ~plan.rounding.undriven
    inputs, u = np.asarray(0.0 if chosen.inputs is None else chosen.inputs), outcome.u[runs]
    twins = (execute(circuit, chosen.replace(inputs=inputs + sign * nudge), threads, None)[1].u for sign in (1, -1))
    return (
        np.max([np.abs(twin - u).max(axis=1) for twin in twins], axis=0)
        > 0.05 * np.abs(u).max(axis=1) + 1e-9 * np.abs(circuit.swing).max()
    )
