from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import hopfield_circuit as hc

BITS = np.array(list(product((0, 1), repeat=10)))
SPINS = 2 * BITS - 1
OPTIONS = [{}, {"anneal": "overshoot"}, {"circuit": "continuous"}]


@pytest.mark.parametrize("options", OPTIONS)
@settings(max_examples=6)
@given(seed=st.integers(0, 10**6), scale=st.sampled_from([1, 1e-6, 1e6]))
def test_each_form_reaches_the_brute_force_optimum_at_any_scale(options, seed, scale):
    rng = np.random.default_rng(seed)
    M, h = scale * rng.normal(size=(10, 10)), scale * rng.normal(size=10)
    W = np.triu(M, 1)
    for problem, states, values, best in (
        (hc.QUBO(M, scale, **options), BITS, ((BITS @ M) * BITS).sum(axis=1) + scale, min),
        (hc.QUBO(sparse.coo_array(M), sense="max", **options), BITS, ((BITS @ M) * BITS).sum(axis=1), max),
        (hc.Ising(h, M, **options), SPINS, SPINS @ h + ((SPINS @ M) * SPINS).sum(axis=1), min),
        (hc.MaxCut(W, **options), BITS, (W * (BITS[:, :, None] != BITS[:, None])).sum(axis=(1, 2)), max),
    ):
        found = hc.solve(problem, seed=seed)
        assert found.objective == pytest.approx(best(values), rel=1e-9, abs=0)
        assert values[(states == found.solution).all(axis=1)] == pytest.approx(found.objective, rel=1e-9, abs=0)
        assert found.encoding.parameters["circuit"] == options.get("circuit", "clocked")


def test_a_planted_cut_of_a_large_graph_is_found_and_no_run_can_gain_by_one_move():
    rng = np.random.default_rng(0)
    side, edges = rng.integers(0, 2, 2000), rng.integers(0, 2000, (12_000, 2))
    across = side[edges[:, 0]] != side[edges[:, 1]]
    problem = hc.MaxCut(edges=edges[across | (rng.random(len(edges)) < 0.1)], nodes=2003, steps=300)
    found = hc.solve(problem, runs=32, seed=0)
    spins = 2.0 * found.answers.solution - 1
    assert found.encoding.parameters["anneal"] == "overshoot"
    assert found.objective >= across.sum()
    assert (found.result.status == "settled").all()
    assert (spins * (spins @ problem.graph()) <= 0).all()


@pytest.mark.parametrize("options", OPTIONS)
def test_degenerate_problems(options):
    for problem, best in (
        (hc.MaxCut(edges=[], nodes=3, **options), 0),
        (hc.MaxCut(edges=[(0, 0, 5), (0, 1, 1), (1, 0, 2)], **options), 3),
        (hc.MaxCut(-np.ones((4, 4)), **options), 0),
        (hc.QUBO([[-2]], **options), -2),
        (hc.QUBO(np.zeros((3, 3)), **options), 0),
        (hc.Ising([1, -1e-4, 0], **options), -1.0001),
    ):
        assert hc.solve(problem, runs=32, seed=0).objective == pytest.approx(best, rel=1e-9)


def test_effort_scales_the_run():
    problem = hc.MaxCut(edges=[(0, 1)])
    assert problem.encode(10).settings.stop == 10 * problem.encode().settings.stop


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: hc.MaxCut([[0, 1], [2, 0]]), "not symmetric"),
        (lambda: hc.MaxCut(), "give the graph once"),
        (lambda: hc.MaxCut(edges=[(0, 3)], nodes=3), "from 0 to 2"),
        (lambda: hc.MaxCut(edges=[(0, 1e12)]), "over the limit"),
        (lambda: hc.QUBO([[1, 2, 3]]), "square"),
        (lambda: hc.QUBO([[np.inf]]), "infinity"),
        (lambda: hc.QUBO([[1]], circuit="clockd"), 'Did you mean "clocked"'),
        (lambda: hc.Ising([1, 2], np.eye(3)), "Give 3 numbers"),
    ],
)
def test_bad_problems_are_refused(make, message):
    with pytest.raises(hc.InputError, match=message):
        make().encode()


def test_more_effort_finds_the_best_cut_of_a_toroidal_grid_more_often():
    rng, (length, width) = np.random.default_rng(0), (150, 4)
    along, around = rng.choice([-1, 1], (2, length, width))
    nodes = np.arange(length * width).reshape(length, width)
    edges = [(nodes, np.roll(nodes, -1, axis), weights) for axis, weights in enumerate((along, around))]
    problem = hc.MaxCut(edges=np.hstack([np.reshape(each, (3, -1)) for each in edges]).T)

    # The optimum, by dynamic programming over the states of each ring of four nodes.
    rings = (np.arange(2**width)[:, None] >> np.arange(width)) & 1
    best = np.where(np.eye(len(rings)), 0.0, -np.inf)
    for k in range(length):
        cut = ((rings != np.roll(rings, -1, 1)) @ around[k])[:, None] + (rings[:, None] != rings) @ along[k]
        best = (best[:, :, None] + cut).max(axis=1)

    cuts = (hc.solve(problem, effort=effort, runs=128, seed=0, threads=1).objectives for effort in (0.5, 8))
    short, long = (np.mean(each == best.diagonal().max()) for each in cuts)
    assert long > short + 0.2
