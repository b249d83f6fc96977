from itertools import combinations
from math import exp

import numpy as np
import pandas as pd
import pytest
from made_up_study import one_each, results, run
from scipy import stats

from symclass.analysis import ranks, wins
from symclass.analysis.datasets import TUNING_SET
from symclass.reporting.style import palette


def all_pairs(scores):
    return ranks.compare_across_datasets(scores, combinations(scores, 2))


def test_friedman_by_hand():
    scores = pd.DataFrame([[3, 2, 1], [3, 2, 1], [3, 1, 2], [2, 3, 1]])
    # Rank sums 5, 8 and 11: 12 / (4 * 3 * 4) * 210 - 3 * 4 * 4 = 4.5, on 2 degrees of freedom.
    assert ranks.friedman(scores).iloc[0].tolist() == pytest.approx([4, 3, 4.5, exp(-4.5 / 2)])
    assert ranks.friedman(scores[[0, 1]]).empty


def test_wilcoxon_by_hand():
    scores = pd.DataFrame({"a": [0.49, 0.52, 0.53, 0.54, 0.55, 0.56], "b": 0.5})
    row = all_pairs(scores).iloc[0]
    # The negative ranks sum to 1. Two of the 64 patterns of signs give 1 or less; twice that.
    assert row[["wins", "ties", "losses", "p"]].tolist() == [5, 0, 1, 4 / 64]
    assert row["win_rate"] == pytest.approx(500 / 6)
    assert row["effect_size"] == pytest.approx((20 - 1) / 21)


def ahead_on(*counts):
    """Return a column `a`, and others that it beats on ten datasets but for the closest few."""
    leads = np.arange(1, 11) / 100
    others = {f"b{n}": 0.5 - np.where(np.arange(10) < n, -leads, leads) for n in counts}
    return pd.DataFrame({"a": 0.5, **others})


def test_one_against_all_corrects_for_its_own_tests_alone():
    scores = ahead_on(0, 1, 2)
    table = ranks.compare_across_datasets(scores, [("a", "b0"), ("a", "b1"), ("a", "b2")])
    # The negative ranks sum to 0, 1 and 3, which 1, 2 and 5 of 1,024 patterns do not exceed.
    assert table["p"].tolist() == pytest.approx([2 / 1024, 4 / 1024, 10 / 1024])
    assert table["p_holm"].tolist() == pytest.approx([6 / 1024, 8 / 1024, 10 / 1024])
    assert all_pairs(scores)["p_holm"].iloc[0] == pytest.approx(6 * 2 / 1024)


def test_a_clique_holds_no_significant_pair():
    p = pd.DataFrame(np.ones((5, 5)))
    for first, second in [(0, 2), (0, 3), (0, 4), (1, 4), (2, 4), (3, 4)]:
        p.loc[first, second] = p.loc[second, first] = 0.01
    assert ranks.cliques(p) == [[0, 1], [1, 2, 3]]


def test_the_front_by_hand():
    score = pd.Series([0.7, 0.8, 0.8, 0.75, 0.9, 0.7])
    cost = pd.Series([1, 5, 6, 7, np.nan, 1])
    assert ranks.on_front(score, cost).tolist() == [True, True, False, False, False, True]


def test_ranks_by_subgroup_by_hand():
    ahead = {min(TUNING_SET): "FormulaClf", "a": "DNN", "b": "DNN", "c": "FormulaClf"}
    runs = [
        run(dataset, 0, [(name, 1.0)], name, score=0.6 + 0.1 * (name == best))
        for dataset, best in ahead.items()
        for name in ("FormulaClf", "DNN")
    ]
    described = {"a": {"classes": 3, "rows": 100}, "b": {"rows": 101}}
    study = results(runs, described, experiments=one_each(["FormulaClf", "DNN"]))
    table = ranks.Comparison(study).subgroup_ranks()
    selected = table[table["classifier"] == "FormulaClf"].set_index("subgroup")
    assert selected["mean_rank"].to_dict() == pytest.approx(
        {
            "all": 1.5,
            "real": 5 / 3,
            "synthetic": 1,
            "binary": 4 / 3,
            "multinomial": 2,
            "up to 100 rows": 2,
            "101 to 250 rows": 4 / 3,
            "tuning set": 1,
            "outside the tuning set": 5 / 3,
        }
    )


@pytest.mark.filterwarnings("error")
def test_identical_classifiers_do_not_differ():
    scores = pd.DataFrame(1.0, index=range(5), columns=list("abc"))
    assert ranks.friedman(scores)["p"].tolist() == [1]
    assert all_pairs(scores)[["win_rate", "p_holm"]].to_numpy().tolist() == [[50, 1]] * 3


