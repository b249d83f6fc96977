"""Confidence intervals that treat each dataset as one observation.

The runs on one dataset share its rows, so they are not independent of each other.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit

RESAMPLES = 10_000
# With fewer datasets than this, an interval covers less often than it claims.
ENOUGH_DATASETS = 10


def ratio_interval(numerators: ArrayLike, denominators: ArrayLike) -> tuple[float, float]:
    """Return a 95% interval for a ratio of sums, given one numerator and denominator per dataset.

    The interval is the union of Student's t interval and the studentised bootstrap interval, which
    allows for skewness. The percentile bootstrap would be too narrow for few datasets.
    """
    top = np.asarray(numerators, float)
    bottom = np.asarray(denominators, float)
    n_datasets = len(top)
    if n_datasets < 2:
        return np.nan, np.nan
    ratio, error = _ratio_and_error(top, bottom)
    t_radius = stdtrit(n_datasets - 1, 0.975) * error

    # NumPy never changes RandomState's stream, so published tables regenerate under any version.
    drawn = np.random.RandomState(0).randint(n_datasets, size=(RESAMPLES, n_datasets))
    ratios, errors = _ratio_and_error(top[drawn], bottom[drawn])
    t_values = (ratio - ratios) / np.maximum(errors, 1e-12)
    ends = np.quantile(t_values, [0.025, 0.975]) * error + ratio
    low, high = ends.clip((top / bottom).min(), (top / bottom).max())
    return float(min(low, ratio - t_radius)), float(max(high, ratio + t_radius))


def _ratio_and_error(top: np.ndarray, bottom: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the ratio of sums over the last axis, and its standard error by the delta method."""
    n_datasets = top.shape[-1]
    total = bottom.sum(axis=-1)
    ratio = top.sum(axis=-1) / total
    squares = np.square(top - ratio[..., None] * bottom).sum(axis=-1)
    return ratio, np.sqrt(squares * n_datasets / (n_datasets - 1)) / total


def mean_interval(
    values: ArrayLike, low: float = -np.inf, high: float = np.inf
) -> tuple[float, float]:
    """Return a 95% interval for the mean of one value per dataset, clipped to `low` and `high`."""
    lower, upper = np.clip(ratio_interval(values, np.ones_like(values, dtype=float)), low, high)
    return float(lower), float(upper)


def mean_columns(
    values: Any, name: str, prefix: str = "", low: float = -np.inf, high: float = np.inf
) -> dict[str, float]:
    """Return a mean and its interval as cells of a table: `name`, PREFIXlow and PREFIXhigh."""
    lower, upper = mean_interval(values, low, high)
    return {name: np.mean(values), f"{prefix}low": lower, f"{prefix}high": upper}
