"""Ranks and paired comparisons of methods, by their scores on the test fold.

A *method* is one experiment under the holdout protocol. Tests across datasets follow Demsar (2006),
"Statistical comparisons of classifiers over multiple data sets", with one observation per dataset.
"""

from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats
from statsmodels.stats.multitest import multipletests

from symclass.analysis.datasets import LEAKS, subgroups
from symclass.analysis.intervals import ENOUGH_DATASETS, mean_columns, mean_interval
from symclass.analysis.results import Results
from symclass.search.trials import MEASURES

ALPHA = 0.05
# With fewer pairs than this, Wilcoxon's two-sided test can never give a p-value below ALPHA.
MIN_PAIRS = 6
# Two methods are equivalent if the interval of their mean difference lies within this margin.
EQUIVALENCE_MARGIN = 0.02
# Scores are rounded before they are compared, so that equal scores tie whatever their last bits.
DECIMALS = 10
COMPARATOR = "rival"  # The column that names the second method of a comparison.


def by_source(runs: pd.DataFrame, column: str, by: str = "classifier") -> pd.DataFrame:
    """Average a column over replicates, and then over the duplicates of each dataset.

    Returns a table with a row for each source and a column for each value of `by`.
    """
    means = runs[column].astype(float).groupby([runs["source"], runs["dataset"], runs[by]]).mean()
    return means.groupby(["source", by]).mean().unstack(by).round(DECIMALS)


def method_names(results: Results) -> dict[str, str]:
    """Return the name in tables and figures of each started holdout experiment.

    An experiment with a single classifier is named after that classifier.
    """
    plain_names = {}
    for experiment in results.holdout_experiments:
        first, *others = results.classifiers(experiment)
        plain_names[experiment] = experiment if others else first
    uses = Counter(plain_names.values())
    names = {}
    for experiment, name in plain_names.items():
        names[experiment] = name if uses[name] == 1 else f"{name} ({experiment})"
        # The reader must not take a single fit for the result of a search.
        if results.setting(experiment, "trials") == 1 < results.study["trials"]:
            names[experiment] += " (1 trial)"
    return names


def shared_metrics(results: Results) -> list[str]:
    """Return the metrics that all methods have, starting with the one most used for selection."""
    selected_by = Counter(map(results.metric, results.holdout_experiments))
    all_store_probabilities = all(
        results.setting(name, "outer_folds") or results.metric(name) != "balanced_accuracy"
        for name in results.holdout_experiments
    )
    if selected_by and all_store_probabilities:
        return sorted(MEASURES, key=lambda metric: -selected_by[metric])
    return ["balanced_accuracy"]


def leaking_datasets(results: Results) -> list[str]:
    """Return the datasets left out for target leakage. A study of only such datasets keeps them."""
    leaking = sorted(LEAKS.keys() & set(results.datasets["dataset"]))
    return leaking if len(leaking) < len(results.datasets) else []


