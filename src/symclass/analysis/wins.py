"""Shares of wins: as the paper counts them, and counted in other ways."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from symclass.analysis import paper, ranks
from symclass.analysis.collect import RUN
from symclass.analysis.intervals import ratio_interval
from symclass.analysis.results import KINDS, TIE, Results
from symclass.analysis.subgroups import size_of

KEY = ["experiment", "kind", "classifier"]
EQUAL_TRIALS = "equal trials"  # In place of an experiment's name, which has no spaces.


def wins(results: Results) -> pd.DataFrame:
    """The paper's Table 1, for every contest, with intervals and the paper's own figures."""
    return _wins(results, _groups(results))


def matched_wins(results: Results) -> pd.DataFrame:
    """The same on as many datasets as the paper kept, where the study has at least that many.

    The paper does not list them. It lost those that took too long, so these are the cheapest.
    """
    groups = []
    for experiment, kind, runs in _groups(results):
        protocol = results.setting(experiment, "protocol")
        theirs = paper.tally(results.classifiers(experiment), protocol, kind)
        seconds = runs.groupby("dataset")["cpu_seconds"].mean()
        if theirs and len(seconds) >= theirs.datasets:
            cheapest = seconds.nsmallest(theirs.datasets).index
            groups.append((experiment, kind, runs[runs["dataset"].isin(cheapest)]))
    return _wins(results, groups)


def wins_by_size(results: Results) -> pd.DataFrame:
    """Shares of wins in each range of rows: of every contest, and among the ranked classifiers."""
    rows = []
    for experiment, kind, datasets, credit in [*_contest_credit(results), *_ranked_credit(results)]:
        for size, own in datasets.groupby(size_of(results, datasets), observed=True):
            for name, won in credit.loc[own.index].items():
                share = _share(won, own)
                rows.append((experiment, kind, name, size, *share, own.nunique(), len(own)))
    return pd.DataFrame(rows, columns=[*KEY, "rows", "percent", "low", "high", "datasets", "runs"])


def _contest_credit(results: Results) -> Iterator[tuple[str, str, pd.Series, pd.DataFrame]]:
    for experiment, kind, runs in _groups(results):
        credit = _credit(results, runs["winner"], results.classifiers(experiment))
        yield experiment, kind, runs["dataset"], credit


def _ranked_credit(results: Results) -> Iterator[tuple[str, str, pd.Series, pd.DataFrame]]:
    """The best test score wins a split. No classifier comes earlier, so equals share it."""
    contenders = ranks.contenders(results)
    symbolic = [
        n for e, n in contenders.items() if set(results.classifiers(e)) <= set(results.symbolic)
    ]
    for kind, runs in ranks.paired_runs(results).groupby("kind"):
        scores = runs.pivot(index=["dataset", "replicate"], columns="classifier", values="score")
        best = scores[list(contenders.values())].ge(scores.max(axis=1) - TIE, axis=0)
        credit = _with_total(best.div(best.sum(axis=1), axis=0), symbolic).reset_index(drop=True)
        yield EQUAL_TRIALS, str(kind), pd.Series(scores.index.get_level_values("dataset")), credit


def _wins(results: Results, groups: Iterable[tuple[str, str, pd.DataFrame]]) -> pd.DataFrame:
    rows = []
    for experiment, kind, runs in groups:
        classifiers = results.classifiers(experiment)
        theirs = paper.tally(classifiers, results.setting(experiment, "protocol"), kind)
        for name, won in _credit(results, runs["winner"], classifiers).items():
            rows.append(
                (experiment, kind, name, int(won.sum()), *_share(won, runs["dataset"]))
                + (runs["dataset"].nunique(), len(runs))
                + (
                    (theirs.percent.get(name), theirs.datasets, theirs.runs)
                    if theirs
                    else (None,) * 3
                )
            )
    ours = ["wins", "percent", "low", "high", "datasets", "runs"]
    published = {"paper_percent": float, "paper_datasets": "Int64", "paper_runs": "Int64"}
    return pd.DataFrame(rows, columns=[*KEY, *ours, *published]).astype(published)


def winners(results: Results) -> pd.DataFrame:
    """For each dataset, how many runs each classifier won."""
    names = list(dict.fromkeys(c for e in results.contests for c in results.classifiers(e)))
    rows = []
    for experiment, kind, runs in _groups(results):
        entered = results.classifiers(experiment)
        for dataset, own in runs.groupby("dataset"):
            won = own["winner"].value_counts()
            most = ", ".join(name for name in entered if won.get(name, 0) == won.max())
            counts = [won.get(name, 0) if name in entered else None for name in names]
            rows.append((experiment, kind, dataset, len(own), own["score"].mean(), most, *counts))
    counted = dict.fromkeys((f"wins_{name}" for name in names), "Int64")
    columns = ["experiment", "kind", "dataset", "runs", "mean_score", "most_wins", *counted]
    return pd.DataFrame(rows, columns=columns).astype(counted)


def best_classifiers(results: Results) -> pd.DataFrame:
    """A row for each run and each classifier that reached its best score, earliest first."""
    trials = results.run_trials
    best = trials["score"] >= trials.groupby("run")["score"].transform("max") - TIE
    return trials.loc[best, ["run", "classifier"]].drop_duplicates()


def tied_runs(results: Results) -> pd.DataFrame:
    """The runs whose best score several classifiers reached."""
    tied = best_classifiers(results).groupby("run")["classifier"].agg(list)
    tied = tied[tied.map(len) > 1]
    runs = results.runs.loc[tied.index, [*RUN, "kind", "selection_score", "winner"]]
    return runs.assign(tied=[", ".join(names) for names in tied]).reset_index(drop=True)


def ties(results: Results) -> pd.DataFrame:
    """How often the best score is shared between classifiers."""
    sharing = best_classifiers(results).groupby("run").size()
    rows = []
    for experiment, kind, runs in _groups(results):
        tied = sharing.reindex(runs.index) > 1
        perfect = tied & (runs["selection_score"] >= 1 - TIE)
        share = _share(tied, runs["dataset"])
        rows.append((experiment, kind, len(runs), tied.sum(), *share, perfect.sum()))
    columns = ["experiment", "kind", "runs", "tied", "percent", "low", "high", "tied_at_perfect"]
    return pd.DataFrame(rows, columns=columns)


def recounts(results: Results) -> pd.DataFrame:
    """Shares with ties split evenly, of untied wins only, and with duplicates counted once."""
    best = best_classifiers(results)
    reached = pd.get_dummies(best.set_index("run")["classifier"]).groupby("run").sum()
    rows = []
    for experiment, kind, runs in _groups(results):
        classifiers = results.classifiers(experiment)
        top = reached.reindex(index=runs.index, columns=classifiers, fill_value=0)
        sharing = top.sum(axis=1)
        split = _with_total(top.div(sharing, axis=0), results.symbolic)
        outright = _with_total(top.mul(sharing == 1, axis=0), results.symbolic)
        weight = 1 / runs.groupby("source")["dataset"].transform("nunique")
        for name, won in _credit(results, runs["winner"], classifiers).items():
            rows.append(
                (
                    experiment,
                    kind,
                    name,
                    100 * won.mean(),
                    100 * outright[name].mean(),
                    *_share(split[name], runs["dataset"]),
                    *_share(won, runs["source"], weight),
                )
            )
    shares = [f"{way}{end}" for way in ("split", "merged") for end in ("", "_low", "_high")]
    return pd.DataFrame(rows, columns=[*KEY, "percent", "outright", *shares])


def wins_by_trials(results: Results) -> pd.DataFrame:
    """The shares had each search stopped after its first 1, 2, ... trials."""
    trials = results.run_trials
    best = trials["score"].fillna(-np.inf).groupby(trials["run"]).cummax()
    improved = best > best.groupby(trials["run"]).shift(fill_value=-np.inf)
    leader = trials["classifier"].where(improved).groupby(trials["run"]).ffill().dropna()
    rows = []
    for experiment, kind, runs in _groups(results):
        own = leader[trials["run"].isin(runs.index)]
        stop = trials.loc[own.index, "trial"] + 1
        shares = 100 * _credit(results, own, results.classifiers(experiment)).groupby(stop).mean()
        scores = best[own.index].groupby(stop).mean()
        for name, share in shares.items():
            rows += [(experiment, kind, name, n, share[n], scores[n]) for n in share.index]
    return pd.DataFrame(rows, columns=[*KEY, "trials", "percent", "mean_best_score"])


def _groups(results: Results) -> Iterator[tuple[str, str, pd.DataFrame]]:
    runs = results.runs
    for experiment in results.contests:
        for kind in KINDS:
            own = runs[(runs["experiment"] == experiment) & (runs["kind"] == kind)]
            if len(own):
                yield experiment, kind, own


def _credit(results: Results, winner: pd.Series, classifiers: list[str]) -> pd.DataFrame:
    """(runs, classifiers): 1 for the winner and 0 for the rest."""
    won = pd.DataFrame({name: (winner == name).astype(float) for name in classifiers})
    return _with_total(won, results.symbolic)


def _with_total(credit: pd.DataFrame, family: list[str]) -> pd.DataFrame:
    symbolic = [name for name in credit if name in family]
    if 0 < len(symbolic) < len(credit.columns):
        return credit.assign(**{paper.SYMBOLIC_TOTAL: credit[symbolic].sum(axis=1)})
    return credit


def _share(
    credit: pd.Series, unit: pd.Series, weight: pd.Series | float = 1.0
) -> tuple[float, float, float]:
    """A percentage of runs, and its interval when whole units are resampled."""
    sums = pd.DataFrame({"won": credit * weight, "runs": weight}).groupby(unit).sum()
    low, high = np.clip(ratio_interval(sums["won"], sums["runs"]), 0, 1)
    return 100 * sums["won"].sum() / sums["runs"].sum(), 100 * low, 100 * high
