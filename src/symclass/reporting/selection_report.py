"""The report of `select`: the formula, the search, and how each column was read.

The text and captions are in templates/selection.html.j2, and model_report.py adds the scores.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from symclass.registry import REGISTRY
from symclass.reporting.effects_table import EffectsTable
from symclass.reporting.model_report import COLOURS, WIDTH, report_files
from symclass.reporting.style import INK, canvas, log_axis
from symclass.reporting.words import capital, listing
from symclass.search import metrics
from symclass.search.trials import Trial
from symclass.selection.choice import FORMULA_GAIN, MODEL_GAIN, Form
from symclass.selection.diagnostics import helpful_columns
from symclass.selection.options import BASELINE, METRICS
from symclass.selection.result import Result
from symclass.tables.dataset import Dataset
from symclass.tables.display import described, inner_range, shown, title_of
from symclass.tables.parsers import Column
from symclass.tables.parsers.arrays import in_set, missing_mask
from symclass.tables.spellings import MIN_ROWS
from symclass.validation import wording

_MAX_LISTED_COLUMNS = 200
_MIN_TRIALS_DRAWN = 10  # A chart of fewer trials shows no more than the table of classifiers does.


def selection_report(result: Result) -> dict[str, str]:
    """Return the text of each of the report's files, by name."""
    model, problem, table = result.model, result.problem, result.table
    models = {"The model": result.validation} if model.black_box else {}
    figures: dict[str, Callable[[], Figure]] = {}
    tables = {"leaderboard": result.leaderboard}
    effects_table = ""
    candidate = result.choice.formula
    if candidate:
        role = "formula" if model.black_box else "model"
        models["The points card" if model.card else "The formula"] = result.validations[role]
        tables |= {"front": result.front, "stability": result.stability}
    if candidate and not model.card:
        if len(result.front) > 1:
            figures["front"] = partial(_front_figure, result)
        rows = table.train_rows
        effects_table = EffectsTable(
            model.additive,
            table.columns,
            table.columns_of(rows),
            table.y[rows],
            positive=problem.positive,
            refits=[formula for formula in candidate.formulas if formula],
            helpful=helpful_columns(problem, model.additive, candidate),
            groups=table.groups_of(rows),
            weights=problem.fit_weights,
            searched=candidate.name != BASELINE,
        ).html()

    other_scores = {}
    if "baseline" in result.validations and model.classifier != BASELINE:
        other_scores["Logistic regression"] = wording.shown_scores(result.validations["baseline"])
    metric = METRICS[problem.options.metric]
    if len(result.trials) >= _MIN_TRIALS_DRAWN:
        figures["history"] = partial(_history_figure, result.trials, capital(metric))
    return report_files(
        "selection.html.j2",
        result,
        model,
        models,
        other_scores,
        figures,
        tables,
        problem=problem,
        metric=metric,
        baseline=BASELINE,
        colour=_colour,
        methods=_methods_paragraph(result),
        effects_table=effects_table,
        columns=[_column_summary(table, column) for column in _listed_columns(result)],
    )


def _colour(classifier: str) -> str:
    return REGISTRY[classifier].colour or INK


def _front_figure(result: Result) -> Figure:
    """Draw the formulas' cross-validated scores against their size, with a line for the model."""
    front = result.front
    chosen = front[front.nodes == getattr(result.formula, "n_nodes", None)]
    figure, grid = canvas(4.6, rows=2, width=WIDTH + 1, sharex=True)
    for axes, key in zip(grid.flat, ("auc", "log_loss"), strict=True):
        axes.plot(front.nodes, front[key], "o-", color=COLOURS[1], ms=4, label="Formulas")
        axes.plot(
            chosen.nodes, chosen[key], "o", ms=11, mfc="none", color=INK, label="Chosen formula"
        )
        if result.model.black_box:
            score = getattr(metrics, key)(result.in_the_folds).value
            axes.axhline(score, color=COLOURS[0], label="The model")
        axes.set_ylabel(wording.SCORE_NAMES[key])
        axes.grid(axis="y")
    axes.set_xlabel("Size of the formula (nodes)")
    log_axis(axes, front.nodes)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=3)
    return figure


