"""Our ClaSyCo beside scores measured with the author's, at its settings and on its splits.

Usage: python benchmarks/clasyco_reference.py PMLB_FOLDER
"""

import argparse
from itertools import product

import numpy as np
from pmlb import fetch_data
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import train_test_split

from symclass import ClaSyCo

SPLITS, SEEDS = range(10), range(20)
# The author's mean test balanced accuracy over the ten splits: population 50, 40 generations.
AUTHOR = {
    "biomed": 0.8529,
    "corral": 0.9684,
    "ecoli": 0.7766,
    "hayes_roth": 0.7018,
    "heart_statlog": 0.7591,
    "iris": 0.9609,
    "sonar": 0.7368,
    "wdbc": 0.9538,
}


def mean_score(X, y, function_set):
    scores = []
    for split, seed in product(SPLITS, SEEDS):
        X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.2, random_state=split)
        model = ClaSyCo(50, 40, function_set=function_set, random_state=len(SEEDS) * split + seed)
        scores.append(balanced_accuracy_score(y_test, model.fit(X_train, y_train).predict(X_test)))
    return np.mean(scores)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("pmlb_folder")
    folder = parser.parse_args().pmlb_folder
    rows = {}
    for name, author in AUTHOR.items():
        X, y = fetch_data(name, return_X_y=True, local_cache_dir=folder)
        rows[name] = [author, mean_score(X, y, "conditional"), mean_score(X, y, "paper")]
    rows["Mean"] = np.mean(list(rows.values()), axis=0)
    print("| Dataset | The author's | Ours, his twelve functions | Ours, the paper's ten |")
    print("| --- | ---: | ---: | ---: |")
    for name, scores in rows.items():
        print(f"| {name} | " + " | ".join(f"{score:.3f}" for score in scores) + " |")


if __name__ == "__main__":
    main()
