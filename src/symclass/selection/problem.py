"""What the options mean for one table: its splits, metric, decision rule and constraints."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from symclass.errors import TableError, option
from symclass.formulas.decision import Decision
from symclass.search import metrics
from symclass.search.evaluation import FoldScorer
from symclass.search.metrics import Metric, Predictions
from symclass.search.splits import Split, ValidationPlan, table_splits
from symclass.selection.options import Options
from symclass.tables.dataset import Dataset, Fold
from symclass.tables.labels import class_position
from symclass.tables.parsers.text import category_key, tidy
from symclass.validation.scores import Validation, predictions_for

_N_FOLDS, _N_FOLDS_BESIDE_HOLDOUT = 5, 3
# By default a hold-out is used only if the table has this many rows, and the hold-out has this many
# rows or groups of each class. The 95% interval of its AUC is then about ±0.03.
_MIN_ROWS_FOR_HOLDOUT, _MIN_HOLDOUT_UNITS = 10_000, 100
# Pairs of labels, as `category_key` writes them, whose second is plainly the positive class.
_NEGATIVE_AND_POSITIVE = [("0", "1"), ("-1", "1"), ("false", "true"), ("no", "yes"), ("n", "y")]


@dataclass(frozen=True)
class Problem:
    """A table together with everything that defines a good model of it.

    Classes are encoded as their positions in `table.classes`.
    """

    table: Dataset
    options: Options
    plan: ValidationPlan
    positive: int | None  # the event of interest, if there are two classes
    # For each constrained column: 1 if it may only favour the second class (or the highest of
    # ordered classes), and -1 if it may only favour the first.
    monotonic: dict[str, int]
    included: list[str]  # the columns that a formula must use
    order: list[int]  # three or more ordered classes from the lowest, or else empty

    def decision(self, rows: np.ndarray) -> Decision:
        """Return the decision rule for a model that is fitted on these rows."""
        options = self.options
        if options.decision_threshold is not None:
            return Decision(positive=self.positive, threshold=float(options.decision_threshold))
        # Ordered classes keep the model's own cut points unless balanced accuracy was asked for.
        is_ordinal = self.order and options.metric != "balanced_accuracy"
        if options.class_weight or options.metric == "accuracy" or is_ordinal:
            return Decision(positive=self.positive)
        totals = np.bincount(self.table.y[rows], self.table.weights_of(rows))
        return Decision(tuple((totals / totals.sum()).tolist()), self.positive)

    @cached_property
    def scored_decision(self) -> Decision:
        """The decision rule behind all scores. It has not seen the hold-out."""
        return self.decision(self.plan.train)

    def predictions(self, rows: np.ndarray, probabilities: np.ndarray) -> Predictions:
        """Return the predictions for some rows of the table, given their probabilities."""
        return predictions_for(self.table, rows, probabilities, self.scored_decision)

    def with_probabilities(self, rows: Predictions, probabilities: np.ndarray) -> Predictions:
        """Return the same rows with other probabilities, and the labels that follow from them."""
        predicted = self.scored_decision.apply(probabilities)
        return rows._replace(predicted=predicted, probabilities=probabilities)

    def validation(self, rows: Predictions) -> Validation:
        """Return the validation of predictions for the plan's `scored_rows`."""
        is_calibrated = not self.options.class_weight
        positions = self.plan.scored_rows
        return Validation(rows, self.table, positions, self.scored_decision, is_calibrated)

    @property
    def fit_weights(self) -> np.ndarray | None:
        """The training rows' sampling weights times any class weights, with a mean of 1."""
        rows = self.table.train_rows
        y, weights = self.table.y[rows], self.table.weights_of(rows)
        if not self.options.class_weight:
            return weights
        balanced = (1 if weights is None else weights) / np.bincount(y, weights)[y]
        return balanced / balanced.mean()

    @property
    def d2(self) -> Metric:
        """D² of the log loss, with any class weights."""
        return metrics.balanced_d2_log_loss if self.options.class_weight else metrics.d2_log_loss

    @property
    def metric(self) -> Metric:
        """The metric that the search maximises."""
        name = self.options.metric
        return self.d2 if name == "log_loss" else getattr(metrics, name)

    @property
    def scorer(self) -> FoldScorer:
        """What fits and scores an estimator on a fold."""
        classes = np.arange(len(self.table.classes))
        return FoldScorer(self.metric, self.scored_decision.apply, classes)

    @cached_property
    def encoded_folds(self) -> list[Fold]:
        """The plan's folds as numeric matrices. They are large, so a search clears this list."""
        return [self.table.fold(*split) for split in self.plan.folds]


