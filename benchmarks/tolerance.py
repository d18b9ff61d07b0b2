"""A tolerance study of a dense 100-amplifier crossbar: wall time for each sample, here and in ngspice.

    python benchmarks/tolerance.py [SAMPLES]

Each sample is a chip whose 9,900 resistors are drawn within 5%. Our time is that of `Experiment.sweep`, from drawing
the parts to the finished dataset. ngspice runs the first of the same chips, and its time leaves out writing the decks.
With two cores, it runs two decks at once. Errors are those of chip 0's final voltages, against the exported deck's.

- "defaults": our default settings, with the power measured, against the deck as it is exported.
- "quickest": each at the quickest of several settings that stays within 1e-3 of full scale; neither measures power.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np

import hopfield_circuit as hc

N, STOP, SEED, ACCURACY = 100, 100e-6, 1, 1e-3
NETLIST = f"""\
title: Tolerance study
amplifiers:
  - {{name: A1..{N}, input: u1..{N}, output: v1..{N}, inverted: n1..{N}, R: 1M, C: 1n}}
crossbars:
  - {{into: u1..{N}, outputs: v1..{N}, weights: weights.npy, unit: 1uS}}
imperfections:
  resistor_tolerance: 5%
run:
  stop: {STOP}
  gain: {{geometric: [4, 20]}}
  initial: {{u1..{N}: start.npy}}
"""
NODES = [f"u{k + 1}" for k in range(N)]
#: ngspice's relative tolerance and least number of steps, quickest first
SETTINGS = ((1e-2, 25), (1e-3, 25), (1e-2, 50), (1e-3, 50), (1e-3, 100), (1e-4, 200), (1e-5, 500))
TOLERANCES = (1e-3, 1e-4, 1e-5, 1e-6)  # ours


def study(folder: Path) -> hc.Experiment:
    """Random symmetric weights, none of them 0 off the diagonal, and a random start."""
    random = np.random.default_rng(0)
    weights = np.triu(random.standard_normal((N, N)), 1)
    np.save(folder / "weights.npy", weights + weights.T)
    np.save(folder / "start.npy", 0.1 * random.standard_normal(N))
    (folder / "study.yaml").write_text(NETLIST)
    return hc.load(folder / "study.yaml")


def deck_for(experiment: hc.Experiment, folder: Path, chip: int, setting: tuple[float, int] | None = None) -> Path:
    """One chip's deck, with `setting` in place of the export's tight tolerances if it is given."""
    path = folder / f"chip{chip}.cir"
    hc.export(experiment, path, chip=chip, seed=SEED)
    dropped = r"\.(options|tran|print|end$)" if setting else r"\.(print|end$)"
    kept = [line for line in path.read_text().splitlines() if not re.match(dropped, line)]
    if setting:
        kept += [f".options reltol={setting[0]}", f".tran {STOP / setting[1]} {STOP} 0 {STOP / setting[1]} uic"]
    path.write_text("\n".join([*kept, ".save " + " ".join(f"v({node})" for node in NODES), ".end", ""]))
    return path


def ngspice(deck: Path) -> np.ndarray:
    """The final voltages of `NODES`."""
    raw = deck.with_suffix(".raw")
    subprocess.run(["ngspice", "-b", "-r", raw, deck], check=True, capture_output=True, timeout=1800)
    head, _, body = raw.read_bytes().partition(b"Binary:\n")
    names = re.findall(r"^\t\d+\t(\S+)", head.decode(), re.MULTILINE)
    last = np.frombuffer(body).reshape(-1, len(names))[-1]
    return last[[names.index(f"v({node})") for node in NODES]]


def ours(experiment: hc.Experiment) -> np.ndarray:
    """The final voltages of `NODES` on chip 0. This also compiles the kernels."""
    data = experiment.sweep({}, chips=64, seed=SEED, nodes=NODES, keep="runs")
    return np.array([data[f"{node}_by_run"].values[0, 0] for node in NODES])


def error(voltages: np.ndarray, reference: np.ndarray) -> float:
    """The largest difference, as a share of full scale."""
    return float(abs(voltages - reference).max() / abs(reference).max())


def measure(samples: int = 1000, repeats: int = 3) -> list[dict[str, Any]]:
    """A row for each case on one core and on two, in seconds a sample. Without ngspice, its entries are None."""
    rows = []
    with tempfile.TemporaryDirectory() as name:
        experiment = study(folder := Path(name))
        cases: list[Any] = [("defaults", experiment, {}, None)]
        reference = ngspice(deck_for(experiment, folder, 0)) if shutil.which("ngspice") else None
        if reference is not None:
            decks = ((setting, deck_for(experiment, folder, 0, setting)) for setting in SETTINGS)
            setting = next((setting for setting, deck in decks if error(ngspice(deck), reference) <= ACCURACY), None)
            looser = (experiment.vary({"run.rtol": rtol}) for rtol in TOLERANCES)
            quickest = next((loose for loose in looser if error(ours(loose), reference) <= ACCURACY), experiment)
            cases.append(("quickest", quickest, {"power_samples": 0}, setting))
        for (case, own, options, setting), cores in product(cases, (1, 2)[: os.cpu_count()]):
            voltages = ours(own)
            seconds = best_time(repeats, own.sweep, {}, chips=samples, seed=SEED, threads=cores, **options) / samples
            row = {"case": case, "cores": cores, "ours": seconds, "rtol": own.settings.rtol, "setting": setting}
            row |= dict.fromkeys(("ngspice", "ratio", "error"))
            if reference is not None:
                chips = [deck_for(experiment, folder, chip, setting) for chip in range(cores)]
                theirs = best_time(repeats if setting else 1, side_by_side, chips) / cores
                row |= {"ngspice": theirs, "ratio": theirs / seconds, "error": error(voltages, reference)}
            rows.append(row)
    return rows


def side_by_side(decks: list[Path]) -> None:
    """Run all `decks` at once."""
    with ThreadPoolExecutor(len(decks)) as pool:
        list(pool.map(ngspice, decks))


def best_time(repeats: int, function: Any, *arguments: Any, **options: Any) -> float:
    """The shortest wall time of some calls."""
    times = []
    for _ in range(repeats):
        began = perf_counter()
        function(*arguments, **options)
        times.append(perf_counter() - began)
    return min(times)


def report(rows: list[dict[str, Any]]) -> str:
    """The rows as a Markdown table."""
    lines = ["| Case | Cores | Ours, a sample | ngspice, a sample | Ratio | Our error |", "| --- " * 6 + "|"]
    for row in rows:
        theirs = "missing | |"
        if row["ngspice"]:
            setting = "reltol {:g}, {} steps or more".format(*row["setting"]) if row["setting"] else "as exported"
            theirs = f"{row['ngspice']:.3g} s ({setting}) | {row['ratio']:,.0f} | {row['error']:.1e}"
        lines.append(
            f"| {row['case']} | {row['cores']} | {1e3 * row['ours']:.3g} ms (rtol {row['rtol']:g}) | {theirs} |"
        )
    return "\n".join(lines)


if __name__ == "__main__":
    print(report(measure(*map(int, sys.argv[1:2]))))
