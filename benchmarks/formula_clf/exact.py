"""Whether FormulaClf finds exact rules, and how its time grows with rows, as Markdown tables.

python benchmarks/formula_clf/exact.py PMLB_FOLDER
"""

import argparse
import time
from pathlib import Path

import numpy as np
from score import read
from sklearn.model_selection import train_test_split
from threadpoolctl import threadpool_limits

from symclass import FormulaClf

SEEDS = 10


def is_exact(X, y, seed):
    """Trained on a random 80% of the rows, it is right on all of them."""
    X_train, _, y_train, _ = train_test_split(X, y, test_size=0.2, random_state=seed)
    return FormulaClf(random_state=seed).fit(X_train, y_train).score(X, y) == 1


def seconds(rows, seed):
    """One fit on ten columns, of which five make a noisy rule."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 10))
    y = X[:, 0] * X[:, 1] + np.abs(X[:, 2] - X[:, 3]) + X[:, 4] + rng.logistic(size=rows) / 2 > 1
    start = time.process_time()
    FormulaClf(random_state=seed).fit(X, y)
    return time.process_time() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("pmlb", type=Path, help="a folder in PMLB's layout")
    folder = parser.parse_args().pmlb
    print("| Dataset | Seeds right on every row |\n| --- | ---: |")
    for name in ("balance_scale", "mux6", "monk1"):
        X, y = read(folder, name)
        print(f"| {name} | {sum(is_exact(X, y, seed) for seed in range(SEEDS))} of {SEEDS} |")
    print("\n| Rows | CPU seconds | µs a row |\n| ---: | ---: | ---: |")
    for rows in (1_000, 10_000, 100_000):
        mean = np.mean([seconds(rows, seed) for seed in range(5)])
        print(f"| {rows:,} | {mean:.2f} | {1e6 * mean / rows:.0f} |", flush=True)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
