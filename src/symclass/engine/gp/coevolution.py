"""ClaSyCo: one population for each class, coevolving.

A tree is scored in a team with its partners, the fittest trees of the other populations' previous
generation, by the cross-entropy of the softmax over the team's outputs. That is the tree's own
loss against an offset (see `log_loss`) plus a term that only the partners decide. Both are computed
once per population and generation, so scoring a tree costs the same for any number of classes.
"""

from typing import NamedTuple

import numpy as np
from numpy import float32

from symclass.engine.core.driver import Census, Evolved, Monitor, drive
from symclass.engine.core.elementary import decay, log, logaddexp
from symclass.engine.core.evaluator import BLOCK, evaluate_tree
from symclass.engine.core.jit import LANES, helper, inlined, kernel, pasted
from symclass.engine.core.program import arity, subtree_start, tokens
from symclass.engine.core.rng import below, uniform
from symclass.engine.core.vectors import WIDTH, Vector, larger, load, spread, store, total, where
from symclass.engine.gp import variation
from symclass.engine.gp.breeding import Breeding, copy_elite, parent_tree, prepare_parents
from symclass.engine.gp.keys import tree_key
from symclass.engine.gp.loop import Schedule, evolve, new_schedule
from symclass.engine.gp.population import Populations, genomes, score_members
from symclass.engine.gp.scorer import Scorer, trees_at_a_time
from symclass.engine.gp.selection import lowest
from symclass.engine.gp.variation import Primitives
from symclass.engine.heads.log_loss import Loss, sum_of_function

_MIN_DEPTH, _MAX_DEPTH, _P_FUNCTION = 2, 4, 0.5


class Team(NamedTuple):
    trees: np.ndarray  # (n_classes, max_nodes)
    lengths: np.ndarray  # (n_classes,)


class Partners(NamedTuple):
    team: Team
    keys: np.ndarray  # (n_classes,) hash of each partner
    finite: np.ndarray  # (n_classes,) whether all its outputs are; if not, zeros stand in
    outputs: np.ndarray  # (n_classes, n_rows)
    own: np.ndarray  # (n_rows,) output for each row's true class
    # Log-sum-exp of the outputs after each class, and of those before the current one: the
    # offsets of all classes together then cost a constant number of passes for each.
    after: np.ndarray  # (n_classes, n_rows)
    before: np.ndarray  # (n_rows,)
    context: np.ndarray  # (1,) hash of the current class and its partners
    rest: np.ndarray  # (1,) the part of the cross-entropy that the partners alone decide
    newcomer: np.ndarray  # (n_rows,) scratch: a tree's outputs


class Coevolution(NamedTuple):
    rng: np.ndarray
    scorer: Scorer
    primitives: Primitives
    populations: Populations
    breeding: Breeding
    partners: Partners
    best: Team
    schedule: Schedule
    curve: np.ndarray  # (n_gens,) lowest cross-entropy of any team so far


@inlined
def _random_tree(rng: np.ndarray, primitives: Primitives) -> int:
    return variation.grow(rng, primitives, _MIN_DEPTH, _MAX_DEPTH, _P_FUNCTION)


@inlined
def _mutation_point(rng: np.ndarray, tree: np.ndarray, rate: float) -> int:
    """Walk a random path down from the root, and return the node that mutates, or -1."""
    root = len(tree) - 1
    while uniform(rng) >= rate:
        if arity(tree[root]) == 0:
            return -1
        skipped = below(rng, arity(tree[root]))
        root -= 1
        for _ in range(skipped):
            root = subtree_start(tree, root) - 1
    return root


@helper
def _mutate(
    rng: np.ndarray, primitives: Primitives, child: np.ndarray, length: int, rate: float
) -> int:
    """Return the child's new length."""
    root = _mutation_point(rng, child[:length], rate)
    if root < 0:
        return length
    start = _random_tree(rng, primitives)
    crossed = primitives.depths[: variation.copy(child[:length], primitives.depths)]
    return variation.graft(crossed, root, primitives.spare[start:], child)


@helper
def _appoint(scorer: Scorer, partners: Partners, target: int, tree: np.ndarray) -> None:
    """Make `tree` the partner for class `target`."""
    key = tree_key(target, tree)
    if key == partners.keys[target]:
        return
    partners.keys[target] = key
    partners.team.lengths[target] = variation.copy(tree, partners.team.trees[target])
    output, own, label = partners.outputs[target], partners.own, scorer.loss.label
    evaluate_tree(scorer.machine, tree, output)
    n_finite = 0
    for i in range(len(output)):
        finite = abs(output[i]) < np.inf
        n_finite += finite
        output[i] = output[i] if finite else float32(0)
    for i in range(len(output)):
        own[i] = output[i] if label[i] == float32(target) else own[i]
    partners.finite[target] = n_finite == len(output)


