"""Cartesian genetic programming with a (1 + 4) strategy, for each class against the rest.

A genome has one row for each node of the grid, column by column. A row holds four genes: the
function and its three arguments. An argument is a feature's column, or `n_features` plus the
number of a node in an earlier column. The first argument of one more row, the last, is the output.
A node is active if the output depends on it.
"""

from typing import NamedTuple

import numpy as np

from symclass.engine.core.dag import Dag, add_node, add_output
from symclass.engine.core.jit import helper, inlined, kernel, pasted
from symclass.engine.core.program import arity, feature_node, hash_tree
from symclass.engine.core.rng import combine, new_rng, randint
from symclass.engine.gp.history import (
    History,
    Individuals,
    Recorder,
    new_recorder,
    record_best,
    record_population,
)
from symclass.engine.gp.loop import (
    Evolved,
    Monitor,
    Schedule,
    Snapshot,
    evolve,
    new_schedule,
    run_one_vs_rest,
)
from symclass.engine.gp.population import take_snapshot
from symclass.engine.gp.scorer import Scorer, score_batch, stage

OFFSPRING = 4


class Grid(NamedTuple):
    """The shape of the genomes, and how they mutate."""

    functions: np.ndarray  # the nodes of the function set
    n_features: int
    n_rows: int
    n_columns: int
    n_mutations: int  # for each offspring
    max_nodes: int  # of the formula, when it is written out as a tree


class CartesianSearch(NamedTuple):
    """The search for one class's formula."""

    rng: np.ndarray
    scorer: Scorer
    grid: Grid
    recorder: Recorder
    schedule: Schedule
    curve: np.ndarray  # (n_gens,) the parent's loss after each generation
    target: int
    genomes: np.ndarray  # (1 + OFFSPRING, n_nodes + 1, 4) the parent, and then its offspring
    parent_loss: np.ndarray  # (1,)
    uses: np.ndarray  # (n_nodes + 1,) scratch: how often each node occurs in the formula
    values: np.ndarray  # (n_features + n_nodes,) scratch: each argument's value in the graph
    trees: Individuals  # The genomes written out as trees, the parent first. See `_write_trees`.


@inlined
def _n_sources(grid: Grid, node: int) -> int:
    """Return how many features and nodes a node, or the output, may read."""
    return grid.n_features + node // grid.n_rows * grid.n_rows


@inlined
def _draw_other(rng: np.ndarray, count: int, current: int) -> int:
    """Draw an integer below `count` that is not `current`."""
    return (current + 1 + randint(rng, count - 1)) % count


@helper
def _count_uses(grid: Grid, genome: np.ndarray, uses: np.ndarray) -> tuple[int, int]:
    """Fill `uses`. Return the number of active nodes, with the output, and the formula's size."""
    output = len(genome) - 1
    for node in range(len(uses)):
        uses[node] = node == output
    n_active = size = 0
    for node in range(output, -1, -1):
        if uses[node] == 0:
            continue
        n_active += 1
        # Counts can double with every column, and would overflow. Above the limit all are alike.
        count = min(uses[node], grid.max_nodes + 1)
        for gene in range(1, 2 if node == output else 1 + arity(genome[node, 0])):
            size += count
            if genome[node, gene] >= grid.n_features:
                uses[genome[node, gene] - grid.n_features] += count
    return n_active, size


@helper
def _randomize(rng: np.ndarray, grid: Grid, genome: np.ndarray, uses: np.ndarray) -> None:
    """Draw every gene, and then redraw the output until the formula is small enough."""
    output = len(genome) - 1
    for node in range(len(genome)):
        genome[node, 0] = grid.functions[randint(rng, len(grid.functions))]
        for gene in range(1, 4):
            genome[node, gene] = randint(rng, _n_sources(grid, node))
    while _count_uses(grid, genome, uses)[1] > grid.max_nodes:
        genome[output, 1] = randint(rng, _n_sources(grid, output))


