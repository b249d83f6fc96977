"""`symclass predict`, and a model's `predict` in Python."""

import csv
import errno
import io
import json
import os
import subprocess
import sys
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet
from select_helpers import (
    ALL,
    SAMPLES,
    command,
    mixed,
    predictions,
    quick,  # noqa: F401
    quietly,
)

from symclass import TableWarning, load_model
from symclass._files import write_folder
from symclass.model import predictions as writing
from symclass.model.store import model_files

pytestmark = pytest.mark.slow

MODEL = SAMPLES / "formula-2"
ROWS = MODEL / "rows.csv"


def test_each_classifier_predicts_the_same_in_a_new_process():
    mixed(seed=1).to_csv("new.csv", index=False)
    expected = {}
    for name in ALL:
        model = quietly(mixed(), classifiers=[name], out=name).model
        expected[name] = model.predict_proba("new.csv").tolist()
        assert {path.suffix for path in Path(name).glob("*.*")} <= {
            ".json",
            ".txt",
            ".npz",
            ".html",
            ".yaml",
            ".py",
        }
    script = (
        "import json, sys; from symclass.api import load_model; "
        "print(json.dumps({name: load_model(name).predict_proba('new.csv').tolist() "
        "for name in sys.argv[1:]}))"
    )
    assert json.loads(subprocess.check_output([sys.executable, "-c", script, *ALL])) == expected


def test_predict_matches_columns_by_name_and_keeps_every_row_in_order(capsys):
    model, frame = SAMPLES / "XGBoost", mixed(20, seed=2)
    frame.loc[3, "ward"], frame.loc[4, ["dose", "ward", "seen"]] = "unheard of", None
    frame.to_csv("plain.csv", index=False)
    plain = predictions(capsys, model, "plain.csv")
    assert list(plain) == ["prediction", "probability_high", "probability_low", "probability_mid"]
    assert plain.iloc[:, 1:].sum(axis=1).tolist() == pytest.approx([1] * 20)
    frame.iloc[::-1, ::-1].rename(columns=str.upper).assign(extra=1).to_excel("t.xlsx", index=False)
    assert predictions(capsys, model, "t.xlsx")[::-1].values.tolist() == plain.values.tolist()
    frame.drop(columns="dose").to_csv("t.csv", index=False)
    assert command(capsys, "predict", model, "t.csv") == (
        1,
        "",
        "symclass: The table has no column 'dose', which the model needs.\n",
    )
    assert "no formula" in command(capsys, "predict", model, "plain.csv", "--formula")[2]


def test_a_changed_column_gets_a_note_or_a_warning_and_ordinary_rows_none(capsys):
    assert command(capsys, "predict", MODEL, ROWS)[::2] == (0, "")
    pd.read_csv(ROWS, dtype=str).assign(section="B").to_csv("t.csv", index=False)
    note = "Column 'section' holds 'B', not seen in training, in 100% of the rows"
    status, _, err = command(capsys, "predict", MODEL, "t.csv")
    assert (status, err.startswith(f"Note: {note}")) == (0, True)
    with pytest.warns(TableWarning, match=note) as caught:
        load_model(MODEL).predict("t.csv")
    assert caught[0].filename == __file__


@pytest.mark.parametrize(
    "convert",
    [
        pa.Table.from_pandas,
        lambda frame: pytest.importorskip("polars").from_pandas(frame),
        lambda frame: frame.to_dict("records"),
        lambda frame: frame.drop(columns="left").to_numpy(),
        lambda frame: frame.drop(columns=["case", "left"]).to_numpy().tolist(),
    ],
)
def test_rows_in_memory(convert):
    model = load_model(MODEL)
    with warnings.catch_warnings(action="error"):
        actual = model.predict_proba(convert(pd.read_csv(ROWS, dtype=str)))
    np.testing.assert_array_equal(actual, model.predict_proba(ROWS))


def test_an_array_of_another_width_is_told_the_order():
    with pytest.raises(ValueError, match="rows of 7 cells in the order 'case', 'share'"):
        load_model(MODEL).predict(np.zeros((2, 3)))


