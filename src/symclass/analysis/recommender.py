"""Recommending a classifier for a new dataset, from the dataset's meta-features."""

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestRegressor
from sklearn.model_selection import KFold, cross_val_predict

from symclass.analysis.intervals import ENOUGH_DATASETS, mean_columns
from symclass.analysis.meta import ATTRIBUTES
from symclass.analysis.ranks import Comparison, by_source

BASELINE = "Best on average"
SHAPE_ONLY = "Three attributes"
WITHOUT_STRUCTURE = "Without structure"
ALL_FEATURES = "All meta-features"
# The paper's future work names these two meta-features, so their effect is reported apart.
STRUCTURE = ["heterogeneity", "predictive_features"]
COLUMNS = ["method", "dataset", "recommended"]
N_FOLDS = 10


def performance(comparison: Comparison) -> pd.DataFrame:
    """Return the scores that the recommender learns from, of shape (sources, classifiers).

    These are the test scores of the ranked methods. A study without a ranking uses each
    classifier's best trial in each run of the main contest.
    """
    results = comparison.results
    if len(comparison.runs):
        scores = by_source(comparison.runs, "score")
    else:
        trials = results.run_trials[results.run_trials["experiment"] == results.main_contest]
        best = trials.groupby(["source", "dataset", "replicate", "classifier"])["score"].max()
        scores = by_source(best.reset_index(), "score").dropna(axis="columns", how="all").dropna()
    # While a study runs, some datasets may have no meta-features yet.
    unmeasured = results.datasets.reindex(columns=["landmark_linear"]).isna().any(axis=1)
    return scores.drop(results.classified.loc[unmeasured, "source"], errors="ignore")


def recommendations(comparison: Comparison) -> pd.DataFrame:
    """Return the out-of-fold recommendation for each dataset, from each set of meta-features."""
    results = comparison.results
    scores = performance(comparison)
    if len(scores) < ENOUGH_DATASETS or scores.shape[1] < 2:
        return pd.DataFrame(columns=COLUMNS)
    by_dataset = results.datasets.select_dtypes("number")
    features = by_dataset.groupby(results.classified["source"]).mean().loc[scores.index]
    # A tree cannot form the difference between two features for itself.
    features["additive_gain"] = features["landmark_additive"] - features["landmark_linear"]
    features["interaction_gain"] = features["landmark_interaction"] - features["landmark_additive"]

    feature_sets = {SHAPE_ONLY: features[ATTRIBUTES]}
    if STRUCTURE[0] in features:  # Earlier releases did not measure these.
        feature_sets[WITHOUT_STRUCTURE] = features.drop(columns=STRUCTURE)
    feature_sets[ALL_FEATURES] = features
    choices = {
        name: recommend(X, scores, results.study["seed"]) for name, X in feature_sets.items()
    }
    return pd.concat(choices, names=COLUMNS[:2]).reset_index(name=COLUMNS[2])


def recommend(X: pd.DataFrame, scores: pd.DataFrame, seed: int) -> pd.Series:
    """Return, for each dataset, the classifier with the highest cross-validated prediction.

    A random forest predicts each classifier's score minus the dataset's mean score.
    """
    seed %= 2**32
    leads = scores.sub(scores.mean(axis=1), axis=0)
    forest = RandomForestRegressor(100, min_samples_leaf=3, max_features=0.5, random_state=seed)
    folds = KFold(N_FOLDS, shuffle=True, random_state=seed)
    predicted = cross_val_predict(forest, X.to_numpy(float), leads.to_numpy(), cv=folds)
    return pd.Series(scores.columns[predicted.argmax(axis=1)], index=scores.index)


def evaluate(scores: pd.DataFrame, recommended: pd.DataFrame) -> pd.DataFrame:
    """Return the balanced accuracy and the regret of each set of `recommendations`.

    Regret is the best classifier's score minus the recommended one's. `gain` is the regret saved
    against always choosing the classifier with the best mean, and `step` is the regret saved
    against the previous row.

    That baseline is chosen with hindsight, on all datasets. Chosen out of fold, it would be biased
    against the held-out datasets whenever classifiers are close, and too easy to beat.
    """
    choices = {BASELINE: pd.Series(scores.mean().idxmax(), index=scores.index)}
    for method, rows in recommended.groupby("method", sort=False):
        choices[method] = rows.set_index("dataset")["recommended"]
    shortfall = scores.rsub(scores.max(axis=1), axis=0)
    # A dataset with several best classifiers belongs to each of their classes in equal parts.
    is_best = (shortfall == 0).div((shortfall == 0).sum(axis=1), axis=0)
    baseline_regret = previous_regret = shortfall[scores.mean().idxmax()]

    table = []
    for method, choice in choices.items():
        picked = pd.get_dummies(choice).reindex_like(scores).fillna(0).astype(float)
        regret = (shortfall * picked).sum(axis=1)
        table.append(
            {
                "method": method,
                "datasets": len(scores),
                "balanced_accuracy": np.nanmean((is_best * picked).sum() / is_best.sum()),
                **mean_columns(regret, "regret", low=0),
                **mean_columns(baseline_regret - regret, "gain", "gain_"),
                **mean_columns(previous_regret - regret, "step", "step_"),
            }
        )
        previous_regret = regret
    return pd.DataFrame(table)
