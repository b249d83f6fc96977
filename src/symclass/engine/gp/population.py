"""Populations of trees: how they are stored, scored, selected from and recorded.

Only parents and children are kept. A population has two consecutive rows in each array of
`Populations`, and its generations use them in turn, so the parents of `row` are in `row ^ 1`.

Selection only asks which of two trees is the fitter. So on all but small tables the losses are
estimated, which is faster. They are computed exactly for the best tree, and wherever two estimates
are too close to call. Every choice is the one that exact losses would give.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from symclass.engine.core.evaluator import BLOCK, Machine, aligned, evaluate_tree
from symclass.engine.core.jit import call_python, helper, inlined, kernel, pasted
from symclass.engine.core.rng import uniform
from symclass.engine.core.vectors import WIDTH
from symclass.engine.gp import variation
from symclass.engine.gp.history import Individuals, Recorder, middle_values
from symclass.engine.gp.log_loss import Loss, estimate_error, margins, to_row_losses
from symclass.engine.gp.loop import Snapshot
from symclass.engine.gp.scorer import Scorer, score_trees
from symclass.engine.gp.selection import (
    Lexicase,
    argmin,
    lexicase_parent,
    new_lexicase,
    prepare_lexicase,
    tournament,
)

SELECTIONS = ("tournament", "lexicase", "pareto")
_TOURNAMENT, _LEXICASE, _PARETO, _PYTHON = range(4)

# Looking for close estimates takes time in proportion to the square of the population. Estimates
# save more than that only on tables with at least so many rows, and so many for each individual.
_MIN_ROWS, _MIN_ROWS_PER_INDIVIDUAL = 200, 0.5


class TreeSettings(NamedTuple):
    """The parameters of a search with a population of trees for each class.

    The selection, the mutation and the crossover may be Python functions. Each takes the class
    first, and trees as arrays of nodes:

        selection(target, snapshot, n) -> the positions of n parents
        mutation(target, tree) -> tree
        crossover(target, tree, donor) -> tree
    """

    n_classes: int
    n_pop: int
    n_gens: int
    parsimony: float = 0.0  # the size penalty for each node
    tournament_size: int = 1
    p_crossover: float = 0.0
    p_mutation: float = 0.0
    n_elites: int = 0
    selection: str | Callable[..., np.ndarray] = "tournament"
    mutation: Callable[..., np.ndarray] | None = None
    crossover: Callable[..., np.ndarray] | None = None


class Populations(NamedTuple):
    """Two generations of each of several populations."""

    nodes: np.ndarray  # (2 * count, n_pop, max_nodes)
    lengths: np.ndarray  # (2 * count, n_pop)
    losses: np.ndarray  # (2 * count, n_pop)
    keys: np.ndarray  # (2 * count, n_pop) hashes of the trees
    fitness: np.ndarray  # (2 * count, n_pop) the loss plus the size penalty
    members: np.ndarray  # (n_pop,) scratch: the members that are to be scored
    parsimony: float
    tournament_size: int


def new_populations(
    count: int, n_pop: int, max_nodes: int, parsimony: float, tournament_size: int
) -> Populations:
    """Allocate `count` empty populations."""
    shape = (2 * count, n_pop)
    return Populations(
        nodes=np.empty((*shape, max_nodes), dtype=np.int64),
        lengths=np.zeros(shape, dtype=np.int64),
        losses=np.zeros(shape),
        keys=np.zeros(shape, dtype=np.uint64),
        fitness=np.zeros(shape),
        members=np.zeros(n_pop, dtype=np.int64),
        parsimony=parsimony,
        tournament_size=tournament_size,
    )


@pasted
def tree_at(populations: Populations, row: int, member: int) -> np.ndarray:
    """Return a member's nodes, as a view."""
    return populations.nodes[row, member, : populations.lengths[row, member]]


@inlined
def set_tree(populations: Populations, row: int, member: int, tree: np.ndarray) -> None:
    """Make a member a copy of `tree`."""
    populations.lengths[row, member] = variation.copy(tree, populations.nodes[row, member])


