"""Decide what each column holds. This looks at the cells alone, never at the labels."""

import re

import numpy as np
import pandas as pd

from symclass.tables.cells.column import Column, read_column
from symclass.tables.cells.dates import parse_date
from symclass.tables.cells.durations import SECONDS, SHORT_CLOCK, parse_duration
from symclass.tables.cells.numbers import PERCENT, parse_number
from symclass.tables.cells.texts import distinct_texts
from symclass.tables.cells.words import BOOLEANS, MISSING, category_key
from symclass.tables.doubts import bare_doubt, date_doubts, decimal_doubt
from symclass.tables.grid import Grid, Stored
from symclass.tables.samples import (
    FEW_VALUES,
    MOSTLY,
    SLASHED_DATE,
    Conventions,
    Texts,
    folded_texts,
    share_read,
)
from symclass.tables.spellings import Spellings, find_spellings, lookalikes, spelling_notes
from symclass.tables.units import common_unit, unit_of

Inference = tuple[Column, list[str]]  # With notes on any doubt.


def infer_column(grid: Grid, name: str, texts: Texts, shown: Conventions) -> Inference:
    """How to read a column, from its sample `texts` and what the table has `shown`."""
    cells = grid.cells[name]
    if cells.dtype.kind in "iuf":
        return Column(name, "number"), []
    if cells.dtype.kind == "m":
        seconds = read_column(cells, Column(name, "duration", unit="seconds"))
        return Column(name, "duration", unit=_time_unit(seconds)), []
    if _is_boolean(texts) and _is_boolean(folded_texts(cells)):
        return _boolean_column(cells), []
    if isinstance(cells.dtype, pd.CategoricalDtype) or not texts:
        return category_column(cells)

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


def category_column(cells: pd.Series) -> Inference:
    """The column as categories, whatever it holds."""
    literal, by_key = _spellings(cells)
    filled = {key: by_key[key] for key in sorted(by_key) if key not in MISSING}
    column = Column(
        str(cells.name),
        "category",
        literal=literal,
        categories=tuple(re.sub(r"^(-?\d+)\.0$", r"\1", forms[0]) for forms in filled.values()),
        # These two are gaps in a column of numbers, but often an answer in one of words.
        gap_words=tuple(by_key[key][0] for key in ("none", "-") if key in by_key),
    )
    return column, spelling_notes(column.name, Spellings(literal, filled))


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
    repeated = find_spellings(text for text, count in texts.items() if count > 2)
    if len(texts) <= 5 * FEW_VALUES and (pair := lookalikes(repeated)):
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
    if day != month:
        return Column(name, "date", day_first=day > month)
    return Column(name, "date", day_first=usual if any(map(SLASHED_DATE.match, texts)) else None)


def _boolean_column(cells: pd.Series) -> Column:
    by_key = _spellings(cells).by_key
    no, yes = (
        next((forms[0] for key, forms in by_key.items() if BOOLEANS.get(key) == value), word)
        for value, word in enumerate(["false", "true"])
    )
    return Column(str(cells.name), "boolean", categories=(no, yes))


def _spellings(cells: pd.Series) -> Spellings:
    texts, positions = distinct_texts(cells.dropna())
    by_count = np.argsort(-np.bincount(positions), kind="stable")
    return find_spellings(dict.fromkeys(texts[at].strip() for at in by_count))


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
