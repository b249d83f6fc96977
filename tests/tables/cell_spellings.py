"""The one table of the ways in which people write cells, and of what each must be read as."""

from datetime import date, timedelta
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from table_helpers import ROWS


class Spelling(NamedTuple):
    """A column's cells, which are repeated to fill `ROWS` rows, and how they must be read."""

    cells: Any
    kind: str | None = None
    values: Any = ()  # of the first rows; dates count in days from 1970-01-01
    categories: set[str] | None = None
    note: str | None = None  # the code of the first note, if there must be one
    quotes: str = ""  # what that note, or the refusal, must quote
    is_refused: bool = False
    trained_on: Any = None  # If given, `cells` are new rows for a model of these training cells.


def refused(cells, quotes, trained_on=None):
    return Spelling(cells, quotes=quotes, is_refused=True, trained_on=trained_on)


def since_1970(days):
    return [(day - date(1970, 1, 1)).days for day in pd.DatetimeIndex(days).date]


AMOUNTS = np.arange(ROWS) ** 2 + 1000.25
SECONDS = np.arange(1, ROWS + 1) * 97
DAYS = pd.date_range("2023-01-01", periods=ROWS, freq="11D")
MONTH_ENDS = pd.date_range("2001-01-31", periods=ROWS, freq="5ME")
EUROPEAN = str.maketrans(",.", ".,")
# What a spreadsheet that expects the day first makes of American dates.
HALF_CONVERTED = [day.strftime("%Y-%d-%m" if day.day <= 12 else "%m/%d/%Y") for day in DAYS]

CURRENCIES = [
    "R$ {}",
    "CHF {}",
    "USD{}",
    "₩{}",
    "US${}",
    "{} €",
    "{} zł",
    "kr. {}",
    "{}円",
    "Nfk {}",
]
PERCENTAGES = ["{}%", "{} %", "%{}", "{} percent", "{} pct", "{}％"]
# Each is a column's unit, and a cell that is in another unit.
OTHER_UNITS = [("{} m", "5 mm"), ("{} m", "1m75"), ("{} g", "2 kg"), ("${}", "€5"), ("{}%", "0.5")]
DATE_FORMATS = ["%d%b%Y", "%d%b%y:00:00:00", "%Y年%m月%d日", "%Y. %m. %d.", "%A, %B %d, %Y at 0:00"]
DURATIONS = [
    "{h}:{m:02}:{s:02}",
    "0 days {h:02}:{m:02}:{s:02}",
    "0.{h:02}:{m:02}:{s:02}",
    "{h}h {m}m {s}s",
    "{h} hours, {m} minutes and {s} seconds",
    "PT{h}H{m}M{s}S",
]


def counted(form):
    return [form.format(number) for number in range(1, ROWS)]


NUMBERS = [
    *(
        Spelling([form.format(f"{x:,.2f}".translate(marks)) for x in AMOUNTS], "number", AMOUNTS)
        for form in CURRENCIES
        for marks in ({}, EUROPEAN)
    ),
    *(
        Spelling(list(map(form.format, [95.4, 0.7, 100, 12.6])), "number", [0.954, 0.007, 1, 0.126])
        for form in PERCENTAGES
    ),
    Spelling(range(1960, 1960 + ROWS), "number", [1960]),
    Spelling(np.arange(ROWS) ** 2, "number", [0, 1, 4]),
    Spelling(["5%", "12.5%", "80%"], "number", [0.05, 0.125, 0.8]),
    Spelling(["$1,200", "$15", "$7.50"], "number", [1200, 15, 7.5]),
    Spelling(
        [" $1,200.50 ", " $-   ", "($4.00)", "-$3", "$-3", "$ 12.00-", "$1,200"],
        "number",
        [1200.5, 0, -4, -3, -3, -12, 1200],
    ),
    Spelling(["₹12,34,567.00", "₹950", "₹1,000.50"], "number", [1234567, 950, 1000.5]),
    Spelling(["CHF 1’250.-", "CHF 990.50", "CHF 712.-"], "number", [1250, 990.5, 712]),
    Spelling(
        ["$12k", "$500", "$1.2M", "$1,500k", "-$3bn"], "number", [12e3, 500, 1.2e6, 1.5e6, -3e9]
    ),
    Spelling(["12k €", "500 €", "3 million €"], "number", [12e3, 500, 3e6]),
    Spelling(["5 mg", "7 MG", "9 mg"], "number", [5, 7, 9]),
    Spelling(["1 year"] * 5 + ["2 years", "10 years"], "number", [1] * 5 + [2, 10]),
    Spelling(["1.234", "567"], "number", [1.234, 567]),
    Spelling(["1,234", "567"], "number", [1234, 567], note="decimal_mark", quotes="'1,234'"),
    Spelling(["12.500", "567", "1.234"], note="decimal_mark", quotes="'12.500'"),
    Spelling([" 1,200.50 ", " -   ", " 3.25 "], "number", [1200.5, np.nan], note="dash"),
    Spelling([*counted("{} kg")[:8], "45"], note="number_without_unit", quotes="'45'"),
    Spelling(["2.1", "2.10", "2.2"], note="equal_numbers", quotes="2.1 and 2.10"),
    Spelling(["<1", "2", "3"], "category", note="numbers_and_text", quotes="'<1'"),
    *(refused([*counted(form), odd], f"'{odd}' in row 60") for form, odd in OTHER_UNITS),
    refused([*counted("{}k")[:8], "450"], "'450' in row 9, among numbers in 'k'"),
    refused(["5 mW", "7 mW", "9 mW", "2 MW"], "'2 MW' in row 4, among numbers in 'mW'"),
    refused([*counted("{} kg"), "about 7 kg"], "'about 7 kg'"),
]

