"""Score an estimator: fit it on each fold, and apply a metric to the pooled predictions."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import numpy as np

from symclass.registry import final_step
from symclass.search.metrics import Metric, Predictions
from symclass.search.trials import Outcome
from symclass.tables.dataset import Fold

T = TypeVar("T")


class Fit(NamedTuple):
    """A model fitted on a fold's training rows, with its predictions for the fold's test rows."""

    model: Any  # Set to None once it is no longer needed, because boosted trees can be large.
    predictions: Predictions
    n_nodes: int | None  # the size of its formula, or None for a black box


def timed(work: Callable[[], T]) -> tuple[T | Exception, float]:
    """Call `work`. Return its result or the exception that it raised, and its CPU seconds."""
    start = time.process_time()
    result: T | Exception
    try:
        result = work()
    except Exception as error:
        result = error
    return result, round(time.process_time() - start, 4)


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
