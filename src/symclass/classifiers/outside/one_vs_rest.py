"""SymbolicOneVsRest: the paper's way from a symbolic regressor to a classifier."""

import ast
import math
import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import partial, reduce
from typing import Any, ClassVar

import numpy as np
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.utils.validation import has_fit_parameter

from symclass._compat import gplearn_nodes
from symclass.classifiers.base.inputs import Sample
from symclass.classifiers.base.symbolic import SymbolicClassifier
from symclass.deadline import check_deadline
from symclass.formulas.graph import Graph
from symclass.formulas.operators import OPERATORS

# The regressor's constants are not refitted, so the standardisation must not be rounded much.
_DIGITS = 12
# Our formula may differ from the regressor on this proportion of the rows, because a regressor
# that computes in float32 is inaccurate near a pole.
_MAX_MISMATCH = 0.02

# How the operators and functions in another library's formula translate to ours.
_SIGNS = {ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "over", ast.Pow: "pow"}
_SYNONYMS = {"sqrt": "root", "log": "ln", "protected_div": "div", "protected_log": "log"}
_SYNONYMS |= {"fmin": "min", "fmax": "max", "minimum": "min", "maximum": "max"}
_SAME = {"add", "sub", "mul", "over", "neg", "abs", "square", "exp", "sin", "tanh"}
_CONSTANT_DIGITS = 8  # The significant digits of a constant. A float32 has no more.
_OF_GPLEARN = {"div": "protected_div", "log": "protected_log", "sqrt": "sqrtabs"}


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
            indicator = sample.y == label
            regressor = _fit_regressor(self._new_regressor(seed + label), sample, indicator)
            text = str((getattr(self, "expression", None) or expression_of)(regressor))
            outputs = _checked_outputs(text, regressor, sample.X)
            slope, intercept = _fit_link(outputs, indicator, sample, regressor)
            if not np.ptp(outputs):
                warnings.warn(
                    f"The regressor found only a constant for class {self.classes_[label]}. Give "
                    "it a larger search, a smaller size penalty, or squared error as its loss.",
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
        raise ValueError(f"{type(regressor).__name__} cannot use sample weights or class weights.")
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
    scale, shift, centre = 1.0, 0.0, 0.0
    if getattr(regressor, "metric", None) in ("pearson", "spearman"):
        # A correlation ignores scale, so least squares first brings the outputs to the indicator's.
        line = LinearRegression().fit(column, indicator, sample.weights)
        scale, shift, centre = line.coef_[0], line.intercept_, np.median(column)
    # The indicator is 0 or 1, so an output far outside that range must not determine the slope.
    bounded = (scale * column + shift).clip(-2, 3)
    model = LogisticRegression(C=30).fit(
        bounded, indicator, sample.weights * sample.effective_size_per_weight
    )
    slope = model.coef_[0, 0] * scale
    intercept = model.coef_[0, 0] * shift + model.intercept_[0]
    # Rounding the slope turns the line about the centre of the outputs, which may be far from zero.
    rounded = float(f"{slope:.4g}")
    return rounded, round(float(intercept + (slope - rounded) * centre), 4)


def expression_of(regressor: Any) -> str:
    """Return a fitted regressor's model in Python's notation, with features named x0, x1, ..."""
    if hasattr(regressor, "sympy"):  # PySR's
        return str(regressor.sympy())
    if hasattr(regressor, "get_model_string"):  # Operon's
        names = [f"x{j}" for j in range(len(regressor.variables_))]
        return regressor.get_model_string(regressor.model_, 40, names).replace("^", "**")
    if type(regressor).__module__.startswith("gplearn"):
        return _gplearn_text(iter(gplearn_nodes(regressor)))
    raise TypeError(
        f"symclass does not know where a {type(regressor).__name__} keeps its formula: give "
        "`expression`, a function that returns it as text over x0, x1, ..."
    )


def _gplearn_text(prefix: Iterator[Any]) -> str:
    node = next(prefix)
    if not hasattr(node, "arity"):
        return repr(float(node)) if isinstance(node, float) else f"x{node}"
    arguments = ", ".join(_gplearn_text(prefix) for _ in range(node.arity))
    return f"{_OF_GPLEARN.get(node.name, node.name)}({arguments})"


def add_expression(graph: Graph, text: str, columns: Sequence[int]) -> tuple[int, int]:
    """Add the expression `text` to a graph, with the node `columns[j]` for the feature xj.

    Returns the position of its root in the graph, and its number of nodes.
    """
    size = 0

    def added(node: ast.expr) -> int:
        nonlocal size
        size += 1
        match node:
            case ast.Constant(value=int() | float() as value):
                return graph.constant(float(f"{value:.{_CONSTANT_DIGITS}g}"))
            case ast.UnaryOp(ast.USub(), ast.Constant(value=int() | float() as value)):
                return graph.constant(-float(f"{value:.{_CONSTANT_DIGITS}g}"))
            case ast.Name(name) if re.fullmatch(r"[xX]\d+", name) and int(name[1:]) < len(columns):
                return columns[int(name[1:])]
            case ast.UnaryOp(ast.USub(), operand):
                return graph.apply("neg", added(operand))
            case ast.BinOp(left, sign, right) if type(sign) in _SIGNS:
                return _applied(graph, _SIGNS[type(sign)], [added(left), added(right)])
            case ast.Call(ast.Name(name), arguments):
                return _applied(graph, name.lower(), list(map(added, arguments)))
        raise ValueError(f"The regressor's expression {ast.unparse(node)[:80]!r} is not supported.")

    return added(ast.parse(text.strip(), mode="eval").body), size


def _applied(graph: Graph, name: str, parts: list[int]) -> int:
    """Add a call of the function `name`, built from our operators if it is not one of them."""
    apply, constant = graph.apply, graph.constant
    operator = _SYNONYMS.get(name, name)
    match operator, parts:
        case "pow", [base, exponent]:
            return _power(graph, base, exponent)
        case "sqrtabs", [a]:
            return apply("root", apply("abs", a))
        case "logabs", [a]:
            return apply("ln", apply("abs", a))
        case "cos", [a]:
            return apply("sin", apply("add", a, constant(math.pi / 2)))
        case "tan", [a]:
            return apply("over", apply("sin", a), _applied(graph, "cos", parts))
        case "inv", [a]:
            # Near zero, gplearn's inverse gives 0, whereas its protected division gives 1.
            is_far_from_zero = apply("greater", apply("abs", a), constant(0.001))
            return apply("mul", is_far_from_zero, apply("div", constant(1), a))
        case "min" | "max", [_, *_]:  # SymPy prints max(a, max(b, c)) as Max(a, b, c).
            return reduce(partial(apply, operator), parts)
    if (name not in _SAME and name not in _SYNONYMS) or len(parts) != OPERATORS[operator].arity:
        raise ValueError(f"A formula cannot hold the regressor's function {name!r}; leave it out.")
    return apply(operator, *parts)


def _power(graph: Graph, base: int, exponent: int) -> int:
    name, _, value = graph.nodes[exponent]
    if name != "constant" or value % 1 or not 1 <= abs(value) <= 64:
        return graph.apply("exp", graph.apply("mul", exponent, graph.apply("ln", base)))
    if value < 0:
        return graph.apply("over", graph.constant(1), _power(graph, base, graph.constant(-value)))
    if value == 1:
        return base
    even = graph.apply("square", _power(graph, base, graph.constant(value // 2)))
    return graph.apply("mul", even, base) if value % 2 else even
