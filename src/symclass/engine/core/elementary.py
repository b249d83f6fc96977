"""Logarithms, exponentials and sines of float32 vectors, as polynomials with an error of 3e-7.

The C library would not do, because it works on one number at a time, and its last bits differ
between systems.
"""

import math

import numpy as np
from numpy import float32

from symclass.engine.core.jit import inlined
from symclass.engine.core.vectors import (
    Vector,
    larger,
    like,
    narrowed,
    reinterpreted,
    smaller,
    where,
)

_LN2 = float32(0.6931471805599453)
_LOG2E = float32(1.4426950408889634)
_SQRT_HALF_BITS = int(float32(math.sqrt(0.5)).view(np.int32))
# Adding this rounds a float32 to an integer, which then stands in its lowest bits.
_ROUNDER = float32(1.5 * 2**23)

# Chebyshev interpolants, with the lowest power first. One is of 2**x on [-1/2, 1/2]. The other is
# of 2 atanh(r) / r, as a function of r * r on [0, 1/9].
_EXP2 = tuple(
    map(float32, (1, 0.693147188, 0.240221075, 0.0555035711, 0.00967603192, 0.00133908634))
)
_ATANH = tuple(map(float32, (1.99999968, 0.666758487, 0.395931857, 0.342036194)))
# The Taylor series of sin(x) / x, in x * x.
_SINE = tuple(float32((-1) ** k / math.factorial(2 * k + 1)) for k in range(6))
# Pi in two parts. The first has few digits, so that its multiples are exact.
_PI, _REST_OF_PI = float32(3.140625), float32(math.pi - 3.140625)

# exp(-FAR) is 1e-15, where gplearn clips probabilities. Stopping there also avoids subnormals.
FAR = float32(34.538776)


@inlined
def _cubic(c: tuple[float32, ...], x: Vector) -> Vector:
    # The CPU works on the two halves at once. Horner's rule would be one long chain of steps.
    return (c[0] + c[1] * x) + (x * x) * (c[2] + c[3] * x)


@inlined
def log1p(x: Vector) -> Vector:
    """Return log(1 + x) for x in [-0.5, 1], as 2 atanh(x / (2 + x))."""
    ratio = x / (2 + x)
    return ratio * _cubic(_ATANH, ratio * ratio)


@inlined
def log(x: Vector) -> Vector:
    """Return the logarithm of a positive normal number in float32 precision, or NaN of infinity."""
    bits = reinterpreted(narrowed(x))
    exponent = (bits - _SQRT_HALF_BITS) >> 23
    mantissa = reinterpreted(bits - (exponent << 23))  # in [sqrt(1/2), sqrt(2))
    return like(narrowed(exponent) * _LN2 + log1p(mantissa - 1), x) + (x - x)


@inlined
def decay(x: Vector) -> Vector:
    """Return exp(-|x|), but no less than exp(-FAR)."""
    halvings = smaller(abs(x), FAR) * _LOG2E
    rounded = halvings + _ROUNDER
    rest = (rounded - _ROUNDER) - halvings
    square = rest * rest
    power = _cubic(_EXP2, rest) + (square * square) * (_EXP2[4] + _EXP2[5] * rest)
    return power * reinterpreted((127 - reinterpreted(rounded)) << 23)


@inlined
def logaddexp(a: Vector, b: Vector) -> Vector:
    """Return log(exp(a) + exp(b)), where one of the two may be minus infinity."""
    return larger(a, b) + log1p(decay(a - b))


@inlined
def sine(x: Vector) -> Vector:
    """Return sin(x), by reducing x to within pi / 2 of a multiple of pi."""
    x = larger(smaller(x, float32(1e7)), float32(-1e7))  # Beyond that a float32 has no phase left.
    rounded = x * float32(1 / math.pi) + _ROUNDER
    half_turns = rounded - _ROUNDER
    rest = smaller(larger((x - half_turns * _PI) - half_turns * _REST_OF_PI, -2), 2)
    square = rest * rest
    fourth = square * square
    value = rest * (_cubic(_SINE, square) + (fourth * fourth) * (_SINE[4] + _SINE[5] * square))
    # After an odd number of half turns, the lowest bit of `rounded` is set and the sign changes.
    return where(abs(reinterpreted((reinterpreted(rounded) << 31) >> 8)) > 0, -value, value)
