"""Recommend a classifier for a dataset never seen, from its meta-features."""

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestRegressor
from sklearn.model_selection import KFold, cross_val_predict

from symclass.analysis import ranks
from symclass.analysis.intervals import ENOUGH_DATASETS, mean_interval
from symclass.analysis.meta import ATTRIBUTES
from symclass.analysis.results import Results

BASELINE, SHAPE, ALL_FEATURES = "Best on average", "Three attributes", "All meta-features"
COLUMNS = ["method", "dataset", "recommended"]
FOLDS = 10


def performance(results: Results) -> tuple[pd.DataFrame, bool]:
    """(sources, classifiers) of scores, and whether they come from equal trials under holdout.

    Without such experiments, a classifier scores its best trial in each run of the main contest.
    """
    # In a running study, a dataset may not have been measured yet.
    unmeasured = results.datasets.reindex(columns=["landmark_linear"]).isna().any(axis=1)
    waiting = results.datasets.loc[unmeasured, "source"]
    paired = ranks.paired_runs(results)
    if len(paired):
        return ranks.by_source(paired, "score", "classifier").drop(waiting, errors="ignore"), True
    trials = results.run_trials[results.run_trials["experiment"] == results.main_contest]
    best = trials.groupby(["source", "dataset", "replicate", "classifier"])["score"].max()
    scores = ranks.by_source(best.reset_index(), "score", "classifier")
    return scores.dropna(axis="columns", how="all").dropna().drop(waiting, errors="ignore"), False


def recommendations(results: Results) -> pd.DataFrame:
    """What each set of attributes recommends for each dataset, when that dataset is held out."""
    scores, _ = performance(results)
    if len(scores) < ENOUGH_DATASETS or scores.shape[1] < 2:
        return pd.DataFrame(columns=COLUMNS)
    numeric = results.datasets.drop(columns=["dataset", "sha256", "kind"])
    described = numeric.groupby("source").mean().loc[scores.index]
    methods = {SHAPE: described[ATTRIBUTES], ALL_FEATURES: _with_gains(described)}
    parts = [
        recommend(X, scores, results.study["seed"]).reset_index().assign(method=method)
        for method, X in methods.items()
    ]
    return pd.concat(parts, ignore_index=True)[COLUMNS]


def recommend(X: pd.DataFrame, scores: pd.DataFrame, seed: int) -> pd.Series:
    """Predict each classifier's lead over the dataset's mean, out of fold, and take the largest."""
    seed %= 2**32
    lead = scores.sub(scores.mean(axis=1), axis=0)
    forest = RandomForestRegressor(100, min_samples_leaf=3, max_features=0.5, random_state=seed)
    folds = KFold(FOLDS, shuffle=True, random_state=seed)
    predicted = cross_val_predict(forest, X.to_numpy(float), lead.to_numpy(), cv=folds)
    chosen = scores.columns[predicted.argmax(axis=1)]
    return pd.Series(chosen, index=scores.index.rename("dataset"), name="recommended")


def evaluate(scores: pd.DataFrame, recommended: pd.DataFrame) -> pd.DataFrame:
    """Balanced accuracy and regret of each method, against always choosing the best on average.

    That choice is made with hindsight, over all datasets: made out of fold, it would turn against
    the held-out datasets whenever classifiers are close, and be too easy to beat.
    """
    choices = {
        m: own.set_index("dataset")["recommended"]
        for m, own in recommended.groupby("method", sort=False)
    }
    rows = []
    if choices:
        always = pd.Series(scores.mean().idxmax(), index=scores.index)
        shortfall = scores.rsub(scores.max(axis=1), axis=0)
        # A dataset with several best classifiers belongs to each of their classes in equal parts.
        best = (shortfall == 0).div((shortfall == 0).sum(axis=1), axis=0)
        baseline = shortfall[always.iloc[0]]
        for method, choice in {BASELINE: always, **choices}.items():
            picked = pd.get_dummies(choice).reindex_like(scores).fillna(0).astype(float)
            regret = (shortfall * picked).sum(axis=1)
            accuracy = np.nanmean((best * picked).sum() / best.sum())
            gain = baseline - regret
            rows.append(
                (
                    method,
                    len(scores),
                    accuracy,
                    regret.mean(),
                    *mean_interval(regret, low=0),
                    gain.mean(),
                    *mean_interval(gain),
                )
            )
    columns = ["method", "datasets", "balanced_accuracy", "regret", "low", "high"]
    return pd.DataFrame(rows, columns=[*columns, "gain", "gain_low", "gain_high"])


def _with_gains(described: pd.DataFrame) -> pd.DataFrame:
    """Add the differences between landmarks, which a tree could not form for itself."""
    return described.assign(
        additive_gain=described["landmark_additive"] - described["landmark_linear"],
        interaction_gain=described["landmark_interaction"] - described["landmark_additive"],
    )
