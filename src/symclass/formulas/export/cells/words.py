"""Spacing, letter case, gaps, booleans and categories, in SQL or a workbook."""

import re
import string
import unicodedata
from collections import Counter
from collections.abc import Sequence

from symclass.formulas.export.cells.language import Language, Reading
from symclass.formulas.export.cells.numbers import plain_value
from symclass.tables.cells import Column
from symclass.tables.cells.words import BOOLEANS, MISSING, PLAIN_NUMBER, category_key, fold, tidy

_ASCII = " " + string.digits + string.ascii_letters + string.punctuation
_SPACES = [(space, " ") for space in ("\t", "\N{NO-BREAK SPACE}", "\u202f", "  ", "  ")]
_RAISED = "\u00b2\u00b3\u00b9\u2070\u2074-\u207b"
_LONGEST_NUMBER = 15  # See `category_key`.


def spaced(say: Language, text: str) -> str:
    return say.step("trimmed", say.call("trim", say.replaced("spaced", text, _SPACES)))


def folded(say: Language, text: str, column: Column) -> str:
    """As `fold` has it, for the letters that the column is known to use. Databases differ on
    the case of any beyond ASCII, so those are replaced one by one."""
    return say.step("text", say.call("lower", say.replaced("letters", text, _foldings(column))))


def _foldings(column: Column) -> list[tuple[str, str]]:
    texts = [*column.categories, column.unit, column.letters]
    if column.unit:  # It is stored folded.
        texts += [column.unit.translate(str.maketrans("23\u03bc", "\u00b2\u00b3\u00b5"))]
    written = " ".join(texts)
    # A raised digit reads differently after a digit, so it is taken with what stands before it.
    parts = re.findall(f"[^{_RAISED}][{_RAISED}]+|[^\0-\x7f{_RAISED}]", written)
    pairs = {part: tidy(part) for part in sorted(parts, key=len, reverse=True) if part.strip()}
    letters = {form for each in tidy(written) for form in (each, each.upper(), each.lower())}
    for letter in sorted(each for each in letters if len(each) == 1 and not each.isascii()):
        pairs[unicodedata.normalize("NFD", letter)] = pairs[letter] = fold(letter)
    return [(old, new) for old, new in pairs.items() if old != new]


def is_gap(say: Language, text: str, column: Column) -> str:
    answers = {category_key(category) for category in column.categories}
    return say.step("gap", say.one_of(text, sorted(MISSING - answers)))


def boolean(say: Language, text: str, gap: str) -> Reading:
    words = BOOLEANS | {f"{value:.{places}f}": value for value in (0, 1) for places in (1, 2)}
    yes = say.one_of(text, [word for word, value in words.items() if value])
    return Reading(say.any(gap, say.one_of(text, list(words))), gap, say.first([(yes, 1)], 0))


def category(say: Language, cased: str, text: str, gap: str, column: Column) -> Reading:
    """Text that is surely no known category is a new one. With unknown letters, that is unsure."""
    keys = {name: category_key(name, column.literal) for name in column.categories}
    letters = {each for each in fold(" ".join([*keys, column.letters])) if not each.isascii()}
    sure = [say.only(_ASCII + "".join(sorted(letters)), text), say.no(say.has(text, "  "))]
    numbers = {key for key in keys.values() if _is_number(key)}
    if numbers and not column.literal:
        short = f"{say.call('length', text)} <= {_LONGEST_NUMBER}"
        fits, value = plain_value(say, text)
        sure.append(say.any(fits, say.no(short), say.no(say.only("0123456789.e+-", text))))
        is_number = say.step("is_number", say.all(fits, short))
    if any("inf" in key and PLAIN_NUMBER.fullmatch(key) for key in keys.values()):
        sure.append(say.no(say.any(say.starts(text, "+inf"), say.ends(text, "infinity"))))
    twins = [key for key, count in Counter(keys.values()).items() if count > 1]
    if twins:
        exact = say.one_of(cased, [tidy(name) for name in keys])
        sure.append(say.any(exact, say.only(_ASCII, cased), say.no(say.one_of(text, twins))))

    def is_member(members: Sequence[str]) -> str:
        own = {name: category_key(name, column.literal) for name in members}
        exact = [tidy(name) for name, key in own.items() if key in twins]
        values = [float(key) for key in own.values() if key in numbers and not column.literal]
        others = [
            key
            for key in own.values()
            if key not in twins and (column.literal or key not in numbers)
        ]
        words = [spelling for key in others for spelling in _spellings(key)]
        tests = [say.one_of(cased, exact)] if exact else []
        tests += [say.all(is_number, say.one_of(value, values))] if values else []
        return say.any(*tests, *([say.one_of(text, words)] if words else []))

    return Reading(say.any(gap, say.all(*sure)), gap, is_member=is_member)


def _is_number(key: str) -> bool:
    return len(key) <= _LONGEST_NUMBER and bool(PLAIN_NUMBER.fullmatch(key)) and "inf" not in key


def _spellings(key: str) -> list[str]:
    """Even among literal codes, 7.00 is 7."""
    padded = (f"{key}.{'0' * zeros}" for zeros in range(1, _LONGEST_NUMBER))
    return [key, *(form for form in padded if category_key(form, literal=True) == key)]
