"""Turning a config into a `Study`. A mistake in the config is refused before any work starts."""

import math
import re
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml
from jsonschema import Draft202012Validator
from jsonschema.exceptions import best_match

from symclass.datasets.source import Source, read_manifest, table_source
from symclass.errors import StudyError, TableError, unknown
from symclass.study.experiment import Experiment
from symclass.study.experiment_config import load_experiments, new_classifiers
from symclass.study.study import Baselines, Study

PAPER_META_RUNS = 50
_TEXT_KEYS = ("study", "description", "pmlb_source", "baselines", "focus")
_LITERALS = {"true": True, "false": False, "null": None, "none": None}
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")


def load_study(changes: Mapping[str, Any], root: Path) -> Study:
    """Return the study that a user's config describes, or raise a StudyError.

    `changes` are the keys that the user set. The others come from the baselines, if there are any,
    and then from the demo's config. `root` is the folder of the Snakefile.
    """
    demo = _read_yaml(root / "config" / "config.yaml")
    config, baselines = _apply_defaults(dict(changes), demo, root)
    dataset_pool = baselines.plan["datasets"] if baselines else None
    sources = _load_sources(config["datasets"], root / "config", dataset_pool)

    if baselines:
        one_each = {name: {"classifiers": [name]} for name in config.get("classifiers", {})}
        if not (one_each or config["experiments"]):
            raise StudyError("Name a classifier to set against the baselines, under `classifiers`.")
        experiments = load_experiments(config, one_each, baselines.experiment_defaults)
        reason = next(baselines.differences(config, sources, experiments), None)
        if reason:
            raise StudyError(f"This study cannot be paired with {baselines.name!r}: {reason}")
    else:
        experiments = load_experiments(config, demo.get("experiments", {}), {})
    holdout = {name: value for name, value in experiments.items() if value.protocol == "holdout"}
    if len({experiment.outer_folds for experiment in holdout.values()}) > 1:
        raise StudyError(
            "Holdout experiments are compared split by split, so all need the same `outer_folds`."
        )

    fewer_replicates = _fewer_replicates(config, sources, baselines)
    fewest = min(fewer_replicates.values(), default=config["replicates"])
    min_completed = int(
        config.get("min_completed") or min(math.ceil(config["replicates"] / 2), fewest)
    )
    if min_completed > fewest:
        raise StudyError(
            f"`min_completed` is {min_completed}, above `replicates` ({fewest}): "
            "no dataset with so few replicates could be kept."
        )
    copied = (
        "description",
        "seed",
        "replicates",
        "trials",
        "dataset_hours",
        "backend",
        "meta_runs",
    )
    return Study(
        name=config["study"],
        sources=sources,
        experiments=experiments,
        baselines=baselines,
        focus=_focus(config, holdout, baselines),
        fewer_replicates=fewer_replicates,
        min_completed=min_completed,
        replicate_hours=config.get("replicate_hours") or config["dataset_hours"] / min_completed,
        pmlb_source=config["pmlb_source"],
        allow_other_versions=config.get("allow_other_versions", False),
        **{key: config[key] for key in copied},
    )


def _apply_defaults(
    changes: dict[str, Any], demo: dict[str, Any], root: Path
) -> tuple[dict[str, Any], Baselines | None]:
    """Return the complete and valid config, and the baselines that it names."""
    # Snakemake's users expect the config/config.yaml of the working folder to be read.
    local_path = Path("config", "config.yaml")
    if local_path.is_file() and _read_yaml(local_path) != demo:
        changes = _read_yaml(local_path) | changes
    changes = _restore_types(changes)
    defaults = _restore_types(demo)
    if changes.get("study", demo.get("study")) != demo.get("study"):
        defaults |= {"description": "", "meta_runs": PAPER_META_RUNS}
    baselines = None
    if isinstance(changes.get("baselines"), str):
        baselines = Baselines.find(changes["baselines"], root)
        defaults |= baselines.defaults | {"experiments": {}}

    config = defaults | changes
    _validate(config, root / "workflow" / "schemas" / "config.schema.yaml")
    if config["study"].lower() == "published":
        raise StudyError("A study cannot be called 'published': reports/published/ is taken.")
    if baselines and config["study"] in (baselines.name, demo.get("study")):
        raise StudyError("A study with `baselines` needs a name of its own, under `study`.")
    for key in ("seed", "replicates", "trials", "meta_runs"):
        config[key] = int(config[key])  # JSON Schema accepts 2.0 as an integer.
    return config, baselines


def _fewer_replicates(
    config: dict[str, Any], sources: dict[str, Source], baselines: Baselines | None
) -> dict[str, int]:
    """Return the number of replicates of each dataset that gets fewer than `replicates`."""
    limits = dict(baselines.plan.get("fewer_replicates", {})) if baselines else {}
    large = config.get("large_datasets")
    for name, source in sources.items():
        if large and source.rows >= large["min_rows"]:
            limits.setdefault(name, int(large["replicates"]))
    return {
        name: limits[name] for name in sources if limits.get(name, math.inf) < config["replicates"]
    }


