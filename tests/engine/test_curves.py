import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import quad
from scipy.special import expit

import hopfield_circuit as hc

LOW, HIGH = -0.5, 2.0
CURVES = {
    "tanh": np.tanh,
    "sigmoid": lambda x: expit(2 * x),
    "logistic": expit,
    "linear": lambda x: x,
    "relu": lambda x: np.maximum(x, 0),
    "clip": lambda x: np.clip(x, LOW, HIGH),
    "deadzone": lambda x: x - np.clip(x, LOW, HIGH),
    "step": lambda x: 1.0 * (x > 0),
    "sign": np.sign,
}


def volts(limit):
    return st.floats(-limit, limit).map(lambda value: round(value, 9))  # quad cannot split a narrower interval


def lone(curve, **values):
    return hc.Circuit([[0.0]], transfer=curve, low=LOW, high=HIGH, **values)


@pytest.mark.parametrize("curve", CURVES)
def test_outputs_have_full_relative_precision(curve):
    x = np.r_[np.geomspace(1e-200, 300, 700), np.linspace(0.01, 25, 700)]
    x = np.r_[x, -x]
    np.testing.assert_allclose(hc.evaluate(lone(curve), x[:, None]).v[:, 0], CURVES[curve](x), rtol=1e-14)


@pytest.mark.parametrize("curve", list(CURVES)[:7])
@given(u=volts(3), gain=st.floats(0.1, 20), offset=volts(1), swing=st.floats(0.5, 5))
def test_slope_and_energy_follow_from_the_curve(curve, u, gain, offset, swing):
    def output(u):
        return swing * CURVES[curve](gain * (u - offset))

    state = hc.evaluate(lone(curve, R=2.0, offset=offset, swing=swing), [u], gain=gain)
    corners = [c for c in (offset, offset + LOW / gain, offset + HIGH / gain) if min(u, 0) < c < max(u, 0)]
    by_parts = u * output(u) - quad(output, 0, u, points=corners or None, epsabs=1e-11)[0]
    assert state.energy[0] == pytest.approx(by_parts / 2, abs=1e-7)
    left, right = (output(u) - output(u - 1e-7)) / 1e-7, (output(u + 1e-7) - output(u)) / 1e-7
    assert min(left, right) - 1e-4 <= state.slopes[0, 0] <= max(left, right) + 1e-4


def test_energy_is_finite_at_saturation_and_exact_near_zero():
    energy = hc.evaluate(lone("tanh"), [[1e6], [1e-20]]).energy
    np.testing.assert_allclose(energy, [np.log(2), 0.5e-40], rtol=1e-12)


@pytest.mark.parametrize("curve, held", [("sign", -1.0), ("step", 1.0)])
def test_a_jump_holds_its_last_output_at_zero(curve, held):
    result = hc.simulate(lone(curve), stop=3, clock=1, initial=[held])
    assert (result.u[0, 0], result.v[0, 0]) == (0.0, held)
