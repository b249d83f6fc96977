"""The fits of a selection. They run in workers, and give the same whichever runs them."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from symclass.deadline import TimeLimitExceeded, time_limit
from symclass.formulas import Formula
from symclass.model.model import BlackBox
from symclass.registry import Entry
from symclass.search.evaluation import Fit, timed
from symclass.search.loop import Proposal
from symclass.search.metrics import Predictions
from symclass.selection.assembly import black_box_of, column_formula
from symclass.selection.problem import Problem
from symclass.tables.features import Gap
from symclass.tables.fold import Fold

_MOST_SIZES = 12


@dataclass(frozen=True)
class Shared:
    """What every worker holds."""

    problem: Problem
    folds: list[Fold]  # The problem's folds, encoded.


class FoldFit(NamedTuple):
    fit: Fit | Exception
    formula: Formula | None = None
    seconds: float = 0


class FinalFit(NamedTuple):
    formula: Formula | None  # Over the table's own columns.
    black_box: BlackBox | None
    n_nodes: int | None
    predictions: Predictions
    sizes: list[tuple[int, float]]  # Its pruned forms' nodes, and held-out log loss explained.


def warm_up(_: Shared, entries: list[Entry]) -> None:
    for entry in entries:
        entry.warm_up()


def fit_fold(shared: Shared, proposal: Proposal, number: int, seconds: float | None) -> FoldFit:
    """One fold of a trial, in at most so many seconds."""
    problem = shared.problem

    def work() -> FoldFit:
        try:
            with time_limit(seconds):
                estimator, fold = _prepared(problem, proposal, shared.folds[number])
                fit = problem.evaluation.fit(estimator, fold)
        except TimeLimitExceeded:
            raise TimeoutError("it needs more than its share of the time limit") from None
        # A fold that lacks a class has another model, which says little about this one's terms.
        whole = proposal.entry.symbolic and len(estimator.classes_) == len(problem.table.classes)
        formula = column_formula(problem.table, fold, estimator.formula_) if whole else None
        return FoldFit(fit._replace(model=None), formula)

    result, spent = timed(work)
    return (result if isinstance(result, FoldFit) else FoldFit(result))._replace(seconds=spent)


def fit_final(shared: Shared, proposal: Proposal, all_rows: bool) -> FinalFit:
    """Fit on all rows of the training table and predict those, or else predict the hold-out."""
    problem, table = shared.problem, shared.problem.table
    rows = (table.train_rows, table.train_rows) if all_rows else problem.outer
    estimator, fold = _prepared(problem, proposal, table.fold(*rows))
    fit, symbolic = problem.evaluation.fit(estimator, fold), proposal.entry.symbolic
    return FinalFit(
        column_formula(table, fold, estimator.formula_) if symbolic else None,
        None if symbolic else black_box_of(estimator, fold),
        fit.n_nodes,
        fit.predictions,
        [] if all_rows else _sizes(problem, estimator, fold),
    )


def _prepared(problem: Problem, proposal: Proposal, fold: Fold) -> tuple[Any, Fold]:
    """The unfitted estimator, and the fold in the form that it takes."""
    estimator, frames, directions = (
        proposal.build(),
        proposal.entry.takes_frames,
        problem.directions,
    )
    if directions:
        signs = [
            0 if isinstance(feature, Gap) else directions.get(fold.columns[feature.column].name, 0)
            for feature in fold.features
        ]
        estimator.set_params(monotonic_cst=directions if frames else signs)
    return estimator, fold.taken(frames)


def _sizes(problem: Problem, model: Any, fold: Fold) -> list[tuple[int, float]]:
    sizes = [step.n_nodes for step in getattr(model, "path_", [])]
    if len(sizes) > _MOST_SIZES:
        sizes = [sizes[i] for i in np.linspace(0, len(sizes) - 1, _MOST_SIZES).round().astype(int)]

    def explained(size: int) -> float:
        rows = problem.evaluation.predict(model.pruned(max(size, 1)), fold.X_test, fold.y_test)
        return problem.explained(rows).value

    return [(size, explained(size)) for size in sizes]