def _focus(
    config: dict[str, Any], holdout: dict[str, Experiment], baselines: Baselines | None
) -> str | None:
    """Return the experiment that the report compares with all others: by default, the user's."""
    classifiers = {name: experiment.classifiers for name, experiment in holdout.items()}
    requested = config.get("focus")
    if not requested:
        new = set(new_classifiers(config))
        users = (name for name in holdout if baselines or new.intersection(classifiers[name]))
        return next(users, None)
    if baselines:
        classifiers |= {name: value["classifiers"] for name, value in baselines.experiments.items()}
    # An experiment with one classifier may also be named by that classifier.
    experiments = {names[0]: name for name, names in classifiers.items() if len(names) == 1}
    experiments |= {name: name for name in classifiers}
    if requested not in experiments:
        raise unknown(
            "`focus`, a holdout experiment or its only classifier:", requested, experiments
        )
    return experiments[requested]


def _read_yaml(path: Path) -> dict[str, Any]:
    try:
        config = yaml.safe_load(path.read_bytes()) or {}
    except yaml.YAMLError as error:
        raise StudyError(f"{path} is not valid YAML: {error}") from None
    if not isinstance(config, dict):
        raise StudyError(f"{path} must hold keys and their values.")
    return config


def _restore_types(config: dict[str, Any]) -> dict[str, Any]:
    """Give values their intended types, whatever the command line or YAML made of them."""
    config = dict(config)
    for key, value in config.items():
        if key in _TEXT_KEYS:
            config[key] = str(value) if isinstance(value, int | float) else value
        elif key == "datasets" and isinstance(value, str):
            config[key] = [name.strip() for name in value.split(",")]
        elif key != "datasets" or isinstance(value, dict):
            config[key] = _parse_literals(value)
    return config


def _parse_literals(value: Any) -> Any:
    """Convert numbers, booleans and nulls that arrived as text, at any depth.

    Snakemake leaves everything inside a `--config` mapping as text, and YAML reads 1e-3 as text.
    """
    if isinstance(value, dict):
        return {key: _parse_literals(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_parse_literals(item) for item in value]
    # Lower-case "none" stays text, because several estimators take it as an option.
    if not isinstance(value, str) or value == "none":
        return value
    if _NUMBER.fullmatch(value):
        return int(value) if value.lstrip("+-").isdigit() else float(value)
    return _LITERALS.get(value.lower(), value)


def _validate(config: dict[str, Any], schema_path: Path) -> None:
    errors = list(Draft202012Validator(_read_yaml(schema_path)).iter_errors(config))
    if not errors:
        return
    # A mistyped key can also make a required key go missing. The typing mistake is the cause.
    mistyped = [error for error in errors if error.validator == "additionalProperties"]
    error = best_match(mistyped or errors)
    place = ".".join(map(str, error.absolute_path))
    schema = error.schema
    if error.validator == "additionalProperties":
        key = next(key for key in error.instance if key not in schema["properties"])
        raise unknown(f"key under `{place}`:" if place else "key", str(key), schema["properties"])
    if error.validator == "enum":
        raise unknown(f"value of `{place}`:", str(error.instance), schema["enum"])
    if error.validator == "pattern" and "title" in schema:
        raise StudyError(f"`{place}`: the name {error.instance!r} may have {schema['title']}.")
    raise StudyError(f"`{place}`: {error.message}." if place else f"{error.message}.")


def _load_sources(datasets: Any, folder: Path, pool: list[str] | None) -> dict[str, Source]:
    """Return the config's `datasets`, which are a list or a filter, by name.

    `folder` holds the manifests. A filter selects from `pool` or, if that is None, from PMLB.
    """
    pmlb = read_manifest(folder / "pmlb.tsv", "pmlb")
    known = pmlb | read_manifest(folder / "builtin.tsv", "builtin")
    if isinstance(datasets, dict):
        excluded = {_source(name, known).name for name in datasets.get("exclude", ())}
        candidates = (known[name] for name in pool or pmlb if name in known.keys() - excluded)
        sources = [source for source in candidates if _passes_filter(source, datasets)]
        if not sources:
            among = "dataset of the baselines" if pool else "PMLB dataset"
            raise StudyError(f"No {among} passes the filter {datasets}.")
    else:
        sources = [_source(entry, known) for entry in datasets]
    for name, uses in Counter(source.name.lower() for source in sources).items():
        if uses > 1:
            raise StudyError(f"Dataset {name!r} is listed twice. A table can be given a `name`.")
    return {source.name: source for source in sources}


def _passes_filter(source: Source, limits: dict[str, Any]) -> bool:
    return all(
        limits.get(f"min_{size}", 0) <= getattr(source, size) <= limits.get(f"max_{size}", math.inf)
        for size in ("rows", "features", "classes")
    )


def _source(entry: str | dict[str, Any], known: dict[str, Source]) -> Source:
    if isinstance(entry, str):
        if entry in known:
            return known[entry]
        if Path(entry).is_file():
            raise StudyError(f"List a table with its target: {{path: {entry}, target: COLUMN}}.")
        raise unknown("dataset", entry, known)

    options = dict(entry)
    path = options.pop("path")
    stem = re.sub(r"[^A-Za-z0-9+-]+", "_", Path(path).name.partition(".")[0]).strip("_+-")
    name = options.pop("name", stem or "table")
    if "group" in options and "time" in options:
        raise StudyError(f"The dataset {path} has both a `group` and a `time`. Remove one of them.")
    if "columns" in options:
        from symclass.tables.overrides import read_columns_file

        # The file's content identifies the dataset, so that an edit to it reruns the replicates.
        try:
            options["columns"] = read_columns_file(options["columns"])
        except TableError as error:
            raise StudyError(f"Dataset {path}: {error}") from None
    return table_source(name, path, options)
