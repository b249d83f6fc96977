"""XGBoost and LightGBM as classifiers that take any labels, use one thread and keep a deadline.

Both run the library's booster one round at a time, so that the deadline can be checked between
rounds. That gives the same model as the library's own estimator. A library is imported only when it
is needed.
"""

import math
import re
from contextlib import AbstractContextManager
from functools import cache, wraps
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state

from symclass import _compat
from symclass._compat import Interval, StrOptions
from symclass.classifiers.base.fitting import all_or_nothing, whole_number
from symclass.classifiers.base.inputs import prediction_data, training_data
from symclass.deadline import check_deadline


class _BoostedTrees(ClassifierMixin, BaseEstimator):
    """What the two classifiers share. A subclass implements `_train` and `_probabilities`."""

    random_state: Any

    _parameter_constraints: ClassVar[dict] = {
        "n_estimators": [whole_number(1)],
        "learning_rate": [Interval(Real, 0, None, closed="neither")],
        "class_weight": [dict, StrOptions({"balanced"}), None],
        "random_state": ["random_state"],
    }

    def _train(self, rows: np.ndarray, labels: np.ndarray, weights: np.ndarray, seed: int) -> Any:
        """Return the library's booster, trained on the encoded `labels`."""
        raise NotImplementedError

    def _probabilities(self, rows: np.ndarray) -> np.ndarray:
        """Return the probabilities, (rows, classes). For two classes, return only the second's."""
        raise NotImplementedError

    @all_or_nothing
    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Train the trees on the numeric rows `X` and the labels `y`, and return the estimator."""
        rows, labels, weights = training_data(self, X, y, sample_weight)
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        self.booster_ = self._train(rows, labels, weights, seed)
        return self

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Return the class probabilities, (rows, classes)."""
        probabilities = self._probabilities(prediction_data(self, X)).astype(np.float64)
        if probabilities.ndim == 1:
            return np.column_stack([1 - probabilities, probabilities])
        return probabilities / probabilities.sum(axis=1, keepdims=True)

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Return the most probable class of each row."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]


def _xgboost_on_one_thread() -> AbstractContextManager[Any]:
    """Return a context in which all of XGBoost uses one thread.

    Parts of XGBoost ignore a booster's own `nthread`. On macOS, the threads that they start can
    crash a process that has also loaded torch.
    """
    import xgboost

    return xgboost.config_context(verbosity=0, nthread=1)


class XGBoostClf(_BoostedTrees):
    """XGBoost's classifier, with the library's defaults.

    Parameters
    ----------
    n_estimators : int, default=100
        Rounds of boosting.
    learning_rate : float, default=0.3
        The fraction of each tree's output that is kept.
    gamma : float, default=0.0
        The smallest reduction of the loss for which a split is made.
    max_depth : int, default=6
        The greatest depth of a tree. 0 sets no limit.
    subsample : float, default=1.0
        The fraction of rows that each tree sees.
    colsample_bytree : float, default=1.0
        The fraction of columns that each tree sees.
    monotonic_cst : sequence of -1, 0 or 1 for each column, or None
        For two classes only. 1 means that the second class's probability may only rise with the
        column, and -1 that it may only fall.
    class_weight : dict, "balanced" or None, default=None
        As in scikit-learn.
    random_state : int, RandomState or None, default=None
        Seeds the samples of rows.

    Attributes
    ----------
    booster_ : xgboost.Booster
    """

    # These defaults serve estimators that were pickled before the parameters existed.
    colsample_bytree = 1.0
    monotonic_cst = None

    _parameter_constraints: ClassVar[dict] = {
        **_BoostedTrees._parameter_constraints,
        "gamma": [Interval(Real, 0, None, closed="left")],
        "max_depth": [whole_number(0)],
        "subsample": [Interval(Real, 0, 1, closed="right")],
        "colsample_bytree": [Interval(Real, 0, 1, closed="right")],
        "monotonic_cst": ["array-like", None],
    }

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        learning_rate: float = 0.3,
        gamma: float = 0.0,
        max_depth: int = 6,
        subsample: float = 1.0,
        colsample_bytree: float = 1.0,
        monotonic_cst: Any = None,
        class_weight: dict | str | None = None,
        random_state: Any = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate
        self.gamma = gamma
        self.max_depth = max_depth
        self.subsample = subsample
        self.colsample_bytree = colsample_bytree
        self.monotonic_cst = monotonic_cst
        self.class_weight = class_weight
        self.random_state = random_state

    def _train(self, rows: np.ndarray, labels: np.ndarray, weights: np.ndarray, seed: int) -> Any:
        import xgboost

        parameters = {
            "objective": "binary:logistic",
            "learning_rate": self.learning_rate,
            "gamma": self.gamma,
            "max_depth": self.max_depth,
            "subsample": self.subsample,
            "colsample_bytree": self.colsample_bytree,
            "seed": seed,
            "nthread": 1,
        }
        if len(self.classes_) > 2:
            parameters |= {"objective": "multi:softprob", "num_class": len(self.classes_)}
        if self.monotonic_cst is not None:
            if len(self.classes_) > 2:
                raise ValueError("monotonic_cst needs two classes.")
            parameters["monotone_constraints"] = f"({','.join(map(str, self.monotonic_cst))})"
        # XGBoost chooses other bins if it is given weights, even equal ones.
        weight = None if (weights == 1).all() else weights
        with _xgboost_on_one_thread():
            data = xgboost.QuantileDMatrix(rows, labels, weight=weight, nthread=1)
            booster = xgboost.Booster(parameters, [data])
            for iteration in range(self.n_estimators):
                check_deadline()
                booster.update(data, iteration)
            return booster.reset()  # Frees the training data.

    def _probabilities(self, rows: np.ndarray) -> np.ndarray:
        with _xgboost_on_one_thread():
            return self.booster_.inplace_predict(rows)

    def dump_weights(self) -> bytes:
        """Return the fitted trees in XGBoost's JSON format."""
        return bytes(self.booster_.save_raw("json"))

    def load_weights(self, weights: bytes) -> None:
        """Restore the trees from the result of `dump_weights`."""
        import xgboost

        with _xgboost_on_one_thread():
            self.booster_ = xgboost.Booster({"nthread": 1}, model_file=bytearray(weights))


