"""Run one replicate."""

from importlib import import_module
from typing import Any

from symclass.registry import REGISTRY
from symclass.study.config.experiment import Task
from symclass.study.jobs.attempt import run_replicate
from symclass.study.results.versions import library_versions


def preload(arguments: dict[str, Any]) -> None:
    """Also keeps imports out of the first trials' times."""
    entries = Task.from_dict(arguments).experiment.entries
    library_versions(entries)
    # A user's own classifier waits for the fork, which it might not survive.
    ours = {entry.estimator: entry for entry in REGISTRY.values()}
    for entry in (ours[entry.estimator] for entry in entries if entry.estimator in ours):
        entry.warm_up()
        for library in entry.libraries:
            import_module(library)


def run(arguments: dict[str, Any]) -> None:
    task = Task.from_dict(arguments)
    for entry in task.experiment.entries:
        entry.warm_up()
    run_replicate(task)
