"""Answers for the Snakefile: which jobs are due, and their inputs, arguments and resources.

Whether a result is up to date is read from the result itself. Snakemake's own metadata cannot be
used, because it is not copied with results/ to another machine.
"""

import hashlib
import inspect
import json
import math
import os
import time
from collections.abc import Callable
from dataclasses import replace
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any

from symclass import analysis
from symclass.study import cost
from symclass.study.experiment import Task
from symclass.study.records import read_record
from symclass.study.study import Study

# On a cluster, replicates that should take less than these seconds are submitted in groups.
_GROUPS = {"short": 5 * 60, "medium": 60 * 60}
_OVERRUN_MINUTES = 10  # The time to start a job, and to write the record of one that timed out.


def metafeatures_digest() -> str:
    """Return a hash of the meta-features' code. They are cheap, so any change recomputes them."""
    source = Path(analysis.__file__).with_name("metafeatures.py")
    return hashlib.sha256(source.read_bytes()).hexdigest()


def with_cached_signature(function: Callable[..., Any]) -> Callable[..., Any]:
    """Wrap an input function so that Snakemake need not work out its signature at every call.

    In a study of thousands of jobs, that would take a sixth of the planning time.
    """
    wrapper = partial(function)
    wrapper.__signature__ = inspect.signature(function)  # type: ignore[attr-defined]
    return wrapper


class Planner:
    """The input, parameter and resource functions of a study's rules.

    Methods that take `wildcards` are called by Snakemake. `in_main_process` is False where a
    cluster's job reads the Snakefile again.
    """

    def __init__(self, study: Study, in_main_process: bool) -> None:
        self.study = study
        self.ready = str(study.results / "ready")
        self._in_main_process = in_main_process
        self.is_finished = cache(self._is_finished)
        self.expected_seconds = cache(self._expected_seconds)
        self.shape = cache(self._shape)

    def records(self, _wildcards: Any = None) -> list[str]:
        """Return the record file of every replicate."""
        return self._record_paths

    @cached_property
    def _record_paths(self) -> list[str]:
        return [str(task.record_path) for task in self.study.tasks()]

    def facts(self, _wildcards: Any = None) -> list[str]:
        """Return the meta-feature file of every dataset."""
        return [str(self.study.facts_path(name)) for name in self.study.sources]

    def due(self) -> list[Task]:
        """Return the replicates that still have work to do."""
        return [task for task in self.study.tasks() if not self.is_finished(*task.key)]

    def _is_finished(self, experiment: str, dataset: str, replicate: int) -> bool:
        """Return whether a replicate is complete, or has used up the present time limit."""
        task = self.study.task(experiment, dataset, replicate)
        record = read_record(task)
        if record is None:
            return False
        return record.is_complete or record.seconds >= task.limit_seconds

    def replicate_inputs(self, wildcards: Any) -> list[str]:
        """Return a replicate's inputs. A finished one has none, so nothing can make it rerun.

        Any other depends on the file `ready`, which is remade in each run that needs it. That also
        reruns a record with outdated settings, and one that timed out under a lower limit.
        """
        if self.is_finished(*_key(wildcards)):
            return []
        return [self.ready, *self.dataset_file(wildcards)]

    def dataset_file(self, wildcards: Any) -> list[str]:
        """Return the dataset's file if a job fetches it. A user's table is tracked by its hash."""
        source = self.study.sources[wildcards.dataset]
        return [] if source.kind == "table" else [source.path]

    def always(self, _wildcards: Any = None) -> str:
        """Return an input that is newer than any output."""
        return self._timestamp_file

    @cached_property
    def _timestamp_file(self) -> str:
        path = Path(".snakemake", "symclass", "this_run")
        if self._in_main_process:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(f"{time.time()} {os.getpid()}\n")
        return str(path)

    def if_study_changed(self, _wildcards: Any = None) -> list[str]:
        """Return an input that reruns `collect`, if the raw tables belong to another plan."""
        path = self.study.collected
        return [] if path.exists() and path.read_text() == self.study.as_json() else [self.always()]

    # Snakemake ignores changes in a parameter whose function takes `output`. The next three use
    # that, because they hold values that must not cause a rerun, such as the time limit.

    def replicate_arguments(self, wildcards: Any, output: Any) -> str:
        """Return the JSON argument of a replicate's job."""
        return json.dumps(self.study.task(*_key(wildcards)).as_dict())

    def dataset_arguments(self, wildcards: Any, output: Any) -> str:
        """Return the JSON argument of the jobs that fetch and describe a dataset."""
        source = vars(self.study.sources[wildcards.dataset])
        return json.dumps(
            {"source": source, "pmlb_source": self.study.pmlb_source, "output": output[0]}
        )

    def whole_study(self, wildcards: Any, output: Any) -> Study:
        """Return the study, for the rules that run a script."""
        return self.study

    def _shape(self, dataset: str) -> cost.Shape:
        """Return a dataset's shape. That of a user's table is a guess until it is measured."""
        source = self.study.sources[dataset]
        path = self.study.facts_path(dataset)
        is_measured = source.kind == "table" and path.exists()
        facts = json.loads(path.read_text()) if is_measured else vars(source)
        return facts["rows"], facts["features"], facts["classes"]

    def _expected_seconds(self, experiment: str, dataset: str) -> dict[str, float]:
        """Return the CPU time of one replicate, by classifier."""
        return cost.classifier_seconds(self.shape(dataset), self.study.experiments[experiment])

    def _seconds(self, wildcards: Any) -> float:
        by_classifier = self.expected_seconds(wildcards.experiment, wildcards.dataset)
        return min(sum(by_classifier.values()), 3600 * self.study.replicate_hours)

    def priority(self, wildcards: Any) -> int:
        """Return a replicate's priority. Jobs with a higher one start first.

        A search starts before the longer searches that can reuse its trials.
        Apart from that, longer jobs run first, so that a study does not end on one core.
        """
        longest_job = 3600 * self.study.replicate_hours
        head_start = self._n_longer_searches[wildcards.experiment] * longest_job
        return math.ceil(head_start + self._seconds(wildcards))

    @cached_property
    def _n_longer_searches(self) -> dict[str, int]:
        """For each experiment, the number of others that start with its trials."""
        experiments = self.study.experiments
        return {
            name: sum(
                replace(experiment, name=other.name) in other.shorter_searches
                for other in experiments.values()
                if other.trials > experiment.trials
            )
            for name, experiment in experiments.items()
        }

    def group(self, wildcards: Any) -> str | None:
        """Return the group in which a short replicate is submitted to a cluster."""
        seconds = self._seconds(wildcards)
        return next((name for name, limit in _GROUPS.items() if seconds < limit), None)

    def runtime(self, wildcards: Any, attempt: int) -> int:
        """Return a replicate's time limit in minutes, which doubles with each attempt."""
        minutes = cost.runtime_minutes(self._seconds(wildcards)) * 2 ** (attempt - 1)
        return min(minutes, math.ceil(60 * self.study.replicate_hours) + _OVERRUN_MINUTES)

    def mem_mb(self, wildcards: Any, attempt: int) -> int:
        """Return a job's memory limit, which grows with each attempt."""
        return cost.memory_mb(self.shape(wildcards.dataset)) * attempt


def _key(wildcards: Any) -> tuple[str, str, int]:
    return wildcards.experiment, wildcards.dataset, int(wildcards.replicate)
