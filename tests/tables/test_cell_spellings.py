"""Each way of writing a cell gives its value, a note on an ambiguity, or a refusal."""

import re
from datetime import date, datetime, timedelta
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from cell_spellings import DAYS, DURATIONS, SECONDS, SPELLINGS, as_frame, since_1970
from hypothesis import given
from hypothesis import strategies as st
from table_helpers import around, codes, load, new_rows

from symclass.errors import TableError
from symclass.formulas.export.text import symbol
from symclass.tables.dataset import Schema
from symclass.tables.display import shown
from symclass.tables.io import open_table
from symclass.tables.loading import load_table
from symclass.tables.parsers import Column, read_column
from symclass.tables.parsers.numbers import parse_number
from symclass.tables.parsers.text import fold
from symclass.tables.parsers.times import parse_date, parse_duration
from symclass.tables.reading import plain_values


def read(case):
    if case.column:
        values, notes = Schema((case.column,)).transform(open_table(as_frame(case.cells), ["x"]))
        return SimpleNamespace(values=values, notes=notes, columns=[case.column])
    if case.trained_on is None:
        return load(case.cells)
    return new_rows(load(case.trained_on), {"x": case.cells})


@pytest.mark.parametrize("case", SPELLINGS, ids=lambda case: str(case.cells[0]))
def test_a_spelling_is_read_as_the_table_of_cases_says(case):
    if case.is_refused:
        with pytest.raises(TableError, match=re.escape(case.quotes)):
            read(case)
        return
    table = read(case)
    values = table.values["x"][: len(case.values)]
    if case.kind in ("duration", "date"):  # The seconds have been divided by a unit.
        np.testing.assert_allclose(values, case.values, rtol=1e-14)
    else:
        np.testing.assert_array_equal(values, case.values)
    if case.kind:
        assert table.columns[0][:2] == ("x", case.kind)
    if case.categories:
        assert set(table.columns[0].categories) == case.categories
    if case.note:
        assert (codes(table)[0], case.quotes in table.notes[0]) == (case.note, True)
    else:
        assert table.notes == []


def test_a_percentage_is_shown_as_one():
    assert shown(load(["95.4%", "0.7%"]).columns[0], 0.954) == "95.4%"


@pytest.mark.parametrize("form", DURATIONS)
def test_a_duration_is_the_same_column_from_text_and_from_a_frame(form):
    column = load([form.format(h=n // 3600, m=n // 60 % 60, s=n % 60) for n in SECONDS]).columns[0]
    assert column == load(pd.to_timedelta(SECONDS, "s")).columns[0]
    assert symbol(column) == "minutes(x)"


def test_a_duration_keeps_the_unit_it_is_written_in():
    assert load(["300 min", "450 min", "5 min"]).columns[0].unit == "minutes"


def assert_arrow_agrees_with_the_parsers(texts, column):
    at_once = plain_values(pd.Series(texts, dtype="string[pyarrow]"), column)
    assert at_once is not None
    np.testing.assert_array_equal(at_once, read_column(np.array(texts, dtype=object), column))


@pytest.mark.parametrize("decimal", ".,")
@given(st.lists(st.floats(-1e100, 1e100).map(repr) | st.sampled_from(["", "NA", "+5", "1E3", "?"])))
def test_numbers_read_at_once_are_as_read_cell_by_cell(decimal, texts):
    texts = [text.replace(".", decimal) for text in texts]
    assert_arrow_agrees_with_the_parsers(texts, Column("x", "number", decimal=decimal))


MOMENTS = st.datetimes(datetime(1700, 1, 1), datetime(2250, 1, 1)) | st.dates()


@given(st.lists(MOMENTS.map(str) | MOMENTS.map(lambda moment: moment.isoformat()) | st.just("NA")))
def test_dates_read_at_once_are_as_read_cell_by_cell(texts):
    assert_arrow_agrees_with_the_parsers(texts, Column("x", "date"))


@given(st.floats(-1e12, 1e12))
def test_numbers_survive_either_convention(number):
    grouped = f"{number:,.4f}"
    assert parse_number(repr(number)) == number
    assert parse_number(grouped) == float(f"{number:.4f}")
    assert parse_number(grouped.translate(str.maketrans(",.", ".,")), ",") == float(f"{number:.4f}")


@given(st.dates(date(1900, 1, 1), date(2200, 1, 1)))
def test_dates_survive_their_usual_spellings(day):
    expected = (day - date(1970, 1, 1)).days
    for form in ["%Y-%m-%d", "%d/%m/%Y", "%d-%b-%Y", "%B %d, %Y"]:
        assert parse_date(fold(day.strftime(form))) == expected
    assert parse_date(fold(day.strftime("%m/%d/%Y 6:00 PM")), day_first=False) == expected + 0.75
    assert parse_date(fold(day.strftime("%Y-%m-%dT14:00+02:00"))) == expected + 0.5


@given(st.timedeltas(timedelta(-400), timedelta(400)))
def test_durations_survive_pythons_and_pandas_spellings(length):
    for text in (str(length), str(pd.Timedelta(length))):
        assert parse_duration(text) == pytest.approx(length.total_seconds(), abs=1e-6)


@pytest.mark.parametrize("text", ["0001-01-01", "1600-02-29", "9999-12-31"])
@pytest.mark.parametrize("time", ["", " 23:59:59.999999"])
def test_either_end_of_the_calendar(text, time):
    day = date.fromisoformat(text)
    table = load([text + time, *DAYS.strftime("%Y-%m-%d")])
    assert table.values["x"][0] == pytest.approx((day - date(1970, 1, 1)).days + bool(time))
    assert time or shown(table.columns[0], table.values["x"][0]) == text
    assert (table.notes[0].code, table.notes[0].column) == ("outlier", "x")


def test_one_column_of_dates_settles_the_order_in_another():
    frame = around(["01/02/2024", "03/04/2024"]).assign(until=DAYS.strftime("%m/%d/%Y"))
    table = load_table(frame, "y")
    assert table.values["x"][:2].tolist() == since_1970(["2024-01-02", "2024-03-04"])
    rows = new_rows(table, {"x": ["01/02/2024"], "until": ["13/02/2024"]}, ["x", "until"])
    assert rows.values["x"].tolist() == since_1970(["2024-02-01"])


def test_codes_that_are_equal_as_numbers_stay_apart():
    codes = ["2.1", "2.10", "7", "007"]
    table = load(codes, categorical=["x"])
    assert new_rows(table, {"x": codes[::-1]}).values["x"].tolist() == codes[::-1]
