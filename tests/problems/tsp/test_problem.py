import itertools
import pickle
from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import Bounds, LinearConstraint, milp
from scipy.sparse.csgraph import connected_components, shortest_path
from scipy.spatial.distance import cdist

import hopfield_circuit as hc
from hopfield_circuit.problems.tsp import TourDecoder

TEN = Path(__file__).parents[3] / "netlists" / "tsp10.yaml"


def solve(runs=16, **instance):
    return hc.solve(hc.TSP(**instance), runs=runs, seed=0, threads=1)


def length(distances, tour):
    return sum(distances[a, b] for a, b in zip(tour, np.roll(tour, -1), strict=True) if a != b)


def brute_force(distances):
    return min(length(distances, (0, *rest)) for rest in itertools.permutations(range(1, len(distances))))


def optimum(distances):
    """By HiGHS: an assignment problem, to which each short loop is added as a cut."""
    n = len(distances)
    rules = [LinearConstraint(np.vstack([np.kron(np.eye(n), np.ones(n)), np.kron(np.ones(n), np.eye(n))]), 1, 1)]
    while True:
        best = milp(distances.ravel(), constraints=rules, integrality=1, bounds=Bounds(0, 1 - np.eye(n).ravel()))
        loops, loop = connected_components(best.x.reshape(n, n) > 0.5)
        if loops == 1:
            return best.fun
        rules += [LinearConstraint(np.outer(loop == k, loop != k).ravel(), 1, np.inf) for k in range(loops)]


def cities(n, seed=0):
    return np.random.default_rng(seed).random((n, 2))


def test_the_ten_cities_are_almost_always_solved():
    solution = hc.solve(hc.load(TEN).problem, runs=128, seed=0, threads=1)
    assert solution.valid_rate == 1
    assert np.mean(solution.objectives < 2.690672) >= 0.95
    assert solution.solution.tolist() in ([1, 3, 2, 10, 9, 8, 7, 6, 5, 4], [1, 4, 5, 6, 7, 8, 9, 10, 2, 3])


@pytest.mark.parametrize("n", [4, 5])
def test_a_few_cities_are_almost_always_solved(n):
    for points in (cities(n, seed) for seed in range(12)):
        lengths = solve(32, coordinates=points).objectives
        assert np.mean(lengths < brute_force(cdist(points, points)) + 1e-9) >= 0.9


def test_a_tour_of_many_cities_is_short():
    distances = cdist(cities(40), cities(40))
    assert solve(8, distances=distances).objectives.mean() < 1.04 * optimum(distances)


def test_the_original_circuit_seldom_gives_a_tour():
    assert 0.08 < solve(128, coordinates=hc.load(TEN).problem.coordinates, circuit="original").valid_rate < 0.3


def test_the_original_coupling_is_the_published_one():
    distances = cdist(*[np.array([[0, 0], [1, 0], [0.3, 0.4], [0.6, 0.9], [0.1, 0.8]])] * 2)
    circuit = hc.TSP(distances=distances, circuit="original").encode().circuit
    T = circuit.T.toarray().reshape(5, 5, 5, 5)
    for x, i, y, j in np.ndindex(T.shape):
        lines = (x == y and i != j) + (i == j and x != y)
        assert T[x, i, y, j] == pytest.approx(-500 * lines - 200 - 500 * distances[x, y] * ((i - j) % 5 in (1, 4)))
    assert (circuit.I == 200 * 7.5).all()


@pytest.mark.parametrize("kind", ["uniform", "clustered", "asymmetric"])
def test_tours_are_valid_and_short(kind):
    rng = np.random.default_rng(1)
    points = cities(5)[rng.integers(5, size=24)] + rng.normal(0, 0.02, (24, 2)) if kind == "clustered" else cities(24)
    distances = cdist(points, points)
    if kind == "asymmetric":
        distances = shortest_path(distances * rng.uniform(1, 2, distances.shape))
    solution, best = solve(distances=distances), optimum(distances)
    assert solution.valid_rate == 1
    assert sorted(solution.solution) == list(range(1, 25))
    assert solution.objective == pytest.approx(length(distances, solution.solution - 1))
    assert solution.objective < 1.02 * best
    assert solution.objectives.mean() < 1.06 * best


