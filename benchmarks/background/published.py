"""The seven on the six datasets of the M2GP, M3GP and M4GP papers, beside their medians.

Usage: python benchmarks/background/published.py PMLB_FOLDER [--splits 10] [--methods M2GP M3GP]

As published: random 70/30 splits, 500 individuals, 100 generations, unscaled columns and plain
accuracy. Fits are kept in scores/published.tsv; delete it to run them again.
"""

import argparse
from functools import partial

import pandas as pd
from runs import METHODS, complete, measure, print_table, read_pmlb
from sklearn.model_selection import train_test_split

import symclass
from symclass.engine.multitree.run import compile_multitree_search

DATASETS = {
    "heart_statlog": "Heart",
    "waveform_40": "WAV",
    "segmentation": "SEG",
    "yeast": "YST",
    "vowel": "VOW",
    "movement_libras": "M-L",
}
SETTINGS = {
    "M3GP paper's pruning": {"prune_ties": False},
    **{f"M4GP {name}": {"selection": name} for name in ("pareto", "lexicase", "tournament")},
}
VARIANTS = [*METHODS[:4], *SETTINGS, *METHODS[5:]]

# Medians of 30 splits. Muñoz, Silva and Trujillo (2015); La Cava and others (2019).
PUBLISHED = {
    ("test", "AMAXSC"): {"argmax GP in La Cava's Fig. 3": [80, 71, 55, 47, 25, 32]},
    ("test", "M2GP"): {"Muñoz's Table 3": [80.2, 84.9, 95.6, 53.8, 85.9, 63.0]},
    ("test", "M3GP paper's pruning"): {"Muñoz's Table 3": [79.0, 84.3, 95.6, 56.2, 93.8, 57.1]},
    ("test", "M4GP pareto"): {"La Cava's Table 3": [90.1, 87.1, 96.1, 58.9, 97.5, 80.1]},
    ("test", "M4GP lexicase"): {"La Cava's Table 3": [85.2, 85.3, 96.6, 58.9, 95.6, 73.1]},
    ("test", "M4GP tournament"): {
        "La Cava's Table 3": [87.7, 86.0, 95.1, 56.8, 96.0, 76.9],
        "M4GP in La Cava's Fig. 3": [84, 85, 96, 57, 94, 74],
    },
    ("train", "M2GP"): {"Muñoz's Table 3": [89.4, 87.4, 96.8, 62.6, 95.9, 100.0]},
    ("train", "M3GP paper's pruning"): {"Muñoz's Table 3": [94.7, 90.7, 98.1, 68.5, 100.0, 100.0]},
    ("trees", "M2GP"): {"Muñoz's Table 3": [2.5, 5, 4, 5.5, 9, 10]},
    ("trees", "M3GP paper's pruning"): {"Muñoz's Table 3": [12, 31, 11, 13, 20, 12]},
    ("nodes", "M3GP paper's pruning"): {"Muñoz's Table 3": [110, 71, 111, 274, 53, 13]},
}


def run(folder, dataset, method, split):
    settings = {"standardize": False, "random_state": split, **SETTINGS.get(method, {})}
    model = getattr(symclass, method.split()[0])(500, 100, **settings)
    X, y = read_pmlb(folder, dataset)
    return measure(model, *train_test_split(X, y, test_size=0.3, random_state=split))


def medians(scores, column):
    """Each method's row, and below it those that were published."""
    ours, rows = scores.pivot_table(column, "method", "dataset", "median")[list(DATASETS)], {}
    for method in sorted(ours.index, key=VARIANTS.index):
        rows[method] = [f"{value:.1f}" for value in ours.loc[method]]
        for source, values in PUBLISHED.get((column, method), {}).items():
            rows[method, source] = [f"*{value}*" for value in values]
    names = pd.Index([key if isinstance(key, str) else f"*{key[1]}*" for key in rows], name=column)
    return pd.DataFrame(rows.values(), names, DATASETS.values())


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("pmlb_folder")
    parser.add_argument("--splits", type=int, default=10)
    parser.add_argument("--methods", nargs="+", choices=VARIANTS, default=VARIANTS)
    options = parser.parse_args()
    compile_multitree_search()
    jobs = [
        {"dataset": dataset, "method": method, "split": split}
        for split in range(options.splits)
        for dataset in DATASETS
        for method in options.methods
    ]
    scores = complete("published", jobs, partial(run, options.pmlb_folder))
    print("Splits:", scores.groupby("method")["split"].nunique().to_dict(), end="\n\n")
    for column in "test", "train", "trees", "nodes", "seconds":
        print_table(medians(scores, column))


if __name__ == "__main__":
    main()
