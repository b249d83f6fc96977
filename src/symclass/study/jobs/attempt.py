"""One replicate, the paper's Algorithm 1: split, search, and note the winner."""

import logging
import os
import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from symclass.datasets.load import load_dataset
from symclass.deadline import TimeLimitExceeded, time_limit
from symclass.search.loop import search
from symclass.search.protocols import Protocol
from symclass.search.trials import Trial, best_trial
from symclass.storage.records import Record
from symclass.study.config.experiment import Task
from symclass.study.jobs.winner import outcome
from symclass.study.results.checkpoint import Checkpoint, Progress, open_checkpoint, read_progress
from symclass.study.results.records import new_record, write_record
from symclass.study.results.versions import cpu_name, differences, library_versions

HEARTBEAT_SECONDS = 30  # A killed attempt's time is known to within this.
GRACE_SECONDS = 2  # How long a fit may overrun the limit before its process is ended.
log = logging.getLogger(__name__)


def run_replicate(task: Task) -> Record:
    """Do what the task's checkpoint leaves to do, and write the record.

    Call it in a process of its own: a classifier that ignores the time limit ends the process.
    """
    with open_checkpoint(task.checkpoint_path) as checkpoint:
        progress = checkpoint.progress
        if progress.outcome is None and progress.usage["seconds"] < task.limit_seconds:
            versions = library_versions(task.experiment.entries)
            if not progress.trials and (shorter := _shorter_search(task, versions)):
                checkpoint.take_over(shorter)
            checkpoint.append(versions=versions, cpu=cpu_name())
            left = task.limit_seconds - checkpoint.usage()["seconds"]
            try:
                with _watchdog(task, checkpoint), time_limit(left):
                    _attempt(task, checkpoint)
            except TimeLimitExceeded:
                checkpoint.append()
        return _conclude(task, checkpoint)


def _shorter_search(task: Task, versions: dict[str, str]) -> Progress | None:
    """The furthest of this replicate's searches that were to have fewer trials."""
    paths = (each.checkpoint_path for each in task.with_fewer_trials)
    found = [read_progress(path) for path in paths if path.exists()]
    usable = [each for each in found if not differences(each.versions, versions)]
    return max(usable, key=lambda each: len(each.trials), default=None)


def _attempt(task: Task, checkpoint: Checkpoint) -> None:
    experiment = task.experiment
    dataset = load_dataset(task.source)
    scored_as = "holdout" if experiment.selects_inside else "paper"
    settings = experiment.inner_folds, experiment.metric, task.outer_fold
    protocol = Protocol(scored_as, dataset, task.seed, *settings)
    entries, evaluate = list(experiment.entries), protocol.evaluate_once
    if experiment.trials > 1:
        # Only the winner's history is kept, and keeping one changes no result.
        quiet = {"keep_history": False}
        entries = [e.changed(quiet) if "keep_history" in e.fixed else e for e in entries]
        evaluate = protocol.evaluate
    result = search(
        entries,
        evaluate,
        experiment.trials,
        task.seed,
        finished=checkpoint.progress.trials,
        on_trial=lambda trial: checkpoint.append(trial=vars(trial)),
    )
    if result.stopped:
        raise KeyboardInterrupt if result.stopped == "interrupt" else TimeLimitExceeded
    checkpoint.append(outcome=outcome(experiment, protocol, result.trials))


def _conclude(task: Task, checkpoint: Checkpoint) -> Record:
    done = checkpoint.progress
    record = new_record(task, done.trials, done.outcome, done.usage, done.versions, done.cpus)
    write_record(task, record)
    for note in _notes(task, done.trials, record):
        log.info(note)
    return record


def _notes(task: Task, trials: Sequence[Trial], record: Record) -> Iterator[str]:
    failures = Counter((trial.classifier, trial.error) for trial in trials if trial.error)
    for (name, error), count in failures.items():
        yield f"{name} failed in {count} of its trials: {error}"
    constant = Counter(trial.classifier for trial in trials if trial.n_predicted == 1)
    for name, count in constant.items():
        yield f"{name} predicted a single class in {count} of its trials."
    winner = best_trial(trials)
    if record["status"] == "timed_out":
        yield (
            f"Timed out after {len(trials)} of {task.experiment.trials} trials. "
            "Raise `replicate_hours` to continue."
        )
    elif winner:
        remark = " It predicts a single class." if winner.n_predicted == 1 else ""
        yield f"{winner.classifier} won in trial {winner.trial}, with {winner.score:.4f}.{remark}"


@contextmanager
def _watchdog(task: Task, checkpoint: Checkpoint) -> Iterator[None]:
    """Note the time during long trials, and end a fit that never looks at the deadline."""
    ended = threading.Event()

    def left() -> float:
        return task.limit_seconds + GRACE_SECONDS - checkpoint.usage()["seconds"]

    def watch() -> None:
        while not ended.wait(min(HEARTBEAT_SECONDS, max(left(), 0))):
            with checkpoint.lock:
                overdue, status = left() <= 0, 1
                try:
                    checkpoint.append()
                    if overdue:
                        _conclude(task, checkpoint)
                        status = 0
                except OSError as error:
                    log.error("The checkpoint cannot be written: %s", error)
                if overdue:
                    os._exit(status)

    thread = threading.Thread(target=watch, daemon=True)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()
