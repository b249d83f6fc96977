"""FormulaClf: a softmax over a few evolved terms."""

from copy import copy
from dataclasses import replace
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_random_state, check_scalar
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from symclass._compat import Interval
from symclass.classifiers.base.fitting import all_or_nothing, whole_number
from symclass.classifiers.base.inputs import row_weights, training_labels
from symclass.classifiers.base.progress import progress
from symclass.classifiers.base.sample import Sample, new_sample
from symclass.classifiers.base.symbolic import SymbolicClassifier
from symclass.classifiers.formula.bagging import average, bag_weights
from symclass.classifiers.formula.features import choose_features
from symclass.classifiers.formula.fit import Fitter
from symclass.classifiers.formula.format_1 import upgraded
from symclass.classifiers.formula.loss import LogLoss
from symclass.classifiers.formula.path import Step, path
from symclass.classifiers.formula.rows import search_rows
from symclass.classifiers.formula.search import Search, Settings
from symclass.classifiers.formula.table import column_directions, read_table
from symclass.classifiers.formula.tuning import Tuning
from symclass.classifiers.formula.vocabulary import Vocabulary
from symclass.classifiers.formula.writing import add_scores, used_features
from symclass.engine.terms.warm_up import warm_up_terms
from symclass.formulas.graph import Graph
from symclass.tables.features import feature_matrix


