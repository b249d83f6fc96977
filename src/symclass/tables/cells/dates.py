"""Dates as people write them."""

import contextlib
import math
import re
from datetime import UTC, datetime

FILLER = re.compile(
    r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*[.,]* |(?<=\d)(st|nd|rd|th)\b( of\b)?|(?<=sep)t\b"
    r"| at(?= )|[日일]|(?<=\d)\.$"
)
MONTH = re.compile(r"^(?=[a-z]{3}-\d\d$)")  # Before Mar-24, which is how spreadsheets show one.
# A zone's name, such as CET or IST, is passed over: many stand for several offsets.
DATE_AND_TIME = re.compile(
    r"(.{6,20}?)(?:(?:,? |:)(\d\d?:\d\d)(?:(:\d\d)(?:(\.\d{1,6})\d*)?)? ?([ap]m)?"
    r" ?(?:z|utc|[a-z]{2,3}t)?(?: ?([-+]\d\d)(?::?(\d\d))?)?(?: \(.+\)| [a-z]{3,4})?)?"
)
BETWEEN_FIELDS = re.compile(r"[-/., 年月년월]+|(?<=\d)(?=[a-z])|(?<=[a-z])(?=\d)")
CENTURY = 1969  # The first of the hundred years that two digits stand for, unless a column says.


def parse_date(text: str, day_first: bool = True, century: int = CENTURY) -> float | None:
    """Folded text as days since 1970-01-01 (in UTC, if it has an offset), or None."""
    if not any(map(str.isdigit, text)) or text.isdigit():
        return None
    if text.startswith("0000-00-00"):  # How MySQL writes "no date".
        return math.nan
    try:
        moment: datetime | None = datetime.fromisoformat(text.upper().removesuffix(" UTC"))
    except ValueError:
        moment = _written_date(MONTH.sub("1-", FILLER.sub("", text)), day_first, century)
    if moment is None:
        return None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() / 86400


def _written_date(text: str, day_first: bool, century: int) -> datetime | None:
    if not (match := DATE_AND_TIME.fullmatch(text)):
        return None
    day, clock, seconds, fraction, half, hours_ahead, minutes_ahead = match.groups("")
    clock = f"{clock or '0:00'}{seconds or ':00'}{fraction or '.0'}{half}"
    clock += f"{hours_ahead or '+00'}{minutes_ahead or '00'}"
    clock_form = "%I:%M:%S.%f%p%z" if half else "%H:%M:%S.%f%z"
    parts = BETWEEN_FIELDS.split(day)
    if len(parts) == 3 and len(parts[2]) == 2 and parts[2].isdecimal() and not _is_year(parts[0]):
        parts[2] = f"{century + (int(parts[2]) - century) % 100:04}"
    for form in _date_forms(parts, day_first, dotted="." in day):
        with contextlib.suppress(ValueError):
            return datetime.strptime(" ".join([*parts, clock]), f"{form} {clock_form}")
    return None


def _date_forms(parts: list[str], day_first: bool, dotted: bool) -> list[str]:
    if len(parts) == 2 and not dotted:  # A whole month counts as its first day.
        return ["%Y %m", "%m %Y", "%b %Y", "%B %Y"]
    if len(parts) != 3:
        return []
    if _is_year(parts[0]):
        return ["%Y %m %d", "%Y %b %d"]
    numeric = "%d %m" if day_first or dotted else "%m %d"  # Nobody writes 12.31.2024.
    return [f"{start} %Y" for start in (numeric, "%d %b", "%d %B", "%b %d", "%B %d")]


def _is_year(field: str) -> bool:
    return len(field) == 4 and field.isdigit()
