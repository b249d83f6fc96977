"""A study's results, after the paper's rule has decided which replicates and datasets count."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from symclass.analysis.collect import RUN, read_raw
from symclass.analysis.datasets import classify_datasets
from symclass.registry import REGISTRY, Entry, users_entry
from symclass.storage.archive import count_replicates

# Scores that differ by less than this are tied. Equal balanced accuracies can differ in their last
# bits, depending on the order of summation.
TIE = 1e-12
# The columns of the retention table that count replicates, and the one with a dataset's status.
COUNTS = ["planned", "counted", "over_budget", "timed_out", "no_winner", "missing"]
STATUS = "verdict"
USED = ("kept", "provisional")  # The statuses of the datasets that the results include.


@dataclass
class Results:
    """The raw tables of a study, and what every analysis derives from them.

    retention : DataFrame
        What became of the replicates of each experiment and dataset: see `apply_retention_rule`.
    classified : DataFrame
        Each dataset's source, kind, size and origin: see `classify_datasets`.
    runs : DataFrame
        The replicates that count, with the columns of `classified`.
    """

    trials: pd.DataFrame
    replicates: pd.DataFrame
    datasets: pd.DataFrame
    study: dict[str, Any]
    histories: pd.DataFrame = field(default_factory=pd.DataFrame)

    def __post_init__(self) -> None:
        notes = self.datasets.set_index("dataset").get("notes", pd.Series()).dropna()
        self.notes: dict[str, list[str]] = notes.map(json.loads).to_dict()
        self.classified = classify_datasets(self.datasets)
        self.retention, counted = apply_retention_rule(self.replicates, self.study)
        self.runs = counted.merge(self.classified).sort_values(RUN, ignore_index=True)
        self.experiments = list(self.study["experiments"])
        self.n_missing = int(self.retention["missing"].sum())

    @classmethod
    def read(cls, folder: Path | str) -> "Results":
        """Read the study in a report folder, or a published study."""
        raw = read_raw(folder)
        return cls(*raw, raw.histories)

    @cached_property
    def run_trials(self) -> pd.DataFrame:
        """The runs' trials, in order. `run` is a row of `runs`, and a failed trial scores NaN."""
        keys = self.runs[[*RUN, "kind", "source"]].reset_index(names="run")
        trials = keys.merge(self.trials.drop(columns="params"), on=RUN)
        trials["score"] = trials["score"].astype(float).where(trials["status"] == "complete")
        return trials.sort_values(["run", "trial"], ignore_index=True)

    @cached_property
    def started(self) -> list[str]:
        """The experiments that have at least one run."""
        with_runs = set(self.runs["experiment"])
        return [name for name in self.experiments if name in with_runs]

    @property
    def contests(self) -> list[str]:
        """The started experiments in which several classifiers compete for the win."""
        return [name for name in self.started if len(self.classifiers(name)) > 1]

    @property
    def main_contest(self) -> str | None:
        """The contest with the most classifiers, and of several such the first."""
        return max(self.contests, key=lambda name: len(self.classifiers(name)), default=None)

    @property
    def holdout_experiments(self) -> list[str]:
        """The started experiments that do not use the test fold to select a model."""
        return [name for name in self.started if self.setting(name, "protocol") == "holdout"]

    @cached_property
    def entries(self) -> dict[str, Entry]:
        """The registry's entry for each classifier, with the changes that the config made."""
        return {
            name: _entry(name, (self.setting(experiment, "settings") or {}).get(name, {}))
            for experiment in self.experiments
            for name in self.classifiers(experiment)
        }

    @property
    def symbolic(self) -> list[str]:
        """The classifiers whose models are formulas."""
        return [name for name, entry in self.entries.items() if entry.symbolic]

    @property
    def tuned_on_pmlb(self) -> list[str]:
        """The classifiers whose defaults were chosen on some of PMLB's datasets."""
        return [name for name, entry in self.entries.items() if entry.tuned_on_pmlb]

    def classifiers(self, experiment: str) -> list[str]:
        """Return the classifiers that an experiment chooses among."""
        return self.setting(experiment, "classifiers")

    def setting(self, experiment: str, key: str) -> Any:
        """Return an experiment's setting, or else the study's, or else None."""
        return self.study["experiments"][experiment].get(key, self.study.get(key))

    def metric(self, experiment: str) -> str:
        """Return the metric by which an experiment selects its models."""
        return self.setting(experiment, "metric") or "balanced_accuracy"

    def duplicates(self) -> list[list[str]]:
        """Return each group of the study's datasets that are the same data."""
        groups = self.classified.groupby("source")["dataset"]
        return [sorted(names) for _, names in groups if len(names) > 1]


