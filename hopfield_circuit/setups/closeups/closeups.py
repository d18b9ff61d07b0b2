"""From a result to the closeups of its runs."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from hopfield_circuit.circuit import Array, IntArray
from hopfield_circuit.display import span
from hopfield_circuit.errors import HopfieldError, InputError, suggest
from hopfield_circuit.setups.closeups import energies, readings
from hopfield_circuit.setups.closeups.channels import MOST, STACKED, chosen_nodes, some_columns
from hopfield_circuit.setups.closeups.sampling import Sampler, Samples, transient
from hopfield_circuit.setups.repeatable import Closeup, Repeatable
from hopfield_circuit.setups.setup import Setup
from hopfield_circuit.simulation.result import Nodes, Result

Wanted = Sequence[str] | Sequence[int] | None
MOST_RUNS = 8
_CHEAP = 3e5  # steps times units of a run, up to which others are shown beside it
_QUICK = 2e6  # and up to which it is repeated for a picture that may never be drawn
_LARGE = 300  # units, from which only the nodes that were asked for are recorded


def setup_of(result: Result, run: int) -> Setup | None:
    """What repeats one run, if that is known."""
    return result.source(run) if isinstance(result, Repeatable) and result.source else None


def closeups(result: Result, first: int | None = None, wanted: Wanted = None, *, alone: bool = False) -> list[Closeup]:
    """The run `first` and, unless it is to be `alone`, a few more. Empty if nothing is known of the way.

    `wanted` are node names or unit numbers. By default they are those that were recorded by name, or else the outputs.
    """
    kept = result.closeups if isinstance(result, Repeatable) else []
    if first is None:
        first = kept[0].run if kept else int(np.argmin(result.failed))
    if (
        kept
        and kept[0].run == first
        and all(name in kept[0].outputs or name in kept[0].others for name in wanted or ())
    ):
        return [_showing(closeup, wanted) for closeup in kept[: 1 if alone else None]]
    is_default = wanted is None and not alone
    if (featured := _closeup(result, first, wanted, rounds=3)) is None:
        return []
    cheap = result.steps[first] * result.u.shape[1] <= _CHEAP or not getattr(result, "source", None)
    stacked = len(featured.outputs) <= STACKED
    alone = alone or not (stacked or "best" in featured.progress)
    rest = np.delete(np.arange(result.runs), first)[: (MOST_RUNS - 1) * (cheap and not alone)]
    found = [featured]
    for other in filter(None, (_closeup(result, run, wanted, rounds=1) for run in rest.tolist())):
        found.append(replace(other, schedules={}, **({} if stacked else {"outputs": {}, "others": {}})))  # type: ignore[arg-type]
    if is_default and getattr(result, "source", None):
        kept[:] = found
    return found


def prepare(result: Result, first: int | None, *, surely: bool = False) -> None:
    """Make the closeups of a result that is about to be stored: `surely`, or if it was recorded and they are quick."""
    quick = result.trace is not None and int(result.steps.max()) * result.u.shape[1] <= _QUICK
    with suppress(HopfieldError):  # the result must be stored in any case
        if (surely or quick) and getattr(result, "source", None):
            closeups(result, first)


def _showing(closeup: Closeup, wanted: Wanted) -> Closeup:
    if wanted is None:
        return closeup
    curves: Mapping[Any, Array] = {**closeup.others, **closeup.outputs}
    outputs = {str(name): curves[name] for name in wanted if name in curves}
    return replace(closeup, outputs=outputs, words={**closeup.words, "left out": ""})


def _asked(result: Result) -> Wanted:
    """The nodes that the settings record by name."""
    asked = getattr(result.settings.record, "nodes", None)
    return list(asked) if asked is not None and len(asked) and isinstance(asked[0], str) else None


def _closeup(result: Result, run: int, wanted: Wanted, rounds: int) -> Closeup | None:
    if (setup := setup_of(result, run)) is None:
        return _recorded(result, run, wanted)
    wanted, circuit = wanted or _asked(result), setup.circuit
    only: Any = wanted if wanted and isinstance(wanted[0], str) and circuit.n > _LARGE and not setup.encoding else None
    names = only or (circuit.nodes.names if circuit.nodes else [])
    own = setup, float(result.end_time[run]), int(result.steps[run])
    setup, end, steps = transient(setup, result.v[run], result.settling_time[run]) or own
    sampler = Sampler(setup, end, steps, result.v[run], only)
    samples = sampler.follow(lambda s: s.nodes if len(names) else s.v, runs=result.runs, rounds=rounds)
    if sampler.strayed and result.trace is not None and len(result.trace.units) == circuit.n:
        return _recorded(result, run, wanted)
    nodes = Nodes(names, samples.nodes)
    outputs, words = _outputs(setup, samples, nodes, wanted)
    progress: dict[str, Array] = {}
    if setup.encoding:
        progress, more = readings.progress(setup.encoding.decoder, _decoded(setup, samples, nodes))
        words |= more
    schedules = energies.schedules(setup, samples.t)
    if np.isfinite(samples.energy).any() and energies.descends(setup):
        progress["energy"] = samples.energy
        if not only and (schedules.keys() - {"noise"}) and (setup.encoding or not circuit.sources):
            progress["final energy"] = energies.final_energy(setup, samples, schedules.get("gain"))
    caveats = [sampler.caveat, "repeated alone, where rounding led it to another end" * sampler.strayed]
    caveats += ["implicit steps only sketch the way"] * setup.settings.traits.steady
    words |= {"caveat": "; ".join(filter(None, caveats)), "noise": "in the parts" * circuit.noisy}
    others = {name: nodes[name] for name in names if name not in outputs} if len(names) <= MOST else {}
    if words.get("left out") and not setup.encoding:
        words["left out"] += _beyond(outputs, others)
    return Closeup(run, samples.t, outputs, others, progress, schedules, words)


def _beyond(shown: Mapping[str, Array], others: Mapping[str, Array]) -> str:
    """Words on the nodes that are left out, if none moves, or one swings much further than any that is shown."""
    name = max(others, key=lambda name: np.ptp(others[name]), default=None)
    largest = max(map(np.ptp, shown.values()))
    if name is None or np.ptp(others[name]) <= 1.5 * largest:
        return ", and the others stand still" * bool(name and np.ptp(others[name]) <= 1e-3 * largest)
    return f", without {name}, which spans {span(others[name], 'V')}"


def _decoded(setup: Setup, samples: Samples, nodes: Nodes) -> Array:
    """What the decoder reads."""
    return np.stack([nodes[name] for name in setup.taps.nodes], -1) / setup.taps.scale if setup.taps else samples.v


def _outputs(setup: Setup, samples: Samples, nodes: Nodes, wanted: Wanted) -> tuple[dict[str, Array], dict[str, str]]:
    if wanted:
        return _picked(nodes, np.arange(samples.v.shape[1]), samples.v, wanted), {"outputs": "node", "unit": "V"}
    names: Sequence[str] | None = setup.circuit.names
    values, noun, unit, total = samples.v, "output", "V", 0
    if setup.encoding:
        values, own, noun, unit = readings.variables(setup.encoding.decoder, _decoded(setup, samples, nodes))
        names = own or (setup.taps.nodes if setup.taps else names)
        values = values * np.ravel(setup.taps.scale)[: values.shape[1]] if setup.taps and unit else values
    elif setup.circuit.probes and (names := chosen_nodes(nodes, setup.netlist)):
        values, noun, total = np.stack([nodes[name] for name in names], -1), "node", len(nodes)
    return _fewer(values, names, noun, unit, total)


def _fewer(
    values: Array, names: Sequence[str] | None, noun: str, unit: str, total: int
) -> tuple[dict[str, Array], dict[str, str]]:
    """At most `MOST` of the columns by name, and the words for them. `total` counts any that were not even offered."""
    columns, total = some_columns(values), max(total, values.shape[1])
    outputs = {names[k] if names else f"{noun} {k}": values[:, k].copy() for k in columns}
    return outputs, {
        "outputs": noun,
        "unit": unit,
        "left out": f"{len(columns):,} of {total:,} {noun}s" * (len(columns) < total),
    }


def _picked(nodes: Nodes, units: IntArray, v: Array, wanted: Sequence[str] | Sequence[int]) -> dict[str, Array]:
    """The curves of these nodes, or of these units' outputs under the name of a node that carries each."""
    curves: dict[str, Array] = {}
    for node in wanted:
        if isinstance(node, str) and node in nodes:
            curves[node] = nodes[node]
        elif not isinstance(node, str) and node in units:
            output = v[:, int(np.argmax(units == node))]
            same = np.flatnonzero(np.isclose(nodes.array, output[:, None], 1e-12, 0).all(axis=0))
            free = (nodes.names[k] for k in same.tolist() if nodes.names[k] not in curves)
            curves[next(free, f"output {node}")] = output
        else:
            raise InputError(f'"{node}" was not recorded. {suggest(str(node), nodes)}', field="nodes")
    return curves


