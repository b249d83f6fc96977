"""`symclass select`, as a user meets it."""

import html
import inspect
import re
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from select_helpers import (
    ALL,
    DRAW,
    command,
    exported,
    mixed,
    note_codes,
    quick,  # noqa: F401
    quietly,
    select_command,
)
from sklearn.metrics import balanced_accuracy_score

from symclass.api import save_model, select
from symclass.cli import verb_parsers
from symclass.registry import REGISTRY
from symclass.reporting import model_report
from symclass.selection.options import BASELINE


def test_every_classifier_gets_a_trial_and_the_report_shows_it_all(capsys, monkeypatch):
    monkeypatch.setattr(model_report, "svg", DRAW)
    status, out, err = select_command(
        capsys, mixed(), "--ignore", "SEEN", "--trials", 1, target=" Outcome"
    )
    n_trials = len(ALL) + 5  # The portfolio comes on top.
    assert status == 0
    assert f"Best of {n_trials} trials" in out
    assert "150 cross-validated rows" in out
    assert "Add up each term times its coefficient" in out
    assert f"{n_trials}/{n_trials}" in err
    assert "Failed" not in out
    text = Path("m/index.html").read_text()
    parts = [
        "The classifiers that were compared",
        "95% interval",
        "Confusion matrix",
        "data:image/svg",
        "The formula in full",
    ]
    for part in [
        *ALL,
        BASELINE,
        *parts,
        "you asked for that",
        "is left out, because",
        "written None",
        "Every trial's score",
    ]:
        assert part in text
    assert not re.search(r'(src|href)="(?!data:|#)', text)


def test_python_and_the_command_have_the_same_options_and_defaults():
    parameters = inspect.signature(select).parameters
    parsed = vars(verb_parsers()["select"].parse_args(["t.csv", "--target", "y", "--out", "m"]))
    assert parameters.keys() - parsed.keys() == {"verbose"}
    for name in parsed.keys() - {"table", "target", "out"}:
        assert parsed[name] == ([] if parameters[name].default == () else parameters[name].default)
    with pytest.raises(TypeError, match="max_node"):
        select(mixed(), "outcome", max_node=3)


def test_the_report_names_options_as_the_user_gave_them(capsys):
    quietly(mixed(), classifiers=["FormulaClf"], out="from_python")
    select_command(capsys, mixed(), "--classifiers", "FormulaClf")
    python, shell = (Path(folder, "index.html").read_text() for folder in ("from_python", "m"))
    assert "<code>max_nodes</code>" in python
    assert not re.search(r"--[a-z]", python)
    assert "<code>--max-nodes</code>" in shell


def test_the_report_shows_the_constraint_of_a_column_that_has_a_label():
    columns = {"dose": {"label": "Daily dose"}}
    quietly(mixed(), "smoker", [BASELINE], columns=columns, increasing="dose", out="m")
    assert "constrained to only rise" in Path("m/index.html").read_text()


def test_the_search_never_sees_the_hold_out():
    frame = mixed()
    first = quietly(frame, classifiers=["XGBoost"], trials=2, plan="holdout")
    # Values like these would move any median, scale or list of categories that saw them.
    frame.loc[first.holdout, ["dose", "ward"]] = [1e6, "elsewhere"]
    second = quietly(frame, classifiers=["XGBoost"], trials=2, plan="holdout")
    assert [t.score for t in first.trials] == [t.score for t in second.trials]
    assert second.score.value < 0.5 < first.score.value
    assert first.score.value == pytest.approx(
        balanced_accuracy_score(first.validation.rows.y_true, first.validation.rows.predicted)
    )
    assert np.bincount(first.validation.rows.y_true) == pytest.approx(
        np.bincount(first.table.y) / 5, abs=1
    )
    refitted = second.model.black_box
    assert "elsewhere" in str(refitted.features)


def test_the_seed_decides_the_result():
    first, again, other = (quietly(mixed(), classifiers="clasyco", seed=s) for s in (1, 1, 2))
    assert str(first) == str(again) != str(other)


def test_a_black_box_that_wins_comes_with_the_formula_and_its_cost():
    x = np.random.RandomState(0).rand(400)
    frame = pd.DataFrame({"x": x, "outcome": (x * 8).astype(int) % 2})
    result = quietly(frame, classifiers=["XGBoost", "CartesianClf"], out="m")
    assert result.leaderboard.set_index("classifier").weight["XGBoost"] > 0.9
    assert result.formula_cost.value > 0.1
    assert result.formula_cost.value == pytest.approx(
        result.score.value - result.formula_score.value
    )
    difference = result.scores["auc"].value - result.formula_scores["auc"].value
    assert f"the formula has an AUC that is {difference:.3f} lower (95% interval" in str(result)
    assert result.model.describe().splitlines()[0] in html.unescape(
        Path("m/index.html").read_text()
    )
    assert (result.model.predict(frame) != result.model.predict(frame, formula=True)).any()
    assert (exported()(frame) == result.model.predict(frame, formula=True)).all()


