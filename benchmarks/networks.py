"""The networks and the applications against their references: ``python benchmarks/networks.py DATA_FOLDER``.

DATA_FOLDER/stereo holds the University of Tsukuba's pair as Middlebury distributes it: tsukuba_l.png, tsukuba_r.png,
groundtruth.png and nonocc.png. Iris and the digits come with scikit-learn. Times leave out compiling.
"""

import multiprocessing
import resource
import sys
import warnings
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from precision import timed
from scipy.signal import lfilter
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits, load_iris
from sklearn.neural_network import MLPClassifier
from threadpoolctl import threadpool_limits

import hopfield_circuit as hc
from hopfield_circuit.files.image import read_image

TRIALS = 100


def row(work, measure, ours, reference=None, against=""):
    reference = None if reference is None else float(reference)
    return {"work": work, "measure": measure, "ours": float(ours), "reference": reference, "against": against}


def map_errors(x, weights):
    """The mean distance to the nearest unit, and the share of rows whose two nearest units are not adjacent."""
    distances = cdist(x, weights.reshape(-1, x.shape[1]))
    places = np.array(np.unravel_index(np.argsort(distances)[:, :2], weights.shape[:-1]))
    return distances.min(axis=1).mean(), np.mean(abs(np.diff(places)).max(axis=0) > 1)


def maps(epochs=10):
    """Both sides see every row `epochs` times on one core. MiniSom gets the best of several settings."""
    x = load_digits().data
    hc.Kohonen(2, x, train=hc.MapTraining(1)).trained()
    try:
        from minisom import MiniSom
    except ImportError:
        MiniSom = None
    for side in (10, 20):
        ours, seconds = timed(hc.Kohonen((side, side), x, train=hc.MapTraining(epochs)).trained)
        theirs, name = [(None, None, None)], "MiniSom, which is not installed"
        if MiniSom:
            theirs, name = [], "MiniSom"
            for sigma, rate in ((0.5, 0.5), (0.7, 0.2), (1.0, 0.2), (1.0, 0.5), (2.0, 0.5)):
                peer = MiniSom(side, side, x.shape[1], sigma, rate, random_seed=0)
                peer.random_weights_init(x)
                _, spent = timed(peer.train, x, epochs * len(x), random_order=True)
                theirs.append((*map_errors(x, peer.get_weights()), spent))
        measures = ("quantisation error", "topographic error", "training time (s)")
        for values in zip(measures, (*map_errors(x, ours.weights), seconds), min(theirs), strict=True):
            yield row(f"{side} x {side} map of the digits", *values, name)


def classifiers():
    x, y = load_iris(return_X_y=True)
    layers = [hc.Layer(6), hc.Layer(3, "linear")]
    networks = (hc.Feedforward(layers, x, labels=y, train=hc.Training(holdout=0.3, seed=s)) for s in range(TRIALS))
    scores = np.array([hc.solve(network).valid_rate for network in networks])
    yield row("iris, 30% held out", "mean accuracy", scores.mean())
    yield row("iris, 30% held out", "share of splits at 93% or more", np.mean(scores >= 0.93))
    x, y = load_digits(return_X_y=True)
    with warnings.catch_warnings(action="ignore"):
        model = MLPClassifier(random_state=0).fit(x, y)
    predicted, seconds = timed(hc.Feedforward.from_sklearn(model).predict, x)
    yield row("digits MLP as a circuit", "same predictions", np.sum(predicted == model.predict(x)), len(x), "all rows")
    yield row("digits MLP as a circuit", "time (s)", seconds)


