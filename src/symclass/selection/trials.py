"""The search of a selection: the baseline, the fixed portfolio and Optuna's trials, in parallel."""

import math
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
from tqdm import tqdm

from symclass.deadline import TimeLimitExceeded, time_limit
from symclass.search.loop import Proposal, run_trials
from symclass.search.metrics import Predictions
from symclass.search.trials import Trial, derive_seed
from symclass.selection.choice import Candidate, Form, pareto_front, ranked
from symclass.selection.eligibility import EligibleClassifiers, first_params, portfolio_of
from symclass.selection.fits import FittedModel, fit_fold
from symclass.selection.options import BASELINE
from symclass.selection.problem import Problem
from symclass.selection.workers import Call, Workers
from symclass.tables.notes import Note, note

# The number of trials that run at once. It is fixed, so that the number of workers cannot change
# what Optuna proposes.
N_PARALLEL = 6
# The fractions of a time limit that one trial, and all the baseline's trials, may take.
_TRIAL_FRACTION, _BASELINE_FRACTION = 0.25, 0.1
# The time that is reserved for scoring the final fits and for writing the report.
_REPORT_SECONDS, _SECONDS_PER_CELL = 2.0, 2e-7
_MAX_READABLE_NODES = 100  # for each class
_STOP_CAUSES = {"interrupt": "Ctrl-C", "terminated": "A signal", "time limit": "The time limit"}


@dataclass
class SearchLog:
    """The finished trials of a selection."""

    trials: list[Trial] = field(default_factory=list)  # The baseline's have negative numbers.
    candidates: dict[str, list[Candidate]] = field(default_factory=dict)  # by classifier
    stopped: str | None = None  # as in `Result.stopped`

    @property
    def planned_trials(self) -> list[Trial]:
        """The trials other than the baseline's."""
        return [trial for trial in self.trials if trial.trial >= 0]

    @property
    def leaders(self) -> list[Candidate]:
        """The best candidate of each classifier."""
        return [ranked(candidates)[0] for candidates in self.candidates.values()]


class _ProgressBar(tqdm):
    monitor_interval = 0  # This stops tqdm from starting a thread, which would prevent forking.


def _warm_up(_: Problem, eligible: EligibleClassifiers) -> None:
    for entry in [eligible.baseline, *eligible.entries]:
        entry.warm_up()


