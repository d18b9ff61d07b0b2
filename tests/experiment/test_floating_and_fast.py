"""Run settings on netlists with fast pulses, or with capacitors between nodes."""

import numpy as np
import pytest

import hopfield_circuit as hc

FAST = """
amplifiers: [{input: u, output: v, R: 1k, C: 1p}]
resistors: [{between: [clock, u], value: 1k}]
sources: [{node: clock, voltage: {pulse: {low: 0, high: 1, delay: 20n, width: 20n, period: 40n}}}]
run: {stop: 41n, initial: {u: 0.1}}
"""
COUPLED = """
amplifiers: [{input: u1..2, output: v1..2, R: 10k, C: 1n}]
capacitors: [{between: [u1, u2], value: 3n}]
run: {stop: 20u, initial: {u1: 0.3}, seed: 1}
"""


def load(tmp_path, text):
    (tmp_path / "net.yaml").write_text(text)
    return hc.load(tmp_path / "net.yaml")


def test_a_start_does_not_tabulate_a_second_of_a_fast_pulse(tmp_path):
    experiment = load(tmp_path, FAST)
    assert experiment.run().nodes["u"][0] == pytest.approx(0.5 * np.exp(-2), rel=1e-4)
    assert hc.operating_point(experiment.circuit).u[0] == 0
    assert hc.evaluate(experiment.circuit, [1.0]).current[0, 0] == pytest.approx(-2e-3)


@pytest.mark.parametrize("setting", ["feedback", "bias"])
def test_a_drive_does_not_act_on_a_capacitors_charge(tmp_path, setting):
    with pytest.raises(hc.InputError, match="capacitor to another node"):
        load(tmp_path, COUPLED).run(**{setting: 1e-5})


def test_a_deck_starts_coupled_nodes_where_the_spread_put_them(tmp_path):
    experiment = load(tmp_path, COUPLED)
    hc.export(experiment, tmp_path / "net.cir", spread=0.2)
    ours, deck = experiment.run(spread=0.2).nodes, hc.load(tmp_path / "net.cir").run().nodes
    assert abs(ours["u1"] - experiment.run().nodes["u1"]) > 1e-3
    np.testing.assert_allclose([deck["u1"], deck["u2"]], [ours["u1"], ours["u2"]], atol=1e-6)
