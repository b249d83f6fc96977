"""Arrays of cells and values: sampling them, inferring conventions, and operating on them."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from decimal import Decimal
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np

from symclass.tables.parsers.numbers import parse_number
from symclass.tables.parsers.text import MISSING, fold

Texts = Counter[str]  # Counts of the folded text of a column's non-missing cells.

FEW_VALUES = 20
MOSTLY = 0.8  # If this proportion of a column is numbers or dates, the other cells are typos.
SLASHED_DATE = re.compile(r"(\d\d?)[-/](\d\d?)[-/]\d\d(?:\d\d)?(?:,? .*)?")
SAMPLE_SIZE = 500
_EXAMPLES = 5
_PLAIN_NUMBERS = re.compile(r"(?:(?:-?(?:0|[1-9]\d{0,14})(?:\.\d+)?(?:e[-+]?\d+)?|NA)?\0)*")
# A point that cannot group thousands, as in 0.125 and 12.5.
_DECIMAL_POINT = re.compile(r"(?<=\0)-?(?:0\.\d+|\d+\.(?:\d\d?|\d{4,}))(?=\0)")


def is_null(cell: Any) -> bool:
    """Return whether a cell is a null of Python, NumPy or pandas. The word "None" is not."""
    return not isinstance(cell, str) and str(cell) in ("None", "nan", "NaN", "NaT", "<NA>")


def can_factorize(cells: Any) -> bool:
    """Return whether pandas can list the distinct cells, which is quick and exact."""
    return hasattr(cells, "factorize") and str(cells.dtype).startswith(
        ("str", "categ", "Int", "UInt", "int64[", "uint64[")
    )


def distinct_texts(cells: Any) -> tuple[list[str], np.ndarray]:
    """Return the distinct cells as text, and each cell's position among them."""
    if can_factorize(cells):
        positions, distinct = cells.factorize(use_na_sentinel=False)
        return ["" if is_null(cell) else str(cell) for cell in distinct], positions
    texts = [
        cell if type(cell) is str else "" if is_null(cell) else str(cell)
        for cell in as_array(cells)
    ]
    position = {text: at for at, text in enumerate(dict.fromkeys(texts))}
    return list(position), np.fromiter(map(position.__getitem__, texts), np.intp, len(texts))


def as_array(cells: Any) -> np.ndarray:
    """Convert cells to an array. NumPy alone would turn a whole list into text if one cell is."""
    if isinstance(cells, list | tuple) and any(isinstance(cell, str) for cell in cells):
        return np.array(cells, dtype=object)
    return np.asarray(cells)


def float_mask(cells: np.ndarray) -> np.ndarray:
    """Return True where an array of objects holds a number that prints with a decimal point."""
    return np.array([isinstance(cell, float | np.floating | Decimal) for cell in cells], bool)


def native_values(cells: np.ndarray) -> np.ndarray:
    """Convert an array of numbers, dates or durations to float64. Time is counted in days."""
    if cells.dtype.kind == "M":
        cells = cells.astype("datetime64[us]") - np.datetime64(0, "us")
    if cells.dtype.kind == "m":
        return cells / np.timedelta64(1, "s") / 86400
    if cells.dtype.kind == "f" and cells.dtype.itemsize < 8:
        # The float32 that prints as 1.1 stands for 1.1, and not for 1.10000002.
        distinct, positions = np.unique(cells, return_inverse=True)
        return distinct.astype(str).astype(np.float64)[positions]
    return cells.astype(np.float64, copy=False)


def missing_mask(values: np.ndarray) -> np.ndarray:
    """Return True where a parsed value is missing."""
    return values == "" if values.dtype == object else np.isnan(values)


def coalesce(values: np.ndarray, fill: float, codes: Sequence[float] = ()) -> np.ndarray:
    """Replace missing values, and missing-value `codes`, with the imputed value `fill`."""
    replaced = np.isnan(values)
    for code in codes:
        replaced |= values == code
    return np.where(replaced, fill, values)


def is_code(values: np.ndarray, code: float) -> np.ndarray:
    """Return 1 where the value is this missing-value code, and 0 elsewhere."""
    return (values == code).astype(np.float64)