class TrialRunner:
    """Runs a selection's trials on the workers, and records them in `log`."""

    def __init__(self, problem: Problem, eligible: EligibleClassifiers, workers: Workers) -> None:
        self.log = SearchLog()
        self._problem = problem
        self._eligible = eligible
        self._workers = workers
        self._running: dict[int, tuple[Proposal, list[Call]]] = {}  # by trial number
        self._timed_out: list[Trial] = []
        self.progress_bar = _ProgressBar(
            total=eligible.n_trials,
            desc="Searching",
            unit="trial",
            miniters=1,
            smoothing=0,
            mininterval=0.1 if sys.stderr.isatty() else 5,  # A log file keeps every redraw.
            disable=not problem.options.verbose,
        )

    def run(self) -> None:
        """Run trials until all have finished, the time runs out, or Ctrl-C is pressed."""
        options, eligible = self._problem.options, self._eligible
        seconds = self._seconds_per_fold()

        def start_searched(proposal: Proposal) -> Callable[[], Trial]:
            """Optuna numbers its trials from 0, but the log numbers them after the portfolio."""
            number = proposal.number + len(eligible.portfolio)
            wait = self._start(proposal._replace(number=number), seconds)
            return lambda: replace(wait(), trial=proposal.number)

        try:
            # A worker that was not forked has to import its libraries. That must not count against
            # a trial's time.
            if options.time_limit:
                self._workers.run_on_each(_warm_up, eligible)
            self._run_baseline()
            portfolio = [
                Proposal(number, entry, params, derive_seed(options.seed, "portfolio", number))
                for number, (entry, params) in enumerate(eligible.portfolio)
            ]
            self._run_together(portfolio, seconds)
            if eligible.n_searched:
                self.log.stopped = run_trials(
                    eligible.entries,
                    start_searched,
                    eligible.n_searched,
                    options.seed,
                    first=[(entry.name, first_params(entry)) for entry in eligible.entries],
                    n_parallel=N_PARALLEL,
                ).stopped
        except TimeLimitExceeded:
            self.log.stopped = "time limit"
        except KeyboardInterrupt:
            self.log.stopped = "interrupt"

    def cancel(self) -> None:
        """Stop the running trials, but record any that finished while another was waited for."""
        self._workers.cancel()
        for number, (_, calls) in list(self._running.items()):
            if all(call.done for call in calls):
                self._finish(number)

    def _run_together(self, proposals: list[Proposal], seconds: float | None = None) -> None:
        waits = [self._start(proposal, seconds) for proposal in proposals]
        for wait in waits:
            wait()

    def _run_baseline(self) -> None:
        """Try each of the baseline's penalties. Under a time limit, try as many as fit."""
        entry, limit = self._eligible.baseline, self._problem.options.time_limit
        grid = portfolio_of(entry)
        proposals = [Proposal(n, entry, params, 0) for n, params in enumerate(grid, -len(grid))]
        if limit is None:
            self._run_together(proposals)
            return
        end = time.monotonic() + _BASELINE_FRACTION * limit
        for proposal in proposals:
            began = time.monotonic()
            self._run_together([proposal])
            duration = time.monotonic() - began
            if time.monotonic() + duration > end:
                break

    def _seconds_per_fold(self) -> float | None:
        """Return the limit for one fit that keeps a trial within its fraction of the time."""
        limit = self._problem.options.time_limit
        if limit is None:
            return None
        fraction = max(_TRIAL_FRACTION, 1 / (len(self._eligible.entries) + 1))
        per_fold = fraction * self._workers.jobs / len(self._problem.plan.folds)
        return limit * min(per_fold, _TRIAL_FRACTION)

    def _seconds_to_search(self) -> float:
        """Return the time left, after reserving enough for the final fits and the report."""
        options, table, plan = self._problem.options, self._problem.table, self._problem.plan
        if not options.time_limit or not self.log.candidates:  # There has to be some model.
            return math.inf
        # An ensemble may need a final fit of each classifier's best, and of the whole portfolio.
        leaders = self.log.leaders
        scale = len(table.train_rows) / sum(len(fold.train) for fold in plan.folds)
        fits = [
            candidate.trial.seconds * scale
            for candidates in self.log.candidates.values()
            for candidate in candidates
            if candidate in leaders or self._is_in_portfolio(candidate.trial)
        ]
        n_rounds = 1 if plan.is_cross_validation else 2  # without the hold-out, and then with it
        final_fits = max(*fits, n_rounds * sum(fits) / self._workers.jobs)
        n_cells = table.n_rows * (len(table.columns) + len(table.classes) ** 2)
        report = min(_REPORT_SECONDS, options.time_limit / 5) + _SECONDS_PER_CELL * n_cells
        return options.seconds_left() - final_fits - report

    def _is_in_portfolio(self, trial: Trial) -> bool:
        return 0 <= trial.trial < len(self._eligible.portfolio)

    def _start(self, proposal: Proposal, seconds: float | None) -> Callable[[], Trial]:
        """Submit a trial's folds, and return a function that waits for its record."""
        folds = range(len(self._problem.plan.folds))
        calls = [self._workers.submit(fit_fold, proposal, fold, seconds) for fold in folds]
        self._running[proposal.number] = proposal, calls
        return partial(self._finish, proposal.number)

    def _finish(self, number: int) -> Trial:
        """Wait for the fits of a running trial, log the trial, and return it."""
        proposal, calls = self._running[number]
        with time_limit(self._seconds_to_search()):
            fits = [self._workers.result(call) for call in calls]
        errors = [fit for fit in fits if isinstance(fit, Exception)]
        outcome = errors[0] if errors else self._problem.scorer.outcome(fits)
        trial = proposal.trial(outcome, sum(call.seconds for call in calls))
        if isinstance(outcome, TimeoutError):
            self._timed_out.append(trial)
        if trial.score is not None:
            self._add_candidate(proposal, trial, fits)
            best = ranked(self.log.leaders)[0].trial
            text = f"best {best.classifier} {best.score:.3f}"
            self.progress_bar.set_postfix_str(text, refresh=not self.log.trials)
        del self._running[number]
        self.log.trials.append(trial)
        self.progress_bar.update(int(number >= 0))  # The total leaves out the baseline's trials.
        return trial

    def _add_candidate(self, proposal: Proposal, trial: Trial, fits: list[FittedModel]) -> None:
        """Keep a successful trial's predictions and formulas, for the final choice."""
        name = trial.classifier
        candidate = Candidate(
            proposal,
            trial,
            Form.of(proposal.entry),
            Predictions.concatenate([fit.predictions for fit in fits]),
            [fit.formula for fit in fits],
            [fit.size_scores for fit in fits],
            # The portfolio's settings were picked to differ, so each is a family of its own.
            family=f"{name} {trial.trial}" if self._is_in_portfolio(trial) else name,
        )
        if name == BASELINE and not self._can_be_the_formula(candidate):
            candidate = replace(candidate, form=Form.BLACK_BOX, formulas=[None] * len(fits))
        kept = [*self.log.candidates.get(name, []), candidate]
        # Leave-one-fold-out selection needs every trial's predictions. With a hold-out the table
        # may be large, so only the portfolio and the Pareto front are kept.
        if not self._problem.plan.is_cross_validation:
            front = pareto_front(kept)
            kept = [item for item in kept if item in front or self._is_in_portfolio(item.trial)]
        self.log.candidates[name] = kept

    def _can_be_the_formula(self, regression: Candidate) -> bool:
        """Return whether a logistic regression is the kind of formula that was asked for.

        If it is not, it can still be the model, as a black box.
        """
        problem = self._problem
        is_too_long = regression.n_nodes > _MAX_READABLE_NODES * len(problem.table.classes)
        has_alternative = any(entry.symbolic for entry in problem.options.classifiers)
        if problem.options.points or (is_too_long and has_alternative):
            return False
        formulas = [formula for formula in regression.formulas if formula]
        used = {formula.columns[j] for formula in formulas for j in formula.used_columns()}
        return not formulas or used.issuperset(problem.included)

    def notes(self) -> Iterator[Note]:
        """Yield notes on classifiers that were left out, and on trials that went badly."""
        log, eligible, folds = self.log, self._eligible, self._problem.plan.folds
        yield from eligible.notes
        if log.stopped:
            tried = {trial.classifier for trial in log.trials}
            untried = ", ".join(entry.name for entry in eligible.entries if entry.name not in tried)
            yield note(
                "stopped_early",
                cause=_STOP_CAUSES[log.stopped],
                done=len(log.planned_trials),
                planned=eligible.n_trials,
                untried=f", before it had tried {untried}" if untried else "",
            )
        if self._timed_out:
            counts = Counter(trial.classifier for trial in self._timed_out)
            yield note("slow_trials", trials=", ".join(f"{n} of {k}" for k, n in counts.items()))
        failed = [trial for trial in log.trials if trial.error and trial not in self._timed_out]
        if failed:
            classifier, error = failed[0].classifier, failed[0].error
            yield note("failed_trials", count=len(failed), classifier=classifier, error=error)
        for best in log.leaders:
            if best.name == BASELINE and self._problem.options.is_too_large(best.n_nodes):
                yield note("baseline_too_large", size=best.n_nodes)
            is_constant = len(np.unique(best.pooled.probabilities[:, 0])) <= len(folds)
            if is_constant and best.form is Form.BLACK_BOX:
                n_rows = max(len(fold.train) for fold in folds)
                yield note("no_splits", classifier=best.name, count=n_rows)
