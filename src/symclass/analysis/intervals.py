"""Intervals that resample datasets: runs on one dataset are not independent evidence."""

import numpy as np
from numpy.typing import ArrayLike

RESAMPLES = 10_000
# With fewer datasets a percentile interval is too narrow to rest a claim on.
ENOUGH_DATASETS = 10


def ratio_interval(numerators: ArrayLike, denominators: ArrayLike) -> tuple[float, float]:
    """95% percentile bootstrap interval of a ratio of sums, given one pair per dataset."""
    top, bottom = np.asarray(numerators, float), np.asarray(denominators, float)
    if len(top) < 2:
        return np.nan, np.nan
    # NumPy freezes this generator's stream, so published tables regenerate under any version.
    drawn = np.random.RandomState(0).randint(len(top), size=(RESAMPLES, len(top)))
    low, high = np.quantile(top[drawn].sum(axis=1) / bottom[drawn].sum(axis=1), [0.025, 0.975])
    return float(low), float(high)


def mean_interval(values: ArrayLike) -> tuple[float, float]:
    """95% percentile bootstrap interval of a mean, given one value per dataset."""
    return ratio_interval(values, np.ones_like(values, dtype=float))
