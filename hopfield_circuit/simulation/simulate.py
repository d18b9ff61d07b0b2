"""Running a circuit."""

import secrets
from typing import Any

import numpy as np

from hopfield_circuit.circuit import Circuit, Settings
from hopfield_circuit.engine import codes
from hopfield_circuit.errors import InputError, suggest
from hopfield_circuit.simulation.critical import automatic_gain
from hopfield_circuit.simulation.execution import execute
from hopfield_circuit.simulation.plan import Plan
from hopfield_circuit.simulation.result import Nodes, Result, Status, Trace
from hopfield_circuit.simulation.scheduler import Progress
from hopfield_circuit.simulation.verdicts import statuses
from hopfield_circuit.simulation.workspace import Outcome

_STATUSES = np.array([status.value for status in Status])  # in the order of the engine's codes
_FIELDS = Settings.__dataclass_fields__.keys()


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
    for name in changes.keys() - _FIELDS:
        raise InputError(f'there is no setting "{name}". {suggest(name, _FIELDS)}')
    if settings is None and "stop" not in changes:
        raise InputError("is missing. Say when the run ends, in seconds.", field="stop")
    if threads is not None and not (isinstance(threads, int | np.integer) and threads >= 1):
        raise InputError(f"is {threads!r}. Give a whole number, 1 or more.", field="threads")
    if changes.get("seed", settings and settings.seed) is None:
        changes["seed"] = secrets.randbits(53)
    settings = Settings(**changes) if settings is None else settings.replace(**changes)
    notes: tuple[str, ...] = ()
    if isinstance(settings.gain, str):
        gain, notes = automatic_gain(circuit)
        settings = settings.replace(gain=gain)

    plan, outcome, method = execute(circuit, settings, threads, progress)
    status = statuses(plan, settings, outcome, threads)
    energy, _, settled, steps = outcome.ends
    return Result(
        u=outcome.u,
        v=outcome.v,
        energy=energy,
        status=_STATUSES[status],
        settling_time=np.where(status == codes.SETTLED, settled, np.nan),
        steps=steps.astype(np.int64),
        nodes=_final_nodes(plan, outcome),
        trace=_trace(plan, outcome),
        method=method,
        seed=settings.seed or 0,
        settings=settings,
        notes=notes,
    )


def _final_nodes(plan: Plan, outcome: Outcome) -> Nodes:
    circuit = plan.circuit
    if circuit.probes is None:
        return Nodes(circuit.names or (), outcome.v if circuit.names else outcome.v[:, :0])
    rows, units, t = np.arange(len(circuit.probes.names)), np.arange(circuit.n), np.asarray(plan.end)[..., None]
    voltages = circuit.probes.voltages(
        rows, units, outcome.u[:, None], outcome.v[:, None], t * _JUST_BEFORE, plan.settings.stop
    )
    return Nodes(circuit.probes.names, voltages[:, 0])


def _trace(plan: Plan, outcome: Outcome) -> Trace | None:
    if plan.sampling is None or outcome.trace is None:
        return None
    (t, _, units, rows, _), (u, v, energy), probes = plan.sampling, outcome.trace, plan.circuit.nodes
    stop = plan.settings.stop
    when = np.minimum(t, np.asarray(stop)[..., None] * _JUST_BEFORE)
    nodes = Nodes((), u[..., :0])
    if probes is not None and len(rows):
        nodes = Nodes([probes.names[row] for row in rows], probes.voltages(rows, units, u, v, when, stop))
    return Trace(t, units, u, v, energy, plan.gain.at(when, stop), nodes)


_JUST_BEFORE = 1 - 1e-13  # a signal that jumps at the stop time has not yet jumped
