"""Infer each column's type, and how it is written, from its cells. The labels play no part."""

import re
from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from symclass.tables.io import RawTable, Stored
from symclass.tables.notes import Note, note
from symclass.tables.parsers import Column, read_column
from symclass.tables.parsers.arrays import (
    FEW_VALUES,
    MOSTLY,
    SLASHED_DATE,
    Conventions,
    Texts,
    day_order,
    decimal_mark,
    distinct_texts,
    folded_texts,
    holds_text,
    proportion_read,
    sample_texts,
)
from symclass.tables.parsers.numbers import (
    AMOUNT,
    LIMIT,
    PERCENT,
    common_unit,
    is_currency,
    parse_number,
    unit_as_written,
    unit_of,
)
from symclass.tables.parsers.reader import UNMISTAKABLE_CODES
from symclass.tables.parsers.text import BOOLEANS, MISSING, category_key, fold
from symclass.tables.parsers.times import CENTURY, SECONDS, SHORT_CLOCK, parse_date, parse_duration
from symclass.tables.spellings import (
    MIN_ROWS,
    Spellings,
    date_notes,
    decimal_notes,
    find_spellings,
    lookalikes,
    spelling_notes,
    unit_notes,
)

Inference = tuple[Column, list[Note]]
# Words for "missing" that may also be real answers, as NA is for North America. The word that is
# least likely to be an answer comes first.
_ANSWERS = ("na", "n/a", "-", "none")
_PANDAS_TYPES = {
    "number": ("floating", "integer", "mixed-integer-float", "decimal", "empty"),
    "duration": ("timedelta", "timedelta64"),
    "date": ("date", "datetime", "datetime64"),
    "boolean": ("boolean",),
    "category": ("categorical",),
}
_LARGEST_EXACT = 2**53  # Beyond it, floats round different integers together.
# What people write for "unknown", "refused" or "does not apply": 99, 998, -999.9, -8 and so on.
_CUSTOMARY_CODE = re.compile(r"-?9{1,8}[789]\.0|-?9{2,4}\.99?|-[789]\.0")
# A code's distance from the column's other values, in multiples of their range, at which it counts
# as apart from them, and as implausible.
_APART = 2
_IMPLAUSIBLE = 5


