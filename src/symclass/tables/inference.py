"""Decide what each column holds. This looks at the cells alone, never at the labels."""

import re
from collections import Counter

import numpy as np
import pandas as pd

from symclass.tables.cells.column import Column, read_column
from symclass.tables.cells.dates import CENTURY, parse_date
from symclass.tables.cells.durations import SECONDS, SHORT_CLOCK, parse_duration
from symclass.tables.cells.numbers import LIMIT, PERCENT, parse_number
from symclass.tables.cells.samples import (
    FEW_VALUES,
    MOSTLY,
    SLASHED_DATE,
    Conventions,
    Texts,
    folded_texts,
    share_read,
)
from symclass.tables.cells.typed import distinct_texts
from symclass.tables.cells.units import common_unit, unit_of
from symclass.tables.cells.words import BOOLEANS, MISSING, category_key
from symclass.tables.doubts import bare_doubt, date_doubts, decimal_doubt
from symclass.tables.grid import Grid, Stored
from symclass.tables.spellings import (
    FEWEST_ROWS,
    Spellings,
    find_spellings,
    lookalikes,
    spelling_notes,
)

Inference = tuple[Column, list[str]]  # With notes on any doubt.
# Words for a gap that may also be answers, from the least likely to be one. NA is North America.
_ANSWERS = ("na", "n/a", "-", "none")
_TYPES = {
    "number": ("floating", "integer", "mixed-integer-float", "decimal", "empty"),
    "duration": ("timedelta", "timedelta64"),
    "date": ("date", "datetime", "datetime64"),
    "boolean": ("boolean",),
    "category": ("categorical",),
}


def kind_by_type(cells: object) -> str | None:
    """The kind that the type of a Series' or an array's cells settles. Text settles none."""
    found = pd.api.types.infer_dtype(cells, skipna=True)
    return next((kind for kind, types in _TYPES.items() if found in types), None)


def infer_column(grid: Grid, name: str, texts: Texts, shown: Conventions) -> Inference:
    """How to read a column, from its sample `texts` and what the table has `shown`."""
    cells = grid.cells[name]
    kind = kind_by_type(cells)
    if kind == "number":
        return Column(name, "number"), []
    if kind == "duration":
        seconds = read_column(cells, Column(name, "duration", unit="seconds"))
        return Column(name, "duration", unit=_time_unit(seconds)), []
    if _is_boolean(texts) and _is_boolean(folded_texts(cells)) and not _declares_gap_word(cells):
        return _boolean_column(cells), []
    if kind == "category" or not texts:
        return category_column(cells)

    texts = _at_their_limits(texts)
    number, notes = _as_number(grid, name, texts, shown.decimal)
    unread = [text for text in texts if parse_number(text, number.decimal, number.unit) is None]
    # A single letter is no proof of time: 5 m is likelier a length.
    unit_seconds = parse_duration(f"1 {number.unit}") if len(number.unit) > 1 else None
    if not unread and unit_seconds is None:
        return number, notes
    untimed = [text for text in texts if parse_duration(text) is None]
    if not untimed or (len(untimed) < len(unread) and _is_mostly(texts, untimed)):
        return _as_duration(name, texts, unit_seconds)
    if _is_mostly(texts, unread):
        return number, notes
    if date := _as_date(name, texts, shown.day_first):
        return date, date_doubts(name, texts, training=True)

    column, notes = category_column(cells)
    many = len(texts) > FEW_VALUES
    unread_share = sum(texts[text] for text in unread) / texts.total()
    if unread_share <= 0.5 or (
        many and share_read(texts, lambda text: unit_of(text) or None) >= 0.5
    ):
        mixes = f"Column {name!r} mixes numbers with text such as {unread[0]!r}"
        notes.insert(0, f"{mixes}, so it is read as text.")
    return column, notes


def are_padded_codes(texts: Texts) -> bool:
    """Whether these are digits of one width, some with zeros in front, as in postcodes."""
    widths = Counter(len(text) if text.isdecimal() else 0 for text in texts.elements())
    padded = [text for text in texts if re.fullmatch(r"0\d\d+", text)]
    return bool(padded) and widths[len(padded[0])] >= MOSTLY * texts.total()


def category_column(cells: pd.Series) -> Inference:
    """The column as categories, whatever it holds, and with all of them, however rare."""
    counts = _counts(cells)
    spellings = find_spellings(counts)
    key = spellings.key
    # One spelling is the column's gap. A common word beside it says something else.
    gaps = [forms for forms in spellings.categories if key(forms) in MISSING]
    gaps.sort(key=lambda forms: _ANSWERS.index(key(forms)) if key(forms) in _ANSWERS else -1)
    answers = [
        forms
        for forms in gaps
        if (key(forms) and _declares_gap_word(cells))
        or (forms is not gaps[0] and key(forms) in _ANSWERS and counts[forms[0]] >= FEWEST_ROWS)
    ]
    filled = [forms for forms in spellings.categories if forms in answers or forms not in gaps]
    filled.sort(key=lambda forms: (key(forms), forms[0]))
    column = Column(
        str(cells.name),
        "category",
        literal=spellings.literal,
        categories=tuple(re.sub(r"^(-?\d+)\.0$", r"\1", forms[0]) for forms in filled),
        # These two are gaps in a column of numbers, but often an answer in one of words.
        gap_words=tuple(f[0] for f in gaps if key(f) in ("none", "-") and f not in answers),
    )
    return column, spelling_notes(column.name, Spellings(spellings.literal, filled))


