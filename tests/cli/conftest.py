import json
from typing import NamedTuple

import pytest

from hopfield_circuit.cli import main

LATCH = """\
title: Two-neuron latch
params: {rw: 10k}
amplifiers:
  - {name: A1, input: u1, output: v1, inverted: v1n, transfer: tanh}
  - {name: A2, input: u2, output: v2, inverted: v2n, transfer: tanh}
resistors:
  - {between: [v2n, u1], value: rw}
  - {between: [v1n, u2], value: rw}
  - {between: [u1, gnd], value: 100k}
  - {between: [u2, gnd], value: 100k}
capacitors:
  - {between: [u1, gnd], value: 1n}
  - {between: [u2, gnd], value: 1n}
sources:
  - {into: u1, current: 5u}
run:
  stop: 40u
  gain: {geometric: [0.5, 20]}
  initial: {u1: 0, u2: 10m}
"""


class Outcome(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out, parse_constant=pytest.fail)


@pytest.fixture
def hopfield(tmp_path, monkeypatch, capsys):
    """Runs a command line in a folder that holds my.yaml, a latch, and ring.txt, a graph."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my.yaml").write_text(LATCH)
    (tmp_path / "ring.txt").write_text("5 5\n1 2 1\n2 3 1\n3 4 1\n4 5 1\n1 5 1\n")
    return lambda line: Outcome(main(line.split()), *capsys.readouterr())
