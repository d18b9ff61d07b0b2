"""What is called settled, and from when."""

import numpy as np
import pytest
from scipy import sparse
from scipy.integrate import solve_ivp

import hopfield_circuit as hc

LATCH = np.array([[0, -1.0], [-1, 0]])


def status(circuit, **settings):
    return hc.simulate(circuit, **settings).status[0]


def shift(n):
    return sparse.csr_array((np.ones(n), (np.arange(n), (np.arange(n) + 1) % n)))


@pytest.mark.parametrize("method", ["auto", "stiff", "etd2"])
@pytest.mark.parametrize(
    "circuit, stop",
    [
        (hc.Circuit([[0.0]], R=1e4, C=1), 1e-3),
        (hc.Circuit([[0.0]], 1e-6, R=np.inf), 1),
        (hc.Circuit([[1.0]], 1e-7, transfer="linear"), 50),
        (hc.Circuit([[0.999999]], transfer="linear"), 50),
        (hc.Circuit(np.zeros((2, 2)), 1.0, C=[1, 1e8]), 50),
        (hc.Circuit(np.zeros((2, 2)), R=[1, 1 / 1.000001], G=-LATCH), 50),
    ],
)
def test_a_circuit_that_creeps_far_from_rest_has_not_settled(circuit, stop, method):
    result = hc.simulate(circuit, stop=stop, initial=5.0, method=method)
    assert result.status[0] == "reached the end" and np.isnan(result.settling_time[0])


@pytest.mark.parametrize("volts", [1, 0.001])
def test_an_op_amp_integrator_that_ramps_has_not_settled(volts, tmp_path):
    (path := tmp_path / "integrator.yaml").write_text(
        "opamps: [{plus: gnd, minus: sum, output: y}]\n"
        "resistors: [{between: [x, sum], value: 1M}]\n"
        "capacitors: [{between: [sum, y], value: 10u}]\n"
        f"sources: [{{node: x, voltage: {volts}}}]\n"
        "run: {stop: 1m, initial: {y: 5}}\n"
    )
    experiment = hc.load(path)
    assert hc.simulate(experiment.circuit, experiment.settings).status[0] == "reached the end"


@pytest.mark.parametrize("n", [3, 600])
def test_a_line_of_capacitors_rests_only_if_it_keeps_its_charge(n):
    G = sparse.diags_array([np.ones(n - 1)] * 2, offsets=[1, -1])
    floating, leaking = (hc.Circuit(0 * shift(n), R=1 / (G.sum(axis=1) + leak), G=G) for leak in (0, 1e-9))
    assert status(floating, stop=50, initial=0.7) == "settled"
    assert status(leaking, stop=50, initial=0.7) == "reached the end"


@pytest.mark.parametrize("method", ["rk45", "adams"])
def test_step_control_does_not_unsettle_a_lightly_damped_circuit(method):
    circuit = hc.Circuit([[0.95, -3], [3, 0.95]], 0.01, transfer="linear")  # it rings down at a rate of 0.05
    result = hc.simulate(circuit, stop=np.linspace(200, 1000, 64), method=method)
    np.testing.assert_allclose(result.settling_time, np.log(1000 / 2) / 0.05, rtol=0.1)


def test_an_integrator_that_holds_has_settled():
    assert status(hc.Circuit([[0.0]], R=np.inf), stop=1, initial=5.0) == "settled"
    assert status(hc.Circuit([[-1.0]], 0.3, R=np.inf), stop=40) == "settled"


@pytest.mark.parametrize("stop", [1e-5, 1e-12])
@pytest.mark.parametrize("gain, method", [(5, "auto"), (hc.Linear(4, 5), "auto"), (hc.Linear(4, 5), "implicit")])
def test_a_run_much_shorter_than_its_rc_is_on_no_saddle(stop, gain, method):
    assert status(hc.Circuit(LATCH), stop=stop, gain=gain, initial=[0.01, 0], method=method) == "reached the end"


@pytest.mark.parametrize("n", [101, 501, 1500])
@pytest.mark.parametrize("real_part, expected", [(0.5, "on a saddle"), (0.05, "on a saddle"), (-0.05, "settled")])
def test_oscillating_modes_count_at_any_size(n, real_part, expected):
    T = shift(n) - shift(n).T + (1 + real_part) * sparse.eye_array(n)  # all modes have this real part
    assert status(hc.Circuit(T), stop=50) == expected


