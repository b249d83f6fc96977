"""The effect of each tuned constant of FormulaClf and PointsClf, as a Markdown table.

    python benchmarks/formula_clf/ablation.py PMLB_FOLDER [NAME ...] [NAME=VALUE,NAME=VALUE ...]

Each row removes one number, by giving it the value at which its rule does nothing. A
number that only bounds the effort is made several times larger or smaller. The first rows
are the defaults under several seeds, which show how much of a change is chance. The tables are
splits of real_tables.py's that the manual does not report, and PMLB's tuning half. It takes about
15 CPU seconds a row.
"""

import argparse
import math
import sys
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from readable import LAWS, columns, planted
from score import GROUPS, read
from sklearn.metrics import balanced_accuracy_score, log_loss, roc_auc_score
from sklearn.model_selection import train_test_split
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from symclass import FormulaClf, PointsClf
from symclass.classifiers.additive.estimators import AdditiveClassifier
from symclass.classifiers.additive.tuning import Tuning

sys.path.insert(0, str(Path(__file__).parents[1]))
from real_tables import TABLES, split

NEVER = 10**6
REMOVED = {
    "node": 0,
    "multiplicity": 0,
    "interaction": 0,
    "usual_nodes": math.inf,
    "few_classes": math.inf,
    "rows_per_class": math.inf,
    "column": 0,
    "column_signal": 0,
    "column_sparsity": 0,
    "column_rows": 0,
    "column_classes": 0,
    "ridge_multiplier": 1,
    "many_classes": math.inf,
    "nearly_exact": 1e-9,
    "min_ridge": 1e-6,
    "min_indicator_scale": 0,
    "nodes_a_class": NEVER,
    "pseudo_count": 0,
    "subsample": 1,
    "subsample_parsimony": 1,
    "card_point": 0,
    "max_rows": NEVER,
    "n_knots": 5,
    "knots_per_round": 1,
    "columns_per_round": 0,
    "shortlist": 25,
    "n_paired": 2,
    "min_moves": 0,
    "min_progress": 0,
    "patience": 1,
    "relaxed_rounds": 0,
    "relaxed_parsimony": 1,
    "few_values": 2,
}
LOGIC = ["mux6", "monk1", "monk2", "threeOf9", "corral", "tic_tac_toe", "balance_scale"]
MANY_CLASSES = ["soybean", "vowel", "segmentation", "mfeat_morphological"]
NOISE = [f"noise {j}" for j in range(10)]


@cache
def real_splits(with_noise):
    splits = []
    for table in TABLES.index:
        X, X_new, y, y_new = split(table, 2 + with_noise)
        if with_noise:
            rng = np.random.default_rng(0)
            X, X_new = (t.assign(**{n: rng.normal(size=len(t)) for n in NOISE}) for t in (X, X_new))
        splits.append((X, X_new[:3000], y, y_new[:3000]))
    return splits


@cache
def pmlb_split(folder, name, seed, test_size):
    return train_test_split(*read(folder, name), test_size=test_size, random_state=seed)


def auc(model, X, y):
    probabilities = model.predict_proba(X)
    is_binary = probabilities.shape[1] == 2
    return roc_auc_score(y, probabilities[:, 1] if is_binary else probabilities, multi_class="ovr")


def has_product(model):
    terms = model.path_[-1].terms
    return any(sum(name == "feature" for name, _ in term) > 1 for term in terms)


def timed(model, X, y):
    start = time.process_time()
    model.fit(X, y)
    return time.process_time() - start


def on_real_tables(seed):
    plain, noisy, cards = [], [], []
    for X, X_new, y, y_new in real_splits(False):
        model = FormulaClf(random_state=seed)
        seconds = timed(model, X, y)
        loss = log_loss(y_new, model.predict_proba(X_new).clip(1e-6))
        plain.append((auc(model, X_new, y_new), model.n_nodes_, has_product(model), seconds, loss))
        if y.max() == 1:
            card = PointsClf(random_state=seed).fit(X, y)
            cards.append(
                (auc(card, X_new, y_new), np.abs(card.formula_.coefficients).max(initial=0))
            )
    for X, X_new, y, y_new in real_splits(True):
        model = FormulaClf(random_state=seed).fit(X, y)
        noisy.append((auc(model, X_new, y_new), len(columns(model) & set(NOISE))))
    plain, noisy, cards = np.array(plain), np.array(noisy), np.array(cards)
    return {
        "AUC": (plain[:, 0].mean() + noisy[:, 0].mean()) / 2,
        "Log loss": plain[:, 4].mean(),
        "Nodes": np.exp(np.log(plain[:, 1]).mean()),
        "Products": plain[:, 2].mean(),
        "Noise": noisy[:, 1].mean(),
        "Card AUC": cards[:, 0].mean(),
        "Top points": cards[:, 1].mean(),
        "Seconds": plain[:, 3].sum(),
    }


