"""An experiment's resolved settings, and one replicate of it as a piece of work."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from symclass.datasets.source import Source
from symclass.registry import Entry, shipped, takes_frames_unasked
from symclass.search.seeds import derive_seed

# Raised by hand whenever a change to splits, seeds, scoring or the loop changes any trial.
SEARCH_VERSION = 1


@dataclass(frozen=True)
class Experiment:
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
        return [entry.name for entry in self.entries]

    @property
    def fits(self) -> int:
        """How many fits one trial makes."""
        return self.inner_folds if self.selects_inside else 1

    @property
    def selects_inside(self) -> bool:
        """Whether trials are scored on inner folds. With one trial there is nothing to select."""
        return self.protocol == "holdout" and self.trials > 1

    @property
    def scoring(self) -> dict[str, Any]:
        """The metric and the outer folds, where they are not the paper's."""
        own = {"metric": self.metric != Experiment.metric, "outer_folds": self.outer_folds}
        return {key: getattr(self, key) for key in own if own[key]}

    @cached_property
    def with_fewer_trials(self) -> list["Experiment"]:
        """Those whose trials are the first of this one's, the longest first."""
        shorter = (replace(self, trials=count) for count in range(self.trials - 1, 0, -1))
        return [each for each in shorter if each.fits == self.fits]

    @property
    def backend(self) -> str:
        on_library = any(entry.fixed.get("backend") == "library" for entry in self.entries)
        return "library" if on_library else "compiled"

    @cached_property
    def fingerprint(self) -> str:
        """A digest of everything but the data that decides the trials."""
        # Entries and ranges keep their order, as that is the order of the sampler's draws.
        entries = [
            [
                entry.name,
                # A shipped class may move; its method version speaks for it.
                None
                if shipped(entry) and entry.estimator.startswith("symclass.classifiers.")
                else entry.estimator,
                entry.version,
                entry.scale,
                entry.fixed,
                [[name, {"log": False, **values}] for name, values in entry.space.items()],
                *filter(None, [entry.code]),
                *(
                    []
                    if entry.takes_frames == takes_frames_unasked(entry)
                    else [entry.takes_frames]
                ),
            ]
            for entry in self.entries
        ]
        settings = [SEARCH_VERSION, self.seed, self.trials, self.protocol, self.fits, entries]
        settings += [self.scoring] if self.scoring else []
        return hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()[:16]

    @cached_property
    def as_dict(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> "Experiment":
        return cls(**{**fields, "entries": tuple(map(Entry.from_dict, fields["entries"]))})


@dataclass(frozen=True)
class Task:
    """One replicate to run: all that its job is told."""

    folder: str  # The study's results.
    experiment: Experiment
    source: Source
    replicate: int
    limit_seconds: float

    @property
    def key(self) -> tuple[str, str, int]:
        return self.experiment.name, self.source.name, self.replicate

    @property
    def seed(self) -> int:
        """The same in every experiment, so that experiments share their splits."""
        return derive_seed(self.experiment.seed, self.source.name, self.replicate)

    @property
    def outer_fold(self) -> tuple[int, int, int] | None:
        """Its fold, their number, and the seed that all folds of one repeat share."""
        if not (count := self.experiment.outer_folds):
            return None
        repeat, fold = divmod(self.replicate, count)
        return fold, count, derive_seed(self.experiment.seed, self.source.name, "outer", repeat)

    @property
    def with_fewer_trials(self) -> Iterator["Task"]:
        return (replace(self, experiment=each) for each in self.experiment.with_fewer_trials)

    @property
    def archived_as(self) -> tuple[str, tuple[str, str, int]]:
        """What names this replicate in the archive, whichever study asks."""
        return self.experiment.fingerprint, (self.source.name, self.source.sha256, self.replicate)

    @property
    def record_path(self) -> Path:
        return Path(self.folder, self.experiment.name, self.source.name, f"{self.replicate}.json")

    @property
    def checkpoint_path(self) -> Path:
        """Named after settings and data, so that going back to earlier ones trains nothing."""
        name = f"{self.replicate}.{self.experiment.fingerprint}.{self.source.sha256[:16]}.jsonl"
        return self.record_path.parent / "checkpoints" / name

    def as_dict(self) -> dict[str, Any]:
        return {**vars(self), "experiment": self.experiment.as_dict, "source": vars(self.source)}

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> "Task":
        experiment, source = Experiment.from_dict(fields["experiment"]), Source(**fields["source"])
        return cls(**{**fields, "experiment": experiment, "source": source})
