"""The result of `symclass.select`, and the summary that it prints."""

import html
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from symclass.formulas.export.text import describe
from symclass.model.model import ENSEMBLE, Model
from symclass.search import metrics
from symclass.search.trials import Trial
from symclass.selection.choice import Blend, Candidate, Choice, Chooser, ranked
from symclass.selection.diagnostics import formulas_by_size, stability_table
from symclass.selection.fits import FittedModel
from symclass.selection.options import BASELINE
from symclass.selection.problem import Problem
from symclass.selection.trials import SearchLog
from symclass.tables.dataset import Dataset
from symclass.tables.notes import Note
from symclass.validation import wording
from symclass.validation.intervals import Estimate, balanced_accuracy_difference
from symclass.validation.scores import Validation

_LEADERBOARD_METRICS = ("auc", "log_loss", "balanced_accuracy")
_MAX_FORMULA_LINES = 60  # A longer formula would push the printed scores off the screen.


@dataclass(repr=False)
class Result:
    """The result of `select`. Printing it gives the same summary as the command.

    Each score is measured on rows that the model was not trained on. It has a `value`, and the
    `low` and `high` ends of a 95% confidence interval.

    Attributes
    ----------
    model : Model
        The chosen model, which makes predictions and holds the formula.
    unseen_scores : dict or None
        If a predictor may identify subjects or time, `scores` for its unseen or later values.
    """

    model: Model
    problem: Problem
    log: SearchLog
    choice: Choice
    fold_choices: list[Choice]  # what predicted each fold, or empty if a hold-out was scored
    fitted: dict[Candidate, FittedModel]  # the final fits
    validations: dict[str, Validation]  # of the "model", and of any "formula" and "baseline"
    unseen_scores: dict[str, Estimate] | None
    result_notes: list[Note]  # on the search, the scores and saving, but not on reading the table
    folder: Path | None = None  # where `select` saved it

    @property
    def table(self) -> Dataset:
        """The table as it was read."""
        return self.problem.table

    @property
    def formula(self) -> FittedModel | None:
        """The final fit of the chosen formula, if there is one. Its size is `n_nodes`."""
        return self.fitted[self.choice.formula] if self.choice.formula else None

    @property
    def validation(self) -> Validation:
        """The model's out-of-sample predictions, from which its scores are computed."""
        return self.validations["model"]

    @property
    def trials(self) -> list[Trial]:
        """Every trial in order, except those of the logistic regression baseline."""
        return self.log.planned_trials

    @property
    def stopped(self) -> str | None:
        """Why the search ended early: "time limit", "interrupt" or "terminated". Otherwise None."""
        return self.log.stopped

    @property
    def holdout(self) -> np.ndarray:
        """The positions of the scored rows. A test table's rows come after the training rows."""
        return self.problem.plan.scored_rows

    @property
    def notes(self) -> list[Note]:
        """Notes on how the table was read, followed by notes and warnings about the result."""
        return self.table.notes + self.result_notes

    @property
    def scores(self) -> dict[str, Estimate]:
        """The model's auc, log_loss, brier, balanced_accuracy and accuracy.

        For two classes, there are also observed_expected and calibration_intercept.
        """
        return self.validation.scores

    @property
    def score(self) -> Estimate:
        """The model's balanced accuracy."""
        return self.scores["balanced_accuracy"]

    @property
    def calibration_slope(self) -> Estimate | None:
        """Ideally 1. Below 1 the probabilities are too extreme, and above 1 not extreme enough."""
        return self.validation.calibration_slope

    @property
    def baseline_scores(self) -> dict[str, Estimate] | None:
        """The `scores` of logistic regression."""
        return self.validations["baseline"].scores if "baseline" in self.validations else None

    @property
    def formula_scores(self) -> dict[str, Estimate] | None:
        """The `scores` of the formula."""
        return self.validations["formula"].scores if self.formula else None

    @property
    def formula_score(self) -> Estimate | None:
        """The formula's balanced accuracy."""
        return self.formula_scores["balanced_accuracy"] if self.formula_scores else None

    @property
    def formula_cost(self) -> Estimate | None:
        """`score` minus `formula_score`, if there is a formula and it is not the model itself."""
        if not (self.formula and self.model.black_box):
            return None
        model, formula = self.validation.rows, self.validations["formula"].rows
        return balanced_accuracy_difference(
            model.y_true, model.predicted, formula.predicted, self.validation.design
        )

    @property
    def thresholds(self) -> pd.DataFrame | None:
        """For two classes, the sensitivity, specificity and predictive values at each `threshold`.

        `chosen` marks the threshold behind `scores`. A rate is None if its denominator is empty.
        """
        return self.validation.thresholds

    @cached_property
    def costs(self) -> dict[str, Estimate] | None:
        """If `costs` was given, the mean cost per row of each way to flag rows.

        The keys are "winner" for the model, "formula", "everyone" and "no one".
        """
        costs, positive = self.problem.options.costs, self.problem.positive
        if costs is None:
            return None
        flagged = {"winner": self.validation.rows.predicted == positive}
        if self.formula:
            flagged["formula"] = self.validations["formula"].rows.predicted == positive
        flagged["everyone"] = np.ones(len(self.holdout), dtype=bool)
        flagged["no one"] = ~flagged["everyone"]
        return {name: self.validation.expected_cost(rows, costs) for name, rows in flagged.items()}

    @property
    def subgroups(self) -> pd.DataFrame | None:
        """If `by` was given, the model's scores for each value of that column."""
        return self.validation.subgroups

    @cached_property
    def front(self) -> pd.DataFrame:
        """Formulas from short to long, with their `nodes`, `auc`, `log_loss` and `formula` text.

        The scores are cross-validated, from the folds' formulas of that size. To get a shorter
        formula as the result, pass its size as `max_nodes`.
        """
        by_size = formulas_by_size(self.fitted, self.choice.formula)
        lines = [
            (nodes, auc, log_loss, describe(formula, self.table.columns, self.model.decision))
            for nodes, (auc, log_loss, formula) in sorted(by_size.items())
            if formula.used_columns() or len(by_size) == 1
        ]
        return pd.DataFrame(lines, columns=["nodes", "auc", "log_loss", "formula"])

    @cached_property
    def stability(self) -> pd.DataFrame:
        """Each `column` that any fit of the formula used, and whether it is `in_formula`.

        `frequency` is the proportion of folds whose formula uses it. `stand_ins` lists the columns
        whose rank correlation with it is 0.7 or more.
        """
        if self.choice.formula is None:
            return pd.DataFrame(columns=["column", "frequency", "in_formula", "stand_ins"])
        return stability_table(self.table, self.model.additive, self.choice.formula)

    @cached_property
    def in_the_folds(self) -> metrics.Predictions:
        """The model's out-of-fold predictions. It was chosen on them, so they are optimistic."""
        return Chooser(self.problem).predictions(self.choice.model)

    @property
    def predictions(self) -> pd.DataFrame:
        """Each row's line number, true `label`, `prediction` and out-of-sample probabilities.

        The earliest rows of a time series are only trained on, so they have no predictions.
        """
        table = self.table
        probabilities = np.full((table.n_rows, len(table.classes)), np.nan)
        probabilities[self.problem.plan.fold_rows] = self.in_the_folds.probabilities
        probabilities[self.holdout] = self.validation.rows.probabilities
        labels = np.array(list(map(str, table.classes)), dtype=object)
        predicted = labels[self.problem.scored_decision.apply(probabilities)]
        predicted[np.isnan(probabilities[:, 0])] = ""
        columns: dict[Any, Any] = {}
        if table.n_test:
            columns["table"] = ["training"] * len(table.train_rows) + ["test"] * table.n_test
        columns |= {
            table.lines.name: table.lines,
            "label": labels[table.y],
            "prediction": predicted,
        }
        for k, label in enumerate(labels):
            columns[f"probability_{label}"] = probabilities[:, k]
        return pd.DataFrame(columns)

    @cached_property
    def leaderboard(self) -> pd.DataFrame:
        """Each classifier's best trial, and the classifier's total `weight` in the model.

        `score` is the cross-validated `metric`. By default that is D², the fraction of log loss
        explained.
        """
        leaders = {leader.name: leader for leader in ranked(self.log.leaders)}
        lines = []
        for name in dict.fromkeys([*leaders, *(trial.classifier for trial in self.log.trials)]):
            seconds = [trial.seconds for trial in self.log.trials if trial.classifier == name]
            weights = [w for member, w in self.choice.model.items() if member.name == name]
            line = {
                "classifier": name,
                "trials": len(seconds),
                "weight": sum(weights),
                "seconds": sum(seconds),
                "score": np.nan,
                "n_nodes": None,
                "params": {},
            }
            if name in leaders:
                best = leaders[name].trial
                line |= {"score": best.score, "n_nodes": best.n_nodes, "params": best.params}
                for metric in _LEADERBOARD_METRICS:
                    line[metric] = getattr(metrics, metric)(leaders[name].pooled).value
            lines.append(line)
        return pd.DataFrame(lines)

    def describe_scored_rows(self) -> str:
        """A phrase for the rows that the scores are from, such as "500 cross-validated rows"."""
        table, count = self.table, f"{len(self.holdout):,}"
        group, time, weight = map(table.schema.name_of, ("group", "time", "weight"))
        kind = "cross-validated" if self.problem.plan.is_cross_validation else "held-out"
        text = f"{count} {kind} rows"
        if table.n_test:
            text = f"the test table's {count} rows"
        elif group and table.groups is not None:
            n_groups = len(np.unique(table.groups[self.holdout]))
            text += f", from {n_groups:,} values of {group!r} that were each unseen in training"
        elif time:
            text += f", each later by {time!r} than its training rows"
        weights = self.validation.rows.weights
        if weights is not None and np.ptp(weights):
            text += f", weighted by {weight!r}"
        return text

    def conclusions(self) -> list[str]:
        """The sentences that follow the scores in the summary and in the report."""
        sentences, dependence = [], self.table.possible_dependence
        if self.unseen_scores and dependence:
            values = "unseen" if dependence.role == "group" else "later"
            sentences.append(
                f"These scores hold for rows like those in the table. For {values} values of "
                f"{dependence.column!r}, the AUC is {self.unseen_scores['auc']}."
            )
        sentences += self._describe_choice()
        counts = Counter(_blend_name(choice.model) for choice in self.fold_choices)
        if counts.keys() - {_blend_name(self.choice.model)}:
            chosen = " and ".join(f"{name} in {n}" for name, n in counts.most_common())
            sentences.append(
                "To keep the scores unbiased, the model was chosen again for each fold of the "
                f"cross-validation. That gave {chosen} of the {counts.total()} folds."
            )
        if self.costs:
            cost = self.costs["winner"]
            sentences.append(
                f"The model's expected cost per row is {cost.value:,.4g} (95% interval "
                f"{cost.low:,.4g} to {cost.high:,.4g}); flagging everyone costs "
                f"{self.costs['everyone'].value:,.4g}, and flagging no one "
                f"{self.costs['no one'].value:,.4g}."
            )
            if self.formula and self.model.black_box:
                cost = self.costs["formula"]
                sentences.append(f"The formula's expected cost is {cost.value:,.4g}.")
        return sentences

    def _describe_choice(self) -> list[str]:
        """Return sentences on what the model is, and on how it compares with simpler ones."""
        model, formula, validations = self.model, self.choice.formula, self.validations
        name = model.classifier
        if name == ENSEMBLE:
            members = self.leaderboard.query("weight > 0").sort_values("weight", ascending=False)
            weights = [f"{row.classifier} {row.weight:.0%}" for row in members.itertuples()]
            name = f"an ensemble, which is a weighted average of classifiers: {', '.join(weights)}"
        kind = "points card" if model.card else "formula"
        sentences = [f"The chosen model is {name}."]
        if formula is None:
            sentences.append(
                "There is no formula, as no classifier that makes one finished a trial."
            )
        elif model.black_box:
            sentences += [
                f"The best readable alternative is a {kind}, found by {formula.name}.",
                wording.comparison(
                    f"the {kind}", validations["formula"], "the model", self.validation
                ),
                f"Predictions come from the model, unless you give predict the option "
                f"{wording.formula_option()}.",
            ]
        else:
            sentences = [f"The chosen model is a {kind}, found by {formula.name}."]

        if "baseline" in validations and (formula.name if formula else name) != BASELINE:
            subject, role = (kind, "formula") if formula else ("model", "model")
            baseline = validations["baseline"]
            sentences.append(
                wording.comparison(
                    f"the {subject}", validations[role], "logistic regression", baseline
                )
            )
        return sentences

    def __repr__(self) -> str:
        model = self.model
        # If only the baseline was tried, its trials are counted.
        n_trials = len(self.trials or self.log.trials)
        lines = [
            f"Best of {n_trials} trial{'' if n_trials == 1 else 's'}: {model.classifier}",
            f"Scores on {self.describe_scored_rows()}:",
            *wording.score_lines(self.validation, development={}),
            "",
            *self.conclusions(),
            *wording.subgroup_lines(self.validation),
        ]
        formula = model.describe().split("\n") if model.formula else []
        is_too_long = len(formula) > _MAX_FORMULA_LINES
        if is_too_long:
            lines += [
                "",
                f"The formula takes {len(formula):,} lines; see the report, or `model.describe()`.",
            ]
        elif formula:
            lines += ["", *(f"    {line}" for line in formula)]
        if model.black_box or is_too_long:  # Otherwise the printed formula ends with this rule.
            lines += ["", wording.decision_rule(model)]
        return "\n".join(lines + wording.note_lines(self.result_notes))

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(repr(self))}</pre>"


def _blend_name(blend: Blend) -> str:
    return "an ensemble" if len(blend) > 1 else next(iter(blend)).name