@helper
def _mutate(rng: np.ndarray, grid: Grid, genome: np.ndarray, uses: np.ndarray) -> None:
    """Change one gene of one active node, or the output."""
    n_active, _ = _count_uses(grid, genome, uses)
    n_skipped = randint(rng, n_active)
    node = 0
    while uses[node] == 0 or n_skipped > 0:
        n_skipped -= uses[node] > 0
        node += 1
    max_arity = current = 0
    for position, function in enumerate(grid.functions):
        max_arity = max(max_arity, arity(function))
        if function == genome[node, 0]:
            current = position
    gene = 1 if node == len(genome) - 1 else randint(rng, 1 + max_arity)
    if gene == 0:
        genome[node, 0] = grid.functions[_draw_other(rng, len(grid.functions), current)]
    else:
        genome[node, gene] = _draw_other(rng, _n_sources(grid, node), genome[node, gene])


@inlined
def _add_genome(dag: Dag, genome: np.ndarray, uses: np.ndarray, values: np.ndarray) -> int:
    """Add the active nodes to the graph, and return the value of the output."""
    for node in range(len(genome) - 1):
        if uses[node] > 0:
            function = genome[node, 0]
            a = values[genome[node, 1]]
            b = values[genome[node, 2]] if arity(function) > 1 else 0
            c = values[genome[node, 3]] if arity(function) > 2 else 0
            values[dag.n_features + node] = add_node(dag, function, a, b, c)
    return values[genome[-1, 1]]


@helper
def _stage(search: CartesianSearch, place: int, genome: np.ndarray) -> None:
    """Enter a genome into the scorer's batch."""
    grid, uses, scorer = search.grid, search.uses, search.scorer
    if _count_uses(grid, genome, uses)[1] > grid.max_nodes:
        scorer.batch.losses[place] = np.nan  # It loses every comparison, even to an infinite loss.
        return
    key = combine(combine(0, search.target), genome[-1, 1])
    for node in range(len(genome) - 1):
        if uses[node] > 0:
            for gene in range(1 + arity(genome[node, 0])):
                key = combine(key, genome[node, gene])
    if stage(scorer, place, key):
        output = _add_genome(scorer.dag, genome, uses, search.values)
        scorer.batch.sources[place] = add_output(scorer.dag, output, place)


@inlined
def _copy(genome: np.ndarray, out: np.ndarray) -> None:
    for node in range(len(genome)):
        for gene in range(4):
            out[node, gene] = genome[node, gene]


@kernel
def _write_tree(genome: np.ndarray, n_features: int, out: np.ndarray) -> int:
    """Write a genome's formula to `out` as a tree, which must fit. Return its length."""
    # The tree grows down from the end of `out`, root first. The arguments that are still to be
    # written form a stack at the front. Each will take at least one node, so the two never meet.
    out[0] = genome[-1, 1]
    n_pending, start = 1, len(out)
    while n_pending > 0:
        n_pending -= 1
        start -= 1
        node = out[n_pending] - n_features
        out[start] = feature_node(out[n_pending]) if node < 0 else genome[node, 0]
        for gene in range(1, 1 + arity(out[start])):
            out[n_pending] = genome[node, gene]
            n_pending += 1
    for i in range(len(out) - start):
        out[i] = out[start + i]
    return len(out) - start


@helper
def _write_trees(search: CartesianSearch) -> int:
    """Write out the parent, and the offspring that are within the size limit. Return how many."""
    nodes, lengths, losses, keys = search.trees
    count = 0
    for i in range(1 + OFFSPRING):
        losses[count] = search.scorer.batch.losses[i - 1] if i else search.parent_loss[0]
        if not np.isnan(losses[count]):
            lengths[count] = _write_tree(search.genomes[i], search.grid.n_features, nodes[count])
            keys[count] = hash_tree(nodes[count, : lengths[count]])
            count += 1
    return count


@pasted
def _begin(search: CartesianSearch, generation: int) -> None:
    if generation == 0:
        _randomize(search.rng, search.grid, search.genomes[0], search.uses)
        _stage(search, 0, search.genomes[0])
        score_batch(search.scorer, 1, search.target, np.inf)
        search.parent_loss[0] = search.scorer.batch.losses[0]


