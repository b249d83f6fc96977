"""CPU time per epoch of DNNClf and of MLPClassifier, on one core, as a Markdown table.

    python benchmarks/dnn.py PMLB_FOLDER

Both train the paper's network on 80% of the rows, from the same weights and on the same batches,
with the stopping rule off. A figure is a whole fit's time over its epochs (iterations, for L-BFGS),
the least of three fits. The table gives the mean over the four activations, and the worst ratio.
"""

import argparse
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import scale
from threadpoolctl import threadpool_limits

from symclass import DNNClf

EPOCHS = {"iris": 100, "wdbc": 50, "phoneme": 15}
ACTIVATIONS = ["identity", "logistic", "tanh", "relu"]


def milliseconds_per_epoch(model, X, y):
    times = []
    for _ in range(3):
        start = time.process_time()
        model.fit(X, y)
        times.append(1000 * (time.process_time() - start) / max(model.n_iter_, 1))
    return min(times)


def compare(X, y, **settings):
    settings |= {"tol": 0, "n_iter_no_change": 1000, "random_state": 0}
    models = [kind((16,) * 10, **settings) for kind in (DNNClf, MLPClassifier)]
    return [milliseconds_per_epoch(model, X, y) for model in models]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pmlb", type=Path, help="a folder in PMLB's layout")
    folder = parser.parse_args().pmlb
    warnings.simplefilter("ignore", ConvergenceWarning)
    print("| Dataset | Solver | DNNClf, ms | MLPClassifier, ms | Ratio | Worst ratio |")
    print("| --- | --- | ---: | ---: | ---: | ---: |")
    for name, epochs in EPOCHS.items():
        table = pd.read_csv(folder / name / f"{name}.tsv.gz", sep="\t")
        table, _ = train_test_split(table, test_size=0.2, random_state=0)
        y = table.pop("target").to_numpy()
        X = scale(table.to_numpy(float))
        for solver in ["adam", "sgd", "lbfgs"]:
            times = np.array(  # (activations, 2)
                [compare(X, y, activation=a, solver=solver, max_iter=epochs) for a in ACTIVATIONS]
            )
            ours, theirs = times.mean(axis=0)
            worst = (times[:, 0] / times[:, 1]).max()
            cells = " | ".join(f"{value:.2f}" for value in (ours, theirs, ours / theirs, worst))
            print(f"| {name} | {solver} | {cells} |", flush=True)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
