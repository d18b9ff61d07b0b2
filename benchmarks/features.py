"""Every feature from Python, from YAML and from the command line, at its usual size and at ten times that.

A job is timed from its arrays or files to its decoded answers or its output file. "Outside" is the share of the time
from YAML that is not simulation: reading, compiling, encoding, training, decoding, saving and plotting. The command
line's time includes starting Python.
"""

import compileall
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from time import perf_counter
from typing import Any
from unittest import mock

import jobs
import numpy as np
import yaml
from budgets import command
from speed import duration

import hopfield_circuit as hc
from hopfield_circuit import simulation

COLUMNS = ["Feature", "Size", "Python", "YAML", "Outside", "Command line"]


def write(job: jobs.Job, folder: Path) -> Path:
    """The job's netlist, with its arrays beside it."""

    class Dumper(yaml.SafeDumper):
        pass

    def as_file(dumper: Dumper, array: np.ndarray) -> yaml.Node:
        name = f"{len(list(folder.iterdir()))}.csv"
        np.savetxt(folder / name, array, "%.10g", ",")
        return dumper.represent_str(name)

    Dumper.add_representer(np.ndarray, as_file)
    path = folder / "job.yaml"
    path.write_text(yaml.dump(job.netlist, Dumper=Dumper, default_flow_style=None, sort_keys=False))
    return path


def perform(job: jobs.Job, subject: Any, out: Path) -> None:
    """Carry out the job's action on an experiment or a problem."""
    if not isinstance(subject, hc.Experiment):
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


def _seconds(work: Callable[[], Any], repeats: int = 2) -> tuple[float, float]:
    """The least wall time of `work`, whose first call may compile, and how much of it went into `simulate`."""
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
        return min(once() for _ in range(repeats))


def row(job: jobs.Job, folder: Path) -> list[str]:
    netlist, out, picture = write(job, folder), folder / f"out{job.suffix}", folder / "out.png"
    line = {
        "run": ["run", netlist, "--seed=1"],
        "sweep": ["sweep", netlist],
        "export": ["export", netlist, out],
        "import": ["run", out],
        "save": ["run", netlist, "--out", out],
        "load": ["plot", out, picture],
        "plot": ["run", netlist, "--plot", out],
    }[job.action]
    if job.action in ("import", "load"):
        perform(job, job.python(), out)
        readers = {
            "import": lambda: hc.load(out).run(),
            "load": lambda: hc.plot.save(hc.plot.summary(hc.load_result(out)), picture),
        }
        cells = [duration(_seconds(readers[job.action])[0]), "", ""]
    else:
        python, _ = _seconds(lambda: perform(job, job.python(), out))
        total, inside = _seconds(lambda: perform(job, hc.load(netlist), out), 1 if python > 0.2 else 2)
        outside = f"{1 - inside / total:.0%}" if job.action not in ("sweep", "export") else ""
        cells = [duration(python), duration(total), outside]
    return [job.feature, job.size, *cells, duration(command(*line))]


def measure() -> Iterator[list[str]]:
    compileall.compile_dir(Path(hc.__file__).parent, quiet=2)  # as pip does, except in an editable install
    for group in (jobs.circuits, jobs.problems, jobs.networks):
        for pair in zip(group(1), group(10), strict=True):
            for job in pair:
                with tempfile.TemporaryDirectory() as folder:
                    yield row(job, Path(folder))
