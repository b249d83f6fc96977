import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn.metrics import balanced_accuracy_score

from symclass.selection.scores import cost_estimate, score_estimate


def test_score_and_interval_against_scikit_learn_and_scipy():
    truth = np.repeat([0, 1], [40, 10])
    predicted = np.repeat([0, 1, 1], [30, 10, 10])
    large, small = (binomtest(*c).proportion_ci(method="wilson") for c in [(30, 40), (10, 10)])
    score = balanced_accuracy_score(truth, predicted)
    low = score - np.hypot(0.75 - large.low, 1 - small.low) / 2
    high = score + (large.high - 0.75) / 2
    assert score_estimate(truth, predicted) == pytest.approx((score, low, high))


def test_intervals_cover_the_truth_as_often_as_they_say():
    random = np.random.default_rng(0)
    truth = np.repeat([0, 1, 2], [60, 30, 10])
    covered = []
    for _ in range(500):
        winner, other = (np.where(random.random(100) < p, truth, truth - 1) for p in (0.8, 0.7))
        score, cost = score_estimate(truth, winner), cost_estimate(truth, winner, other)
        covered.append([score.low <= 0.8 <= score.high, cost.low <= 0.1 <= cost.high])
    assert np.mean(covered, axis=0) == pytest.approx([0.95, 0.95], abs=0.03)
