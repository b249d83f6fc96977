"""What is inferred about a column: its role, its categories and its missing-value codes."""

import numpy as np
import pandas as pd
import pytest
from table_helpers import ROWS, around, left_out, load

from symclass.errors import TableError
from symclass.tables.dataset import Schema
from symclass.tables.io import open_table
from symclass.tables.loading import load_table
from symclass.tables.parsers.reader import find_columns


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("x", range(1, ROWS + 1)),
        ("x", [f"P-{n}" for n in range(ROWS)]),
        ("PatientID", np.arange(ROWS - 5) ** 2),
        ("record no.", np.arange(ROWS) ** 2),
    ],
)
def test_identifiers_are_left_out_with_a_note_unless_kept(name, cells):
    table = load(cells, name)
    assert left_out(table) == [name]
    assert (table.notes[0].code, table.notes[0].column) == ("identifier", name)
    assert not left_out(load(cells, name, keep=[name]))


def test_numbers_never_become_categories_silently():
    with pytest.raises(TableError, match=r"'l' in row 60.*`categorical`"):
        load(["0", "1"] * 29 + ["0", "l"])
    assert load(["0", "1"] * 29 + ["0", "l"], categorical=["X"]).columns[0].kind == "category"


@pytest.mark.parametrize("form", ["{}. {}", "{} {}", "{}-{}", "{} = {}"])
def test_numbered_answers_are_categories_though_one_is_nearly_all(form):
    answers = [form.format(*pair) for pair in enumerate(["White", "Black", "Asian"], start=1)]
    [column, _] = load(answers[:1] * 140 + answers[1:] * 5, rows=150).columns
    assert (column.kind, column.categories) == ("category", tuple(answers))


def test_a_new_file_settles_its_own_decimal_mark(tmp_path):
    columns = load(["1,5", "2,25"]).columns[:1]
    for text in ["x;other\n1,234;a\n", "x,other\n1.234,a\n"]:
        (tmp_path / "new.csv").write_text(text)
        assert Schema(columns).transform(open_table(tmp_path / "new.csv", ["x"]))[0]["x"] == [1.234]


def test_medians_and_categories_come_from_training_rows_only():
    frame = pd.DataFrame(
        {
            "x": [1, 2, 3, None, *[100] * 16],
            "c": ["a", "b", "b", "a", *["new"] * 6, *"ab" * 5],
            "y": [0, 1] * 10,
        }
    )
    table = load_table(frame, "y")
    features = table.features(np.arange(4))
    assert table.encoded(features, [2, 3, 4]).tolist() == [[3, 1], [2, 0], [100, 0.5]]


def test_none_is_named_where_it_may_be_an_answer():
    assert load(["None", "mild", "severe"]).columns[0].missing == ("None",)


def test_ignore_takes_lists_and_names_with_commas():
    frame = pd.DataFrame({name: [1, 2] * 5 for name in ["a", "b", "distance, km", "c", "y"]})
    table = load_table(frame, "y", ignore=["A, b", "distance, km"])
    assert [column.name for column in table.columns] == ["c"]


def test_names_that_differ_only_in_case_never_stand_in_for_each_other():
    frame = pd.DataFrame({name: [1, 2] * 5 for name in ["N", "n", "age_years", "y"]})
    columns = load_table(frame, "y").columns
    assert find_columns(["n", " Age Years", "N"], columns) == ["N", "n", " Age Years"]
    with pytest.raises(TableError, match="no column 'N'"):
        find_columns(["n"], columns[:1])


def test_a_declared_level_is_never_a_missing_value():
    frame = around(["NA", "EU", "null"]).astype({"x": "category"})
    assert load_table(frame, "y").columns[0].categories == ("EU", "NA", "null")


@pytest.mark.parametrize(
    ("cells", "codes"),
    [
        ([*range(18, 100)], []),
        ([*range(18, 70), 999], [999]),
        ([0, 1, 2, 3, 98, 99], [98, 99]),
        ([0, 500, 90_000, -9], [-9]),
        ([-20, 0, 35, -9], []),
        (["$5", "$12", "$40", "$999"], []),
    ],
)
def test_a_customary_code_apart_from_the_other_values_is_suspected_and_kept(cells, codes):
    table = load(cells, rows=5 * len(cells) + 20)
    assert table.columns[0].codes == tuple(codes)
    assert not np.isnan(table.values["x"]).any()


def test_a_long_code_is_the_same_category_as_a_float():
    barcodes = ["12345678901234", "123456789012345"]
    table = load([*map(float, barcodes), np.nan], categorical=["x"], independent=True)
    assert table.values["x"][:3].tolist() == [*barcodes, ""]


def test_long_integers_are_codes_whatever_their_signs_and_widths():
    hashes = ["-8123456789012345678", "18123456789012345678", "812345678901234567"]
    assert load(hashes, independent=True).values["x"][:3].tolist() == hashes
