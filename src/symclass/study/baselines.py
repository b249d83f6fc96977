"""The config's `baselines`: the experiments of a published study, included with no training.

Their records are read from the archive whenever the tables are collected. So neither their
libraries nor the versions of the methods that produced them need to be installed.
"""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from symclass._errors import StudyError, unknown
from symclass.datasets.source import Source
from symclass.storage.archive import Plan, count_replicates, read_plan, read_study
from symclass.storage.records import Record
from symclass.storage.tables import PLAN_FILE
from symclass.study.experiment import Experiment

_PUBLISHED = Path("reports", "published")
_STUDY_DEFAULTS = ("seed", "datasets", "replicates", "trials", "dataset_hours")
_EXPERIMENT_DEFAULTS = ("protocol", "inner_folds", "metric", "outer_folds")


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
            if record["dataset"] in plan["sha256"]
            and record["replicate"] < count_replicates(plan, record["dataset"])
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
