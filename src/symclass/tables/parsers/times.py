"""Parse dates and durations as people and programs write them.

A time of day without a date is a duration since midnight.
"""

import contextlib
import math
import re
from datetime import UTC, datetime
from functools import lru_cache

# Parts of a date that carry no information, such as the weekday or the "rd" of "3rd".
FILLER = re.compile(
    r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*[.,]* |(?<=\d)(st|nd|rd|th)\b( of\b)?|(?<=sep)t\b"
    r"| at(?= )|[日일]|(?<=\d)\.$"
)
# The start of "Mar-24", which is how spreadsheets show a month.
MONTH = re.compile(r"^(?=[a-z]{3}-\d\d$)")
# A zone's name, such as CET or IST, is ignored, because many names stand for several offsets.
DATE_AND_TIME = re.compile(
    r"(.{6,20}?)(?:(?:,? |:)(\d\d?:\d\d)(?:(:\d\d)(?:(\.\d{1,6})\d*)?)? ?([ap]m)?"
    r" ?(?:z|utc|[a-z]{2,3}t)?(?: ?([-+]\d\d)(?::?(\d\d))?)?(?: \(.+\)| [a-z]{3,4})?)?"
)
BETWEEN_FIELDS = re.compile(r"[-/., 年月년월]+|(?<=\d)(?=[a-z])|(?<=[a-z])(?=\d)")
CENTURY = 1969  # By default, a two-digit year lies in the hundred years that start here.


@lru_cache(maxsize=1 << 15)  # The batches of a large file repeat their dates.
def parse_date(text: str, day_first: bool = True, century: int = CENTURY) -> float | None:
    """Return the date in folded text as days since 1970-01-01, or None if it is no date.

    A time with an offset is converted to UTC. `day_first` settles dates such as 1/2/2024, and a
    two-digit year lies in the hundred years that start with `century`.
    """
    if not any(map(str.isdigit, text)):
        return None
    if re.fullmatch(r"\d{8}\.0", text):  # A missing value has turned 20240331 into a float.
        text = text.removesuffix(".0")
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
    match = DATE_AND_TIME.fullmatch(text)
    if not match:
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
    """Return the `strptime` formats that a date with these fields may have."""
    if len(parts) == 2 and not dotted:  # A whole month counts as its first day.
        return ["%Y %m", "%m %Y", "%b %Y", "%B %Y"]
    if len(parts) != 3:
        return []
    if _is_year(parts[0]):
        return ["%Y %m %d", "%Y %b %d"]
    numeric = "%d %m" if day_first or dotted else "%m %d"  # Dots imply day first.
    return [f"{start} %Y" for start in (numeric, "%d %b", "%d %B", "%b %d", "%B %d")]


def _is_year(field: str) -> bool:
    return len(field) == 4 and field.isdigit()


SECONDS = {"seconds": 1.0, "minutes": 60.0, "hours": 3600.0, "days": 86400.0}
# 12:30 is read as hours and minutes, as spreadsheets do, though it may be minutes and seconds.
SHORT_CLOCK = re.compile(r"-?\d+:[0-5]\d")
LONE_M = re.compile(r"(?!p).*\d ?m\.?")  # The m may stand for minutes or for months.
CLOCK_UNIT = re.compile(r"\d ?[hs:]")
CALENDAR_UNIT = re.compile(r"\d ?[dw]")

UNIT_SECONDS = {
    word: seconds
    for words, seconds in [
        ("ms msec millisecond", 0.001),
        ("s sec second", 1),
        ("m min minute", 60),
        ("h hr hour", 3600),
        ("d day", 86400),
        ("w wk week", 604800),
    ]
    for word in words.split()
}
_PART = re.compile(r"(\d+(?:[.,]\d+)?) ?([a-z]+)\.?(?:,? and |,? ?)")
_CLOCK = re.compile(
    r"(?:(?P<days>-?\d+)(?: ?d(?:ays?)?,? ?| |\.(?=\d+:\d\d:)))?(?P<sign>[-+]?)"
    r"(?:(?P<hours>\d+):(?=\d\d(?::|$| ?[ap])))?(?P<minutes>\d+)"
    r"(?::(?P<seconds>[0-5]\d(?:[.,]\d+)?))?(?: ?(?P<half>[ap])\.?m\.?)?"
)
_ISO = re.compile(r"p((?:[\d.,]+[wd])*)(?:t((?:[\d.,]+[hms])+))?")


def parse_duration(text: str, unit: str = "seconds") -> float | None:
    """Return the duration in folded text as a number of `unit`, or None if it is no duration.

    `unit` is a key of SECONDS.
    """
    if ":" in text:
        seconds = _clock_seconds(text)
    else:
        unsigned = text.removeprefix("-")
        iso = _ISO.fullmatch(unsigned)
        seconds = _worded_seconds(iso[1] + (iso[2] or "") if iso else unsigned)
        seconds = -seconds if seconds and text != unsigned else seconds
    return None if seconds is None else seconds / SECONDS[unit]


def _clock_seconds(text: str) -> float | None:
    """Parse a duration such as 1:10:48, 2 days 01:10:48, 1:23.45 or 2:30 pm."""
    match = _CLOCK.fullmatch(text)
    if not match:
        return None
    days, hours, minutes, seconds = (
        float((match[part] or "0").replace(",", "."))
        for part in ("days", "hours", "minutes", "seconds")
    )
    if (match["hours"] and minutes >= 60) or (match["half"] and not 1 <= hours <= 12):
        return None
    if match["half"]:
        hours = hours % 12 + 12 * (match["half"] == "p")
    clock = hours * 3600 + minutes * 60 + seconds
    # In "-1 days +23:00:00" only the days are negative. In "-1.02:00:00" the clock is too.
    backward = match["sign"] == "-" or (days < 0 and not match["sign"] and "," not in text)
    return days * 86400 + (-clock if backward else clock)


def _worded_seconds(text: str) -> float | None:
    """Parse a duration such as 1h 10m, 70 min, or 1 hour and 10 minutes."""
    if text == "0":
        return 0.0
    text = re.sub(r"^(\d+ ?h ?[0-5]\d)$", r"\1m", text)  # 1h10 means 1h10m.
    if not text or _PART.sub("", text):
        return None
    total = 0.0
    for amount, word in _PART.findall(text):
        seconds = UNIT_SECONDS.get(word) or UNIT_SECONDS.get(word.removesuffix("s"))
        if seconds is None:
            return None
        total += float(amount.replace(",", ".")) * seconds
    return total
