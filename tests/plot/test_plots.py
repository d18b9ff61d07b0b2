import subprocess
import sys
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from matplotlib.figure import Figure

import hopfield_circuit as hc
from hopfield_circuit.plot import pictures, style

LATCH = hc.Circuit([[0, -1e-4], [-1e-4, 0]], R=1e4, C=1e-9, names=["$\\bad{$", "_<b>\x01"])


@pytest.fixture(scope="module")
def result():
    return hc.simulate(LATCH, stop=2e-4, gain=hc.Linear(2, 4), runs=9, spread=0.3, seed=1, record=True)


def test_energy_is_a_band_with_the_gain_beside_it(result):
    energy, gain = hc.plot.energy(result).axes
    np.testing.assert_allclose(energy.lines[0].get_ydata(), np.median(result.trace.energy, axis=0))
    assert energy.collections[0].get_paths()[0].vertices[:, 1].min() == result.trace.energy.min()
    np.testing.assert_allclose(gain.lines[0].get_ydata(), np.linspace(2, 4, 201))
    assert (energy.get_xlabel(), energy.get_ylabel()) == ("time (µs)", "Lyapunov energy (µS·V²)")


def test_the_prefix_follows_the_zoom_and_the_ticks_follow_the_prefix(result):
    figure = hc.plot.outputs(result, [1], run=3)
    (ax,) = figure.axes
    np.testing.assert_array_equal(ax.lines[0].get_ydata(), result.trace.v[3, :, 1])
    ax.set_xlim(0, 5e-7)
    figure.canvas.draw()
    assert (ax.get_xlabel(), ax.get_xticklabels()[1].get_text()) == ("time (ns)", "100")


def test_the_landscape_is_deepest_where_the_latch_rests(result):
    ax = hc.plot.landscape(LATCH, result).axes[0]
    deepest = ax.collections[0].get_paths()[0].vertices
    assert (deepest.prod(axis=1) < -0.5).all()
    rest = 0.99933  # V = tanh(4 V)
    lowest = 1e-4 * (-(rest**2) + (rest * np.arctanh(rest) + np.log(1 - rest**2) / 2) / 2)
    assert ax.collections[0].zmin == pytest.approx(lowest, rel=1e-3)


def test_users_text_stays_text(result, tmp_path):
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        hc.plot.save(hc.plot.summary(result, LATCH, title="from $1 to $2"), tmp_path / "a.svg")
    texts = set(ElementTree.parse(tmp_path / "a.svg").getroot().itertext())
    assert {"from $1 to $2", "$\\bad{$", "_<b> "} <= texts


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"runs": 40, "spread": 1},
        {"record": hc.Record(nodes=())},
        {"record": hc.Record(energy=False), "clock": 1e-5, "runs": 2},
        {"record": True, "stop": np.array([1e-4, 2e-4])},
    ],
)
def test_any_result_has_a_summary_that_a_notebook_shows(settings):
    result = hc.simulate(LATCH, **{"stop": 1e-4, "initial": [0.1, 0], **settings})
    assert hc.plot.summary(result, LATCH)._repr_png_().startswith(b"\x89PNG")


def test_what_was_not_recorded_is_named(result):
    with pytest.raises(hc.InputError, match="record=True"):
        hc.plot.energy(hc.simulate(LATCH, stop=1e-4))
    with pytest.raises(hc.InputError, match="not recorded"):
        hc.plot.outputs(result, "other")


def test_a_histogram_counts_each_whole_value():
    _, ax = style.new_figure()
    pictures.histogram(ax, np.array([7, 7, 9, np.nan]), "cut")
    counts, edges, _ = ax.patches[0].get_data()
    assert dict(zip(edges[:-1] + 0.5, counts, strict=True)) == {6: 0, 7: 2, 8: 0, 9: 1, 10: 0}


@pytest.mark.parametrize("name", pictures.PICTURES)
def test_each_listed_picture_exists(name):
    assert callable(pictures.picture_for(type(name, (), {})()))


def test_pyplot_is_left_alone():
    script = "import sys, hopfield_circuit as hc; hc.plot.summary; sys.exit('matplotlib.pyplot' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_outputs_share_an_axis_in_volts_that_the_user_supplies():
    result = hc.simulate(hc.Circuit(np.zeros((2, 2)), [3, -2], transfer="linear"), stop=10, record=True)
    ax = Figure().subplots()
    hc.plot.outputs(result, ax=ax)
    assert all(line.get_transform() is ax.transData for line in ax.lines)
    assert ax.get_ylim() == pytest.approx((-2, 3), abs=0.3)
