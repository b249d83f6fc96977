"""A selection's search: the baseline and then the trials, with their folds fitted side by side."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from symclass.deadline import TimeLimitExceeded, time_limit
from symclass.model.decision import Calibration
from symclass.search.evaluation import Fit
from symclass.search.loop import Proposal, run_trials
from symclass.search.trials import Trial
from symclass.selection.calibration import calibrate_if_needed
from symclass.selection.choice import Candidate, pareto_front
from symclass.selection.entrants import Entrants, first_params, form
from symclass.selection.fits import FoldFit, fit_fold, warm_up
from symclass.selection.problem import Problem
from symclass.selection.workers import Call, Workers

# Trials under way at once. It is fixed, so that proposals do not depend on the number of workers.
AT_ONCE = 6
_BASELINE_GRID = [{"C": C} for C in (1.0, 0.1, 0.01, 10.0, 100.0)]
# Of a time limit: the most for one trial, and for tuning the baseline.
_TRIAL_SHARE, _BASELINE_SHARE = 0.25, 0.1


@dataclass
class Found:
    trials: list[Trial] = field(default_factory=list)
    baseline_trials: list[Trial] = field(default_factory=list)  # Numbered below 0.
    fronts: dict[str, list[Candidate]] = field(default_factory=dict)  # By classifier, best first.
    stopped: str | None = None  # See `Findings.stopped`.


class TrialRunner:
    def __init__(
        self, problem: Problem, workers: Workers, on_trial: Callable[[Trial], None] | None
    ) -> None:
        self.found = Found()
        self._problem, self._workers, self._on_trial = problem, workers, on_trial
        self._under_way: dict[int, tuple[Proposal, list[Call]]] = {}

    def run(self, entrants: Entrants) -> None:
        """Fill `found`, also if the time runs out or Ctrl-C is pressed."""
        options, entries = self._problem.options, entrants.searched
        start = partial(self._start, seconds=self._fit_seconds(len(entries)))
        first = [(entry.name, first_params(entry)) for entry in entries]
        try:
            if (
                options.time_limit
            ):  # A worker that is no fork has to import, which is not searching.
                self._workers.run_on_each(warm_up, [entrants.baseline, *entries])
            with time_limit(options.time_limit):
                self._run_baseline(entrants)
                self.found.stopped = run_trials(
                    entries,
                    start,
                    entrants.n_trials,
                    int(options.seed),
                    first=first,
                    at_once=AT_ONCE,
                ).stopped
        except TimeLimitExceeded:
            self.found.stopped = "time limit"
        except KeyboardInterrupt:
            self.found.stopped = "interrupt"

    def keep_finished(self) -> None:
        """After a stop: trials may have ended while an earlier one was waited for."""
        self._workers.cancel()
        for number, (_, calls) in list(self._under_way.items()):
            if all(call.done for call in calls):
                self._finish(number)

    def _fit_seconds(self, n_entries: int) -> float | None:
        """The most for one fold, such that a trial keeps the workers for only its share."""
        if (limit := self._problem.options.time_limit) is None:
            return None
        share = max(_TRIAL_SHARE, 1 / (n_entries + 1))
        return limit * min(share * self._workers.jobs / len(self._problem.folds), 0.5)

    def _run_baseline(self, entrants: Entrants) -> None:
        proposals = [
            Proposal(number, entrants.baseline, params, 0)
            for number, params in enumerate(_BASELINE_GRID, -len(_BASELINE_GRID))
        ]
        if (limit := self._problem.options.time_limit) is None:
            for wait in [self._start(proposal) for proposal in proposals]:
                wait()
            return
        # Whatever the first takes, there has to be some model.
        end = time.monotonic() + _BASELINE_SHARE * limit
        for proposal in proposals:
            began = time.monotonic()
            self._start(proposal)()
            if 2 * time.monotonic() - began > end:
                break

    def _start(self, proposal: Proposal, seconds: float | None = None) -> Callable[[], Trial]:
        folds = range(len(self._problem.folds))
        calls = [self._workers.submit(fit_fold, proposal, fold, seconds) for fold in folds]
        self._under_way[proposal.number] = proposal, calls
        return partial(self._finish, proposal.number)

    def _finish(self, number: int) -> Trial:
        proposal, calls = self._under_way[number]
        results = [self._workers.result(call) for call in calls]
        folds = [each if isinstance(each, FoldFit) else FoldFit(each) for each in results]
        trial = self._judge(proposal, folds)
        del self._under_way[number]
        (self.found.baseline_trials if number < 0 else self.found.trials).append(trial)
        if self._on_trial:
            self._on_trial(trial)
        return trial

    def _judge(self, proposal: Proposal, folds: list[FoldFit]) -> Trial:
        """Score a trial as it would be saved, which may be calibrated. Keep it if it could win."""
        seconds = sum(fold.seconds for fold in folds)
        if errors := [fold.fit for fold in folds if isinstance(fold.fit, Exception)]:
            return proposal.trial(errors[0], seconds)
        calibration, fits = self._calibrated([f.fit for f in folds if isinstance(f.fit, Fit)])
        trial = proposal.trial(self._problem.evaluation.outcome(fits), seconds)
        if trial.score is not None:
            predictions = [fit.predictions for fit in fits]
            formulas = [fold.formula for fold in folds if fold.formula]
            new = Candidate(
                proposal, trial, form(proposal.entry), predictions, formulas, calibration
            )
            self.found.fronts[new.name] = pareto_front([*self.found.fronts.get(new.name, []), new])
        return trial

    def _calibrated(self, fits: list[Fit]) -> tuple[Calibration, list[Fit]]:
        problem = self._problem
        if problem.options.class_weight:  # Those probabilities are not meant to be risks.
            return Calibration(), fits
        folds = [fit.predictions for fit in fits]
        calibration, risks = calibrate_if_needed(folds, problem.fold_clusters)
        return calibration, [
            fit._replace(predictions=problem.predictions(fit.predictions.truth, own))
            for fit, own in zip(fits, risks, strict=True)
        ]
