"""What the Snakefile asks about a study: which jobs are due, what they need, what they are told.

Whether a result is current is read from the result itself, not from Snakemake's metadata, which
does not travel with results/.
"""

import hashlib
import json
import math
import os
import time
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from symclass import analysis
from symclass.study.config.experiment import Task
from symclass.study.config.study import Study
from symclass.study.plan import cost
from symclass.study.results.records import is_final, read_record

# On a cluster, replicates expected to take less than these seconds share a submission.
_GROUPS = {"short": 5 * 60, "medium": 60 * 60}
_OVERRUN_MINUTES = 10  # For starting, and for writing a timed-out record.


def metafeatures_digest() -> str:
    """Measuring is cheap, so unlike a replicate it is redone whenever its code changes."""
    source = Path(analysis.__file__).with_name("metafeatures.py")
    return hashlib.sha256(source.read_bytes()).hexdigest()


class Plan:
    def __init__(self, study: Study, in_main_process: bool) -> None:
        self.study = study
        self.ready = str(study.results / "ready")
        self._in_main_process = in_main_process
        self.is_finished = cache(self._is_finished)
        self._estimate = cache(self._estimated)
        self.shape = cache(self._shape)

    def records(self, _wildcards: Any = None) -> list[str]:
        return self._records

    @cached_property
    def _records(self) -> list[str]:
        return [str(task.record_path) for task in self.study.tasks()]

    def facts(self, _wildcards: Any = None) -> list[str]:
        return [str(self.study.facts_path(name)) for name in self.study.sources]

    def all_finished(self) -> bool:
        return all(self.is_finished(*task.key) for task in self.study.tasks())

    def due(self) -> list[Task]:
        return [task for task in self.study.tasks() if not self.is_finished(*task.key)]

    def _is_finished(self, experiment: str, dataset: str, replicate: int) -> bool:
        task = self.study.task(experiment, dataset, replicate)
        record = read_record(task)
        return record is not None and is_final(record, task)

    def replicate_inputs(self, wildcards: Any) -> list[str]:
        """A finished replicate has no inputs, so no rerun of an earlier job can reach it.

        Any other waits for `ready`, which is made anew in each run that needs it. That is also
        what reruns a record of other settings, or one that timed out under a lower limit.
        """
        finished = self.is_finished(
            wildcards.experiment, wildcards.dataset, int(wildcards.replicate)
        )
        return [] if finished else [self.ready, *self.fetched(wildcards)]

    def fetched(self, wildcards: Any) -> list[str]:
        """The dataset's file, if a job makes it. A user's table is known by its digest."""
        source = self.study.sources[wildcards.dataset]
        return [] if source.kind == "table" else [source.path]

    def always(self, _wildcards: Any = None) -> str:
        """An input that is newer than any output."""
        return self._stamp

    @cached_property
    def _stamp(self) -> str:
        path = Path(".snakemake", "symclass", "this_run")
        if self._in_main_process:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(f"{time.time()} {os.getpid()}\n")
        return str(path)

    def if_study_changed(self, _wildcards: Any = None) -> list[str]:
        """An input that reruns `collect` when the raw tables are of another plan."""
        path = self.study.collected
        return [] if path.exists() and path.read_text() == self.study.as_json() else [self._stamp]

    def _task(self, wildcards: Any) -> Task:
        return self.study.task(wildcards.experiment, wildcards.dataset, int(wildcards.replicate))

    # Snakemake reruns nothing for a change in a parameter that is derived from `output`. These
    # three hold things that must not cause a rerun, such as the time limit and `pmlb_source`.

    def replicate_arguments(self, wildcards: Any, output: Any) -> str:
        return json.dumps(self._task(wildcards).as_dict())

    def dataset_arguments(self, wildcards: Any, output: Any) -> str:
        source, origin = self.study.sources[wildcards.dataset], self.study.pmlb_source
        return json.dumps({"source": vars(source), "pmlb_source": origin, "output": output[0]})

    def whole_study(self, wildcards: Any, output: Any) -> Study:
        return self.study

    def _shape(self, dataset: str) -> cost.Shape:
        """For a user's table, a guess until it has been measured."""
        source, path = self.study.sources[dataset], self.study.facts_path(dataset)
        measured = source.kind == "table" and path.exists()
        facts = json.loads(path.read_text()) if measured else vars(source)
        return facts["rows"], facts["features"], facts["classes"]

    def expected_seconds(self, name: str, dataset: str) -> dict[str, float]:
        """The CPU time of one replicate of an experiment, by classifier."""
        return cost.classifier_seconds(self.shape(dataset), self.study.experiments[name])

    def _estimated(self, name: str, dataset: str) -> float:
        seconds = self.expected_seconds(name, dataset)
        return min(sum(seconds.values()), 3600.0 * self.study.replicate_hours)

    def _seconds(self, wildcards: Any) -> float:
        return self._estimate(wildcards.experiment, wildcards.dataset)

    def priority(self, wildcards: Any) -> int:
        """Long jobs first, so that a study does not end on one busy core."""
        return math.ceil(self._seconds(wildcards))

    def group(self, wildcards: Any) -> str | None:
        seconds = self._seconds(wildcards)
        return next((name for name, limit in _GROUPS.items() if seconds < limit), None)

    def runtime(self, wildcards: Any, attempt: int) -> int:
        wanted = cost.runtime_minutes(self._seconds(wildcards)) * 2 ** (attempt - 1)
        return min(wanted, math.ceil(60 * self.study.replicate_hours) + _OVERRUN_MINUTES)

    def mem_mb(self, wildcards: Any, attempt: int) -> int:
        return cost.memory_mb(self.shape(wildcards.dataset)) * attempt
