"""Tables as users have them, from the file to the answer. The target is the last column."""

import re
import runpy
import shutil
import warnings
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest
from select_helpers import command, quick, quietly  # noqa: F401

from symclass import FormulaClf, TableWarning, load_model
from symclass.model.saving import export
from symclass.tables.io import open_table
from symclass.tables.loading import load_table

pytestmark = pytest.mark.slow


def left_out(table):
    return [column.name for column in table.schema.columns if not column.is_predictor]


FOLDER = Path(__file__).parents[1] / "fixtures/ordinary"


def selected(name, classifiers=("FormulaClf",), **options):
    target = open_table(FOLDER / name, []).cells.columns[-1]
    return quietly(FOLDER / name, target, classifiers=classifiers, **options)


def probabilities(result, table):
    return result.model.predict_proba(table)[:, 1]


@pytest.mark.parametrize(
    ("name", "column", "kind", "least_auc", "code"),
    [
        ("genotypes.csv", "genotype", "category", 0.8, "distinct_spellings"),
        ("continent.csv", "continent", "category", 0.8, None),
        ("postcodes.csv", "postcode", "category", 0.7, "possible_dependence"),
        ("below-limit.csv", "crp", "number", 0.9, "detection_limit"),
        ("powers.csv", "colonies", "number", 0.8, None),
        ("offset-dates.csv", "opened", "date", 0.95, None),
        ("sentinel-scale.csv", "rating", "number", 0.7, "suspected_code"),
        ("amount-paid.csv", "amount_paid", "number", 0.8, None),
    ],
)
def test_a_column_that_tells_the_classes_apart_is_read_for_what_it_is(
    name, column, kind, least_auc, code
):
    result = selected(name)
    assert (column, kind) in [used[:2] for used in result.model.needed_columns(formula=True)]
    assert result.scores["auc"].value > least_auc
    assert code in [note.code for note in result.table.notes] if code else not result.table.notes


def test_the_values_that_those_columns_get():
    def values(name, target, column):
        return set(load_table(FOLDER / name, target).values[column].astype(str))

    assert values("genotypes.csv", "ill", "genotype") == {"AA", "Aa", "aa"}
    assert load_table(FOLDER / "genotypes.csv", "genotype").classes == ["AA", "Aa", "aa"]
    assert {"", "NA"} < values("continent.csv", "renewed", "continent")
    assert {"1000.0", "10000.0"} < values("powers.csv", "infected", "colonies")
    assert values("sentinel-scale.csv", "left", "rating") == {"99.0", *(f"{n}.0" for n in "12345")}
    for keep, codes in ([], (99,)), (["rating"], ()):
        schema = load_table(FOLDER / "sentinel-scale.csv", "left", keep=keep).schema
        assert schema.by_name["rating"].codes == codes


def test_a_short_year_takes_the_century_nearest_the_training_dates():
    short, whole, later = probabilities(selected("births.csv"), FOLDER / "births-new.csv")
    assert short == whole > 0.9 > 0.5 > later


def test_a_code_that_training_never_had_is_missing():
    result, frame = selected("sentinel-train.csv"), pd.read_csv(FOLDER / "sentinel-new.csv")
    with pytest.warns(TableWarning, match="-999 in .* read as a missing value"):
        actual = probabilities(result, FOLDER / "sentinel-new.csv")
    with warnings.catch_warnings(action="ignore", category=TableWarning):
        np.testing.assert_array_equal(actual, probabilities(result, frame.replace(-999, np.nan)))


def test_a_saved_index_is_left_out():
    result = selected("saved-index.csv")
    assert (result.notes[0].code, result.notes[0].column) == ("identifier", "Unnamed: 0")
    frame = pd.read_csv(FOLDER / "saved-index.csv").rename(columns={"Unnamed: 0": "X"})
    assert left_out(load_table(frame.sample(frac=0.6, random_state=0), "sick")) == ["X"]


@pytest.mark.parametrize("name", ["question-row.csv", "units-row.csv"])
def test_a_second_row_of_the_header_is_skipped_by_select_and_predict(name):
    result = selected(name)
    assert (result.notes[0].code, "line 2" in result.notes[0]) == ("subheader", True)
    with pytest.warns(TableWarning, match="line 2"):
        assert len(probabilities(result, FOLDER / name)) == 400


def test_merged_headings_join_the_names_below():
    book, rng = openpyxl.Workbook(), np.random.default_rng(0)
    book.active.append(["Trial of 2024"])
    book.active.append(["Before", None, "After", None, "outcome"])
    book.active.append(["sys", "dia", "sys", "dia", None])
    for row in range(40):
        book.active.append([*rng.normal(100, 9, 4).round(1), "ab"[row % 2]])
    for area in "A1:E1", "A2:B2", "C2:D2", "E2:E3":
        book.active.merge_cells(area)
    book.save("t.xlsx")
    table = load_table("t.xlsx", "outcome")
    assert list(table.values) == ["Before sys", "Before dia", "After sys", "After dia"]
    assert len(table.y) == 40


