"""Evolved trees and their fitted head, as one formula."""

from typing import NamedTuple

import numpy as np

from symclass.classifiers.base.genetic import leaves
from symclass.classifiers.base.sample import Sample
from symclass.engine.gp.forest_run import Projection
from symclass.engine.heads.fitted import DistanceScores, LinearScores
from symclass.formulas.formula import LARGEST_SCORE
from symclass.formulas.graph import DIGITS, Graph

# A head can take small differences of nearly equal trees, which six digits would swamp.
_PRECISIONS = (DIGITS, 10, 17)


class WrittenHead(NamedTuple):
    graph: Graph
    trees: list[int]  # the nodes that the head reads
    scores: list[int]  # the node of each class's score


def _tree_nodes(graph: Graph, sample: Sample, projection: Projection) -> list[int]:
    features = leaves(graph, sample, (tree for layer in projection.layers for tree in layer))
    for layer in projection.layers:
        features += [graph.tree(tree, features) for tree in layer]
    return features[-len(projection.layers[-1]) :]


def _sum(graph: Graph, factors: np.ndarray, terms: list[int], intercept: float = 0) -> int:
    pairs = zip(factors.tolist(), terms, strict=True)
    kept = [(graph.rounded(factor), term) for factor, term in pairs if factor != 0]
    return graph.weighted_sum(kept, graph.rounded(intercept))


def _closeness(graph: Graph, trees: list[int], mean: np.ndarray, whitening: np.ndarray) -> int:
    """Minus half the squared Mahalanobis distance, as a sum of squares."""
    centres = (graph.constant(graph.rounded(centre)) for centre in mean)
    offsets = [graph.apply("sub", *pair) for pair in zip(trees, centres, strict=True)]
    squares = [graph.apply("square", _sum(graph, row, offsets)) for row in whitening]
    return graph.apply("mul", graph.constant(-0.5), _sum(graph, np.ones(len(trees)), squares))


def _score_nodes(graph: Graph, trees: list[int], head: LinearScores | DistanceScores) -> list[int]:
    if isinstance(head, LinearScores):
        return [_sum(graph, row, trees, intercept) for intercept, row in zip(*head, strict=True)]
    return [_closeness(graph, trees, *fitted) for fitted in zip(*head, strict=True)]


def _written(sample: Sample, projection: Projection, digits: int) -> WrittenHead:
    graph = Graph(digits)
    trees = _tree_nodes(graph, sample, projection)
    scores = np.full(sample.n_classes, graph.constant(-LARGEST_SCORE))  # if a class weighs nothing
    scores[np.unique(sample.codes)] = _score_nodes(graph, trees, projection.scores)
    return WrittenHead(graph, trees, scores.tolist())


def write_model(sample: Sample, projection: Projection) -> WrittenHead:
    """The formula, with the fewest digits that keep the training accuracy that evolution saw."""
    rows, tried = sample.X * sample.scale + sample.mean, []
    names = range(sample.n_classes), list(map(str, range(rows.shape[1])))
    for digits in _PRECISIONS:
        written = _written(sample, projection, digits)
        missed = written.graph.formula(written.scores, *names).predict(rows) != sample.codes
        error = np.average(missed, weights=sample.weights)
        if error <= projection.errors[-1] * (1 + 1e-5):  # which was summed in float32
            return written
        tried.append((error, digits, written))
    return min(tried)[2]


def n_coefficients(head: LinearScores | DistanceScores) -> int:
    """The numbers that a head writes into the formula. A factor of 1 is not written."""
    offsets, factors = head
    return int(np.count_nonzero(offsets) + np.count_nonzero((factors != 0) & (factors != 1)))
