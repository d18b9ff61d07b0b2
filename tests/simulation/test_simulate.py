import gc
import pickle
import tracemalloc
import weakref

import numpy as np
import pytest
from scipy import sparse
from scipy.integrate import solve_ivp

import hopfield_circuit as hc
from hopfield_circuit.simulation.running.scheduler import Scheduler
from hopfield_circuit.simulation.running.workspace import Workspace


def network(n, density=1.0):
    rng = np.random.default_rng(n)
    upper = sparse.triu(sparse.random_array((n, n), density=density, rng=rng, data_sampler=rng.standard_normal), 1)
    T = (upper + upper.T) / np.sqrt(n * density)
    return (T.toarray() if density == 1 else T), 0.1 * rng.normal(size=n)


ANNEAL = hc.Settings(stop=20.0, gain=hc.Geometric(0.3, 10.0), spread=0.1, seed=1)


@pytest.mark.parametrize(
    "n, density, runs", [(30, 1, 200), (700, 1, 1), (150, 1, 16), (9000, 0.002, 1), (1200, 0.01, 20)]
)
@pytest.mark.parametrize("extra", [{}, {"noise": 0.05, "stop": 2.0}])
def test_threads_do_not_change_the_result(n, density, runs, extra):
    circuit = hc.Circuit(*network(n, density))
    one, two = (hc.simulate(circuit, ANNEAL, runs=runs, threads=threads, **extra) for threads in (1, 2))
    np.testing.assert_array_equal(one.u, two.u)
    np.testing.assert_array_equal(one.energy, two.energy)


@pytest.mark.parametrize(
    "extra", [{}, {"method": "stiff"}, {"noise": 0.1}, {"noise": 0.3, "clock": 0.1, "method": "sequential"}]
)
@pytest.mark.parametrize("kept", [33, hc.Record(33, range(30))])
def test_recording_does_not_change_the_result(extra, kept):
    circuit = hc.Circuit(*network(30))
    plain, recorded = (hc.simulate(circuit, ANNEAL, runs=20, record=record, **extra) for record in (None, kept))
    np.testing.assert_array_equal(plain.u, recorded.u)
    np.testing.assert_array_equal(plain.energy, recorded.energy)
    np.testing.assert_allclose(recorded.trace.u[:, -1], plain.u, atol=2e-6)
    np.testing.assert_allclose(recorded.trace.energy[:, -1], plain.energy, rtol=1e-6)


@pytest.mark.parametrize("n, density, runs", [(16, 1, 1), (100, 1, 70), (500, 0.02, 20)])
def test_an_annealed_ensemble_agrees_with_scipy(n, density, runs):
    (T, I), starts = network(n, density), 0.1 * np.random.default_rng(0).normal(size=(runs, n))
    result = hc.simulate(hc.Circuit(T, I), ANNEAL, initial=starts, spread=0)
    expected = solve_ivp(
        lambda t, u: T @ np.tanh(0.3 * (100 / 3) ** (t / 20) * u) + I - u, (0, 20), starts[-1], rtol=1e-10, atol=1e-12
    )
    np.testing.assert_allclose(result.u[-1], expected.y[:, -1], atol=1e-4)
    u, v = result.u[-1], np.tanh(10 * result.u[-1])
    np.testing.assert_allclose(result.v[-1], v, atol=1e-12)
    stored = u * v - (np.logaddexp(10 * u, -10 * u) - np.log(2)) / 10
    assert result.energy[-1] == pytest.approx(-v @ T @ v / 2 - I @ v + stored.sum(), rel=1e-11)


def test_a_second_run_owes_nothing_to_the_first():
    circuit, fresh = (hc.Circuit(*network(9), transfer="sign") for _ in range(2))
    hc.simulate(circuit, stop=5, initial=np.ones(9))
    np.testing.assert_array_equal(*(hc.simulate(c, stop=5, initial=np.zeros(9)).u for c in (circuit, fresh)))
    np.testing.assert_array_equal(
        hc.simulate(pickle.loads(pickle.dumps(circuit)), stop=5).u, hc.simulate(fresh, stop=5).u
    )


def test_chosen_nodes_at_chosen_times():
    circuit = hc.Circuit(np.zeros((3, 3)), [1, 2, 3], transfer="linear", names=["a", "b", "c"])
    result = hc.simulate(circuit, stop=2, record=hc.Record([0, 0.5, 0.5, 2], ["c"]))
    np.testing.assert_allclose(result.trace.nodes["c"][0], 3 * -np.expm1([0, -0.5, -0.5, -2]), atol=1e-5)
    assert result.trace.u.shape == (1, 4, 1) and result.nodes["b"][0] == result.v[0, 1]


@pytest.mark.parametrize("record", [9, hc.Record(9, ["b"])])
def test_the_one_run_that_proves_stiff_is_recorded_like_the_others(record):
    circuit = hc.Circuit(-np.eye(2), [0.2, 0.5], names=["a", "b"])
    result = hc.simulate(circuit, stop=10, gain=np.array([1.0, 1e7]), record=record)
    assert result.method == "taylor and stiff"
    np.testing.assert_allclose(result.trace.nodes["b"][1, 1:], 0.5, atol=1e-4)
    np.testing.assert_allclose(result.trace.energy[:, -1], result.energy, rtol=1e-9)


