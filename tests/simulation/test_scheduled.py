"""A schedule on a term of the coupling, against SciPy and iterations in NumPy."""

import numpy as np
import pytest
from scipy.integrate import solve_ivp

import hopfield_circuit as hc
from hopfield_circuit.circuit import METHODS

A, B = np.random.default_rng(0).normal(size=(2, 5, 5)) * (1 - np.eye(5))
START = np.random.default_rng(1).normal(size=(20, 5))
RAMP = hc.Scheduled(B, hc.Linear(0, 2))


def exact(start, strength=1.0):
    def slope(t, u):
        return -u + (A + strength * t * B - 0.3 * np.eye(5)) @ np.tanh(u) + 0.1

    return solve_ivp(slope, (0, 2), start, "DOP853", rtol=1e-11, atol=1e-12).y[:, -1]


@pytest.mark.parametrize("runs", [1, 20])
@pytest.mark.parametrize(
    "method", [name for name, m in METHODS.items() if not (m.steady or m.splits_penalties or m.expands)]
)
def test_every_method_follows_it(method, runs):
    run = {"dt": 1e-4} if method != "auto" and not METHODS[method].adaptive else {}
    run |= {"method": method, "initial": START[:runs], "feedback": [hc.Drive(-0.3), RAMP]}
    result = hc.simulate(hc.Circuit(A, 0.1), stop=2, **run)
    np.testing.assert_allclose(result.u[-1], exact(START[runs - 1]), atol=2e-3 if "dt" in run else 1e-4)


def test_each_run_can_have_its_own_term_and_schedule():
    term = hc.Scheduled(np.array([B, 2 * B, -B]), hc.Linear(0, np.array([2.0, 2.0, 1.0])))
    result = hc.simulate(hc.Circuit(A, 0.1), stop=2, initial=START[0], feedback=[term, hc.Drive(-0.3)])
    np.testing.assert_allclose(result.u, [exact(START[0], strength) for strength in (1, 2, -0.5)], atol=1e-4)


@pytest.mark.parametrize("runs", [1, 20])
def test_nodes_that_take_turns_see_the_freshest_outputs_through_it(runs):
    u = START[:runs].copy()
    for tick in range(1, 5):
        for node in range(5):
            u[:, node] = np.tanh(u) @ (A + tick / 2 * B)[node]
    run = {"stop": 4, "clock": 1, "method": "sequential", "initial": START[:runs], "feedback": RAMP}
    np.testing.assert_allclose(hc.simulate(hc.Circuit(A), **run).u, u, atol=1e-8)


def test_a_penalty_that_rises_counts_in_the_energy():
    penalty, T = hc.Penalty(np.ones((1, 5)), 1.0), A + A.T
    rising = hc.Scheduled(penalty, hc.Ramp(0, 3, rise=1))
    result = hc.simulate(hc.Circuit(T), stop=60, initial=START, feedback=rising)
    np.testing.assert_allclose(result.energy, hc.evaluate(hc.Circuit(T - 3), result.u).energy, atol=1e-9)
    assert set(result.status) == {"settled"}


def test_an_oscillation_that_only_the_term_causes_is_seen():
    turn, circuit = hc.Scheduled([[0, 2], [-2, 0]], 1.0), hc.Circuit(1.5 * np.eye(2))
    assert hc.simulate(circuit, stop=100, initial=[0.1, 0], feedback=turn).status[0] == "oscillating"
    assert hc.simulate(circuit, stop=100, initial=[0.1, 0.1]).status[0] == "settled"


def test_it_is_stored(tmp_path):
    result = hc.simulate(hc.Circuit(A), stop=2, initial=START, feedback=RAMP, floor=[-np.inf, -1, -1, -1, -1])
    for name in ("result.nc", "result.csv"):
        hc.save(result, tmp_path / name)
        np.testing.assert_array_equal(hc.simulate(hc.Circuit(A), hc.load_result(tmp_path / name).settings).u, result.u)


@pytest.mark.parametrize(
    ("run", "message"),
    [
        (lambda: {"bias": RAMP}, "bias: cannot weight outputs"),
        (lambda: {"noise": RAMP}, "noise: cannot weight outputs"),
        (lambda: {"feedback": hc.Scheduled(np.eye(6), 1.0)}, r"Give \(5, 5\)"),
        (lambda: {"feedback": hc.Scheduled(hc.Products(0, 1, 2), 1.0)}, "only a linear term"),
        (lambda: {"feedback": RAMP}, "unit 4, which has no capacitor"),
    ],
)
def test_what_cannot_be_done_is_refused_by_name(run, message):
    with pytest.raises(hc.InputError, match=message):
        hc.simulate(hc.Circuit(A, C=[1, 1, 1, 1, 0]), stop=1, **run())
