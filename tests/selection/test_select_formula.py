"""formula.py, and text that has to stay text."""

import csv
import html
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from select_helpers import (
    exported,
    mixed,
    predictions,
    quick,  # noqa: F401
    quietly,
    select_command,
)
from studies import SYMBOLIC

from symclass.api import load_model
from symclass.model.saving import export

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("name", ["FormulaClf", *SYMBOLIC])
def test_formula_py_reproduces_predict_on_raw_rows(capsys, name):
    select_command(capsys, mixed(), "--classifiers", name)
    new = mixed(300, seed=5)
    new.loc[:9, "ward"], new.loc[5:20, "seen"] = "unheard of", None
    new.to_csv("new.csv", index=False, na_rep="NA")
    expected = predictions(capsys, "m", "new.csv", "--formula").prediction.tolist()
    with Path("new.csv").open() as file:
        as_text = {name: cells for name, *cells in zip(*csv.reader(file), strict=True)}
    assert len(set(expected)) > 1
    for table in (new, pd.read_csv("new.csv"), as_text, new.convert_dtypes()):
        assert exported()(table).tolist() == expected


@pytest.mark.parametrize("name", ["GPLearnClf", "FormulaClf"])
def test_a_column_of_mean_5000_and_spread_one_hundredth_with_only_numpy(capsys, name):
    frame = pd.DataFrame(np.random.RandomState(0).normal(size=(200, 12))).add_prefix("c")
    frame["outcome"] = np.where(frame.c2 > 0, "yes", "no")
    frame["c2"] = 5000 + 0.01 * frame.c2
    out = select_command(capsys, frame, "--classifiers", name)[1]
    expected = predictions(capsys, "m", "t.csv", "--formula").prediction
    assert "c2" in out
    assert (expected == frame.outcome).mean() >= 0.95
    script = (
        "import json, sys; sys.modules.update(dict.fromkeys(['pandas', 'scipy', 'symclass'])); "
        "import formula; print(*formula.predict(json.load(sys.stdin)))"
    )
    columns = json.dumps(frame.to_dict("list"))
    printed = subprocess.check_output(
        [sys.executable, "-c", script], cwd="m", input=columns, text=True
    )
    assert printed.split() == expected.tolist()


def test_a_formula_that_uses_no_column_still_answers_every_row():
    frame = pd.DataFrame({"x": [0, 1] * 30, "outcome": list("aabb") * 15})
    model = quietly(frame, classifiers=["FormulaClf"], out="m").model
    assert model.needed_columns(formula=True) == []
    other = {"other": [1, 2, 3]}
    assert exported()(other).tolist() == model.predict(other, formula=True).tolist()
    assert len(exported()(other)) == 3


AWKWARD = ["<script>", "=1+1", "a_b & 5%", "lambda", "вес", "N", "n", "E", "I", "exec", "rain %"]
AWKWARD += ["a b", "a_b", "distance, km", "dose[mg]", "age<40", '"""\nraise SystemExit # {x}\\']


def test_awkward_headers_stay_text_and_distinct():
    """Each column in turn decides the class, so the formula has to name it."""
    frame = pd.DataFrame(np.random.RandomState(0).normal(size=(80, len(AWKWARD))), columns=AWKWARD)
    for name in AWKWARD:
        labelled = frame.assign(outcome=frame[name] > 0)
        model = quietly(labelled, classifiers=["GPLearnClf"], class_weight="balanced").model
        module = {}
        exec(export(model, "python").decode(), module)
        assert name in [column.name for column in module["COLUMNS"].values()]
        assert (module["predict"](frame) == (frame[name] > 0)).mean() > 0.9


def test_awkward_labels_and_categories_stay_text(capsys):
    labels = AWKWARD[:5]
    frame = pd.DataFrame(np.random.RandomState(0).normal(size=(150, len(AWKWARD))), columns=AWKWARD)
    frame["<b>kind"] = frame["<i>label"] = labels * 30
    options = ["--classifiers", "XGBoost,LightGBM,ClaSyCo"]
    status, out, _ = select_command(capsys, frame, *options, target="<i>label")
    assert (status, "Failed" in out) == (0, False)
    text = Path("m/index.html").read_text()
    assert not any(tag in text for tag in ["<script", "<b>kind", "<i>label"])
    assert all(name in html.unescape(text) for name in AWKWARD)
    result = predictions(capsys, "m", "t.csv")
    assert result.prediction.tolist() == ["<script>", "'=1+1", "a_b & 5%", "lambda", "вес"] * 30
    assert set(result.columns[1:]) == {f"probability_{label}" for label in labels}
    assert exported()(frame).tolist() == load_model("m").predict(frame, formula=True).tolist()