class Comparison:
    """The methods of a study, compared by one metric on the splits that all of them finished.

    metric : str or None
        A key of MEASURES. The default is the first of `shared_metrics`.
    runs : DataFrame
        The runs on those splits. `classifier` is the method's name, and `score` is the metric with
        the sign that makes higher better. It is empty if the study has fewer than two methods.
    """

    def __init__(self, results: Results, metric: str | None = None) -> None:
        self.results = results
        self.metric = metric or shared_metrics(results)[0]
        self.measure = MEASURES[self.metric]
        self.names = method_names(results)

        runs = results.runs[results.runs["experiment"].isin(self.names)].dropna(subset="score")
        runs = runs[~runs["dataset"].isin(leaking_datasets(results))]
        n_finished = runs.groupby(["dataset", "replicate"])["experiment"].transform("size")
        runs = runs[n_finished == max(len(self.names), 2)]
        self.runs = runs.assign(
            classifier=runs["experiment"].map(self.names),
            score=self.measure.sign * runs[self.measure.column],
        )

    @cached_property
    def scores(self) -> pd.DataFrame:
        """Mean scores of shape (sources, methods), with the methods in order of mean rank."""
        scores = by_source(self.runs, "score")
        return scores[mean_ranks(scores).sort_values(kind="stable").index]

    @cached_property
    def subgroups(self) -> dict[str, pd.Index]:
        """The rows of `scores` in each subgroup of datasets."""
        classified = self.results.classified
        compared = classified[classified["source"].isin(self.scores.index)]
        return subgroups(compared, with_tuning_set=bool(self.results.tuned_on_pmlb))

    @cached_property
    def ranking(self) -> pd.DataFrame:
        """Each method's mean rank, mean score with intervals, fit time and formula size."""
        scores = self.measure.sign * self.scores
        # Most of a score's variance is the difficulty of the dataset. The paired interval removes
        # that part, so it is the one to compare methods by.
        centred = scores.sub(scores.mean(axis=1), axis=0) + scores.to_numpy().mean()
        table = pd.DataFrame({"datasets": len(scores), "mean_rank": mean_ranks(self.scores)})
        table["score"] = scores.mean()
        for prefix, values in {"": scores, "paired_": centred}.items():
            ends = [mean_interval(values[name], 0, self.measure.maximum) for name in values]
            table[[f"{prefix}low", f"{prefix}high"]] = ends
        table["fit_seconds"] = by_source(self.runs, "fit_seconds").median()
        table["n_nodes"] = by_source(self.runs, "n_nodes").median()
        table["most_nodes"] = self.runs.groupby("classifier")["n_nodes"].max().astype(float)
        return table.reset_index()

    @cached_property
    def pairs(self) -> pd.DataFrame:
        """The comparison of every pair of methods across datasets."""
        return compare_across_datasets(self.scores, combinations(self.scores, 2))

    def subgroup_ranks(self) -> pd.DataFrame:
        """Return each method's mean rank and mean score within each subgroup of datasets."""
        rows = []
        for subgroup, sources in self.subgroups.items():
            scores = self.scores.loc[sources]
            for name, rank in mean_ranks(scores).items():
                score = self.measure.sign * scores[name].mean()
                rows.append((subgroup, len(sources), name, rank, score))
        columns = ["subgroup", "datasets", "classifier", "mean_rank", "score"]
        return pd.DataFrame(rows, columns=columns)

    def versus(self, focus: str, subgroup: str) -> pd.DataFrame:
        """Compare one method with each other method across the datasets of a subgroup."""
        pairs = [(focus, other) for other in self.scores if other != focus]
        table = compare_across_datasets(self.scores.loc[self.subgroups[subgroup]], pairs)
        table.insert(0, "subgroup", subgroup)
        return table

    def dataset_quantiles(self) -> pd.DataFrame:
        """Return the five-number summary of each method's scores over each dataset's splits."""
        scores = self.runs[self.measure.column]
        groups = scores.groupby([self.runs["dataset"], self.runs["classifier"]])
        table = groups.quantile([0, 0.25, 0.5, 0.75, 1]).unstack()
        table.columns = ["minimum", "lower_quartile", "median", "upper_quartile", "maximum"]
        table.insert(0, "splits", groups.size())
        return table.reindex(self.scores.columns, level="classifier").reset_index()

    def dataset_tests(self, focus: str) -> pd.DataFrame:
        """Compare one method with each other method on each dataset, pairing scores by split.

        Holm's correction covers the comparisons within one dataset.
        """
        tables = {}
        for dataset, runs in self.runs.groupby("dataset"):
            scores = runs.pivot(index="replicate", columns="classifier", values="score")
            pairs = [(focus, other) for other in self.scores if other != focus]
            tables[dataset] = signed_rank_tests(scores, pairs)
        return pd.concat(tables, names=["dataset"]).reset_index("dataset").reset_index(drop=True)

    def tradeoffs(self) -> pd.DataFrame:
        """Return each method's score and costs, and whether it is on each cost's Pareto front."""
        table = self.ranking.drop(columns=["datasets", "mean_rank", "low", "high"])
        table["search_seconds"] = table["classifier"].map(
            by_source(self.runs, "cpu_seconds").median()
        )
        for cost in ("n_nodes", "fit_seconds", "search_seconds"):
            table[f"front_{cost}"] = on_front(self.measure.sign * table["score"], table[cost])
        return table


