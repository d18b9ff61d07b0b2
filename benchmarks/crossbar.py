"""Crossbars with wire resistance beside badcrossbar, on one core: time for each chip, agreement and peak memory.

    python benchmarks/crossbar.py [--seed 0] [WORD ...]

Words, such as "128 x 128", choose the rows whose names hold one of them.

Cells are 1 to 100 µS within 5%, and wires 1 Ω from crossing to crossing. Our time runs from the arrays, or from the
YAML file, to the simulated result, and the command's includes starting Python. badcrossbar is given one chip's
resistances and all input vectors at once, and asked for the output currents alone. For a feedback network it only
finds the effective weights, and integrates nothing. Times are processor time, the least of several.
"""

import argparse
import logging
import os
import resource
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from time import process_time
from typing import Any, NamedTuple

from speed import ONE_CORE, duration, print_table

os.environ |= ONE_CORE

import numpy as np
import yaml

COLUMNS = ["Crossbar", "badcrossbar", "One chip", "Each of 16, YAML", "Sweep", "Each of many, command"]
COLUMNS += ["Difference", "Peak memory, ours and theirs"]
FAULTS = {"wire_resistance": 1.0, "resistor_tolerance": 0.05}


class Work(NamedTuple):
    """A product with some input `vectors`, or with none an inhibitory feedback network."""

    rows: int
    columns: int
    vectors: int
    seed: int

    def arrays(self) -> tuple[np.ndarray, np.ndarray]:
        rng = np.random.default_rng(self.seed)
        cells = rng.uniform(1e-6, 1e-4, (self.rows, self.columns))
        return cells, rng.random((self.vectors, self.columns)) if self.vectors else np.eye(self.columns)

    def blocks(self, cells: Any, inputs: Any) -> dict[str, Any]:
        u, v, x = f"u1..{self.rows}", f"v1..{self.rows}", f"x1..{self.columns}"
        amplifier = {"input": u, "output": v, "summing": "active", "R": 1e3}
        if self.vectors:
            amplifier, run = amplifier | {"transfer": "linear"}, {"stop": 1e-6, "precision": "double"}
        else:
            amplifier, run = amplifier | {"inverted": x, "C": 1e-9}, {"stop": 1e-5, "spread": 0.1}
        blocks = {"amplifiers": [amplifier], "crossbars": [{"into": u, "outputs": x, "weights": cells}]}
        return (
            blocks
            | {"run": run | {"seed": 1}}
            | ({"sources": [{"node": x, "voltage": inputs}]} if self.vectors else {})
        )

    def __str__(self) -> str:
        what = f"{self.vectors} input{'s' * (self.vectors > 1)}" if self.vectors else "feedback"
        return f"{self.rows} x {self.columns}, {what}"


def least(work: Callable[[], Any], seconds: float = 1.0) -> tuple[float, Any]:
    """The least time of as many calls as fit in `seconds`, and what the last one gave."""
    times: list[float] = []
    while sum(times) < seconds and len(times) < 10:
        began, result = process_time(), work()
        times.append(process_time() - began)
    return min(times), result


def peak() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def ours(work: Work) -> tuple[list[float], float, np.ndarray, np.ndarray]:
    """Seconds for each chip in each way, gigabytes, and the first chip's siemens and output currents."""
    import hopfield_circuit as hc

    cells, inputs = work.arrays()
    blocks = work.blocks(cells, inputs)

    def study() -> hc.Experiment:
        parts = hc.NetlistBuilder()
        parts.amplifier(**blocks["amplifiers"][0])
        parts.crossbar(**blocks["crossbars"][0])
        if work.vectors:
            parts.voltage_source(blocks["sources"][0]["node"], inputs)
        return hc.Experiment.from_netlist(parts.build(), **blocks["run"]).with_imperfections(**FAULTS)

    study().run(threads=1)  # which may compile kernels
    alone, result = least(lambda: study().run(threads=1))
    chip = study().chips(0)
    siemens = 1 / np.ravel(chip.netlist.resistors.value)[-cells.size :].reshape(cells.shape)
    amperes = result.u / chip.circuit.R if work.vectors else -chip.circuit.coupling.explicit().matrix().toarray().T
    with tempfile.TemporaryDirectory() as folder:
        path, many = Path(folder, "crossbar.yaml"), max(2**22 // cells.size // (1 + work.vectors // 32), 16)
        np.save(Path(folder, "cells.npy"), cells)
        np.save(Path(folder, "inputs.npy"), inputs)
        stated = {"per_run": "inputs.npy"} if work.vectors > 1 else inputs[0].tolist()
        path.write_text(yaml.safe_dump(work.blocks("cells.npy", stated) | {"imperfections": FAULTS | {"chips": 16}}))
        loaded = least(lambda: hc.load(path).run(threads=1))[0] / 16
        swept = least(lambda: hc.load(path).sweep({"chips": 16}, measures={"v": "v1"}, threads=1))[0] / 16
        line = [sys.executable, "-m", "hopfield_circuit", "run", path, f"--chips={many}", "--threads=1"]
        subprocess.run(line, check=True, capture_output=True)
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    times = [alone, loaded, swept, (used.ru_utime + used.ru_stime) / many]
    return times, max(peak(), used.ru_maxrss / 1e6), siemens, amperes


def theirs(siemens: np.ndarray, inputs: np.ndarray) -> tuple[float, float, np.ndarray]:
    """Seconds, gigabytes and the output currents. It reads its lines at the last input, and we at the first."""
    with warnings.catch_warnings(record=True):  # that it cannot plot
        import badcrossbar
    logging.disable(logging.INFO)
    volts, ohms, bare = inputs.T[::-1], 1 / siemens.T[::-1], {"node_voltages": False, "all_currents": False}
    seconds, solution = least(lambda: badcrossbar.compute(volts, ohms, FAULTS["wire_resistance"], **bare))
    return seconds, peak(), solution.currents.output


def measure(words: Sequence[str] = (), seed: int = 0) -> Iterator[list[str]]:
    shapes = [(n, n, vectors) for n in (64, 128, 256, 512) for vectors in (1, 64, 0) if vectors or n < 512]
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as fresh:  # so that each has a peak of its own
        for work in (Work(*shape, seed) for shape in [*shapes, (64, 512, 1), (400, 100, 1), (32, 1024, 64)]):
            if words and not any(word in str(work) for word in words):
                continue
            times, memory, siemens, amperes = fresh.submit(ours, work).result()
            seconds, their_memory, expected = fresh.submit(theirs, siemens, work.arrays()[1]).result()
            if (difference := abs(amperes - expected).max() / abs(expected).max()) > 1e-8:
                raise SystemExit(f"{work}: the currents differ by {difference:.1e}")
            cells = [f"{duration(time)}, {seconds / time:.1f}x" for time in times]
            yield [str(work), duration(seconds), *cells, f"{difference:.0e}", f"{memory:.2f} and {their_memory:.2f} GB"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("words", nargs="*", metavar="WORD")
    parser.add_argument("--seed", type=int, default=0)
    print_table(COLUMNS, measure(**vars(parser.parse_args())))
