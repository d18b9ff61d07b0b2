"""The second look at how runs ended: whether they really rest, whether that is stable, and whether errors chose it.

Each run is judged by its own values alone.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hopfield_circuit.circuit import METHODS, Constant, IntArray, Settings, Sparse
from hopfield_circuit.circuit.arrays import of_runs
from hopfield_circuit.engine import codes
from hopfield_circuit.simulation.analysis.lyapunov import surely_stable
from hopfield_circuit.simulation.analysis.rest import near_rest
from hopfield_circuit.simulation.analysis.stability import growing_modes
from hopfield_circuit.simulation.analysis.stalling import may_stall, stalled
from hopfield_circuit.simulation.evaluation.assembly import has_energy
from hopfield_circuit.simulation.evaluation.linearization import DENSE_UP_TO, Linearization, Rates, eigenvalues
from hopfield_circuit.simulation.evaluation.solvers import small_matrices
from hopfield_circuit.simulation.planning.plan import Plan
from hopfield_circuit.simulation.running.execution import execute, some_runs
from hopfield_circuit.simulation.running.watching import PEAK, REGROWTH, RESIDUAL, SINCE_ONSET
from hopfield_circuit.simulation.running.workspace import Outcome

_MOST_RADIANS = 3e5  # of a growing mode over the run, for it to be worth following
_BATCH_VALUES = 4_000_000
_SWINGS = 5  # after an onset, to tell an oscillation from a few decisions
_MOST_REGROWTH = 300.0  # times the rounding of single precision, it stays among the other errors


class _Review(NamedTuple):
    plan: Plan
    settings: Settings
    outcome: Outcome
    status: IntArray
    threads: int | None

    def batches(self, chosen: NDArray[np.bool_]) -> list[IntArray]:
        runs, size = np.flatnonzero(chosen), max(_BATCH_VALUES // self.plan.circuit.n, 1)
        return [runs[first : first + size] for first in range(0, len(runs), size)]

    def at_end(self, runs: IntArray) -> tuple[Any, ...]:
        return self.plan.at_end(self.outcome.u[runs], runs)

    def redo(self, chosen: NDArray[np.bool_], *, optional: bool = False, **changes: Any) -> NDArray[np.bool_]:
        """Do the `chosen` runs again with other settings. If that is `optional`, those that run out of steps stay.

        Returns those.
        """
        if not len(runs := np.flatnonzero(chosen)):
            return chosen
        circuit, settings = some_runs(self.plan, self.settings, runs)
        plan, outcome, methods = execute(circuit, settings := settings.replace(**changes), self.threads, None)
        status = statuses(plan, settings, outcome, methods, self.threads)
        done, left = ~(optional & (status == codes.OUT_OF_STEPS)), chosen.copy()
        self.status[runs[done]], left[runs[done]] = status[done], False
        self.outcome.replace_runs(runs, outcome, done)
        return left


def statuses(plan: Plan, settings: Settings, outcome: Outcome, methods: list[str], threads: int | None) -> IntArray:
    """Each run's final status code. A run whose errors may have been magnified is done again, more carefully."""
    status = outcome.ends[1].astype(np.intp)
    review, last = _Review(plan, settings, outcome, status, threads), METHODS[methods[-1]]
    highest, implicit = status[status.argmax()], last.implicit and not (last.steady or plan.noisy)
    if highest >= codes.OSCILLATING and plan.method.adaptive:
        for runs in review.batches(status == codes.OSCILLATING):
            status[runs[_descends(plan, runs)]] = codes.ENDED
    wary = plan.watches_for_onset
    again = _grew_from_little(review) if wary else np.zeros(plan.runs, bool)
    if highest == codes.RESTING or implicit:
        _judge_rest(review, ~again, implicit)
    at_once = plan.clocked and not plan.method.ordered
    if at_once and plan.circuit.n <= DENSE_UP_TO and np.isfinite(plan.circuit.R).all():
        for runs in review.batches((status == codes.SETTLED) & (outcome.ends[2] == 0)):  # any other was drawn to rest
            status[runs[_overshoots(review, runs)]] = codes.SADDLE
    if plan.method.steady and not isinstance(plan.excitation.gain, Constant):  # it follows an unstable equilibrium too
        status[_growing_modes(review, status == codes.ENDED).real * plan.stop > 1] = codes.SADDLE
    if (suspects := may_stall(plan)) is not None:
        for runs in review.batches(suspects & np.isin(status, (codes.SETTLED, codes.ENDED, codes.SADDLE))):
            status[runs[stalled(plan, outcome.u[runs], runs)]] = codes.OSCILLATING
    if plan.method.stable_up_to < np.inf:
        status[np.broadcast_to(plan.dt > plan.method.stable_up_to * plan.scales.fastest, plan.runs)] = codes.DIVERGED
    if plan.rounding.twins:
        _judge_symmetry(review, ~again, explicit=not implicit)
    if plan.real == np.float32 and settings.precision == "auto" and not plan.noisy:
        # Single precision also overflows sooner.
        magnified = (outcome.motion[REGROWTH] > _MOST_REGROWTH) | (status == codes.SADDLE) | (status == codes.DIVERGED)
        review.redo(magnified & ~again, precision="double")
    if wary and again.any():
        budget = min(settings.max_steps, 20 * int(outcome.ends[3, again].max()) + 5000)
        for rtol in sorted({plan.method.finest_rtol, METHODS["stiff"].finest_rtol}):  # a run may prove stiff
            again = review.redo(again, optional=True, rtol=rtol, max_steps=budget)
        _judge_rest(review, again, False)
    return status


