"""The reader in formula.py is `predict`'s own, and needs nothing but NumPy."""

import datetime
import random
import re
import sys

import numpy as np
import pandas as pd
import pytest
from formula_helpers import exported

from symclass.formulas.export.python import _statements, bundle
from symclass.tables.dataset import Schema
from symclass.tables.errors import TableError
from symclass.tables.io import open_table
from symclass.tables.parsers import Column

NUMBER, COMMA = Column("c", "number"), Column("c", "number", decimal=",")
DATE, DURATION = Column("c", "date"), Column("c", "duration", unit="minutes")
CODES = ("North", "2.1", "7", "Straße")
# Columns as users write them. The module has to take every one.
WRITTEN = [
    (NUMBER, ["1", " -2.5 ", "+.5", "1E-3", "1,234.5", "1 234", "1'234", "12,34,567", "NA", "−3"]),
    (NUMBER, ["(12.5)", "12-", "１２", "-", None, 3, 1e-300, "5.", "- 4"]),
    (NUMBER, ["1,5", "2.000,25", "1,5e3"]),
    (NUMBER, ["95.4%", "3 %", "%5", "0", "12 percent", "(2%)", "5‰"]),
    (NUMBER, pd.to_timedelta(["36h", None])),
    (NUMBER, pd.array([1, None], dtype="Int64")),
    (COMMA, ["1.234", "1,234", "12,-", "-0,5"]),
    (COMMA, [1.234, None]),
    (COMMA, ["1.5", "2.25"]),
    (Column("c", "number", affix="$"), ["$1,200.50", "-$3", "($4.00)", "$ -", "7"]),
    (Column("c", "number", decimal=",", affix="r$…/kg"), ["R$ 1.200,50/kg", "3"]),
    (Column("c", "number", affix="%"), ["12%", "7"]),
    (Column("c", "number", affix="years"), ["1 year", "12 years"]),
    (DATE, ["2024-02-29", "2024-02-29T10:00:00.5+02:00", "2024-03-01 10:00 UTC", "2024/3/1", ""]),
    (
        DATE,
        ["3 Mar 2024", "March 3rd, 2024", "Sun, 3 Sept 2023", "03-Mar-24", "2024-03", "May 2024"],
    ),
    (DATE, ["31/12/2024 23:59", "1/2/24 3:04:05 pm", "01.02.2024", "0000-00-00"]),
    (DATE, ["12/31/2024", "1/2/2024"]),
    (DATE, ["31MAR2024:10:00:00", "2024年3月31日", "2024. 3. 31.", "Mar-24", "3 May 2024 at 1:05"]),
    (DATE._replace(day_first=False), ["1/2/2024", "01.02.2024"]),
    (DATE._replace(day_first=True), ["1/2/2024"]),
    (DATE, [datetime.date(9999, 12, 31), pd.Timestamp("2024-01-01 12:00", tz="Asia/Tokyo"), None]),
    (DATE, pd.to_datetime(["2024-01-01 12:00", None])),
    (DURATION, ["1:10:48", "2 days 01:10:48", "1:23.45", "2:30 pm", "12:00:01 AM", "-0:00:30"]),
    (DURATION, ["1:30", "26:05", "n/a"]),
    (DURATION, ["1h 10m", "70 min", "1 hour and 10 minutes", "1h10", "PT1H30M", "P2D", "-5s", "0"]),
    (DURATION, [datetime.timedelta(hours=-1), pd.Timedelta(hours=-30), datetime.time(8, 30), None]),
    (DURATION, pd.to_timedelta(["36h", None])),
    (Column("c", "boolean"), ["Yes", "n", True, 0, 1.0, None]),
    (
        Column("c", "category", categories=CODES),
        [" north", "2.10", 7.0, "007", "STRASSE", "x", "-"],
    ),
    (Column("c", "category", literal=True, categories=CODES), ["2.10", "2.1", 7.0, "007", None]),
]


MODULE = exported("\n\n".join(bundle(["read_table"])))


def by_module(column, cells):
    return MODULE["read_table"]({"C ": cells}, [MODULE["Column"](*column)], ["c"])[0][0]


def by_predict(column, cells):
    frame = pd.DataFrame({"c": pd.Series(cells, dtype=object if type(cells) is list else None)})
    return Schema((column,)).transform(open_table(frame, ["c"]))[0]["c"]


@pytest.mark.parametrize(("column", "cells"), WRITTEN)
def test_cells_as_users_write_them_are_read(column, cells):
    np.testing.assert_array_equal(by_module(column, cells), by_predict(column, cells))


@pytest.mark.parametrize("case", [c for c in WRITTEN if isinstance(c[1], list)])
def test_a_mistyped_cell_gets_predicts_value_or_predicts_refusal(case):
    def outcome(read, error, cells):
        try:
            return list(map(str, read(column, cells)))
        except error as refusal:
            return str(refusal)

    (column, cells), rng = case, random.Random(0)
    texts = [str(cell) for cell in cells]
    for _ in range(60):
        text = rng.choice(texts)
        at = rng.randrange(len(text) + 1)
        typo = text[:at] + rng.choice(["", *"019.,-+:/ e%(dh"]) + text[at + rng.randrange(3) :]
        mistyped = [typo, *rng.sample(texts, rng.randrange(2))]
        expected = outcome(by_predict, TableError, mistyped)
        assert outcome(by_module, MODULE["TableError"], mistyped) == expected


def test_the_modules_that_are_joined_share_no_name_and_need_only_numpy():
    defined = [item.source for item in _statements() if item.source.startswith(("def ", "class "))]
    names = [re.match(r"\w+ (\w+)", source)[1] for source in defined]
    assert len(set(names)) == len(names)
    libraries = {line.split()[1].partition(".")[0] for line in bundle(names)[0].splitlines()}
    assert libraries - sys.stdlib_module_names == {"numpy"}
