"""The curves that are made of straight lines."""

from typing import Any

import numpy as np

from hopfield_circuit.engine.curves.curve import Amplifier, Curve


def _clipped(x: Any, a: Amplifier) -> Any:
    return np.minimum(np.maximum(x, a.low), a.high)


def _clip_moment(x: Any, a: Amplifier) -> Any:
    end, start = _clipped(x, a), np.minimum(np.maximum(a.low, 0.0), a.high)
    return 0.5 * (end * end - start * start)


def _threshold(name: str, off: float, spice: str) -> Curve:
    """At exactly 0 it holds its last output."""

    def output(x: Any, a: Amplifier) -> Any:
        return np.where(x > 0.0, a.swing, np.where(x < 0.0, a.swing * off, a.v))

    return Curve(name, output, lambda *_: 0.0, lambda *_: 0.0, np.inf, spice)


LINEAR = Curve(
    "linear", lambda x, a: a.swing * x, lambda *_: 1.0, lambda x, v, _: 0.5 * x * v, 1.0, "{x}", True, (1.0, 0.0, 0.0)
)
RELU = Curve(
    "relu",
    output=lambda x, a: a.swing * np.maximum(x, 0.0),
    slope=lambda x, _: x >= 0.0,
    moment=LINEAR.moment,
    max_slope=1.0,
    spice="uramp({x})",
    first_weights=1.4,
)
CLIP = Curve(
    "clip",
    output=lambda x, a: a.swing * _clipped(x, a),
    slope=lambda x, a: (x >= a.low) & (x <= a.high) & (a.low < a.high),
    moment=lambda x, _, a: a.swing * _clip_moment(x, a),
    max_slope=1.0,
    spice="min(max({x},{low}),{high})",
    clipping=(0.0, 1.0),
)
DEADZONE = Curve(
    "deadzone",
    output=lambda x, a: a.swing * (x - _clipped(x, a)),
    slope=lambda x, a: (x <= a.low) | (x >= a.high),
    moment=lambda x, _, a: a.swing * (0.5 * x * x - _clip_moment(x, a)),
    max_slope=1.0,
    spice="({x}-min(max({x},{low}),{high}))",
    clipping=(1.0, -1.0),
)
STEP, SIGN = _threshold("step", 0.0, "u({x})"), _threshold("sign", -1.0, "sgn({x})")
