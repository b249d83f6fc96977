"""Numbers as people write them: grouped, with a unit, as percentages, or as in accounts."""

import re
from decimal import Decimal
from functools import cache

from symclass.tables.cells.words import PLAIN_NUMBER

# In a unit that has parts on both sides of the number, this stands for the number.
AMOUNT = "\N{HORIZONTAL ELLIPSIS}"
PERCENT = re.compile(r"^% ?| ?(%|per ?cent|pct\.?|\N{PER MILLE SIGN})(?=\)?$)")
LIMIT = re.compile("^([<>]=?|[\N{LESS-THAN OR EQUAL TO}\N{GREATER-THAN OR EQUAL TO}]) ?")
_POWER_OF_TEN = re.compile(
    r"^(?:(.+?) ?[x*\N{MULTIPLICATION SIGN}\N{MIDDLE DOT}] ?)?10\^(?=[-+\d])"
)
# What people write for "unknown", "refused" or "does not apply".
_NINES: tuple[float, ...] = (
    97.0,
    98.0,
    99.0,
    99.9,
    99.99,
    997.0,
    998.0,
    999.0,
    999.9,
    999.99,
    9997.0,
    9998.0,
    9999.0,
)
_NINES += (
    9999.9,
    9999.99,
    99998.0,
    99999.0,
    999998.0,
    999999.0,
    9999999.0,
    99999999.0,
    999999999.0,
)
GAP_CODES = (*(-code for code in reversed(_NINES)), -9.0, -8.0, -7.0, *_NINES)
_SIGNS = str.maketrans("\N{MINUS SIGN}\N{EN DASH}\N{RIGHT SINGLE QUOTATION MARK}", "--'")
_THOUSANDS = {  # In threes, or in India's twos and a three.
    ".": re.compile(r"[+-]?[1-9](\d{0,2}([, ']\d{3})+|\d?(,\d\d)+,\d{3})(\.\d*)?"),
    ",": re.compile(r"[+-]?[1-9]\d{0,2}([. ']\d{3})+(,\d*)?"),
}


def parse_number(text: str, decimal: str = ".", unit: str = "") -> float | None:
    """Folded text as a number, or None. A percentage is a fraction, unless `unit` is its sign."""
    if PLAIN_NUMBER.fullmatch(text):  # Most are, so they get a short cut.
        if decimal == "." or not (unit or "." in text):
            return float(text)
        if not unit:
            return float(text.replace(".", "")) if _THOUSANDS[","].fullmatch(text) else None
    for pattern in unit_patterns(unit):
        text = re.sub(pattern, "", text, count=1)
    text = _POWER_OF_TEN.sub(lambda power: f"{power[1] or 1}e", text.translate(_SIGNS).strip())
    if unit and text == "-":  # Nought, in accounts.
        return 0.0
    share = PERCENT.search(text)
    digits = _plain_digits(PERCENT.sub("", text, count=1), decimal)
    if not PLAIN_NUMBER.fullmatch(digits) or (share and "e" in digits):
        return None
    if not share:
        return float(digits)
    # Moving the point gives the very float that 0.954 is; 95.4 / 100 does not.
    return float(Decimal(digits).scaleb(-3 if "\N{PER MILLE SIGN}" in text else -2))


@cache
def unit_patterns(unit: str) -> list[str]:
    """Each part of a unit, singular too, but not between digits: 1h30 is not 130 hours."""
    parts = [re.escape(part) + "?" * is_plural(part) for part in unit.split(AMOUNT) if part]
    return [rf"(?<!\d){part}|{part}(?!\d)" for part in parts]


def is_plural(unit: str) -> bool:
    return len(unit) > 2 and unit.isalpha() and unit.endswith("s")


def _plain_digits(text: str, decimal: str) -> str:
    text = re.sub(r"(?<=\d)[.,]--?$", "", text)  # A price of 12,- is twelve, not minus twelve.
    if text.endswith("-") or (text.startswith("(") and text.endswith(")")):  # As in accounts.
        text = "-" + text[:-1].removeprefix("(").strip()
    text = re.sub(r"^([+-]) +", r"\1", text)
    if _THOUSANDS[decimal].fullmatch(text):
        text = re.sub(f"[^-0-9{decimal}]", "", text)
    if decimal == ",":
        return "" if "." in text else text.replace(",", ".")
    return text
