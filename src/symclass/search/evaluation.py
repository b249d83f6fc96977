"""Scoring an estimator on folds, and the protocols by which a study chooses those folds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV

from symclass.registry import final_step
from symclass.search import metrics
from symclass.search.metrics import Metric, Predictions
from symclass.search.splits import PaperSplits, RandomSplits, table_splits
from symclass.search.trials import MEASURES, Outcome
from symclass.tables.dataset import Dataset, Fold

_N_CALIBRATION_FOLDS = 3


class Fit(NamedTuple):
    """A model fitted on a fold's training rows, with its predictions for the fold's test rows."""

    model: Any  # Set to None once it is no longer needed, because boosted trees can be large.
    predictions: Predictions
    n_nodes: int | None  # the size of its formula, or None for a black box


@dataclass(frozen=True)
class FoldScorer:
    """Fits estimators on folds, and scores their predictions.

    Attributes
    ----------
    metric : callable
        The metric, for which higher must be better.
    decide : callable or None
        The decision rule, from probabilities (rows, classes) to encoded labels. If it is None, the
        estimator's own `predict` is scored, and the estimator needs no `predict_proba`.
    classes : array
        All the labels, sorted. With `decide`, a label is encoded as its position here.
    """

    metric: Metric
    decide: Callable[[np.ndarray], np.ndarray] | None = None
    classes: Any = ()

    def fit(self, estimator: Any, fold: Fold) -> Fit:
        """Fit `estimator` in place on the fold's training rows, and predict its test rows."""
        prefix = f"{estimator.steps[-1][0]}__" if hasattr(estimator, "steps") else ""
        weights = {} if fold.w_train is None else {f"{prefix}sample_weight": fold.w_train}
        estimator.fit(fold.X_train, fold.y_train, **weights)
        predictions = self.predict(estimator, fold.X_test, fold.y_test, fold.w_test)
        n_nodes = getattr(final_step(estimator), "n_nodes_", None)
        return Fit(estimator, predictions, None if n_nodes is None else int(n_nodes))

    def predict(self, model: Any, X: Any, y: np.ndarray, weights: np.ndarray | None) -> Predictions:
        """Return a fitted model's predictions for `X`, beside the true labels `y`."""
        if self.decide is None:
            # CatBoost predicts a column, of shape (rows, 1).
            return Predictions(y, np.ravel(model.predict(X)), weights=weights)
        probabilities = self.predict_proba(model, X)
        y_true = np.searchsorted(self.classes, y)
        return Predictions(y_true, self.decide(probabilities), probabilities, weights=weights)

    def predict_proba(self, model: Any, X: Any) -> np.ndarray:
        """Return probabilities (rows, classes). A class that was absent from training gets 0."""
        known = model.predict_proba(X)
        if not np.isfinite(known).all():
            raise ValueError("some probabilities are not numbers")
        probabilities = np.zeros((len(known), len(self.classes)))
        probabilities[:, np.searchsorted(self.classes, model.classes_)] = known
        return probabilities

    def outcome(self, fits: Sequence[Any]) -> Outcome:
        """Return the pooled score and mean size of fits that have `predictions` and `n_nodes`."""
        pooled = Predictions.concatenate([fit.predictions for fit in fits])
        sizes = [fit.n_nodes for fit in fits if fit.n_nodes is not None]
        return Outcome(
            self.metric(pooled).value,
            n_nodes=round(sum(sizes) / len(sizes)) if sizes else None,
            n_predicted=len(np.unique(pooled.predicted)),
        )


def _higher_is_better(metric: str, rows: metrics.Predictions) -> metrics.MetricValue:
    value, influence = getattr(metrics, metric)(rows)
    sign = MEASURES[metric].sign
    return metrics.MetricValue(sign * value, sign * influence)