@inlined
def set_loss(populations: Populations, row: int, member: int, loss: float) -> None:
    """Set a member's loss and its fitness."""
    populations.losses[row, member] = loss
    penalty = populations.parsimony * populations.lengths[row, member]
    populations.fitness[row, member] = loss + penalty


@inlined
def individuals_in(populations: Populations, row: int) -> Individuals:
    """Return one row of the populations, as views."""
    nodes, lengths, losses, keys, _, _, _, _ = populations
    return Individuals(nodes[row], lengths[row], losses[row], keys[row])


# Scoring


@pasted
def _estimates_losses(scorer: Scorer, n_pop: int) -> bool:
    min_rows = max(_MIN_ROWS, _MIN_ROWS_PER_INDIVIDUAL * n_pop)
    return not scorer.exact and scorer.machine.n_rows >= min_rows


@inlined
def _too_close(a: float, b: float) -> bool:
    """Return whether two estimates might be in another order than the exact values."""
    # Two close values have nearly the same error, which the factor's last digit allows for. An
    # infinite loss is always exact, and is never too close.
    return abs(a - b) < 2.001 * estimate_error(a)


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
    """Score `size` members from `first` on. After the last batch, all get their fitness.

    `context` is a hash of everything but the tree that a loss depends on.
    """
    individuals = individuals_in(populations, row)
    losses, keys, fitness = individuals.losses, individuals.keys, populations.fitness[row]
    members = populations.members
    estimates = _estimates_losses(scorer, len(members))
    for place in range(size):
        members[place] = first + place
    score_trees(scorer, individuals, members[:size], target, context, not estimates)
    if first + size < len(members):
        return
    for member, loss in enumerate(losses):
        set_loss(populations, row, member, loss)
    if not estimates:
        return
    lowest = losses[argmin(losses)]
    count = 0
    for member, value in enumerate(fitness):
        n_close, key = 0, keys[member]
        for other in range(len(members)):
            n_close += _too_close(value, fitness[other]) & (key != keys[other])
        members[count] = member
        count += n_close > 0 or _too_close(losses[member], lowest)
    score_trees(scorer, individuals, members[:count], target, context, True)
    for member in members[:count]:
        set_loss(populations, row, member, losses[member])


@helper
def refine_for_history(
    scorer: Scorer,
    populations: Populations,
    row: int,
    target: int,
    context: np.uint64,
    recorder: Recorder,
    shift: float,
    n_other_nodes: int,
) -> None:
    """Replace estimates by exact losses wherever the history could show them.

    These are the losses near the median, and those that might enter the front. There an
    individual's loss counts with `shift` added, and its size with `n_other_nodes`. The fitness
    stays as it is, so that selection does not notice.
    """
    members = populations.members
    if not _estimates_losses(scorer, len(members)):
        return
    individuals = individuals_in(populations, row)
    lower, upper = middle_values(individuals.losses, recorder.scratch)
    count = 0
    for member, loss in enumerate(individuals.losses):
        to_beat = recorder.front[individuals.lengths[member] + n_other_nodes]
        near_front = loss - estimate_error(loss) + shift < to_beat
        members[count] = member
        count += near_front | _too_close(loss, lower) | _too_close(loss, upper)
    score_trees(scorer, individuals, members[:count], target, context, True)


# Snapshots


@kernel
def _write_case_losses(
    machine: Machine,
    loss: Loss,
    nodes: np.ndarray,
    lengths: np.ndarray,
    target: int,
    out: np.ndarray,
) -> None:
    """Write each tree's loss on each row, for the class `target`, into `out` (trees, rows)."""
    for member, length in enumerate(lengths):
        evaluate_tree(machine, nodes[member, :length], out[member])
        for start in range(0, machine.n_rows, BLOCK):
            to_row_losses(machine, loss, out[member, start : start + BLOCK], target, start)


