"""Cartesian GP as a (1 + 4) strategy, for each class against the rest.

A genome has a row (function, first, second, third) for each node of the grid, column by column,
and a last row whose `first` is the output. Arguments are slots: a feature, or `n_features` plus
the number of a node in any earlier column.
"""

from typing import NamedTuple

import numpy as np

from symclass.engine.core.dag import Dag, add_node, add_output
from symclass.engine.core.driver import Census, Evolved, Monitor, Stepper, one_against_the_rest
from symclass.engine.core.jit import helper, inlined, kernel, pasted
from symclass.engine.core.opcodes import ARITIES, FEATURE
from symclass.engine.core.program import arity
from symclass.engine.core.rng import below, combine
from symclass.engine.gp.loop import Schedule, evolve, new_schedule
from symclass.engine.gp.scorer import Scorer, score_batch, stage

OFFSPRING = 4


class GenomeShape(NamedTuple):
    functions: np.ndarray  # operation codes
    n_features: int
    n_rows: int
    n_columns: int
    n_mutations: int  # for each offspring
    max_nodes: int  # of the formula, written out as a tree


class CartesianSearch(NamedTuple):
    rng: np.ndarray
    scorer: Scorer
    grid: GenomeShape
    target: int
    parent: np.ndarray  # (nodes + 1, 4)
    offspring: np.ndarray  # (OFFSPRING, nodes + 1, 4)
    uses: np.ndarray  # (nodes + 1,) scratch: how often the formula holds each node
    values: np.ndarray  # (n_features + nodes,) scratch: each slot's value in the scorer's graph
    schedule: Schedule
    loss: np.ndarray  # (1,) of the parent
    curve: np.ndarray  # (generations,) the parent's loss after each


@inlined
def _n_sources(grid: GenomeShape, node: int) -> int:
    """How many slots a node, or the output, may read."""
    return grid.n_features + node // grid.n_rows * grid.n_rows


@inlined
def _other_than(rng: np.ndarray, count: int, current: int) -> int:
    return (current + 1 + below(rng, count - 1)) % count


@helper
def _trace(grid: GenomeShape, genome: np.ndarray, uses: np.ndarray) -> tuple[int, int]:
    """Fill `uses`. Returns the number of active nodes, with the output, and the formula's size."""
    output = len(genome) - 1
    for node in range(len(uses)):
        uses[node] = node == output
    n_active = size = 0
    for node in range(output, -1, -1):
        if uses[node] == 0:
            continue
        n_active += 1
        # Counts double with every column at worst. Past the cap their value does not matter.
        count = min(uses[node], grid.max_nodes + 1)
        for gene in range(1, 2 if node == output else 1 + arity(genome[node, 0])):
            size += count
            if genome[node, gene] >= grid.n_features:
                uses[genome[node, gene] - grid.n_features] += count
    return n_active, size


@helper
def _randomize(rng: np.ndarray, grid: GenomeShape, genome: np.ndarray, uses: np.ndarray) -> None:
    output = len(genome) - 1
    for node in range(len(genome)):
        genome[node, 0] = grid.functions[below(rng, len(grid.functions))]
        for gene in range(1, 4):
            genome[node, gene] = below(rng, _n_sources(grid, node))
    while _trace(grid, genome, uses)[1] > grid.max_nodes:
        genome[output, 1] = below(rng, _n_sources(grid, output))


@helper
def _mutate(rng: np.ndarray, grid: GenomeShape, genome: np.ndarray, uses: np.ndarray) -> None:
    """Change one gene of one active node, or the output."""
    skipped, node = below(rng, _trace(grid, genome, uses)[0]), 0
    while uses[node] == 0 or skipped > 0:
        skipped -= uses[node] > 0
        node += 1
    max_arity = current = 0
    for position, function in enumerate(grid.functions):
        max_arity = max(max_arity, arity(function))
        current = position if function == genome[node, 0] else current
    gene = 1 if node == len(genome) - 1 else below(rng, 1 + max_arity)
    if gene == 0:
        genome[node, 0] = grid.functions[_other_than(rng, len(grid.functions), current)]
    else:
        genome[node, gene] = _other_than(rng, _n_sources(grid, node), genome[node, gene])


@inlined
def _add_genome(dag: Dag, genome: np.ndarray, uses: np.ndarray, values: np.ndarray) -> int:
    for node in range(len(genome) - 1):
        if uses[node] > 0:
            function = genome[node, 0]
            a = values[genome[node, 1]]
            b = values[genome[node, 2]] if arity(function) > 1 else a
            c = values[genome[node, 3]] if arity(function) > 2 else a
            values[dag.n_features + node] = add_node(dag, function, a, b, c)
    return add_output(dag, values[genome[-1, 1]])


