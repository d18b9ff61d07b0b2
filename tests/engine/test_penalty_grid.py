import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.integrate import solve_ivp

import hopfield_circuit as hc
from hopfield_circuit.circuit.lines import line_sums
from hopfield_circuit.simulation.planning.grids import grid_of
from hopfield_circuit.simulation.planning.plan import make_plan


def grid(rows=3, columns=37, seed=0, **changes):
    rng = np.random.default_rng(seed)
    ring = sum(rng.normal() * np.roll(np.eye(columns), shift, axis=1) for shift in (-1, 0, 1))
    waves = sparse.kron(sparse.eye_array(rows), rng.normal(size=(2, columns)), "csr")
    T = hc.Kronecker(rng.normal(size=(rows, rows)) / rows, ring)
    T += hc.Penalty(line_sums(rows, columns), rng.uniform(0.1, 1, rows + columns))
    T += hc.Penalty(waves, -rng.uniform(0, 0.02, 2 * rows))
    gain, bias = np.repeat(rng.uniform(0.5, 2, (2, rows)), columns, axis=1)
    return hc.Circuit(T, **{"I": bias, "gain": gain, "transfer": "logistic", "R": 2.0, "C": 0.7} | changes)


def taken_for_a_grid(circuit, options):
    return grid_of(make_plan(circuit, options)) is not None


def disguised(circuit):
    """The same equation, with a term that no grid has."""
    return circuit.replace(T=circuit.coupling + sparse.eye_array(circuit.n, format="csr") * 1e-300)


@settings(max_examples=5)
@given(st.integers(1, 14), st.sampled_from([36, 48, 49]), st.sampled_from(["logistic", "tanh"]), st.integers(0, 999))
def test_a_grid_follows_scipy(rows, columns, transfer, seed):
    circuit = grid(rows, columns, seed, transfer=transfer)
    T, start = circuit.T.toarray(), np.random.default_rng(seed).normal(-1, 0.5, circuit.n)
    curve = np.tanh if transfer == "tanh" else lambda x: 1 / (1 + np.exp(-x))

    def rate(_, u):
        return (T @ curve(circuit.gain * u) + circuit.I - u / 2) / 0.7

    options = hc.Settings(stop=0.1, dt=1e-4, method="penalty", initial=start, precision="double")
    assert taken_for_a_grid(circuit, options)
    expected = solve_ivp(rate, (0, 0.1), start, rtol=1e-8, atol=1e-8).y[:, -1]
    assert hc.simulate(circuit, options).u[0] == pytest.approx(expected, abs=5e-3)


@pytest.mark.parametrize("record", [None, 7])
def test_a_grid_takes_the_same_steps_as_any_circuit_under_noise_and_schedules(record):
    circuit, by_row = grid(), np.repeat([1.0, -0.5, 2.0], 37)
    drives = {"bias": hc.Drive(hc.Linear(0, 1), by_row), "feedback": hc.Drive(hc.Linear(0.3, 0), by_row)}
    options = hc.Settings(
        stop=20, dt=0.07, method="penalty", gain=hc.Linear(0.3, 1), noise=0.3, noise_hold=0.5, precision="double"
    ).replace(runs=3, seed=1, spread=0.1, record=record, **drives)
    assert taken_for_a_grid(circuit, options)
    assert not taken_for_a_grid(disguised(circuit), options)
    quick, plain = (hc.simulate(each, options, threads=1) for each in (circuit, disguised(circuit)))
    assert quick.u == pytest.approx(plain.u, abs=1e-6)
    if record:
        assert quick.trace.u == pytest.approx(plain.trace.u, abs=1e-6)


def test_passing_over_outputs_that_are_off_changes_a_tour_circuit_little():
    encoding = hc.TSP(np.random.default_rng(0).random((40, 2)), steps=300).encode()
    halfway = encoding.settings.replace(runs=1, seed=0, stop=140.0)
    onwards = halfway.replace(stop=5.0, initial=hc.simulate(encoding.circuit, halfway).u, gain=2.0, noise=0.0)
    single, double = (hc.simulate(encoding.circuit, onwards, precision=each).v for each in ("single", "double"))
    assert np.mean(double < 1e-4) > 0.5
    assert single == pytest.approx(double, abs=0.01)


@pytest.mark.parametrize("name", ["I", "gain", "R", "C", "offset", "swing"])
def test_amplifiers_that_differ_within_a_row_are_no_grid(name):
    options = hc.Settings(stop=1, dt=0.1, method="penalty")
    assert not taken_for_a_grid(grid(**{name: np.linspace(1, 2, 111)}), options)


def test_nor_are_wider_couplings_or_uneven_drives():
    options, circuit = hc.Settings(stop=1, dt=0.1, method="penalty"), grid()
    wider = hc.Kronecker(np.ones((3, 3)), np.roll(np.eye(37), 2, axis=1))
    assert not taken_for_a_grid(circuit.replace(T=circuit.coupling + wider), options)
    assert not taken_for_a_grid(circuit, options.replace(bias=hc.Drive(hc.Linear(0, 1), units=[5])))