class Protocol:
    """A dataset's outer split into training and test rows, and the folds that score trials.

    In the methods, `frames` is the `takes_frames` of the estimator's registry entry.

    Parameters
    ----------
    name : "paper" or "holdout"
        "paper" scores trials on the test rows themselves, as the paper does. "holdout" scores them
        by cross-validation within the training rows.
    dataset, seed : Dataset, int
        The rows to split, and the replicate's seed.
    inner_folds : int
        The number of folds under "holdout".
    metric : str
        The key in `MEASURES` by which trials are compared.
    outer_fold : (number, n_folds, seed) or None
        Makes the outer split one fold of a cross-validation. By default a fifth is held out.
    """

    def __init__(
        self,
        name: str,
        dataset: Dataset,
        seed: int,
        inner_folds: int = 3,
        metric: str = "balanced_accuracy",
        outer_fold: tuple[int, int, int] | None = None,
    ) -> None:
        self._name = name
        self._dataset = dataset
        self._seed = seed
        self._n_inner_folds = inner_folds
        self._labels = dataset.labels
        if outer_fold:
            number, n_folds, shared_seed = outer_fold
            folds = self._splits(shared_seed).folds(np.arange(dataset.n_rows), n_folds)
            train, self.test_rows = folds[number % len(folds)]  # Few groups give fewer folds.
        else:
            train, self.test_rows = self._splits(seed).holdout()
        self.outer = dataset.fold(train, self.test_rows, self._labels)
        self.classes = np.unique(self._labels)

        by_labels = FoldScorer(metrics.balanced_accuracy)
        by_probabilities = FoldScorer(
            partial(_higher_is_better, metric), lambda p: p.argmax(axis=1), self.classes
        )
        self._trial_scorer = by_labels if metric == "balanced_accuracy" else by_probabilities
        self._final_scorer = by_probabilities if outer_fold else self._trial_scorer
        self.only_fit: Fit | None = None  # set by `evaluate_once`

    def _splits(self, seed: int) -> RandomSplits:
        if self._dataset.dependence is None:
            return PaperSplits(self._labels, seed)
        return table_splits(self._dataset, seed)

    @cached_property
    def selection_folds(self) -> list[Fold]:
        """The folds on which trials are scored."""
        if self._name != "holdout":
            return [self.outer]
        splits = self._splits(self._seed).folds(self.outer.train, self._n_inner_folds)
        return [self._dataset.fold(*split, self._labels) for split in splits]

    def evaluate(self, estimator: Any, frames: bool = False) -> Outcome:
        """Score a trial's unfitted estimator on the selection folds."""
        fits = [
            self._fit(self._trial_scorer, clone(estimator), fold, frames)._replace(model=None)
            for fold in self.selection_folds
        ]
        return self._trial_scorer.outcome(fits)

    def evaluate_once(self, estimator: Any, frames: bool = False) -> Outcome:
        """Score the only trial of a search by its final fit, and keep that fit as `only_fit`."""
        self.only_fit = self.final_fit(estimator, frames)
        return self._final_scorer.outcome([self.only_fit])

    def final_fit(self, estimator: Any, frames: bool = False) -> Fit:
        """Fit `estimator` in place on all the training rows, and predict the test rows."""
        return self._fit(self._final_scorer, estimator, self.outer, frames)

    def score(self, fit: Fit) -> float:
        """Return a fit's balanced accuracy, which is the score that the paper reports."""
        return metrics.balanced_accuracy(fit.predictions).value

    def _fit(self, scorer: FoldScorer, estimator: Any, fold: Fold, frames: bool) -> Fit:
        if frames:
            takes_datasets = getattr(estimator, "takes_typed_tables", False)
            fold = fold.unencoded() if takes_datasets else fold.as_frames()
        if scorer.decide and not hasattr(estimator, "predict_proba"):
            # Platt scaling supplies the probabilities. scikit-learn needs every row to be in some
            # test fold, so the rows of single-row classes are added to the first.
            rows = np.arange(len(fold.y_train))
            splits = PaperSplits(fold.y_train, self._seed).folds(rows, _N_CALIBRATION_FOLDS)
            unscored = np.setdiff1d(rows, np.concatenate([split.test for split in splits]))
            splits[0] = splits[0]._replace(test=np.r_[splits[0].test, unscored])
            estimator = CalibratedClassifierCV(estimator, cv=splits, ensemble=False)
        return scorer.fit(estimator, fold)
