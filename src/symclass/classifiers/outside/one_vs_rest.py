"""SymbolicOneVsRest: the paper's way from a symbolic regressor to a classifier."""

from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.utils.validation import has_fit_parameter

from symclass.classifiers.base.sample import Sample
from symclass.classifiers.base.symbolic import SymbolicClassifier
from symclass.classifiers.outside.expressions import add_expression, expression_of
from symclass.deadline import check_deadline
from symclass.formulas.graph import Graph

_DIGITS = 12  # The regressor's constants stay as they are, so its columns should too.
_DIFFERENT = 0.02  # the share of rows on which a formula may be off, as float32 is near a pole


class SymbolicOneVsRest(SymbolicClassifier):
    """A symbolic regressor of another library, fitted to each class's indicator.

    A logistic regression on each one's outputs makes them log odds. Two classes get one regressor.
    The result is a formula like any other, which predicts and exports without that library.

    regressor : estimator
        A scikit-learn regressor, such as gplearn's, Operon's or PySR's.
    expression : function or None
        For a regressor of another kind: it takes the fitted one, and returns its model in Python's
        notation, over x0, x1, ...
    random_state : int, RandomState or None
        Seeds a regressor that has no seed of its own.
    n_nodes_ : int
        The nodes of all regressors' expressions, and a slope and an intercept for each.

    Examples
    --------
    >>> from gplearn.genetic import SymbolicRegressor
    >>> from sklearn.datasets import load_iris
    >>> from symclass import SymbolicOneVsRest
    >>> regressor = SymbolicRegressor(population_size=50, generations=3)
    >>> model = SymbolicOneVsRest(regressor, random_state=0).fit(*load_iris(return_X_y=True))
    >>> len(model.formulas())
    3
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **{k: v for k, v in SymbolicClassifier._parameter_constraints.items() if k != "verbose"},
        "regressor": "no_validation",  # type: ignore[dict-item]
        "expression": [callable, None],
    }

    def __init__(
        self,
        regressor: Any,
        *,
        expression: Callable[[Any], str] | None = None,
        standardize: bool = True,
        class_weight: dict | str | None = None,
        random_state: Any = None,
    ) -> None:
        self.regressor = regressor
        self.expression = expression
        self.standardize = standardize
        self.class_weight = class_weight
        self.random_state = random_state

    def _new_regressor(self, seed: int) -> Any:
        regressor = clone(self.regressor)
        unseeded = regressor.get_params().get("random_state", 0) is None
        return regressor.set_params(random_state=seed) if unseeded else regressor

    def _fit_sample(self, sample: Sample, seed: int) -> None:
        graph, two, self.n_nodes_ = Graph(_DIGITS), sample.n_classes == 2, 0
        scores = [graph.constant(0)] * two
        for k in range(two, sample.n_classes):
            check_deadline()
            regressor = _fitted(self._new_regressor(seed + k), sample, sample.codes == k)
            text = str((getattr(self, "expression", None) or expression_of)(regressor))
            slope, intercept = _link(_checked_outputs(text, regressor, sample.X), sample, k)
            columns = map(graph.standardized, range(len(sample.mean)), sample.mean, sample.scale)
            output, size = add_expression(graph, text, list(columns))
            scores.append(graph.weighted_sum([(slope, output)], intercept))
            self.n_nodes_ += size + 2
        self.formula_ = self._finish(graph, scores, one_vs_rest=not two)


def _fitted(regressor: Any, sample: Sample, inside: np.ndarray) -> Any:
    """Equal rows have been merged, so they are repeated, or else weighted."""
    X, y, each = (
        np.ascontiguousarray(sample.X),
        inside.astype(float),
        sample.weights / sample.copies,
    )
    if np.allclose(each, each[0]) and not (sample.copies % 1).any():
        rows = np.repeat(np.arange(len(y)), sample.copies.astype(int))
        rows = np.random.RandomState(0).permutation(rows)  # They were sorted.
        regressor.fit(X[rows], y[rows])
    elif has_fit_parameter(regressor, "sample_weight"):
        regressor.fit(X, y, sample_weight=sample.weights)
    else:
        raise ValueError(f"{type(regressor).__name__} takes no weights, of rows or of classes.")
    return regressor


def _checked_outputs(text: str, regressor: Any, X: np.ndarray) -> np.ndarray:
    graph, names = Graph(17), [f"x{j}" for j in range(X.shape[1])]
    root, _ = add_expression(graph, text, list(map(graph.column, range(len(names)))))
    formula = graph.formula([root], [0], names)
    ours = formula.values(X, formula.roots)[:, 0]
    theirs = np.ravel(regressor.predict(X))
    if np.mean(~np.isclose(ours, theirs, rtol=1e-2, atol=1e-2, equal_nan=True)) > _DIFFERENT:
        raise ValueError(f"The formula {text[:200]!r} does not give what the regressor predicts.")
    return ours


def _link(outputs: np.ndarray, sample: Sample, k: int) -> tuple[float, float]:
    """The slope and the intercept from outputs to log odds. An indicator is 0 or 1, so an output
    far outside those must not set the slope."""
    bounded, inside = np.nan_to_num(outputs).clip(-2, 3)[:, None], sample.codes == k
    if inside.all() or not inside.any():
        return 0.0, 30.0 if inside.any() else -30.0
    model = LogisticRegression(C=30).fit(bounded, inside, sample.weights * sample.worth)
    return float(f"{model.coef_[0, 0]:.4g}"), round(float(model.intercept_[0]), 4)
