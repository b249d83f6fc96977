"""Which classifier wins: the simplest that is as good as the best."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import IntEnum

import numpy as np

from symclass.formulas import Formula
from symclass.model.decision import Calibration
from symclass.search.loop import Proposal
from symclass.search.metrics import Metric, Predictions
from symclass.search.trials import Trial
from symclass.selection.scores import Clusters, standard_error

# Of a score whose range is about 1. A lead this small is not worth a harder model, however sure.
_NEGLIGIBLE = 0.002


class Form(IntEnum):
    """From the easiest to read."""

    SUM_OF_TERMS = 0
    NESTED_FORMULA = 1
    BLACK_BOX = 2


@dataclass(frozen=True, eq=False)
class Candidate:
    """A trial that could win, with what it predicted and found in each fold."""

    proposal: Proposal
    trial: Trial
    form: Form
    folds: list[Predictions]  # Calibrated, if it needs that.
    formulas: list[Formula]  # Empty for a black box.
    calibration: Calibration = field(default_factory=Calibration)

    @property
    def name(self) -> str:
        return self.trial.classifier

    @property
    def pooled(self) -> Predictions:
        return Predictions.joined(self.folds)


def ranked(trials: Iterable[Trial]) -> list[Trial]:
    """Scored trials, best first. Ties go to the smallest formula, then to the earliest trial."""
    scored = [(trial.score, trial) for trial in trials if trial.score is not None]
    scored.sort(key=lambda pair: (-pair[0], pair[1].n_nodes or np.inf, pair[1].trial))
    return [trial for _, trial in scored]


def pareto_front(candidates: Iterable[Candidate]) -> list[Candidate]:
    """Of one classifier's candidates, the best and then each that is smaller than all before it."""
    by_number = {candidate.trial.trial: candidate for candidate in candidates}
    front: list[Candidate] = []
    for trial in ranked(candidate.trial for candidate in by_number.values()):
        if not front or (trial.n_nodes or 0) < (front[-1].trial.n_nodes or 0):
            front.append(by_number[trial.trial])
    return front


def as_good_as_the_best(
    candidates: Sequence[Candidate], metric: Metric, clusters: Clusters
) -> list[Candidate]:
    """Those within one standard error of the best, simplest first.

    The error is that of the difference, row by row, so what makes a row hard for all cancels.
    """
    measured = [metric(candidate.pooled) for candidate in candidates]
    best = max(measured, key=lambda score: score.value)
    close = [
        candidate
        for candidate, score in zip(candidates, measured, strict=True)
        if best.value - score.value
        <= max(standard_error(best.influence - score.influence, clusters), _NEGLIGIBLE)
    ]
    return sorted(close, key=lambda c: (c.form, c.trial.n_nodes or 0, -(c.trial.score or 0)))
