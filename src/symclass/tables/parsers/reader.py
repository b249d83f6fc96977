"""Find a table's columns, and parse each one's cells as its `Column` says."""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from symclass.errors import TableError, UnreadableCell
from symclass.tables.parsers.arrays import (
    MOSTLY,
    SLASHED_DATE,
    Conventions,
    Texts,
    as_array,
    can_factorize,
    day_order,
    decimal_mark,
    distinct_texts,
    float_mask,
    holds_text,
    native_values,
    sample_texts,
)
from symclass.tables.parsers.numbers import (
    LIMIT,
    PERCENT,
    are_different_units,
    common_unit,
    multiplier_of,
    parse_number,
    unit_as_written,
    unit_of,
)
from symclass.tables.parsers.text import (
    BOOLEANS,
    MISSING,
    PLAIN_NUMBER,
    category_key,
    find_column,
    fold,
    name_key,
    tidy,
)
from symclass.tables.parsers.times import (
    CALENDAR_UNIT,
    CENTURY,
    CLOCK_UNIT,
    LONE_M,
    SECONDS,
    SHORT_CLOCK,
    parse_date,
    parse_duration,
)

KINDS = ("number", "category", "boolean", "date", "duration")
ROLES = ("predictor", "ignore", "group", "time", "weight")
# If one of these numbers lies far from the training values, it can only mean "unknown".
UNMISTAKABLE_CODES = (-999999, -99999, -9999, -999, 999, 9999, 99999, 999999)


class Column(NamedTuple):
    """A column's type and role, and all that is needed to read its cells."""

    name: str
    kind: str = "number"  # one of KINDS
    role: str = "predictor"  # one of ROLES
    keep: bool = False  # whether a group or a time is a predictor too
    reason: str = ""  # why it has its role
    label: str = ""  # its name in reports
    unit: str = ""  # its unit in reports. A duration is also counted in it.
    exact_name: bool = False  # whether another column's name differs only in case or spacing
    missing: tuple[float | str, ...] = ()  # values and words that are read as missing

    # Numbers
    decimal: str = "."
    affix: str = ""  # the currency or unit beside the numbers in the cells, folded
    percent: bool = False  # whether the cells were written as percentages
    # Suspected missing-value codes. The reader keeps them, and the encoder gives each an indicator.
    codes: tuple[float, ...] = ()
    # (low, high). Any other of UNMISTAKABLE_CODES is read as missing, unless it lies between them.
    code_limits: tuple[float, ...] = ()

    # Dates
    day_first: bool | None = None
    century: int = CENTURY  # the first of the hundred years that two digits stand for

    # Categories
    categories: tuple[str, ...] = ()  # as spelled in training. A boolean's are its no and yes.
    literal: bool = False  # whether codes such as 2.1 and 2.10 are different categories
    ordered: bool = False  # whether they form a scale that a monotonic constraint follows
    value_labels: tuple[tuple[str, str], ...] = ()  # codes and their labels, from Stata or SPSS

    @property
    def is_predictor(self) -> bool:
        return self.role == "predictor" or self.keep

    @property
    def missing_numbers(self) -> list[float]:
        """The numbers that are read as missing values."""
        low, high = self.code_limits or (-math.inf, math.inf)
        implausible = [code for code in UNMISTAKABLE_CODES if not low < code < high]
        declared = [value for value in self.missing if not isinstance(value, str)]
        return sorted({*declared, *implausible} - set(self.codes))

    @property
    def value_kind(self) -> str:
        """The type of its values in a formula. There, a duration is a number."""
        return "number" if self.kind == "duration" else self.kind


Problem = tuple[int, str]  # the position of a text, and what is wrong with it
Parsed = list[float | None]  # None where a text cannot be read


