"""gplearn's algorithm, with one population of trees for each class against the rest.

A class's result is the tree with the lowest loss in the last generation.
"""

from copy import deepcopy
from typing import NamedTuple

import numpy as np

from symclass.engine.core.jit import call_python, helper, kernel, pasted
from symclass.engine.core.program import arity, subtree
from symclass.engine.core.rng import new_rng, randint, uniform
from symclass.engine.gp import variation
from symclass.engine.gp.history import (
    History,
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
from symclass.engine.gp.population import (
    Breeder,
    Breeding,
    Populations,
    TreeSettings,
    elite,
    individuals_in,
    prepare_selection,
    recombine,
    refine_for_history,
    score_members,
    select_in_python,
    set_tree,
    tree_at,
)
from symclass.engine.gp.scorer import Scorer, batch_size
from symclass.engine.gp.selection import Lexicase, argmin
from symclass.engine.gp.variation import Primitives

# These are gplearn's defaults.
_P_POINT_REPLACE = 0.05  # for each node, in a point mutation
_LEAF_ODDS = 0.1 / 0.9  # of a leaf against a function, as the root of a subtree
_MIN_DEPTH, _MAX_DEPTH = 2, 6  # of random trees


class TreeSearch(NamedTuple):
    """The search for one class's tree."""

    rng: np.ndarray
    scorer: Scorer
    primitives: Primitives
    populations: Populations
    breeding: Breeding
    recorder: Recorder
    schedule: Schedule
    curve: np.ndarray  # (n_gens,) the lowest loss of each generation
    target: int
    first_row: int  # of its population in `populations`


@pasted
def _random_tree(rng: np.ndarray, primitives: Primitives) -> np.ndarray:
    """Grow a tree by the ramped half-and-half method."""
    n_functions = len(primitives.functions)
    p_function = (n_functions + 1) / (n_functions + len(primitives.columns))
    if randint(rng, 2):
        p_function = 1.0
    depth = _MIN_DEPTH + randint(rng, _MAX_DEPTH - _MIN_DEPTH + 1)
    start = variation.grow(rng, primitives, 1, depth, p_function, len(primitives.grown))
    return primitives.grown[start:]


@helper
def _mutate(
    rng: np.ndarray, primitives: Primitives, kind: int, child: np.ndarray, length: int
) -> int:
    """Apply subtree (0), hoist (1) or point mutation (2) to a child. Return its new length."""
    if kind == 0:
        donor = _random_tree(rng, primitives)
        tree = variation.set_aside(primitives, child[:length])
        return variation.crossover(rng, tree, donor, _LEAF_ODDS, child)
    if kind == 1:
        tree = variation.set_aside(primitives, child[:length])
        root = variation.random_position(rng, tree, _LEAF_ODDS)
        branch = subtree(tree, root)
        hoisted = subtree(branch, variation.random_position(rng, branch, _LEAF_ODDS))
        return variation.graft(tree, root, hoisted, child)
    for i in range(length):
        if uniform(rng) < _P_POINT_REPLACE:
            node = variation.random_leaf(rng, primitives)
            while arity(node) != arity(child[i]):
                node = variation.random_function(rng, primitives)
            child[i] = node
    return length


@pasted
def _begin(search: TreeSearch, generation: int) -> None:
    if generation > 0:
        parents = search.first_row + 1 - generation % 2
        prepare_selection(
            search.breeding, search.scorer, search.populations, parents, search.target
        )


@pasted
def _breed(search: TreeSearch, generation: int, member: int, place: int) -> None:
    """Make a child by crossover, or else by one mutation, or else as a copy."""
    rng, _, primitives, populations, breeding, _, _, _, target, first_row = search
    row = first_row + generation % 2
    if generation == 0:
        set_tree(populations, row, member, _random_tree(rng, primitives))
    elif member < breeding.n_elites:
        parent = elite(breeding, populations, row ^ 1, member)
        set_tree(populations, row, member, tree_at(populations, row ^ 1, parent))
    else:
        draw = recombine(rng, breeding, populations, row, member, target, _LEAF_ODDS)
        if not 0 <= draw < breeding.p_mutation:
            return
        if breeding.python_mutation:
            call_python(breeding.python, "mutate", (target, row, member))
        else:
            kind = int(3 * draw / breeding.p_mutation)
            child, lengths = populations.nodes[row, member], populations.lengths[row]
            lengths[member] = _mutate(rng, primitives, kind, child, lengths[member])


@pasted
def _score(search: TreeSearch, generation: int, first: int, size: int) -> None:
    row, target = search.first_row + generation % 2, search.target
    score_members(search.scorer, search.populations, row, first, size, target, np.uint64(target))


@pasted
def _end(search: TreeSearch, generation: int) -> None:
    """End a generation: record its best tree, and let a Python selection function pick parents."""
    _, scorer, _, populations, breeding, recorder, _, curve, target, first_row = search
    row = first_row + generation % 2
    individuals = individuals_in(populations, row)
    best = argmin(individuals.losses)
    curve[generation] = individuals.losses[best]
    if recorder.history:
        tree = tree_at(populations, row, best)
        refine_for_history(scorer, populations, row, target, np.uint64(target), recorder, 0.0, 0)
        record_population(recorder, generation, target, individuals, 0.0, tree[:0], tree[:0], False)
        record_best(recorder, generation, target, tree, curve[generation], len(individuals.losses))
    if generation + 1 < len(curve):
        select_in_python(breeding, row, target)


@kernel
def _advance(search: TreeSearch, budget: int) -> int:
    return evolve(search, budget, _begin, _breed, _score, _end)


def evolve_trees(
    seed: int, scorer: Scorer, primitives: Primitives, settings: TreeSettings, monitor: Monitor
) -> Evolved:
    """Evolve a tree for each class against the rest, and return the trees and their losses."""
    n_classes, n_pop, n_gens = settings[:3]
    max_nodes = len(primitives.grown)
    # Without a callback the classes run one after another, and can use the same memory.
    n_populations = n_classes if monitor.callback else 1
    breeder = Breeder(scorer, settings, n_populations, max_nodes)

    def start(
        state: tuple[np.ndarray, Lexicase], target: int, history: History | None
    ) -> TreeSearch:
        """Return a class's search, before its first generation."""
        rng, lexicase = state
        return TreeSearch(
            rng,
            scorer,
            primitives,
            breeder.populations,
            breeder.breeding._replace(lexicase=lexicase),
            new_recorder(history, n_pop, max_nodes, part=target),
            new_schedule(n_gens, n_pop, batch_size(scorer), scorer.work),
            curve=np.empty(n_gens),
            target=target,
            first_row=2 * (target % n_populations),
        )

    def snapshot(search: TreeSearch, generation: int) -> Snapshot:
        return breeder.snapshot(search.target, search.first_row + generation % 2)

    def best_tree(search: TreeSearch, generation: int) -> np.ndarray:
        row = search.first_row + generation % 2
        return breeder.tree(row, breeder.populations.losses[row].argmin())

    # Lexicase selection shuffles its rows in place, so they are a part of the random state.
    lexicase = breeder.breeding.lexicase
    states = [(new_rng(seed), lexicase)] * n_classes
    if any(map(callable, (settings.selection, settings.mutation, settings.crossover))):
        # With a stream for each class, no class is run twice for a callback's sake, and so the
        # user's operators see each generation once.
        states = [(new_rng(seed + (k << 40)), deepcopy(lexicase)) for k in range(n_classes)]
    return run_one_vs_rest(_advance, snapshot, best_tree, start, states, monitor)
