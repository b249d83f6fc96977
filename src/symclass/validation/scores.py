"""The validation of one model: its scores overall, at each threshold, and within subgroups."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from symclass.formulas.additive import AdditiveModel
from symclass.formulas.decision import Decision
from symclass.model.model import Model, sized_values
from symclass.search import metrics
from symclass.search.metrics import Predictions
from symclass.search.splits import N_PARTS, clusters, periods
from symclass.tables.dataset import Dataset
from symclass.tables.display import shown
from symclass.tables.drift import bins_of
from symclass.tables.notes import Note, listed, note
from symclass.validation.calibration import intercept_estimate, observed_expected, slope_estimate
from symclass.validation.intervals import (
    Design,
    Estimate,
    auc_estimate,
    balanced_accuracy_estimate,
    loss_estimate,
    margins_of_sum,
    paired_difference,
    proportion_estimate,
)

# A model is called miscalibrated if the observed/expected ratio or the calibration slope differs
# significantly from 1, and by more than this factor.
_RATIO_LIMIT, _SLOPE_LIMIT = 1.25, 1.4
_MIN_EVENTS_PER_PARAMETER = 10
_THRESHOLDS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95)
_MIN_ROWS = 5  # on each side of a threshold, or in a subgroup, for it to be scored


def predictors_of(table: Dataset, rows: np.ndarray) -> Dataset:
    """Return the predictors of some rows of a table, in the form that a `Model` takes."""
    return Dataset(table.schema, table.columns_of(rows), len(rows))


def predictions_for(
    table: Dataset, rows: np.ndarray, probabilities: np.ndarray, decision: Decision
) -> Predictions:
    """Return the predictions for some rows of a table, given their probabilities."""
    predicted = decision.apply(probabilities)
    return Predictions(table.y[rows], predicted, probabilities, weights=table.weights_of(rows))


def all_scores(
    rows: Predictions, design: Design, positive: int | None = None
) -> dict[str, Estimate]:
    """Return the AUC, log loss, Brier score, balanced accuracy and accuracy, by name.

    If one of two classes is `positive`, the observed/expected ratio and the calibration intercept
    of that class are included.
    """
    y = rows.y_true
    accuracy = proportion_estimate(y == rows.predicted, design)
    # With rare events, accuracy mostly reflects how many rows a fit flags. That depends on a
    # handful of events, so the folds say little about the saved model.
    if design.has_unstable_folds(y) and np.bincount(y, rows.normalised_weights).max() > 0.8:
        accuracy = Estimate(accuracy.value, 0.0, 1.0)
    largest_brier = 1.0 if rows.probabilities.shape[1] == 2 else 2.0
    scores = {
        "auc": auc_estimate(rows, design),
        "log_loss": loss_estimate(metrics.log_losses, rows, design, np.inf),
        "brier": loss_estimate(metrics.squared_errors, rows, design, largest_brier),
        "balanced_accuracy": balanced_accuracy_estimate(rows, design),
        "accuracy": accuracy,
    }
    if positive is not None:
        arguments = y == positive, rows.probabilities[:, positive], design
        scores["observed_expected"] = observed_expected(*arguments)
        scores["calibration_intercept"] = intercept_estimate(*arguments)
    return scores


def net_benefit(
    probabilities: np.ndarray, is_event: np.ndarray, weights: np.ndarray, thresholds: np.ndarray
) -> list[float]:
    """Return Vickers and Elkin's net benefit at each threshold. `weights` must sum to 1.

    A flagged event gains 1, and a false alarm loses the odds of the threshold.
    """
    return [
        weights @ ((probabilities >= threshold) * (is_event - threshold)) / (1 - threshold)
        for threshold in thresholds
    ]


@dataclass(frozen=True)
class Validation:
    """A model's predictions for labelled rows that it was not trained on, and their scores.

    Members that speak of events or of flagged rows are for two classes only.
    """

    rows: Predictions
    table: Dataset
    positions: np.ndarray  # of `rows` in `table`
    decision: Decision
    is_calibrated: bool = True  # False if the model was trained with balanced class weights

    @property
    def positive(self) -> int | None:
        """The encoded label of the event, or None if there are more than two classes."""
        if len(self.table.classes) > 2:
            return None
        return 1 if self.decision.positive is None else self.decision.positive

    @property
    def is_event(self) -> np.ndarray:
        """Whether each row is truly of the positive class."""
        return self.rows.y_true == self.positive

    @property
    def event_probabilities(self) -> np.ndarray:
        """Each row's predicted probability of the positive class."""
        return self.rows.probabilities[:, self.positive]

    def rates(self, k: int | None) -> tuple[float, float]:
        """Return the observed rate of class `k`, and its mean predicted probability."""
        weights = self.rows.normalised_weights
        return weights @ (self.rows.y_true == k), weights @ self.rows.probabilities[:, k]

    @cached_property
    def design(self) -> Design:
        """The rows' clusters, folds and weights."""
        numbers = clusters(self.table.dependence, self.positions)
        return Design(numbers, self.rows.folds, self.rows.weights)

    @cached_property
    def scores(self) -> dict[str, Estimate]:
        """The result of `all_scores`."""
        return all_scores(self.rows, self.design, self.positive)

    @cached_property
    def calibration_slope(self) -> Estimate | None:
        """The result of `slope_estimate`."""
        return slope_estimate(self.rows, self.design)

    @property
    def scores_with_slope(self) -> dict[str, Estimate]:
        """`scores`, together with "calibration_slope" if there is one."""
        slope = self.calibration_slope
        return self.scores | {"calibration_slope": slope} if slope else self.scores

    @cached_property
    def thresholds(self) -> pd.DataFrame | None:
        """Sensitivity, specificity and predictive values at several decision thresholds.

        The threshold of the model's decision rule is marked `chosen`.
        """
        if self.positive is None:
            return None
        flagged = {self.decision.cut: self.rows.predicted == self.positive}
        for threshold in _THRESHOLDS:
            is_above = self.event_probabilities >= threshold
            if _MIN_ROWS <= is_above.sum() <= len(is_above) - _MIN_ROWS:
                flagged.setdefault(threshold, is_above)
        return pd.DataFrame(
            {"threshold": threshold, "chosen": threshold == self.decision.cut}
            | _diagnostic_rates(flagged[threshold], self.is_event, self.design)
            for threshold in sorted(flagged)
        )

    def expected_cost(self, flagged: np.ndarray, costs: tuple[float, float]) -> Estimate:
        """Return the mean cost per row, given the costs of a missed event and of a false alarm."""
        is_mistake = flagged != self.is_event
        parts = [
            np.multiply(cost, proportion_estimate(is_mistake & among, self.design))
            for cost, among in zip(costs, (~flagged, flagged), strict=True)
            if among.any()
        ]
        value = float(np.sum(parts, axis=0)[0])
        below, above = margins_of_sum(parts).tolist()
        return Estimate(value, max(value - below, 0.0), value + above)

    @cached_property
    def subgroups(self) -> pd.DataFrame | None:
        """The scores for each value of the table's `by` column, if it has one."""
        if self.table.subgroups is None:
            return None
        return self._scores_by(self.table.subgroups.array[self.positions])

    @cached_property
    def periods(self) -> pd.DataFrame | None:
        """For a time series, the scores in each fold, or in each fifth of the scored rows."""
        dependence = self.table.dependence
        if dependence is None or dependence.role != "time":
            return None
        times, numbers = dependence.keys[self.positions], self.rows.folds
        if numbers is None:
            has_time = ~np.isnan(times)
            numbers = np.full(len(times), -1)
            numbers[has_time] = periods(times[has_time], N_PARTS)
        starts = pd.Series(times).groupby(numbers).min().drop(-1, errors="ignore")
        if len(starts) < 2:
            return None
        column = self.table.schema.by_name[str(dependence.column)]
        names = [f"{n}: from {shown(column, start, 6)}" for n, start in enumerate(starts, 1)]
        return self._scores_by(pd.Categorical.from_codes(starts.index.get_indexer(numbers), names))

    def _scores_by(self, values: pd.Categorical) -> pd.DataFrame:
        """Return a row of scores for each value. A score that cannot be computed is None."""
        lines = []
        for value in values.remove_unused_categories().categories:
            is_member = values == value
            line = {"value": value, "rows": is_member.sum()}
            if is_member.sum() >= _MIN_ROWS:
                line |= self._subgroup_scores(is_member)
            lines.append(line)
        table = pd.DataFrame(lines, dtype=object).astype({"rows": int})
        return table.where(table.notna(), None)

    def _subgroup_scores(self, is_member: np.ndarray) -> dict[str, Any]:
        """Return the scores, with intervals, of the rows where `is_member` is true."""
        rows, design = self.rows.subset(is_member), self.design.subset(is_member)
        is_series = self.table.times is not None
        # One fold holds few rows of a subgroup, so its rows are ranked across folds. That would be
        # wrong for a time series: a later fold's model knows the later event rate, which would look
        # like skill.
        if not is_series:
            rows = rows._replace(folds=None)
        # If the subgroup is itself one site or period, the intervals are for that site or period.
        if design.n_units(len(rows.y_true)) <= (3 if is_series else 1):
            design = design._replace(clusters=None)

        estimators = {
            "auc": auc_estimate,
            "calibration_slope": slope_estimate,
            "balanced_accuracy": balanced_accuracy_estimate,
        }
        scores: dict[str, Any] = {
            name: estimator(rows, design) if np.ptp(rows.y_true) else None
            for name, estimator in estimators.items()
        }
        scores["error_rate"] = proportion_estimate(rows.y_true != rows.predicted, design)
        if self.positive is not None:
            is_event = self.is_event[is_member]
            scores["observed"] = proportion_estimate(is_event, design)
            scores["mean_risk"] = rows.normalised_weights @ rows.probabilities[:, self.positive]
            scores |= _diagnostic_rates(rows.predicted == self.positive, is_event, design)
        return scores

    @cached_property
    def confusion(self) -> np.ndarray:
        """The confusion matrix of weighted counts, (true classes, predicted classes)."""
        rows, n_classes = self.rows, len(self.table.classes)
        matrix = np.zeros((n_classes, n_classes))
        np.add.at(matrix, (rows.y_true, rows.predicted), rows.normalised_weights)
        return matrix * len(rows.y_true)

    @cached_property
    def roc_curve(self) -> tuple[np.ndarray, np.ndarray]:
        """The false positive rate and the true positive rate at every threshold."""
        from sklearn.metrics import roc_curve

        return roc_curve(
            self.is_event,
            self.event_probabilities,
            sample_weight=self.rows.weights,
            drop_intermediate=False,
        )[:2]

    @property
    def ks(self) -> float:
        """The Kolmogorov-Smirnov distance between the two classes' predicted probabilities."""
        false_positive_rates, true_positive_rates = self.roc_curve
        return float(np.abs(true_positive_rates - false_positive_rates).max())

    @cached_property
    def _compared_metrics(self) -> dict[str, metrics.MetricValue]:
        log_loss = metrics.log_loss if self.is_calibrated else metrics.balanced_log_loss
        rows = self.rows
        return {"auc": metrics.auc(rows), "log_loss": log_loss(rows), "brier": metrics.brier(rows)}

    def minus(self, other: "Validation") -> dict[str, Estimate]:
        """Return this model's auc, log_loss and brier minus another model's on the same rows."""
        return {
            name: paired_difference(score, other._compared_metrics[name], self.design)
            for name, score in self._compared_metrics.items()
        }

    @cached_property
    def notes(self) -> list[Note]:
        """Warnings about poor scores, and about scores that could not be estimated well."""
        classes, balanced_accuracy = self.table.classes, self.scores["balanced_accuracy"]
        present, predicted = np.unique(self.rows.y_true), np.unique(self.rows.predicted)
        notes = self._calibration_notes()
        if len(predicted) == 1:
            notes.append(note("one_class_predicted", label=classes[predicted[0]]))
        elif balanced_accuracy.low <= 1 / len(present) and self.scores["auc"].low <= 0.5:
            notes.append(note("no_skill"))
        absent = [label for k, label in enumerate(classes) if k not in present]
        if absent:
            notes.append(note("unscored_classes", labels=listed(absent)))
        if not balanced_accuracy.has_interval:
            units = "groups" if self.table.times is None else "periods"
            units = "rows" if self.design.clusters is None else units
            notes.append(note("no_interval", units=units))
        return notes

    def _calibration_notes(self) -> list[Note]:
        """Return a warning for each way in which the probabilities are clearly miscalibrated."""
        if not self.is_calibrated:
            return [note("balanced_probabilities")]
        rows, classes, notes = self.rows, self.table.classes, []
        for k in range(len(classes)) if self.positive is None else [self.positive]:
            ratio = observed_expected(rows.y_true == k, rows.probabilities[:, k], self.design)
            if _is_far_from_one(ratio, _RATIO_LIMIT):
                observed, mean = self.rates(k)
                notes.append(
                    note("miscalibrated_mean", label=classes[k], observed=observed, predicted=mean)
                )
        slope = self.calibration_slope
        if slope and _is_far_from_one(slope, _SLOPE_LIMIT):
            direction = "extreme" if slope.value < 1 else "close to the average"
            notes.append(note("miscalibrated_slope", direction=direction, slope=slope))
        return notes


