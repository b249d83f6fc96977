"""Reading the config's `classifiers` and `experiments`."""

import ast
import hashlib
import math
import re
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from symclass.analysis import paper
from symclass.errors import StudyError, unknown
from symclass.registry import REGISTRY, Entry, on_backend, users_entry
from symclass.study.experiment import Experiment

# "module.name" or "module:name", quoted as in a repr. The group is the top-level module.
_IMPORT_PATH = re.compile(r"'([A-Za-z_]\w*)(?:[.:][A-Za-z_]\w*)+'")


def load_experiments(
    config: dict[str, Any], default_experiments: dict[str, Any], default_settings: dict[str, Any]
) -> dict[str, Experiment]:
    """Return the experiments of a config, by name.

    A config that lists none gets `default_experiments`. An experiment takes any setting that it
    does not give from `default_settings`.
    """
    listed = config["experiments"]
    if all(settings is None for settings in listed.values()):
        # The config only names default experiments to leave out.
        mistyped = listed.keys() - default_experiments.keys()
        if mistyped:
            raise unknown("experiment", min(mistyped), default_experiments)
        listed = default_experiments | listed

    changes = config.get("classifiers", {})
    entries = REGISTRY | {name: _changed_entry(name, change) for name, change in changes.items()}
    shared = {"seed": config["seed"], "trials": config["trials"], **default_settings}
    experiments = {}
    for name, given in listed.items():
        if given is None:
            continue
        settings = shared | default_experiments.get(name, {}) | given
        if "classifiers" not in settings:
            raise StudyError(f"Experiment {name!r} needs a list of `classifiers`.")
        chosen = []
        for classifier in settings.pop("classifiers"):
            if classifier not in entries:
                raise unknown("classifier", classifier, entries)
            chosen.append(on_backend(entries[classifier], config["backend"]))
        settings["trials"] = int(settings["trials"])
        experiments[name] = Experiment(name, tuple(chosen), **settings)

    if not experiments:
        raise StudyError("`experiments` leaves no experiment to run; keep one that is not null.")
    used = {name for experiment in experiments.values() for name in experiment.classifiers}
    unused = set(new_classifiers(config)) - used
    if unused and None not in listed.values():
        raise StudyError(f"Classifier {min(unused)!r} is defined, but no experiment lists it.")
    return experiments


def new_classifiers(config: dict[str, Any]) -> list[str]:
    """Return the names of the classifiers that the config defines by an `estimator`."""
    return [name for name, change in config.get("classifiers", {}).items() if "estimator" in change]


def _changed_entry(name: str, change: dict[str, Any]) -> Entry:
    if "estimator" in change:
        # Only the paper's names are reserved, so that a newly shipped classifier breaks no config.
        if name in (*paper.SYMBOLIC, *paper.BLACK_BOXES):
            raise StudyError(f"{name} is a shipped classifier: give yours another name.")
        entry = users_entry(name, change["estimator"])
    elif name in REGISTRY:
        entry = REGISTRY[name]
    else:
        error = unknown("classifier", name, REGISTRY)
        raise StudyError(f"{error} A new classifier needs an `estimator`.")

    fixed = change.get("fixed", {})
    space = change.get("space", {})
    for parameter, values in space.items():
        _check_range(f"classifiers.{name}.space.{parameter}", values)
        if parameter in fixed:
            raise StudyError(f"{name}: `{parameter}` is both fixed and in the search space.")
    entry = entry.changed(fixed, space)
    _check_conditions(entry)

    scale = change.get("scale", entry.scale and not change.get("takes_frames"))
    if scale and change.get("takes_frames"):
        raise StudyError(f"{name}: a scaler needs numbers, so `takes_frames` needs `scale: false`.")
    return replace(
        entry,
        scale=scale,
        takes_frames=change.get("takes_frames", entry.takes_frames and not scale),
        symbolic=change.get("symbolic", entry.symbolic),
        version=entry.version + change.get("version", 1) - 1,
        code=_user_code_digest(entry),
    )


def _check_range(place: str, values: dict[str, Any]) -> None:
    keys = values.keys() - {"when"}
    if keys == {"choices"}:
        return
    if keys - {"log"} != {"low", "high"}:
        raise StudyError(f"`{place}` needs either `choices`, or `low` and `high`.")
    if not -math.inf < values["low"] <= values["high"] < math.inf:
        raise StudyError(f"`{place}`: `low` must be at most `high`, and both finite.")
    if values.get("log") and values["low"] <= 0:
        raise StudyError(f"`{place}`: with `log`, `low` must be above 0.")


def _check_conditions(entry: Entry) -> None:
    """Check that each `when` of the search space names values that its parameter can have."""
    earlier_choices: dict[str, list[Any]] = {}
    for name, values in entry.space.items():
        place = f"`classifiers.{entry.name}.space.{name}.when`"
        for key, required in values.get("when", {}).items():
            if key in entry.fixed:
                continue
            if key not in earlier_choices:
                raise StudyError(
                    f"{place}: `{key}` must be fixed, or have `choices` and come earlier."
                )
            for value in required if isinstance(required, list) else [required]:
                if value not in earlier_choices[key]:
                    raise StudyError(f"{place}: {value!r} is none of the choices of `{key}`.")
        if "choices" in values:
            earlier_choices[name] = values["choices"]


def _user_code_digest(entry: Entry) -> str:
    """Return a hash of the user's files that a classifier imports, so that an edit reruns it.

    The hash is empty if the classifier uses only installed packages. Records hold their versions.
    """
    pending = _IMPORT_PATH.findall(repr([entry.estimator, entry.fixed, entry.space]))
    modules: dict[str, list[bytes]] = {}
    while pending:
        name = pending.pop().partition(".")[0]
        if name not in modules:
            modules[name] = [path.read_bytes() for path in _user_files(name)]
            pending += [imported for source in modules[name] for imported in _imports(source)]
    sources = [source for name in sorted(modules) for source in modules[name]]
    return hashlib.sha256(b"\0".join(sources)).hexdigest()[:16] if sources else ""


def _user_files(module: str) -> list[Path]:
    """Find the files of a top-level module as a job would, but without importing it."""
    if module in ("", "symclass") or module in sys.stdlib_module_names:
        return []
    spec = PathFinder.find_spec(module, [str(Path.cwd())])
    if not (spec and spec.origin):
        with suppress(ImportError, ValueError):
            spec = find_spec(module) or spec
    if spec is None:
        return []
    site_packages = Path(sysconfig.get_path("purelib")).name
    files: list[Path] = []
    for location in spec.submodule_search_locations or [spec.origin or ""]:
        path = Path(location).resolve()
        if site_packages not in path.parts:
            files += [path] if path.is_file() else path.rglob("*.py")
    return sorted(files)


def _imports(source: bytes) -> Iterator[str]:
    with suppress(SyntaxError, ValueError):  # The error is reported when the module is imported.
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield node.module or ""
