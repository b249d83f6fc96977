"""The best forest of a run, and the work that only a generation's best are worth."""

from typing import NamedTuple

import numpy as np

from symclass.engine.core.jit import pasted
from symclass.engine.gp.forest import count_trees, root_of
from symclass.engine.gp.memo import Memo, remembered_error
from symclass.engine.gp.population import Populations, record
from symclass.engine.gp.selection import lowest
from symclass.engine.gp.variation import copy, graft
from symclass.engine.heads.fitted import OVERFLOW, Head, fit_head
from symclass.engine.heads.tuning import Swarm, new_swarm, search_pairs, search_swarm


class Polish(NamedTuple):
    prunes: bool = False  # each generation's best loses the trees that it does not need
    prunes_ties: bool = True  # and not only those that do harm
    pair_tries: int = 0  # of two weights at a time, for each generation's best tenth
    swarms: bool = False  # on the weights of each new best


class Champion(NamedTuple):
    forest: np.ndarray  # (max_nodes,)
    length: np.ndarray  # (1,) 0 until there is one
    error: np.ndarray  # (1,)
    weights: np.ndarray  # of a linear head, as they were tuned
    # (1,) The best fitness in any population. Selection does not see what the swarm gains, or the
    # champion's own children could not get past it.
    to_beat: np.ndarray
    swarm: Swarm
    waiting: np.ndarray  # (n_pop + 1,) scratch: the fitness of those not yet polished
    spare: np.ndarray  # (max_nodes,) scratch


def new_champion(head: Head, max_nodes: int, n_pop: int) -> Champion:
    forest, spare = np.zeros((2, max_nodes), dtype=np.int64)
    error, to_beat = np.full((2, 1), np.inf)
    length, weights = np.zeros(1, dtype=np.int64), head.linear.weights.copy()
    swarm = new_swarm(len(weights))
    return Champion(forest, length, error, weights, to_beat, swarm, np.zeros(n_pop + 1), spare)


@pasted
def _prune(
    population: Populations,
    row: int,
    member: int,
    head: Head,
    memo: Memo,
    spare: np.ndarray,
    ties: bool,
) -> None:
    """Drop each tree in turn, from the first, if the error falls. One tree always stays."""
    nodes = population.trees[row, member]
    for later in range(count_trees(nodes[: population.lengths[row, member]]) - 1, -1, -1):
        forest = nodes[: population.lengths[row, member]]
        rest = spare[: graft(forest, root_of(forest, later), forest[:0], spare)]
        error = remembered_error(memo, head, rest) if len(rest) > 0 else np.inf
        before = population.losses[row, member]
        if error < before or (ties and error == before):
            population.lengths[row, member] = copy(rest, nodes)
            record(population, row, member, error)


@pasted
def _challenge(champion: Champion, forest: np.ndarray, error: float, weights: np.ndarray) -> None:
    tie = error == champion.error[0] and len(forest) < champion.length[0]
    if error < champion.error[0] or tie:
        champion.length[0], champion.error[0] = copy(forest, champion.forest), error
        for i in range(len(weights)):
            champion.weights[i] = weights[i]


@pasted
def crown_best(
    rng: np.ndarray,
    polish: Polish,
    population: Populations,
    row: int,
    head: Head,
    memo: Memo,
    champion: Champion,
) -> None:
    """Polish the best of the generation in `row`, and let them challenge the champion."""
    fitness, rows, features, linear = population.fitness[row], head.rows, head.features, head.linear
    waiting = champion.waiting[: len(fitness)]
    for member in range(len(fitness)):
        waiting[member] = fitness[member]
    for _ in range(max(len(fitness) // 10, 1) if polish.pair_tries > 0 else 1):
        member = lowest(waiting)
        waiting[member] = np.inf
        if polish.prunes:
            _prune(population, row, member, head, memo, champion.spare, polish.prunes_ties)
        if polish.pair_tries == 0 and fitness[member] >= champion.to_beat[0]:
            break
        forest = population.trees[row, member][: population.lengths[row, member]]
        error = fit_head(head, forest)
        if error < OVERFLOW:
            error = search_pairs(rng, rows, features, linear, error, polish.pair_tries)
        record(population, row, member, min(error, population.losses[row, member]))
        if fitness[member] < champion.to_beat[0]:
            champion.to_beat[0] = fitness[member]
            if polish.swarms and error < OVERFLOW:
                error = search_swarm(rng, rows, features, linear, error, champion.swarm)
            _challenge(champion, forest, error, linear.weights)
