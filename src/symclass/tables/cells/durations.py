"""Lengths of time as people and programs write them. A time of day counts from midnight."""

import re

SECONDS = {"seconds": 1.0, "minutes": 60.0, "hours": 3600.0, "days": 86400.0}
# Hours and minutes, as a spreadsheet takes it, though a runner would mean minutes and seconds.
SHORT_CLOCK = re.compile(r"-?\d+:[0-5]\d")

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
    """Folded text as a number of `unit`, one of SECONDS, or None."""
    if ":" in text:
        seconds = _clock_seconds(text)
    else:
        unsigned = text.removeprefix("-")
        iso = _ISO.fullmatch(unsigned)
        seconds = _worded_seconds(iso[1] + (iso[2] or "") if iso else unsigned)
        seconds = -seconds if seconds and text != unsigned else seconds
    return None if seconds is None else seconds / SECONDS[unit]


def _clock_seconds(text: str) -> float | None:
    """As in 1:10:48, 2 days 01:10:48, 1:23.45 or 2:30 pm."""
    if not (match := _CLOCK.fullmatch(text)):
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
    # In Python's "-1 days +23:00:00" the sign is the days' alone; in "-1.02:00:00", the whole's.
    backward = match["sign"] == "-" or (days < 0 and not match["sign"] and "," not in text)
    return days * 86400 + (-clock if backward else clock)


def _worded_seconds(text: str) -> float | None:
    """As in 1h 10m, 70 min, or 1 hour and 10 minutes."""
    if text == "0":
        return 0.0
    text = re.sub(r"^(\d+ ?h ?[0-5]\d)$", r"\1m", text)  # 1h10
    if not text or _PART.sub("", text):
        return None
    total = 0.0
    for amount, word in _PART.findall(text):
        seconds = UNIT_SECONDS.get(word) or UNIT_SECONDS.get(word.removesuffix("s"))
        if seconds is None:
            return None
        total += float(amount.replace(",", ".")) * seconds
    return total