def test_a_rare_class_is_predicted_and_a_constant_winner_is_flagged():
    x = np.r_[np.linspace(0, 1, 190), np.linspace(0.8, 1, 10)]
    frame = pd.DataFrame({"x": x, "outcome": [0] * 190 + [1] * 10})
    # Even where the rare class lives it is outnumbered, so it is never the most probable.
    assert quietly(frame, classifiers=["XGBoost"]).model.predict(frame)[190:].mean() >= 0.8
    assert "one_class_predicted" in note_codes(quietly(frame[170:], classifiers=["LightGBM"]))


def test_non_consecutive_labels_come_back_and_a_single_row_class_is_refused():
    frame = mixed(90).assign(outcome=[1, 2, 5] * 30)
    result = quietly(frame)
    assert [trial.status for trial in result.trials] == ["complete"] * len(ALL)
    assert set(result.model.predict(frame).tolist()) <= {1, 2, 5} == set(result.model.classes)
    with pytest.raises(ValueError, match="class 2 has only 1 row"):
        quietly(frame.assign(outcome=[2] + [1, 5] * 44 + [1]))


@pytest.mark.parametrize("name", ALL)
def test_a_label_absent_from_training_leaves_the_others_as_they_are(name):
    X, y = np.repeat([[0.0], [1.0]], 40, axis=0), np.repeat([1, 5], 40)
    assert REGISTRY[name].build({}, 0).fit(X, y).predict([[0.0], [1.0]]).tolist() == [1, 5]


def test_parity5_gets_one_plain_note_about_lightgbm(capfd):
    frame = pd.DataFrame(product([0, 1], repeat=5)).add_prefix("bit")
    frame["outcome"] = frame.sum(axis=1) % 2
    status, out, err = select_command(capfd, frame, "--classifiers", "LightGBM", "--trials", 3)
    assert (status, out.count("LightGBM could not split")) == (0, 1)
    assert all(line.startswith("Searching") for line in err.splitlines() if line.strip())


def test_a_tie_goes_to_the_formula():
    frame = pd.DataFrame({"x": [-1, -2, 1, 2] * 10, "outcome": list("aabb") * 10})
    result = quietly(frame, classifiers=["XGBoost", "ClaSyCo"], metric="auc")
    assert result.model.classifier == "ClaSyCo"


def test_nothing_is_overwritten_unasked(capsys):
    result = quietly(mixed(), classifiers=["XGBoost"], out="m")
    Path("m/notes.txt").write_text("mine")
    before = Path("m/model.json").read_bytes()
    assert "add --force" in select_command(capsys, mixed())[2]
    with pytest.raises(ValueError, match="already exists"):
        save_model(result, "m")
    assert Path("m/model.json").read_bytes() == before
    assert select_command(capsys, mixed(), "--classifiers", "ClaSyCo", "--force")[0] == 0
    names = {path.name for path in Path("m").iterdir()}
    assert names == {
        "model.json",
        "index.html",
        "formula.py",
        "columns.yaml",
        "notes.txt",
        "report",
    }
    predict = ["predict", "m", "t.csv", "--out"]
    assert [command(capsys, *predict, "p.csv", *more)[0] for more in ([], [], ["--force"])] == [
        0,
        1,
        0,
    ]
    assert "the table itself" in command(capsys, *predict, "t.csv", "--force")[2]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--target", "dose"], "looks continuous"),
        (["--classifiers", "Forest"], "'Forest' is not a classifier"),
        (["--trials", 0], "1 or more"),
        (["--time-limit", 0], "more than 0"),
        (["--metric", "f1"], "--metric must be one of log_loss"),
        (["--class-weight", "auto"], "must be 'balanced'"),
        (["--plan", "both"], "folds or holdout"),
        (["--points", 31], "at most 30"),
        (["--jobs", 0], "1 or more"),
        (["--threshold", 20], "between 0 and 1"),
        (["--threshold", 0.2], "needs two classes"),
        (["--group", "ward", "--time", "seen"], "one group or one time"),
        (["--group", "smoker"], "needs 4 groups"),
        (["--target", "smoker", "--increasing", "ward"], "categories with no order"),
        (["--target", "smoker", "--increasing", "dose", "--decreasing", "Dose"], "both"),
        (["--ignore", "dosse"], "did you mean 'dose'"),
        (["--out", "t.csv"], "is a file"),
        (["--out", "t.csv/m"], "Cannot write"),
    ],
)
def test_a_refusal_is_one_line_and_leaves_nothing(capsys, options, message):
    status, out, err = select_command(capsys, mixed(), *options)
    assert (status, out, err.count("\n"), Path("m").exists()) == (1, "", 1, False)
    assert message in err
