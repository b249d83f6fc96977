"""A replicate's record: one JSON file with its outcome and all its trials."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from symclass._files import write_atomically
from symclass.search.trials import Trial
from symclass.storage.records import (
    FORMAT,
    USAGE_FIELDS,
    Record,
    outcome_of,
    require_known_format,
)
from symclass.study.config.experiment import Task


def new_record(
    task: Task,
    trials: Sequence[Trial],
    outcome: Mapping[str, Any] | None,
    usage: Mapping[str, float],
    versions: Mapping[str, str],
    cpus: Sequence[str],
) -> Record:
    """The record of a complete replicate or, with no outcome, of one that timed out."""
    return {
        "format": FORMAT,
        "experiment": task.experiment.name,
        "dataset": task.source.name,
        "replicate": task.replicate,
        "status": "timed_out" if outcome is None else "complete",
        **{name: usage[name] for name in USAGE_FIELDS},
        "n_trials": len(trials),
        **outcome_of(outcome or {}),
        "protocol": task.experiment.protocol,
        "backend": task.experiment.backend,
        "fingerprint": task.experiment.fingerprint,
        "versions": dict(versions),
        "cpu": "; ".join(cpus) or None,
        "sha256": task.source.sha256,
        "trials": [vars(trial) for trial in trials],
    }


def write_record(task: Task, record: Record) -> None:
    write_atomically(task.record_path, json.dumps(record) + "\n")


def read_record(task: Task) -> Record | None:
    """The task's record; None if it is missing, damaged, or from other settings or data."""
    try:
        record = json.loads(task.record_path.read_bytes())
    except (FileNotFoundError, ValueError):
        return None
    if not isinstance(record, dict):
        return None
    require_known_format(record.get("format", FORMAT), FORMAT, task.record_path)
    return record if belongs_to(record, task) else None


def belongs_to(record: Record, task: Task) -> bool:
    made_with = record.get("fingerprint"), record.get("sha256")
    return made_with == (task.experiment.fingerprint, task.source.sha256)


def is_final(record: Record, task: Task) -> bool:
    """Whether nothing is left to do: it finished, or it has used up the present limit."""
    return record["status"] == "complete" or record["seconds"] >= task.limit_seconds
