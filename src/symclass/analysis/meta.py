"""The paper's meta-learner, which predicts a run's winner from the shape of its dataset."""

import warnings
from collections.abc import Mapping
from itertools import product

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.ensemble import AdaBoostClassifier, GradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import GroupShuffleSplit
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier
from tqdm import tqdm

from symclass.analysis import paper
from symclass.analysis.intervals import ENOUGH_DATASETS
from symclass.analysis.results import Results
from symclass.registry import REGISTRY

ATTRIBUTES = ["rows", "features", "classes"]
COLUMNS = ["experiment", "held_out", "winners", "split", "learner", "score"]
MAXIMUM = "Best single split"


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
        return pd.DataFrame(columns=COLUMNS)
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
    return pd.DataFrame(rows, columns=COLUMNS)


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
