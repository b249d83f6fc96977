"""A user's own parts of a search: a primitive, a loss, and three genetic operators.

A config names one by its import path, such as `examples.my_parts.bump`.
"""

import numpy as np

import symclass


@symclass.primitive
def bump(a):
    return 1 / (1 + a * a)


def squared_hinge(margin):
    return np.maximum(1 - margin, 0) ** 2


def double_tournament(population, n, rng, tournament_size=5, parsimony=1.4):
    """Double tournament (Luke and Panait 2002), which limits bloat without a size penalty.

    Two winners of tournaments on loss meet in a final on size, which the smaller wins with the
    probability `parsimony` / 2.
    """
    competitors = rng.integers(len(population), size=(2 * n, tournament_size))
    best = population.losses[competitors].argmin(axis=1)
    first, second = competitors[np.arange(2 * n), best].reshape(2, n)
    first_is_smaller = population.sizes[first] <= population.sizes[second]
    smaller_wins = rng.random(n) < parsimony / 2
    return np.where(first_is_smaller == smaller_wins, first, second)


def subtree_mutation(tree, rng):
    """Replace a random subtree by a new random one, of at most depth 3."""
    return tree.replace(rng.integers(tree.size), tree.grow(rng, max_depth=3))


def size_fair_crossover(tree, donor, rng):
    """Replace a random subtree by one of the donor's that is at most 1 + twice as large.

    This is the size limit of Langdon's (2000) size-fair crossover.
    """
    position = rng.integers(tree.size)
    limit = 1 + 2 * tree.subtree(position).size
    branches = [branch for branch in donor.subtrees() if branch.size <= limit]
    return tree.replace(position, branches[rng.integers(len(branches))])
