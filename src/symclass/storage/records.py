"""The fields of a replicate's record, and the errors of every file that holds results."""

import lzma
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from symclass._errors import StudyError

FORMAT = 1
Record = dict[str, Any]
Facts = dict[str, Any]  # A dataset's name, digest, shape and meta-features.

# What a replicate that finished adds to its trials. A timed-out one leaves these empty.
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
# What only some experiments add. A record has these only where they have a value.
PROBABILITY_FIELDS = {"auc": float, "log_loss": float}
DETAIL_FIELDS = {"predictions": str, "history": str}  # too long for a table that people open
EXTRA_FIELDS = PROBABILITY_FIELDS | DETAIL_FIELDS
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


def outcome_of(fields: Mapping[str, Any]) -> dict[str, Any]:
    extras = {name: fields[name] for name in EXTRA_FIELDS if fields.get(name) is not None}
    return {name: fields.get(name) for name in OUTCOME_FIELDS} | extras


def is_ahead(record: Record, other: Record | None) -> bool:
    """Whether a record got further than another of the same replicate."""

    def reach(each: Record) -> tuple[bool, int]:
        return each["status"] == "complete", each["n_trials"]

    return other is None or reach(record) > reach(other)


def is_measured(facts: Facts) -> bool:
    """Until a dataset has been measured, only its name, digest and shape are known."""
    return any(value is not None for value in list(facts.values())[5:])


def require_known_format(found: int, newest: int, path: object) -> None:
    if found > newest:
        raise StudyError(f"{path} has format {found}, from a newer symclass. Upgrade to use it.")


@contextmanager
def naming_damage(path: Path) -> Iterator[None]:
    """Turn whatever reading a broken file raises into a message that names the file."""
    try:
        yield
    except (
        OSError,
        EOFError,
        ValueError,
        KeyError,
        TypeError,
        lzma.LZMAError,
        zlib.error,
    ) as error:
        raise StudyError(
            f"{path} is missing, cut short or damaged ({type(error).__name__}: {error}). "
            "Put back a good copy, with `git restore` if it is committed."
        ) from None
