"""A head that is fitted to each individual's trees, and whose training error is its fitness.

The four kinds share one compiled function, so seven classifiers cost one compilation.
"""

from typing import NamedTuple

import numpy as np

from symclass.engine.core.calls import NO_CALLS
from symclass.engine.core.jit import kernel
from symclass.engine.multitree.features import Cache, Features, covariances, gather, new_features
from symclass.engine.multitree.linear import (
    Linear,
    fit_discriminant,
    fit_least_squares,
    linear_error,
    new_linear,
    raw_weights,
    standardise,
)
from symclass.engine.multitree.mahalanobis import (
    Mahalanobis,
    fit_mahalanobis,
    mahalanobis_error,
    new_mahalanobis,
    whitening,
)
from symclass.engine.multitree.rows import Rows, vectors
from symclass.engine.multitree.tuning import search_coordinates

ARGMAX, LEAST_SQUARES, DISCRIMINANT, MAHALANOBIS = range(4)
OVERFLOW = 2.0  # the error of an individual with an output that is not finite: worse than any


class HeadSettings(NamedTuple):
    kind: int
    sweeps: int = 0  # of coordinate search, after LEAST_SQUARES
    ridge: float = 0.0  # of DISCRIMINANT
    shrinkage: float = 0.0  # of MAHALANOBIS


class Head(NamedTuple):
    kind: int
    sweeps: int
    rows: Rows
    features: Features
    cache: Cache
    matrices: np.ndarray  # (n_groups, max_trees, max_trees, WIDTH) covariances, then their factors
    linear: Linear
    mahalanobis: Mahalanobis


class LinearScores(NamedTuple):
    """Class k scores intercepts[k] + slopes[k] @ z."""

    intercepts: np.ndarray
    slopes: np.ndarray


class DistanceScores(NamedTuple):
    """Class k scores minus half the squared length of whitening[k] @ (z - means[k])."""

    means: np.ndarray
    whitening: np.ndarray


def new_head(
    settings: HeadSettings,
    X: np.ndarray,
    rows: Rows,
    max_nodes: int,
    max_trees: int,
    n_pop: int,
    calls: np.ndarray = NO_CALLS,
) -> Head:
    """A linear head takes forests of exactly `max_trees` trees."""
    kind = settings.kind
    own_tree = kind in (ARGMAX, LEAST_SQUARES)
    size = 1 if own_tree else max_trees
    return Head(
        kind,
        int(settings.sweeps),
        rows,
        *new_features(X, rows, max_nodes, max_trees, n_pop, kind != ARGMAX, calls),
        vectors(len(rows.sizes), size, size),
        new_linear(rows, 1 if kind == MAHALANOBIS else max_trees, own_tree, settings.ridge),
        new_mahalanobis(rows, max_trees if kind == MAHALANOBIS else 1, settings.shrinkage),
    )


@kernel
def fit_head(head: Head, forest: np.ndarray) -> float:
    """Fit the head to a forest. Returns its error, and leaves the rows it got right in `hits`."""
    kind, sweeps, rows, features, cache, matrices, linear, mahalanobis = head
    n_trees = gather(rows, features, cache, forest)
    if n_trees == 0:
        for block in range(len(rows.hits)):
            rows.hits[block] = 0
        return OVERFLOW
    if kind in (DISCRIMINANT, MAHALANOBIS):
        covariances(rows, features, cache, n_trees, matrices)
    if kind == MAHALANOBIS:
        fit_mahalanobis(rows, features, mahalanobis, matrices, n_trees)
        return mahalanobis_error(rows, features, mahalanobis, n_trees)
    if kind != ARGMAX:
        standardise(rows, features, linear)
    if kind == LEAST_SQUARES:
        fit_least_squares(rows, features, linear)
    if kind == DISCRIMINANT:
        fit_discriminant(rows, features, linear, matrices)
    error = linear_error(rows, features, linear, linear.weights)
    return search_coordinates(rows, features, linear, error, sweeps)


def head_scores(head: Head, n_trees: int) -> LinearScores | DistanceScores:
    """The head as it was last fitted, in terms of the trees' own outputs z."""
    slots = head.features.slots[:n_trees]
    origins = head.features.origins[slots]
    if head.kind != MAHALANOBIS:
        return LinearScores(*raw_weights(head.linear, origins))
    means = head.features.means[slots].reshape(n_trees, -1).T[: len(head.mahalanobis.regular)]
    return DistanceScores(means + origins, whitening(head.mahalanobis, head.matrices, n_trees))
