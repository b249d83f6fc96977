"""Read a column's cells as its `Column` says."""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from symclass.tables.cells.dates import CENTURY, parse_date
from symclass.tables.cells.durations import SECONDS, SHORT_CLOCK, parse_duration
from symclass.tables.cells.numbers import GAP_CODES, LIMIT, PERCENT, parse_number
from symclass.tables.cells.typed import as_array, distinct_texts, native_values
from symclass.tables.cells.words import (
    BOOLEANS,
    MISSING,
    PLAIN_NUMBER,
    category_key,
    find_column,
    fold,
    name_key,
    tidy,
)
from symclass.tables.errors import TableError, UnreadableCell

LARGEST = 1e100  # Its square, summed over a column, is still finite.

Fault = tuple[int, str]  # The position of a text, and what is wrong with it.
Reading = tuple[list[float | None], Fault | None]


class Column(NamedTuple):
    """How a column is read. `kind` is number, date, duration, boolean or category."""

    name: str
    kind: str
    decimal: str = "."
    unit: str = ""  # What is written beside a number, or what a duration is counted in.
    day_first: bool | None = None
    exact_name: bool = False  # Whether another column's name differs only in case or spacing.
    percent: bool = False  # Whether its numbers were written as percentages.
    literal: bool = False  # Whether categories such as 2.1 and 2.10 differ.
    # As the training table spells them, but for the rare ones; a boolean's no and yes.
    categories: tuple[str, ...] = ()
    gap_words: tuple[str, ...] = ()  # What the training table wrote for a gap: None, or 99.
    far: tuple[float, ...] = ()  # Codes such as -999 are gaps up to the first, and from the second.
    century: int = CENTURY  # The first of the hundred years that two digits stand for.
    ordered: bool = False  # Whether its categories are a scale, along which a direction holds.
    letters: str = ""  # Those beyond ASCII that its rare categories have.

    @property
    def gap_codes(self) -> list[float]:
        return [code for code in GAP_CODES if self.far and not self.far[0] < code < self.far[1]]

    @property
    def value_kind(self) -> str:
        """What its values are to a formula."""
        return "number" if self.kind == "duration" else self.kind


def find_columns(names: Iterable[Any], columns: Sequence[Column]) -> list[Any]:
    """Each column's name among `names`, or an error that says which are missing."""
    alike: dict[str, list[Any]] = {}
    for name in names:
        alike.setdefault(name_key(name), []).append(name)
    found = [find_column(alike.get(name_key(c.name), []), c.name, c.exact_name) for c in columns]
    missing = [repr(c.name) for c, match in zip(columns, found, strict=True) if match is None]
    if missing:
        raise TableError(f"The table has no column {', '.join(missing)}, which the model needs.")
    return found


def read_column(
    cells: Any, column: Column, where: Callable[[int], str] = lambda row: f"row {row + 1}"
) -> np.ndarray:
    """Floats with NaN in the gaps or, for a category, text with "" in the gaps.

    A known category comes in its training spelling, and a new one as it is written.
    """
    typed = str(getattr(cells, "dtype", "")).startswith(("str", "categ"))
    cells = cells if typed else as_array(cells)
    if column.kind == "category":
        return _read_categories(cells, column)
    if typed or (values := _read_at_once(cells, column)) is None:
        values = _read_text(cells, column, where)
    if (too_large := np.abs(values) > LARGEST).any():
        row = int(too_large.argmax())
        raise TableError(
            f"Column {column.name!r} holds {str(np.asarray(cells)[row])[:80]!r} in {where(row)}, "
            "which is infinite or too large; put a finite number there, or empty the cell."
        )
    return np.where(np.isin(values, column.gap_codes), np.nan, values)


def _read_at_once(cells: np.ndarray, column: Column) -> np.ndarray | None:
    """The values, if the cells need no parser. A plain number is in the column's own unit."""
    match column.kind, cells.dtype.kind:
        case "duration", "m":
            return cells / np.timedelta64(1, "s") / SECONDS[column.unit]
        case ("number", "b" | "m") | ("number" | "duration", "i" | "u" | "f") | ("date", "M"):
            return native_values(cells)
    return None


