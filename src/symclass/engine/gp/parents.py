"""The three selections of forests, behind one call."""

from typing import NamedTuple

import numpy as np

from symclass.engine.core.jit import helper, pasted
from symclass.engine.core.rng import below
from symclass.engine.gp.lexicase import Lexicase, lexicase_parent, new_lexicase
from symclass.engine.gp.pareto import Pool, cut_pool, new_pool
from symclass.engine.gp.population import Populations, record
from symclass.engine.gp.selection import tournament
from symclass.engine.gp.variation import copy

TOURNAMENT, LEXICASE, AGE_FITNESS = range(3)


class Selector(NamedTuple):
    kind: int
    n_parents: int  # Under AGE_FITNESS a generation has one child more: a new random forest.
    founded: np.ndarray  # (2, n_children) the generation of each member's oldest ancestor
    lexicase: Lexicase
    pool: Pool


def new_selection(kind: int, n_pop: int, weights: np.ndarray) -> Selector:
    founded = np.zeros((2, n_pop + (kind == AGE_FITNESS)), dtype=np.int64)
    lexicase = new_lexicase(n_pop, weights if kind == LEXICASE else weights[:0])
    return Selector(kind, n_pop, founded, lexicase, new_pool(2 * n_pop + 1))


@pasted
def select_parent(rng: np.ndarray, selection: Selector, population: Populations, row: int) -> int:
    if selection.kind == LEXICASE:
        return lexicase_parent(rng, selection.lexicase)
    if selection.kind == AGE_FITNESS:
        return below(rng, selection.n_parents)
    return tournament(rng, population.fitness[row], population.tournament_size)


@helper
def survive(selection: Selector, population: Populations, row: int) -> None:
    """Cut the children in `row` and their parents by error and age. The survivors fill `row`."""
    _, n_parents, founded, _, pool = selection
    for place in range(len(pool.alive)):
        side, member = (row, place) if place <= n_parents else (1 - row, place - n_parents - 1)
        pool.objectives[0, place] = min(population.losses[side, member], 1.0)
        pool.objectives[1, place] = -founded[side, member]
    cut_pool(pool, n_parents)
    free = 0
    for place in range(n_parents, len(pool.alive)):
        if pool.alive[place]:
            while pool.alive[free]:
                free += 1
            side, member = (row, place) if place == n_parents else (1 - row, place - n_parents - 1)
            forest = population.trees[side, member][: population.lengths[side, member]]
            population.lengths[row, free] = copy(forest, population.trees[row, free])
            record(population, row, free, population.losses[side, member])
            founded[row, free] = founded[side, member]
            free += 1
