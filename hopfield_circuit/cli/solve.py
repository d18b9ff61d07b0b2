"""``hopfield solve``."""

from dataclasses import replace
from pathlib import Path
from time import perf_counter
from typing import Annotated, Any

from cyclopts import Parameter

import hopfield_circuit as hc
from hopfield_circuit.cli import recording, reports
from hopfield_circuit.cli.options import Json, Out, Plot, Runs, Seed, Threads, assignments, check_outputs
from hopfield_circuit.cli.printing import print_json, say
from hopfield_circuit.cli.progress import progress_bar
from hopfield_circuit.cli.reading import in_one_line
from hopfield_circuit.errors import InputError
from hopfield_circuit.files.output import check_output
from hopfield_circuit.files.readings import readings

_FORMATS = (
    "How to read the file. For tsp: tsplib, coordinates, latlon, distances or roads. For lp: mps or lp. "
    "For sat: cnf or wcnf. For the others: matrix, edges, coo, qbsolv, gset, biqmac, mqlib, orlib or dimacs."
)


def solve(
    kind: Annotated[str, Parameter(help="The kind of problem: tsp, maxcut, qubo, ising, sat or lp.")],
    file: Annotated[Path, Parameter(help="The instance: a list, a matrix, a table, TSPLIB, CNF, MPS or LP.")],
    /,
    *,
    format: Annotated[str | None, Parameter(help=_FORMATS)] = None,
    columns: Annotated[str | None, Parameter(help="The columns to use, by name or by place from 1: x,y.")] = None,
    header: Annotated[str | None, Parameter(help="Whether a first row of numbers is a header: yes or no.")] = None,
    select: Annotated[
        str | None, Parameter(help="The sheet, array, instance or RHS set, if there are several.")
    ] = None,
    runs: Runs = None,
    seed: Seed = None,
    effort: Annotated[float, Parameter(help="Scales the annealing time; 1 is the default.")] = 1.0,
    watch: Annotated[bool, Parameter(help="Score each run's best state, and not its last.", negative=())] = False,
    target: Annotated[float | None, Parameter(help="Watch, and stop each run once its objective is this good.")] = None,
    threads: Threads = None,
    set: Annotated[
        list[str] | None,
        Parameter(help="NAME=VALUE: an option of the encoder, such as circuit=continuous.", json_list=False),
    ] = None,
    netlist: Annotated[Path | None, Parameter(help="Write the circuit as parts, for hopfield run: .yaml.")] = None,
    out: Out = None,
    plot: Plot = None,
    json: Json = False,
) -> int:
    """Encode a problem as a circuit, anneal it, and read the answer."""
    from hopfield_circuit.setups.solve import encode

    names = columns and [name.strip() for name in columns.split(",")]
    stating = {"format": format, "columns": names, "header": header, "select": select}
    options: dict[str, Any] = {name: value for name, value in stating.items() if value is not None}
    if twice := sorted(options.keys() & assignments(set).keys()):
        raise InputError(f'"{twice[0]}" is also given by --{twice[0]}. Keep one.', field="--set")
    with readings() as found:
        problem, inputs = _read(kind.lower(), file, assignments(set) | options)
    read = in_one_line(found)
    check_outputs(inputs, out=out, plot=plot)
    if netlist is not None:
        check_output(netlist, inputs, (".yaml", ".yml"))
    began = perf_counter()
    encoding = encode(problem, effort)
    encoding_seconds = perf_counter() - began
    watching: dict[str, Any] = {}
    if target is not None or (watch and not encoding.settings.watch):
        watching = {"watch": hc.Watch(target, stop=target is not None)}
    if netlist is not None:
        stated: dict[str, Any] = {name: value for name, value in (("runs", runs), ("seed", seed)) if value is not None}
        hc.export(hc.Experiment.from_problem(problem, encoding=encoding), netlist, **stated, **watching)
    record = None
    if recording.wanted(out):
        record = recording.for_a_file(encoding.circuit, encoding.settings, runs, outputs=False)
    with progress_bar("Annealing") as progress:
        solution = hc.solve(
            encoding, runs=runs, seed=seed, threads=threads, progress=progress, record=record, **watching
        )
    solution = replace(solution, seconds=encoding_seconds + solution.seconds)

    recording.write(solution, out, plot, f"{kind} {file.name}")
    if json:
        how = {"seed": solution.seed, "seconds": solution.seconds, "method": solution.result.method}
        print_json({"read": read} | reports.answers_json(solution) | how)
    else:
        say(f"Read {read}")
        reports.say_answers(solution)
        say()
        reports.say_simulation(solution.result, f" in {solution.seconds:.3g} s")
        reports.say_encoding(solution)
        reports.say_written(out, plot, netlist)
    reports.explain(solution.result.notes, solution.result.status.tolist())
    return reports.exit_code(solution)


def _read(kind: str, file: Path, options: dict[str, Any]) -> tuple[Any, list[Path]]:
    """The problem, with `options` typed as in a ``problem:`` block, and the files that were read for it."""
    from hopfield_circuit.document.convert import build
    from hopfield_circuit.document.fields import Field, Source
    from hopfield_circuit.document.overrides import as_tree
    from hopfield_circuit.expressions.parameters import Parameters
    from hopfield_circuit.problems import problem_class

    cls, source = problem_class(kind), Source(None, {file: None})
    if not hasattr(cls, "read"):
        raise InputError(f"{kind} has no file format. State it in a netlist's problem: block, and use hopfield run.")
    block = Field(as_tree(options) | {"file": str(file)}, source, Parameters({}))
    return build(cls, block, per_run=False), list(source.files)
