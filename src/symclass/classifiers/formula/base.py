"""What FormulaClf and PointsClf share: they take raw frames, and search a vocabulary of terms."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_consistent_length, validate_data

from symclass.classifiers.base.fitting import all_or_nothing
from symclass.classifiers.base.inputs import class_ranks, row_weights, training_labels
from symclass.classifiers.base.sample import new_sample
from symclass.classifiers.base.symbolic import SymbolicClassifier
from symclass.classifiers.formula.features import choose_features
from symclass.classifiers.formula.fit import Fitter
from symclass.classifiers.formula.table import column_directions, column_position, read_table
from symclass.engine.terms.warm_up import warm_up_terms
from symclass.formulas import Formula
from symclass.formulas.additive import decompose, term_means
from symclass.formulas.graph import Graph
from symclass.tables.features import Feature, feature_matrix, screened

_ROWS_FOR_MEANS = 2000


class TermClassifier(SymbolicClassifier):
    """A weighted sum of terms, in the columns of a frame with gaps and categories.

    monotonic_cst : dict, array or None
        1 or -1 for each column with which the score may only rise, or only fall, and 0 for the
        others. A dict has columns' names or positions. For two classes, or ordered ones.
    include : list or None
        The names or positions of columns that get a term of their own, whatever it costs.
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        "monotonic_cst": ["array-like", dict, None],
        "include": ["array-like", None],
        **{
            k: SymbolicClassifier._parameter_constraints[k]
            for k in ("class_weight", "random_state")
        },
    }
    _warm_up = staticmethod(warm_up_terms)
    takes_typed_tables = True
    monotonic_cst: Any
    include: Any

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    @all_or_nothing
    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        counts: ArrayLike | None = None,
    ) -> Self:
        """Search for the model. See `SymbolicClassifier.fit` for the two kinds of weights."""
        labels = validate_data(self, y=y)
        columns, cells = read_table(self, X)
        check_consistent_length(cells[0], labels)
        given = row_weights(labels, sample_weight, counts)
        codes, weights = training_labels(self, labels, given.relative)
        self._ranks = class_ranks(getattr(self, "ordered", False), self.classes_, y)
        directions = column_directions(self.monotonic_cst, columns)
        if directions.any() and len(self.classes_) > 2 and not self._ranks:
            raise ValueError("monotonic_cst needs two classes, or ordered ones.")
        wanted = [] if self.include is None else list(self.include)
        self._required = sorted({column_position("include", key, columns) for key in wanted})
        # A scale without a direction is categories like any others.
        columns = [c._replace(ordered=bool(d)) for c, d in zip(columns, directions, strict=True)]
        kept = np.flatnonzero(weights)
        seen = cells if weights.all() else [column[kept] for column in cells]
        tried = sorted({*np.flatnonzero(screened(seen, codes[kept])).tolist(), *self._required})
        features = self._adapted(
            choose_features(tried, columns, seen, given.counts[kept], directions)
        )
        sample = new_sample(feature_matrix(features, cells), codes, weights, given, False)
        self._kinds, self._features = (
            tuple(c.value_kind for c in columns),
            dict(enumerate(features)),
        )
        self._categories = {c.name: c.categories for c in columns if c.categories}
        self._fit_sample(sample, int(check_random_state(self.random_state).randint(2**31 - 1)))
        if lost := sorted(set(self._required) - set(self.formula_.used_columns())):
            raise ValueError(
                f"Column {columns[lost[0]].name!r} cannot be included: it hardly varies, goes "
                "against its direction, or the limit on size leaves no room."
            )
        some = kept[:: 1 + len(kept) // _ROWS_FOR_MEANS]
        rows = {name: own[some] for name, own in zip(self.formula_.columns, cells, strict=True)}
        self._measured = self.formula_, term_means(self.formula_, rows, given.relative[some])
        return self

    def _term_means(self) -> list[float] | None:
        """A pruned formula's terms are among those that were measured."""
        if not hasattr(self, "_measured"):  # An earlier release pickled it.
            return None
        (whole, means), graph = self._measured, Graph()

        def terms(formula: Formula) -> list[int]:
            return graph.insert(replace(formula, roots=tuple(decompose(formula).positions)))

        known = dict(zip(terms(whole), means, strict=True))
        return [known.get(term, 0.0) for term in terms(self.formula_)]

    def _adapted(self, features: list[Feature]) -> list[Feature]:
        return features

    def _prepare(self, fitter: Fitter) -> None:
        """Tell the vocabulary of the columns that have to stay, and of those that were screened."""
        fitter.vocabulary.n_columns = self.n_features_in_
        residuals = fitter.loss.at(fitter.loss.priors[:, None]).residuals
        for column in self._required:
            fitter.vocabulary.require(column, residuals)

    def _set_formula(self, graph: Graph, roots: Sequence[int]) -> None:
        formula = self._finish(graph, list(roots))
        self.formula_ = replace(formula, kinds=self._kinds) if self._kinds else formula

    def _rows(self, X: ArrayLike) -> Any:
        if not self._kinds:
            return super()._rows(X)
        return dict(zip(self.formula_.columns, read_table(self, X, self._kinds)[1], strict=True))
