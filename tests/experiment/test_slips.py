"""What a new user types first either works, or says what to type instead."""

from pathlib import Path

import numpy as np
import pytest

import hopfield_circuit as hc


@pytest.fixture(scope="module")
def latch():
    return hc.load(Path(__file__).parents[2] / "netlists" / "latch.yaml")


def test_settings_may_be_written_as_in_the_netlist(latch):
    np.testing.assert_array_equal(latch.run(stop="20 µs", atol="1n").u, latch.run(stop=20e-6, atol=1e-9).u)


def test_a_parameter_is_pointed_to_vary(latch):
    with pytest.raises(hc.InputError, match=r"rw: is a parameter.*vary"):
        latch.run(rw=5e3)


@pytest.mark.parametrize("function", [hc.simulate, hc.analyze, hc.critical_gain, hc.operating_point, hc.plot.landscape])
def test_an_experiment_is_pointed_to_its_circuit(latch, function):
    with pytest.raises(hc.InputError, match=r"experiment\.circuit"):
        function(latch)


def test_a_misspelt_node_gets_a_suggestion(latch):
    nodes = latch.run().nodes
    assert "u1" in nodes and "U1" not in nodes and nodes.get("U1") is None
    with pytest.raises(KeyError, match='Did you mean "u1"'):
        nodes["U1"]