@helper
def _stage(search: CartesianSearch, place: int, genome: np.ndarray) -> None:
    grid, uses, scorer = search.grid, search.uses, search.scorer
    if _trace(grid, genome, uses)[1] > grid.max_nodes:
        scorer.batch.losses[place] = np.nan  # loses every comparison, even to an infinite loss
        return
    key = combine(combine(0, search.target), genome[-1, 1])
    for node in range(len(genome) - 1):
        if uses[node] > 0:
            for gene in range(1 + arity(genome[node, 0])):
                key = combine(key, genome[node, gene])
    if stage(scorer, place, key):
        scorer.batch.outputs[place] = _add_genome(scorer.dag, genome, uses, search.values)


@inlined
def _copy(genome: np.ndarray, out: np.ndarray) -> None:
    for node in range(len(genome)):
        for gene in range(4):
            out[node, gene] = genome[node, gene]


@pasted
def _begin(search: CartesianSearch, generation: int) -> None:
    if generation == 0:
        _randomize(search.rng, search.grid, search.parent, search.uses)
        _stage(search, 0, search.parent)
        score_batch(search.scorer, 1, search.target, np.inf)
        search.loss[0] = search.scorer.batch.losses[0]


@pasted
def _breed(search: CartesianSearch, generation: int, sibling: int, place: int) -> None:
    child = search.offspring[sibling]
    _copy(search.parent, child)
    for _ in range(search.grid.n_mutations):
        _mutate(search.rng, search.grid, child, search.uses)
    search.scorer.work[0] += 20 * len(child) * search.grid.n_mutations
    _stage(search, place, child)


@pasted
def _score(search: CartesianSearch, generation: int, first: int, size: int) -> None:
    score_batch(search.scorer, size, search.target, search.loss[0])


@pasted
def _end(search: CartesianSearch, generation: int) -> None:
    """Offspring win a draw with the parent, and the first of them wins among equals."""
    losses, loss = search.scorer.batch.losses, search.loss
    for sibling in range(OFFSPRING - 1, -1, -1):
        if losses[sibling] <= loss[0]:
            _copy(search.offspring[sibling], search.parent)
            loss[0] = losses[sibling]
    search.curve[generation] = loss[0]


@kernel
def _advance(search: CartesianSearch, budget: int) -> int:
    return evolve(search, budget, _begin, _breed, _score, _end)


def _as_tree(genome: np.ndarray, n_features: int) -> np.ndarray:
    """Its formula, written out."""
    rows, nodes = genome.tolist(), []
    pending = [rows[-1][1]]
    while pending:
        if (slot := pending.pop()) < n_features:
            nodes.append(slot << 8 | FEATURE)
        else:
            function, *arguments = rows[slot - n_features]
            nodes.append(function)
            pending += arguments[: ARITIES[function & 0xFF]]
    return np.array(nodes[::-1], dtype=np.int64)


def _best(search: CartesianSearch, _done: int) -> np.ndarray:
    return _as_tree(search.parent, search.grid.n_features)


def _census(search: CartesianSearch, done: int) -> Census:
    """Of the offspring that are within the cap on size, and the parent that they leave."""
    losses = np.r_[search.loss, search.scorer.batch.losses[:OFFSPRING]]
    genomes = np.concatenate([search.parent[None], search.offspring])[losses == losses]
    trees = [_as_tree(genome, search.grid.n_features) for genome in genomes]
    return Census(
        search.target, losses[0], losses[losses == losses], trees, OFFSPRING + (done == 1)
    )


def evolve_grids(
    rng: np.ndarray,
    scorer: Scorer,
    grid: GenomeShape,
    n_classes: int,
    generations: int,
    monitor: Monitor,
) -> Evolved:
    size = grid.n_rows * grid.n_columns + 1
    uses, values = np.zeros(size, dtype=np.int64), np.arange(grid.n_features + size)

    def start(own_rng: np.ndarray, target: int) -> CartesianSearch:
        genomes = np.zeros((1 + OFFSPRING, size, 4), dtype=np.int64)
        schedule = new_schedule(generations, OFFSPRING, OFFSPRING, scorer.work)
        state = genomes[0], genomes[1:], uses, values, schedule, np.zeros(1), np.zeros(generations)
        return CartesianSearch(own_rng, scorer, grid, target, *state)

    return one_against_the_rest(Stepper(_census, _best, _advance), start, rng, n_classes, monitor)
