"""Evolving the next term of a softmax.

The population is an archive of niches. A term's columns and rough size decide its niche, and it
replaces the term there only if it is more profitable. So one good idea cannot crowd out the rest,
and the archive stays useful after the model has taken the best of it.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from symclass.engine.core import driver, program
from symclass.engine.core import opcodes as op
from symclass.engine.core.jit import inlined, kernel
from symclass.engine.core.rng import below, combine, uniform
from symclass.engine.gp.variation import copy, tournament
from symclass.engine.terms.gain import Quadratic, profit
from symclass.engine.terms.kinds import FORBIDDEN, direction, kind
from symclass.engine.terms.variation import (
    GROWTH,
    Breeder,
    mutate,
    random_branch,
    random_feature,
    spliced,
)

_TOURNAMENT = 4
# The chances that a parent is a term in use, and that it is only a branch of the chosen term.
_FROM_MODEL, _FROM_BRANCH = 0.08, 0.2


class Shortlist(NamedTuple):
    trees: np.ndarray  # (niches, most nodes in a term)
    lengths: np.ndarray  # (niches,)
    losses: np.ndarray  # (niches,) minus the profit
    child: np.ndarray  # scratch


def new_archive(founders: Sequence[np.ndarray], niches: int, max_nodes: int) -> Shortlist:
    trees, lengths = np.zeros((niches, max_nodes), np.int64), np.zeros(niches, np.int64)
    for first, tree in enumerate(founders[:niches]):
        trees[first :: len(founders), : len(tree)] = tree
        lengths[first :: len(founders)] = len(tree)
    return Shortlist(trees, lengths, np.zeros(niches), np.zeros(2 * max_nodes + GROWTH, np.int64))


@inlined
def _niche(sources: np.ndarray, tree: np.ndarray, niches: int) -> np.int64:
    columns = np.uint64(0)
    for node in tree:
        if program.operation(node) == op.FEATURE:
            columns |= np.uint64(1) << np.uint64(sources[program.payload(node)] % 61)
    return np.int64(combine(columns, len(tree) // 4) % np.uint64(niches))


@spliced
def _loss(breeder: Breeder, quadratic: Quadratic, tree: np.ndarray, rival: float) -> float:
    flags = kind(breeder.vocabulary.kinds, tree, breeder.machine.stack)
    if flags == FORBIDDEN:
        return np.inf
    return -profit(quadratic, tree, direction(flags), -rival)


@kernel
def _advance(
    breeder: Breeder,
    quadratic: Quadratic,
    archive: Shortlist,
    model: Shortlist,
    fresh: float,
    span: np.ndarray,
) -> None:
    """The first steps measure the archive's own terms, and each later one makes a child."""
    rng, (trees, lengths, losses, _), column = breeder.rng, archive, archive.child[-1:]
    size = min(_TOURNAMENT, len(trees))
    for step in range(span[0], span[1]):
        if step < len(trees):
            losses[step] = _loss(breeder, quadratic, trees[step, : lengths[step]], np.inf)
            continue
        mother, father = tournament(rng, losses, size), tournament(rng, losses, size)
        parent, donor = trees[mother, : lengths[mother]], trees[father, : lengths[father]]
        used, draw = below(rng, len(model.trees)), uniform(rng)
        if draw < fresh:
            column[0] = random_feature(breeder)
            parent = column
        elif draw < fresh + _FROM_MODEL:
            parent = model.trees[used, : model.lengths[used]]
        if uniform(rng) < _FROM_BRANCH:
            start, end = random_branch(rng, parent)
            parent = parent[start:end]
        used = below(rng, 2 * len(model.trees))
        if used < len(model.trees):
            donor = model.trees[used, : model.lengths[used]]
        child = archive.child[: mutate(breeder, parent, donor, archive.child)]
        if len(child) <= trees.shape[1]:
            niche = _niche(breeder.vocabulary.sources, child, len(trees))
            loss = _loss(breeder, quadratic, child, losses[niche])
            if loss < losses[niche]:
                losses[niche], lengths[niche] = loss, copy(child, trees[niche])


def evolve_terms(
    breeder: Breeder,
    quadratic: Quadratic,
    archive: Shortlist,
    model: Shortlist,
    fresh: float,
    n_children: int,
    pause: Callable[[], None],
) -> None:
    """Measure the archive by `quadratic`, then breed into it, calling `pause` between slices.

    `model` holds the terms in use, which give branches and are parents now and then. `fresh` is
    the chance that a parent is a random column.
    """
    steps = len(archive.trees) + n_children
    work = quadratic.machine.n_rows * (len(quadratic.basis) + len(quadratic.residual) + 30)
    stride = max(driver.SLICE // work, 1)
    for first in range(0, steps, stride):
        _advance(
            breeder, quadratic, archive, model, fresh, np.array([first, min(first + stride, steps)])
        )
        pause()
