import csv
from pathlib import Path

import pytest

import hopfield_circuit as hc


@pytest.fixture(autouse=True)
def study(hopfield):
    Path("my.yaml").write_text(Path("my.yaml").read_text() + "sweep:\n  rw: [5k, 10k, 20k]\n")


def test_json_is_one_object_with_the_measures(hopfield):
    report = hopfield("sweep my.yaml --json --seed 4")
    assert report.code == 0
    assert (report.json["seed"], report.json["dims"], report.json["coords"]) == (4, ["rw"], {"rw": [5e3, 1e4, 2e4]})
    assert report.json["measures"]["u1"][1] == pytest.approx(0.831116, abs=2e-6)


def test_the_table_names_the_best_setting(hopfield):
    printed = hopfield("sweep my.yaml --set sweep.success=0.7<u1<0.9 --runs 2").out
    assert "831.1 mV" in printed
    assert "Best by time to solution: rw = 10 kΩ" in printed


def test_a_value_that_is_set_is_not_swept(hopfield):
    assert hopfield("sweep my.yaml --json --set rw=7k").json["coords"] == {"rw": [7e3]}


def test_axes_from_the_command_line(hopfield):
    report = hopfield("sweep my.yaml --json --over rw=1k,2k --over run.gain=1..3").json
    assert report["coords"] == {"rw": [1e3, 2e3], "run.gain": [1, 2, 3]}


def test_csv_has_a_row_for_each_point_and_can_be_plotted(hopfield):
    assert hopfield("sweep my.yaml --runs 4 --out out.csv --plot first.svg").code == 0
    with Path("out.csv").open() as file:
        assert [float(row["rw"]) for row in csv.DictReader(file)] == [5e3, 1e4, 2e4]
    assert hc.load_result("out.csv").attrs["netlist"] == Path("my.yaml").read_text()
    assert hopfield("plot out.csv again.svg --measure u1").code == 0
    assert "u1" in Path("again.svg").read_text()


def test_an_output_cannot_be_a_file_that_only_a_point_reads(hopfield):
    Path("start.csv").write_text("0\n0.01\n")
    outcome = hopfield("sweep my.yaml --over run.initial=[0,start.csv] --out start.csv")
    assert (outcome.code, Path("start.csv").read_text()) == (2, "0\n0.01\n")


def test_check_reads_the_sweep(hopfield):
    assert "3 points" in hopfield("check my.yaml").out
    assert hopfield("check my.yaml --set sweep.rv=[1]").code == 2


def test_no_valid_run_is_a_failure(hopfield):
    assert hopfield("sweep my.yaml --set run.max_steps=2").code == 1
