import pandas as pd
import pytest
from sklearn.datasets import load_iris

from symclass.study import agreement as pairing
from symclass.study.agreement import agreement
from symclass.tables.dataset import Dataset


def fits(differences):
    rows = []
    for split, difference in enumerate(differences):
        common = {"classifier": "GPLearnClf", "dataset": "a", "split": split, "loss": 1, "size": 20}
        rows.append(common | {"side": "library", "score": 0.5})
        rows += [common | {"side": "ours", "score": 0.5 + difference + d} for d in (-0.3, 0.3)]
    return pd.DataFrame(rows)


def test_the_interval_is_over_pairs_and_must_lie_within_the_margin():
    # Mean 0.002, standard error 0.001 / sqrt(3), and t(0.95, 2) = 2.920.
    table = agreement(fits([0.001, 0.002, 0.003])).set_index("measure")
    score = table.loc["score"]
    assert [score.pairs, score.low, score.high] == pytest.approx([3, 0.000314, 0.003686], abs=1e-6)
    assert table.agrees.all()
    assert table.margin["size"] == 2


@pytest.mark.parametrize("differences", [[-0.029, -0.03, -0.031], [-0.1, 0, 0.1]])
def test_a_shift_or_too_little_evidence_is_no_agreement(differences):
    assert list(agreement(fits(differences)).agrees) == [False, True, True]


@pytest.mark.parametrize("classifier", ["GPLearnClf", "CartesianClf", "DNN"])
def test_each_split_pairs_one_library_fit_with_ours(classifier, monkeypatch):
    few = {"low": 3, "high": 5}
    monkeypatch.setitem(pairing._NARROWED, "GPLearnClf", {"n_pop": few, "n_gens": few})
    monkeypatch.setitem(pairing._NARROWED, "CartesianClf", {"maxiter": few})
    iris = Dataset.from_arrays(*load_iris(return_X_y=True), list("abcd"))
    table = pairing.paired_fits(classifier, "iris", iris, seed=0, splits=2, repeats=2)
    assert list(table.side) == ["library", "ours", "ours"] * 2
    assert table.loss.nunique() == 6
    assert list(agreement(table).pairs) == [2, 2, 2]
