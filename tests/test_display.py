from xml.etree import ElementTree

import numpy as np
import pytest

import hopfield_circuit as hc
from hopfield_circuit.display import quantity, span

MARKUP = "<script>x & y</script>"


def shown(subject):
    """The card's title and rows. Parsing it as XML also checks that it is well formed."""
    table = ElementTree.fromstring(subject._repr_html_())
    assert {element.tag for element in table.iter()} == {"table", "caption", "b", "tr", "th", "td"}
    return table.findtext("caption/b"), {row.findtext("th"): row.findtext("td") for row in table.iter("tr")}


@pytest.mark.parametrize(("value", "text"), [(4700, "4.7 kV"), (0, "0 V"), (-2e-6, "-2 µV"), (999.99, "1 kV")])
def test_quantities_get_a_prefix(value, text):
    assert quantity(value, "V") == text


def test_a_span_leaves_out_what_is_undefined():
    assert span(np.array([[1e-9, np.nan], [6.2e-9, 2e-9]]), "F") == "1 nF to 6.2 nF"
    assert span(np.array([np.nan])) == ""


def test_a_circuit_and_its_result_show_their_values_and_keep_names_as_text():
    circuit = hc.Circuit(np.zeros((2, 2)), [1e-4, 0], R=5e3, C=[1e-9, 2e-9], transfer="linear", names=[MARKUP, "b"])
    assert shown(circuit)[1] == {"units": f"{MARKUP}, b", "R": "5 kΩ", "C": "1 nF to 2 nF", "I": "0 A to 100 µA"}
    title, facts = shown(hc.simulate(circuit, stop=1e-3, runs=3))
    assert title == "Result: 3 runs of 2 amplifiers"
    assert facts["final voltages"] == f"{MARKUP}: 500 mV\nb: 0 V"
    assert facts["3 settled"] == hc.Status.SETTLED.explanation


def test_a_large_solution_is_cut_short():
    title, facts = shown(hc.solve(hc.MaxCut(edges=[(0, k) for k in range(1, 40)]), runs=4, seed=1))
    assert title == "Solution: 4 of 4 runs valid"
    assert facts["best objective"] == "39 (max)"
    assert facts["best solution"].endswith("... (40 in all)]")


def test_a_solution_with_no_valid_run_says_why():
    _, facts = shown(hc.solve(hc.LP([1, 1], A_ub=[[1, 1]], b_ub=[-1])))
    assert "best objective" not in facts and "status = infeasible" in facts["details"]


def test_an_experiment_shows_its_title_and_parts(tmp_path):
    path = tmp_path / "one.yaml"
    path.write_text(f"title: {MARKUP}\nparams: {{r: 2k}}\namplifiers: [{{input: u, output: v, R: r, C: 1n}}]\n")
    title, facts = shown(hc.load(path))
    assert title == MARKUP and facts["params"] == "r = 2000" and "amplifiers = 1" in facts["parts"]
