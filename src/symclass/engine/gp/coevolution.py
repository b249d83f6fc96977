"""ClaSyCo's search: cooperative coevolution, with one population of trees for each class.

A tree is scored in a team with its partners, which are the fittest trees of the other populations
in the previous generation. The team's loss is the cross-entropy of the softmax of its outputs.

That cross-entropy is a sum of two parts: the tree's own loss against an offset (see `log_loss`),
and a part that depends only on the partners. The offset and the partners' part are computed once
in each turn, so scoring a tree takes the same time for any number of classes.
"""

from typing import NamedTuple

import numpy as np
from numpy import float32

from symclass.engine.core.elementary import FAR, decay, log, logaddexp
from symclass.engine.core.evaluator import BLOCK, evaluate_tree
from symclass.engine.core.jit import LANES, call_python, helper, inlined, kernel, pasted
from symclass.engine.core.program import arity, hash_tree, split_trees, subtree_start, tokens
from symclass.engine.core.rng import combine, new_rng, randint, uniform
from symclass.engine.core.vectors import (
    EVERY_LANE,
    WIDTH,
    Vector,
    broadcast,
    larger,
    load,
    store,
    total,
    where,
)
from symclass.engine.gp import variation
from symclass.engine.gp.history import Recorder, new_recorder, record_best, record_population
from symclass.engine.gp.log_loss import Loss, custom_loss_of_margins, margin_register
from symclass.engine.gp.loop import (
    Evolved,
    Monitor,
    Schedule,
    Snapshot,
    evolve,
    new_schedule,
    run_searches,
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
from symclass.engine.gp.selection import argmin
from symclass.engine.gp.variation import Primitives

_MIN_DEPTH, _MAX_DEPTH, _P_FUNCTION = 2, 4, 0.5  # of random trees


class Partners(NamedTuple):
    """The trees with which a generation is scored, one for each class."""

    nodes: np.ndarray  # (n_classes * max_nodes,) the trees, end to end
    starts: np.ndarray  # (n_classes + 1,) where each tree starts, and where the last one ends
    keys: np.ndarray  # (n_classes,) hashes of the trees
    finite: np.ndarray  # (n_classes,) whether all of a tree's outputs are; if not, zeros stand in
    outputs: np.ndarray  # (n_classes, n_rows)
    true_output: np.ndarray  # (n_rows,) the output for each row's true class
    # The log-sum-exp of the outputs of the classes after each class, and of those before the
    # current one. With these, an offset takes a constant number of passes over the rows.
    after: np.ndarray  # (n_classes, n_rows)
    before: np.ndarray  # (n_rows,)
    context: np.ndarray  # (1,) a hash of the current class and its partners
    loss: np.ndarray  # (1,) the part of the cross-entropy that depends only on the partners
    scratch: np.ndarray  # (n_rows,) for one tree's output


class Coevolution(NamedTuple):
    """The search for all the classes' trees. Turn t belongs to the class t % n_classes."""

    rng: np.ndarray
    scorer: Scorer
    primitives: Primitives
    populations: Populations
    breeding: Breeding
    recorder: Recorder
    schedule: Schedule
    curve: np.ndarray  # (n_gens,) the lowest cross-entropy of any team so far
    partners: Partners
    best_team: np.ndarray  # (n_classes * max_nodes,) that team's trees, end to end
    best_length: np.ndarray  # (1,)


@pasted
def _locate(search: Coevolution, turn: int) -> tuple[int, int, int]:
    """Return a turn's generation, its class, and its row in the populations."""
    generation, target = divmod(turn, len(search.partners.keys))
    return generation, target, 2 * target + generation % 2


@pasted
def _random_tree(rng: np.ndarray, primitives: Primitives) -> np.ndarray:
    max_nodes = len(primitives.grown)
    start = variation.grow(rng, primitives, _MIN_DEPTH, _MAX_DEPTH, _P_FUNCTION, max_nodes)
    return primitives.grown[start:]


@inlined
def _mutate(
    rng: np.ndarray, primitives: Primitives, rate: float, child: np.ndarray, length: int
) -> int:
    """Walk a random path down from a child's root, and return the child's new length.

    At each node of the path, with probability `rate`, a random tree replaces the subtree there.
    """
    root = length - 1
    while uniform(rng) >= rate:
        if arity(child[root]) == 0:
            return length
        n_skipped = randint(rng, arity(child[root]))
        root -= 1
        for _ in range(n_skipped):
            root = subtree_start(child, root) - 1
    branch = _random_tree(rng, primitives)
    return variation.graft(variation.set_aside(primitives, child[:length]), root, branch, child)


@helper
def _set_partner(scorer: Scorer, partners: Partners, target: int, tree: np.ndarray) -> None:
    """Make `tree` the partner for the class `target`. The classes must be set in order."""
    start = partners.starts[target]
    partners.starts[target + 1] = start + variation.copy(tree, partners.nodes[start:])
    key = combine(hash_tree(tree), target)
    if key == partners.keys[target]:
        return
    partners.keys[target] = key
    output, true_output, label = partners.outputs[target], partners.true_output, scorer.loss.label
    evaluate_tree(scorer.machine, tree, output)
    n_finite = 0
    for i in range(len(output)):
        finite = abs(output[i]) < np.inf
        n_finite += finite
        output[i] = output[i] if finite else float32(0)
    for i in range(len(output)):
        true_output[i] = output[i] if label[i] == float32(target) else true_output[i]
    partners.finite[target] = n_finite == len(output)


@helper
def _logaddexp_rows(a: np.ndarray, b: np.ndarray, out: np.ndarray) -> None:
    """Write log(exp(a) + exp(b)) into `out`, for each row."""
    # Often one side is minus infinity throughout. The shortcut for that case gives the same bits.
    least_increase = logaddexp(broadcast(float32(0)), broadcast(-FAR))
    for i in range(0, len(out), WIDTH):
        x, y = load(a, i), load(b, i)
        if (abs(x - y) > FAR) == EVERY_LANE:
            store(out, i, larger(x, y) + least_increase)
        else:
            store(out, i, logaddexp(x, y))


@pasted
def _choose_partners(search: Coevolution, generation: int) -> None:
    """Take each population's fittest tree of the last generation, or at first a random tree."""
    populations, partners = search.populations, search.partners
    n_classes = len(partners.keys)
    for target in range(n_classes):
        if generation == 0:
            tree = _random_tree(search.rng, search.primitives)
        else:
            row = 2 * target + 1 - generation % 2
            tree = tree_at(populations, row, argmin(populations.fitness[row]))
        _set_partner(search.scorer, partners, target, tree)
    for target in range(n_classes - 1, 0, -1):
        _logaddexp_rows(
            partners.outputs[target], partners.after[target], partners.after[target - 1]
        )


@inlined
def _partners_losses(loss: Loss, true_output: np.ndarray, target: int, i: int) -> Vector:
    losses = load(loss.weight, i) * (load(loss.offset, i) - load(true_output, i))
    return where(load(loss.label, i) == target, broadcast(float32(0)), losses)


@helper
def _set_offset(loss: Loss, partners: Partners, target: int) -> None:
    """Set the offset, the context and the partners' loss for the trees of the class `target`."""
    before, offset = partners.before, loss.offset
    if target == 0:
        for i in range(len(before)):
            before[i] = -np.inf
    else:
        _logaddexp_rows(before, partners.outputs[target - 1], before)
    _logaddexp_rows(before, partners.after[target], offset)
    partners_loss = 0.0
    for start in range(0, len(offset), BLOCK):
        even = odd = broadcast(float32(0))
        for i in range(start, min(start + BLOCK, len(offset)), LANES):
            even += _partners_losses(loss, partners.true_output, target, i)
            odd += _partners_losses(loss, partners.true_output, target, i + WIDTH)
        partners_loss += total(even + odd)
    context = np.uint64(target)
    for other in range(len(partners.keys)):
        if other != target:
            context ^= partners.keys[other]
            if not partners.finite[other]:
                partners_loss = np.inf
    partners.context[0] = context
    partners.loss[0] = partners_loss


@helper
def _custom_team_loss(scorer: Scorer, partners: Partners, target: int, tree: np.ndarray) -> float:
    """Return the user's loss of the true class's log odds, when `tree` joins the partners."""
    machine, loss, output = scorer.machine, scorer.loss, partners.scratch
    evaluate_tree(machine, tree, output)
    team_loss = 0.0
    for start in range(0, len(output), BLOCK):
        size = min(BLOCK, len(output) - start)
        for i in range(start, start + size, WIDTH):
            score, others = load(output, i), load(loss.offset, i)
            # With p as the probability of the true class, these are -log(p) and 1 - p.
            surprisal = larger(logaddexp(score, others) - load(partners.true_output, i), 1e-7)
            p_wrong = where(surprisal < 0.01, surprisal, 1 - decay(surprisal))
            margin = where(load(loss.label, i) == target, score - others, -surprisal - log(p_wrong))
            store(machine.memory, margin_register(machine) + i - start, margin)
        team_loss += float(custom_loss_of_margins(machine, loss, start, size))
    return team_loss if abs(team_loss) < np.inf else np.inf


@pasted
def _begin(search: Coevolution, turn: int) -> None:
    """Start one class's turn: fix its partners' outputs, and prepare the selection of parents."""
    generation, target, row = _locate(search, turn)
    scorer = search.scorer
    if target == 0:
        _choose_partners(search, generation)
        search.curve[generation] = search.curve[max(generation - 1, 0)]
    _set_offset(scorer.loss, search.partners, target)
    if generation > 0:
        prepare_selection(search.breeding, scorer, search.populations, row ^ 1, target)
    scorer.work[0] += 30 * scorer.machine.n_rows


@pasted
def _breed(search: Coevolution, turn: int, member: int, place: int) -> None:
    """Make a child by crossover or as a copy, and then give it the chance to mutate."""
    rng, _, primitives, populations, breeding, _, _, _, _, _, _ = search
    generation, target, row = _locate(search, turn)
    if generation == 0:
        set_tree(populations, row, member, _random_tree(rng, primitives))
    elif member < breeding.n_elites:
        parent = elite(breeding, populations, row ^ 1, member)
        set_tree(populations, row, member, tree_at(populations, row ^ 1, parent))
    else:
        recombine(rng, breeding, populations, row, member, target, 1.0)
        if not breeding.python_mutation:
            child, lengths = populations.nodes[row, member], populations.lengths[row]
            lengths[member] = _mutate(rng, primitives, breeding.p_mutation, child, lengths[member])
        elif uniform(rng) < breeding.p_mutation:
            call_python(breeding.python, "mutate", (target, row, member))


@pasted
def _score(search: Coevolution, turn: int, first: int, size: int) -> None:
    _, target, row = _locate(search, turn)
    context = search.partners.context[0]
    score_members(search.scorer, search.populations, row, first, size, target, context)


@pasted
def _end(search: Coevolution, turn: int) -> None:
    """Keep the best team so far, and record the turn."""
    _, scorer, _, populations, breeding, recorder, _, curve, partners, team, team_length = search
    generation, target, row = _locate(search, turn)
    individuals = individuals_in(populations, row)
    losses, shift = individuals.losses, partners.loss[0]
    # A user's loss does not split into the tree's part and the partners'. With more than two
    # classes it is computed for one team only, that of the tree with the lowest loss.
    only_lowest = scorer.loss.function != 0 and len(partners.keys) > 2
    if scorer.loss.function and shift < np.inf:
        best, shift = argmin(losses), 0.0
        if only_lowest and losses[best] < np.inf:
            tree = tree_at(populations, row, best)
            shift = _custom_team_loss(scorer, partners, target, tree) - losses[best]
    before = partners.nodes[: partners.starts[target]]
    after = partners.nodes[partners.starts[target + 1] : partners.starts[-1]]
    for member, loss in enumerate(losses):
        if turn + member == 0 or loss + shift < curve[generation]:
            curve[generation] = loss + shift
            tree = tree_at(populations, row, member)
            team_length[0] = variation.concatenate(before, tree, after, team)
    if recorder.history:
        context, n_other_nodes = partners.context[0], len(before) + len(after)
        refine_for_history(
            scorer, populations, row, target, context, recorder, shift, n_other_nodes
        )
        record_population(
            recorder, generation, target, individuals, shift, before, after, only_lowest
        )
        best_team = team[: team_length[0]]
        record_best(recorder, generation, target, best_team, curve[generation], len(losses))
    if generation + 1 < len(curve):
        select_in_python(breeding, row, target)


@kernel
def _advance(search: Coevolution, budget: int) -> int:
    return evolve(search, budget, _begin, _breed, _score, _end)


def coevolve(
    seed: int, scorer: Scorer, primitives: Primitives, settings: TreeSettings, monitor: Monitor
) -> Evolved:
    """Coevolve the classes' trees, and return the team with the lowest cross-entropy seen."""
    n_classes, n_pop, n_gens = settings[:3]
    max_nodes, n_rows = len(primitives.grown), scorer.machine.n_rows
    breeder = Breeder(scorer, settings, n_classes, max_nodes)
    partners = Partners(
        nodes=np.zeros(n_classes * max_nodes, dtype=np.int64),
        starts=np.zeros(n_classes + 1, dtype=np.int64),
        keys=np.zeros(n_classes, dtype=np.uint64),
        finite=np.ones(n_classes, dtype=np.bool_),
        outputs=np.zeros((n_classes, n_rows), dtype=float32),
        true_output=np.zeros(n_rows, dtype=float32),
        after=np.full((n_classes, n_rows), -np.inf, dtype=float32),
        before=np.zeros(n_rows, dtype=float32),
        context=np.zeros(1, dtype=np.uint64),
        loss=np.zeros(1),
        scratch=np.zeros(n_rows, dtype=float32),
    )
    search = Coevolution(
        new_rng(seed),
        scorer,
        primitives,
        breeder.populations,
        breeder.breeding,
        new_recorder(monitor.history, n_pop, n_classes * max_nodes),
        new_schedule(n_gens * n_classes, n_pop, batch_size(scorer), scorer.work),
        curve=np.full(n_gens, np.inf),
        partners=partners,
        best_team=partners.nodes.copy(),
        best_length=np.zeros(1, dtype=np.int64),
    )

    def snapshot(_search: Coevolution, turn: int) -> Snapshot:
        generation, target = divmod(turn, n_classes)
        return breeder.snapshot(target, 2 * target + generation % 2)

    n_turns, _ = run_searches(_advance, snapshot, [search], monitor, n_classes)
    trees = split_trees(search.best_team[: search.best_length[0]])
    return Evolved(list(map(tokens, trees)), search.curve[: n_turns // n_classes])
