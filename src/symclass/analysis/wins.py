"""The share of runs that each classifier wins, counted as in the paper and in other ways.

Several functions work on a *credit* table of shape (runs, classifiers), which says what part of
each run's win goes to each classifier.
"""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from symclass.analysis import paper
from symclass.analysis.collect import RUN
from symclass.analysis.intervals import ratio_interval
from symclass.analysis.ranks import Comparison
from symclass.analysis.results import TIE, Results

KEY = ["experiment", "kind", "classifier"]
# Stands in the experiment column for wins among the ranked methods. It cannot clash, because an
# experiment's name has no spaces.
EQUAL_TRIALS = "equal trials"

# An experiment, a kind of dataset, and the runs of that experiment on datasets of that kind.
_Group = tuple[str, str, pd.DataFrame]


def wins(results: Results) -> pd.DataFrame:
    """Return the paper's Table 1 for every contest, with intervals and the paper's own figures."""
    return _win_shares(results, _groups(results))


def matched_wins(results: Results) -> pd.DataFrame:
    """Return `wins` on as many datasets as the paper kept, where the study has at least that many.

    The paper does not list its datasets. It dropped those that took too long, so the cheapest
    datasets of the study stand in for them.
    """
    groups = []
    for experiment, kind, runs in _groups(results):
        published = _paper_tally(results, experiment, kind)
        seconds = runs.groupby("dataset")["cpu_seconds"].mean()
        if published and len(seconds) >= published.datasets:
            cheapest = seconds.nsmallest(published.datasets).index
            groups.append((experiment, kind, runs[runs["dataset"].isin(cheapest)]))
    return _win_shares(results, groups)


def _paper_tally(results: Results, experiment: str, kind: str) -> paper.Tally | None:
    protocol = results.setting(experiment, "protocol")
    return paper.tally(results.classifiers(experiment), protocol, kind)


def _win_shares(results: Results, groups: Iterable[_Group]) -> pd.DataFrame:
    rows = []
    for experiment, kind, runs in groups:
        published = _paper_tally(results, experiment, kind)
        for name, won in _credit(results, experiment, runs["winner"]).items():
            row = [experiment, kind, name, int(won.sum()), *_share(won, runs["dataset"])]
            row += [runs["dataset"].nunique(), len(runs)]
            if published:
                row += [published.percent.get(name), published.datasets, published.runs]
            else:
                row += [None, None, None]
            rows.append(row)
    ours = ["wins", "percent", "low", "high", "datasets", "runs"]
    theirs = {"paper_percent": float, "paper_datasets": "Int64", "paper_runs": "Int64"}
    return pd.DataFrame(rows, columns=[*KEY, *ours, *theirs]).astype(theirs)


def wins_by_size(comparison: Comparison) -> pd.DataFrame:
    """Return the shares of wins in each range of dataset sizes.

    The table covers every contest, and also the ranked methods if they have equally many trials.
    """
    results = comparison.results
    credits = [
        (experiment, kind, runs, _credit(results, experiment, runs["winner"]))
        for experiment, kind, runs in _groups(results)
    ]
    credits += _credits_of_ranked_methods(comparison)

    rows = []
    for experiment, kind, runs, credit in credits:
        for size, datasets in runs["dataset"].groupby(runs["size"], observed=True):
            for name, won in credit.loc[datasets.index].items():
                counts = datasets.nunique(), len(datasets)
                rows.append((experiment, kind, name, size, *_share(won, datasets), *counts))
    return pd.DataFrame(rows, columns=[*KEY, "rows", "percent", "low", "high", "datasets", "runs"])


def _credits_of_ranked_methods(
    comparison: Comparison,
) -> Iterator[tuple[str, str, pd.DataFrame, pd.DataFrame]]:
    """Yield a label, the kind of dataset, its splits, and each method's part of each split's win.

    The best test score wins a split, and tied methods share the win.
    """
    results = comparison.results
    # A method with one trial is not searched at all.
    search_lengths = {results.setting(name, "trials") for name in comparison.names} - {1}
    if len(search_lengths) > 1:
        return
    symbolic_methods = [
        name
        for experiment, name in comparison.names.items()
        if set(results.classifiers(experiment)) <= set(results.symbolic)
    ]
    for kind, runs in comparison.runs.groupby("kind"):
        split = ["dataset", "replicate", "size"]
        scores = runs.pivot(index=split, columns="classifier", values="score")
        best = scores[list(comparison.names.values())].ge(scores.max(axis=1) - TIE, axis=0)
        credit = _add_total(best.div(best.sum(axis=1), axis=0), symbolic_methods)
        yield EQUAL_TRIALS, str(kind), scores.index.to_frame(), credit


def winners(results: Results) -> pd.DataFrame:
    """Return, for each contest and dataset, how many runs each classifier won."""
    rows = []
    for experiment, kind, runs in _groups(results):
        for dataset, dataset_runs in runs.groupby("dataset"):
            won = dataset_runs["winner"].value_counts()
            won = won.reindex(results.classifiers(experiment), fill_value=0)
            rows.append(
                {
                    "experiment": experiment,
                    "kind": kind,
                    "dataset": dataset,
                    "runs": len(dataset_runs),
                    "mean_score": dataset_runs["score"].mean(),
                    "most_wins": ", ".join(won.index[won == won.max()]),
                    **won.add_prefix("wins_"),
                }
            )
    table = pd.DataFrame(rows)
    return table.astype(dict.fromkeys(table.columns[6:], "Int64"))


