import numpy as np
import pandas as pd
import pytest
from made_up_study import SIX, one_each, results, run
from sklearn.tree import DecisionTreeClassifier

from symclass.analysis import datasets, meta
from symclass.analysis.ranks import Comparison

TREE = {"Tree": DecisionTreeClassifier()}


def meta_summary(winners):
    """Each dataset is larger than the last, and has one winner in all five of its runs."""
    runs = [run(f"d{d}", r, [(name, 1)]) for d, name in enumerate(winners) for r in range(5)]
    study = results(runs, {f"d{d}": {"rows": 100 + d} for d in range(len(winners))})
    return meta.summary(meta.meta_scores(study, 10, TREE)).set_index(["held_out", "learner"])


def test_a_real_pattern_survives_holding_out_datasets_and_not_shuffling():
    row = meta_summary(["DNN"] * 30 + ["ClaSyCo"] * 30).loc["datasets", "Tree"]
    assert row["score"] > 0.95
    assert row["shuffled"] < 0.62


def test_a_random_split_of_runs_scores_without_any_pattern():
    table = meta_summary(np.random.default_rng(0).choice(["DNN", "ClaSyCo"], 300))
    assert table.loc["runs", "Tree"].min() > 0.95
    assert table.loc["datasets", "Tree"]["score"] < 0.62
    assert table.loc["datasets", meta.MAXIMUM]["score"] > table.loc["datasets", "Tree"]["score"]


def test_duplicates_are_held_out_together():
    pairs = datasets.DUPLICATES
    runs = [run(name, 0, [(f"winner {i}", 1)]) for i, pair in enumerate(pairs) for name in pair]
    described = {name: {"rows": 100 + i} for i, pair in enumerate(pairs) for name in pair}
    scores = meta.meta_scores(results(runs, described), 5, TREE)
    # Each pair has a winner of its own, which only its other half could give away.
    assert scores.groupby("held_out")["score"].max().to_dict() == {"datasets": 0, "runs": 1}


def test_all_twelve_learners_run():
    runs = [run(f"d{d}", r, [(SIX[d % 2], 1)]) for d in range(10) for r in range(2)]
    scores = meta.meta_scores(results(runs, {f"d{d}": {"rows": 100 + d} for d in range(10)}), 1)
    assert scores.groupby("learner")["score"].count().tolist() == [4] * 12


@pytest.mark.parametrize(("datasets", "splits"), [(9, 50), (10, 0)])
def test_too_few_datasets_or_no_splits_fit_no_learner(datasets, splits):
    runs = [run(f"d{d}", r, [(SIX[d % 2], 1)]) for d in range(datasets) for r in range(2)]
    assert meta.meta_scores(results(runs), splits, {"Cannot be fitted": None}).empty


def recommended(planted, feature="landmark_interaction"):
    rng = np.random.default_rng(0)
    described, runs = {}, []
    for d in range(50):
        interaction = rng.uniform(0.3, 0.9)
        described[f"d{d}"] = {"rows": rng.integers(50, 500), feature: interaction}
        described[f"d{d}"] = {"heterogeneity": 0, "predictive_features": 1} | described[f"d{d}"]
        favourite = "DNN" if interaction > 0.6 else "ClaSyCo"
        for name in ("DNN", "ClaSyCo", "XGBoost"):
            score = rng.normal(0.7, 0.02) + 0.1 * (planted and name == favourite)
            runs.append(run(f"d{d}", 0, [(name, score)], name))
    study = results(runs, described, experiments=one_each(["DNN", "ClaSyCo", "XGBoost"]))
    study = Comparison(study)
    scores = meta.performance(study)
    return meta.evaluate(scores, meta.recommendations(study)).set_index("method")


def test_the_recommender_finds_a_planted_pattern():
    table = recommended(planted=True)
    assert table.loc[meta.ALL_FEATURES, "balanced_accuracy"] > 0.9
    assert table.loc[meta.ALL_FEATURES, "gain_low"] > 0.02
    assert table.loc[meta.SHAPE_ONLY, "gain_low"] < 0


def test_the_contribution_of_the_structure_features_is_measured_apart():
    assert recommended(True, "heterogeneity").loc[meta.ALL_FEATURES, "step_low"] > 0.01
    assert recommended(True).loc[meta.ALL_FEATURES, "step_low"] <= 0


def test_the_recommender_finds_none_in_noise():
    table = recommended(planted=False)
    assert (table["gain_low"] <= 0).all()
    assert (table["balanced_accuracy"] < 0.5).all()


def test_datasets_not_yet_measured_are_left_to_a_later_report():
    runs = [run(d, 0, [("DNN", 0.5), ("ClaSyCo", 0.6)]) for d in "ab"]
    scores = meta.performance(Comparison(results(runs, {"b": {"landmark_linear": np.nan}})))
    assert scores.to_dict("index") == {"a": {"ClaSyCo": 0.6, "DNN": 0.5}}


def test_regret_and_balanced_accuracy_by_hand():
    scores = pd.DataFrame(
        {"A": [0.9, 0.9, 0.5, 0.7], "B": [0.6, 0.8, 0.6, 0.7]}, index=list("wxyz")
    )
    choices = pd.DataFrame({"method": "m", "dataset": list("wxyz"), "recommended": list("ABBA")})
    table = meta.evaluate(scores, choices)
    assert table["regret"].tolist() == pytest.approx([0.1 / 4, 0.1 / 4])
    # A is best on w, x and half of z; B on y and the other half.
    assert table["balanced_accuracy"].tolist() == pytest.approx([0.5, (1.5 / 2.5 + 1 / 1.5) / 2])
