"""Python source that reads a user's columns, with just the spellings that their kinds can have.

Each column's grammar is printed as data: a pattern for its numbers, the formats of its dates, a
table of its categories. A cell is read as `predict` reads it, or refused.
"""

from collections.abc import Sequence

from symclass.formulas.export.deployment import GAP_WORDS
from symclass.tables.cells import Column
from symclass.tables.cells.dates import BETWEEN_FIELDS, DATE_AND_TIME, FILLER, MONTH
from symclass.tables.cells.durations import SECONDS
from symclass.tables.cells.numbers import PERCENT, unit_patterns
from symclass.tables.cells.words import BOOLEANS, PLAIN_NUMBER, category_key

IMPORTS = """\
import re
import unicodedata
from collections import namedtuple
from datetime import datetime, timezone
from decimal import Decimal
from functools import partial

import numpy as np"""

_COMMON = f'''\
GAPS = {GAP_WORDS!r}
PLAIN = re.compile(r"{PLAIN_NUMBER.pattern}")
Column = namedtuple("Column", "name read exact_name", defaults=[False])


class TableError(ValueError):
    """A table that the model cannot read."""


def read_table(table):
    """The values of each of COLUMNS, and the number of rows."""
    keys = [column_key(table, column) for column in COLUMNS]
    lengths = {{len(table[key]) for key in keys or table.keys()}}
    if len(lengths) != 1:
        raise TableError("The columns must all have the same length.")
    values = []
    for column, key in zip(COLUMNS, keys):
        try:
            values.append(column.read(np.asarray(table[key])))
        except TableError as error:
            raise TableError(f"Column {{column.name!r}} holds {{error}}.") from None
    return values, lengths.pop()


def column_key(table, column):
    """Names match exactly, or else whatever their letter case and spacing."""
    found = [key for key in table.keys() if str(key).strip() == column.name]
    if not found and not column.exact_name:
        wanted = tidy(column.name).replace("_", " ")
        found = [key for key in table.keys() if tidy(key).replace("_", " ") == wanted]
    if len(found) != 1:
        raise TableError(f"The table has no column {{column.name!r}}, which the model needs.")
    return found[0]


def tidy(cell):
    bare = str(cell).strip("\\0\\u200b\\ufeff")
    return " ".join(unicodedata.normalize("NFKC", bare).casefold().split())
'''

_WORDS = '''\
def look_up(cells, meanings, other, literal=False):
    """What each cell means. 1.0 is 1, and unless codes are `literal`, so is 01."""
    found = {}
    for cell in set(map(str, cells)):
        text = tidy(cell)
        if len(text) < 16 and PLAIN.fullmatch(text):
            text = re.sub(r"\\.0+$", "", text if literal else repr(float(text)))
        found[cell] = meanings.get(text, other)
    return [found[str(cell)] for cell in cells]
'''

_PARSED = '''\
def parsed(cells, readings, hint, must_agree=False):
    """The values under the first reading that suits every cell. A reading may give None."""
    texts = {cell: tidy(cell) for cell in map(str, cells)}
    filled = {cell: text for cell, text in texts.items() if text not in GAPS}
    whole, odd = [], None
    for read in readings:
        values = {cell: read(text) for cell, text in filled.items()}
        odd = odd or next((cell for cell, value in values.items() if value is None), None)
        whole += [] if None in values.values() else [values]
        if whole and not must_agree:
            break
    if not whole or whole[0] != whole[-1]:
        odd = odd or next(cell for cell in filled if whole[0][cell] != whole[-1][cell])
        raise TableError(f"{odd[:80]!r}, which this module cannot read; write {hint}")
    return np.array([whole[0].get(str(cell), np.nan) for cell in cells], dtype=np.float64)
'''

# What may stand before the decimal mark: groups of three digits, or India's of two.
_GROUPED = {
    ".": r"[1-9](?:\d{0,2}(?:[, ']\d{3})+|\d?(?:,\d\d)+,\d{3})(?:\.\d*)?|\d+\.?\d*|\.\d+",
    ",": r"[1-9]\d{0,2}(?:[. ']\d{3})+(?:,\d*)?|\d+,?\d*|,\d+",
}
_DAY_FIRST = ["%d %m %Y", "%d %m %y"]
_WORDED_DATES = ["%Y %m %d", "%Y %b %d", "%Y %m", "%m %Y", "%b %Y", "%B %Y"]
_WORDED_DATES += [f"{s} {y}" for s in ("%d %b", "%d %B", "%b %d", "%B %d") for y in ("%Y", "%y")]