class TypeInference:
    """Infers the types of one table's columns.

    A column that shows the table's decimal mark or order of dates settles it for the others.
    """

    def __init__(self, table: RawTable) -> None:
        self._table = table
        self._samples = {
            name: sample_texts(cells) for name, cells in table.cells.items() if holds_text(cells)
        }
        samples = self._samples.values()
        self._conventions = Conventions(decimal_mark(samples), day_order(samples))

    def infer(self, name: str, declared: Mapping[str, Any] | None = None) -> Inference:
        """Return the `Column` of this name, and notes on how it is read.

        `declared` has the fields of `Column` that the user gave, which overrule the evidence.
        """
        declared = declared or {}
        cells = self._table.cells[name]
        missing = tuple(declared.get("missing", ()))
        texts = Texts(self._samples.get(name, ()))
        for word in missing:
            del texts[fold(word)]
        conventions = Conventions(
            declared.get("decimal", self._conventions.decimal),
            declared.get("day_first", self._conventions.day_first),
        )
        match declared.get("kind"):
            case "category":
                column, notes = category_column(cells, missing)
            case "number":
                column, notes = self._as_number(
                    name, _without_limit_signs(texts), conventions.decimal
                )
            case "boolean":
                column, notes = _boolean_column(cells), []
            case "date":
                column = _as_date(name, texts, conventions.day_first) or Column(name, "date")
                notes = []
            case "duration":
                column, notes = self._as_duration(name, texts)
            case _:
                column, notes = self._from_cells(name, texts, conventions, declared)
        value_labels = self._table.value_labels.get(name, {})
        column = column._replace(
            label=self._table.labels.get(name, ""), value_labels=tuple(value_labels.items())
        )
        missing = tuple(dict.fromkeys([*missing, *column.missing]))
        return column._replace(**{**declared, "missing": missing}), notes

    def _from_cells(
        self, name: str, texts: Texts, conventions: Conventions, declared: Mapping[str, Any]
    ) -> Inference:
        """Infer a type that the user did not declare. `texts` is a sample of the column."""
        cells = self._table.cells[name]
        missing = declared.get("missing", ())
        pandas_type = pd.api.types.infer_dtype(cells, skipna=True)
        kind = next((kind for kind, types in _PANDAS_TYPES.items() if pandas_type in types), None)
        if self._holds_codes(name, texts, declared):
            return category_column(cells, missing)
        if kind in ("number", "date"):
            return Column(name, kind), []
        if kind == "duration":
            return self._as_duration(name, texts)
        if kind == "boolean" or _is_boolean(cells, texts, missing):
            return _boolean_column(cells), []
        if kind == "category" or not texts:
            return category_column(cells, missing)

        texts = _without_limit_signs(texts)
        number, notes = self._as_number(name, texts, conventions.decimal)
        not_numbers = [
            text for text in texts if parse_number(text, number.decimal, number.affix) is None
        ]
        # A single letter does not prove a unit of time, since 5 m is more likely a length.
        has_time_unit = len(number.affix) > 1 and parse_duration(f"1 {number.affix}") is not None
        if not not_numbers and not has_time_unit:
            return number, notes
        not_durations = [text for text in texts if parse_duration(text) is None]
        if not not_durations or (
            len(not_durations) < len(not_numbers) and _are_typos(not_durations, texts)
        ):
            return self._as_duration(name, texts)
        if _are_typos(not_numbers, texts):
            return number, notes
        date = _as_date(name, texts, conventions.day_first)
        if date:
            return date, date_notes(name, texts, training=True)

        column, notes = category_column(cells, missing)
        half_numbers = 2 * sum(texts[text] for text in not_numbers) <= texts.total()
        half_amounts = proportion_read(texts, lambda text: unit_of(text) or None) >= 0.5
        if half_numbers or (half_amounts and len(texts) > FEW_VALUES):
            notes.insert(0, note("numbers_and_text", name, cell=not_numbers[0]))
        return column, notes

    def _holds_codes(self, name: str, texts: Texts, declared: Mapping[str, Any]) -> bool:
        """Return whether a column's numbers are codes, such as postcodes, and not measurements."""
        cells = self._table.cells[name]
        labels = self._table.value_labels.get(name)
        if labels and set(map(category_key, cells.dropna().unique())) <= labels.keys():
            return True
        if cells.dtype.kind in "iu":
            return bool((cells > _LARGEST_EXACT).any()) and "codes" not in declared
        if "codes" in declared or not texts:  # With `codes`, the user has declared numbers.
            return False
        if proportion_read(texts, re.compile(r"-?\d{17,}").fullmatch) >= MOSTLY:
            return True  # Long identifiers do not fit in a float.
        # Postcodes have one width, with zeros in front.
        widths = Counter(len(text) if text.isdecimal() else 0 for text in texts.elements())
        padded = (text for text in texts if re.fullmatch(r"0\d\d+", text))
        return any(widths[len(text)] >= MOSTLY * texts.total() for text in padded)

    def _as_number(self, name: str, texts: Texts, decimal: str | None) -> Inference:
        table = self._table
        stored = table.stored.get(name)
        decimal = "." if stored else decimal
        affix = "%" if stored == Stored.PERCENT else common_unit(texts, MOSTLY)
        readable = {mark: proportion_read(texts, parse_number, mark, affix) for mark in ".,"}
        usual = decimal or table.decimal or "."
        mark = max(readable, key=lambda mark: (readable[mark], mark == usual))
        percent = stored == Stored.FRACTION or (affix != "%" and any(map(PERCENT.search, texts)))
        column = Column(name, "number", decimal=mark, affix=affix, percent=percent)
        if affix and not is_currency(affix) and AMOUNT not in affix:
            cells = table.cells[name].dropna().iloc[:500]
            spellings = Counter(filter(None, (unit_as_written(cell, affix) for cell in cells)))
            column = column._replace(unit=max(spellings, key=spellings.__getitem__, default=""))

        notes = unit_notes(column, texts)
        if decimal is None and readable["."] == readable[","]:
            notes += decimal_notes(column, texts, table.decimal)
        repeated = {category_key(text, literal=True): text for text in texts if texts[text] > 2}
        pair = lookalikes(repeated.values())
        if pair and len(texts) <= 5 * FEW_VALUES:
            notes.append(note("equal_numbers", name, cell=pair[0], other=pair[1]))
        return column, notes

    def _as_duration(self, name: str, texts: Texts) -> Inference:
        """Choose the unit that the cells name, or else the largest that fits twice in one."""
        if texts:
            seconds = np.array([parse_duration(text) for text in texts.elements()], np.float64)
        else:
            seconds = read_column(self._table.cells[name], Column(name, "duration", unit="seconds"))
        lengths = np.abs(seconds[np.abs(seconds) > 0])
        typical = np.median(lengths) if len(lengths) else 0
        fitting = [unit for unit in SECONDS if typical >= 2 * SECONDS[unit]]
        affix = common_unit(texts, MOSTLY)
        named = [
            unit for unit in SECONDS if len(affix) > 1 and parse_duration(f"1 {affix}", unit) == 1
        ]
        unit = (named or fitting or ["seconds"])[-1]
        short = next(filter(SHORT_CLOCK.fullmatch, texts), None)
        notes = [note("short_clock", name, cell=short)] if short else []
        return Column(name, "duration", unit=unit), notes


