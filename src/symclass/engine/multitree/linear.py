"""The heads whose scores are linear in the trees: argmax, least squares and discriminant analysis.

The weights apply to standardised outputs, so that one step size suits all of them in a local
search. They are stored class after class, with each class's intercept first. A class's score
reads either every tree, or only the tree at the class's position.
"""

from typing import NamedTuple

import numpy as np
from numpy import float32

from symclass.engine.core.jit import helper, inlined, pasted
from symclass.engine.core.rng import randint, uniform
from symclass.engine.core.vectors import WIDTH, broadcast, item, load, store, total, where
from symclass.engine.gp.selection import argmin
from symclass.engine.linalg import ldl_decompose, ldl_solve
from symclass.engine.multitree.features import Features, Rows, pooled_covariance, vectors

_LEAST_PIVOT = 1e-12  # With this, duplicate trees have a solution even without a ridge.

_STEP = 0.5  # of the searches along one or two weights
_BEES, _ROUNDS = 20, 20
# In each round, the best bees each try some neighbours, at this standard deviation.
_FORAGERS, _NEIGHBOURS, _NEAR = 5, 3, 0.1
# The worst bees start again around the best one, at this standard deviation.
_SCOUTS, _FAR = 5, 1.0


class Linear(NamedTuple):
    """The weights of a linear head, and its scratch space."""

    n_classes: int
    tree_per_class: bool  # whether class k reads only tree k
    width: int  # the number of weights of each class, with the intercept
    ridge: float
    weights: np.ndarray  # (n_classes * width,)
    centres: np.ndarray  # (n_trees,) what is subtracted from an output
    scales: np.ndarray  # (n_trees,) what it is then multiplied by; 0 for a constant tree
    # Scratch for scoring, in float32, and padded to four classes at a time.
    folded: np.ndarray  # (width, classes) the weights with the standardisation folded in
    scores: np.ndarray  # (classes, WIDTH)
    scratch: np.ndarray  # (2, n_trees, WIDTH)