class FormulaClf(SymbolicClassifier):
    """A short formula in the columns' own units: a weighted sum of evolved terms for each class.

    A term is one column in some shape, or conditions that switch on a product or ratio. Each round
    breeds terms, and adds, drops or exchanges them while that pays for their nodes and columns.
    Two classes get one formula.

    n_children : int
        Products and ratios bred in a round.
    parsimony : float
        Multiplies every price. Higher gives smaller models. Below 1, it also divides the limit of
        60 nodes for each class.
    max_nodes : int or None
        The most nodes in the whole model.
    max_term_nodes : int
        The most nodes in one term. With 1 the model is linear.
    max_rounds : int
        The most rounds of a search. Most end earlier, when no term pays for itself.
    n_searches : int
        With more than one, their average: a far longer formula that predicts a little better.
    monotonic_cst : dict, array or None
        1 or -1 for each column with which the second class's probability may only rise, or only
        fall, and 0 for the others. A dict has columns' names or positions. For two classes.

    See SymbolicClassifier for `class_weight`, `verbose` and `random_state`.

    Attributes
    ----------
    n_nodes_ : int
        The nodes of all terms, and one for each coefficient or intercept that is not zero.
    path_ : list
        Models from the smallest to this one, each with `n_nodes` and its training `loss`.
        `pruned` turns one into a classifier.
    loss_curve_ : ndarray
        The training loss of the linear start, and after each round.
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **{
            k: v for k, v in SymbolicClassifier._parameter_constraints.items() if k != "standardize"
        },
        "n_children": [whole_number(1)],
        "parsimony": [Interval(Real, 0, 1e6, closed="both")],
        "max_nodes": [whole_number(1), None],
        "max_term_nodes": [whole_number(1, 100)],
        "max_rounds": [whole_number(0)],
        "n_searches": [whole_number(1, 100)],
        "monotonic_cst": ["array-like", dict, None],
    }
    tuning = Tuning()  # A subclass may replace either.
    loss = LogLoss
    _warm_up = staticmethod(warm_up_terms)

    def __init__(
        self,
        n_children: int = 1000,
        *,
        parsimony: float = 1.0,
        max_nodes: int | None = None,
        max_term_nodes: int = 25,
        max_rounds: int = 60,
        n_searches: int = 1,
        monotonic_cst: dict | ArrayLike | None = None,
        class_weight: dict | str | None = None,
        verbose: bool = False,
        random_state: Any = None,
    ) -> None:
        self.n_children = n_children
        self.parsimony = parsimony
        self.max_nodes = max_nodes
        self.max_term_nodes = max_term_nodes
        self.max_rounds = max_rounds
        self.n_searches = n_searches
        self.monotonic_cst = monotonic_cst
        self.class_weight = class_weight
        self.verbose = verbose
        self.random_state = random_state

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
        """Evolve the formula. See `SymbolicClassifier.fit` for the two kinds of weights."""
        labels = validate_data(self, y=y)
        columns, cells = read_table(self, X)
        check_consistent_length(cells[0], labels)
        given = row_weights(labels, sample_weight, counts)
        codes, weights = training_labels(self, labels, given.relative)
        directions = column_directions(self.monotonic_cst, columns, len(self.classes_))
        # A scale without a direction is categories like any others.
        columns = [c._replace(ordered=bool(d)) for c, d in zip(columns, directions, strict=True)]
        kept = np.flatnonzero(weights)
        seen = cells if weights.all() else [column[kept] for column in cells]
        features = choose_features(columns, seen, given.counts[kept], directions)
        values, kinds = feature_matrix(features, cells), [c.value_kind for c in columns]
        sample = new_sample(values, codes, weights, given, False)
        self._kinds, self._features = tuple(kinds), dict(enumerate(features))
        self._fit_sample(sample, int(check_random_state(self.random_state).randint(2**31 - 1)))
        return self

    def _fit_sample(self, sample: Sample, seed: int) -> None:
        X, codes, weights, inflation = search_rows(sample, self.tuning)
        vocabulary = Vocabulary([*self._features.values()], X, weights, self.tuning)

        def fitter(own_weights: np.ndarray) -> Fitter:
            return Fitter(vocabulary, self.loss(codes, own_weights, sample.n_classes))

        parts, parsimony, whole = [weights], float(self.parsimony), fitter(weights)
        if self.n_searches > 1:
            parts = bag_weights(weights, self.tuning.bag_rows, int(self.n_searches), seed)
            parsimony *= self.tuning.bag_prices
        cap, rounds = self.max_nodes or np.inf, int(self.max_rounds)
        longest = int(self.max_term_nodes)
        settings = Settings(int(self.n_children), parsimony * inflation, cap, longest, rounds)
        roomy = min(
            self.tuning.nodes_a_class * sample.n_classes, np.clip(len(X), *self.tuning.most_nodes)
        )
        roomy /= np.clip(parsimony, 0.1, 1)
        fits, rng = [], np.random.RandomState(seed)
        with progress("FormulaClf", rounds * len(parts), "round", self.verbose) as report:
            for part in parts:
                (search := Search(fitter(part), settings, rng, report)).run(roomy)
                report(rounds + 1 - len(search.losses))
                fits.append(search.fit)
        self.loss_curve_ = np.array(search.losses) / part.sum()
        steps = path(whole, average(whole, fits))
        self._features = {j: vocabulary.features[j] for step in steps for j in used_features(step)}
        self._adopt(steps, cap)

    def _adopt(self, steps: list[Step], max_nodes: float) -> None:
        self.path_ = [step for step in steps if step.n_nodes <= max_nodes]
        graph, self.n_nodes_ = Graph(), self.path_[-1].n_nodes
        formula = self._finish(graph, add_scores(graph, self.path_[-1], self._features))
        self.formula_ = replace(formula, kinds=self._kinds) if self._kinds else formula

    def _rows(self, X: ArrayLike) -> Any:
        if not self._kinds:
            return super()._rows(X)
        return dict(zip(self.formula_.columns, read_table(self, X, self._kinds)[1], strict=True))

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = upgraded(state) if "_units" in state else state
        super().__setstate__({"n_searches": 1} | state)  # which earlier releases did not have

    def pruned(self, max_nodes: int) -> Self:
        """A fitted copy that is the best model of `path_` with at most `max_nodes` nodes."""
        check_is_fitted(self)
        check_scalar(max_nodes, "max_nodes", Integral, min_val=1)
        smaller = copy(self)
        smaller.max_nodes = min(max_nodes, self.max_nodes or max_nodes)
        smaller._adopt(self.path_, max_nodes)
        return smaller