class LightGBMClf(_BoostedTrees):
    """LightGBM's classifier, with the library's defaults.

    Parameters
    ----------
    n_estimators : int, default=100
        Rounds of boosting.
    learning_rate : float, default=0.1
        The fraction of each tree's output that is kept.
    max_depth : int, default=-1
        The greatest depth of a tree. -1 sets no limit.
    bagging_fraction : float, default=1.0
        The fraction of rows that each tree sees, if `bagging_freq` is positive.
    bagging_freq : int, default=0
        Rounds between new samples of rows; 0 takes no samples.
    min_child_samples : int, default=20
        The fewest rows in a leaf. A table with fewer than twice as many gives a constant model.
    reg_lambda : float, default=0.0
        The L2 penalty on the leaves' values.
    class_weight : dict, "balanced" or None, default=None
        As in scikit-learn.
    random_state : int, RandomState or None, default=None
        Seeds the samples of rows.

    Attributes
    ----------
    booster_ : lightgbm.Booster
    """

    # These defaults serve estimators that were pickled before the parameters existed.
    min_child_samples = 20
    reg_lambda = 0.0

    _parameter_constraints: ClassVar[dict] = {
        **_BoostedTrees._parameter_constraints,
        "max_depth": [whole_number(-1)],
        "bagging_fraction": [Interval(Real, 0, 1, closed="right")],
        "bagging_freq": [whole_number(0)],
        "min_child_samples": [whole_number(1)],
        "reg_lambda": [Interval(Real, 0, None, closed="left")],
    }

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        learning_rate: float = 0.1,
        max_depth: int = -1,
        bagging_fraction: float = 1.0,
        bagging_freq: int = 0,
        min_child_samples: int = 20,
        reg_lambda: float = 0.0,
        class_weight: dict | str | None = None,
        random_state: Any = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate
        self.max_depth = max_depth
        self.bagging_fraction = bagging_fraction
        self.bagging_freq = bagging_freq
        self.min_child_samples = min_child_samples
        self.reg_lambda = reg_lambda
        self.class_weight = class_weight
        self.random_state = random_state

    def _train(self, rows: np.ndarray, labels: np.ndarray, weights: np.ndarray, seed: int) -> Any:
        import lightgbm

        parameters = {
            "objective": "binary",
            "metric": "none",
            "learning_rate": self.learning_rate,
            "max_depth": self.max_depth,
            "bagging_fraction": self.bagging_fraction,
            "bagging_freq": self.bagging_freq,
            "min_child_samples": self.min_child_samples,
            "reg_lambda": self.reg_lambda,
            "seed": seed,
            "num_threads": 1,
            "verbosity": -1,
            # Left to itself, LightGBM picks a layout by timing both, so runs could differ.
            "force_row_wise": True,
            "deterministic": True,
        }
        if len(self.classes_) > 2:
            parameters |= {"objective": "multiclass", "num_class": len(self.classes_)}
        data = lightgbm.Dataset(rows, labels, weight=weights, params=parameters)
        booster = lightgbm.Booster(parameters, data)
        for _ in range(self.n_estimators):
            check_deadline()
            booster.update()
        # Reloading frees the training data.
        return booster.model_from_string(booster.model_to_string()).free_dataset()

    def _probabilities(self, rows: np.ndarray) -> np.ndarray:
        return self.booster_.predict(rows, num_threads=1)

    def dump_weights(self) -> bytes:
        """Return the fitted trees in LightGBM's text format, without the range of each feature.

        A minimum or a maximum would reveal one row's value, and prediction does not need them.
        """
        text = self.booster_.model_to_string()
        blank = " ".join(["none"] * self.booster_.num_feature())
        return re.sub("(?m)^feature_infos=.*", f"feature_infos={blank}", text).encode()

    def load_weights(self, weights: bytes) -> None:
        """Restore the trees from the result of `dump_weights`."""
        import lightgbm

        self.booster_ = lightgbm.Booster(model_str=weights.decode())


@cache
def stop_when_diverged() -> None:
    """Make every EBM in this process stop boosting its interactions once their loss becomes NaN.

    InterpretML 0.7.8 goes on for all 50,000 rounds, which takes hours on the dataset
    movement_libras. It then returns the best model from before the NaN. With this patch it returns
    the same model soon after the NaN.
    """
    step = _compat.EbmBooster.apply_term_update

    @wraps(step)
    def apply_term_update(booster: Any) -> float:
        loss = step(booster)
        # Main effects are not stopped. The interactions continue from their random state, so
        # stopping them early would change the model.
        diverged = math.isnan(loss) and any(len(term) > 1 for term in booster.term_features)
        return math.inf if diverged else loss

    _compat.EbmBooster.apply_term_update = apply_term_update
