"""The head of M2GP, M3GP and M4GP: the class whose mean is nearest by Mahalanobis distance.

Each class has its own covariance S. If that is singular, the class uses Euclidean distance. With
S = L D L', the squared distance of the features z is the sum of y * y / D, where L y = z - mean.
Each further tree can only add to this sum, so it can be cut short once it is too large.

In this module, `d` is the number of trees.
"""

from typing import NamedTuple

import numpy as np
from numpy import float32

from symclass.engine.core.jit import helper, inlined, pasted
from symclass.engine.core.vectors import (
    EVERY_LANE,
    WIDTH,
    Vector,
    broadcast,
    item,
    load,
    store,
    total,
    where,
)
from symclass.engine.linalg import ldl_decompose
from symclass.engine.multitree.features import Features, Rows, pooled_covariance, vectors

# A covariance is singular if a pivot is at most the first of these times the largest variance, plus
# the second times the squared mean. The second allows for the rounding of float32 outputs.
_SINGULAR, _RESOLUTION = 1e-10, 1e-13
_LEAST_VARIANCE = 1e-12  # Shrinkage moves toward no smaller a variance than this.


class Mahalanobis(NamedTuple):
    """Each class's mean and factored covariance."""

    shrinkage: float
    pivots: np.ndarray  # (n_groups, max_trees, WIDTH) D
    regular: np.ndarray  # (n_classes,) whether the covariance is not singular
    # For scoring: float32, by class, and padded to four trees at a time.
    means: np.ndarray  # (n_classes, trees)
    scales: np.ndarray  # (n_classes, trees) 1 / sqrt(D)
    upper: np.ndarray  # (n_classes, trees, trees) L'
    residuals: np.ndarray  # (trees, WIDTH) scratch: y


def new_mahalanobis(rows: Rows, max_trees: int, shrinkage: float) -> Mahalanobis:
    """Allocate a head for up to `max_trees` trees."""
    n_classes, padded = rows.n_classes, max_trees + 3
    return Mahalanobis(
        shrinkage=float(shrinkage),
        pivots=vectors(len(rows.sizes), max_trees),
        regular=np.zeros(n_classes, dtype=np.bool_),
        means=np.zeros((n_classes, padded), dtype=float32),
        scales=np.zeros((n_classes, padded), dtype=float32),
        upper=np.zeros((n_classes, padded, padded), dtype=float32),
        residuals=vectors(padded, dtype=float32),
    )


@pasted
def _factor(
    rows: Rows, features: Features, head: Mahalanobis, matrices: np.ndarray, d: int, group: int
) -> int:
    """Factor the covariances of one group of classes. Return the mask of the regular ones."""
    sizes, matrix, pivots = load(rows.sizes, group), matrices[group], head.pivots[group]
    has_enough_rows = broadcast(float(d)) < sizes
    if has_enough_rows == 0 and head.shrinkage == 0:
        return 0
    factor = where(broadcast(1.0) < sizes, sizes / (sizes - 1.0), 0.0) * (1 - head.shrinkage)
    largest = broadcast(0.0)
    for j in range(d):
        for m in range(j):
            store(matrix, (j, m), load(matrix, (j, m)) * factor)
        variance = load(matrix, (j, j)) * factor + load(pivots, j)
        store(matrix, (j, j), variance)
        largest = where(largest < variance, variance, largest)
    if head.shrinkage == 0:
        for j in range(d):
            mean = load(features.means, (features.slots[j], group))
            store(pivots, j, largest * _SINGULAR + mean * mean * _RESOLUTION)
    regular = ldl_decompose(matrix, d, pivots)
    return regular & has_enough_rows if head.shrinkage == 0 else EVERY_LANE


