"""Score one method on one group of PMLB datasets, into scores/METHOD-GROUP.tsv.

    python benchmarks/formula_clf/score.py PMLB_FOLDER FormulaClf untouched

Every method sees the same five stratified folds, weighs the classes equally, and has one thread.
HROCH needs an environment of its own, with pandas and scikit-learn below 1.6.

groups.tsv divides the datasets of at most 1,000 rows into `tuning` and `untouched`. Those from one
source form a family. In order of size, each family went to the half that had fewer datasets, after
balance_scale, mux6 and monk1, which the tests use, went to `tuning`. `larger` has up to 5,000 rows.
"""

import argparse
import time
import warnings
from pathlib import Path

import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from threadpoolctl import threadpool_limits

HERE = Path(__file__).parent
GROUPS = pd.read_csv(HERE / "groups.tsv", sep="\t")
SIZES = [10, 20, 40, 80, 160]


def formula_clf(seed):
    from symclass import FormulaClf

    return FormulaClf(class_weight="balanced", random_state=seed)


def xgboost(seed):
    from symclass.classifiers.boosters import XGBoostClf

    settings = {"n_estimators": 200, "max_depth": 5, "learning_rate": 0.1, "subsample": 0.75}
    return XGBoostClf(**settings, class_weight="balanced", random_state=seed)


def logistic(_seed):
    model = LogisticRegression(class_weight="balanced", max_iter=1000)
    return make_pipeline(StandardScaler(), model)


def hroch(seed):
    from HROCH import NonlinearLogisticRegressor, SymbolicClassifier

    # Its seed 0 means no seed, and its manual asks for columns between 0 and 1.
    one = NonlinearLogisticRegressor(time_limit=1.0, class_weight="balanced", random_state=seed + 1)
    return make_pipeline(MinMaxScaler(), SymbolicClassifier(one))


METHODS = {"FormulaClf": formula_clf, "XGBoost": xgboost, "logistic": logistic, "HROCH": hroch}


def read(folder, name):
    table = pd.read_csv(folder / name / f"{name}.tsv.gz", sep="\t").dropna()
    y = table.pop("target").to_numpy()
    return table.to_numpy(float), y


def along_path(model, X, y):
    """The size of a FormulaClf, and the scores of its smaller models."""
    smaller = {f"score_{size}": model.pruned(size) for size in SIZES}
    return {
        "n_nodes": model.n_nodes_,
        **{key: balanced_accuracy_score(y, small.predict(X)) for key, small in smaller.items()},
        **{f"nodes_{size}": smaller[f"score_{size}"].n_nodes_ for size in SIZES},
    }


def splits(method, name, X, y):
    for split, (train, test) in enumerate(
        StratifiedKFold(5, shuffle=True, random_state=0).split(X, y)
    ):
        model = METHODS[method](split)
        start = time.process_time()
        model.fit(X[train], y[train])
        row = {"dataset": name, "split": split, "seconds": time.process_time() - start}
        row["score"] = balanced_accuracy_score(y[test], model.predict(X[test]))
        yield row | (along_path(model, X[test], y[test]) if method == "FormulaClf" else {})


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pmlb", type=Path, help="a folder in PMLB's layout")
    parser.add_argument("method", choices=METHODS)
    parser.add_argument("group", choices=GROUPS.group.unique())
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)  # a class with fewer rows than there are folds
    out, rows = HERE / "scores" / f"{arguments.method}-{arguments.group}.tsv", []
    for name in GROUPS.dataset[GROUPS.group == arguments.group]:
        rows += splits(arguments.method, name, *read(arguments.pmlb, name))
        pd.DataFrame(rows).round(5).to_csv(out, sep="\t", index=False)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
