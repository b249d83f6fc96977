"""A whole run of a method that evolves forests: from rows to trees and their head."""

from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

import numpy as np

from symclass.engine.core.calls import NO_CALLS
from symclass.engine.core.driver import Monitor
from symclass.engine.core.evaluator import evaluate_tree
from symclass.engine.core.opcodes import FEATURE, Token
from symclass.engine.core.program import operations, tokens
from symclass.engine.core.rng import generator
from symclass.engine.gp.champion import Champion, new_champion
from symclass.engine.gp.forest import split, tag_of
from symclass.engine.gp.forest_search import Strategy, evolve_forests
from symclass.engine.gp.forest_variation import COPY, Shape, Variation, new_variation
from symclass.engine.gp.parents import TOURNAMENT
from symclass.engine.gp.variation import Primitives, new_primitives
from symclass.engine.heads.fitted import (
    DISCRIMINANT,
    OVERFLOW,
    DistanceScores,
    Head,
    HeadSettings,
    LinearScores,
    fit_head,
    new_head,
    scores,
)
from symclass.engine.heads.rows import Rows, new_rows

UNTYPED = np.zeros(0, dtype=np.int64)


class Method(NamedTuple):
    """A genome, a variation, a selection and a head."""

    shape: Shape
    rates: Mapping[int, float]  # of the operators in `forest_variation`
    strategy: Strategy
    head: HeadSettings
    tags: np.ndarray = UNTYPED  # the columns' types
    n_layers: int = 1  # that share the generations; each one's best trees are leaves for the next


class ForestProblem(NamedTuple):
    X: np.ndarray  # a row for each place in `rows`
    rows: Rows

    @property
    def n_classes(self) -> int:
        return len(self.rows.first_block) - 1


class Projection(NamedTuple):
    # The trees of each layer. Past the columns, a feature is a tree of an earlier layer, in order.
    # The head reads the last layer's.
    layers: list[list[list[Token]]]
    scores: LinearScores | DistanceScores
    errors: np.ndarray  # (generations,) the lowest up to each


def new_problem(
    X: np.ndarray, codes: np.ndarray, weights: np.ndarray, class_sizes: np.ndarray
) -> ForestProblem:
    rows, order = new_rows(codes, weights, class_sizes)
    return ForestProblem(X[order], rows)


def _next_layer(
    X: np.ndarray, variation: Variation, head: Head, champion: Champion
) -> tuple[np.ndarray, Variation]:
    """Make the champion's trees new columns, and the champion a leaf for each of them."""
    forest, values = champion.forest[: champion.length[0]], head.cache.values
    trees, primitives, tags = split(forest), variation.primitives, variation.tags
    outputs = np.empty((len(X), len(trees)))
    for j, tree in enumerate(trees):
        evaluate_tree(head.cache.machine, tree, values)
        outputs[:, j] = values[: len(X)]
    if len(tags):
        tags = np.append(tags, [tag_of(tree, tags, primitives.depths) for tree in trees])
    # A column stands in the urn once, and once more for each of its uses so far.
    new = X.shape[1] + np.arange(len(trees))
    columns = np.concatenate([primitives.columns, forest[forest & 0xFF == FEATURE] >> 8, new])
    champion.forest[: len(new)], champion.length[0] = new << 8 | FEATURE, len(new)
    varied = variation._replace(primitives=primitives._replace(columns=columns), tags=tags)
    return np.hstack([X, outputs]), varied


def run_method(
    rng: np.ndarray,
    method: Method,
    problem: ForestProblem,
    primitives: Primitives,
    n_pop: int,
    n_gens: int,
    monitor: Monitor,
    calls: np.ndarray = NO_CALLS,
) -> Projection:
    """Evolve a forest, of at most as many nodes in each layer as `primitives` has room for."""
    variation = new_variation(primitives, method.shape, method.rates, method.tags)
    (X, rows), sizes = problem, (len(primitives.spare), method.shape.max_trees, n_pop, calls)
    head = new_head(method.head, X, rows, *sizes)
    champion, curves = new_champion(head, len(primitives.spare), n_pop), []
    layers: list[list[list[Token]]] = []
    for generations in np.array_split(np.arange(n_gens), min(method.n_layers, n_gens)):
        if layers:
            X, variation = _next_layer(X, variation, head, champion)
            del head  # before the next takes as much memory
            head = new_head(method.head, X, rows, *sizes)
        parts = method.strategy, variation, head, champion
        curves.append(evolve_forests(rng, *parts, n_pop, len(generations), monitor))
        forest = champion.forest[: champion.length[0]]
        layers.append([list(tokens(tree)) for tree in split(forest)])
        if monitor.stopped():
            break
    errors = np.concatenate(curves)
    if fit_head(head, forest) == OVERFLOW:
        return _priors_alone(rows, errors)
    head.linear.weights[:] = champion.weights
    return Projection(layers, scores(head, len(layers[-1])), np.minimum(errors, 1))


def _priors_alone(rows: Rows, errors: np.ndarray) -> Projection:
    """One constant tree, and always the commonest class."""
    intercepts = rows.log_priors.ravel()[: len(rows.first_block) - 1]
    head = LinearScores(intercepts, np.zeros((len(intercepts), 1)))
    return Projection([[[("constant", 0.0)]]], head, np.full_like(errors, 1 - rows.priors.max()))


@cache
def warm_up_forests() -> None:
    """One tiny run, which compiles the kernels of all these methods or loads them from disk."""
    strategy, head, tags = Strategy(TOURNAMENT, 1), HeadSettings(DISCRIMINANT), np.ones(2, np.int64)
    method = Method(Shape(1, 1), {COPY: 1}, strategy, head, tags, n_layers=2)
    problem = new_problem(np.eye(2), np.arange(2), np.ones(2), np.ones(2))
    primitives = new_primitives(operations(["add"]), 2, None, 3)
    run_method(generator(0), method, problem, primitives, 2, 2, Monitor())
