"""docs/limits.md is current, and a small file that asks for too much is refused before the memory is taken."""

import re
import tracemalloc
from pathlib import Path

import pytest

import hopfield_circuit as hc
from hopfield_circuit import limits
from hopfield_circuit.cli import main

ROOT = Path(__file__).parents[1]
LATCH = (ROOT / "netlists" / "latch.yaml").read_text(encoding="utf-8").split("sweep:")[0]
NEURONS = "run: {stop: 1}\namplifiers: [{input: u1..N, output: v1..N, R: 1, C: 1}]\n"
ALIASES = "".join(f"  a{k + 1}: &a{k + 1} [{', '.join([f'*a{k}'] * 10)}]\n" for k in range(12))
CALLS = "".join(f".subckt s{k + 1} a\nX1 a s{k}\nX2 a s{k}\n.ends\n" for k in range(30))
PULSES = "current: {pulse: {low: 0, high: 1u, width: 1f, period: 2f}}"
CHAIN = "".join(f"  p{k}: p{k + 1} + 1\n" for k in range(500))
PERCEPTRON = "network: {kind: feedforward, inputs: [[0], [1]], targets: [0, 1], layers: [LAYERS]}\n"

TOO_MUCH = {
    "nesting": ("run a.yaml", "params: " + "[" * 100_000),
    "aliases": ("run a.yaml", f"definitions:\n  a0: &a0 [1]\n{ALIASES}{LATCH}"),
    "expression": ("run a.yaml", LATCH.replace("rw: 10k", "rw: 1" + " + 1" * 10_000)),
    "parameters": ("run a.yaml", LATCH.replace("params:\n", f"params:\n{CHAIN}  p500: 1\n")),
    "range": ("run a.yaml", NEURONS.replace("N", "1000000000")),
    "subcircuits": ("run a.cir", f"title\n.subckt s0 a\nR1 a 0 1k\n.ends\n{CALLS}X1 n s30\n.tran 1u 1m\n.end\n"),
    "runs": ("run a.yaml --runs 10000000000", LATCH),
    "recording": ("run a.yaml --runs 1000 --set run.record=100000000", LATCH),
    "corners": ("run a.yaml", LATCH.replace("current: 5u", PULSES)),
    "chips": ("run a.yaml", LATCH + "imperfections: {chips: 1000000000, resistor_tolerance: 1%}"),
    "graph": ("solve maxcut a.txt", "1000000000 1\n1 2 1\n"),
    "node": ("solve qubo a.txt", "1 1 1\n1 1000000000 1\n"),
    "cities": ("solve tsp a.tsp", "TYPE: TSP\nDIMENSION: 1000000\nEDGE_WEIGHT_TYPE: EUC_2D\nNODE_COORD_SECTION\n1 0 0"),
    "table of cities": ("solve tsp a.csv", "".join(f"{k},{k % 7}\n" for k in range(20_000))),
    "long table": ("solve tsp a.csv", "1,2\n" * 5_000_000),
    "long deck": ("run a.cir", "title\n" + "R1 a 0 1\n" * 2_000_001 + ".end\n"),
    "bits": ("run a.yaml", "problem: {kind: adc, bits: 64}"),
    "codes": ("run a.yaml", "problem: {kind: adc, bits: 24}"),
    "synapses": ("run a.yaml", PERCEPTRON.replace("LAYERS", "{neurons: 100000}, " * 2 + "{neurons: 1}") + "train: {}"),
    "epochs": ("run a.yaml", PERCEPTRON.replace("LAYERS", "{neurons: 1}") + "train: {epochs: 1000000000}"),
    "map": ("run a.yaml", "network: {kind: kohonen, shape: [100000, 100000], inputs: [[0], [1]]}\ntrain: {}"),
    "points": ("sweep a.yaml", LATCH + "sweep: {rw: {linear: [1k, 2k], points: 1000000000}}"),
    "grid": ("sweep a.yaml --over rw=1..1000000 --over run.stop=1..1000000", LATCH),
    "runs of a sweep": ("sweep a.yaml", LATCH + "sweep: {rw: 1..1000, runs: 1000000000}"),
}


def test_the_page_gives_every_limit():
    rows = re.findall(r"^\| `(\w+)` \| ([\d,]+) \|", (ROOT / "docs" / "limits.md").read_text("utf-8"), re.MULTILINE)
    assert dict(rows) == {name: f"{value:,}" for name, value in vars(limits).items() if name.isupper()}


@pytest.mark.parametrize(("name", "size"), [("a.yaml", limits.YAML_BYTES), ("a.cir", limits.FILE_BYTES)])
def test_a_long_file_is_refused_unread(name, size, tmp_path):
    with (tmp_path / name).open("wb") as file:
        file.truncate(size + 1)
    with pytest.raises(hc.InputError, match=f"limit of {size:,} bytes"):
        hc.load(tmp_path / name)


@pytest.mark.parametrize(("command", "text"), TOO_MUCH.values(), ids=TOO_MUCH)
def test_too_much_is_refused_in_little_memory(command, text, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path(re.search(r"a\.\w+", command)[0]).write_text(text, encoding="utf-8")
    tracemalloc.start()
    try:
        code = main(command.split())
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert code == 2 and "the limit of" in capsys.readouterr().err
    assert peak < 200e6
