import pytest


def test_the_latch_has_its_closed_form_figures(hopfield):
    resistance = 1 / (1 / 10e3 + 1 / 100e3)
    report = hopfield("check my.yaml --json").json
    assert (report["parts"]["resistors"], report["symmetric"], report["lyapunov"]) == (4, True, True)
    assert report["time_constants"] == pytest.approx([resistance * 1e-9] * 2)
    assert report["critical_gain"] == pytest.approx(10e3 / resistance)
    text = " ".join(hopfield("check my.yaml").out.split())
    assert "time constants 9.091 µs" in text and "critical gain 1.1 " in text


def test_asymmetry_is_reported(hopfield):
    assert "not symmetric" in hopfield("check my.yaml --set resistors.0.value=5k").out