def on_pmlb(folder, names, seed, n_splits=1, test_size=0.3, **settings):
    """Return the mean balanced accuracy, and the seconds of all fits."""
    scores, seconds = [], 0
    for name, at in product(names, range(n_splits)):
        X, X_new, y, y_new = pmlb_split(folder, name, at, test_size)
        model = FormulaClf(random_state=seed + at, **settings)
        seconds += timed(model, X, y)
        scores.append(balanced_accuracy_score(y_new, model.predict(X_new)))
    return np.mean(scores), seconds


def with_a_tiny_class(seed):
    """Return the AUC between two common classes, when a third has two rows and an equal weight."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 8))
    y = (X.sum(axis=1) / 2 + rng.logistic(size=len(X)) > 0).astype(int)
    y[:2] = 2
    model = FormulaClf(class_weight="balanced", random_state=seed).fit(X[:600], y[:600])
    return roc_auc_score(y[600:], model.decision_function(X[600:]) @ [-1, 1, 0])


def measure(job):
    folder, changes, seed = job
    warnings.simplefilter("ignore")
    AdditiveClassifier.tuning = Tuning()._replace(**changes)
    tuning_half = GROUPS.dataset[GROUPS.group == "tuning"]
    with threadpool_limits(1):
        row = on_real_tables(seed)
        row["PMLB"], row["Its seconds"] = on_pmlb(
            folder, tuning_half, seed, class_weight="balanced"
        )
        row["Many classes"] = on_pmlb(folder, MANY_CLASSES, seed)[0]
        row["Logic"] = on_pmlb(folder, LOGIC, seed, n_splits=3, test_size=0.2)[0]
        row["Tiny class"] = with_a_tiny_class(seed)
        laws = [planted(*law, 100 + at, seed) for law in LAWS.values() for at in range(4)]
        row["Laws"] = np.mean([is_exact for is_exact, _ in laws])
        if not changes or any(name.startswith("subsample") for name in changes):
            small = [part for part in real_splits(False) if len(part[0]) < 600]
            model = FormulaClf(n_searches=4, random_state=seed)
            scores = [auc(model.fit(X, y), X_new, y_new) for X, X_new, y, y_new in small]
            row["Average"] = np.mean(scores)
        if not changes or changes.keys() & {"max_rows", "rows_per_class"}:
            X, _, y, _ = pmlb_split(folder, "adult", 0, 0.1)
            model = FormulaClf(random_state=seed)
            row["Large seconds"], row["Large nodes"] = timed(model, X, y), model.n_nodes_
    return row


def changes_of(text):
    pairs = (part.partition("=")[::2] for part in text.split(","))
    kinds = Tuning.__annotations__
    return {name: kinds[name](value) if value else REMOVED[name] for name, value in pairs}


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("pmlb", type=Path, help="a folder in PMLB's layout")
    parser.add_argument("changes", nargs="*", default=Tuning._fields)
    parser.add_argument("--seeds", type=int, default=4, help="of the defaults")
    options = parser.parse_intermixed_args()
    jobs = {f"seed {seed}": (options.pmlb, {}, seed) for seed in range(options.seeds)}
    jobs |= {text: (options.pmlb, changes_of(text), 0) for text in options.changes}
    with ProcessPoolExecutor() as pool:
        rows = tqdm(pool.map(measure, jobs.values()), total=len(jobs))
        table = pd.DataFrame(list(rows), index=list(jobs))
    print(table.round(4).to_markdown().replace("nan", "   "))


if __name__ == "__main__":
    main()
