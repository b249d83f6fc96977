"""An experiment's settings, and the task of running one replicate of it."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from symclass.datasets.source import Source
from symclass.registry import Entry, shipped, takes_frames_by_default, users_entry
from symclass.search.trials import derive_seed

# Raise this whenever a change to the splits, seeds, scoring or search loop changes any trial.
SEARCH_VERSION = 1


@dataclass(frozen=True)
class Experiment:
    """One search, which a study runs on every split of every dataset.

    `entries` are the classifiers that it chooses among. The other fields are the config's keys.
    """

    name: str
    entries: tuple[Entry, ...]
    seed: int
    trials: int
    protocol: str = "paper"
    inner_folds: int = 3
    metric: str = "balanced_accuracy"
    outer_folds: int | None = None

    @property
    def classifiers(self) -> list[str]:
        """The names of its classifiers."""
        return [entry.name for entry in self.entries]

    @property
    def uses_inner_folds(self) -> bool:
        """Whether trials are cross-validated. With a single trial there is nothing to select."""
        return self.protocol == "holdout" and self.trials > 1

    @property
    def fits_per_trial(self) -> int:
        """How many models one trial fits."""
        return self.inner_folds if self.uses_inner_folds else 1

    @property
    def scoring(self) -> dict[str, Any]:
        """The settings `metric` and `outer_folds`, where they differ from the paper's."""
        return {
            key: getattr(self, key)
            for key in ("metric", "outer_folds")
            if getattr(self, key) != getattr(Experiment, key)
        }

    @cached_property
    def shorter_searches(self) -> list["Experiment"]:
        """The experiments whose trials are the first trials of this one, from the longest."""
        # A search of one trial is not among them, because its trial is scored as a final fit.
        return [replace(self, trials=n_trials) for n_trials in range(self.trials - 1, 1, -1)]

    @property
    def backend(self) -> str:
        """The back end: "library" if any classifier runs on the paper's library, or "compiled"."""
        on_library = any(entry.fixed.get("backend") == "library" for entry in self.entries)
        return "library" if on_library else "compiled"

    @cached_property
    def fingerprint(self) -> str:
        """A hash of everything that determines the trials, except the data.

        Settings that later releases added are hashed only when they are used, so that stored
        results keep their fingerprints.
        """
        settings: list[Any] = [SEARCH_VERSION, self.seed, self.trials, self.protocol]
        settings += [self.fits_per_trial, list(map(_fingerprint_fields, self.entries))]
        if self.scoring:
            settings.append(self.scoring)
        return hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()[:16]

    @cached_property
    def as_dict(self) -> dict[str, Any]:
        """The experiment as JSON data."""
        return asdict(self)


def _fingerprint_fields(entry: Entry) -> list[Any]:
    # A shipped class may move, so it is identified by its version and not by its path.
    is_internal = shipped(entry) and entry.estimator.startswith("symclass.classifiers.")
    # The space is a list, because its order is the order of the sampler's random draws.
    space = [[name, {"log": False, **values}] for name, values in entry.space.items()]
    estimator = None if is_internal else entry.estimator
    fields = [entry.name, estimator, entry.version, entry.scale, entry.fixed, space]
    if entry.code:
        fields.append(entry.code)
    if entry.takes_frames != takes_frames_by_default(entry):
        fields.append(entry.takes_frames)
    if entry.symbolic != users_entry(entry.name, entry.estimator).symbolic:
        fields.append({"symbolic": entry.symbolic})  # It decides whether a record has a formula.
    return fields


@dataclass(frozen=True)
class Task:
    """Everything that a job needs to run one replicate. `folder` holds the study's results."""

    folder: str
    experiment: Experiment
    source: Source
    replicate: int
    limit_seconds: float

    @property
    def key(self) -> tuple[str, str, int]:
        """The names of the experiment and the dataset, and the replicate's number."""
        return self.experiment.name, self.source.name, self.replicate

    @property
    def seed(self) -> int:
        """The replicate's seed. It is the same in every experiment, so all share their splits."""
        return derive_seed(self.experiment.seed, self.source.name, self.replicate)

    @property
    def outer_fold(self) -> tuple[int, int, int] | None:
        """The test fold's number, the number of folds, and the seed of the partition."""
        n_folds = self.experiment.outer_folds
        if not n_folds:
            return None
        repeat, fold = divmod(self.replicate, n_folds)
        return fold, n_folds, derive_seed(self.experiment.seed, self.source.name, "outer", repeat)

    @property
    def shorter_searches(self) -> Iterator["Task"]:
        """The same replicate with fewer trials, from the longest search."""
        return (replace(self, experiment=other) for other in self.experiment.shorter_searches)

    @property
    def record_path(self) -> Path:
        """The file that holds the finished replicate."""
        return Path(self.folder, self.experiment.name, self.source.name, f"{self.replicate}.json")

    @property
    def checkpoint_path(self) -> Path:
        """The checkpoint. It is named by settings and data, so earlier ones keep their trials."""
        name = f"{self.replicate}.{self.experiment.fingerprint}.{self.source.sha256[:16]}.jsonl"
        return self.record_path.parent / "checkpoints" / name

    def as_dict(self) -> dict[str, Any]:
        """Return the task as JSON data, which `from_dict` reads."""
        return vars(self) | {"experiment": self.experiment.as_dict, "source": vars(self.source)}

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> "Task":
        """Return the task that `as_dict` described."""
        entries = tuple(map(Entry.from_dict, fields["experiment"]["entries"]))
        experiment = Experiment(**fields["experiment"] | {"entries": entries})
        source = Source(**fields["source"])
        return cls(**{**fields, "experiment": experiment, "source": source})
