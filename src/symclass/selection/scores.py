"""Balanced accuracy on the hold-out, with 95% intervals."""

from typing import NamedTuple

import numpy as np

_Z = 1.959964


class Estimate(NamedTuple):
    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.value:z.3f} (95% interval {self.low:z.3f} to {self.high:z.3f})"


def score_estimate(truth: np.ndarray, predicted: np.ndarray) -> Estimate:
    """The mean recall, and each recall's Wilson interval combined by squaring and adding.

    Unlike a bootstrap's, this interval does not collapse when a small class has no mistakes.
    Classes are numbered from 0, and each occurs in `truth`.
    """
    sizes = np.bincount(truth)
    recalls = np.bincount(truth, truth == predicted) / sizes
    centres = (sizes * recalls + _Z**2 / 2) / (sizes + _Z**2)
    radii = _Z * np.sqrt(sizes * recalls * (1 - recalls) + _Z**2 / 4) / (sizes + _Z**2)
    below = float(np.linalg.norm(recalls - centres + radii)) / len(sizes)
    above = float(np.linalg.norm(centres + radii - recalls)) / len(sizes)
    score = float(recalls.mean())
    return Estimate(score, max(score - below, 0.0), min(score + above, 1.0))


def cost_estimate(truth: np.ndarray, winner: np.ndarray, other: np.ndarray) -> Estimate:
    """The winner's score less the other's, from the rows that just one of them gets right.

    The variance is Agresti and Min's for paired proportions, summed over the classes.
    """
    sizes = np.bincount(truth)
    gained = np.bincount(truth, (winner == truth) & (other != truth))
    lost = np.bincount(truth, (winner != truth) & (other == truth))
    variances = (gained + lost + 1 - (gained - lost) ** 2 / (sizes + 2)) / (sizes + 2) ** 2
    cost = float(((gained - lost) / sizes).mean())
    radius = _Z * float(np.sqrt(variances.sum())) / len(sizes)
    return Estimate(cost, max(cost - radius, -1.0), min(cost + radius, 1.0))
