"""Round numbers, and the few columns that are not used just as they come."""

import math

import numpy as np

_FAR = 100  # a column more ranges than this from zero is measured from a round number
_OUTLYING = 20  # a value this many inner ranges beyond the inner range is an outlier


def short(value: float, tolerance: float) -> float:
    """The value with as few significant digits as keep it within `tolerance`."""
    candidates = (float(f"{value:.{digits}g}") for digits in range(1, 18))
    return next(rounded for rounded in candidates if abs(rounded - value) <= tolerance)


def fences(distinct: np.ndarray) -> tuple[float, float]:
    """The least and the greatest of a column's sorted, distinct values that are no far outliers.
    Each is infinite if no outlier lies on its side."""
    if len(distinct) < 3:
        return -math.inf, math.inf
    halves, outer = distinct / 2, max(len(distinct) // 20, 1)  # halves, which cannot overflow
    least, most = float(halves[outer]), float(halves[-1 - outer])
    reach = _OUTLYING * (most - least or float(np.diff(halves).min()))
    inner = distinct[(halves >= least - reach) & (halves <= most + reach)]
    # Round numbers, as an extreme would be one row's own.
    low, high = (short(float(end), reach / _OUTLYING / 2) for end in inner[[0, -1]])
    return low if inner[0] > distinct[0] else -math.inf, high if inner[-1] < distinct[
        -1
    ] else math.inf


def origin_of(low: float, high: float) -> float:
    """What a column of this range is measured from."""
    middle, reach = float(low / 2 + high / 2), float(high / 2 - low / 2)
    return short(middle, reach) if abs(middle) / (2 * _FAR) > reach else 0.0
