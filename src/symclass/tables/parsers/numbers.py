"""Parse numbers as people write them: grouped, with a unit, as percentages, or as in accounts."""

import re
from collections import Counter, defaultdict
from decimal import Decimal
from functools import cache

from symclass.tables.parsers.text import PLAIN_NUMBER, tidy

# A unit may have parts on both sides of the number, as in $12/h. This stands between the parts.
AMOUNT = "\N{HORIZONTAL ELLIPSIS}"
PERCENT = re.compile(r"^% ?| ?(%|per ?cent|pct\.?|\N{PER MILLE SIGN})(?=\)?$)")
LIMIT_SIGNS = "<>\N{LESS-THAN OR EQUAL TO}\N{GREATER-THAN OR EQUAL TO}"
# The sign of a detection limit, as in "<3".
LIMIT = re.compile(f"^([{LIMIT_SIGNS}]=?) ?")
_POWER_OF_TEN = re.compile(
    r"^(?:(.+?) ?[x*\N{MULTIPLICATION SIGN}\N{MIDDLE DOT}] ?)?10\^(?=[-+\d])"
)
_MULTIPLIERS = {"k": 3, "m": 6, "mn": 6, "b": 9, "bn": 9, "thousand": 3, "million": 6, "billion": 9}
_MULTIPLIER = re.compile(rf"(?<=\d) ?({'|'.join(_MULTIPLIERS)})\b")
_SIGNS = str.maketrans("\N{MINUS SIGN}\N{EN DASH}\N{RIGHT SINGLE QUOTATION MARK}", "--'")
_THOUSANDS = {  # By decimal mark: digits grouped in threes, or in the Indian way.
    ".": re.compile(r"[+-]?[1-9](\d{0,2}([, ']\d{3})+|\d?(,\d\d)+,\d{3})(\.\d*)?"),
    ",": re.compile(r"[+-]?[1-9]\d{0,2}([. ']\d{3})+(,\d*)?"),
}


def parse_number(text: str, decimal: str = ".", unit: str = "") -> float | None:
    """Return the number that folded text spells, or None.

    `decimal` is the decimal mark, and `unit` is the text that may stand beside the number. A
    percentage becomes a fraction, unless `unit` is the percent sign. An amount of money may have a
    multiplier, so $12k is 12,000.
    """
    if PLAIN_NUMBER.fullmatch(text):  # Most cells are plain, so they are tried first.
        if decimal == "." or not (unit or "." in text):
            return float(text)
        if not unit:
            return float(text.replace(".", "")) if _THOUSANDS[","].fullmatch(text) else None
    for pattern in unit_patterns(unit):
        text = re.sub(pattern, "", text, count=1)
    if is_currency(unit):
        text = _MULTIPLIER.sub(lambda match: f"e{_MULTIPLIERS[match[1]]}", text)
    text = _POWER_OF_TEN.sub(lambda power: f"{power[1] or 1}e", text.translate(_SIGNS).strip())
    if unit and text == "-":  # Accountants write 0 as a dash.
        return 0.0
    is_percentage = PERCENT.search(text)
    digits = _plain_digits(PERCENT.sub("", text, count=1), decimal)
    if not PLAIN_NUMBER.fullmatch(digits) or (is_percentage and "e" in digits):
        return None
    if not is_percentage:
        return float(digits)
    # Shifting the decimal point gives exactly the float 0.954, which 95.4 / 100 does not.
    return float(Decimal(digits).scaleb(-3 if "\N{PER MILLE SIGN}" in text else -2))


@cache
def unit_patterns(unit: str) -> list[str]:
    """Return a regular expression for each part of a unit, which also matches its singular.

    A part does not match between digits, because 1h30 is not 130 hours.
    """
    patterns = []
    for part in filter(None, unit.split(AMOUNT)):
        pattern = re.escape(part) + ("?" if is_plural(part) else "")
        patterns.append(rf"(?<!\d){pattern}|{pattern}(?!\d)")
    return patterns


def is_plural(unit: str) -> bool:
    return len(unit) > 2 and unit.isalpha() and unit.endswith("s")


def _plain_digits(text: str, decimal: str) -> str:
    """Rewrite a number without its grouping, with a leading sign and a decimal point."""
    text = re.sub(r"(?<=\d)[.,]--?$", "", text)  # The amount 12,- is twelve, not minus twelve.
    # Accountants write a negative number as 12- or as (12).
    if text.endswith("-") or (text.startswith("(") and text.endswith(")")):
        text = "-" + text[:-1].removeprefix("(").strip()
    text = re.sub(r"^([+-]) +", r"\1", text)
    mantissa, e, exponent = text.partition("e")
    if _THOUSANDS[decimal].fullmatch(mantissa):
        text = re.sub(f"[^-0-9{decimal}]", "", mantissa) + e + exponent
    if decimal == ",":
        return "" if "." in text else text.replace(",", ".")
    return text


