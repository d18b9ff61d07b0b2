"""Wired crossbars against a nodal solve that is written out here, and against their own parts taken one by one."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.sparse.linalg import splu

import hopfield_circuit as hc
from hopfield_circuit.engine.star_mesh import APART, INNER, PORT, Dissection
from hopfield_circuit.hardware import chips
from hopfield_circuit.netlist.parts import Capacitors

KT = 1.380649e-23 * 300


def laplacian(a, b, g, count):
    return sparse.csc_array((np.r_[g, g, -g, -g], (np.r_[a, b, a, b], np.r_[a, b, b, a])), (count, count))


def nodal(weights, inputs, ohms):
    """The amperes into each grounded row, and the watts, with a node on each of three wires at every crossing."""
    rows, columns = weights.shape
    ports = rows + 2 * columns
    row, plus, minus = ports + np.arange(3 * weights.size).reshape(3, rows, columns)
    ends = rows + np.arange(2 * columns).reshape(2, 1, columns)
    before = np.c_[np.arange(rows), row[:, :-1]], np.r_[ends[0], plus[:-1]], np.r_[ends[1], minus[:-1]]
    g = np.ravel([*np.full((3, rows, columns), 1 / ohms), weights.clip(0), (-weights).clip(0)])
    L = laplacian(np.ravel([*before, plus, minus]), np.ravel([row, plus, minus, row, row]), g, minus.max() + 1)
    outer = np.c_[np.zeros((len(inputs), rows)), inputs, -inputs].T
    drawn = L[:ports] @ np.r_[outer, splu(L[ports:, ports:]).solve(-L[ports:, :ports] @ outer)]
    return -drawn[:rows].T, (drawn * outer).sum(axis=0)


def product(weights, inputs, **source):
    parts, (rows, columns) = hc.NetlistBuilder(), weights.shape
    parts.voltage_source(f"x1..{columns}", inputs, **source)
    parts.voltage_source(f"n1..{columns}", -inputs)
    parts.amplifier(f"u1..{rows}", f"v1..{rows}", transfer="linear", summing="active", R=1e3, C=1e-12)
    parts.crossbar(f"u1..{rows}", f"x1..{columns}", weights, inverted=f"n1..{columns}")
    return hc.Experiment.from_netlist(parts.build(), stop=4e-8, seed=1, rtol=1e-9)


def drawn(shape, runs=3, filled=1.0, seed=0):
    rng = np.random.default_rng(seed)
    weights = rng.uniform(-1e-4, 1e-4, shape) * (rng.random(shape) < filled)
    return weights, rng.uniform(-1, 1, (runs, shape[1]))


def network(summing="passive", n=6, **amplifier):
    parts, weights = hc.NetlistBuilder(), drawn((n, n))[0]
    amplifier = {"R": 1e4, "C": 1e-9} | amplifier
    parts.amplifier(f"u1..{n}", f"v1..{n}", inverted=f"n1..{n}", gain=0.5, offset=0.1, summing=summing, **amplifier)
    parts.crossbar(f"u1..{n}", f"v1..{n}", weights + weights.T)
    return hc.Experiment.from_netlist(parts.build(), stop=3e-4, seed=1, rtol=1e-9)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(2, 70), st.integers(1, 90), st.integers(0, 5), st.integers(0, 2**32))
def test_any_network_in_any_pieces_gives_its_schur_complement(ports, inner, depth, seed):
    rng, count = np.random.default_rng(seed), ports + inner
    b = np.r_[ports:count, rng.integers(ports, count, 3 * count)]
    a = rng.integers(b)
    g, kinds = 10 ** rng.uniform(-3, 0, len(a)), np.r_[rng.choice([PORT, APART], ports), [INNER] * inner]
    dissection = Dissection(a, b, rng.integers(2**depth, size=len(a)), depth, kinds.astype(np.int8))
    L = laplacian(a, b, g, count).toarray()
    expected = L[:ports, ports:] @ np.linalg.solve(L[ports:, ports:], L[ports:, :ports])
    left = dissection.ports
    i, j = np.triu_indices(dissection.rows, 1, len(left))
    assert sorted(left) == sorted(set(a[a < ports])) and (kinds[left[dissection.rows :]] == APART).all()
    assert_allclose(dissection(g)[dissection.place(i, j)], expected[left[i], left[j]], rtol=1e-8, atol=1e-15)


@pytest.mark.parametrize(
    ("shape", "filled", "ohms"),
    [((1, 1), 1, 50), ((1, 9), 1, 50), ((45, 2), 1, 50), ((3, 70), 1, 2), ((47, 39), 1, 1e3), ((40, 50), 0.1, 20)],
)
def test_currents_and_power_match_a_nodal_solve(shape, filled, ohms):
    weights, inputs = drawn(shape, filled=filled)
    amperes, watts = nodal(weights, inputs, ohms)
    chip = product(weights, inputs).with_imperfections(wire_resistance=ohms).chips()
    assert chip.compiled.meshed
    assert_allclose(chip.circuit.I, amperes, rtol=1e-8, atol=1e-14)
    circuit = chip.circuit.replace(dissipation=chip.compiled.dissipation())
    power = hc.simulate(circuit, chip.settings, initial=amperes * 1e3).power
    assert_allclose(power, watts + 1e3 * (amperes**2).sum(axis=1), rtol=1e-6)


def test_wires_of_almost_nothing_lose_no_digits():
    weights, inputs = drawn((30, 30))
    chip = product(weights, inputs).with_imperfections(wire_resistance=1e-13).chips()
    assert_allclose(chip.circuit.I, inputs @ weights.T, rtol=1e-10, atol=1e-17)


def test_a_crossbar_of_256_square_is_solved():
    weights, inputs = drawn((256, 256), runs=2)
    result = product(abs(weights), inputs).with_imperfections(wire_resistance=1).run()
    assert_allclose(result.u / 1e3, nodal(abs(weights), inputs, 1)[0], rtol=1e-6, atol=1e-11)


@pytest.mark.parametrize(
    ("experiment", "faults"),
    [
        (network(), {}),
        (network(), {"signs": "differential", "min_conductance": 1e-6}),
        (network(), {"output_resistance": 300, "signs": "offset"}),
        (network("active"), {"tile": [4, 2], "stuck_open": 0.4}),
        (network("active"), {"tile": 4, "adc_bits": 5, "dac_bits": 6, "bandwidth": 1e5}),
    ],
)
def test_the_mesh_acts_as_the_single_parts_do(experiment, faults):
    faults = hc.Imperfections(wire_resistance=300, resistor_tolerance=0.2, **faults)
    parts = hc.perturb(experiment.netlist, faults, [0, 1, 1, 5])
    both = [hc.compile_netlist(netlist) for netlist in (parts, parts.replace(nodes=list(parts.nodes)))]
    assert both[0].meshed and not both[1].meshed
    steps = {"stop": 5e-6, "method": "euler", "dt": 1e-7, "precision": "double"}
    meshed, single = (hc.simulate(c.circuit.replace(dissipation=c.dissipation()), **steps) for c in both)
    assert_allclose(meshed.nodes.array, single.nodes.array, atol=1e-7)
    assert_allclose(meshed.power, single.power, rtol=1e-6)


def test_a_part_on_a_wire_keeps_its_node():
    parts = hc.perturb(network().netlist, hc.Imperfections(wire_resistance=300))
    loaded = parts.with_parts(Capacitors.make(1, a=len(parts.nodes) - 1, b=0, value=1e-9))
    assert hc.compile_netlist(loaded).circuit.n == 7


def test_a_column_on_ground_is_no_feedback():
    parts = hc.NetlistBuilder()
    parts.voltage_source("x", 1.0)
    parts.amplifier("u", "v", transfer="linear", summing="active", R=1e3, C=1e-12)
    parts.crossbar("u", ["x", "gnd"], [[1e-3, 2e-3]])
    circuit = hc.compile_netlist(hc.perturb(parts.build(), hc.Imperfections(wire_resistance=100))).circuit
    assert_allclose(circuit.R, 1e3)
    assert_allclose(circuit.I, nodal(np.array([[1e-3, 2e-3]]), np.array([[1.0, 0.0]]), 100)[0][0])


@pytest.mark.parametrize("shape", [(6, 5), (30, 2)])
def test_thermal_noise_follows_the_conductance_between_the_rows(shape):
    weights, (rows, ohms) = 30 * abs(drawn(shape)[0]), (shape[0], 200)
    row, column = sum(shape) + np.arange(2 * weights.size).reshape(2, *shape)
    before = np.c_[np.arange(rows), row[:, :-1]], np.r_[[np.arange(rows, sum(shape))], column[:-1]]
    g = np.ravel([*np.full((2, *shape), 1 / ohms), weights])
    L = laplacian(np.ravel([*before, column]), np.ravel([row, column, row]), g, column.max() + 1).toarray()
    inner = slice(sum(shape), None)
    Y = L[:rows, :rows] - L[:rows, inner] @ np.linalg.solve(L[inner, inner], L[inner, :rows]) + np.eye(rows) / 1e3
    circuit = (
        product(weights, np.ones(shape[1])).with_imperfections(wire_resistance=ohms, temperature=300).chips().circuit
    )
    into = circuit.noise_sources.into.matrix().toarray()
    covariance = into * circuit.noise_sources.steady @ into.T + np.diag(circuit.noise_density**2 * np.ones(rows))
    assert_allclose(covariance, 4 * KT * Y, rtol=1e-7)


def test_chips_that_run_one_by_one_are_those_of_one_batch(monkeypatch):
    study = product(*drawn((5, 4))).with_imperfections(wire_resistance=100, resistor_tolerance=0.1, chips=3)
    starts = np.arange(15.0).reshape(3, 5)
    together = study.run(stop=1e-9, initial=starts, spread=0.1)
    monkeypatch.setattr(chips, "_WORTH_SHARING", 0)
    apart = study.run(stop=1e-9, initial=starts, spread=0.1)
    assert_allclose(apart.u, together.u, rtol=1e-6)
    assert_array_equal(apart.settings.initial, np.tile(starts, (3, 1)))
    assert_array_equal(apart.settings.first_run, np.arange(9))


def test_a_sweep_over_chips_and_inputs_gives_the_runs_of_run():
    study = product(*drawn((60, 50), runs=20)).with_imperfections(wire_resistance=5, resistor_tolerance=0.1)
    swept = study.sweep({"chips": 2}, measures={"first": "v1"}, seed=1)
    assert_allclose(swept["first"], study.with_imperfections(chips=2).run().nodes["v1"].mean(), rtol=1e-6)


@pytest.mark.parametrize("suffix", [".cir", ".yaml"])
def test_an_export_lists_the_wires_and_runs_alike(tmp_path, suffix):
    study = network(output_resistance=50).with_imperfections(wire_resistance=300, resistor_tolerance=0.1)
    start = {"stop": 1e-5, "initial": {"u2": 0.5}}
    hc.export(study, tmp_path / f"chip{suffix}", chip=0, **start)
    again = hc.load(tmp_path / f"chip{suffix}")
    assert len(again.netlist.resistors) >= 3 * 36
    assert_allclose(again.run().nodes["u1"], study.run(**start).nodes["u1"], rtol=1e-3)
