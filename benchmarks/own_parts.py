"""CPU time with a user's primitive and loss, beside built-in ones and gplearn's hooks.

    python benchmarks/own_parts.py PMLB_FOLDER

The built-in fit has smooth_div, and log loss. The other two put `bump` in its place, with a Brier
loss. Trees are capped or penalised to a like size, which is printed.
"""

import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from gplearn.fitness import make_fitness
from gplearn.functions import make_function
from gplearn.genetic import SymbolicClassifier
from sklearn.preprocessing import scale

from symclass import CartesianClf, ClaSyCo, GPLearnClf, primitive

SIZE, BASE = {"n_pop": 200, "n_gens": 20, "max_nodes": 30}, ["add", "sub", "mul"]


def bump(a, b):
    return a / (1 + b * b)


def brier(margin):
    return (1 / (1 + np.exp(margin))) ** 2


def seconds(make, X, y, seeds):
    start = time.process_time()
    models = [make(seed).fit(X, y) for seed in range(seeds)]
    return (time.process_time() - start) / seeds, models


def ours(kind, X, y, **parts):
    size = {"maxiter": 1000, "max_nodes": 30} if kind is CartesianClf else SIZE
    kind(**size, **parts).fit(X[::20], y[::20])
    spent, models = seconds(lambda s: kind(**size, **parts, random_state=s), X, y, 20)
    return spent, np.mean([model.n_nodes_ for model in models]) / 2


def theirs(X, y):
    functions = [*BASE, make_function(function=bump, name="bump", arity=2, wrap=False)]
    loss = make_fitness(
        function=lambda y, p, w: np.average((y - p) ** 2, weights=w),
        greater_is_better=False,
        wrap=False,
    )
    settings = {
        "population_size": 200,
        "generations": 20,
        "tournament_size": 5,
        "const_range": None,
    }
    settings |= {"function_set": functions, "metric": loss}
    spent, models = seconds(
        lambda s: SymbolicClassifier(**settings, random_state=s), scale(X), y, 2
    )
    # It evolves one tree for two classes, and we evolve two.
    return 2 * spent, np.mean([model._program.length_ for model in models])


for name in ("wdbc", "phoneme", "magic"):
    table = pd.read_csv(Path(sys.argv[1], name, f"{name}.tsv.gz"), sep="\t")
    y, X = table.pop("target").to_numpy(), table.to_numpy(float)
    library, its_nodes = theirs(X, y)
    for kind in (GPLearnClf, ClaSyCo, CartesianClf):
        built_in, nodes = ours(kind, X, y, function_set=[*BASE, "div"], division="smooth")
        own, own_nodes = ours(kind, X, y, function_set=[*BASE, primitive(bump)], loss=brier)
        print(
            f"{name} {kind.__name__}: {own / built_in:.2f} times the built-in fit's time, and "
            f"{library / own:.0f} times as fast as gplearn; "
            f"nodes {own_nodes:.0f}, {nodes:.0f}, {its_nodes:.0f}"
        )
