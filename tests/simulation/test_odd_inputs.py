"""Shapes and values that the kernels, which check no bounds, must never see."""

import numpy as np
import pytest

import hopfield_circuit as hc

T = np.array([[0, -1, 0.3], [-1, 0, 0.2], [0.3, 0.2, 0]])
RC = hc.Circuit([[0.0]])


def run(circuit=None, **settings):
    return hc.simulate(hc.Circuit(T, 0.1) if circuit is None else circuit, **{"stop": 5, "threads": 1} | settings)


@pytest.mark.parametrize(
    "attempt",
    [
        lambda: run(method="sequential", order=1),
        lambda: run(method="sequential", order=[1]),
        lambda: run(method="sequential", order=[[0, 1, 2], [2, 1, 0]]),
        lambda: run(first_run=[]),
        lambda: run(first_run=[1, 2.5]),
        lambda: run(initial=np.zeros((0, 3))),
        lambda: run(noise=-1),
        lambda: run(record=hc.Record(nodes=[True, False, True])),
        lambda: run(record=[[1], [1, 2]]),
        lambda: run(T),
        lambda: hc.simulate(RC, 5.0),
        lambda: hc.Drive(1, units=[True, False, False]),
        lambda: hc.Drive(1, units=[0.7]),
        lambda: hc.Geometric([1, 2], [1, 2, 3]),
        lambda: hc.Piecewise(3),
        lambda: hc.Cyclic(1.0, "a"),
        lambda: hc.Circuit(np.zeros((0, 3, 3))),
        lambda: hc.Circuit(T, annealed=[[1, 1, 1], [0, 0, 0]]),
        lambda: hc.Sparse([0, 1, 2], [0, 5], 1.0, (2, 2)),
        lambda: hc.Sparse([0, 1, 9], [0, 1], 1.0, (2, 2)),
        lambda: hc.Sparse.from_entries([0], [2], 1.0, (2, 2)),
        lambda: hc.Kronecker(T, first=-1),
        lambda: hc.Products([0, 1], [0, 1, 2], 0),
    ],
)
def test_is_refused(attempt):
    with pytest.raises(hc.InputError):
        attempt()


def test_a_circuit_cannot_be_changed_behind_its_cached_plan():
    with pytest.raises(AttributeError, match="replace"):
        hc.Circuit(T).I = np.ones(3)


def test_one_unit_may_have_a_coupling_for_each_run():
    weights = np.array([-1.0, 0.5, -3.0])
    result = run(hc.Circuit(weights[:, None, None], 1.0, transfer="linear"), stop=60)
    np.testing.assert_allclose(result.u[:, 0], 1 / (1 - weights), rtol=1e-5)


def test_no_multipliers_add_nothing():
    np.testing.assert_allclose(run(hc.Circuit(T + hc.Products([], [], []), 0.1)).u, run().u, atol=1e-6)


@pytest.mark.parametrize("extra", [{"noise": 1e-9}, {"method": "etd2"}, {"method": "rk4"}])
@pytest.mark.parametrize("wave", [hc.Sine(1, 20, phase=90), lambda t: np.cos(40 * np.pi * t)])
def test_an_automatic_step_follows_a_wave_that_is_faster_than_the_circuit(wave, extra):
    w, stop = 40 * np.pi, 5.0125
    expected = (np.cos(w * stop) + w * np.sin(w * stop) - np.exp(-stop)) / (1 + w * w)
    assert run(RC, stop=stop, bias=wave, **extra).u[0, 0] == pytest.approx(expected, rel=0.01)


def test_a_fixed_step_lands_on_the_jumps_of_a_function():
    result = run(RC, bias=lambda t: 1.0 * (4.01 < t < 4.02), method="exact")
    assert result.u[0, 0] == pytest.approx(np.exp(-0.98) - np.exp(-0.99), rel=1e-6)


@pytest.mark.parametrize("gain", [lambda t: 1 + 20 * t, lambda t: 1 + 14 * t * (5.4 - t)])
def test_an_automatic_step_knows_the_highest_gain_of_a_function(gain):
    circuit = hc.Circuit([[-1.0]], 0.5)
    np.testing.assert_allclose(run(circuit, gain=gain, noise=1e-9).u, run(circuit, gain=gain).u, rtol=0.01)


@pytest.mark.parametrize("method, dt", [("etd2", 0.5), ("etd2", 1), ("etd2", 4), ("rk4", 0.6), ("rk4", 1)])
@pytest.mark.parametrize("extra", [{}, {"gain": hc.Linear(0.5, 1)}, {"noise": 1e-3, "seed": 1}])
def test_a_step_that_is_too_long_does_not_rest_at_a_false_point(method, dt, extra):
    result = run(hc.Circuit([[-5.0]], 1.0), stop=60, method=method, dt=[0.1, 0.25, dt], **extra)
    np.testing.assert_allclose(result.u[:2, 0], 0.168, atol=5e-3)  # u + 5 tanh u = 1
    assert [status == hc.Status.OSCILLATING for status in result.status] == [False, False, True]


@pytest.mark.parametrize("dt", [0.5, 1.25])
def test_noise_has_its_variance_under_euler(dt):
    result = run(RC, stop=20, method="euler", dt=dt, noise=0.1, runs=4000, seed=1)
    assert result.u.std() == pytest.approx(0.1, rel=0.04)


@pytest.mark.parametrize(
    "coupling, order, falls",
    [(T, "index", True), (T, [2, 0, 1], True), (T, [0, 0, 1], False), (T - np.eye(3), "index", False)],
)
def test_a_clock_lowers_the_energy_only_node_by_node_and_without_overshoot(coupling, order, falls):
    settings = hc.Settings(stop=5, clock=1, method="sequential", order=order)
    assert hc.analyze(hc.Circuit(coupling, transfer="sign"), settings).lyapunov == falls


def test_implicit_steps_that_ride_a_ramp_onto_the_saddle_say_so():
    latch = hc.Circuit([[0, -1], [-1, 0]], [0.05, 0])
    result = run(latch, stop=4, gain=hc.Geometric(0.5, 20), method="implicit", dt=4)
    assert np.abs(result.v).max() < 0.1 and result.status[0] == hc.Status.SADDLE


def test_adaptive_steps_do_not_alias_a_small_ripple():
    result = run(RC, inputs=100, bias=hc.Sine(1, 50), stop=100)
    assert result.u[0, 0] - 100 == pytest.approx(-1 / (100 * np.pi), rel=0.01)


def test_stiff_steps_do_not_end_a_ramp_on_a_saddle_unnoticed():
    circuit = hc.Circuit([[0, 0, 0], [0, 0, -1], [0, -1, 0]], [1, 0, 0])  # a latch beside a node that sets the scale
    result = run(circuit, initial=[0, 0, 0.01], gain=hc.Geometric(0.1, 10), stop=1e4)
    assert result.v[0, 2] > 0.99 or result.status[0] in (hc.Status.SADDLE, hc.Status.ROUNDING)
