"""One replicate, the paper's Algorithm 1: split, search, and note the winner."""

import logging
import os
import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import pandas as pd

from symclass.datasets.load import load_dataset
from symclass.deadline import TimeLimitExceeded, time_limit
from symclass.formulas import Formula
from symclass.formulas.algebra import over_columns
from symclass.formulas.export.text import describe, symbol
from symclass.registry import Entry, final_step
from symclass.search import metrics
from symclass.search.evaluation import Fit, timed
from symclass.search.loop import search
from symclass.search.protocols import Protocol
from symclass.search.trials import Trial, best_trial
from symclass.storage.details import packed_history, packed_predictions
from symclass.storage.records import Record
from symclass.study.config.experiment import Experiment, Task
from symclass.study.results.checkpoint import Checkpoint, Progress, open_checkpoint, read_progress
from symclass.study.results.records import new_record, write_record
from symclass.study.results.versions import cpu_name, differences, library_versions
from symclass.tables.fold import Fold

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
    if (
        experiment.trials > 1
    ):  # Only the winner's history is kept, and keeping one changes no result.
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
    checkpoint.append(outcome=_outcome(experiment, protocol, result.trials))


def _outcome(experiment: Experiment, protocol: Protocol, trials: Sequence[Trial]) -> dict[str, Any]:
    """The winner and the best formula, each with its score on the test fold."""
    winner = best_trial(trials)
    if winner is None:
        return {}
    entries = {entry.name: entry for entry in experiment.entries}
    selected = experiment.protocol == "paper" or experiment.selects_inside
    outcome = {"winner": winner.classifier, "selection_score": winner.score if selected else None}
    symbolic = best_trial(trial for trial in trials if entries[trial.classifier].symbolic)
    fields: dict[str, Any] = {}
    if symbolic:
        fields, text = _refit(entries[symbolic.classifier], protocol, symbolic)
    if symbolic and fields:
        outcome |= {
            "formula": text,
            "formula_classifier": symbolic.classifier,
            "formula_score": fields["score"],
            "formula_nodes": fields["n_nodes"],
        }
    if not (
        experiment.selects_inside or experiment.scoring
    ):  # The winning trial was the final fit.
        own = {"score": winner.score, "fit_seconds": winner.seconds, "n_nodes": winner.n_nodes}
        fields = own | {"history": fields.get("history") if winner is symbolic else None}
    elif winner is not symbolic:
        fields, _ = _refit(entries[winner.classifier], protocol, winner)
    return outcome | fields


def _refit(entry: Entry, protocol: Protocol, trial: Trial) -> tuple[dict[str, Any], str | None]:
    """A record's fields for a trial's model on the whole training fold, and its formula."""
    frames = entry.takes_frames
    fit: Fit | Exception | None = protocol.only_fit
    seconds = trial.seconds
    if fit is None:
        fit, seconds = timed(
            lambda: protocol.final_fit(entry.build(trial.params, trial.seed), frames)
        )
    if isinstance(fit, Exception):
        log.error("Trial %d cannot be fitted on the training fold.", trial.trial, exc_info=fit)
        return {}, None
    fields: dict[str, Any] = {
        "score": protocol.score(fit),
        "fit_seconds": seconds,
        "n_nodes": fit.n_nodes,
    }
    if (rows := fit.predictions).probabilities is not None:
        fields |= {"auc": metrics.auc(rows).value, "log_loss": metrics.log_loss(rows).value}
        fields["predictions"] = packed_predictions(
            protocol.test_rows, rows.truth, rows.risks, protocol.classes
        )
    if (
        isinstance(history := getattr(final_step(fit.model), "history_", None), pd.DataFrame)
        and "evaluations" in history
    ):
        fields["history"] = packed_history(history)
    return fields, _formula_text(
        entry, fit, protocol.outer.taken(frames)
    ) if entry.symbolic else None


def _formula_text(entry: Entry, fit: Fit, fold: Fold) -> str | None:
    """In the dataset's own columns, or else as a class of the user's writes it."""
    model = final_step(fit.model)
    model = (
        model.calibrated_classifiers_[0].estimator
        if hasattr(model, "calibrated_classifiers_")
        else model
    )
    formula = getattr(model := final_step(model), "formula_", None)
    if isinstance(formula, Formula) and (
        not entry.takes_frames or getattr(model, "takes_typed_tables", False)
    ):
        whole = over_columns(formula, fold.features, fold.columns, formula.labels)
        text = describe(whole, list(map(symbol, fold.columns)))
    elif writer := getattr(model, "describe", None) or getattr(model, "sympy", None):
        text = str(writer())
    elif formula is not None or type(model).__str__ is not object.__str__:
        text = str(model if formula is None else formula)
    else:
        return None
    return text + "\nThe columns are standardised." * entry.scale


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
