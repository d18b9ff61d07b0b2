from pathlib import Path

import pytest

import hopfield_circuit as hc


def test_maxcut_json_gives_a_cut_of_the_stated_weight(hopfield):
    outcome = hopfield("solve maxcut ring.txt --runs 6 --seed 3 --threads 1 --plot e.png --out r.nc --json")
    report = outcome.json
    sides = report["solution"]
    assert (outcome.code, report["seed"], len(report["objectives"]), set(sides)) == (0, 3, 6, {0, 1})
    assert report["objective"] == sum(sides[k] != sides[k - 1] for k in range(5)) == 4
    assert report["seconds"] > 0 and Path("e.png").exists()
    assert hc.load_result("r.nc").trace.energy.shape[0] == 6


def test_text_says_which_circuit_ran_and_what_is_guaranteed(hopfield):
    out = hopfield("solve maxcut ring.txt --set circuit=continuous --seed 1").out
    assert "circuit continuous" in out and "Guarantee:" in out


def test_lp_columns_come_in_file_order(hopfield):
    Path("a.lp").write_text("max\n 3 y + 2 x\nst\n c1: y + x <= 4\n c2: y <= 3\nend\n")
    report = hopfield("solve lp a.lp --json").json
    assert [report["objective"], *report["solution"]] == pytest.approx([11, 3, 1], abs=1e-5)


def test_no_valid_answer_exits_1_with_nulls_and_the_reason(hopfield):
    Path("a.lp").write_text("min\n x + y\nst\n c1: x + y >= 4\n c2: x + y <= 3\nend\n")
    outcome = hopfield("solve lp a.lp --json")
    assert (outcome.code, outcome.json["objective"], outcome.json["solution"]) == (1, None, None)
    assert set(outcome.json["objectives"]) == {None}
    assert "infeasible" in outcome.err
