"""The search of the methods whose individual is a forest with a fitted head.

They differ only in data: the head's kind, the shape and rates of variation, and a Strategy.
"""

from typing import NamedTuple

import numpy as np

from symclass.engine.core.driver import Census, Monitor, drive
from symclass.engine.core.jit import kernel, pasted
from symclass.engine.gp.champion import Champion, Polish, crown_best
from symclass.engine.gp.forest_variation import (
    NEED_A_DONOR,
    Variation,
    draw_operator,
    random_forest,
    vary,
)
from symclass.engine.gp.lexicase import prepare_lexicase
from symclass.engine.gp.loop import Schedule, evolve, finish, new_schedule
from symclass.engine.gp.memo import Memo, new_memo, remembered_error
from symclass.engine.gp.parents import (
    AGE_FITNESS,
    LEXICASE,
    Selector,
    new_selection,
    select_parent,
    survive,
)
from symclass.engine.gp.population import Populations, genomes, new_populations, record
from symclass.engine.gp.selection import lowest
from symclass.engine.gp.variation import copy
from symclass.engine.heads.fitted import Head

_TIE_BREAK = 1e-13  # what a node adds to the error: enough to decide a tie, and nothing else
_BREEDING_WORK = 5000


class Strategy(NamedTuple):
    selection: int
    tournament_size: int
    elitist: bool = True  # whether the fittest parent is the first child
    stops_when_perfect: bool = False
    polish: Polish = Polish()


class ForestSearch(NamedTuple):
    rng: np.ndarray
    strategy: Strategy
    variation: Variation
    population: Populations
    selection: Selector
    head: Head
    memo: Memo
    champion: Champion
    schedule: Schedule
    curve: np.ndarray  # (n_gens,) the champion's error after each; NaN for those not run


@pasted
def _begin(search: ForestSearch, generation: int) -> None:
    if search.selection.kind == LEXICASE and generation > 0:
        prepare_lexicase(search.selection.lexicase)


@pasted
def _breed(search: ForestSearch, generation: int, member: int, place: int) -> None:
    rng, strategy, variation, population, selection, _, _, champion, _, _ = search
    row = generation % 2
    parents, lengths = population.trees[1 - row], population.lengths[1 - row]
    child, founded = population.trees[row, member], generation
    if generation == 0 and member == 0 and champion.length[0] > 0:
        length = copy(champion.forest[: champion.length[0]], child)
    elif generation == 0 or member == selection.n_parents:
        length = random_forest(rng, variation, child)
    elif member == 0 and strategy.elitist:
        elite = lowest(population.fitness[1 - row])
        length = copy(parents[elite][: lengths[elite]], child)
    else:
        operator = draw_operator(rng, variation)
        first = second = select_parent(rng, selection, population, 1 - row)
        if operator in NEED_A_DONOR:
            second = select_parent(rng, selection, population, 1 - row)
        parent, donor = parents[first][: lengths[first]], parents[second][: lengths[second]]
        length = vary(rng, variation, operator, parent, donor, child)
        founded = min(selection.founded[1 - row, first], selection.founded[1 - row, second])
    population.lengths[row, member], selection.founded[row, member] = length, founded
    search.schedule.work[0] += _BREEDING_WORK


@pasted
def _score(search: ForestSearch, generation: int, member: int, size: int) -> None:
    _, strategy, _, population, selection, head, memo, _, _, _ = search
    row, hits = generation % 2, selection.lexicase.hits
    forest = population.trees[row, member][: population.lengths[row, member]]
    error = remembered_error(memo, head, forest)
    if generation > 0 and member == 0 and strategy.elitist:  # it keeps what tuning won for it
        error = population.losses[1 - row, lowest(population.fitness[1 - row])]
    record(population, row, member, error)
    for block in range(hits.shape[1]):
        hits[member, block] = head.rows.hits[block]


@pasted
def _end(search: ForestSearch, generation: int) -> None:
    rng, strategy, _, population, selection, head, memo, champion, schedule, curve = search
    crown_best(rng, strategy.polish, population, generation % 2, head, memo, champion)
    curve[generation] = champion.error[0]
    if strategy.stops_when_perfect and champion.error[0] == 0:
        finish(schedule)
    if selection.kind == AGE_FITNESS and generation > 0:
        survive(selection, population, generation % 2)


@kernel
def _advance(search: ForestSearch, budget: int) -> int:
    return evolve(search, budget, _begin, _breed, _score, _end)


def _census(search: ForestSearch, _done: int) -> Census:
    row, count = int(np.count_nonzero(~np.isnan(search.curve)) - 1) % 2, search.selection.n_parents
    errors, forests = search.population.losses[row], genomes(search.population, row)
    best = min(search.champion.error[0], 1)
    return Census(0, best, np.minimum(errors[:count], 1), forests[:count], len(forests))


def evolve_forests(
    rng: np.ndarray,
    strategy: Strategy,
    variation: Variation,
    head: Head,
    champion: Champion,
    n_pop: int,
    n_gens: int,
    monitor: Monitor,
) -> np.ndarray:
    """Improve on `champion`, which joins the first generation. Returns its error after each."""
    selection = new_selection(strategy.selection, n_pop, head.rows.weight)
    n_children, max_nodes = selection.founded.shape[1], len(champion.forest)
    population = new_populations(1, n_children, max_nodes, _TIE_BREAK, strategy.tournament_size)
    memo = new_memo(n_pop * n_gens, selection.lexicase.hits.shape[1])
    schedule, curve = new_schedule(n_gens, n_children, 1, head.rows.work), np.full(n_gens, np.nan)
    parts = variation, population, selection, head, memo, champion
    drive(_advance, _census, [ForestSearch(rng, strategy, *parts, schedule, curve)], monitor)
    return curve[~np.isnan(curve)]
