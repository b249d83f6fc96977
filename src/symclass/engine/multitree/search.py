"""The compiled search of the multi-tree methods.

The seven methods differ only in data: the kind of head, the shape and the rates of variation, and
a `Strategy`. So they share one kernel, and one compilation.
"""

from typing import NamedTuple

import numpy as np

from symclass.engine.core.jit import inlined, kernel, pasted
from symclass.engine.core.program import hash_tree
from symclass.engine.core.rng import randint
from symclass.engine.gp.history import (
    Individuals,
    Recorder,
    new_recorder,
    record_best,
    record_population,
)
from symclass.engine.gp.loop import Monitor, Schedule, Snapshot, evolve, new_schedule, run_searches
from symclass.engine.gp.population import Populations, new_populations, set_loss, set_tree, tree_at
from symclass.engine.gp.selection import (
    Lexicase,
    argmin,
    lexicase_parent,
    new_lexicase,
    prepare_lexicase,
    tournament,
)
from symclass.engine.gp.variation import copy, graft
from symclass.engine.multitree.features import table_size
from symclass.engine.multitree.heads import OVERFLOW, Head, fit_head
from symclass.engine.multitree.linear import Swarm, new_swarm, search_pairs, search_swarm
from symclass.engine.multitree.spea2 import Pool, new_pool, truncate_pool
from symclass.engine.multitree.variation import (
    CROSSOVERS,
    Variation,
    count_trees,
    draw_operator,
    find_root,
    random_individual,
    vary,
)

# AGE_FITNESS is age-fitness Pareto optimisation (Schmidt and Lipson 2011). Parents are drawn at
# random, each generation gets one new random individual, and survival is by error and age.
TOURNAMENT, LEXICASE, AGE_FITNESS = range(3)

_TIE_BREAK = 1e-13  # The size penalty for each node. It decides ties, and nothing else.
_BREEDING_WORK = 5000  # of one child, in operations on one row
_MEMO_BYTES = 32 * 2**20
_MAX_MEMO_ENTRIES = 2**15


class Strategy(NamedTuple):
    """How a method selects parents, and what local search it gives a generation's best."""

    selection: int
    tournament_size: int
    elitist: bool = True  # whether the fittest parent is the first child
    stops_when_perfect: bool = False
    prunes: bool = False  # whether the best individual loses the trees that do harm
    prunes_ties: bool = True  # and also those that change nothing
    pair_tries: int = 0  # moves of two weights at a time, for each of the best tenth
    swarms: bool = False  # whether a bee swarm tunes the weights of each new best individual


class HallOfFame(NamedTuple):
    """The best individual of a run."""

    nodes: np.ndarray  # (max_nodes,)
    length: np.ndarray  # (1,) 0 until there is one
    error: np.ndarray  # (1,)
    weights: np.ndarray  # of a linear head, as they were tuned
    # (1,) The best fitness in any generation. It leaves out what the swarm gains, or else the best
    # individual's own children could never replace it.
    best_fitness: np.ndarray


class Memo(NamedTuple):
    """A hash table of the errors of individuals already seen. Losing an entry changes no result."""

    keys: np.ndarray  # (size,) each at the place that its low bits give
    errors: np.ndarray  # (size,)
    hits: np.ndarray  # (size, n_blocks), or (size, 0) if the selection does not read them


class MultiTreeSearch(NamedTuple):
    """The whole state of the search. Generation g is in row g % 2 of `population`."""

    rng: np.ndarray
    strategy: Strategy
    variation: Variation
    population: Populations
    head: Head
    memo: Memo
    best: HallOfFame
    n_parents: int  # With AGE_FITNESS a generation has one child more, the random one.
    birth: np.ndarray  # (2, n_children) the generation of each member's oldest ancestor
    lexicase: Lexicase
    pool: Pool
    swarm: Swarm
    untuned: np.ndarray  # (n_children,) scratch: the fitness of those without local search so far
    recorder: Recorder
    schedule: Schedule
    curve: np.ndarray  # (n_gens,) the best error after each generation, or NaN if it was not run


def new_hall_of_fame(head: Head, max_nodes: int) -> HallOfFame:
    """Return an empty hall of fame."""
    return HallOfFame(
        nodes=np.zeros(max_nodes, dtype=np.int64),
        length=np.zeros(1, dtype=np.int64),
        error=np.full(1, np.inf),
        weights=head.linear.weights.copy(),
        best_fitness=np.full(1, np.inf),
    )


@pasted
def _memoized_error(memo: Memo, head: Head, individual: np.ndarray) -> float:
    """Return the error and set the hits as `fit_head` does, perhaps without fitting the head."""
    key, hits = hash_tree(individual), head.rows.hits
    entry = np.int64(key & np.uint64(len(memo.keys) - 1))
    is_new = memo.keys[entry] != key
    if is_new:
        memo.keys[entry] = key
        memo.errors[entry] = fit_head(head, individual)
    for block in range(memo.hits.shape[1]):
        hits[block] = memo.hits[entry, block] = hits[block] if is_new else memo.hits[entry, block]
    return memo.errors[entry]


