"""The steps of a selection: search, choose, fit the chosen trials, and assemble the result."""

from collections.abc import Iterator
from typing import Any

import joblib
import numpy as np
from threadpoolctl import threadpool_limits

from symclass.errors import TableError, option
from symclass.formulas.additive import AdditiveModel
from symclass.model.model import ENSEMBLE, BlackBox, Ensemble, Member, Model
from symclass.search.metrics import Predictions
from symclass.search.trials import one_line
from symclass.selection.choice import (
    Candidate,
    Choice,
    Chooser,
    Form,
    blended,
    choices_without_each_fold,
    predictions_by_fold,
)
from symclass.selection.eligibility import EligibleClassifiers
from symclass.selection.fits import FinalFits, FittedModel
from symclass.selection.interrupts import Interrupts
from symclass.selection.options import BASELINE
from symclass.selection.problem import Problem
from symclass.selection.result import Result
from symclass.selection.trials import N_PARALLEL, SearchLog, TrialRunner
from symclass.selection.workers import Workers, can_fork
from symclass.tables.notes import Note, note
from symclass.validation.intervals import Design, balanced_accuracy_estimate
from symclass.validation.scores import Validation, few_events_note, with_development_record

# A worker that is not forked takes about this long to start. The search of a small table is over
# by then, so by default such workers are started only after this delay.
_WORKER_START_SECONDS = 5
# The most rows that are used to order a formula's terms, and to summarise its predictions.
_MAX_SAMPLE_ROWS = 5000


def run_selection(
    problem: Problem, eligible: EligibleClassifiers, interrupts: Interrupts
) -> Result:
    """Search, choose and fit a model. If the search is stopped, the best so far is used."""
    options = problem.options
    n_folds = len(problem.encoded_folds)  # They are encoded now, so that all workers share them.
    # joblib counts only the cores that a container or a cluster's job may use.
    jobs = min(options.jobs or joblib.cpu_count(), N_PARALLEL * n_folds)
    delay = 0 if options.jobs or can_fork() else _WORKER_START_SECONDS
    # One thread makes results reproducible, and on macOS lets torch and a booster share a process.
    with threadpool_limits(1), Workers(problem, jobs, delay) as workers:
        runner = TrialRunner(problem, eligible, workers)
        with runner.progress_bar:
            runner.run()
            interrupts.searching = False
            if runner.log.stopped:
                runner.cancel()
                if interrupts.terminated:
                    runner.log.stopped = "terminated"
        problem.encoded_folds.clear()  # The final fits need the memory.
        return _conclude(problem, runner, FinalFits(problem, workers))


def _conclude(problem: Problem, runner: TrialRunner, final_fits: FinalFits) -> Result:
    log, chooser = runner.log, Chooser(problem)
    # If a final fit fails, its candidate is dropped and the choice is made again.
    failures: dict[Candidate, str] = {}
    while True:
        candidates = _allowed_candidates(problem, log, failures)
        choice = chooser.choose(candidates)
        baselines = [item for item in log.candidates.get(BASELINE, []) if item not in failures]
        baseline = chooser.best(baselines) if baselines else None
        needed = [item for item in (*choice.model, choice.formula, baseline) if item]
        fitted = _fit_all(problem, needed, candidates, final_fits, failures)
        if fitted.keys() >= set(needed):
            break

    fold_choices: list[Choice] = []
    held_out: dict[str, Predictions] = {}
    if problem.plan.is_cross_validation:
        fold_choices = choices_without_each_fold(problem, candidates)
        held_out["model"] = predictions_by_fold(problem, [fold.model for fold in fold_choices])
        if choice.formula:
            formulas = [{fold.formula or choice.formula: 1.0} for fold in fold_choices]
            held_out["formula"] = predictions_by_fold(problem, formulas)
        if baselines:
            regressions = [fold.model for fold in choices_without_each_fold(problem, baselines)]
            held_out["baseline"] = predictions_by_fold(problem, regressions)
    else:
        members = [(fitted[member].predictions, weight) for member, weight in choice.model.items()]
        held_out["model"] = blended(problem, members)
        if choice.formula:
            held_out["formula"] = fitted[choice.formula].predictions
        if baseline:
            held_out["baseline"] = fitted[baseline].predictions
    validations = {role: problem.validation(rows) for role, rows in held_out.items()}

    model = _build_model(problem, choice, fitted, validations)
    notes = [*_result_notes(problem, model, validations["model"]), *runner.notes()]
    for name, reason in {candidate.name: why for candidate, why in failures.items()}.items():
        notes.append(note("final_fit_failed", classifier=name, reason=reason))
    unseen_scores = None if log.stopped else final_fits.scores_for_unseen_values(choice.model)
    return Result(
        model, problem, log, choice, fold_choices, fitted, validations, unseen_scores, notes
    )


