from math import exp

import numpy as np
import pandas as pd
import pytest
import scikit_posthocs
from made_up_study import one_each, results, run

from symclass.analysis import ranks


def test_friedman_by_hand():
    scores = pd.DataFrame([[3, 2, 1], [3, 2, 1], [3, 1, 2], [2, 3, 1]])
    # Rank sums 5, 8 and 11: 12 / (4 * 3 * 4) * 210 - 3 * 4 * 4 = 4.5, on 2 degrees of freedom.
    assert ranks.friedman(scores).iloc[0].tolist() == pytest.approx([4, 3, 4.5, exp(-4.5 / 2)])
    assert ranks.friedman(scores[[0, 1]]).empty


def test_wilcoxon_by_hand():
    scores = pd.DataFrame({"a": [0.49, 0.52, 0.53, 0.54, 0.55, 0.56], "b": 0.5})
    row = ranks.pairwise(scores).iloc[0]
    # The negative ranks sum to 1. Two of the 64 patterns of signs give 1 or less; twice that.
    assert row[["wins", "ties", "losses", "p"]].tolist() == [5, 0, 1, 4 / 64]
    assert row["win_rate"] == pytest.approx(500 / 6)


def test_holm_by_hand():
    adjusted = ranks.holm(np.array([0.01, 0.04, 0.03, 0.005, 0.7, 0.6]))
    assert adjusted == pytest.approx([0.05, 0.12, 0.12, 0.03, 1, 1])


def test_corrected_matrix_agrees_with_scikit_posthocs():
    scores = pd.DataFrame(np.random.default_rng(0).normal([0, 0.3, 1, 1], size=(20, 4)))
    pairs = ranks.pairwise(scores)
    expected = scikit_posthocs.posthoc_wilcoxon(list(scores.to_numpy().T), p_adjust="holm")
    found = ranks.square(pairs, "p_holm", pairs["p_holm"]).fillna(1)
    np.testing.assert_allclose(found, expected)


@pytest.mark.filterwarnings("error")
def test_identical_classifiers_do_not_differ():
    scores = pd.DataFrame(1.0, index=range(5), columns=list("abc"))
    assert ranks.friedman(scores)["p"].tolist() == [1]
    assert ranks.pairwise(scores)[["win_rate", "p_holm"]].to_numpy().tolist() == [[50, 1]] * 3


def test_one_observation_per_dataset_on_shared_splits():
    tested = {
        ("DNN", "pima"): [0.6, 0.8],
        ("DNN", "diabetes"): [0.9],
        ("DNN", "iris"): [1.0, 0.0],  # The rival has not finished the second split.
        ("SVM", "pima"): [0.5, 0.5],
        ("SVM", "diabetes"): [0.7],
        ("SVM", "iris"): [1.0],
    }
    runs = [
        run(dataset, r, [(name, 1.0)], name, score=score)
        for (name, dataset), scores in tested.items()
        for r, score in enumerate(scores)
    ]
    found = results(runs, experiments=one_each(["DNN", "SVM", "ClaSyCo"]))
    table = ranks.ranking(ranks.paired_runs(found))
    assert table[["classifier", "datasets", "mean_rank", "score"]].to_numpy().tolist() == [
        ["DNN", 2, 1.25, pytest.approx(0.9)],
        ["SVM", 2, 1.75, pytest.approx(0.8)],
    ]
    assert ranks.overstatement(found)["overstatement"].tolist() == pytest.approx([0.35, 0.2])
