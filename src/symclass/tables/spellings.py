"""Tell which cells of a column are the same category, or the same label."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from symclass.tables.cells.words import category_key


class Spellings(NamedTuple):
    literal: bool  # See `category_key`.
    by_key: dict[str, list[Any]]  # The ways each category is written, the commonest first.


def find_spellings(cells: Iterable[Any]) -> Spellings:
    """Group a column's different cells, which come in order of how common they are.

    A column that holds both 2.1 and 2.10 holds codes, not numbers, and keeps them apart.
    """
    by_text: dict[str, list[Any]] = {}
    for cell in cells:
        by_text.setdefault(category_key(cell, literal=True), []).append(cell)
    by_value = {category_key(forms[0]): forms for forms in by_text.values()}
    literal = len(by_value) < len(by_text)
    return Spellings(literal, by_text if literal else by_value)


def spelling_notes(name: str, spellings: Spellings) -> list[str]:
    """Notes on spellings that were merged, and on like ones that were not."""
    notes = [
        f"In column {name!r}, spellings such as {others[0]!r} count as {first!r}."
        for first, *others in spellings.by_key.values()
        if others
    ][:1]
    if pair := lookalikes(spellings):
        notes.append(f"In column {name!r}, codes such as {pair[0]!r} and {pair[1]!r} differ.")
    return notes


def lookalikes(spellings: Spellings) -> tuple[Any, Any] | None:
    """Two codes that would be equal as numbers."""
    seen: dict[str, Any] = {}
    for first, *_ in spellings.by_key.values() if spellings.literal else ():
        if (other := seen.setdefault(category_key(first), first)) is not first:
            return other, first
    return None
