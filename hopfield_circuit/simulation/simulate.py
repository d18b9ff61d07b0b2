"""Running a circuit."""

from typing import Any

import numpy as np

from hopfield_circuit.circuit import Circuit, Settings, Watch
from hopfield_circuit.circuit.circuit import require_circuit
from hopfield_circuit.circuit.settings import draw_seed, settings_from, spec_of
from hopfield_circuit.engine import codes
from hopfield_circuit.errors import InputError
from hopfield_circuit.simulation.analysis.critical import automatic_gain
from hopfield_circuit.simulation.analysis.findings import margins_of, notes_on_loops, notes_on_pins
from hopfield_circuit.simulation.analysis.statuses import statuses
from hopfield_circuit.simulation.continuing import continued, from_zero, require_result
from hopfield_circuit.simulation.planning.lags import without_short_lags
from hopfield_circuit.simulation.readout import final_nodes, trace_of
from hopfield_circuit.simulation.result import Result, Status
from hopfield_circuit.simulation.running.execution import execute
from hopfield_circuit.simulation.running.scheduler import Progress
from hopfield_circuit.simulation.running.scoring import watched_from

_STATUSES = np.array([status.value for status in Status])  # in the order of the engine's codes
_UNLESS_SETTLED = np.where(np.arange(len(Status)) == codes.SETTLED, 0.0, np.nan)
_OF_A_LONG_STEP = (codes.OSCILLATING, codes.DIVERGED)


def resume(circuit: Circuit, result: Result, **changes: Any) -> Result:
    """Go on with each run of `result`, for `stop` seconds more; by default, for as long again.

    The keywords are those of `simulate`, and change the result's own settings. A ramp over its whole run holds its end.
    """
    require_circuit(circuit)
    require_result(result)
    return simulate(circuit, continued(circuit, result, result.settings), **changes)


def simulate(
    circuit: Circuit,
    settings: Settings | None = None,
    *,
    threads: int | None = None,
    progress: Progress | None = None,
    **changes: Any,
) -> Result:
    """Run `circuit` once, or as an ensemble.

    Give the fields of `Settings` as keywords (``stop=20.0, gain=Geometric(0.3, 10.0), runs=1000``), or a
    `Settings` and the keywords that change it. `threads` defaults to all cores and never changes the result.
    `progress` is called now and then with the fraction that is done.
    """
    require_circuit(circuit)
    if settings is not None and not isinstance(settings, Settings):
        raise InputError(f"is a {type(settings).__name__}. Give a Settings, or keywords: stop=...", field="settings")
    if settings is None and "stop" not in changes:
        for name in changes:
            spec_of(name)
        raise InputError("is missing. Say when the run ends, in seconds.", field="stop")
    if threads is not None and not (isinstance(threads, (int, np.integer)) and threads >= 1):
        raise InputError(f"is {threads!r}. Give a whole number, 1 or more.", field="threads")
    if changes.get("seed", settings and settings.seed) is None:
        changes["seed"] = draw_seed()
    settings = settings_from(changes) if settings is None else settings.replace(**changes)
    notes: tuple[str, ...] = ()
    if isinstance(settings.gain, str):
        gain, notes = automatic_gain(circuit)
        settings = settings.replace(gain=gain)

    stated, (circuit, settings) = settings, from_zero(circuit, settings)
    plan, outcome, methods = execute(without_short_lags(circuit, settings), settings, threads, progress)
    status = statuses(plan, settings, outcome, methods, threads)
    if settings.dt is not None and not plan.method.adaptive and np.isin(status, _OF_A_LONG_STEP).any():
        notes += ("A dt that is too long can make a stable circuit oscillate or diverge. Shorten or drop it.",)
    margins = margins_of(circuit, outcome) if circuit.margins else None
    notes += (
        *(notes_on_pins(margins) if margins else ()),
        *(notes_on_loops(plan, outcome, status) if circuit.has_algebraic_loop else ()),
    )
    ends, watched, ended = outcome.ends, None, plan.stop
    if isinstance(settings.watch, Watch) and outcome.watched is not None:
        watched = watched_from(settings.watch, outcome.watched)
        ended = np.where(status == codes.HIT, watched.hit_time, plan.stop) if settings.watch.stop else ended
    return Result(
        u=outcome.u,
        v=outcome.v,
        energy=ends[0],
        status=_STATUSES[status],
        settling_time=ends[2] + _UNLESS_SETTLED[status],
        steps=ends[3].astype(np.int64),
        nodes=final_nodes(plan, outcome, ended),
        trace=trace_of(plan, outcome),
        method=" and ".join(methods),
        seed=stated.seed or 0,
        settings=stated,
        notes=notes,
        power=ends[5] if circuit.dissipation else None,
        margins=margins,
        watched=watched,
    )
