"""Each fitted head against an independent answer. The trees are the columns themselves."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.datasets import make_classification
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from symclass.engine.core.opcodes import FEATURE, MUL
from symclass.engine.multitree import features, heads
from symclass.engine.multitree.features import new_rows
from symclass.engine.multitree.heads import HeadSettings, fit_head, new_head

# Around the widths at which the kernels change their ways: 4 trees, and 16 classes.
SHAPES = pytest.mark.parametrize(("n_trees", "n_classes"), [(1, 2), (4, 3), (7, 5), (9, 19)])


def clusters(n_trees, n_classes):
    rng = np.random.default_rng(n_classes)
    y = rng.choice(n_classes, 60 * n_classes, p=rng.dirichlet(np.full(n_classes, 30)))
    mixing = rng.normal(size=(n_classes, n_trees, n_trees)) / 3 + np.eye(n_trees)
    noise = np.einsum("ijk,ik->ij", mixing[y], rng.normal(size=(len(y), n_trees)))
    return 5 + noise + rng.normal(size=(n_classes, n_trees))[y], y


def leaves(columns):
    return np.array(columns) << 8 | FEATURE


def head_on(Z, y, settings, weights=None):
    weights = np.ones(len(y)) if weights is None else weights
    rows = new_rows(y, weights, np.bincount(y, weights))
    return new_head(settings, Z[rows.order], rows, 50, Z.shape[1], 10)


def fit(Z, y, kind, weights=None, **settings):
    """The head's error, and its scores, (rows, classes)."""
    head = head_on(Z, y, HeadSettings(kind, **settings), weights)
    error = fit_head(head, leaves(range(Z.shape[1])))
    offsets, factors = heads.head_scores(head, Z.shape[1])
    if kind != heads.MAHALANOBIS:
        return error, offsets + Z @ factors.T
    whitened = np.einsum("kjm,ikm->ikj", factors, Z[:, None] - offsets)
    return error, -(whitened**2).sum(axis=2) / 2


def closeness(Z, y, covariances):
    columns = [
        cdist(Z, [Z[y == k].mean(axis=0)], "mahalanobis", VI=np.linalg.inv(covariance))
        for k, covariance in enumerate(covariances)
    ]
    return -(np.hstack(columns) ** 2) / 2


def covariances(Z, y):
    return [np.atleast_2d(np.cov(Z[y == k].T)) for k in np.unique(y)]


def assert_agrees(actual, expected, y):
    error, scores = actual
    np.testing.assert_allclose(scores, expected, rtol=1e-3, atol=1e-3)
    assert error == pytest.approx(np.mean(expected.argmax(axis=1) != y))


@SHAPES
def test_mahalanobis_is_scipys(n_trees, n_classes):
    Z, y = clusters(n_trees, n_classes)
    assert_agrees(fit(Z, y, heads.MAHALANOBIS), closeness(Z, y, covariances(Z, y)), y)


def test_shrinkage_moves_toward_the_pooled_variances():
    Z, y = clusters(4, 3)
    by_class = covariances(Z, y)
    pooled = np.tensordot(np.bincount(y) - 1, by_class, 1) / (len(y) - 3)
    shrunk = [0.7 * covariance + 0.3 * np.diag(np.diag(pooled)) for covariance in by_class]
    assert_agrees(fit(Z, y, heads.MAHALANOBIS, shrinkage=0.3), closeness(Z, y, shrunk), y)


@pytest.mark.parametrize("cause", ["constant", "duplicate", "few rows"])
def test_only_a_singular_class_uses_euclidean_distance(cause):
    Z, y = clusters(4, 3)
    if cause == "few rows":
        kept = (y != 1) | (np.cumsum(y == 1) <= 4)
        Z, y = Z[kept], y[kept]
    else:
        Z[y == 1, 2] = 7 if cause == "constant" else Z[y == 1, 0]
    first, _, last = covariances(Z, y)
    assert_agrees(fit(Z, y, heads.MAHALANOBIS), closeness(Z, y, [first, np.eye(4), last]), y)


