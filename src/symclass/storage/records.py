"""The record of one replicate, and the errors shared by all files that store results."""

import lzma
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Self

from symclass.errors import StudyError
from symclass.search.trials import Trial

FORMAT = 1

# A dataset's name, checksum, shape and meta-features: its row of datasets.tsv.
Facts = dict[str, Any]
# A dataset's name, its checksum, and a replicate's number.
Key = tuple[str, str, int]

_READ_ERRORS = (OSError, EOFError, ValueError, KeyError, TypeError, lzma.LZMAError, zlib.error)


@dataclass(frozen=True, kw_only=True)
class Record:
    """The result of one replicate.

    The fields up to `log_loss` are the columns of replicates.tsv, in order, and docs/formats.md
    explains them. A field whose default is None describes the winner of the search. It stays None
    if the replicate timed out, or if all its trials failed.
    """

    experiment: str = ""  # The archive does not store it, because each study chooses its own name.
    dataset: str
    replicate: int
    status: str  # "complete" or "timed_out"
    seconds: float
    cpu_seconds: float
    peak_mb: int
    n_trials: int
    winner: str | None = None
    selection_score: float | None = None
    score: float | None = None
    fit_seconds: float | None = None
    n_nodes: int | None = None
    formula: str | None = None
    formula_classifier: str | None = None
    formula_score: float | None = None
    formula_nodes: int | None = None
    protocol: str
    backend: str
    fingerprint: str
    versions: dict[str, str]
    cpu: str | None  # symclass 0.1 did not record it.
    # Only some experiments produce the next four fields.
    auc: float | None = None
    log_loss: float | None = None
    predictions: dict[str, Any] | None = None  # from `pack_predictions`
    history: dict[str, Any] | None = None  # from `pack_history`
    sha256: str  # of the dataset
    trials: list[Trial]

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> Self:
        """Return the record that a file, the archive or the raw tables hold as JSON data.

        Raises KeyError or TypeError if a field that every record has is missing.
        """
        known = {name: stored[name] for name in cls.__annotations__ if name in stored}
        known["cpu"] = stored.get("cpu")
        known["trials"] = [Trial(**trial) for trial in stored["trials"]]
        return cls(**known)

    def as_dict(self) -> dict[str, Any]:
        """Return the record as JSON data, which `from_dict` reads."""
        stored = {"format": FORMAT, **vars(self), "trials": list(map(vars, self.trials))}
        for name in ("auc", "log_loss", "predictions", "history"):
            if stored[name] is None:
                del stored[name]
        return stored

    @property
    def key(self) -> Key:
        """What identifies the record among those with the same fingerprint."""
        return self.dataset, self.sha256, self.replicate

    @property
    def is_complete(self) -> bool:
        """Whether the search ran all its trials within the time limit."""
        return self.status == "complete"

    @property
    def outcome(self) -> dict[str, Any]:
        """The fields that describe the winner."""
        names = [field.name for field in fields(self) if field.default is None]
        return {name: getattr(self, name) for name in names}

    def is_further_than(self, other: Self | None) -> bool:
        """Return whether this record got further than another one of the same replicate, if any.

        A complete record is further than one that timed out. After that, more trials are further.
        """
        if other is None:
            return True
        return (self.is_complete, self.n_trials) > (other.is_complete, other.n_trials)


def count_metafeatures(facts: Facts) -> int:
    """Count the measurements after the first five facts: name, checksum and shape."""
    return sum(value is not None for value in list(facts.values())[5:])


def require_known_format(stored: int, newest: int, path: object) -> None:
    """Refuse a file whose format number is higher than the newest that this release reads."""
    if stored > newest:
        raise StudyError(f"{path} has format {stored}, from a newer symclass. Upgrade to use it.")


@contextmanager
def reporting_damage(path: Path) -> Iterator[None]:
    """Turn any error from reading a damaged file into a StudyError that names the file."""
    try:
        yield
    except _READ_ERRORS as error:
        raise StudyError(
            f"{path} is missing, cut short or damaged ({type(error).__name__}: {error}). "
            "Put back a good copy, with `git restore` if it is committed."
        ) from None
