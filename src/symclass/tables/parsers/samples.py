"""Sample a table's cells, and infer its decimal mark and its order of day and month."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from symclass.tables.parsers.arrays import as_array, distinct_texts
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
