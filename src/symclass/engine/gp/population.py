"""Populations of trees. Only parents and children are kept: generation g is at index g % 2.

Selection asks only which of two trees is the fitter. So on all but small tables, losses
are estimated, and found exactly only for the lowest and where estimates are too close to call.
Every choice is the one that exact losses would make.
"""

from typing import NamedTuple

import numpy as np

from symclass.engine.core.jit import helper, inlined
from symclass.engine.gp.scorer import Scorer, Trees, score_trees
from symclass.engine.gp.selection import lowest, sort_by
from symclass.engine.heads.log_loss import leeway

_FEW_ROWS = 320  # Up to here, sorting costs as much as estimating saves.


class Populations(NamedTuple):
    # The first axis is 2 * population + generation % 2.
    trees: np.ndarray  # (2 * count, n_pop, max_nodes)
    lengths: np.ndarray  # (2 * count, n_pop)
    losses: np.ndarray  # (2 * count, n_pop)
    fitness: np.ndarray  # (2 * count, n_pop) loss plus the size penalty
    members: np.ndarray  # (n_pop,) scratch: those to be scored
    parsimony: float  # size penalty per node
    tournament_size: int


def new_populations(
    count: int, n_pop: int, max_nodes: int, parsimony: float, tournament_size: int
) -> Populations:
    shape = (2 * count, n_pop)
    trees, lengths = np.empty((*shape, max_nodes), dtype=np.int64), np.zeros(shape, dtype=np.int64)
    scores = np.zeros(shape), np.zeros(shape), np.zeros(n_pop, dtype=np.int64)
    return Populations(trees, lengths, *scores, float(parsimony), int(tournament_size))


def genomes(populations: Populations, row: int) -> list[np.ndarray]:
    pairs = zip(populations.trees[row], populations.lengths[row].tolist(), strict=True)
    return [nodes[:length] for nodes, length in pairs]


@inlined
def record(populations: Populations, row: int, member: int, loss: float) -> None:
    """Note the loss of the tree at `trees[row, member]`."""
    populations.losses[row, member] = loss
    penalty = populations.parsimony * populations.lengths[row, member]
    populations.fitness[row, member] = loss + penalty


@inlined
def _too_close(low: float, high: float) -> bool:
    return high - low <= 2 * leeway(high) < np.inf


@inlined
def _same_tree(trees: Trees, a: int, b: int) -> bool:
    same = trees.lengths[a] == trees.lengths[b]
    for i in range(trees.lengths[a] * same):
        same &= trees.nodes[a, i] == trees.nodes[b, i]
    return same


@inlined
def _in_doubt(trees: Trees, fitness: np.ndarray, members: np.ndarray) -> int:
    """Move to the front of `members` those whose exact loss is needed, and count them."""
    sort_by(fitness, members)
    least = trees.losses[lowest(trees.losses)]
    count = start = 0
    mixed = False  # whether the chain of close neighbours from `start` has more than one tree
    for end in range(1, len(members) + 1):
        if end < len(members) and _too_close(fitness[members[end - 1]], fitness[members[end]]):
            mixed = mixed or not _same_tree(trees, members[start], members[end])
            continue
        if mixed or _too_close(least, trees.losses[members[start]]):
            for i in range(start, end):
                members[count] = members[i]
                count += 1
        start, mixed = end, False
    return count


@inlined
def _penalize(populations: Populations, row: int) -> None:
    for member, loss in enumerate(populations.losses[row]):
        record(populations, row, member, loss)


@helper
def score_members(
    scorer: Scorer,
    populations: Populations,
    row: int,
    first: int,
    size: int,
    target: int,
    context: np.uint64,
) -> None:
    """Score `size` trees from `trees[row, first]` on. With the last, all get their fitness."""
    trees = Trees(populations.trees[row], populations.lengths[row], populations.losses[row])
    members, exact = populations.members, scorer.exact or scorer.machine.n_rows <= _FEW_ROWS
    for member in range(first, first + size):
        members[member] = member
    score_trees(scorer, trees, members[first : first + size], target, context, exact)
    if first + size < len(members):
        return
    _penalize(populations, row)
    if not exact:
        count = _in_doubt(trees, populations.fitness[row], members)
        score_trees(scorer, trees, members[:count], target, context, True)
        _penalize(populations, row)
