"""Decide which cells are spellings of one category, and point out ambiguous spellings.

A number or a date is ambiguous if it could be read in two ways. Its note says which way was taken.
"""

import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from symclass.errors import UnreadableCell
from symclass.tables.notes import Note, note
from symclass.tables.parsers import Column
from symclass.tables.parsers.arrays import SLASHED_DATE, Texts
from symclass.tables.parsers.numbers import AMOUNT, is_currency, parse_number
from symclass.tables.parsers.text import BOOLEANS, MISSING, category_key, tidy

# A category or a class needs this many rows. Fewer teach nothing, and may identify a person.
MIN_ROWS = 5
Forms = list[Any]  # The ways in which one category is written, the commonest first.

_SHORT_YEAR = re.compile(
    r"(?:(?:\d\d?[-/. ]+\w+|[a-z]+ \d\d?)[-/., ]+|\d\d?[a-z]{3}|[a-z]{3}-)(\d\d)(?:[ :].*)?"
)
_THREE_PAIRS = re.compile(r"(\d\d)[-/.](\d\d?)[-/.](\d\d)(?: .*)?")
_ISO_DATE = re.compile(r"\d{4}-\d\d-(\d\d).*")


class Spellings(NamedTuple):
    """A column's categories, each with all of the ways in which it is written."""

    literal: bool  # See `category_key`.
    categories: list[Forms]

    def key(self, forms: Forms) -> str:
        return category_key(forms[0], self.literal)


def are_literal(cells: Iterable[Any]) -> bool:
    """Return whether the cells are codes that must stay apart though they are equal as numbers.

    A column that holds both 2.1 and 2.10 holds such codes.
    """
    texts = {category_key(cell, literal=True) for cell in cells}
    return len(set(map(category_key, texts))) < len(texts)


def find_spellings(counts: Mapping[Any, int]) -> Spellings:
    """Group a column's distinct cells into categories, given the number of rows of each cell."""
    literal = are_literal(counts)
    # The cells by their `category_key`, and then by their letter case.
    by_key: dict[str, dict[str, Forms]] = {}
    for cell in sorted(counts, key=lambda cell: -counts[cell]):
        key = category_key(cell, literal)
        has_case = tidy(cell).casefold() == key and key not in MISSING
        by_key.setdefault(key, {}).setdefault(tidy(cell) if has_case else key, []).append(cell)
    rows = {
        key: {text: sum(counts[form] for form in forms) for text, forms in cases.items()}
        for key, cases in by_key.items()
        if key not in MISSING
    }
    case_sensitive = _case_sensitive_keys(rows)
    categories: list[Forms] = []
    for key, cases in by_key.items():
        if key in case_sensitive:
            categories += cases.values()
        else:
            categories.append([form for forms in cases.values() for form in forms])
    return Spellings(literal, categories)


def _case_sensitive_keys(rows: dict[str, dict[str, int]]) -> set[str]:
    """Return the keys whose letter case has a meaning, as in the genotypes AA, Aa and aa.

    `rows` has the number of rows by key and spelling. Careless typing differs from meaningful case
    in two ways: it also affects ordinary words, and it turns all of a column's values wholly into
    capitals or out of them.
    """
    varied = {key: texts for key, texts in rows.items() if len(texts) > 1}
    if not all(key not in BOOLEANS and any(map(_is_code, texts)) for key, texts in varied.items()):
        return set()
    has_mixed_case = any(
        text not in (text.lower(), text.upper()) for texts in varied.values() for text in texts
    )
    if len(varied) == len(rows) > 1 and not has_mixed_case:
        return set()
    return {key for key, texts in varied.items() if sorted(texts.values())[-2] >= MIN_ROWS}


def _is_code(text: str) -> bool:
    """Return whether text lacks a word of three letters, or has capitals where no word does."""
    has_usual_case = text in (text.lower(), text.upper(), text.title(), text.capitalize())
    return not has_usual_case or not re.search(r"[^\W\d_]{3}", text)


def spelling_notes(name: str, spellings: Spellings) -> list[Note]:
    """Return a note on spellings that were merged, and one on similar spellings that were not."""
    notes = []
    merged = next((forms for forms in spellings.categories if len(forms) > 1), None)
    if merged:
        notes.append(note("merged_spellings", name, cell=merged[1], other=merged[0]))
    pair = lookalikes(forms[0] for forms in spellings.categories)
    if pair:
        notes.append(note("distinct_spellings", name, cell=pair[0], other=pair[1]))
    return notes


