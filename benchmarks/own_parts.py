"""CPU time of fits with a user's own parts, beside built-in parts and beside gplearn.

Usage: python benchmarks/own_parts.py PMLB_FOLDER [TABLE ...]    (primitive, operators, history)

primitive  A fit with a traced primitive and loss, beside a built-in fit with smooth division and
           log loss, and beside gplearn with the same primitive and loss.
operators  A fit with the Python operators of examples/my_parts.py, beside gplearn with its own.
history    A fit with keep_history=True, beside a plain one.

gplearn evolves as many trees as we do, and the mean size of the final trees is printed.
"""

import argparse
import runpy
import time
from pathlib import Path

import numpy as np
import pandas as pd
from gplearn.fitness import make_fitness
from gplearn.functions import make_function
from gplearn.genetic import SymbolicClassifier
from sklearn.preprocessing import scale

from symclass import M3GP, CartesianClf, ClaSyCo, GPLearnClf, primitive
from symclass.engine import compile_all

EXAMPLES = runpy.run_path(str(Path(__file__).parents[1] / "examples/my_parts.py"))
SIZE = {"n_pop": 200, "n_gens": 20, "max_nodes": 30}
BASE = ["add", "sub", "mul"]


def bump(a, b):
    return a / (1 + b * b)


def brier(margin):
    return (1 / (1 + np.exp(margin))) ** 2


def fit_seeds(model, X, y, n_seeds, size):
    """Return the mean CPU time of a fit, and the mean `size` of the fitted model."""
    start = time.process_time()
    sizes = [size(model.set_params(random_state=seed).fit(X, y)) for seed in range(n_seeds)]
    return (time.process_time() - start) / n_seeds, np.mean(sizes)


def ours(model, X, y, n_seeds=20):
    return fit_seeds(model, X, y, n_seeds, lambda fitted: fitted.n_nodes_ / len(fitted.classes_))


def gplearn(X, y, **parts):
    model = SymbolicClassifier(
        population_size=SIZE["n_pop"],
        generations=SIZE["n_gens"],
        tournament_size=5,
        const_range=None,
        **parts,
    )
    seconds, nodes = fit_seeds(model, scale(X), y, 2, lambda fitted: fitted._program.length_)
    return 2 * seconds, nodes  # It evolves one tree for two classes, and we evolve two.


def primitive_rows(X, y):
    yield (
        "Classifier",
        "Times a built-in fit's time",
        "Times as fast as gplearn",
        "Nodes",
        "gplearn's",
    )
    loss = make_fitness(
        function=lambda y, p, weights: np.average((y - p) ** 2, weights=weights),
        greater_is_better=False,
        wrap=False,
    )
    function = make_function(function=bump, name="bump", arity=2, wrap=False)
    peer_seconds, peer_nodes = gplearn(X, y, function_set=[*BASE, function], metric=loss)
    for model in GPLearnClf(**SIZE), ClaSyCo(**SIZE), CartesianClf(max_nodes=30):
        built_in, _ = ours(model.set_params(function_set=[*BASE, "div"], division="smooth"), X, y)
        model.set_params(function_set=[*BASE, primitive(bump)], loss=brier)
        seconds, nodes = ours(model, X, y)
        yield type(model).__name__, seconds / built_in, peer_seconds / seconds, nodes, peer_nodes


def operator_rows(X, y):
    yield "Classifier", "In Python", "Times as fast as gplearn", "Nodes", "gplearn's"
    functions = [*BASE, "div"]
    peer_seconds, peer_nodes = gplearn(X, y, function_set=functions)
    selection = {"selection": EXAMPLES["double_tournament"]}
    variation = {
        "mutation": EXAMPLES["subtree_mutation"],
        "crossover": EXAMPLES["size_fair_crossover"],
    }
    for kind in GPLearnClf, ClaSyCo:
        for operators, n_seeds in (selection, 20), (selection | variation, 3):
            seconds, nodes = ours(kind(**SIZE, function_set=functions, **operators), X, y, n_seeds)
            yield kind.__name__, ", ".join(operators), peer_seconds / seconds, nodes, peer_nodes


def history_rows(X, y):
    yield "Classifier", "Times a plain fit's time", "With front_ and the stages written out"

    def written_out(model):
        next(model.staged_predict_proba(X[:1]))
        return len(model.front_)

    for kind, n_seeds in (GPLearnClf, 8), (ClaSyCo, 8), (CartesianClf, 8), (M3GP, 1):
        plain, watched = kind(), kind(keep_history=True)
        runs = (plain, id), (watched, id), (watched, written_out)
        # The least of three passes, because a busy host only ever adds time.
        passes = [[fit_seeds(m, X, y, n_seeds, use)[0] for m, use in runs] for _ in range(3)]
        seconds = np.min(passes, axis=0)
        yield kind.__name__, *(seconds[1:] / seconds[0])


TABLES = {
    "primitive": (primitive_rows, ["wdbc", "phoneme", "magic"]),
    "operators": (operator_rows, ["wdbc", "phoneme", "magic"]),
    "history": (history_rows, ["iris", "wdbc", "phoneme"]),
}


def print_row(*cells):
    texts = (cell if isinstance(cell, str) else f"{cell:.3g}" for cell in cells)
    print("|", " | ".join(texts), "|", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("pmlb_folder", type=Path)
    parser.add_argument("tables", nargs="*", default=list(TABLES))
    arguments = parser.parse_args()
    compile_all()
    for rows_of, names in map(TABLES.__getitem__, arguments.tables):
        for name in names:
            table = pd.read_csv(arguments.pmlb_folder / name / f"{name}.tsv.gz", sep="\t")
            y = table.pop("target").to_numpy()
            header, *rows = rows_of(table.to_numpy(float), y)
            if name == names[0]:
                print_row("Dataset", *header)
                print_row(*["---"] * (1 + len(header)))
            for row in rows:
                print_row(name, *row)
        print()


if __name__ == "__main__":
    main()
