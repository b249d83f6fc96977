"""The loss that the search lowers. Another needs just these two methods, and `priors`."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from symclass.engine.core.jit import LANES
from symclass.engine.linalg.dense import gram, inner_products, logs, padded, rows_of
from symclass.engine.terms.softmax import softmax_loss
from symclass.engine.terms.values import gather

_SETTLED = 0.02  # the share of the doubt that may be overlooked


class Point(NamedTuple):
    """The loss at some scores. Arrays are (outputs, rows)."""

    value: float
    residuals: np.ndarray  # minus the gradient
    curvatures: np.ndarray
    probabilities: np.ndarray


class LogLoss:
    """Weighted log loss of a softmax. Two classes have one output, the second one's log odds."""

    def __init__(self, codes: np.ndarray, weights: np.ndarray, n_classes: int) -> None:
        self.n_outputs = 1 if n_classes == 2 else n_classes
        self.total = float(weights.sum())
        self._weights = padded(weights)
        self._labels = rows_of(n_classes, len(self._weights))
        self._labels[codes, np.arange(len(codes))] = weights
        shares = logs(np.bincount(codes, weights, n_classes) / self.total + 1e-9)
        self.priors = shares[1:] - shares[0] if n_classes == 2 else shares - shares.mean()

    def at(self, scores: np.ndarray) -> Point:
        outputs = slice(-self.n_outputs, None)
        every, probabilities = rows_of(2, *self._labels.shape)
        every[outputs] = scores
        value = softmax_loss(every, self._labels, probabilities)
        own = probabilities[outputs]
        expected = own * self._weights
        return Point(value, self._labels[outputs] - expected, expected * (1 - own), own)

    def hessian(self, point: Point, values: np.ndarray, outputs: np.ndarray) -> np.ndarray:
        """Of coefficients, each of which adds its row of `values` to one of the `outputs`."""
        if self.n_outputs == 1:
            return gram(values * np.sqrt(point.curvatures))
        order = np.argsort(outputs, kind="stable")
        ends = outputs[order].searchsorted(np.arange(self.n_outputs + 1))
        matrix = np.zeros((len(order), len(order)))
        for k, (start, end) in enumerate(pairwise(ends)):
            own = values[order[start:end]] * np.sqrt(point.curvatures[k])
            matrix[start:end, start:end], rows = gram(own), rows_in_doubt(point.curvatures[k])
            factors = point.probabilities.take(rows, axis=1) * np.sqrt(self._weights[rows])
            seen = rows_of(len(order) - start, len(rows), zeros=False)
            gather(values, outputs, order[start:], rows, factors, seen)
            matrix[start:end, end:] = -inner_products(seen[: end - start], seen[end - start :])
            matrix[end:, start:end] = matrix[start:end, end:].T
        places = np.argsort(order)
        return matrix[np.ix_(places, places)]


def rows_in_doubt(doubt: np.ndarray) -> np.ndarray:
    """The rows that hold nearly all of it. With many classes, most are settled for any one."""
    ordered = np.sort(doubt)
    settled = ordered.cumsum(dtype=float).searchsorted(_SETTLED * ordered.sum(dtype=float))
    taken = doubt > ordered[min(settled, len(doubt) - 1)]
    taken[np.flatnonzero(~taken)[: LANES - np.count_nonzero(taken) % LANES]] = True  # whole vectors
    return np.flatnonzero(taken)