def _entry(name: str, settings: dict[str, Any]) -> Entry:
    entry = REGISTRY.get(name, Entry(name, ""))
    if settings.get("estimator", entry.estimator) != entry.estimator:
        entry = users_entry(name, settings["estimator"])
    return replace(entry, symbolic=settings.get("symbolic", entry.symbolic))


def apply_retention_rule(
    replicates: pd.DataFrame, plan: Mapping[str, Any]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return a status for each experiment and dataset, and the replicates that count.

    This is the paper's rule. A dataset's replicates count, in order, while their total time fits
    in `dataset_hours`. The dataset is `kept` if `min_completed` of them count, `unfinished` if it
    can still reach that number, and `dropped` otherwise.

    Early in a study the rule would hide most of what is known. So while an experiment has more
    unfinished datasets with results than kept ones, the unfinished ones are `provisional`.
    """
    key = ["experiment", "dataset"]
    replicates = replicates.sort_values("replicate")
    states = replicates[key].assign(seconds=replicates["seconds"].astype(float), ended=1)
    in_budget = states.groupby(key)["seconds"].cumsum() <= 3600 * plan["dataset_hours"]
    states["timed_out"] = replicates["status"] == "timed_out"
    states["no_winner"] = ~states["timed_out"] & replicates["winner"].isna()
    usable = ~states["timed_out"] & ~states["no_winner"]
    states["counted"] = usable & in_budget
    states["over_budget"] = usable & ~in_budget

    planned = pd.MultiIndex.from_product([list(plan["experiments"]), plan["datasets"]], names=key)
    table = states.groupby(key).sum().reindex(planned, fill_value=0).reset_index()
    table["planned"] = [count_replicates(plan, name) for name in table["dataset"]]
    table["missing"] = table["planned"] - table["ended"]
    table["hours"] = table["seconds"] / 3600

    kept = table["counted"] >= plan["min_completed"]
    can_still_run = table["missing"].where(table["hours"] < plan["dataset_hours"], 0)
    unfinished = ~kept & (table["counted"] + can_still_run >= plan["min_completed"])
    begun = unfinished & (table["counted"] > 0)
    surplus = (begun.astype(int) - kept).groupby(table["experiment"]).transform("sum")
    table[STATUS] = "dropped"
    table.loc[kept, STATUS] = "kept"
    table.loc[unfinished, STATUS] = "unfinished"
    table.loc[begun & (surplus > 0), STATUS] = "provisional"
    table["reason"] = [_explain_losses(row, plan) for row in table.itertuples()]

    used = table.loc[table[STATUS].isin(USED), key]
    counted = used.merge(replicates[states["counted"]])
    return table[[*key, *COUNTS, "hours", STATUS, "reason"]], counted


def _explain_losses(row: Any, plan: Mapping[str, Any]) -> str:
    causes = {
        f"past the budget of {plan['dataset_hours']:g} h": row.over_budget,
        "timed out": row.timed_out,
        "had only failed trials": row.no_winner,
        "missing": row.missing,
    }
    lost = ", ".join(f"{count} {cause}" for cause, count in causes.items() if count)
    if not lost:
        return ""
    return f"{row.counted} of {row.planned} count ({plan['min_completed']} needed): {lost}"
