"""Cartesian GP as a (1 + 4) strategy, for each class against the rest.

A genome has a row (function, first, second, third) for each node of the grid, column by column,
and a last row whose `first` is the output. Arguments are the evaluator's slots: a feature, or
`n_features` plus the number of a node in any earlier column. Node k writes to register k, so a
node that several others read is computed once.
"""

from typing import NamedTuple

import numpy as np

from symclass.engine.driver import Evolved, Progress, drive
from symclass.engine.jit import helper, inlined, kernel
from symclass.engine.loss import Scorer, recall, remember, score_loaded
from symclass.engine.program import ARITIES, NAMES, Token, arity
from symclass.engine.rng import below, combine

OFFSPRING = 4


class Grid(NamedTuple):
    functions: np.ndarray  # operation codes
    n_features: int
    n_rows: int
    n_columns: int
    n_mutations: int  # for each offspring
    max_nodes: int  # of the formula, written out as a tree


class CartesianSearch(NamedTuple):
    rng: np.ndarray
    scorer: Scorer
    grid: Grid
    target: int
    genomes: np.ndarray  # (3, nodes + 1, 4) the parent, the best offspring so far, and the newest
    uses: np.ndarray  # (nodes + 1,) scratch: how often the formula holds each node
    born: np.ndarray  # (1,) genomes made so far
    losses: np.ndarray  # (2,) of the parent and of the best offspring so far
    curve: np.ndarray  # (generations,) the parent's loss after each


@inlined
def _n_sources(grid: Grid, node: int) -> int:
    """How many slots a node, or the output, may read."""
    return grid.n_features + node // grid.n_rows * grid.n_rows


@inlined
def _other_than(rng: np.ndarray, count: int, current: int) -> int:
    return (current + 1 + below(rng, count - 1)) % count


@helper
def _trace(grid: Grid, genome: np.ndarray, uses: np.ndarray) -> tuple[int, int]:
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
def _randomize(rng: np.ndarray, grid: Grid, genome: np.ndarray, uses: np.ndarray) -> None:
    output = len(genome) - 1
    for node in range(len(genome)):
        genome[node, 0] = grid.functions[below(rng, len(grid.functions))]
        for gene in range(1, 4):
            genome[node, gene] = below(rng, _n_sources(grid, node))
    while _trace(grid, genome, uses)[1] > grid.max_nodes:
        genome[output, 1] = below(rng, _n_sources(grid, output))


@helper
def _mutate(rng: np.ndarray, grid: Grid, genome: np.ndarray, uses: np.ndarray) -> None:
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


@helper
def _score(search: CartesianSearch, genome: np.ndarray, bound: float) -> float:
    """A genome's loss, or some value above `bound` if the loss is."""
    scorer, grid, uses = search.scorer, search.grid, search.uses
    if _trace(grid, genome, uses)[1] > grid.max_nodes:
        return np.nan  # loses every comparison, even against an infinite loss
    code, count, slot = scorer.machine.code, 0, genome[-1, 1]
    key = combine(combine(0, search.target), slot)
    for node in range(len(genome) - 1):
        if uses[node] > 0:
            code[count, 0], code[count, 1] = genome[node, 0], grid.n_features + node
            for gene in range(1, 4):
                code[count, gene + 1] = genome[node, gene]
            for gene in range(1 + arity(genome[node, 0])):
                key = combine(key, genome[node, gene])
            count += 1
    loss = recall(scorer, key)
    if loss < 0:
        # The bound only ever falls, so a sum that was cut short stays above it.
        loss = score_loaded(scorer, count, slot, search.target, bound)
        remember(scorer, key, loss)
    return loss


@inlined
def _copy(genome: np.ndarray, out: np.ndarray) -> None:
    for node in range(len(genome)):
        for gene in range(4):
            out[node, gene] = genome[node, gene]


@kernel
def _advance(search: CartesianSearch, budget: int) -> int:
    rng, scorer, grid, _, genomes, uses, born, losses, curve = search
    parent, heir, child = genomes[0], genomes[1], genomes[2]
    stop = scorer.work[0] + budget
    if born[0] == 0:
        _randomize(rng, grid, parent, uses)
        losses[0], losses[1], born[0] = _score(search, parent, np.inf), np.nan, 1
    while born[0] <= OFFSPRING * len(curve) and scorer.work[0] < stop:
        generation, sibling = divmod(born[0] - 1, OFFSPRING)
        _copy(parent, child)
        for _ in range(grid.n_mutations):
            _mutate(rng, grid, child, uses)
        scorer.work[0] += 20 * len(child) * grid.n_mutations
        # Offspring win a draw with the parent, and the first of them wins among equals.
        has_heir = not np.isnan(losses[1])
        loss = _score(search, child, losses[1] if has_heir else losses[0])
        if loss < losses[1] if has_heir else loss <= losses[0]:
            _copy(child, heir)
            losses[1] = loss
        if sibling == OFFSPRING - 1:
            if not np.isnan(losses[1]):
                _copy(heir, parent)
                losses[0], losses[1] = losses[1], np.nan
            curve[generation] = losses[0]
        born[0] += 1
    return (born[0] - 1) // OFFSPRING


def _write_out(genome: list[list[int]], slot: int, n_features: int) -> list[Token]:
    """The formula at a slot, as a tree."""
    tree: list[Token] = []
    pending = [slot]
    while pending:
        slot = pending.pop()
        if slot < n_features:
            tree.append(("feature", slot))
        else:
            function, *arguments = genome[slot - n_features]
            tree.append((NAMES[function], 0))
            pending += arguments[: ARITIES[function]]
    return tree[::-1]


def evolve_grids(
    rng: np.ndarray,
    scorer: Scorer,
    grid: Grid,
    n_classes: int,
    generations: int,
    progress: Progress,
) -> Evolved:
    """Evolve each class in turn. The losses are means over the classes."""
    size = grid.n_rows * grid.n_columns + 1
    genomes, uses = np.zeros((3, size, 4), dtype=np.int64), np.zeros(size, dtype=np.int64)
    trees, curves = [], np.zeros((n_classes, generations))
    for target, curve in enumerate(curves):
        born = np.zeros(1, dtype=np.int64)
        search = CartesianSearch(rng, scorer, grid, target, genomes, uses, born, np.zeros(2), curve)
        drive(_advance, search, generations, progress)
        parent = genomes[0].tolist()
        trees.append(_write_out(parent, parent[-1][1], grid.n_features))
    return Evolved(trees, curves.mean(axis=0))