def category_column(cells: pd.Series, missing: tuple[Any, ...] = ()) -> Inference:
    """Return a categorical `Column` for any cells, and notes on their spellings.

    The words in `missing` are read as missing values. Everything else becomes a category.
    """
    counts = _counts(cells)
    spellings = find_spellings(counts)
    key = spellings.key
    declared = {category_key(word, spellings.literal) for word in missing}
    # A column has one word for "missing". If it also has a common second one, such as "None" beside
    # empty cells, that second word is an answer.
    blanks = [forms for forms in spellings.categories if key(forms) in MISSING | declared]
    blanks.sort(key=lambda forms: _ANSWERS.index(key(forms)) if key(forms) in _ANSWERS else -1)
    answers = [
        forms
        for forms in blanks
        if (key(forms) and _has_missing_word_level(cells))
        or (forms is not blanks[0] and key(forms) in _ANSWERS and counts[forms[0]] >= MIN_ROWS)
        if key(forms) not in declared
    ]
    filled = [forms for forms in spellings.categories if forms in answers or forms not in blanks]
    filled.sort(key=lambda forms: (key(forms), forms[0]))
    column = Column(
        str(cells.name),
        "category",
        literal=spellings.literal,
        categories=tuple(re.sub(r"^(-?\d+)\.0$", r"\1", forms[0]) for forms in filled),
        missing=tuple(forms[0] for forms in blanks if forms[0] and forms not in answers),
    )
    if getattr(cells.dtype, "ordered", False):
        levels = read_column(cells.cat.categories.to_numpy(), column)
        column = column._replace(categories=tuple(dict.fromkeys(levels)), ordered=True)
    return column, spelling_notes(column.name, Spellings(spellings.literal, filled))


def with_codes(column: Column, values: np.ndarray) -> Column:
    """Return a column of numbers with its suspected missing-value codes, and its `code_limits`.

    A customary code, such as 999, is suspected if it is implausibly far from the other values. If
    five rows hold it, it is also suspected when it is well apart from them, or is negative where
    none of them is.
    """
    if column.kind != "number" or column.percent:
        return column
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    # Codes lie at the ends of the sorted values.
    ends = [*range(len(distinct))[:10], *range(len(distinct))[10:][-10:]]
    customary = [at for at in ends if _CUSTOMARY_CODE.fullmatch(repr(float(distinct[at])))]
    others = np.delete(distinct, customary)
    if len(others) < 3:  # Two values are too few to show that a code lies apart.
        return column
    low, high = float(others[0]), float(others[-1])
    codes = []
    for at in customary:
        code = float(distinct[at])
        distance = max(low - code, code - high) / (high - low)
        is_apart = distance > _APART or code < 0 <= low
        is_amount = code > 0 and bool(column.affix)  # $999 is a real amount.
        if not is_amount and (distance > _IMPLAUSIBLE or (is_apart and counts[at] >= MIN_ROWS)):
            codes.append(code)
    return column._replace(codes=tuple(codes), code_limits=code_limits(column, low, high))


