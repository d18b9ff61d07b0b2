import pickle
from itertools import permutations, product

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment, lsq_linear

import hopfield_circuit as hc


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e-6, 0), (1e6, 0), (1, 1e6)])
def test_assignment_is_optimal_at_any_scale(scale, offset):
    costs, x = np.random.default_rng(1).random((12, 12)) * scale + offset, hc.Binary((12, 12))
    found = hc.solve(hc.minimize((costs * x).sum(), [x.sum(axis=0) == 1, x.sum(axis=1) == 1]), seed=0, runs=32)
    assert found.valid_rate == 1
    np.testing.assert_array_equal(found.solution.argmax(axis=1), linear_sum_assignment(costs)[1])


@pytest.mark.parametrize("scale", [1, 1e-6, 1e6, np.pi])
def test_knapsack_is_near_its_optimum_at_any_scale(scale):
    values, weights = np.random.default_rng(2).integers(10, 100, (2, 10))
    x, every = hc.Binary(10), np.array(list(product((0, 1), repeat=10)))
    found = hc.solve(hc.maximize(scale * values @ x, scale * weights @ x <= scale * 250), seed=0)
    assert found.valid_rate > 0.95
    assert weights @ found.solution <= 250
    assert values @ found.solution >= 0.98 * (every @ values)[every @ weights <= 250].max()


def test_quadratic_assignment_is_optimal():
    flow, distance = np.random.default_rng(3).integers(0, 9, (2, 6, 6))
    x = hc.Binary((6, 6))
    found = hc.solve(hc.minimize(x.quadratic(flow, distance), [x.sum(axis=0) == 1, x.sum(axis=1) == 1]), seed=0)
    assert found.objective == min((flow * distance[np.ix_(p, p)]).sum() for p in permutations(range(6)))


def test_an_impossible_problem_has_no_valid_run():
    x = hc.Binary((3, 2))
    found = hc.solve(hc.minimize(0, [x.sum(axis=1) == 1, x.sum(axis=0) <= 1]), runs=32, seed=0)
    assert found.solution is None
    assert np.isnan(found.objectives).all()


def test_no_constraints_and_one_variable():
    assert hc.solve(hc.minimize([1, -2, 0.5] @ hc.Binary(3)), runs=16).solution.tolist() == [0, 1, 0]
    assert hc.solve(hc.maximize(hc.Binary() + 1), runs=16).objective == 2


def test_mixed_variables_meet_their_constraints():
    costs, rent = np.array([[1, 9], [8, 2], [3, 4]]), np.array([4, 20])
    opened, served = hc.Binary(2, "opened"), hc.Continuous((3, 2), name="served")
    found = hc.solve(hc.minimize((costs * served).sum() + rent @ opened, [served.sum(axis=1) == 1, served <= opened]))
    assert found.objective == pytest.approx(16, abs=0.01)
    assert found.details["opened"].tolist() == [1, 0]


def test_a_convex_continuous_energy_is_solved_exactly():
    rng = np.random.default_rng(4)
    A, b, y = rng.normal(size=(30, 5)), rng.normal(size=30), hc.Continuous(5, -0.1, np.inf)
    found = hc.solve(hc.minimize(((A @ y - b) ** 2).sum()))
    np.testing.assert_allclose(found.solution, lsq_linear(A, b, (-0.1, np.inf), "bvls").x, atol=1e-9)


def test_a_concave_continuous_energy_ends_on_the_best_vertex():
    y = hc.Continuous(3, -1, 2)
    found = hc.solve(hc.maximize(((y - [0.2, 0.9, 0.4]) ** 2).sum()), seed=0)
    np.testing.assert_allclose(found.solution, [2, -1, 2])


def test_the_decoder_can_be_sent_to_a_worker():
    x = hc.Binary(3)
    decoder = pickle.loads(pickle.dumps(hc.minimize(x.sum() ** 2 + x[0], x.sum() >= 2).encode().decoder))
    np.testing.assert_array_equal(decoder(np.array([[1.0, 1, 0], [0, 0, 1]])).objective, [5, np.nan])


def test_runs_escape_the_near_misses_of_subset_sums():
    met = 0
    for seed in range(10):
        rng, x = np.random.default_rng(seed), hc.Binary(25)
        A = rng.integers(1, 30, (2, 25))
        b = A @ (rng.random(25) < 0.4)
        found = hc.solve(hc.minimize(rng.integers(1, 50, 25) @ x, A @ x == b), seed=1)
        met += found.solution is not None and np.array_equal(A @ found.solution, b)
    assert met >= 8
