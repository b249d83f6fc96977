"""GPLearnClf and CartesianClf on the libraries that the paper used: gplearn and cartesian.

Each library is imported only when it is needed.
"""

import importlib
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count, islice
from types import ModuleType, SimpleNamespace
from typing import Any

import numpy as np
from scipy.special import expit

from symclass import _compat
from symclass.classifiers.base.inputs import Sample
from symclass.engine.core.opcodes import ARITIES, Token
from symclass.engine.gp.cartesian_search import OFFSPRING, Grid
from symclass.engine.gp.loop import Evolved, Progress
from symclass.formulas.operators import OPERATORS, engine_function

_GENOME_CLASS_NAME = "SymclassGenome"


def evolve_with_gplearn(
    sample: Sample, operators: list[str], seed: int, report: Progress, **settings: Any
) -> Evolved:
    """Fit gplearn's SymbolicClassifier, with these `settings`, to each class against the rest."""
    from gplearn import fitness, genetic

    n_calls = count(1)

    def loss(y: np.ndarray, probabilities: np.ndarray, weights: np.ndarray) -> float:
        # The loss is gplearn's only hook for a progress bar or a deadline.
        report(int(next(n_calls) % settings["population_size"] == 0))
        return np.nan_to_num(fitness.log_loss(y, probabilities, weights), nan=np.inf)

    functions = [
        _compat.GPLEARN_FUNCTIONS.get(name)
        or _compat.GplearnFunction(OPERATORS[name].function, name, OPERATORS[name].arity)
        for name in operators
    ]
    library = genetic.SymbolicClassifier(
        function_set=functions,
        metric=_compat.GplearnFitness(loss, greater_is_better=False),
        low_memory=True,
        random_state=np.random.RandomState(seed),
        **settings,
    )
    trees, curves = [], []
    for target in range(sample.n_classes):
        X, y, weights = sample.X, sample.y == target, sample.weights
        if y.all() or not y.any():
            # A class has no weight, but gplearn demands two. It gets a row that weighs nothing.
            X, y, weights = np.r_[X, X[:1]], np.r_[y, ~y[:1]], np.r_[weights, 1e-300]
        with np.errstate(all="ignore"):
            library.fit(X, y, weights)
        trees.append(list(_gplearn_tokens(iter(_compat.gplearn_nodes(library)))))
        curve = library.run_details_["best_fitness"]
        curves.append(np.pad(curve, (0, settings["generations"] - len(curve)), mode="edge"))
    return Evolved(trees, np.mean(curves, axis=0))


def _gplearn_tokens(prefix_nodes: Iterator[Any]) -> Iterator[Token]:
    """Yield, in postfix order, the tree that starts at the next of gplearn's nodes."""
    node = next(prefix_nodes)
    if isinstance(node, _compat.GplearnFunction):
        for _ in range(node.arity):
            yield from _gplearn_tokens(prefix_nodes)
        yield node.name, 0
    else:
        yield "constant" if isinstance(node, float) else "feature", node


@contextmanager
def _temporarily_defined(namespace: dict[str, Any], name: str, value: Any) -> Iterator[None]:
    namespace.setdefault(name, value)
    try:
        yield
    finally:
        if namespace[name] is value:
            del namespace[name]


def _import_cartesian() -> ModuleType:
    """Import cartesian, which asks for `pkg_resources` and `np.infty`. Both have been removed."""
    version_lookup: Any = SimpleNamespace(
        get_distribution=lambda _name: SimpleNamespace(version="0.1.10"),
        DistributionNotFound=LookupError,
    )
    with (
        _temporarily_defined(sys.modules, "pkg_resources", version_lookup),
        _temporarily_defined(vars(np), "infty", np.inf),
    ):
        try:
            return importlib.import_module("cartesian")
        except ModuleNotFoundError as error:
            if error.name != "cartesian":
                raise
            raise ImportError(
                "CartesianClf(backend='library') needs the cartesian package: "
                "pip install --no-deps cartesian==0.1.10"
            ) from None


def _genome_class(cartesian: ModuleType, grid: Grid, operators: list[str]) -> Any:
    # The library sorts names as text and then binds columns by position, hence the leading zeros.
    symbols = [cartesian.Symbol(f"x{j:09}") for j in range(grid.n_features)]
    functions = [
        cartesian.Primitive(name, engine_function(name), ARITIES[node & 0xFF])
        for name, node in zip(operators, grid.functions, strict=True)
    ]
    genome_class = cartesian.cgp.Cartesian(
        _GENOME_CLASS_NAME,
        cartesian.cgp.PrimitiveSet.create(symbols + functions),
        n_columns=grid.n_columns,
        n_rows=grid.n_rows,
        n_back=grid.n_columns,
    )
    vars(cartesian.cgp).pop(_GENOME_CLASS_NAME, None)  # The library would keep it there for good.
    return genome_class


def _cartesian_tokens(genome: Any) -> Iterator[Token]:
    """Yield a genome's formula as a tree, in postfix order."""
    genes = [gene for column in genome.code for gene in column]

    def visit(slot: int) -> Iterator[Token]:
        """Yield the subtree of a feature or a node."""
        if slot < genome.n_inputs:
            yield "feature", slot
            return
        function, *arguments = genes[slot - genome.n_inputs]
        primitive = genome.pset.mapping[function]
        for argument in arguments[: primitive.arity]:
            yield from visit(argument)
        yield primitive.name, 0

    return visit(genome.outputs[0])


@np.errstate(all="ignore")
def evolve_with_cartesian(
    sample: Sample, grid: Grid, operators: list[str], n_gens: int, seed: int, report: Progress
) -> Evolved:
    """Run the cartesian library's (1 + 4) strategy on each class against the rest."""
    from sklearn.metrics import log_loss

    cartesian = _import_cartesian()
    genome_class = _genome_class(cartesian, grid, operators)
    rng = np.random.RandomState(seed)
    curves = np.zeros((sample.n_classes, n_gens))

    def is_too_large(genome: Any) -> bool:
        return any(islice(_cartesian_tokens(genome), grid.max_nodes, None))

    def evolve_class(target: int) -> list[Token]:
        """Evolve one class's tree, and fill its row of `curves`."""

        def loss(genome: Any) -> float:
            """Return the genome's log loss on the class against the rest."""
            report(0)
            if is_too_large(genome):
                return np.inf
            output = cartesian.cgp.compile(genome)(*sample.X.T)
            if not np.isfinite(output).all():
                return sys.float_info.max  # the worst loss within the size limit
            y = sample.y == target
            return log_loss(y, expit(output), sample_weight=sample.weights, labels=[False, True])

        def after_generation(result: Any) -> None:
            curves[target, result.nit - 1 :] = result.fun
            report(1)

        parent = genome_class.create(random_state=rng)
        while is_too_large(parent):
            parent = genome_class.create(random_state=rng)
        # maxiter counts the random parent, and has an effect only if maxfev is None.
        result = cartesian.algorithm.oneplus(
            loss,
            random_state=rng,
            seed=parent,
            lambda_=OFFSPRING,
            n_mutations=grid.n_mutations,
            maxiter=n_gens + 1,
            maxfev=None,
            callback=after_generation,
        )
        return list(_cartesian_tokens(result.ind))

    trees = list(map(evolve_class, range(sample.n_classes)))
    return Evolved(trees, curves.mean(axis=0))
