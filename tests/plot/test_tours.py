import numpy as np
import pytest
from PIL import Image
from scipy.spatial.distance import cdist

import hopfield_circuit as hc

BOX = np.array([[0, 0], [3, 4], [3, 0], [0, 4.0]])


def solve(problem, **settings):
    return hc.solve(problem, runs=16, seed=0, threads=1, effort=0.1, **settings)


def drawn_sides(figure):
    return np.linalg.norm(np.diff(figure.axes[0].lines[-1].get_xydata(), axis=0), axis=1)


def test_the_tour_goes_round_the_box_under_the_cities_names():
    figure = hc.plot.answer(solve(hc.TSP(BOX, names=("$a$", "b", "c", "d"))))
    assert drawn_sides(figure).sum() == pytest.approx(14)
    assert figure.axes[0].texts[0].get_text() == r"\$a\$"


def test_cities_without_coordinates_are_placed_by_their_distances():
    sides = drawn_sides(hc.plot.tour(solve(hc.TSP(distances=cdist(BOX, BOX)))))
    assert np.sort(sides) / sides.sum() == pytest.approx(np.array([3, 3, 4, 4]) / 14)


def test_the_grid_shows_the_outputs():
    solution = solve(hc.TSP(BOX))
    shown = hc.plot.tour_grid(solution, run=3).axes[0].images[0].get_array()
    assert np.array_equal(shown, solution.result.v[3].reshape(4, 4))


def test_animations(tmp_path):
    solution = solve(hc.TSP(BOX), record=3)
    for name in ("forming.gif", "forming.html"):
        hc.plot.animate_tour(solution, tmp_path / name, fps=1)
    assert Image.open(tmp_path / "forming.gif").n_frames == 3
    assert (tmp_path / "forming.html").read_text(encoding="utf-8").count("data:image/png") == 4


def test_an_animation_needs_a_recording(tmp_path):
    with pytest.raises(hc.InputError, match="record=60"):
        hc.plot.animate_tour(solve(hc.TSP(BOX)), tmp_path / "forming.gif")
