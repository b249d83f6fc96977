"""The default portfolio: its ensemble, its front of formulas, and what it says about them."""

import json
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from select_helpers import command, quick, quietly, small  # noqa: F401
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.metrics import log_loss

import symclass
from symclass.classifiers.extra_trees import ExtraTreesClf
from symclass.search.splits import Split, ValidationPlan
from symclass.selection.diagnostics import helpful_columns

pytestmark = pytest.mark.slow


def rough(n_rows, seed=0):
    """No short formula is right, so an ensemble gains."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(n_rows, 4)), columns=list("abcd"))
    frame["ward"] = rng.choice(["east", "north", "south"], n_rows)
    score = frame.a + 3 * np.sin(2.5 * (frame.b + frame.c)) + (frame.ward == "north")
    return frame.assign(outcome=score + rng.logistic(size=n_rows) > 0)


@pytest.fixture(scope="module")
def result():
    return symclass.select(rough(700), "outcome", jobs=1, verbose=False)


def test_the_ensemble_is_the_weighted_mean_of_its_members_and_beats_the_formula(result):
    model, new = result.model, rough(3000, seed=1)
    assert model.classifier == "Ensemble"
    assert result.leaderboard.weight.sum() == pytest.approx(1)
    losses = [log_loss(new.outcome, model.predict_proba(new, formula=f)) for f in (False, True)]
    assert losses[0] < losses[1]
    assert result.scores["log_loss"].value == pytest.approx(losses[0], abs=0.06)


def test_an_ensemble_is_saved_without_pickles_and_says_which_model_answered(result, capsys):
    new = rough(50, seed=1).assign(ward=["annex", None] + ["north"] * 48)
    symclass.save_model(result, "m")
    suffixes = {path.suffix for path in Path("m").glob("*.*")}
    assert suffixes - {".npz"} == {".json", ".py", ".yaml", ".html"}
    assert Path("m/1-xgboost.json").exists()
    with pytest.warns(symclass.TableWarning):
        loaded, kept = (m.predict_proba(new) for m in (symclass.load_model("m"), result.model))
    np.testing.assert_array_equal(loaded, kept)
    new.to_csv("new.csv")
    assert "for the formula's, add --formula" in command(capsys, "predict", "m", "new.csv")[2]
    assert "leave out --formula" in command(capsys, "predict", "m", "new.csv", "--formula")[2]
    listed = json.loads(Path("m/model.json").read_text())["files"]
    assert {str(path.relative_to("m")) for path in Path("m").rglob("*.*")} <= {
        "model.json",
        *listed,
    }
    quietly(rough(100), classifiers=["LogisticRegression"], out="m", force=True)
    assert not list(Path("m").glob("1-*"))


def test_the_front_runs_from_one_term_to_the_longest_formula(result):
    front = result.front
    assert list(front) == ["nodes", "auc", "log_loss", "formula"]
    assert front.nodes.is_monotonic_increasing
    assert front.nodes.iloc[0] <= 5
    assert result.formula.n_nodes in front.nodes.tolist()
    assert front.nodes.iloc[-1] == max(f.n_nodes or 0 for f in result.fitted.values())
    assert front.auc.iloc[0] < front.auc.max() - 0.03
    assert front.formula.iloc[0].startswith("score = ")


def test_an_ensemble_honours_monotonic_constraints():
    model = quietly(rough(400), classifiers=["XGBoost", "ExtraTrees"], increasing="b").model
    rows = pd.concat([rough(1, seed).loc[[0] * 40] for seed in range(10)])
    rows["b"] = np.tile(np.linspace(-2, 2, 40), 10)
    assert {member.classifier for member in model.black_box.members} == {"XGBoost", "ExtraTrees"}
    with warnings.catch_warnings(action="ignore"):
        probabilities = model.predict_proba(rows)[:, 1].reshape(10, 40)
    assert (np.diff(probabilities) >= -1e-7).all()


def test_a_plan_says_which_rows_search_and_which_score():
    frame, rows = rough(300), np.arange(300)
    plan = ValidationPlan(rows[:200], [Split(rows[:100], rows[100:200])], rows[200:])
    result = quietly(frame, classifiers=["XGBoost", "FormulaClf"], plan=plan)
    assert result.holdout.tolist() == list(range(200, 300))
    flipped = frame.assign(outcome=frame.outcome ^ (rows >= 200))
    other = quietly(flipped, classifiers=["XGBoost", "FormulaClf"], plan=plan)
    assert other.scores["auc"].value == pytest.approx(1 - result.scores["auc"].value)


def test_columns_that_stand_in_for_each_other_are_named_and_not_called_chance():
    rng = np.random.default_rng(0)
    y = np.arange(80) % 2
    frame = pd.DataFrame(rng.normal(size=(80, 12))).add_prefix("gene")
    frame.iloc[:, :6] += 7 * y[:, None]
    result = quietly(frame.assign(outcome=y), classifiers=["FormulaClf"])
    stability = result.stability.set_index("column")
    markers = set(frame.columns[:6])
    assert set(stability.index) <= markers
    assert stability.frequency.sum() >= 1
    assert all(
        set(names) < markers and names for names in stability.stand_ins[stability.in_formula]
    )
    assert all(
        helpful_columns(result.problem, result.model.formula, result.choice.formula).values()
    )


def test_subgroups_of_a_series_get_no_skill_from_its_trend():
    rng = np.random.default_rng(1)
    frame = pd.DataFrame({"day": range(3000), "x": rng.random(3000), "arm": ["a", "b"] * 1500})
    frame["outcome"] = rng.random(3000) < np.linspace(0.05, 0.9, 3000)
    result = quietly(frame, classifiers=["LogisticRegression"], time="day", by="arm")
    assert all(auc.low < 0.5 < auc.high for auc in result.subgroups.auc)
    # Each period flags other rows, which moves both recalls, but hardly their mean.
    assert result.score.high - result.score.low < 0.15
    assert result.validation.periods.observed.map(lambda rate: rate.value).is_monotonic_increasing


def test_a_class_that_only_the_last_rows_have_gets_a_formula():
    frame = rough(300).assign(t=range(300))
    frame["outcome"] = frame.outcome.astype(str).mask(frame.t >= 285, "late")
    assert "late" in quietly(frame, classifiers=["FormulaClf"], time="t").model.formula.labels


def test_ordered_classes_get_the_most_probable_one():
    frame = rough(500)
    frame["outcome"] = np.digitize(frame.a + frame.d / 2, [-1.5, 1.3])
    model = quietly(frame.drop(columns="d"), classifiers=["FormulaClf"], ordered=[0, 1, 2]).model
    assert (model.predict(frame) == model.predict_proba(frame).argmax(axis=1)).all()


def test_the_saved_trees_are_scikit_learns():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 3))
    y = np.digitize(X[:, 0] + X[:, 1] * X[:, 2] + rng.logistic(size=2000), [-1, 1])
    ours = ExtraTreesClf(300, random_state=0).fit(X[:1000], y[:1000])
    theirs = ExtraTreesClassifier(300, max_features=0.5, min_samples_leaf=5, random_state=1)
    expected = theirs.fit(X[:1000], y[:1000]).predict_proba(X[1000:])
    assert np.abs(ours.predict_proba(X[1000:]) - expected).mean() < 0.01
    ours.forest_.right[0] = 10**7
    with pytest.raises(ValueError, match="trees do not fit"):
        ours.load_weights(ours.dump_weights())


def test_a_category_that_is_rare_in_one_fold_is_kept_for_the_others():
    frame = rough(150)
    frame.loc[:5, "ward"] = "west"  # Six rows are enough for the table, but not for every fold.
    result = quietly(frame, "outcome", classifiers=["FormulaClf"])
    profile = result.model.schema.profiles["ward"]
    assert len(profile.shares) == 4
    assert result.model.predict_proba(frame).shape == (150, 2)
