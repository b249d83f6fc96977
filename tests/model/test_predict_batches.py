"""`symclass predict` answers the same whether it reads a file whole or in batches."""

import csv
import gzip
import io
import tracemalloc
import warnings
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from select_helpers import command, quick  # noqa: F401
from user_tables import draw, select

import symclass
from symclass.formulas.additive import largest
from symclass.model.predictions import write_csv
from symclass.tables import io as table_io
from symclass.tables.dataset import RowReader
from symclass.tables.display import shown, shown_column
from symclass.tables.io import text, typed
from symclass.tables.parsers import Column
from symclass.tables.reading import TableReader

ROWS = 1500
LATE = 1401  # This row is in the last batch, and not in the evenly spaced sample.


def patients(n_rows, seed):
    rng = np.random.default_rng(seed)
    months, days = rng.integers(1, 13, (2, n_rows))
    return pd.DataFrame(
        {
            "id": [f"P{number}" for number in range(n_rows)],
            "dose": rng.normal(5, 1, n_rows).round(3),
            "ward": rng.choice(["east", "north", "west"], n_rows),
            "smoker": rng.choice(["yes", "no"], n_rows),
            # No day is past the 12th, so with slashes these dates are ambiguous.
            "seen": pd.to_datetime({"year": 2024, "month": months, "day": days}),
        }
    )


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    table = patients(600, seed=0)
    log_odds = table.dose - 7 + (table.ward == "north") + table.seen.dt.month / 4
    table["y"] = draw(np.random.default_rng(0), log_odds)
    table.loc[::100, "dose"] = np.nan
    folder = tmp_path_factory.mktemp("model")
    symclass.save_model(select(table, "LogisticRegression").model, folder)
    return folder


@pytest.fixture
def predict(capsys, monkeypatch, folder):
    """Return a function that runs the command, and returns its status, CSV and messages."""

    def predict(*options, in_batches, name="t.csv"):
        with monkeypatch.context() as patch:
            if in_batches:
                patch.setattr(table_io, "BATCH_CELLS", 500)
                patch.setattr(text, "BLOCK_CHARACTERS", 1500)
            status, out, err = command(capsys, "predict", folder, name, *options)
        messages = [line for line in err.splitlines() if line.startswith(("Note", "symclass"))]
        assert ("Predicting" in err) == in_batches
        return status, out, messages

    return predict


NEW = patients(ROWS, seed=1)
CLEAN = NEW.to_csv(index=False)
HEADER = CLEAN.splitlines()[0]


def edited(late, frame=NEW, **options):
    """Return the rows as CSV, with other cells in one late row."""
    frame = pd.read_csv(
        io.StringIO(frame.to_csv(index=False, **options)), dtype=str, sep=None, engine="python"
    )
    frame.loc[LATE, list(late)] = list(late.values())
    return frame.to_csv(index=False, sep=options.get("sep", ","))


THREE_DECIMALS = NEW.assign(dose=NEW.dose.map("{:.3f}".format))
ONE_LATE_DATE = NEW.assign(seen=NEW.seen.mask(NEW.index == LATE, pd.Timestamp("2024-03-13")))
# Each is a file, and the rows that it stands for.
FILES = {
    "clean": (CLEAN, NEW),
    "windows": ("\ufeff" + CLEAN.replace("\n", "\r\n"), NEW),
    "old mac": (CLEAN.replace("\n", "\r"), NEW),
    "quoted": (NEW.to_csv(index=False, quoting=csv.QUOTE_ALL), NEW),
    "title and units": ("Ward survey\n\n" + CLEAN.replace("\n", "\n,mg,,,\n", 1), NEW),
    "blank lines": (CLEAN.replace("\nP7", "\n\n,,,,\nP7") + "\n\n", NEW),
    "joined files": (CLEAN.replace("\nP1000,", f"\n{HEADER}\nP1000,"), NEW),
    "totals": (CLEAN + f"Total,{NEW.dose.sum():.2f},,,\n", NEW),
    "cells of two lines": (NEW.assign(id=NEW.id + '\n"x"').to_csv(index=False), NEW),
    "late unnamed cell": (CLEAN.replace("\n", ",\n").replace(",\nP1400,", ",x\nP1400,"), NEW),
    "decimal commas": (NEW.to_csv(index=False, sep=";", decimal=","), NEW),
    "one late cell shows the decimal comma": (
        edited(
            {"dose": "5,5"},
            THREE_DECIMALS.assign(dose=lambda f: f.dose.str.replace(".", ",")),
            sep="\t",
        ),
        NEW.assign(dose=NEW.dose.mask(NEW.index == LATE, 5.5)),
    ),
    "one late date shows the day first": (
        ONE_LATE_DATE.to_csv(index=False, date_format="%d/%m/%Y"),
        ONE_LATE_DATE,
    ),
    "one late date shows the month first": (
        ONE_LATE_DATE.to_csv(index=False, date_format="%m/%d/%Y"),
        ONE_LATE_DATE,
    ),
    "late limit": (edited({"dose": "<3"}), NEW.assign(dose=NEW.dose.mask(NEW.index == LATE, 3))),
}