TIMES = [
    *(Spelling(DAYS.strftime(form), "date", since_1970(DAYS)) for form in DATE_FORMATS),
    Spelling(["Mar-24", "Dec-23"], "date", since_1970(["2024-03-01", "2023-12-01"])),
    Spelling(MONTH_ENDS.strftime("%d/%m/%y"), "date", since_1970(MONTH_ENDS)),
    Spelling(pd.date_range("2024", periods=3, tz="Asia/Tokyo"), "date", [19723 - 9 / 24]),
    Spelling(["13/02/55", "13/02/20"], note="century", quotes="2055"),
    Spelling(HALF_CONVERTED, note="swapped_dates"),
    refused(DAYS.strftime("%y-%m-%d"), "'23-01-01', which may start with the year"),
    refused(["13/02/55", "13/02/85"], "'13/02/55', whose century is not given"),
    *(
        Spelling(
            [form.format(h=n // 3600, m=n // 60 % 60, s=n % 60) for n in SECONDS],
            "duration",
            SECONDS / 60,
        )
        for form in DURATIONS
    ),
    Spelling(pd.to_timedelta(SECONDS, "s"), "duration", SECONDS / 60),
    Spelling(pd.to_timedelta([1, 2, 5], "D"), "duration", [1, 2, 5]),
    Spelling(["45m", "1h 10m", "2h"], "duration", [45, 70, 120]),
    Spelling(["300 min", "450 min", "5 min"], "duration", [300, 450, 5]),
    Spelling(["1h30", *counted("{}h")[1:]], "duration", [1.5, 2, 3]),
    Spelling(["12:30", "45:10"], note="short_clock", quotes="'12:30'"),
    refused(["3w", "2d", "6m", "5d"], "'6m' in row 3, where m could be minutes or months"),
    refused(["1:30", "1:30:00", "2:00:00"], "'1:30' in row 1, which could start with hours or"),
]

MERGED, DISTINCT = "merged_spellings", "distinct_spellings"
CATEGORIES = [
    Spelling(["Yes", "no", ""], "boolean", [1, 0, np.nan]),
    Spelling(["M", "F"], "category"),
    Spelling(["0", "1", "2", "3", "4", "5+"], "category", note="numbers_and_text"),
    Spelling(["1_1", "1_2", "2_1"], "category"),
    Spelling(["02220", "10115", "00501"], categories={"10115", "02220", "00501"}),
    Spelling(["AA"] * 9 + ["Aa"], categories={"AA", "Aa"}, note=DISTINCT),
    Spelling(["mW", "MW", "kW"], categories={"kW", "MW", "mW"}, note=DISTINCT),
    Spelling(
        ["AaBb", "aabb", "AABB", "unknown"],
        categories={"AABB", "AaBb", "aabb", "unknown"},
        note=DISTINCT,
    ),
    Spelling(["north"] * 3 + ["North", "south"], categories={"north", "south"}, note=MERGED),
    Spelling(["M", "M", "m", "F", "F", "f"], categories={"F", "M"}, note=MERGED),
    Spelling(
        ["ok", "ok", "OK", "Ok", "fail", "fail", "FAIL"], categories={"fail", "ok"}, note=MERGED
    ),
    Spelling(["CA"] * 28 + ["ca"] + ["NY"] * 31, categories={"CA", "NY"}, note=MERGED),
    *(Spelling(["None", blank, "mild"], categories={"mild", "None"}) for blank in ("", None, "NA")),
    Spelling(["NA", "mild", "severe"], categories={"mild", "severe"}),
]

PLAIN = [10.5, 62.5]
NEW_ROWS = [
    Spelling(["$12k"], values=[12_000], trained_on=[100, 20_000]),
    refused(["12k"], "'12k' in row 1", trained_on=[100, 20_000]),
    *(
        refused([form.format(1), odd], f"'{odd}' in row 2", counted(form))
        for form, odd in OTHER_UNITS
    ),
    Spelling(["$12.50"], values=[12.5], trained_on=PLAIN),
    Spelling(["62.5%"], values=[0.625], trained_on=[0.1, 0.9]),
    Spelling(["62.5%"], values=[0.625], note="new_percentages", trained_on=PLAIN),
    Spelling(
        ["62.5"], values=[62.5], note="out_of_range", quotes="6250%", trained_on=["10.5%", "62.5%"]
    ),
    Spelling(["12 lb"], values=[12], note="new_unit", quotes="'lb'", trained_on=PLAIN),
    Spelling([timedelta(days=12)], values=[12], note="duration_as_number", trained_on=PLAIN),
    Spelling(["-"], values=[np.nan], note="dash", trained_on=PLAIN),
    Spelling(
        [timedelta(hours=1)],
        values=[60],
        note="out_of_range",
        trained_on=["3 min", "4 min", "5 min"],
    ),
    Spelling(["Y", "n", "TRUE", "0", "1.0"], values=[1, 0, 1, 0, 1], trained_on=["yes", "no"]),
    Spelling([7], values=["007"], trained_on=["007", "A"]),
]

SPELLINGS = NUMBERS + TIMES + CATEGORIES + NEW_ROWS
