"""The job that runs one replicate, the paper's Algorithm 1: split, search, record the winner."""

import logging
import os
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

from symclass.datasets.load import load_dataset
from symclass.deadline import TimeLimitExceeded, time_limit
from symclass.registry import REGISTRY
from symclass.search.evaluation import Protocol
from symclass.search.loop import search
from symclass.search.trials import best_trial
from symclass.storage.records import Record
from symclass.study.experiment import Task
from symclass.study.jobs.winner import outcome
from symclass.study.records import (
    Checkpoint,
    Progress,
    cpu_name,
    library_versions,
    new_record,
    open_checkpoint,
    read_progress,
    version_changes,
    write_record,
)

HEARTBEAT_SECONDS = 30  # The time of a killed attempt is known to within this.
GRACE_SECONDS = 2  # A fit may overrun the time limit by this much before its process is ended.
log = logging.getLogger(__name__)


def preload(arguments: dict[str, Any]) -> None:
    """Import the task's shipped classifiers, which also keeps imports out of the trials' times."""
    entries = Task.from_dict(arguments).experiment.entries
    library_versions(entries)
    # A user's own classifier is imported after the fork, because it might not survive one.
    estimators = {entry.estimator for entry in entries}
    for entry in REGISTRY.values():
        if entry.estimator in estimators:
            entry.warm_up()
            for library in entry.libraries:
                import_module(library)


def run(arguments: dict[str, Any]) -> None:
    """Run the task that `arguments` describe."""
    task = Task.from_dict(arguments)
    for entry in task.experiment.entries:
        entry.warm_up()
    run_replicate(task)


def run_replicate(task: Task) -> Record:
    """Run the trials that the task's checkpoint lacks, then write the record and return it.

    Call this in a process of its own: if a classifier ignores the time limit, the process is ended.
    """
    with open_checkpoint(task.checkpoint_path) as checkpoint:
        progress = checkpoint.progress
        if progress.outcome is None and progress.usage["seconds"] < task.limit_seconds:
            versions = library_versions(task.experiment.entries)
            if not progress.trials:
                checkpoint.take_over(_furthest_shorter_search(task, versions) or progress)
            checkpoint.append(versions=versions, cpu=cpu_name())
            seconds_left = task.limit_seconds - checkpoint.usage()["seconds"]
            try:
                with _watchdog(task, checkpoint), time_limit(seconds_left):
                    _search(task, checkpoint)
            except TimeLimitExceeded:
                checkpoint.append()
        return _conclude(task, progress)


def _furthest_shorter_search(task: Task, versions: dict[str, str]) -> Progress | None:
    """Return the furthest search of this replicate with fewer trials, in any of the experiments."""
    names = {shorter.checkpoint_path.name for shorter in task.shorter_searches}
    paths = Path(task.folder).glob(f"*/{task.source.name}/checkpoints/{task.replicate}.*")
    searches = (read_progress(path) for path in sorted(paths) if path.name in names)
    usable = (other for other in searches if not version_changes(other.versions, versions))
    return max(usable, key=lambda other: len(other.trials), default=None)


def _search(task: Task, checkpoint: Checkpoint) -> None:
    experiment = task.experiment
    protocol = Protocol(
        "holdout" if experiment.uses_inner_folds else "paper",
        load_dataset(task.source),
        task.seed,
        experiment.inner_folds,
        experiment.metric,
        task.outer_fold,
    )
    entries = list(experiment.entries)
    if experiment.trials > 1:
        # Only the winner's final fit needs a history, and keeping one does not change a result.
        entries = [
            entry.changed({"keep_history": False}) if "keep_history" in entry.fixed else entry
            for entry in entries
        ]
    result = search(
        entries,
        protocol.evaluate if experiment.trials > 1 else protocol.evaluate_once,
        experiment.trials,
        task.seed,
        finished=checkpoint.progress.trials,
        on_trial=lambda trial: checkpoint.append(trial=vars(trial)),
    )
    if result.stopped:
        raise KeyboardInterrupt if result.stopped == "interrupt" else TimeLimitExceeded
    checkpoint.append(outcome=outcome(experiment, protocol, result.trials))


def _conclude(task: Task, progress: Progress) -> Record:
    """Write the record, and summarise the replicate in the job's log."""
    record = new_record(task, progress)
    write_record(task, record)

    trials = progress.trials
    failures = Counter((trial.classifier, trial.error) for trial in trials if trial.error)
    for (name, error), n_trials in failures.items():
        log.info(f"{name} failed in {n_trials} of its trials: {error}")
    constant = Counter(trial.classifier for trial in trials if trial.n_predicted == 1)
    for name, n_trials in constant.items():
        log.info(f"{name} predicted a single class in {n_trials} of its trials.")
    winner = best_trial(trials)
    if progress.outcome is None:
        log.info(
            f"Timed out after {len(trials)} of {task.experiment.trials} trials. "
            "Raise `replicate_hours` to continue."
        )
    elif winner:
        remark = " It predicts a single class." if winner.n_predicted == 1 else ""
        log.info(
            f"{winner.classifier} won in trial {winner.trial}, with {winner.score:.4f}.{remark}"
        )
    return record


@contextmanager
def _watchdog(task: Task, checkpoint: Checkpoint) -> Iterator[None]:
    """Record the time during long trials, and end the process if a fit ignores the deadline."""
    finished = threading.Event()

    def seconds_left() -> float:
        return task.limit_seconds + GRACE_SECONDS - checkpoint.usage()["seconds"]

    def watch() -> None:
        while not finished.wait(min(HEARTBEAT_SECONDS, max(seconds_left(), 0))):
            with checkpoint.lock:
                overdue = seconds_left() <= 0
                try:
                    checkpoint.append()
                    if overdue:
                        _conclude(task, checkpoint.progress)
                        os._exit(0)
                except OSError as error:
                    log.error("The checkpoint cannot be written: %s", error)
                    if overdue:
                        os._exit(1)

    thread = threading.Thread(target=watch, daemon=True)
    thread.start()
    try:
        yield
    finally:
        finished.set()
        thread.join()
