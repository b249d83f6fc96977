from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import load_wine
from sklearn.metrics import balanced_accuracy_score

from symclass.registry import Entry
from symclass.search import metrics
from symclass.search.evaluation import Protocol
from symclass.search.loop import search
from symclass.search.splits import PaperSplits
from symclass.search.trials import best_trial
from symclass.tables.dataset import Dataset

TREE = Entry("Tree", "sklearn.tree.DecisionTreeClassifier", {"max_depth": {"low": 1, "high": 6}})


def balanced_accuracy(y_true, predicted):
    return metrics.balanced_accuracy(metrics.Predictions(y_true, predicted)).value


@pytest.mark.filterwarnings("ignore")
@given(st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from("abcd")), min_size=1))
def test_balanced_accuracy_agrees_with_scikit_learn(pairs):
    y_true, predicted = np.array(pairs).T
    expected = balanced_accuracy_score(y_true, predicted)
    assert balanced_accuracy(y_true, predicted) == pytest.approx(expected)


def test_equal_scores_are_equal_to_the_last_bit():
    y_true = np.repeat([0, 1, 2], 10)

    def with_hits(*hits):
        return np.where(np.tile(np.arange(10), 3) < np.repeat(hits, 10), y_true, -1)

    assert (0.1 + 0.2) + 0.3 != (0.3 + 0.2) + 0.1
    scores = {balanced_accuracy(y_true, with_hits(*hits)) for hits in [(1, 2, 3), (3, 2, 1)]}
    assert scores == {0.2}


@given(st.lists(st.integers(1, 12), min_size=2, max_size=6), st.integers(2, 5))
def test_inner_folds_are_stratified_and_train_on_every_class(sizes, n_folds):
    y = np.repeat(np.arange(len(sizes)), sizes)
    folds = PaperSplits(y, 0).folds(np.arange(len(y)), n_folds)
    scored = sorted(row for _, held in folds for row in held)
    assert scored == [row for row, label in enumerate(y) if sizes[label] > 1]
    for fit, held in folds:
        assert sorted([*fit, *held]) == list(range(len(y)))
        assert set(y[fit]) == set(y)
        assert (
            np.bincount(y[held], minlength=len(sizes)) <= np.ceil(np.array(sizes) / n_folds)
        ).all()


@pytest.mark.parametrize(("name", "sees_the_test_fold"), [("holdout", False), ("paper", True)])
def test_only_the_papers_selection_depends_on_the_test_labels(name, sees_the_test_fold):
    X, y = load_wine(return_X_y=True)
    row_numbers = Dataset.from_arrays(X, np.arange(len(y)), list(map(str, range(X.shape[1]))))
    test_rows = Protocol("paper", row_numbers, seed=3).outer.y_test
    relabelled = y.copy()
    relabelled[test_rows] = (y[test_rows] + 1) % 3

    def run(labels):
        protocol = Protocol(
            name, Dataset.from_arrays(X, labels, list(map(str, range(X.shape[1])))), seed=3
        )
        trials = search([TREE], protocol.evaluate, 13, seed=3).trials
        winner = best_trial(trials)
        final = protocol.final_fit(TREE.build(winner.params, winner.seed))
        return [replace(trial, seconds=0) for trial in trials], protocol.score(final)

    (trials, score), (other_trials, other_score) = run(y), run(relabelled)
    assert len(test_rows) == 36
    assert (trials != other_trials) == sees_the_test_fold
    assert score > 0.8 > other_score