def _descends(plan: Plan, runs: IntArray) -> NDArray[np.bool_]:
    """Which of `runs` have an energy that rules an oscillation out."""
    if plan.circuit.runs == 1 or plan.excitation.scheduled or not plan.scales.can_oscillate:
        return np.full(len(runs), not plan.scales.can_oscillate)
    circuit = plan.circuit.take(runs)
    descends = circuit.rising & has_energy(circuit)
    if circuit.coupling.runs == 1 or plan.circuit.coupling.factored:
        return np.broadcast_to(descends & (plan.circuit.coupling.runs == 1 and plan.scales.symmetric), len(runs))
    T = circuit.coupling.explicit()
    odd = Sparse.total([T, Sparse.from_entries(T.indices, T.rows, -T.values, T.shape)], T.shape)
    return descends & (np.linalg.norm(odd.values, axis=-1) < 2e-9 * np.linalg.norm(T.values, axis=-1))


def _grew_from_little(review: _Review) -> NDArray[np.bool_]:
    """The runs in which an oscillation may have grown out of a motion as small as the tolerance.

    Under a ramp, one swinging part of a circuit can hide the onset of another. About 0, errors shrink with the motion.
    """
    plan, status = review.plan, review.status
    grew = review.outcome.motion[SINCE_ONSET] >= _SWINGS
    if not isinstance(plan.excitation.gain, Constant):
        grew |= status == codes.OSCILLATING
    if grew.any():
        grew &= ~plan.rounding.unbiased_runs & (status != codes.DIVERGED) & (status != codes.OUT_OF_STEPS)
        for runs in review.batches(grew):
            grew[runs] = ~_descends(plan, runs)
    return grew


