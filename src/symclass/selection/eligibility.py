"""Which classifiers take part in a selection, and with which hyperparameters."""

import inspect
import math
import sys
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from importlib import import_module
from typing import Any

from symclass.errors import TableError, option
from symclass.registry import REGISTRY, Entry
from symclass.search.trials import one_line
from symclass.selection.options import BASELINE, CARD
from symclass.selection.problem import Problem
from symclass.tables.notes import Note, note


@dataclass(frozen=True)
class EligibleClassifiers:
    """The trials that a selection plans to run."""

    baseline: Entry  # Logistic regression is always scored, even if it may not be chosen.
    entries: list[Entry]  # the other classifiers, with those that give a good model soonest first
    portfolio: list[tuple[Entry, dict[str, Any]]]  # fixed hyperparameters, which are tried first
    n_searched: int  # the number of Optuna's trials, which follow
    notes: list[Note]  # on classifiers that were left out, and on extra trials

    @property
    def n_trials(self) -> int:
        """The number of trials, not counting the baseline's."""
        return len(self.portfolio) + self.n_searched


def eligible_classifiers(problem: Problem) -> EligibleClassifiers:
    """Return the classifiers that can meet the problem's constraints, configured to do so.

    This imports them, and compiles their parts of the engine if that has not been done yet.
    """
    options = problem.options
    asked = {entry.name: entry for entry in options.classifiers}
    baseline = _configured(asked.pop(BASELINE, REGISTRY[BASELINE]), problem)
    baseline = replace(baseline, symbolic=True)
    entries, left_out = [], defaultdict(list)
    for entry in sorted(asked.values(), key=lambda entry: entry.in_select.turn):
        is_in_portfolio = entry.in_select.portfolio or entry.name == CARD
        if options.has_default_classifiers and not options.trials and not is_in_portfolio:
            continue
        reason = _why_unloadable(entry) or _why_unsuitable(entry, problem)
        if reason:
            left_out[reason].append(entry.name)
        else:
            entry.warm_up()
            entries.append(_configured(entry, problem))
    notes = [
        note("classifiers_left_out", names=", ".join(names), reason=reason)
        for reason, names in left_out.items()
    ]
    if not entries and BASELINE not in options.classifier_names:
        raise TableError(f"No classifier is left. {' '.join(notes)}")

    if not options.trials:
        portfolio = [
            (entry, params)
            for entry in entries
            for params in portfolio_of(entry) or [first_params(entry)]
        ]
        return EligibleClassifiers(baseline, entries, portfolio, 0, notes)
    # A search among named classifiers replaces the portfolio. Otherwise it follows the portfolio.
    portfolio = []
    if options.has_default_classifiers:
        portfolio = [(entry, params) for entry in entries for params in portfolio_of(entry)]
    if len(entries) > options.trials:
        notes.append(note("more_trials", count=len(entries)))
    n_searched = max(options.trials, len(entries))
    return EligibleClassifiers(baseline, entries or [baseline], portfolio, n_searched, notes)


def portfolio_of(entry: Entry) -> list[dict[str, Any]]:
    """Return an entry's distinct sets of portfolio hyperparameters."""
    portfolio = []
    for params in entry.in_select.portfolio:
        params = _without_fixed(params, entry)
        if params not in portfolio:
            portfolio.append(params)
    return portfolio


def first_params(entry: Entry) -> dict[str, Any]:
    """Return the hyperparameters of a classifier's first trial.

    Each is the entry's starting value, or else the estimator's default. If that lies outside the
    search space, the first choice or the middle of the range is used.
    """
    defaults = {name: parameter.default for name, parameter in _parameters(entry).items()}
    defaults |= entry.in_select.start
    return {name: _within(defaults.get(name), values) for name, values in entry.space.items()}


def _within(value: Any, values: Mapping[str, Any]) -> Any:
    if "choices" in values:
        return value if value in values["choices"] else values["choices"][0]
    low, high = values["low"], values["high"]
    if isinstance(value, int | float) and low <= value <= high:
        return value
    middle = math.sqrt(low * high) if values.get("log") else (low + high) / 2
    return round(middle) if isinstance(low, int) and isinstance(high, int) else middle


def _parameters(entry: Entry) -> Mapping[str, inspect.Parameter]:
    return inspect.signature(entry.load()).parameters


def _without_fixed(params: Mapping[str, Any], entry: Entry) -> dict[str, Any]:
    """Drop the hyperparameters that the entry fixes, because the user may have set those."""
    return {name: value for name, value in params.items() if name not in entry.fixed}


def _node_limit(entry: Entry, problem: Problem) -> int | None:
    """Return the estimator's `max_nodes` that keeps its whole model within the user's limit.

    The result is None or 0 if the user gave no limit, or if the estimator cannot keep to it.
    """
    limit = problem.options.max_nodes or 0
    if hasattr(entry.load(), "pruned"):  # A sum of terms can be pruned to any size.
        return limit
    if not entry.in_select.capped:
        return None
    # The limit of a genetic programming method applies to the tree of each class.
    return min(entry.in_select.fixed.get("max_nodes", 0), limit // len(problem.table.classes))


def _formula_constraints(problem: Problem) -> list[tuple[str, Any, str]]:
    """Return each constraint's estimator parameter, its value, and what lacking it means."""
    return [
        ("include", problem.included, "cannot be made to use a column"),
        ("ordered", problem.order, "cannot fit an ordinal model"),
        ("max_conditions", problem.options.points, "cannot make a points card"),
    ]


def _configured(entry: Entry, problem: Problem) -> Entry:
    """Return the entry with the registry's settings for `select`, and the user's constraints."""
    fixed = _without_fixed(entry.in_select.fixed, entry)
    if problem.options.class_weight:
        fixed["class_weight"] = problem.options.class_weight
    node_limit = _node_limit(entry, problem)
    if node_limit:
        fixed["max_nodes"] = node_limit
    for name, value, _ in _formula_constraints(problem):
        if value and name in _parameters(entry):
            fixed[name] = value
    return entry.changed(fixed, _without_fixed(entry.in_select.space, entry))


def _why_unsuitable(entry: Entry, problem: Problem) -> str | None:
    """Return why a classifier cannot meet the constraints, or None if it can."""
    parameters = _parameters(entry)
    is_binary = len(problem.table.classes) == 2
    can_be_monotonic = "monotonic_cst" in parameters and (is_binary or "ordered" in parameters)
    if problem.monotonic and not can_be_monotonic:
        return "cannot follow a monotonic constraint"
    if entry.name == CARD and not is_binary:
        return "needs two classes"
    if not entry.symbolic:
        return None
    for name, value, reason in _formula_constraints(problem):
        if value and name not in parameters:
            return reason
    if problem.options.max_nodes and not _node_limit(entry, problem):
        return f"cannot keep to {option('max_nodes')} {problem.options.max_nodes}"
    return None


def _why_unloadable(entry: Entry) -> str | None:
    """Import a classifier's libraries. Return why one fails to load, or None if none does."""
    for library in entry.libraries:
        try:
            import_module(library)
        except Exception as error:  # Each library reports a missing shared object differently.
            reason = f"cannot load {library} ({one_line(error)[:200]})"
            if sys.platform == "darwin":
                reason += "; if it lacks OpenMP, run `brew install libomp`"
            return reason
    return None
