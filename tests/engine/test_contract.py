"""Every curve and every term, under every method, lone and in lanes, against a plain NumPy right-hand side."""

from functools import cache

import numpy as np
import pytest
from scipy import sparse
from scipy.integrate import solve_ivp
from scipy.optimize import fsolve

import hopfield_circuit as hc
from hopfield_circuit.circuit import CURVES, METHODS
from hopfield_circuit.circuit.coupling import Term
from hopfield_circuit.engine import curves

N, LANES, GAIN, SWING, LOW, HIGH, STOP = 6, 19, 1.3, 0.8, -0.4, 0.6, 1.5
RNG = np.random.default_rng(0)
R, C = RNG.uniform(0.7, 1.4, (2, N))
I = np.array([1.0, -1.0, 0.8, -0.9, 1.2, -0.7])  # stronger than the coupling, so that every jump is crossed cleanly
STARTS = -I * RNG.uniform(0.2, 1.0, (LANES, N))
T, A, B, SUMS = (RNG.uniform(-1, 1, shape) for shape in ((N, N), (2, 2), (3, 3), (2, N)))
T, A, SUMS = T / 12, A / 8, SUMS / 4
CORNERS = [-1.0, -0.2, 0.1, 0.9], [-0.5, -0.4, 0.2, 0.4]
CURVE_FORMULAS = {
    "tanh": np.tanh,
    "sigmoid": lambda x: (1 + np.tanh(x)) / 2,
    "logistic": lambda x: 1 / (1 + np.exp(-x)),
    "linear": lambda x: x,
    "relu": lambda x: np.maximum(x, 0),
    "clip": lambda x: np.clip(x, LOW, HIGH),
    "deadzone": lambda x: x - np.clip(x, LOW, HIGH),
    "step": lambda x: 1.0 * (x > 0),
    "sign": np.sign,
    "table": np.sin,
    "uneven table": lambda x: np.interp(x, *CORNERS),
}
TABLES = {"table": hc.Table.sampled(np.sin, -4, 4), "uneven table": hc.Table(*CORNERS)}
TERMS = {  # each with the current that it stands for
    "Dense": (T, lambda v: T @ v),
    "Sparse": (sparse.csr_array(np.triu(T)), lambda v: np.triu(T) @ v),
    "Kronecker": (hc.Kronecker(A, B), lambda v: np.kron(A, B) @ v),
    "Kronecker, offset": (hc.Kronecker(2, A, first=2), lambda v: np.r_[0, 0, np.kron(np.eye(2), A) @ v[2:]]),
    "Penalty": (hc.Penalty(SUMS, [1.0, -0.5]), lambda v: -SUMS.T @ ([1.0, -0.5] * (SUMS @ v))),
    "Products": (hc.Products([5, 0], [1, 2], [3, 2], 0.2), lambda v: 0.2 * np.r_[v[2] ** 2, 0, 0, 0, 0, v[1] * v[3]]),
}
CASES = [*((curve, "Dense") for curve in (*CURVES, *TABLES)), *(("tanh", term) for term in TERMS if term != "Dense")]


def rate_of(curve, term, pulled):
    def own(x):  # for a curve that has no formula above
        return curves.CURVES[CURVES.index(curve)].output(x, curves.Amplifier(1.0, LOW, HIGH))

    output = CURVE_FORMULAS.get(curve, own)

    def rate(_, u):
        v = SWING * output(GAIN * u)
        return (-u / R + TERMS[term][1](v) - pulled * 0.05 * v.sum() + I) / C

    return rate


@cache
def reference(curve, term, pulled, steady, run):
    rate = rate_of(curve, term, pulled)
    if steady:
        return fsolve(lambda u: rate(0, u), I * R)
    return solve_ivp(rate, (0, STOP), STARTS[run], rtol=1e-9, atol=1e-11).y[:, -1]


