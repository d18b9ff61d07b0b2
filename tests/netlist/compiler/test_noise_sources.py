"""The parts' own noise, against equipartition and against Lyapunov's equation for the nodal equations."""

import numpy as np
import pytest
from scipy import linalg

import hopfield_circuit as hc

KT = 1.380649e-23 * 300


def noisy(builder, stop, runs=4000, **faults):
    experiment = hc.Experiment.from_netlist(builder.build(), stop=stop, runs=runs, seed=1)
    return experiment.with_imperfections(**faults or {"temperature": 300})


def rms(experiment, *nodes, **settings):
    result = experiment.run(threads=1, **settings)
    return np.array([result.nodes[node].std() for node in nodes])


def random_network(seed, opamps):
    """Resistors and capacitors between any nodes, the time to forget the start, and each node's rms."""
    random = np.random.default_rng(seed)
    while True:
        free, builder = random.integers(2, 6), hc.NetlistBuilder()
        names = [*(f"n{k}" for k in range(free + opamps)), "gnd"]
        G, C = np.zeros((2, len(names), len(names)))
        for matrix, add, power, decades in ((G, builder.resistor, -1, (2, 6)), (C, builder.capacitor, 1, (-12, -9))):
            others = [
                (a, random.choice([b for b in range(len(names)) if b != a])) for a in random.integers(0, free, 2 * free)
            ]
            for a, b in [*((a, -1) for a in range(free)), *others[: len(others) if power < 0 else free // 2 + 1]]:
                add(names[a], names[b], value := 10 ** random.uniform(*decades))
                matrix[np.ix_([a, b], [a, b])] += value**power * np.array([[1, -1], [-1, 1]])
        for out in range(free, free + opamps):
            builder.resistor(names[out - free], names[out], value := 10 ** random.uniform(3, 5))
            G[np.ix_([out - free, out], [out - free, out])] += np.array([[1, -1], [-1, 1]]) / value
        E, A, Q = C[:-1, :-1].copy(), -G[:-1, :-1], 2 * KT * G[:-1, :-1]
        for out in range(free, free + opamps):
            builder.opamp(
                "gnd", names[out - free], names[out], gain=1e5, bandwidth=(hertz := 10 ** random.uniform(5, 7))
            )
            E[out] = A[out] = Q[out] = Q[:, out] = 0
            E[out, out], A[out, out], A[out, out - free] = 1 / (2 * np.pi * hertz), -1e-5, -1
        A, Q = np.linalg.solve(E, A), np.linalg.solve(E, np.linalg.solve(E, Q).T)
        rates = np.linalg.eigvals(A)
        if (-rates.real > 0.01 * abs(rates)).all():
            covariance = linalg.solve_continuous_lyapunov(A, -Q) if opamps else KT * np.linalg.inv(E)
            return builder, 5 / min(-rates.real), dict(zip(names, np.sqrt(covariance.diagonal()), strict=False))


@pytest.mark.parametrize("opamps", [0, 1, 2])
@pytest.mark.parametrize("seed", range(4))
def test_thermal_noise_of_any_linear_network(seed, opamps):
    builder, stop, expected = random_network(seed, opamps)
    np.testing.assert_allclose(rms(noisy(builder, stop), *expected), list(expected.values()), rtol=0.04)


@pytest.mark.parametrize("link", [1e5, 1e3, 10])
def test_joined_nodes_keep_kt_over_c(link):
    builder = hc.NetlistBuilder()
    builder.resistor(["a", "a", "bare"], ["gnd", "bare", "b"], [1e5, link / 2, link / 2])
    builder.capacitor(["a", "b"], "gnd", 1e-12)
    np.testing.assert_allclose(rms(noisy(builder, 2e-6), "a", "b"), (KT / 1e-12) ** 0.5, rtol=0.035)


def test_a_mesh_of_many_resistors_keeps_kt_over_c_on_every_chip():
    builder, (a, b) = hc.NetlistBuilder(), np.triu_indices(9, 1)
    builder.resistor([f"n{k}" for k in a], [f"n{k}" for k in b], np.geomspace(1e3, 1e5, len(a)))
    builder.resistor("n0", "gnd", 1e3)
    builder.capacitor("n0..5", "gnd", 1e-12)
    study = noisy(builder, 1e-7, runs=40, temperature=300, resistor_tolerance=0.5, chips=100)
    np.testing.assert_allclose(rms(study, "n0", "n3", "n5"), (KT / 1e-12) ** 0.5, rtol=0.035)


@pytest.mark.parametrize("gain", [1, 30, 1000])
def test_feedback_cools_a_node(gain):
    builder = hc.NetlistBuilder()
    builder.amplifier("u", None, inverted="n", transfer="linear", gain=gain, C=1e-12)
    builder.resistor("n", "u", 1e4)
    assert rms(noisy(builder, 1e-7), "u") == pytest.approx((KT / 1e-12 / (1 + gain)) ** 0.5, rel=0.035)


@pytest.mark.parametrize("capacitor", [0, 1e-9])
def test_an_inverting_opamp(capacitor):
    builder = hc.NetlistBuilder()
    builder.opamp("gnd", "s", "out", bandwidth=1e7)
    builder.resistor("s", ["gnd", "out"], [1e4, 9e4])
    builder.capacitor("s", "out", capacitor)
    variance = 10 * KT / capacitor if capacitor else 4 * KT * 9e3 * 10 * np.pi / 2 * 1e7
    assert rms(noisy(builder, 5e-4), "out") == pytest.approx(variance**0.5, rel=0.035)


def cell(voltage, summing="active", C=1e-9):
    builder = hc.NetlistBuilder()
    builder.voltage_source("x", voltage)
    builder.amplifier("u", "out", transfer="linear", summing=summing, R=1e4, C=C)
    builder.crossbar("u", "x", [[1]], unit=1e-4)
    return noisy(builder, 2e-4, read_noise=0.01)


@pytest.mark.parametrize("settings", [{}, {"dt": 1e-6}, {"clock": 2e-5}, {"clock": 2e-5, "method": "sequential"}])
@pytest.mark.parametrize("volts", [0.01, 10, hc.Step(5, 0.2, 1e-5)])
def test_read_noise_follows_the_lines_voltage(volts, settings):
    final = 0.2 if isinstance(volts, hc.Step) else volts
    assert rms(cell(volts), "out", **settings) == pytest.approx(0.01 * final, rel=0.035)


@pytest.mark.parametrize("settings", [{}, {"clock": 2e-5}])
def test_a_row_with_no_capacitor_shows_its_read_noise_in_each_reading(settings):
    result = cell(3, C=None).run(threads=1, record=3, **settings)
    readings = result.trace.nodes["out"]
    np.testing.assert_allclose(readings.std(axis=0), 0.03, rtol=0.035)
    assert abs(np.corrcoef(readings.T)[1, 2]) < 0.06
    np.testing.assert_allclose(readings[:, -1], result.nodes["out"])


@pytest.mark.parametrize("method", sorted(set(hc.circuit.METHODS) - {"penalty", "implicit"}))
def test_every_method_takes_both_kinds_of_source(method):
    builder = hc.NetlistBuilder()
    builder.resistor(["a", "a"], ["gnd", "b"], 1e4)
    builder.capacitor(["a", "b"], "gnd", 1e-12)
    if refusal := {"adams": "adams needs a smooth past", "taylor": "taylor cannot step noise"}.get(method):
        with pytest.raises(hc.InputError, match=refusal):
            rms(cell(1), "out", method=method)
        return
    assert rms(cell(2), "out", method=method, runs=1500) == pytest.approx(0.02, rel=0.06)
    step = {"dt": 2e-10} if method in ("exact", "sequential", "euler") else {}  # which are of the first order
    assert rms(noisy(builder, 1e-7, 1500), "b", method=method, **step) == pytest.approx((KT / 1e-12) ** 0.5, rel=0.06)


def test_read_noise_follows_the_voltage_across_the_cell():
    """Half of the 2 V is across the cell, whose 100 uA then meets 5k."""
    assert rms(cell(2, "passive"), "out") == pytest.approx(0.01 * 1e-4 * 5e3, rel=0.035)


@pytest.mark.parametrize("suffix", [".yaml", ".cir"])
def test_noise_comes_back_from_an_exported_file(suffix, tmp_path):
    builder, stop, expected = random_network(1, 0)
    for experiment in (cell(2, "passive"), cell(0.3), noisy(builder, stop / 100)):
        hc.export(experiment, path := tmp_path / f"parts{suffix}", runs=1)
        node = "out" if "out" in experiment.netlist.nodes else next(iter(expected))
        assert rms(hc.load(path), node, runs=4000, seed=2) == pytest.approx(rms(experiment, node), rel=0.05)


def test_a_listed_source_is_one_current_between_its_nodes():
    builder = hc.NetlistBuilder()
    builder.amplifier(["a", "b"], None, R=1e3, C=1e-9)
    builder.noise_source("a", "2n", reference="b")
    nodes = hc.Experiment.from_netlist(builder.build(), stop=1e-5).run(runs=4000, seed=1, threads=1).nodes
    assert nodes["a"].std() == pytest.approx(2e-9 * (1e3 / 4e-9) ** 0.5, rel=0.035)
    np.testing.assert_allclose(nodes["a"], -nodes["b"], atol=1e-12)


def test_nodes_that_a_clock_keeps_from_equilibrium_are_refused():
    builder = hc.NetlistBuilder()
    builder.amplifier(["a", "b"], None, R=1e5, C=1e-9)
    builder.resistor("a", "b", 1e3)
    with pytest.raises(hc.InputError, match="Run without a clock"):
        noisy(builder, 1.0).run(clock=0.1)