@pasted
def _select_parent(search: MultiTreeSearch, row: int) -> int:
    if search.strategy.selection == LEXICASE:
        return lexicase_parent(search.rng, search.lexicase)
    if search.strategy.selection == AGE_FITNESS:
        return randint(search.rng, search.n_parents)
    return tournament(search.rng, search.population.fitness[row], search.strategy.tournament_size)


@inlined
def _locate(place: int, row: int, n_parents: int) -> tuple[int, int]:
    """Return the row and the member at a place in the pool, which lists children before parents."""
    return (row, place) if place <= n_parents else (1 - row, place - n_parents - 1)


@pasted
def _select_survivors(search: MultiTreeSearch, row: int) -> None:
    """Fill `row` with the best, by error and age, of the children in it and their parents."""
    population, pool = search.population, search.pool
    birth, n_parents = search.birth, search.n_parents
    for place in range(len(pool.alive)):
        pool.objectives[0, place] = min(population.losses[_locate(place, row, n_parents)], 1.0)
        pool.objectives[1, place] = -birth[_locate(place, row, n_parents)]
    truncate_pool(pool, n_parents)
    # Survivors from beyond the first n_parents places move into those that have become free.
    free = 0
    for place in range(n_parents, len(pool.alive)):
        if pool.alive[place]:
            while pool.alive[free]:
                free += 1
            source, member = _locate(place, row, n_parents)
            set_tree(population, row, free, tree_at(population, source, member))
            set_loss(population, row, free, population.losses[source, member])
            birth[row, free] = birth[source, member]
            free += 1


@pasted
def _prune(search: MultiTreeSearch, row: int, member: int) -> None:
    """Try to drop each tree in turn, from the first. One tree always stays."""
    population, scratch = search.population, search.variation.primitives.scratch
    for n_later_trees in range(count_trees(tree_at(population, row, member)) - 1, -1, -1):
        individual = tree_at(population, row, member)
        root = find_root(individual, n_later_trees)
        rest = scratch[: graft(individual, root, individual[:0], scratch)]
        error = _memoized_error(search.memo, search.head, rest) if len(rest) > 0 else np.inf
        old_error = population.losses[row, member]
        if error < old_error or (search.strategy.prunes_ties and error == old_error):
            set_tree(population, row, member, rest)
            set_loss(population, row, member, error)


@inlined
def _update_best(
    best: HallOfFame, individual: np.ndarray, error: float, weights: np.ndarray
) -> None:
    """Keep an individual if its error is the lowest so far, or as low with fewer nodes."""
    wins_tie = error == best.error[0] and len(individual) < best.length[0]
    if error < best.error[0] or wins_tie:
        best.length[0] = copy(individual, best.nodes)
        best.error[0] = error
        for i in range(len(weights)):
            best.weights[i] = weights[i]


