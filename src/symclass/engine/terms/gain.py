"""What one more term would add to a fitted softmax, by a quadratic model of its loss.

A term counts only for the part of it that the terms in the model cannot stand in for.
"""

from typing import NamedTuple

import numpy as np
from numpy import float32

from symclass.engine.core import opcodes as op
from symclass.engine.core import program
from symclass.engine.core.elementary import log_of
from symclass.engine.core.evaluator import Machine, evaluate_tree
from symclass.engine.core.jit import helper, kernel
from symclass.engine.linalg.dense import combination, dot

# Each class's gain is estimated with the others held still. Where two classes compete for the
# same rows, both claim the same gain, so the sum is discounted.
OVERLAP = 0.75
# A term's gain is taken to be at most what it would be were this share of it new to the model.
_LEAST_NOVELTY = 0.03


class Prices(NamedTuple):
    """In nats."""

    operations: np.ndarray  # by code; a constant counts as one
    features: np.ndarray  # (features,) as part of a larger term
    alone: np.ndarray  # (features,) as a term by itself
    rarity: float  # times the log of a term's kurtosis
    occam: float  # how much of the Occam factor counts, the Bayesian price of a coefficient


class Quadratic(NamedTuple):
    """The loss to second order, around a fitted softmax, on all rows or a weighted sample."""

    machine: Machine
    prices: Prices
    ridge: np.ndarray  # (features + 1,) on each feature alone, and last on a larger term
    share: np.ndarray  # (rows,) weights that sum to 1
    residual: np.ndarray  # (outputs, rows)
    curvature: np.ndarray  # (outputs, rows)
    pooled: np.ndarray  # (rows,) the mean curvature
    basis: np.ndarray  # (terms, rows) the model's terms, orthonormal under `pooled` and the ridge
    # Scratch, for the term in hand.
    loadings: np.ndarray  # (terms,) on the basis
    gradient: np.ndarray  # (outputs,)
    values: np.ndarray  # (rows,)
    weighted: np.ndarray  # (rows,) the values times `pooled`
    rest: np.ndarray  # (rows,) the part of them that is new to the model


@kernel
def normalize(
    values: np.ndarray, share: np.ndarray, scratch: np.ndarray
) -> tuple[float, float, float]:
    """Centre and scale a term in place. Returns its mean, its scale (0 if flat) and its kurtosis.

    The scale is the fourth root of the fourth moment, so that the ridge bears harder on a term
    that stands out on a few rows only.
    """
    mean = float32(dot(share, values))
    for i in range(len(values)):
        values[i] -= mean
        scratch[i] = values[i] * values[i]
    variance = dot(share, scratch)
    if not 1e-20 + 1e-9 * mean * mean < variance < 1e30:
        return 0.0, 0.0, 1.0
    unit = float32(1 / variance)
    for i in range(len(values)):
        square = scratch[i] * unit
        scratch[i] = square * square
    kurtosis = dot(share, scratch)
    if not kurtosis < np.inf:
        return 0.0, 0.0, 1.0
    scale = np.sqrt(variance * np.sqrt(kurtosis))
    unit = float32(1 / scale)
    for i in range(len(values)):
        values[i] *= unit
    return np.float64(mean), scale, kurtosis


@kernel
def price(prices: Prices, tree: np.ndarray, kurtosis: float) -> float:
    """What a term must gain to be worth keeping.

    A term that singles out one row in k has a kurtosis near k, and was the best of about k such.
    """
    if len(tree) == 1:
        return prices.alone[program.payload(tree[0])]
    total = prices.rarity * float(log_of(max(kurtosis / 3, 1.0)))  # a normal curve's is 3
    for node in tree:
        code = program.operation(node)
        is_feature = code == op.FEATURE
        total += prices.features[program.payload(node)] if is_feature else prices.operations[code]
    return total


@helper
def profit(quadratic: Quadratic, tree: np.ndarray, sign: int, bar: float) -> float:
    """A term's gain less its price. Minus infinity if that is clearly under `bar`, or if its
    coefficient would be against a `sign` that is not 0."""
    values, weighted, rest = quadratic.values, quadratic.weighted, quadratic.rest
    gradient, pooled, occam = quadratic.gradient, quadratic.pooled, quadratic.prices.occam
    evaluate_tree(quadratic.machine, tree, values)
    _, scale, kurtosis = normalize(values, quadratic.share, rest)
    if scale == 0:
        return -np.inf
    ridge = quadratic.ridge[program.payload(tree[0]) if len(tree) == 1 else -1]
    total, squares = -price(quadratic.prices, tree, kurtosis), 0.0
    for i in range(len(values)):
        weighted[i] = pooled[i] * values[i]
    novelty = dot(weighted, values)
    least = ridge + 1e-4 * novelty  # below this, the difference is rounding
    for k in range(len(gradient)):
        gradient[k] = dot(quadratic.residual[k], values)
        squares += gradient[k] * gradient[k]
    if sign * gradient[0] < 0 or total + squares / (2 * (ridge + _LEAST_NOVELTY * novelty)) < bar:
        return -np.inf
    for j in range(len(quadratic.basis)):
        quadratic.loadings[j] = dot(quadratic.basis[j], weighted)
        novelty -= quadratic.loadings[j] * quadratic.loadings[j]
    if len(gradient) == 1:
        hessian = least + max(novelty, 0.0)
        return total + (squares / hessian - occam * log_of(hessian / ridge)) / 2
    if total + squares / (ridge + max(novelty, 0.0)) < bar:  # even at twice the pooled estimate
        return -np.inf
    # One projection serves all classes, which then weigh what is left by their own curvature.
    combination(quadratic.loadings, quadratic.basis, 0, rest)
    for i in range(len(values)):
        left = values[i] - rest[i]
        rest[i] = left * left
    least += max(novelty - dot(pooled, rest), 0.0)
    for k in range(len(gradient)):
        hessian = least + dot(quadratic.curvature[k], rest)
        total += (OVERLAP * gradient[k] ** 2 / hessian - occam * log_of(hessian / ridge)) / 2
    return total
