"""FormulaClf's CPU time over XGBoost's, on PMLB and as the classes grow.

    python benchmarks/formula_clf/speed.py PMLB_FOLDER [--unweighted]

Both are as in score.py, and train on 80% of each dataset of up to 20,000 rows.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd
from score import HERE, formula_clf, read, xgboost
from sklearn.datasets import make_classification
from sklearn.model_selection import train_test_split
from threadpoolctl import threadpool_limits


def measure(model, X_train, X_test, y_train, y_test):
    start = time.process_time()
    model.fit(X_train, y_train)
    return time.process_time() - start, model.score(X_test, y_test)


def both(X, y, settings):
    split = train_test_split(X, y, test_size=0.2, random_state=0)
    ours, theirs = (kind(0).set_params(**settings) for kind in (formula_clf, xgboost))
    seconds, accuracy = measure(ours, *split)
    its_seconds, its_accuracy = measure(theirs, *split)
    return {
        "seconds": seconds,
        "ratio": seconds / its_seconds,
        "accuracy": accuracy,
        "XGBoost's": its_accuracy,
        "nodes": ours.n_nodes_,
    }


def classes(count):
    shape = {"n_informative": 10, "n_clusters_per_class": 1, "n_classes": count}
    return make_classification(1250, 20, **shape, random_state=0)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("pmlb", type=Path, help="a folder in PMLB's layout")
    parser.add_argument("--unweighted", action="store_true")
    options = parser.parse_args()
    settings = {"class_weight": None} if options.unweighted else {}
    both(np.eye(10), np.arange(10) % 2, settings)  # so that no fit waits for an import
    growth = {count: both(*classes(count), settings) for count in (10, 30, 100)}
    print(pd.DataFrame(growth).T.rename_axis("classes").round(3), flush=True)
    manifest = pd.read_csv(HERE.parents[1] / "config/pmlb.tsv", sep="\t")
    names = manifest.query("n_samples <= 20_000")["dataset"]
    table = pd.DataFrame({name: both(*read(options.pmlb, name), settings) for name in names}).T
    print(
        table.loc[["pendigits", "letter"]].round(3),
        table.nlargest(8, "ratio").round(3).to_string(),
        sep="\n",
    )
    print(f"The median ratio on {len(table)} datasets is {table['ratio'].median():.2f}")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