def mean_ranks(scores: pd.DataFrame) -> pd.Series:
    """Return each column's mean rank within the rows. The highest score has rank 1."""
    return scores.rank(axis=1, ascending=False).mean()


def friedman(scores: pd.DataFrame) -> pd.DataFrame:
    """Return Friedman's test that all columns have the same mean rank, as a table of one row.

    The table is empty if there are fewer than three columns or two rows.
    """
    rows = []
    if scores.shape[1] >= 3 and len(scores) >= 2:
        all_tied = (scores.nunique(axis=1) == 1).all()
        test = (0.0, 1.0) if all_tied else stats.friedmanchisquare(*scores.to_numpy().T)
        rows.append((*scores.shape, *test))
    return pd.DataFrame(rows, columns=["datasets", "classifiers", "chi_square", "p"])


def signed_rank_tests(scores: pd.DataFrame, pairs: Iterable[tuple[str, str]]) -> pd.DataFrame:
    """Compare pairs of columns by Wilcoxon's signed-rank test, with Holm's correction.

    Returns a row for each pair. `effect_size` is the matched-pairs rank-biserial correlation: 1 if
    the first column wins in every row, and -1 if it loses in every row. `conclusion` is "better" or
    "worse" if the corrected p-value is below ALPHA, and "inconclusive" otherwise.
    """
    table = pd.DataFrame(
        {"classifier": first, COMPARATOR: second}
        | _signed_rank_test(scores[first] - scores[second])
        for first, second in pairs
    )
    table["p_holm"] = multipletests(table["p"], method="holm")[1]
    direction = np.where(table["effect_size"] > 0, "better", "worse")
    table["conclusion"] = np.where(table["p_holm"] < ALPHA, direction, "inconclusive")
    return table


def _signed_rank_test(differences: pd.Series) -> dict[str, Any]:
    values = differences.to_numpy().round(DECIMALS)
    wins = (values > 0).sum()
    losses = (values < 0).sum()
    ties = len(values) - wins - losses
    ranks = stats.rankdata(np.abs(values))
    # Splitting zero differences between the two sides makes them count against significance.
    p = stats.wilcoxon(values, zero_method="zsplit").pvalue if wins + losses > 1 else 1.0
    return {
        "wins": wins,
        "ties": ties,
        "losses": losses,
        "win_rate": 100 * (wins + ties / 2) / len(values),
        "effect_size": (ranks * np.sign(values)).sum() / ranks.sum(),
        "difference": values.mean(),
        "p": p,
    }


def compare_across_datasets(scores: pd.DataFrame, pairs: Iterable[tuple[str, str]]) -> pd.DataFrame:
    """Return `signed_rank_tests` of (datasets, methods), with intervals for the mean differences.

    A pair that does not differ significantly is "equivalent" if its 95% interval lies within the
    margin of equivalence, and there are enough datasets to trust that interval.
    """
    table = signed_rank_tests(scores, pairs)
    table[["low", "high"]] = [
        mean_interval((scores[first] - scores[second]).round(DECIMALS))
        for first, second in zip(table["classifier"], table[COMPARATOR], strict=True)
    ]
    if len(scores) >= ENOUGH_DATASETS:
        within_margin = table[["low", "high"]].abs().max(axis=1) < EQUIVALENCE_MARGIN
        table.loc[within_margin & (table["p_holm"] >= ALPHA), "conclusion"] = "equivalent"
    return table


def as_matrix(pairs: pd.DataFrame, values: pd.Series, mirrored: pd.Series) -> pd.DataFrame:
    """Arrange a value for every pair as a square matrix, with `mirrored` below the diagonal.

    `pairs` must list all pairs of methods in the order of `itertools.combinations`.
    """
    names = pd.concat([pairs["classifier"], pairs[COMPARATOR]]).unique()
    matrix = np.full((len(names), len(names)), np.nan)
    rows, columns = np.triu_indices(len(names), 1)
    matrix[rows, columns] = values
    matrix[columns, rows] = mirrored
    return pd.DataFrame(matrix, names, names)


