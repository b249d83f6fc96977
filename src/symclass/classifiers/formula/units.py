"""Terms use the columns as they come, but for those that float32 cannot hold well."""

import math

import numpy as np

_FAR = 300  # a column more ranges than this from zero is measured from a round number
_NARROW, _WIDE = 0.01, 1e7  # a range outside these is brought in by a power of ten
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
    low = float(inner[0]) if inner[0] > distinct[0] else -math.inf
    return low, float(inner[-1]) if inner[-1] < distinct[-1] else math.inf


def choose_unit(low: float, high: float) -> tuple[float, float]:
    """The origin and the factor for a column of this range."""
    middle, reach = low / 2 + high / 2, high / 2 - low / 2
    origin = short(middle, reach) if abs(middle) / (2 * _FAR) > reach else 0.0
    if reach > 1e-300 and not _NARROW / 2 <= reach <= _WIDE / 2:
        return origin, float(f"1e{-int(f'{reach:e}'.partition('e')[2])}")
    return origin, 1.0
