"""The options of `select`, from which both its Python signature and its command line are made.

This module imports nothing slow, so that help and refusals appear at once.
"""

# ruff: noqa: RUF009 (`_flag` returns a dataclass field, which is not a shared default)

import math
import time
from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass, field, fields
from numbers import Integral, Real
from pathlib import Path
from typing import Any

from symclass.errors import TableError, option
from symclass.registry import REGISTRY, Entry

# The metrics that the search can optimise, with the names of their scores. Higher is better.
METRICS = {
    "log_loss": "D² (fraction of log loss explained)",
    "auc": "AUC",
    "balanced_accuracy": "balanced accuracy",
    "accuracy": "accuracy",
}
_COUNTS = ("trials", "max_nodes", "points", "jobs")  # the options that are positive integers
_MAX_CONDITIONS = 30  # of a points card
# Pairs of options that cannot both be given, and what the first of each does.
_CONFLICTS = [
    ("costs", "threshold", "sets the threshold"),
    ("costs", "class_weight", "needs calibrated probabilities"),
    ("points", "max_nodes", "sets the size"),
]
# The headings of the command's help. Options under COLUMNS are passed on to `load_table`.
COLUMNS = "the columns (default: inferred from the table)"
SCORES = "the scores"
LABELS = "probabilities and predicted classes"
FORMULA = "the formula"
SEARCH = "the search"


def names_with(*uses: str) -> list[str]:
    """Return the names of the registry's classifiers whose `Entry.select` is one of `uses`."""
    return [name for name, entry in REGISTRY.items() if entry.select in uses]


(BASELINE,) = names_with("baseline")
(CARD,) = names_with("for points")
_SELECTABLE = names_with("by default", "baseline", "on request", "for points")


def _flag(heading: str, metavar: str | None, text: str, default: Any = None) -> Any:
    """Return a field that is also a flag. `symclass.cli.verbs` adds it to the parser."""
    return field(default=default, metadata={"heading": heading, "metavar": metavar, "help": text})


