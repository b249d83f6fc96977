"""A study's raw tables with the retention rule applied: what every analysis starts from."""

import json
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from symclass.analysis.collect import RUN, read_raw
from symclass.analysis.pmlb import DUPLICATES
from symclass.analysis.retention import retain
from symclass.registry import REGISTRY, Entry, users_entry

KINDS = ("binary", "multinomial")
# Equal balanced accuracies can differ in their last bits, by the order of summation.
TIE = 1e-12


@dataclass
class Results:
    trials: pd.DataFrame
    replicates: pd.DataFrame
    datasets: pd.DataFrame
    study: dict[str, Any]
    histories: pd.DataFrame = field(default_factory=pd.DataFrame)

    def __post_init__(self) -> None:
        notes = self.datasets.set_index("dataset").get("notes", pd.Series()).dropna()
        self.notes: dict[str, list[str]] = {
            str(name): json.loads(text) for name, text in notes.items()
        }
        self.datasets = self.datasets.drop(columns="notes", errors="ignore")
        self.retention, counted = retain(self.replicates, self.study)
        self.datasets = self.datasets.assign(
            kind=np.where(self.datasets["classes"] > 2, KINDS[1], KINDS[0]),
            source=_sources(self.datasets),
        )
        # A run is a replicate that counts. Duplicates of one dataset share a source.
        described = counted.merge(self.datasets[["dataset", "kind", "source"]])
        self.runs = described.sort_values(RUN, ignore_index=True)

    @classmethod
    def read(cls, folder: Path | str) -> "Results":
        raw = read_raw(Path(folder))
        return cls(raw.trials, raw.replicates, raw.datasets, raw.study, raw.histories)

    @cached_property
    def run_trials(self) -> pd.DataFrame:
        """The runs' trials, in order. `run` is a row of `runs`; a failed trial scores NaN."""
        keys = self.runs[[*RUN, "kind", "source"]].reset_index(names="run")
        trials = keys.merge(self.trials.drop(columns="params"), on=RUN)
        trials["score"] = trials["score"].astype(float).where(trials["status"] == "complete")
        return trials.sort_values(["run", "trial"], ignore_index=True)

    @property
    def experiments(self) -> list[str]:
        return list(self.study["experiments"])

    @property
    def contests(self) -> list[str]:
        """The experiments with runs in which several classifiers compete for the win."""
        started = set(self.runs["experiment"])
        return [e for e in self.experiments if e in started and len(self.classifiers(e)) > 1]

    @property
    def main_contest(self) -> str | None:
        """The first contest among the most classifiers."""
        return max(self.contests, key=lambda e: len(self.classifiers(e)), default=None)

    @property
    def missing(self) -> int:
        return int(self.retention["missing"].sum())

    @cached_property
    def entries(self) -> dict[str, Entry]:
        """What the registry knows of each classifier, and what the study's config declared."""
        return {
            name: _entry(name, (self.setting(experiment, "settings") or {}).get(name, {}))
            for experiment in self.experiments
            for name in self.classifiers(experiment)
        }

    @property
    def symbolic(self) -> list[str]:
        return [name for name, entry in self.entries.items() if entry.symbolic]

    @property
    def tuned(self) -> list[str]:
        """The classifiers whose defaults were chosen on some of PMLB."""
        return [name for name, entry in self.entries.items() if entry.tuned_on_pmlb]

    def classifiers(self, experiment: str) -> list[str]:
        return list(self.study["experiments"][experiment]["classifiers"])

    def setting(self, experiment: str, key: str) -> Any:
        return self.study["experiments"][experiment].get(key, self.study.get(key))

    def metric(self, experiment: str) -> str:
        """What selected its winners."""
        return self.setting(experiment, "metric") or "balanced_accuracy"

    def duplicates(self) -> list[list[str]]:
        """The groups of this study's datasets that have one source."""
        groups = self.datasets.groupby("source")["dataset"]
        return [sorted(names) for _, names in groups if len(names) > 1]


def _entry(name: str, settings: dict[str, Any]) -> Entry:
    entry = REGISTRY.get(name, Entry(name, ""))
    if settings.get("estimator", entry.estimator) != entry.estimator:
        entry = users_entry(name, settings["estimator"])
    return replace(entry, symbolic=settings.get("symbolic", entry.symbolic))


def _sources(datasets: pd.DataFrame) -> list[str]:
    """Name each dataset after the first that PMLB repeats it under, or that has the same bytes."""
    first_name = {name: group[0] for group in DUPLICATES for name in group}
    first_with: dict[str, str] = {}
    for name, sha256 in sorted(zip(datasets["dataset"], datasets["sha256"], strict=True)):
        first_with.setdefault(sha256, first_name.get(name, name))
    return [first_with[sha256] for sha256 in datasets["sha256"]]
