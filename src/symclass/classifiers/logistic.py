"""Logistic regression, the linear baseline, as a formula in the user's own units."""

import json
import warnings
from numbers import Real
from typing import Any, ClassVar

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from symclass._compat import Interval, logistic_penalty
from symclass.classifiers.additive.inputs import Constraints
from symclass.classifiers.base.inputs import Sample
from symclass.classifiers.base.symbolic import SymbolicClassifier
from symclass.deadline import check_deadline
from symclass.formulas.additive import AdditiveModel, Link
from symclass.formulas.graph import Graph
from symclass.tables.parsers import Column

# L-BFGS runs in up to _SLICES slices of _STEPS steps, and the deadline is checked between them.
_STEPS, _SLICES = 100, 10
_DIGITS = 4  # significant digits of a coefficient. Further ones would be sampling noise.
_NEVER = -100.0  # the score of a class whose rows all have a weight of zero


class LogisticClf(SymbolicClassifier):
    """Ridge logistic regression, fitted to standardised columns and given as a formula.

    Unordered classes are fitted by scikit-learn's LogisticRegression. Two classes get a single
    formula, for the log odds.

    C : float
        The inverse of the strength of the ridge penalty.
    monotonic_cst : sequence of -1, 0 or 1 for each column, or None
        The sign that each coefficient must have, toward the second class or the higher ordered
        classes. A column that gets the wrong sign is left out, and the others are fitted again.
    ordered : bool or list
        As in FormulaClf. Ordered classes share one score, in an adjacent-category logit model.

    Attributes
    ----------
    n_nodes_ : int
        The columns that are used, plus the coefficients and intercepts that are not zero.
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        "C": [Interval(Real, 0, None, closed="neither")],
        "monotonic_cst": ["array-like", None],
        "ordered": ["boolean", "array-like"],
        "class_weight": SymbolicClassifier._parameter_constraints["class_weight"],
    }
    standardize = True
    random_state = 0  # The base class reads this, but the fit is deterministic.

    def __init__(
        self,
        C: float = 1.0,
        *,
        monotonic_cst: Any = None,
        ordered: Any = False,
        class_weight: dict | str | None = None,
    ) -> None:
        self.C = C
        self.monotonic_cst = monotonic_cst
        self.ordered = ordered
        self.class_weight = class_weight

    def _fit_sample(self, sample: Sample, seed: int) -> None:
        ranks, graph = self._ranks, Graph()
        like = self._finish(graph, [])
        has_one_score = sample.n_classes == 2 or bool(ranks)
        columns = list(map(Column, like.columns))
        constraints = Constraints.from_parameters(self.monotonic_cst, None, columns, has_one_score)
        fit = self._fit_ordered if ranks else self._fit_unordered
        used = np.ptp(sample.X, axis=0) > 0
        while True:
            slopes, intercepts = fit(sample, used)
            agreement = slopes[-1] * constraints.monotonic
            if not (agreement < 0).any():
                break
            used[agreement.argmin()] = False

        # Undo the standardisation. With ordered classes, the score counts `rank` times in a class.
        slopes = np.vectorize(Graph(_DIGITS).rounded)(slopes / sample.scale)
        intercepts = (intercepts - slopes @ sample.mean * (ranks or 1)).round(_DIGITS)
        self.n_nodes_ = sum(map(np.count_nonzero, [slopes.any(axis=0), slopes, intercepts]))
        # The columns that move the scores most come first.
        order = np.argsort(-np.abs(slopes * sample.scale).sum(axis=0), kind="stable")
        link = Link("softmax")
        if ranks:
            link = Link.ordinal(ranks, (-np.diff(intercepts[np.argsort(ranks)])).tolist())
            intercepts = np.zeros(1)
        elif sample.n_classes == 2:
            link, slopes, intercepts = Link.logistic(), slopes[1:], np.diff(intercepts)
        terms = list(map(graph.column, order))
        self.formula_ = AdditiveModel.build(graph, terms, slopes.T[order], intercepts, link, like)

    def dump_weights(self) -> bytes:
        """Return the fitted formula as JSON."""
        return json.dumps(self.formula_.to_dict()).encode()

    def load_weights(self, weights: bytes) -> None:
        """Restore the formula from the result of `dump_weights`."""
        self.formula_ = AdditiveModel.from_dict(json.loads(weights))

    def _fit_unordered(self, sample: Sample, used: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Fit the `used` columns. Return the slopes, (classes, features), and the intercepts."""
        present = np.unique(sample.y)
        slopes = np.zeros((sample.n_classes, len(used)))
        intercepts = np.full(sample.n_classes, _NEVER)
        totals = np.bincount(sample.y, sample.weights)[present]
        intercepts[present] = np.log(totals / totals[0])
        if used.any() and len(present) > 1:
            model = self._regression(sample.X[:, used], sample)
            scored = present[-len(model.coef_) :]  # Of two classes, only the second has a score.
            slopes[np.ix_(scored, used)], intercepts[scored] = model.coef_, model.intercept_
        return slopes, intercepts

    def _fit_ordered(self, sample: Sample, used: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Fit adjacent-category logits to the `used` columns, which scikit-learn cannot do.

        Returns the shared slopes, (1, features), and each class's intercept.
        """
        X, ranks, n_classes = sample.X[:, used], self._ranks, sample.n_classes
        weights = sample.weights * sample.effective_size_per_weight
        one_hot, total = np.eye(n_classes)[sample.y], weights.sum()

        def loss_and_gradient(parameters: np.ndarray) -> tuple[float, np.ndarray]:
            """Return the mean log loss with its ridge penalty, and the gradient of that."""
            check_deadline()
            intercepts, slopes = np.split(parameters, [n_classes])
            logs = log_softmax(intercepts + np.outer(X @ slopes, ranks), axis=1)
            errors = weights[:, None] * (np.exp(logs) - one_hot)
            gradient = np.r_[errors.sum(axis=0), errors @ ranks @ X + slopes / self.C]
            loss = slopes @ slopes / (2 * self.C) - weights @ (one_hot * logs).sum(axis=1)
            return loss / total, gradient / total

        start = np.zeros(n_classes + X.shape[1])
        best = minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", tol=1e-10).x
        slopes = np.zeros((1, len(used)))
        slopes[0, used] = best[n_classes:]
        return slopes, best[:n_classes] - best[ranks.index(0)]

    def _regression(self, X: np.ndarray, sample: Sample) -> LogisticRegression:
        penalty = logistic_penalty(self.C)
        model = LogisticRegression(**penalty, solver="lbfgs", max_iter=_STEPS, warm_start=True)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            for _ in range(_SLICES):
                check_deadline()
                model.fit(X, sample.y, sample.weights * sample.effective_size_per_weight)
                if model.n_iter_.max() < _STEPS:
                    break
        return model
