import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import brentq

import hopfield_circuit as hc
from hopfield_circuit.simulation.analysis.lyapunov import surely_stable

LATCH = np.array([[0, -1.0], [-1, 0]])


@pytest.mark.parametrize("n", [7, 600])
def test_critical_gain(n):
    rng = np.random.default_rng(n)
    upper, R, gain = np.triu(rng.normal(size=(n, n)), 1), rng.uniform(1, 2, n), rng.uniform(1, 2, n)
    root = np.sqrt(R * gain * 0.5 * 3)
    expected = 1 / np.linalg.eigvalsh(root[:, None] * (upper + upper.T) * root)[-1]
    circuit = hc.Circuit(sparse.csr_array(upper + upper.T), R=R, transfer="sigmoid", gain=gain, swing=3)
    assert hc.critical_gain(circuit) == pytest.approx(expected, rel=1e-4)


def test_critical_gain_sees_through_fixed_stages_and_runs():
    circuit = hc.Circuit(
        [[0, 1.0], [1, 0]], C=[1, 0], transfer=["tanh", "linear"], annealed=[1, 0], gain=[[1, 2], [1, 4]]
    )
    np.testing.assert_allclose(hc.critical_gain(circuit), [1 / 2, 1 / 4])


def test_the_automatic_gain_starts_below_critical_and_saturates():
    result = hc.simulate(hc.Circuit(LATCH / 50, [1e-4, 0]), stop=200, gain="auto", record=3)
    assert result.trace.gain[0] < 50 and result.status[0] == "settled"
    np.testing.assert_allclose(result.v[0], [1, -1])


def test_the_automatic_gain_says_when_it_is_held():
    result = hc.simulate(hc.Circuit([[0, 0], [1.0, 0]]), stop=1, gain="auto", record=2)
    assert result.trace.gain.tolist() == [1, 1] and "held at 1" in result.notes[0]


def test_analysis():
    report = hc.analyze(hc.Circuit(LATCH * 1e-9, R=1e3, C=[1e-12, 1e-6]))
    assert report.symmetric and report.lyapunov
    assert report.time_constants == pytest.approx((1e-9, 1e-3)) and report.stiffness == pytest.approx(1e6, rel=1e-3)
    assert "not symmetric" in hc.analyze(hc.Circuit(hc.Kronecker(3, np.triu(LATCH)))).lyapunov_reason
    assert hc.analyze(hc.Circuit(hc.Kronecker(3, LATCH))).symmetric
    assert "noise" in hc.analyze(hc.Circuit(LATCH), hc.Settings(1, noise=0.1)).lyapunov_reason
    assert not hc.analyze(hc.Circuit(LATCH, gain=[1, -1])).lyapunov


def test_operating_points_and_their_stability():
    saddle = hc.operating_point(hc.Circuit(LATCH, C=0.5), gain=3)
    assert not saddle.stable
    np.testing.assert_allclose(saddle.eigenvalues, [4, -8])
    corner = hc.operating_point(hc.Circuit(LATCH), gain=3, initial=[1, -1])
    assert corner.stable and corner.u[0] == pytest.approx(brentq(lambda u: np.tanh(3 * u) - u, 0.1, 2), rel=1e-9)


def test_an_integrator_with_a_bias_has_no_operating_point():
    with pytest.raises(hc.SimulationError):
        hc.operating_point(hc.Circuit([[0.0]], 1.0, R=np.inf))


@pytest.mark.parametrize("skew", [0.0, 0.3])
@pytest.mark.parametrize("loop_gain, stable", [(0.5, True), (0.99, True), (1.01, False)])
def test_many_active_amplifiers_are_proved_stable_from_products_alone(loop_gain, stable, skew):
    """On a ring, the symmetric part's largest eigenvalue is twice the mean of the weights in the two directions."""
    n = 2000
    shift = sparse.eye_array(n, k=1) + sparse.eye_array(n, k=1 - n)
    circuit = hc.Circuit((1 + skew) * shift + (1 - skew) * shift.T)
    assert surely_stable(circuit, np.full((1, n), loop_gain / 2), np.arange(1))[0] == stable


def test_diodes_that_rest_at_zero_have_an_operating_point():
    parts = hc.NetlistBuilder()
    parts.voltage_source("x0", 0.0)
    parts.resistor("x0..79", "m1..80", 1e3)
    parts.capacitor("m1..80", "gnd", 1e-8)
    parts.diode("m1..80", "gnd", saturation_current=2e-9, emission=1.8, resistance=1)
    parts.controlled_voltage("x1..80", "m1..80", "gnd", 1.0)
    circuit = hc.compile_netlist(parts.build()).circuit
    assert abs(hc.operating_point(circuit).u[~circuit.instant]).max() < 1e-9
