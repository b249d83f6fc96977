"""Gradient-boosted trees on binned features, one model for each fold of the rows.

Only their scores on these rows are wanted, so no tree is kept. Libraries that boost do not promise
the same bits on every CPU.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy import float32, uint64

from symclass.engine.core.jit import helper, inlined, kernel
from symclass.engine.core.rng import below
from symclass.engine.linalg.dense import rows_of
from symclass.engine.terms.softmax import softmax_loss

BINS = 32
# Deep trees whose small leaves are shrunk hard do better than shallow ones, and need fewer rounds.
_RIDGE, _LEAST_CURVATURE = 16.0, 0.1  # of a leaf
_RATE, _DEPTH = 0.2, 6
_FEATURE_SHARE = 0.35  # that a level may split
_MOST_ROUNDS, _PATIENCE = 300, 12


class _Boosting(NamedTuple):
    rng: np.ndarray
    bins: np.ndarray  # (features, rows) uint8
    n_bins: np.ndarray  # (features,)
    target: np.ndarray  # (outputs, rows)
    n_tried: int  # features for each level of a tree
    # Scratch. Node i of a level has the children 2i and 2i + 1.
    probabilities: np.ndarray  # (outputs, rows)
    scratch: np.ndarray  # (3, rows)
    drawn: np.ndarray  # (rows,) those that a fold's trees learn from
    slopes: np.ndarray  # (rows, 2) the residual and the curvature of each drawn row
    nodes: np.ndarray  # (rows,) uint8
    histogram: np.ndarray  # (leaves, BINS, 2) sums of `slopes`
    gains: np.ndarray  # (leaves,) of each node's best split
    splits: np.ndarray  # (leaves, 2) its feature, and the last bin that goes left


def binned(features: np.ndarray) -> np.ndarray:
    """Each value's bin, for (features, rows). A feature of few values has a bin for each."""
    bins = np.zeros(features.shape, np.uint8)
    for out, values in zip(bins, features, strict=True):
        edges = np.unique(values)
        if len(edges) > BINS:
            edges = np.unique(np.sort(values)[np.arange(1, BINS + 1) * len(values) // BINS - 1])
        out[:] = edges.searchsorted(values)
    return bins


def boost(
    bins: np.ndarray,
    target: np.ndarray,
    weight: np.ndarray,
    held_out: np.ndarray,
    start: np.ndarray,
    rng: np.ndarray,
    pause: Callable[[], None],
) -> np.ndarray:
    """Each fold's scores, (folds, outputs, rows), once the loss on held-out rows stops falling.

    `held_out` is (folds, rows): the part of `weight` that a fold does not learn from. `start` is
    each output's first score.
    """
    (outputs, rows), leaves = target.shape, 2**_DEPTH
    n_tried = int(np.clip(_FEATURE_SHARE * len(bins), 2, 20))
    state = _Boosting(
        *(rng, bins, bins.max(axis=1).astype(np.int64) + 1, target, n_tried),
        *(rows_of(outputs, rows), rows_of(3, rows), np.zeros(rows, uint64), rows_of(rows, 2)),
        *(np.zeros(rows, np.uint8), rows_of(leaves, BINS, 2), np.zeros(leaves)),
        np.zeros((leaves, 2), uint64),
    )
    scores = rows_of(len(held_out), outputs, rows)
    scores[:] = start[:, None]
    least, best_round = np.inf, 0
    for round_ in range(_MOST_ROUNDS):
        if (loss := _round(state, weight, held_out, scores)) < least - 0.05:
            least, best_round = loss, round_
        elif round_ >= best_round + min(_PATIENCE, 2 + best_round // 2):
            break
        pause()
    return scores


@inlined
def _fill(state: _Boosting, bins: np.ndarray, n_bins: int, width: int, count: int) -> None:
    histogram, nodes, slopes = state.histogram, state.nodes, state.slopes
    for node in range(width):
        for b in range(n_bins):
            histogram[node, b, 0] = histogram[node, b, 1] = 0
    for m in range(count):
        i = state.drawn[m]
        histogram[nodes[i], bins[i], 0] += slopes[m, 0]
        histogram[nodes[i], bins[i], 1] += slopes[m, 1]


@inlined
def _try_splits(state: _Boosting, feature: int, node: int) -> None:
    sums, residual, curvature = state.histogram[node], 0.0, 0.0
    for b in range(state.n_bins[feature]):
        residual, curvature = residual + sums[b, 0], curvature + sums[b, 1]
    whole, left, left_curvature = residual * residual / (curvature + _RIDGE), 0.0, 0.0
    for b in range(state.n_bins[feature] - 1):
        left, left_curvature = left + sums[b, 0], left_curvature + sums[b, 1]
        right, right_curvature = residual - left, curvature - left_curvature
        if right_curvature < _LEAST_CURVATURE:
            break
        if left_curvature >= _LEAST_CURVATURE:
            gain = left * left / (left_curvature + _RIDGE) - whole
            gain += right * right / (right_curvature + _RIDGE)
            if gain > state.gains[node]:
                state.gains[node], state.splits[node, 0], state.splits[node, 1] = gain, feature, b


@helper
def _add_tree(state: _Boosting, count: int, scores: np.ndarray) -> None:
    """Grow a tree on the first `count` drawn rows, a level at a time, and add it to `scores`."""
    nodes, splits, width = state.nodes, state.splits, 1
    for i in range(len(nodes)):
        nodes[i] = 0
    for _ in range(_DEPTH):
        for node in range(width):
            state.gains[node], splits[node, 1] = 0, BINS
        for _ in range(state.n_tried):
            feature = below(state.rng, len(state.bins))
            _fill(state, state.bins[feature], state.n_bins[feature], width, count)
            for node in range(width):
                _try_splits(state, feature, node)
        for i in range(len(nodes)):
            nodes[i] = 2 * nodes[i] + (state.bins[splits[nodes[i], 0], i] > splits[nodes[i], 1])
        width *= 2
    leaves = state.histogram[:, 0]
    for leaf in range(width):
        leaves[leaf, 0], leaves[leaf, 1] = 0, _RIDGE
    for m in range(count):
        leaves[nodes[state.drawn[m]], 0] += state.slopes[m, 0]
        leaves[nodes[state.drawn[m]], 1] += state.slopes[m, 1]
    for leaf in range(width):
        leaves[leaf, 0] *= _RATE / leaves[leaf, 1]
    for i in range(len(nodes)):
        scores[i] += leaves[nodes[i], 0]


@kernel
def _round(state: _Boosting, weight: np.ndarray, held_out: np.ndarray, scores: np.ndarray) -> float:
    """Add a tree for each fold and output. Returns the held-out loss from before."""
    loss, chance = 0.0, state.probabilities
    for fold in range(len(scores)):
        held, count = held_out[fold], 0
        for k in range(len(chance)):
            for i in range(len(weight)):
                chance[k, i] = scores[fold, k, i]
        loss += softmax_loss(chance, state.target, held, state.scratch)
        for i in range(len(weight)):
            state.drawn[count] = i
            count += weight[i] > held[i]
        for k in range(len(chance)):
            for m in range(count):
                row = state.drawn[m]
                share, p = weight[row] - held[row], chance[k, row]
                state.slopes[m, 0] = share * (state.target[k, row] - p)
                state.slopes[m, 1] = share * p * (float32(1) - p)
            _add_tree(state, count, scores[fold, k])
    return loss
