"""From settings to finished tiles."""

from collections import deque
from dataclasses import replace
from typing import Any

import numpy as np

from hopfield_circuit.circuit import Array, Circuit, Drive, IntArray, Record, Sampled, Settings, Signal
from hopfield_circuit.circuit.arrays import common_runs, of_runs, per_unit
from hopfield_circuit.engine import codes
from hopfield_circuit.engine.equation.noise import stream_keys
from hopfield_circuit.simulation.evaluation.linearization import DENSE_UP_TO, eigenvalues
from hopfield_circuit.simulation.planning.choice import when_stiff
from hopfield_circuit.simulation.planning.noise import GRADING
from hopfield_circuit.simulation.planning.plan import Plan, make_plan
from hopfield_circuit.simulation.running.scheduler import Progress, Scheduler
from hopfield_circuit.simulation.running.workspace import Outcome, Starts

_RECENT: deque[tuple[Any, Scheduler]] = deque(maxlen=4)
_FINEST = 1e-4
_UNKNOWN = 0.02  # for a circuit that is too large for its eigenvalues to be found
_PLAIN = {float, int, str}
_NOT_PLANNED = ("initial", "initial_outputs", "seed", "first_run")


def _fingerprint(value: Any) -> Any:
    """Something that equals another's only if the two values are the same."""
    if type(value) in _PLAIN:
        return value
    if isinstance(value, np.ndarray):
        return (value.shape, value.tobytes()) if value.size < 100_000 else object()
    if isinstance(value, (tuple, list)):
        return tuple(map(_fingerprint, value))
    if isinstance(value, (Signal, Drive, Record)) and type(value) is not Sampled:  # a function may change its values
        return type(value), [_fingerprint(field) for name, field in vars(value).items() if name != "runs"]
    return value


def _scheduler(circuit: Circuit, settings: Settings) -> Scheduler:
    """The last few small jobs keep their plans, so that running one again from another start costs no set-up."""
    key: list[Any] = [circuit, settings.shuffle == "shared" and settings.seed]
    for name, value in settings.given():
        key += name, getattr(value, "shape", None) if name in _NOT_PLANNED else _fingerprint(value)
    for kept, scheduler in tuple(_RECENT):
        if kept == key:
            return scheduler
    scheduler = Scheduler(plan := make_plan(circuit, settings))
    for kept, other in tuple(_RECENT):
        if kept[1:] == key[1:] and scheduler.take_over(other):
            break
    if circuit.runs == 1 and plan.scales.work < 2e6 and plan.runs * circuit.n < 1e6:
        _RECENT.appendleft((key, scheduler))
    return scheduler


def _starts(plan: Plan, settings: Settings) -> Starts:
    n, u, v, keys = plan.circuit.n, settings.initial, settings.initial_outputs, None
    if not isinstance(u, np.ndarray) or u.shape[-1:] != (n,) or u.ndim > 2 or not u.size:
        u = per_unit(0.0 if u is None else u, n, "initial")
    if plan.instant:
        u = np.where(plan.circuit.instant & (plan.circuit.loops < 0), 0.0, u)
    if plan.scales.jumps:
        v = per_unit(0.0 if v is None else v, n, "initial_outputs")
    if plan.random:
        streams = np.asarray(settings.first_run)
        streams = streams + np.arange(plan.runs) if streams.size == 1 else streams
        keys = stream_keys(settings.seed or 0, streams).T
    return Starts(u.reshape(-1, n), v if plan.scales.jumps else None, keys)  # type: ignore[arg-type]


def some_runs(plan: Plan, settings: Settings, runs: np.ndarray) -> tuple[Circuit, Settings]:
    """The part of a job that concerns `runs`, which keep their random streams and record what the others do."""
    circuit, sampling = plan.circuit, plan.sampling
    if isinstance(settings.record, Record) and sampling and not sampling.deferred:
        settings = settings.replace(record=replace(settings.record, nodes=sampling.units.tolist()))
    return circuit.take(runs), settings.replace(runs=common_runs([circuit.runs, settings.count()])).take(runs)


def _needed_grading(plan: Plan, u: Array, runs: IntArray) -> Array:
    """For the `runs` that ended at `u`, the share of the time left that a step may be: a power of two.

    A mode remembers the noise of about ``1 / damping`` seconds, and steps must be under a radian for that long.
    """
    if plan.circuit.n > DENSE_UP_TO:
        return np.full(len(runs), _UNKNOWN)
    rates = eigenvalues(*plan.at_end(u, runs))
    spanned = (np.abs(rates) * np.reshape(of_runs(plan.hold, runs, 0), (-1, 1)) > 0.5) & (rates.imag != 0)
    damping = np.where(spanned, np.abs(rates.real) / np.maximum(np.abs(rates), 1e-300), 1.0).min(axis=1, initial=1.0)
    return np.clip(2 ** np.floor(np.log2(np.maximum(damping, _FINEST))), _FINEST, GRADING)


def _follow_ringing(
    plan: Plan, settings: Settings, outcome: Outcome, threads: int | None, progress: Progress | None
) -> None:
    """Implicit steps under noise shorten as a reading nears. Do those runs again that ring too long for that."""
    ended = np.flatnonzero(~np.isin(outcome.ends[1], (codes.DIVERGED, codes.OUT_OF_STEPS)))
    grading = _needed_grading(plan, outcome.u[ended], ended) if len(ended) else np.zeros(0)
    if len(runs := ended[grading < plan.grading]):
        circuit, chosen = some_runs(plan, settings, runs)
        again = Scheduler(make_plan(circuit, chosen, grading[grading < plan.grading]))
        outcome.replace_runs(runs, again.run(_starts(again.plan, chosen), threads, progress))


def execute(
    circuit: Circuit, settings: Settings, threads: int | None, progress: Progress | None
) -> tuple[Plan, Outcome, list[str]]:
    """Run every tile, and run again implicitly what proved stiff. Also says which methods ran."""
    scheduler = _scheduler(circuit, settings)
    plan = scheduler.plan
    outcome = scheduler.run(_starts(plan, settings), threads, progress)
    if plan.brownian and plan.method.implicit and plan.scales.can_oscillate:
        _follow_ringing(plan, settings, outcome, threads, progress)
    if not np.count_nonzero(outcome.ends[1] >= codes.STIFF):
        return plan, outcome, [plan.name]
    stiff, (name, rtol, _) = np.flatnonzero(outcome.ends[1] == codes.STIFF), when_stiff(plan)
    _, again, _ = execute(*some_runs(plan, settings.replace(method=name, rtol=rtol), stiff), threads, progress)
    outcome.replace_runs(stiff, again)
    return plan, outcome, [name] if len(stiff) == plan.runs else [plan.name, name]
