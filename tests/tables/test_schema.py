"""The schema is shown, can be overruled, and is the same for `select`, studies and saved models."""

import json
import os
import re
import signal
import subprocess
from pathlib import Path

import hosts
import numpy as np
import pandas as pd
import polars as pl
import pyreadstat
import pytest
import yaml
from scipy.special import logit
from select_helpers import command, quick  # noqa: F401
from user_tables import draw, drifting_series, probability, repeated_subjects, saved_text, select

import symclass
from symclass import api
from symclass.datasets.load import load_dataset
from symclass.datasets.source import table_source
from symclass.search.evaluation import Protocol
from symclass.selection.interrupts import Interrupts, Terminated
from symclass.tables.loading import load_table
from symclass.tables.notes import CATALOGUE


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def visits(rng):
    table = repeated_subjects(rng, "donor", [5] * 60, as_text=True)
    return table.assign(no=rng.choice([1, 2, 3, 99], 300), stage=rng.integers(1, 4, 300))


def roles(table, **options):
    return symclass.inspect(table, "y", **options).columns.set_index("column").role.to_dict()


def test_inspect_prints_the_reasons_and_its_file_gives_the_same_schema(capsys, visits):
    visits.to_csv("t.csv", index=False)
    status, out, _ = command(capsys, "inspect", "t.csv", "--target", "y", "--out", "c.yaml")
    assert status == 0
    assert re.search(r"donor +category +group +rows that are equal in it", out)
    assert "--independent" in out and "`independent`" in symclass.inspect("t.csv", "y").notes[0]
    assert yaml.safe_load(Path("c.yaml").read_text())["no"]["codes"] == [99]
    inferred, declared = load_table("t.csv", "y"), load_table("t.csv", "y", columns="c.yaml")
    for first, second in zip(inferred.schema.columns, declared.schema.columns, strict=True):
        assert first._replace(reason="") == second._replace(reason="")
    np.testing.assert_array_equal(inferred.groups, declared.groups)
    assert command(capsys, "inspect", "t.csv", "--target", "y", "--out", "c.yaml")[0] == 1


def test_columns_overrule_the_evidence_and_reach_the_models_folder(visits):
    Path("c.yaml").write_text(
        "donor: {role: ignore}\n"
        "no: {missing: [99], label: Number of <b>falls</b>, unit: a year}\n"
        "Stage: {type: category}\n"
    )
    result = select(visits, "LogisticRegression", columns="c.yaml", out="m")
    assert result.table.groups is None and result.unseen_scores is not None
    assert result.model.schema.by_name["stage"].categories == ("1", "2", "3")
    assert np.isnan(result.table.values["no"]).sum() == (visits.no == 99).sum()
    assert "Number of &lt;b&gt;falls&lt;/b&gt; (a year)" in Path("m/index.html").read_text()
    assert roles(visits, columns="m/columns.yaml") == roles(visits, columns="c.yaml")
    assert symclass.load_model("m").schema == result.model.schema


@pytest.mark.parametrize(
    "name", ["a: b", "#1", "null", "007", "x\ny", "[1]", "вес, кг", "n" * 2000]
)
def test_any_name_survives_the_file(rng, name):
    table = pd.DataFrame({name: rng.normal(size=40), "y": np.arange(40) % 2})
    symclass.inspect(table, "y", out="c.yaml")
    assert load_table(table, "y", columns="c.yaml").columns[0].reason == "you asked for that"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("donr: {role: group}", "did you mean 'donor'"),
        ("donor: {rol: group}", "no setting 'rol'"),
        ("donor: {role: subject}", "must be one of 'predictor'"),
        ("donor: group", "needs settings"),
        ("- donor", "must give each column's name"),
        ("donor: {role: group", "Cannot read c.yaml"),
        ("donor: {type: number}", "'K0.*', .*which is not a number"),
        ("donor: {role: group}\na: {role: time}", "one group or one time"),
        ("y: {role: ignore}", "The target"),
        ("a: {codes: [x]}", "a list of numbers"),
    ],
)
def test_a_wrong_entry_is_refused_in_one_sentence(visits, text, message):
    Path("c.yaml").write_text(text)
    with pytest.raises(ValueError, match=message.replace(", .*", ".*")) as refusal:
        load_table(visits, "y", columns="c.yaml")
    assert "\n" not in str(refusal.value)