def _declares_gap_word(cells: pd.Series) -> bool:
    """A level of a Categorical is meant, whatever it is called."""
    levels = getattr(cells.dtype, "categories", ())
    return any(category_key(level) in MISSING - {""} for level in levels)


def _at_their_limits(texts: Texts) -> Texts:
    """Among many measurements, "<3" is one too. Among a few values it is a band's name."""
    if sum(text[0].isdecimal() for text in texts) <= FEW_VALUES // 2:
        return texts
    return Counter(LIMIT.sub("", text) or text for text in texts.elements())


def _as_number(grid: Grid, name: str, texts: Texts, decimal: str | None) -> Inference:
    stored = grid.stored.get(name)
    decimal = "." if stored else decimal
    unit = "%" if stored == Stored.PERCENT else common_unit(texts, MOSTLY)
    shares = {mark: share_read(texts, parse_number, mark, unit) for mark in ".,"}
    usual = decimal or grid.decimal or "."
    mark = max(shares, key=lambda mark: (shares[mark], mark == usual))
    percent = stored == Stored.FRACTION or (unit != "%" and any(map(PERCENT.search, texts)))
    column = Column(name, "number", mark, unit, percent=percent)
    doubtful = decimal is None and shares["."] == shares[","]
    notes = decimal_doubt(column, texts, grid.decimal) if doubtful else []
    notes += bare_doubt(column, texts)
    repeated = {category_key(text, literal=True): text for text, rows in texts.items() if rows > 2}
    if len(texts) <= 5 * FEW_VALUES and (pair := lookalikes(repeated.values())):
        notes.append(
            f"In column {name!r}, {pair[0]} and {pair[1]} are read as one number; "
            "if they are codes, name it in --categorical."
        )
    return column, notes


def _as_duration(name: str, texts: Texts, unit_seconds: float | None) -> Inference:
    """`unit_seconds` is the length of the one unit that the cells name, if they do."""
    seconds = np.array([parse_duration(text) for text in texts.elements()], dtype=np.float64)
    short = [text for text in texts if SHORT_CLOCK.fullmatch(text)]
    notes = [
        f"Column {name!r} holds {text!r}, which is read as hours and minutes." for text in short
    ]
    unit = next((unit for unit in SECONDS if SECONDS[unit] == unit_seconds), _time_unit(seconds))
    return Column(name, "duration", unit=unit), notes[:1]


def _time_unit(seconds: np.ndarray) -> str:
    """The largest unit of which a typical duration has two or more."""
    lengths = np.abs(seconds[np.abs(seconds) > 0])
    typical = np.median(lengths) if len(lengths) else 0
    return next((unit for unit in reversed(SECONDS) if typical >= 2 * SECONDS[unit]), "seconds")


def _as_date(name: str, texts: Texts, usual: bool | None) -> Column | None:
    day, month = (share_read(texts, parse_date, day_first) for day_first in (True, False))
    # 2011-12 is a month, unless it stands beside the season 2012-13.
    seasons = all(re.fullmatch(r"\d{4}[-/]\d\d", text) for text in texts)
    if max(day, month) < (1 if seasons else MOSTLY):
        return None
    usual = usual if any(map(SLASHED_DATE.match, texts)) else None
    day_first = usual if day == month else day > month
    # A date whose year has four digits is the same in any century.
    days = {text: parse_date(text, day_first is not False) for text in texts}
    whole = [
        at for text, at in days.items() if at == parse_date(text, day_first is not False, 1000)
    ]
    return Column(name, "date", day_first=day_first, century=century_of(whole, list(days.values())))


def century_of(days: list[float | None], otherwise: list[float | None]) -> int:
    """The first of the hundred years that lie nearest to these days, or else to the others."""
    for own, share in (days, 0.02), (otherwise, 0):
        if known := [day for day in own if day is not None and day == day]:
            first, last = 1970 + np.quantile(known, [share, 1 - share], method="nearest") / 365.2425
            return int(np.clip(max((first + last) / 2 - 49.5, last - 98), 1, 9900))
    return CENTURY


def _boolean_column(cells: pd.Series) -> Column:
    common = [text for text, _ in _counts(cells).most_common()]
    no, yes = (
        next((text for text in common if BOOLEANS.get(category_key(text)) == value), word)
        for value, word in enumerate(["false", "true"])
    )
    return Column(str(cells.name), "boolean", categories=(no, yes))


def _counts(cells: pd.Series) -> Counter[str]:
    texts, positions = distinct_texts(cells)
    counts: Counter[str] = Counter()
    for text, rows in zip(texts, np.bincount(positions).tolist(), strict=True):
        counts[text.strip()] += rows
    return counts


def _is_boolean(texts: Texts) -> bool:
    """Single letters count only as a pair: N and F could be anything."""
    keys = set(map(category_key, texts))
    has_word = any(len(key) > 1 for key in keys)
    return keys <= BOOLEANS.keys() and (has_word or keys in ({"y", "n"}, {"t", "f"}))


def _is_mostly(texts: Texts, others: list[str]) -> bool:
    """Whether a column holds numbers, or durations, given the texts in it that are none."""
    counts = [texts[text] for text in others]
    if counts and min(counts) >= 5 and len(texts) <= FEW_VALUES:
        return False  # As in 0, 1, 2, 3+.
    return sum(counts) <= (1 - MOSTLY) * texts.total() or sum(counts) == 1 < texts.total() - 1
