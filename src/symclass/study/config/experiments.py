"""The config's `classifiers` and `experiments`."""

import math
from dataclasses import replace
from typing import Any

from symclass._errors import StudyError, unknown
from symclass.analysis import paper
from symclass.registry import REGISTRY, Entry, on_backend, users_entry
from symclass.study.config.experiment import Experiment
from symclass.study.config.own_code import code_digest


def chosen_experiments(
    config: dict[str, Any], defaults: dict[str, Any], protocol: dict[str, Any]
) -> dict[str, Experiment]:
    """`defaults` are the experiments of a config that lists none, and `protocol` their settings."""
    listed = config["experiments"]
    if not any(settings is not None for settings in listed.values()):
        # It only names experiments to leave out.
        for name in listed.keys() - defaults.keys():
            raise unknown("experiment", name, defaults)
        listed = defaults | listed
    changes = config.get("classifiers", {})
    entries = _entries(changes, config["backend"])
    shared = {"seed": config["seed"], "trials": config["trials"], **protocol}
    experiments = {
        name: _experiment(name, shared | defaults.get(name, {}) | given, entries)
        for name, given in listed.items()
        if given is not None
    }
    if not experiments:
        raise StudyError("`experiments` leaves no experiment to run.")
    used = {name for experiment in experiments.values() for name in experiment.classifiers}
    if (unused := set(own_classifiers(config)) - used) and None not in listed.values():
        raise StudyError(f"Classifier {min(unused)!r} is defined, but no experiment lists it.")
    return experiments


def own_classifiers(config: dict[str, Any]) -> list[str]:
    return [name for name, change in config.get("classifiers", {}).items() if "estimator" in change]


def _experiment(name: str, settings: dict[str, Any], entries: dict[str, Entry]) -> Experiment:
    if "classifiers" not in settings:
        raise StudyError(f"Experiment {name!r} needs a list of `classifiers`.")
    for classifier in settings["classifiers"]:
        if classifier not in entries:
            raise unknown("classifier", classifier, entries)
    chosen = tuple(entries[classifier] for classifier in settings.pop("classifiers"))
    return Experiment(name, chosen, trials=int(settings.pop("trials")), **settings)


def _entries(changes: dict[str, Any], backend: str) -> dict[str, Entry]:
    entries = dict(REGISTRY)
    for name, change in changes.items():
        # Any other name is free to take, or shipping a classifier could break a user's config.
        if name in (*paper.SYMBOLIC, *paper.BLACK_BOXES) and "estimator" in change:
            raise StudyError(f"{name} is a shipped classifier: give yours another name.")
        if "estimator" in change:
            entries[name] = users_entry(name, change["estimator"])
        elif name not in REGISTRY:
            error = unknown("classifier", name, REGISTRY)
            raise StudyError(f"{error} A new classifier needs an `estimator`.")
        fixed, space = change.get("fixed", {}), change.get("space", {})
        for parameter, values in space.items():
            _check_range(
                f"classifiers.{name}.space.{parameter}",
                {k: v for k, v in values.items() if k != "when"},
            )
        if both := fixed.keys() & space.keys():
            raise StudyError(f"{name}: `{min(both)}` is both fixed and in the search space.")
        entry = entries[name].changed(fixed, space)
        _check_conditions(entry)
        scale = change.get("scale", entry.scale and not change.get("takes_frames"))
        if scale and change.get("takes_frames"):
            raise StudyError(
                f"{name}: a scaler needs numbers, so `takes_frames` needs `scale: false`."
            )
        entries[name] = replace(
            entry,
            scale=scale,
            takes_frames=change.get("takes_frames", entry.takes_frames and not scale),
            symbolic=change.get("symbolic", entry.symbolic),
            version=entry.version + change.get("version", 1) - 1,
            code=code_digest(entry),
        )
    return {name: on_backend(entry, backend) for name, entry in entries.items()}


def _check_conditions(entry: Entry) -> None:
    earlier = {name: [value] for name, value in entry.fixed.items()}
    for name, values in entry.space.items():
        for key, wanted in values.get("when", {}).items():
            place = f"`classifiers.{entry.name}.space.{name}.when`"
            if key not in earlier:
                raise StudyError(
                    f"{place}: `{key}` must be fixed, or have `choices` and come earlier."
                )
            for value in wanted if isinstance(wanted, list) else [wanted]:
                if value not in earlier[key] and key not in entry.fixed:
                    raise StudyError(f"{place}: {value!r} is none of the choices of `{key}`.")
        earlier |= {name: values["choices"]} if "choices" in values else {}


def _check_range(place: str, values: dict[str, Any]) -> None:
    if values.keys() == {"choices"}:
        return
    if values.keys() - {"log"} != {"low", "high"}:
        raise StudyError(f"`{place}` needs either `choices`, or `low` and `high`.")
    if not -math.inf < values["low"] <= values["high"] < math.inf:
        raise StudyError(f"`{place}`: `low` must be at most `high`, and both finite.")
    if values.get("log") and values["low"] <= 0:
        raise StudyError(f"`{place}`: with `log`, `low` must be above 0.")
