"""The errors and the warning that a user can cause, and how their messages name an option."""

from collections.abc import Callable, Iterable
from contextvars import ContextVar
from difflib import get_close_matches

# An option has one name in Python, in a study's config and on the command line. The command sets
# this variable, so that the same messages show its flags.
OPTION_SPELLING: ContextVar[Callable[[str], str]] = ContextVar("spelling", default="`{}`".format)


def option(name: str) -> str:
    """Return the option with this keyword, spelled for the interface that is in use."""
    return OPTION_SPELLING.get()(name)


class TableError(ValueError):
    """Raised for a table or an option that cannot be used. The message gives the reason."""


class UnreadableCell(TableError):
    """Raised for a cell that does not fit the type of its column."""


class TableWarning(UserWarning):
    """Rows were predicted, but something about them may make the predictions wrong.

    Examples
    --------
    >>> import warnings, symclass
    >>> warnings.simplefilter("error", symclass.TableWarning)  # refuse such rows
    """


class StudyError(Exception):
    """Raised for a mistake in a study's config or files. The message says how to correct it."""


def unknown(what: str, name: str, valid: Iterable[str]) -> StudyError:
    """Return the error for a mistyped `name` of a `what`, suggesting the nearest `valid` name."""
    spellings = {option.lower(): option for option in valid}
    nearest = get_close_matches(name.lower(), spellings, n=1, cutoff=0)
    hint = f" The nearest valid name is {spellings[nearest[0]]!r}." if nearest else ""
    return StudyError(f"Unknown {what} {name!r}.{hint}")