def in_set(
    values: np.ndarray, members: Sequence[str], frequencies: Mapping[str, float] | None = None
) -> np.ndarray:
    """Return 1 where the category is one of `members`, and 0 where it is another known one.

    `frequencies` maps each category that the model knows to its proportion of the training rows.
    An unknown category gets the indicator's mean, and so the column's average effect.
    """
    frequencies = frequencies or {}
    indicator = dict.fromkeys(frequencies, 0.0) | dict.fromkeys(members, 1.0)
    mean = sum(frequencies.get(member, 0.0) for member in members)
    return np.fromiter(map(indicator.get, values, repeat(mean)), np.float64, len(values))


def is_missing(values: np.ndarray, frequencies: Mapping[str, float] | None = None) -> np.ndarray:
    """Return 1 where the value is missing. For categories, `frequencies` is as in `in_set`."""
    if frequencies:
        return in_set(values, [""], frequencies)
    return missing_mask(values).astype(np.float64)


def is_other(values: np.ndarray, frequencies: Mapping[str, float]) -> np.ndarray:
    """Return 1 where the category is neither missing nor one of the keys of `frequencies`."""
    return 1 - in_set(values, ["", *frequencies])


class Conventions(NamedTuple):
    """How a table writes numbers and dates. A field is None if no column shows it.

    A column that shows a convention settles it for the table's ambiguous columns.
    """

    decimal: str | None = None
    day_first: bool | None = None


def holds_text(cells: Any) -> bool:
    return cells.dtype.kind in "OU"


def sample_texts(cells: Any) -> Texts:
    """Count the folded texts in an evenly spaced sample of a column's non-missing cells.

    If that sample has few values, all cells are counted.
    """
    spaced = cells[:: max(1, len(cells) // SAMPLE_SIZE)]
    examples = _plain_examples(spaced)
    if examples:
        return Counter(examples)
    counts = folded_texts(spaced)
    is_sparse = counts.total() < SAMPLE_SIZE // 5 and len(cells) > SAMPLE_SIZE
    return folded_texts(cells) if is_sparse else counts


def _plain_examples(cells: Any) -> list[str]:
    """Return a few examples if the cells are varied, plainly written numbers, or else [].

    The examples stand for all cells, which saves time on a table with thousands of columns.
    """
    written = as_array(cells).tolist()
    if set(map(type, written)) != {str} or 2 * len(set(written)) <= len(written):
        return []
    text = "\0".join(["", *written, ""])
    examples = list(dict.fromkeys(_DECIMAL_POINT.findall(text)))[:_EXAMPLES]
    return examples if len(examples) == _EXAMPLES and _PLAIN_NUMBERS.fullmatch(text) else []


def folded_texts(cells: Any) -> Texts:
    """Count the folded texts of all of a column's non-missing cells."""
    counts: Texts = Counter()
    written, positions = distinct_texts(cells)
    for cell, count in zip(written, np.bincount(positions).tolist(), strict=True):
        text = fold(cell)
        if text not in MISSING:
            counts[text] += count
    return counts


def proportion_read(texts: Texts, parse: Callable[..., Any], *arguments: Any) -> float:
    """Return the proportion of the cells for which `parse(text, *arguments)` is not None."""
    parsed = sum(count for text, count in texts.items() if parse(text, *arguments) is not None)
    return parsed / max(texts.total(), 1)


def decimal_mark(samples: Iterable[Texts]) -> str | None:
    """Return the decimal mark that the columns' samples show, or None.

    1,5 shows a decimal comma, but 1,500 is ambiguous.
    """
    marks = set()
    for texts in samples:
        point, comma = (proportion_read(texts, parse_number, mark) for mark in ".,")
        if point != comma and max(point, comma) >= MOSTLY:
            marks.add("." if point > comma else ",")
    return marks.pop() if len(marks) == 1 else None


def day_order(samples: Iterable[Texts]) -> bool | None:
    """Return whether the day comes first in the columns' samples, or None if they do not show it.

    13/2/24 shows that it does, but 1/2/24 is ambiguous.
    """
    orders = set()
    for texts in samples:
        dates = list(filter(None, map(SLASHED_DATE.fullmatch, texts)))
        if len(dates) < MOSTLY * len(texts):
            continue
        for date in dates:
            first_is_day, second_is_day = int(date[1]) > 12, int(date[2]) > 12
            if first_is_day != second_is_day:
                orders.add(first_is_day)
    return orders.pop() if len(orders) == 1 else None