@SHAPES
def test_the_discriminant_is_scikit_learns(n_trees, n_classes):
    Z, y = clusters(n_trees, n_classes)
    error, scores = fit(Z, y, heads.DISCRIMINANT)
    reference = LinearDiscriminantAnalysis("lsqr").fit(Z, y)
    # It divides the pooled covariance by n, and we by n - K.
    priors = np.log(reference.priors_)
    expected = (reference.predict_log_proba(Z) - priors) * (1 - n_classes / len(y)) + priors
    # Scores matter only up to a number for each row.
    np.testing.assert_allclose(scores - scores[:, :1], expected - expected[:, :1], atol=1e-3)
    assert error == pytest.approx(np.mean(expected.argmax(axis=1) != y))


@pytest.mark.parametrize("n_classes", [2, 5, 19])
def test_least_squares_is_numpys(n_classes):
    Z, y = clusters(n_classes, n_classes)
    designs = [np.column_stack([np.ones(len(y)), column]) for column in Z.T]
    lines = [A @ np.linalg.lstsq(A, 2.0 * (y == k) - 1)[0] for k, A in enumerate(designs)]
    assert_agrees(fit(Z, y, heads.LEAST_SQUARES), np.column_stack(lines), y)
    assert_agrees(fit(Z, y, heads.ARGMAX), Z, y)


def test_coordinate_search_lowers_the_error_that_its_weights_have():
    Z, y = clusters(5, 5)
    error, scores = fit(Z, y, heads.LEAST_SQUARES, sweeps=3)
    assert error == pytest.approx(np.mean(scores.argmax(axis=1) != y))
    assert error < fit(Z, y, heads.LEAST_SQUARES)[0]


def test_a_tie_goes_to_the_lowest_class():
    y = np.array([0, 1, 1, 2, 2, 2])
    for kind in heads.ARGMAX, heads.MAHALANOBIS:
        assert fit(np.ones((6, 3)), y, kind)[0] == pytest.approx(5 / 6)


@pytest.mark.parametrize("kind", [heads.LEAST_SQUARES, heads.DISCRIMINANT, heads.MAHALANOBIS])
def test_weights_are_repeats(kind):
    Z, y = clusters(3, 3)
    repeats = np.random.default_rng(0).integers(1, 4, len(y))
    error, scores = fit(Z, y, kind, repeats.astype(float))
    expected = fit(Z.repeat(repeats, axis=0), y.repeat(repeats), kind)[1]
    assert_agrees((error, scores.repeat(repeats, axis=0)), expected, y.repeat(repeats))


def test_an_overflow_is_worse_than_any_error():
    Z, y = clusters(2, 2)
    head = head_on(Z * 1e10, y, HeadSettings(heads.MAHALANOBIS))
    assert fit_head(head, leaves([0, 1])) < 0.5
    assert fit_head(head, np.append(leaves([0, 1]), MUL)) > 1


def test_caches_that_are_too_small_change_no_error(monkeypatch):
    Z, y = make_classification(300, 30, n_informative=8, n_classes=4, random_state=0)
    rows = new_rows(y, np.ones(len(y)), np.bincount(y))
    rng = np.random.default_rng(0)
    individuals = [leaves(rng.choice(30, rng.integers(1, 6), replace=False)) for _ in range(300)]

    def errors():
        head = new_head(HeadSettings(heads.MAHALANOBIS), Z[rows.order], rows, 50, 5, 100)
        return len(head.cache.keys), [fit_head(head, individual) for individual in individuals]

    n_usual_slots, expected = errors()
    monkeypatch.setattr(features, "OUTPUT_BYTES", 1)
    monkeypatch.setattr(features, "PRODUCT_BYTES", 1)
    n_few_slots, actual = errors()
    assert n_few_slots < 30 < n_usual_slots
    assert actual == expected
