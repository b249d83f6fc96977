"""Models of each format open and answer as they did; a damaged one is refused."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from select_helpers import SAMPLES, command, predictions, quick  # noqa: F401

from symclass import load_model
from symclass._files import write_folder
from symclass.errors import TableError
from symclass.model.store import model_files

FORMAT_1 = ["XGBoost", "LightGBM", "DNN", "ClaSyCo", "FormulaClf", "written"]
FORMAT_2 = ["formula-2", "network-2", *sorted(path.name for path in SAMPLES.glob("*-085952d"))]
FORMAT_3 = ["FormulaClf-3", "LightGBM-3", "card-3", "ordered-3"]
FORMAT_4 = ["FormulaClf-4", "LightGBM-4", "card-4", "Ensemble-4"]


def rows_of(name):
    path = SAMPLES / name / "rows.csv"
    return path if path.exists() else SAMPLES / "rows.csv"


@pytest.mark.parametrize("name", FORMAT_1 + FORMAT_2 + FORMAT_3 + FORMAT_4)
def test_a_saved_model_answers_as_it_did_and_when_saved_anew(capsys, name):
    write_folder(Path("anew"), model_files(load_model(SAMPLES / name)), [])
    expected = pd.read_csv(SAMPLES / name / "expected.csv")
    for folder in (SAMPLES / name, "anew"):
        actual = predictions(capsys, folder, rows_of(name))
        pd.testing.assert_frame_equal(actual[expected.columns], expected, atol=1e-6)


def test_a_stored_model_of_ordered_classes_gives_the_reasons_that_it_gave():
    actual = load_model(SAMPLES / "ordered-3").reasons(rows_of("ordered-3"), 2)
    expected = pd.read_csv(SAMPLES / "ordered-3/reasons.csv", keep_default_na=False)
    for place in (1, 2):
        assert actual[f"reason_{place}"].tolist() == expected[f"reason_{place}"].tolist()
        amounts = pd.to_numeric(expected[f"contribution_{place}"])
        np.testing.assert_allclose(actual[f"contribution_{place}"], amounts)


def test_a_model_that_took_percentages_as_they_stood_still_does_in_a_workbook():
    model, frame = (
        load_model(SAMPLES / "written"),
        pd.read_csv(rows_of("written"), sep=";", dtype=str),
    )
    frame["share"] = frame.share.str.rstrip("%").str.replace(",", ".").astype(float) / 100
    with pd.ExcelWriter("t.xlsx", engine="openpyxl") as writer:
        frame.to_excel(writer, index=False)
        for cell in writer.book.active["A"]:
            cell.number_format = "0.0%"
    expected = pd.read_csv(SAMPLES / "written/expected.csv").iloc[:, 1:]
    np.testing.assert_allclose(model.predict_proba("t.xlsx"), expected, atol=1e-6)


def test_a_model_of_format_1_knows_enough_to_warn():
    frame = pd.concat([pd.read_csv(SAMPLES / "rows.csv")] * 2).assign(ward="annex", seen=None)
    with pytest.warns(UserWarning, match="100% of the rows") as caught:
        load_model(SAMPLES / "DNN").predict(frame)
    assert [str(warning.message).split("'")[1] for warning in caught] == ["ward", "seen"]


def losses(data, depth):
    """Each copy of JSON data that lacks one element, down to `depth` levels."""
    if depth and isinstance(data, list):
        for at, part in enumerate(data):
            for rest in [[], *([less] for less in losses(part, depth - 1))]:
                yield [*data[:at], *rest, *data[at + 1 :]]
    elif depth and isinstance(data, dict):
        for key, part in data.items():
            yield {other: value for other, value in data.items() if other != key}
            yield from (data | {key: less} for less in losses(part, depth - 1))


@pytest.mark.parametrize("name", ["LightGBM", "XGBoost", "DNN", "FormulaClf", *FORMAT_2[:2]])
def test_a_model_that_has_lost_any_part_is_refused_or_unharmed(name):
    shutil.copytree(SAMPLES / name, "m")
    expected, refused = load_model("m").predict_proba(rows_of(name)), 0
    for data in losses(json.loads(Path("m/model.json").read_text()), depth=3):
        Path("m/model.json").write_text(json.dumps(data))
        try:
            model = load_model("m")
        except TableError as error:
            refused += "The model in m is damaged" in str(error)
        else:
            np.testing.assert_array_equal(model.predict_proba(rows_of(name)), expected, str(data))
    assert refused > 50


def test_a_model_may_pass_through_a_tool_that_rewrites_json():
    shutil.copytree(SAMPLES / "formula-2", "m")
    text = json.dumps(json.loads(Path("m/model.json").read_text()), sort_keys=True)
    Path("m/model.json").write_text(text.replace(".0,", ","))
    rows = rows_of("formula-2")
    expected = load_model(SAMPLES / "formula-2").predict_proba(rows)
    np.testing.assert_array_equal(load_model("m").predict_proba(rows), expected)


def test_a_newer_or_damaged_model_is_refused(capsys):
    shutil.copytree(SAMPLES / "LightGBM", "m")
    Path("m/lightgbm.txt").write_text("tree\n")
    assert "lightgbm.txt is not the file" in command(capsys, "predict", "m", rows_of("DNN"))[2]
    for text, message in [
        ('{"format_version": 5}', "newer symclass"),
        ("{", "damaged"),
        ("[" * 10**5, "damaged"),
    ]:
        Path("m/model.json").write_text(text)
        with pytest.raises(ValueError, match=message):
            load_model("m")