@pytest.mark.parametrize("name", FILES)
def test_batches_give_the_whole_files_output_and_notes(predict, folder, name):
    contents, meant = FILES[name]
    Path("t.csv").write_bytes(contents.encode())
    options = "--copy", "id", "--reasons", 2
    status, out, notes = predict(*options, in_batches=True)
    assert (status, out, notes) == predict(*options, in_batches=False)
    answers = [float(row["probability_1"]) for row in csv.DictReader(io.StringIO(out))]
    expected = symclass.load_model(folder).predict_proba(meant)[:, 1]
    np.testing.assert_array_equal(answers, expected)


@pytest.mark.parametrize(
    ("change", "codes"),
    [
        ({"dose": NEW.dose * 1000}, ["out_of_range"]),
        ({"dose": NEW.dose + 1}, ["drift"]),
        ({"dose": NEW.dose.mask(NEW.index % 400 == 7, -999)}, ["missing_value_code"]),
        ({"ward": NEW.ward.mask(NEW.index > 700)}, ["more_missing"]),
        ({"ward": NEW.ward.mask(NEW.index % 400 == 7, "annex")}, ["unseen_category"]),
        ({"dose": NEW.dose.astype(str) + " mg"}, ["new_unit"]),
    ],
)
def test_a_warning_is_given_once_with_the_counts_of_all_rows(predict, folder, change, codes):
    NEW.assign(**change).to_csv("t.csv", index=False)
    with pytest.warns(symclass.TableWarning) as caught:
        symclass.load_model(folder).predict("t.csv")
    notes = [warning.message.args[0] for warning in caught]
    assert [note.code for note in notes] == codes
    assert predict(in_batches=True)[2] == [f"Note: {note}" for note in notes]


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (edited({"dose": "5.O"}), "'5.O' in line 1403"),
        ("Title\n\n" + edited({"smoker": "yse"}), "'yse' in line 1405"),
        (edited({"dose": "inf"}, NEW.assign(id="a\nb")), "'inf' in line 2804"),
        (edited({"dose": "5,5"}), "'5,5' in line 1403"),
        (edited({"dose": "5%"}), "in line 2, among percentages"),
        (edited({"seen": "2024-13-45"}), "'2024-13-45' in line 1403"),
        (NEW.to_csv(index=False, date_format="%d/%m/%Y"), "day or month could come first"),
        (CLEAN.replace("P1401,", "P1401,,"), "Line 1403 has 6 cells"),
        (CLEAN.replace("P1401,", '"P14"01,'), "Line 1403 has a stray quotation mark"),
        (CLEAN.replace("P1401,", "P\udcff,"), "is not utf-8 text"),
    ],
    ids=range(10),
)
def test_a_late_error_names_its_line_and_writes_nothing(predict, contents, message):
    Path("t.csv").write_bytes(contents.encode(errors="surrogateescape"))
    status, out, [error] = predict(in_batches=True)
    assert (status, out, [error]) == predict(in_batches=False)
    assert (status, out, message in error) == (1, "", True)
    Path("old.csv").write_text("old")
    for name in "old.csv", "new.csv":
        assert predict("--out", name, "--force", in_batches=True)[0] == 1
    assert sorted(path.name for path in Path().iterdir()) == ["old.csv", "t.csv"]
    assert Path("old.csv").read_text() == "old"


def test_a_gzipped_file_past_the_limit_on_rows_is_predicted(predict, monkeypatch):
    Path("t.csv.gz").write_bytes(gzip.compress(CLEAN.encode()))
    monkeypatch.setattr(typed, "MAX_ROWS", 100)
    status, out, _ = predict(in_batches=True, name="t.csv.gz")
    assert (status, out.count("\n")) == (0, ROWS + 1)


@pytest.mark.slow
def test_memory_does_not_grow_with_the_rows(predict):
    peaks = []
    for n_rows in 2000, 2000, 12_000:  # The first run also imports modules.
        patients(n_rows, seed=2).to_csv("t.csv", index=False)
        tracemalloc.start()
        assert predict("--out", "p.csv", "--force", in_batches=True)[0] == 0
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.5 * peaks[1]