@helper
def _log_sum(a: np.ndarray, b: np.ndarray, out: np.ndarray) -> None:
    for i in range(0, len(out), WIDTH):
        store(out, i, logaddexp(load(a, i), load(b, i)))


@pasted
def _begin_generation(search: Coevolution, generation: int) -> None:
    """Appoint the partners: the fittest of the last generation, or at first a random tree."""
    rng, scorer, primitives, populations, _, partners, _, _, _ = search
    n_classes = len(partners.keys)
    for target in range(n_classes):
        row = 2 * target + (generation + 1) % 2
        if generation == 0:
            tree = primitives.spare[_random_tree(rng, primitives) :]
        else:
            fittest = lowest(populations.fitness[row])
            tree = populations.trees[row, fittest][: populations.lengths[row, fittest]]
        _appoint(scorer, partners, target, tree)
    for target in range(n_classes - 2, -1, -1):
        _log_sum(partners.outputs[target + 1], partners.after[target + 1], partners.after[target])


@inlined
def _partners_cost(loss: Loss, own: np.ndarray, target: int, i: int) -> Vector:
    cost = load(loss.weight, i) * (load(loss.offset, i) - load(own, i))
    return where(load(loss.label, i) == target, spread(float32(0)), cost)


@helper
def _begin_population(loss: Loss, partners: Partners, target: int) -> None:
    """Set the offset and the rest of the cross-entropy for the trees of class `target`."""
    before, offset = partners.before, loss.offset
    if target == 0:
        for i in range(len(before)):
            before[i] = -np.inf
    else:
        _log_sum(before, partners.outputs[target - 1], before)
    _log_sum(before, partners.after[target], offset)
    rest = 0.0
    for start in range(0, len(offset), BLOCK):
        even = odd = spread(float32(0))
        for i in range(start, min(start + BLOCK, len(offset)), LANES):
            even += _partners_cost(loss, partners.own, target, i)
            odd += _partners_cost(loss, partners.own, target, i + WIDTH)
        rest += total(even + odd)
    context = np.uint64(target)
    for other in range(len(partners.keys)):
        if other != target:
            context ^= partners.keys[other]
            rest = rest if partners.finite[other] else np.inf
    partners.context[0], partners.rest[0] = context, rest


@helper
def _keep_team(best: Team, partners: Team, target: int, tree: np.ndarray) -> None:
    for other in range(len(best.lengths)):
        member = tree if other == target else partners.trees[other][: partners.lengths[other]]
        best.lengths[other] = variation.copy(member, best.trees[other])


@helper
def _team_loss(scorer: Scorer, partners: Partners, target: int, tree: np.ndarray) -> float:
    """The user's loss of the true class's log odds, when `tree` joins the partners."""
    machine, loss, output, found = scorer.machine, scorer.loss, partners.newcomer, 0.0
    evaluate_tree(machine, tree, output)
    for start in range(0, len(output), BLOCK):
        size = min(BLOCK, len(output) - start)
        for i in range(start, start + size, WIDTH):
            new, others = load(output, i), load(loss.offset, i)
            surprise = larger(logaddexp(new, others) - load(partners.own, i), 1e-7)
            doubt = where(surprise < 0.01, surprise, 1 - decay(surprise))
            margin = where(load(loss.label, i) == target, new - others, -surprise - log(doubt))
            store(machine.memory, machine.scratch - machine.stride + i - start, margin)
        found += float(sum_of_function(machine, loss, start, size))
    return found if abs(found) < np.inf else np.inf


@pasted
def _begin(search: Coevolution, turn: int) -> None:
    _, scorer, _, populations, breeding, partners, _, _, curve = search
    generation, target = divmod(turn, len(partners.keys))
    if target == 0:
        _begin_generation(search, generation)
        curve[generation] = curve[max(generation - 1, 0)]
    _begin_population(scorer.loss, partners, target)
    if generation > 0:
        prepare_parents(breeding, scorer, populations, 2 * target + 1 - generation % 2, target)
    scorer.work[0] += 30 * scorer.machine.n_rows


