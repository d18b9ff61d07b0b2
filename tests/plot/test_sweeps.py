from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import hopfield_circuit as hc
from hopfield_circuit.plot.states import jumps

NETLISTS = Path(__file__).parents[2] / "netlists"


@pytest.fixture(scope="module")
def study():
    axes = {"anneal": [1e-3, 2e-4, 4e-4], "tolerance": ["0.2%", "1%", "2%"]}
    return hc.load(NETLISTS / "adc4_yield.yaml").sweep(axes, chips=30, seed=1)


def test_yield_is_drawn_against_tolerance_with_its_interval(study):
    ax = hc.plot.curves(study).axes[0]
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("tolerance", "yield")
    assert_array_equal([line.get_ydata() for line in ax.lines], study["yield"])
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["1 ms", "200 µs", "400 µs"]
    band = ax.collections[0].get_paths()[0].vertices[:, 1]
    assert (band.min(), band.max()) == (study.yield_low[0].min(), study.yield_high[0].max())


def test_a_heat_map_puts_its_axes_in_order(study):
    mesh = hc.plot.heat_map(study, "success_rate").axes[0].images[0]
    assert_array_equal(mesh.get_array(), study.success_rate.sortby("anneal"))


def test_a_histogram_counts_the_runs_of_one_point(study):
    ax = hc.plot.distribution(study.isel(anneal=0, tolerance=0), "code").axes[0]
    counts = ax.patches[0].get_data().values
    assert counts[counts > 0].tolist() == [30] * 16


def test_unknown_names_are_explained(study):
    with pytest.raises(hc.InputError, match='Did you mean "yield"'):
        hc.plot.curves(study, "yeild")
    with pytest.raises(hc.InputError, match='Did you mean "anneal"'):
        hc.plot.heat_map(study, x="aneal")


@pytest.mark.parametrize(
    ("axes", "options"),
    [
        ({}, {}),
        ({}, {"runs": 3, "success": "u1 > 9"}),
        ({"rw": [5e3, 9e3], "run.method": ["rk45", "stiff"], "run.stop": [1e-5, 2e-5]}, {}),
        ({"sources.0.current": np.linspace(-2e-4, 2e-4, 5)}, {"carry": True}),
        ({}, {"random": {"samples": 20, "rw": {"uniform": [5e3, 9e3]}}}),
        ({}, {"paired": {"rw": [5e3, 9e3], "run.gain": [2, {"linear": [1, 9]}]}}),
    ],
)
def test_every_kind_of_sweep_has_a_picture(axes, options):
    figure = hc.plot.summary(hc.load(NETLISTS / "latch.yaml").sweep(axes, **options))
    figure.canvas.draw()
    assert all(ax.has_data() for ax in figure.axes)


def test_a_converter_s_bits_are_drawn_as_its_staircase():
    ax = hc.plot.sweep(hc.load(NETLISTS / "adc4.yaml").sweep()).axes[0]
    assert ax.get_ylabel() == "code of b3 to b0"
    assert_array_equal(ax.lines[-1].get_xydata(), np.repeat(np.arange(16), 2).reshape(16, 2))


def test_no_line_joins_the_branches_of_a_hysteresis():
    latch = hc.load(NETLISTS / "latch.yaml").vary({"run.gain": 3, "run.stop": "1m"})
    data = latch.sweep({"sources.0.current": np.linspace(-2e-4, 2e-4, 21)}, carry=True)
    for node in ("v1", "u1"):
        for line in hc.plot.curves(data, node).axes[0].lines:
            y = line.get_ydata()
            assert np.isnan(y).sum() == 1 and not (y[:-1] * y[1:] < 0).any()


@pytest.mark.parametrize("curve", [np.tanh, np.exp, np.sin, np.abs, lambda x: 1 / (x + 3.2)])
def test_a_continuous_curve_has_no_jumps(curve):
    x = np.linspace(-3, 3, 31)
    assert not jumps(x, curve(x)).any()


def test_curves_that_are_left_out_are_counted():
    data = hc.load(NETLISTS / "latch.yaml").sweep(
        {"rw": np.linspace(5e3, 2e4, 11), "run.stop": np.arange(1, 11) * 1e-5}
    )
    assert hc.plot.curves(data, "u1").axes[0].get_title() == "8 of 10 curves"
