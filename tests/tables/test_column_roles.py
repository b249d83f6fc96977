"""Reading a table, and deciding what each column is for."""

import numpy as np
import pandas as pd
import pytest
from user_tables import (
    auc_on,
    draw,
    drifting_series,
    is_refused_or,
    notes,
    probability,
    repeated_subjects,
    saved_text,
    select,
    with_warnings,
)

import symclass
from symclass.model.saving import export


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize(
    ("name", "sizes", "as_text"),
    [
        ("donor", [5] * 100, True),
        ("mouse", [8] * 100, False),
        ("patient_id", [1] * 790 + [14] * 15, False),
    ],
)
def test_repeated_subjects_do_not_score_on_noise(rng, name, sizes, as_text):
    assert select(repeated_subjects(rng, name, sizes, as_text), "LightGBM").scores["auc"].low < 0.55


@pytest.mark.parametrize(
    "flaw", ["one blank date", "written as 20220101", "irregular and shuffled"]
)
def test_a_series_does_not_score_on_noise(rng, flaw):
    steps = rng.integers(1, 6, 600) if flaw.startswith("irregular") else np.ones(600, int)
    dates = pd.Timestamp("2022-01-01") + pd.to_timedelta(steps.cumsum(), "D")
    table = drifting_series(
        rng, dates.strftime("%Y%m%d").astype(int) if "2022" in flaw else dates.strftime("%Y-%m-%d")
    )
    if "blank" in flaw:
        table.loc[100, "date"] = ""
    table = table.sample(frac=1, random_state=0) if "shuffled" in flaw else table
    assert select(table, "LightGBM").scores["auc"].low < 0.55


SUBJECTS = np.array(
    [
        "math",
        "art",
        "music",
        "physics",
        "biology",
        "history",
        "french",
        "latin",
        "sport",
        "chemistry",
        "drama",
        "english",
    ]
)
PREDICTORS = {  # name: its values and their log odds, from a whole number below 400
    "subject": lambda k: (SUBJECTS[k % 12], 2.5 * np.sin(k % 12 * 2.0)),
    "household": lambda k: (1 + k % 12, 0.6 * (k % 12 - 5)),
    "discharge_disposition_id": lambda k: (1 + k % 12, 2.5 * (k % 12 > 5) - 2.5 * (k % 12 < 6)),
    "# views": lambda k: (500 + 2017 * k + k % 7, (k - 200) / 50),
    "class_rank": lambda k: (1 + k, (200 - k) / 50),
}


@pytest.mark.parametrize("name", PREDICTORS)
def test_a_predictor_is_not_dropped_for_its_name_or_shape(rng, name):
    def table(k):
        values, log_odds = PREDICTORS[name](k)
        return pd.DataFrame(
            {name: values, "age": rng.normal(50, 10, len(k)).round(), "y": draw(rng, log_odds)}
        )

    assert (
        auc_on(select(table(rng.permutation(400))).model, table(rng.integers(0, 400, 3000))) > 0.8
    )


def test_a_designed_experiments_temperature_is_not_taken_for_time(rng):
    def table():
        T = np.repeat(np.arange(5, 51), 15)
        rows = pd.DataFrame(
            {
                "T": T,
                "pH": rng.uniform(4, 9, len(T)).round(1),
                "y": draw(rng, 3 - ((T - 30) / 7) ** 2),
            }
        )
        return rows.sample(frac=1, random_state=0)

    assert auc_on(select(table()).model, table()) > 0.85


@pytest.mark.parametrize(("sign", "new"), [(-1, [-10, -9, -8, -7]), (1, [96, 97, 98, 99])])
def test_a_new_value_is_not_taken_for_a_missing_value_code(rng, sign, new):
    x = rng.integers(0, 31, 800)
    model = select(pd.DataFrame({"x": x, "y": draw(rng, sign * (x - 15) / 3)})).model
    assert probability(model, {"x": new}).min() > 0.9


def test_a_suspected_code_is_not_merged_with_missing_values(rng):
    price = rng.choice([9, 19, 29, 99], 800)
    model = select(pd.DataFrame({"price": price, "y": draw(rng, (price - 40) / 15)})).model
    top, blank = probability(model, {"price": [99, np.nan]})
    assert top > 0.9 and blank < 0.6


def test_an_amount_without_a_multiplier_is_not_multiplied(rng):
    amount = np.exp(rng.normal(9.3, 1.3, 800))
    cells = [f"${x / 1000:.0f}k" if x >= 1000 else f"${x:.0f}" for x in amount]
    table = pd.DataFrame({"amount": cells, "y": draw(rng, 2 * (np.log(amount) - 9.3))})
    assert is_refused_or(
        lambda: np.all(
            np.diff(probability(select(table).model, {"amount": ["$500", "$2k", "$90k"]})) >= 0
        ),
        "amount",
    )


