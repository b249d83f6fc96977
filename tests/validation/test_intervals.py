import numpy as np
import pytest
from scipy.special import expit
from scipy.stats import binomtest
from sklearn.metrics import balanced_accuracy_score

from symclass.search.metrics import Predictions
from symclass.validation.intervals import (
    Design,
    balanced_accuracy_difference,
    balanced_accuracy_estimate,
)
from symclass.validation.scores import all_scores


def test_an_interval_lies_between_wilsons_and_that_with_a_full_correction():
    y_true = np.repeat([0, 1], [40, 10])
    predicted = np.repeat([0, 1, 1], [30, 10, 10])
    score, ends = balanced_accuracy_score(y_true, predicted), []
    for method in ("wilson", "wilsoncc"):
        large, small = (binomtest(*c).proportion_ci(method=method) for c in [(30, 40), (10, 10)])
        low = score - np.hypot(0.75 - large.low, 1 - small.low) / 2
        ends.append((low, score + (large.high - 0.75) / 2))
    result = balanced_accuracy_estimate(Predictions(y_true, predicted), Design())
    assert result.value == pytest.approx(score)
    assert result[1:] == pytest.approx(np.mean(ends, axis=0), abs=0.002)


def test_intervals_cover_the_truth_as_often_as_they_say():
    random = np.random.default_rng(0)
    y_true = np.repeat([0, 1, 2], [60, 30, 10])
    covered = []
    for _ in range(500):
        winner, other = (np.where(random.random(100) < p, y_true, y_true - 1) for p in (0.8, 0.7))
        score, cost = (
            balanced_accuracy_estimate(Predictions(y_true, winner), Design()),
            balanced_accuracy_difference(y_true, winner, other, Design()),
        )
        covered.append([score.low <= 0.8 <= score.high, cost.low <= 0.1 <= cost.high])
    assert np.mean(covered, axis=0) == pytest.approx([0.95, 0.95], abs=0.03)


def grouped_predictions(random, n_groups, size):
    """Risks and labels that a group shares, but for a little noise."""
    clusters = np.repeat(np.arange(n_groups), size)
    odds = random.normal(size=n_groups)
    y_true = (odds + random.logistic(size=n_groups) > 0).astype(int)[clusters]
    risk = expit(odds[clusters] + 0.2 * random.normal(size=len(clusters)))
    return Predictions(y_true, (risk > 0.5).astype(int), np.c_[1 - risk, risk]), clusters


@pytest.mark.parametrize("size", [1, 8])
def test_every_interval_covers_the_truth_if_it_knows_the_groups(size):
    random = np.random.default_rng(0)
    true = all_scores(grouped_predictions(random, 100_000, 1)[0], Design())
    knowing, blind = [], []
    for _ in range(150):
        rows, clusters = grouped_predictions(random, 60, size)
        for covered, given in ((knowing, clusters), (blind, None)):
            scores = all_scores(rows, Design(given))
            covered.append([s.low <= true[name].value <= s.high for name, s in scores.items()])
    assert np.mean(knowing, axis=0).min() > 0.92
    assert size == 1 or np.mean(blind, axis=0).max() < 0.7


def perfect(sizes, clusters=None):
    y_true = np.repeat([0, 1], sizes)
    return all_scores(Predictions(y_true, y_true, np.eye(2)[y_true]), Design(clusters))


def test_a_perfect_score_is_as_certain_as_its_rows_or_groups_are_many():
    lows = [perfect(100, groups)["auc"].low for groups in (None, np.arange(200) // 20)]
    assert 1 > lows[0] > 0.97 > 0.8 > lows[1] > 0.5


def test_one_group_of_events_gives_no_interval():
    scores = perfect([190, 10], np.arange(200) // 10)
    assert not any(scores[name].has_interval for name in ("auc", "log_loss", "balanced_accuracy"))
    assert str(scores["auc"]) == "1.000 (too few rows or groups for an interval)"
