"""Calibrated probabilities, unbiased validation, and the simplest model that is as good."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from select_helpers import (
    mixed,
    note_codes,
    predictions,
    quick,  # noqa: F401
    quietly,
    select_command,
)
from sklearn import metrics

from symclass.api import load_model
from symclass.registry import REGISTRY
from symclass.selection.options import BASELINE, names_with

pytestmark = pytest.mark.slow


def loans(rows=1500, seed=0):
    """About one in seven is bad. The last column is the true risk."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(size=(rows, 3)), columns=["debt", "income", "noise"])
    risk = expit(frame.debt - frame.income - 2.4)
    return frame.assign(outcome=np.where(random.random(rows) < risk, "bad", "good")), risk


def test_an_underconfident_model_is_reported_as_such():
    shrunken = REGISTRY["XGBoost"].changed(
        {"n_estimators": 60, "learning_rate": 0.01, "max_depth": 3}
    )
    slope = quietly(loans()[0], classifiers=[shrunken]).calibration_slope
    assert slope.low > 1.5
    true = quietly(loans()[0], classifiers=[BASELINE]).calibration_slope
    assert true.low < 1 < true.high


@pytest.mark.parametrize("name", [BASELINE, "ClaSyCo"])
def test_with_a_test_table_the_saved_formula_is_the_one_that_was_scored(name):
    test = loans(400, seed=1)[0]
    result = quietly(loans()[0], classifiers=[name], test=test, out="m")
    model, bad = load_model("m"), test.outcome == "bad"
    p, labels = model.predict_proba(test)[:, 0], model.predict(test)
    assert {name: score.value for name, score in list(result.scores.items())[:5]} == pytest.approx(
        {
            "auc": metrics.roc_auc_score(bad, p),
            "log_loss": metrics.log_loss(bad, p),
            "brier": metrics.brier_score_loss(bad, p),
            "balanced_accuracy": metrics.balanced_accuracy_score(test.outcome, labels),
            "accuracy": metrics.accuracy_score(test.outcome, labels),
        },
        abs=1e-4,
    )
    assert "the test table's 400 rows" in str(result)
    for row in result.thresholds.itertuples():
        flagged = p >= row.threshold
        assert row.sensitivity.value == pytest.approx(metrics.recall_score(bad, flagged))
        assert row.specificity.value == pytest.approx(metrics.recall_score(~bad, ~flagged))
        assert row.ppv.value == pytest.approx(metrics.precision_score(bad, flagged))
        assert row.npv.value == pytest.approx(metrics.precision_score(~bad, ~flagged))


@pytest.mark.parametrize(
    ("options", "mean", "threshold"),
    [
        ([], 0.14, None),
        (["--positive", "Bad", "--threshold", 0.3], 0.14, 0.3),
        (["--positive", "good", "--threshold", 0.3], 0.14, 0.7),
        (["--metric", "accuracy"], 0.14, 0.5),
        (["--class-weight", "balanced"], 0.39, 0.5),
    ],
)
def test_what_probabilities_mean_and_where_labels_change(capsys, options, mean, threshold):
    frame = loans()[0]
    assert select_command(capsys, frame, "--classifiers", BASELINE, *options)[0] == 0
    result = predictions(capsys, "m", "t.csv")
    threshold = threshold or (frame.outcome == "bad").mean()
    assert result.probability_bad.mean() == pytest.approx(mean, abs=0.03)
    assert (result.prediction == "bad").equals(result.probability_bad >= threshold)
    said = 0.3 if "--threshold" in options else threshold
    assert f"if its probability is {said:.3g} or more" in Path("m/index.html").read_text()


def test_a_threshold_needs_to_know_its_class_unless_that_is_plain():
    frame = loans(200)[0]
    with pytest.raises(ValueError, match="needs `positive`"):
        quietly(frame, threshold=0.2)
    frame["outcome"] = np.where(frame.outcome == "good", "Yes", "No")
    assert quietly(frame, threshold=0.2, classifiers=[BASELINE]).model.decision.positive == 1


def test_the_baseline_is_always_scored_but_wins_only_if_it_may():
    frame = loans()[0].drop(columns="noise")
    alone = quietly(frame, classifiers=["XGBoost"])
    assert alone.leaderboard.classifier.tolist() == [BASELINE, "XGBoost"]
    assert (alone.model.classifier, alone.formula, len(alone.trials)) == ("XGBoost", None, 1)
    assert "Compared with logistic regression, the model has an AUC" in str(alone)
    both = quietly(frame, classifiers=["XGBoost", "ClaSyCo", BASELINE], out="m")
    assert both.model.classifier == BASELINE
    assert "* debt" in load_model("m").describe()