def take_snapshot(
    scorer: Scorer, nodes: np.ndarray, lengths: np.ndarray, losses: np.ndarray, target: int
) -> Snapshot:
    """Copy trees that have just been scored for the class `target`."""
    nodes = nodes[:, : lengths.max()].copy()
    lengths = lengths.copy()
    loss = scorer.loss._replace(offset=scorer.loss.offset.copy())

    def case_losses() -> np.ndarray:
        out = np.empty((len(nodes), scorer.machine.n_rows), dtype=np.float32)
        _write_case_losses(scorer.machine, loss, nodes, lengths, target, out)
        out[np.isnan(out)] = np.inf
        return out

    return Snapshot(nodes, lengths, losses.copy(), case_losses)


# Breeding


class Breeding(NamedTuple):
    """How parents are selected, and how often they are crossed and mutated."""

    selection: int
    p_crossover: float
    p_mutation: float
    n_elites: int
    last_elite: np.ndarray  # (1,) the position of the elite that was copied last
    lexicase: Lexicase
    output: np.ndarray  # (n_rows,) scratch: a parent's output, for lexicase selection
    domination_counts: np.ndarray  # (n_pop,) how many members dominate each in loss and size
    python: int  # The `id` of the `Breeder` that calls the Python operators.
    python_mutation: bool
    python_crossover: bool
    chosen: np.ndarray  # (rows, n_pop, 2) a Python selection's parent and donor for each child


class Breeder:
    """The Python side of a search's populations. It calls the user's operators for the kernels.

    It must be kept alive for as long as a kernel uses its `breeding`.
    """

    def __init__(self, scorer: Scorer, settings: TreeSettings, count: int, max_nodes: int) -> None:
        self.scorer = scorer
        self.settings = settings
        n_pop, selection = settings.n_pop, settings.selection
        self.populations = new_populations(
            count, n_pop, max_nodes, settings.parsimony, settings.tournament_size
        )
        weights = scorer.loss.weight[: None if selection == "lexicase" else 0]
        self.breeding = Breeding(
            selection=SELECTIONS.index(selection) if isinstance(selection, str) else _PYTHON,
            p_crossover=settings.p_crossover,
            p_mutation=settings.p_mutation,
            n_elites=settings.n_elites,
            last_elite=np.zeros(1, dtype=np.int64),
            lexicase=new_lexicase(n_pop, weights.reshape(-1, WIDTH)),
            output=aligned(len(weights)),
            domination_counts=np.zeros(n_pop),
            python=id(self),
            python_mutation=settings.mutation is not None,
            python_crossover=settings.crossover is not None,
            chosen=np.zeros((2 * count, n_pop, 2), dtype=np.int64),
        )

    def snapshot(self, target: int, row: int) -> Snapshot:
        """Copy the population in `row`, which has just been scored."""
        nodes, lengths, losses = (array[row] for array in self.populations[:3])
        return take_snapshot(self.scorer, nodes, lengths, losses, target)

    def tree(self, row: int, member: int) -> np.ndarray:
        """Return a member's nodes, as a view."""
        return self.populations.nodes[row, member, : self.populations.lengths[row, member]]

    def select(self, target: int, row: int) -> None:
        """Choose, from the population in `row`, a parent and a donor for each child to come."""
        assert callable(self.settings.selection)
        chosen = self.breeding.chosen[row, self.settings.n_elites :]
        if chosen.size:
            chosen.flat[:] = self.settings.selection(
                target, self.snapshot(target, row), chosen.size
            )

    def mutate(self, target: int, row: int, member: int) -> None:
        """Mutate a child in place."""
        assert self.settings.mutation
        self._replace(row, member, self.settings.mutation(target, self.tree(row, member)))

    def cross(self, target: int, row: int, member: int, donor: int) -> None:
        """Cross a child, which is a copy of its first parent, with a donor."""
        assert self.settings.crossover
        parents = self.tree(row, member), self.tree(row ^ 1, donor)
        self._replace(row, member, self.settings.crossover(target, *parents))

    def _replace(self, row: int, member: int, tree: np.ndarray) -> None:
        # As with the built-in operators, a result that is too large is discarded.
        if len(tree) <= self.populations.nodes.shape[2]:
            self.populations.nodes[row, member, : len(tree)] = tree
            self.populations.lengths[row, member] = len(tree)


