import numpy as np
import pytest
from scipy.signal import lfilter
from scipy.spatial.distance import cdist

import hopfield_circuit as hc


def gaussians(centres, widths):
    return np.array([np.exp(-(((np.arange(100) - centre) / width) ** 2)) for centre in centres for width in widths])


def test_planted_pulses_are_found_at_20_db_at_any_scale():
    pulses, found = gaussians(range(5, 100, 5), (2.5, 5, 10)), 0
    for seed in range(20):
        rng, scale = np.random.default_rng(seed), 10.0 ** (6 * (seed % 3 - 1))
        planted = np.isin(np.arange(len(pulses)), rng.choice(len(pulses), 5, replace=False))
        signal = planted @ pulses
        signal += rng.normal(size=100) * np.sqrt(np.mean(signal**2)) / 10
        solution = hc.solve(hc.Decomposition(scale * signal, scale * pulses), runs=32, seed=seed, threads=1)
        found += (solution.solution == planted).all()
    assert found >= 19


def test_decomposition_agrees_with_brute_force_on_pure_noise():
    pulses, signal = gaussians(range(20, 80, 10), (8, 16)), 1 + np.random.default_rng(0).normal(size=100)
    every = (np.arange(4096)[:, None] >> np.arange(12)) & 1
    solution = hc.solve(hc.Decomposition(signal, centres=range(20, 80, 10), widths=(8, 16)), seed=0)
    assert solution.objective == pytest.approx(((every @ pulses - signal) ** 2).sum(axis=1).min())


@pytest.mark.parametrize("poles", [(0.5, -0.3), (0.95, 0.9, 0.8), (0.99, 0.98, 0.95, 0.9)])
@pytest.mark.parametrize("scale", [1e-6, 1, 1e6])
def test_identification_agrees_with_least_squares(poles, scale):
    rng, n = np.random.default_rng(0), len(poles)
    x = rng.normal(size=500)
    y = scale * (lfilter([0, 1, 0.5], np.poly(poles), x) + 0.01 * rng.normal(size=500))
    past = np.array([[*y[k - n : k][::-1], x[k - 1], x[k - 2]] for k in range(n, 500)])
    sizes = np.linalg.norm(past, axis=0)
    wanted = np.linalg.lstsq(past / sizes, y[n:])[0] / sizes
    solution = hc.solve(hc.Identification(x, y, poles=n, input_terms=2))
    np.testing.assert_allclose(solution.solution, wanted, rtol=1e-6)
    assert solution.objective == pytest.approx(np.mean((past @ wanted - y[n:]) ** 2), rel=1e-6, abs=0)


def test_a_state_space_model_is_identified_exactly():
    rng = np.random.default_rng(1)
    A, B, c, x = rng.normal(size=(3, 3)) / 3, rng.normal(size=(3, 2)), rng.normal(size=3), rng.normal(size=(60, 2))
    states = np.zeros((60, 3))
    for k in range(59):
        states[k + 1] = A @ states[k] + B @ x[k] + c
    details = hc.solve(hc.Identification(x, states, constant=True)).details
    for found, wanted in ((details["a"][0], A), (details["b"][0], B), (details["constant"], c)):
        np.testing.assert_allclose(found, wanted, atol=1e-9)


def test_records_that_do_not_determine_the_model_are_refused():
    with pytest.raises(hc.InputError, match="richer input"):
        hc.Identification(np.ones(50), np.random.default_rng(0).normal(size=50), input_terms=2).encode()


def test_records_are_read_by_their_columns_names(tmp_path):
    (path := tmp_path / "r.csv").write_text("time,Y,u\n0,1,2\n1,3,4\n")
    assert [record.ravel().tolist() for record in hc.Identification.read(path).records] == [[2, 4], [1, 3]]
    path.write_text("time,level\n0,1\n1,3\n")
    with pytest.raises(hc.InputError, match="which column"):
        hc.Identification.read(path)