def test_labels_that_are_random_by_group_score_no_better_than_chance():
    random = np.random.default_rng(0)
    people = pd.DataFrame(random.normal(size=(60, 4))).add_prefix("x")
    frame = people.assign(person=range(60), outcome=np.arange(60) % 2).loc[np.arange(480) // 8]
    frame["x0"] += 0.01 * random.normal(size=480)
    blind = quietly(frame, classifiers=["XGBoost"], ignore=["person"], independent=True)
    assert quietly(frame, classifiers=["XGBoost"], ignore=["person"]).score.low < 0.5
    result = quietly(frame, classifiers=["XGBoost"], group="person")
    assert result.score.low < 0.5 < blind.score.low
    assert result.score.high - result.score.low > 0.25
    assert result.trials[0].score < 0.05 < blind.trials[0].score
    assert "person" not in [column.name for column in result.model.columns]
    assert "60 values of 'person'" in str(result)


def test_a_rule_that_turns_round_in_time_scores_badly():
    x = np.random.default_rng(0).normal(size=400)
    day = np.arange(400) // 4
    frame = pd.DataFrame({"x": x, "day": day, "outcome": (x > 0) == (day < 80)})
    frame = frame.sample(frac=1, random_state=0)
    result = quietly(frame, classifiers=[BASELINE], time="day")
    for fold in result.problem.plan.folds:
        assert frame.day.iloc[fold.train].max() < frame.day.iloc[fold.test].min()
    assert result.score.value < 0.8
    assert "late_decline" in note_codes(result)
    assert result.validation.periods.balanced_accuracy.iloc[-1].value < 0.1
    assert [column.name for column in result.model.columns] == ["x"]
    kept = quietly(frame, classifiers=[BASELINE], time="day", keep=["day"])
    assert [column.name for column in kept.model.columns] == ["x", "day"]


@pytest.mark.parametrize("positive", ["bad", "good"])
@pytest.mark.parametrize("name", [BASELINE, "FormulaClf"])
def test_monotonic_constraints_hold_even_against_the_data(name, positive):
    frame = loans(400)[0]
    options = {"positive": positive, "increasing": ["income", "debt"]}
    result = quietly(frame, classifiers=[name, "XGBoost", "LightGBM"], **options)
    assert not [trial.error for trial in result.trials if trial.error]
    (left_out,) = [note for note in result.notes if note.code == "classifiers_left_out"]
    assert "LightGBM" in left_out
    position = result.model.classes.index(positive)
    before = result.model.predict_proba(frame)[:, position]
    changes = [
        result.model.predict_proba(frame.assign(**{name: frame[name] + 1}))[:, position] - before
        for name in ("income", "debt")
    ]
    assert np.min(changes) >= 0 < np.max(changes)


def test_a_smaller_formula_of_the_same_classifier_must_keep_nearly_all_the_gain():
    result = quietly(loans(600)[0], classifiers=["ClaSyCo"], trials=8)
    best = max(trial.score for trial in result.trials)
    close = [trial for trial in result.trials if trial.score >= 0.95 * best]
    assert result.choice.formula.trial.n_nodes == min(trial.n_nodes for trial in close)


def test_no_formula_is_larger_than_max_nodes():
    result = quietly(mixed(), classifiers=["FormulaClf", "ClaSyCo", BASELINE], max_nodes=9)
    sizes = result.leaderboard.set_index("classifier").n_nodes
    assert max(result.formula.n_nodes, sizes["FormulaClf"], sizes["ClaSyCo"]) <= 9 < sizes[BASELINE]


@pytest.mark.parametrize("name", names_with("on request")[:1])
def test_a_classifier_on_request_is_saved(name):
    result = quietly(
        mixed(), classifiers=[REGISTRY[name].changed({"n_pop": 20, "n_gens": 3})], out="m"
    )
    assert result.model.classifier == name
    assert (load_model("m").predict(mixed()) == result.model.predict(mixed())).all()


def test_the_number_of_jobs_changes_nothing():
    options = {"classifiers": ["ClaSyCo", "XGBoost", "LightGBM", "DNN"], "trials": 11}
    one, three = (quietly(mixed(), jobs=jobs, **options) for jobs in (1, 3))
    assert [replace(t, seconds=0) for t in one.trials] == [
        replace(t, seconds=0) for t in three.trials
    ]
    assert str(one) == str(three)
    assert (one.model.predict_proba(mixed()) == three.model.predict_proba(mixed())).all()


def test_a_long_regression_may_win_but_is_not_offered_as_the_formula():
    random = np.random.default_rng(0)
    labels = np.arange(120) % 2
    frame = pd.DataFrame(random.normal(size=(120, 150)) + 0.5 * labels[:, None]).add_prefix("g")
    result = quietly(frame.assign(outcome=labels), classifiers=[BASELINE, "FormulaClf"], out="m")
    assert result.leaderboard.set_index("classifier").weight[BASELINE] > 0.9
    assert result.choice.formula.name == "FormulaClf"
    saved = load_model("m")
    assert len(saved.describe().splitlines()) < 80
    np.testing.assert_array_equal(saved.predict_proba(frame), result.model.predict_proba(frame))
    assert (saved.predict_proba(frame) != saved.predict_proba(frame, formula=True)).any()


def test_one_is_the_positive_class_beside_minus_one_though_both_are_floats():
    frame = loans(200)[0]
    frame["outcome"] = np.where(np.arange(200) % 4, 1.0, -1.0)
    assert quietly(frame, classifiers=[BASELINE]).model.decision.positive == 1


def test_the_higher_of_two_ordered_classes_is_positive_though_it_is_the_commoner():
    frame = loans(200)[0]
    labels = np.where(np.arange(200) % 4, "high", "low")
    frame["outcome"] = pd.Categorical(labels, ["low", "high"], ordered=True)
    model = quietly(frame, classifiers=[BASELINE], threshold=0.3).model
    assert model.classes[model.decision.positive] == "high"


def test_counts_may_be_numpy_integers():
    quietly(loans(200)[0], classifiers=["PointsClf"], points=np.int64(3), out="m")
    assert load_model("m").params["max_conditions"] == 3


def test_the_summary_counts_the_baselines_trials_if_there_are_no_others():
    assert str(quietly(mixed(), classifiers=[BASELINE], trials=None)).startswith("Best of 1 trial:")
