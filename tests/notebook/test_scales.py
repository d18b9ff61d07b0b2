from pathlib import Path

import pytest

import hopfield_circuit as hc
from hopfield_circuit.notebook.scales import scales

NETLISTS = Path(__file__).parents[2] / "netlists"


def scale(netlist, name, given=None):
    [found] = scales(hc.load(NETLISTS / f"{netlist}.yaml"), {name: given})
    return found


@pytest.mark.parametrize(
    ("netlist", "name", "given", "labels"),
    [
        ("latch", "rw", None, ["1 kΩ", "1.1 kΩ", "10 kΩ", "100 kΩ"]),
        ("latch", "sources.0.current", None, ["-10 µA", "-9.8 µA", "5 µA", "10 µA"]),
        ("adc4", "vin", None, ["0 V", "200 mV", "7 V", "15 V"]),  # as far as its sweep goes
        ("comparator_tuning", "c", None, ["100 pF", "120 pF", "1 nF", "10 nF"]),  # as in its tune block
        ("adc4_yield", "tolerance", None, ["0%", "0.05%", "1%", "5%"]),
        ("queens", "n", None, ["1", "2", "8", "16"]),
        ("memory", "flip", None, ["0.015", "0.016", "0.15", "1"]),  # a share ends at 1
        ("latch", "rw", ("1k", "1M"), ["1 kΩ", "1.1 kΩ", "10 kΩ", "1 MΩ"]),
        ("latch", "rw", ("5k", "15k"), ["5 kΩ", "5.1 kΩ", "10 kΩ", "15 kΩ"]),
        ("adc4", "held", (0, 15, 1), ["0", "1", "0", "15"]),
        ("latch", "rw", {"linear": ["2k", "8k"], "step": "2k"}, ["2 kΩ", "4 kΩ", "10 kΩ", "10 kΩ"]),
        ("latch", "run.runs", (1, 50), ["unchanged", "1", "unchanged", "50"]),
        ("latch", "run.method", ["rk45", "stiff"], ["unchanged", "rk45", "unchanged", "stiff"]),
        ("adc4_yield", "vin", range(4), ["unchanged", "0 V", "unchanged", "3 V"]),
    ],
)
def test_the_first_two_the_starting_and_the_last_label(netlist, name, given, labels):
    found = scale(netlist, name, given)
    assert [found.labels[place] for place in (0, 1, found.start, -1)] == labels


@pytest.mark.parametrize("name", ["adc4", "chaotic_annealing", "crossbar", "hysteretic", "lp", "maxnet", "memory"])
def test_sliders_start_at_the_files_values_and_their_ends_are_accepted(name):
    experiment = hc.load(NETLISTS / f"{name}.yaml")
    found = scales(experiment, None)
    assert found
    for each in found:
        assert each.values[each.start] == experiment.params.get(each.name, each.values[each.start]) is not None
        assert each.values == sorted(set(each.values)) and len(set(each.labels)) == len(each.values) > 10
        experiment.vary({each.name: each.values[0]}).vary({each.name: each.values[-1]})


def test_parameters_that_follow_from_others_or_differ_between_runs_get_no_slider():
    for netlist, left_out in (("chaotic_annealing", "z1"), ("adc4_yield", "vin")):
        experiment = hc.load(NETLISTS / f"{netlist}.yaml")
        assert {each.name for each in scales(experiment, None)} == experiment.params.keys() - {left_out}


@pytest.mark.parametrize(
    ("over", "said"),
    [
        (["rww"], 'Did you mean "rw"'),
        ({"rw": (1,)}, r"give \(low, high\)"),
        ({"rw": ("1nF", "2nF")}, "is a capacitance"),
        (["amplifiers.A1.gain"], "no value to build a range around"),
        ([], "names no slider"),
        (5, "give names"),
    ],
)
def test_a_faulty_range_is_refused(over, said):
    with pytest.raises(hc.InputError, match=said):
        scales(hc.load(NETLISTS / "latch.yaml"), over)
