import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import solve_ivp
from scipy.special import expit

import hopfield_circuit as hc

CURVES = {"tanh": np.tanh, "sigmoid": lambda x: expit(2 * x), "logistic": expit, "linear": lambda x: x}
GAINS = {  # over five seconds
    "constant": (1.5, lambda t: 1.5),
    "from zero": (hc.Linear(0, 3), lambda t: 0.6 * t),
    "geometric": (hc.Geometric(0.5, 4), lambda t: 0.5 * 8 ** (t / 5)),
    "wave": (hc.Sine(2, 0.4, offset=0.5), lambda t: 0.5 + 2 * np.sin(0.8 * np.pi * t)),
}


def reference(rate, times, start, **options):
    options = {"method": "DOP853", "rtol": 1e-12, "atol": 1e-14, "max_step": 0.1} | options
    return solve_ivp(rate, (0, times[-1]), start, t_eval=times, **options).y.T


@given(
    seed=st.integers(0, 10**6),
    n=st.integers(1, 20),
    curves=st.lists(st.sampled_from(list(CURVES)), min_size=1, max_size=3),
    schedule=st.sampled_from(list(GAINS)),
    runs=st.sampled_from([1, 37]),
    setting=st.sampled_from([("single", 1e-6), ("double", 1e-6), ("double", 1e-10)]),
)
def test_chips_of_unlike_amplifiers_follow_scipy_all_the_way(seed, n, curves, schedule, runs, setting):
    rng, (precision, rtol), (signal, level) = np.random.default_rng(seed), setting, GAINS[schedule]
    T, G = rng.normal(size=(runs, n, n)) / np.sqrt(n) / 2, rng.normal(size=(n, n)) / n / 4
    (I, start, offset), (R, C) = rng.normal(size=(3, runs, n)), rng.uniform(0.5, 1.5, (2, runs, n))
    (gain, swing), weights, annealed = rng.uniform(-1, 1, (2, runs, n)), rng.normal(size=n), rng.random(n) < 0.8
    names, times = np.resize(curves, n), [0.01, 0.7, 2.2, 5]

    def rate(t, u):
        x = gain[-1] * np.where(annealed, level(t), 1.0) * (u - offset[-1])
        v = swing[-1] * np.select([names == c for c in CURVES], [g(x) for g in CURVES.values()])
        return (T[-1] @ v + G @ u + I[-1] + weights * np.sin(2 * t) - u / R[-1]) / C[-1]

    values = {"gain": gain, "swing": swing, "offset": offset, "annealed": annealed, "G": G}
    circuit = hc.Circuit(T, I, R, C, names, sources=[hc.Drive(hc.Sine(1, 1 / np.pi), weights)], **values)
    result = hc.simulate(circuit, stop=5, gain=signal, initial=start, record=times, precision=precision, rtol=rtol)
    expected = reference(rate, times, start[-1])
    assert result.method == "taylor"
    assert np.abs(result.trace.u[-1] - expected).max() < 20 * rtol * np.abs(expected).max()


def test_a_function_of_time_is_followed():
    result = hc.simulate(hc.Circuit([[0.0]]), stop=2, bias=lambda t: t**3, method="taylor", rtol=1e-10)
    assert result.u[0, 0] == pytest.approx(2 + 6 * np.exp(-2), rel=1e-8)


@pytest.mark.parametrize("gain", [30, 1e3, 1e6])
@pytest.mark.parametrize("runs", [1, 16])
def test_a_saturated_amplifier_that_switches_only_briefly_is_not_missed(gain, runs):
    """The first node is cos t + 0.99, so it dips below 0 for 0.28 s. The second integrates its amplifier's output."""
    circuit = hc.Circuit([[0, 0], [1.0, 0]], R=np.inf, sources=[hc.Drive(hc.Sine(-1, 0.5 / np.pi), [1, 0])])
    result = hc.simulate(circuit, stop=6, gain=gain, initial=[1.99, 0], runs=runs, method="taylor", rtol=1e-9)
    t = np.linspace(0, 6, 3_000_001)
    assert result.u[-1, 1] == pytest.approx(np.trapezoid(np.tanh(gain * (np.cos(t) + 0.99)), t), abs=1e-5)


def test_a_series_whose_last_terms_vanish_does_not_mislead_it():
    """After a long rest a step reaches a sigmoid as t^5, so the sigmoid's bend shows only from the order 15 on."""
    T, gain = np.eye(6, k=-1), [1, 1, 1, 1, 500, 1]
    circuit = hc.Circuit(T, R=np.inf, transfer=["linear"] * 4 + ["tanh"] * 2, gain=gain)
    bias = hc.Drive(hc.Piecewise([(1000, 0), (1000, 1)]), np.eye(6)[0])
    t = np.linspace(0, 2, 200_001)
    result = hc.simulate(circuit, stop=1002, bias=bias, method="taylor")
    assert result.u[0, 5] == pytest.approx(np.trapezoid(np.tanh(500 * t**5 / 120), t), rel=1e-5)