def new_linear(rows: Rows, n_trees: int, tree_per_class: bool, ridge: float) -> Linear:
    """Return a head with slopes of 1. With `tree_per_class`, that is the argmax head."""
    n_classes, width = rows.n_classes, 2 if tree_per_class else 1 + n_trees
    weights = np.tile(np.arange(width) > 0, n_classes).astype(np.float64)
    padded = -(-n_classes // 4) * 4
    return Linear(
        n_classes=n_classes,
        tree_per_class=tree_per_class,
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
    """Set each tree's centre and scale, from its means and variances in the classes."""
    for j in range(len(head.centres)):
        slot, centre, variance = features.slots[j], 0.0, 0.0
        for group in range(len(rows.priors)):
            centre += total(load(features.means, (slot, group)) * load(rows.priors, group))
        for group in range(len(rows.priors)):
            between = load(features.means, (slot, group)) - centre
            squares = between * between + load(features.variances, (slot, group))
            variance += total(squares * load(rows.priors, group))
        head.centres[j] = centre
        head.scales[j] = 1 / np.sqrt(variance) if variance > 1e-60 else 0.0


@helper
def fit_least_squares(rows: Rows, features: Features, head: Linear) -> None:
    """For each class, fit a line in its tree to a target of 1 in the class and -1 outside it."""
    for k in range(head.n_classes):
        prior = rows.priors[k // WIDTH, k % WIDTH]
        mean = features.means[features.slots[k], k // WIDTH, k % WIDTH]
        head.weights[2 * k] = 2 * prior - 1
        head.weights[2 * k + 1] = 2 * prior * (mean - head.centres[k]) * head.scales[k]


@helper
def fit_discriminant(rows: Rows, features: Features, head: Linear, matrices: np.ndarray) -> None:
    """Fit linear discriminant analysis to the classes' covariances. It overwrites `matrices`."""
    d, matrix, pivots, slopes = len(head.scales), matrices[0], head.scratch[0], head.scratch[1]
    for j in range(d):
        for m in range(j + 1):
            covariance = pooled_covariance(rows, matrices, j, m) * head.scales[j] * head.scales[m]
            store(matrix, (j, m), broadcast(covariance + head.ridge * (m == j)))
        store(pivots, j, broadcast(_LEAST_PIVOT))
    ldl_decompose(matrix, d, pivots)
    for group in range(len(matrices)):
        for j in range(d):
            mean = load(features.means, (features.slots[j], group))
            store(slopes, j, (mean - head.centres[j]) * head.scales[j])
        ldl_solve(matrix, d, pivots, slopes)
        for lane in range(min(WIDTH, head.n_classes - group * WIDTH)):
            first, intercept = (group * WIDTH + lane) * head.width, rows.log_priors[group, lane]
            for j in range(d):
                mean = features.means[features.slots[j], group, lane] - head.centres[j]
                head.weights[first + 1 + j] = slopes[j, lane]
                intercept -= slopes[j, lane] * mean * head.scales[j] / 2
            head.weights[first] = intercept


@pasted
def _score_block(features: Features, head: Linear, block: int) -> None:
    """Compute each class's linear score from the trees' outputs, for one block of rows."""
    outputs, slots, folded, scores = features.outputs, features.slots, head.folded, head.scores
    if head.tree_per_class:
        for k in range(head.n_classes):
            output = load(outputs, (item(slots, k), block))
            store(scores, k, output * item(folded, (1, k)) + item(folded, (0, k)))
        return
    for k in range(0, head.n_classes, 4):  # Four sums at once keep the CPU's adders busy.
        a, b = broadcast(item(folded, (0, k))), broadcast(item(folded, (0, k + 1)))
        c, d = broadcast(item(folded, (0, k + 2))), broadcast(item(folded, (0, k + 3)))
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
    """Return the weighted error rate of these weights, and set the hits. Low classes win ties."""
    error, zero = 0.0, broadcast(float32(0))
    for k in range(head.n_classes):
        intercept = item(weights, k * head.width)
        for i in range(1, head.width):
            j = k * head.tree_per_class + i - 1
            slope = item(weights, k * head.width + i) * item(head.scales, j)
            head.folded[i, k] = slope
            intercept -= slope * item(head.centres, j)
        head.folded[0, k] = intercept
    for true_class in range(head.n_classes):
        missed = zero
        for block in range(rows.first_block[true_class], rows.first_block[true_class + 1]):
            _score_block(features, head, block)
            weight, true_score = load(rows.weight, block), load(head.scores, true_class)
            hits = zero < weight
            for k in range(head.n_classes):
                other = load(head.scores, k)
                hits &= other < true_score if k < true_class else other <= true_score
            rows.hits[block] = hits
            missed += where(hits, zero, weight)
        error += total(missed)
    rows.work[0] += rows.weight.size * head.folded.size // 2
    return error / rows.total_weight


def raw_weights(head: Linear, origins: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the intercepts, and the slopes (n_classes, n_trees), for unstandardised outputs."""
    weights = head.weights.reshape(head.n_classes, head.width)
    slopes = (np.diag(weights[:, 1]) if head.tree_per_class else weights[:, 1:]) * head.scales
    return weights[:, 0] - (slopes * (head.centres + origins)).sum(axis=1), slopes


# Local searches on the weights, for a lower training error, which has no gradient. Each is given
# the error of `head.weights`, changes them in place, and returns their error, which is no higher.


class Swarm(NamedTuple):
    """The state of a bee swarm. Each bee is a vector of weights."""

    bees: np.ndarray  # (_BEES + 1, n_weights); the last is scratch
    errors: np.ndarray  # (_BEES,)
    ranks: np.ndarray  # (_BEES,) 0 for the best bee


def new_swarm(n_weights: int) -> Swarm:
    """Allocate a swarm."""
    return Swarm(np.zeros((_BEES + 1, n_weights)), np.zeros(_BEES), np.zeros(_BEES, dtype=np.int64))


@helper
def search_coordinates(
    rows: Rows, features: Features, head: Linear, error: float, sweeps: int
) -> float:
    """Coordinate search: try each weight a step up, or else down. Each sweep halves the step."""
    weights, step = head.weights, _STEP
    for _ in range(sweeps):
        for i in range(len(weights)):
            old = weights[i]
            for sign in range(1, -2, -2):
                weights[i] = old + sign * step
                tried = linear_error(rows, features, head, weights)
                if tried < error:
                    error = tried
                    break
                weights[i] = old
        step /= 2
    return error


@helper
def search_pairs(
    rng: np.ndarray, rows: Rows, features: Features, head: Linear, error: float, tries: int
) -> float:
    """Try moving two random weights at a time, each a step up or down."""
    weights = head.weights
    for _ in range(tries):
        first = randint(rng, len(weights))
        second = (first + 1 + randint(rng, len(weights) - 1)) % len(weights)
        old = weights[first], weights[second]
        weights[first] += _STEP * (2 * randint(rng, 2) - 1)
        weights[second] += _STEP * (2 * randint(rng, 2) - 1)
        tried = linear_error(rows, features, head, weights)
        if tried < error:
            error = tried
        else:
            weights[first], weights[second] = old
    return error


@helper
def _scatter(rng: np.ndarray, centre: np.ndarray, deviation: float, out: np.ndarray) -> None:
    """Write `centre` plus bell-shaped noise with this standard deviation to `out`.

    The noise is a sum of three uniform numbers. A normal one would need the C library's logarithm.
    """
    for i in range(len(out)):
        out[i] = centre[i] + deviation * (2 * (uniform(rng) + uniform(rng) + uniform(rng)) - 3)


@inlined
def _rank(errors: np.ndarray, bee: int) -> int:
    rank = 0
    for other in range(len(errors)):
        rank += errors[other] < errors[bee] or (errors[other] == errors[bee] and other < bee)
    return rank


@helper
def search_swarm(
    rng: np.ndarray, rows: Rows, features: Features, head: Linear, error: float, swarm: Swarm
) -> float:
    """The bees algorithm: the best search near themselves, and the worst restart near the best."""
    bees, errors, ranks = swarm
    trial = bees[_BEES]
    for bee in range(_BEES):
        _scatter(rng, head.weights, _NEAR * (bee > 0), bees[bee])
        errors[bee] = linear_error(rows, features, head, bees[bee]) if bee > 0 else error
    for _ in range(_ROUNDS):
        for bee in range(_BEES):
            ranks[bee] = _rank(errors, bee)
        for bee in range(_BEES):
            if ranks[bee] >= _BEES - _SCOUTS:
                _scatter(rng, bees[argmin(errors, bee)], _FAR, bees[bee])
                errors[bee] = linear_error(rows, features, head, bees[bee])
            for _ in range(_NEIGHBOURS if ranks[bee] < _FORAGERS else 0):
                _scatter(rng, bees[bee], _NEAR, trial)
                tried = linear_error(rows, features, head, trial)
                if tried < errors[bee]:
                    _scatter(rng, trial, 0.0, bees[bee])
                    errors[bee] = tried
    best = argmin(errors)
    _scatter(rng, bees[best], 0.0, head.weights)
    return errors[best]
