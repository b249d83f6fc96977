"""Rows under the header that are more of it: a survey's questions, or the columns' units."""

import pandas as pd

from symclass.tables.cells.dates import parse_date
from symclass.tables.cells.durations import parse_duration
from symclass.tables.cells.numbers import LIMIT, parse_number
from symclass.tables.cells.samples import MOSTLY
from symclass.tables.cells.units import unit_of
from symclass.tables.cells.words import MISSING, fold

_MOST = 2  # Survey programs write the question, and then its identifier.
_SAMPLE, _FEWEST = 100, 20  # rows, to tell what a column holds


def count_subheaders(frame: pd.DataFrame) -> int:
    """How many of the first rows have cells that are out of place, and none that is in place."""
    rows = frame.iloc[:_SAMPLE].map(fold).to_numpy()
    for count in range(min(_MOST, len(rows) - 1), 0, -1):
        if all(_is_subheader(row, rows[count:].T) for row in rows[:count]):
            return count
    return 0


def _is_subheader(row: list[str], columns: list[list[str]]) -> bool:
    strangers = []  # whether each is a word above quantities, or else above repeated answers
    for text, column in zip(row, columns, strict=True):
        if text in MISSING:
            continue
        below = [cell for cell in column if cell not in MISSING]
        if text in below or _is_quantity(text):
            return False
        if below and sum(map(_is_quantity, below)) >= MOSTLY * len(below):
            strangers.append(True)
        elif len(below) >= _FEWEST and 4 * len(set(below)) <= len(below):
            strangers.append(False)
    # One alone may be a typo, unless the row is otherwise empty, as with a single unit.
    alone = strangers == [True] and sum(text not in MISSING for text in row) == 1 < len(row)
    return len(strangers) > 1 or alone


def _is_quantity(text: str) -> bool:
    text = LIMIT.sub("", text)
    readings = parse_number(text), parse_number(text, ","), parse_duration(text), parse_date(text)
    return bool(unit_of(text)) or any(
        value is not None for value in (*readings, parse_date(text, False))
    )