@pasted
def _breed(search: Coevolution, turn: int, member: int, place: int) -> None:
    rng, _, primitives, populations, breeding, partners, _, _, _ = search
    generation, target = divmod(turn, len(partners.keys))
    row = 2 * target + generation % 2
    child = populations.trees[row, member]
    if generation == 0:
        length = variation.copy(primitives.spare[_random_tree(rng, primitives) :], child)
    elif member < breeding.n_elites:
        length = copy_elite(populations, row ^ 1, member, child)
    else:
        tree = parent_tree(rng, breeding, populations, row ^ 1)
        if uniform(rng) < breeding.p_crossover:
            donor = parent_tree(rng, breeding, populations, row ^ 1)
            length = variation.crossover(rng, tree, donor, 1.0, child)
        else:
            length = variation.copy(tree, child)
        length = _mutate(rng, primitives, child, length, breeding.p_mutation)
    populations.lengths[row, member] = length


@pasted
def _score(search: Coevolution, turn: int, first: int, size: int) -> None:
    _, scorer, _, populations, _, partners, _, _, _ = search
    generation, target = divmod(turn, len(partners.keys))
    row = 2 * target + generation % 2
    score_members(scorer, populations, row, first, size, target, partners.context[0])


@pasted
def _end(search: Coevolution, turn: int) -> None:
    _, scorer, _, populations, _, partners, best, _, curve = search
    generation, target = divmod(turn, len(partners.keys))
    row = 2 * target + generation % 2
    losses = populations.losses[row]
    if scorer.loss.function and partners.rest[0] < np.inf:
        # Another loss does not come apart in this way, so only the best tree's team is scored.
        member, partners.rest[0] = lowest(losses), 0.0
        if len(partners.keys) > 2 and losses[member] < np.inf:
            tree = populations.trees[row, member][: populations.lengths[row, member]]
            partners.rest[0] = _team_loss(scorer, partners, target, tree) - losses[member]
    for member, loss in enumerate(losses):
        if turn + member == 0 or loss + partners.rest[0] < curve[generation]:
            curve[generation] = loss + partners.rest[0]
            tree = populations.trees[row, member][: populations.lengths[row, member]]
            _keep_team(best, partners.team, target, tree)


@kernel
def _advance(search: Coevolution, budget: int) -> int:
    return evolve(search, budget, _begin, _breed, _score, _end)


def _census(search: Coevolution, done: int) -> Census:
    partners = search.partners
    generation, target = divmod(done - 1, len(partners.keys))
    trees = genomes(search.populations, row := 2 * target + generation % 2)
    losses = search.populations.losses[row] + partners.rest[0]
    known = not search.scorer.loss.function or len(partners.keys) == 2
    team = [tree[:length] for tree, length in zip(*partners.team, strict=True)]
    return Census(target, search.curve[generation], losses, trees, len(trees), team, known)


def _new_team(n_classes: int, max_nodes: int) -> Team:
    trees = np.zeros((n_classes, max_nodes), dtype=np.int64)
    return Team(trees, np.zeros(n_classes, dtype=np.int64))


def coevolve(
    rng: np.ndarray,
    scorer: Scorer,
    primitives: Primitives,
    populations: Populations,
    breeding: Breeding,
    n_classes: int,
    n_gens: int,
    monitor: Monitor,
) -> Evolved:
    """Return the team with the lowest cross-entropy seen."""
    max_nodes, n_rows = len(primitives.spare), scorer.machine.n_rows
    partners = Partners(
        team=_new_team(n_classes, max_nodes),
        keys=np.zeros(n_classes, dtype=np.uint64),
        finite=np.ones(n_classes, dtype=np.bool_),
        outputs=np.zeros((n_classes, n_rows), dtype=np.float32),
        own=np.zeros(n_rows, dtype=np.float32),
        after=np.full((n_classes, n_rows), -np.inf, dtype=np.float32),
        before=np.zeros(n_rows, dtype=np.float32),
        context=np.zeros(1, dtype=np.uint64),
        rest=np.zeros(1),
        newcomer=np.zeros(n_rows, dtype=np.float32),
    )
    best, curve = _new_team(n_classes, max_nodes), np.full(n_gens, np.inf)
    n_pop = populations.lengths.shape[1]
    schedule = new_schedule(n_gens * n_classes, n_pop, trees_at_a_time(scorer), scorer.work)
    parts = scorer, primitives, populations, breeding, partners, best, schedule, curve
    done = drive(_advance, _census, [Coevolution(rng, *parts)], monitor)
    trees = [list(tokens(tree[:length])) for tree, length in zip(*best, strict=True)]
    return Evolved(trees, curve[: done // n_classes])
