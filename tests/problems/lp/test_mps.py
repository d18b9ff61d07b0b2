from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import hopfield_circuit as hc

# Maximise 3.5x + 2y - z + 10 with 2 <= x + y <= 6, x - z <= 1, x <= 4, y >= -1 and z free: 25 at (4, 2, 3).
MPS = """NAME          SMALL
OBJSENSE
    MAX
ROWS
 N  GAIN
 G  TOTAL
 L  GAP
COLUMNS
    X         GAIN               3.5   TOTAL              1.0
    X         GAP                1.0
    Y         GAIN               2.0   TOTAL              1.0
    Z         GAIN              -1.0   GAP               -1.0
RHS
              TOTAL              2.0   GAP                1.0
              GAIN             -10.0
RANGES
    RNG       TOTAL              4.0
BOUNDS
 UP BND       X                  4.0
 LO BND       Y                 -1.0
 FR BND       Z
ENDATA
"""
LP = r"""\ The same model
Maximize
 gain: 3.5 x + 2 y - z + 10
Subject To
 low: x + y >= 2
 high: x + y <= 6
 gap: x - z <= 1
Bounds
 x <= 4
 y >= -1
 z free
End
"""
MODELS = {"model.mps": MPS, "model.lp": LP}


def read(folder, name, text, **options):
    (folder / name).write_bytes(text.encode())
    return hc.LP.read(folder / name, **options)


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize(
    "saved",
    [
        str,
        str.lower,
        str.rstrip,
        lambda text: "\ufeff" + text.replace("\n", "  \r\n"),
        lambda text: text.replace("  ", "\t"),
        lambda text: text.replace("-", "−"),
        lambda text: "My first model\n\n" + text.replace("\n", "\n\n"),
    ],
)
def test_ranges_bounds_sense_and_offset_are_read(tmp_path, name, saved):
    found = hc.solve(read(tmp_path, name.upper(), saved(MODELS[name])))
    np.testing.assert_allclose(found.solution, [4, 2, 3])
    assert found.objective == pytest.approx(25)


def test_a_quadratic_objective_is_read(tmp_path):
    text = "Minimize\n - 3 x - 3 y + [ 2 x^2 + 2 x * y + 2 y^2 ] / 2\nSubject To\n x + y <= 10\nEnd\n"
    np.testing.assert_allclose(hc.solve(read(tmp_path, "q.lp", text)).solution, [1, 1])


@pytest.mark.parametrize("name", MODELS)
def test_a_truncated_file_is_an_error(tmp_path, name):
    for length in range(0, len(MODELS[name]) - 1, 3):
        with pytest.raises(hc.InputError, match=name):
            read(tmp_path, name, MODELS[name][:length])


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("model.mps", "3.5", "3,5", r'mps:9: "3,5" is not a number'),
        ("model.mps", "X                  4.0", "X                  four", "mps:19"),
        ("model.mps", "X         GAP ", "X         GAPP", "GAPP"),
        ("model.mps", "UP BND       X", "UP BND       W", "W"),
        ("model.mps", "RANGES", "SOS", "SOS"),
        ("model.mps", " UP BND", " UI BND", "integer"),
        ("model.lp", "3.5", "3,5", "lp:3: a number has a comma"),
        ("model.lp", "End", "General\n x\nEnd", "integer"),
        ("model.lp", "<= 6", "<=", "cannot be read"),
    ],
)
def test_faults_are_never_passed_over(tmp_path, name, old, new, message):
    with pytest.raises(hc.InputError, match=message):
        read(tmp_path, name, MODELS[name].replace(old, new))


def test_integers_are_relaxed_on_request(tmp_path):
    relaxed = read(tmp_path, "model.lp", LP.replace("End", "General\n x\nEnd"), relax=True)
    assert hc.solve(relaxed).objective == pytest.approx(25)


@settings(max_examples=300)
@given(st.sampled_from(list(MODELS)), st.integers(0, 500), st.integers(0, 20), st.text("XN 1e9-.*'\n[:", max_size=4))
def test_a_mutated_file_gives_a_program_or_our_error(tmp_path_factory, name, place, cut, new):
    text = MODELS[name]
    place %= len(text)
    with suppress(hc.InputError):
        assert read(tmp_path_factory.getbasetemp(), name, text[:place] + new + text[place + cut :]).encode().circuit.n
