"""Programs with the traits that make Netlib's hard, built around a known optimum."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import hopfield_circuit as hc

FREE, FIXED, AT_ZERO, BASIC, AT_TOP = range(5)
EQUAL, AT_MOST, RANGED, SLACK = range(4)
FEW_STEPS = 100  # Newton's method alone takes thousands on the larger ones


def planted(seed, m, n, curved=False):
    """Degenerate, with dependent rows, dense columns, entries over three decades, and units over four more."""
    rng = np.random.default_rng(seed)
    A = (rng.random((m, n)) < 4 / m) * rng.choice([-1, 1], (m, n)) * 10 ** rng.uniform(-3, 0, (m, n))
    A[:, :2] = rng.normal(size=(m, 2))
    A[-2:] = A[:2] + A[2:4]
    column, row = (
        rng.choice(5, n, p=[0.1, 0.05, 0.45, 0.2, 0.2]),
        np.r_[[EQUAL] * 4, rng.choice(4, m - 6), EQUAL, EQUAL],
    )
    x = np.where(column == AT_ZERO, 0, 10 ** rng.uniform(-1, 2, n))
    lower = np.select([column == FREE, column == FIXED], [-np.inf, x], 0)
    upper = np.where((column == FIXED) | (column == AT_TOP), x, np.inf)
    reduced = np.array([0, 1, 1, 0, -1])[column] * rng.random(n) * (rng.random(n) < 0.7)
    y = np.choose(row, [rng.normal(size=m), rng.random(m), -rng.random(m), 0]) * (rng.random(m) < 0.7)
    F = curved * (rng.random((n // 3, n)) < 3 / n) * rng.random((n // 3, n))
    c, rows, units = reduced - y @ A - F.T @ F @ x, 10 ** rng.uniform(-2, 2, m), 10 ** rng.uniform(-2, 2, n)
    stated = {
        "c": c * units,
        "Q": sparse.csr_array((F * units).T @ (F * units)),
        "A": sparse.csr_array(rows[:, None] * A * units),
        "row_lower": rows * (A @ x - np.array([0, np.inf, 0, 1])[row]),
        "row_upper": rows * (A @ x + np.array([0, 0, 5, np.inf])[row]),
        "bounds": np.c_[lower, upper] / units[:, None],
    }
    return stated, c @ x + (F @ x) @ (F @ x) / 2


def assert_solved(stated, optimum, found):
    assert found.objectives == pytest.approx(optimum, rel=1e-8, abs=1e-8)
    sums = found.answers.solution @ stated["A"].T
    assert (np.maximum(stated["row_lower"] - sums, sums - stated["row_upper"]) < 1e-7 * (1 + abs(sums))).all()


@settings(max_examples=20)
@given(st.integers(0, 10**6), st.booleans())
def test_small_ones_reach_their_optimum(seed, curved):
    stated, optimum = planted(seed, 30, 60, curved)
    assert_solved(stated, optimum, hc.solve(hc.LP(**stated), max_steps=FEW_STEPS))


@pytest.mark.parametrize(("m", "n", "curved"), [(200, 400, False), (30, 2000, False), (150, 300, True)])
def test_large_sparse_ones_take_few_steps(m, n, curved):
    stated, optimum = planted(m, m, n, curved)
    found = hc.solve(hc.LP(**stated), max_steps=FEW_STEPS)
    assert_solved(stated, optimum, found)
    assert not found.result.failed.any()


def test_a_large_one_with_a_contradiction_is_infeasible():
    stated, _ = planted(0, 150, 300)
    for limits in (stated["row_lower"], stated["row_upper"]):
        limits[-1] += 1 + abs(limits[-1])
    assert hc.solve(hc.LP(**stated), max_steps=FEW_STEPS).details["status"] == "infeasible"


def test_each_run_of_an_ensemble_gets_there_from_its_own_start():
    stated, optimum = planted(1, 14, 30)
    assert_solved(stated, optimum, hc.solve(hc.LP(**stated), runs=16, spread=3.0, seed=0, max_steps=FEW_STEPS))


def test_real_parts_get_there():
    stated, optimum = planted(2, 30, 60)
    parts = hc.Experiment.from_problem(hc.LP(**stated), max_steps=FEW_STEPS)
    assert_solved(stated, optimum, parts.vary({"realize.rails": 5, "realize.time_unit": "1u"}).solve())


def test_a_solution_that_grows_along_a_chain_of_small_entries():
    """Each variable is at least 30 times the last. Every row and column has a largest entry of 1 as it stands."""
    chain = np.eye(7) - np.eye(7, k=1) / 30
    found = hc.solve(hc.LP(np.ones(7), A_ub=np.vstack([chain[:-1], -np.eye(7)[:1]]), b_ub=[*np.zeros(6), -1]))
    assert found.solution == pytest.approx(30.0 ** np.arange(7), rel=1e-8)


def test_a_few_demands_far_above_the_typical_limit():
    found = hc.solve(hc.LP([1, 1, 1, 2, 3], A_eq=np.eye(4, 5) + np.eye(4, 5, k=4)[::-1], b_eq=[1e-4, 1e-4, 1e-4, 1e6]))
    assert found.solution == pytest.approx([1e-4, 1e-4, 1e-4, 1e6, 0], rel=1e-8)
