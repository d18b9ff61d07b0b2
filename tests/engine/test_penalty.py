import numpy as np
import pytest
from scipy import sparse
from scipy.integrate import solve_ivp

import hopfield_circuit as hc


def stiff_circuit(weight, n=12, rows=5, density=0.5, seed=0):
    """Overlapping rows of mixed signs, one of them attracting, on nodes with unlike time constants."""
    rng = np.random.default_rng(seed)
    B = rng.standard_normal((rows, n)) * (rng.random((rows, n)) < density)
    weights = np.append(weight * rng.uniform(0.5, 2, rows - 1), -0.02)
    T = 0.3 * rng.standard_normal((n, n)) / np.sqrt(n)
    I = B.T @ (weights * (B @ rng.uniform(-0.2, 0.2, n))) + 0.3 * rng.standard_normal(n)
    R, C = rng.uniform(0.5, 2, n), rng.uniform(0.5, 2, n)
    circuit = hc.Circuit(T + hc.Penalty(sparse.csr_array(B), weights), I, R, C)
    whole = T - B.T @ (weights[:, None] * B)

    def reference(stop):
        def slope(t, u):
            return (whole @ np.tanh((1 + 0.5 * t / stop) * u) + I - u / R) / C

        return solve_ivp(slope, (0, stop), np.zeros(n), "LSODA", rtol=1e-10, atol=1e-12).y[:, -1]

    return circuit, reference


def run(circuit, stop, **settings):
    return hc.simulate(circuit, stop=stop, gain=hc.Linear(1, 1.5), method="penalty", threads=1, **settings)


@pytest.mark.parametrize("weight", [1.0, 1e4])
def test_is_of_first_order_however_stiff(weight):
    circuit, reference = stiff_circuit(weight)
    errors = [abs(run(circuit, 2.0, dt=dt).u[0] - reference(2.0)).max() for dt in (0.02, 0.01, 0.005)]
    assert np.log2(np.divide(errors[:-1], errors[1:])) == pytest.approx([1, 1], abs=0.1)
    assert errors[-1] < 2e-3


@pytest.mark.parametrize(("n", "rows", "density"), [(12, 5, 0.5), (40, 20, 1.0), (30, 45, 0.1), (200, 120, 0.03)])
def test_default_step_ignores_the_penalty_and_agrees_with_scipy(n, rows, density):
    circuit, reference = stiff_circuit(1e3, n, rows, density)
    result = run(circuit, 20.0)
    assert result.steps[0] < 500
    assert result.u[0] == pytest.approx(reference(20.0), abs=0.01)


def test_a_lone_row_takes_the_linearly_implicit_step():
    b, u, I = np.array([1.0, -2.0, 0.5]), np.array([0.1, 0.2, -0.3]), np.array([0.3, 0.0, 0.5])
    T, h = -50 * np.outer(b, b), 1 - np.exp(-0.5)
    change = np.linalg.solve(np.eye(3) - h * T / np.cosh(u) ** 2, h * (T @ np.tanh(u) + I - u))
    result = hc.simulate(hc.Circuit(hc.Penalty([b], 50), I), stop=0.5, dt=0.5, initial=u, method="penalty")
    assert result.u[0] == pytest.approx(u + change, abs=1e-12)


def test_a_run_does_not_depend_on_its_neighbours_or_on_earlier_runs():
    circuit, _ = stiff_circuit(100.0)
    settings = {"dt": 0.1, "noise": 0.1, "noise_hold": 0.3, "seed": 1, "precision": "double"}
    together = run(circuit, 3.0, runs=600, **settings).u
    for k in (0, 17, 599):
        assert run(circuit, 3.0, first_run=k, **settings).u[0] == pytest.approx(together[k], abs=1e-9)


def test_single_precision_agrees_with_double():
    circuit, _ = stiff_circuit(100.0)
    single, double = (run(circuit, 5.0, dt=0.05, runs=16, precision=name).u for name in ("single", "double"))
    assert single == pytest.approx(double, abs=1e-3)


def test_noise_stays_out_of_the_constrained_direction():
    circuit = hc.Circuit(hc.Penalty([[1.0, 1.0]], 1e6), transfer="linear")
    u = hc.simulate(circuit, stop=10.0, dt=0.25, noise=0.1, noise_hold=0.5, runs=4000, seed=0, method="penalty").u
    assert np.std(u[:, 0] - u[:, 1]) == pytest.approx(0.1 * np.sqrt(2), rel=0.04)
    assert np.std(u[:, 0] + u[:, 1]) < 1e-5


@pytest.mark.parametrize(
    ("circuit", "cause"),
    [
        (hc.Circuit(np.eye(2)), "has none"),
        (hc.Circuit(hc.Penalty([[1.0, 1.0]], -1.0)), "has none"),
        (hc.Circuit(hc.Penalty([[1.0, 1.0]]), transfer=["tanh", "sign"]), "unit 1, which has a curve that jumps"),
    ],
)
def test_says_where_it_cannot_apply(circuit, cause):
    with pytest.raises(hc.InputError, match=cause):
        hc.simulate(circuit, stop=1.0, method="penalty")


def test_an_empty_row_of_steep_sigmoids_fills_without_overshoot():
    circuit = hc.Circuit(hc.Penalty(np.ones((1, 20)), 1e3), 1e3, transfer="logistic")
    result = hc.simulate(circuit, stop=30.0, dt=0.5, gain=10.0, initial=-3.0, method="penalty", record=61)
    assert result.trace.v.sum(axis=-1).max() < 2
    assert result.v.sum() == pytest.approx(1, abs=1e-3)
