"""How long FormulaClf's formulas are, and how much noise gets into them.

    python benchmarks/formula_clf/readable.py

On the splits of real_tables.py: accuracy and size for some settings, and again with ten columns
of noise. Then laws that are planted among ten columns, on 2,000 rows each.
"""

import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.metrics import log_loss, roc_auc_score

from symclass import FormulaClf

sys.path.insert(0, str(Path(__file__).parents[1]))
from real_tables import TABLES, split

SETTINGS = [
    {"max_nodes": 20},
    {"parsimony": 2},
    {},
    {"parsimony": 0.6},
    {"parsimony": 0.6, "n_searches": 8},
]
LAWS = {
    "ratio": ("a b c", lambda t: 9 * (t.a / t.b**2 - 1.1) + 3 * (t.c - 1)),
    "logarithm": ("a b", lambda t: 6 * np.log(t.a * t.b)),
    "both": ("a c kind", lambda t: 3 * ((t.a > 1) & (t.kind == "u")) + 4 * (t.c - 1.2)),
    "bowl": ("a kind", lambda t: 30 * (t.a - 1) ** 2 - 2 + 1.5 * t.kind.isin(["u", "x"])),
}


def columns(model):
    return {model.formula_.columns[j] for j in model.formula_.used_columns()}


def real(settings, n_noise):
    rows, noise = [], [f"noise {j}" for j in range(n_noise)]
    for table in TABLES.index:
        for seed in (0, 1):
            X, X_new, y, y_new = split(table, seed)
            random = np.random.default_rng(seed)
            X, X_new = (
                t.assign(**{n: random.normal(size=len(t)) for n in noise}) for t in (X, X_new)
            )
            model = FormulaClf(**settings, random_state=seed).fit(X, y)
            p = model.predict_proba(X_new)
            auc = roc_auc_score(y_new, p[:, 1] if p.shape[1] == 2 else p, multi_class="ovr")
            rows.append((auc, model.n_nodes_, len(columns(model) & set(noise))))
    auc, nodes, taken = np.transpose(rows)
    print(f"{settings}, {n_noise} of noise: AUC {auc.mean():.3f},", end=" ")
    print(f"{np.median(nodes):.0f} nodes, {taken.mean():.2f} of noise in", flush=True)


def planted(read, log_odds, seed, offset=0):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.lognormal(0, 0.2, (12_000, 8)).round(3), columns=list("abcdefgh"))
    X["kind"], X["site"] = random.choice(list("uvwx"), (2, len(X)))
    probability = expit(log_odds(X).to_numpy(float))
    y = random.random(len(X)) < probability
    model = FormulaClf(random_state=seed + offset).fit(X[:2000], y[:2000])
    losses = [log_loss(y[2000:], p) for p in (model.predict_proba(X[2000:]), probability[2000:])]
    return columns(model) == set(read.split()), losses[0] - losses[1]


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    exact, excess = np.mean([planted(*law, s) for law in LAWS.values() for s in range(10)], axis=0)
    print(f"Laws: just their columns in {exact:.0%}, and {excess:.4f} of excess log loss")
    real({}, 10)
    real({"parsimony": 0.6}, 10)
    for settings in SETTINGS:
        real(settings, 0)