def test_a_declared_type_settles_what_would_be_refused():
    table = {"day": ["01/02/2024", "03/04/2024"] * 10, "n": ["5", "unknown", "7", "8"] * 5}
    columns = {"day": {"day_first": False}, "n": {"missing": ["unknown"]}}
    dataset = load_table(table | {"y": [0, 1] * 10}, "y", columns=columns)
    assert dataset.values["day"][0] == np.datetime64("2024-01-02").astype(int)
    np.testing.assert_array_equal(dataset.values["n"][:3], [5, np.nan, 7])


def test_a_study_splits_by_the_same_rule(rng):
    repeated_subjects(rng, "c", [5] * 60).to_csv("t.csv", index=False)
    protocol = Protocol("holdout", load_dataset(table_source("t", "t.csv", {"target": "y"})), 0)
    subjects = pd.read_csv("t.csv").c
    for fold in (protocol.outer, *protocol.selection_folds):
        assert set(subjects[fold.train]).isdisjoint(subjects[fold.test])


@pytest.mark.parametrize("role", ["group", "time"])
def test_rows_without_a_group_or_a_time_are_in_no_fold(rng, role):
    dates = pd.date_range("2022", periods=400)
    table = (
        repeated_subjects(rng, "date", [8] * 50) if role == "group" else drifting_series(rng, dates)
    )
    table["date"] = table.date.mask(rng.random(400) < 0.2)
    result = select(table, "LogisticRegression")
    assert result.model.schema.name_of(role) == "date"
    for fold in result.problem.plan.folds:
        assert table.date.iloc[np.r_[fold.train, fold.test]].notna().all()


def test_a_district_stays_a_predictor_and_gets_the_score_for_unseen_values_too(rng):
    district, x = rng.integers(0, 40, 1500), rng.normal(size=1500)
    y = draw(rng, 2.5 * rng.normal(size=40)[district] + x / 3)
    result = select(pd.DataFrame({"c": [f"D{k}" for k in district], "x": x, "y": y}), "XGBoost")
    assert result.scores["auc"].low > 0.75 > result.unseen_scores["auc"].high
    assert "For unseen values of 'c'" in str(result)


def test_a_category_and_an_extreme_need_five_groups(rng):
    patient = np.repeat(np.arange(60), 12)
    diagnosis = np.where(patient == 7, "leprosy", np.where(patient % 2, "asthma", "gout"))
    table = pd.DataFrame({"p": patient, "alias": [f"Q{k}x" for k in patient], "d": diagnosis})
    table = table.assign(pay=np.where(patient == 7, 870_000, rng.normal(4e4, 5e3, 720).round()))
    result = select(table.assign(y=draw(rng, 3 * (patient % 2) - 1.5)), group="p", by="d", out="m")
    assert not re.search(r"leprosy|Q\d+x|\b870,?000", saved_text("m"))
    assert result.model.schema.by_name["d"].categories == ("asthma", "gout")


@pytest.mark.parametrize("name", ["FormulaClf", "LogisticRegression", "LightGBM", "XGBoost"])
def test_an_unseen_or_newly_missing_category_gets_the_average_effect(rng, name):
    ward = rng.choice(["a", "b"], 2000, p=[0.25, 0.75])
    select(pd.DataFrame({"ward": ward, "y": draw(rng, 4 * (ward == "a") - 2)}), name, out="m")
    a, b, *others = logit(probability(symclass.load_model("m"), {"ward": ["a", "b", "c", None]}))
    np.testing.assert_allclose(others, 0.25 * a + 0.75 * b, atol=0.1)


