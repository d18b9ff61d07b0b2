import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import solve_ivp

import hopfield_circuit as hc
from hopfield_circuit.engine.methods import tableaus

RNG = np.random.default_rng(0)
T, I, START = RNG.normal(size=(5, 5)) / 2, RNG.normal(size=5), RNG.normal(size=5)
R, C = RNG.uniform(0.5, 2, (2, 5))
CIRCUIT = hc.Circuit(T, I, R, C, sources=[hc.Drive(hc.Sine(0.5, 0.4), units=[1])])
SETTINGS = hc.Settings(stop=2.0, gain=hc.Geometric(0.5, 2), initial=START)


def reference():
    def rate(t, u):
        drive = np.eye(5)[1] * 0.5 * np.sin(2 * np.pi * 0.4 * t)
        return (-u / R + T @ np.tanh(0.5 * 4 ** (t / 2) * u) + I + drive) / C

    return solve_ivp(rate, (0, 2), START, "DOP853", rtol=1e-13, atol=1e-14, dense_output=True).sol


@pytest.mark.parametrize("method, order", [("exact", 1), ("sequential", 1), ("euler", 1), ("etd2", 2), ("rk4", 4)])
def test_order(method, order):
    errors = [
        np.abs(hc.simulate(CIRCUIT, SETTINGS, method=method, dt=dt).u - reference()(2)).max() for dt in (0.02, 0.01)
    ]
    assert np.log2(errors[0] / errors[1]) == pytest.approx(order, abs=0.2)


@pytest.mark.parametrize("method", ["rk45", "adams", "stiff", "bdf"])
@pytest.mark.parametrize("rtol", [1e-4, 1e-7, 1e-10])
def test_error_follows_the_tolerance_along_the_trajectory(method, rtol):
    trace = hc.simulate(CIRCUIT, SETTINGS, method=method, rtol=rtol, record=37).trace
    assert np.abs(trace.u[0] - reference()(trace.t).T).max() < 20 * rtol


@pytest.mark.parametrize("table", [tableaus.EULER, tableaus.RK4, tableaus.RK45])
def test_tableau_identities(table):
    np.testing.assert_allclose(table.a.sum(axis=1), [*table.c, 1], atol=1e-14)
    np.testing.assert_allclose(table.dense.sum(axis=1), table.a[-1], atol=1e-13)
    for power in range(table.order):
        assert table.a[-1] @ table.c**power == pytest.approx(1 / (power + 1), abs=1e-14)


@given(dt=st.floats(1e-8, 1e-3))
def test_exact_matches_a_charging_curve_at_any_step(dt):
    circuit = hc.Circuit([[0.0]], 1e-4, 1e4, 1e-9)
    trace = hc.simulate(circuit, stop=5e-5, dt=dt, method="exact", record=14).trace
    np.testing.assert_allclose(trace.u[0, :, 0], -np.expm1(-trace.t / 1e-5), rtol=1e-11)


def test_exact_is_the_difference_equation():
    u, a = START, np.exp(-0.25 / (R * C))
    for k in range(8):
        u = a * u + (1 - a) * R * (T @ np.tanh((1 + (k / 4) ** 2) * u) + I)
    result = hc.simulate(
        hc.Circuit(T, I, R, C), stop=2, dt=0.25, gain=lambda t: 1 + t**2, method="exact", initial=START
    )
    np.testing.assert_allclose(result.u[0], u, rtol=1e-7)


@pytest.mark.parametrize("runs", [1, 20, 70])
@pytest.mark.parametrize("order", ["index", [0, 1, 2, 3, 4], [2, 0, 1, 0, 2]])
@pytest.mark.parametrize("step", [{"clock": 0.5}, {"dt": 0.5}])
def test_sequential_uses_the_freshest_outputs(runs, order, step):
    u, a = START.copy(), np.exp(-0.5 / (R * C)) * ("dt" in step)
    labels = np.arange(5) if order == "index" else np.array(order)
    for _ in range(4):
        for group in np.unique(labels):
            u = np.where(labels == group, a * u + (1 - a) * R * (T @ np.tanh(u) + 0.3 * np.tanh(u) + I + 0.2), u)
    settings = hc.Settings(stop=2, method="sequential", order=order, initial=START, feedback=0.3, bias=0.2, **step)
    np.testing.assert_allclose(hc.simulate(hc.Circuit(T, I, R, C), settings, runs=runs).u, [u] * runs, rtol=1e-12)


