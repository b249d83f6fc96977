"""Tell which cells of a column are the same category, or the same label."""

import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from symclass.tables.cells.words import BOOLEANS, MISSING, category_key, tidy

FEWEST_ROWS = 5  # of a category or a class. Fewer teach nothing, and may point to a person.
Forms = list[Any]  # The ways in which one category is written, the commonest first.


class Spellings(NamedTuple):
    literal: bool  # See `category_key`.
    categories: list[Forms]

    def key(self, forms: Forms) -> str:
        return category_key(forms[0], self.literal)


def are_literal(cells: Iterable[Any]) -> bool:
    """A column that holds both 2.1 and 2.10 holds codes, not numbers, and keeps them apart."""
    texts = {category_key(cell, literal=True) for cell in cells}
    return len(set(map(category_key, texts))) < len(texts)


def find_spellings(counts: Mapping[Any, int]) -> Spellings:
    """Group a column's different cells, given the rows that each has."""
    literal = are_literal(counts)
    by_key: dict[str, dict[str, Forms]] = {}  # and then by letter case
    for cell in sorted(counts, key=lambda cell: -counts[cell]):
        key = category_key(cell, literal)
        cased = tidy(cell) if tidy(cell).casefold() == key not in MISSING else key
        by_key.setdefault(key, {}).setdefault(cased, []).append(cell)
    rows = {
        key: {text: sum(counts[form] for form in forms) for text, forms in cases.items()}
        for key, cases in by_key.items()
    }
    apart = _told_apart_by_case({key: rows[key] for key in rows if key not in MISSING})
    categories: list[Forms] = []
    for key, cases in by_key.items():
        own = list(cases.values())
        categories += own if key in apart else [[form for forms in own for form in forms]]
    return Spellings(literal, categories)


def _told_apart_by_case(rows: dict[str, dict[str, int]]) -> set[str]:
    """The keys whose spellings differ in meaning, as AA, Aa and aa, or mW and MW beside kW.

    Careless case also hits words, and turns every value of a column to capitals or from them.
    """
    varied = {key: texts for key, texts in rows.items() if len(texts) > 1}
    if not all(key not in BOOLEANS and any(map(_is_code, texts)) for key, texts in varied.items()):
        return set()
    mixed = any(text not in (text.lower(), text.upper()) for own in varied.values() for text in own)
    if len(varied) == len(rows) > 1 and not mixed:
        return set()
    return {key for key, texts in varied.items() if sorted(texts.values())[-2] >= FEWEST_ROWS}


def _is_code(text: str) -> bool:
    """Whether it has no word of three letters, or has capitals where no word does."""
    usual = text in (text.lower(), text.upper(), text.title(), text.capitalize())
    return not usual or not re.search(r"[^\W\d_]{3}", text)


def spelling_notes(name: str, spellings: Spellings) -> list[str]:
    """Notes on spellings that were merged, and on like ones that were not."""
    notes = [
        f"In column {name!r}, spellings such as {others[0]!r} count as {first!r}."
        for first, *others in spellings.categories
        if others
    ][:1]
    if pair := lookalikes(forms[0] for forms in spellings.categories):
        notes.append(f"In column {name!r}, codes such as {pair[0]!r} and {pair[1]!r} differ.")
    return notes


def lookalikes(codes: Iterable[Any]) -> tuple[Any, Any] | None:
    """Two codes that would be equal as numbers, or but for letter case."""
    seen: dict[str, Any] = {}
    for code in codes:
        if (other := seen.setdefault(category_key(code), code)) is not code:
            return other, code
    return None
