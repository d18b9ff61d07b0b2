"""``hopfield run``."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any, cast

from cyclopts import Parameter

import hopfield_circuit as hc
from hopfield_circuit.cli import recording, reports
from hopfield_circuit.cli.options import (
    Chip,
    Json,
    Netlist,
    Out,
    Plot,
    Runs,
    Seed,
    Set,
    Threads,
    assignments,
    check_outputs,
    whole,
)
from hopfield_circuit.cli.printing import print_json, say, tell
from hopfield_circuit.cli.progress import progress_bar
from hopfield_circuit.cli.reading import load


def run(
    file: Netlist,
    /,
    *,
    set: Set = None,
    runs: Runs = None,
    seed: Seed = None,
    chips: Annotated[int | None, Parameter(help="How many imperfect chips.", converter=whole)] = None,
    chip: Chip = None,
    method: Annotated[str | None, Parameter(help="The integration method, such as auto, exact, rk45 or stiff.")] = None,
    after: Annotated[Path | None, Parameter(help="Go on from the end of a result that --out saved.")] = None,
    threads: Threads = None,
    out: Out = None,
    plot: Plot = None,
    image: Annotated[Path | None, Parameter(help="Write a cellular network's output image: .png.")] = None,
    json: Json = False,
) -> int:
    """Simulate a netlist."""
    experiment, read = load(file, assignments(set))
    check_outputs(experiment.files, out=out, plot=plot)
    if image is not None:
        _check_image(experiment, image)
    if chips is not None or chip is not None:
        if experiment.imperfections is None and not hc.Imperfections().differ(experiment.netlist):
            raise hc.InputError("has no imperfections, so all chips are alike. Add an imperfections: block.", file)
        experiment = experiment.with_imperfections(chips=1 if chips is None else chips, first_chip=chip or 0)
    given = {"runs": runs, "seed": seed, "method": method}
    settings: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    if experiment.settings.record is None and recording.wanted(out):
        each = max(runs or experiment.settings.count(), experiment.circuit.runs)
        total = each * experiment.imperfections.chips if experiment.imperfections else each
        settings["record"] = recording.for_a_file(experiment.circuit, experiment.settings, total)
    with progress_bar("Simulating") as progress:
        if after is None:
            result = experiment.run(threads=threads, progress=progress, **settings)
        else:
            result = experiment.resume(hc.load_result(after), threads=threads, progress=progress, **settings)
    encoding = experiment.encoding and experiment.encoding.claimed_under(settings)
    solution = None if encoding is None else hc.Solution(experiment.answers(result), result, encoding)

    recording.write(solution or result, out, plot, experiment.title)
    images = _write_images(solution, image, experiment.files) if solution and image else []
    if json:
        chip_of_run = {"chip": _chips(experiment, result)} if experiment.imperfections else {}
        print_json({"read": read} | _report(result, solution) | chip_of_run)
    else:
        say(f"Read {read}")
        _describe(experiment, result, solution)
        reports.say_written(out, plot, *images)
    if getattr(experiment.origin, "sweeps", None):
        tell("Note: This is one point. hopfield sweep runs the deck's .step and .dc.")
    reports.explain(result.notes, result.status.tolist())
    if result.failed.all():
        tell("The simulation failed.")
        return 1
    return 0 if solution is None else reports.exit_code(solution)


def _check_image(experiment: hc.Experiment, path: Path) -> None:
    from hopfield_circuit.files.image import IMAGE_SUFFIXES
    from hopfield_circuit.files.output import check_output

    if not hasattr(experiment.decoder, "write"):
        raise hc.InputError("this netlist's answer is no image. For a picture of the run, use --plot.", field="--image")
    check_output(path, experiment.files, IMAGE_SUFFIXES)


def _write_images(solution: hc.Solution, path: Path, inputs: Any) -> list[Path]:
    """With several runs, each file's name ends in its run's number."""
    from hopfield_circuit.files.output import check_output

    runs, decoder = solution.result.runs, cast(Any, solution.encoding.decoder)
    paths = [path.with_stem(f"{path.stem}_{run}") for run in range(runs)] if runs > 1 else [path]
    for each in paths:
        check_output(each, inputs)
    for each, image in zip(paths, solution.answers.solution, strict=True):
        decoder.write(image, each)
    return paths


def _chips(experiment: hc.Experiment, result: hc.Result) -> list[int]:
    """The chip of each run."""
    faults = experiment.imperfections
    return [faults.first_chip + run * faults.chips // result.runs for run in range(result.runs)] if faults else []


def _report(result: hc.Result, solution: hc.Solution | None) -> dict[str, Any]:
    # The outputs of a very large encoded problem would take longer to print than to simulate.
    nodes: Any = result.nodes if solution is not None and result.v.shape[1] > 100_000 else reports.nodes_of(result)
    report = {"nodes": nodes, "energy": result.energy, "seed": result.seed, "method": result.method}
    report |= {"status": result.status, "settling_time": result.settling_time, "notes": result.notes}
    if solution is not None:
        answers = solution.answers
        solutions = [row if valid else None for row, valid in zip(answers.solution, answers.valid, strict=True)]
        report |= reports.answers_json(solution) | {"solutions": solutions}
        report["run_details"] = {name: values for name, values in answers.details.items() if values.ndim == 1}
    return report


def _describe(experiment: hc.Experiment, result: hc.Result, solution: hc.Solution | None) -> None:
    if experiment.title:
        say(experiment.title)
    reports.say_simulation(result)
    if experiment.imperfections and experiment.imperfections.differ(experiment.netlist):
        first, *_, last = _chips(experiment, result) * 2
        say(f"On chip {first}." if first == last else f"On chips {first} to {last}, one after the other.")
    if solution is None or (result.runs == 1 and 0 < len(result.nodes) <= reports.MOST_NODES):
        reports.say_voltages(result, solution)
    if solution is not None:
        say()
        reports.say_answers(solution)
        reports.say_encoding(solution)