def test_a_float32_is_the_number_that_it_prints_as():
    result, narrow = selected("float32-train.csv"), pd.read_parquet(FOLDER / "float32-new.parquet")
    expected = probabilities(result, FOLDER / "float32-new.csv")
    np.testing.assert_array_equal(probabilities(result, FOLDER / "float32-new.parquet"), expected)
    np.testing.assert_array_equal(probabilities(result, narrow.astype("Float32")), expected)
    Path("f.py").write_bytes(export(result.model, "python"))
    np.testing.assert_array_equal(runpy.run_path("f.py")["predict_proba"](narrow)[:, 1], expected)


@pytest.mark.parametrize("name", ["FormulaClf", "LogisticRegression", "estimator"])
def test_an_ordered_categorical_takes_a_monotonic_constraint(name):
    frame = pd.read_parquet(FOLDER / "ordered.parquet")
    rows = pd.DataFrame({"grade": frame.grade.cat.categories, "size": 20.0})
    if name == "estimator":
        model = FormulaClf(monotonic_cst={"grade": 1}, random_state=0)
        actual = model.fit(frame[list(rows)], frame.relapse).predict_proba(rows)[:, 1]
    else:
        actual = probabilities(selected("ordered.parquet", [name], increasing=["grade"]), rows)
    assert (np.diff(actual) >= 0).all()
    assert actual[-1] > actual[0] + 0.1


@pytest.mark.parametrize("name", ["FormulaClf", "LogisticRegression", "LightGBM"])
def test_no_file_holds_a_persons_name_remark_or_salary(name):
    frame = pd.read_csv(FOLDER / "people.csv")
    result = selected("people.csv", [name], out="m")
    assert left_out(result.table) == ["full_name", "email"]
    texts = [path.read_text() for path in Path("m").rglob("*.*")]
    if result.formula:
        texts += [export(result.model, to).decode() for to in ("sql", "latex")]
        Path("m.xlsx").write_bytes(export(result.model, "xlsx", rows=1))
        texts += [str(list(sheet.values)) for sheet in openpyxl.load_workbook("m.xlsx")]
    text = re.sub(r"(?<=\d),(?=\d{3})", "", " ".join(texts))
    remark = frame.complaint.value_counts().index[-1]
    ends = frame.salary.sort_values().iloc[[0, 1, -2, -1]]
    secrets = [*frame.full_name, *frame.email, remark, *map(str, ends)]
    assert [secret for secret in secrets if re.search(rf"(?<![\d.]){secret}(?!\d)", text)] == []
    assert "feature_infos=[" not in text
    with pytest.warns(TableWarning, match="'salary' holds values such as"):
        load_model("m").predict(frame.assign(salary=frame.salary / 1000))


def test_a_cell_that_the_model_cannot_place_is_never_silently_missing(capsys):
    frame = pd.read_csv(FOLDER / "genotypes.csv").assign(smoker=["yes", "no", "no"] * 100)
    model = quietly(frame, "ill", classifiers=["LogisticRegression"]).model
    with pytest.raises(ValueError, match="'yse' in row 8, which is not 'yes' or 'no'"):
        model.predict(frame.assign(smoker=frame.smoker.mask(frame.index == 7, "yse")))
    with pytest.warns(TableWarning, match="'Ab', not seen in training"):
        model.predict(frame.assign(genotype=frame.genotype.mask(frame.index == 7, "Ab")))


SAVERS = {
    "t.feather": pd.DataFrame.to_feather,
    "t.dta": lambda frame, path: frame.to_stata(path, write_index=False, version=118),
    "t.sav": pyreadstat.write_sav,
    "t.jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True),
    "t.jsonl.gz": lambda frame, path: frame.to_json(path, orient="records", lines=True),
    "t.txt": lambda frame, path: frame.to_csv(path, sep="\t", index=False, encoding="utf-16"),
    "t.xpt": lambda frame, path: shutil.copy(FOLDER / "visits.xpt", path),
}


@pytest.mark.parametrize("name", SAVERS)
def test_other_programs_files_hold_the_same_table(name):
    frame = pd.read_csv(FOLDER / "visits.csv").drop(columns="patient_id")[:60]
    SAVERS[name](frame, name)
    actual, expected = load_table(name, "ill"), load_table(frame, "ill")
    assert (actual.classes, actual.y.tolist()) == (expected.classes, expected.y.tolist())
    pd.testing.assert_frame_equal(pd.DataFrame(actual.values), pd.DataFrame(expected.values))
    if name != "t.txt":
        Path(name).write_bytes(Path(name).read_bytes()[:201])
        with pytest.raises(ValueError, match=re.escape(name)):
            load_table(name, "ill")


@pytest.mark.parametrize("suffix", [".rds", ".pkl", ".json", ".sqlite", ".xml"])
def test_any_other_format_is_refused_by_its_name(suffix):
    for start in b"\x1f\x8b\xff", b"SQLite format 3\0":
        Path(f"t{suffix}").write_bytes(start + b"a,y\n1,2\n")
        with pytest.raises(ValueError, match=rf"Cannot read \{suffix} files"):
            load_table(f"t{suffix}", "y")