def test_two_incomplete_rows_get_no_terms_of_their_own(rng):
    table = pd.DataFrame(rng.normal(size=(200, 4)), columns=list("abcd"))
    table["y"], table.loc[:1, :"d"] = draw(rng, 2 * table.a), np.nan
    assert "is missing]" not in select(table, "LogisticRegression").model.describe()


@pytest.mark.parametrize("write", [pyreadstat.write_sav, pyreadstat.write_dta])
def test_value_labels_annotate_their_codes(rng, write):
    table = pd.DataFrame({"region": rng.integers(1, 4, 300), "age": rng.integers(60, 90, 300)})
    table["y"] = draw(rng, 3 * (table.region == 2) - 1)
    labels = {"region": {1: "North", 2: "Other", 3: "Other"}, "age": {89: "89 or older"}}
    path = f"t.{write.__name__[-3:]}"
    write(table, path, column_labels={"age": "Age at entry"}, variable_value_labels=labels)
    model = select(path).model
    region, age = model.columns
    assert (region.categories, age.kind, age.label) == (("1", "2", "3"), "number", "Age at entry")
    assert probability(model, {"region": ["North"], "age": [70]}) == probability(
        model, {"region": [1], "age": [70]}
    )
    assert set(model.reasons(path, 1).value_1) >= {"1 (North)", "2 (Other)"}


def test_a_transport_file_keeps_its_last_row_and_its_dates():
    table = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=21).date, "y": [0, 1, 0] * 7})
    pyreadstat.write_xport(table, "t.xpt")
    dataset = load_table("t.xpt", "y")
    assert (dataset.n_rows, dataset.values["day"][0]) == (21, 19723)


@pytest.mark.slow
def test_xls_and_ods_hold_the_same_table(rng, tmp_path):
    table = pd.DataFrame({"x": rng.normal(size=30).round(3), "ward": ["a", "b", None] * 10})
    table.loc[3:5, "ward"] = "b"
    table = table.assign(day=pd.date_range("2024", periods=30), y=np.arange(30) % 2)
    with pd.ExcelWriter("t.xlsx", engine="openpyxl") as writer:
        table.to_excel(writer, index=False, startrow=2, startcol=1)
        writer.book.active.merge_cells("C7:C9")  # the three rows of ward b
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    for suffix in "xls", "ods":
        convert = [
            hosts.program("soffice"),
            profile,
            "--headless",
            "--convert-to",
            suffix,
            "t.xlsx",
        ]
        subprocess.run(convert, check=True, capture_output=True)
        actual = load_table(f"t.{suffix}", "y")
        np.testing.assert_equal(actual.values, load_table(table, "y").values)
        assert (actual.classes, actual.lines[0]) == ([0, 1], 4)


def test_large_integers_beside_a_null_stay_apart():
    codes = [2**60 + row % 10 for row in range(99)] + [None]
    frame = pl.DataFrame({"code": codes, "x": np.arange(100) % 7, "y": np.arange(100) % 3})
    for table in frame, frame.to_arrow():
        assert len(set(load_table(table, "y").values["code"])) == 11
        assert len(set(load_table(table, "y", group="code").groups)) == 11


@pytest.mark.slow
def test_force_deletes_only_what_the_model_lists(visits):
    model = select(visits, "XGBoost").model
    symclass.save_model(model, "m")
    for name in "index.html", "formula.py", "lightgbm.txt":
        Path("m", name).write_text("mine")
    symclass.save_model(select(visits, "DNN").model, "m", force=True)
    assert json.loads(Path("m/model.json").read_text())["files"] == ["network.npz", "columns.yaml"]
    assert not Path("m/xgboost.json").exists()
    assert [
        Path("m", name).read_text() for name in ("index.html", "formula.py", "lightgbm.txt")
    ] == ["mine"] * 3


def test_running_out_of_memory_is_one_sentence(capsys, monkeypatch):
    monkeypatch.setattr(api, "load_table", lambda *_, **__: np.empty(2**55))
    status, _, err = command(capsys, "inspect", "t.csv", "--target", "y")
    assert (status, err) == (
        1,
        "symclass: There is not enough memory; use fewer rows or columns.\n",
    )