def new_problem(table: Dataset, options: Options) -> Problem:
    """Apply the options to a table. Raises TableError if they do not suit it."""
    monotonic = _monotonic_constraints(table, options)
    order = _class_order(table, options)
    included = table.predictor_names(options.include)
    if options.points and len(included) > options.points:
        raise TableError(
            f"{option('points')} {options.points} limits the card to that many conditions, so it "
            f"cannot include {len(included)} columns. Raise the limit, or include fewer columns."
        )
    if len(table.classes) == 2:
        positive = _positive_class(table, options, order, bool(monotonic))
        order = []
        if positive == 0:
            monotonic = {name: -sign for name, sign in monotonic.items()}
    else:
        positive = None
        count = f"needs two classes, and {table.schema.target!r} has {len(table.classes)}."
        for name in ("positive", "threshold", "costs", "points"):
            if getattr(options, name) is not None:
                raise TableError(f"{option(name)} {count}")
        if monotonic and not order:
            raise TableError(f"Without {option('ordered')}, a monotonic constraint {count}")
    plan = options.plan if isinstance(options.plan, ValidationPlan) else _new_plan(table, options)
    untrained = np.setdiff1d(table.y, table.y[plan.train])
    if len(untrained):
        raise TableError(
            f"Every row of class {table.classes[untrained[0]]!r} is held out, so no model could "
            f"learn it; set {option('plan')} to folds."
        )
    return Problem(table, options, plan, positive, monotonic, included, order)


def _new_plan(table: Dataset, options: Options) -> ValidationPlan:
    splits = table_splits(table, options.seed)
    outer = Split(table.train_rows, table.test_rows)
    if table.n_test:
        test_classes = np.unique(table.y[outer.test])
        if len(test_classes) < 2:
            raise TableError(
                f"Every row of the test table is of class {table.classes[test_classes[0]]!r}, and "
                "scoring needs two classes."
            )
    elif options.plan == "holdout":
        outer = splits.holdout()
    elif options.plan is None and table.n_rows >= _MIN_ROWS_FOR_HOLDOUT:
        holdout = splits.holdout()
        if _is_large_enough(table, holdout):
            outer = holdout
    folds = splits.folds(outer.train, _N_FOLDS_BESIDE_HOLDOUT if len(outer.test) else _N_FOLDS)
    if len({k for fold in folds for k in np.unique(table.y[fold.test])}) < 2:
        name = table.dependence and table.dependence.column
        how = "copies of a row stay together" if name is None else f"they are split by {name!r}"
        raise TableError(
            f"The rows cannot be cross-validated if {how}: too few "
            f"{'groups' if table.times is None else 'times'} hold each class. To split rows at "
            f"random instead, give {option('independent')}."
        )
    return ValidationPlan(outer.train, folds, outer.test)


def _is_large_enough(table: Dataset, holdout: Split) -> bool:
    """Return whether a hold-out gives precise scores. Of many classes, half may fall short."""
    n_classes = len(table.classes)
    units = holdout.test if table.groups is None else table.groups[holdout.test]
    class_of_unit = np.unique(np.column_stack([table.y[holdout.test], units]), axis=0)[:, 0]
    median = np.quantile(np.bincount(class_of_unit, minlength=n_classes), 0.5, method="lower")
    trains_on_all = len(np.unique(table.y[holdout.train])) == n_classes
    return trains_on_all and bool(median >= _MIN_HOLDOUT_UNITS)


def _class_order(table: Dataset, options: Options) -> list[int]:
    """Return the classes from the lowest, as `ordered` or an ordered Categorical gives them."""
    if not options.ordered:
        can_be_ordinal = any(entry.in_select.sums for entry in options.classifiers)
        order = [class_position(table.classes, label) for label in table.class_order]
        return list(dict.fromkeys(order)) if can_be_ordinal and len(table.classes) > 2 else []
    known = {tidy(label) for label in table.classes}
    order = [
        class_position(table.classes, label)
        for item in options.ordered
        # An item is split at commas unless it is a label itself.
        for label in ([item] if tidy(item) in known else str(item).split(","))
    ]
    if sorted(order) != list(range(len(table.classes))):
        raise TableError(
            f"{option('ordered')} must name each class once, from the lowest: "
            f"{', '.join(map(repr, table.classes))}."
        )
    return order


def _positive_class(table: Dataset, options: Options, order: list[int], is_monotonic: bool) -> int:
    """Return which of two classes is the event of interest."""
    if options.positive is not None:
        return class_position(table.classes, options.positive)
    if order:
        return order[1]
    labels = [category_key(label) for label in table.classes]
    for negative, positive in _NEGATIVE_AND_POSITIVE:
        if set(labels) == {negative, positive}:
            return labels.index(positive)
    if table.class_order:
        return class_position(table.classes, table.class_order[-1])
    # A wrong guess would reverse the meaning of these options.
    if is_monotonic or options.decision_threshold is not None:
        raise TableError(
            f"A threshold, costs or a monotonic constraint needs {option('positive')}, to say "
            f"whether it refers to {' or '.join(map(repr, table.classes))}."
        )
    first, second = np.bincount(table.y[table.train_rows], table.weights_of(table.train_rows))
    return int(second <= first)  # The rarer class is usually the event.


def _monotonic_constraints(table: Dataset, options: Options) -> dict[str, int]:
    """Return 1 for each column that may only favour the positive class, and -1 for the reverse."""
    increasing = table.predictor_names(options.increasing)
    decreasing = table.predictor_names(options.decreasing)
    for name in increasing + decreasing:
        column = table.schema.by_name[name]
        if name in increasing and name in decreasing:
            raise TableError(f"Column {name!r} cannot be both increasing and decreasing.")
        if column.kind == "category" and not column.ordered:
            raise TableError(
                f"Column {name!r} holds categories with no order, so it cannot be increasing or "
                "decreasing. Make it an ordered Categorical to give them one."
            )
    return dict.fromkeys(increasing, 1) | dict.fromkeys(decreasing, -1)
