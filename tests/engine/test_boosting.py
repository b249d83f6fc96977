"""The boosted trees of FormulaClf's teacher, beside scikit-learn's."""

import numpy as np
import pytest
from scipy.special import expit
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import log_loss

from symclass.engine.core.rng import generator
from symclass.engine.linalg.dense import rows_of
from symclass.engine.terms.boosting import BINS, binned, boost

ROWS, NEW = 2048, 1024


def risks_of_new_rows(X, y):
    """The last NEW rows weigh nothing."""
    target, weight, held_out = rows_of(1, ROWS + NEW), rows_of(ROWS + NEW), rows_of(4, ROWS + NEW)
    target[0], weight[:ROWS] = y, 1
    held_out[np.arange(ROWS) % 4, np.arange(ROWS)] = 1
    scores = boost(binned(X.T), target, weight, held_out, np.zeros(1), generator(0), lambda: None)
    return expit(scores.mean(axis=0)[0, ROWS:])


def test_the_trees_are_as_good_as_scikit_learns():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(ROWS + NEW, 5))
    y = 2 * X[:, 0] * (X[:, 1] > 0) - 2 * np.abs(X[:, 2]) + 1.5 + rng.logistic(size=len(X)) > 0
    theirs = HistGradientBoostingClassifier(learning_rate=0.07, max_depth=4, max_bins=BINS)
    expected = log_loss(y[ROWS:], theirs.fit(X[:ROWS], y[:ROWS]).predict_proba(X[ROWS:]))
    assert expected < 0.55
    assert log_loss(y[ROWS:], risks_of_new_rows(X, y)) == pytest.approx(expected, abs=0.015)


def test_noise_stops_them_early():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(ROWS + NEW, 5))
    assert risks_of_new_rows(X, rng.random(len(X)) < 0.5).std() < 0.03


def test_bins_keep_the_order_and_are_equally_full():
    values = np.random.default_rng(0).lognormal(size=(1, 10 * BINS))
    np.testing.assert_array_equal(binned(values)[0], values[0].argsort().argsort() // 10)
    assert binned(np.array([[5.0, 0, 5, 9]])).tolist() == [[1, 0, 1, 2]]
