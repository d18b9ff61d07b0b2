import unittest

import pytest

import hopfield_circuit as hc

dimod = pytest.importorskip("dimod")
testing = pytest.importorskip("dimod.testing")


@testing.load_sampler_bqm_tests(hc.HopfieldSampler)
class TestDimodsOwnChecks(unittest.TestCase):
    def test_api(self):
        testing.assert_sampler_api(hc.HopfieldSampler())


@pytest.mark.parametrize("vartype", ["SPIN", "BINARY"])
def test_it_finds_the_ground_state_of_a_labelled_model(vartype):
    model = dimod.generators.gnp_random_bqm(list("jihgfedcba"), 0.6, vartype, random_state=1)
    for k, label in enumerate(model.variables):
        model.add_linear(label, -0.3 * k)
    samples = hc.HopfieldSampler().sample(model, num_reads=48, seed=5)
    assert samples.first.sample == dimod.ExactSolver().sample(model).first.sample
    assert (len(samples), samples.info["circuit"], samples.info["seed"]) == (48, "clocked", 5)