def _recorded(result: Result, run: int, wanted: Wanted) -> Closeup | None:
    """From the result's own samples."""
    if (trace := result.trace) is None:
        return None
    t, gain = (np.broadcast_to(array, trace.energy.shape)[run] for array in (trace.t, trace.gain))
    known = np.isfinite(trace.u[run]).all(axis=1) & (t <= result.end_time[run] * (1 + 1e-9))
    if not known.any():
        return None
    t, gain, v, energy = t[known], gain[known], trace.v[run, known], trace.energy[run, known]
    nodes, n = Nodes(trace.nodes.names, trace.nodes.array[run, known]), result.u.shape[1]
    outputs, words = {}, dict[str, str]()
    if wanted := wanted or _asked(result):
        outputs, words = _picked(nodes, trace.units, v, wanted), {"outputs": "node", "unit": "V"}
    elif len(nodes):
        names = list(nodes) if len(nodes) == n else chosen_nodes(nodes, None)
        outputs, words = _fewer(np.stack([nodes[name] for name in names], -1), names, "node", "V", len(nodes))
    elif len(trace.units):
        named = len(result.nodes) == n and np.array_equal(result.nodes.array, result.v, equal_nan=True)
        names = [result.nodes.names[unit] if named else f"output {unit}" for unit in trace.units.tolist()]
        outputs, words = _fewer(v, names, "output", "V", n)
    clock = result.settings.clock
    if clock is None or len(t) <= round(t[-1] / float(np.max(clock))):
        words["caveat"] = f"{len(t):,} recorded samples: a peak between two is not shown"
    progress = {"energy": energy} if np.isfinite(energy).any() else {}
    return Closeup(run, t, outputs, {}, progress, {"gain": gain} if np.ptp(gain) else {}, words)