def _is_far_from_one(ratio: Estimate, limit: float) -> bool:
    return not (ratio.low <= 1 <= ratio.high or 1 / limit <= ratio.value <= limit)


def _diagnostic_rates(flagged: np.ndarray, is_event: np.ndarray, design: Design) -> dict[str, Any]:
    """Return the rates of a diagnostic test. A rate is None if its denominator is empty."""

    def rate(is_true: np.ndarray, among: np.ndarray) -> Estimate | None:
        return proportion_estimate(is_true[among], design.subset(among)) if among.any() else None

    return {
        "flagged": metrics.mean(flagged, design.weights).value,
        "sensitivity": rate(flagged, is_event),
        "specificity": rate(~flagged, ~is_event),
        "ppv": rate(is_event, flagged),
        "npv": rate(~is_event, ~flagged),
    }


def n_events(y: np.ndarray) -> int:
    """Return the number of rows outside the commonest class."""
    return len(y) - int(np.bincount(y).max())


def few_events_note(y: np.ndarray, formula: AdditiveModel) -> list[Note]:
    """Return a warning if the training labels have too few events for a formula's coefficients."""
    n_parameters = np.count_nonzero(formula.coefficients)
    if n_events(y) >= _MIN_EVENTS_PER_PARAMETER * n_parameters:
        return []
    return [note("few_events", events=n_events(y), parameters=n_parameters)]


