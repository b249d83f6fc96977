"""Search by cross-validation, choose, score once on a hold-out, and refit on every row."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from threadpoolctl import threadpool_limits

from symclass.formulas import Formula
from symclass.formulas.algebra import calibrated
from symclass.model.decision import Calibration
from symclass.model.model import Model
from symclass.search import metrics
from symclass.search.loop import Proposal
from symclass.search.trials import Trial, one_line
from symclass.selection.assembly import build_model
from symclass.selection.choice import Candidate, Form, as_good_as_the_best
from symclass.selection.entrants import Entrants
from symclass.selection.fits import FinalFit, Shared, fit_final
from symclass.selection.interrupts import Interrupts
from symclass.selection.options import BASELINE
from symclass.selection.problem import Problem
from symclass.selection.result.findings import Finalist
from symclass.selection.result.summary import Selection
from symclass.selection.trials import AT_ONCE, Found, TrialRunner
from symclass.selection.workers import Call, Workers, available_cores, can_fork
from symclass.tables.errors import TableError

# About what a worker that is no fork takes to start. A small table's search is over by then.
_START_SECONDS = 5


class _Fits(NamedTuple):
    scored: FinalFit  # Without the hold-out.
    saved: FinalFit


class _FinalFits(dict[Candidate, _Fits]):
    def __init__(self, problem: Problem, workers: Workers) -> None:
        self.failures: dict[str, str] = {}  # Why a classifier's final fit is of no use.
        self._workers = workers
        # With a test table, the model that is scored has seen all training rows already.
        self._on_all_rows = [False] if problem.table.n_test else [False, True]

    def _submit(self, proposal: Proposal) -> list[Call]:
        return [self._workers.submit(fit_final, proposal, rows) for rows in self._on_all_rows]

    def make(self, candidates: Iterable[Candidate]) -> None:
        """Add each candidate's fits, or its classifier to `failures`."""
        calls = {each: self._submit(each.proposal) for each in candidates if each not in self}
        for candidate, own in calls.items():
            results = [self._workers.result(call) for call in own]
            if errors := [each for each in results if isinstance(each, Exception)]:
                self.failures[candidate.name] = one_line(errors[0])
            else:
                self[candidate] = _Fits(results[0], results[-1])


def _new_workers(problem: Problem) -> Workers:
    shared = Shared(problem, [problem.table.fold(*split) for split in problem.folds])
    jobs = min(int(problem.options.jobs or available_cores()), AT_ONCE * len(problem.folds))
    return Workers(shared, jobs, 0 if problem.options.jobs or can_fork() else _START_SECONDS)


def run_selection(
    problem: Problem,
    entrants: Entrants,
    interrupts: Interrupts,
    on_trial: Callable[[Trial], None] | None = None,
) -> Selection:
    """A time limit is for the search alone, not for the final fits that follow it."""
    # One thread makes results repeat, and on macOS lets torch and a booster share a process.
    with threadpool_limits(1), _new_workers(problem) as workers:
        runner = TrialRunner(problem, workers, on_trial)
        runner.run(entrants)
        interrupts.searching = False
        if runner.found.stopped and interrupts.terminated:
            runner.found.stopped = "terminated"
        if runner.found.stopped:
            runner.keep_finished()
        workers.shared.folds.clear()  # The final fits need the memory.
        return _conclude(problem, entrants, runner.found, workers)


def _conclude(problem: Problem, entrants: Entrants, found: Found, workers: Workers) -> Selection:
    finals = _FinalFits(problem, workers)
    while True:  # A classifier whose final fit is of no use gives way to the next best.
        contenders = _contenders(problem, found, finals.failures)
        winner, formula = _choose(problem, contenders)
        baseline = [] if BASELINE in finals.failures else found.fronts.get(BASELINE, [])[:1]
        chosen = {each.name: each for each in (*baseline, formula, winner) if each}
        finals.make(chosen.values())
        if (
            formula
            and formula in finals
            and problem.options.too_large(finals[formula].saved.n_nodes)
        ):
            finals.failures[formula.name] = "it is larger than --max-nodes"
        if not chosen.keys() & finals.failures:
            break
    finalists = {name: _finalist(problem, each, finals[each]) for name, each in chosen.items()}
    return Selection(
        model=_model(problem, winner, formula, finals),
        problem=problem,
        entrants=entrants,
        found=found,
        failures=finals.failures,
        contenders=contenders,
        winner=finalists[winner.name],
        formula=finalists[formula.name] if formula else None,
        baseline=finalists.get(BASELINE),
    )


def _contenders(problem: Problem, found: Found, failures: dict[str, str]) -> list[Candidate]:
    usable = [
        candidate
        for name, front in found.fronts.items()
        for candidate in front
        if name not in failures and not problem.options.too_large(candidate.trial.n_nodes)
    ]
    allowed = [each for each in usable if each.name in problem.options.classifiers]
    # Where the time ran out, the baseline is better than nothing, even unasked.
    if not (allowed := allowed or (usable if found.stopped == "time limit" else [])):
        raise _no_model(found, failures)
    return allowed


def _choose(problem: Problem, allowed: list[Candidate]) -> tuple[Candidate, Candidate | None]:
    """The winner, and the best formula."""
    winner = as_good_as_the_best(allowed, problem.metric, problem.fold_clusters)[0]
    formulas = [each for each in allowed if each.form < Form.BLACK_BOX]
    if winner.form < Form.BLACK_BOX or not formulas:
        return winner, winner if formulas else None
    return winner, as_good_as_the_best(formulas, problem.metric, problem.fold_clusters)[0]


def _no_model(found: Found, failures: dict[str, str]) -> BaseException:
    for name, reason in failures.items():
        return TableError(f"{name} did best, but its final fit failed: {reason}.")
    if found.stopped in ("interrupt", "terminated"):
        return KeyboardInterrupt()
    if found.stopped:
        return TableError("No trial finished within the time limit; allow more time.")
    if error := next((trial.error for trial in found.trials if trial.error), None):
        return TableError(f"Every trial failed, the first with {error}")
    return TableError("No model is within --max-nodes; allow more nodes, or other classifiers.")


def _finalist(problem: Problem, candidate: Candidate, fits: _Fits) -> Finalist:
    def mended(rows: metrics.Predictions) -> metrics.Predictions:
        return problem.predictions(rows.truth, candidate.calibration.apply(rows.risks))

    scored = [fits.scored.formula] if fits.scored.formula and fits.scored is not fits.saved else []
    return Finalist(
        trial=candidate.trial,
        held_out=mended(fits.scored.predictions),
        refit_score=metrics.balanced_accuracy(mended(fits.saved.predictions)).value,
        calibration=candidate.calibration,
        n_nodes=fits.saved.n_nodes,
        refits=[_with(candidate.calibration, formula) for formula in candidate.formulas + scored],
        sizes=fits.scored.sizes,
    )


def _with(calibration: Calibration, formula: Formula) -> Formula:
    return calibrated(formula, calibration.slope, calibration.offsets) if calibration else formula


def _model(
    problem: Problem, winner: Candidate, best_formula: Candidate | None, finals: _FinalFits
) -> Model:
    rows, black_box, formula = problem.table.train_rows, finals[winner].saved.black_box, None
    if best_formula and (saved := finals[best_formula].saved.formula):
        formula = _with(best_formula.calibration, saved)
    return build_model(
        problem.table,
        rows,
        winner.name,
        {**winner.proposal.entry.fixed, **winner.proposal.params},
        formula=formula,
        black_box=black_box,
        decision=problem.decision(rows),
        calibration=winner.calibration if black_box else Calibration(),
    )
