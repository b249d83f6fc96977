"""gplearn's algorithm: one population of trees for each class against the rest.

The result is the tree with the lowest loss in the last generation.
"""

from copy import deepcopy
from typing import NamedTuple

import numpy as np

from symclass.engine.core.driver import Census, Evolved, Monitor, Stepper, one_against_the_rest
from symclass.engine.core.jit import helper, inlined, kernel, pasted
from symclass.engine.core.program import arity, subtree_start
from symclass.engine.core.rng import below, uniform
from symclass.engine.gp import variation
from symclass.engine.gp.breeding import Breeding, copy_elite, parent_tree, prepare_parents
from symclass.engine.gp.loop import Schedule, evolve, new_schedule
from symclass.engine.gp.population import Populations, genomes, score_members
from symclass.engine.gp.scorer import Scorer, trees_at_a_time
from symclass.engine.gp.selection import lowest
from symclass.engine.gp.variation import Primitives

_POINT_RATE = 0.05
_LEAF_ODDS = 0.1 / 0.9
_MIN_DEPTH, _MAX_DEPTH = 2, 6


class TreeSearch(NamedTuple):
    rng: np.ndarray
    scorer: Scorer
    primitives: Primitives
    population: Populations
    breeding: Breeding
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
def _mutate(
    rng: np.ndarray, primitives: Primitives, tree: np.ndarray, kind: int, child: np.ndarray
) -> int:
    """Write a mutant of one of three kinds, and return its length."""
    if kind == 0:
        start = _random_tree(rng, primitives)
        return variation.crossover(rng, tree, primitives.spare[start:], _LEAF_ODDS, child)
    if kind == 1:
        return _hoist(rng, tree, child)
    length = variation.copy(tree, child)
    _mutate_points(rng, primitives, child[:length])
    return length


@pasted
def _begin(search: TreeSearch, generation: int) -> None:
    _, scorer, _, population, breeding, target, _, _ = search
    if generation > 0:
        prepare_parents(breeding, scorer, population, 1 - generation % 2, target)


@pasted
def _breed(search: TreeSearch, generation: int, member: int, place: int) -> None:
    """A child comes by crossover, or else by one mutation, or else is a copy."""
    rng, _, primitives, population, breeding, _, _, _ = search
    row = generation % 2
    child = population.trees[row, member]
    if generation == 0:
        length = variation.copy(primitives.spare[_random_tree(rng, primitives) :], child)
    elif member < breeding.n_elites:
        length = copy_elite(population, 1 - row, member, child)
    else:
        tree = parent_tree(rng, breeding, population, 1 - row)
        draw = uniform(rng) - breeding.p_crossover
        if draw < 0:
            donor = parent_tree(rng, breeding, population, 1 - row)
            length = variation.crossover(rng, tree, donor, _LEAF_ODDS, child)
        elif draw < breeding.p_mutation:
            length = _mutate(rng, primitives, tree, int(3 * draw / breeding.p_mutation), child)
        else:
            length = variation.copy(tree, child)
    population.lengths[row, member] = length


@pasted
def _score(search: TreeSearch, generation: int, first: int, size: int) -> None:
    _, scorer, _, population, _, target, _, _ = search
    score_members(scorer, population, generation % 2, first, size, target, np.uint64(target))


@pasted
def _end(search: TreeSearch, generation: int) -> None:
    losses = search.population.losses[generation % 2]
    search.curve[generation] = losses[lowest(losses)]


@kernel
def _advance(search: TreeSearch, budget: int) -> int:
    return evolve(search, budget, _begin, _breed, _score, _end)


def _census(search: TreeSearch, done: int) -> Census:
    losses, trees = search.population.losses[row := (done - 1) % 2], genomes(search.population, row)
    return Census(search.target, search.curve[done - 1], losses, trees, len(trees))


def _best(search: TreeSearch, done: int) -> np.ndarray:
    population, row = search.population, (done - 1) % 2
    member = population.losses[row].argmin()
    return population.trees[row, member, : population.lengths[row, member]]


def evolve_trees(
    rng: np.ndarray,
    scorer: Scorer,
    primitives: Primitives,
    population: Populations,
    breeding: Breeding,
    n_classes: int,
    n_gens: int,
    monitor: Monitor,
) -> Evolved:
    def start(own_rng: np.ndarray, target: int) -> TreeSearch:
        own = deepcopy((population, breeding)) if monitor.may_stop else (population, breeding)
        schedule = new_schedule(
            n_gens, len(population.members), trees_at_a_time(scorer), scorer.work
        )
        return TreeSearch(
            own_rng, scorer, primitives, *own, target, schedule, np.full(n_gens, np.inf)
        )

    return one_against_the_rest(Stepper(_census, _best, _advance), start, rng, n_classes, monitor)