@pasted
def _improve_fittest(search: MultiTreeSearch, row: int) -> None:
    """Give a generation's fittest their local search, and offer them to the hall of fame."""
    rng, strategy, population, best = search.rng, search.strategy, search.population, search.best
    head, untuned, fitness = search.head, search.untuned, population.fitness[row]
    rows, features, linear = head.rows, head.features, head.linear
    for member in range(len(fitness)):
        untuned[member] = fitness[member]
    for _ in range(max(len(fitness) // 10, 1) if strategy.pair_tries > 0 else 1):
        member = argmin(untuned)
        untuned[member] = np.inf
        if strategy.prunes:
            _prune(search, row, member)
        if strategy.pair_tries == 0 and fitness[member] >= best.best_fitness[0]:
            break
        individual = tree_at(population, row, member)
        error = fit_head(head, individual)
        if error < OVERFLOW:
            error = search_pairs(rng, rows, features, linear, error, strategy.pair_tries)
        set_loss(population, row, member, min(error, population.losses[row, member]))
        if fitness[member] < best.best_fitness[0]:
            best.best_fitness[0] = fitness[member]
            if strategy.swarms and error < OVERFLOW:
                error = search_swarm(rng, rows, features, linear, error, search.swarm)
            _update_best(best, individual, error, linear.weights)


@pasted
def _begin(search: MultiTreeSearch, generation: int) -> None:
    if search.strategy.selection == LEXICASE and generation > 0:
        prepare_lexicase(search.lexicase)


@pasted
def _breed(search: MultiTreeSearch, generation: int, member: int, place: int) -> None:
    """Make the individual at `member`: a random one, a copy of the elite, or a child of parents."""
    rng, variation, population, best = search.rng, search.variation, search.population, search.best
    row = generation % 2
    child, birth = population.nodes[row, member], generation
    if generation == 0 and member == 0 and best.length[0] > 0:
        length = copy(best.nodes[: best.length[0]], child)
    elif generation == 0 or member == search.n_parents:
        length = random_individual(rng, variation, child)
    elif member == 0 and search.strategy.elitist:
        length = copy(tree_at(population, 1 - row, argmin(population.fitness[1 - row])), child)
    else:
        operator = draw_operator(rng, variation)
        first = second = _select_parent(search, 1 - row)
        if operator in CROSSOVERS:
            second = _select_parent(search, 1 - row)
        parent, donor = tree_at(population, 1 - row, first), tree_at(population, 1 - row, second)
        length = vary(rng, variation, operator, parent, donor, child)
        birth = min(search.birth[1 - row, first], search.birth[1 - row, second])
    population.lengths[row, member] = length
    search.birth[row, member] = birth
    search.schedule.work[0] += _BREEDING_WORK


@pasted
def _score(search: MultiTreeSearch, generation: int, member: int, size: int) -> None:
    """Store the error of the individual at `member`, and the rows that it classifies correctly."""
    population, hits, row = search.population, search.lexicase.hits, generation % 2
    error = _memoized_error(search.memo, search.head, tree_at(population, row, member))
    if generation > 0 and member == 0 and search.strategy.elitist:
        # The elite keeps the error that local search has given it.
        error = population.losses[1 - row, argmin(population.fitness[1 - row])]
    set_loss(population, row, member, error)
    for block in range(hits.shape[1]):
        hits[member, block] = search.head.rows.hits[block]


@pasted
def _end(search: MultiTreeSearch, generation: int) -> None:
    """End a generation: improve the fittest, choose the survivors, and record the history."""
    population, best, schedule, row = (
        search.population,
        search.best,
        search.schedule,
        generation % 2,
    )
    _improve_fittest(search, row)
    search.curve[generation] = best.error[0]
    if search.strategy.stops_when_perfect and best.error[0] == 0:
        schedule.n_born[0] = schedule.n_turns * schedule.n_children
    if search.strategy.selection == AGE_FITNESS and generation > 0:
        _select_survivors(search, row)
    if search.recorder.history:
        keys, model = population.keys[row, : search.n_parents], best.nodes[: best.length[0]]
        for member in range(len(keys)):
            keys[member] = hash_tree(tree_at(population, row, member))
        losses = population.losses[row, : len(keys)]
        parents = Individuals(population.nodes[row], population.lengths[row], losses, keys)
        record_population(search.recorder, generation, 0, parents, 0.0, model[:0], model[:0], False)
        record_best(search.recorder, generation, 0, model, best.error[0], schedule.n_children)


@kernel
def _advance(search: MultiTreeSearch, budget: int) -> int:
    return evolve(search, budget, _begin, _breed, _score, _end)


def _snapshot(search: MultiTreeSearch, generation: int) -> Snapshot:
    """Return a copy of the population, for a callback."""
    head = search.head
    nodes, lengths, errors = (
        array[generation % 2, : search.n_parents].copy() for array in search.population[:3]
    )

    def case_losses() -> np.ndarray:
        """Return 1 where an individual's head gets a row wrong, and 0 where it gets it right."""
        hits = []
        for individual, length in zip(nodes, lengths, strict=True):
            fit_head(head, individual[:length])
            hits.append(np.unpackbits(head.rows.hits.view(np.uint8), bitorder="little"))
        return 1 - np.array(hits)[:, head.rows.places]

    return Snapshot(nodes, lengths, np.minimum(errors, 1), case_losses)


def evolve_individuals(
    rng: np.ndarray,
    strategy: Strategy,
    variation: Variation,
    head: Head,
    best: HallOfFame,
    n_pop: int,
    n_gens: int,
    monitor: Monitor,
) -> tuple[np.ndarray, bool]:
    """Improve on `best`, which joins the first generation if there is one.

    Returns the lowest error after each generation, and whether the callback ended the run.
    """
    n_children, max_nodes = n_pop + (strategy.selection == AGE_FITNESS), len(best.nodes)
    weights = head.rows.weight[: None if strategy.selection == LEXICASE else 0]
    entry_bytes = 16 + 2 * len(weights)
    n_entries = table_size(min(4 * n_pop * n_gens, _MAX_MEMO_ENTRIES, _MEMO_BYTES // entry_bytes))
    memo = Memo(
        keys=np.zeros(n_entries, dtype=np.uint64),
        errors=np.zeros(n_entries),
        hits=np.zeros((n_entries, len(weights)), dtype=np.uint16),
    )
    search = MultiTreeSearch(
        rng,
        strategy,
        variation,
        new_populations(1, n_children, max_nodes, _TIE_BREAK, strategy.tournament_size),
        head,
        memo,
        best,
        n_parents=n_pop,
        birth=np.zeros((2, n_children), dtype=np.int64),
        lexicase=new_lexicase(n_pop, weights),
        pool=new_pool(2 * n_pop + 1),
        swarm=new_swarm(len(best.weights)),
        untuned=np.zeros(n_children),
        recorder=new_recorder(monitor.history, n_pop, max_nodes, ceiling=1.0),
        schedule=new_schedule(n_gens, n_children, 1, head.rows.work),
        curve=np.full(n_gens, np.nan),
    )
    _, stopped = run_searches(_advance, _snapshot, [search], monitor)
    return search.curve[~np.isnan(search.curve)], stopped