@dataclass
class Options:
    """The arguments of `symclass.select`, which documents them.

    Construction checks whatever can be checked without the table, and raises TableError. It also
    turns options that take several values into lists, `costs` into two floats, and `classifiers`
    into registry entries.
    """

    table: Any
    target: str
    _: KW_ONLY
    out: str | Path | None = None
    encoding: str = "utf-8"
    force: bool = False
    verbose: bool = True

    columns: str | Path | dict[str, Any] | None = _flag(
        COLUMNS, "FILE", "the columns' types and roles, in the YAML that inspect writes"
    )
    group: str | None = _flag(
        COLUMNS, "COLUMN", "validate on unseen values of this column, such as new patients"
    )
    time: str | None = _flag(COLUMNS, "COLUMN", "validate on rows that are later by this column")
    independent: bool = _flag(
        COLUMNS,
        None,
        "split rows at random, even if they look like repeated subjects or a time series",
        False,
    )
    weight: str | None = _flag(COLUMNS, "COLUMN", "sampling weights, for every fit and score")
    ignore: Iterable[str] = _flag(COLUMNS, "A,B", "columns to leave out", ())
    categorical: Iterable[str] = _flag(
        COLUMNS, "A,B", "columns to read as categories, whatever they hold", ()
    )
    keep: Iterable[str] = _flag(
        COLUMNS,
        "A,B",
        "columns to use unchanged, even if they look like identifiers or hold codes such as 999",
        (),
    )

    test: Any = _flag(SCORES, "TABLE", "score on this table, and never train on it")
    predictions: str | Path | None = _flag(
        SCORES, "FILE", "write each row's out-of-sample probabilities to this CSV file"
    )
    plan: Any = _flag(
        SCORES,
        "folds|holdout",
        "score by cross-validation or on a hold-out (default: a hold-out for large tables)",
    )
    by: str | None = _flag(SCORES, "COLUMN", "also give the scores for each value of this column")

    metric: str = _flag(
        LABELS, "METRIC", f"what to optimise: {', '.join(METRICS)} (default: log_loss)", "log_loss"
    )
    class_weight: str | None = _flag(
        LABELS, "balanced", "train as if all classes were equally common"
    )
    positive: Any = _flag(LABELS, "LABEL", "which of two classes is the event of interest")
    threshold: float | None = _flag(
        LABELS,
        "P",
        "predict the positive class from this probability up (default: its rate in the table)",
    )
    costs: Any = _flag(
        LABELS,
        "MISS,ALARM",
        "the costs of a missed positive and of a false alarm, which set the threshold",
    )
    ordered: Iterable[Any] = _flag(
        LABELS, "LOW,MID,HIGH", "the classes from lowest to highest, for an ordinal formula", ()
    )

    max_nodes: int | None = _flag(
        FORMULA, "N", "the formula's largest size, counting columns, numbers and operations"
    )
    points: int | None = _flag(
        FORMULA, "N", "make the formula a points card of at most N conditions"
    )
    include: Iterable[str] = _flag(FORMULA, "A,B", "columns that the formula must use", ())
    increasing: Iterable[str] = _flag(
        FORMULA, "A,B", "columns with which the positive class may only become more likely", ()
    )
    decreasing: Iterable[str] = _flag(
        FORMULA, "A,B", "columns with which the positive class may only become less likely", ()
    )

    classifiers: Any = _flag(
        SEARCH,
        "A,B",
        f"the classifiers that the model may use, from {', '.join(_SELECTABLE)} (default: a fixed "
        "portfolio)",
    )
    trials: int | None = _flag(SEARCH, "N", "also run a hyperparameter search of N trials")
    time_limit: float | None = _flag(SEARCH, "SECONDS", "a time limit for the whole command")
    jobs: int | None = _flag(SEARCH, "N", "the number of processes (default: one for each core)")
    seed: int = _flag(SEARCH, "N", "the random seed of the splits and the search (default: 0)", 0)

    def __post_init__(self) -> None:
        self._started = time.monotonic()
        for item in fields(self):
            if item.default == ():
                given = getattr(self, item.name)
                values = [given] if isinstance(given, str) else [] if given is None else list(given)
                setattr(self, item.name, values)
        self.has_default_classifiers = self.classifiers is None
        self.classifiers = self._chosen_entries()
        if self.costs is not None:
            self.costs = _parse_costs(self.costs)
        self._check()
        # These options are hashed or saved as JSON, which cannot hold a NumPy integer.
        for name in (*_COUNTS, "seed"):
            if getattr(self, name) is not None:
                setattr(self, name, int(getattr(self, name)))

    def _chosen_entries(self) -> list[Entry]:
        """Return the entries that `classifiers` asks for, in the order of the registry."""
        entries = {CARD: REGISTRY[CARD]} if self.points else {}
        if self.classifiers is None:
            defaults = [REGISTRY[name] for name in names_with("by default", "baseline")]
            others = [entry for entry in defaults if not (self.points and entry.symbolic)]
            return [*entries.values(), *others]
        given = self.classifiers
        spellings = {name.casefold(): name for name in _SELECTABLE}
        for item in (given.split(",") if isinstance(given, str) else list(given)) or [""]:
            text = item.name if isinstance(item, Entry) else item.strip()
            name = spellings.get(text.casefold())
            if name is None:
                raise TableError(
                    f"{text!r} is not a classifier; choose from {', '.join(_SELECTABLE)}."
                )
            entries[name] = item if isinstance(item, Entry) else REGISTRY[name]
        return [entries[name] for name in _SELECTABLE if name in entries]

    def _check(self) -> None:
        def require(name: str, is_valid: Any, requirement: str) -> None:
            if not is_valid:
                given = getattr(self, name)
                raise TableError(f"{option(name)} must be {requirement}, not {given!r}.")

        for name in _COUNTS:
            count = getattr(self, name)
            is_count = isinstance(count, Integral) and count > 0  # type: ignore[operator]
            require(name, count is None or is_count, "a whole number, 1 or more")
        require("points", (self.points or 0) <= _MAX_CONDITIONS, f"at most {_MAX_CONDITIONS}")
        require("seed", isinstance(self.seed, Integral), "a whole number")
        require("time_limit", self.time_limit is None or self.time_limit > 0, "more than 0 seconds")
        require("metric", self.metric in METRICS, f"one of {', '.join(METRICS)}")
        require("class_weight", self.class_weight in (None, "balanced"), "'balanced' or left out")
        if isinstance(self.plan, str):
            require("plan", self.plan in ("folds", "holdout"), "folds or holdout")
        if self.threshold is not None:
            is_probability = isinstance(self.threshold, Real) and 0 < self.threshold < 1
            require("threshold", is_probability, "a probability between 0 and 1")
        for first, second, effect in _CONFLICTS:
            if getattr(self, first) and getattr(self, second):
                raise TableError(f"{option(first)} {effect}, so leave out {option(second)}.")

    @property
    def classifier_names(self) -> list[str]:
        """The names of the classifiers that the model and the formula may use."""
        return [entry.name for entry in self.classifiers]

    @property
    def decision_threshold(self) -> float | None:
        """`threshold`, or else the probability at which both mistakes have equal expected cost."""
        return self.costs[1] / sum(self.costs) if self.costs else self.threshold

    def seconds_left(self) -> float:
        """Return what remains of the time limit, which may be infinite or negative."""
        return self._started + (self.time_limit or math.inf) - time.monotonic()

    def is_too_large(self, n_nodes: int | None) -> bool:
        """Return whether a formula of this size exceeds `max_nodes`."""
        return (n_nodes or 0) > (self.max_nodes or math.inf)


def options_under(heading: str) -> list[Any]:
    """Return the fields of `Options` whose flags are listed under this heading."""
    return [item for item in fields(Options) if item.metadata.get("heading") == heading]


def _parse_costs(given: Any) -> tuple[float, float]:
    """Return the costs of a miss and of a false alarm, from two numbers or text such as "5,1"."""
    try:
        miss, alarm = map(float, given.split(",") if isinstance(given, str) else given)
    except (TypeError, ValueError):
        miss = alarm = math.nan
    if not (min(miss, alarm) > 0 and 0 < alarm / (miss + alarm) < 1):
        raise TableError(
            f"{option('costs')} takes two numbers above 0, for a missed positive and a false "
            f"alarm, such as 5,1; not {given!r}."
        )
    return miss, alarm
