"""FormulaClf and PointsClf, the scikit-learn estimators."""

import math
from abc import abstractmethod
from copy import copy
from dataclasses import replace
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_random_state, check_scalar
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from symclass._compat import Interval
from symclass._legacy.models import upgraded_state
from symclass.classifiers.additive import inputs
from symclass.classifiers.additive.basis import Dictionary
from symclass.classifiers.additive.card import CardSearch, Conditions
from symclass.classifiers.additive.glm import GLM, LogLoss, OrdinalLoss
from symclass.classifiers.additive.inputs import CategoryCodes, Constraints, SearchRows
from symclass.classifiers.additive.path import Step, averaged, importances, pruning_path
from symclass.classifiers.additive.stepwise import Search, Settings
from symclass.classifiers.additive.tuning import Tuning
from symclass.classifiers.base.fitting import all_or_nothing, progress, whole_number
from symclass.classifiers.base.inputs import class_ranks, new_sample, row_weights, training_labels
from symclass.classifiers.base.symbolic import SymbolicClassifier
from symclass.engine.terms.stepwise import warm_up_terms
from symclass.formulas import Formula
from symclass.formulas.additive import AdditiveModel, Link
from symclass.formulas.algebra import as_additive
from symclass.formulas.card import with_whole_points
from symclass.formulas.graph import Graph
from symclass.tables.dataset import Schema
from symclass.tables.encode import Feature, Number, feature_matrix, screened

_ROWS_FOR_MEANS = 2000  # The terms' means, from which reasons are measured, use this many rows.


