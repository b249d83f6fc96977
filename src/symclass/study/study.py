"""A study: its datasets and experiments, the paths of its files, and its published baselines."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from symclass.datasets.source import Source
from symclass.errors import StudyError, unknown
from symclass.storage import tables
from symclass.storage.archive import Plan, count_replicates, read_plan, read_study
from symclass.storage.records import Record
from symclass.storage.tables import PLAN_FILE
from symclass.study.experiment import Experiment, Task

_PUBLISHED = Path("reports", "published")
_STUDY_DEFAULTS = ("seed", "datasets", "replicates", "trials", "dataset_hours")
_EXPERIMENT_DEFAULTS = ("protocol", "inner_folds", "metric", "outer_folds")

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


class Baselines:
    """The published study in `folder`.

    defaults, experiment_defaults : dict
        The settings that a study and its experiments take from it, unless they set their own.
    experiments : dict
        Its experiments, as they are described in the including study's study.json.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.plan = read_plan(folder)
        self.name = self.plan["study"]
        self.defaults = {key: self.plan[key] for key in _STUDY_DEFAULTS}
        first = next(iter(self.plan["experiments"].values()))
        self.experiment_defaults = {key: first[key] for key in _EXPERIMENT_DEFAULTS if key in first}
        self.experiments: dict[str, dict[str, Any]] = {
            name: {"trials": self.plan["trials"], **summary, "baseline": self.name}
            for name, summary in self.plan["experiments"].items()
        }

    @classmethod
    def find(cls, name: str, root: Path) -> "Baselines":
        """Find a study by its name, in the working folder or in `root`, or by its folder's path."""
        for folder in (_PUBLISHED / name, root / _PUBLISHED / name, Path(name).expanduser()):
            if (folder / PLAN_FILE).is_file():
                return cls(folder)
        pattern = str(_PUBLISHED / "[!.]*" / PLAN_FILE)
        known = (path.parent.name for top in (Path(), root) for path in top.glob(pattern))
        raise StudyError(
            f"{unknown('published study', name, known)} Outside a clone of symclass, give "
            "`baselines` the path of the published study's folder."
        )

    def records(self, plan: Plan) -> list[Record]:
        """Return the published records of the datasets and replicates that `plan` has."""
        records, _ = read_study(self.folder)
        return [
            record
            for record in records
            if record.dataset in plan["sha256"]
            and record.replicate < count_replicates(plan, record.dataset)
        ]

    def differences(
        self,
        config: Mapping[str, Any],
        sources: Mapping[str, Source],
        experiments: Mapping[str, Experiment],
    ) -> Iterator[str]:
        """Yield each reason why a study's results could not be paired with the published ones."""
        plan = self.plan
        if config["seed"] != plan["seed"]:
            yield f"`seed` decides the splits, and must stay {plan['seed']}."
        if config["replicates"] > plan["replicates"]:
            yield f"that has {plan['replicates']} replicates, so `replicates` can be no more."
        for name, source in sources.items():
            if name not in plan["sha256"]:
                yield f"that has no results on the dataset {name!r}."
            elif source.sha256 != plan["sha256"][name]:
                yield f"its dataset {name!r} has other content, or was read with other options."

        protocols = {summary["protocol"] for summary in self.experiments.values()}
        n_folds = self.experiment_defaults.get("outer_folds")
        for name, experiment in experiments.items():
            if experiment.outer_folds != n_folds:
                required = f"stay {n_folds}" if n_folds else "not be set"
                yield f"`outer_folds` decides the splits, and must {required}."
            if name in self.experiments:
                yield f"that has an experiment {name!r} already. Give yours another name."
            if experiment.protocol not in protocols:
                yield (
                    f"experiment {name!r} has the protocol {experiment.protocol}, and theirs is "
                    f"{min(protocols)}. Only one of the two chooses its model on the test fold."
                )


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
