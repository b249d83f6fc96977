"""External validation: score a saved model on a new table, and measure that table's drift."""

import html
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from symclass.errors import TableError, option
from symclass.model.model import Model, sized_values
from symclass.tables import drift
from symclass.tables.checks import leak_notes
from symclass.tables.dataset import Dataset
from symclass.tables.io import RawTable
from symclass.tables.labels import class_position
from symclass.tables.loading import load_new_rows
from symclass.tables.notes import Note, note
from symclass.validation import wording
from symclass.validation.intervals import Estimate, proportion_estimate
from symclass.validation.scores import Validation, monitored_score, n_events, predictions_for

SCORE = "(the score)"  # the name of the model's prediction in the table of drift
_ADVISED_EVENTS = 100  # the usual minimum for an external validation
_MIN_AUC_DECLINE = 0.02  # A smaller decline is not reported, even if it is significant.


@dataclass(repr=False)
class Evaluation:
    """The result of `evaluate`. Printing it gives the same summary as the command."""

    model: Model
    is_of_formula: bool  # whether the predictions are the formula's
    table: Dataset  # all the new rows. A row without a label has the encoded label -1.
    probabilities: np.ndarray  # (rows, classes)
    validation: Validation | None = None  # of the labelled rows, if they hold two or more classes
    other: Validation | None = None  # of the model that this one is compared with
    folder: Path | None = None  # where the report was saved
    # These are set only by `update`:
    refit: str | None = None  # what was refitted
    changes: pd.DataFrame | None = None  # each changed number, before and after
    update_notes: list[Note] = field(default_factory=list)

    @property
    def scores(self) -> dict[str, Estimate]:
        """The same scores as `Result.scores`, and calibration_slope. Empty without labels."""
        return wording.shown_scores(self.validation) if self.validation else {}

    @property
    def _development(self) -> dict[str, Any]:
        role = "formula" if self.is_of_formula and self.model.black_box else "model"
        return self.model.development.get(role, {})

    @property
    def development_scores(self) -> dict[str, Estimate]:
        """The scores from when the model was developed. Empty if it was saved before 0.3.0."""
        return {
            name: Estimate(value, -np.inf if low is None else low, np.inf if high is None else high)
            for name, (value, low, high) in self._development.get("scores", {}).items()
        }

    @property
    def subgroups(self) -> pd.DataFrame | None:
        """If `by` was given, the scores for each value of that column."""
        return self.validation.subgroups if self.validation else None

    @property
    def comparison(self) -> dict[str, Estimate] | None:
        """If `against` was given, this model's auc, log_loss and brier minus the other model's."""
        return self.validation.minus(self.other) if self.validation and self.other else None

    @cached_property
    def drift(self) -> pd.DataFrame:
        """How far the predictions and each `column` have shifted from the training rows.

        `psi` is the population stability index, and `has_drifted` marks a major shift. `training`
        and `now` describe the category or range that has changed most.
        """
        lines: list[Any] = []
        development = self._development
        if development.get("proportions"):
            before, scores = development["proportions"], monitored_score(self.probabilities)
            psi = drift.psi(np.array(before), drift.bin_counts(development["edges"], scores))
            has_drifted = drift.is_drift(psi, len(before), len(scores), development["rows"])
            lines.append((SCORE, psi, has_drifted, "", ""))
        profiles, values = self.model.schema.profiles, self.table.values
        for column in self.table.columns:
            name = column.name
            if name in values and name in profiles:
                lines.append((name, *drift.shift_of(column, profiles[name], values[name])))
        return pd.DataFrame(lines, columns=["column", "psi", "has_drifted", "training", "now"])

    @cached_property
    def totals(self) -> pd.DataFrame | None:
        """For a points card, each `total` with its predicted `probability`.

        Each also has its numbers of `rows` and `events`, and the `observed` event rate.
        """
        card, validation = self.model.card, self.validation
        if card is None or validation is None or not self.is_of_formula:
            return None
        totals = card.points(sized_values(self.table))[validation.positions]
        lines = []
        for total, probability in zip(card.totals, card.probabilities, strict=True):
            is_event = validation.rows.y_true[totals == total] == card.positive
            if len(is_event):
                rate = proportion_estimate(is_event, validation.design.subset(totals == total))
                lines.append((total, probability, len(is_event), is_event.sum(), rate))
        return pd.DataFrame(lines, columns=["total", "probability", "rows", "events", "observed"])

    @cached_property
    def notes(self) -> list[Note]:
        """Warnings about the model's performance on this table, then notes on how it was read."""
        notes, validation = list(self.update_notes), self.validation
        if validation:
            notes += validation.notes
            before, now = self.development_scores.get("auc"), self.scores["auc"]
            if before and before.has_interval and now.has_interval and not self.refit:
                margin = np.hypot(before.value - before.low, now.high - now.value)
                if before.value - now.value > max(margin, _MIN_AUC_DECLINE):
                    notes.append(note("lower_auc", now=now.value, before=before.value))
            count = n_events(validation.rows.y_true)
            if count < _ADVISED_EVENTS:
                notes.append(note("few_scored_events", count=count, advised=_ADVISED_EVENTS))
            notes += leak_notes(self.table, validation.positions)
        elif (self.table.y >= 0).any():
            notes.append(note("one_class_labelled"))
        drifted_score = self.drift.query("column == @SCORE and has_drifted")
        if len(drifted_score):
            notes.append(note("score_drift", psi=drifted_score.psi.iloc[0]))
        if self.drift.psi.isna().any() or not self._development:
            notes.append(note("no_development_record"))
        return notes + self.table.notes

    @property
    def subject(self) -> str:
        """What made the predictions, such as "the formula" or "the model (XGBoost)"."""
        if self.is_of_formula:
            return "the points card" if self.model.card else "the formula"
        return f"the model ({self.model.classifier})"

    def conclusions(self) -> list[str]:
        """The sentences that follow the scores in the summary and in the report."""
        model, validation, sentences = self.model, self.validation, []
        if validation and self.other:
            names = ("updated", "old") if self.refit else ("evaluated", "other")
            subject, other = (f"the {name} model" for name in names)
            sentences.append(wording.comparison(subject, validation, other, self.other))
        if validation and self.totals is not None:
            gini = 2 * validation.scores["auc"].value - 1
            sentences.append(
                f"The Gini coefficient is {gini:.3f}, and the Kolmogorov-Smirnov statistic (KS) "
                f"is {validation.ks:.3f}."
            )
        if len(model.classes) == 2 and not validation:
            positive = 1 if model.decision.positive is None else model.decision.positive
            mean = np.average(self.probabilities[:, positive], weights=self.table.weights)
            label = model.classes[positive]
            sentences.append(f"The mean predicted probability of {label!r} is {mean:.3f}.")
        if self.drift.psi.notna().any():
            largest = self.drift.loc[self.drift.psi.idxmax()]
            name = "the predictions" if largest.column == SCORE else repr(largest.column)
            sentences.append(
                f"The largest shift from the training rows is in {name}, with a population "
                f"stability index of {largest.psi:.2f}. An index below 0.1 is usually called "
                f"stable, and one above {drift.LARGE_PSI} a major shift."
            )
        if model.black_box and model.formula:
            advice = "the full model instead, leave out"
            if not self.is_of_formula:
                advice = "its formula instead, give evaluate"
            sentences.append(f"To score {advice} the option {wording.formula_option()}.")
        return sentences

    def methods_paragraph(self) -> str:
        """A description of the evaluation, for the methods section of a paper."""
        text = (
            f"A previously developed model of {self.model.target!r} was applied to "
            f"{self.table.n_rows:,} new rows, using {wording.SOFTWARE}. Missing values were "
            "imputed as in development. "
        )
        if self.refit:
            text += (
                f"The model was updated by refitting its {self.refit}, with its terms unchanged. "
                "The update was scored by cross-validation within the new rows. "
            )
        if self.validation:
            text += wording.interval_methods(self.validation) + " "
        return text + "Drift from the training rows was measured by the population stability index."

    def __repr__(self) -> str:
        if self.validation:
            count = f"{len(self.validation.positions):,}"
            heading = f"Scores of {self.subject} on {count} rows:"
            if self.refit:
                heading = (
                    f"Scores of {self.subject} after the update, on {count} cross-validated rows:"
                )
            lines = [heading, *wording.score_lines(self.validation, self.development_scores)]
        else:
            lines = [
                f"Predictions of {self.subject} for {self.table.n_rows:,} rows, without scores."
            ]
        lines += ["", *self.conclusions()]
        if self.changes is not None:
            lines += ["", self.changes.to_string(index=False, float_format="{:.4g}".format)]
        lines += wording.subgroup_lines(self.validation)
        return "\n".join(lines + wording.note_lines(self.notes))

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(repr(self))}</pre>"


