import numpy as np
import pytest
from scipy.integrate import cumulative_trapezoid

import hopfield_circuit as hc
from hopfield_circuit.circuit import as_signal

STOP = 10.0
CASES = [
    (hc.Constant(2), lambda t: 2 + 0 * t),
    (hc.Linear(1, 3), lambda t: 1 + t / 5),
    (hc.Geometric(0.1, 10), lambda t: 0.1 * 100 ** (t / 10)),
    (hc.Piecewise([(1, 1), (4, 7), (6, 0)]), lambda t: np.interp(t, [1, 4, 6], [1, 7, 0])),
    (hc.Piecewise([(0, 1), (0.5, 4)], "geometric", relative=True), lambda t: 4 ** np.minimum(t / 5, 1)),
    (hc.Piecewise([(0, 1), (3, 5)], "hold"), lambda t: np.where(t < 3, 1, 5)),
    (hc.Cyclic(hc.Geometric(1, 8), 4), lambda t: 8 ** (t % 2.5 / 2.5)),
    (hc.Step(1, -1, delay=2), lambda t: np.where(t < 2, 1, -1)),
    (hc.Ramp(0, 4, rise=2, delay=1), lambda t: np.interp(t, [1, 3], [0, 4])),
    (hc.Pulse(0, 1, width=2, delay=1), lambda t: 1.0 * ((t > 1) & (t < 3))),
    (hc.Pulse(1, 2, 1, 0.5, 0.5, 1, 3), lambda t: np.interp((t - 0.5) % 3, [0, 0.5, 1.5, 2.5], [1, 2, 2, 1])),
    (hc.Sine(2, 0.7, 1, 30, 1), lambda t: 1 + 2 * np.sin(2 * np.pi * 0.7 * np.maximum(t - 1, 0) + np.pi / 6)),
    (as_signal(lambda t: np.cos(t) + (t > 3.3)), lambda t: np.cos(t) + (t > 3.3)),
    (as_signal(lambda t: 5.0 * (4.011 < t < 4.014)), lambda t: 5.0 * ((t > 4.011) & (t < 4.014))),
]


@pytest.mark.parametrize("signal, formula", CASES)
def test_values(signal, formula):
    t = np.linspace(0.0013, 9.9991, 500)
    np.testing.assert_allclose(signal.at(t, STOP), formula(t), atol=1e-7)


@pytest.mark.parametrize("signal, formula", CASES)
def test_an_integrator_sums_the_signal(signal, formula):
    t = np.linspace(0, STOP, 1_000_001)
    trace = hc.simulate(hc.Circuit([[0.0]], R=np.inf), stop=STOP, bias=signal, record=11, rtol=1e-8).trace
    np.testing.assert_allclose(trace.u[0, :, 0], cumulative_trapezoid(formula(t), t, initial=0)[::100_000], atol=2e-4)


def test_per_run_numbers():
    signal = hc.Pulse(0, np.array([1, 2]), width=np.array([1, 3]), period=4)
    assert signal.at([0.5, 2, 4.5], STOP).tolist() == [[1, 0, 1], [2, 2, 2]]
    assert signal.take(1).at(2.0, STOP) == 2


@pytest.mark.parametrize(
    "make",
    [
        lambda: hc.Geometric(0, 1),
        lambda: hc.Linear(0, np.nan),
        lambda: hc.Piecewise([(2, 0), (1, 1)]),
        lambda: hc.Piecewise([1, 2]),
        lambda: hc.Pulse(0, 1, width=2, period=1),
        lambda: hc.Cyclic(hc.Linear(0, 1), 1.5),
        lambda: hc.Pulse(0, 1, width=1e-12, period=2e-12).segments(1.0),
    ],
)
def test_meaningless_signals_are_refused(make):
    with pytest.raises(hc.InputError):
        make()
