"""Hold-outs and cross-validation folds: at random, by group, or by time.

Rows are always given as positions in the table.

scikit-learn is imported where it is used, because that import would double the time of `evaluate`.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from symclass.errors import TableError, option
from symclass.search.trials import derive_seed
from symclass.tables.dataset import Dataset, Dependence

N_PARTS = 5  # A hold-out is one of this many equal parts.
# With more groups than this, stratifying is slow, and random folds are as well balanced.
_MAX_STRATIFIED_GROUPS = 5000
_N_TIME_CLUSTERS = 10  # the periods of a time series that intervals treat as independent
_MIN_CLUSTERS = 4  # groups or periods


class Split(NamedTuple):
    """The rows to fit on, and the rows to score."""

    train: np.ndarray
    test: np.ndarray


@dataclass(frozen=True)
class ValidationPlan:
    """The rows on which candidates are compared, and the rows on which the chosen one is scored.

    Attributes
    ----------
    train : ndarray
        The rows that the search may see.
    folds : list of Split
        The cross-validation folds of those rows.
    test : ndarray
        The hold-out. If it is empty, the folds also give the final scores.
    """

    train: np.ndarray
    folds: list[Split]
    test: np.ndarray

    @property
    def is_cross_validation(self) -> bool:
        """Whether the final scores come from the folds, because there is no hold-out."""
        return not len(self.test)

    @cached_property
    def fold_rows(self) -> np.ndarray:
        """The test rows of all the folds, one fold after another."""
        return np.concatenate([fold.test for fold in self.folds])

    @property
    def scored_rows(self) -> np.ndarray:
        """The rows that the final scores come from."""
        return self.fold_rows if self.is_cross_validation else self.test


@dataclass(frozen=True)
class RandomSplits:
    """Stratified random splits of independent rows. Subclasses split in other ways."""

    y: np.ndarray  # (rows,) labels
    seed: int

    def holdout(self) -> Split:
        """Hold out about a fifth of the table."""
        return self._k_fold(np.arange(len(self.y)), N_PARTS, derive_seed(self.seed, "split"))[0]

    def folds(self, rows: np.ndarray, n_folds: int) -> list[Split]:
        """Return at most `n_folds` folds of `rows`.

        A fold scores only the classes that it trains on. A fold that would train on a single
        class, or score no row, is dropped.
        """
        folds = []
        for train, test in self._k_fold(rows, n_folds, derive_seed(self.seed, "folds")):
            known_classes = np.unique(self.y[train])
            scored = test[np.isin(self.y[test], known_classes)]
            if len(known_classes) > 1 and len(scored):
                folds.append(Split(train, scored))
        return folds

    def _k_fold(self, rows: np.ndarray, n_folds: int, seed: int) -> list[Split]:
        from sklearn.model_selection import StratifiedKFold

        splitter = StratifiedKFold(n_folds, shuffle=True, random_state=seed)
        splits = splitter.split(rows, self.y[rows])
        return [Split(rows[train], rows[test]) for train, test in splits]


class PaperSplits(RandomSplits):
    """A study's splits of independent rows. Published results depend on every detail of them."""

    def holdout(self) -> Split:
        """Hold out a random fifth without stratifying, as the paper does."""
        rows, seed = np.arange(len(self.y)), derive_seed(self.seed, "split")
        from sklearn.model_selection import train_test_split

        return Split(*train_test_split(rows, test_size=1 / N_PARTS, random_state=seed))

    def folds(self, rows: np.ndarray, n_folds: int) -> list[Split]:
        """Deal each class's rows out over the folds in turn, so every fold trains on every class.

        Unlike scikit-learn's StratifiedKFold, this accepts very rare classes. A class with a single
        row is always trained on and never scored.
        """
        _, y, class_sizes = np.unique(self.y[rows], return_inverse=True, return_counts=True)
        shuffled = np.random.RandomState(derive_seed(self.seed, "folds")).permutation(len(rows))
        by_class = shuffled[np.argsort(y[shuffled], kind="stable")]
        dealt = by_class[class_sizes[y[by_class]] > 1]
        tests = [np.sort(dealt[fold::n_folds]) for fold in range(min(n_folds, len(dealt)))]
        return [Split(np.delete(rows, test), rows[test]) for test in tests]


