import pytest

TOLERANCE = "--set imperfections.resistor_tolerance=5%"


def test_a_chip_can_be_run_alone_and_exported(hopfield):
    study = hopfield(f"run my.yaml {TOLERANCE} --chips 4 --seed 3 --json").json
    assert study["chip"] == [0, 1, 2, 3] and len(set(study["nodes"]["u1"])) == 4
    assert hopfield(f"export my.yaml chip.cir {TOLERANCE} --chip 2 --seed 3").code == 0
    for line in (f"run my.yaml {TOLERANCE} --chip 2 --seed 3 --json", "run chip.cir --json"):
        assert hopfield(line).json["nodes"]["u1"] == pytest.approx(study["nodes"]["u1"][2:3], rel=1e-5)


def test_an_exported_deck_gives_the_latchs_voltages(hopfield):
    hopfield("export my.yaml latch.cir")
    nodes = hopfield("run latch.cir --json").json["nodes"]
    assert nodes["u1"] + nodes["u2"] == pytest.approx([0.831116, -0.791648], abs=2e-6)


def test_check_reports_the_weight_error(hopfield):
    line = "check my.yaml --set imperfections.resistor_series=E12 --set rw=11.4k"
    assert hopfield(f"{line} --json").json["weight_error"]["nominal"]["rms"] == pytest.approx(0.05)
    assert "5.00% rms" in hopfield(line).out


def test_solve_writes_a_netlist_that_runs_and_offers_a_deck(hopfield):
    assert hopfield("solve maxcut ring.txt --runs 8 --netlist parts.yaml").code == 0
    assert hopfield("run parts.yaml --json").json["objectives"] == [4] * 8
    refused = hopfield("export parts.yaml ring.cir")
    assert refused.code == 2 and "--continuous" in refused.err
    assert hopfield("export parts.yaml ring.cir --continuous").code == 0


def test_chips_need_imperfections(hopfield):
    assert "no imperfections" in hopfield("run my.yaml --chips 3").err
