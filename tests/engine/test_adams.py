import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import solve_ivp
from scipy.special import expit

import hopfield_circuit as hc
from hopfield_circuit.engine.cpu.processor import byte_lanes
from hopfield_circuit.engine.equation import coarse
from hopfield_circuit.engine.equation.model import Model
from hopfield_circuit.simulation.evaluation.coarse import coarse_step
from hopfield_circuit.simulation.evaluation.layout import Layout
from hopfield_circuit.simulation.planning import choice

CURVES = {
    "tanh": np.tanh,
    "sigmoid": lambda x: expit(2 * x),
    "logistic": expit,
    "linear": lambda x: x,
    "clip": lambda x: np.clip(x, -1, 1),
}


@pytest.fixture(params=["adams", "taylor"])
def automatic(request, monkeypatch):
    """The method that `auto` takes for a small smooth circuit."""
    monkeypatch.setattr(choice, "LARGEST_EXPANDED", 20 if request.param == "taylor" else 0)
    return request.param


def network(n, seed=0, runs=1):
    rng = np.random.default_rng(seed)
    upper = np.triu(rng.normal(size=(n, n)), 1) / np.sqrt(n)
    return upper + upper.T, 0.1 * rng.normal(size=n), 0.1 * rng.normal(size=(runs, n))


def reference(rate, stop, start, times=None):
    return solve_ivp(rate, (0, stop), start, "DOP853", times or [stop], rtol=1e-11, atol=1e-13, max_step=0.2).y.T


@pytest.mark.parametrize("n, runs", [(13, 1), (13, 40), (70, 33), (300, 16)])
@pytest.mark.parametrize("precision, rtol", [("single", 1e-6), ("double", 1e-6), ("double", 1e-9)])
def test_an_anneal_matches_scipy_with_fewer_evaluations_than_runge_kutta(n, runs, precision, rtol, monkeypatch):
    monkeypatch.setattr(choice, "LARGEST_EXPANDED", 0)
    T, I, starts = network(n, runs=runs)
    settings = hc.Settings(stop=20, gain=hc.Geometric(0.3, 10), initial=starts, precision=precision, rtol=rtol)
    result = hc.simulate(hc.Circuit(T, I), settings)
    expected = reference(lambda t, u: T @ np.tanh(0.3 * (100 / 3) ** (t / 20) * u) + I - u, 20, starts[-1])
    assert result.method == "adams" and np.abs(result.u[-1] - expected).max() < 30 * rtol
    assert 2 * result.steps.mean() < 0.8 * 7 * hc.simulate(hc.Circuit(T, I), settings, method="rk45").steps.mean()


@given(seed=st.integers(0, 10**6), n=st.integers(1, 60), curves=st.lists(st.sampled_from(list(CURVES)), min_size=1))
def test_unlike_amplifiers_follow_scipy_all_the_way(seed, n, curves):
    rng = np.random.default_rng(seed)
    T, I, start = rng.normal(size=(n, n)) / np.sqrt(n) / 2, *rng.normal(size=(2, n))
    (R, C, gain), swing, offset = rng.uniform(0.5, 1.5, (3, n)), rng.uniform(-1, 1, n), rng.normal(size=n)
    names = np.resize(curves[:3], n)

    def rate(t, u):
        x = gain * (1 + t / 5) * (u - offset)
        return (T @ (swing * np.select([names == c for c in CURVES], [g(x) for g in CURVES.values()])) + I - u / R) / C

    circuit, times = hc.Circuit(T, I, R, C, names, gain=gain, swing=swing, offset=offset), [0.01, 0.7, 2.2, 5]
    result = hc.simulate(circuit, stop=5, gain=hc.Linear(1, 2), initial=start, runs=16, method="adams", record=times)
    expected = reference(rate, 5, start, times)
    assert np.abs(result.trace.u - expected).max() < 3e-5 * np.abs(expected).max()


def test_it_starts_from_rest_and_anew_at_each_run_s_own_corners():
    delays = np.linspace(0, 3, 20)
    circuit = hc.Circuit([[0.0]], sources=[hc.Pulse(0, 1, delay=delays, rise=1.0, width=1.0, fall=0.0)])
    result = hc.simulate(circuit, stop=6, method="adams")
    np.testing.assert_allclose(result.u[:, 0], (1 + (np.exp(-1) - 1) / np.e) * np.exp(delays - 4), rtol=1e-5)
    assert result.steps.max() < 150


@pytest.mark.parametrize("rtol", [1e-6, 1e-10])
@pytest.mark.parametrize("runs", [1, 5])
def test_a_drive_that_starts_below_its_own_rounding_does_not_stall_it(rtol, runs, automatic):
    weights = np.outer(np.arange(1, runs + 1), np.linspace(-1, 1, 16))
    bias = hc.Drive(hc.Sine(1, 1 / (2 * np.pi), offset=1, phase=-90), weights)  # 1 - cos t
    result = hc.simulate(hc.Circuit(np.zeros((16, 16))), stop=3, bias=bias, rtol=rtol, max_steps=400)
    assert result.method == automatic and not result.failed.any()
    np.testing.assert_allclose(result.u, weights * (1 - (np.cos(3) + np.sin(3) + np.exp(-3)) / 2), rtol=10 * rtol)


