"""The work before any replicate runs: checks that need the libraries, and compiling the engine."""

import inspect
import sys
from collections.abc import Iterator
from contextlib import redirect_stderr
from importlib.util import find_spec
from typing import Any

from symclass._compat import validate_params
from symclass.datasets.load import load_dataset
from symclass.errors import StudyError, unknown
from symclass.registry import Entry, final_step
from symclass.study.records import library_versions, read_progress, read_record, version_changes
from symclass.study.study import Study

# What to install for each module that symclass does not depend on. cartesian would bring an old
# backport of dataclasses, which hides Python's own wherever site-packages is on PYTHONPATH.
OPTIONAL = {
    "cartesian": "--no-deps cartesian==0.1.10",
    "catboost": "catboost",
    "interpret": "interpret-core",
    "pyoperon": "pyoperon",
}


def prepare(study: Study) -> None:
    """Check the study's libraries, classifiers and tables, and compile the engine."""
    check_versions(study)
    experiments = study.experiments.values()
    entries = {entry.name: entry for experiment in experiments for entry in experiment.entries}
    for entry in entries.values():
        check_entry(entry)
    for source in study.sources.values():
        if source.kind == "table":
            for note in load_dataset(source).notes:
                print(f"{source.name}: {note}")
    # Standard error goes to the log, but the user should see that the engine is compiling.
    with redirect_stderr(sys.stdout):
        for entry in entries.values():
            entry.warm_up()


def check_versions(study: Study) -> None:
    """Refuse to continue a study whose results were made with other versions of the libraries."""
    now = {name: library_versions(value.entries) for name, value in study.experiments.items()}
    changed: set[str] = set()
    for task in study.tasks():
        record = read_record(task)
        then = record.versions if record else read_progress(task.checkpoint_path).versions
        changed |= version_changes(then, now[task.experiment.name])
    if changed and not study.allow_other_versions:
        raise StudyError(
            f"Study {study.name!r} was begun with other libraries: {'; '.join(sorted(changed))}. "
            "Install those versions, start a study of another name, or mix them with "
            "`--config allow_other_versions=true`."
        )


def check_entry(entry: Entry) -> None:
    """Refuse a class or a parameter that would fail in every trial."""
    for library in entry.libraries:
        if library in OPTIONAL and not find_spec(library):
            raise StudyError(f"{entry.name} needs a library: `pip install {OPTIONAL[library]}`.")
    try:
        accepted = inspect.signature(entry.load()).parameters
    except (ImportError, AttributeError, TypeError) as error:
        raise StudyError(f"{entry.name}: cannot import {entry.estimator} ({error}).") from None
    open_ended = any(parameter.kind is parameter.VAR_KEYWORD for parameter in accepted.values())
    for name in (*entry.fixed, *entry.space):
        if name not in accepted and not open_ended:
            raise unknown(f"parameter of {entry.name}:", name, accepted)
    for params in _extremes(entry):
        try:
            model = final_step(entry.build(params, seed=0))
            validate_params(model)
            getattr(model, "_check_parts", lambda: None)()
        except (TypeError, ValueError) as error:
            raise StudyError(f"{entry.name}: {error}") from None
        if not (hasattr(model, "fit") and hasattr(model, "predict")):
            raise StudyError(f"{entry.name}: {entry.estimator} is not a classifier.")


def _extremes(entry: Entry) -> Iterator[dict[str, Any]]:
    """Yield parameter settings that together use every choice and both ends of every range."""
    values = {
        name: spec.get("choices") or [spec["low"], spec["high"]]
        for name, spec in entry.space.items()
    }
    for i in range(max(map(len, values.values()), default=1)):
        params: dict[str, Any] = {}
        for name, options in values.items():
            if entry.applies(name, params):
                params[name] = options[i % len(options)]
        yield params