def test_reasons_give_the_rows_value_and_push_toward_its_label(capsys):
    frame = mixed().assign(outcome=lambda frame: frame.outcome == "high")
    model = quietly(frame, classifiers=["LogisticRegression"], out="m").model
    frame.to_csv("t.csv", index=False)
    actual = predictions(capsys, "m", "t.csv", "--reasons", 9)
    names, values = (actual.filter(like=kind).to_numpy() for kind in ("reason", "value"))
    amounts = actual.filter(like="contribution").replace("", "0").to_numpy(float)
    toward = amounts * np.where(actual.prediction, 1, -1)[:, None]
    assert (toward >= 0).all()
    assert (np.diff(toward) <= 0).all()
    log_odds = np.log(actual.probability_True / actual.probability_False)
    assert (toward.sum(axis=1) > np.sign(amounts[:, 0]) * (log_odds - log_odds.mean()) - 1e-6).all()
    assert set(names[:, 0]) >= {"dose", "ward"}
    doses = frame.dose[(names == "dose").any(axis=1)]
    assert list(map(str, values[names == "dose"])) == [
        "missing" if d != d else f"{d:g}" for d in doses
    ]
    # A column's contribution is the same wherever its value is.
    assert (
        pd.Series(amounts[names == "ward"]).groupby(values[names == "ward"]).nunique().eq(1).all()
    )
    assert model.reasons(frame, 1).reason_1.tolist() == names[:, 0].tolist()


def test_reasons_need_a_formula_and_say_if_it_is_not_the_winner(capsys):
    network = SAMPLES / "network-2"
    assert "no formula" in command(capsys, "predict", network, ROWS, "--reasons", 1)[2]
    assert "1 or more" in command(capsys, "predict", MODEL, ROWS, "--reasons", 0)[2]
    both = replace(load_model(network), formula=load_model(MODEL).formula)
    write_folder(Path("m"), model_files(both), [])
    assert "reasons are the formula's" in command(capsys, "predict", "m", ROWS, "--reasons", 1)[2]


def cells(capsys, *arguments):
    status, out, err = command(capsys, "predict", *arguments)
    assert status == 0, err
    return list(csv.reader(io.StringIO(out, newline="")))


def test_copied_columns_come_first_and_as_they_were_written(capsys):
    header, first, *_ = cells(capsys, MODEL, ROWS, "--copy", "CASE,price", "--copy", "left")
    assert header[:4] == ["case", "price", "left", "prediction"]
    assert first[:3] == pd.read_csv(ROWS, dtype=str).loc[0, header[:3]].tolist()
    assert "did you mean 'case'" in command(capsys, "predict", MODEL, ROWS, "--copy", "cases")[2]


def test_copied_columns_of_typed_files_lose_no_digit_and_gain_none(capsys):
    frame = pd.read_csv(ROWS, dtype=str)[:2].assign(day=pd.Timestamp("2024-03-31"))
    frame.to_excel("t.xlsx", index=False)
    table = pa.Table.from_pandas(frame).append_column("key", pa.array([2**60 + 1, None]))
    parquet.write_table(table, "t.parquet")
    assert cells(capsys, MODEL, "t.xlsx", "--copy", "day")[1][0] == "2024-03-31"
    rows = cells(capsys, MODEL, "t.parquet", "--copy", "day,key")
    assert [row[:2] for row in rows[1:]] == [["2024-03-31", str(2**60 + 1)], ["2024-03-31", ""]]


@pytest.mark.parametrize("label", ["a;=1+1", "a\r=1+1", "a\t=1+1", "a\n=1+1"])
def test_a_label_that_a_spreadsheet_could_split_is_quoted(capsys, label):
    model = replace(load_model(SAMPLES / "network-2"), classes=[label, "=2+2"])
    write_folder(Path("m"), model_files(model), [])
    out = command(capsys, "predict", "m", ROWS)[1]
    assert f'"probability_{label}"' in out
    assert f'\n"{label}",' in out
    assert {row[0] for row in cells(capsys, "m", ROWS)[1:]} == {label, "'=2+2"}


def test_a_failed_write_names_the_file_and_leaves_the_old_one(capsys, monkeypatch):
    def fill_the_disk(file, table, header):
        file.write("prediction,prob")
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    Path("p.csv").write_text("old")
    arguments = ["predict", MODEL, ROWS, "--out", "p.csv"]
    assert "add --force" in command(capsys, *arguments)[2]
    with monkeypatch.context() as patch:
        patch.setattr(writing, "write_csv", fill_the_disk)
        status, _, err = command(capsys, *arguments, "--force")
    assert (status, err) == (1, "symclass: Cannot write p.csv: No space left on device.\n")
    assert {path.name: path.read_text() for path in Path().iterdir()} == {"p.csv": "old"}


def test_a_replaced_file_keeps_its_link_and_its_mode(capsys):
    Path("real.csv").write_text("old")
    Path("real.csv").chmod(0o640)
    Path("link.csv").symlink_to("real.csv")
    assert command(capsys, "predict", MODEL, ROWS, "--out", "link.csv", "--force")[0] == 0
    assert Path("real.csv").read_text() == command(capsys, "predict", MODEL, ROWS)[1]
    assert Path("real.csv").stat().st_mode & 0o777 == 0o640
