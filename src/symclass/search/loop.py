"""The paper's search for a classifier and its hyperparameters.

Optuna's tree-structured Parzen estimator (TPE) proposes each trial from the scores of earlier ones.
"""

import math
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from functools import partial
from typing import Any, NamedTuple

import optuna

from symclass.deadline import TimeLimitExceeded, check_deadline
from symclass.registry import Entry
from symclass.search.trials import Outcome, Trial, derive_seed, one_line, timed

_N_RANDOM_TRIALS = 10  # drawn at random, before TPE has enough scores to learn from
_MAX_ERROR_LENGTH = 500  # characters


class Proposal(NamedTuple):
    """A trial that has yet to be run."""

    number: int
    entry: Entry
    params: dict[str, Any]
    seed: int

    def build(self) -> Any:
        """Return the trial's unfitted estimator."""
        return self.entry.build(self.params, self.seed)

    def trial(self, result: Outcome | BaseException, seconds: float) -> Trial:
        """Return the record of this trial, given its outcome or error and its CPU time."""
        if isinstance(result, Outcome) and not math.isfinite(result.score):
            result = ValueError(f"the score is {result.score}")
        name, seconds = self.entry.name, round(seconds, 4)
        trial = Trial(self.number, name, self.params, self.seed, "complete", seconds=seconds)
        if isinstance(result, Outcome):
            return replace(trial, **asdict(result))
        return replace(trial, status="failed", error=one_line(result)[:_MAX_ERROR_LENGTH])


class SearchResult(NamedTuple):
    """The finished trials of a search, and why it stopped early, if it did."""

    trials: list[Trial]
    stopped: str | None  # "time limit", "interrupt", or None if every trial ran


def search(
    entries: Sequence[Entry],
    evaluate: Callable[[Any, bool], Outcome],
    n_trials: int,
    seed: int,
    **options: Any,
) -> SearchResult:
    """Run a search in this process, one trial at a time.

    `evaluate(estimator, takes_frames)` scores an unfitted estimator. The other arguments are those
    of `run_trials`.
    """

    def run(proposal: Proposal) -> Trial:
        result, seconds = timed(lambda: evaluate(proposal.build(), proposal.entry.takes_frames))
        return proposal.trial(result, seconds)

    return run_trials(entries, lambda proposal: partial(run, proposal), n_trials, seed, **options)


def run_trials(
    entries: Sequence[Entry],
    start: Callable[[Proposal], Callable[[], Trial]],
    n_trials: int,
    seed: int,
    *,
    finished: Sequence[Trial] = (),
    on_trial: Callable[[Trial], None] | None = None,
    first: Sequence[tuple[str, Mapping[str, Any]]] = (),
    n_parallel: int = 1,
) -> SearchResult:
    """Run a TPE search until it has `n_trials`, Ctrl-C is pressed, or a `time_limit` runs out.

    Parameters
    ----------
    entries : sequence of Entry
        The classifiers to choose from, with their search spaces.
    start : callable
        Starts a proposed trial, and returns a function that waits for its record.
    n_trials, seed : int
        The total number of trials, and the seed from which each trial's seeds are derived.
    finished : sequence of Trial
        The trials of a stopped search with `n_parallel=1`. It continues as if it had not stopped.
    on_trial : callable
        Called with each trial when it has finished.
    first : sequence of (name, hyperparameters)
        The opening trials, in place of random ones. All of them finish before TPE proposes any.
    n_parallel : int
        How many trials may run at once. A proposal never sees the scores of the `n_parallel - 1`
        trials before it, even if they have finished, so their speed cannot change the result.
    """
    sampler = _Sampler(entries, len(first) or _N_RANDOM_TRIALS, n_parallel > 1)
    trials = list(finished)
    running: deque[Callable[[], Trial]] = deque()

    def wait_until_running(count: int) -> None:
        """Finish the oldest trials until at most `count` are still running."""
        while len(running) > count:
            trial = running.popleft()()
            trials.append(trial)
            if on_trial:
                on_trial(trial)
            sampler.tell(trial)

    try:
        for trial in finished:
            sampler.ask(0, trial.classifier, trial.params)
            sampler.tell(trial)
        for number in range(len(finished), n_trials):
            check_deadline()
            if number == len(first):
                wait_until_running(0)
            given = first[number] if number < len(first) else ()
            entry, params = sampler.ask(derive_seed(seed, "sampler", number), *given)
            running.append(start(Proposal(number, entry, params, derive_seed(seed, "fit", number))))
            wait_until_running(n_parallel - 1)
        wait_until_running(0)
    except TimeLimitExceeded:
        return SearchResult(trials, "time limit")
    except KeyboardInterrupt:
        return SearchResult(trials, "interrupt")
    return SearchResult(trials, None)


