"""What ``run`` and ``solve`` say about a simulation and its answers."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import hopfield_circuit as hc
from hopfield_circuit.cli.printing import brief, say, say_table, tell
from hopfield_circuit.display import counted, in_units, listed, span

if TYPE_CHECKING:
    import numpy as np

MOST_NODES = 40
_MOST_RUNS = 4  # side by side; more are summed up
_MOST_ANSWERS = 20


def _tally(words: np.ndarray) -> str:
    return ", ".join(f"{count:,} {word}" for word, count in Counter(words.tolist()).most_common())


def explain(notes: Iterable[str], statuses: Iterable[str] | Mapping[str, int]) -> None:
    """Tell of choices made for the user, and of runs that ended in a way that needs attention."""
    for note in notes:
        tell(f"Note: {note}")
    for name, count in (counts := Counter(statuses)).most_common():
        if (status := hc.Status(name)) not in (hc.Status.SETTLED, hc.Status.ENDED, hc.Status.HIT):
            tell(f"{count:,} of {counted(counts.total(), 'run')} {status}: {status.explanation}")


def say_written(*paths: Path | None) -> None:
    """Name the files that were written."""
    for path in filter(None, paths):
        say(f"Wrote {path}")


def say_simulation(result: hc.Result, duration: str = "") -> None:
    """One line on what ran and how it ended."""
    ran = f"{counted(result.runs, 'run')} of {counted(result.u.shape[1], 'amplifier')}"
    say(f"{ran} by {result.method}{duration}, seed {result.seed}: {_tally(result.status)}")


def nodes_of(result: hc.Result) -> Mapping[str, np.ndarray]:
    """The final voltages by name; a circuit without names reports its outputs."""
    return result.nodes or {f"V[{unit}]": column for unit, column in enumerate(result.v.T)}


def _time(result: hc.Result, value: float) -> str:
    from hopfield_circuit.setups.repeatable import units_of

    return in_units(value, units_of(result).timing(result.settings))


def say_voltages(result: hc.Result, solution: hc.Solution | None = None) -> None:
    """The final voltages, energy and settling time: run by run if the runs are few."""
    import numpy as np

    from hopfield_circuit.setups.closeups.closeups import setup_of
    from hopfield_circuit.setups.closeups.energies import descends
    from hopfield_circuit.setups.repeatable import units_of

    nodes, finished = nodes_of(result), ~result.failed
    negligible = 1e-15 * np.abs(result.v[finished]).max(initial=0)

    def volts(value: float) -> str:
        return f"{value if abs(value) > negligible else 0:.6g} V"

    def cells(column: np.ndarray, show: Callable[[float], str]) -> list[str]:
        if result.runs > _MOST_RUNS:
            column = column[np.isfinite(column) & finished]
            column = np.quantile(column, [0, 0.5, 1]) if len(column) else np.full(3, np.nan)
        return [" none" if np.isnan(value) else f" {show(value)}".replace(" -", "-") for value in column]

    heads = ["lowest", "median", "highest"] if result.runs > _MOST_RUNS else [f"run {k}" for k in range(result.runs)]
    rows = [["node", *(f" {head}" for head in (heads if result.runs > 1 else ["final"]))]]
    rows += [[name, *cells(nodes[name], volts)] for name in islice(nodes, MOST_NODES)]
    setup = setup_of(result, 0)
    if np.isfinite(result.energy).any() and (setup is None or descends(setup)):
        rows.append(["Lyapunov energy", *cells(result.energy, partial(in_units, unit=units_of(result).energy))])
    if np.isfinite(result.settling_time).any():
        rows.append(["settling time", *cells(result.settling_time, partial(_time, result))])
    meanings, scale = _meanings(solution, setup) if solution else ({}, "")
    if meanings:
        rows = [[*row, meanings.get(row[0], "") if k else "stands for"] for k, row in enumerate(rows)]
    say_table(rows)
    if scale:
        say(scale)
    if len(nodes) > MOST_NODES:
        say(f"These are {MOST_NODES} of {len(nodes):,} nodes; --json and --out give all.")


def _meanings(solution: hc.Solution, setup: Any) -> tuple[dict[str, str], str]:
    """What one run's voltages stand for, by node, and a sentence on their scale. Both are empty if it is plain."""
    import numpy as np

    from hopfield_circuit.setups.closeups.readings import program_of, variables

    decoder, result, taps = solution.encoding.decoder, solution.result, setup and setup.taps
    names, volts = taps.nodes if taps else list(result.nodes), np.unique(taps.scale) if taps else np.ones(1)
    if program_of(decoder) is None:
        if (volts == 1).all():
            return {}, ""
        return {}, f"The answer is read from {listed(names, len(names))}, where {span(volts, 'V')} stands for 1."
    if hasattr(decoder, "problem"):
        return {}, "The voltages are scaled mixtures of the solution's values, which are worked out from them."
    v = np.stack([result.nodes[name] for name in names], -1) / taps.scale if taps else result.v
    values, own, *_ = variables(decoder, v)
    pairs = zip(names, own or names, values[0], v[0] * np.ravel(taps.scale) if taps else v[0], strict=False)
    meanings = {
        node: f"{name} = {x + 0.0:.6g}" + (f", at {x / u:.5g} a volt" if u and x else "") for node, name, x, u in pairs
    }
    return meanings, "The circuit works on a scaled problem. Its other nodes serve the constraints."


