"""The record of a trial, which is one classifier evaluated with one set of hyperparameters."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Outcome:
    """The result of evaluating one estimator."""

    score: float  # Higher is better.
    n_nodes: int | None = None  # the size of its formula, or None for a black box
    n_predicted: int | None = None  # how many distinct classes it predicted


@dataclass(frozen=True)
class Trial:
    """A finished trial. `entry.build(params, seed)` builds its estimator again.

    Studies store these fields by name. `score`, `n_nodes` and `n_predicted` are as in `Outcome`.
    """

    trial: int  # its number in the search
    classifier: str
    params: dict[str, Any]
    seed: int
    status: str  # "complete" or "failed"
    error: str | None = None
    score: float | None = None
    seconds: float = 0.0  # CPU time
    n_nodes: int | None = None
    n_predicted: int | None = None


def one_line(error: BaseException) -> str:
    """Return an exception's type and message, without line breaks."""
    return " ".join(f"{type(error).__name__}: {error}".split())


def best_trial(trials: Iterable[Trial]) -> Trial | None:
    """Return the earliest trial with the highest score, or None if no trial has a score."""
    scored = [trial for trial in trials if trial.score is not None]
    return max(scored, key=lambda trial: (trial.score, -trial.trial), default=None)
