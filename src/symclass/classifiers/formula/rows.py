"""The rows that a round of the search looks at: those on which the model is wrong or in doubt.

The others are sampled, and weighted up to match. In a large table most rows are settled.
"""

import numpy as np

from symclass.classifiers.formula.model import Fitter, SumOfTerms
from symclass.engine.core.evaluator import new_machine
from symclass.engine.core.rng import generator
from symclass.engine.terms.quadratic import Expansion
from symclass.engine.terms.variation import GROWTH, Breeder, new_breeder

FEWEST = 400  # rows on which gains are estimated
FOR_CONSTANTS = 384  # rows from which constants are drawn
SURE = 0.4  # a row of this importance is always taken, unless that would be too many


class RowSubsets:
    def __init__(self, fitter: Fitter, seed: int, most: int) -> None:
        self._most = most
        self._fitter, self._rng = fitter, generator(seed)
        self._offsets = np.random.default_rng(seed)
        self._whole = self._breeder(fitter.X) if len(fitter.X) <= FEWEST else None

    def _breeder(self, X: np.ndarray) -> Breeder:
        return new_breeder(X, self._fitter.catalogue.vocabulary, self._fitter.max_nodes, self._rng)

    def _sample(self, chances: np.ndarray) -> np.ndarray:
        """A systematic sample, which spreads over the sorted rows more evenly than a random one."""
        passed = np.floor(chances.cumsum() + self._offsets.random())
        return np.flatnonzero(np.diff(passed, prepend=0))

    def around(self, model: SumOfTerms, expected_gain: float = 0.0) -> tuple[Breeder, Expansion]:
        """What evolution needs to improve on `model`. A large gain shows on fewer rows."""
        fitter, breeder, machine = self._fitter, self._whole, self._fitter.machine
        rows, counts = np.arange(len(fitter.X)), np.ones(len(fitter.X))
        if breeder is None:
            sure = SURE * np.sqrt(max(expected_gain / 15, 1))
            chances = _chances(model, len(rows), self._most, sure)
            if chances.sum() < 0.8 * len(rows):
                rows = self._sample(chances)
                counts = 1 / chances[rows]
                machine = new_machine(_taken(fitter.X, rows), 2 * fitter.max_nodes + GROWTH)
            few = self._sample(np.full(len(rows), min(FOR_CONSTANTS / len(rows), 1)))
            breeder = self._breeder(_taken(fitter.X, rows[few]))
        ridge = model.ridge[fitter.catalogue.groups]
        return breeder, Expansion(model.fit, machine, rows, counts, fitter.catalogue.prices, ridge)


def _taken(X: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return X.T.take(rows, axis=1).T  # X is column-major


def _chances(model: SumOfTerms, n_rows: int, most: int, sure: float) -> np.ndarray:
    """Each row's chance of being sampled, in proportion to its residual and its curvature."""
    sides = min(len(model.fit.residual), 2)  # with several outputs, a row's error shows twice
    importance = (np.abs(model.fit.residual) + model.fit.curvature).sum(axis=0)[:n_rows] / sides
    importance = importance.astype(np.float64) + 0.01 * importance.mean() + 1e-30
    chances = np.minimum(importance / sure, 1)
    wanted = np.clip(chances.sum(), FEWEST, most)
    for _ in range(10):
        if abs((total := chances.sum()) - wanted) < 0.05 * wanted:
            break
        sure *= total / wanted
        chances = np.minimum(importance / sure, 1)
    return chances