@pasted
def _breed(search: CartesianSearch, generation: int, member: int, place: int) -> None:
    child = search.genomes[1 + member]
    _copy(search.genomes[0], child)
    for _ in range(search.grid.n_mutations):
        _mutate(search.rng, search.grid, child, search.uses)
    search.scorer.work[0] += 20 * len(child) * search.grid.n_mutations
    _stage(search, place, child)


@pasted
def _score(search: CartesianSearch, generation: int, first: int, size: int) -> None:
    # An offspring that is worse than its parent is discarded, so its exact loss is not needed.
    score_batch(search.scorer, size, search.target, search.parent_loss[0])


@pasted
def _end(search: CartesianSearch, generation: int) -> None:
    """Replace the parent by the first of the best offspring, if that is at least as good."""
    parent_loss, recorder, target = search.parent_loss, search.recorder, search.target
    for member in range(OFFSPRING - 1, -1, -1):
        loss = search.scorer.batch.losses[member]
        if loss <= parent_loss[0]:
            _copy(search.genomes[1 + member], search.genomes[0])
            parent_loss[0] = loss
    search.curve[generation] = parent_loss[0]
    if recorder.history:
        count = _write_trees(search)
        nodes, lengths, losses, keys = search.trees
        trees = Individuals(nodes, lengths[:count], losses[:count], keys[:count])
        tree = nodes[0, : lengths[0]]
        record_population(recorder, generation, target, trees, 0.0, tree[:0], tree[:0], False)
        n_evaluations = OFFSPRING + (generation == 0)
        record_best(recorder, generation, target, tree, parent_loss[0], n_evaluations)


@kernel
def _advance(search: CartesianSearch, budget: int) -> int:
    return evolve(search, budget, _begin, _breed, _score, _end)


def _snapshot(search: CartesianSearch, _generation: int) -> Snapshot:
    """Copy the trees that were written out for the history, which a callback implies."""
    count = 1 + np.count_nonzero(~np.isnan(search.scorer.batch.losses[:OFFSPRING]))
    nodes, lengths, losses = (array[:count] for array in search.trees[:3])
    return take_snapshot(search.scorer, nodes, lengths, losses, search.target)


def _best_tree(search: CartesianSearch, _generation: int) -> np.ndarray:
    tree = search.trees.nodes[0]
    return tree[: _write_tree(search.genomes[0], search.grid.n_features, tree)]


def evolve_grids(
    seed: int, scorer: Scorer, grid: Grid, n_classes: int, n_gens: int, monitor: Monitor
) -> Evolved:
    """Evolve a genome for each class against the rest, and return their trees and losses."""
    genome_length, n_genomes = grid.n_rows * grid.n_columns + 1, 1 + OFFSPRING

    def start(rng: np.ndarray, target: int, history: History | None) -> CartesianSearch:
        """Return a class's search, before its first generation."""
        trees = Individuals(
            nodes=np.zeros((n_genomes, grid.max_nodes), dtype=np.int64),
            lengths=np.zeros(n_genomes, dtype=np.int64),
            losses=np.zeros(n_genomes),
            keys=np.zeros(n_genomes, dtype=np.uint64),
        )
        return CartesianSearch(
            rng,
            scorer,
            grid,
            new_recorder(history, n_genomes, grid.max_nodes, part=target),
            new_schedule(n_gens, OFFSPRING, OFFSPRING, scorer.work),
            curve=np.zeros(n_gens),
            target=target,
            genomes=np.zeros((n_genomes, genome_length, 4), dtype=np.int64),
            parent_loss=np.zeros(1),
            uses=np.zeros(genome_length, dtype=np.int64),
            values=np.arange(grid.n_features + genome_length),
            trees=trees,
        )

    states = [new_rng(seed)] * n_classes
    return run_one_vs_rest(_advance, _snapshot, _best_tree, start, states, monitor)
