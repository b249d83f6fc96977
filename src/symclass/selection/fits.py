"""The fits of a selection. They run in workers, and give the same whichever runs them."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from symclass.deadline import TimeLimitExceeded, time_limit
from symclass.formulas import Formula
from symclass.formulas.algebra import calibrated, over_columns
from symclass.model.model import BlackBox
from symclass.registry import Entry
from symclass.search.evaluation import Fit, timed
from symclass.search.loop import Proposal
from symclass.search.splits import Split
from symclass.selection.assembly import black_box_of
from symclass.selection.calibration import needed_calibration
from symclass.selection.choice import Form
from symclass.selection.entrants import form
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
    """What is kept of a model that was fitted on some rows, and of its answers for others."""

    fit: Fit
    formula: Formula | None = None  # Over the table's own columns.
    black_box: BlackBox | None = None
    # The nodes of its pruned forms, and the share of the test rows' log loss that each explains.
    sizes: tuple[tuple[int, float], ...] = ()


def warm_up(_: Shared, entries: list[Entry]) -> None:
    for entry in entries:
        entry.warm_up()


def fit_fold(
    shared: Shared, proposal: Proposal, number: int, seconds: float | None
) -> tuple[FoldFit | Exception, float]:
    """One fold of a trial, in at most so many seconds, and the CPU time that it took."""

    def work() -> FoldFit:
        try:
            with time_limit(seconds):
                return _fit(shared.problem, proposal, shared.folds[number])._replace(black_box=None)
        except TimeLimitExceeded:
            raise TimeoutError("it needs more than its share of the time limit") from None

    return timed(work)


def fit_final(shared: Shared, proposal: Proposal, split: Split) -> FoldFit:
    return _fit(shared.problem, proposal, shared.problem.table.fold(*split), sizes=True)


def _fit(problem: Problem, proposal: Proposal, fold: Fold, sizes: bool = False) -> FoldFit:
    estimator, fold = _prepared(problem, proposal, fold)
    fit, table = problem.evaluation.fit(estimator, fold)._replace(model=None), problem.table
    if not proposal.entry.symbolic:
        return FoldFit(fit, black_box=black_box_of(estimator, fold))
    if len(estimator.classes_) < len(table.classes):  # Such a formula says little of the others.
        return FoldFit(fit)
    formula = estimator.formula_
    # An evolved tree has no coefficients of its own. It gets two, from the rows that it came from.
    # With class weights the probabilities are not meant to be risks.
    mending = None
    if form(proposal.entry) is Form.NESTED_FORMULA and not problem.options.class_weight:
        seen = problem.evaluation.predict(estimator, fold.X_train, fold.y_train)
        mending = needed_calibration(seen)
    if mending is not None:
        formula = calibrated(formula, mending.slope, mending.offsets)
        risks = formula.predict_proba(fold.X_test)
        fit = fit._replace(predictions=problem.predictions(fold.y_test, risks))
    formula = over_columns(formula, fold.features, table.columns, table.classes)
    wanted = sizes or problem.cross_validated
    black_box = black_box_of(estimator, fold) if proposal.entry.weights else None
    return FoldFit(fit, formula, black_box, _sizes(problem, estimator, fold) if wanted else ())


def _prepared(problem: Problem, proposal: Proposal, fold: Fold) -> tuple[Any, Fold]:
    """The unfitted estimator, and the fold in the form that it takes."""
    estimator, frames = proposal.build(), proposal.entry.takes_frames
    if directions := problem.directions:
        signs = [
            0 if isinstance(feature, Gap) else directions.get(fold.columns[feature.column].name, 0)
            for feature in fold.features
        ]
        estimator.set_params(monotonic_cst=directions if frames else signs)
    return estimator, fold.taken(frames)


def _sizes(problem: Problem, model: Any, fold: Fold) -> tuple[tuple[int, float], ...]:
    sizes = [step.n_nodes for step in getattr(model, "path_", [])]
    if len(sizes) > _MOST_SIZES:
        sizes = [sizes[i] for i in np.linspace(0, len(sizes) - 1, _MOST_SIZES).round().astype(int)]

    def explained(size: int) -> float:
        rows = problem.evaluation.predict(model.pruned(max(size, 1)), fold.X_test, fold.y_test)
        return problem.explained(rows).value

    return tuple((size, explained(size)) for size in sizes)