def find_columns(names: Iterable[Any], columns: Sequence[Column]) -> list[Any]:
    """Return each column's name among `names`, whatever its letter case and spacing.

    Raises TableError if any is absent.
    """
    similar: dict[str, list[Any]] = {}
    for name in names:
        similar.setdefault(name_key(name), []).append(name)
    matches = [
        find_column(similar.get(name_key(column.name), []), column.name, column.exact_name)
        for column in columns
    ]
    absent = [repr(c.name) for c, match in zip(columns, matches, strict=True) if match is None]
    if absent:
        raise TableError(f"The table has no column {', '.join(absent)}, which the model needs.")
    return matches


def read_table(
    table: Any, columns: Sequence[Column], header: Sequence[str]
) -> tuple[list[np.ndarray], int]:
    """Return the values of `columns`, and the number of rows.

    `table` is a DataFrame or a dict of columns, or else rows in the order of `header`.
    """
    if hasattr(table, "to_numpy") and set(header).isdisjoint(map(str, table.columns)):
        table = table.to_numpy() if table.shape[1] == len(header) else table
    if not hasattr(table, "keys") and not hasattr(table, "columns"):
        rows = np.asarray(table, dtype=None if hasattr(table, "dtype") else object)
        if rows.shape[1:] != (len(header),):
            raise TableError(f"Expected rows of {len(header)} cells, but got shape {rows.shape}.")
        table = dict(zip(header, rows.T, strict=True))
    names = list(table.keys() if hasattr(table, "keys") else table.columns)
    cells = [table[name] for name in find_columns(names, columns)]
    cells = [column if can_factorize(column) else as_array(column) for column in cells]
    lengths = {len(column) for column in cells or [table[names[0]]]}
    if len(lengths) > 1:
        raise TableError("The columns must all have the same length.")
    samples = list(map(written_texts, columns, cells))
    conventions = table_conventions(columns, samples)
    adapted = [as_written(*pair, conventions) for pair in zip(columns, samples, strict=True)]
    return list(map(read_column, cells, adapted)), lengths.pop()


def written_texts(column: Column, cells: Any) -> Texts:
    """Return a sample of a column of numbers or dates. It is empty unless the cells are text."""
    if column.kind not in ("number", "date") or not holds_text(cells):
        return Texts()
    if column.kind == "number" and cells.dtype == object:
        cells = cells[~float_mask(cells)]  # A float shows nothing about how text is written.
    return sample_texts(cells)


def table_conventions(columns: Sequence[Column], samples: Sequence[Texts]) -> Conventions:
    """Return the decimal mark and the order of dates that the samples of new rows show."""
    by_kind: dict[str, list[Texts]] = {"number": [], "date": []}
    for column, texts in zip(columns, samples, strict=True):
        if texts:
            by_kind[column.kind].append(texts)
    # If the training table had both orders, one column says nothing about another.
    had_one_order = len({column.day_first for column in columns} - {None}) < 2
    day_first = day_order(by_kind["date"]) if had_one_order else None
    return Conventions(decimal_mark(by_kind["number"]), day_first)


def as_written(column: Column, texts: Texts, conventions: Conventions) -> Column:
    """Return a training column, adapted to the unit, decimal mark or date order of a new table.

    `texts` is a sample of the column's new cells, and `conventions` are those of the new table.
    """
    if column.kind == "number" and texts:
        affix = column.affix
        if not affix and not column.percent:
            # A workbook keeps "$" in a cell's format, but the same sheet saved as CSV has it in
            # the cell's text.
            affix = common_unit(texts, MOSTLY, min_texts=1)
        if not column.affix and multiplier_of(affix):
            affix = ""  # After training on 12000, a cell 12k must not be read as 12.
        return column._replace(affix=affix, decimal=conventions.decimal or column.decimal)
    if conventions.day_first is not None and any(map(SLASHED_DATE.match, texts)):
        return column._replace(day_first=conventions.day_first)
    return column