def _read_categories(cells: Any, column: Column) -> np.ndarray:
    """Letter case counts only among known categories that differ in nothing else."""
    known: dict[str, list[str]] = {}
    for category in column.categories:
        known.setdefault(category_key(category, column.literal), []).append(category)

    def spelt(text: str) -> str:
        key = category_key(text, column.literal)
        alike = known.get(key, [""] if key in MISSING else [])
        alike = [each for each in alike if len(alike) == 1 or tidy(each) == tidy(text)]
        return alike[0] if alike else text.strip()

    written, positions = distinct_texts(cells)
    return np.array(list(map(spelt, written)), dtype=object)[positions]


def _read_text(cells: Any, column: Column, where: Callable[[int], str]) -> np.ndarray:
    written, positions = distinct_texts(cells)
    texts = ["" if text in MISSING else text for text in map(fold, written)]
    if column.kind == "boolean":
        values, problem = _parsed(texts, lambda text: BOOLEANS.get(category_key(text))), None
    elif column.kind == "date":
        values, problem = _read_dates(texts, column)
    elif column.kind == "duration":
        values, problem = _read_durations(texts, column)
    else:
        by_python = not any(isinstance(cell, str) for cell in cells)
        values, problem = _read_numbers(texts, "." if by_python else column.decimal, column.unit)
    if None in values:
        problem = values.index(None), f"which is not {_expected(column)}; correct or empty the cell"
    if problem:
        row = int(np.argmax(positions == problem[0]))
        cell = written[problem[0]][:80]
        raise UnreadableCell(
            f"Column {column.name!r} holds {cell!r} in {where(row)}, {problem[1]}."
        )
    return np.array(values, dtype=np.float64)[positions]


def _expected(column: Column) -> str:
    if column.kind == "number":
        return f"a number in {column.unit!r}" if column.unit else "a number"
    if column.kind == "boolean":
        return " or ".join(map(repr, reversed(column.categories or ("false", "true"))))
    return "a date such as 2024-03-31" if column.kind == "date" else "a duration such as 1:10:48"


def _parsed(texts: list[str], parse: Callable[[str], float | None]) -> list[float | None]:
    return [parse(text) if text else math.nan for text in texts]


def _read_numbers(texts: list[str], decimal: str, unit: str) -> Reading:
    texts = [LIMIT.sub("", text) or text for text in texts]  # "<3" is the number at its limit.
    values = _parsed(texts, partial(parse_number, decimal=decimal, unit=unit))
    if None in values:  # This file may use the other mark throughout.
        mark = "," if decimal == "." else "."
        others = _parsed(texts, partial(parse_number, decimal=mark, unit=unit))
        values = min(values, others, key=lambda reading: reading.count(None))
    if not unit and any(not text[-1:].isdigit() or text[0] == "%" for text in filter(None, texts)):
        bare = [at for at, text in enumerate(texts) if text and not PERCENT.search(text)]
        if len(bare) < sum(map(bool, texts)) and (odd := [at for at in bare if values[at]]):
            return values, (odd[0], "among percentages; write the sign in every cell or in none")
    return values, None


def _read_dates(texts: list[str], column: Column) -> Reading:
    day_first = column.day_first is not False
    values = _parsed(texts, partial(parse_date, day_first=day_first, century=column.century))
    if None not in values and column.day_first is not None:
        return values, None
    others = _parsed(texts, partial(parse_date, day_first=not day_first, century=column.century))
    if None not in values and None not in others and values != others:
        at = next(at for at, text in enumerate(texts) if [values[at]] != [others[at]])
        return values, (at, "where day or month could come first; write dates as YYYY-MM-DD")
    return min(values, others, key=lambda reading: reading.count(None)), None


def _read_durations(texts: list[str], column: Column) -> Reading:
    if all(map(PLAIN_NUMBER.fullmatch, filter(None, texts))):  # In the column's own unit.
        return _parsed(texts, float), None
    values = _parsed(texts, partial(parse_duration, unit=column.unit))
    short = [at for at, text in enumerate(texts) if SHORT_CLOCK.fullmatch(text) and values[at]]
    if short and any(":" in text and not SHORT_CLOCK.fullmatch(text) for text in texts):
        return values, (short[0], "which could start with hours or with minutes; write H:MM:SS")
    return values, None
