"""No picture hides a peak, and its axes fit the action."""

import pickle
from pathlib import Path

import numpy as np
import pytest

import hopfield_circuit as hc
from hopfield_circuit.setups.closeups import sampling
from hopfield_circuit.setups.closeups.closeups import closeups

NETLISTS = Path(__file__).parents[2] / "netlists"
# A step of 5 V after half a second, into a high-pass and, through a follower, a low-pass, each of 10 ns.
HUMP = """hump
V1 in 0 PULSE(0 5 0.5 1p 1p 10 20)
C1 in a 10p
R1 a 0 1k
E1 copy 0 a 0 1
R2 copy b 1k
C2 b 0 10p
.tran 1m 1
"""
HUMP_PEAK = 5 / np.e  # of 5 (t / RC) exp(-t / RC)


@pytest.fixture
def deck(tmp_path):
    def load(text):
        (tmp_path / "a.cir").write_text(text + ".end\n")
        return hc.load(tmp_path / "a.cir")

    return load


def drawn(figure, name):
    return next(line.get_ydata() for ax in figure.axes for line in ax.lines if line.get_label() == name)


def words(figure):
    return " ".join(ax.get_title() for ax in figure.axes).replace("\n", " ")


def test_a_hump_of_a_hundred_millionth_of_the_run_is_drawn_whole_and_fills_the_axis(deck):
    figure = hc.plot.experiment(deck(HUMP))
    figure.draw_without_rendering()
    assert drawn(figure, "b").max() == pytest.approx(HUMP_PEAK, rel=5e-3)
    assert figure.axes[0].get_xlabel() == "time from 500 ms (ns)"
    assert 50e-9 < np.ptp(figure.axes[0].get_xlim()) < 500e-9
    assert "in a run of 1 s" in words(figure)


def test_a_spike_that_no_source_announces_is_found_and_enlarged(deck):
    lines = "edge\nV1 r 0 PWL(0 -1 1 1)\nB1 c 0 V=5*tanh(1e5*(v(r)-0.2345))\nC1 c d 100p\nR1 d 0 1k\n.tran 1m 1\n"
    figure = hc.plot.experiment(deck(lines))
    assert drawn(figure, "d").max() == pytest.approx(1e-7 * 5 * 1e5 * 2, rel=0.01)  # RC times the steepest slope
    assert np.ptp(figure.axes[1].get_xlim()) < 1e-3 < np.ptp(figure.axes[0].get_xlim())


def test_one_tall_pulse_survives_several_passes_and_thinning(deck, monkeypatch):
    monkeypatch.setattr(sampling, "_VALUES", 150_000)
    monkeypatch.setattr(sampling, "_KEPT", 3000)
    lines = (
        "waves\nV1 a 0 SIN(0 1 10k)\nV2 in a PULSE(0 7 0.0731 1n 1n 200n 1)\nR1 in out 1k\nC1 out 0 10p\n.tran 1m .1\n"
    )
    (closeup,) = closeups(deck(lines).run())
    assert closeup.outputs["out"].max() == pytest.approx(7, abs=0.02)  # the sine passes 0 just then
    assert closeup.outputs["out"].min() == pytest.approx(-1, abs=0.01)
    assert not closeup.words["caveat"]


def test_too_few_samples_are_owned_up_to(deck, monkeypatch):
    monkeypatch.setattr(sampling, "_VALUES", 100)
    assert "a peak between two is not shown" in words(hc.plot.experiment(deck(HUMP)))


def test_a_netcdf_file_keeps_the_peak_and_a_table_says_that_it_may_not(deck, tmp_path):
    result = deck(HUMP).run(record=True)
    assert result.trace.nodes["b"].max() < 0.01
    for suffix in ("nc", "csv"):
        hc.save(result, tmp_path / f"r.{suffix}")
    again = hc.load_result(tmp_path / "r.nc")
    assert len(again.trace.t) == 201
    assert drawn(hc.plot.outputs(again, ["in", "b"]), "b").max() == pytest.approx(HUMP_PEAK, rel=5e-3)
    for coarse in (hc.load_result(tmp_path / "r.csv"), pickle.loads(pickle.dumps(deck(HUMP).run(record=True)))):
        assert "201 recorded samples: a peak between two is not shown" in words(hc.plot.summary(coarse))


