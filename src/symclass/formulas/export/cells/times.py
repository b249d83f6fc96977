"""Dates and durations as text, in SQL or a workbook."""

from symclass.formulas.export.cells.language import Language, Way
from symclass.formulas.export.cells.numbers import plain_value
from symclass.tables.cells import Column
from symclass.tables.cells.durations import SECONDS, UNIT_SECONDS

_CLOCKS = ["00:00", "00:00:00", *(f"00:00:00.{'0' * places}" for places in range(1, 7))]
_ZONES = ("+00:00", "+0000", "+00", "z", " utc")


def duration_value(say: Language, text: str, column: Column) -> tuple[str, str]:
    """Whether the text is a number of the column's unit, or a clock's time, and its value then."""
    unit = SECONDS[column.unit]
    words = [w for word, size in UNIT_SECONDS.items() if size == unit for w in (word, f"{word}s")]
    amount = say.stripped(text, ends=sorted({*words} - {"ms", "ss"}, key=lambda w: (-len(w), w)))
    is_plain, number = plain_value(say, amount)
    ends = [say.has(amount, "e"), say.starts(amount, "+"), say.ends(amount, ".")]
    odd = say.any(*ends, say.starts(amount, "."), say.starts(amount, "-."))
    is_plain = say.all(is_plain, say.any(say.call("same", amount, text), say.no(odd)))
    is_clock, seconds = _clock(say, text, 99)
    return say.any(is_plain, is_clock), say.first([(is_clock, f"{seconds} / {unit:g}")], number)


def _field(say: Language, text: str, start: object, count: object = 2) -> str:
    """The number at some place of a text that has digits there, or ends before it."""
    return say.call("number", say.call("join", say.literal("0"), say.part(text, start, count)))


def _padded(say: Language, text: str, place: int, separators: str) -> str:
    """With a 0 before the field at `place`, if that has one character."""
    before = say.call("join", say.part(text, 1, place - 1), say.literal("0"))
    short = say.one_of(say.part(text, place + 1, 1), separators)
    starts_field = say.one_of(say.part(text, max(place - 1, 1), 1), separators)
    filled = say.no(say.one_of(say.part(text, place, 1), separators))
    wanted = say.all(short, filled, *[starts_field] * (place > 1))
    return say.when("padded", wanted, say.call("join", before, say.part(text, place)), text)


def _clock(say: Language, text: str, last_hour: int) -> tuple[str, str]:
    """Whether the text is a time such as 9:30, 09:30:15.5 or 2:30 pm, and its seconds then."""
    half = say.step("half", say.first([(say.ends(text, "am"), 0), (say.ends(text, "pm"), 12)], -1))
    clock = _padded(say, say.stripped(text, ends=["am", "pm"]), 1, ":")
    shaped = say.step("shaped", say.one_of(say.shape(clock), _CLOCKS))
    hours, minutes, seconds = (
        say.when(name, shaped, _field(say, clock, start, count))
        for name, start, count in (("hours", 1, 2), ("minutes", 4, 2), ("seconds", 7, 9))
    )
    on_the_dial = say.any(f"{half} < 0", say.all(f"{hours} >= 1", f"{hours} <= 12"))
    bounds = f"{hours} <= {last_hour}", f"{minutes} < 60", f"{seconds} < 60"
    fits = say.step("is_time", say.all(shaped, on_the_dial, *bounds))
    hours = say.first([(f"{half} < 0", hours), (f"{hours} = 12", half)], f"{hours} + {half}")
    return fits, say.step("time", f"3600 * {hours} + 60 * {minutes} + {seconds}")


