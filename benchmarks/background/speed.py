"""M3GP beside PyPI's m3gp, and how the seven's time and memory grow with the rows.

Usage: python benchmarks/background/speed.py PMLB_FOLDER    (after pip install m3gp==1.2.1)

Trees grow during a run, so both M3GPs run the same generations.
"""

import resource
import sys

import pandas as pd
from m3gp.M3GP import M3GP as LibraryM3GP
from runs import METHODS, print_table, read_pmlb, timed_fit
from sklearn.datasets import make_classification
from sklearn.model_selection import train_test_split

import symclass
from symclass.engine.multitree.run import compile_multitree_search

N_POP, N_GENS = 100, 30
ROWS = [1_000, 10_000, 100_000]


def beside_the_library(dataset):
    X, _, y, _ = train_test_split(*read_pmlb(sys.argv[1], dataset), test_size=0.3, random_state=0)
    library = LibraryM3GP(population_size=N_POP, max_generation=N_GENS, verbose=False)
    seconds = timed_fit(library, pd.DataFrame(X).add_prefix("x"), pd.Series(y))
    theirs = seconds / (N_POP * library.getCurrentGeneration())
    models = [symclass.M3GP(N_POP, N_GENS, standardize=False, random_state=s) for s in range(5)]
    ours = sum(timed_fit(model, X, y) for model in models) / (5 * N_POP * N_GENS)
    return {"m3gp, µs": 1e6 * theirs, "M3GP, µs": 1e6 * ours, "ratio": theirs / ours}


def nanoseconds(method, n_rows):
    """For one row of one individual."""
    X, y = make_classification(n_rows, 10, n_informative=6, n_classes=5, random_state=0)
    models = [getattr(symclass, method)(N_POP, N_GENS, random_state=seed) for seed in range(2)]
    return 1e9 * sum(timed_fit(model, X, y) for model in models) / (2 * N_POP * N_GENS * n_rows)


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


if __name__ == "__main__":
    compile_multitree_search()
    ratios = {name: beside_the_library(name) for name in ("heart_statlog", "segmentation")}
    print_table(pd.DataFrame(ratios).T.round(1))
    before = peak_megabytes()
    growth = {f"{rows:,} rows": {m: nanoseconds(m, rows) for m in METHODS} for rows in ROWS}
    print_table(pd.DataFrame(growth).round(1))
    print(f"The peak of memory rose by {peak_megabytes() - before:.0f} MB")
