"""What the symbolic classifiers share: preparing rows, predicting, and handing back formulas."""

import inspect
import warnings
from numbers import Integral
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from symclass._compat import StrOptions
from symclass.classifiers.base.fitting import all_or_nothing, full_docstring
from symclass.classifiers.base.inputs import (
    Sample,
    class_ranks,
    lacks_fit,
    new_sample,
    prediction_data,
    row_weights,
    training_labels,
)
from symclass.formulas import Formula
from symclass.formulas.algebra import as_additive
from symclass.formulas.decision import Decision
from symclass.formulas.export.latex import latex_source
from symclass.formulas.export.python import python_source
from symclass.formulas.export.text import class_formulas, describe
from symclass.formulas.graph import Graph
from symclass.tables.dataset import Schema
from symclass.tables.parsers import Column

if TYPE_CHECKING:
    import sympy


class SymbolicClassifier(ClassifierMixin, BaseEstimator):
    """A classifier with a formula for each class's score. The largest score wins.

    Parameters
    ----------
    standardize : bool
        Whether to search on columns with mean 0 and variance 1. Either way, the formulas are in
        the units of the columns that you gave.
    class_weight : dict, "balanced" or None
        Weights of the classes in the loss.
    verbose : bool
        Whether to show a progress bar.
    random_state : int, RandomState or None
        One seed gives one formula, on any CPU.

    Attributes
    ----------
    classes_ : ndarray
        The labels, in the order of the scores and probabilities.
    formula_ : Formula
        The simplified model, which `predict` and every export use.
    n_nodes_ : int
        The number of nodes in the whole model as it evolved, before simplification.
    loss_curve_ : ndarray
        The training loss after each generation.
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        "standardize": ["boolean"],
        "class_weight": [dict, StrOptions({"balanced"}), None],
        "verbose": ["verbose"],
        "random_state": ["random_state"],
    }
    standardize: bool
    verbose: bool
    random_state: Any
    formula_: Formula
    classes_: np.ndarray
    _ranks: tuple[int, ...] = ()  # of the classes, if they are ordered

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if cls.__doc__ and cls.__module__.startswith("symclass.") and "__init__" in vars(cls):
            cls.__doc__ = full_docstring(cls)

    def _fit_sample(self, sample: Sample, seed: int) -> None:
        """Set `formula_`, `n_nodes_` and `loss_curve_`. A subclass defines this or `fit`."""
        raise NotImplementedError

    @all_or_nothing
    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        counts: ArrayLike | None = None,
    ) -> Self:
        """Search for the formulas, and return the fitted classifier.

        `sample_weight` says how much each row matters, relative to the others. Its scale has no
        effect. `counts` says how many equal rows each row stands for. A `sample_weight` of whole
        numbers that add up to no more than the number of rows is taken as counts too.
        """
        rows, labels = validate_data(self, X, y, dtype=np.float64)
        given = row_weights(labels, sample_weight, counts)
        encoded_y, weights = training_labels(self, labels, given.relative)
        self._ranks = class_ranks(getattr(self, "ordered", False), self.classes_, y)
        sample = new_sample(rows, encoded_y, weights, given, self.standardize)
        seed = self.random_state
        if not isinstance(seed, Integral):
            seed = check_random_state(seed).randint(2**31 - 1)
        self._fit_sample(sample, int(seed))
        self._mean_row = (
            sample.mean if self.standardize else np.average(sample.X, 0, sample.weights)
        )
        self._check_order(rows, rows, encoded_y, weights)
        return self

    def _check_order(self, rows: Any, X: np.ndarray, y: np.ndarray, weights: np.ndarray) -> None:
        """Warn if `ordered=True` has taken the classes in an order that the rows contradict.

        `rows` is the input of the formula, and `X` has the same rows as a matrix of numbers.
        """
        if not self._ranks or np.ndim(getattr(self, "ordered", False)) > 0:
            return
        if lacks_fit(X, y, self.formula_.predict_proba(rows), weights):
            order = np.argsort(self._ranks)
            warnings.warn(
                f"The rows contradict the order {self.classes_[order].tolist()} of the classes. "
                "Set `ordered` to the list of labels, from the lowest to the highest. The order of "
                "a Categorical is lost in cross_val_predict and VotingClassifier, which sort the "
                "labels alphabetically.",
                stacklevel=4,
            )

    def _term_means(self) -> list[float] | None:
        """Return each term's value at the mean row. Reasons are measured from these values."""
        row = getattr(self, "_mean_row", None)  # Earlier releases did not keep it.
        return None if row is None else as_additive(self.formula_).term_means([row])

    def _input_schema(self) -> Schema:
        """Return how the columns of X are read, by a saved model and by every export."""
        return Schema.of(map(Column, self.formula_.columns))

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Load a pickle. A parameter that its release did not yet have gets its default."""
        parameters = inspect.signature(type(self)).parameters.values()
        defaults = {parameter.name: parameter.default for parameter in parameters}
        super().__setstate__(defaults | state)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "formula_")

    def _finish(self, graph: Graph, roots: list[int], one_vs_rest: bool = False) -> Formula:
        """Return the formula at `roots`, with the caller's labels and column names."""
        unnamed = [f"x{j}" for j in range(self.n_features_in_)]
        columns = [str(name) for name in getattr(self, "feature_names_in_", unnamed)]
        labels = [y.item() if isinstance(y, np.generic) else y for y in self.classes_]
        return graph.formula(roots, labels, columns, one_vs_rest)

    def _fitted(self) -> Formula:
        check_is_fitted(self)
        return self.formula_

    def _rows(self, X: ArrayLike) -> Any:
        """Validate X, and return it in the form that the formula takes."""
        return prediction_data(self, X)

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Return the class with the largest score in each row. The first class wins a tie."""
        winners = self._fitted().outputs(self._rows(X)).argmax(axis=1)
        return self.classes_[winners]

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Return the predicted probabilities, as an array of (rows, classes)."""
        return self._fitted().predict_proba(self._rows(X))

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """Return the scores, as an array of (rows, classes).

        With two classes, it returns the second score minus the first. With ordered classes, it
        returns log probabilities, because the lowest class's score would be constant.
        """
        scores = self._fitted().outputs(self._rows(X))
        if self._ranks:
            return scores - np.logaddexp.reduce(scores, axis=1, keepdims=True)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def formulas(self) -> dict[Any, str]:
        """Return each class's score as infix text, in the columns' names and units."""
        return class_formulas(self._fitted())

    def describe(self) -> str:
        """Return the model as text, with the decision rule and what protected operators do."""
        return describe(self._fitted(), self._input_schema().columns)

    def to_sympy(self) -> dict[Any, "sympy.Expr"]:
        """Return each class's score as a SymPy expression. The largest score wins."""
        from symclass.formulas.export.sympy import expressions

        return expressions(self._fitted())

    def to_python(self) -> str:
        """Return the source of a module with `predict(X)`, which needs only NumPy."""
        return python_source(as_additive(self._fitted()), self._input_schema(), Decision())

    def to_latex(self) -> str:
        """Return the whole model as LaTeX for a document's body. It needs amsmath."""
        return latex_source(self._fitted(), self._input_schema().columns)
