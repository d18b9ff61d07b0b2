"""docs/api.md lists the public names, all of them and no others, with arguments that exist."""

import inspect
import re
from operator import attrgetter
from pathlib import Path

import pytest

import hopfield_circuit as hc

PAGE = (Path(__file__).parents[1] / "docs" / "api.md").read_text(encoding="utf-8")
LISTED = dict(re.findall(r"^\| `([\w.]+)(?:\((.*?)\))?` \|", PAGE, re.MULTILINE))


def test_the_page_lists_every_public_name():
    assert set(LISTED) == {*hc.__all__, *(f"plot.{name}" for name in hc.plot.__all__)} - {"plot"}


@pytest.mark.parametrize("name", LISTED)
def test_each_name_is_documented_and_takes_the_listed_arguments(name):
    if name == "HopfieldSampler":
        pytest.importorskip("dimod")
    subject = attrgetter(name)(hc)
    assert subject.__doc__
    if arguments := set(re.findall(r"\w+", LISTED[name])):
        known = inspect.signature(subject).parameters.keys()
        assert arguments <= (known | inspect.signature(hc.Settings).parameters.keys() if name == "simulate" else known)
