"""A whole run of a multi-tree method, from the rows to the trees and their fitted head."""

from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

import numpy as np

from symclass.engine.core.evaluator import NO_CALLS, evaluate_tree
from symclass.engine.core.opcodes import FEATURE, Token
from symclass.engine.core.program import operation_codes, split_trees, tokens
from symclass.engine.core.rng import new_rng
from symclass.engine.gp.loop import Monitor
from symclass.engine.gp.variation import Primitives, new_primitives
from symclass.engine.multitree.features import Rows, new_rows
from symclass.engine.multitree.heads import (
    DISCRIMINANT,
    OVERFLOW,
    DistanceScores,
    Head,
    HeadSettings,
    LinearScores,
    fit_head,
    head_scores,
    new_head,
)
from symclass.engine.multitree.search import (
    TOURNAMENT,
    HallOfFame,
    Strategy,
    evolve_individuals,
    new_hall_of_fame,
)
from symclass.engine.multitree.variation import COPY, Shape, Variation, infer_type, new_variation

UNTYPED = np.zeros(0, dtype=np.int64)


class Method(NamedTuple):
    """Everything in which the multi-tree methods differ."""

    shape: Shape
    rates: Mapping[int, float]  # of the operators in `variation`
    strategy: Strategy
    head: HeadSettings
    column_types: np.ndarray = UNTYPED
    # Layers share the generations. The best trees of one layer are new leaves for the next.
    n_layers: int = 1


class Projection(NamedTuple):
    """A fitted multi-tree model."""

    # The trees of each layer. Features are numbered with the columns first, and then the trees of
    # the earlier layers in order. The head reads the last layer's trees.
    layers: list[list[list[Token]]]
    scores: LinearScores | DistanceScores
    error: float  # on the training rows


def _add_layer(
    X: np.ndarray, variation: Variation, head: Head, best: HallOfFame
) -> tuple[np.ndarray, Variation]:
    """Return X with the best trees as new columns, and the variation that can draw them.

    The best individual becomes one leaf for each new column, which computes the same features.
    """
    nodes, values = best.nodes[: best.length[0]], head.cache.values
    trees, primitives, types = split_trees(nodes), variation.primitives, variation.column_types
    outputs = np.empty((len(X), len(trees)))
    for j, tree in enumerate(trees):
        evaluate_tree(head.cache.machine, tree, values)
        outputs[:, j] = values[: len(X)]
    if len(types):
        types = np.append(types, [infer_type(tree, types, primitives.scratch) for tree in trees])
    new_columns = X.shape[1] + np.arange(len(trees))
    # A column becomes more likely as a leaf with each use of it in the best individual.
    used_columns = nodes[nodes & 0xFF == FEATURE] >> 8
    columns = np.concatenate([primitives.columns, used_columns, new_columns])
    best.nodes[: len(trees)] = new_columns << 8 | FEATURE
    best.length[0] = len(trees)
    primitives = primitives._replace(columns=columns)
    return np.hstack([X, outputs]), variation._replace(primitives=primitives, column_types=types)


def run_method(
    rng: np.ndarray,
    method: Method,
    X: np.ndarray,
    rows: Rows,
    primitives: Primitives,
    n_pop: int,
    n_gens: int,
    monitor: Monitor,
    calls: np.ndarray = NO_CALLS,
) -> tuple[Projection, np.ndarray]:
    """Evolve a model, and return it with the lowest training error up to each generation.

    Each layer may have as many nodes as `primitives` has room for. `calls` is the code of the
    user's functions. The monitor's history keeps its best models as projections.
    """
    X, max_nodes = X[rows.order], len(primitives.grown)
    variation = new_variation(primitives, method.shape, method.rates, method.column_types)
    head_arguments = rows, max_nodes, method.shape.max_trees, n_pop, calls
    head = new_head(method.head, X, *head_arguments)
    best = new_hall_of_fame(head, max_nodes)
    layers: list[list[list[Token]]] = []

    def best_trees() -> list[list[Token]]:
        return list(map(tokens, split_trees(best.nodes[: best.length[0]])))

    def best_model(_nodes: bytes = b"") -> Projection:
        if fit_head(head, best.nodes[: best.length[0]]) == OVERFLOW:
            return _majority_model(rows)
        head.linear.weights[:] = best.weights
        trees = best_trees()
        return Projection([*layers, trees], head_scores(head, len(trees)), min(best.error[0], 1))

    errors = np.zeros(0)
    for generations in np.array_split(np.arange(n_gens), min(method.n_layers, n_gens)):
        if len(errors):
            layers.append(best_trees())
            X, variation = _add_layer(X, variation, head, best)
            del head  # Its memory is freed before the next head takes as much.
            head = new_head(method.head, X, *head_arguments)
        if monitor.history:
            monitor.history.first_generation = len(errors)
            monitor.history.read_model = best_model
        layer_errors, stopped = evolve_individuals(
            rng, method.strategy, variation, head, best, n_pop, len(generations), monitor
        )
        errors = np.append(errors, layer_errors)
        if stopped:
            break
    model = best_model()
    if monitor.history:
        monitor.history.read_model = bytes  # The history must not keep the head's memory alive.
    if errors[-1] == OVERFLOW:
        errors[:] = model.error
    return model, np.minimum(errors, 1)


def _majority_model(rows: Rows) -> Projection:
    """Return the model of a run in which every individual overflowed: the commonest class."""
    intercepts = rows.log_priors.ravel()[: rows.n_classes]
    head = LinearScores(intercepts, np.zeros((rows.n_classes, 1)))
    return Projection([[[("constant", 0.0)]]], head, 1 - rows.priors.max())


@cache
def compile_multitree_search() -> None:
    """Compile the kernels of all the multi-tree methods, or load them from the disk cache."""
    method = Method(
        Shape(1, 1),
        {COPY: 1},
        Strategy(TOURNAMENT, 1),
        HeadSettings(DISCRIMINANT),
        column_types=np.ones(2, dtype=np.int64),
        n_layers=2,
    )
    rows = new_rows(np.arange(2), np.ones(2), np.ones(2))
    primitives = new_primitives(operation_codes(["add"]), 2, None, 3)
    run_method(new_rng(0), method, np.eye(2), rows, primitives, 2, 2, Monitor())