def cliques(p_values: pd.DataFrame) -> list[list[int]]:
    """Return the longest runs of neighbouring methods among which no pair differs significantly.

    These are the bars of a critical-difference diagram. Each is a list of positions in `p_values`.
    """
    alike = ~(p_values.to_numpy() < ALPHA)
    runs: list[list[int]] = []
    for first in range(len(alike)):
        stops = range(first + 1, len(alike) + 1)
        stop = max(end for end in stops if alike[first:end, first:end].all())
        if stop - first > 1 and (not runs or stop - 1 > runs[-1][-1]):
            runs.append(list(range(first, stop)))
    return runs


def on_front(score: pd.Series, cost: pd.Series) -> pd.Series:
    """Return whether each row is on the Pareto front of high score and low cost.

    A row whose cost is missing is not on the front.
    """
    gain = np.subtract.outer(score.to_numpy(float), score.to_numpy(float))
    saving = -np.subtract.outer(cost.to_numpy(float), cost.to_numpy(float))
    dominated = ((gain >= 0) & (saving >= 0) & (gain + saving > 0)).any(axis=0)
    return cost.notna() & ~dominated


def optimism(results: Results, experiment: str) -> pd.Series:
    """Return, for each source, by how much the score that selected a model beats its test score.

    The result is empty for an experiment of one trial, which selects nothing.
    """
    measure = MEASURES[results.metric(experiment)]
    runs = results.runs[results.runs["experiment"] == experiment]
    runs = runs.assign(excess=runs["selection_score"] - measure.sign * runs[measure.column])
    return by_source(runs, "excess", "experiment")[experiment].dropna()


def optimism_table(results: Results) -> pd.DataFrame:
    """Return the mean selection score, test score and optimism of each holdout experiment."""
    rows = []
    for experiment in results.holdout_experiments:
        excess = optimism(results, experiment)
        if excess.empty:
            continue
        measure = MEASURES[results.metric(experiment)]
        runs = results.runs[results.runs["experiment"] == experiment]
        test_score = by_source(runs, measure.column, "experiment")[experiment].mean()
        rows.append(
            {
                "experiment": experiment,
                "datasets": len(excess),
                "selection_score": test_score + measure.sign * excess.mean(),
                "score": test_score,
                **mean_columns(excess, "overstatement"),
            }
        )
    return pd.DataFrame(rows)


def budget_table(comparison: Comparison) -> pd.DataFrame:
    """Return what a longer search changes, for experiments that differ only in their trials.

    There is a row for each such experiment, by increasing trials. `gain` and `selection_gain` are
    the paired improvements of the test score and of the selection score over the shortest search.
    `symbolic` is the percentage of runs that a symbolic classifier won. The table is empty if the
    study has no such experiments.
    """
    results = comparison.results
    by_design: dict[str, dict[int, str]] = {}
    for experiment in comparison.runs["experiment"].unique():
        keys = ("classifiers", "settings", "metric", "inner_folds")
        design = repr([results.setting(experiment, key) for key in keys])
        by_design.setdefault(design, {})[results.setting(experiment, "trials")] = experiment
    series = max(by_design.values(), key=len, default={})
    if len(series) < 2:
        return pd.DataFrame()

    runs = comparison.runs.assign(symbolic=100 * comparison.runs["winner"].isin(results.symbolic))
    scores = by_source(runs, "score", "experiment")
    selection_scores = by_source(runs, "selection_score", "experiment")
    symbolic = by_source(runs, "symbolic", "experiment")
    shortest = series[min(series)]
    gains = scores.sub(scores[shortest], axis=0)
    selection_gains = selection_scores.sub(selection_scores[shortest], axis=0)
    return pd.DataFrame(
        {
            "trials": trials,
            "datasets": len(scores),
            **mean_columns(comparison.measure.sign * scores[experiment], "score"),
            **mean_columns(gains[experiment], "gain", "gain_"),
            **mean_columns(selection_gains[experiment], "selection_gain", "selection_gain_"),
            **mean_columns((selection_scores - scores)[experiment], "optimism", "optimism_"),
            **mean_columns(symbolic[experiment], "symbolic", "symbolic_", 0, 100),
        }
        for trials, experiment in sorted(series.items())
    )
