import numpy as np
import pytest
from scipy.spatial.distance import cdist

import hopfield_circuit as hc


def test_one_epoch_gives_the_textbook_weights():
    patterns = [[1, 1, 0, 0], [0, 0, 0, 1], [1, 0, 0, 0], [0, 0, 1, 1]]
    training = hc.MapTraining(epochs=1, rate=0.6, radius=0, shuffle=False)
    network = hc.Kohonen(2, patterns, [[0.2, 0.6, 0.5, 0.9], [0.8, 0.4, 0.7, 0.3]], train=training)
    np.testing.assert_allclose(network.trained().weights, [[0.032, 0.096, 0.68, 0.984], [0.968, 0.304, 0.112, 0.048]])
    assert hc.solve(network).answers.solution.tolist() == [1, 0, 1, 0]


@pytest.mark.parametrize("shape", [(7,), (5, 3), (4, 2, 3)])
@pytest.mark.parametrize("neighbourhood", ["gaussian", "box"])
def test_training_is_kohonens_rule(shape, neighbourhood):
    rng = np.random.default_rng(0)
    x, w, places = rng.random((30, 6)), rng.random((np.prod(shape), 6)), np.array(list(np.ndindex(shape)))
    training = hc.MapTraining(1, 0.3, neighbourhood, 1.6, shuffle=False)
    found = hc.Kohonen(shape, x, w, train=training).trained().weights
    for row in x:
        away = abs(places - places[cdist([row], w).argmin()])
        pull = away.max(axis=1) <= 1.6 if neighbourhood == "box" else np.exp(-(away**2).sum(axis=1) / (2 * 1.6**2))
        w = w + 0.3 * pull[:, None] * (row - w)
    np.testing.assert_allclose(found.reshape(w.shape), w, atol=1e-12)


@pytest.mark.parametrize("scale", [1e-6, 1e6])
def test_the_circuit_and_the_direct_search_both_find_the_nearest_unit(scale):
    rng = np.random.default_rng(1)
    network = hc.Kohonen((4, 3, 2), scale * (50 + rng.random((200, 5))), train=hc.MapTraining()).trained()
    distances = cdist(network.inputs, network.weights.reshape(24, 5))
    answers = hc.solve(network, threads=1).answers
    np.testing.assert_array_equal(answers.solution, distances.argmin(axis=1))
    np.testing.assert_array_equal(network.nearest()[0], answers.solution)
    np.testing.assert_allclose(answers.objective, distances.min(axis=1))
    np.testing.assert_array_equal(answers.details["place"] @ [6, 2, 1], answers.solution)


def test_a_chain_orders_itself_along_a_line():
    weights = hc.Kohonen(12, np.random.default_rng(2).random(400), train=hc.MapTraining()).trained().weights
    assert abs(np.sign(np.diff(weights.ravel())).sum()) == 11


def test_the_digits_are_quantised_about_as_well_as_by_k_means():
    x = pytest.importorskip("sklearn.datasets").load_digits().data
    from sklearn.cluster import KMeans

    centres = KMeans(100, n_init=1, random_state=0).fit(x).cluster_centers_
    error = hc.Kohonen((10, 10), x, train=hc.MapTraining()).quantization_error()
    assert error < 1.03 * cdist(x, centres).min(axis=1).mean()


def test_the_u_matrix_is_the_mean_distance_to_the_neighbours():
    np.testing.assert_allclose(hc.Kohonen((2, 2), weights=[0, 1, 3, 7]).u_matrix(), [[2, 3.5], [3.5, 5]])


def test_an_input_halfway_between_two_units_is_a_tie():
    answers = hc.solve(hc.Kohonen(3, [[0.5], [2.9]], [[0], [1], [3]])).answers
    assert answers.details["status"].tolist() == ["tie", "won"]