def monitored_score(probabilities: np.ndarray) -> np.ndarray:
    """Return the one number for each row whose distribution is checked for drift.

    For two classes it is the probability of the second. For more it is the most probable class.
    """
    is_binary = probabilities.shape[1] == 2
    return probabilities[:, 1] if is_binary else probabilities.argmax(axis=1).astype(float)


def with_development_record(
    model: Model,
    rows: np.ndarray,
    validations: dict[str, Validation],
    typical_probabilities: dict[str, np.ndarray],
) -> Model:
    """Return a model together with the statistics that its saved form keeps.

    These are its validated scores, the distribution of its predictions, the means of its terms,
    and a points card's event counts. `evaluate` compares new tables with them.

    Parameters
    ----------
    model, rows : Model, ndarray
        The model, and the positions of its training rows in the validations' table.
    validations, typical_probabilities : dict
        For the "model" and for any "formula": its validation, and the probabilities (rows,
        classes) that it can be expected to give rows like the training rows.
    """
    table = validations["model"].table
    development = model.development | {"is_calibrated": validations["model"].is_calibrated}
    for role, probabilities in typical_probabilities.items():
        edges, proportions = bins_of(monitored_score(probabilities), len(probabilities))
        development[role] = {
            "rows": len(validations[role].positions),
            "scores": {
                # JSON has no infinity.
                name: [round(float(end), 6) if np.isfinite(end) else None for end in score]
                for name, score in validations[role].scores_with_slope.items()
                if np.isfinite(score.value)
            },
            "edges": edges,
            "proportions": proportions,
        }
    model = replace(model, development=dict(sorted(development.items())))
    if model.formula:
        values = sized_values(predictors_of(table, rows))
        model = replace(model, term_means=model.additive.term_means(values, table.weights_of(rows)))
    if model.card:
        scored, positive = validations["formula"].rows, model.card.positive
        counts = model.card.count_by_total(
            scored.probabilities[:, positive], scored.y_true == positive
        )
        model = replace(model, validation=counts)
    return model
