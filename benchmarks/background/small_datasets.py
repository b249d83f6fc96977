"""A default fit of each of the seven on every PMLB dataset of at most 1,000 rows.

Usage: python benchmarks/background/small_datasets.py PMLB_FOLDER

Fits are kept in scores/small_datasets.tsv. One that fails, or gives a NaN, ends the run.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from runs import METHODS, complete, print_table, read_pmlb, timed_fit

import symclass
from symclass.engine.multitree.run import compile_multitree_search


def run(dataset, method):
    X, y = read_pmlb(sys.argv[1], dataset)
    model = getattr(symclass, method)(random_state=0)
    seconds = timed_fit(model, X, y)
    assert np.isfinite(model.predict_proba(X)).all(), (dataset, method)
    return {"train": round(100 * model.score(X, y), 2), "seconds": round(seconds, 2)}


if __name__ == "__main__":
    compile_multitree_search()
    manifest = pd.read_csv(Path(__file__).parents[2] / "config/pmlb.tsv", sep="\t")
    datasets = manifest.query("n_samples <= 1000")["dataset"]
    jobs = [{"dataset": dataset, "method": method} for dataset in datasets for method in METHODS]
    seconds = complete("small_datasets", jobs, run).groupby("method")["seconds"]
    print_table(seconds.agg(["size", "median", "max"]).loc[METHODS].round(1))