def evaluate_model(
    model: Model,
    raw: RawTable,
    formula: bool = False,
    against: Model | None = None,
    **roles: str | None,
) -> Evaluation:
    """Evaluate a model on a new table. The arguments are those of `symclass.evaluate`.

    `roles` holds the names of the columns `by`, `group` and `weight`.
    """
    is_of_formula = formula or model.black_box is None
    needed = model.needed_columns(is_of_formula)
    table = load_new_rows(raw, model.schema, model.classes, needed, **roles)
    probabilities = model.probabilities(table, formula)
    evaluation = Evaluation(model, is_of_formula, table, probabilities)

    labelled = np.flatnonzero(table.y >= 0)
    if len(np.unique(table.y[labelled])) >= 2:
        rows = predictions_for(table, labelled, probabilities[labelled], model.decision)
        evaluation.validation = Validation(
            rows, table, labelled, model.decision, model.is_calibrated
        )
    if against is None:
        return evaluation

    if evaluation.validation is None:
        raise TableError(f"{option('against')} needs labels of two classes in {model.target!r}.")
    if len(against.classes) != len(model.classes):
        raise TableError(
            f"The two models predict different classes: {model.classes} and {against.classes}."
        )
    # The other model reads the table with its own schema, and may order the classes differently.
    order = [class_position(against.classes, label) for label in model.classes]
    by_formula = (formula and against.formula is not None) or against.black_box is None
    probabilities = against.probabilities(against.read_rows(raw, by_formula), by_formula)
    probabilities = probabilities[raw.cells.index.get_indexer(table.lines)[labelled]]
    predicted = np.argsort(order)[against.decision.apply(probabilities)]
    rows = rows._replace(predicted=predicted, probabilities=probabilities[:, order])
    evaluation.other = replace(evaluation.validation, rows=rows)
    return evaluation
