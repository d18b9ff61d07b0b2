import numpy as np
import pytest
from scipy import sparse

import hopfield_circuit as hc

N = 23


def job(seed=0):
    rng = np.random.default_rng(seed)
    T = sparse.random_array((N, N), density=0.2, rng=rng, data_sampler=rng.standard_normal) * 0.3
    T = hc.Penalty(rng.normal(size=(2, N - 3)), [0.02, -0.01]) + hc.Penalty(np.ones((1, N)), 0.01) + T
    values = {name: rng.uniform(0.5, 1.5, N) for name in ("R", "gain", "swing", "high")}
    curves = rng.choice(["tanh", "clip", "logistic", "sign"], N).tolist()
    circuit = hc.Circuit(T, rng.normal(size=N), transfer=curves, offset=0.1, annealed=rng.random(N) < 0.5, **values)
    settings = {
        "stop": 6.0,
        "clock": 1.0,
        "method": "sequential",
        "gain": hc.Linear(0.5, 2.0),
        "bias": [hc.Drive(hc.Linear(1.0, 0.0), rng.normal(size=N)), hc.Drive(0.3, units=[2, 2, 5])],
        "feedback": hc.Drive(hc.Linear(-0.5, 0.2), rng.random(N)),
        "precision": "double",
        "spread": 0.5,
        "seed": 3,
    }
    return circuit, settings


@pytest.mark.parametrize("noise", [0.0, 0.2])
def test_shared_values_give_what_values_for_each_run_give(noise):
    circuit, settings = job()
    shared = hc.simulate(circuit, runs=32, noise=noise, **settings)
    apart = hc.simulate(circuit, inputs=np.zeros((32, N)), noise=noise, **settings)
    np.testing.assert_allclose(shared.u, apart.u, atol=1e-6)
    assert shared.u.std(axis=0).max() > 1e-6
