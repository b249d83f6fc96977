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
DATE_AND_TIME = re.compile(
    r"(.{6,20}?)(?:(?:,? |:)(\d\d?:\d\d)(:\d\d)?(?:\.\d+)? ?([ap]m)?(?: utc| gmt)?)?"
)
BETWEEN_FIELDS = re.compile(r"[-/., 年月년월]+|(?<=\d)(?=[a-z])|(?<=[a-z])(?=\d)")


def parse_date(text: str, day_first: bool = True) -> float | None:
    """Folded text as days since 1970-01-01 (in UTC, if it names a zone), or None."""
    if not any(map(str.isdigit, text)) or text.isdigit():
        return None
    if text.startswith("0000-00-00"):  # How MySQL writes "no date".
        return math.nan
    try:
        moment: datetime | None = datetime.fromisoformat(text.upper().removesuffix(" UTC"))
    except ValueError:
        moment = _written_date(MONTH.sub("1-", FILLER.sub("", text)), day_first)
    if moment is None:
        return None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() / 86400


def _written_date(text: str, day_first: bool) -> datetime | None:
    if not (match := DATE_AND_TIME.fullmatch(text)):
        return None
    clock = f"{match[2] or '0:00'}{match[3] or ':00'}{match[4] or ''}"
    clock_form = "%I:%M:%S%p" if match[4] else "%H:%M:%S"
    parts = BETWEEN_FIELDS.split(match[1])
    for form in _date_forms(parts, day_first, dotted="." in match[1]):
        with contextlib.suppress(ValueError):
            return datetime.strptime(" ".join([*parts, clock]), f"{form} {clock_form}")
    return None


def _date_forms(parts: list[str], day_first: bool, dotted: bool) -> list[str]:
    if len(parts) == 2 and not dotted:  # A whole month counts as its first day.
        return ["%Y %m", "%m %Y", "%b %Y", "%B %Y"]
    if len(parts) != 3:
        return []
    if len(parts[0]) == 4 and parts[0].isdigit():
        return ["%Y %m %d", "%Y %b %d"]
    numeric = "%d %m" if day_first or dotted else "%m %d"  # Nobody writes 12.31.2024.
    year = "%Y" if len(parts[2]) == 4 else "%y"
    return [f"{start} {year}" for start in (numeric, "%d %b", "%d %B", "%b %d", "%B %d")]