@helper
def fit_mahalanobis(
    rows: Rows, features: Features, head: Mahalanobis, matrices: np.ndarray, d: int
) -> None:
    """Fit the head to the classes' covariances in `matrices`, which are replaced by L."""
    for j in range(d):  # What shrinkage adds to a variance is also the least that its pivot can be.
        added = head.shrinkage * max(pooled_covariance(rows, matrices, j, j), _LEAST_VARIANCE)
        for group in range(len(matrices)):
            store(head.pivots, (group, j), broadcast(added))
    padded, mask = (d + 3) // 4 * 4, 0
    for j in range(d, padded):
        features.slots[j] = features.slots[0]
    for k in range(len(head.regular)):
        group, lane = k // WIDTH, k % WIDTH
        if lane == 0:
            mask = _factor(rows, features, head, matrices, d, group)
        regular = head.regular[k] = mask >> lane & 1 == 1
        for j in range(padded):
            head.means[k, j] = features.means[features.slots[j], group, lane]
            head.scales[k, j] = j < d
            if regular:
                if j < d:
                    head.scales[k, j] = 1 / np.sqrt(head.pivots[group, j, lane])
                for m in range(j):
                    head.upper[k, m, j] = item(matrices, (group, j, m, lane)) if j < d else 0.0


@inlined
def _distance(
    features: Features, head: Mahalanobis, d: int, k: int, block: int, bound: Vector
) -> Vector:
    """Return a block's squared distances from class k. The sums stop once all exceed `bound`."""
    outputs, slots, means, upper = features.outputs, features.slots, head.means, head.upper
    distance = broadcast(float32(0))
    for j in range(0, d, 4):  # Four sums at once keep the CPU's adders busy.
        a = load(outputs, (item(slots, j), block)) - item(means, (k, j))
        b = load(outputs, (item(slots, j + 1), block)) - item(means, (k, j + 1))
        c = load(outputs, (item(slots, j + 2), block)) - item(means, (k, j + 2))
        e = load(outputs, (item(slots, j + 3), block)) - item(means, (k, j + 3))
        if item(head.regular, k):
            for m in range(j):
                earlier = load(head.residuals, m)
                a -= earlier * item(upper, (k, m, j))
                b -= earlier * item(upper, (k, m, j + 1))
                c -= earlier * item(upper, (k, m, j + 2))
                e -= earlier * item(upper, (k, m, j + 3))
            b -= a * item(upper, (k, j, j + 1))
            c = c - a * item(upper, (k, j, j + 2)) - b * item(upper, (k, j + 1, j + 2))
            e = e - a * item(upper, (k, j, j + 3)) - b * item(upper, (k, j + 1, j + 3))
            e -= c * item(upper, (k, j + 2, j + 3))
            store(head.residuals, j, a)
            store(head.residuals, j + 1, b)
            store(head.residuals, j + 2, c)
            store(head.residuals, j + 3, e)
        a, b = a * item(head.scales, (k, j)), b * item(head.scales, (k, j + 1))
        c, e = c * item(head.scales, (k, j + 2)), e * item(head.scales, (k, j + 3))
        distance += (a * a + b * b) + (c * c + e * e)
        if (bound < distance) == EVERY_LANE:
            break
    return distance


@helper
def mahalanobis_error(rows: Rows, features: Features, head: Mahalanobis, d: int) -> float:
    """Return the weighted error rate, and set the hits. The lowest class wins a tie."""
    n_classes, error, zero = len(head.regular), 0.0, broadcast(float32(0))
    for true_class in range(n_classes):
        missed = zero
        for block in range(rows.first_block[true_class], rows.first_block[true_class + 1]):
            weight = load(rows.weight, block)
            distance = _distance(features, head, d, true_class, block, broadcast(float32(np.inf)))
            hits = zero < weight
            for k in range(n_classes):
                if k != true_class and hits != 0:
                    other = _distance(features, head, d, k, block, where(hits, distance, -1.0))
                    hits &= distance < other if k < true_class else distance <= other
            rows.hits[block] = hits
            missed += where(hits, zero, weight)
        error += total(missed)
    rows.work[0] += rows.weight.size * n_classes * d * (d + 8) // 8
    return error / rows.total_weight


def whitening(head: Mahalanobis, matrices: np.ndarray, d: int) -> np.ndarray:
    """Return each class's lower triangular W, for which the distance is |W (z - mean)|."""
    result = np.tile(np.eye(d), (len(head.regular), 1, 1))
    regular = np.flatnonzero(head.regular)
    groups, lanes = np.divmod(regular, WIDTH)
    lower, inverse = matrices[groups, :d, :d, lanes], result[regular]
    for m in range(d):
        inverse[:, m + 1 :] -= lower[:, m + 1 :, m, None] * inverse[:, m, None]
    result[regular] = inverse / np.sqrt(head.pivots[groups, :d, lanes])[:, :, None]
    return result