def test_a_hang_up_waits_for_the_model_to_be_saved():
    with pytest.raises(Terminated) as late, Interrupts(saved=True) as interrupts:
        with pytest.raises(KeyboardInterrupt):
            os.kill(os.getpid(), signal.SIGHUP)
        interrupts.result = "saved"
    assert (late.value.code, late.value.result) == (128 + signal.SIGHUP, "saved")


def test_each_note_of_the_catalogue_is_in_use_and_only_the_command_names_flags():
    package = Path(symclass.__file__).parent
    library = [path for path in package.rglob("*.py") if path.parent.name != "cli"]
    source = "".join(path.read_text() for path in library)
    assert [code for code in CATALOGUE if source.count(f'"{code}"') < 2] == []
    # The others are flags of Snakemake and of pip.
    assert set(re.findall(r"(?<![\w-])--[a-z][a-z-]+", source)) <= {
        "--config",
        "--configfile",
        "--max-jobs-per-timespan",
        "--no-deps",
    }


def test_declared_conventions_survive_the_file():
    cells = {"day": ["01/02/2024", "03/04/2024"] * 10, "n": ["1,234", "2,500"] * 10}
    table = cells | {"y": [0, 0, 1, 1] * 5}
    columns = {"day": {"day_first": True}, "n": {"decimal": ","}}
    declared = symclass.inspect(table, "y", columns=columns, out="c.yaml").dataset
    np.testing.assert_equal(load_table(table, "y", columns="c.yaml").values, declared.values)


def test_an_ignored_time_splits_the_rows_but_does_not_predict(rng):
    table = {"day": range(40), "x": rng.normal(size=40), "y": [0, 1] * 20}
    dataset = load_table(table, "y", columns={"day": {"role": "time", "keep": True}}, ignore="day")
    assert (list(dataset.values), dataset.dependence.column) == (["x"], "day")


def test_a_declared_missing_label_is_missing_in_the_test_table_too(rng):
    table = {"x": rng.normal(size=30), "y": [0, 1, 99] * 10}
    assert load_table(table, "y", columns={"y": {"missing": [99]}}, test=table).n_test == 20


def test_no_summary_of_a_column_is_one_rows_value(rng):
    table = pd.DataFrame({"pay": rng.lognormal(10, 1, 200).round(2), "y": [0, 1] * 100})
    table = table.assign(sparse=np.nan, zeros=0.0, capped=100.0)
    table.loc[0, ["sparse", "zeros", "capped"]] = 123_000, 7700, 37.25
    table.loc[1:9, "sparse"] = -999  # With these codes, the column is not left out as nearly empty.
    columns = {"sparse": {"codes": [-999]}}
    result = select(table, "LogisticRegression", by="pay", columns=columns, out="m")
    profiles = result.model.schema.profiles
    assert profiles["sparse"].quantiles == profiles["sparse"].edges == profiles["zeros"].sizes == ()
    assert profiles["capped"].edges == (69,)
    assert "mostly 120000" not in saved_text("m")
    assert not any(f"{pay:.10g}" in " ".join(result.subgroups.value) for pay in table.pay)


@pytest.mark.parametrize("ignore", [[], ["age"]])
def test_a_missing_value_code_is_in_no_quartile(rng, ignore):
    age = np.r_[rng.integers(20, 80, 180), [999] * 20]
    table = {"age": age, "x": rng.normal(size=200), "y": [0, 1] * 100}
    subgroups = load_table(table, "y", by="age", ignore=ignore).subgroups
    assert (subgroups == "(others)").tolist() == (age == 999).tolist()


def test_subgroups_of_too_few_groups_are_refused_for_that_reason():
    site = np.arange(200) // 20
    table = {"site": site, "region": site % 3, "y": [0, 1] * 100}
    with pytest.raises(ValueError, match="from at least 5 groups"):
        load_table(table, "y", group="site", by="region")
