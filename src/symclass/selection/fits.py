"""The fits of a selection: one for each trial and fold, and the final fits of the chosen trials.

`fit_fold` and `fit_final` run in worker processes. Their results do not depend on which one.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from symclass.deadline import TimeLimitExceeded, time_limit
from symclass.formulas import Formula
from symclass.formulas.additive import AdditiveModel
from symclass.formulas.algebra import calibrated, over_columns
from symclass.formulas.decision import Calibration
from symclass.model.model import BlackBox
from symclass.registry import final_step
from symclass.search.loop import Proposal
from symclass.search.metrics import Predictions, auc, log_loss, standard_error
from symclass.search.splits import Split, clusters, table_splits
from symclass.selection.choice import NEGLIGIBLE, Blend, Candidate, Form, SizeScore, blended
from symclass.selection.problem import Problem
from symclass.selection.workers import Call, Workers
from symclass.tables.dataset import Fold
from symclass.tables.encode import Indicator, averaged_over_unknown
from symclass.validation.calibration import needed_calibration, refitted
from symclass.validation.intervals import Design, Estimate
from symclass.validation.scores import all_scores

_MAX_PRUNED_SIZES = 12
_OVERRUN = 0.1  # The final fits may exceed a time limit by this fraction of it.


class FittedModel(NamedTuple):
    """What is kept of an estimator after it was fitted on a split's training rows."""

    predictions: Predictions  # for the split's test rows
    n_nodes: int | None
    formula: Formula | None = None  # in terms of the table's columns, not their encoding
    black_box: BlackBox | None = None  # kept only by a final fit
    pruned: Sequence[tuple[int, Formula]] = ()  # of a final fit: smaller formulas, with their sizes
    size_scores: Sequence[SizeScore] = ()  # of a fold's fit: the scores of its smaller formulas


def fit_fold(problem: Problem, proposal: Proposal, fold: int, seconds: float | None) -> FittedModel:
    """Fit one fold of a trial. Raises TimeoutError if that takes more than `seconds`."""
    try:
        with time_limit(seconds):
            return _fit(problem, proposal, problem.encoded_folds[fold], is_final=False)
    except TimeLimitExceeded:
        raise TimeoutError("it needs more than its share of the time limit") from None


def fit_final(problem: Problem, proposal: Proposal, split: Split) -> FittedModel:
    """Fit a trial on any split, and keep all that is needed to save the model."""
    return _fit(problem, proposal, problem.table.fold(*split), is_final=True)


def _fit(problem: Problem, proposal: Proposal, fold: Fold, is_final: bool) -> FittedModel:
    table, scorer, entry = problem.table, problem.scorer, proposal.entry
    estimator = _build(problem, proposal, fold)
    if entry.takes_frames:
        fold = fold.unencoded()
    fold, prior_correction = _rescale_class_weights(problem, fold)
    _, predictions, n_nodes = scorer.fit(estimator, fold)
    with_probabilities = partial(problem.with_probabilities, predictions)
    black_box = None
    if is_final and entry.weights:
        black_box = _as_black_box(estimator, fold, prior_correction)

    # A formula that was fitted without some class cannot be saved, so it is only scored.
    if not entry.symbolic or len(estimator.classes_) < len(table.classes):
        probabilities = predictions.probabilities
        if not entry.symbolic:  # Treat unseen categories as the saved model will.
            columns = list(table.columns_of(fold.test).values())
            predict = partial(scorer.predict_proba, estimator)
            probabilities = averaged_over_unknown(probabilities, predict, fold.features, columns)
        predictions = with_probabilities(prior_correction.apply(probabilities))
        return FittedModel(predictions, n_nodes, black_box=black_box)

    # An evolved tree has no fitted coefficients, so it may need recalibrating on its training rows.
    # With class weights, the probabilities are not meant to be calibrated.
    calibrations = [prior_correction]
    if Form.of(entry) is Form.EVOLVED_TREE and not problem.options.class_weight:
        in_sample = scorer.predict(estimator, fold.X_train, fold.y_train, fold.w_train)
        calibrations.insert(0, needed_calibration(in_sample))
    formula = _calibrated(estimator.formula_, calibrations)
    X_test = fold.X_test.values if entry.takes_frames else fold.X_test
    if any(calibrations):
        predictions = with_probabilities(formula.predict_proba(X_test))

    pruned, size_scores = [], []
    for size in _pruned_sizes(estimator):
        smaller = _calibrated(estimator.pruned(max(size, 1)).formula_, calibrations)
        if is_final:
            pruned.append((size, over_columns(smaller, (), table.columns, table.classes)))
        else:
            rows = with_probabilities(smaller.predict_proba(X_test))
            size_scores.append(SizeScore(size, auc(rows).value, log_loss(rows).value))
    formula = over_columns(formula, fold.features, table.columns, table.classes)
    return FittedModel(predictions, n_nodes, formula, black_box, pruned, size_scores)


