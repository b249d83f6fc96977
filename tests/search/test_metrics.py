import numpy as np
import pytest
from sklearn import metrics as theirs
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import LinearSVC

from symclass.search import metrics
from symclass.search.evaluation import FoldScorer
from symclass.tables.dataset import Fold


def predictions(n_classes, rows=300, seed=0):
    random = np.random.default_rng(seed)
    counts = random.integers(1, 5, (rows, n_classes)) ** 2 * np.arange(1, n_classes + 1)  # Ties.
    p = counts / counts.sum(axis=1, keepdims=True)
    return metrics.Predictions(random.multinomial(1, p).argmax(axis=1), p.argmax(axis=1), p)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("n_classes", [2, 4])
def test_values_are_scikit_learns(n_classes, weighted):
    y, labels, p, *_ = rows = predictions(n_classes)
    w = np.random.default_rng(1).lognormal(size=len(y)) if weighted else None
    rows, given, totals = rows._replace(weights=w), {"sample_weight": w}, np.bincount(y, w)
    constant = np.tile(totals / totals.sum(), (len(y), 1))
    balanced = theirs.log_loss(y, p, sample_weight=(w if weighted else 1) / totals[y])
    ranked, loss = p[:, 1] if n_classes == 2 else p, theirs.log_loss(y, p, **given)
    for metric, expected in {
        metrics.accuracy: theirs.accuracy_score(y, labels, **given),
        metrics.balanced_accuracy: theirs.balanced_accuracy_score(y, labels, **given),
        metrics.log_loss: loss,
        metrics.d2_log_loss: 1 - loss / theirs.log_loss(y, constant, **given),
        metrics.balanced_d2_log_loss: 1 - balanced / np.log(n_classes),
        metrics.brier: theirs.brier_score_loss(y, p, **given),
        metrics.auc: theirs.roc_auc_score(y, ranked, multi_class="ovr", **given),
    }.items():
        assert metric(rows).value == pytest.approx(expected)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("name", ["accuracy", "balanced_accuracy", "log_loss", "brier", "auc"])
def test_a_rows_influence_is_what_leaving_it_out_changes(name, n_classes):
    metric, rows = getattr(metrics, name), predictions(n_classes)
    whole = metric(rows)
    for row in range(10):
        without = rows.subset(np.arange(300) != row)
        change = whole.value - metric(without).value
        assert change == pytest.approx(whole.influence[row], rel=0.05, abs=2e-5)


def test_labels_need_no_probabilities_and_probabilities_cover_a_class_not_trained_on():
    X, y = np.array([[0.0], [0.1], [1.0], [1.1]]), np.array([0, 0, 2, 2])
    fold = Fold(None, None, None, X, y, X, y)
    by_labels = FoldScorer(metrics.accuracy)
    assert by_labels.outcome([by_labels.fit(LinearSVC(), fold)]).score == 1
    fit = FoldScorer(metrics.d2_log_loss, lambda p: p.argmin(axis=1), np.arange(3)).fit(
        GaussianNB(), fold
    )
    np.testing.assert_allclose(fit.predictions.probabilities, np.eye(3)[y], atol=1e-9)
    assert fit.predictions.predicted.tolist() == [1] * 4


def test_rows_of_different_folds_are_never_ranked_against_each_other():
    first, second = predictions(2, 100), predictions(2, 300, seed=1)
    lower = second._replace(probabilities=second.probabilities * [1, 0.01])
    pairs = [np.prod(np.bincount(fold.y_true)) for fold in (first, second)]
    areas = [
        theirs.roc_auc_score(fold.y_true, fold.probabilities[:, 1]) for fold in (first, second)
    ]
    joined = metrics.Predictions.concatenate([first, lower])
    assert metrics.auc(joined).value == pytest.approx(np.average(areas, weights=pairs))
