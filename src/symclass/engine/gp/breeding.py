"""How the methods that have a population of trees for each class choose parents, and vary them."""

from typing import NamedTuple

import numpy as np

from symclass.engine.core.evaluator import aligned, evaluate_tree
from symclass.engine.core.jit import helper, inlined, pasted
from symclass.engine.core.vectors import WIDTH
from symclass.engine.gp.lexicase import Lexicase, lexicase_parent, new_lexicase, prepare_lexicase
from symclass.engine.gp.population import Populations
from symclass.engine.gp.scorer import Scorer
from symclass.engine.gp.selection import tournament
from symclass.engine.gp.variation import copy
from symclass.engine.heads.log_loss import margins

SELECTIONS = ("tournament", "lexicase", "pareto")
_TOURNAMENT, _LEXICASE, _PARETO = range(3)


class Breeding(NamedTuple):
    selection: int
    p_crossover: float
    p_mutation: float
    n_elites: int
    lexicase: Lexicase
    output: np.ndarray  # scratch: a parent's values, for lexicase
    rivals: np.ndarray  # (n_pop,) how many members are better in loss or size, and worse in neither


def new_breeding(
    scorer: Scorer, n_pop: int, selection: str, p_crossover: float, p_mutation: float, n_elites: int
) -> Breeding:
    weights = scorer.loss.weight[: None if selection == "lexicase" else 0]
    scratch = (
        new_lexicase(n_pop, weights.reshape(-1, WIDTH)),
        aligned(len(weights)),
        np.zeros(n_pop),
    )
    rates = float(p_crossover), float(p_mutation), int(n_elites)
    return Breeding(SELECTIONS.index(selection), *rates, *scratch)


@helper
def prepare_parents(
    breeding: Breeding, scorer: Scorer, populations: Populations, row: int, target: int
) -> None:
    """Find what selection needs to know of the generation in `row`."""
    losses, lengths, hits = (
        populations.losses[row],
        populations.lengths[row],
        breeding.lexicase.hits,
    )
    if breeding.selection == _LEXICASE:
        for member, length in enumerate(lengths):
            evaluate_tree(scorer.machine, populations.trees[row, member][:length], breeding.output)
            for block in range(hits.shape[1]):
                own = margins(scorer.loss, breeding.output, target, 0, block * WIDTH)
                hits[member, block] = (own > 0) * (losses[member] < np.inf)
            scorer.work[0] += length * scorer.machine.n_rows
        prepare_lexicase(breeding.lexicase)
    elif breeding.selection == _PARETO:
        for i in range(len(losses)):
            count = 0
            for j in range(len(losses)):
                no_worse = (losses[j] <= losses[i]) & (lengths[j] <= lengths[i])
                count += no_worse & ((losses[j] < losses[i]) | (lengths[j] < lengths[i]))
            breeding.rivals[i] = count
        scorer.work[0] += 10 * len(losses) ** 2


@pasted
def parent_tree(
    rng: np.ndarray, breeding: Breeding, populations: Populations, row: int
) -> np.ndarray:
    if breeding.selection == _LEXICASE:
        member = lexicase_parent(rng, breeding.lexicase)
    else:
        keys = breeding.rivals if breeding.selection == _PARETO else populations.fitness[row]
        member = tournament(rng, keys, populations.tournament_size)
    return populations.trees[row, member][: populations.lengths[row, member]]


@inlined
def copy_elite(populations: Populations, row: int, place: int, child: np.ndarray) -> int:
    """Copy the tree that so many are fitter than, the first of equals being the fitter.

    Returns its length.
    """
    fitness, last = populations.fitness[row], -1
    for _ in range(place + 1):
        best = -1
        for i, value in enumerate(fitness):
            later = last < 0 or value > fitness[last] or (value == fitness[last] and i > last)
            if later and (best < 0 or value < fitness[best]):
                best = i
        last = best
    return copy(populations.trees[row, last][: populations.lengths[row, last]], child)