def test_random_order_is_fair_and_differs_between_runs():
    circuit = hc.Circuit(np.eye(3) - 1, 0.5, transfer="step")
    result = hc.simulate(circuit, stop=3, clock=1, method="sequential", order="random", initial=-1, runs=600, seed=0)
    assert (result.v.sum(axis=1) == 1).all()
    np.testing.assert_allclose(result.v.mean(axis=0), 1 / 3, atol=0.06)


def symmetric(seed, n):
    rng = np.random.default_rng(seed)
    upper = np.triu(rng.normal(size=(n, n)), 1)
    return upper + upper.T, rng.normal(size=n), rng.uniform(0.5, 2, n), rng.uniform(0.5, 2, n), rng.normal(size=(3, n))


@given(
    seed=st.integers(0, 10**6),
    n=st.integers(2, 30),
    gain=st.floats(0.2, 30),
    curve=st.sampled_from(["tanh", "sigmoid", "clip"]),
)
def test_energy_never_rises_at_a_fixed_gain(seed, n, gain, curve):
    *values, starts = symmetric(seed, n)
    energy = hc.simulate(hc.Circuit(*values, curve), stop=10, gain=gain, initial=starts, record=50).trace.energy
    assert np.diff(energy).max() <= 1e-9 * np.abs(energy).max()


@given(seed=st.integers(0, 10**6), n=st.integers(2, 30), gain=st.floats(0.2, 30), dt=st.floats(0.01, 100))
def test_sequential_cannot_raise_the_energy_at_any_step(seed, n, gain, dt):
    *values, starts = symmetric(seed, n)
    settings = hc.Settings(stop=20 * dt, dt=dt, gain=gain, initial=starts, method="sequential", record=21)
    energy = hc.simulate(hc.Circuit(*values), settings).trace.energy
    assert np.diff(energy).max() <= 1e-12 * np.abs(energy).max()


@pytest.mark.parametrize("n, density, runs", [(6, 1, 1), (12, 1, 20), (70, 1, 2), (450, 0.01, 1)])
def test_a_stiff_circuit_takes_few_steps_under_auto(n, density, runs):
    rng = np.random.default_rng(n)
    T = rng.normal(size=(n, n)) * (rng.random((n, n)) < density) / np.sqrt(n * density) / 2
    I, C = rng.normal(size=n), np.geomspace(1e-6, 1, n)
    result = hc.simulate(hc.Circuit(T, I, C=C), stop=3.0, runs=runs)
    expected = solve_ivp(
        lambda t, u: (T @ np.tanh(u) + I - u) / C,
        (0, 3),
        np.zeros(n),
        "LSODA",
        jac=lambda t, u: (T / np.cosh(u) ** 2 - np.eye(n)) / C[:, None],
        rtol=1e-8,
        atol=1e-10,
    )
    assert result.method == ("stiff" if n < 64 else "bdf") and result.steps.max() < 1100
    np.testing.assert_allclose(result.u, [expected.y[:, -1]] * runs, atol=1e-5)


def test_the_steps_of_bdf_do_not_hang_on_rounding():
    rng = np.random.default_rng(70)
    T, I, C = rng.normal(size=(70, 70)) / np.sqrt(70) / 2, rng.normal(size=70), np.geomspace(1e-6, 1, 70)
    steps = hc.simulate(hc.Circuit(T, I * (1 + 1e-15 * np.arange(8)[:, None]), C=C), stop=3.0).steps
    assert np.ptp(steps) < 0.03 * steps.min()


def test_stiff_reaches_a_tight_tolerance_under_a_ramp():
    rng = np.random.default_rng(0)
    T, I, C = rng.normal(size=(30, 30)) / 8, 0.3 * rng.normal(size=30), np.geomspace(1e-6, 1, 30)
    settings = hc.Settings(stop=20, gain=hc.Geometric(0.3, 1), method="stiff", rtol=1e-11, max_steps=10_000)
    assert not hc.simulate(hc.Circuit(T, I, C=C), settings).failed.any()


def test_auto_notices_stiffness_that_comes_from_the_gain():
    result = hc.simulate(hc.Circuit([[-1.0]], 0.5), stop=10, gain=np.array([1.0, 1e7]))
    assert result.method == "taylor and stiff" and result.steps.max() < 1000
    assert result.v[1, 0] == pytest.approx(0.5, abs=1e-5)


def test_a_solve_that_needs_row_exchanges():
    T = np.array([[1.0, -300, 0], [300, 1, -5], [0, 200, -400]])
    result = hc.simulate(hc.Circuit(T, [1, 2, 3], transfer="linear"), stop=1e9, method="implicit", dt=10.0, runs=5)
    np.testing.assert_allclose(result.u, [np.linalg.solve(np.eye(3) - T, [1, 2, 3])] * 5, rtol=1e-9)
