"""Gradient-boosted trees on binned features, one model for each fold of the rows.

Only their scores on these rows are wanted, so no tree is kept. Libraries that boost do not promise
the same bits on every CPU.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy import float32, uint8, uint64

from symclass.engine.core.jit import bits_of, helper, inlined, kernel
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
    target: np.ndarray  # (outputs, rows)
    n_tried: int  # features for each level of a tree
    # Scratch. Node i of a level has the children 2i and 2i + 1.
    probabilities: np.ndarray  # (outputs, rows)
    scratch: np.ndarray  # (3, rows)
    drawn: np.ndarray  # (rows,) those that a fold's trees learn from
    slopes: np.ndarray  # (rows, 2) the residual and the curvature, set for drawn rows
    nodes: np.ndarray  # (rows,) uint8
    curvatures: np.ndarray  # (leaves,) of each node's drawn rows
    open_nodes: np.ndarray  # (leaves,) those of a level that can be split
    open_rows: np.ndarray  # (rows,) the drawn rows in them
    histogram: np.ndarray  # (leaves, BINS, 2) sums of `slopes`; all 0 between uses
    pairs: np.ndarray  # (leaves, BINS) the same memory, with a bin's two sums as one integer
    sums: np.ndarray  # (BINS, 2) one node's sums up to each of its filled bins
    ends: np.ndarray  # (BINS,) those bins
    gains: np.ndarray  # (leaves,) of each node's best split
    splits: np.ndarray  # (leaves, 2) its feature, and the last bin that goes left
    leaves: np.ndarray  # (leaves, 2) sums of `slopes`


def binned(features: np.ndarray) -> np.ndarray:
    """Each value's bin, for (features, rows). A feature of few values has a bin for each."""
    bins = np.zeros(features.shape, np.uint8)
    for out, values in zip(bins, features, strict=True):
        edges = np.unique(values)
        if len(edges) > BINS:
            edges = np.unique(np.sort(values)[np.arange(1, BINS + 1) * len(values) // BINS - 1])
        out[:] = edges.searchsorted(values)
    return bins


def _new_state(bins: np.ndarray, target: np.ndarray, rng: np.ndarray) -> _Boosting:
    rows, leaves = target.shape[1], 2**_DEPTH
    histogram = rows_of(leaves, BINS, 2)
    return _Boosting(
        rng=rng,
        bins=bins,
        target=target,
        n_tried=int(np.clip(_FEATURE_SHARE * len(bins), 2, 20)),
        probabilities=rows_of(*target.shape),
        scratch=rows_of(3, rows),
        drawn=np.zeros(rows, uint64),
        slopes=rows_of(rows, 2),
        nodes=np.zeros(rows, uint8),
        curvatures=np.zeros(leaves),
        open_nodes=np.zeros(leaves, uint64),
        open_rows=np.zeros(rows, uint64),
        histogram=histogram,
        pairs=histogram.view(np.int64).reshape(leaves, BINS),
        sums=np.zeros((BINS, 2)),
        ends=np.zeros(BINS, uint64),
        gains=np.zeros(leaves),
        splits=np.zeros((leaves, 2), uint64),
        leaves=rows_of(leaves, 2),
    )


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
    state, scores = _new_state(bins, target, rng), rows_of(len(held_out), *target.shape)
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
def _find_open(state: _Boosting, width: int, count: int) -> tuple[int, int]:
    """List the nodes with curvature enough for two leaves, and their rows. Returns both counts.

    With few rows or many classes, most nodes have less, and their search would take most time.
    """
    curvatures, nodes, n_nodes, n_rows = state.curvatures, state.nodes, 0, 0
    enough = 1.9 * _LEAST_CURVATURE  # Not 2, as a histogram's sums round differently.
    for node in range(width):
        curvatures[node] = 0
    for m in range(count):
        curvatures[nodes[state.drawn[m]]] += state.slopes[state.drawn[m], 1]
    for node in range(width):
        state.open_nodes[n_nodes] = node
        n_nodes += curvatures[node] > enough
    for m in range(count):
        state.open_rows[n_rows] = state.drawn[m]
        n_rows += curvatures[nodes[state.drawn[m]]] > enough
    return n_nodes, n_rows


@inlined
def _fill(state: _Boosting, bins: np.ndarray, n_rows: int) -> None:
    histogram, nodes, slopes = state.histogram, state.nodes, state.slopes
    for m in range(n_rows):
        i = state.open_rows[m]
        node, b = nodes[i], bins[i]
        histogram[node, b, 0] += slopes[i, 0]
        histogram[node, b, 1] += slopes[i, 1]


@inlined
def _drain(state: _Boosting, node: int) -> np.int64:
    """Empty a node's histogram into `sums` and `ends`, and return their length.

    Only the filled bins are visited, as a deep node has few rows.
    """
    histogram, pairs, filled = state.histogram[node], state.pairs[node], 0
    for b in range(BINS):
        filled |= (pairs[b] != 0) << b
    residual, curvature, count = 0.0, 0.0, uint64(0)
    while filled:
        end = uint64((bits_of(float32(filled & -filled)) >> 23) - 127)  # The lowest bit's place.
        residual, curvature = residual + histogram[end, 0], curvature + histogram[end, 1]
        pairs[end] = 0
        state.sums[count, 0], state.sums[count, 1], state.ends[count] = residual, curvature, end
        filled, count = filled & (filled - 1), count + uint64(1)
    return np.int64(count)


@inlined
def _try_splits(state: _Boosting, feature: int, node: int) -> None:
    sums, last = state.sums, _drain(state, node) - 1
    residual, curvature = sums[last, 0], sums[last, 1]
    whole, best, end = residual * residual / (curvature + _RIDGE), state.gains[node], -1
    for n in range(last):
        left, left_curvature = sums[n, 0], sums[n, 1]
        right, right_curvature = residual - left, curvature - left_curvature
        gain = left * left / (left_curvature + _RIDGE) - whole
        gain += right * right / (right_curvature + _RIDGE)
        if (gain > best) & (min(left_curvature, right_curvature) >= _LEAST_CURVATURE):
            best, end = gain, n
    if end >= 0:
        state.gains[node], state.splits[node, 0] = best, feature
        state.splits[node, 1] = state.ends[end]


@inlined
def _descend(state: _Boosting, width: int) -> None:
    """Move each row to a child. A pass over bytes for each split beats a look-up for each row."""
    nodes = state.nodes
    for i in range(len(nodes)):
        nodes[i] *= 2
    for node in range(width):
        if state.gains[node] > 0:
            bins = state.bins[state.splits[node, 0]]
            left, last = uint8(2 * node), uint8(state.splits[node, 1])
            for i in range(len(nodes)):
                nodes[i] += (nodes[i] == left) & (bins[i] > last)


@helper
def _add_tree(state: _Boosting, count: int, scores: np.ndarray) -> None:
    """Grow a tree on the first `count` drawn rows, a level at a time, and add it to `scores`."""
    nodes, width = state.nodes, 1
    for i in range(len(nodes)):
        nodes[i] = 0
    for _ in range(_DEPTH):
        for node in range(width):
            state.gains[node] = 0
        n_nodes, n_rows = _find_open(state, width, count)
        for _ in range(state.n_tried):
            feature = below(state.rng, len(state.bins))
            _fill(state, state.bins[feature], n_rows)
            for n in range(n_nodes):
                _try_splits(state, feature, state.open_nodes[n])
        _descend(state, width)
        width *= 2
    leaves = state.leaves
    for leaf in range(width):
        leaves[leaf, 0], leaves[leaf, 1] = 0, _RIDGE
    for m in range(count):
        row = state.drawn[m]
        leaves[nodes[row], 0] += state.slopes[row, 0]
        leaves[nodes[row], 1] += state.slopes[row, 1]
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
                state.slopes[row, 0] = share * (state.target[k, row] - p)
                state.slopes[row, 1] = share * p * (float32(1) - p)
            _add_tree(state, count, scores[fold, k])
    return loss
