"""CartesianClf on the cartesian library, as in the paper."""

import importlib
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from types import ModuleType, SimpleNamespace
from typing import Any

import numpy as np
from scipy.special import expit
from sklearn.metrics import log_loss

from symclass.classifiers.base.sample import Sample
from symclass.engine.core.opcodes import ARITIES, Token
from symclass.engine.gp.cartesian_search import OFFSPRING, Grid
from symclass.engine.gp.loop import Evolved, Progress
from symclass.formulas.operators import engine_function

_GENOME = "SymclassGenome"


@contextmanager
def _lent(namespace: dict[str, Any], name: str, stand_in: Any) -> Iterator[None]:
    namespace.setdefault(name, stand_in)
    try:
        yield
    finally:
        if namespace[name] is stand_in:
            del namespace[name]


def _import_cartesian() -> ModuleType:
    """Import it with stand-ins, for that moment only, for two things that no longer exist."""
    version_lookup: Any = SimpleNamespace(
        get_distribution=lambda _name: SimpleNamespace(version="0.1.10"),
        DistributionNotFound=LookupError,
    )
    with _lent(sys.modules, "pkg_resources", version_lookup), _lent(vars(np), "infty", np.inf):
        try:
            return importlib.import_module("cartesian")
        except ModuleNotFoundError as error:
            if error.name != "cartesian":
                raise
            raise ImportError(
                "CartesianClf(backend='library') needs the cartesian package: "
                "pip install --no-deps cartesian==0.1.10"
            ) from None


cartesian = _import_cartesian()


def _genome_class(grid: Grid, names: list[str]) -> Any:
    # The library sorts names as text and then binds columns by position, hence the leading zeros.
    symbols = [cartesian.Symbol(f"x{j:09}") for j in range(grid.n_features)]
    functions = [
        cartesian.Primitive(name, engine_function(name), ARITIES[node & 0xFF])
        for name, node in zip(names, grid.functions, strict=True)
    ]
    primitives = cartesian.cgp.PrimitiveSet.create(symbols + functions)
    genome = cartesian.cgp.Cartesian(
        _GENOME, primitives, n_columns=grid.n_columns, n_rows=grid.n_rows, n_back=grid.n_columns
    )
    vars(cartesian.cgp).pop(_GENOME, None)  # the library would keep it there for good
    return genome


def _postfix(genome: Any) -> Iterator[Token]:
    genes = [gene for column in genome.code for gene in column]

    def visit(slot: int) -> Iterator[Token]:
        if slot < genome.n_inputs:
            yield "feature", slot
            return
        function, *arguments = genes[slot - genome.n_inputs]
        primitive = genome.pset.mapping[function]
        for argument in arguments[: primitive.arity]:
            yield from visit(argument)
        yield primitive.name, 0

    return visit(genome.outputs[0])


def _evolve_class(
    sample: Sample,
    target: int,
    grid: Grid,
    names: list[str],
    generations: int,
    rng: Any,
    report: Progress,
) -> tuple[list[Token], np.ndarray]:
    def fits(genome: Any) -> bool:
        return next(islice(_postfix(genome), grid.max_nodes, None), None) is None

    def loss(genome: Any) -> float:
        report(0)
        if not fits(genome):
            return np.inf
        output = cartesian.cgp.compile(genome)(*sample.X.T)
        if not np.isfinite(output).all():
            return sys.float_info.max  # the worst of those within the cap
        y = sample.codes == target
        return log_loss(y, expit(output), sample_weight=sample.weights, labels=[False, True])

    def note(result: Any) -> None:
        curve[result.nit - 1 :] = result.fun
        report(1)

    curve, genomes = np.zeros(generations), _genome_class(grid, names)
    while not fits(parent := genomes.create(random_state=rng)):
        pass
    # maxiter counts the random parent, and has an effect only when maxfev is None.
    result = cartesian.algorithm.oneplus(
        loss,
        random_state=rng,
        seed=parent,
        lambda_=OFFSPRING,
        n_mutations=grid.n_mutations,
        maxiter=generations + 1,
        maxfev=None,
        callback=note,
    )
    return list(_postfix(result.ind)), curve


def evolve_with_cartesian(
    sample: Sample,
    grid: Grid,
    names: list[str],
    generations: int,
    seed: int,
    report: Progress,
) -> Evolved:
    rng = np.random.RandomState(seed)
    with np.errstate(all="ignore"):
        results = [
            _evolve_class(sample, target, grid, names, generations, rng, report)
            for target in range(sample.n_classes)
        ]
    return Evolved([tree for tree, _ in results], np.mean([c for _, c in results], axis=0))