@pytest.mark.parametrize("gain", [0.8, 1.2, 3])
def test_a_large_random_circuit_is_as_stable_as_its_eigenvalues(gain):
    T = np.random.default_rng(1).normal(size=(501, 501)) / np.sqrt(501)
    unstable = gain * np.linalg.eigvals(T).real.max() > 1
    assert status(hc.Circuit(T), stop=50, gain=gain) == ("on a saddle" if unstable else "settled")


@pytest.mark.parametrize("own, expected", [(1.1, "on a saddle"), (0.9, "settled")])
def test_oscillating_modes_count_in_a_structured_coupling(own, expected):
    assert status(hc.Circuit(hc.Kronecker([[own, -3], [3, own]], 400)), stop=50) == expected


def test_a_weak_link_counts_in_a_loop_of_high_gain():
    T = np.zeros((40, 40))
    T[0, 1], T[1, 0] = 1e-7, 1e8
    assert status(hc.Circuit(T), stop=50) == "on a saddle"


@pytest.mark.parametrize("factor, expected", [(-2.0, "on a saddle"), (-0.5, "settled")])
def test_a_clocked_iteration_that_would_overshoot_is_unstable(factor, expected):
    assert status(hc.Circuit([[factor]]), stop=9, clock=1) == expected


def test_only_a_chosen_step_is_blamed_for_swings():
    T = np.random.default_rng(0).normal(size=(100, 100)) / 10
    chaos = hc.simulate(hc.Circuit(T, 0.1), stop=100, gain=3, spread=0.1, runs=32, seed=0)
    assert (chaos.status == "oscillating").mean() > 0.9 and not chaos.notes
    assert "dt" not in hc.Status.OSCILLATING.explanation + hc.Status.DIVERGED.explanation
    zigzag = hc.simulate(hc.Circuit(3 * LATCH), stop=400, dt=3, gain=5, method="exact", initial=[1, 0.9])
    assert zigzag.status[0] == "oscillating" and "dt" in zigzag.notes[0]


@pytest.mark.parametrize("seed", range(24))
def test_the_settling_time_is_when_scipy_last_leaves_the_band(seed):
    rng = np.random.default_rng(seed)
    n = int(rng.integers(1, 12))
    A, (I, start), C = rng.normal(size=(n, n)) / np.sqrt(n), rng.normal(size=(2, n)), rng.uniform(0.2, 1, n)
    T = [(A + A.T) / 2, A / 2, 2 * (A - A.T), A / 5 - 8 * np.eye(n)][seed % 4]
    t = np.append(40 * np.linspace(0, 1, 4000) ** 2, 100)
    u = solve_ivp(lambda _, u: (T @ np.tanh(u) + I - u) / C, (0, 100), start, "LSODA", t, rtol=1e-9, atol=1e-11).y
    expected = t[np.abs(u - u[:, -1:]).max(axis=0) > 1e-3 * np.abs(u).max()].max()
    for method in ("rk45", "adams", "stiff"):
        result = hc.simulate(hc.Circuit(T, I, C=C), stop=40, initial=start, method=method)
        assert result.settling_time[0] == pytest.approx(expected, rel=0.08)


@pytest.mark.parametrize("seed, decades", [(0, 2), (8, 6), (11, 6)])
@pytest.mark.parametrize("gain", [0.7, 1.2])
def test_a_large_stiff_circuit_is_judged_as_its_eigenvalues_say(seed, decades, gain):
    rng, n = np.random.default_rng(seed), 600
    T, C = rng.normal(size=(n, n)) * (rng.random((n, n)) < 0.01) / 6**0.5, 10 ** rng.uniform(-decades, 0, n)
    unstable = np.linalg.eigvals((gain * T - np.eye(n)) / C[:, None]).real.max() > 0
    assert hc.simulate(hc.Circuit(T, C=C), stop=5.0, gain=gain).status[0] == ("on a saddle" if unstable else "settled")


def test_a_run_to_a_distant_steady_state_is_sampled_through_all_its_decades():
    trace = hc.simulate(hc.Circuit([[0]], 1, transfer="linear"), stop=1e13, method="implicit", record=True).trace
    assert (trace.t[0], trace.t[-1]) == (0, 1e13) and (trace.t < 5).sum() > 20
    assert trace.v[0, :, 0] == pytest.approx(1 - np.exp(-trace.t), abs=0.15)