def read_column(
    cells: Any, column: Column, where: Callable[[int], str] = lambda row: f"row {row + 1}"
) -> np.ndarray:
    """Return a column's values: float64 with NaN where missing, or text with "" for a category.

    A known category gets its training spelling, and a new one stays as it is written. A cell that
    cannot be read, or has two readings, raises UnreadableCell. `where` names a row in that error.
    """
    if not can_factorize(cells):
        cells = as_array(cells)
    if column.kind == "category":
        return _read_categories(cells, column)
    values = _read_native(cells, column)
    if values is None:
        values = _read_text(cells, column, where)
    if np.isinf(values).any():
        row = int(np.isinf(values).argmax())
        raise TableError(
            f"Column {column.name!r} holds {str(np.asarray(cells)[row])[:80]!r} in {where(row)}, "
            "which is infinite; put a finite number there, or empty the cell."
        )
    if column.missing or column.code_limits:
        return np.where(np.isin(values, column.missing_numbers), np.nan, values)
    return values


def _read_native(cells: Any, column: Column) -> np.ndarray | None:
    """Return the values if the cells need no parser. A plain number is in the column's unit."""
    match column.kind, cells.dtype.kind:
        case "number" | "duration", "i" | "u" if hasattr(cells, "to_numpy"):
            return np.asarray(cells.to_numpy(np.float64, na_value=np.nan))
        case "duration", "m":
            return np.asarray(cells / np.timedelta64(1, "s") / SECONDS[column.unit])
        case ("number" | "duration", "i" | "u" | "f") | ("number", "m") | ("date", "M"):
            return native_values(cells)
        case "number" | "boolean", "b":
            return native_values(cells)
    return None


def _read_categories(cells: Any, column: Column) -> np.ndarray:
    key = partial(category_key, literal=column.literal)
    known: dict[str, list[str]] = {}
    for category in column.categories:
        known.setdefault(key(category), []).append(category)
    labelled: dict[str, list[str]] = {}
    for code, label in column.value_labels:
        labelled.setdefault(key(label), []).append(code)
    missing = MISSING | set(map(key, column.missing))

    def category_of(text: str) -> str:
        matches = known.get(key(text)) or labelled.get(key(text), [])
        if len(matches) > 1:  # These categories differ only in letter case.
            matches = [match for match in matches if tidy(match) == tidy(text)]
        if matches:
            return matches[0]
        return "" if key(text) in missing else text.strip()

    texts, positions = distinct_texts(cells)
    return np.array(list(map(category_of, texts)), dtype=object)[positions]


def _read_text(cells: Any, column: Column, where: Callable[[int], str]) -> np.ndarray:
    written, positions = distinct_texts(cells)
    missing = MISSING | set(map(fold, column.missing))
    texts = ["" if text in missing else text for text in map(fold, written)]
    problem = None
    if column.kind == "boolean":
        values = _parse_all(texts, lambda text: BOOLEANS.get(category_key(text)))
    elif column.kind == "date":
        values, problem = _read_dates(texts, column)
    elif column.kind == "duration":
        values, problem = _read_durations(texts, column)
    else:
        decimal = column.decimal
        if not any(isinstance(cell, str) for cell in cells):  # They are Python numbers.
            texts = [{"true": "1", "false": "0"}.get(text, text) for text in texts]
            decimal = "."
        values = _read_numbers(texts, decimal, column.affix)
        problem = _scale_problem(texts, values, column) or _unit_case_problem(written, column)
    if None in values:
        problem = values.index(None), f"which is not {_expected(column)}; correct or empty the cell"
    if problem:
        position, reason = problem
        place = where(int(np.argmax(positions == position)))
        raise UnreadableCell(
            f"Column {column.name!r} holds {written[position][:80]!r} in {place}, {reason}."
        )
    by_row = np.array(values, dtype=np.float64)[positions]
    if column.kind == "number" and cells.dtype == object:
        # The float 1.234 keeps its value, even if a point groups thousands in the cells of text.
        is_float = float_mask(cells) & ~np.isnan(by_row)
        by_row[is_float] = cells[is_float].astype(str).astype(np.float64)
    return by_row


def _expected(column: Column) -> str:
    if column.kind == "number":
        return f"a number in {column.affix!r}" if column.affix else "a number"
    if column.kind == "boolean":
        no, yes = column.categories or ("false", "true")
        return f"{yes!r} or {no!r}"
    return "a date such as 2024-03-31" if column.kind == "date" else "a duration such as 1:10:48"