@pytest.mark.parametrize("n", [2, 3, 4])
@pytest.mark.parametrize("kind", ["symmetric", "asymmetric", "negative", "zero"])
def test_the_stable_corners_are_exactly_the_tours(n, kind):
    raw = np.random.default_rng(n).random((n, n)) ** 4
    distances = {"symmetric": raw + raw.T, "asymmetric": raw, "negative": raw - 5, "zero": 0 * raw}[kind]
    encoding = hc.TSP(distances=distances, penalty=2.5).encode()
    circuit, settings = encoding.circuit, encoding.settings

    def final(drives):
        return sum(drive.weights * drive.signal.at(settings.stop, settings.stop) for drive in drives)

    corners = np.array(list(itertools.product((0.0, 1.0), repeat=n * n)))
    inputs = corners @ circuit.T.toarray().T + final(settings.feedback) * corners + circuit.I + final(settings.bias)
    stable = (inputs * (2 * corners - 1) >= 0).all(axis=1)
    grids = corners.reshape(-1, n, n)
    assert (stable == ((grids.sum(axis=1) == 1) & (grids.sum(axis=2) == 1)).all(axis=1)).all()
    assert "exactly the tours" in encoding.guarantee


def test_a_weak_penalty_voids_the_guarantee():
    assert hc.TSP(cities(5), penalty=1).encode().guarantee.startswith("None")


def test_energy_ranks_tours_by_length():
    distances = cdist(cities(6), cities(6)) + np.random.default_rng(0).random((6, 6))
    encoding = hc.TSP(distances=distances).encode()
    grids = np.eye(6)[list(itertools.permutations(range(6)))].reshape(-1, 36)
    energies = -0.5 * np.einsum("ri,ri->r", grids @ encoding.circuit.T.toarray(), grids)
    gaps = energies * encoding.parameters["distance_unit"] - encoding.decoder(grids).objective
    assert np.ptp(gaps) < 1e-9


@pytest.mark.parametrize(
    "points",
    [
        cities(1),
        cities(2),
        cities(3),
        cities(4),
        np.zeros((6, 2)),
        np.repeat(cities(4), 2, axis=0),
        np.column_stack([np.arange(7), np.zeros(7)]),
        np.vstack([cities(7), [1e4, 1e4]]),
        np.random.default_rng(0).random((7, 3)),
    ],
)
def test_tiny_and_degenerate_instances(points):
    solution = solve(None, coordinates=points)
    assert solution.valid_rate == 1
    assert solution.objective == pytest.approx(brute_force(cdist(points, points)))


def test_crowds_of_coincident_cities():
    solution = solve(coordinates=np.repeat([[0, 0], [3, 0], [3, 4]], 12, axis=0))
    assert solution.valid_rate == 1
    assert solution.objective == 12


def test_direction_and_forbidden_roads_count():
    distances = np.random.default_rng(0).uniform(1, 9, (7, 7))
    distances[0, 1:4] = distances[5, 2] = 1e9
    assert solve(64, distances=distances).objective == pytest.approx(brute_force(distances))


@pytest.mark.parametrize("scale", [1e-6, 1e6])
def test_units_do_not_matter(scale):
    plain, scaled = solve(coordinates=cities(15)), solve(coordinates=scale * cities(15))
    assert scaled.objectives == pytest.approx(scale * plain.objectives)


def test_a_very_short_anneal_still_ends_in_tours():
    assert hc.solve(hc.TSP(cities(30)), effort=0.01, runs=32, seed=0, threads=1).valid_rate == 1


def test_the_decoder_repairs_nothing():
    decoder = pickle.loads(pickle.dumps(TourDecoder(np.array([[0, 1, 10], [20, 0, 2], [4, 40, 0]]))))
    tour, hole, extra = np.eye(3)[[1, 0, 2]], np.diag([1, 1, 0.49]), np.eye(3) + 0.6 * np.eye(3, k=2)
    answers = decoder(np.reshape([tour, hole, extra], (3, 9)))
    assert answers.valid.tolist() == [True, False, False]
    assert answers.solution[0].tolist() == [1, 3, 2]
    assert answers.objective == pytest.approx([70, np.nan, np.nan], nan_ok=True)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, "coordinates: is missing"),
        ({"coordinates": np.zeros((5, 5))}, "give distances instead"),
        ({"coordinates": [[0, np.nan]]}, "coordinates"),
        ({"coordinates": np.zeros((2001, 2))}, "over the limit"),
        ({"distances": np.zeros((2, 3))}, "square"),
        ({"distances": [[0, np.inf], [1, 0]]}, "large number"),
        ({"coordinates": cities(3), "names": ("a",)}, "one for each city"),
        ({"coordinates": cities(3), "steps": 0}, "steps"),
        ({"coordinates": cities(3), "circuit": "orignal"}, 'Did you mean "original"'),
        ({"coordinates": cities(3), "circuit": "original", "noise": 2}, "belongs to the derived circuit"),
    ],
)
def test_bad_input_is_explained(options, cause):
    with pytest.raises(hc.InputError, match=cause):
        hc.TSP(**options).encode()
