import re
from pathlib import Path

import numpy as np
import pytest
from matplotlib.image import imread

import hopfield_circuit as hc

RUNAWAY = """
amplifiers: [{input: u, output: v, transfer: linear, gain: 100}]
resistors: [{between: [v, u], value: 1k}]
capacitors: [{between: [u, gnd], value: 1n}]
run: {stop: 1, initial: {u: 1}}
"""


def test_json_has_the_latch_voltages_for_each_run(hopfield):
    outcome = hopfield("run my.yaml --runs 2 --seed 9007199254740993 --method rk45 --json")
    report = outcome.json
    assert (outcome.code, report["seed"], report["method"], len(report["energy"])) == (0, 2**53 + 1, "rk45", 2)
    assert report["nodes"]["u1"] == pytest.approx([0.831116] * 2, abs=1e-5)
    assert report["nodes"]["u2"] == pytest.approx([-0.791648] * 2, abs=1e-5)


def test_set_changes_a_parameter_and_a_field(hopfield):
    nodes = hopfield("run my.yaml --set rw=25k --set run.stop=2m --json").json["nodes"]
    assert nodes["u1"] == pytest.approx([20e3 * (1 / 25e3 + 5e-6)], abs=1e-3)


def test_text_names_the_nodes(hopfield):
    assert "u1 0.8311" in " ".join(hopfield("run my.yaml").out.split())
    assert "median" in hopfield("run my.yaml --runs 9").out


@pytest.mark.parametrize("suffix", ["nc", "csv"])
def test_a_saved_result_is_plotted_without_replacing_a_picture(hopfield, suffix):
    assert hopfield(f"run my.yaml --out r.{suffix} --plot r.png").code == 0
    assert hc.load_result(f"r.{suffix}").nodes["u1"] == pytest.approx([0.831116], abs=1e-5)
    first = Path("r.png").read_bytes()
    assert hopfield(f"plot r.{suffix}").code == 0
    assert Path("r.png").read_bytes() == first
    assert imread("r-2.png").std() > 0


def test_a_picture_does_not_change_a_noisy_result(hopfield):
    line = "run my.yaml --set run.noise=0.1 --runs 3 --seed 4 --json"
    np.testing.assert_allclose(hopfield(f"{line} --plot a.svg").json["energy"], hopfield(line).json["energy"], 1e-6)


def test_a_failed_simulation_is_explained_and_exits_1(hopfield):
    Path("runaway.yaml").write_text(RUNAWAY)
    outcome = hopfield("run runaway.yaml --json --plot a.png")
    assert (outcome.code, outcome.json["status"]) == (1, ["diverged"])
    assert "grew without bound" in outcome.err


def test_a_problem_block_reports_its_answer(hopfield):
    Path("cut.yaml").write_text("problem: {kind: maxcut, file: ring.txt}")
    assert hopfield("run cut.yaml --seed 1 --json").json["objective"] == 4
    assert "objective 4" in " ".join(hopfield("run cut.yaml --seed 1").out.split())


def test_a_data_file_is_never_overwritten(hopfield):
    Path("w.csv").write_text("0,1\n1,0\n")
    Path("cut.yaml").write_text("problem: {kind: maxcut, weights: w.csv}")
    for line in ("run cut.yaml --out w.csv", "export cut.yaml w.csv", "export cut.yaml cut.yaml"):
        outcome = hopfield(line)
        assert outcome.code == 2 and "is an input" in outcome.err
    assert Path("w.csv").read_text() == "0,1\n1,0\n"


def test_a_program_s_voltages_say_what_they_stand_for(hopfield):
    Path("p.yaml").write_text("problem: {kind: lp, c: [-3, -2], A_ub: [[1, 1], [1, 0]], b_ub: [40, 30]}")
    text = hopfield("run p.yaml").out
    volts, value, scale = map(float, re.search(r"x1 +(\S+) V +x1 = (\S+), at (\S+) a volt", text).groups())
    assert value == 30 == pytest.approx(volts * scale, rel=1e-4)
    assert re.search(r"settling time .* RC", text) and " W" not in text