def _judge_rest(review: _Review, chosen: NDArray[np.bool_], implicit: bool) -> None:
    """Decide on the runs that seem to rest. One that long `implicit` steps held on an unstable state is done again."""
    plan, outcome, status = review.plan, review.outcome, review.status
    resting = chosen & (status == codes.RESTING)
    band, doubtful = plan.settings.settle * outcome.motion[PEAK], resting.copy()
    # A run is about its residual over its margin of stability from rest. Its decay has shown any mode that is not slow.
    share = outcome.motion[RESIDUAL] / np.maximum(band, 1e-300)
    for runs in review.batches(resting & (share <= 1)) if not plan.excitation.feedback else ():
        margin = np.clip(3 * share[runs], 1e-3, 0.1)
        doubtful[runs] = ~surely_stable(plan.circuit, outcome.slopes[runs], runs, margin)
    status[resting] = codes.ENDED
    for runs in review.batches(doubtful):
        circuit, excitation, state, *times = review.at_end(runs)
        resting[runs] = near_rest(Linearization.at(circuit, excitation, state, *times), state, band[runs])
    moving = chosen & implicit & (status == codes.ENDED) & ~resting
    rates = _growing_modes(review, (doubtful & resting) | moving)
    status[resting & ~np.isnan(outcome.ends[2])] = codes.SETTLED
    held = implicit & (np.abs(rates) * np.minimum(outcome.ends[4], plan.dt) > 2) & (rates.real * plan.stop > 10)
    status[held | (resting & (rates != 0))] = codes.SADDLE
    held &= np.abs(rates) * plan.stop < _MOST_RADIANS
    review.redo(held, dt=0.5 / np.abs(rates[held]))


def _judge_symmetry(review: _Review, chosen: NDArray[np.bool_], explicit: bool) -> None:
    """Find the runs of a symmetric circuit that rounding decided."""
    plan, chosen = review.plan, chosen & (review.status <= codes.ENDED)
    tied = chosen & plan.rounding.broke_a_tie(review.settings.initial, review.outcome.u)
    suspects = tied | (chosen & plan.rounding.may_forget)
    if explicit and plan.method.corrects and review.settings.method == "auto":  # its first steps magnify rounding
        review.redo(tied, method="rk45")
        suspects &= ~tied
    for runs in review.batches(suspects):
        review.status[runs[_swayed(review, runs)]] = codes.ROUNDING


def _growing_modes(review: _Review, chosen: NDArray[np.bool_]) -> Rates:
    """`growing_modes` at the end of the `chosen` runs, and 0 for the others."""
    plan, rates = review.plan, np.zeros(review.plan.runs, dtype=complex)
    for runs in review.batches(chosen) if chosen.any() and (plan.scales.has_loops or plan.excitation.feedback) else ():
        final = review.at_end(runs)
        if not plan.excitation.feedback and (proved := surely_stable(plan.circuit, final[2].slopes, runs)).any():
            if not len(runs := runs[~proved]):
                continue
            final = review.at_end(runs)
        with small_matrices(plan.circuit.n):
            rates[runs] = growing_modes(*final)
    return rates


def _overshoots(review: _Review, runs: IntArray) -> NDArray[np.bool_]:
    """Where a tick of all nodes at once magnifies a small push. At RC = 1 its factors are the rates plus 1."""
    if review.plan.scales.jumps:
        return np.zeros(len(runs), bool)
    circuit, *others = review.at_end(runs)
    decay = 1 - of_runs(review.plan.damping, runs)
    factors = eigenvalues(circuit.replace(C=~circuit.instant / (circuit.R * decay)), *others) + 1
    return np.abs(factors).max(axis=1, initial=0.0) > 1 + 1e-6


def _swayed(review: _Review, runs: IntArray) -> NDArray[np.bool_]:
    """Which runs end elsewhere when their currents are changed, one way or the other, by a few rounding errors."""
    plan = review.plan
    circuit, chosen = some_runs(plan, review.settings.replace(record=None), runs)
    nudge = 1e-14 * of_runs(plan.scales.row_sums, runs) * np.random.default_rng(0).standard_normal(circuit.n)
    nudge = np.nan_to_num(nudge, posinf=0.0, neginf=0.0) * ~of_runs(plan.rounding.undriven, runs)
    inputs, u = np.asarray(0.0 if chosen.inputs is None else chosen.inputs), review.outcome.u[runs]
    twins = (
        execute(circuit, chosen.replace(inputs=inputs + sign * nudge), review.threads, None)[1].u for sign in (1, -1)
    )
    change = np.max([np.abs(twin - u).max(axis=1) for twin in twins], axis=0)
    return change > 0.05 * np.abs(u).max(axis=1) + 1e-9 * np.abs(circuit.swing).max(axis=-1)