def test_one_observation_per_dataset_on_shared_splits():
    tested = {
        ("DNN", "pima"): [0.6, 0.8],
        ("DNN", "diabetes"): [0.9],
        ("DNN", "iris"): [1.0, 0.0],  # The SVM has not finished the second split.
        ("SVM", "pima"): [0.5, 0.5],
        ("SVM", "diabetes"): [0.7],
        ("SVM", "iris"): [1.0],
    }
    runs = [
        run(dataset, r, [(name, 1.0)], name, score=score)
        for (name, dataset), scores in tested.items()
        for r, score in enumerate(scores)
    ]
    study = results(runs, experiments=one_each(["DNN", "SVM", "ClaSyCo"]))
    table = ranks.Comparison(study).ranking
    assert table[["classifier", "datasets", "mean_rank", "score"]].to_numpy().tolist() == [
        ["DNN", 2, 1.25, pytest.approx(0.9)],
        ["SVM", 2, 1.75, pytest.approx(0.8)],
    ]
    assert ranks.optimism_table(study)["overstatement"].tolist() == pytest.approx([0.35, 0.2])


@pytest.mark.parametrize(
    ("n_datasets", "shift", "spread", "conclusion"),
    [
        (20, 0.0, 0.005, "equivalent"),
        (8, 0.0, 0.005, "inconclusive"),
        (20, 0.0, 0.2, "inconclusive"),
        (20, 0.05, 0.01, "better"),
        (20, -0.05, 0.01, "worse"),
    ],
)
def test_no_significant_difference_is_not_equivalence(n_datasets, shift, spread, conclusion):
    scores = pd.DataFrame({"a": 0.7 + shift + np.linspace(-spread, spread, n_datasets), "b": 0.7})
    assert all_pairs(scores)["conclusion"].item() == conclusion


def test_quantiles_and_paired_tests_on_each_dataset():
    rng = np.random.default_rng(0)
    plain = rng.uniform(0.5, 0.9, (2, 10))
    tested = {"A": plain, "B": plain + rng.normal([[-0.1], [0]], 0.02, (2, 10))}
    runs = [
        run(f"d{dataset}", split, [(name, 1.0)], name, score=score)
        for name, scores in tested.items()
        for (dataset, split), score in np.ndenumerate(scores)
    ]
    comparison = ranks.Comparison(results(runs, experiments=one_each(tested)))
    quantiles = comparison.dataset_quantiles().set_index(["dataset", "classifier"])
    expected = np.quantile(tested["B"][1], [0, 0.25, 0.5, 0.75, 1])
    assert quantiles.loc["d1", "B"].tolist() == pytest.approx([10, *expected])
    tests = comparison.dataset_tests("A")
    assert tests["p"].tolist() == pytest.approx(stats.wilcoxon(plain, tested["B"], axis=1).pvalue)
    assert tests["conclusion"].tolist() == ["better", "inconclusive"]
    assert tests["effect_size"][0] == 1


def test_the_effect_of_more_trials_by_hand():
    outcomes = {  # For each dataset: the winner, its selection score and its test score.
        5: [("ClaSyCo", 0.8, 0.7), ("DNN", 0.6, 0.6)],
        20: [("ClaSyCo", 0.9, 0.7), ("ClaSyCo", 0.9, 0.7)],
    }
    runs = [
        run(f"d{dataset}", 0, [(winner, selected)], f"t{trials}", score=tested)
        for trials, rows in outcomes.items()
        for dataset, (winner, selected, tested) in enumerate(rows)
    ]
    search = {"classifiers": ["ClaSyCo", "DNN"], "protocol": "holdout"}
    experiments = {f"t{trials}": search | {"trials": trials} for trials in outcomes}
    table = ranks.budget_table(ranks.Comparison(results(runs, experiments=experiments)))
    columns = ["trials", "score", "gain", "selection_gain", "optimism", "symbolic"]
    assert table[columns].to_numpy() == pytest.approx(
        np.array([[5, 0.65, 0, 0, 0.05, 50], [20, 0.7, 0.05, 0.2, 0.2, 100]])
    )
    study = results(runs, experiments=experiments)
    assert set(wins.wins_by_size(ranks.Comparison(study))["experiment"]) == {"t5", "t20"}
    assert len({palette(study)[name] for name in ("t5", "t20", "ClaSyCo", "DNN")}) == 4
    experiments["t5"]["classifiers"] = ["DNN", "ClaSyCo", "SVM"]
    assert ranks.budget_table(ranks.Comparison(results(runs, experiments=experiments))).empty