CELLS = {
    "dose": [5, 4.25, np.float32(5.1), np.nan, None, "5,5", "5 mg", -999, 5000, np.inf, True],
    "ward": ["north", " NORTH", "annex", None, "NA", 7],
    "smoker": ["Yes", False, 1, None, "perhaps"],
    "seen": ["2024-03-01", "13/3/2024", "1/3/2024", date(2024, 3, 1), "1900-01-01", pd.NaT],
}


@pytest.mark.parametrize("as_table", [dict, lambda row: pd.DataFrame([row])])
def test_one_row_gets_the_answer_and_warnings_of_any_other_table(folder, monkeypatch, as_table):
    def outcome(table):
        with warnings.catch_warnings(record=True, action="always") as caught:
            try:
                return model.predict_proba(table).tolist(), [str(w.message) for w in caught]
            except ValueError as error:
                return str(error)

    model = symclass.load_model(folder)
    usual = {name: cells[0] for name, cells in CELLS.items()}
    assert RowReader(model.columns, model.schema.profiles).read(usual)
    rows = [usual | {name: cell} for name, cells in CELLS.items() for cell in cells]
    rows += [dict.fromkeys(usual), {name.upper(): cell for name, cell in usual.items()}]
    by_short_cut = [outcome(as_table(row)) for row in rows]
    monkeypatch.setattr(RowReader, "read", lambda *_: None)
    assert by_short_cut == [outcome(as_table(row)) for row in rows]


@given(st.lists(st.text(st.sampled_from('a1 ,"\n\r\t;|é'), min_size=1), min_size=1))
def test_written_text_is_read_back_by_another_parser(texts):
    file = io.TextIOWrapper(io.BytesIO(), "utf-8", newline="")
    write_csv(file, pd.DataFrame({texts[0]: texts, "p": np.nan}))
    file.seek(0)
    assert list(csv.reader(file)) == [[texts[0], "p"], *([cell, ""] for cell in texts)]


def test_text_that_a_spreadsheet_would_run_is_escaped_in_any_batch(predict):
    cells = ["=1+1", " @x", "-2+3", "\u00a0+a", "-2.5", "+", "a=b"]
    NEW.assign(id=[*NEW.id[: -len(cells)], *cells]).to_csv("t.csv", index=False, quoting=1)
    _, out, notes = predict("--copy", "id", in_batches=True)
    written = [row[0] for row in csv.reader(io.StringIO(out))][-len(cells) :]
    assert written == ["'" + cell for cell in cells[:4]] + cells[4:]
    assert len(notes) == 1


@given(st.lists(st.floats(-1e12, 1e12) | st.integers(-(10**11), 10**11).map(lambda n: n / 1000)))
def test_a_reasons_value_has_ten_significant_digits(values):
    texts = shown_column(Column("x"), np.array(values, dtype=np.float64)).to_pylist()
    assert texts == [shown(Column("x"), value + 0.0) for value in values]


@pytest.mark.parametrize("n_candidates", [0, 2, 8, 19])
def test_the_strongest_reasons_are_those_of_a_stable_sort(n_candidates):
    keys = np.random.default_rng(0).integers(-3, 4, (n_candidates, 50)).astype(float)
    positions, amounts = largest(zip(10 * keys, keys, strict=True), 50, 3, above=0)
    for row, row_keys in enumerate(keys.T):
        order = [k for k in np.argsort(-row_keys, kind="stable") if row_keys[k] > 0][:3]
        assert positions[row].tolist() == order + [-1] * (3 - len(order))
        assert amounts[row, : len(order)].tolist() == (10 * row_keys[order]).tolist()


def test_durations_are_read_in_batches(monkeypatch):
    monkeypatch.setattr(table_io, "BATCH_CELLS", 500)
    monkeypatch.setattr(text, "BLOCK_CHARACTERS", 1500)
    Path("t.csv").write_text("wait\n" + "1:10:30\n" * ROWS)
    reader = TableReader([Column("wait", "duration", unit="minutes")], {})
    batches = reader.read_batches(table_io.open_batches(Path("t.csv"), ["wait"], "utf-8"))
    assert [wait for _, values in batches for wait in values["wait"]] == [70.5] * ROWS


def test_a_copied_float_is_written_without_added_digits(predict):
    # SPSS and SAS store every number as a float, and so does pandas beside a missing value.
    NEW[:2].assign(id=[1001, np.nan], dose=np.float32([1.1, 1234567])).to_parquet("t.parquet")
    _, out, _ = predict("--copy", "id,dose", in_batches=False, name="t.parquet")
    copies = [row[:2] for row in csv.reader(io.StringIO(out))]
    assert copies[1:] == [["1001", "1.1"], ["", "1234567"]]
