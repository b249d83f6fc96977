"""Sentences about scores, which the printed summaries and the reports share."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from symclass import __version__
from symclass.errors import option
from symclass.formulas.export.wording import printable
from symclass.model.model import Model
from symclass.tables.notes import Note
from symclass.validation.intervals import Estimate
from symclass.validation.scores import Validation

SOFTWARE = f"symclass {__version__}"
# The scores in the order in which they are shown.
SCORE_NAMES = {
    "auc": "AUC",
    "observed_expected": "Observed / expected",
    "calibration_intercept": "Calibration intercept",
    "calibration_slope": "Calibration slope",
    "log_loss": "Log loss",
    "brier": "Brier score",
    "balanced_accuracy": "Balanced accuracy",
    "accuracy": "Accuracy",
}
_SUBGROUP_HEADINGS = {
    "auc": "AUC",
    "observed": "observed rate",
    "mean_risk": "mean probability",
    "sensitivity": "sensitivity",
    "specificity": "specificity",
    "error_rate": "error rate",
}


def is_command_line() -> bool:
    """Return whether the user ran the `symclass` command, as opposed to calling from Python."""
    return option("formula").startswith("-")


def formula_option() -> str:
    """Return what the user types to get the formula's predictions instead of the model's."""
    return option("formula") if is_command_line() else "formula=True"


def shown_scores(validation: Validation) -> dict[str, Estimate]:
    """Return the scores, with the calibration slope, in the order of `SCORE_NAMES`."""
    scores = validation.scores_with_slope
    return {key: scores[key] for key in SCORE_NAMES if key in scores}


def score_lines(validation: Validation, development: dict[str, Estimate]) -> list[str]:
    """Return a printed line for each score, with its value in `development` if it has one."""
    lines = []
    for key, score in shown_scores(validation).items():
        line = f"  {SCORE_NAMES[key] + ':':<23}{score}"
        if key in development:
            line += f"; in development {development[key].value:z.3f}"
        if key != "accuracy":
            lines.append(line)
    return lines


def comparison(subject: str, first: Validation, other: str, second: Validation) -> str:
    """Return a sentence on how the scores of `subject` differ from those of `other`."""
    differences = first.minus(second)
    return (
        f"Compared with {other}, {subject} has an AUC that is {_change(differences['auc'])} and a "
        f"log loss that is {_change(differences['log_loss'])}."
    )


def _change(difference: Estimate) -> str:
    value, low, high = difference
    direction = "higher"
    if value < 0:
        value, low, high, direction = -value, -high, -low, "lower"
    return f"{value:.3f} {direction} (95% interval {low:z.3f} to {high:z.3f})"


def decision_rule(model: Model) -> str:
    """Return sentences on how probabilities become a predicted class, and why."""
    decision = model.decision
    if decision.positive is not None:
        label = model.classes[decision.positive]
        rule = (
            f"A row is predicted to be {label!r} if its probability is {decision.cut:.3g} or more."
        )
        if decision.threshold is not None:
            return f"{rule} This follows the threshold or the costs that were given."
        if decision.shares:
            rule += f" That threshold is the proportion of {label!r} in the training rows."
    elif decision.shares:
        rule = (
            "Each class's probability is divided by that class's proportion of the training rows, "
            "and the class with the largest result is predicted."
        )
    else:
        rule = "The most probable class is predicted."
    if decision.shares or not model.is_calibrated:
        return f"{rule} This rule aims at balanced accuracy, in which every class counts equally."
    return f"{rule} This rule aims at the largest number of correct predictions."


def subgroup_lines(validation: Validation | None) -> list[str]:
    """Return a printed table of the scores by subgroup, or no lines if there are no subgroups."""
    if validation is None or validation.table.subgroups is None:
        return []
    table: Any = validation.subgroups
    cells = table.filter(list(_SUBGROUP_HEADINGS)).map(
        lambda cell: "" if cell is None else f"{getattr(cell, 'value', cell):.3f}"
    )
    names = [printable(str(value)) for value in table["value"]]
    cells = pd.concat([table["rows"], cells], axis=1).set_axis(names)
    heading = f"Scores by {validation.table.subgroups.name!r} (the report has their intervals):"
    return ["", heading, cells.rename(columns=_SUBGROUP_HEADINGS).to_string()]


def note_lines(notes: Sequence[Note]) -> list[str]:
    """Return a printed line for each note, after a blank line."""
    return ["", *(f"Note: {note}" for note in notes)] if notes else []


def interval_methods(validation: Validation) -> str:
    """Return the sentences of a methods paragraph that describe the scores and their intervals."""
    text = "Discrimination was measured by the AUC, and calibration by "
    if validation.positive is not None:
        text += "the ratio of observed to expected events, the calibration intercept and "
    text += "the calibration slope. The 95% confidence intervals "
    if validation.design.clusters is None:
        return text + "treat rows as independent."
    clusters = "groups" if validation.table.times is None else "periods of time"
    return text + f"use cluster-robust variances, with {clusters} as the clusters."
