"""The self-contained page of `symclass select`."""

from typing import Any

import numpy as np

from symclass import __version__
from symclass.formulas.card import Card, as_card, percent
from symclass.formulas.export.text import card_lines, card_rule, gap_notes, symbol
from symclass.formulas.export.wording import least_total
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
from symclass.tables.labelled import LabelledTable

_MOST_COLUMNS = 200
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
    scored, confusion = selection.winner.held_out, np.zeros((len(table.classes),) * 2)
    np.add.at(confusion, (scored.truth, scored.predicted), scored.shares * len(scored.truth))
    order, formula = problem.order or range(len(table.classes)), selection.model.formula
    card = formula and as_card(formula)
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
        card=card and _card(selection, card),
        scorecard=_scorecard(selection) if not card else "",
        decision_curve=problem.options.cut and figures.decision_curve_image(selection),
        order=order,
        calibration=figures.calibration_image(selection),
        most_panels=figures.MOST_PANELS,
        class_rows=np.bincount(table.codes[table.train_rows]),
        confusion=confusion,
        history=figures.history_image(selection),
        notes=table.notes_to_hand_on(),
        columns=[_column_row(table, column) for column in _listed_columns(selection)],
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
    table, rows = selection.table, selection.problem.outer.train
    counts = np.bincount(table.codes[rows], table.weights_of(rows), len(table.classes))
    risks = np.tile(counts / counts.sum(), (len(selection.truth), 1))
    guess = Predictions(
        selection.truth, risks.argmax(axis=1), risks, None, selection.design.weights
    )
    return all_scores(guess, Design(weights=guess.weights))


def _card(selection: Selection, card: Card) -> dict[str, Any]:
    formula, model = selection.model.required_formula(), selection.model
    symbols = [symbol(column) for column in model.columns]
    return {
        "lines": card_lines(formula, card, symbols),
        "risks": list(zip(card.totals, map(percent, card.risks), strict=True)),
        "least": least_total(card, model.decision),
        "label": formula.labels[card.positive],
        "notes": [
            card_rule(formula, card, model.decision),
            *gap_notes(formula, symbols),
            *model.unit_notes(),
        ],
    }


def _scorecard(selection: Selection) -> str:
    formula, finalist, table = selection.model.formula, selection.formula, selection.table
    if formula is None or finalist is None:
        return ""
    rows = table.train_rows
    return scorecard_html(
        formula,
        table.columns,
        table.columns_of(rows),
        table.codes[rows],
        positive=selection.problem.positive,
        refits=list(filter(None, finalist.candidate.formulas)),
        supported=supported_columns(selection.problem, finalist),
        path=finalist.sizes,
        n_nodes=finalist.n_nodes,
        groups=None if table.groups is None else table.groups[rows],
        weights=selection.problem.fit_weights,
        searched=finalist.trial.classifier != BASELINE,
    )


def _listed_columns(selection: Selection) -> list[Column]:
    """Of a very wide table, the first few and the formula's."""
    columns, formula = selection.table.columns, selection.model.formula
    used = formula.used_columns()[:_MOST_COLUMNS] if formula else []
    return (
        columns
        if len(columns) <= _MOST_COLUMNS
        else [columns[j] for j in sorted({*range(20), *used})]
    )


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
