"""What messages to the user share: the workflow's error, and how an option is named."""

from collections.abc import Callable, Iterable
from contextvars import ContextVar
from difflib import get_close_matches

# An option has one name in Python, in a study's config and on the command line. The command sets
# this variable, so that the same messages show its flags.
OPTION_SPELLING: ContextVar[Callable[[str], str]] = ContextVar("spelling", default="`{}`".format)


def option(name: str) -> str:
    """Return the option with this keyword, spelled for the interface that is in use."""
    return OPTION_SPELLING.get()(name)


class StudyError(Exception):
    """A mistake that the user can correct. The message says how."""


def unknown(what: str, name: str, valid: Iterable[str]) -> StudyError:
    """Return the error for a mistyped `name` of a `what`, suggesting the nearest `valid` name."""
    spellings = {option.lower(): option for option in valid}
    nearest = get_close_matches(name.lower(), spellings, n=1, cutoff=0)
    hint = f" The nearest valid name is {spellings[nearest[0]]!r}." if nearest else ""
    return StudyError(f"Unknown {what} {name!r}.{hint}")
