import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.optimize import Bounds, linprog

import hopfield_circuit as hc

QUADRILATERAL = {
    "c": [-1, -1],
    "A_ub": [[5 / 12, -1], [5 / 2, 1], [-1, 0], [0, 1]],
    "b_ub": [35 / 12, 35 / 2, 5, 5],
    "bounds": (None, None),
}
BOUNDS = [(0, None), (None, None), (0, 10), (-2, None), (None, 8)]


def random_program(seed):
    """Small whole numbers make many of these degenerate. About a third are infeasible or unbounded."""
    rng = np.random.default_rng(seed)
    n, m = rng.integers(1, 15, 2)
    A, E, x = rng.integers(-3, 4, (m, n)), rng.integers(-3, 4, (1 + n // 3, n)), rng.integers(0, 3, n)
    E = np.vstack([E, 2 * E[0]])
    b = A @ x + rng.integers(-2 * (seed % 3 == 0), 2, m)
    bounds = [BOUNDS[k] for k in rng.integers(0, 5, n)]
    return {"c": rng.integers(-3, 4, n), "A_ub": A, "b_ub": b, "A_eq": E, "b_eq": E @ x, "bounds": bounds}


@settings(max_examples=80)
@given(st.integers(0, 10**6), st.sampled_from([1, 1e-6, 1e6]), st.sampled_from([1, 1e-6, 1e6]))
def test_linear_programs_agree_with_highs_at_any_scale(seed, cost_scale, row_scale):
    stated = random_program(seed)
    expected = linprog(**stated, options={"presolve": False})
    rows = {name: stated[name] * row_scale for name in ("A_ub", "b_ub", "A_eq", "b_eq")}
    found = hc.solve(hc.LP(**stated | rows | {"c": stated["c"] * cost_scale}))
    assert found.details["status"] == {0: "optimal", 2: "infeasible", 3: "unbounded"}[expected.status]
    if expected.status == 0:
        assert found.objective / cost_scale == pytest.approx(expected.fun, rel=1e-7, abs=1e-7)
        assert (stated["A_ub"] @ found.solution <= stated["b_ub"] + 1e-7).all()
    else:
        assert found.solution is None


@given(st.integers(0, 10**6))
def test_quadratic_programs_reach_a_planted_optimum(seed):
    rng = np.random.default_rng(seed)
    F, A, x = rng.normal(size=(rng.integers(1, 9), 8)), rng.normal(size=(10, 8)), rng.normal(size=8)
    y = rng.random(10) * (rng.random(10) < 0.5)
    c, b = -F.T @ F @ x - A.T @ y, A @ x + (y == 0) * rng.integers(0, 2, 10)
    found = hc.solve(hc.LP(c, sparse.csr_array(A), b, bounds=Bounds(), Q=F.T @ F))
    assert found.objective == pytest.approx(c @ x + (F @ x) @ (F @ x) / 2, rel=1e-7, abs=1e-7)


@given(st.integers(0, 10**6))
def test_a_repeated_equality_with_another_limit_is_infeasible(seed):
    rng = np.random.default_rng(seed)
    E, x = rng.normal(size=(3, 7)), rng.random(7)
    stated = hc.LP(rng.normal(size=7), A_eq=np.vstack([E, 2 * E[0]]), b_eq=[*(E @ x), 2 * E[0] @ x + 1])
    assert hc.solve(stated).details["status"] == "infeasible"


def test_a_quadratic_program_can_be_unbounded_along_a_flat_direction():
    assert hc.solve(hc.LP([-1, 0], Q=[[1, -1], [-1, 1]])).details["status"] == "unbounded"


@pytest.mark.parametrize(("sense", "sign"), [("min", 1), ("max", -1)])
def test_duals_are_the_objectives_rates_of_change(sense, sign):
    expected = linprog(**QUADRILATERAL)
    found = hc.solve(hc.LP(**QUADRILATERAL | {"c": [-sign, -sign]}, sense=sense, offset=2))
    np.testing.assert_allclose(found.solution, [5, 5])
    np.testing.assert_allclose(found.details["duals"], sign * expected.ineqlin.marginals, atol=1e-9)
    assert found.objective == pytest.approx(2 - 10 * sign)
    assert found.details["primal_residual"] < 1e-9


def test_the_classic_circuits_error_falls_with_its_gain():
    runs = [hc.solve(hc.LP(**QUADRILATERAL, circuit="tank-hopfield", gain=gain)) for gain in (1e3, 1e5)]
    errors = [abs(run.solution - 5).max() for run in runs]
    assert errors[0] / errors[1] == pytest.approx(100, rel=0.05)
    assert runs[1].details["status"] == "approximate"


@pytest.mark.parametrize("circuit", ["multiplier", "tank-hopfield"])
@pytest.mark.parametrize(
    ("stated", "status"),
    [
        ({"c": [1, 1], "A_ub": [[1, 1]], "b_ub": [-1]}, "infeasible"),
        ({"c": [-1, -1], "A_ub": [[1, -1], [-1, 1]], "b_ub": [-1, -1]}, "infeasible"),  # its dual is too
        ({"c": [-1, 0], "A_ub": [[1, -1]], "b_ub": [1]}, "unbounded"),
        ({"c": [-1]}, "unbounded"),
    ],
)
def test_both_circuits_report_problems_with_no_optimum(circuit, stated, status):
    assert hc.solve(hc.LP(**stated, circuit=circuit)).details["status"] == status


def test_no_constraints_no_costs_and_loose_limits():
    assert hc.solve(hc.LP([1, -2], bounds=(-1, 3))).solution.tolist() == pytest.approx([-1, 3])
    assert hc.solve(hc.LP([0, 0], A_eq=[[1, 1]], b_eq=[1])).solution.sum() == pytest.approx(1)
    assert hc.solve(hc.LP(**QUADRILATERAL | {"bounds": (-1e12, 1e12)})).objective == pytest.approx(-10)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"integrality": [0, 1]}, "integer"),
        ({"Q": [[1, 2], [2, 1]]}, "not convex"),
        ({"Q": np.eye(2), "sense": "max"}, "not concave"),
        ({"b_ub": None}, "go together"),
        ({"b_ub": [1, 2]}, "Give 4 numbers"),
        ({"A_ub": np.ones((4, 3))}, "2 columns"),
        ({"c": [1, np.nan]}, "NaN"),
        ({"bounds": (2, 1)}, "infeasible"),
        ({"gain": 10}, "only the"),
    ],
)
def test_bad_programs_are_refused(change, message):
    with pytest.raises(hc.InputError, match=message):
        hc.LP(**QUADRILATERAL | change)