def code_limits(column: Column, low: float, high: float) -> tuple[float, ...]:
    """Return the `code_limits` of a column whose training values lie from `low` to `high`."""
    margin = _IMPLAUSIBLE * (high - low)
    below = [code for code in UNMISTAKABLE_CODES if code < 0 and (code < low - margin or low >= 0)]
    above = [code for code in UNMISTAKABLE_CODES if code > max(high + margin, 0)]
    no_limit = 1e300  # JSON has no infinity.
    return max(below, default=-no_limit), no_limit if column.affix else min(above, default=no_limit)


def century_of(days: list[float | None], otherwise: list[float | None]) -> int:
    """Return the first year of the century that two-digit years should be read in.

    That century is centred on `days`, which count from 1970-01-01. If none of them is known, the
    dates in `otherwise` are used.
    """
    for sample, tail in (days, 0.02), (otherwise, 0):
        known = [day for day in sample if day is not None and not np.isnan(day)]
        if known:
            first, last = 1970 + np.quantile(known, [tail, 1 - tail], method="nearest") / 365.2425
            return int(np.clip(max((first + last) / 2 - 49.5, last - 98), 1, 9900))
    return CENTURY


def _has_missing_word_level(cells: pd.Series) -> bool:
    """Return whether a Categorical has a level such as "NA", which is then a real category."""
    levels = getattr(cells.dtype, "categories", ())
    return any(category_key(level) in MISSING - {""} for level in levels)


def _without_limit_signs(texts: Texts) -> Texts:
    """Drop the sign from "<3" among many measurements. Among a few values, it names a band."""
    if sum(text[0].isdecimal() for text in texts) <= FEW_VALUES // 2:
        return texts
    return Counter(LIMIT.sub("", text) or text for text in texts.elements())


def _as_date(name: str, texts: Texts, usual: bool | None) -> Column | None:
    """Return a column of dates, or None. `usual` is whether the table puts the day first."""
    as_day_first, as_month_first = (
        proportion_read(texts, parse_date, day_first) for day_first in (True, False)
    )
    # 2011-12 is a month, unless it stands beside the season 2012-13.
    may_be_seasons = all(re.fullmatch(r"\d{4}[-/]\d\d", text) for text in texts)
    if max(as_day_first, as_month_first) < (1 if may_be_seasons else MOSTLY):
        return None
    usual = usual if any(map(SLASHED_DATE.match, texts)) else None
    day_first = usual if as_day_first == as_month_first else as_day_first > as_month_first
    # A date whose year has four digits is the same in any century.
    days = {text: parse_date(text, day_first is not False) for text in texts}
    certain = [
        day for text, day in days.items() if day == parse_date(text, day_first is not False, 1000)
    ]
    century = century_of(certain, list(days.values()))
    return Column(name, "date", day_first=day_first, century=century)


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


def _is_boolean(cells: pd.Series, sample: Texts, missing: tuple[Any, ...]) -> bool:
    """Return whether every cell says yes or no. Single letters count only as a pair."""
    if not set(map(category_key, sample)) <= BOOLEANS.keys() or _has_missing_word_level(cells):
        return False
    keys = set(map(category_key, folded_texts(cells))) - set(map(category_key, missing))
    has_word = any(len(key) > 1 for key in keys)
    return keys <= BOOLEANS.keys() and (has_word or keys in ({"y", "n"}, {"t", "f"}))


def _are_typos(unread: list[str], texts: Texts) -> bool:
    """Return whether the `unread` texts are few enough to be typos among numbers or durations."""
    counts = [texts[text] for text in unread]
    if counts and min(counts) >= 5 and len(texts) <= FEW_VALUES:
        return False  # It is a short scale, such as 0, 1, 2, 3+.
    return sum(counts) <= (1 - MOSTLY) * texts.total() or sum(counts) == 1 < texts.total() - 1
