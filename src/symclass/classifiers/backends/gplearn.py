"""GPLearnClf on the gplearn library, as in the paper."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from gplearn.fitness import log_loss
from gplearn.genetic import SymbolicClassifier

from symclass._compat import GPLEARN_FUNCTIONS, GplearnFitness, GplearnFunction, gplearn_nodes
from symclass.classifiers.base.sample import Sample
from symclass.engine.core.opcodes import Token
from symclass.engine.gp.loop import Evolved, Progress
from symclass.formulas.operators import OPERATORS


def _function(name: str) -> GplearnFunction:
    if name in GPLEARN_FUNCTIONS:
        return GPLEARN_FUNCTIONS[name]
    return GplearnFunction(OPERATORS[name].function, name, OPERATORS[name].arity)


def _postfix(prefix: Iterator[Any]) -> Iterator[Token]:
    node = next(prefix)
    if isinstance(node, GplearnFunction):
        for _ in range(node.arity):
            yield from _postfix(prefix)
        yield node.name, 0
    else:
        yield "constant" if isinstance(node, float) else "feature", node


def _reporting_loss(n_pop: int, report: Progress) -> GplearnFitness:
    """gplearn's own loss. It has no other hook for a progress bar or a deadline."""
    calls = 0

    def loss(y: np.ndarray, probabilities: np.ndarray, weights: np.ndarray) -> float:
        nonlocal calls
        calls += 1
        report(int(calls % n_pop == 0))
        return np.nan_to_num(log_loss(y, probabilities, weights), nan=np.inf)

    return GplearnFitness(loss, greater_is_better=False)


def evolve_with_gplearn(
    sample: Sample, functions: list[str], seed: int, report: Progress, **settings: Any
) -> Evolved:
    library = SymbolicClassifier(
        function_set=[_function(name) for name in functions],
        metric=_reporting_loss(settings["population_size"], report),
        low_memory=True,
        random_state=np.random.RandomState(seed),
        **settings,
    )
    trees, curves = [], []
    for target in range(sample.n_classes):
        X, y, weights = sample.X, sample.codes == target, sample.weights
        if y.all() or not y.any():  # all of a class weighs nothing, and gplearn demands two
            X, y, weights = np.r_[X, X[:1]], np.r_[y, ~y[:1]], np.r_[weights, 1e-300]
        with np.errstate(all="ignore"):
            library.fit(X, y, weights)
        trees.append(list(_postfix(iter(gplearn_nodes(library)))))
        curve = library.run_details_["best_fitness"]
        curves.append(np.pad(curve, (0, settings["generations"] - len(curve)), mode="edge"))
    return Evolved(trees, np.mean(curves, axis=0))