@pytest.mark.parametrize(("name", "run"), [("pbits", 700), ("adc4_yield", 27)])
def test_the_run_that_is_drawn_is_the_run_that_was_made(name, run):
    experiment = hc.load(NETLISTS / f"{name}.yaml")
    result = (experiment.with_imperfections(chips=2) if experiment.imperfections else experiment).run(seed=3)
    (closeup,) = closeups(result, run, alone=True)
    for node, curve in closeup.outputs.items():
        assert node.startswith("u") or curve[-1] == pytest.approx(result.nodes[node][run], abs=1e-5)


def test_the_final_function_is_the_energy_of_the_outputs_at_the_last_gain():
    T, I = np.array([[0.0, -1], [-1, 0]]), np.array([0.1, 0])
    circuit = hc.Circuit(T, I)
    settings = {"stop": 10, "gain": hc.Linear(0.5, 4), "bias": hc.Linear(0.5, 0)}
    (closeup,) = closeups(hc.Experiment.from_problem(_unscored(circuit, hc.Settings(**settings))).run())
    v = np.transpose(list(closeup.outputs.values()))
    stored = (v * np.arctanh(v) + np.log1p(-(v**2)) / 2).sum(axis=1) / 4
    expected = -np.einsum("ti,ij,tj->t", v, T, v) / 2 - v @ I + stored
    np.testing.assert_allclose(closeup.progress["final energy"], expected, atol=1e-6)


def _unscored(circuit, settings):
    from hopfield_circuit.problems.encoding import Answers, Encoding

    def decoder(v):
        return Answers(np.ones(len(v), bool), v[:, 0], v)

    decoder.sense = "min"
    return Encoding(circuit, settings, decoder)


def test_an_assignment_s_cost_violation_and_final_energy_fall_in_its_own_units(tmp_path):
    solution = hc.load(NETLISTS / "assignment.yaml").vary({"problem.steps": 400}).solve(runs=16, seed=1)
    curves = closeups(solution.result, solution.best)[0].progress
    assert curves["objective"][0] == pytest.approx(94 / 4, rel=0.02)  # each cell is a quarter on
    assert (curves["objective"][-1], curves["violation"][0], curves["violation"][-1]) == (13, 8, 0)
    assert curves["final energy"][-1] < curves["final energy"][0]
    hc.save(solution, tmp_path / "r.nc")
    for subject in (solution, hc.load_result(tmp_path / "r.nc")):
        labels = {label for ax in hc.plot.summary(subject).axes for label in (ax.get_xlabel(), ax.get_ylabel())}
        assert {"time (clock ticks)", "Lyapunov energy", "objective", "constraints\nbroken"} <= labels


def test_many_outputs_are_a_raster_that_keeps_a_narrow_peak():
    pulse = hc.Drive(hc.Pulse(0, 3, delay=400.0, width=0.01), 1.0, [17])
    circuit = hc.Circuit(np.zeros((40, 40)), np.linspace(0, 0.5, 40), C=1e-3, transfer="linear", sources=[pulse])
    slow = hc.Linear(0, 0.2)
    figure = hc.plot.summary(hc.simulate(circuit, stop=1000, bias=slow), circuit)
    image = next(ax.images[0] for ax in figure.axes if ax.images).get_array()
    assert len(image) == 40 and image[17].max() == pytest.approx(3 + 0.5 * 17 / 39 + 0.08, rel=0.01)


def test_an_operating_point_has_no_time_axis(deck):
    (ax,) = hc.plot.experiment(deck("divider\nV1 in 0 3\nR1 in out 2k\nR2 out 0 1k\n.op\n")).axes
    assert [bar.get_width() for bar in ax.patches] == pytest.approx([3, 1])


def test_op_amps_are_shown_by_their_nodes_and_with_no_energy():
    figure = hc.plot.experiment(hc.load(NETLISTS / "lp_opamp.yaml"))
    names = [tick.get_text() for tick in figure.axes[0].get_yticklabels()]
    assert {"x1", "x2", "y4"} <= set(names) <= set(hc.load(NETLISTS / "lp_opamp.yaml").netlist.nodes)
    assert not any("energy" in ax.get_ylabel() for ax in figure.axes)
