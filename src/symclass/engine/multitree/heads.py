"""Fitting a head to an individual's trees. The head's training error is the individual's loss.

The four kinds of head share one kernel, so that the seven methods need only one compilation.
"""

from typing import NamedTuple

import numpy as np

from symclass.engine.core.evaluator import NO_CALLS
from symclass.engine.core.jit import kernel
from symclass.engine.multitree.features import (
    Cache,
    Features,
    Rows,
    compute_features,
    covariances,
    new_features,
    vectors,
)
from symclass.engine.multitree.linear import (
    Linear,
    fit_discriminant,
    fit_least_squares,
    linear_error,
    new_linear,
    raw_weights,
    search_coordinates,
    standardise,
)
from symclass.engine.multitree.mahalanobis import (
    Mahalanobis,
    fit_mahalanobis,
    mahalanobis_error,
    new_mahalanobis,
    whitening,
)

ARGMAX, LEAST_SQUARES, DISCRIMINANT, MAHALANOBIS = range(4)
OVERFLOW = 2.0  # The error of an individual that overflows. It is worse than any real error rate.


class HeadSettings(NamedTuple):
    """The kind of a head, and its parameters."""

    kind: int
    sweeps: int = 0  # of coordinate search, after LEAST_SQUARES
    ridge: float = 0.0  # of DISCRIMINANT
    shrinkage: float = 0.0  # of MAHALANOBIS


class Head(NamedTuple):
    """The state of a head. Of `linear` and `mahalanobis`, its kind uses one."""

    kind: int
    sweeps: int
    rows: Rows
    features: Features
    cache: Cache
    matrices: np.ndarray  # (n_groups, max_trees, max_trees, WIDTH) covariances, then their factors
    linear: Linear
    mahalanobis: Mahalanobis


class LinearScores(NamedTuple):
    """A fitted head in which class k scores intercepts[k] + slopes[k] @ z on the features z."""

    intercepts: np.ndarray
    slopes: np.ndarray


class DistanceScores(NamedTuple):
    """A fitted head in which class k scores -|whitening[k] @ (z - means[k])|**2 / 2."""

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
    """Allocate a head. X has a row for each place in `rows`.

    A linear head takes only individuals with exactly `max_trees` trees.
    """
    kind = settings.kind
    tree_per_class = kind in (ARGMAX, LEAST_SQUARES)
    size = 1 if tree_per_class else max_trees
    return Head(
        kind,
        int(settings.sweeps),
        rows,
        *new_features(X, rows, max_nodes, max_trees, n_pop, kind != ARGMAX, calls),
        vectors(len(rows.sizes), size, size),
        new_linear(rows, 1 if kind == MAHALANOBIS else max_trees, tree_per_class, settings.ridge),
        new_mahalanobis(rows, max_trees if kind == MAHALANOBIS else 1, settings.shrinkage),
    )


@kernel
def fit_head(head: Head, individual: np.ndarray) -> float:
    """Fit the head to an individual. Return its error, and mark the correct rows in `hits`."""
    kind, sweeps, rows, features, cache, matrices, linear, mahalanobis = head
    n_trees = compute_features(rows, features, cache, individual)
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
    """Return the head as it was last fitted, as a function of the trees' raw outputs."""
    slots = head.features.slots[:n_trees]
    origins = head.features.origins[slots]
    if head.kind != MAHALANOBIS:
        return LinearScores(*raw_weights(head.linear, origins))
    means = head.features.means[slots].reshape(n_trees, -1).T[: len(head.mahalanobis.regular)]
    return DistanceScores(means + origins, whitening(head.mahalanobis, head.matrices, n_trees))
