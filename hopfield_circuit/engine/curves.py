"""The transfer curves ``g(x)``, each with its slope and its share of the energy."""

from typing import Any

from hopfield_circuit.engine.codes import CLIP, DEADZONE, LINEAR, LOGISTIC, RELU, SIGMOID, STEP, TANH
from hopfield_circuit.engine.elementary import exp, log_ratio, tanh
from hopfield_circuit.engine.jit import inline
from hopfield_circuit.engine.simd import copysign, like, maximum, minimum, polynomial, where

_SMALL_TANH_MOMENT = (1 / 2, -1 / 4, 1 / 9, -17 / 360, 31 / 1575)


@inline
def output(curve: int, x: Any, model: Any, j: int) -> Any:
    """The output of vector `j`'s amplifiers, whose curve has the argument `x`."""
    swing = model.swing[j]
    if curve == TANH:
        return swing * tanh(x)
    if curve <= LOGISTIC:
        return swing / (exp(x * (-2.0 if curve == SIGMOID else -1.0)) + 1.0)
    if curve == LINEAR:
        return swing * x
    if curve == RELU:
        return swing * maximum(x, 0.0)
    if curve <= DEADZONE:
        clipped = minimum(maximum(x, model.low[j]), model.high[j])
        return swing * (clipped if curve == CLIP else x - clipped)
    return where(x > 0.0, swing, where(x < 0.0, swing * (0.0 if curve == STEP else -1.0), model.v[j]))


@inline
def slope(curve: int, x: Any, model: Any, j: int) -> Any:
    """``g'(x)``. At a corner it is the steeper side's; at a jump, 0."""
    if curve <= LOGISTIC:
        e = exp(abs(x) * (-1.0 if curve == LOGISTIC else -2.0))
        return e / ((e + 1.0) * (e + 1.0)) * (4.0 if curve == TANH else 2.0 if curve == SIGMOID else 1.0)
    if curve == RELU:
        return like(x, x >= 0.0)
    if curve == CLIP:
        return like(x, (x >= model.low[j]) & (x <= model.high[j]) & (model.low[j] < model.high[j]))
    if curve == DEADZONE:
        return like(x, (x <= model.low[j]) | (x >= model.high[j]))
    return like(x, 1.0 if curve == LINEAR else 0.0)


@inline
def moment(curve: int, x: Any, v: Any, model: Any, j: int) -> Any:
    """The swing times the integral of ``s g'(s)`` from 0 to `x`, where the output is `v`.

    Unlike the inverse of ``g``, it stays finite at saturation.
    """
    swing = model.swing[j]
    if curve <= LOGISTIC:  # of tanh it is log(1 + |tanh x|) - |x| (1 - |tanh x|)
        a, whole = minimum(abs(x) * (0.5 if curve == LOGISTIC else 1.0), 40.0), maximum(abs(swing), 1e-300)
        part = abs(v) if curve == TANH else abs(2.0 * v - swing)
        large = whole * log_ratio(whole + part, whole) - a * (whole - part)
        small = whole * a * a * polynomial(a * a, _SMALL_TANH_MOMENT)
        return copysign(where(a < 0.05, small, large), swing) * (0.5 if curve == SIGMOID else 1.0)
    if curve <= RELU:
        return 0.5 * x * v
    if curve <= DEADZONE:
        end = minimum(maximum(x, model.low[j]), model.high[j])
        start = minimum(maximum(model.low[j], 0.0), model.high[j])
        inside = 0.5 * (end * end - start * start)
        return swing * (inside if curve == CLIP else 0.5 * x * x - inside)
    return like(x, 0.0)
