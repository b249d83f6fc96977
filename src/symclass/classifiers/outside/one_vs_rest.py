"""SymbolicOneVsRest: the paper's way from a symbolic regressor to a classifier."""

import warnings
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.utils.validation import has_fit_parameter

from symclass.classifiers.base.sample import Sample
from symclass.classifiers.base.symbolic import SymbolicClassifier
from symclass.classifiers.outside.expressions import add_expression, expression_of
from symclass.deadline import check_deadline
from symclass.formulas.graph import Graph

# The regressor's constants are not refitted, so the standardisation must not be rounded much.
_DIGITS = 12
# The proportion of rows on which our formula may differ from the regressor, as float32 does near a
# pole.
_MAX_MISMATCH = 0.02


class SymbolicOneVsRest(SymbolicClassifier):
    """A symbolic regressor of another library, fitted to each class's indicator.

    A logistic regression turns each regressor's outputs into log odds. Two classes need only one
    regressor. The result is a formula like any other, which predicts and exports without the
    library.

    gplearn's default metric, absolute error, estimates the median of an indicator, which is zero
    for a rare class. It is replaced by Pearson's correlation, since the logistic regression
    supplies the scale. A regressor of another library should minimise squared error.

    regressor : estimator
        A scikit-learn regressor, such as gplearn's, Operon's or PySR's.
    expression : function or None
        Needed for a regressor of any other library. It takes the fitted regressor, and returns its
        model in Python's notation, with the features named x0, x1, ...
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
        params = regressor.get_params()
        if params.get("random_state", 0) is None:
            regressor.set_params(random_state=seed)
        if params.get("metric") == "mean absolute error":
            regressor.set_params(metric="pearson")
        return regressor

    def _fit_sample(self, sample: Sample, seed: int) -> None:
        graph = Graph(_DIGITS)
        is_binary = sample.n_classes == 2
        # Of two classes, the first is the reference class, with a score of zero.
        scores = [graph.constant(0)] if is_binary else []
        self.n_nodes_ = 0
        for label in range(len(scores), sample.n_classes):
            check_deadline()
            indicator = sample.codes == label
            regressor = _fit_regressor(self._new_regressor(seed + label), sample, indicator)
            text = str((getattr(self, "expression", None) or expression_of)(regressor))
            outputs = _checked_outputs(text, regressor, sample.X)
            slope, intercept = _fit_link(outputs, indicator, sample, regressor)
            if not np.ptp(outputs):
                warnings.warn(
                    f"The regressor found only a constant for class {self.classes_[label]}. Give it "
                    "a larger search, a smaller size penalty, or squared error as its loss.",
                    ConvergenceWarning,
                    stacklevel=2,
                )
            columns = map(graph.standardized, range(len(sample.mean)), sample.mean, sample.scale)
            root, n_nodes = add_expression(graph, text, list(columns))
            scores.append(graph.weighted_sum([(slope, root)], intercept))
            self.n_nodes_ += n_nodes + 2
        self.formula_ = self._finish(graph, scores, one_vs_rest=not is_binary)


def _fit_regressor(regressor: Any, sample: Sample, indicator: np.ndarray) -> Any:
    """Fit the regressor. The sample has merged its equal rows, so they are repeated or weighted."""
    X = np.ascontiguousarray(sample.X)
    y = indicator.astype(float)
    weight_per_copy = sample.weights / sample.copies
    if np.allclose(weight_per_copy, weight_per_copy[0]) and not (sample.copies % 1).any():
        rows = np.repeat(np.arange(len(y)), sample.copies.astype(int))
        rows = np.random.RandomState(0).permutation(rows)  # Merging has sorted the rows.
        regressor.fit(X[rows], y[rows])
    elif has_fit_parameter(regressor, "sample_weight"):
        regressor.fit(X, y, sample_weight=sample.weights)
    else:
        raise ValueError(f"{type(regressor).__name__} takes no weights, of rows or of classes.")
    return regressor


def _checked_outputs(text: str, regressor: Any, X: np.ndarray) -> np.ndarray:
    """Evaluate the expression `text` on X, and check that it is what the regressor predicts."""
    graph = Graph(17)
    names = [f"x{j}" for j in range(X.shape[1])]
    root, _ = add_expression(graph, text, list(map(graph.column, range(len(names)))))
    formula = graph.formula([root], [0], names)
    ours = formula.values(X, formula.roots)[:, 0]
    theirs = np.ravel(regressor.predict(X))
    if np.mean(~np.isclose(ours, theirs, rtol=1e-2, atol=1e-2, equal_nan=True)) > _MAX_MISMATCH:
        raise ValueError(f"The formula {text[:200]!r} does not give what the regressor predicts.")
    return ours


def _fit_link(
    outputs: np.ndarray, indicator: np.ndarray, sample: Sample, regressor: Any
) -> tuple[float, float]:
    """Return the slope and the intercept that turn a regressor's outputs into log odds."""
    if indicator.all() or not indicator.any():
        return 0.0, 30.0 if indicator.any() else -30.0
    column = np.nan_to_num(outputs)[:, None]
    scale, shift = 1.0, 0.0
    if getattr(regressor, "metric", None) in ("pearson", "spearman"):
        # A correlation ignores scale, so least squares first brings the outputs to the indicator's.
        line = LinearRegression().fit(column, indicator, sample.weights)
        scale, shift = line.coef_[0], line.intercept_
    # The indicator is 0 or 1, so an output far outside that range must not determine the slope.
    bounded = (scale * column + shift).clip(-2, 3)
    model = LogisticRegression(C=30).fit(bounded, indicator, sample.weights * sample.worth)
    slope = model.coef_[0, 0] * scale
    intercept = model.coef_[0, 0] * shift + model.intercept_[0]
    return float(f"{slope:.4g}"), round(float(intercept), 4)
