"""The losses that the search lowers. Another needs just `at`, `hessian` and the attributes."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from symclass.engine.core.jit import LANES
from symclass.engine.linalg.dense import gram, inner_products, logs, padded, rows_of
from symclass.engine.terms.quadratic import sweep
from symclass.engine.terms.softmax import softmax_loss

_SETTLED = 0.02  # the share of the doubt that may be overlooked
_COUPLED = 4  # With more classes, how two of them pull on each other matters little, and is dear.


class Point(NamedTuple):
    """The loss at some scores. Arrays are (outputs, rows)."""

    value: float
    residuals: np.ndarray  # minus the gradient
    curvatures: np.ndarray
    probabilities: np.ndarray
    cuts: tuple[float, ...] = ()  # between ordered classes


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
        matrix = np.zeros((len(outputs), len(outputs)))
        if 1 < self.n_outputs <= _COUPLED:
            matrix -= gram(values * (point.probabilities * np.sqrt(self._weights))[outputs])
        for k in range(self.n_outputs):
            own = np.flatnonzero(outputs == k)
            matrix[np.ix_(own, own)] = gram(values[own] * np.sqrt(point.curvatures[k]))
        return matrix


class OrderedLoss(LogLoss):
    """Adjacent-category logits: a class's log odds against the one below are one output less a cut.

    Classes are numbered from the lowest. The cuts are the best ones for the scores at hand.
    """

    def __init__(self, codes: np.ndarray, weights: np.ndarray, n_classes: int) -> None:
        super().__init__(codes, weights, n_classes)
        self._shares, self.priors, self.n_outputs = self.priors, np.zeros(1), 1
        self._ranks = np.arange(n_classes, dtype=np.float32)[:, None]

    def at(self, scores: np.ndarray) -> Point:
        offsets = self._shares - self._ranks[:, 0] * scores.mean(dtype=float)
        value, probabilities = self._softmax(scores, offsets)
        for _ in range(40):  # Newton's method
            expected = probabilities * self._weights
            pull = (self._labels - expected).sum(axis=1, dtype=float)
            matrix = np.diag(expected.sum(axis=1, dtype=float) * 1.0001 + 1e-3)
            matrix -= inner_products(expected, probabilities)
            sweep(matrix, np.arange(len(matrix)))
            step = -(matrix * pull).sum(axis=1)
            tries = (offsets + step / 3**n for n in range(12 * ((step * pull).sum() > 1e-3)))
            found = ((new, *self._softmax(scores, new)) for new in tries)
            if (better := next((each for each in found if each[1] < value), None)) is None:
                break
            offsets, value, probabilities = better
        mean = (probabilities * self._ranks).sum(axis=0, keepdims=True)
        spread = (probabilities * np.square(self._ranks - mean)).sum(axis=0, keepdims=True)
        residuals = (self._labels * (self._ranks - mean)).sum(axis=0, keepdims=True)
        cuts = tuple(float(low - high) for low, high in pairwise(offsets))
        return Point(value, residuals, spread * self._weights, probabilities, cuts)

    def _softmax(self, scores: np.ndarray, offsets: np.ndarray) -> tuple[float, np.ndarray]:
        every, probabilities = rows_of(2, *self._labels.shape)
        every[:] = self._ranks * scores + offsets[:, None]
        return softmax_loss(every, self._labels, probabilities), probabilities


def rows_in_doubt(doubt: np.ndarray) -> np.ndarray:
    """The rows that hold nearly all of it. With many classes, most are settled for any one."""
    ordered = np.sort(doubt)
    settled = ordered.cumsum(dtype=float).searchsorted(_SETTLED * ordered.sum(dtype=float))
    taken = doubt > ordered[min(settled, len(doubt) - 1)]
    taken[np.flatnonzero(~taken)[: LANES - np.count_nonzero(taken) % LANES]] = True  # whole vectors
    return np.flatnonzero(taken)
