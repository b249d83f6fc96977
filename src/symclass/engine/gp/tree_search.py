"""gplearn's algorithm: one population of trees for each class against the rest.

There is no elitism, and the result is the tree with the lowest loss in the last generation.
"""

from typing import NamedTuple

import numpy as np

from symclass.engine.core.driver import Evolved, Progress, drive
from symclass.engine.core.jit import helper, inlined, kernel, pasted
from symclass.engine.core.program import arity, subtree_start, tokens
from symclass.engine.core.rng import below, uniform
from symclass.engine.gp import variation
from symclass.engine.gp.loop import Schedule, evolve, new_schedule, nothing
from symclass.engine.gp.population import Populations, score_members
from symclass.engine.gp.scorer import Scorer, trees_at_a_time
from symclass.engine.gp.selection import lowest, tournament
from symclass.engine.gp.variation import Primitives

# One operator for each child, by these running totals of chance. The rest are plain copies.
_CROSSOVER, _SUBTREE, _HOIST, _POINT = 0.90, 0.91, 0.92, 0.93
_POINT_RATE = 0.05
_LEAF_ODDS = 0.1 / 0.9
_MIN_DEPTH, _MAX_DEPTH = 2, 6


class TreeSearch(NamedTuple):
    rng: np.ndarray
    scorer: Scorer
    primitives: Primitives
    population: Populations
    target: int
    schedule: Schedule
    curve: np.ndarray  # (n_gens,) lowest loss of each generation


@inlined
def _random_tree(rng: np.ndarray, primitives: Primitives) -> int:
    """Ramped half and half. Returns where the tree starts in `primitives.spare`."""
    n_functions = len(primitives.functions)
    p_function = (n_functions + 1) / (n_functions + len(primitives.columns))
    if below(rng, 2):
        p_function = 1.0
    depth = _MIN_DEPTH + below(rng, _MAX_DEPTH - _MIN_DEPTH + 1)
    return variation.grow(rng, primitives, 1, depth, p_function)


@inlined
def _hoist(rng: np.ndarray, tree: np.ndarray, child: np.ndarray) -> int:
    root = variation.cut_point(rng, tree, _LEAF_ODDS)
    subtree = tree[subtree_start(tree, root) : root + 1]
    inner = variation.cut_point(rng, subtree, _LEAF_ODDS)
    return variation.graft(tree, root, subtree[subtree_start(subtree, inner) : inner + 1], child)


@inlined
def _mutate_points(rng: np.ndarray, primitives: Primitives, tree: np.ndarray) -> None:
    for i in range(len(tree)):
        if uniform(rng) >= _POINT_RATE:
            continue
        node = variation.random_leaf(rng, primitives)
        while arity(node) != arity(tree[i]):
            node = variation.random_function(rng, primitives)
        tree[i] = node


@helper
def _vary(
    rng: np.ndarray, primitives: Primitives, population: Populations, row: int, child: np.ndarray
) -> int:
    """Write a child of the generation in `row`, and return its length."""
    trees, lengths = population.trees[row], population.lengths[row]
    parent = tournament(rng, population.fitness[row], population.tournament_size)
    tree, draw = trees[parent, : lengths[parent]], uniform(rng)
    if draw < _CROSSOVER:
        donor = tournament(rng, population.fitness[row], population.tournament_size)
        return variation.crossover(rng, tree, trees[donor, : lengths[donor]], _LEAF_ODDS, child)
    if draw < _SUBTREE:
        start = _random_tree(rng, primitives)
        return variation.crossover(rng, tree, primitives.spare[start:], _LEAF_ODDS, child)
    if draw < _HOIST:
        return _hoist(rng, tree, child)
    length = variation.copy(tree, child)
    if draw < _POINT:
        _mutate_points(rng, primitives, child[:length])
    return length


@pasted
def _breed(search: TreeSearch, generation: int, member: int, place: int) -> None:
    rng, _, primitives, population, _, _, _ = search
    row = generation % 2
    child = population.trees[row, member]
    if generation == 0:
        length = variation.copy(primitives.spare[_random_tree(rng, primitives) :], child)
    else:
        length = _vary(rng, primitives, population, 1 - row, child)
    population.lengths[row, member] = length


@pasted
def _score(search: TreeSearch, generation: int, first: int, size: int) -> None:
    _, scorer, _, population, target, _, _ = search
    score_members(scorer, population, generation % 2, first, size, target, np.uint64(target))


@pasted
def _end(search: TreeSearch, generation: int) -> None:
    losses = search.population.losses[generation % 2]
    search.curve[generation] = losses[lowest(losses, -1)]


@kernel
def _advance(search: TreeSearch, budget: int) -> int:
    return evolve(search, budget, nothing, _breed, _score, _end)


def evolve_trees(
    rng: np.ndarray,
    scorer: Scorer,
    primitives: Primitives,
    population: Populations,
    n_classes: int,
    n_gens: int,
    progress: Progress,
) -> Evolved:
    """Evolve each class in turn. The losses are means over the classes."""
    trees, curves, last = [], np.full((n_classes, n_gens), np.inf), (n_gens - 1) % 2
    n_pop = population.lengths.shape[1]
    for target, curve in enumerate(curves):
        schedule = new_schedule(n_gens, n_pop, trees_at_a_time(scorer), scorer.work)
        search = TreeSearch(rng, scorer, primitives, population, target, schedule, curve)
        drive(_advance, search, n_gens, progress)
        best = population.losses[last].argmin()
        trees.append(list(tokens(population.trees[last, best, : population.lengths[last, best]])))
    return Evolved(trees, curves.mean(axis=0))
