import numpy as np
import pytest
from scipy.signal import lfilter
from scipy.special import expit

import hopfield_circuit as hc


def test_delays_on_inputs_hidden_neurons_and_outputs_follow_the_recurrence():
    rng = np.random.default_rng(0)
    A, B, F, W = (rng.normal(size=shape) / 2 for shape in ((2, 4, 3), (3, 4, 4), (2, 4, 2), (2, 4)))
    x, bias, output_bias = rng.normal(size=(5, 12, 3)), rng.normal(size=4), rng.normal(size=2)
    network = hc.Recurrent(x, A, B, W, F, bias, output_bias, "logistic", "tanh")
    padded, h, y = np.pad(x, ((0, 0), (3, 0), (0, 0))), np.zeros((5, 15, 4)), np.zeros((5, 15, 2))
    for k in range(3, 15):
        heard = [(padded, A, k), (h, B, k - 1), (y, F, k - 1)]
        h[:, k] = expit(bias + sum(s[:, t - lag] @ w.T for s, stack, t in heard for lag, w in enumerate(stack)))
        y[:, k] = np.tanh(h[:, k] @ W.T + output_bias)
    np.testing.assert_allclose(network.respond(), y[:, 3:], atol=1e-12)
    np.testing.assert_allclose(hc.solve(network).answers.solution, y[:, -1], atol=1e-12)


def test_a_linear_net_is_a_digital_filter():
    x = np.random.default_rng(1).normal(size=300)
    network = hc.Recurrent(x, [[[1.0]], [[0.5]]], [[[1.5]], [[-0.7]]], transfer="linear")
    np.testing.assert_allclose(network.respond().ravel(), lfilter([1, 0.5], [1, -1.5, 0.7], x), atol=1e-10)


def test_weights_of_the_wrong_shape_are_named():
    with pytest.raises(hc.InputError, match=r"hidden_weights.*\(2, 2\)"):
        hc.Recurrent([1, 2], [[1], [1]], np.eye(3)).encode()
