"""Schedules that stretch with the length of a run."""

from collections.abc import Iterable
from typing import Literal

from hopfield_circuit.circuit import Piecewise


def through(
    fractions: Iterable[float], values: Iterable[float], shape: Literal["linear", "geometric"] = "linear"
) -> Piecewise:
    """The schedule that has `values` at these `fractions` of the run."""
    return Piecewise(list(zip(map(float, fractions), map(float, values), strict=True)), shape, relative=True)