def lookalikes(codes: Iterable[Any]) -> tuple[Any, Any] | None:
    """Return two codes that are equal as numbers or but for letter case, or else None."""
    seen: dict[str, Any] = {}
    for code in codes:
        other = seen.setdefault(category_key(code), code)
        if other is not code:
            return other, code
    return None


def decimal_notes(column: Column, texts: Texts, usual: str | None) -> list[Note]:
    """Return a note if the mark in a number such as 1,234 could be decimal or group thousands.

    `usual` is the decimal mark that the file's format suggests, which may settle the matter.
    """
    # No program writes both 12.500 and 567, unless the mark groups thousands.
    has_trailing_zero = any(re.search(r"[.,]\d\d0(?!\d)", text) for text in texts)
    looks_grouped = has_trailing_zero and any(
        re.fullmatch(r"[^.,]*[1-9]\d[^.,]*", text) for text in texts
    )
    is_settled = (usual or ".") == column.decimal and not looks_grouped
    for text in texts:
        readings = {mark: parse_number(text, mark, column.affix) for mark in ".,"}
        if None in readings.values():
            return []
        # An amount of money seldom has three decimals, so its mark groups thousands.
        is_certain = is_settled if column.decimal in text else is_currency(column.affix)
        if len(set(readings.values())) > 1 and not is_certain:
            return [note("decimal_mark", column.name, cell=text, value=readings[column.decimal])]
    return []


def unit_notes(column: Column, texts: Texts) -> list[Note]:
    """Return a note if the unit stands beside only some of the numbers, as in 12 kg and 15."""
    bare = [text for text in texts if parse_number(text, column.decimal)]
    if column.affix in ("", "%") or not 0 < len(bare) < len(texts):
        return []
    if is_currency(column.affix) and AMOUNT not in column.affix:
        return []
    return [note("number_without_unit", column.name, cell=bare[0], unit=column.affix)]


def date_notes(name: str, texts: Texts, training: bool = False) -> list[Note]:
    """Return notes on dates that may be misread.

    In `training`, the likeliest mistakes raise UnreadableCell instead.
    """
    if not _year_may_lead(texts):
        return (_century_notes(name, texts) if training else []) + _swap_notes(name, texts)
    cell = next(iter(texts))
    if training:
        raise UnreadableCell(
            f"Column {name!r} holds {cell!r}, which may start with the year; write dates as "
            "YYYY-MM-DD."
        )
    return [note("year_first", name, cell=cell)]


def _year_may_lead(texts: Texts) -> bool:
    """Return whether dates such as 24-03-31 seem to start with the year.

    A few years with all days of the month are likelier than 31 years with the same few days.
    """
    dates = list(filter(None, map(_THREE_PAIRS.fullmatch, texts)))
    first, middle, last = ({int(date[part]) for date in dates} for part in (1, 2, 3))
    if len(last) < max(12, 2 * len(first)):
        return False
    return max(middle) <= 12 and min(last) > 0 and 28 <= max(last) <= 31


def _century_notes(name: str, texts: Texts) -> list[Note]:
    """Point out two-digit years that would be read as far in the future, such as 55.

    If no year has four digits, 69 to 99 are read in the 1900s, and the others in the 2000s.
    """
    if any(re.search(r"\d{4}", text.partition(":")[0]) for text in texts):
        return []
    years = {match[0]: int(match[1]) for match in map(_SHORT_YEAR.fullmatch, texts) if match}
    cell = next((text for text, year in years.items() if 40 <= year < 69), None)
    if cell is None:
        return []
    if max(years.values()) >= 69:
        raise UnreadableCell(
            f"Column {name!r} holds {cell!r}, whose century is not given; write years with four "
            "digits."
        )
    return [note("century", name, cell=cell, year=2000 + years[cell])]


def _swap_notes(name: str, texts: Texts) -> list[Note]:
    """Point out a column in which a spreadsheet seems to have swapped days and months.

    A spreadsheet that expects the other order converts the dates that it can, and leaves the rest
    as text.
    """
    converted = list(filter(None, map(_ISO_DATE.fullmatch, texts)))
    left = list(filter(None, map(SLASHED_DATE.fullmatch, texts)))
    if min(len(converted), len(left)) < 3 or any(int(date[1]) > 12 for date in converted):
        return []
    if any(max(int(date[1]), int(date[2])) <= 12 for date in left):
        return []
    return [note("swapped_dates", name, cell=left[0][0], other=converted[0][0][:10])]
