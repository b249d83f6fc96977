"""The rows that the search sees, with weights that add up to the evidence that they hold."""

import numpy as np

from symclass.classifiers.base.sample import Sample
from symclass.classifiers.formula.tuning import Tuning

_MOST_INFLATION = 1.5
_CUSHION = 3  # rows lent to each class, so that a class of two does not silence all the others


def search_rows(sample: Sample, tuning: Tuning) -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
    """Their features, classes and weights, and by what factor the prices have to rise."""
    X, codes, weights, sizes = sample.X, sample.codes, sample.weights, sample.class_sizes
    if len(X) > tuning.search_rows:
        chances = _chances(sample, tuning.search_rows)
        # A systematic sample, which spreads over the sorted rows more evenly than a random one.
        order = np.argsort(codes, kind="stable")
        rows = np.sort(order[np.diff(np.ceil(chances[order].cumsum()), prepend=0) > 0])
        X, codes, weights = X[rows], codes[rows], weights[rows] / chances[rows]
    evidence, inflation = _evidence(np.bincount(codes, weights, len(sizes)) / weights.sum(), sizes)
    # Past the limit, a price of its usual size would buy a gain that nobody could notice.
    excess = max(min(evidence, tuning.search_rows) / (tuning.rows_a_class * len(sizes)), 1)
    return X, codes, weights / weights.sum() * min(evidence, tuning.search_rows), inflation * excess


def _chances(sample: Sample, wanted: int) -> np.ndarray:
    """Each row's chance of being taken: by its weight, with a rare class's rows the likelier."""
    totals = np.bincount(sample.codes, sample.weights)[sample.codes]
    claims = sample.weights / np.sqrt(totals)
    return np.minimum(claims * wanted / claims.sum(), 1)


def _evidence(shares: np.ndarray, sizes: np.ndarray) -> tuple[float, float]:
    """How many equally weighted rows classes of these shares and sizes are worth, and by what
    factor their weights can inflate a chance gain.

    The first is Kish's effective sample size: weighting a rare class up does not make it better
    known. That holds on average, but a search finds the places where heavy rows make the noise.
    """
    per_row = shares / (sizes + _CUSHION)
    cushioned = 1 / (shares * per_row).sum()
    rows = max(cushioned - _CUSHION / np.square(shares).sum(), 1)
    inflation = (shares * np.square(per_row * cushioned)).sum()
    return float(rows), float(np.clip(inflation, 1, _MOST_INFLATION))