class _Sampler:
    """Optuna's ask-and-tell interface, over the search spaces of registry entries.

    Optuna knows a hyperparameter as "Classifier.name". It knows a categorical value by its
    position among the choices, because a choice may be a list, which Optuna does not accept.
    """

    def __init__(self, entries: Sequence[Entry], n_random: int, is_parallel: bool) -> None:
        # The "constant liar" counts running trials as bad ones, so that trials which are proposed
        # together differ.
        self._settings: dict[str, Any] = {
            "n_startup_trials": n_random,
            "constant_liar": is_parallel,
        }
        if is_parallel:
            # After only one trial of a classifier, the best of many draws is the end of a range.
            self._settings["n_ei_candidates"] = 4
        self._entries = {entry.name: entry for entry in entries}
        with _quiet_optuna():
            self._study = optuna.create_study(direction="maximize")

    def ask(
        self, seed: int, name: str | None = None, given: Mapping[str, Any] = {}
    ) -> tuple[Entry, dict[str, Any]]:
        """Propose a classifier and its hyperparameters. Either may be fixed by the caller."""
        # With a new sampler for each trial, a proposal depends only on the earlier trials, and a
        # checkpoint needs no random state. Hyperparameters are sampled independently, as they were
        # by the version of Optuna that the paper used.
        self._study.sampler = optuna.samplers.TPESampler(
            seed=seed, multivariate=False, **self._settings
        )
        if name:
            fixed: dict[str, Any] = {"classifier": name}
            for key, values in self._entries[name].space.items():
                if key in given:
                    choices = values.get("choices")
                    fixed[f"{name}.{key}"] = choices.index(given[key]) if choices else given[key]
            self._study.enqueue_trial(fixed)
        trial = self._study.ask()
        entry = self._entries[trial.suggest_categorical("classifier", list(self._entries))]
        params: dict[str, Any] = {}
        for key, values in entry.space.items():
            if entry.applies(key, params):
                params[key] = _suggest(trial, f"{entry.name}.{key}", values)
        return entry, params

    def tell(self, trial: Trial) -> None:
        """Report the score of the proposal that has this trial's number."""
        # A failure gets the worst score. TPE ignores trials that are marked as failed, so it would
        # keep returning to a region that looks unexplored.
        with _quiet_optuna():
            self._study.tell(trial.trial, -math.inf if trial.score is None else trial.score)


def _suggest(trial: optuna.Trial, key: str, values: Mapping[str, Any]) -> Any:
    if "choices" in values:
        return values["choices"][trial.suggest_categorical(key, range(len(values["choices"])))]
    low, high, log = values["low"], values["high"], values.get("log", False)
    if isinstance(low, int) and isinstance(high, int):
        return trial.suggest_int(key, low, high, log=log)
    return trial.suggest_float(key, low, high, log=log)


@contextmanager
def _quiet_optuna() -> Iterator[None]:
    """Silence Optuna for a block only: its log level is global, and the caller may rely on it."""
    level = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(max(level, optuna.logging.WARNING))
    try:
        yield
    finally:
        optuna.logging.set_verbosity(level)
