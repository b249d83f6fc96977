"""The error that the workflow shows as one message, without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class StudyError(Exception):
    """Something the user can put right. The message says how."""


def unknown(what: str, name: str, valid: Iterable[str]) -> StudyError:
    """The error for a mistyped name, with the nearest valid one."""
    spellings = {option.lower(): option for option in valid}
    nearest = get_close_matches(name.lower(), spellings, n=1, cutoff=0)
    hint = f" The nearest valid name is {spellings[nearest[0]]!r}." if nearest else ""
    return StudyError(f"Unknown {what} {name!r}.{hint}")
