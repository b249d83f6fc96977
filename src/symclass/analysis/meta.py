"""Meta-learning: predicting the best classifier from a dataset's properties.

The paper's meta-learner predicts a run's winner from its dataset's shape. Our recommender predicts
each classifier's score from richer meta-features.
"""

import warnings
from collections.abc import Mapping
from itertools import product

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.ensemble import (
    AdaBoostClassifier,
    GradientBoostingClassifier,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import GroupShuffleSplit, KFold, cross_val_predict
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier
from tqdm import tqdm

from symclass.analysis import paper
from symclass.analysis.intervals import ENOUGH_DATASETS, mean_columns
from symclass.analysis.ranks import Comparison, by_source
from symclass.analysis.results import Results
from symclass.registry import REGISTRY

# The paper's meta-learner
ATTRIBUTES = ["rows", "features", "classes"]
SCORE_COLUMNS = ["experiment", "held_out", "winners", "split", "learner", "score"]
MAXIMUM = "Best single split"

# The recommender
BASELINE = "Best on average"
SHAPE_ONLY = "Three attributes"
WITHOUT_STRUCTURE = "Without structure"
ALL_FEATURES = "All meta-features"
# The paper's future work names these two meta-features, so their effect is reported apart.
STRUCTURE = ["heterogeneity", "predictive_features"]
CHOICE_COLUMNS = ["method", "dataset", "recommended"]
N_FOLDS = 10


def default_learners() -> dict[str, BaseEstimator]:
    """Return the paper's twelve learners, at their default settings."""
    return {
        **{name: REGISTRY[name].load()() for name in (*paper.SYMBOLIC, *paper.BLACK_BOXES)},
        "Gradient boosting": GradientBoostingClassifier(),
        "Ridge": RidgeClassifier(),
        "Logistic regression": LogisticRegression(),
        "Random forest": RandomForestClassifier(),
        "AdaBoost": AdaBoostClassifier(),
        "Decision tree": DecisionTreeClassifier(),
    }


def examples(results: Results) -> pd.DataFrame:
    """Return the training data: for each run of the main contest, its attributes and its winner."""
    runs = results.runs[results.runs["experiment"] == results.main_contest]
    attributes = results.datasets[["dataset", *ATTRIBUTES]]
    return runs[["experiment", "dataset", "source", "winner"]].merge(attributes)


def meta_scores(
    results: Results, n_splits: int, learners: Mapping[str, BaseEstimator] | None = None
) -> pd.DataFrame:
    """Return each learner's balanced accuracy on `n_splits` random 80/20 splits.

    The splits hold out either single runs, as in the paper, or whole datasets. Each is scored with
    the real winners and with shuffled ones. The table is empty if there is too little to learn
    from.
    """
    table = examples(results)
    if not n_splits or table["source"].nunique() < ENOUGH_DATASETS or table["winner"].nunique() < 2:
        return pd.DataFrame(columns=SCORE_COLUMNS)
    learners = learners or default_learners()
    y = table["winner"].to_numpy(str)
    units = {"runs": np.arange(len(table)), "datasets": table["source"].to_numpy(str)}
    rounds = list(product(units.items(), range(n_splits)))
    print(f"Scoring the meta-learners: {2 * len(rounds) * len(learners):,} fits.", flush=True)

    rows = []
    for (held_out, groups), split in tqdm(rounds, "Meta-learners", unit="split", mininterval=5):
        seed = int(np.random.SeedSequence([results.study["seed"], split]).generate_state(1)[0])
        splitter = GroupShuffleSplit(1, test_size=0.2, random_state=seed)
        train, test = next(splitter.split(y, groups=groups))
        inputs = {"real": table[ATTRIBUTES].to_numpy(float), "shuffled": _shuffle(table, seed)}
        for (winners, X), (name, learner) in product(inputs.items(), learners.items()):
            score = _score(clone(learner).set_params(random_state=seed), X, y, train, test)
            rows.append((results.main_contest, held_out, winners, split, name, score))
    return pd.DataFrame(rows, columns=SCORE_COLUMNS)


def summary(scores: pd.DataFrame) -> pd.DataFrame:
    """Return each learner's mean of `meta_scores` and the overall maximum, real and shuffled."""
    parts = {}
    for held_out, rows in scores.groupby("held_out", sort=False):
        parts[held_out] = rows.pivot_table("score", "learner", "winners", "mean", sort=False)
        parts[held_out].loc[MAXIMUM] = rows.groupby("winners")["score"].max()
    table = pd.concat(parts, names=["held_out"]).reset_index()
    return table.rename(columns={"real": "score"}).rename_axis(columns=None)


def _shuffle(table: pd.DataFrame, seed: int) -> np.ndarray:
    """Return the attributes after permuting them among the datasets.

    This breaks any link between a dataset's shape and its winners. A learner can still recognise a
    dataset that it was trained on, so the score that remains is due to that alone.
    """
    shapes = table.groupby("source")[ATTRIBUTES].first()
    shapes.index = shapes.index[np.random.default_rng(seed).permutation(len(shapes))]
    return shapes.loc[table["source"]].to_numpy(float)


def _score(
    learner: BaseEstimator, X: np.ndarray, y: np.ndarray, train: np.ndarray, test: np.ndarray
) -> float:
    X = StandardScaler().fit(X[train]).transform(X)
    # Warnings about rare winners and unconverged defaults are expected.
    with warnings.catch_warnings(action="ignore"):
        if len(set(y[train])) == 1 or np.ptp(X[train], axis=0).max() == 0:
            # Some learners refuse a single class or constant features.
            predicted = np.full(len(test), pd.Series(y[train]).mode()[0])
        else:
            predicted = learner.fit(X[train], y[train]).predict(X[test])
        return balanced_accuracy_score(y[test], predicted)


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
        return pd.DataFrame(columns=CHOICE_COLUMNS)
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
    return pd.concat(choices, names=CHOICE_COLUMNS[:2]).reset_index(name=CHOICE_COLUMNS[2])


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
