import numpy as np
import pytest

from symclass.search.splits import GroupSplits, RandomSplits, TimeSplits, clusters
from symclass.tables.dataset import Dependence


def all_splits(splits):
    outer = splits.holdout()
    folds = splits.folds(outer.train, 3)
    assert sorted([*outer.train, *outer.test]) == list(range(len(splits.y)))
    assert all({*train, *test} <= set(outer.train) for train, test in folds)
    return [outer, *folds]


def test_random_splits_spread_each_class():
    y = np.repeat([0, 1, 2], [100, 45, 5])
    outer, *folds = all_splits(RandomSplits(y, 0))
    assert np.bincount(y[outer.test]).tolist() == [20, 9, 1]
    assert sorted(row for fold in folds for row in fold.test) == outer.train.tolist()


@pytest.mark.parametrize("n_groups", [4, 9, 60, 9000])
def test_no_group_is_on_both_sides(n_groups):
    random = np.random.default_rng(n_groups)
    groups = random.permutation(np.arange(3 * n_groups + 60) % n_groups)
    splits = all_splits(GroupSplits(random.integers(0, 2, len(groups)), 0, groups))
    assert len(splits) >= 3
    assert len(set(groups[splits[0].test])) >= 2
    for train, test in splits:
        assert not set(groups[train]) & set(groups[test])


@pytest.mark.parametrize("n_times", [3, 7, 500])
def test_every_scored_row_is_later_than_every_row_trained_on(n_times):
    random = np.random.default_rng(n_times)
    times = random.integers(0, n_times, 300).astype(float)
    splits = all_splits(TimeSplits(random.integers(0, 2, 300), 0, times))
    assert len(splits) == (2 if n_times == 3 else 4)
    assert 0.1 < len(splits[0].test) / 300 < 0.4
    for train, test in splits:
        assert times[train].max() < times[test].min()


def test_a_fold_scores_only_classes_that_it_has_seen():
    y = np.r_[[0] * 40, [0, 1] * 10, [0, 1, 2, 2] * 10]
    folds = TimeSplits(y, 0, np.arange(100.0)).folds(np.arange(100), 3)
    assert [sorted(set(y[test])) for _, test in folds] == [[0, 1], [0, 1, 2]]


def test_clusters_are_groups_or_periods_if_there_are_enough():
    def by(role, keys):
        return clusters(Dependence("x", role, keys, None), np.arange(len(keys)))

    assert by("group", np.array([7, 3, 7])).tolist() == [1, 0, 1]
    assert by("time", np.arange(20.0)[::-1]).tolist() == np.repeat(range(10), 2)[::-1].tolist()
    assert by("group", np.ones(5)) is by("time", np.arange(20) % 2) is None
