import numpy as np
import pytest
from scipy import stats

import hopfield_circuit as hc


def uncoupled(n=64, **values):
    return hc.Circuit(np.zeros((n, n)), **values)


def test_draws_are_gaussian_and_independent_across_runs_nodes_and_ticks():
    trace = hc.simulate(uncoupled(32), stop=100, clock=1, noise=1.0, runs=256, seed=1, record=True).trace
    draws = trace.u[:, 1:]
    assert stats.kstest(draws.ravel(), "norm").statistic < 2e-3
    assert draws.var() == pytest.approx(1, abs=0.005)
    assert (np.abs(draws) > 3).mean() == pytest.approx(2 * stats.norm.sf(3), rel=0.1)
    for axis in range(3):
        rows = np.moveaxis(draws, axis, 0).reshape(draws.shape[axis], -1)
        for moment in (rows, rows**2):
            correlation = np.corrcoef(moment) - np.eye(len(rows))
            assert np.abs(correlation).max() < 5.5 / np.sqrt(rows.shape[1])


@pytest.mark.parametrize("method", ["auto", "exact", "sequential", "etd2", "rk45", "stiff"])
@pytest.mark.parametrize("dt", [2e-6, 3e-5])
def test_variance_does_not_depend_on_the_step(method, dt):
    circuit = uncoupled(16, R=1e4, C=1e-9)
    result = hc.simulate(circuit, stop=1e-4, dt=dt, noise=0.02, method=method, runs=640, seed=2)
    assert result.u.std() == pytest.approx(0.02, rel=0.025)


def test_thermal_noise_gives_kt_over_c():
    kT, R, C = 4.14e-21, 1e4, np.geomspace(1e-12, 1e-9, 4).repeat(16)
    result = hc.simulate(uncoupled(R=R, C=C, noise_density=np.sqrt(4 * kT / R)), stop=1e-4, runs=320, seed=3)
    np.testing.assert_allclose((result.u**2 * C).reshape(-1, 4, 16).mean(axis=(0, 2)), kT, rtol=0.06)


def test_an_integrator_diffuses():
    result = hc.simulate(uncoupled(R=np.inf, C=2.0), stop=8, noise_density=0.5, runs=256, seed=4)
    assert result.u.var() == pytest.approx(0.5**2 / 2 * 8 / 2.0**2, rel=0.04)


def test_negative_feedback_shrinks_the_variance():
    circuit = hc.Circuit(-3 * np.eye(32), transfer="linear")
    assert hc.simulate(circuit, stop=5, noise=1.0, runs=512, seed=5).u.var() == pytest.approx(1 / 4, rel=0.06)


def test_a_stream_belongs_to_its_seed_and_run_number():
    settings = hc.Settings(stop=3, noise=0.1, spread=0.1, seed=6)
    together = hc.simulate(uncoupled(5), settings, runs=40).u
    np.testing.assert_array_equal(hc.simulate(uncoupled(5), settings, first_run=37).u[0], together[37])
    assert not np.isin(hc.simulate(uncoupled(5), settings, runs=40, seed=7).u, together).any()