_READERS = {
    "category": '''\
def categories(cells, known, literal=False):
    """Each category as the formula spells it, "" for a gap, and " " for any other."""
    return np.array(look_up(cells, known | dict.fromkeys(GAPS, ""), " ", literal), dtype=object)
''',
    "boolean": f"""\
def booleans(cells):
    meanings = dict.fromkeys({[word for word in BOOLEANS if BOOLEANS[word]]!r}, 1.0)
    meanings |= dict.fromkeys({[word for word in BOOLEANS if not BOOLEANS[word]]!r}, 0.0)
    return np.array(look_up(cells, meanings, np.nan))
""",
    "number": rf'''DIGITS = {{
    ".": r"{_GROUPED["."]}",
    ",": r"{_GROUPED[","]}",
}}
PERCENT = re.compile(r"{PERCENT.pattern}")


def numbers(cells, marks=".,", unit=()):
    """`marks` has the column's decimal mark first. `unit` has patterns for what is beside them."""
    if cells.dtype.kind == "m":
        values = cells / np.timedelta64(1, "D")
    elif cells.dtype.kind in "biuf":
        values = cells.astype(np.float64)
    else:
        written = {{tidy(cell) for cell in cells if isinstance(cell, str)}}
        readings = [partial(number, mark=mark, unit=unit) for mark in (marks if written else ".")]
        values = parsed(cells, readings, "plain numbers")
        if not unit and any(map(PERCENT.search, written)):
            if any(abs(v) > 0 and not PERCENT.search(tidy(c)) for c, v in zip(cells, values)):
                raise TableError("both percentages and plain numbers")
    if (np.abs(values) > 1e100).any():
        raise TableError("a number that is infinite or too large")
    return values


def number(text, mark, unit):
    for part in unit:
        text = re.sub(part, "", text, count=1)
    text = re.sub("[\u2212\u2013]", "-", text.replace("\u2019", "'")).strip()
    if unit and text == "-":  # Nought, in accounts.
        return 0.0
    shift = 0 if not PERCENT.search(text) else -3 if "\u2030" in text else -2
    text = re.sub(r"(?<=\d)[.,]--?$", "", PERCENT.sub("", text, count=1))  # A price such as 12,-
    text = re.sub(r"^\((.+)\)$|^(.+)-$", r"-\1\2", text)  # A loss such as (12) or 12-
    match = re.fullmatch(rf"([+-]?) ?({{DIGITS[mark]}})(e[+-]?\d{{{{1,3}}}})?", text)
    if not match or (match[3] and (shift or re.search(f"[^0-9{{mark}}]", match[2]))):
        return None
    digits = re.sub(f"[^0-9{{mark}}]", "", match[2]).replace(",", ".")
    exact = Decimal(match[1] + digits + (match[3] or ""))
    return float(exact.scaleb(shift) if shift else exact)
''',
    "date": rf'''DAY_FIRST = {_DAY_FIRST!r}
MONTH_FIRST = {[form.replace("%d %m", "%m %d") for form in _DAY_FIRST]!r}
OTHER_DATES = {_WORDED_DATES!r}
FILLER = r"{FILLER.pattern}"
MONTH = r"{MONTH.pattern}"  # As in Mar-24.
DATE_AND_TIME = r"{DATE_AND_TIME.pattern}"
BETWEEN_FIELDS = r"{BETWEEN_FIELDS.pattern}"


def dates(cells, orders=(DAY_FIRST, MONTH_FIRST), must_agree=False):
    """Days since 1970-01-01. `orders` has the column's own order of day and month first."""
    if cells.dtype.kind == "M":
        since = cells.astype("datetime64[us]") - np.datetime64(0, "us")
        return since / np.timedelta64(1, "s") / 86400
    readings = [partial(date, order=order) for order in orders]
    return parsed(cells, readings, "dates as YYYY-MM-DD", must_agree)


def date(text, order):
    if text.startswith("0000-00-00"):  # How MySQL writes a gap.
        return np.nan
    iso = "" if text.isdigit() else text.upper().removesuffix(" UTC")
    attempts = [partial(datetime.fromisoformat, iso)]
    if match := re.fullmatch(DATE_AND_TIME, re.sub(MONTH, "1-", re.sub(FILLER, "", text))):
        day, clock, seconds, half = match.groups("")
        fields, dotted = re.split(BETWEEN_FIELDS, day), "." in day  # Nobody writes 12.31.2024.
        spelt = f"{{' '.join(fields)}} {{clock or '0:00'}}{{seconds or ':00'}}{{half}}"
        for form in [*(DAY_FIRST if dotted else order), *OTHER_DATES]:
            if len(form.split()) == len(fields) > 1 + dotted:
                form += " %I:%M:%S%p" if half else " %H:%M:%S"
                attempts.append(partial(datetime.strptime, spelt, form))
    for attempt in attempts:
        try:
            moment = attempt()
        except ValueError:
            continue
        return moment.replace(tzinfo=moment.tzinfo or timezone.utc).timestamp() / 86400
    return None
''',
    "duration": r'''AMOUNT = r"(?:(\d+(?:[.,]\d+)?) ?(?:{})\.?(?:,? and |,? ?))?"
UNITS = {"w|wks?|weeks?": 604800, "d|days?": 86400, "h|hrs?|hours?": 3600, "m|mins?|minutes?": 60}
UNITS |= {"s|secs?|seconds?": 1, "ms|msecs?|milliseconds?": 0.001}


def durations(cells, unit):
    """Lengths of time, or times of day, in units of `unit` seconds."""
    if cells.dtype.kind == "m":
        return cells / np.timedelta64(1, "s") / unit
    clocks = {text for text in map(tidy, cells) if ":" in text}
    short = {text for text in clocks if re.fullmatch(r"-?\d+:\d\d", text)}
    if short != clocks and any(map(seconds, short)):
        raise TableError(f"{min(short)!r}, which could start with hours or minutes; write H:MM:SS")
    return parsed(cells, [seconds], "durations as H:MM:SS") / unit


def seconds(text):
    sign, text = (-1, text[1:]) if re.fullmatch(r"-([^-:]+|\d+:[\d:.,]+)", text) else (1, text)
    if iso := re.fullmatch(r"p([\d.,wd]*[wd])?(?:t([\d.,hms]*[hms]))?", text):
        text = "".join(iso.groups(""))
    text = re.sub(r"^(\d+):([0-5]\d[.,]\d+)$", r"\1m\2s", text)  # A lap such as 1:23.45
    text = re.sub(r"^(\d+ ?h ?[0-5]\d)$", r"\1m", "0s" if text == "0" else text)
    if text and (parts := re.fullmatch("".join(map(AMOUNT.format, UNITS)), text)):
        amounts = (float(amount.replace(",", ".")) for amount in parts.groups("0"))
        return sign * sum(amount * unit for amount, unit in zip(amounts, UNITS.values()))
    clock = r"(\d+):([0-5]\d)(?::([0-5]\d(?:[.,]\d+)?))?(?: ?([ap])\.?m\.?)?"
    # Python writes an hour less than nothing as "-1 day, 23:00:00", and pandas with a plus.
    whole_days = r"(?:(\d+|-\d+(?= days?(?:,| \+))) ?d(?:ays?)?,? ?\+?)?"
    if not (parts := re.fullmatch(whole_days + clock, text)):
        return None
    days, hours, minutes, rest = (float(part.replace(",", ".")) for part in parts.groups("0")[:4])
    if (parts[5] and not 1 <= hours <= 12) or (parts[1] and not (parts[4] or parts[5])):
        return None
    hours = hours % 12 + 12 * (parts[5] == "p") if parts[5] else hours
    return sign * (days * 86400 + (hours * 3600 + minutes * 60 + rest))
''',
}