def _time_of_day(say: Language, text: str) -> tuple[str, str]:
    """Like `_clock`, for a time that may end in its offset from UTC."""
    shape = say.replaced("shape", say.shape(text), [("-", "+")])
    size = say.step("zone_size", say.first([(say.ends(shape, z), len(z)) for z in _ZONES], 0))
    zone = say.part(text, f"{say.call('length', text)} - {size} + 1")
    zone = say.replaced("zone", zone, [(":", ""), ("z", ""), (" utc", "")])
    hours, minutes = (say.step("ahead", _field(say, zone, start)) for start in (2, 4))
    ahead = f"{say.first([(say.starts(zone, '-'), -1)], 1)} * (3600 * {hours} + 60 * {minutes})"
    clock = say.step("clock", say.call("trim", say.shortened(text, size)))
    fits, seconds = _clock(say, clock, 23)
    return say.all(fits, f"{hours} < 24", f"{minutes} < 60"), f"({seconds} - {ahead})"


def date_ways(say: Language, text: str, column: Column) -> tuple[list[Way], str]:
    """The text as a date with the day first and with the month first, and whether order counts.

    A year in front, or points between the fields, leave one reading.
    """
    text = _padded(say, _padded(say, text, 1, "/-."), 4, "/-.")
    shape = say.shape(text)
    iso = say.step("iso", say.one_of(say.part(shape, 1, 10), ["0000-00-00", "0000/00/00"]))
    ordered = say.step("ordered", say.one_of(say.part(shape, 1, 8), ["00/00/00", "00-00-00"]))
    shaped = say.step("shaped", say.any(iso, ordered, say.starts(shape, "00.00.00")))
    size = say.when("size", say.any(iso, say.starts(say.part(shape, 9), "00")), "10", 8)
    is_time, seconds = _time_of_day(say, say.step("rest", say.part(text, f"{size} + 2")))
    between = say.part(text, f"{size} + 1", 1)
    # As Python reads ISO 8601, a T takes a clock of two digits, with no word beside it.
    strict = say.all(say.starts(shape, "0000-00-00t00:"), say.only("0t:.+-z", shape))
    timed = say.all(is_time, say.any(say.call("same", between, say.literal(" ")), strict))
    whole = say.step("whole", say.all(shaped, say.any(say.one_of(between, [""]), timed)))
    seconds = say.when("seconds", is_time, seconds)

    def field(name: str, in_iso: tuple[int, int], elsewhere: tuple[int, object]) -> str:
        cases = [(iso, _field(say, text, *in_iso)), (shaped, _field(say, text, *elsewhere))]
        return say.step(name, say.first(cases, 0))

    first, second = field("first", (9, 2), (1, 2)), field("second", (6, 2), (4, 2))
    year, start = field("year", (1, 4), (7, f"{size} - 6")), column.century % 100
    early = say.first([(f"{year} < {start}", 100)], 0)
    year = say.when("year", f"{size} = 8", f"{year} + {column.century - start} + {early}", year)
    swapped = (say.when("field", ordered, a, b) for a, b in ((second, first), (first, second)))
    ways = []
    for name, (day, month) in ("day", (first, second)), ("month", swapped):
        exists, days = _days(say, year, month, day)
        fits = say.step(f"fits_{name}", say.all(whole, exists))
        ways.append(Way(name, fits, say.step(name, f"({days} * 86400 + {seconds}) / 86400")))
    return ways, ordered


def _days(say: Language, year: str, month: str, day: str) -> tuple[str, str]:
    """Whether the calendar has this day, and its number from 1970-01-01."""

    def first_day(month: str) -> str:
        # A year that starts in March has its leap day last.
        early = say.first([(f"{month} < 3", 1)], 0)
        years = say.step("years", f"{year} - {early}")
        parts = [f"{years} / {n}" for n in (4, 100, 400)]
        parts.append(f"(153 * ({month} - 3 + 12 * {early}) + 2) / 5")
        leaps, centuries, cycles, months = (say.call("floor", part) for part in parts)
        return say.step("day", f"365 * {years} + {leaps} - {centuries} + {cycles} + {months}")

    start, end = first_day(month), first_day(f"({month} + 1)")
    bounds = f"{year} >= 1", f"{month} >= 1", f"{month} <= 12", f"{day} >= 1"
    return say.all(*bounds, f"{day} <= {end} - {start}"), f"({start} + {day} - 719469)"
