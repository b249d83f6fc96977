"""The one table of the ways in which people write cells, and of what each must be read as."""

from datetime import date, time, timedelta
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from table_helpers import ROWS

from symclass.tables.parsers import Column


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
    column: Column | None = None  # If given, `cells` are new rows for a model that has this column.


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
    Spelling(["1,5", 1.234, "2,25", "3,5"], "number", [1.5, 1.234, 2.25, 3.5]),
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

NUMBER, COMMA = Column("x", "number"), Column("x", "number", decimal=",")
DATE, DURATION = Column("x", "date"), Column("x", "duration", unit="minutes")
CODES = Column("x", "category", categories=("North", "2.1", "7", "Straße"))


def read_as(column, *pairs, note=None):
    """Return the case of new rows for a `column`, given each cell and its value."""
    cells, values = map(list, zip(*pairs, strict=True))
    if column.kind == "date":
        moments = [np.datetime64(value or "NaT", "us") for value in values]
        values = (np.array(moments) - np.datetime64(0, "us")) / np.timedelta64(1, "D")
    return Spelling(cells, column.kind, values, note=note, column=column)


KNOWN_COLUMNS = [
    read_as(NUMBER, ("1", 1), (" -2.5 ", -2.5), ("+.5", 0.5), ("1E-3", 0.001), ("−3", -3)),
    read_as(NUMBER, ("1,234.5", 1234.5), ("1 234", 1234), ("1'234", 1234), ("12,34,567", 1234567)),
    read_as(NUMBER, ("(12.5)", -12.5), ("12-", -12), ("- 4", -4), ("１２", 12), ("5.", 5)),
    read_as(NUMBER, ("NA", np.nan), ("-", np.nan), (None, np.nan), (3, 3), (1e-300, 1e-300)),
    read_as(NUMBER, ("1,5", 1.5), ("2.000,25", 2000.25), ("1,5e3", 1500)),
    read_as(NUMBER, ("95.4%", 0.954), ("3 %", 0.03), ("%5", 0.05), ("0", 0)),
    read_as(NUMBER, ("12 percent", 0.12), ("(2%)", -0.02), ("5‰", 0.005)),
    Spelling(pd.to_timedelta(["36h", None]), values=[1.5, np.nan], column=NUMBER),
    Spelling(pd.array([1, None], dtype="Int64"), values=[1, np.nan], column=NUMBER),
    read_as(COMMA, ("12,-", 12), ("-0,5", -0.5)),
    read_as(COMMA, ("1.234", 1234), ("1,234", 1.234), note="decimal_mark"),
    read_as(COMMA, (1.234, 1.234), (None, np.nan)),
    read_as(COMMA, (1.234, 1.234), ("n/a", np.nan)),
    read_as(COMMA, (1.234, 1.234), (Decimal("2.125"), 2.125), ("5,5", 5.5), ("1.234", 1234)),
    read_as(COMMA, ("1.5", 1.5), ("2.25", 2.25)),
    read_as(
        NUMBER._replace(affix="$"),
        ("$1,200.50", 1200.5),
        ("-$3", -3),
        ("($4.00)", -4),
        ("$ -", 0),
        ("7", 7),
    ),
    read_as(
        COMMA._replace(affix="r$…/kg"),
        ("R$ 1.200,50/kg", 1200.5),
        ("3", 3),
        note="number_without_unit",
    ),
    read_as(NUMBER._replace(affix="%"), ("12%", 12), ("7", 7)),
    read_as(NUMBER._replace(affix="years"), ("1 year", 1), ("12 years", 12)),
    read_as(
        DATE,
        ("2024-02-29", "2024-02-29"),
        ("2024-02-29T10:00:00.5+02:00", "2024-02-29T08:00:00.5"),
        ("2024-03-01 10:00 UTC", "2024-03-01T10:00"),
        ("2024/3/1", "2024-03-01"),
        ("", None),
    ),
    read_as(
        DATE,
        ("3 Mar 2024", "2024-03-03"),
        ("March 3rd, 2024", "2024-03-03"),
        ("Sun, 3 Sept 2023", "2023-09-03"),
        ("03-Mar-24", "2024-03-03"),
        ("2024-03", "2024-03-01"),
        ("May 2024", "2024-05-01"),
    ),
    read_as(
        DATE,
        ("31/12/2024 23:59", "2024-12-31T23:59"),
        ("1/2/24 3:04:05 pm", "2024-02-01T15:04:05"),
        ("01.02.2024", "2024-02-01"),
        ("0000-00-00", None),
    ),
    read_as(DATE, ("12/31/2024", "2024-12-31"), ("1/2/2024", "2024-01-02")),
    read_as(
        DATE,
        ("31MAR2024:10:00:00", "2024-03-31T10:00"),
        ("2024年3月31日", "2024-03-31"),
        ("2024. 3. 31.", "2024-03-31"),
        ("Mar-24", "2024-03-01"),
        ("3 May 2024 at 1:05", "2024-05-03T01:05"),
    ),
    read_as(
        DATE._replace(day_first=False), ("1/2/2024", "2024-01-02"), ("01.02.2024", "2024-02-01")
    ),
    read_as(DATE._replace(day_first=True), ("1/2/2024", "2024-02-01")),
    read_as(
        DATE,
        (date(9999, 12, 31), "9999-12-31"),
        (pd.Timestamp("2024-01-01 12:00", tz="Asia/Tokyo"), "2024-01-01T03:00"),
        (None, None),
    ),
    Spelling(pd.to_datetime(["2024-01-01 12:00", None]), values=[19723.5, np.nan], column=DATE),
    read_as(DURATION, ("1:10:48", 70.8), ("2 days 01:10:48", 2950.8), ("1:23.45", 83.45 / 60)),
    read_as(DURATION, ("2:30 pm", 870), ("12:00:01 AM", 1 / 60), ("-0:00:30", -0.5)),
    read_as(DURATION, ("1:30", 90), ("26:05", 1565), ("n/a", np.nan)),
    read_as(DURATION, ("1h 10m", 70), ("70 min", 70), ("1 hour and 10 minutes", 70), ("1h10", 70)),
    read_as(DURATION, ("PT1H30M", 90), ("P2D", 2880), ("-5s", -5 / 60), ("0", 0)),
    read_as(
        DURATION,
        (timedelta(hours=-1), -60),
        (pd.Timedelta(hours=-30), -1800),
        (time(8, 30), 510),
        (None, np.nan),
    ),
    Spelling(pd.to_timedelta(["36h", None]), values=[2160, np.nan], column=DURATION),
    read_as(
        Column("x", "boolean"), ("Yes", 1), ("n", 0), (True, 1), (0, 0), (1.0, 1), (None, np.nan)
    ),
    read_as(CODES, (" north", "North"), ("STRASSE", "Straße"), ("x", "x"), ("-", "")),
    read_as(CODES, ("2.10", "2.1"), (7.0, "7"), ("007", "7")),
    read_as(
        CODES._replace(literal=True),
        ("2.10", "2.10"),
        ("2.1", "2.1"),
        (7.0, "7"),
        ("007", "007"),
        (None, ""),
    ),
]

SPELLINGS = NUMBERS + TIMES + CATEGORIES + NEW_ROWS + KNOWN_COLUMNS


def as_frame(cells):
    """Return a table whose column x has these cells. A list's cells keep their own types."""
    return pd.DataFrame({"x": pd.Series(cells, dtype=object if type(cells) is list else None)})
