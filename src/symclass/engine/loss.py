"""The one loss: the weighted mean of softplus(sign * (output - offset)).

`sign` is -1 on the rows of the class being fitted and +1 elsewhere. With no offset this is
one-against-the-rest log loss. With the log-sum-exp of the other classes' outputs as the offset, it
is the part of the softmax cross-entropy that depends on this program.
"""

from typing import NamedTuple

import numpy as np
from numpy import float32

from symclass.engine.elementary import decay, log1p
from symclass.engine.evaluate import BLOCK, Machine, address, aligned, load_tree, new_machine, run
from symclass.engine.jit import helper, inlined, kernel, lane_sum
from symclass.engine.rng import combine

Flag = np.bool_  # given a literal True and a literal False, Numba would compile a function twice

_MEMO_SIZE = 1 << 14

# Work is counted in operations on one row, to bound how long a kernel keeps control.
_LOSS_WORK = 10
_BREEDING_WORK = 2000


class Scorer(NamedTuple):
    machine: Machine
    label: np.ndarray  # (n_rows,) class of each row, as float32
    weight: np.ndarray  # (n_rows,) sums to 1; 0 on padding
    offset: np.ndarray  # (n_rows,)
    terms: np.ndarray  # (BLOCK,) scratch
    ceiling: float  # the most that one row can cost
    # Losses already computed, each at the position that its key's low bits give. A lost entry
    # costs time and changes no result.
    memo_keys: np.ndarray
    memo_losses: np.ndarray
    work: np.ndarray  # (1,) done so far


def new_scorer(
    X: np.ndarray, codes: np.ndarray, weights: np.ndarray, max_nodes: int, ceiling: float
) -> Scorer:
    machine = new_machine(X, max_nodes)
    label, weight, offset = (aligned(machine.n_rows) for _ in range(3))
    label[: len(codes)] = codes
    weight[: len(codes)] = weights / weights.sum()
    keys, losses = np.zeros(_MEMO_SIZE, dtype=np.uint64), np.zeros(_MEMO_SIZE)
    work = np.zeros(1, dtype=np.int64)
    return Scorer(machine, label, weight, offset, aligned(BLOCK), ceiling, keys, losses, work)


@inlined
def _tails(terms: np.ndarray, output: np.ndarray, offset: np.ndarray, rough: Flag) -> None:
    """Write log1p(exp(-|margin|)) to `terms` or, if `rough`, a cheap value just below it."""
    if rough:
        for i in range(len(terms)):
            root = float32(0.91) - float32(0.167) * abs(output[i] - offset[i])
            square = root * root if root > 0 else float32(0)
            terms[i] = square * square
        return
    # In two short loops the CPU overlaps more rows than in one long one.
    for i in range(len(terms)):
        terms[i] = decay(output[i] - offset[i])
    for i in range(len(terms)):
        terms[i] = log1p(terms[i])


@helper
def _sum(scorer: Scorer, count: int, slot: int, target: int, bound: float, rough: Flag) -> float:
    machine, ceiling, own = scorer.machine, float32(scorer.ceiling), float32(target)
    total = 0.0
    for start in range(0, machine.n_rows, BLOCK):
        size = min(BLOCK, machine.n_rows - start)
        run(machine, count, start, size)
        output, terms = machine.memory[address(machine, slot, start) :], scorer.terms[:size]
        label, weight, offset = scorer.label[start:], scorer.weight[start:], scorer.offset[start:]
        _tails(terms, output, offset, rough)
        for i in range(size):
            margin = output[i] - offset[i]
            against = -margin if label[i] == own else margin
            loss = (against if against > 0 else float32(0)) + terms[i]  # softplus(against)
            # margin - margin is NaN exactly where the margin is not finite.
            terms[i] = weight[i] * (loss if loss < ceiling else ceiling) + (margin - margin)
        total += lane_sum(terms)
        scorer.work[0] += size * (count + _LOSS_WORK)
        if not total <= bound:  # no further row can lower it
            break
    return total if total == total else np.inf


@helper
def score_loaded(scorer: Scorer, count: int, slot: int, target: int, bound: float) -> float:
    """The loss of the loaded program for class `target`; infinite if an output is not finite.

    For a loss above `bound` the result may be any value between the two, which is quicker to find.
    """
    rough = _sum(scorer, count, slot, target, bound, Flag(True)) if bound < np.inf else 0.0
    return rough if rough > bound else _sum(scorer, count, slot, target, bound, Flag(False))


@inlined
def recall(scorer: Scorer, key: np.uint64) -> float:
    """The loss remembered under `key`, or -1."""
    scorer.work[0] += _BREEDING_WORK
    position = key & np.uint64(_MEMO_SIZE - 1)
    return scorer.memo_losses[position] if scorer.memo_keys[position] == key else -1.0


@inlined
def remember(scorer: Scorer, key: np.uint64, loss: float) -> None:
    position = key & np.uint64(_MEMO_SIZE - 1)
    scorer.memo_keys[position], scorer.memo_losses[position] = key, loss


@inlined
def tree_key(context: int | np.integer, tree: np.ndarray) -> np.uint64:
    key = combine(context, len(tree))
    for node in tree:
        key = combine(key, node)
    return key


@kernel
def score_tree(scorer: Scorer, tree: np.ndarray, target: int, context: np.uint64) -> float:
    """A tree's loss. `context` must differ whenever the target or the offset does."""
    key = tree_key(context, tree)
    loss = recall(scorer, key)
    if loss < 0:
        count, slot = load_tree(scorer.machine, tree)
        loss = score_loaded(scorer, count, slot, target, np.inf)
        remember(scorer, key, loss)
    return loss
