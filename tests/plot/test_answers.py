"""Answers are drawn by the shape of their problem, whatever it is called."""

import numpy as np
import pytest
from matplotlib.colors import to_rgba

import hopfield_circuit as hc
from hopfield_circuit.plot.programs import feasible
from hopfield_circuit.plot.style import COLORS

RING = np.array([[k, (k + 1) % 6] for k in range(6)])


def picture(problem):
    solution = hc.solve(problem, runs=16, seed=1)
    return solution, hc.plot.answer(solution).axes[0]


def test_every_edge_of_an_even_ring_is_drawn_as_cut():
    _, ax = picture(hc.MaxCut(edges=RING))
    edges, nodes = ax.collections
    assert edges.get_colors().tolist() == [list(to_rgba(COLORS[1]))] * 6
    assert (nodes.get_facecolors()[RING[:, 0]] != nodes.get_facecolors()[RING[:, 1]]).any(axis=1).all()


def test_a_dense_cut_is_its_matrix_sorted_by_side():
    sides = np.arange(30) % 2
    _, ax = picture(hc.MaxCut((sides[:, None] != sides) * 1.0))
    np.testing.assert_array_equal(ax.images[0].get_array()[..., 3], np.kron([[0, 1], [1, 0]], np.ones((15, 15))))


@pytest.mark.parametrize("stated_as", ["constraints", "products"])
def test_a_colouring_is_its_graph(stated_as):
    paint = hc.Binary((3, 6), "paint")
    a, b, one = paint[:, RING[:, 0]], paint[:, RING[:, 1]], paint.sum(axis=0) == 1
    given = (0, [one, a + b <= 1]) if stated_as == "constraints" else ((a * b).sum(), one)
    _, ax = picture(hc.minimize(*given, steps=300))
    edges, nodes = ax.collections
    assert len(edges.get_segments()) == 6
    assert (nodes.get_facecolors()[RING[:, 0]] != nodes.get_facecolors()[RING[:, 1]]).any(axis=1).all()


def test_queens_stand_where_none_attacks_another():
    q = hc.Binary((5, 5), "q")
    slants = [side.diagonal(k).sum() <= 1 for side in (q, q[::-1]) for k in range(-3, 4)]
    _, ax = picture(hc.minimize(0, [q.sum(axis=0) == 1, q.sum(axis=1) == 1, *slants], steps=500))
    x, y = np.transpose([text.get_position() for text in ax.texts if text.get_text() == "♛"])
    assert all(len(set(line)) == 5 for line in (x, y, x + y, x - y))


def test_an_assignment_frames_its_cheapest_cells():
    x, costs = hc.Binary((3, 3)), np.array([[5, 1, 5], [5, 5, 2], [3, 5, 5]])
    _, ax = picture(hc.minimize((costs * x).sum(), [x.sum(axis=0) == 1, x.sum(axis=1) == 1], steps=300))
    assert sorted(text.get_text() for text in ax.texts if text.get_fontweight() == "bold") == ["1", "2", "3"]


def test_a_knapsack_is_filled_in_the_weights_that_were_stated():
    x = hc.Binary(4)
    _, ax = picture(hc.maximize(np.array([6, 10, 12, 1]) @ x, np.array([10, 20, 30, 40]) @ x <= 55, steps=300))
    bar = ax.child_axes[1]
    assert [patch.get_width() for patch in bar.patches] == [20, 30]
    assert bar.get_title("left") == "weight 50 of at most 55"


def test_a_latin_square_shows_its_digits():
    s = hc.Binary((3, 3, 3))
    _, ax = picture(hc.minimize(0, [s.sum(axis=k) == 1 for k in range(3)], steps=300))
    digits = np.array([int(text.get_text()) for text in ax.texts]).reshape(3, 3)
    assert (range(3) == np.sort(digits, 0).T).all() and (np.sort(digits, 1) == range(3)).all()


def test_a_program_s_path_runs_from_the_origin_to_its_best_corner():
    solution = hc.solve(hc.LP([-3, -2], A_ub=[[1, 1], [1, 0]], b_ub=[40, 30]))
    figure = hc.plot.summary(solution)
    ax = figure.axes[-1]
    assert {*map(tuple, ax.patches[0].get_xy().round(6))} == {(0, 0), (30, 0), (30, 10), (0, 40)}
    path = max(ax.lines, key=lambda line: len(line.get_xydata())).get_xydata()
    np.testing.assert_allclose(path[[0, -1]], [[0, 0], [30, 10]], atol=1e-2)
    assert figure.axes[0].get_xlim()[1] < 1e4


def test_an_infeasible_region_is_empty():
    assert not len(feasible(np.array([[1.0, 1], [-1, -1]]), np.array([1.0, -3]), np.full(2, -9.0), np.full(2, 9.0)))


def test_the_clause_that_must_be_false_is_marked():
    _, ax = picture(hc.SAT([[1, 2], [-1], [-2]], weights=[9, 2, 3], steps=50))
    assert [patch.get_x() for patch in ax.patches] == [1.5]
    assert ax.get_title() == "1 of 3 clauses are false; they weigh 2"


def test_runs_that_all_agree_get_no_histogram():
    figure = hc.plot.summary(hc.solve(hc.MaxCut(edges=RING), runs=8, seed=1))
    assert "runs" not in [ax.get_ylabel() for ax in figure.axes]