def _build(problem: Problem, proposal: Proposal, fold: Fold) -> Any:
    """Return a trial's unfitted estimator, with the problem's monotonic constraints."""
    estimator = proposal.build()
    if problem.monotonic:
        constraints: Any = problem.monotonic
        if not proposal.entry.takes_frames:  # It needs one constraint for each encoded feature.
            by_column = [constraints.get(column.name, 0) for column in problem.table.columns]
            constraints = [
                0 if isinstance(feature, Indicator) else by_column[feature.column]
                for feature in fold.features
            ]
        final_step(estimator).set_params(monotonic_cst=constraints)
    return estimator


def _rescale_class_weights(problem: Problem, fold: Fold) -> tuple[Fold, Calibration]:
    """Return the fold with sampling weights that average 1 in each class, and a prior correction.

    In a case-control sample, the cases have tiny weights but hold most of the information. So the
    model is fitted at the sample's class proportions. The correction then moves its probabilities
    to the population's proportions, by Bayes' rule.
    """
    if fold.w_train is None:
        return fold, Calibration()
    n_classes = len(problem.table.classes)
    totals = np.bincount(fold.y_train, fold.w_train, n_classes)
    counts = np.bincount(fold.y_train, minlength=n_classes)
    means = np.where(counts > 0, totals / np.maximum(counts, 1), 1)
    fold = fold._replace(w_train=fold.w_train / means[fold.y_train])
    offsets = np.log(means / means[0]).round(2)
    if problem.options.class_weight or not offsets.any():
        return fold, Calibration()
    return fold, Calibration(1.0, tuple(offsets.tolist()))


def _calibrated(formula: Formula, calibrations: list[Calibration]) -> Formula:
    for calibration in calibrations:
        if calibration:
            formula = calibrated(formula, calibration.slope, calibration.offsets)
    return formula


def _as_black_box(fitted: Any, fold: Fold, calibration: Calibration) -> BlackBox:
    """Return a fitted estimator, or a pipeline of a scaler and an estimator, in its saved form."""
    if hasattr(fitted, "steps"):
        return BlackBox(fold.features, fitted[0].mean_, fitted[0].scale_, fitted[-1], calibration)
    width = len(fold.features)
    return BlackBox(fold.features, np.zeros(width), np.ones(width), fitted, calibration)


def _pruned_sizes(estimator: Any) -> list[int]:
    """Return evenly spaced sizes along an estimator's pruning path, if it has one."""
    if getattr(estimator, "n_searches", 1) > 1:  # An average of several searches is far longer.
        return []
    path = getattr(estimator, "path_", [])
    steps = np.linspace(0, len(path) - 1, min(len(path), _MAX_PRUNED_SIZES)).round().astype(int)
    return [path[step].n_nodes for step in steps]


