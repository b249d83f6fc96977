"""CPU time per individual of the three classifiers, beside gplearn, cartesian and Operon.

Usage: python benchmarks/engine.py PMLB_FOLDER [DATASET ...]
It needs Operon: pip install pyoperon==0.6.2

Every figure covers whole fits on one core, with the compile cache warm. Individuals are counted
as population x generations x classes. Sizes are the mean nodes in one class's final formula.
"""

import argparse
import time
from pathlib import Path

import numpy as np
from pmlb import fetch_data
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from symclass import CartesianClf, ClaSyCo, GPLearnClf
from symclass.engine import compile_all
from symclass.engine.gp.cartesian_search import OFFSPRING

POPULATION = GENERATIONS = 110
SEEDS = {"iris": 20, "wdbc": 20, "phoneme": 10, "adult": 3}


def ours(model, X, y, seeds):
    """Microseconds per individual, and nodes per formula."""
    start = time.process_time()
    sizes = [model.set_params(random_state=seed).fit(X, y).n_nodes_ for seed in range(seeds)]
    seconds, classes = time.process_time() - start, len(model.classes_)
    individuals = getattr(model, "n_pop", OFFSPRING) * len(model.loss_curve_) * classes * seeds
    return 1e6 * seconds / individuals, np.mean(sizes) / classes


def operon(X, y, seeds):
    """The same for Operon: regression on each class's indicator, with its nearest functions."""
    from pyoperon.sklearn import SymbolicRegressor

    X, sizes, individuals = StandardScaler().fit_transform(X), [], 0
    start = time.process_time()
    for seed in range(seeds):
        for label in np.unique(y):
            model = SymbolicRegressor(
                allowed_symbols="add,sub,mul,div,sqrtabs,logabs,abs,fmin,fmax,variable",
                population_size=POPULATION,
                generations=GENERATIONS,
                max_length=20,
                optimizer_iterations=0,
                n_threads=1,
                random_state=seed,
            ).fit(X, (y == label).astype(float))
            sizes.append(model.stats_["model_length"])
            # It stops early on a perfect fit.
            individuals += POPULATION * max(model.stats_["generations"], 1)
    return 1e6 * (time.process_time() - start) / individuals, np.mean(sizes)


def compare(name, X, y):
    """One row for each of our classifiers and each of its peers."""
    seeds = SEEDS[name]
    trees = ours(GPLearnClf(POPULATION, GENERATIONS), X, y, seeds)
    teams = ours(ClaSyCo(POPULATION, GENERATIONS), X, y, seeds)
    grids = ours(CartesianClf(maxiter=GENERATIONS), X, y, 5 * seeds)
    long = POPULATION * GENERATIONS // OFFSPRING  # as many individuals as the others get
    long_grids = ours(CartesianClf(maxiter=long), X, y, 5 * seeds)
    fastest = operon(X, y, max(seeds // 4, 1))
    gplearn = ours(GPLearnClf(POPULATION, GENERATIONS, backend="library"), X, y, 1)
    cartesian = ours(CartesianClf(maxiter=GENERATIONS, backend="library"), X, y, 1)
    yield "GPLearnClf", trees, "gplearn", gplearn
    yield f"CartesianClf, {long:,} generations", long_grids, "cartesian", cartesian
    yield f"CartesianClf, {GENERATIONS} generations", grids, "cartesian", cartesian
    yield "GPLearnClf", trees, "Operon", fastest
    yield "ClaSyCo", teams, "Operon", fastest


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("pmlb_folder", type=Path)
    parser.add_argument("datasets", nargs="*", default=list(SEEDS), help=", ".join(SEEDS))
    arguments = parser.parse_args()
    compile_all()
    for model in GPLearnClf(2, 1, backend="library"), CartesianClf(1, 1, 1, backend="library"):
        model.fit(np.eye(2), [0, 1])  # so that no timing holds an import
    print("| Dataset | Classifier | µs | Nodes | Peer | Peer's µs | Peer's nodes | Times faster |")
    print("| --- | --- | ---: | ---: | --- | ---: | ---: | ---: |")
    for name in arguments.datasets:
        X, y = fetch_data(name, return_X_y=True, local_cache_dir=str(arguments.pmlb_folder))
        X, _, y, _ = train_test_split(X, y, test_size=0.2, random_state=0)
        for classifier, (micros, nodes), peer, (peer_micros, peer_nodes) in compare(name, X, y):
            print(
                f"| {name} | {classifier} | {micros:.2f} | {nodes:.0f} | {peer} "
                f"| {peer_micros:,.1f} | {peer_nodes:.0f} | {peer_micros / micros:,.1f} |",
                flush=True,
            )


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