def memories(n=1000):
    patterns = np.random.default_rng(0).choice([-1.0, 1.0], (n // 2, n))
    for load in (0.1, 0.12, 0.14, 0.16, 0.18, 0.2):
        memory = hc.Memory(patterns[: round(load * n)], update="sequential", tolerance=0.05)
        yield row(f"Hebbian memory, load {load}", "patterns held within 5%", hc.solve(memory).valid_rate)
    memory = hc.Memory(patterns, rule="projection", update="sequential")
    yield row("projection memory, load 0.5", "patterns held exactly", hc.solve(memory).valid_rate)


def decomposes(rng, spacing, widths):
    pulses = hc.Decomposition(np.zeros(128), centres=range(4, 124, spacing), widths=widths).candidates
    planted = np.isin(np.arange(len(pulses)), rng.choice(len(pulses), 5, replace=False))
    signal = planted @ pulses
    signal += rng.normal(size=128) * np.sqrt(np.mean(signal**2)) / 10
    return np.array_equal(hc.solve(hc.Decomposition(signal, pulses), seed=0).solution, planted)


def identification_error(rng):
    x = rng.normal(size=500)
    y = lfilter([0, *rng.normal(size=2)], np.poly(rng.uniform(-0.95, 0.95, 3)), x) + 0.05 * rng.normal(size=500)
    best = np.linalg.lstsq(np.column_stack([y[2:-1], y[1:-2], y[:-3], x[2:-1], x[1:-2]]), y[3:])[0]
    return abs(hc.solve(hc.Identification(x, y, poles=3, input_terms=2)).solution - best).max()


def recognises(rng, noise):
    model, angle, order = rng.random((12, 2)), rng.uniform(0, 2 * np.pi), rng.permutation(20)
    scene = np.vstack([model + noise * rng.normal(size=(12, 2)), rng.random((8, 2))])[order]
    scene = scene @ [[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]] + rng.normal(size=2)
    return np.array_equal(hc.solve(hc.Recognition(model, scene), seed=0).solution, np.argsort(order)[:12])


def applications():
    def trials(case, *arguments):
        return [case(np.random.default_rng(seed), *arguments) for seed in range(TRIALS)]

    for spacing, widths in ((4, (2, 4, 8)), (2, (2, 4, 8))):
        work = f"decomposition at 20 dB, 5 of {360 // spacing} pulses"
        yield row(work, "trials that find them", np.mean(trials(decomposes, spacing, widths)))
    yield row("identification", "largest difference from least squares", max(trials(identification_error)))
    for noise in (0, 0.005):
        yield row(f"recognition, noise {noise}", "trials with every match right", np.mean(trials(recognises, noise)))


def solve_stereo(folder):
    """In a process of its own, so that the peak memory is this job's."""
    left, right = read_image(folder / "tsukuba_l.png"), read_image(folder / "tsukuba_r.png")
    hc.solve(hc.Stereo(left[:8], right[:8]))
    problem = hc.Stereo(folder / "tsukuba_l.png", folder / "tsukuba_r.png")
    solution = hc.solve(problem, seed=0)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    return solution.answers.solution[0], problem.costs.argmin(axis=2), solution.seconds, peak


def stereo(folder):
    truth = np.rint(read_image(folder / "groundtruth.png")[..., 0] * 255 / 16)
    scored = (read_image(folder / "nonocc.png")[..., 0] > 0.5) & (truth > 0)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        found, unaided, seconds, peak = pool.submit(solve_stereo, folder).result()
    wrong = [100 * np.mean(abs(disparities - truth)[scored] > 1) for disparities in (found, unaided)]
    yield row("Tsukuba stereo pair", "wrong pixels (%)", *wrong, "the matching costs alone")
    yield row("Tsukuba stereo pair", "time (s)", seconds)
    yield row("Tsukuba stereo pair", "peak memory (MB)", peak)


def measure(data_folder):
    """Rows of ``work``, ``measure``, ``ours``, and where there is one a ``reference`` and what it is ``against``."""
    rows = list(stereo(Path(data_folder) / "stereo"))  # first, as a child starts with its parent's peak memory
    with threadpool_limits(1):
        rows += maps()
    return [*rows, *classifiers(), *memories(), *applications()]


def report(rows):
    """The rows as a Markdown table."""
    lines = ["| Work | Measure | Here | Reference |", "| --- | --- | --- | --- |"]
    for entry in rows:
        reference = "" if entry["reference"] is None else f"{entry['reference']:.4g}, "
        lines.append(f"| {entry['work']} | {entry['measure']} | {entry['ours']:.4g} | {reference}{entry['against']} |")
    return "\n".join(lines)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    print(report(measure(sys.argv[1])))