@pytest.mark.parametrize("runs", [1, 40])
def test_a_few_nodes_without_the_energy(runs):
    I, gains = np.arange(1.0, 8), np.linspace(0.1, 0.5, runs)[:, None]
    circuit = hc.Circuit(np.zeros((7, 7)), I, transfer=["tanh", "linear"] * 3 + ["tanh"], annealed=I != 6)
    trace = hc.simulate(circuit, stop=2, gain=gains[:, 0], record=hc.Record(9, [5, 2], energy=False)).trace
    charged = -np.expm1(-trace.t)
    np.testing.assert_allclose(trace.v[..., 0], [6 * charged] * runs, atol=1e-5)
    np.testing.assert_allclose(trace.v[..., 1], np.tanh(3 * gains * charged), atol=1e-5)


def test_listed_times_under_a_stop_for_each_run():
    stop, times = np.array([1.0, 2, 4]), np.array([0, 0.5, 1])
    trace = hc.simulate(hc.Circuit([[0.0]], 1.0), stop=stop, gain=hc.Linear(0, 2), record=times).trace
    np.testing.assert_allclose(trace.v[..., 0], np.tanh(2 * times / stop[:, None] * -np.expm1(-times)), atol=1e-6)


def test_memory_does_not_grow_with_the_steps():
    def peak(stop):
        tracemalloc.start()
        hc.simulate(hc.Circuit(*network(9)), stop=stop, dt=0.1, noise=0.1, record=10)
        used = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return used

    peak(1)
    assert peak(20_000) < 1.5 * peak(10)


@pytest.mark.parametrize("method", ["rk45", "adams", "stiff", "etd2"])
def test_memory_is_freed_without_the_garbage_collector(method):
    T, I = network(20)
    hc.simulate(hc.Circuit(T, [I, I]), stop=1, method=method, record=5)
    gc.disable()
    try:
        circuit = hc.Circuit(T, [I, I])
        result = hc.simulate(circuit, stop=1, method=method, record=5)
        alive = [weakref.ref(value) for value in (circuit, result.trace.u, result.u)]
        del circuit, result
        assert [reference() for reference in alive] == [None] * 3
    finally:
        gc.enable()


@pytest.mark.parametrize("threads", [1, 2])
def test_progress_can_stop_a_long_run(threads):
    def interrupt(fraction):
        assert 0 <= fraction < 1
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        hc.simulate(hc.Circuit(*network(50)), stop=1e6, dt=0.1, noise=0.1, runs=64, threads=threads, progress=interrupt)


def test_a_drawn_seed_repeats_the_run():
    first = hc.simulate(hc.Circuit([[0.0]]), stop=1, noise=1.0)
    assert first.seed < 2**53
    assert hc.simulate(hc.Circuit([[0.0]]), first.settings).u == first.u


@pytest.mark.parametrize(
    "settings, words",
    [
        ({"stop": -1}, "stop"),
        ({"stop": np.nan}, "stop"),
        ({"rtoll": 1}, 'Did you mean "rtol"'),
        ({"method": "rk455"}, "rk45"),
        ({"initial": [1, 2, 3]}, "initial"),
        ({"initial": np.ones((3, 2)), "runs": 4}, "number of runs"),
        ({"clock": 0.1, "method": "rk4"}, "clocked"),
        ({"clock": 2}, "first tick"),
        ({"dt": 1e-12, "method": "exact"}, "steps"),
        ({"record": [2.0]}, "after the stop"),
        ({"record": 10**10}, "recorded values"),
        ({"runs": 10**10}, "limit"),
        ({"order": "random"}, "sequential"),
        ({"threads": 0}, "threads"),
    ],
)
def test_bad_settings_are_named(settings, words):
    with pytest.raises(hc.InputError, match=words):
        hc.simulate(hc.Circuit(np.zeros((2, 2))), **{"stop": 1} | settings)


@pytest.mark.parametrize("curve, n", [("tanh", 5), ("sigmoid", 30), ("clip", 5)])
def test_a_loop_over_couplings_and_inputs_gives_what_each_gives_afresh(curve, n, monkeypatch):
    rng, settings, circuits = np.random.default_rng(0), hc.Settings(stop=30, gain=2, initial=0.1, seed=0), []
    for _ in range(40):
        T = rng.normal(size=(n, n)) * (rng.random((n, n)) < rng.choice([0.03, 1])) * rng.choice([0.02, 0.3])
        circuits.append(
            hc.Circuit(T + rng.choice([0.5, 1]) * T.T, rng.normal(size=n) * (rng.random() < 0.8), 1, 1, curve)
        )
    rewired, rewire = [], Workspace.rewire
    monkeypatch.setattr(Workspace, "rewire", lambda *arguments: rewired.append(rewire(*arguments)))
    looped = [hc.simulate(circuit, settings) for circuit in circuits]
    monkeypatch.setattr(Scheduler, "take_over", lambda *_: False)
    for circuit, result in zip(circuits, looped, strict=True):
        afresh = hc.simulate(circuit.replace(), settings)
        for name in ("u", "energy", "status", "steps", "settling_time"):
            np.testing.assert_array_equal(getattr(result, name), getattr(afresh, name))
    assert len(rewired) > 15
