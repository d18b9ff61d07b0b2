"""A converter's transfer staircase, and what a data sheet says of it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hopfield_circuit.circuit import Array, IntArray


def nearest_codes(codes: IntArray, x: Array, bits: int) -> NDArray[np.bool_]:
    """Which `codes` are the nearest to their inputs `x`, in LSB. On a step, both neighbours are."""
    return abs(np.clip(x, 0, 2**bits - 1) - codes) <= 0.5 + 1e-9


@dataclass(frozen=True, eq=False, repr=False)
class Staircase:
    """The codes for evenly spaced `inputs` that cover the range."""

    bits: int
    low: float
    lsb: float
    inputs: Array  #: volts
    codes: IntArray  #: each converted from rest
    undecided: NDArray[np.bool_]  #: where a bit was left partly on
    rising: IntArray  #: with the state carried from the input below
    falling: IntArray  #: with the state carried from the input above

    @property
    def wrong(self) -> NDArray[np.bool_]:
        """Where the code is not the nearest to the input."""
        return ~nearest_codes(self.codes, (self.inputs - self.low) / self.lsb, self.bits)

    @property
    def dnl(self) -> Array:
        """Differential nonlinearity: each code's share of the range, in LSB, less 1."""
        return np.bincount(self.codes, minlength=2**self.bits) * 2**self.bits / len(self.codes) - 1

    @property
    def inl(self) -> Array:
        """Integral nonlinearity: how far above its ideal place the step up from each code lies, in LSB."""
        return np.cumsum(self.dnl)

    @property
    def missing_codes(self) -> IntArray:
        """The codes that no input gives."""
        return np.flatnonzero(self.dnl == -1)

    @property
    def hysteresis(self) -> float:
        """The widest gap, in LSB, between the inputs at which a step is passed on the way up and on the way down."""
        gaps = np.cumsum(np.subtract(*(np.bincount(c, minlength=2**self.bits) for c in (self.rising, self.falling))))
        return float(abs(gaps).max() * 2**self.bits / len(self.codes))

    def __repr__(self) -> str:
        return (
            f"<Staircase of {self.bits} bits at {len(self.inputs):,} inputs: {self.wrong.sum():,} wrong, "
            f"{self.undecided.sum():,} undecided, {len(self.missing_codes):,} missing codes; "
            f"DNL {abs(self.dnl).max():.2g}, INL {abs(self.inl).max():.2g}, hysteresis {self.hysteresis:.3g} LSB>"
        )