_SYMBOLS = "$¢£¤¥֏؋৳฿៛\u20a0-\u20c0"  # Unicode's currency signs.
# Currency codes and abbreviations that are recognised even before a number without cents.
_CODES = """
    aed ars aud bdt bgn brl cad chf clp cny cop czk dkk egp eur gbp ghs hkd huf idr ils inr isk jpy
    kes krw kzt lkr mxn myr ngn nok nzd php pkr pln rmb ron rsd rub sar sek sgd thb try twd tzs uah
    ugx usd vnd xaf xof zar fr. sfr. sfr ft kč kr kr. ksh lei rm rp rp. rs rs. s/ s/. tl zł руб руб.
    afn aoa azn bam bhd byn crc dzd etb gtq hnl hrk iqd irr jmd jod khr kwd lbp mdl mkd mmk mnt
    mur mzn npr omr pyg qar rwf tnd ttd uyu uzs ves xpf zmw bs bs. din din. dh gs. 円 元 원
""".split()  # noqa: SIM905, RUF001
_CURRENCY = re.compile(rf"[a-z]{{0,3}}[{_SYMBOLS}][a-z]{{0,2}}|" + "|".join(map(re.escape, _CODES)))
_SIGN = "[-+(\N{MINUS SIGN}\N{EN DASH}]?"
_QUANTITY = re.compile(
    rf"{_SIGN} ?(?P<before>[^\d\s()+.-][^\d\s()+-]{{0,4}}?)??(?P<space> ?){_SIGN} ?"
    r"(?P<amount>\.?\d[\d.,'\N{RIGHT SINGLE QUOTATION MARK} ]*?|-)[-\N{EN DASH}]{0,2}\)? ?"
    rf"(?P<after>(?:[^\W\d_]|[%°/\N{{PER MILLE SIGN}}{_SYMBOLS}])[^\d()]{{0,11}}[23]?)?\)?"
)


@cache
def is_currency(unit: str) -> bool:
    """Return whether a folded unit is a currency, or starts with one as in "$12/h"."""
    return bool(_CURRENCY.fullmatch(unit.partition(AMOUNT)[0]))


def multiplier_of(unit: str) -> str:
    """Return the word in a folded unit that may scale its numbers, such as the k of 12k, or ""."""
    match = _MULTIPLIER.match("0" + unit.rpartition(AMOUNT)[2], 1)
    return match[1] if match else ""


def unit_as_written(cell: str, unit: str) -> str:
    """Return a folded unit in the letter case that this cell gives it, or "" if it lacks it."""
    match = re.search(re.escape(unit), tidy(cell), re.IGNORECASE)
    return match[0] if match else ""


def are_different_units(first: str, second: str) -> bool:
    """Return whether two spellings of a unit symbol mean different things, as mW and MW do.

    They do if they differ in just one letter, and its case tells milli from mega, pico from peta,
    or bits from bytes. Careless typing, as in "mg" and "MG", changes the other letters too.
    """
    changed = [a.lower() for a, b in zip(first, second, strict=False) if a != b]
    return len(first) == len(second) <= 3 and changed in (["m"], ["p"], ["b"])


def unit_of(text: str) -> str:
    """Return the unit of the quantity in folded text, or "" if it has none.

    That is the currency before the number, or the unit after it, or both with AMOUNT between.
    """
    match = _QUANTITY.fullmatch(text)
    if not match or parse_number(text.replace(",", ".")) is not None or PERCENT.search(text):
        return ""
    before, after = match["before"], match["after"]
    # Any short word before an amount with cents is taken for a currency, but P12 is an identifier.
    has_cents = match["space"] and re.search(r"[.,]\d\d$", match["amount"])
    if before and not (is_currency(before) or (has_cents and before.rstrip(".").isalpha())):
        return ""
    if after and multiplier_of(after):
        currency = before or after.removeprefix(multiplier_of(after)).strip()
        if is_currency(currency) and (not before or after in _MULTIPLIERS):
            return currency  # `parse_number` applies the multiplier.
    return AMOUNT.join(filter(None, (before, after)))


def common_unit(texts: Counter[str], min_proportion: float, min_texts: int = 3) -> str:
    """Return the unit of a column, given a sample of its folded texts, or "" if it has none.

    The sample must have `min_texts` different texts, and the unit must stand in `min_proportion`
    of its cells. A currency sign counts even if it stands in a single cell.
    """
    # For each unit, the number of cells of each text that has it.
    counts: defaultdict[str, list[int]] = defaultdict(list)
    for text, count in texts.items():
        counts[unit_of(text)].append(count)
    counts.pop("", None)
    for plural in list(filter(is_plural, counts)):
        counts[plural] += counts.pop(plural[:-1], [])
    unit = max(counts, key=lambda unit: sum(counts[unit]), default="")
    # A word that goes with only one number is its label, as in "1. White" and "2. Black".
    is_varied = len(texts) >= min_texts and len(counts[unit]) >= min(min_texts, 2)
    is_common = is_varied and sum(counts[unit]) >= min_proportion * texts.total()
    return unit if is_common or (is_currency(unit) and not unit.isalpha()) else ""
