"""Logarithm and softplus in float32, as branch-free polynomials.

LLVM cannot vectorise a call to the C library, whose last bits also differ between systems.
Both functions are good to a few units in the last place of a result near 1.
"""

import math

import numpy as np
from numpy import float32

from symclass.engine.jit import bits_of, from_bits, inlined

_LN2 = float32(math.log(2))
_LOG2E = float32(1 / math.log(2))
_SQRT_HALF_BITS = int(float32(math.sqrt(0.5)).view(np.int32))
# Adding this rounds a float32 to an integer, which then stands in its lowest bits.
_ROUNDER = float32(1.5 * 2**23)

# Taylor coefficients, highest power first.
_EXP = tuple(float32(1 / math.factorial(power)) for power in range(6, -1, -1))
_ATANH = tuple(float32(2 / power) for power in range(11, 0, -2))

# exp(-FAR) is 1e-15, where gplearn clips probabilities. Stopping there also avoids subnormals.
FAR = float32(-math.log(1e-15))


@inlined
def _polynomial(coefficients: tuple[float32, ...], x: float32) -> float32:
    total = coefficients[0]
    for coefficient in coefficients[1:]:
        total = total * x + coefficient
    return total


@inlined
def _log1p(x: float32) -> float32:
    """log(1 + x) for x in [-0.5, 1], as 2 atanh(x / (2 + x))."""
    ratio = x / (float32(2) + x)
    return ratio * _polynomial(_ATANH, ratio * ratio)


@inlined
def log(x: float32) -> float32:
    """The logarithm of a positive normal number; NaN for an infinite one."""
    exponent = np.int32(bits_of(x) - _SQRT_HALF_BITS) >> 23
    mantissa = from_bits(bits_of(x) - (exponent << 23))  # in [sqrt(1/2), sqrt(2))
    return float32(np.int32(exponent)) * _LN2 + _log1p(mantissa - float32(1)) + (x - x)


@inlined
def decay(x: float32) -> float32:
    """exp(-|x|), and no less than exp(-FAR)."""
    size = abs(x) if abs(x) < FAR else FAR
    rounded = size * _LOG2E + _ROUNDER
    remainder = (rounded - _ROUNDER) * _LN2 - size
    return _polynomial(_EXP, remainder) * from_bits((127 - bits_of(rounded)) << 23)


@inlined
def softplus(x: float32) -> float32:
    """log(1 + exp(x)), for finite x."""
    return (x if x > 0 else float32(0)) + _log1p(decay(x))


@inlined
def logaddexp(a: float32, b: float32) -> float32:
    """log(exp(a) + exp(b)), where one of the two may be minus infinity."""
    return (a if a > b else b) + _log1p(decay(a - b))
