"""Notes on cells that could be read in two ways, which say the way that was taken."""

import re

import numpy as np
import pandas as pd

from symclass.tables.cells.column import Column
from symclass.tables.cells.numbers import AMOUNT, parse_number
from symclass.tables.cells.samples import SLASHED_DATE, Texts, holds_text
from symclass.tables.cells.typed import distinct_texts
from symclass.tables.cells.units import is_currency
from symclass.tables.errors import UnreadableCell

_SHORT_YEAR = re.compile(
    r"(?:(?:\d\d?[-/. ]+\w+|[a-z]+ \d\d?)[-/., ]+|\d\d?[a-z]{3}|[a-z]{3}-)(\d\d)(?:[ :].*)?"
)
_THREE_PAIRS = re.compile(r"(\d\d)[-/.](\d\d?)[-/.](\d\d)(?: .*)?")
_ISO_DATE = re.compile(r"\d{4}-\d\d-(\d\d).*")


def decimal_doubt(column: Column, texts: Texts, usual: str | None) -> list[str]:
    """A note if 1,234 or 1.234 could be read either way, and the format does not settle it."""
    # No program writes both 12.500 and 567, unless the mark groups thousands.
    padded = any(re.search(r"[.,]\d\d0(?!\d)", text) for text in texts)
    grouped = padded and any(re.fullmatch(r"[^.,]*[1-9]\d[^.,]*", text) for text in texts)
    settled = (usual or ".") == column.decimal and not grouped
    for text in texts:
        readings = {mark: parse_number(text, mark, column.unit) for mark in ".,"}
        if None in readings.values():
            return []
        # Few prices have three decimals.
        sure = settled if column.decimal in text else is_currency(column.unit)
        if len(set(readings.values())) > 1 and not sure:
            return [
                f"Column {column.name!r} holds {text!r}, whose mark could be decimal or group "
                f"thousands; it is read as {readings[column.decimal]:.15g}."
            ]
    return []


def bare_doubt(column: Column, texts: Texts) -> list[str]:
    """A note if the unit stands beside only some of the numbers, as in 12k and 450."""
    bare = [text for text in texts if parse_number(text, column.decimal)]
    if column.unit in ("", "%") or not 0 < len(bare) < len(texts):
        return []
    if is_currency(column.unit) and AMOUNT not in column.unit:
        return []
    return [
        f"Column {column.name!r} holds {bare[0]!r} among numbers in {column.unit!r}; "
        "it is taken to be in that unit too."
    ]


def dash_doubt(column: Column, cells: pd.Series, values: np.ndarray) -> list[str]:
    """A spreadsheet's accounting format shows 0 as a dash, and saves it so in a CSV file."""
    if column.kind != "number" or not holds_text(cells) or (values == 0).any():
        return []
    if "-" not in map(str.strip, distinct_texts(cells[np.isnan(values)])[0]):
        return []
    return [f"Column {column.name!r} holds '-', which is read as a gap; if it means 0, write 0."]


def date_doubts(name: str, texts: Texts, training: bool = False) -> list[str]:
    """In `training`, dates that are likely to be misread are refused."""
    if _year_may_lead(texts):
        problem = f"Column {name!r} holds {next(iter(texts))!r}, which may start with the year"
        if training:
            raise UnreadableCell(f"{problem}; write dates as YYYY-MM-DD.")
        return [f"{problem}; it is read as ending with it."]
    return (_century_doubt(name, texts) if training else []) + _swap_doubt(name, texts)


def _year_may_lead(texts: Texts) -> bool:
    """In 24-03-31, a few years and all days are likelier than a few days in each of 31 years."""
    dates = list(filter(None, map(_THREE_PAIRS.fullmatch, texts)))
    first, middle, last = ({int(date[part]) for date in dates} for part in (1, 2, 3))
    if len(last) < max(12, 2 * len(first)):
        return False
    return max(middle) <= 12 and min(last) > 0 and 28 <= max(last) <= 31


def _century_doubt(name: str, texts: Texts) -> list[str]:
    """Where no year has four digits, 69 to 99 are in the 1900s, and 55 is far in the future."""
    if any(re.search(r"\d{4}", text.partition(":")[0]) for text in texts):
        return []
    years = {text: int(match[1]) for text in texts if (match := _SHORT_YEAR.fullmatch(text))}
    if not (doubtful := [text for text, year in years.items() if 40 <= year < 69]):
        return []
    problem = f"Column {name!r} holds {doubtful[0]!r}, whose century is not given"
    if max(years.values()) >= 69:
        raise UnreadableCell(f"{problem}; write years with four digits.")
    return [f"{problem}; it is read as 20{years[doubtful[0]]}."]


def _swap_doubt(name: str, texts: Texts) -> list[str]:
    """A spreadsheet that expects the other order converts the dates it can, and leaves the rest."""
    converted = list(filter(None, map(_ISO_DATE.fullmatch, texts)))
    left = list(filter(None, map(SLASHED_DATE.fullmatch, texts)))
    if min(len(converted), len(left)) < 3 or any(int(date[1]) > 12 for date in converted):
        return []
    if any(max(int(date[1]), int(date[2])) <= 12 for date in left):
        return []
    return [
        f"Column {name!r} holds both {left[0][0]!r} and {converted[0][0][:10]!r}; if a spreadsheet "
        "converted only some of its dates, their days and months have changed places."
    ]