def test_units_that_differ_in_letter_case_are_not_one_unit(rng):
    large = rng.random(600) < 0.5
    cells = [
        f"{x} {'MW' if big else 'mW'}"
        for x, big in zip(rng.integers(1, 600, 600), large, strict=True)
    ]
    table = pd.DataFrame({"power": cells, "z": rng.normal(size=600), "y": draw(rng, 6 * large - 3)})

    def is_noted_or_learned():
        result = select(table)
        return "power" in notes(result) or result.scores["auc"].value > 0.85

    assert is_refused_or(is_noted_or_learned, "power")


@pytest.mark.parametrize("options", [{}, {"group": "patient_id"}])
def test_no_saved_file_names_a_patient_with_many_visits(rng, tmp_path, options):
    k, cd4 = np.repeat(np.arange(60), 12), rng.normal(500, 100, 720).round()
    table = pd.DataFrame(
        {"patient_id": k, "ssn": [f"900-{i + 10}-77{i:02}" for i in k], "cd4": cd4}
    )
    select(
        table.assign(y=draw(rng, rng.normal(0, 2.5, 60)[k] - (cd4 - 500) / 100)),
        out=tmp_path / "m",
        **options,
    )
    text = saved_text(tmp_path / "m")
    assert not [ssn for ssn in table.ssn.unique() if ssn in text]


def test_no_saved_file_holds_the_letters_of_a_rare_category(rng, tmp_path):
    table = pd.DataFrame({"diagnosis": rng.choice(["感冒", "高血压"], 600)})
    table["y"] = draw(rng, 3 * (table.diagnosis == "感冒") - 1.5)
    table.loc[5, "diagnosis"] = "梅毒"
    result = select(table, out=tmp_path / "m")
    assert "梅" not in saved_text(tmp_path / "m") + export(result.model, "sql").decode()


def test_an_estimator_and_its_saved_model_agree(rng, tmp_path):
    X = pd.DataFrame({"ward": rng.choice(["north", "south", "east"], 1500)})
    fitted = symclass.FormulaClf(random_state=0).fit(X, draw(rng, 3 * (X.ward == "north") - 2))
    symclass.save_model(fitted, tmp_path / "m")
    new = {"ward": ["North", " north", "west", None]}
    assert np.allclose(
        probability(fitted, new), probability(symclass.load_model(tmp_path / "m"), new)
    )


def test_an_unseen_category_does_not_depend_on_the_others_spelling(rng):
    rare = rng.random(3000) < 0.1
    y, new = draw(rng, -3 + 4 * rare), {"account": ["closed", None]}
    tables = (
        pd.DataFrame({"account": np.where(rare, word, "paid")}) for word in ("arrears", "unpaid")
    )
    first, second = (
        probability(symclass.FormulaClf(random_state=0).fit(X, y), new) for X in tables
    )
    assert np.allclose(first, second, atol=0.05) and first.max() < 0.3


def test_a_column_that_was_empty_may_hold_text_later(rng):
    X = pd.DataFrame(
        {"age": rng.normal(50, 10, 300), "remark": pd.Series([None] * 300, dtype="str")}
    )
    model = symclass.FormulaClf(random_state=0).fit(X, draw(rng, (X.age - 50) / 5))
    assert np.allclose(probability(model, X.assign(remark="late")), probability(model, X))


@pytest.mark.parametrize(
    "labels",
    [{"age": {89: "89 or older"}}, {"region": {1: "North", 2: "Other", 3: "South", 4: "Other"}}],
)
def test_stata_value_labels_do_not_replace_the_values(rng, tmp_path, labels):
    table = pd.DataFrame(
        {"region": rng.integers(1, 5, 400), "age": rng.integers(18, 95, 400).clip(max=89)}
    )
    table.assign(y=draw(rng, (table.age - 50) / 10)).to_stata(
        tmp_path / "t.dta", write_index=False, value_labels=labels
    )
    assert select(tmp_path / "t.dta").scores["auc"].value > 0.8


def test_a_small_tables_own_rows_raise_no_warning(rng):
    table = pd.DataFrame(rng.lognormal(3, 0.5, (30, 6)).round(1), columns=list("abcdef"))
    table["y"] = (table.a + rng.normal(0, 6, 30) > table.a.median()).astype(int)
    model = select(table).model
    assert not with_warnings(lambda: model.predict(table))[1]


def test_a_column_filled_for_one_class_only_is_reported_as_a_leak(rng):
    y = rng.choice(["died", "home", "ward"], 400)
    table = pd.DataFrame({"a": rng.normal(size=400), "y": y})
    table["death_date"] = np.where(
        y == "died", [f"2024-01-0{d}" for d in rng.integers(1, 9, 400)], ""
    )
    assert ("leak", "death_date") in [(note.code, note.column) for note in select(table).notes]


def test_the_only_value_of_a_nearly_empty_column_is_not_saved(rng, tmp_path):
    x = rng.normal(size=80)
    table = pd.DataFrame({"x": x, "viral_load": np.nan, "y": (x > 0).astype(int)})
    table.loc[7, "viral_load"] = 48213.0
    folder = tmp_path / "model"
    result = symclass.select(table, "y", classifiers=["XGBoost"], trials=1, out=folder)
    assert [column.name for column in result.model.columns] == ["x"]
    assert "48213" not in saved_text(folder)
