"""Cheap descriptions of a dataset, from which the recommender predicts a classifier."""

import warnings

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import entropy
from sklearn.base import BaseEstimator
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics import mutual_info_score, recall_score
from sklearn.model_selection import cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits

SAMPLE_ROWS = 1000
LANDMARK_COLUMNS = 100
BINS = 5
FOLDS = 3
DISCRETE_VALUES = 10


def metafeatures(X: ArrayLike, y: ArrayLike) -> dict[str, float]:
    """Describe imbalance, feature types, information, redundancy and landmark accuracy.

    Imbalance uses every row and the rest a seeded sample, so the cost hardly grows with rows.
    """
    _, codes, counts = np.unique(np.asarray(y), return_inverse=True, return_counts=True)
    rows = np.random.default_rng(0).permutation(len(codes))[:SAMPLE_ROWS]
    sample, codes = _finite(np.asarray(X)[rows].astype(np.float64)), codes[rows]
    distinct = np.array([len(np.unique(column)) for column in sample.T])
    bins = np.column_stack([_binned(column) for column in sample.T])
    information = np.array([mutual_info_score(codes, column) for column in bins.T])
    information /= entropy(np.bincount(codes)) or 1.0
    kept = np.sort(np.argsort(-information.round(9), kind="stable")[:LANDMARK_COLUMNS])
    with threadpool_limits(1):
        values = {
            "class_balance": entropy(counts) / np.log(max(len(counts), 2)),
            "minority_share": counts.min() / counts.sum(),
            "binary_share": np.mean(distinct <= 2),
            "discrete_share": np.mean((distinct > 2) & (distinct <= DISCRETE_VALUES)),
            "information_mean": information.mean(),
            "information_max": information.max(),
            **_redundancy(sample[:, distinct > 1]),
            **_landmarks(sample[:, kept], bins[:, kept], codes),
        }
    # Rounding hides the last bits, which differ between linear algebra libraries.
    return {name: round(float(value), 4) for name, value in values.items()}


def _finite(sample: np.ndarray) -> np.ndarray:
    """Fill gaps with the column's mean, and scale so that no square overflows."""
    known = np.isfinite(sample)
    sample = np.where(known, sample, 0.0)
    sample /= np.maximum(np.abs(sample).max(axis=0), np.finfo(float).tiny)
    return np.where(known, sample, sample.sum(axis=0) / np.maximum(known.sum(axis=0), 1))


def _binned(column: np.ndarray) -> np.ndarray:
    values, codes = np.unique(column, return_inverse=True)
    if len(values) <= DISCRETE_VALUES:
        return codes
    return np.searchsorted(np.quantile(column, np.arange(1, BINS) / BINS), column)


def _redundancy(varying: np.ndarray) -> dict[str, float]:
    n_columns = varying.shape[1]
    if n_columns < 2:
        return {"correlation_mean": 0.0, "effective_dimension": 1.0}
    # Evenly spaced columns stand for a wide table, whose full matrix would not fit in memory.
    correlation = np.corrcoef(varying[:, :: -(-n_columns // 1000)], rowvar=False)
    return {
        "correlation_mean": np.abs(correlation[np.triu_indices_from(correlation, 1)]).mean(),
        # The eigenvalues' participation ratio per column: 1 when the columns are uncorrelated.
        "effective_dimension": len(correlation) / np.square(correlation).sum(),
    }


def _landmarks(sample: np.ndarray, bins: np.ndarray, codes: np.ndarray) -> dict[str, float]:
    """Score models that can each express more: one split, a plane, a sum of steps, anything."""
    ridge = RidgeClassifier(class_weight="balanced")
    scaled = StandardScaler().fit_transform(sample)
    steps = OneHotEncoder(sparse_output=False).fit_transform(bins)
    stump = DecisionTreeClassifier(max_depth=1, class_weight="balanced", random_state=0)
    forest = ExtraTreesClassifier(20, max_features=0.5, class_weight="balanced", random_state=0)
    return {
        "landmark_stump": _accuracy(stump, scaled, codes),
        "landmark_linear": _accuracy(ridge, scaled, codes),
        "landmark_additive": _accuracy(ridge, steps, codes),
        "landmark_interaction": _accuracy(forest, scaled, codes),
        "landmark_neighbour": _accuracy(KNeighborsClassifier(1), scaled, codes),
    }


def _accuracy(model: BaseEstimator, X: np.ndarray, codes: np.ndarray) -> float:
    """Cross-validated balanced accuracy, with rows dealt out class by class to the folds."""
    classes = np.unique(codes)
    if len(classes) < 2 or len(codes) < 2 * FOLDS:
        return 1 / len(classes)
    fold = np.argsort(np.argsort(codes, kind="stable")) % FOLDS
    splits = [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(FOLDS)]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Rare classes are expected here.
        predicted = cross_val_predict(model, X, codes, cv=splits)
    return recall_score(codes, predicted, labels=classes, average="macro")