def _parse_all(texts: list[str], parse: Callable[[str], float | None]) -> Parsed:
    return [parse(text) if text else math.nan for text in texts]


def _read_numbers(texts: list[str], decimal: str, affix: str) -> Parsed:
    """Parse numbers with the expected decimal mark, or with the other if that reads more."""
    texts = [LIMIT.sub("", text) or text for text in texts]  # "<3" is read as 3.
    values = _parse_all(texts, partial(parse_number, decimal=decimal, unit=affix))
    if None not in values:
        return values
    other_mark = "," if decimal == "." else "."  # This file may use it throughout.
    others = _parse_all(texts, partial(parse_number, decimal=other_mark, unit=affix))
    return others if others.count(None) < values.count(None) else values


def _scale_problem(texts: list[str], values: Parsed, column: Column) -> Problem | None:
    """Find a number that lacks the others' percent sign or multiplier, such as 450 beside 12k."""
    multiplier = multiplier_of(column.affix)
    if column.affix and not multiplier:
        return None
    nonzero = [at for at, text in enumerate(texts) if text and values[at]]
    if all(texts[at][0].isdigit() and texts[at][-1].isdigit() for at in nonzero):
        return None
    if multiplier:
        unscaled = [at for at in nonzero if multiplier not in texts[at]]
        is_mixed = len(unscaled) < len(nonzero) or any(unit_of(texts[at]) for at in unscaled)
        problem = f"among numbers in {column.affix!r}; write that unit in every cell"
    else:
        unscaled = [at for at in nonzero if not PERCENT.search(texts[at])]
        is_mixed = len(unscaled) < len(nonzero)
        problem = "among percentages; write the sign in every cell or in none"
    return (unscaled[0], problem) if unscaled and is_mixed else None


def _unit_case_problem(written: list[str], column: Column) -> Problem | None:
    """Find a cell whose unit differs from the column's in a letter case that matters."""
    if not column.affix or fold(column.unit) != column.affix:
        return None
    for at, text in enumerate(written):
        if are_different_units(unit_as_written(text, column.affix), column.unit):
            return at, f"among numbers in {column.unit!r}; convert the cells to one unit"
    return None


def _read_dates(texts: list[str], column: Column) -> tuple[Parsed, Problem | None]:
    """Parse dates in the column's order of day and month, or in the other if that reads more."""
    day_first = column.day_first is not False
    values = _parse_all(texts, partial(parse_date, day_first=day_first, century=column.century))
    if None not in values and column.day_first is not None:
        return values, None
    others = _parse_all(texts, partial(parse_date, day_first=not day_first, century=column.century))
    if None not in values and None not in others and values != others:
        # Lists compare NaN by identity, so two missing values are equal here.
        at = next(at for at in range(len(texts)) if [values[at]] != [others[at]])
        return values, (at, "where day or month could come first; write dates as YYYY-MM-DD")
    return (others if others.count(None) < values.count(None) else values), None


def _read_durations(texts: list[str], column: Column) -> tuple[Parsed, Problem | None]:
    if all(map(PLAIN_NUMBER.fullmatch, filter(None, texts))):  # They are in the column's unit.
        return _parse_all(texts, float), None
    values = _parse_all(texts, partial(parse_duration, unit=column.unit))
    short = [at for at, text in enumerate(texts) if SHORT_CLOCK.fullmatch(text) and values[at]]
    if short and any(":" in text and not SHORT_CLOCK.fullmatch(text) for text in texts):
        return values, (short[0], "which could start with hours or with minutes; write H:MM:SS")
    # Beside hours or seconds, 6m is six minutes. Beside days or weeks alone, it may be six months.
    in_days = column.unit == "days" or any(map(CALENDAR_UNIT.search, texts))
    if in_days and not any(map(CLOCK_UNIT.search, texts)):
        for at, text in enumerate(texts):
            if LONE_M.fullmatch(text):
                return values, (at, "where m could be minutes or months; write min, or use days")
    return values, None
