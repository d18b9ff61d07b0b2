import warnings
from pathlib import Path

import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure

import hopfield_circuit as hc

pytest.importorskip("ipywidgets")
NETLISTS = Path(__file__).parents[2] / "netlists"
RC = """\
params: {r: 10k, c: 1nF, vin: 2V}
sources: [{node: in, voltage: vin}]
resistors: [{between: [in, out], value: r}]
capacitors: [{between: [out, gnd], value: c}]
run: {stop: 10u}
"""


@pytest.fixture
def rc(tmp_path):
    (tmp_path / "rc.yaml").write_text(RC)
    return tmp_path / "rc.yaml"


def charging(experiment):
    figure = Figure(figsize=(1, 1))
    figure.subplots().plot(experiment.run(record=True).trace.nodes["out"][0])
    return figure


def shown(panel):
    return panel._repr_mimebundle_().get("image/png")


def message(panel):
    return panel.children[1].value


def test_a_slider_redraws_the_circuit_at_its_value(rc):
    panel = hc.explore(rc, draw=charging)
    assert list(panel.sliders) == ["r", "c", "vin"] and panel.values == {}
    panel.sliders["r"].value = 4700
    panel.sliders["vin"].label = "3 V"
    assert panel.values == {"r": 4700, "vin": 3}
    assert panel.figure.axes[0].lines[0].get_ydata()[-1] == pytest.approx(3 * (1 - np.exp(-10 / 4.7)), rel=1e-4)


def test_only_the_sliders_change_a_noisy_picture():
    panel = hc.explore(hc.load(NETLISTS / "latch.yaml"), noise=0.05)
    first = shown(panel)
    panel.sliders["rw"].value = 47e3
    assert shown(panel) != first
    panel.sliders["rw"].value = 10e3
    assert shown(panel) == first is not None


def test_a_refused_value_is_explained_in_place_of_the_picture_until_it_is_mended(rc):
    panel = hc.explore(rc, {"r": ["10k", "<b>", "1k"]}, draw=charging)
    panel.sliders["r"].label = "<b>"
    assert "rc.yaml" in panel.error and "&lt;b&gt;" in message(panel)
    assert shown(panel) is panel.figure is panel.experiment is None
    assert panel.children[2].layout.visibility == "hidden"
    panel.sliders["r"].label = "1k"
    assert shown(panel) and not message(panel) and panel.experiment.params["r"] == 1000


@pytest.mark.parametrize(("draw", "said"), [(lambda _: 1 / 0, "ZeroDivisionError"), (lambda _: None, "Return a")])
def test_a_fault_in_the_users_function_is_shown(rc, draw, said):
    assert said in message(hc.explore(rc, draw=draw))


def test_a_warning_is_shown_and_no_pyplot_figure_is_left_open(rc):
    def draw(_):
        warnings.warn("mind the gap", stacklevel=1)
        return pyplot.figure(figsize=(1, 1))

    before = pyplot.get_fignums()
    panel = hc.explore(rc, draw=draw)
    assert "mind the gap" in message(panel) and shown(panel) and pyplot.get_fignums() == before


def test_a_problem_gets_a_slider_for_its_effort():
    panel = hc.explore(hc.MaxCut(edges=[(0, 1), (1, 2)]), draw=lambda _: Figure(figsize=(1, 1)))
    stop = panel.experiment.settings.stop
    panel.sliders["problem.effort"].value = 2
    assert panel.experiment.settings.stop == pytest.approx(2 * stop)


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ({"over": ["run.stop"], "stop": 1}, "would override the slider"),
        ({"draw": charging, "runs": 2}, "inside draw"),
        ({"draw": "energy"}, "give a function"),
    ],
)
def test_arguments_that_would_have_no_effect_are_refused(rc, arguments, said):
    with pytest.raises(hc.InputError, match=said):
        hc.explore(rc, **arguments)
