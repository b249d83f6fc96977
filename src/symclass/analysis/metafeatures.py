"""Meta-features: cheap measurements of a dataset, from which the recommender picks a classifier."""

import math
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
MAX_MODEL_COLUMNS = 100
N_BINS = 5
N_FOLDS = 3
MAX_DISCRETE_VALUES = 10
# Landmarkers (Pfahringer et al. 2000) are quick models whose accuracy describes a dataset.
LANDMARKERS = {
    "stump": DecisionTreeClassifier(max_depth=1, class_weight="balanced", random_state=0),
    "linear": RidgeClassifier(class_weight="balanced"),
    "additive": RidgeClassifier(class_weight="balanced"),  # It is fitted to one-hot bins.
    "interaction": ExtraTreesClassifier(
        20, max_features=0.5, class_weight="balanced", random_state=0
    ),
    "neighbour": KNeighborsClassifier(1),
}


def metafeatures(X: ArrayLike, y: ArrayLike) -> dict[str, float]:
    """Return the meta-features of a dataset by name, as docs/analysis.md defines them.

    Class imbalance is measured on all rows. Everything else uses a seeded sample of the rows, so
    the cost hardly grows with the size of the dataset.
    """
    _, labels, counts = np.unique(np.asarray(y), return_inverse=True, return_counts=True)
    rows = np.random.default_rng(0).permutation(len(labels))[:SAMPLE_ROWS]
    sample = _impute_and_scale(np.asarray(X)[rows].astype(np.float64))
    labels = labels[rows]
    n_values = np.array([len(np.unique(column)) for column in sample.T])
    bins = np.column_stack([_discretise(column) for column in sample.T])
    information = _mutual_information(bins, labels)
    # Warnings about rare classes are expected.
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        values = {
            "class_balance": entropy(counts) / np.log(max(len(counts), 2)),
            "minority_share": counts.min() / counts.sum(),
            "binary_share": np.mean(n_values <= 2),
            "discrete_share": np.mean((n_values > 2) & (n_values <= MAX_DISCRETE_VALUES)),
            "information_mean": information.mean(),
            "information_max": information.max(),
            **_redundancy(sample[:, n_values > 1]),
            **_landmarks(sample, bins, labels),
            **_structure(sample[:, _most_informative(information)], labels),
        }
    # Rounding hides the last bits, which differ between linear algebra libraries.
    return {name: round(float(value), 4) for name, value in values.items()}


def _impute_and_scale(sample: np.ndarray) -> np.ndarray:
    """Replace missing values by the column's mean, and scale so that no square overflows."""
    known = np.isfinite(sample)
    sample = np.where(known, sample, 0.0)
    sample /= np.maximum(np.abs(sample).max(axis=0), np.finfo(float).tiny)
    return np.where(known, sample, sample.sum(axis=0) / np.maximum(known.sum(axis=0), 1))


def _discretise(column: np.ndarray) -> np.ndarray:
    values, positions = np.unique(column, return_inverse=True)
    if len(values) <= MAX_DISCRETE_VALUES:
        return positions
    return np.searchsorted(np.quantile(column, np.arange(1, N_BINS) / N_BINS), column)


def _redundancy(X: np.ndarray) -> dict[str, float]:
    if X.shape[1] < 2:
        return {"correlation_mean": 0.0, "effective_dimension": 1.0}
    # Evenly spaced columns represent a wide table, whose full matrix would not fit in memory.
    correlation = np.corrcoef(X[:, :: math.ceil(X.shape[1] / 1000)], rowvar=False)
    return {
        "correlation_mean": np.abs(correlation[np.triu_indices_from(correlation, 1)]).mean(),
        # The participation ratio of the eigenvalues, per column. It is 1 for uncorrelated columns.
        "effective_dimension": len(correlation) / np.square(correlation).sum(),
    }


def _mutual_information(bins: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return each column's mutual information with the class, divided by the class's entropy."""
    of_class = entropy(np.bincount(labels))
    of_column = np.array([entropy(np.bincount(column)) for column in bins.T])
    joint = [entropy(np.bincount(labels * MAX_DISCRETE_VALUES + column)) for column in bins.T]
    return np.maximum(of_class + of_column - joint, 0) / (of_class or 1.0)


def _most_informative(information: np.ndarray) -> np.ndarray:
    return np.sort(np.argsort(-information.round(9), kind="stable")[:MAX_MODEL_COLUMNS])


def _landmarks(sample: np.ndarray, bins: np.ndarray, labels: np.ndarray) -> dict[str, float]:
    """Return the cross-validated balanced accuracy of each landmarker."""
    predicted = {name: np.full_like(labels, labels[0]) for name in LANDMARKERS}
    # Dealing the rows to the folds class by class stratifies them, however rare a class is.
    folds = np.argsort(np.argsort(labels, kind="stable")) % N_FOLDS
    for fold in range(N_FOLDS if len(labels) >= 2 * N_FOLDS else 0):
        train = folds != fold
        # Columns are chosen on the training rows alone. Otherwise wide noise would look learnable.
        columns = _most_informative(_mutual_information(bins[train], labels[train]))
        scaled = StandardScaler().fit_transform(sample[:, columns])
        one_hot = OneHotEncoder(sparse_output=False).fit_transform(bins[:, columns])
        for name, model in LANDMARKERS.items():
            X = one_hot if name == "additive" else scaled
            predicted[name][~train] = clone(model).fit(X[train], labels[train]).predict(X[~train])
    return {
        f"landmark_{name}": recall_score(labels, y_pred, labels=np.unique(labels), average="macro")
        for name, y_pred in predicted.items()
    }


def _structure(X: np.ndarray, labels: np.ndarray) -> dict[str, float]:
    """Return the number of predictive features, and how much their use differs between rows.

    A forest is grown on the features and on a shuffled copy of each. As in Boruta (Kursa and
    Rudnicki 2010), a feature is predictive if it is more important than every shuffled copy.

    A row's profile is the impurity decrease along its paths through the forest, divided among the
    predictive features. Heterogeneity is the mean total variation distance between a row's profile
    and the mean profile. It is near 0 if the same features decide all rows.
    """
    n_features = X.shape[1]
    extended = np.hstack([X, np.random.default_rng(0).permuted(X, axis=0)])
    forest = ExtraTreesClassifier(100, max_features=0.5, min_samples_leaf=5, random_state=0)
    importances = forest.fit(extended, labels).feature_importances_
    predictive = np.flatnonzero(importances[:n_features] > importances[n_features:].max())

    profiles = np.zeros((len(X), len(predictive)))
    for estimator in forest.estimators_:
        tree = estimator.tree_
        impurity = tree.impurity * tree.n_node_samples
        decrease = impurity - impurity[tree.children_left] - impurity[tree.children_right]
        # (nodes, predictive features). A leaf splits on no feature, so its row is zero.
        per_row = (decrease / tree.n_node_samples)[:, None] * (tree.feature[:, None] == predictive)
        profiles += estimator.decision_path(extended) @ per_row
    profiles /= np.maximum(profiles.sum(axis=1, keepdims=True), 1e-12)
    distances = np.abs(profiles - profiles.mean(axis=0)).sum(axis=1) / 2
    return {"heterogeneity": distances.mean(), "predictive_features": len(predictive)}
