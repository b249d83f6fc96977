"""A study: its datasets and experiments, and where its files lie."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from symclass.datasets.source import Source
from symclass.storage import tables
from symclass.study.config.baselines import Baselines
from symclass.study.config.experiment import Experiment, Task


@dataclass(frozen=True)
class Study:
    name: str
    description: str
    seed: int
    sources: dict[str, Source]
    experiments: dict[str, Experiment]  # Those that it runs, which the baselines' are not.
    baselines: Baselines | None
    focus: str | None
    replicates: int
    min_completed: int
    trials: int
    dataset_hours: float
    replicate_hours: float
    backend: str
    meta_runs: int
    pmlb_source: str | list[str]
    allow_other_versions: bool

    @property
    def results(self) -> Path:
        return Path("results", self.name)

    @property
    def reports(self) -> Path:
        return Path("reports", self.name)

    @property
    def published(self) -> Path:
        return Path("reports", "published", self.name)

    @property
    def collected(self) -> Path:
        """The plan that the raw tables in reports/ were collected for, if they are complete."""
        return self.results / "collected.json"

    def facts_path(self, dataset: str) -> Path:
        """A dataset's measurements, which all studies share."""
        return Path("resources", "facts", dataset, f"{self.sources[dataset].sha256[:16]}.json")

    def task(self, experiment: str, dataset: str, replicate: int) -> Task:
        parts = self.experiments[experiment], self.sources[dataset], replicate
        return Task(f"results/{self.name}", *parts, limit_seconds=3600 * self.replicate_hours)

    def tasks(self) -> Iterator[Task]:
        for experiment in self.experiments:
            for dataset in self.sources:
                for replicate in range(self.replicates):
                    yield self.task(experiment, dataset, replicate)

    @property
    def plan(self) -> dict[str, Any]:
        """study.json: what was planned, with nothing that is particular to a machine."""
        shared = ("description", "seed", "replicates", "min_completed", "trials")
        shared_too = ("dataset_hours", "replicate_hours", "backend", "meta_runs")
        own = {name: self._summary(each) for name, each in self.experiments.items()}
        return {
            "format": tables.FORMAT,
            "study": self.name,
            "demo": self.name == "demo",
            **{name: getattr(self, name) for name in (*shared, *shared_too)},
            **({"focus": self.focus} if self.focus else {}),
            "datasets": list(self.sources),
            "sha256": {name: source.sha256 for name, source in self.sources.items()},
            "experiments": own | (self.baselines.experiments if self.baselines else {}),
        }

    def as_json(self) -> str:
        return tables.plan_text(self.plan)

    def _summary(self, experiment: Experiment) -> dict[str, Any]:
        fields = ("estimator", "version", "scale", "fixed", "space", "symbolic")
        return {
            "classifiers": experiment.classifiers,
            "protocol": experiment.protocol,
            **({"inner_folds": experiment.fits} if experiment.fits > 1 else {}),
            **({"trials": experiment.trials} if experiment.trials != self.trials else {}),
            **experiment.scoring,
            "fingerprint": experiment.fingerprint,
            "settings": {
                e.name: {name: getattr(e, name) for name in fields} for e in experiment.entries
            },
        }