@dataclass(frozen=True)
class GroupSplits(RandomSplits):
    """Splits that keep each group's rows on one side. There must be at least four groups."""

    groups: np.ndarray  # (rows,) group numbers
    has_group: np.ndarray | None = None  # (rows,) A row whose group is missing is in no split.

    def holdout(self) -> Split:
        """Hold out the fold of groups that leaves the most classes on both sides."""
        # Hold out at least two groups, because one alone cannot show how much groups differ.
        n_folds = min(N_PARTS, len(np.unique(self.groups)) // 2)
        splits = self._k_fold(np.arange(len(self.y)), n_folds, derive_seed(self.seed, "split"))

        def preference(split: Split) -> tuple[int, bool, int]:
            n_train_classes, n_test_classes = (len(np.unique(self.y[rows])) for rows in split)
            can_be_scored = n_test_classes > 1 and np.ptp(self.groups[split.test]) > 0
            return n_train_classes, can_be_scored, n_test_classes

        return max(splits, key=preference)

    def _k_fold(self, rows: np.ndarray, n_folds: int, seed: int) -> list[Split]:
        if self.has_group is not None:
            rows = rows[self.has_group[rows]]
        groups = self.groups[rows]
        n_groups = len(np.unique(groups))
        if n_groups < 2:
            return []
        from sklearn.model_selection import GroupKFold, StratifiedGroupKFold

        k_fold = StratifiedGroupKFold if n_groups <= _MAX_STRATIFIED_GROUPS else GroupKFold
        splitter = k_fold(min(n_folds, n_groups), shuffle=True, random_state=seed)
        splits = splitter.split(rows, self.y[rows], groups)
        return [Split(rows[train], rows[test]) for train, test in splits]


@dataclass(frozen=True)
class TimeSplits(RandomSplits):
    """Forward chaining: a model is fitted on earlier rows and scored on later ones.

    Rows with equal times stay together. scikit-learn's TimeSeriesSplit counts rows instead, and so
    would split a day in two.
    """

    times: np.ndarray  # (rows,) A row whose time is NaN is in no split.

    def holdout(self) -> Split:
        """Hold out the latest fifth of the rows."""
        rows = np.flatnonzero(~np.isnan(self.times))
        period = periods(self.times[rows], N_PARTS)
        return Split(rows[period < period.max()], rows[period == period.max()])

    def _k_fold(self, rows: np.ndarray, n_folds: int, seed: int) -> list[Split]:
        # The first two periods are only trained on. One period alone is so small that it would
        # favour simple models.
        rows = rows[~np.isnan(self.times[rows])]
        period = periods(self.times[rows], n_folds + 2)
        scored = range(1, period.max() + 1)[-n_folds:]
        return [Split(rows[period < number], rows[period == number]) for number in scored]


def table_splits(table: Dataset, seed: int, dependence: Dependence | None = None) -> RandomSplits:
    """Return the splitter for a table's group or time column, or for another `dependence`.

    Raises TableError if that column has too few distinct values to split by.
    """
    dependence = dependence or table.dependence
    if dependence is None:
        return RandomSplits(table.y, seed)
    name, role, keys, is_known = dependence
    n_values = len(np.unique(keys[table.train_rows[is_known[table.train_rows]]]))
    if role == "time":
        if n_values < 2:
            raise TableError(
                f"The time column {name!r} has a single value, so no row is later than another."
            )
        return TimeSplits(table.y, seed, keys)
    needed = 2 if table.n_test else _MIN_CLUSTERS
    if n_values < needed:
        raise TableError(
            f"{option('group')} needs {needed} groups or more, and {name!r} has {n_values}."
        )
    return GroupSplits(table.y, seed, keys, is_known)


def periods(times: np.ndarray, max_periods: int) -> np.ndarray:
    """Divide rows into periods of about equal size, and return each row's period, from 0."""
    _, time_of_row, counts = np.unique(times, return_inverse=True, return_counts=True)
    quantiles = (np.cumsum(counts) - counts / 2) / len(times)
    period_of_time = np.unique_inverse((quantiles * max_periods).astype(int)).inverse_indices
    return period_of_time[time_of_row]


def clusters(dependence: Dependence | None, rows: np.ndarray) -> np.ndarray | None:
    """Return a cluster number for each of `rows`: its group, or its period of time.

    Errors within a cluster may be correlated. The result is None if rows are independent, or if
    there are too few clusters to estimate a variance from.
    """
    if dependence is None:
        return None
    if dependence.role == "group":
        numbers = np.unique_inverse(dependence.keys[rows]).inverse_indices
        return numbers if numbers.any() else None
    numbers = periods(dependence.keys[rows], _N_TIME_CLUSTERS)
    return numbers if numbers.max() + 1 >= _MIN_CLUSTERS else None