@pytest.mark.parametrize("curve", ["tanh", "sigmoid", "logistic"])
def test_saturated_outputs_ignore_a_huge_input(curve, automatic):
    T = np.zeros((16, 16))
    T[0, 0], T[1:8, 0], T[range(8, 15), range(1, 8)] = 2, 1, 1
    circuit = hc.Circuit(T, 0.1, transfer=["linear"] + [curve] * 15, swing=[1] + [0.7] * 15, gain=[1] + [3] * 15)
    result = hc.simulate(circuit, stop=np.array([70, 300]), max_steps=2000)
    assert result.method == automatic and result.status[1] == "diverged"
    np.testing.assert_allclose(result.u[0, 8:15], 0.8, rtol=1e-6)


def test_a_tight_tolerance_is_not_handed_to_a_method_that_it_would_cost_more(automatic):
    T, I, starts = network(20, runs=4)
    circuit = hc.Circuit(T, I, C=np.geomspace(0.01, 1, 20))
    result = hc.simulate(circuit, stop=60, gain=2, initial=starts, rtol=1e-13, max_steps=30_000)
    assert result.method == automatic and not result.failed.any()


def test_a_state_that_vanishes_and_grows_again_keeps_its_size(automatic):
    circuit = hc.Circuit(np.eye(12), transfer="linear")  # the rate, gain - 1, averages to 0
    result = hc.simulate(circuit, stop=2000, gain=hc.Linear(0.2, 1.8), initial=np.arange(1.0, 13))
    np.testing.assert_allclose(result.u[0], np.arange(1.0, 13), rtol=3e-5)


def test_a_run_does_not_depend_on_its_neighbours():
    T, I, starts = network(64, runs=32)
    settings, others = hc.Settings(stop=30, gain=3.0), np.vstack([starts[:1], 30 * starts[1:]])
    first, second = (hc.simulate(hc.Circuit(T, I), settings, initial=u) for u in (starts, others))
    np.testing.assert_array_equal(first.u[0], second.u[0])


def test_only_the_runs_that_are_stiff_or_diverge_are_given_up(automatic):
    circuit = hc.Circuit(-np.eye(12), np.linspace(0.1, 0.5, 12))
    result = hc.simulate(circuit, stop=10, gain=np.array([1.0, 1e7] * 4))
    assert result.method == f"{automatic} and stiff" and result.steps.max() < 1000
    np.testing.assert_allclose(result.v[1], circuit.I, atol=1e-5)
    growing = hc.Circuit(np.eye(12), 1.0, transfer="linear")
    assert list(hc.simulate(growing, stop=500, gain=np.array([0.5, 2] * 4)).status) == ["settled", "diverged"] * 4


def coarse_product(T, changes, real):

    layout = Layout(*changes.shape)
    arrays = {name: layout.array(real) for name in ("v", "coupled", "nudges")}
    product = coarse_step(hc.Circuit(T), real, layout.lanes).bind(layout, arrays)
    layout.grid(arrays["nudges"])[:] = changes
    coarse.couple(Model(real, n=layout.n, blocks=layout.blocks, products=[product], **arrays))
    return layout.grid(arrays["coupled"])


@pytest.mark.skipif(not byte_lanes(), reason="this processor has no product of bytes")
class TestProductOfBytes:
    @given(
        seed=st.integers(0, 10**6),
        n=st.integers(48, 600),
        lanes=st.sampled_from([16, 32]),
        real=st.sampled_from([np.float32, np.float64]),
        tails=st.sampled_from([1, 5]),
    )
    def test_it_is_right_to_a_few_percent_at_any_scale(self, seed, n, lanes, real, tails):
        rng = np.random.default_rng(seed)
        T = rng.normal(size=(n, n)) * 10 ** rng.uniform(-6, 0, (n, 1))
        changes = rng.normal(size=(n, lanes)) ** tails * 10 ** rng.uniform(-12, 0, lanes)
        error = (coarse_product(T, changes, real) - T @ changes) / np.linalg.norm(T, axis=1)[:, None]
        assert (np.linalg.norm(error, axis=0) < 0.1 * np.linalg.norm(changes, axis=0)).all()

    @pytest.mark.parametrize("sign", [1, -1])
    def test_the_largest_sums_do_not_overflow(self, sign):
        T, changes = sign * np.ones((517, 517)), np.ones((517, 16)) * np.arange(1, 17)
        changes[:, 8:] *= np.arange(517)[:, None] < np.array([1, 2, 9, 17, 64, 255, 256, 300])
        np.testing.assert_allclose(coarse_product(T, changes, np.float32), T @ changes, rtol=0.07)

    def test_a_coupling_that_rounding_would_change_is_left_exact(self):
        assert coarse_step(hc.Circuit(1000 * np.eye(1000) - 1), np.float32, 16) is None


@pytest.mark.parametrize("nodes", [(), (3, 5)])
@pytest.mark.parametrize("times", [201, [0.0, 1e-3, 7.7]])
def test_the_energy_of_an_anneal_is_right_between_the_steps(nodes, times):
    T, I, starts = network(60, runs=40)
    settings = hc.Settings(stop=20, gain=hc.Geometric(0.3, 10), initial=starts, precision="single")
    trace, whole = (
        hc.simulate(hc.Circuit(T, I), settings, record=hc.Record(times, kept)).trace for kept in (nodes, None)
    )
    u, x = whole.u, whole.u * whole.gain[:, None]
    v = np.tanh(x)
    energy = (v * u - (np.logaddexp(x, -x) - np.log(2)) / whole.gain[:, None] - v * (v @ T / 2 + I)).sum(axis=-1)
    np.testing.assert_allclose(trace.energy, energy, atol=1e-5 * np.abs(energy).max())
    np.testing.assert_allclose(trace.v, v[..., list(nodes)], atol=1e-12)
