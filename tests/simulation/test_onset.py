"""An oscillation that grows from a small motion magnifies every error that was made while it was small."""

import numpy as np
import pytest
from scipy.integrate import solve_ivp

import hopfield_circuit as hc

TIMES = np.linspace(0, 16, 33)


def oscillators(n, seed):
    """Weakly coupled pairs, which start to swing at a gain of about 1."""
    rng = np.random.default_rng(seed)
    T = 0.02 * rng.normal(size=(n, n)) + np.kron(np.diag(rng.uniform(0.9, 1.1, n // 2)), [[1, -2], [2, 1]])
    return T, 0.05 * rng.normal(size=n), rng.uniform(0.12, 0.2, n), 0.1 * rng.normal(size=n)


@pytest.mark.parametrize("n, runs", [(4, 1), (14, 1), (14, 16)])
@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("schedule", [hc.Geometric(0.3, 3), hc.Piecewise([(0, 0.3), (16, 3)], "geometric")])
def test_the_default_follows_the_onset(n, runs, seed, schedule):
    T, I, C, start = oscillators(n, seed)

    def rate(t, u):
        return (T @ np.tanh(0.3 * 10 ** (t / 16) * u) + I - u) / C

    expected = solve_ivp(rate, (0, 16), start, "DOP853", TIMES, rtol=1e-13, atol=1e-16).y.T
    result = hc.simulate(hc.Circuit(T, I, C=C), stop=16, gain=schedule, initial=start, runs=runs, record=TIMES)
    assert np.abs(expected[-4:]).max() > 1
    np.testing.assert_allclose(result.trace.u[0], expected, atol=0.01)


def test_ringing_that_a_source_excites_costs_no_second_run():
    circuit = hc.Circuit([[0.5, -4], [4, 0.5]], 0.1)
    settings = hc.Settings(stop=200, bias=hc.Pulse(0, 0.1, width=20, period=40))
    assert hc.simulate(circuit, settings).steps == hc.simulate(circuit, settings, method="taylor").steps
