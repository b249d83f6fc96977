"""The heads whose scores are linear in the trees: argmax, least squares and discriminant analysis.

Weights belong to standardised trees, so that one step size suits them all. They lie class after
class, each class's intercept first. A class reads either every tree or only its own.
"""

from typing import NamedTuple

import numpy as np
from numpy import float32

from symclass.engine.core.jit import helper, pasted
from symclass.engine.core.vectors import WIDTH, item, load, spread, store, total, where
from symclass.engine.linalg.ldl import decompose, solve
from symclass.engine.multitree.features import Features
from symclass.engine.multitree.mahalanobis import pooled
from symclass.engine.multitree.rows import Rows, vectors

_LEAST_PIVOT = 1e-12  # so that duplicate trees can be solved for even with no ridge


class Linear(NamedTuple):
    n_classes: int
    own_tree: bool  # whether class k reads only tree k
    width: int  # weights of each class, with the intercept
    ridge: float
    weights: np.ndarray  # (n_classes * width,)
    centres: np.ndarray  # (n_trees,) what is subtracted from an output
    scales: np.ndarray  # (n_trees,) what it is then multiplied by; 0 for a constant tree
    # Scratch for scoring, in float32, and padded to four classes at a time.
    folded: np.ndarray  # (width, classes) the weights of the outputs themselves
    scores: np.ndarray  # (classes, WIDTH)
    scratch: np.ndarray  # (2, n_trees, WIDTH)


def new_linear(rows: Rows, n_trees: int, own_tree: bool, ridge: float) -> Linear:
    """As it starts, with `own_tree`, it is the argmax head."""
    n_classes, width = len(rows.first_block) - 1, 2 if own_tree else 1 + n_trees
    weights = np.tile(np.arange(width) > 0, n_classes).astype(np.float64)
    padded = -(-n_classes // 4) * 4
    return Linear(
        n_classes=n_classes,
        own_tree=own_tree,
        width=width,
        ridge=float(ridge),
        weights=weights,
        centres=np.zeros(n_trees),
        scales=np.ones(n_trees),
        folded=np.zeros((width, padded), dtype=float32),
        scores=vectors(padded, dtype=float32),
        scratch=vectors(2, n_trees),
    )


@helper
def standardise(rows: Rows, features: Features, head: Linear) -> None:
    for j in range(len(head.centres)):
        slot, centre, variance = features.slots[j], 0.0, 0.0
        for group in range(len(rows.priors)):
            centre += total(load(features.means, (slot, group)) * load(rows.priors, group))
        for group in range(len(rows.priors)):
            between = load(features.means, (slot, group)) - centre
            around = between * between + load(features.variances, (slot, group))
            variance += total(around * load(rows.priors, group))
        head.centres[j] = centre
        head.scales[j] = 1 / np.sqrt(variance) if variance > 1e-60 else 0.0


@helper
def fit_least_squares(rows: Rows, features: Features, head: Linear) -> None:
    """Regress 1 on each class's rows, and -1 on the others, on the class's standardised tree."""
    for k in range(head.n_classes):
        prior = rows.priors[k // WIDTH, k % WIDTH]
        mean = features.means[features.slots[k], k // WIDTH, k % WIDTH]
        head.weights[2 * k] = 2 * prior - 1
        head.weights[2 * k + 1] = 2 * prior * (mean - head.centres[k]) * head.scales[k]


@helper
def fit_discriminant(rows: Rows, features: Features, head: Linear, matrices: np.ndarray) -> None:
    """Linear discriminant analysis, from the classes' covariances in `matrices`, which are lost."""
    d, matrix, pivots, slopes = len(head.scales), matrices[0], head.scratch[0], head.scratch[1]
    for j in range(d):
        for m in range(j + 1):
            covariance = pooled(rows, matrices, j, m) * head.scales[j] * head.scales[m]
            store(matrix, (j, m), spread(covariance + head.ridge * (m == j)))
        store(pivots, j, spread(_LEAST_PIVOT))
    decompose(matrix, d, pivots)
    for group in range(len(matrices)):
        for j in range(d):
            mean = load(features.means, (features.slots[j], group))
            store(slopes, j, (mean - head.centres[j]) * head.scales[j])
        solve(matrix, d, pivots, slopes)
        for lane in range(min(WIDTH, head.n_classes - group * WIDTH)):
            first, intercept = (group * WIDTH + lane) * head.width, rows.log_priors[group, lane]
            for j in range(d):
                mean = features.means[features.slots[j], group, lane] - head.centres[j]
                head.weights[first + 1 + j] = slopes[j, lane]
                intercept -= slopes[j, lane] * mean * head.scales[j] / 2
            head.weights[first] = intercept


@pasted
def _score_block(features: Features, head: Linear, block: int) -> None:
    outputs, slots, folded, scores = features.outputs, features.slots, head.folded, head.scores
    if head.own_tree:
        for k in range(head.n_classes):
            output = load(outputs, (item(slots, k), block))
            store(scores, k, output * item(folded, (1, k)) + item(folded, (0, k)))
        return
    for k in range(0, head.n_classes, 4):  # four sums at once keep the CPU's adders busy
        a, b = spread(item(folded, (0, k))), spread(item(folded, (0, k + 1)))
        c, d = spread(item(folded, (0, k + 2))), spread(item(folded, (0, k + 3)))
        for i in range(1, head.width):
            output = load(outputs, (item(slots, i - 1), block))
            a += output * item(folded, (i, k))
            b += output * item(folded, (i, k + 1))
            c += output * item(folded, (i, k + 2))
            d += output * item(folded, (i, k + 3))
        store(scores, k, a)
        store(scores, k + 1, b)
        store(scores, k + 2, c)
        store(scores, k + 3, d)


@helper
def linear_error(rows: Rows, features: Features, head: Linear, weights: np.ndarray) -> float:
    """The share of the weight on which another class scores higher. Ties go to the lowest class."""
    error, zero = 0.0, spread(float32(0))
    for k in range(head.n_classes):
        intercept = item(weights, k * head.width)
        for i in range(1, head.width):
            j = k * head.own_tree + i - 1
            slope = item(weights, k * head.width + i) * item(head.scales, j)
            head.folded[i, k] = slope
            intercept -= slope * item(head.centres, j)
        head.folded[0, k] = intercept
    for own_class in range(head.n_classes):
        missed = zero
        for block in range(rows.first_block[own_class], rows.first_block[own_class + 1]):
            _score_block(features, head, block)
            weight, own = load(rows.weight, block), load(head.scores, own_class)
            hits = zero < weight
            for k in range(head.n_classes):
                other = load(head.scores, k)
                hits &= other < own if k < own_class else other <= own
            rows.hits[block] = hits
            missed += where(hits, zero, weight)
        error += total(missed)
    rows.work[0] += rows.weight.size * head.folded.size // 2
    return error / rows.total_weight


def raw_weights(head: Linear, origins: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The intercepts and the slopes, (n_classes, n_trees), of the trees as they are."""
    weights = head.weights.reshape(head.n_classes, head.width)
    slopes = (np.diag(weights[:, 1]) if head.own_tree else weights[:, 1:]) * head.scales
    return weights[:, 0] - (slopes * (head.centres + origins)).sum(axis=1), slopes
