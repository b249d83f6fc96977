"""The self-contained page of `symclass select`."""

from typing import Any

import numpy as np

from symclass import __version__
from symclass.reporting.figures import selection as figures
from symclass.reporting.scorecard import scorecard_html
from symclass.reporting.templating import template
from symclass.reporting.words import count, estimate, listing, number
from symclass.search.metrics import Predictions
from symclass.selection.options import BASELINE, METRICS
from symclass.selection.result import verdicts
from symclass.selection.result.scores import Design, Estimate, all_scores
from symclass.selection.result.summary import Selection
from symclass.selection.result.support import supported_columns
from symclass.tables.cells import Column
from symclass.tables.cells.typed import gaps, in_set
from symclass.tables.columns import described, inner_range, shown
from symclass.tables.errors import CellNote
from symclass.tables.labelled import LabelledTable

_SCORES = {
    "auc": ("AUC", "higher"),
    "log_loss": ("Log loss", "lower"),
    "brier": ("Brier score", "lower"),
    "balanced_accuracy": ("Balanced accuracy", "higher"),
    "accuracy": ("Accuracy", "higher"),
}


def selection_page(selection: Selection) -> str:
    filters: dict[str, Any] = {
        "count": count,
        "number": number,
        "settings": _settings,
        "interval": _interval,
    }
    page = template("selection.html.j2", colour=figures.colour, **filters)
    table, problem = selection.table, selection.problem
    confusion = np.zeros((len(table.classes),) * 2, dtype=int)  # (true, predicted)
    np.add.at(confusion, (selection.truth, selection.winner.predicted), 1)
    return page.render(
        title=f"Predicting {table.target}",
        selection=selection,
        table=table,
        problem=problem,
        verdicts=verdicts,
        metric=METRICS[problem.options.metric],
        score_names=_SCORES,
        scores=_score_columns(selection),
        guess=_guess_scores(selection),
        scorecard=_scorecard(selection),
        calibration=figures.calibration_image(selection),
        most_panels=figures.MOST_PANELS,
        class_rows=np.bincount(table.codes[table.train_rows]),
        confusion=confusion,
        history=figures.history_image(selection),
        notes=_notes(table),
        columns=[_column_row(table, column) for column in table.columns],
        version=__version__,
    )


def _settings(params: dict[str, Any]) -> str:
    texts = {name: f"{v:.3g}" if isinstance(v, float) else v for name, v in params.items()}
    return ", ".join(f"{name}={value}" for name, value in texts.items())


def _interval(score: Estimate | None, spec: str = ".3f") -> str:
    if score is None or not score.has_interval:
        return "" if score is None else f"{number(score.value, spec)} (no interval)"
    return estimate(*score, spec)


def _score_columns(selection: Selection) -> list[tuple[str, str, dict[str, Estimate]]]:
    """Each finalist's name, its role, and its scores."""
    columns: dict[str, tuple[str, str, dict[str, Estimate]]] = {}
    for role, finalist, scores in [
        ("the winner", selection.winner, selection.scores),
        ("the best formula", selection.formula, selection.formula_scores),
        ("the baseline", selection.baseline, selection.baseline_scores),
    ]:
        if finalist and scores:
            columns.setdefault(name := finalist.trial.classifier, (name, role, scores))
    return list(columns.values())


def _guess_scores(selection: Selection) -> dict[str, Estimate]:
    """Those of giving every row the training rows' shares, and their commonest class."""
    counts = np.bincount(selection.table.codes[selection.problem.outer.train])
    risks = np.tile(counts / counts.sum(), (len(selection.truth), 1))
    return all_scores(Predictions(selection.truth, risks.argmax(axis=1), risks), Design())


def _scorecard(selection: Selection) -> str:
    formula, finalist, table = selection.model.formula, selection.formula, selection.table
    if formula is None or finalist is None:
        return ""
    rows = table.train_rows
    codes, balanced = table.codes[rows], selection.problem.options.class_weight
    return scorecard_html(
        formula,
        table.columns,
        table.columns_of(rows),
        codes,
        positive=selection.problem.positive,
        refits=list(filter(None, finalist.candidate.formulas)),
        supported=supported_columns(selection.problem, finalist),
        path=finalist.sizes,
        n_nodes=finalist.n_nodes,
        groups=None if table.groups is None else table.groups[rows],
        weights=len(codes) / (len(table.classes) * np.bincount(codes)[codes]) if balanced else None,
        searched=finalist.trial.classifier != BASELINE,
    )


def _notes(table: LabelledTable) -> list[str]:
    """The page may be handed on, so it only says which columns have notes that quote cells."""
    quoting = [note for note in table.notes if isinstance(note, CellNote)]
    names = [name for name in table.header if any(f"olumn {name!r}" in note for note in quoting)]
    about = f", on {listing(names)}" if names else ""
    withheld = f"Notes that quote cells were printed, and are not kept here: {len(quoting)}{about}."
    return [note for note in table.notes if note not in quoting] + [withheld] * bool(quoting)


def _column_row(table: LabelledTable, column: Column) -> tuple[str, str, int, str]:
    """The name, what the column was read as, its number of gaps, and what it holds."""
    values = table.values[column.name][table.train_rows]
    filled = values[~gaps(values)]
    if column.kind == "category":
        rare = len(filled) > in_set(filled, column.categories).sum()
        holds = listing([*column.categories, *["rare ones"] * int(rare)])
    elif column.kind == "boolean":
        holds = f"{filled.mean():.0%} {shown(column, True)}"
    else:
        holds = "mostly " + " to ".join(shown(column, end) for end in inner_range(column, filled))
    if column.gap_words:
        holds += f"; some gaps are written {listing(column.gap_words)}"
    return column.name, described(column), len(values) - len(filled), holds
