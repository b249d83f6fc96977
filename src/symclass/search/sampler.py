"""Optuna's TPE, which proposes a classifier and its parameters from the trials so far."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import optuna

from symclass.registry import Entry
from symclass.search.trials import Trial

N_RANDOM = 10  # Trials drawn at random, before there is enough to learn from.
_PAPER: dict[str, Any] = {"constant_liar": False}
# Trials that are under way count as bad, or those proposed together would all be alike. And it
# draws few candidates: while a classifier has had one trial, the best of many is a range's far end.
_SIDE_BY_SIDE: dict[str, Any] = {"constant_liar": True, "n_ei_candidates": 4}


class Sampler:
    def __init__(
        self, entries: Sequence[Entry], n_random: int = N_RANDOM, side_by_side: bool = False
    ) -> None:
        self._settings = {
            "n_startup_trials": n_random,
            **(_SIDE_BY_SIDE if side_by_side else _PAPER),
        }
        self._entries = {entry.name: entry for entry in entries}
        with _quiet_optuna():
            self._study = optuna.create_study(direction="maximize")

    def propose(
        self, seed: int, name: str | None = None, given: Mapping[str, Any] | None = None
    ) -> tuple[Entry, dict[str, Any]]:
        """The next trial's settings. The classifier's `name` and some parameters may be given."""
        # A new sampler for each trial makes a proposal depend on the earlier trials alone, with no
        # random state to save. It samples each parameter by itself, as in the paper's day.
        self._study.sampler = optuna.samplers.TPESampler(
            seed=seed, multivariate=False, **self._settings
        )
        if name:
            self._study.enqueue_trial(self._in_optunas_terms(name, given or {}))
        asked = self._study.ask()
        entry = self._entries[asked.suggest_categorical("classifier", list(self._entries))]
        params: dict[str, Any] = {}
        for key, values in entry.space.items():
            if entry.applies(key, params):
                params[key] = _suggest(asked, f"{entry.name}.{key}", values)
        return entry, params

    def learn(self, trial: Trial) -> None:
        """Take in the result of a proposal. Proposals are numbered from 0, as trials are."""
        with _quiet_optuna():
            # TPE ignores failed trials, and would keep coming back to what looks unexplored.
            self._study.tell(trial.trial, -math.inf if trial.score is None else trial.score)

    def _in_optunas_terms(self, name: str, params: Mapping[str, Any]) -> dict[str, Any]:
        known: dict[str, Any] = {"classifier": name}
        for key, values in self._entries[name].space.items():
            if key in params:
                choices = values.get("choices")
                known[f"{name}.{key}"] = choices.index(params[key]) if choices else params[key]
        return known


def _suggest(asked: optuna.Trial, key: str, values: Mapping[str, Any]) -> Any:
    if "choices" in values:
        # By position, because a choice may be a list, which Optuna does not take.
        return values["choices"][asked.suggest_categorical(key, range(len(values["choices"])))]
    low, high, log = values["low"], values["high"], values.get("log", False)
    if isinstance(low, int) and isinstance(high, int):
        return asked.suggest_int(key, low, high, log=log)
    return asked.suggest_float(key, low, high, log=log)


@contextmanager
def _quiet_optuna() -> Iterator[None]:
    """Its logging is global, and the caller may have studies of their own."""
    level = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(max(level, optuna.logging.WARNING))
    try:
        yield
    finally:
        optuna.logging.set_verbosity(level)