class AdditiveClassifier(SymbolicClassifier):
    """The base of FormulaClf and PointsClf: a weighted sum of terms in a table's own columns.

    The table may have missing values, categories and dates. `fit` parses and encodes it, and a
    subclass's `_search` finds the model.

    monotonic_cst : dict, array or None
        Monotonic constraints: 1 for a column with which the score may only rise, -1 for one with
        which it may only fall, and 0 for the others. The keys of a dict are column names or
        positions. It needs two classes, or ordered ones.
    include : list or None
        The names or positions of columns that must have a main effect, whatever its penalty.

    Attributes
    ----------
    feature_importances_ : ndarray
        For each column, the standard deviation of what it adds to the scores, normalised to sum to
        1. A product is divided equally among its columns.
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        "monotonic_cst": ["array-like", dict, None],
        "include": ["array-like", None],
        "class_weight": SymbolicClassifier._parameter_constraints["class_weight"],
        "random_state": ["random_state"],
    }
    _warm_up = staticmethod(warm_up_terms)
    _clips_outliers = True
    takes_typed_tables = True
    tuning = Tuning()  # A subclass may replace it.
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
        """Search for a model of the labels `y` in the columns of `X`, and return the estimator.

        See `SymbolicClassifier.fit` for the difference between `sample_weight` and `counts`.
        """
        labels = validate_data(self, y=y)
        columns, cells = inputs.read_training_rows(self, X)
        check_consistent_length(cells[0], labels)
        given = row_weights(labels, sample_weight, counts)
        encoded_y, weights = training_labels(self, labels, given.relative)
        self._ranks = class_ranks(getattr(self, "ordered", False), self.classes_, y)
        has_one_score = len(self.classes_) == 2 or bool(self._ranks)
        constraints = Constraints.from_parameters(
            self.monotonic_cst, self.include, columns, has_one_score
        )

        # Rows of weight zero must not influence the categories or the imputed values.
        kept = np.flatnonzero(weights)
        seen = cells if weights.all() else [values[kept] for values in cells]
        copies = given.counts[kept]
        columns = list(columns)  # A Dataset shares its list with every other fold.
        for j, column in enumerate(columns):
            if column.kind == "category":
                # Without a monotonic constraint, ordered categories are like any others.
                column = column._replace(ordered=column.ordered and bool(constraints.monotonic[j]))
                columns[j] = inputs.without_rare_categories(column, seen[j], copies)
        self._schema = Schema.of(columns)
        tried = {*np.flatnonzero(screened(seen, encoded_y[kept])).tolist(), *constraints.forced_in}
        features = inputs.choose_features(
            sorted(tried), columns, seen, copies, constraints, self._clips_outliers
        )
        matrix = feature_matrix(features, cells)
        sample = new_sample(matrix, encoded_y, weights, given, False)
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        rows = inputs.search_rows(sample, self.tuning)
        self._search(rows, features, constraints, np.random.RandomState(seed))

        used = self.formula_.used_columns()
        for j in constraints.forced_in:
            if j not in used:
                raise ValueError(
                    f"Column {columns[j].name!r} cannot be included. Either it hardly varies, or "
                    "its effect contradicts its monotonic constraint, or the limit on the model's "
                    "size leaves no room for it."
                )
        spaced = kept[:: 1 + len(kept) // _ROWS_FOR_MEANS]
        # Column 0 is always passed, so that a constant formula can count the rows.
        table = {columns[j].name: cells[j][spaced] for j in {0, *used}}
        means = as_additive(self.formula_).term_means(table, given.relative[spaced])
        self._measured = self.formula_, means
        self._check_order(table, matrix[spaced], encoded_y[spaced], weights[spaced])
        return self

    @abstractmethod
    def _search(
        self,
        rows: SearchRows,
        features: list[Feature | CategoryCodes],
        constraints: Constraints,
        rng: np.random.RandomState,
    ) -> None:
        """Set `formula_`, `n_nodes_`, `loss_curve_` and `feature_importances_`."""

    def _set_importances(self, by_column: dict[int, float]) -> None:
        self.feature_importances_ = np.zeros(self.n_features_in_)
        self.feature_importances_[list(by_column)] = list(by_column.values())
        self.feature_importances_ /= self.feature_importances_.sum() or 1

    def _term_means(self) -> list[float] | None:
        """Return the training mean of each term. A pruned formula has a subset of the terms."""
        if not hasattr(self, "_measured"):  # An earlier release pickled it.
            return None
        whole, means = self._measured
        graph = Graph()  # Within one graph, equal terms get the same position.
        known = dict(zip(as_additive(whole).terms_in(graph), means, strict=True))
        return [known.get(term, 0.0) for term in as_additive(self.formula_).terms_in(graph)]

    def _blank_formula(self) -> Formula:
        """Return a formula with the labels and columns of this fit, and no scores."""
        kinds = tuple(column.value_kind for column in self._schema.columns)
        return replace(self._finish(Graph(), []), kinds=kinds)

    def _input_schema(self) -> Schema:
        return self._schema

    def _rows(self, X: ArrayLike) -> Any:
        if self.formula_.columns_without_imputation():
            return super()._rows(X)  # The first release took only finite numbers.
        return inputs.read_new_rows(self, X, self._schema, self.formula_.used_columns())

    def __setstate__(self, state: dict[str, Any]) -> None:
        is_old = "formula_" in state and "_schema" not in state
        super().__setstate__(upgraded_state(state) if is_old else state)


class FormulaClf(AdditiveClassifier):
    """A short formula in the columns' own units, found by stepwise logistic regression.

    As in Friedman's MARS, a term is a basis function of one column, such as a hinge, a step or a
    logarithm, or a product of up to three of those. Each round proposes terms. It then adds, drops
    or exchanges terms for as long as that lowers the objective: the log loss, plus a ridge penalty,
    plus a description-length penalty. Two classes get a single formula, for the log odds.

    n_children : int
        The number of random products and ratios that each round proposes.
    parsimony : float
        A factor on the complexity penalty. Higher values give smaller models. A search is limited
        to at most 60 nodes for each class, and a value below 1 also divides that limit.
    max_nodes : int or None
        The most nodes in the whole model.
    max_term_nodes : int
        The most nodes in one term. A set of categories counts one node for each category. With 1,
        the model is linear.
    max_rounds : int
        The most rounds of one search. Most searches converge earlier.
    n_searches : int
        With more than 1, the model is the average of that many searches on subsamples. It predicts
        a little better, and is far longer.
    ordered : bool or list
        Whether the classes are ordered, and so share one score. With True, the order is that of an
        ordered Categorical, or else that of `classes_`. A list gives the labels from the lowest up.

    Attributes
    ----------
    n_nodes_ : int
        The nodes of all terms, plus one for each coefficient or intercept that is not zero.
    path_ : list
        The pruning path, from the smallest model up to this one. Each entry has `n_nodes` and its
        training `loss`. `pruned` places an entry into a classifier.
    loss_curve_ : ndarray
        The training loss of the initial linear model, and then after each round.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from symclass import FormulaClf
    >>> X, y = load_breast_cancer(return_X_y=True, as_frame=True)
    >>> model = FormulaClf(random_state=0).fit(X, y)
    >>> model.pruned(5).formulas()[1]
    '11 - 0.11 * coalesce(`area error`, 24.5) - 56 * coalesce(`worst concave points`, 0.1)'
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **AdditiveClassifier._parameter_constraints,
        "verbose": ["verbose"],
        "n_children": [whole_number(1)],
        "parsimony": [Interval(Real, 0, 1e6, closed="both")],
        "max_nodes": [whole_number(1), None],
        "max_term_nodes": [whole_number(1, 100)],
        "max_rounds": [whole_number(0)],
        "n_searches": [whole_number(1, 100)],
        "ordered": ["boolean", "array-like"],
    }
    loss = LogLoss  # A subclass may replace it.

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
        include: ArrayLike | None = None,
        ordered: bool | ArrayLike = False,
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
        self.include = include
        self.ordered = ordered
        self.class_weight = class_weight
        self.verbose = verbose
        self.random_state = random_state

    def _search(
        self,
        rows: SearchRows,
        features: list[Feature | CategoryCodes],
        constraints: Constraints,
        rng: np.random.RandomState,
    ) -> None:
        """Run the stepwise search, once or on several subsamples, and store the fitted formula."""
        dictionary = Dictionary(features, rows.X, rows.weights, self.tuning)
        loss = OrdinalLoss if self._ranks else self.loss
        y = np.take(self._ranks, rows.y) if self._ranks else rows.y

        def glm(weights: np.ndarray) -> GLM:
            return GLM(dictionary, loss(y, weights, len(self.classes_)), constraints)

        whole, parsimony = glm(rows.weights), float(self.parsimony)
        parts = [whole]
        if self.n_searches > 1:
            parts = list(map(glm, self._subsamples(rows.weights, rng)))
            parsimony *= self.tuning.subsample_parsimony
        max_rounds, max_nodes = int(self.max_rounds), self.max_nodes or np.inf
        settings = Settings(
            parsimony * rows.penalty_factor,
            int(self.n_children),
            int(self.max_term_nodes),
            max_rounds,
        )
        usual_limit = self._usual_limit(whole.loss.n_outputs, parsimony)
        fits = []
        with progress("FormulaClf", max_rounds * len(parts), "round", self.verbose) as report:
            for part in parts:
                search = Search(part, settings, rng, report)
                search.run(usual_limit, max_nodes)
                report(max_rounds + 1 - len(search.losses))
                fits.append(search.fit)
        self.loss_curve_ = np.array(search.losses) / part.loss.total_weight
        steps = pruning_path(whole, averaged(whole, fits))
        self._features = {j: dictionary.features[j] for step in steps for j in step.used_features}
        self._adopt(steps, max_nodes)

    def _subsamples(self, weights: np.ndarray, rng: np.random.RandomState) -> list[np.ndarray]:
        """Return the row weights of each search. Every row is left out about equally often."""
        places = rng.permutation(len(weights)) / len(weights)
        shifts = np.arange(self.n_searches) / self.n_searches
        return [weights * ((places + shift) % 1 < self.tuning.subsample) for shift in shifts]

    def _usual_limit(self, n_outputs: int, parsimony: float) -> float:
        """Return the limit on one search's nodes. With many classes, it grows more slowly."""
        n_scores = min(max(n_outputs, 2), math.sqrt(n_outputs * self.tuning.many_classes))
        return self.tuning.nodes_a_class * n_scores / min(max(parsimony, 0.1), 1)

    def _adopt(self, steps: list[Step], max_nodes: float) -> None:
        """Make the largest of `steps` that has at most `max_nodes` nodes the fitted model."""
        self.path_ = [step for step in steps if step.n_nodes <= max_nodes] or steps[:1]
        last = self.path_[-1]
        self.n_nodes_ = last.n_nodes
        self.formula_ = last.as_model(self._features, self._ranks, self._blank_formula())
        if last.importances is not None:  # An earlier release's pickle has none.
            self._set_importances(last.importances)

    def pruned(self, max_nodes: int) -> Self:
        """Return a fitted copy with the largest model of `path_` within `max_nodes` nodes.

        Nothing is fitted again, so this is instant.
        """
        check_is_fitted(self)
        check_scalar(max_nodes, "max_nodes", Integral, min_val=1)
        smaller = copy(self)
        smaller.max_nodes = min(max_nodes, self.max_nodes or max_nodes)
        smaller._adopt(self.path_, max_nodes)
        return smaller


