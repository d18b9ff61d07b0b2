"""Every feature from Python, from YAML and from the command line, at its usual size and at ten times that.

    python benchmarks/features.py [--list] [--no-command] [WORD ...]

Words choose the features whose names hold one of them. A job is timed from its arrays or files to its decoded
answers or its output file. "Outside" is the share of the time from YAML that is not simulation: reading, compiling,
encoding, training, decoding, saving and plotting. The command line's time includes starting Python. "Growth" is how
many times as long the larger job takes, from YAML if it has that form.
"""

import argparse
import compileall
import logging
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import chdir
from pathlib import Path
from time import perf_counter
from typing import Any
from unittest import mock

import jobs
import numpy as np
import studies
import yaml
from budgets import command
from speed import duration, print_table

import hopfield_circuit as hc
from hopfield_circuit import simulation
from hopfield_circuit.engine.cpu.jit import Leaf

COLUMNS = ["Feature", "Size", "Python", "YAML", "Outside", "Command line", "Growth"]
GROUPS = jobs.circuits, jobs.problems, jobs.networks, *studies.GROUPS


def write(job: jobs.Job, folder: Path) -> Path:
    """The job's netlist, with its arrays and other files beside it."""

    class Dumper(yaml.SafeDumper):
        pass

    def as_file(dumper: Dumper, array: np.ndarray) -> yaml.Node:
        name = f"{len(list(folder.iterdir()))}.csv"
        np.savetxt(folder / name, array, "%.10g", ",")
        return dumper.represent_str(name)

    for name, content in job.files.items():
        (folder / name).write_text(content) if isinstance(content, str) else content(name)
    if not isinstance(job.netlist, dict):
        return folder / (job.netlist or "")
    Dumper.add_representer(np.ndarray, as_file)
    path = folder / "job.yaml"
    path.write_text(yaml.dump(job.netlist, Dumper=Dumper, default_flow_style=None, sort_keys=False))
    return path


def perform(job: jobs.Job, subject: Any, out: Path) -> None:
    """Carry out the job's action on an experiment or a problem."""
    if isinstance(job.action, jobs.Command):
        job.action.call(subject)
    elif not isinstance(subject, hc.Experiment):
        hc.solve(subject, seed=1)
    elif job.action == "sweep":
        subject.sweep(None if subject.block("sweep") else job.netlist["sweep"])
    elif job.action in ("export", "import"):
        hc.export(subject, out)
    elif job.action in ("save", "load"):
        hc.save(subject.run(), out)
    elif job.action == "plot":
        hc.plot.save(hc.plot.summary(subject.run(record=hc.Record(33, range(12)))), out)
    else:
        result = subject.run(seed=1)
        if subject.decoder:
            subject.answers(result)


def _seconds(work: Callable[[], Any], known: bool = False) -> tuple[float, float]:
    """The least wall time of `work`, and how much of it went into `simulate`.

    A slow call is not repeated, if the same kind of job is `known` to have run before and no kernel was loaded.
    """
    simulate, inside = simulation.simulate, [0.0]

    def timed(*arguments: Any, **settings: Any) -> hc.Result:
        began = perf_counter()
        result = simulate(*arguments, **settings)
        inside[0] += perf_counter() - began
        return result

    def once() -> tuple[float, float]:
        began, inside[0] = perf_counter(), 0.0
        work()
        return perf_counter() - began, inside[0]

    with mock.patch.object(simulation, "simulate", timed):
        loading, first = Leaf.loading_seconds, once()
        return first if known and first[0] > 0.2 and Leaf.loading_seconds == loading else min(first, once())


def _line(job: jobs.Job, netlist: Path, out: Path) -> list[Any]:
    if isinstance(job.action, jobs.Command):
        return [netlist if word == "{}" else word for word in job.action.line.split()]
    return {
        "run": ["run", netlist, "--seed=1"],
        "sweep": ["sweep", netlist],
        "export": ["export", netlist, out],
        "import": ["run", out],
        "save": ["run", netlist, "--out", out],
        "load": ["plot", out, "out.png"],
        "plot": ["run", netlist, "--plot", out],
    }[job.action]


def row(job: jobs.Job, folder: Path, larger: bool, commands: bool) -> tuple[list[str], float]:
    """The job's cells, and the seconds by which its growth is judged."""
    netlist, out = write(job, folder), folder / f"out{job.suffix}"
    python = total = inside = 0.0
    if job.action in ("import", "load"):
        perform(job, job.python(), out)
        readers = {
            "import": lambda: hc.load(out).run(),
            "load": lambda: hc.plot.save(hc.plot.summary(hc.load_result(out)), "out.png"),
        }
        python, _ = _seconds(readers[job.action], larger)
    else:
        if job.python:
            python, _ = _seconds(lambda: perform(job, job.python(), out), larger)
        if job.netlist:
            total, inside = _seconds(lambda: perform(job, hc.load(netlist), out), larger or bool(job.python))
    alone = job.action in ("run", "save", "plot")  # the others may simulate on several threads at once, or not at all
    line = command(*_line(job, netlist, out)) if commands else 0.0
    python_, yaml_, line_ = (duration(seconds) if seconds else "" for seconds in (python, total, line))
    return [job.feature, job.size, python_, yaml_, f"{1 - inside / total:.0%}" if alone else "", line_], total or python


def chosen(words: Sequence[str]) -> Iterator[list[jobs.Job]]:
    """Each feature's usual job, and its larger one if it has sizes."""
    for group in GROUPS:
        for usual, larger in zip(group(1), group(10), strict=True):
            if not words or any(word.lower() in usual.feature.lower() for word in words):
                yield [usual] if usual.size == larger.size else [usual, larger]


def measure(words: Sequence[str] = (), commands: bool = True) -> Iterator[list[str]]:
    compileall.compile_dir(Path(hc.__file__).parent, quiet=2)  # as pip does, except in an editable install
    logging.getLogger("hopfield_circuit").setLevel(logging.ERROR)
    for sizes in chosen(words):
        usual = 0.0
        for job in sizes:
            with tempfile.TemporaryDirectory() as folder, chdir(folder):
                cells, seconds = row(job, Path(folder), bool(usual), commands)
            yield [*cells, f"{seconds / usual:.1f}" if usual else ""]
            usual = seconds


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("words", nargs="*", metavar="WORD")
    parser.add_argument("--list", action="store_true", help="name the features, and time nothing")
    parser.add_argument("--no-command", action="store_true", help="leave out the command line")
    options = parser.parse_args()
    if not (names := [sizes[0].feature for sizes in chosen(options.words)]):
        parser.error("no feature has such a name. See --list")
    if options.list:
        print("\n".join(names))
    else:
        print_table(COLUMNS, measure(options.words, not options.no_command))
