"""A table as people really save it gives the clean file's result, or a message with the cause."""

import gzip

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from table_helpers import assert_note, codes, left_out

from symclass.errors import TableError
from symclass.tables.io import open_table
from symclass.tables.io import typed as table_limits
from symclass.tables.loading import load_table

ROWS = 24
FRAME = pd.DataFrame(
    {
        "dose": np.r_[np.nan, np.arange(1, ROWS) * 120.25 - 500],
        "id": np.arange(ROWS) * 7 + 100,
        "seen": pd.date_range("2024-01-05", periods=ROWS, freq="2D"),
        "ward": ["east", "north", None, "south, annex"] * (ROWS // 4),
        "smoker": [True, False, False] * (ROWS // 3),
        "outcome": ["ill", "well"] * (ROWS // 2),
    }
)
CLEAN = FRAME.to_csv(index=False)
HEADER = CLEAN.splitlines()[0]


@pytest.fixture
def write(tmp_path):
    def write(contents, name="table.csv"):
        (tmp_path / name).write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return tmp_path / name

    return write


def assert_clean(table):
    """Compare with the matrix worked out by hand from FRAME."""
    expected = {
        "dose": FRAME.dose.fillna(12 * 120.25 - 500),
        "days(seen)": 19727 + 2 * np.arange(ROWS),
        **{f'[ward = "{ward}"]': FRAME.ward == ward for ward in ["east", "north", "south, annex"]},
        "[ward is missing]": FRAME.ward.isna(),
        '[smoker = "True"]': FRAME.smoker,
    }
    features = table.features()
    np.testing.assert_array_equal(table.encoded(features), pd.DataFrame(expected).to_numpy(float))
    assert (table.classes, table.y.tolist()) == (["ill", "well"], [0, 1] * (ROWS // 2))
    assert left_out(table) == ["id"]


def with_doses(form):
    return FRAME.assign(dose=FRAME.dose.map(form, na_action="ignore")).to_csv(index=False)


QUOTED_HEADER = ",".join(f'"{name}"' for name in FRAME)
SAME = {
    "clean": CLEAN,
    "tabs": FRAME.to_csv(index=False, sep="\t"),
    "decimal commas": FRAME.to_csv(index=False, sep=";", decimal=","),
    "byte-order mark": "\ufeff" + CLEAN,
    "windows line ends": CLEAN.replace("\n", "\r\n"),
    "title": "Ward survey, 2024\n\n" + CLEAN,
    "title with quotes": '"Ward" survey\n' + CLEAN,
    "padded title": "Survey,,,,,\nTarget,outcome,,,,\n,,,,,\n" + CLEAN,
    "separator line": "sep=;\n" + FRAME.to_csv(index=False, sep=";"),
    "empty rows": CLEAN.replace("ill\n", "ill\n\n,,,,,\n"),
    "totals": CLEAN + "Total,4332,,,8,12\n",
    "joined exports": "\ufeff" + CLEAN.replace("ill\n", f"ill\n\ufeff{HEADER}\n", 5),
    "joined exports with quotes": CLEAN.replace("ill\n", f"ill\n\ufeff{QUOTED_HEADER}\n", 5),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "unnamed index": FRAME.to_csv(),
    "spaces": CLEAN.replace(",", ", ").replace(",  ", ", ").replace("\n", " \n"),
    "case": CLEAN.replace("ill\n", "ILL\n", 2)
    .replace("east", "East ", 1)
    .replace("False", "FALSE"),
    "thousands": with_doses("{:,}".format),
    "units": with_doses("{} mg".format),
    "accounts": with_doses(lambda dose: f"({-dose})" if dose < 0 else dose),
    **{word: FRAME.to_csv(index=False, na_rep=word) for word in ["NA", "n/a", "NaN", "null", "?"]},
    **{
        form: FRAME.to_csv(index=False, date_format=form)
        for form in ["%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d %b %Y", "%B %d, %Y", "%Y/%m/%d %H:%M"]
    },
}


@pytest.mark.parametrize("variant", SAME)
def test_text_variants_read_as_the_clean_file(write, variant):
    assert_clean(load_table(write(SAME[variant]), "outcome"))


@pytest.mark.parametrize("variant", SAME)
def test_new_rows_may_be_saved_in_another_way_than_the_training_rows(write, variant):
    path, clean = write(SAME[variant]), load_table(FRAME, "outcome")
    columns = clean.schema.transform(open_table(path, list(clean.values)))[0]
    np.testing.assert_equal(columns, clean.values)


def test_a_row_is_kept_if_total_is_a_category(write):
    table = open_table(write("cover,x\ntotal,1\npart,2\nTotal,3\n"), ["x"])
    assert (table.cells.x.tolist(), table.notes) == (["1", "2", "3"], [])


def test_a_last_row_named_total_is_skipped_only_if_it_holds_a_sum(write):
    rows = "name,x,y\nAda,1.5,0\nBo,2,1\nCy,4,1\n"
    assert len(open_table(write(rows + "Total,3,1\n"), ["x"]).cells) == 4
    assert codes(open_table(write(rows + "Total,7.5,\n"), ["x"])) == ["totals_row"]


def test_a_first_row_of_unseen_categories_is_predicted(write):
    path = write("ward,job\nannex,pilot\n" + "east,cook\nwest,nurse\n" * 20)
    assert len(open_table(path, ["ward", "job"]).cells) == 41


def test_a_blank_line_among_the_rows_gets_a_note_and_one_after_them_none(write):
    table = open_table(write("x\n1\n\n2\n\n\n"), ["x"])
    [note] = table.notes
    assert_note(note, "empty_rows", ": 1,", "line 3")


@pytest.mark.parametrize(
    "convert",
    [
        pa.Table.from_pandas,
        lambda frame: pytest.importorskip("polars").from_pandas(frame),
        lambda frame: pytest.importorskip("polars").from_pandas(frame).lazy(),
        lambda frame: frame.to_dict("records"),
        lambda frame: frame.to_dict("list"),
        lambda frame: frame.to_records(index=False),
        lambda frame: frame.convert_dtypes(),
        lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"),
    ],
)
def test_tables_in_memory(convert):
    assert_clean(load_table(convert(FRAME), "outcome"))


@pytest.mark.parametrize("source", [FRAME.to_numpy(), FRAME.to_numpy().tolist(), FRAME.dose, 7])
def test_what_is_no_table_is_told_what_to_pass(source):
    with pytest.raises(ValueError, match=r"pass .*a pandas or Polars DataFrame"):
        load_table(source, "outcome")


@pytest.mark.parametrize(("sections", "options"), [(10, {}), (12, {}), (60, {"categorical": "y"})])
def test_dotted_labels_are_classes(write, sections, options):
    labels = [f"2.{n}" for n in range(1, sections + 1)] * 5
    path = write("x,y\n" + "".join(f"{n % 7},{label}\n" for n, label in enumerate(labels)))
    table = load_table(path, "y", **options)
    assert [table.classes[code] for code in table.y] == labels


def test_categories_count_toward_the_limit_before_any_is_encoded(monkeypatch):
    monkeypatch.setattr(table_limits, "MAX_CELLS", FRAME.size + 1)
    with pytest.raises(TableError, match="With a column for each category"):
        load_table(FRAME, "outcome")


def test_other_formats(write, tmp_path):
    assert_clean(load_table(FRAME, " OUTCOME "))
    assert_clean(load_table(write(gzip.compress(CLEAN.encode()), "t.csv.gz"), "Outcome"))
    assert_clean(load_table(write(gzip.compress(SAME["tabs"].encode()), "t.tsv.gz"), "outcome"))
    FRAME.astype({"ward": "category"}).set_index("id").to_parquet(tmp_path / "t.parquet")
    assert_clean(load_table(tmp_path / "t.parquet", "outcome"))


def test_workbook_with_a_cover_sheet_a_title_and_a_margin(tmp_path):
    path = tmp_path / "t.xlsx"
    FRAME.to_excel(path, index=False, startrow=3, startcol=2)
    book = openpyxl.load_workbook(path)
    book.active["A1"] = "Ward survey"
    book.create_sheet("Cover", 0).append(["Made by", "the ward"])
    book.save(path)
    assert_clean(load_table(path, "outcome"))


def test_text_is_utf8_unless_told_otherwise(write):
    path = write(("Enquête\n" + CLEAN).encode("cp1252"))
    with pytest.raises(TableError, match="`encoding`"):
        load_table(path, "outcome")
    assert_clean(load_table(path, "outcome", encoding="cp1252"))
    assert_clean(load_table(write(CLEAN.encode("utf-16")), "outcome", encoding="utf-16"))
    with pytest.raises(TableError, match="no text encoding called 'klingon'"):
        load_table(path, "outcome", encoding="klingon")


def changed(**columns):
    return FRAME.assign(**columns).to_csv(index=False)


REFUSED = {
    "is empty": "",
    "is empty, or is not a table": "\n \n",
    "a header but no rows": HEADER,
    "2 columns named 'dose'": CLEAN.replace("ward", " dose", 1),
    "did you mean 'outcomes'": CLEAN.replace("outcome", "outcomes"),
    "'dose' holds '1O1.25' in line 7, which is not a number": CLEAN.replace("101.25", "1O1.25"),
    "'dose' holds '101,25' in line 7": CLEAN.replace("101.25", '"101,25"'),
    "'dose' holds '-inf' in line 7, which is infinite": CLEAN.replace("101.25", "-inf"),
    "'seen' holds '2024-13-05' in line 2, which is not a date": CLEAN.replace("01-05", "13-05"),
    "day or month could come first": changed(seen=[f"{n}/2/2024" for n in range(1, 13)] * 2),
    "Line 7 has 7 cells where the header has 6": CLEAN.replace("101.25", "101,25"),
    "Line 25 has 5 cells": CLEAN.removesuffix(",well\n"),
    "Line 2 has a stray quotation mark": CLEAN.replace("ill", '"ill', 1),
    "looks continuous": changed(outcome=np.linspace(0, 1, ROWS)),
    "looks continuous, with 24 different": changed(outcome=np.arange(ROWS) * 1000),
    "a single class, 'ill'": changed(outcome=["ill", "Ill"] * 12),
    "empty in every row": changed(outcome=""),
    "'outcome' holds an infinity": changed(outcome=[0, np.inf] * 12),
    r"'wel' has only 1 row \(line 3\), too rare": CLEAN.replace("well", "wel", 1),
    "'NA' has only 2 rows": CLEAN.replace("well", "NA", 2),
    "No column is left": FRAME[["id", "outcome"]].to_csv(index=False),
}


@pytest.mark.parametrize("message", REFUSED)
def test_refusals_name_the_cause(write, message):
    with pytest.raises(TableError, match=message) as refusal:
        load_table(write(REFUSED[message]), "outcome")
    assert "\n" not in str(refusal.value)


@pytest.mark.parametrize(
    ("name", "contents", "message"),
    [
        ("t.xlsx", CLEAN, "not an xlsx workbook"),
        ("t.parquet", CLEAN, "not a Parquet file"),
        ("t.xls", CLEAN, "not an xls workbook"),
        ("t.jsonl", '{"a": 1}\nnull\n', "not a JSON lines file"),
        ("t.csv.gz", CLEAN, "Not a gzipped file"),
        ("t.csv.gz", gzip.compress(CLEAN.encode(), mtime=0)[:90], "ended before"),
    ],
    ids=range(6),
)
def test_files_that_are_not_what_they_say(write, name, contents, message):
    with pytest.raises(TableError, match=message):
        load_table(write(contents, name), "outcome")


@pytest.mark.parametrize("end", ["", "\n"])
def test_too_many_rows_are_refused_before_any_is_parsed(write, end):
    # Parsing would stop at the stray cell in line 2.
    path = write("x,outcome\n1,a,stray" + "\n1,a" * table_limits.MAX_ROWS + end)
    with pytest.raises(TableError, match="limit of 2,000,000 rows"):
        load_table(path, "outcome")


@pytest.mark.parametrize("limit", ["MAX_ROWS", "MAX_COLUMNS", "MAX_CELLS"])
def test_limits_hold_for_every_format(write, tmp_path, monkeypatch, limit):
    FRAME.to_parquet(tmp_path / "t.parquet")
    FRAME.to_excel(tmp_path / "t.xlsx", index=False)
    monkeypatch.setattr(table_limits, limit, 5)
    for source in (FRAME, write(CLEAN), tmp_path / "t.parquet", tmp_path / "t.xlsx"):
        with pytest.raises(TableError, match="past the limit of 5"):
            load_table(source, "outcome")


@pytest.mark.parametrize(("rows", "columns"), [(1_025_010, 11), (70_000, 785), (1_600, 1_001)])
def test_limits_admit_pmlbs_largest(rows, columns):
    assert table_limits.check_size(rows, columns) is None


@pytest.mark.parametrize("label", ["NA", "None"])
def test_a_label_that_looks_missing_is_kept_and_an_empty_one_is_reported(write, label):
    table = load_table(write(CLEAN.replace("well", label).replace("ill", "", 2)), "outcome")
    assert (table.classes, len(table.y)) == ([label, "ill"], ROWS - 2)
    assert_note(table.notes[0], "missing_word_label", repr(label), "12")
    assert_note(table.notes[1], "unlabelled_rows", ": 2,", "line 2")


def test_a_row_whose_label_is_the_targets_name_is_not_the_header(write):
    frame = FRAME.rename(columns={"outcome": "ill"})
    table = load_table(write(frame.assign(**{"": "checked"}).to_csv(index=False)), "ill")
    assert_clean(table)
    # R's write.table gives the row names no cell in the header.
    with pytest.raises(TableError, match=r"Line 2 has 7 cells.*row names"):
        load_table(write(frame.to_csv(sep="\t", index_label=False)), "ill")


def test_json_lines_keep_every_digit_of_an_integer(write):
    ids = [1234567890123456789, 123456789012345678901]
    lines = f'\ufeff{{"a": {ids[0]}, "b": {ids[1]}}}\n\n{{"b": 2}}\n'
    assert open_table(write(lines, "t.jsonl"), []).cells.iloc[0].tolist() == ids
