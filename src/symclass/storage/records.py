"""The record of one replicate, and the errors shared by all files that store results."""

import lzma
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from symclass._errors import StudyError

FORMAT = 1

# The outcome and the trials of one replicate, as JSON data. The constants below list its fields,
# and docs/formats.md explains them.
Record = dict[str, Any]
# A dataset's name, checksum, shape and meta-features: its row of datasets.tsv.
Facts = dict[str, Any]

# These fields describe the best trial. They are None in a replicate that timed out.
OUTCOME_FIELDS = {
    "winner": str,
    "selection_score": float,
    "score": float,
    "fit_seconds": float,
    "n_nodes": int,
    "formula": str,
    "formula_classifier": str,
    "formula_score": float,
    "formula_nodes": int,
}
PROBABILITY_FIELDS = {"auc": float, "log_loss": float}
# These are stored apart from replicates.tsv, because they are too long for a table that people
# open.
DETAIL_FIELDS = {"predictions": str, "history": str}
# Only some experiments produce these fields. A record omits those that have no value.
OPTIONAL_FIELDS = PROBABILITY_FIELDS | DETAIL_FIELDS
USAGE_FIELDS = {"seconds": float, "cpu_seconds": float, "peak_mb": int}
TRIAL_FIELDS = {
    "trial": int,
    "classifier": str,
    "params": str,
    "seed": int,
    "status": str,
    "error": str,
    "score": float,
    "seconds": float,
    "n_nodes": int,
    "n_predicted": int,
}

_READ_ERRORS = (OSError, EOFError, ValueError, KeyError, TypeError, lzma.LZMAError, zlib.error)


def outcome_fields(fields: Mapping[str, Any]) -> dict[str, Any]:
    """Return every outcome field, and those optional fields that have a value."""
    optional = {name: fields[name] for name in OPTIONAL_FIELDS if fields.get(name) is not None}
    return {name: fields.get(name) for name in OUTCOME_FIELDS} | optional


def is_further(record: Record, other: Record | None) -> bool:
    """Return whether `record` got further than `other`, a record of the same replicate.

    A complete record is further than one that timed out. After that, more trials are further.
    """
    return other is None or _progress(record) > _progress(other)


def _progress(record: Record) -> tuple[bool, int]:
    return record["status"] == "complete", record["n_trials"]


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
