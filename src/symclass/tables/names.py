"""Match the names of columns that a user types to those that the table has."""

from collections.abc import Iterable
from difflib import get_close_matches

from symclass.tables.cells.words import find_column
from symclass.tables.errors import TableError


def named(header: Iterable[str], name: str) -> str:
    names, name = list(header), str(name)
    if (found := find_column(names, name.strip())) is not None:
        return found
    if close := get_close_matches(name, names, n=1):
        raise TableError(f"The table has no column {name!r}; did you mean {close[0]!r}?")
    listed = ", ".join(repr(other[:40]) for other in names[:12])
    more = f" and {len(names) - 12:,} more" if len(names) > 12 else ""
    raise TableError(f"The table has no column {name!r}; it has {listed}{more}.")


def all_named(header: Iterable[str], names: Iterable[str] | str) -> list[str]:
    """Each name is a column's or, failing that, a list of them with commas between."""
    header, found = list(header), []
    for name in map(str, [names] if isinstance(names, str) else names):
        whole = find_column(header, name.strip()) is not None
        found += [named(header, part) for part in ([name] if whole else name.split(","))]
    return list(dict.fromkeys(found))
