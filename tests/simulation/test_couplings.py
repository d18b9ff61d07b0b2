import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.integrate import solve_ivp

import hopfield_circuit as hc

RUNS = st.sampled_from([1, 3, 17, 33, 140])


def one_tick(coupling, v, **settings):
    """``T @ v`` for each row of v, through the engine."""
    return hc.simulate(hc.Circuit(coupling, transfer="linear"), stop=1, clock=1, initial=v, **settings).u


@given(
    n=st.integers(1, 150),
    runs=RUNS,
    density=st.sampled_from([0, 0.03, 0.5, 1]),
    single=st.booleans(),
    csr=st.booleans(),
)
def test_matrices_of_any_size(n, runs, density, single, csr):
    rng = np.random.default_rng(n)
    T, v = rng.normal(size=(n, n)) * (rng.random((n, n)) < density), rng.normal(size=(runs, n))
    product = one_tick(sparse.coo_matrix(T) if csr else T, v, precision="single" if single else "double")
    np.testing.assert_allclose(product, v @ T.T, atol=1e-4 if single else 1e-12)


@given(
    sizes=st.lists(st.integers(1, 7), min_size=1, max_size=3),
    kinds=st.lists(st.integers(0, 2), min_size=3, max_size=3),
    runs=RUNS,
    first=st.integers(0, 3),
)
def test_structured_terms_equal_their_matrices(sizes, kinds, runs, first):
    rng = np.random.default_rng(runs)
    dense = [
        np.eye(m) if kind == 0 else rng.normal(size=(m, m)) * (rng.random((m, m)) < 1 / kind**3)
        for m, kind in zip(sizes, kinds, strict=False)
    ]
    factors = [(len(f), f, sparse.csr_array(f))[kind] for f, kind in zip(dense, kinds, strict=False)]
    n = first + np.prod(sizes)
    B, weight, whole = rng.integers(0, 2, (3, n)) * 1.0, rng.normal(size=3), np.ones((1, 1))
    for factor in dense:
        whole = np.kron(whole, factor)
    expected = np.pad(whole, (first, 0)) - 2 * B.T @ np.diag(weight) @ B
    coupling = hc.Kronecker(*factors, first=first) + hc.Penalty(B, weight) + hc.Penalty(sparse.csr_array(B), weight)
    v = rng.normal(size=(runs, n))
    np.testing.assert_allclose(one_tick(coupling, v), v @ expected.T, atol=1e-11)
    np.testing.assert_allclose(coupling.explicit().matrix().toarray(), expected, atol=1e-11)
    np.testing.assert_allclose(coupling.apply(v[0]), expected @ v[0], atol=1e-11)
    assert (coupling.row_sums() >= np.abs(expected).sum(axis=1) - 1e-11).all()


@pytest.mark.parametrize("method", ["auto", "stiff", "bdf", "rk4"])
@pytest.mark.parametrize("runs", [2, 35])
def test_every_value_may_differ_between_runs(method, runs):
    rng = np.random.default_rng(runs)
    T, (I, extra, offset, start) = rng.normal(size=(runs, 3, 3)), rng.normal(size=(4, runs, 3))
    R, C, gain, swing = rng.uniform(0.5, 2, (4, runs, 3))
    stop, top, delay = rng.uniform(1, 3, (3, runs))
    circuit = hc.Circuit(
        T, I, R, C, gain=gain, offset=offset, swing=swing, sources=[hc.Drive(hc.Step(0, top, delay / 3))]
    )
    settings = hc.Settings(stop, hc.Linear(0.5, top), start, inputs=extra, method=method, record=5)
    result = hc.simulate(circuit, settings, dt=0.01 if method == "rk4" else None)
    for k in (0, runs - 1):

        def rate(t, u, k=k):
            v = swing[k] * np.tanh(gain[k] * (0.5 + (top[k] - 0.5) * t / stop[k]) * (u - offset[k]))
            return (T[k] @ v + I[k] + extra[k] + top[k] * (t > delay[k] / 3) - u / R[k]) / C[k]

        expected = solve_ivp(
            rate, (0, stop[k]), start[k], t_eval=np.linspace(0, stop[k], 5), rtol=1e-11, atol=1e-12
        ).y.T
        np.testing.assert_allclose(result.trace.u[k], expected, atol=3e-5)
        np.testing.assert_allclose(result.u[k], expected[-1], atol=3e-5)


@pytest.mark.parametrize("method", ["rk45", "adams", "stiff"])
@pytest.mark.parametrize("runs", [1, 18])
def test_instantaneous_units_multipliers_and_node_resistors(method, runs):
    T, G = np.zeros((2, 4, 4))
    T[2, 1], T[0, 2], T[3, 0], T[1, 3], G[1, 3], G[2, 3] = 1.5, -0.7, 2.0, -1.0, 0.4, 0.3
    coupling = T + hc.Products(0, 1, 3, 0.5) + hc.Products(1, 2, 2, -0.3)
    curves = ["logistic", "tanh", "linear", "tanh"]
    circuit = hc.Circuit(coupling, [0.1, 0.2, 0.3, 0], 2.0, [0, 1, 0, 0.5], curves, G=G, annealed=[0, 1, 0, 1])

    def everything(states):
        v1, v3 = np.tanh(1.2 * states)
        v2 = 2 * (1.5 * v1 + 0.3 * states[1] + 0.3)
        return 1 / (1 + np.exp(-2 * (-0.7 * v2 + 0.5 * v1 * v3 + 0.1))), v1, v2, v3

    def rate(t, u):
        v0, v1, v2, v3 = everything(u)
        return -u[0] / 2 - v3 + 0.4 * u[1] - 0.3 * v2**2 + 0.2 + 0.1 * t * v1, (-u[1] / 2 + 2 * v0 + 0.1 * t * v3) / 0.5

    result = hc.simulate(circuit, stop=3, gain=1.2, feedback=hc.Linear(0, 0.3), method=method, runs=runs)
    expected = everything(solve_ivp(rate, (0, 3), [0, 0], rtol=1e-11, atol=1e-12).y[:, -1])
    np.testing.assert_allclose(result.v, [expected] * runs, atol=1e-5)
    assert np.isnan(result.energy).all() and result.steps.max() < 100


def test_a_circuit_with_no_capacitance_answers_at_once():
    circuit = hc.Circuit([[0, 0], [2.0, 0]], [0.3, 0], C=0, sources=[hc.Drive(hc.Ramp(0, 1, rise=1), units=[0])])
    trace = hc.simulate(circuit, stop=1, record=7).trace
    np.testing.assert_allclose(trace.v[0, :, 1], np.tanh(2 * np.tanh(0.3 + trace.t)), rtol=1e-10)
