"""Normalise text as people type it: missing values, yes and no, categories and column names."""

import re
import unicodedata
from collections.abc import Iterable
from typing import Any

MISSING = {"", "-", "--", ".", "?", "na", "n/a", "n.a.", "#n/a", "#na", "<na>", "nan", "-nan"}
MISSING |= {"nat", "null", "none", "missing", "\\n", "\N{EN DASH}", "\N{EM DASH}"}
BOOLEANS = dict.fromkeys(["true", "yes", "t", "y", "1"], 1.0)
BOOLEANS |= dict.fromkeys(["false", "no", "f", "n", "0"], 0.0)
PLAIN_NUMBER = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?|[+-]?inf(inity)?")
# The place between a digit and a superscript.
RAISED = re.compile("(?<=[0-9])(?=[\u00b2\u00b3\u00b9\u2070\u2074-\u207b])")


def tidy(cell: Any) -> str:
    """Return a cell as text, with single spaces and in Unicode's normal form NFKC."""
    text = str(cell).strip("\0\N{ZERO WIDTH SPACE}\N{ZERO WIDTH NO-BREAK SPACE}")
    if not text.isascii():
        # Normalisation alone would turn ten to the fourth into 104.
        text = unicodedata.normalize("NFKC", RAISED.sub("^", text))
    return " ".join(text.split())


def fold(cell: Any) -> str:
    """Return a cell as `tidy` does, and in lower case. The parsers call this "folded text"."""
    return tidy(cell).casefold()


def category_key(cell: Any, literal: bool = False) -> str:
    """Return the text that all spellings of one category share.

    1 and 1.0 are always the same category. So are 2.1 and 2.10, or 7 and 007, unless the column's
    codes are `literal`.
    """
    text = fold(cell)
    if not PLAIN_NUMBER.fullmatch(text):
        return text
    if literal or len(text) >= 16:  # A float could round a longer number.
        return re.sub(r"(?<=\d)\.0+$", "", text)
    return repr(float(text) + 0.0).removesuffix(".0")  # Adding 0.0 turns -0.0 into 0.0.


def name_key(name: Any) -> str:
    """Return a column's name without differences of letter case, spacing or underscores."""
    return fold(name).replace("_", " ")


def find_column(names: Iterable[Any], name: str, exact: bool = False) -> Any:
    """Return the one of `names` that matches `name`, or None if none or several do.

    An exact match comes first. Unless `exact`, names with the same `name_key` match too.
    """
    names = list(names)
    matches = [other for other in names if str(other).strip() == name]
    if not matches and not exact:
        matches = [other for other in names if name_key(other) == name_key(name)]
    return matches[0] if len(matches) == 1 else None
