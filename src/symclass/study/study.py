"""A study: its datasets and experiments, and the paths of its files."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from symclass.datasets.source import Source
from symclass.storage import tables
from symclass.study.baselines import Baselines
from symclass.study.experiment import Experiment, Task

# The settings that study.json copies from the study, and from each classifier's entry.
_STUDY_KEYS = (
    "description",
    "seed",
    "replicates",
    "min_completed",
    "trials",
    "dataset_hours",
    "replicate_hours",
    "backend",
    "meta_runs",
)
_ENTRY_KEYS = ("estimator", "version", "scale", "fixed", "space", "symbolic")


@dataclass
class Study:
    """A valid config, with its datasets and experiments resolved.

    `experiments` are those that the study runs itself, which excludes its baselines.
    `fewer_replicates` has the number of replicates of the datasets that get fewer than
    `replicates`.
    """

    name: str
    description: str
    seed: int
    sources: dict[str, Source]
    experiments: dict[str, Experiment]
    baselines: Baselines | None
    focus: str | None
    replicates: int
    fewer_replicates: dict[str, int]
    min_completed: int
    trials: int
    dataset_hours: float
    replicate_hours: float
    backend: str
    meta_runs: int
    pmlb_source: str | list[str]
    allow_other_versions: bool

    def __post_init__(self) -> None:
        self.results = Path("results", self.name)
        self.reports = Path("reports", self.name)
        self.published = Path("reports", "published", self.name)
        # This file exists while the raw tables are complete. It holds the plan that they are of.
        self.collected = self.results / "collected.json"

    def facts_path(self, dataset: str) -> Path:
        """Return the file with a dataset's meta-features, which all studies share."""
        return Path("resources", "facts", dataset, f"{self.sources[dataset].sha256[:16]}.json")

    def task(self, experiment: str, dataset: str, replicate: int) -> Task:
        """Return the task of one replicate."""
        parts = self.experiments[experiment], self.sources[dataset], replicate
        return Task(str(self.results), *parts, limit_seconds=3600 * self.replicate_hours)

    def tasks(self) -> Iterator[Task]:
        """Yield the task of every replicate that the study runs."""
        for experiment in self.experiments:
            for dataset in self.sources:
                for replicate in range(self.fewer_replicates.get(dataset, self.replicates)):
                    yield self.task(experiment, dataset, replicate)

    @property
    def plan(self) -> dict[str, Any]:
        """The content of study.json: what is planned, with nothing that depends on the machine."""
        plan = {"format": tables.FORMAT, "study": self.name, "demo": self.name == "demo"}
        plan |= {key: getattr(self, key) for key in _STUDY_KEYS}
        plan |= {
            key: getattr(self, key) for key in ("focus", "fewer_replicates") if getattr(self, key)
        }
        experiments = {name: self._describe(value) for name, value in self.experiments.items()}
        return plan | {
            "datasets": list(self.sources),
            "sha256": {name: source.sha256 for name, source in self.sources.items()},
            "experiments": experiments | (self.baselines.experiments if self.baselines else {}),
        }

    def as_json(self) -> str:
        """Return the text of study.json."""
        return tables.plan_text(self.plan)

    def _describe(self, experiment: Experiment) -> dict[str, Any]:
        summary: dict[str, Any] = {
            "classifiers": experiment.classifiers,
            "protocol": experiment.protocol,
        }
        if experiment.uses_inner_folds:
            summary["inner_folds"] = experiment.inner_folds
        if experiment.trials != self.trials:
            summary["trials"] = experiment.trials
        settings = {
            entry.name: {key: getattr(entry, key) for key in _ENTRY_KEYS}
            for entry in experiment.entries
        }
        return (
            summary
            | experiment.scoring
            | {"fingerprint": experiment.fingerprint, "settings": settings}
        )
