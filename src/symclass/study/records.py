"""The two files of a replicate: its checkpoint, and its record with the library versions and CPU.

A killed job resumes from the checkpoint, and a deleted record is rewritten from it. The checkpoint
is a file of JSON lines, each written by one system call. The first line holds the format. Each
later line holds the `usage` so far, over all attempts. It may add the `versions` and `cpu` of an
attempt that starts, a `trial`, or the final `outcome`.
"""

import fcntl
import json
import logging
import os
import platform
import re
import resource
import sys
import threading
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

from symclass._files import write_atomically
from symclass.registry import Entry
from symclass.search.trials import Trial
from symclass.storage.records import FORMAT, Record, require_known_format
from symclass.study.experiment import Task

CHECKPOINT_FORMAT = 1
_USAGE_FIELDS = ("seconds", "cpu_seconds", "peak_mb")
_ALWAYS_RECORDED = ("numpy", "pandas", "scipy", "sklearn", "optuna")
# The distributions that may provide a module whose name differs from theirs. Records use the last.
_DISTRIBUTIONS = {
    "sklearn": ["scikit-learn"],
    "xgboost": ["xgboost-cpu", "xgboost"],
    "interpret": ["interpret-core"],
}
log = logging.getLogger(__name__)


@dataclass
class Progress:
    """The state of a replicate, as the lines of its checkpoint describe it."""

    trials: list[Trial] = field(default_factory=list)
    outcome: dict[str, Any] | None = None
    usage: dict[str, Any] = field(default_factory=lambda: dict.fromkeys(_USAGE_FIELDS, 0))
    versions: dict[str, str] = field(default_factory=dict)
    cpus: list[str] = field(default_factory=list)  # The distinct CPUs of all attempts.
    size: int = 0  # The number of bytes in the intact lines.

    def add(self, line: bytes) -> None:
        """Update the state with the next line of the checkpoint."""
        entry = json.loads(line)
        if "trial" in entry:
            self.trials.append(Trial(**entry["trial"]))
        self.outcome = entry.get("outcome", self.outcome)
        self.usage = entry.get("usage", self.usage)
        self.versions = entry.get("versions", self.versions)
        if entry.get("cpu") not in (None, *self.cpus):
            self.cpus.append(entry["cpu"])
        self.size += len(line)


def read_progress(path: Path) -> Progress:
    """Read a checkpoint up to its first incomplete line. A missing file means no progress."""
    progress = Progress()
    with suppress(FileNotFoundError, ValueError), path.open("rb") as file:
        for line in file:
            if not line.endswith(b"\n"):
                break
            if not progress.size:
                require_known_format(json.loads(line)["format"], CHECKPOINT_FORMAT, path)
            progress.add(line)
    return progress


def checkpoint_of(record: Record) -> bytes:
    """Return the content of a checkpoint that leads to this record."""
    usage = {name: getattr(record, name) for name in _USAGE_FIELDS}
    attempt = {"versions": record.versions, "cpu": record.cpu, "usage": usage}
    entries: list[dict[str, Any]] = [{"format": CHECKPOINT_FORMAT}, attempt]
    entries += [{"trial": vars(trial), "usage": usage} for trial in record.trials]
    if record.is_complete:
        entries.append({"outcome": record.outcome, "usage": usage})
    return b"".join(map(_line, entries))


def _line(entry: dict[str, Any]) -> bytes:
    return json.dumps(entry).encode() + b"\n"


class Checkpoint:
    """An open and locked checkpoint, which also keeps the time of the present attempt."""

    def __init__(self, descriptor: int, progress: Progress) -> None:
        self.progress = progress
        self.lock = threading.RLock()  # The job's watchdog writes too.
        self._descriptor = descriptor
        self._earlier = progress.usage
        self._start = time.monotonic()

    def usage(self) -> dict[str, float]:
        """Return the wall time and CPU time of all attempts so far, and their peak memory."""
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        peak_mb = peak // (2**20 if sys.platform == "darwin" else 2**10)
        return {
            "seconds": self._earlier["seconds"] + time.monotonic() - self._start,
            "cpu_seconds": round(self._earlier["cpu_seconds"] + time.process_time(), 3),
            "peak_mb": max(self._earlier["peak_mb"], peak_mb),
        }

    def take_over(self, other: Progress) -> None:
        """Start from the trials of a shorter search, and count the time that they took."""
        for trial in other.trials:
            self.append(trial=vars(trial))
        self._earlier = other.usage
        for cpu in other.cpus:
            self.append(cpu=cpu)

    def append(self, **entry: Any) -> None:
        """Write a line with these fields and the present usage."""
        with self.lock:
            lines = [] if self.progress.size else [_line({"format": CHECKPOINT_FORMAT})]
            for line in [*lines, _line({**entry, "usage": self.usage()})]:
                # Writing at the end of the intact lines overwrites whatever a failure left.
                written = 0
                while written < len(line):
                    offset = self.progress.size + written
                    written += os.pwrite(self._descriptor, line[written:], offset)
                self.progress.add(line)


@contextmanager
def open_checkpoint(path: Path) -> Iterator[Checkpoint]:
    """Open or create a checkpoint, lock it, and drop an incomplete last line."""
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o666)
    try:
        _lock(descriptor, path)
        progress = read_progress(path)
        if os.fstat(descriptor).st_size > progress.size:
            log.warning("%s ends in an incomplete line. Resuming from the line before it.", path)
            os.ftruncate(descriptor, progress.size)
        yield Checkpoint(descriptor, progress)
    finally:
        os.close(descriptor)


def _lock(descriptor: int, path: Path) -> None:
    """Wait for any job that outlived its Snakemake run. A lock ends when its process does."""
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        log.warning("Another job is writing %s; waiting for it to end or be cancelled.", path)
        fcntl.flock(descriptor, fcntl.LOCK_EX)
    except OSError:
        log.warning("This file system has no locks: cancel old jobs before resuming a study.")


def new_record(task: Task, progress: Progress) -> Record:
    """Return the record of a replicate. If `progress` has no outcome, the replicate timed out."""
    return Record(
        experiment=task.experiment.name,
        dataset=task.source.name,
        replicate=task.replicate,
        status="timed_out" if progress.outcome is None else "complete",
        n_trials=len(progress.trials),
        protocol=task.experiment.protocol,
        backend=task.experiment.backend,
        fingerprint=task.experiment.fingerprint,
        versions=progress.versions,
        cpu="; ".join(progress.cpus) or None,
        sha256=task.source.sha256,
        trials=progress.trials,
        **progress.usage,
        **(progress.outcome or {}),
    )


def write_record(task: Task, record: Record) -> None:
    """Write the task's record file."""
    write_atomically(task.record_path, json.dumps(record.as_dict()) + "\n")


def read_record(task: Task) -> Record | None:
    """Return the task's record, or None if it is missing, damaged, or of other settings or data."""
    try:
        stored = json.loads(task.record_path.read_bytes())
        require_known_format(stored["format"], FORMAT, task.record_path)
        record = Record.from_dict(stored)
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        return None
    made_with = record.fingerprint, record.sha256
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
