import numpy as np
import pytest
from scipy.optimize import lsq_linear

import hopfield_circuit as hc


@pytest.mark.parametrize("step", [1e3, 1e7])
def test_one_long_step_through_many_corners_is_backward_eulers(step):
    """The outputs descend ``|B V - b|^2 / 2`` within their limits, so the step is a bounded least-squares problem."""
    rng, n = np.random.default_rng(0), 120
    B, b = rng.normal(size=(n // 3, n)), 10 * rng.normal(size=n // 3)
    low, high = np.where(rng.random(n) < 0.1, -np.inf, -rng.random(n)), rng.random(n)
    gain, swing, offset = rng.uniform(0.5, 2, (3, n))
    values = {"gain": gain, "swing": swing, "offset": offset, "low": low, "high": high}
    slope = 3 * gain * swing  # the scheduled gain is 3. While an output follows, its feedback cancels its leak.
    circuit = hc.Circuit(np.diag(1 / slope) - B.T @ B, B.T @ b + offset, 1.0, slope, "clip", **values)
    result = hc.simulate(circuit, stop=step, dt=step, gain=3.0, initial=offset, method="implicit", rtol=1e-10)
    stacked, target = np.vstack([B, np.eye(n) / np.sqrt(step)]), np.r_[b, np.zeros(n)]
    expected = lsq_linear(stacked, target, (swing * low, swing * high), "bvls", tol=1e-15).x
    assert result.steps == 1
    np.testing.assert_allclose(result.v[0], expected, atol=1e-5)