class FinalFits:
    """Turns chosen candidates into the models that are saved."""

    def __init__(self, problem: Problem, workers: Workers) -> None:
        self._problem = problem
        self._workers = workers
        self._calls: dict[Candidate, list[Call]] = {}

    def start(self, candidate: Candidate) -> None:
        """Submit a candidate's final fits, unless that has been done already.

        If there is a hold-out, one fit leaves it out, so that it can be scored. A fit on all rows
        follows, unless the hold-out is a test table or the candidate can be saved only as a
        formula. Logistic regression gets that fit, because an ensemble holds it as a black box.
        """
        if candidate in self._calls:
            return
        table, plan = self._problem.table, self._problem.plan
        splits = [] if plan.is_cross_validation else [Split(plan.train, plan.test)]
        if not table.n_test and (plan.is_cross_validation or candidate.proposal.entry.weights):
            splits.append(Split(table.train_rows, plan.scored_rows))
        self._calls[candidate] = self._submit(candidate, splits)

    def result(self, candidate: Candidate, must_wait: bool) -> FittedModel | Exception:
        """Wait for a started candidate, and return its model to save, or the reason it has none.

        `must_wait` overrides the time limit, for when there is no other model to fall back on.
        """
        options = self._problem.options
        seconds = options.seconds_left() + _OVERRUN * (options.time_limit or 0)
        fits = self._wait(self._calls[candidate], None if must_wait else seconds)
        if self._problem.plan.is_cross_validation:
            return self._after_cross_validation(candidate, fits[0])
        return self._after_holdout(fits[0], fits[-1])

    def scores_for_unseen_values(self, model: Blend) -> dict[str, Estimate] | None:
        """Cross-validate a model again, split by a predictor that may mark subjects or time.

        The result is None if the table has no such predictor, or if a fit fails or is too late.
        """
        problem, table = self._problem, self._problem.table
        if table.possible_dependence is None:
            return None
        splits = table_splits(table, problem.options.seed, table.possible_dependence)
        folds = splits.folds(table.train_rows, len(problem.plan.folds))
        calls = {candidate: self._submit(candidate, folds) for candidate in model}
        members = []
        for candidate, weight in model.items():
            fits = self._wait(calls[candidate], problem.options.seconds_left())
            if not fits or any(isinstance(fit, Exception) for fit in fits):
                return None
            members.append((Predictions.concatenate([fit.predictions for fit in fits]), weight))
        rows = blended(problem, members)
        groups = clusters(table.possible_dependence, np.concatenate([fold.test for fold in folds]))
        return all_scores(rows, Design(groups, rows.folds, rows.weights))

    def _submit(self, candidate: Candidate, splits: list[Split]) -> list[Call]:
        return [self._workers.submit(fit_final, candidate.proposal, split) for split in splits]

    def _wait(self, calls: list[Call], seconds: float | None) -> list[Any]:
        """Return each call's result or exception. If time runs out, the last is a TimeoutError."""
        results = []
        try:
            with time_limit(seconds):
                for call in calls:
                    results.append(self._workers.result(call))
        except TimeLimitExceeded:
            results.append(TimeoutError("the time limit came first"))
        return results

    def _after_cross_validation(
        self, candidate: Candidate, fit: FittedModel | Exception
    ) -> FittedModel | Exception:
        """Return the fit on all rows. If that went wrong, refit the best of the folds' formulas."""
        if isinstance(fit, FittedModel):
            if not self._went_wrong(fit.predictions, candidate.pooled):
                return fit
            fit = RuntimeError("it fits worse than in the folds")
        problem, rows = self._problem, self._problem.table.train_rows
        formulas = [
            self._refitted_on_all_rows(formula, fold.train)
            for formula, fold in zip(candidate.formulas, problem.plan.folds, strict=True)
            if formula
        ]
        if not formulas:
            return fit

        def score(formula: Formula) -> float:
            probabilities = formula.predict_proba(problem.table.columns_of(rows))
            return problem.d2(problem.predictions(rows, probabilities)).value

        return FittedModel(candidate.pooled, candidate.trial.n_nodes, max(formulas, key=score))

    def _after_holdout(
        self, scored: FittedModel | Exception, on_all_rows: FittedModel | Exception
    ) -> FittedModel | Exception:
        """Return the hold-out's predictions, with a model that has also learnt from the hold-out.

        A formula keeps the terms that were scored. A black box is replaced by the fit on all rows.
        """
        if isinstance(scored, Exception):
            return scored
        formula, black_box = scored.formula, scored.black_box
        if formula and not self._problem.table.n_test:
            formula = self._refitted_on_all_rows(formula, self._problem.plan.train)
        if isinstance(on_all_rows, FittedModel) and not self._went_wrong(
            on_all_rows.predictions, scored.predictions
        ):
            black_box = on_all_rows.black_box
        return scored._replace(formula=formula, black_box=black_box)

    def _went_wrong(self, in_sample: Predictions, out_of_sample: Predictions) -> bool:
        """Return whether a fit does clearly worse on its training rows than fits without them."""
        # The fit on all rows may know a class that no scored row has. That must not count against
        # it, so the class is removed from its probabilities.
        is_scored = np.bincount(in_sample.y_true, minlength=in_sample.probabilities.shape[1]) > 0
        kept = in_sample.probabilities * is_scored + 1e-15
        in_sample = in_sample._replace(probabilities=kept / kept.sum(axis=1, keepdims=True))
        actual, expected = self._problem.d2(in_sample), self._problem.d2(out_of_sample)
        error = standard_error(expected.influence - actual.influence)
        return expected.value - actual.value > max(error, NEGLIGIBLE)

    def _refitted_on_all_rows(self, formula: Formula, trained_on: np.ndarray) -> Formula:
        if not isinstance(formula, AdditiveModel):  # An evolved tree has no coefficients.
            return formula
        problem, table, rows = self._problem, self._problem.table, self._problem.table.train_rows
        return refitted(
            formula,
            table.columns_of(rows),
            table.y[rows],
            problem.fit_weights,
            bool(problem.monotonic),
            ~np.isin(rows, trained_on),
        )