@pytest.mark.parametrize("runs", [1, LANES])
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("curve, term", CASES)
def test_the_engine_solves_the_equation(curve, term, method, runs):
    traits = METHODS[method]
    pulled, fixed = traits.splits_penalties, not (traits.adaptive or method == "auto")
    coupling = TERMS[term][0] + hc.Penalty(np.ones((1, N)), 0.05) if pulled else TERMS[term][0]
    circuit = hc.Circuit(
        coupling, I, R, C, transfer=TABLES.get(curve, curve), gain=GAIN, swing=SWING, low=LOW, high=HIGH
    )
    stop, dt = 1e3 if traits.steady else STOP, 5e-4 if fixed else None
    settings = hc.Settings(stop=stop, dt=dt, method=method, initial=STARTS[:runs])
    has_series = curve in ("tanh", "sigmoid", "logistic", "linear") and term != "Products"
    if (pulled and circuit.traits("jumps").any()) or (traits.expands and not has_series):
        with pytest.raises(hc.InputError, match=f"{method} cannot step"):
            hc.simulate(circuit, settings)
        return
    result = hc.simulate(circuit, settings)
    for run in {0, runs - 1}:
        expected = reference(curve, term, pulled, traits.steady, run)
        np.testing.assert_allclose(result.u[run], expected, atol=1e-3 if fixed else 1e-4)


@pytest.mark.parametrize("runs", [1, LANES])
@pytest.mark.parametrize("method", [name for name, method in METHODS.items() if not method.expands])
def test_a_loop_with_no_capacitance_is_solved(method, runs):
    """Two states drive two units that feed each other strongly, and are driven by them."""
    into, within, back = np.array([[[1.0, -0.5], [0.3, 0.8]], [[-3.0, 2.0], [-2.0, -4.0]], [[-0.4, 0.2], [0.1, -0.5]]])
    traits = METHODS[method]
    pull = 0.05 * traits.splits_penalties

    def rate(_, u):
        inner = fsolve(lambda w: into @ np.tanh(u) + within @ np.tanh(w) - w, np.zeros(2))
        return -u + back @ np.tanh(inner) - pull * np.tanh(u).sum() + I[:2]

    coupling = np.block([[np.zeros((2, 2)), back], [into, within]])
    coupling = coupling + hc.Penalty(np.ones((1, 2)), pull) if pull else coupling
    circuit, stop = hc.Circuit(coupling, [*I[:2], 0, 0], C=[1, 1, 0, 0]), 1e3 if traits.steady else STOP
    dt = None if traits.adaptive or method == "auto" else 5e-4
    result = hc.simulate(circuit, stop=stop, dt=dt, method=method, initial=STARTS[:runs, :4])
    expected = solve_ivp(rate, (0, min(stop, 30)), STARTS[runs - 1, :2], rtol=1e-8, atol=1e-10).y[:, -1]
    np.testing.assert_allclose(result.u[-1, :2], expected, atol=1e-3 if dt else 1e-4)
    assert not result.notes


@pytest.mark.parametrize("name", TERMS)
def test_what_a_term_says_of_itself(name):
    given, current = TERMS[name]
    coupling = hc.Circuit(given).coupling
    (term,), identity = coupling.terms, np.eye(N)
    matrix = np.array([(current(v) - current(-v)) / 2 for v in identity]).T
    np.testing.assert_allclose(coupling.explicit().matrix().toarray(), matrix, atol=1e-15)
    np.testing.assert_allclose(term.apply(STARTS), STARTS @ matrix.T, atol=1e-15)
    np.testing.assert_allclose(term.diagonal(), matrix.diagonal(), atol=1e-15)
    assert (term.row_sums() >= abs(matrix).sum(axis=1) - 1e-15).all()
    assert term.entries >= np.count_nonzero(matrix)


def test_no_term_is_left_out():
    shipped = {cls.__name__ for cls in Term.__subclasses__() if cls.__module__.startswith("hopfield_circuit")}
    assert shipped <= TERMS.keys()