class PointsClf(AdditiveClassifier):
    """A points card (a risk score) for two classes.

    To use the card, add up the points of the conditions that hold, and look up the probability for
    that total. Each condition tests one column: against a round threshold, for a value, for a set
    of categories, or for a missing value. `describe()` prints the card. The conditions are found by
    stepwise logistic regression, and their points by rounding and local search.

    max_conditions : int
        The most conditions on the card.
    max_points : int
        The most points that one condition adds or takes away.

    Attributes
    ----------
    n_nodes_ : int
        The nodes of the conditions, plus one for each condition's points, the slope and the
        intercept.
    loss_curve_ : ndarray
        The training loss after each round with real coefficients, and finally that of the card.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from symclass import PointsClf
    >>> X, y = load_breast_cancer(return_X_y=True, as_frame=True)
    >>> model = PointsClf(max_conditions=3, random_state=0).fit(X, y)
    >>> print(model.describe().split("Then")[0].strip())
    Take one line from each block, and add up the points:
        Column               Value       Points
        mean concave points  up to 0.05       0
                             over 0.05       -2
                             missing          0
        worst area           up to 900        0
                             over 900        -2
                             missing          0
        worst texture        up to 20.5       0
                             over 20.5       -1
                             missing         -1
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **AdditiveClassifier._parameter_constraints,
        "max_conditions": [whole_number(1, 30)],
        "max_points": [whole_number(1, 20)],
    }
    _clips_outliers = False  # An outlier has no more influence on a condition than any other row.

    def __init__(
        self,
        max_conditions: int = 7,
        max_points: int = 5,
        monotonic_cst: dict | ArrayLike | None = None,
        random_state: Any = None,
        *,
        include: ArrayLike | None = None,
        class_weight: dict | str | None = None,
    ) -> None:
        self.max_conditions = max_conditions
        self.max_points = max_points
        self.monotonic_cst = monotonic_cst
        self.random_state = random_state
        self.include = include
        self.class_weight = class_weight

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def _search(
        self,
        rows: SearchRows,
        features: list[Feature | CategoryCodes],
        constraints: Constraints,
        rng: np.random.RandomState,
    ) -> None:
        """Search for conditions and their points, and store the fitted card."""
        if len(self.classes_) > 2:
            raise ValueError(
                f"Only binary classification is supported; y has {len(self.classes_)} classes."
            )
        dictionary = Conditions(features, rows.X, rows.weights, self.tuning)
        glm = GLM(dictionary, LogLoss(rows.y, rows.weights, 2), constraints)
        defaults = FormulaClf()
        settings = Settings(rows.penalty_factor, 0, defaults.max_term_nodes, defaults.max_rounds)
        search = CardSearch(glm, settings, rng)
        max_lines = int(self.max_conditions)
        search.run(usual_limit=2 * max_lines + 1, max_nodes=max_lines + 1)
        card = search.best_card(max_lines, int(self.max_points))
        self.loss_curve_ = np.array([*search.losses, card.fit.loss.value]) / glm.loss.total_weight
        self._set_importances(importances(dictionary, card.fit))

        # Columns with the most points come first. A column's conditions are in rising order.
        terms = card.fit.variables.terms[1:]
        columns = dictionary.functions["column"][terms[:, 0]]
        order = np.lexsort(
            (terms[:, 0], columns, -np.bincount(columns, np.abs(card.points))[columns])
        )
        graph = Graph()
        conditions = [self._condition(graph, dictionary, term) for term in terms[order]]
        link, like = Link.points(card.slope, card.intercept), self._blank_formula()
        model = AdditiveModel.build(graph, conditions, card.points[order], [0], link, like)
        self.formula_ = with_whole_points(model)
        n_numbers = len(terms) + 1 + bool(len(terms))  # the points, the intercept and the slope
        self.n_nodes_ = int(Dictionary.n_nodes(dictionary, terms).sum()) + n_numbers

    def _condition(self, graph: Graph, dictionary: Dictionary, term: np.ndarray) -> int:
        """Add one of the card's conditions to `graph`, and return its position."""
        j = int(dictionary.functions["feature"][term[0]])
        feature = dictionary.features[j]
        tokens = dictionary.tokens(term)
        is_boolean = self._schema.columns[feature.column].kind == "boolean"
        if len(tokens) == 1 and isinstance(feature, Number) and not is_boolean:
            # Training had only 0 and 1 here, but a new row may hold any number, so test x > 0.
            tokens += [("exact", 0.0), ("greater", 0)]
        return graph.tree(tokens, {j: feature.node(graph)})
