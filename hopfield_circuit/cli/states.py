"""``hopfield equilibria``, ``hopfield branches`` and ``hopfield basins``."""

from __future__ import annotations

from typing import Annotated, Any

from cyclopts import Parameter

import hopfield_circuit as hc
from hopfield_circuit.cli.explaining import Case, Gain, begin, finish
from hopfield_circuit.cli.options import Chip, Json, Netlist, Plot, Set, Threads, whole
from hopfield_circuit.cli.printing import brief, say, say_table
from hopfield_circuit.cli.progress import progress_bar
from hopfield_circuit.display import counted, in_units

_MOST_ROWS, _MOST_NODES = 40, 8
Effort = Annotated[float, Parameter(help="Scales how long equilibria are sought; 1 is the default.")]


def _volts(value: float) -> str:
    return brief(round(value, 9), digits=4)


def _say_rows(header: list[str], rows: list[list[Any]], count: int) -> None:
    say_table([header, *rows[:_MOST_ROWS]])
    if count > _MOST_ROWS:
        say(f"... and {count - _MOST_ROWS:,} more. --json gives them all.")


def equilibria(
    file: Netlist,
    /,
    *,
    set: Set = None,
    gain: Gain = None,
    case: Case = 0,
    chip: Chip = None,
    effort: Effort = 1.0,
    plot: Plot = None,
    json: Json = False,
) -> int:
    """List the states at which a small circuit can rest, stable or not."""
    from hopfield_circuit.setups.repeatable import Units

    experiment, read = begin(file, set, plot)
    with progress_bar("Searching") as progress:
        found = hc.equilibria(experiment, gain, case=case, chip=chip, effort=effort, progress=progress)
    report: dict[str, Any] = {name: getattr(found, name) for name in ("gain", "complete", "certainty", "nodes")}
    report |= {name: getattr(found, name) for name in ("stability", "stable", "growing", "saturated", "energy")}
    report["eigenvalues"] = {"real": found.eigenvalues.real, "imaginary": found.eigenvalues.imag}
    if answers := found.answers:
        report |= {"solutions": answers.solution, "valid": answers.valid, "objectives": answers.objective}

    def describe() -> None:
        noun = "equilibrium" if len(found) == 1 else "equilibria"
        say(f"{len(found):,} {noun} at gain {found.gain:.5g}, {found.stable.sum():,} stable. {found.certainty}\n")
        names, rows = found.outputs[: _MOST_NODES * (not answers or len(found.outputs) <= _MOST_NODES)], []
        for k in range(min(len(found), _MOST_ROWS)):
            kind = found.stability[k] + (f", {counted(found.growing[k], 'mode')}" if found.growing[k] else "")
            kind += ", not a corner" * bool(found.stable[k] and found.saturated.any() and not found.saturated[k])
            rows.append(
                [
                    kind,
                    in_units(found.energy[k], Units.of(experiment).energy),
                    *(_volts(found.nodes[name][k]) for name in names),
                ]
            )
            if answers:
                rows[-1].append(brief(answers.solution[k], 20, 4) + " (invalid)" * (not answers.valid[k]))
        _say_rows(["", "energy", *names, *["answer"] * bool(answers)], rows, len(found))

    return finish(read, found, report, describe, json, plot, hc.plot.equilibria)


def branches(
    file: Netlist,
    /,
    *,
    set: Set = None,
    over: Annotated[
        str, Parameter(help="NAME=LOW,HIGH: what varies, as in vin=0,15. By default the gain, over its schedule.")
    ] = "gain",
    gain: Gain = None,
    node: Annotated[str | None, Parameter(help="Draw this node, and not the first outputs.")] = None,
    case: Case = 0,
    chip: Chip = None,
    effort: Effort = 1.0,
    plot: Plot = None,
    json: Json = False,
) -> int:
    """Follow the equilibria along the gain or a parameter, and find their folds and forks."""
    experiment, read = begin(file, set, plot)
    name, _, ends = (part.strip() for part in over.partition("="))
    between = [end.strip() for end in ends.replace("..", ",").split(",")] if ends else None
    if (len(between) != 2) if between else name != "gain":
        raise hc.InputError(f'"{over}" is not NAME=LOW,HIGH. Write it like vin=0,15.', field="--over")
    with progress_bar("Following") as progress:
        how: dict[str, Any] = {"gain": gain, "case": case, "chip": chip, "effort": effort, "progress": progress}
        found = hc.branches(experiment, name, between, **how)
    report = {key: getattr(found, key) for key in ("over", "between", "complete", "certainty", "critical_gain")}
    report["bifurcations"] = [{"kind": p.kind, "value": p.value, "nodes": p.nodes} for p in found.bifurcations]
    report["branches"] = [{"values": b.values, "stable": b.stable, "nodes": b.nodes} for b in found.branches]

    def describe() -> None:
        count = f"{len(found.branches):,} branch{'es' * (len(found.branches) != 1)}"
        say(f"{count} as {name} goes from {found.between[0]:.5g} to {found.between[1]:.5g}. {found.certainty}")
        if found.critical_gain and found.critical_gain < float("inf"):
            say(f"The critical gain is {found.critical_gain:.5g}.")
        say("" if found.bifurcations else "No branch turns back, forks or changes its stability.")
        names = found.outputs[:_MOST_NODES]
        rows = [[p.kind, f"{p.value:.6g}", *(_volts(p.nodes[name]) for name in names)] for p in found.bifurcations]
        if rows:
            _say_rows(["", name, *names], rows, len(rows))

    return finish(read, found, report, describe, json, plot, lambda found: hc.plot.branches(found, node))


def basins(
    file: Netlist,
    /,
    *,
    set: Set = None,
    nodes: Annotated[str | None, Parameter(help="A,B: the two nodes whose starting voltages vary.")] = None,
    measure: Annotated[str | None, Parameter(help="The answer, as a sweep's measure or a formula.")] = None,
    gain: Annotated[str | None, Parameter(help="A fixed gain, in place of the schedule.")] = None,
    span: Annotated[str | None, Parameter(help="The starts go this many volts either side of 0.")] = None,
    points: Annotated[int, Parameter(help="Starts along each side; 100 by default.", converter=whole)] = 100,
    case: Case = 0,
    chip: Chip = None,
    threads: Threads = None,
    plot: Plot = None,
    json: Json = False,
) -> int:
    """Run a circuit from a grid of starts, and say which answer each reaches."""
    experiment, read = begin(file, set, plot)
    how: dict[str, Any] = {"measure": measure, "gain": gain, "span": span, "points": points, "case": case, "chip": chip}
    with progress_bar("Simulating") as progress:
        pair = None if nodes is None else [name.strip() for name in nodes.split(",")]
        found = hc.basins(experiment, pair, **how, threads=threads, progress=progress)
    report = {name: getattr(found, name) for name in ("nodes", "x", "y", "answers", "shares", "reached")}

    def describe() -> None:
        say(f"{points} x {points} starts, over {found.nodes[0]} and {found.nodes[1]}\n")
        say_table([("share", "answer"), *zip((f"{share:.1%}" for share in found.shares), found.answers, strict=True)])

    return finish(read, found, report, describe, json, plot, hc.plot.basins)
