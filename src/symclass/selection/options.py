"""A selection's options, checked before the table is read or a classifier imported."""

import math
import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from numbers import Integral, Real
from typing import Any

from symclass.registry import REGISTRY
from symclass.tables.errors import TableError

DEFAULT_TRIALS = 24
# What the search can optimise, and how its score is called. Higher is better for each.
METRICS = {
    "log_loss": "share of log loss explained",
    "auc": "AUC",
    "balanced_accuracy": "balanced accuracy",
    "accuracy": "accuracy",
}


def names_with(*uses: str) -> tuple[str, ...]:
    """The classifiers whose `Entry.select` is one of these."""
    return tuple(name for name, entry in REGISTRY.items() if entry.select in uses)


(BASELINE,) = names_with("baseline")


@dataclass(frozen=True)
class Options:
    """Those of `symclass.select` that do not concern reading the table, or saving."""

    classifiers: tuple[str, ...]  # Those that may win.
    trials: int = DEFAULT_TRIALS
    time_limit: float | None = None
    seed: int = 0
    metric: str = "log_loss"
    class_weight: str | None = None
    positive: Any = None
    threshold: float | None = None
    max_nodes: int | None = None
    increasing: Iterable[str] = ()
    decreasing: Iterable[str] = ()
    jobs: int | None = None
    started: float = field(default_factory=time.monotonic)

    def __post_init__(self) -> None:
        _check_count("The number of trials", self.trials)
        for what, count in (("--max-nodes", self.max_nodes), ("--jobs", self.jobs)):
            if count is not None:
                _check_count(what, count)
        if self.time_limit is not None and not self.time_limit > 0:
            raise TableError(f"The time limit must be more than 0 seconds, not {self.time_limit}.")
        if not isinstance(self.seed, Integral):
            raise TableError(f"The seed must be a whole number, not {self.seed!r}.")
        if self.metric not in METRICS:
            raise TableError(f"{self.metric!r} is no metric; choose from {', '.join(METRICS)}.")
        if self.class_weight not in (None, "balanced"):
            raise TableError(f"--class-weight can only be 'balanced', not {self.class_weight!r}.")
        threshold = self.threshold
        if threshold is not None and not (isinstance(threshold, Real) and 0 < threshold < 1):
            raise TableError(f"The threshold is a probability between 0 and 1, not {threshold!r}.")

    def seconds_left(self) -> float:
        return self.started + (self.time_limit or math.inf) - time.monotonic()

    def too_large(self, n_nodes: int | None) -> bool:
        return bool(self.max_nodes and n_nodes and n_nodes > self.max_nodes)


def chosen_classifiers(names: Iterable[str] | str | None) -> tuple[str, ...]:
    """The registry's spelling of each name. None: the default ones, and the baseline."""
    if names is None:
        return names_with("by default", "baseline")
    known = {name.casefold(): name for name in names_with("by default", "baseline", "on request")}
    wanted = [name.strip() for name in (names.split(",") if isinstance(names, str) else names)]
    for name in wanted or [""]:
        if name.casefold() not in known:
            raise TableError(f"{name!r} is no classifier; choose from {', '.join(known.values())}.")
    keys = {name.casefold() for name in wanted}
    return tuple(name for key, name in known.items() if key in keys)


def _check_count(what: str, count: Any) -> None:
    if not isinstance(count, Integral) or count < 1:
        raise TableError(f"{what} must be a whole number, 1 or more, not {count}.")
