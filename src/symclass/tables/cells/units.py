"""Find the currency or unit that a column writes beside its numbers."""

import re
from collections import Counter, defaultdict

from symclass.tables.cells.numbers import AMOUNT, PERCENT, is_plural, parse_number

_SYMBOLS = "$¢£¤¥֏؋৳฿៛\u20a0-\u20c0"  # Unicode's currency signs.
# Codes and abbreviations that can be told from other words even before a whole number.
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


def is_currency(unit: str) -> bool:
    return bool(_CURRENCY.fullmatch(unit.partition(AMOUNT)[0]))


def unit_of(text: str) -> str:
    """The currency before the number in folded text, or the unit after it, or both; or ""."""
    match = _QUANTITY.fullmatch(text)
    if not match or parse_number(text.replace(",", ".")) is not None or PERCENT.search(text):
        return ""
    before, after = match["before"], match["after"]
    # Any short word before an amount with cents is taken for a currency, but P12 is no price.
    priced = match["space"] and re.search(r"[.,]\d\d$", match["amount"])
    if before and not (is_currency(before) or (priced and before.rstrip(".").isalpha())):
        return ""
    return AMOUNT.join(filter(None, (before, after)))


def common_unit(texts: Counter[str], share: float, fewest: int = 3) -> str:
    """The unit beside `share` of `fewest` or more texts, or a currency beside any; or ""."""
    counts: defaultdict[str, list[int]] = defaultdict(list)  # of each text that has the unit
    for text, count in texts.items():
        counts[unit_of(text)].append(count)
    counts.pop("", None)
    for plural in list(filter(is_plural, counts)):
        counts[plural] += counts.pop(plural[:-1], [])
    unit = max(counts, key=lambda unit: sum(counts[unit]), default="")
    # A word beside one number only is its label, as in 1. White, 2. Black.
    varied = len(texts) >= fewest and len(counts[unit]) >= min(fewest, 2)
    common = varied and sum(counts[unit]) >= share * texts.total()
    return unit if common or (is_currency(unit) and not unit.isalpha()) else ""


def shown_unit(unit: str) -> str:
    return unit.upper() if unit.isascii() and is_currency(unit) and AMOUNT not in unit else unit
