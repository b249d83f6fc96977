"""Intervals that resample datasets: runs on one dataset are not independent evidence."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit

RESAMPLES = 10_000
ENOUGH_DATASETS = 10  # to rest a claim on


def ratio_interval(numerators: ArrayLike, denominators: ArrayLike) -> tuple[float, float]:
    """95% interval of a ratio of sums, given one pair per dataset.

    It spans Student's interval, and the studentised bootstrap's within the datasets' own range,
    which allows for a lopsided spread. The bootstrap's plain percentiles would be too narrow.
    """
    top, bottom = np.asarray(numerators, float), np.asarray(denominators, float)
    if (count := len(top)) < 2:
        return np.nan, np.nan
    # NumPy freezes this generator's stream, so published tables regenerate under any version.
    drawn = np.random.RandomState(0).randint(count, size=(RESAMPLES, count))
    ratios, errors = _ratios(top[drawn], bottom[drawn])
    (ratio,), (error,) = _ratios(top[None], bottom[None])
    ends = np.quantile((ratio - ratios) / np.maximum(errors, 1e-12), [0.025, 0.975]) * error + ratio
    low, high = ends.clip((top / bottom).min(), (top / bottom).max())
    radius = stdtrit(count - 1, 0.975) * error
    return float(min(low, ratio - radius)), float(max(high, ratio + radius))


def _ratios(top: np.ndarray, bottom: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of (samples, datasets): each sample's ratio, and its standard error."""
    ratios, count = top.sum(axis=1) / bottom.sum(axis=1), top.shape[1]
    squares = np.square(top - ratios[:, None] * bottom).sum(axis=1)
    return ratios, np.sqrt(squares * count / (count - 1)) / bottom.sum(axis=1)


def mean_interval(
    values: ArrayLike, low: float = -np.inf, high: float = np.inf
) -> tuple[float, float]:
    """95% interval of a mean that lies from `low` to `high`, given one value per dataset."""
    first, last = np.clip(ratio_interval(values, np.ones_like(values, dtype=float)), low, high)
    return float(first), float(last)