def _best_classifiers(results: Results) -> pd.DataFrame:
    """Return a row for each run and each classifier that reached its best score, earliest first."""
    trials = results.run_trials
    best = trials["score"] >= trials.groupby("run")["score"].transform("max") - TIE
    return trials.loc[best, ["run", "classifier"]].drop_duplicates()


def tied_runs(results: Results) -> pd.DataFrame:
    """Return the runs in which several classifiers reached the best score."""
    best = _best_classifiers(results)
    tied = best[best["run"].duplicated(keep=False)].groupby("run")["classifier"].agg(", ".join)
    runs = results.runs.loc[tied.index, [*RUN, "kind", "selection_score", "winner"]]
    return runs.assign(tied=tied).reset_index(drop=True)


def ties(results: Results) -> pd.DataFrame:
    """Return how often several classifiers reach a run's best score."""
    n_best = _best_classifiers(results).groupby("run").size()
    rows = []
    for experiment, kind, runs in _groups(results):
        tied = n_best.reindex(runs.index) > 1
        perfect = tied & (runs["selection_score"] >= 1 - TIE)
        share = _share(tied, runs["dataset"])
        rows.append((experiment, kind, len(runs), tied.sum(), *share, perfect.sum()))
    columns = ["experiment", "kind", "runs", "tied", "percent", "low", "high", "tied_at_perfect"]
    return pd.DataFrame(rows, columns=columns)


def sensitivity(results: Results) -> pd.DataFrame:
    """Return the shares of wins under other rules for ties and for duplicate datasets.

    `outright` counts only untied wins, `split` shares a tie evenly, and `merged` gives all the
    duplicates of a dataset the weight of one.
    """
    best = _best_classifiers(results)
    reached = pd.get_dummies(best.set_index("run")["classifier"]).groupby("run").sum()
    rows = []
    for experiment, kind, runs in _groups(results):
        top = reached.reindex(runs.index, columns=results.classifiers(experiment), fill_value=0)
        n_best = top.sum(axis=1)
        split = _add_total(top.div(n_best, axis=0), results.symbolic)
        outright = _add_total(top.mul(n_best == 1, axis=0), results.symbolic)
        weights = 1 / runs.groupby("source")["dataset"].transform("nunique")
        for name, won in _credit(results, experiment, runs["winner"]).items():
            row = [experiment, kind, name, 100 * won.mean(), 100 * outright[name].mean()]
            row += _share(split[name], runs["dataset"])
            row += _share(won, runs["source"], weights)
            rows.append(row)
    shares = ["split", "split_low", "split_high", "merged", "merged_low", "merged_high"]
    return pd.DataFrame(rows, columns=[*KEY, "percent", "outright", *shares])


def wins_by_trials(results: Results) -> pd.DataFrame:
    """Return the shares of wins if each search had stopped after 1, 2, 3, ... trials."""
    trials = results.run_trials
    best_so_far = trials["score"].fillna(-np.inf).groupby(trials["run"]).cummax()
    improved = best_so_far > best_so_far.groupby(trials["run"]).shift(fill_value=-np.inf)
    all_leaders = trials["classifier"].where(improved).groupby(trials["run"]).ffill().dropna()
    rows = []
    for experiment, kind, runs in _groups(results):
        leaders = all_leaders[trials["run"].isin(runs.index)]
        n_trials = trials.loc[leaders.index, "trial"] + 1
        shares = 100 * _credit(results, experiment, leaders).groupby(n_trials).mean()
        scores = best_so_far[leaders.index].groupby(n_trials).mean()
        for name, share in shares.items():
            rows += [(experiment, kind, name, n, share[n], scores[n]) for n in share.index]
    return pd.DataFrame(rows, columns=[*KEY, "trials", "percent", "mean_best_score"])


def _groups(results: Results) -> Iterator[_Group]:
    for experiment in results.contests:
        for kind, runs in results.runs[results.runs["experiment"] == experiment].groupby("kind"):
            yield experiment, kind, runs


def _credit(results: Results, experiment: str, winner: pd.Series) -> pd.DataFrame:
    """Return the credit table that gives each run wholly to its `winner`."""
    won = pd.DataFrame({name: winner == name for name in results.classifiers(experiment)})
    return _add_total(won.astype(float), results.symbolic)


def _add_total(credit: pd.DataFrame, symbolic_names: list[str]) -> pd.DataFrame:
    """Add a column for all symbolic classifiers together, if they compete against others."""
    symbolic = [name for name in credit if name in symbolic_names]
    if 0 < len(symbolic) < len(credit.columns):
        return credit.assign(**{paper.SYMBOLIC_TOTAL: credit[symbolic].sum(axis=1)})
    return credit


def _share(
    credit: pd.Series, clusters: pd.Series, weights: pd.Series | float = 1.0
) -> tuple[float, float, float]:
    """Return a percentage of runs, and its 95% interval from resampling whole clusters of runs."""
    sums = pd.DataFrame({"won": credit * weights, "runs": weights}).groupby(clusters).sum()
    low, high = np.clip(ratio_interval(sums["won"], sums["runs"]), 0, 1)
    return 100 * sums["won"].sum() / sums["runs"].sum(), 100 * low, 100 * high