def test_an_output_that_is_all_but_off_keeps_its_digits():
    circuit = hc.Circuit([[0, 0], [1e20, 0]], [-50, 0], transfer="logistic")
    result = hc.simulate(circuit, stop=30, initial=[-50, 0], method="taylor")
    assert result.u[0, 1] == pytest.approx(1e20 * expit(-50), rel=1e-4)


def test_ten_thousand_times_the_accuracy_takes_under_twice_the_steps():
    rng = np.random.default_rng(0)
    circuit = hc.Circuit(rng.normal(size=(8, 8)) / 3, 0.1 * rng.normal(size=8))
    loose, tight = (
        hc.simulate(circuit, stop=20, gain=3, method="taylor", rtol=rtol).steps[0] for rtol in (1e-6, 1e-10)
    )
    assert loose < tight < 2 * loose


def test_a_run_depends_neither_on_its_neighbours_nor_on_the_threads():
    rng = np.random.default_rng(0)
    circuit, starts = hc.Circuit(rng.normal(size=(5, 5)), 0.1 * rng.normal(size=5)), rng.normal(size=(700, 5))
    settings = hc.Settings(stop=8, gain=hc.Geometric(0.3, 10))
    first = hc.simulate(circuit, settings, initial=starts, threads=1)
    second = hc.simulate(circuit, settings, initial=starts[::-1], threads=2)
    np.testing.assert_array_equal(first.u, second.u[::-1])


@pytest.mark.parametrize(
    "circuit, settings, cause",
    [
        (hc.Circuit([[1.0]], transfer="clip"), {}, "the curve clip"),
        (hc.Circuit([[1.0]]), {"noise": 0.1}, "noise"),
        (hc.Circuit([[0, 1.0], [1.0, 0]], C=[1, 0]), {}, "a node with no capacitance"),
        (hc.Circuit(hc.Products([0], [0], [0], 1.0)), {}, "multipliers"),
        (hc.Circuit([[1.0]]), {"feedback": hc.Linear(0, 1)}, "scheduled feedback"),
    ],
)
def test_what_has_no_series_is_refused_by_name_and_left_to_another_method(circuit, settings, cause):
    with pytest.raises(hc.InputError, match=f"taylor cannot step {cause}"):
        hc.simulate(circuit, stop=1, method="taylor", **settings)
    assert hc.simulate(circuit, stop=1, **settings).method == "rk45"


def test_a_straight_amplifier_grows_to_near_the_end_of_single_precision():
    circuit = hc.Circuit([[2.0]], transfer="linear")
    result = hc.simulate(circuit, stop=60, initial=1.0, precision="single", max_steps=200)
    assert result.method == "taylor" and result.u[0, 0] == pytest.approx(np.exp(60), rel=1e-4)


def test_a_first_step_that_is_long_does_not_blur_the_settling_time():
    result = hc.simulate(hc.Circuit([[0.0]]), stop=30, initial=1.0)
    assert result.method == "taylor" and result.settling_time[0] == pytest.approx(np.log(1000), rel=0.01)


def test_a_sigmoid_without_gain_puts_out_half_its_swing():
    result = hc.simulate(hc.Circuit([[1.0]], transfer="sigmoid", gain=0, swing=3), stop=1, method="taylor")
    assert result.u[0, 0] == pytest.approx(1.5 * (1 - np.exp(-1)), rel=1e-6)


@pytest.mark.parametrize("rtol", [1e-8, 1e-10, 1e-12])
def test_high_orders_in_single_precision_stay_within_the_tolerance(rtol):
    rng = np.random.default_rng(1)
    T, I, starts = rng.normal(size=(300, 7, 7)) / 3, 0.2 * rng.normal(size=7), rng.normal(size=(300, 7))
    circuit, times = hc.Circuit(T, I, sources=[hc.Sine(0.1, 1 / np.pi)]), [0.3, 1.9, 4]
    result = hc.simulate(circuit, stop=4, gain=hc.Linear(1, 3), initial=starts, rtol=rtol, record=times)

    def rate(t, u):
        return T[-1] @ np.tanh((1 + t / 2) * u) + I + 0.1 * np.sin(2 * t) - u

    expected = reference(rate, times, starts[-1], rtol=1e-13, max_step=0.02)
    np.testing.assert_allclose(result.trace.u[-1], expected, atol=5 * rtol, rtol=0)
