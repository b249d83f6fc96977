"""The seven beside XGBoost on noiseless problems, and what each addition of LDA++ is worth.

Usage: python benchmarks/background/korns.py [--problems 20]

As in Korns's studies, a problem has 25 columns, 5,000 rows to train on and 5,000 to test on, and
its label is the largest of five nonlinear formulas. Fits are kept in scores/korns.tsv.
"""

import argparse

import numpy as np
import pandas as pd
from runs import METHODS, complete, measure, print_table
from xgboost import XGBClassifier

import symclass
from symclass.engine.multitree.run import compile_multitree_search

N_ROWS, N_COLUMNS, N_CLASSES, N_TERMS = 5000, 25, 5, 3
# Five units. A formula multiplies and divides any columns, but adds only those of one unit.
TYPES = [column % 5 for column in range(N_COLUMNS)]
TERMS = [
    lambda a, like_a, b: a * b,
    lambda a, like_a, b: a * a,
    lambda a, like_a, b: (a - like_a) * b,
    lambda a, like_a, b: a / (0.5 + b * b),
    lambda a, like_a, b: np.sin(2 * a),
    lambda a, like_a, b: np.maximum(a, like_a),
]
OFF = {"msmo_tries": 0, "swarm": False, "n_layers": 1}
ADDITIONS = {
    "pairs of weights": {"msmo_tries": 50},
    "swarm": {"swarm": True},
    "types": {"column_types": TYPES},
    "layers": {"n_layers": 2},
    "all four": {"msmo_tries": 50, "swarm": True, "column_types": TYPES, "n_layers": 2},
}


def make_problem(seed):
    rng = np.random.default_rng(seed)
    X, scores = rng.uniform(-2, 2, (2 * N_ROWS, N_COLUMNS)), np.zeros((2 * N_ROWS, N_CLASSES))
    for score in scores.T:
        for kind in rng.integers(len(TERMS), size=N_TERMS):
            a, b = rng.choice(N_COLUMNS, 2, replace=False)
            like_a = (a + 5 * rng.integers(1, 5)) % N_COLUMNS
            term = TERMS[kind](*X.T[[a, like_a, b]])
            score += rng.choice([-1, 1]) * rng.uniform(0.5, 1.5) * (term - term.mean()) / term.std()
    y = scores.argmax(axis=1)
    return X[:N_ROWS], X[N_ROWS:], y[:N_ROWS], y[N_ROWS:]


def run(method, problem):
    if method == "XGBoost":
        model = XGBClassifier(n_estimators=300, learning_rate=0.1, n_jobs=1)
    elif method in ADDITIONS:
        model = symclass.LDAPlusPlus(**OFF | ADDITIONS[method], random_state=problem)
    else:
        model = getattr(symclass, method)(random_state=problem)
    return measure(model, *make_problem(problem))


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--problems", type=int, default=20)
    compile_multitree_search()
    methods, problems = [*METHODS, "XGBoost"], range(parser.parse_args().problems)
    jobs = [{"method": m, "problem": p} for p in problems for m in [*methods, *ADDITIONS]]
    scores = complete("korns", jobs, run)
    means = scores.groupby("method")[["train", "test", "seconds"]].mean()
    print_table(means.loc[methods].round(1))
    test = scores.pivot(index="problem", columns="method", values="test")
    gains = test[list(ADDITIONS)].sub(test["EvolutionaryLDA"], axis=0)
    columns = {"gain": gains.mean(), "standard error": gains.sem(), "seconds": means["seconds"]}
    print_table(pd.DataFrame(columns).loc[list(ADDITIONS)].round(1))


if __name__ == "__main__":
    main()