def answers_json(solution: hc.Solution) -> dict[str, Any]:
    """The keys that ``solve`` and ``run`` share for a decoded result."""
    return {
        "objective": solution.objective,
        "solution": solution.solution,
        "objectives": solution.objectives,
        "sense": solution.encoding.decoder.sense,
        "valid_rate": solution.valid_rate,
        "scored": solution.scored,
        **({"hit_times": solution.result.watched.hit_time} if solution.result.watched else {}),
        "details": solution.details,
        "parameters": solution.encoding.parameters,
        "guarantee": solution.encoding.guarantee,
    }


def say_encoding(solution: hc.Solution) -> None:
    """What was derived for the circuit, and what is proved of it."""
    if parameters := solution.encoding.parameters:
        shown = (f"{name.replace('_', ' ')} {brief(value, 4, 4)}" for name, value in parameters.items())
        say(f"Parameters: {', '.join(shown)}")
    if solution.encoding.guarantee:
        say(f"Guarantee: {solution.encoding.guarantee}")


def say_answers(solution: hc.Solution) -> None:
    """The best answer and how the other runs did; or each run's, if they were given different inputs."""
    own_inputs = hasattr(solution.encoding.decoder, "take") and solution.result.runs > 1
    (_say_each if own_inputs else _say_best)(solution)


def _say_best(solution: hc.Solution) -> None:
    import numpy as np

    answers, runs = solution.answers, solution.result.runs
    rows = [("valid runs", f"{answers.valid.sum():,} of {runs:,}")]
    if solution.best is not None:
        goal = "lowest" if solution.encoding.decoder.sense == "min" else "highest"
        hits = np.isclose(solution.objectives, solution.objective, rtol=1e-9, atol=0).sum()
        mean = np.mean(solution.objectives[answers.valid])
        spread = f" (the {goal}, in {counted(hits, 'run')}; mean {mean:.7g})" if runs > 1 and hits else ""
        rows = [("objective", f"{solution.objective:.12g}{spread}"), ("solution", brief(solution.solution, 500)), *rows]
        if "scores" in answers.details:  # a contest, whose solution counts its neurons from 0
            rows.insert(2, ("left on", " ".join(f"y{k + 1}" for k in np.ravel(answers.solution[solution.best])[:40])))
    rows += _watched(solution.result)
    shown = solution.details if solution.best is not None else {}
    say_table(rows + [(name.replace("_", " "), brief(value)) for name, value in shown.items() if np.ndim(value) == 0])


def _watched(result: hc.Result) -> list[tuple[str, str]]:
    """Which state was scored, and how soon the runs hit their target."""
    rows = [("scored", "each run's best state" if result.scored == "best" else "each run's last state")]
    if result.watched and (target := getattr(result.settings.watch, "target", None)) is not None:
        curve = result.watched.time_to_solution()
        hits = f"{target:.12g}, hit by {(result.watched.hit_time > 0).sum():,} of {counted(result.runs, 'run')}"
        rows.append(("target", hits))
        if len(curve.t):
            best = curve.time_to_solution.argmin()
            least, length = (_time(result, times[best]) for times in (curve.time_to_solution, curve.t))
            rows.append(("time to solution", f"{least} of circuit time for 99%, in runs of {length}"))
    return rows


def _say_each(solution: hc.Solution) -> None:
    answers, runs = solution.answers, solution.result.runs
    shown, status = answers.details.get("label", answers.solution), answers.details.get("status")
    rows = [("run", "answer", "objective", "")]
    for run in range(min(runs, _MOST_ANSWERS)):
        verdict = ("" if answers.valid[run] else "invalid") if status is None else str(status[run])
        objective = brief(answers.objective[run]) if answers.valid[run] else ""
        rows.append((str(run), brief(shown[run], 16), objective, verdict))
    say_table(rows)
    more = f"; the first {_MOST_ANSWERS} are shown, and --json gives all" if runs > _MOST_ANSWERS else ""
    say(f"{answers.valid.sum():,} of {counted(runs, 'run')} valid{more}.")


def exit_code(solution: hc.Solution) -> int:
    """0, or 1 with the reason if no run gave a valid answer, or the one that the problem asks for."""
    if solution.best is not None:
        if short := getattr(solution.encoding.decoder, "shortfall", lambda _: "")(solution.objective):
            tell(short)
        return int(bool(short))
    statuses = solution.answers.details.get("status")
    tell(f"No run gave a valid answer{'' if statuses is None else ': ' + _tally(statuses)}.")
    return 1
