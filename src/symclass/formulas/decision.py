"""Calibrate a classifier's probabilities, and turn them into a class.

A class is given as its position in a model's `classes`. The default `Calibration` changes nothing,
and the default `Decision` takes the most probable class.
"""

from dataclasses import dataclass

import numpy as np

FLOOR = 1e-12  # A probability of 0 has no logarithm.


@dataclass(frozen=True)
class Calibration:
    """Temperature scaling with an offset for each class. For two classes it is Platt scaling.

    The new probabilities are softmax(slope * log(max(p, FLOOR)) + offsets). Without offsets, the
    probabilities stay as they are.
    """

    slope: float = 1.0  # Never negative, which keeps the order of the probabilities.
    offsets: tuple[float, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.offsets)

    def followed_by(self, other: "Calibration") -> "Calibration":
        """Return the calibration that does this one, and then the `other`."""
        offsets = other.slope * np.array(self.offsets or 0.0) + other.offsets
        return Calibration(self.slope * other.slope, tuple(offsets.tolist()))

    def apply(self, probabilities: np.ndarray) -> np.ndarray:
        """Return the calibrated form of probabilities, (rows, classes)."""
        if not self:
            return probabilities
        logits = self.slope * np.log(np.maximum(probabilities, FLOOR)) + self.offsets
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True)


@dataclass(frozen=True)
class Decision:
    """The rule that chooses a class, given the probabilities.

    With a `threshold` there are two classes, and `positive` is predicted from that probability
    upward. Otherwise the most probable class is predicted, and ties go to the first. If there are
    class priors, each probability is first divided by its class's prior.
    """

    shares: tuple[float, ...] = ()  # the class priors, under their name in model.json
    positive: int | None = None
    threshold: float | None = None

    @property
    def cut(self) -> float:
        """The decision threshold of two classes: where `positive` begins to be predicted."""
        if self.threshold is not None:
            return self.threshold
        return self.shares[self.positive or 0] / sum(self.shares) if self.shares else 0.5

    @property
    def cut_sign(self) -> str:
        """The comparison of the positive class's probability with the decision threshold."""
        return ">" if self.threshold is None and self.positive else ">="

    def apply(self, probabilities: np.ndarray) -> np.ndarray:
        """Return each row's class, (rows,), given the probabilities, (rows, classes)."""
        if self.positive is not None and self.threshold is not None:
            reached = probabilities[:, self.positive] >= self.threshold
            return np.where(reached, self.positive, 1 - self.positive)
        return (probabilities / self.shares if self.shares else probabilities).argmax(axis=1)