def _history_figure(trials: list[Trial], metric: str) -> Figure:
    """Draw every trial's score in order, coloured by classifier."""
    scored = pd.DataFrame(trials).dropna(subset="score")
    # A few wild probabilities can put a score so far below 0 that it would flatten all the others.
    # Such a score is drawn as a triangle at the bottom.
    lowest = min(scored.score.max() - 0.2, -0.1)
    scored = scored.assign(x=scored.trial + 1, y=scored.score.clip(lowest))
    figure, ((axes,),) = canvas(3.2, width=7)
    for name, points in scored.groupby("classifier", sort=False):
        style = {"s": 30, "color": _colour(name), "zorder": 3}
        axes.scatter("x", "y", data=points[points.y > lowest], label=name, **style)
        axes.scatter("x", "y", data=points[points.y == lowest], label="", marker="v", **style)
    axes.set(xlabel="Trial", ylabel=metric)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
    axes.grid(axis="y")
    figure.legend(loc="outside right upper")
    return figure


def _listed_columns(result: Result) -> list[Column]:
    """Return all the predictors, or for a very wide table the first few and the formula's."""
    columns, formula = result.table.columns, result.model.formula
    if len(columns) <= _MAX_LISTED_COLUMNS:
        return columns
    used = formula.used_columns()[:_MAX_LISTED_COLUMNS] if formula else []
    return [columns[j] for j in sorted({*range(20), *used})]


def _column_summary(table: Dataset, column: Column) -> tuple[str, str, str, Any, str]:
    """Return a predictor's name, title, type, number of missing values, and typical values."""
    values = table.values[column.name][table.train_rows]
    is_missing = missing_mask(values)
    present = values[~is_missing]
    if column.kind == "category":
        names = [shown(column, name) for name in column.categories]
        if not in_set(present, column.categories).all():
            names.append("rarer values")
        details = listing(names)
    elif column.kind == "boolean":
        details = f"{present.mean():.0%} {shown(column, True)}"
    else:
        rows = table.train_rows[~is_missing & ~np.isin(values, column.codes)]
        details = "too few values to show a range"
        if len(rows) >= MIN_ROWS:
            low, high = inner_range(column, values[rows], groups=table.groups_of(rows))
            details = f"mostly {shown(column, low)} to {shown(column, high)}"
    if column.missing:
        details += f"; missing values are written {_listed_values(column.missing)}"
    if column.codes:
        details += f"; {_listed_values(column.codes)} may mean unknown"
    title = f"{column.name}: {title_of(column)}" if column.label else column.name
    return column.name, title, described(column), is_missing.sum(), details


def _listed_values(values: Any) -> str:
    return listing(value if isinstance(value, str) else f"{value:.15g}" for value in values)


def _methods_paragraph(result: Result) -> str:
    """Return how the model was developed and validated, as a paper's methods would say it."""
    table, options, plan = result.table, result.problem.options, result.problem.plan
    splitting = "stratified by class"
    if table.dependence:
        column = table.dependence.column
        if table.times is not None:
            splitting = f"in which earlier rows by {column!r} predicted later ones"
        elif column:
            splitting = f"in which rows with the same {column!r} were kept together"
        else:
            splitting = "in which copies of a row were kept together"
    names = ", ".join(result.leaderboard.dropna(subset="score").classifier)
    text = (
        f"A model of {table.schema.target!r} was developed on {len(table.train_rows):,} rows with "
        f"{len(table.columns):,} candidate predictors, using {wording.SOFTWARE} with seed "
        f"{options.seed}. The candidate classifiers ({names}) were compared by "
        f"{METRICS[options.metric]} in {len(plan.folds)}-fold cross-validation, {splitting}. "
    )
    if len(options.classifiers) > 1:
        text += (
            "Their out-of-fold probabilities were combined by greedy ensemble selection (Caruana "
            "et al. 2004). Each candidate's gain was its improvement over predicting the class "
            "proportions. The formula was the smallest sum of terms with at least "
            f"{FORMULA_GAIN:.0%} of the gain of the best one. It was used as the model if it had "
            f"at least {MODEL_GAIN:.0%} of the ensemble's gain. "
        )
    if table.n_test:
        text += f"The saved model was scored on a separate table of {table.n_test:,} rows. "
    elif plan.is_cross_validation:
        text += (
            "Each fold was predicted by the model that was selected on the other folds, so the "
            "scores include the selection step. The saved model was then fitted on all rows. "
        )
    elif all(member.form is Form.EVOLVED_TREE for member in result.choice.model):
        text += f"The saved model was scored once on {len(plan.test):,} held-out rows. "
    else:
        text += (
            f"The model was scored once on {len(plan.test):,} held-out rows, and then refitted on "
            "all rows. "
        )
    return (
        f"{text}Missing numbers were imputed by the median of the training rows, with missing "
        f"indicators. {wording.interval_methods(result.validation)}"
    )