def reader_source(columns: Sequence[Column], members: Sequence[set[str]]) -> str:
    """Source of `COLUMNS` and `read_table(table)`, which needs IMPORTS.

    `members` has, for each column, the categories that the formula asks about.
    """
    kinds = {column.kind for column in columns}
    helpers = [_WORDS] * bool(kinds & {"category", "boolean"})
    helpers += [_PARSED] * bool(kinds - {"category", "boolean"})
    readers = [source for kind, source in _READERS.items() if kind in kinds]
    listed = "".join(
        f"    Column({column.name!r}, {_reader(column, asked)}{', True' * column.exact_name}),\n"
        for column, asked in zip(columns, members, strict=True)
    )
    return "\n\n".join([_COMMON, *helpers, *readers, f"COLUMNS = [\n{listed}]\n"])


def _reader(column: Column, members: set[str]) -> str:
    if column.kind == "category":
        known = {category_key(text, column.literal): text for text in sorted(members)}
        return f"partial(categories, known={known!r}{', literal=True' * column.literal})"
    if column.kind == "duration":
        return f"partial(durations, unit={SECONDS[column.unit]:g})"
    if column.kind == "date":
        setting = {None: "must_agree=True", False: "orders=(MONTH_FIRST, DAY_FIRST)", True: ""}
        settings = [setting[column.day_first]]
    else:
        settings = ["marks=',.'" * (column.decimal == ",")]
        settings.append(f"unit={unit_patterns(column.unit)!r}" if column.unit else "")
    if given := ", ".join(filter(None, settings)):
        return f"partial({column.kind}s, {given})"
    return f"{column.kind}s"