def scene_of(seed, missing=0, noise=0.0):
    rng = np.random.default_rng(seed)
    model, angle = rng.random((12, 2)), rng.uniform(-180, 180)
    cos, sin = np.cos(np.radians(angle)), np.sin(np.radians(angle))
    points = np.vstack([model[missing:] + noise * rng.normal(size=(12 - missing, 2)), rng.random((8, 2))])
    order = rng.permutation(len(points))
    wanted = [*[-1] * missing, *np.argsort(order)[: 12 - missing]]
    return model, points[order] @ [[cos, sin], [-sin, cos]] + [3, -2], wanted, angle


def test_a_rotated_and_shifted_model_is_found_among_clutter():
    found = 0
    for seed in range(20):
        model, scene, wanted, angle = scene_of(seed)
        solution = hc.solve(hc.Recognition(model, scene), runs=16, seed=seed, threads=1)
        pose = [solution.details["angle"], *solution.details["shift"]]
        found += np.array_equal(solution.solution, wanted) and np.allclose(pose, [angle, 3, -2])
    assert found >= 19


def test_missing_points_stay_unmatched_in_a_graph_of_relations():
    model, scene, wanted, _ = scene_of(1, missing=3, noise=0.002)
    problem = hc.Recognition(cdist(model, model), cdist(scene, scene), relations=True, tolerance=0.015)
    assert hc.solve(problem, seed=0).solution.tolist() == wanted


def test_types_tell_the_corners_of_a_square_apart():
    square = [[0, 0], [1, 0], [1, 1], [0, 1]]
    problem = hc.Recognition(square, square, model_types=[1, 2, 3, 3], scene_types=[3, 1, 2, 3])
    assert hc.solve(problem, seed=0).solution.tolist() == [1, 2, 3, 0]


def test_an_absent_model_is_not_found():
    solution = hc.solve(hc.Recognition(scene_of(2)[0], scene_of(3)[1]), seed=0)
    assert solution.solution is None
    assert solution.details["status"] == "not found"


def random_dots(seed):
    """Three layers, the true disparities, and which pixels the right image shows."""
    rng, (rows, columns) = np.random.default_rng(seed), np.indices((60, 100))
    left, right, truth, owner = np.zeros((4, 60, 90), int)
    for shift, area in ((2, rows >= 0), (5, np.hypot(rows - 30, columns - 45) < 24), (8, abs(columns - 45) < 8)):
        dots, here, there = rng.integers(0, 2, rows.shape), area[:, :90], area[:, shift : 90 + shift]
        left[here], truth[here] = dots[:, :90][here], shift
        right[there], owner[there] = dots[:, shift : 90 + shift][there], shift
    match = np.arange(90) - truth
    seen = (match >= 0) & (np.take_along_axis(owner, np.maximum(match, 0), axis=1) == truth)
    return left + 0.1 * rng.normal(size=left.shape), right, truth, seen


@pytest.mark.parametrize("seed", range(3))
def test_random_dots_give_their_depth_far_better_than_the_matching_costs_alone(seed):
    left, right, truth, seen = random_dots(seed)
    problem = hc.Stereo(255 * left, 255 * right, disparities=10, lowest=1)
    wrong = (hc.solve(problem, seed=0, threads=1).solution != truth)[seen].mean()
    assert wrong < min(0.05, 0.6 * (problem.costs.argmin(axis=2) + 1 != truth)[seen].mean())


def test_the_stereo_objective_is_the_stated_energy_and_the_coupling_is_not_written_out():
    left, right, _, _ = random_dots(0)
    problem = hc.Stereo(left[:20, :30], right[:20, :30], disparities=4)
    solution = hc.solve(problem, seed=0)
    stated = problem.energy().encode().decoder(solution.result.v)
    assert solution.objective == pytest.approx(stated.objective[0])
    assert all(isinstance(term, hc.Kronecker) for term in solution.encoding.circuit.coupling.terms)


def test_images_of_different_sizes_are_refused():
    with pytest.raises(hc.InputError, match="Match them"):
        hc.Stereo(np.ones((20, 30)), np.ones((20, 31))).encode()
