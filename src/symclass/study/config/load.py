"""From a config to a study, refusing whatever is wrong with it before any work starts."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from symclass._errors import StudyError, unknown
from symclass.study.config.baselines import Baselines
from symclass.study.config.datasets import chosen_sources
from symclass.study.config.experiment import Experiment
from symclass.study.config.experiments import chosen_experiments, own_classifiers
from symclass.study.config.schema import retyped, validate
from symclass.study.config.study import Study

PAPER_META_RUNS = 50


def load_study(changes: Mapping[str, Any], root: Path) -> Study:
    """The study that `changes` make of the demo. `root` is the folder of the Snakefile."""
    demo = _read_yaml(root / "config" / "config.yaml")
    config, baselines = _resolved(dict(changes), demo, root)
    min_completed = int(config.get("min_completed") or math.ceil(config["replicates"] / 2))
    if min_completed > config["replicates"]:
        raise StudyError(
            f"`min_completed` is {min_completed}, above `replicates` ({config['replicates']}): "
            "no dataset could be kept."
        )
    pool = baselines.plan["datasets"] if baselines else None
    sources = chosen_sources(config["datasets"], root / "config", pool)
    if baselines:
        one_each = {name: {"classifiers": [name]} for name in config.get("classifiers", {})}
        if not (one_each or config["experiments"]):
            raise StudyError("Name a classifier to set against the baselines, under `classifiers`.")
        experiments = chosen_experiments(config, one_each, baselines.protocol)
        baselines.check_pairing(config["seed"], config["replicates"], sources, experiments)
    else:
        experiments = chosen_experiments(config, demo.get("experiments", {}), {})
    if len({each.outer_folds for each in experiments.values() if each.protocol == "holdout"}) > 1:
        raise StudyError(
            "Holdout experiments are compared split by split, so all need the same `outer_folds`."
        )
    as_given = ("description", "seed", "replicates", "trials", "dataset_hours", "backend")
    return Study(
        name=config["study"],
        sources=sources,
        experiments=experiments,
        baselines=baselines,
        focus=_focus(config, experiments, baselines),
        min_completed=min_completed,
        replicate_hours=config.get("replicate_hours") or config["dataset_hours"] / min_completed,
        allow_other_versions=config.get("allow_other_versions", False),
        **{key: config[key] for key in (*as_given, "meta_runs", "pmlb_source")},
    )


def _resolved(
    changes: dict[str, Any], demo: dict[str, Any], root: Path
) -> tuple[dict[str, Any], Baselines | None]:
    """The valid config, whose gaps the baselines fill and then the demo."""
    # Snakemake's users expect the working folder's config/config.yaml to be read.
    local = Path("config", "config.yaml")
    if local.is_file() and (own := _read_yaml(local)) != demo:
        changes = own | changes
    changes, defaults, baselines = _tidied(changes), _tidied(dict(demo)), None
    if changes.get("study", demo.get("study")) != demo.get("study"):
        defaults |= {"description": "", "meta_runs": PAPER_META_RUNS}
    if isinstance(changes.get("baselines"), str):
        baselines = Baselines.find(changes["baselines"], root)
        defaults |= baselines.defaults | {"experiments": {}}
    config = defaults | changes
    validate(config, root / "workflow" / "schemas" / "config.schema.yaml")
    if config["study"].lower() == "published":
        raise StudyError("A study cannot be called 'published': reports/published/ is taken.")
    if baselines and config["study"] in (baselines.name, demo.get("study")):
        raise StudyError("A study with `baselines` needs a name of its own, under `study`.")
    for key in ("seed", "replicates", "trials", "meta_runs"):
        config[key] = int(config[key])  # The schema takes 2.0 for a whole number.
    return config, baselines


def _focus(
    config: dict[str, Any], experiments: dict[str, Experiment], baselines: Baselines | None
) -> str | None:
    """The experiment that the report sets against all others: by default the user's own."""
    alone = {name: e.classifiers for name, e in experiments.items() if e.protocol == "holdout"}
    if not (wanted := config.get("focus")):
        own = own_classifiers(config)
        ours = (name for name, entered in alone.items() if baselines or set(entered) & set(own))
        return next(ours, None)
    if baselines:
        alone |= {name: each["classifiers"] for name, each in baselines.experiments.items()}
    names = {entered[0]: name for name, entered in alone.items() if len(entered) == 1}
    names |= {name: name for name in alone}
    if wanted not in names:
        raise unknown("`focus`, a holdout experiment or its only classifier:", wanted, names)
    return names[wanted]


def _read_yaml(path: Path) -> dict[str, Any]:
    try:
        config = yaml.safe_load(path.read_bytes()) or {}
    except yaml.YAMLError as error:
        raise StudyError(f"{path} is not valid YAML: {error}") from None
    if not isinstance(config, dict):
        raise StudyError(f"{path} must hold keys and their values.")
    return config


def _tidied(config: dict[str, Any]) -> dict[str, Any]:
    """Undo what the command line and YAML make of things that people type."""
    texts = ("study", "description", "pmlb_source", "baselines", "focus")
    for key, value in config.items():
        if key in texts:
            config[key] = str(value) if isinstance(value, int | float) else value
        elif key == "datasets" and isinstance(value, str):
            config[key] = [name.strip() for name in value.split(",")]
        elif key != "datasets" or isinstance(value, dict):
            config[key] = retyped(value)
    return config
