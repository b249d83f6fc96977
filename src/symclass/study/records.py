"""The record file of a replicate, and what it says about the libraries and the CPU."""

import json
import platform
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path

from symclass._files import write_atomically
from symclass.registry import Entry
from symclass.storage.records import (
    FORMAT,
    USAGE_FIELDS,
    Record,
    outcome_fields,
    require_known_format,
)
from symclass.study.checkpoint import Progress
from symclass.study.experiment import Task

_ALWAYS_RECORDED = ("numpy", "pandas", "scipy", "sklearn", "optuna")
# The distributions that may provide a module, where their names differ from it. Records use the
# last.
_DISTRIBUTIONS = {
    "sklearn": ["scikit-learn"],
    "xgboost": ["xgboost-cpu", "xgboost"],
    "interpret": ["interpret-core"],
}


def new_record(task: Task, progress: Progress) -> Record:
    """Return the record of a replicate. If `progress` has no outcome, the replicate timed out."""
    return {
        "format": FORMAT,
        "experiment": task.experiment.name,
        "dataset": task.source.name,
        "replicate": task.replicate,
        "status": "timed_out" if progress.outcome is None else "complete",
        **{name: progress.usage[name] for name in USAGE_FIELDS},
        "n_trials": len(progress.trials),
        **outcome_fields(progress.outcome or {}),
        "protocol": task.experiment.protocol,
        "backend": task.experiment.backend,
        "fingerprint": task.experiment.fingerprint,
        "versions": progress.versions,
        "cpu": "; ".join(progress.cpus) or None,
        "sha256": task.source.sha256,
        "trials": [vars(trial) for trial in progress.trials],
    }


def write_record(task: Task, record: Record) -> None:
    """Write the task's record file."""
    write_atomically(task.record_path, json.dumps(record) + "\n")


def read_record(task: Task) -> Record | None:
    """Return the task's record, or None if it is missing, damaged, or of other settings or data."""
    try:
        record = json.loads(task.record_path.read_bytes())
    except (FileNotFoundError, ValueError):
        return None
    if not isinstance(record, dict):
        return None
    require_known_format(record.get("format", FORMAT), FORMAT, task.record_path)
    made_with = record.get("fingerprint"), record.get("sha256")
    return record if made_with == (task.experiment.fingerprint, task.source.sha256) else None


def library_versions(entries: Iterable[Entry]) -> dict[str, str]:
    """Return the versions of Python and of the libraries that these classifiers depend on."""
    modules = {*_ALWAYS_RECORDED, *(module for entry in entries for module in entry.libraries)}
    versions = {_DISTRIBUTIONS.get(module, [module])[-1]: _version(module) for module in modules}
    return {"python": platform.python_version(), **dict(sorted(versions.items()))}


@cache
def _version(module: str) -> str:
    for name in _DISTRIBUTIONS.get(module, [module]):
        with suppress(metadata.PackageNotFoundError):
            # A local tag, as in torch's "2.13.0+cpu", names a build of the same release.
            return metadata.version(name).partition("+")[0]
    providers = metadata.packages_distributions().get(module)
    return metadata.version(providers[0]) if providers else "unknown"


def version_changes(then: Mapping[str, str], now: Mapping[str, str]) -> set[str]:
    """Describe each library whose version has changed. Python's version does not affect results."""
    shared = (then.keys() & now.keys()) - {"python"}
    return {f"{name} {then[name]} is now {now[name]}" for name in shared if then[name] != now[name]}


def cpu_name() -> str:
    """Return the CPU's model and LLVM's name for it. A virtual machine may hide the exact model."""
    from llvmlite.binding import get_host_cpu_name

    info = Path("/proc/cpuinfo")
    model = re.search(r"^model name\s*: (.+)", info.read_text() if info.exists() else "", re.M)
    return f"{model[1] if model else platform.machine()} ({get_host_cpu_name()})"
