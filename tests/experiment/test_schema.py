import json
from pathlib import Path

import jsonschema
import pytest
import yaml

from hopfield_circuit.experiment.schema import schema

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def validator():
    jsonschema.Draft202012Validator.check_schema(schema())
    return jsonschema.Draft202012Validator(schema())


def test_the_published_schema_is_current():
    published = json.loads((ROOT / "docs/netlist.schema.json").read_text())
    assert published == schema(), "run: python -m hopfield_circuit.experiment.schema > docs/netlist.schema.json"


@pytest.mark.parametrize("path", sorted((ROOT / "netlists").glob("*.yaml")), ids=lambda path: path.name)
def test_shipped_netlists_fit_the_schema(validator, path):
    validator.validate(yaml.safe_load(path.read_text(encoding="utf-8")))


@pytest.mark.parametrize(
    "text",
    ["resistors: [{between: [a], value: 1}]", "run: {methd: rk4}", "problem: {kind: maxcut, wieghts: 1}", "opamp: []"],
)
def test_the_schema_catches_slips(validator, text):
    assert not validator.is_valid(yaml.safe_load(text))
