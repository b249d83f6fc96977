"""The paper's search: a classifier and its parameters are proposed and scored, trial by trial."""

import math
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any, NamedTuple

from symclass.deadline import TimeLimitExceeded, check_deadline
from symclass.registry import Entry
from symclass.search.evaluation import timed
from symclass.search.sampler import N_RANDOM, Sampler
from symclass.search.seeds import derive_seed
from symclass.search.trials import Outcome, Trial, one_line


class Proposal(NamedTuple):
    """A trial that is still to be run."""

    number: int
    entry: Entry
    params: dict[str, Any]
    seed: int

    def build(self) -> Any:
        return self.entry.build(self.params, self.seed)

    def trial(self, result: Outcome | BaseException, seconds: float) -> Trial:
        if isinstance(result, Outcome) and not math.isfinite(result.score):
            result = ValueError(f"the score is {result.score}")
        fields: dict[str, Any]
        if isinstance(result, Outcome):
            fields = {"status": "complete", **asdict(result)}
        else:
            fields = {"status": "failed", "error": one_line(result)[:500]}
        fields["seconds"] = round(seconds, 4)
        return Trial(self.number, self.entry.name, self.params, self.seed, **fields)


# Starts a trial, and returns a function that waits for its end.
Start = Callable[[Proposal], Callable[[], Trial]]


@dataclass(frozen=True)
class SearchResult:
    trials: list[Trial]
    stopped: str | None  # "time limit", "interrupt", or None if every trial ran.


def search(
    entries: Sequence[Entry],
    evaluate: Callable[[Any, bool], Outcome],
    n_trials: int,
    seed: int,
    **options: Any,
) -> SearchResult:
    """`run_trials`, one by one in this process.

    `evaluate` scores an unfitted estimator, and is told whether that takes frames.
    """

    def run(proposal: Proposal) -> Trial:
        frames = proposal.entry.takes_frames
        return proposal.trial(*timed(lambda: evaluate(proposal.build(), frames)))

    return run_trials(entries, lambda proposal: partial(run, proposal), n_trials, seed, **options)


def run_trials(
    entries: Sequence[Entry],
    start: Start,
    n_trials: int,
    seed: int,
    *,
    finished: Sequence[Trial] = (),
    on_trial: Callable[[Trial], None] | None = None,
    first: Sequence[tuple[str, Mapping[str, Any]]] = (),
    at_once: int = 1,
) -> SearchResult:
    """Run trials until there are `n_trials`. Ctrl-C and an enclosing `time_limit` end it early.

    `first` gives the first trials' classifiers, each with any of its parameters, in place of
    random ones. A later proposal knows their results, and those of all others but the latest
    `at_once - 1`, whether or not these have ended: so that many can run side by side, and their
    speed changes nothing. Given the `finished` trials of a stopped search of one at once, it goes
    on as if it had never stopped.
    """
    sampler, trials = Sampler(entries, len(first) or N_RANDOM, at_once > 1), list(finished)
    under_way: deque[Callable[[], Trial]] = deque()

    def wait() -> None:
        trials.append(trial := under_way.popleft()())
        if on_trial:
            on_trial(trial)
        sampler.learn(trial)

    try:
        for trial in trials:
            sampler.propose(0, trial.classifier, trial.params)
            sampler.learn(trial)
        for number in range(len(trials), n_trials):
            check_deadline()
            while under_way and number == len(first):
                wait()
            given = first[number] if number < len(first) else (None, None)
            entry, params = sampler.propose(derive_seed(seed, "sampler", number), *given)
            under_way.append(
                start(Proposal(number, entry, params, derive_seed(seed, "fit", number)))
            )
            if len(under_way) == at_once:
                wait()
        while under_way:
            wait()
    except TimeLimitExceeded:
        return SearchResult(trials, "time limit")
    except KeyboardInterrupt:
        return SearchResult(trials, "interrupt")
    return SearchResult(trials, None)
