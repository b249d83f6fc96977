"""FormulaClf beside logistic regression on data from a linear model, as a Markdown table.

    python benchmarks/formula_clf/noisy_linear.py

One row in ten is of the rare class, and the log odds have a standard deviation of 1.5. Columns are
correlated, and a third of them are 0/1. Either all columns matter or only three do. Both models
weigh the classes equally. A figure is the mean balanced accuracy over ten tables, each scored on
10,000 new rows. Last, it counts how often labels that are coin flips get an evolved term.
"""

from itertools import product

import numpy as np
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from symclass import FormulaClf

TEST_ROWS = 10_000
SHAPES = list(product([200, 1000, 4000], [(8, 8), (30, 30), (30, 3)]))


def table(rows, columns, causes, seed):
    rng = np.random.default_rng([seed, rows, columns, causes])
    total = rows + TEST_ROWS
    X = rng.normal(size=(total, columns))
    X += 0.4 * rng.normal(size=(total, 2)) @ rng.normal(size=(2, columns))
    X[:, ::3] = X[:, ::3] > 0.5
    logits = X[:, :causes] @ rng.normal(size=causes)
    y = rng.random(total) < expit(1.5 * (logits - logits.mean()) / logits.std() - 2.95)
    return X[:rows], y[:rows], X[rows:], y[rows:]


def scores(rows, columns, causes, seed):
    X, y, X_test, y_test = table(rows, columns, causes, seed)
    linear = make_pipeline(StandardScaler(), LogisticRegression(class_weight="balanced"))
    models = FormulaClf(class_weight="balanced", random_state=seed), linear
    return [balanced_accuracy_score(y_test, model.fit(X, y).predict(X_test)) for model in models]


def finds_a_term_in_noise(parsimony, seed):
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(300, 8)), rng.random(300) < 0.5
    model = FormulaClf(parsimony=parsimony, random_state=seed).fit(X, y)
    return any(len(term) > 1 for term in model.path_[-1].terms)


def main():
    print("| Rows | Columns | That matter | FormulaClf | Logistic | Difference |")
    print("| ---: | ---: | ---: | ---: | ---: | ---: |")
    for rows, (columns, causes) in SHAPES:
        ours, theirs = np.mean([scores(rows, columns, causes, seed) for seed in range(10)], axis=0)
        cells = f"{ours:.3f} | {theirs:.3f} | {ours - theirs:+.3f}"
        print(f"| {rows:,} | {columns} | {causes} | {cells} |", flush=True)
    for parsimony in 1, 2:
        n_false = sum(finds_a_term_in_noise(parsimony, seed) for seed in range(100))
        print(f"\nparsimony={parsimony}: an evolved term in {n_false} of 100 tables of noise.")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
