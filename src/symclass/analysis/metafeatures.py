"""Cheap descriptions of a dataset, from which the recommender predicts a classifier."""

import warnings

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import entropy
from sklearn.base import clone
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics import recall_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits

SAMPLE_ROWS = 1000
LANDMARK_COLUMNS = 100
BINS = 5
FOLDS = 3
DISCRETE_VALUES = 10
LANDMARKS = {
    "stump": DecisionTreeClassifier(max_depth=1, class_weight="balanced", random_state=0),
    "linear": RidgeClassifier(class_weight="balanced"),
    "additive": RidgeClassifier(class_weight="balanced"),  # Fitted to binned columns.
    "interaction": ExtraTreesClassifier(
        20, max_features=0.5, class_weight="balanced", random_state=0
    ),
    "neighbour": KNeighborsClassifier(1),
}


def metafeatures(X: ArrayLike, y: ArrayLike) -> dict[str, float]:
    """Describe imbalance, feature types, information, redundancy and landmark accuracy.

    Imbalance uses every row and the rest a seeded sample, so the cost hardly grows with rows.
    """
    _, codes, counts = np.unique(np.asarray(y), return_inverse=True, return_counts=True)
    rows = np.random.default_rng(0).permutation(len(codes))[:SAMPLE_ROWS]
    sample, codes = _finite(np.asarray(X)[rows].astype(np.float64)), codes[rows]
    distinct = np.array([len(np.unique(column)) for column in sample.T])
    bins = np.column_stack([_binned(column) for column in sample.T])
    information = _information(bins, codes)
    with threadpool_limits(1):
        values = {
            "class_balance": entropy(counts) / np.log(max(len(counts), 2)),
            "minority_share": counts.min() / counts.sum(),
            "binary_share": np.mean(distinct <= 2),
            "discrete_share": np.mean((distinct > 2) & (distinct <= DISCRETE_VALUES)),
            "information_mean": information.mean(),
            "information_max": information.max(),
            **_redundancy(sample[:, distinct > 1]),
            **_landmarks(sample, bins, codes),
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


def _information(bins: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Each column's mutual information with the class, as a share of the class's entropy."""
    of_class = entropy(np.bincount(codes))
    of_column = np.array([entropy(np.bincount(column)) for column in bins.T])
    joint = np.array([entropy(np.bincount(codes * DISCRETE_VALUES + column)) for column in bins.T])
    return np.maximum(of_class + of_column - joint, 0) / (of_class or 1.0)


def _landmarks(sample: np.ndarray, bins: np.ndarray, codes: np.ndarray) -> dict[str, float]:
    """Cross-validated balanced accuracy of models that can express more and more."""
    predicted = {name: np.full_like(codes, codes[0]) for name in LANDMARKS}
    if len(codes) >= 2 * FOLDS:
        # Rows are dealt out class by class, which stratifies however rare a class is.
        fold = np.argsort(np.argsort(codes, kind="stable")) % FOLDS
        for k in range(FOLDS):
            for name, guesses in _predict_fold(sample, bins, codes, fold != k).items():
                predicted[name][fold == k] = guesses
    return {
        f"landmark_{name}": recall_score(codes, guesses, labels=np.unique(codes), average="macro")
        for name, guesses in predicted.items()
    }


def _predict_fold(
    sample: np.ndarray, bins: np.ndarray, codes: np.ndarray, train: np.ndarray
) -> dict[str, np.ndarray]:
    # Columns are chosen on the training rows alone: otherwise wide noise would look learnable.
    information = _information(bins[train], codes[train]).round(9)
    kept = np.sort(np.argsort(-information, kind="stable")[:LANDMARK_COLUMNS])
    scaled = StandardScaler().fit_transform(sample[:, kept])
    steps = OneHotEncoder(sparse_output=False).fit_transform(bins[:, kept])
    predicted = {}
    for name, model in LANDMARKS.items():
        X = steps if name == "additive" else scaled
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Rare classes are expected here.
            predicted[name] = clone(model).fit(X[train], codes[train]).predict(X[~train])
    return predicted