@helper
def prepare_selection(
    breeding: Breeding, scorer: Scorer, populations: Populations, row: int, target: int
) -> None:
    """Compute what a built-in selection needs to know about the parents in `row`."""
    losses, lengths = populations.losses[row], populations.lengths[row]
    if breeding.selection == _LEXICASE:
        hits = breeding.lexicase.hits
        for member, length in enumerate(lengths):
            evaluate_tree(scorer.machine, tree_at(populations, row, member), breeding.output)
            for block in range(hits.shape[1]):
                is_right = margins(scorer.loss, breeding.output, target, 0, block * WIDTH) > 0
                hits[member, block] = is_right if losses[member] < np.inf else 0
            scorer.work[0] += length * scorer.machine.n_rows
        prepare_lexicase(breeding.lexicase)
    elif breeding.selection == _PARETO:
        for i in range(len(losses)):
            count = 0
            for j in range(len(losses)):
                no_worse = (losses[j] <= losses[i]) & (lengths[j] <= lengths[i])
                count += no_worse & ((losses[j] < losses[i]) | (lengths[j] < lengths[i]))
            breeding.domination_counts[i] = count
        scorer.work[0] += 10 * len(losses) ** 2


@pasted
def select_in_python(breeding: Breeding, row: int, target: int) -> None:
    """Let a Python selection choose the next parents from `row`, which has just been scored.

    This cannot wait until the next turn, when the losses on single rows could no longer be found.
    """
    if breeding.selection == _PYTHON:
        call_python(breeding.python, "select", (target, row))


@pasted
def _select(
    rng: np.ndarray, breeding: Breeding, populations: Populations, row: int, child: int, role: int
) -> int:
    """Return a child's parent (`role` 0) or donor (`role` 1), from the population in `row`."""
    if breeding.selection == _PYTHON:
        return breeding.chosen[row, child, role]
    if breeding.selection == _LEXICASE:
        return lexicase_parent(rng, breeding.lexicase)
    is_pareto = breeding.selection == _PARETO
    fitness = breeding.domination_counts if is_pareto else populations.fitness[row]
    return tournament(rng, fitness, populations.tournament_size)


@pasted
def recombine(
    rng: np.ndarray,
    breeding: Breeding,
    populations: Populations,
    row: int,
    member: int,
    target: int,
    leaf_odds: float,
) -> float:
    """Make a child by crossover, or else as a copy of one parent.

    Returns the uniform number that decided between them, minus the probability of crossover. It is
    negative after a crossover.
    """
    parent = _select(rng, breeding, populations, row ^ 1, member, 0)
    tree = tree_at(populations, row ^ 1, parent)
    draw = uniform(rng) - breeding.p_crossover
    if draw >= 0:
        set_tree(populations, row, member, tree)
        return draw
    donor = _select(rng, breeding, populations, row ^ 1, member, 1)
    if breeding.python_crossover:
        set_tree(populations, row, member, tree)
        call_python(breeding.python, "cross", (target, row, member, donor))
    else:
        populations.lengths[row, member] = variation.crossover(
            rng,
            tree,
            tree_at(populations, row ^ 1, donor),
            leaf_odds,
            populations.nodes[row, member],
        )
    return draw


@pasted
def elite(breeding: Breeding, populations: Populations, row: int, rank: int) -> int:
    """Return the member with the given rank in fitness. Of equals, the first has the lower rank.

    The ranks must be asked for in order, from 0, because each starts from the one before it.
    """
    fitness = populations.fitness[row]
    previous = breeding.last_elite[0] if rank > 0 else -1
    floor = fitness[previous] if rank > 0 else -np.inf
    best, lowest = -1, np.nan
    for i, value in enumerate(fitness):
        if not value >= lowest and (value > floor or (value == floor and i > previous)):
            best, lowest = i, value
    breeding.last_elite[0] = best
    return best
