"""A trial's record and seed, and the metrics that trials are compared by.

A trial is one classifier evaluated with one set of hyperparameters. The Snakefile imports this
module, so it uses only the standard library.
"""

import hashlib
import json
import math
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

T = TypeVar("T")


def derive_seed(*parts: int | str) -> int:
    """Return a seed that is a hash of `parts`. It is below 2**31, so every library accepts it."""
    digest = hashlib.sha256(json.dumps(parts).encode()).digest()
    return int.from_bytes(digest[:4], "big") >> 1


class Measure(NamedTuple):
    """How a metric is stored, named and ordered."""

    column: str  # its column in the table of replicates
    name: str  # its name in reports
    sign: int  # 1 if higher values are better, and -1 if lower values are
    maximum: float


# Each key is the name of a function in metrics.py.
MEASURES = {
    "balanced_accuracy": Measure("score", "balanced accuracy", 1, 1),
    "log_loss": Measure("log_loss", "log loss", -1, math.inf),
    "auc": Measure("auc", "AUC", 1, 1),
}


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


def timed(work: Callable[[], T]) -> tuple[T | Exception, float]:
    """Call `work`. Return its result or the exception that it raised, and its CPU seconds."""
    start = time.process_time()
    result: T | Exception
    try:
        result = work()
    except Exception as error:
        result = error
    return result, round(time.process_time() - start, 4)
