"""`baselines`: a published study's experiments join another study, with no training.

Their records come straight from the archive whenever the tables are collected. So they need
neither their libraries nor the method versions that made them.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from symclass._errors import StudyError, unknown
from symclass.datasets.source import Source
from symclass.storage.records import Record
from symclass.storage.studies import Plan, read_plan, read_study
from symclass.storage.tables import PLAN_FILE
from symclass.study.config.experiment import Experiment

_PUBLISHED = Path("reports", "published")
_INHERITED = ("seed", "datasets", "replicates", "trials", "dataset_hours")


@dataclass(frozen=True)
class Baselines:
    folder: Path
    plan: dict[str, Any]

    @classmethod
    def find(cls, name: str, root: Path) -> "Baselines":
        """By name, in the working folder or beside the Snakefile; or by its folder's path."""
        for folder in (_PUBLISHED / name, root / _PUBLISHED / name, Path(name).expanduser()):
            if (folder / PLAN_FILE).is_file():
                return cls(folder, read_plan(folder))
        plans = (p for top in (Path(), root) for p in (top / _PUBLISHED).glob(f"[!.]*/{PLAN_FILE}"))
        raise StudyError(
            f"{unknown('published study', name, (path.parent.name for path in plans))} Outside a "
            "clone, give `baselines` the path of the study's folder in one."
        )

    @property
    def name(self) -> str:
        return self.plan["study"]

    @property
    def defaults(self) -> dict[str, Any]:
        """The config's keys that a study takes from its baselines, unless it sets them."""
        return {key: self.plan[key] for key in _INHERITED}

    @property
    def protocol(self) -> dict[str, Any]:
        """How a new experiment splits and selects, unless it says otherwise: as the first here."""
        first = next(iter(self.plan["experiments"].values()))
        return {
            key: first[key]
            for key in ("protocol", "inner_folds", "metric", "outer_folds")
            if key in first
        }

    @property
    def experiments(self) -> dict[str, dict[str, Any]]:
        """Their parts of study.json, each with its trials, as the joining study's may differ."""
        return {
            name: {"trials": self.plan["trials"], **summary, "baseline": self.name}
            for name, summary in self.plan["experiments"].items()
        }

    def records(self, plan: Plan) -> list[Record]:
        """The published records on the datasets and replicates of the joining study."""
        found, _ = read_study(self.folder)
        wanted = plan["sha256"]
        return [r for r in found if r["dataset"] in wanted and r["replicate"] < plan["replicates"]]

    def check_pairing(
        self,
        seed: int,
        replicates: int,
        sources: Mapping[str, Source],
        experiments: Mapping[str, Experiment],
    ) -> None:
        """Refuse whatever would set unlike things side by side."""
        reasons = [*self._unpaired(seed, replicates, sources), *self._unlike(experiments)]
        if reasons:
            raise StudyError(f"This study cannot be paired with {self.name!r}: {reasons[0]}")

    def _unpaired(self, seed: int, replicates: int, sources: Mapping[str, Source]) -> Iterator[str]:
        if seed != self.plan["seed"]:
            yield f"`seed` decides the splits, and must stay {self.plan['seed']}."
        if replicates > self.plan["replicates"]:
            yield f"that has {self.plan['replicates']} replicates, so `replicates` can be no more."
        for name, source in sources.items():
            if name not in self.plan["sha256"]:
                yield f"that has no results on the dataset {name!r}."
            elif source.sha256 != self.plan["sha256"][name]:
                yield f"its dataset {name!r} has other content, or was read with other options."

    def _unlike(self, experiments: Mapping[str, Experiment]) -> Iterator[str]:
        theirs = {summary["protocol"] for summary in self.plan["experiments"].values()}
        folds = self.protocol.get("outer_folds")
        for name, experiment in experiments.items():
            protocol = experiment.protocol
            if experiment.outer_folds != folds:
                wanted = f"stay {folds}" if folds else "not be set"
                yield f"`outer_folds` decides the splits, and must {wanted}."
            if name in self.plan["experiments"]:
                yield f"that has an experiment {name!r} already. Give yours another name."
            if protocol not in theirs:
                yield (
                    f"experiment {name!r} has the protocol {protocol}, and theirs is "
                    f"{min(theirs)}. Only one of the two chooses its model on the test fold."
                )
