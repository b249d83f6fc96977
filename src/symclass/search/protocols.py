"""How a replicate of a study splits its dataset, scores a trial, and scores the winner."""

from functools import cached_property
from typing import Any

from symclass.datasets.dataset import Dataset
from symclass.search import metrics
from symclass.search.evaluation import Evaluation, Fit
from symclass.search.splits import PaperSplits
from symclass.search.trials import Outcome
from symclass.tables.fold import Fold


class Protocol:
    """A split into a training and a test fold, and the folds on which trials are scored.

    Under "paper" that is the test fold itself. Under "holdout" it is `inner_folds` stratified
    folds of the training fold. `frames` is an entry's `takes_frames`.
    """

    def __init__(self, name: str, dataset: Dataset, seed: int, inner_folds: int = 3) -> None:
        self._name, self._dataset, self._inner_folds = name, dataset, inner_folds
        self._splits = PaperSplits(dataset.y, seed)
        self._train, test = self._splits.holdout()
        self.outer = dataset.fold(self._train, test)
        self.evaluation = Evaluation(metrics.balanced_accuracy)

    @cached_property
    def selection_folds(self) -> list[Fold]:
        if self._name != "holdout":
            return [self.outer]
        inner = self._splits.folds(self._train, self._inner_folds)
        return [self._dataset.fold(*split) for split in inner]

    def evaluate(self, estimator: Any, frames: bool = False) -> Outcome:
        return self.evaluation(estimator, (fold.taken(frames) for fold in self.selection_folds))

    def final_fit(self, estimator: Any, frames: bool = False) -> Fit:
        """Fit the estimator itself on the whole training fold, and predict the test fold."""
        return self.evaluation.fit(estimator, self.outer.taken(frames))

    def score(self, fit: Fit) -> float:
        return self.evaluation.metric(fit.predictions).value
