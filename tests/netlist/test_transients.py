"""Op-amps and floating capacitors over time, against closed forms."""

import numpy as np
import pytest

import hopfield_circuit as hc


def trace(builder, **settings):
    return hc.Experiment.from_netlist(builder.build(), **settings).run(record=81, threads=1).trace


@pytest.mark.parametrize("output_resistance", [0, 20])
def test_an_integrator_ramps_from_its_initial_output(output_resistance):
    parts = hc.NetlistBuilder()
    parts.opamp("gnd", "sum", "out", gain=np.inf, bandwidth="100MHz", output_resistance=output_resistance)
    parts.resistor("in", "sum", "10k")
    parts.capacitor("sum", "out", "100n")
    parts.voltage_source("in", 1)
    found = trace(parts, stop=4e-3, initial={"out": 2})
    np.testing.assert_allclose(found.nodes["out"][0, 1:], 2 - found.t[1:] / 1e-3, atol=1e-4)


def test_a_saturated_opamp_does_not_wind_up():
    parts = hc.NetlistBuilder()
    parts.opamp("in", "gnd", "out", rails=(0, 5))
    parts.voltage_source("in", hc.Step(1, -1, 0.99e-3))
    found = trace(parts, stop=2e-3)
    assert found.nodes["out"][0, 1:].tolist() == np.where(found.t[1:] < 0.99e-3, 5, 0).tolist()


def test_a_high_pass_passes_a_step_and_forgets_it():
    parts = hc.NetlistBuilder()
    parts.voltage_source("in", hc.Step(3, 4, 1.01e-3))
    parts.capacitor("in", "out", "1u")
    parts.resistor("out", "gnd", "1k")
    found = trace(parts, stop=4e-3)
    expected = np.where(found.t > 1.01e-3, np.exp(-(found.t - 1.01e-3) / 1e-3), 0)
    np.testing.assert_allclose(found.nodes["out"][0], expected, atol=1e-4)


def test_a_miller_capacitor_slows_its_input():
    parts = hc.NetlistBuilder()
    parts.amplifier("u", "v", inverted="n", transfer="linear", gain=9, R="10k", C="1n")
    parts.capacitor("u", "n", "1n")
    parts.current_source("u", "100u")
    found = trace(parts, stop=4e-4)
    np.testing.assert_allclose(found.nodes["u"][0], 1 - np.exp(-found.t / 1.1e-4), atol=1e-5)
