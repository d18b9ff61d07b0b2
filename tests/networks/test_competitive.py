"""The clocked values are those of the worked examples in the textbooks."""

from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.integrate import solve_ivp
from scipy.ndimage import correlate

import hopfield_circuit as hc

CONTESTS = [hc.MaxNet, partial(hc.MaxNet, circuit="clocked"), hc.WinnerTakeAll]
HAT = [0, 0.5, 0.8, 1, 0.8, 0.5, 0]
EXEMPLARS = [[1, -1, -1, -1], [-1, -1, -1, 1]]


def test_maxnet_takes_the_textbook_steps():
    solution = hc.solve(hc.MaxNet([0.2, 0.4, 0.6, 0.8], inhibition=0.2, circuit="clocked"), record=True)
    assert solution.result.trace.v[0, 1] == pytest.approx([0, 0.08, 0.32, 0.56])
    assert solution.result.trace.v[0, 5] == pytest.approx([0, 0, 0, 0.42086], abs=5e-6)
    assert solution.solution == 3


@pytest.mark.parametrize(
    ("steps", "wanted"), [(1, [0, 0.38, 1.06, 1.16, 1.06, 0.38, 0]), (2, [0, 0.4, 1.136, 1.664, 1.136, 0.4, 0])]
)
def test_the_mexican_hat_takes_the_textbook_steps(steps, wanted):
    assert hc.solve(hc.MexicanHat(HAT, circuit="clocked", steps=steps)).solution == pytest.approx(wanted)


def test_a_continuous_mexican_hat_on_a_grid_agrees_with_scipy():
    start, kernel = np.random.default_rng(0).random((6, 9)), np.pad(np.full((3, 3), 0.3), 1, constant_values=-0.1)

    def slope(_, u):
        return correlate(np.clip(u, 0, 2).reshape(6, 9), kernel, mode="constant").ravel() - u

    wanted = np.clip(solve_ivp(slope, (0, 4), start.ravel(), rtol=1e-10, atol=1e-12).y[:, -1], 0, 2)
    found = hc.solve(hc.MexicanHat(start, 0.3, 0.1, shape=(6, 9), steps=4)).solution
    np.testing.assert_allclose(found, wanted.reshape(6, 9), atol=1e-3)


def test_the_hamming_net_gives_the_textbook_scores_and_end():
    result = hc.solve(hc.Hamming(EXEMPLARS, [1, 1, -1, -1], inhibition=0.2, circuit="clocked")).result
    assert [result.nodes[name][0] for name in ("s1", "s2", "y1", "y2")] == pytest.approx([3, 1, 2.72, 0])


@pytest.mark.parametrize("circuit", ["continuous", "clocked"])
def test_the_hamming_net_finds_the_nearest_exemplar_or_a_tie(circuit):
    rng = np.random.default_rng(1)
    exemplars, x = rng.integers(0, 2, (12, 40)), rng.integers(0, 2, (60, 40))
    distances = (x[:, None] != exemplars).sum(axis=2)
    tied = (distances == distances.min(axis=1, keepdims=True)).sum(axis=1) > 1
    answers = hc.solve(hc.Hamming(exemplars, x, circuit=circuit), threads=1).answers
    assert 0 < tied.sum() < 60
    np.testing.assert_array_equal(answers.solution, np.where(tied, -1, distances.argmin(axis=1)))
    np.testing.assert_array_equal(answers.details["status"], np.where(tied, "tie", "won"))


@pytest.mark.parametrize("contest", CONTESTS)
@settings(max_examples=25, deadline=None)
@given(st.integers(2, 40), st.integers(-9, 9), st.integers(1, 8), st.integers(0, 999))
def test_the_largest_wins_at_any_scale_and_by_a_hair(contest, n, power, closeness, seed):
    x = np.random.default_rng(seed).random((3, n))
    x[0, seed % n] = x[0].max() + 10.0**-closeness
    x[1] = 1 + x[1] * 1e-3
    answers = hc.solve(contest(x * 10.0**power), threads=1).answers
    np.testing.assert_array_equal(answers.solution, x.argmax(axis=1))


@pytest.mark.parametrize("contest", CONTESTS)
def test_a_tie_is_reported_and_the_circuit_favours_neither(contest):
    answers = hc.solve(contest([[0.7, 0.1, 0.7, 0.3], [0, 0, 0, 0], [2, 2, 2, 2], [0.7, 0.1, 0.6, 0.6]])).answers
    assert answers.details["status"].tolist() == ["tie", "tie", "tie", "won"]
    assert answers.solution.tolist() == [-1, -1, -1, 0]
    np.testing.assert_array_equal(answers.details["outputs"][:3, 0], answers.details["outputs"][:3, 2])


@pytest.mark.parametrize(("n", "k"), [(5, 5), (9, 4), (60, 1), (60, 59), (200, 20)])
def test_the_k_largest_win(n, k):
    x = np.random.default_rng(n).normal(size=(8, n)) * 1e3 - 1e4
    found = hc.solve(hc.WinnerTakeAll(x, k), threads=1).answers.solution
    np.testing.assert_array_equal(found.reshape(8, k), np.sort(np.argsort(-x)[:, :k]))


def test_only_a_tie_at_the_cut_matters_to_k_winners():
    assert hc.solve(hc.WinnerTakeAll([[3, 3, 1, 0], [3, 1, 1, 0]], 2)).answers.solution.tolist() == [[0, 1], [-1, -1]]


def test_a_run_that_is_cut_short_is_undecided():
    assert hc.solve(hc.MaxNet([0.7, 0.8], circuit="clocked", steps=1)).details["status"] == "undecided"


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: hc.MaxNet([-1, 2]), "winner-take-all"),
        (lambda: hc.WinnerTakeAll([1, 2], 3), "2 or fewer"),
        (lambda: hc.Hamming(EXEMPLARS, [1, 1, -1]), "4 numbers"),
        (lambda: hc.Hamming(EXEMPLARS, [1, 0, -1, 1]), "two values"),
        (lambda: hc.MexicanHat(HAT, inner_radius=3), "outer_radius"),
    ],
)
def test_mistakes_are_named(make, message):
    with pytest.raises(hc.InputError, match=message):
        make().encode()