def _allowed_candidates(
    problem: Problem, log: SearchLog, failures: dict[Candidate, str]
) -> list[Candidate]:
    """Return the candidates that the model and the formula may use, or raise why there are none."""
    usable = [
        candidate
        for candidates in log.candidates.values()
        for candidate in candidates
        if candidate not in failures and not problem.options.is_too_large(candidate.n_nodes)
    ]
    allowed = [item for item in usable if item.name in problem.options.classifier_names]
    if not allowed and log.stopped == "time limit":
        allowed = usable  # The baseline is better than nothing, even if it was not asked for.
    if allowed:
        return allowed

    if failures:
        candidate, reason = next(iter(failures.items()))
        raise TableError(f"{candidate.name} did best, but its final fit failed: {reason}.")
    if log.stopped == "time limit":
        raise TableError("No trial finished within the time limit; allow more time.")
    if log.stopped:
        raise KeyboardInterrupt
    names = problem.options.classifier_names
    errors = [trial.error for trial in log.trials if trial.error and trial.classifier in names]
    if errors:
        raise TableError(f"Every trial failed, the first with {errors[0]}")
    raise TableError(
        f"No model is within {option('max_nodes')}; allow more nodes, or other classifiers."
    )


def _fit_all(
    problem: Problem,
    needed: list[Candidate],
    allowed: list[Candidate],
    final_fits: FinalFits,
    failures: dict[Candidate, str],
) -> dict[Candidate, FittedModel]:
    """Return the final fits of the `needed` candidates, and add any that fail to `failures`."""
    for candidate in needed:
        final_fits.start(candidate)
    has_one_classifier = len({candidate.name for candidate in allowed}) == 1
    fitted = {}
    for candidate in dict.fromkeys(needed):
        fit = final_fits.result(candidate, must_wait=has_one_classifier and candidate is needed[0])
        has_size_limit = candidate in allowed and candidate.form is not Form.BLACK_BOX
        if isinstance(fit, Exception):
            failures[candidate] = one_line(fit)
        elif has_size_limit and problem.options.is_too_large(fit.n_nodes):
            failures[candidate] = f"it is larger than {option('max_nodes')}"
        else:
            fitted[candidate] = fit
    return fitted


def _build_model(
    problem: Problem,
    choice: Choice,
    fitted: dict[Candidate, FittedModel],
    validations: dict[str, Validation],
) -> Model:
    """Return the chosen model in the form in which it is saved."""
    table, rows = problem.table, problem.table.train_rows
    sample = table.columns_of(rows[:: 1 + len(rows) // _MAX_SAMPLE_ROWS])
    formula = fitted[choice.formula].formula if choice.formula else None
    if isinstance(formula, AdditiveModel):
        formula = formula.arranged(sample, problem.positive)

    members = []
    for candidate, weight in choice.model.items():
        params = {**candidate.proposal.entry.fixed, **candidate.trial.params}
        predictor: Any = fitted[candidate].black_box or fitted[candidate].formula
        members.append(Member(candidate.name, params, float(np.round(weight, 12)), predictor))
    black_box: Any = Ensemble(members)
    classifier, params = ENSEMBLE, {}
    if len(members) == 1:
        classifier, params, _, predictor = members[0]
        if choice.formula in choice.model:
            black_box = None
        elif isinstance(predictor, BlackBox):  # A second formula stays an ensemble of one.
            black_box = predictor

    # A black box is overconfident on its training rows, so its held-out predictions are used.
    typical = {"formula": formula.predict_proba(sample)} if formula else {}
    typical["model"] = validations["model"].rows.probabilities if black_box else typical["formula"]
    model = Model(
        table.profiled_schema(rows),
        table.classes,
        classifier,
        params,
        black_box,
        formula,
        problem.decision(rows),
        development={"monotonic": sorted(problem.monotonic)},
    )
    return with_development_record(model, rows, validations, typical)


def _result_notes(problem: Problem, model: Model, validation: Validation) -> Iterator[Note]:
    """Yield notes on the chosen model, and on scored rows that are not as new as they should be."""
    table, plan, options = problem.table, problem.plan, problem.options
    yield from validation.notes
    if model.formula:
        yield from few_events_note(table.y[table.train_rows], model.additive)

    name = table.dependence.column if table.dependence else None
    if name and validation.design.clusters is None:
        yield note("few_clusters", name)
    if table.groups is not None:
        count = np.isin(table.groups[plan.test], table.groups[plan.train]).sum()
        if count:
            yield note("test_groups_seen", name, count=count)
    if table.times is not None:
        count = np.sum(table.times[plan.test] < np.nanmax(table.times[plan.train]))
        if count:
            yield note("test_rows_earlier", name, count=count)
        if plan.is_cross_validation:  # The mean over folds can hide that a model stopped working.
            last = validation.rows.subset(np.isin(plan.scored_rows, plan.folds[-1].test))
            latest = balanced_accuracy_estimate(last, Design(weights=last.weights))
            if latest.high < validation.scores["balanced_accuracy"].low:
                yield note("late_decline", count=len(last.y_true), score=latest.value)

    if problem.order and not options.ordered:
        yield note("ordered_target")
    if model.classifier not in (ENSEMBLE, *options.classifier_names):
        yield note("baseline_saved")
