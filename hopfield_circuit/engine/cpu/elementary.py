"""Elementary functions on vectors, without branches. The C library's versions take one value at a time."""

from math import factorial, log, pi

from hopfield_circuit.engine.cpu.jit import inline
from hopfield_circuit.engine.cpu.simd import (
    Vec,
    copysign,
    is_single,
    low_bits_as_exponent,
    maximum,
    minimum,
    polynomial,
    reinterpret,
    rint,
    singles,
    where,
)

LN2 = log(2)
_LN2_HIGH = 0.693359375  # so few bits that its multiples are exact
_LN2_LOW = -2.1219444005469057e-4
_EXP_DOUBLE = tuple(1 / factorial(k) for k in range(1, 14))
_EXP_SINGLE = (1.0, 0.500000001, 0.166665769, 0.0416664647, 0.00836319933, 0.00139336732)  # a Chebyshev fit
_SINE = tuple((-1) ** k * pi ** (2 * k + 1) / factorial(2 * k + 1) for k in range(11))
_LOG2 = (-2.5056798, 4.0497732, -2.0995373, 0.6355605, -0.08001725)  # a Chebyshev fit on [1, 2]


@inline
def _reduced(x: Vec) -> Vec:
    """``2^k`` and ``exp(r) - 1``, where ``x = k ln 2 + r`` lies within the type's range of exponents."""
    # Adding this rounds to a whole number, and leaves it in the lowest bits with the exponent's bias added.
    magic = 1.5 * 2.0**23 + 127 if is_single(x) else 1.5 * 2.0**52 + 1023
    rounded = x * (1 / LN2) + magic
    k = rounded - magic
    if is_single(x):
        r = x - k * LN2
        series = polynomial(r, _EXP_SINGLE)
    else:
        r = x - k * _LN2_HIGH - k * _LN2_LOW
        series = polynomial(r, _EXP_DOUBLE)
    return low_bits_as_exponent(rounded), r * series


@inline
def exp(x: Vec) -> Vec:
    """Levels off just inside the type's range."""
    limit = 80.0 if is_single(x) else 700.0
    power, rest = _reduced(minimum(maximum(x, -limit), limit))
    return power * rest + power


@inline
def exp_and_expm1(x: Vec) -> Vec:
    """``exp(x)`` and ``exp(x) - 1``, both to full relative precision, for x <= 0 within the type's range."""
    power, rest = _reduced(x)
    return power * rest + power, power * rest + (power - 1.0)


@inline
def expm1(x: Vec) -> Vec:
    """For ``x <= 0``."""
    return exp_and_expm1(maximum(x, -40.0))[1]


@inline
def tanh(x: Vec) -> Vec:
    """Exactly odd, and to full relative precision near 0."""
    e = expm1(-2.0 * abs(x))
    return copysign(e / (e + 2.0), x)


@inline
def sin(x: Vec) -> Vec:
    turns = x * (1 / pi)
    whole = rint(turns)
    r = turns - whole
    value = r * polynomial(r * r, _SINE)
    return where(rint(whole * 0.5) * 2.0 == whole, value, -value)


@inline
def rough_log2(x: Vec) -> Vec:
    """``log2(x)`` for ``x >= 0``, within 2e-4, in single precision. It is -127 at 0."""
    bits = reinterpret(singles(x))
    return polynomial(reinterpret(bits & 0x7FFFFF | 0x3F800000), _LOG2) + singles((bits >> 23) - 127)
