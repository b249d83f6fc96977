"""Scoring programs a batch at a time, and nothing in them twice.

A search stages programs at places 0, 1, ... of the batch, calls `score_batch`, and reads
`batch.losses`. The whole batch runs on one block of rows before the next, as one graph. So the
table is read from memory once, and what the programs share is computed once and kept for a block.
"""

from typing import NamedTuple

import numpy as np

from symclass.engine.core.calls import NO_CALLS
from symclass.engine.core.dag import OUTPUT, Dag, add_output, add_tree, assemble, new_dag
from symclass.engine.core.evaluator import BLOCK, Machine, address, execute, new_machine
from symclass.engine.core.jit import helper, inlined
from symclass.engine.core.program import hash_tree
from symclass.engine.core.rng import combine
from symclass.engine.core.vectors import item
from symclass.engine.gp.history import Individuals
from symclass.engine.gp.log_loss import (
    Loss,
    block_custom_loss,
    block_estimate,
    block_loss,
    estimate_error,
    new_loss,
)

_UNKNOWN = -np.inf
_MEMO_SIZE = 1 << 14
_GRAPH_ROWS = 2048  # holds a usual generation of 200 trees
_BATCH_ROWS = 1 << 25  # trees times rows between two looks at Ctrl-C

# Work is counted in operations on one row, to bound how long a kernel keeps control.
_LOSS_WORK = 10
_BREEDING_WORK = 2000


class Batch(NamedTuple):
    # By place.
    keys: np.ndarray  # hashes of the programs and what they are scored against
    outputs: np.ndarray  # the programs' OUTPUT rows in the graph
    losses: np.ndarray
    # By OUTPUT row.
    totals: np.ndarray  # the loss on the rows so far
    wanted: np.ndarray  # whether it is still being summed


class Scorer(NamedTuple):
    machine: Machine
    dag: Dag
    loss: Loss
    batch: Batch
    # Losses already computed, each at the position that its key's low bits give. A lost entry
    # costs time and changes no result.
    memo_keys: np.ndarray
    memo_losses: np.ndarray
    work: np.ndarray  # (1,) done so far
    exact: bool  # whether every loss is needed, and not just their order


def new_scorer(
    X: np.ndarray,
    codes: np.ndarray,
    weights: np.ndarray,
    n_nodes: int,
    ceiling: float,
    calls: np.ndarray = NO_CALLS,
    function: int = 0,
    exact: bool = False,
) -> Scorer:
    """`n_nodes` must fit in one batch. `function` calls a loss among the `calls`."""
    size = max(n_nodes + 1, _GRAPH_ROWS)
    machine = new_machine(X, size, calls=calls)
    loss = new_loss(codes, weights, machine.n_rows, ceiling, function)
    batch = Batch(*(np.zeros(size, kind) for kind in (np.uint64, np.int64, float, float, bool)))
    memo = np.zeros(_MEMO_SIZE, dtype=np.uint64), np.zeros(_MEMO_SIZE)
    dag = new_dag(machine.n_features, size)
    return Scorer(
        machine, dag, loss, batch, *memo, np.zeros(1, dtype=np.int64), exact or function != 0
    )


def batch_size(scorer: Scorer) -> int:
    """How many to breed and score in one go. Results do not depend on it."""
    return max(_BATCH_ROWS // scorer.machine.n_rows, 8)


@inlined
def stage(scorer: Scorer, place: int, key: np.uint64) -> bool:
    """Enter the program with this key. If it is new, the caller must set its `outputs`."""
    scorer.work[0] += _BREEDING_WORK
    position = key & np.uint64(_MEMO_SIZE - 1)
    new = scorer.memo_keys[position] != key
    scorer.batch.keys[place] = key
    scorer.batch.losses[place] = _UNKNOWN if new else scorer.memo_losses[position]
    return bool(new)


@inlined
def _add_block(scorer: Scorer, code: np.ndarray, start: int, target: int, exact: bool) -> None:
    """Run the code on the block from row `start`, and add to the totals."""
    machine, memory, totals = scorer.machine, scorer.machine.memory, scorer.batch.totals
    size = min(BLOCK, machine.n_rows - start)
    for step in range(len(code)):
        node, result = item(code, (step, 0)), item(code, (step, 1))
        a = address(machine, item(code, (step, 2)), start)
        if node == OUTPUT and scorer.loss.function:
            totals[result] += block_custom_loss(
                machine, scorer.loss, memory[a:][:size], target, start
            )
        elif node == OUTPUT and exact:
            totals[result] += block_loss(machine, scorer.loss, memory[a:][:size], target, start)
        elif node == OUTPUT:
            totals[result] += block_estimate(scorer.loss, memory[a:][:size], target, start)
        else:
            b = address(machine, item(code, (step, 3)), start)
            c = address(machine, item(code, (step, 4)), start)
            execute(machine, node, size, address(machine, result, start), a, b, c)


@helper
def _sum(scorer: Scorer, size: int, target: int, bound: float, exact: bool) -> None:
    """Total each unknown loss, or stop once it is above `bound`: no further row can lower it."""
    _, outputs, losses, totals, wanted = scorer.batch
    for place in range(size):
        if losses[place] == _UNKNOWN:
            totals[outputs[place]] = 0.0
    code, n_open = scorer.dag.code, -1
    for start in range(0, scorer.machine.n_rows, BLOCK):
        before, n_open = n_open, 0
        for place in range(size):
            if losses[place] == _UNKNOWN:
                wanted[outputs[place]] = totals[outputs[place]] <= bound
                n_open += wanted[outputs[place]]
        if n_open == 0:
            return
        if n_open != before:
            code = scorer.dag.code[assemble(scorer.dag, wanted) :]
        _add_block(scorer, code, start, target, exact)
        scorer.work[0] += min(BLOCK, scorer.machine.n_rows) * (len(code) + n_open * _LOSS_WORK)


@inlined
def _settle(scorer: Scorer, size: int, floor: float) -> None:
    """Take each total above `floor` as its program's loss, and remember it."""
    keys, outputs, losses, totals, wanted = scorer.batch
    for place in range(size):
        total = totals[outputs[place]]
        if losses[place] == _UNKNOWN and not -np.inf < total <= floor:
            losses[place], wanted[outputs[place]] = total if total > -np.inf else np.inf, False
            position = keys[place] & np.uint64(_MEMO_SIZE - 1)
            scorer.memo_keys[position], scorer.memo_losses[position] = keys[place], losses[place]


@inlined
def _score_all(scorer: Scorer, size: int, target: int, bound: float, exact: bool) -> None:
    _sum(scorer, size, target, bound, exact)
    _settle(scorer, size, -np.inf)
    scorer.dag.used[0] = 0


@inlined
def score_batch(scorer: Scorer, size: int, target: int, bound: float) -> None:
    """Find the first `size` losses for class `target`; infinite where an output is not finite.

    A loss above `bound` may come out as another value above it, which is quicker to find. That
    value is remembered, so the bound must never rise from one call to the next.
    """
    bound = np.inf if scorer.exact else bound
    if bound < np.inf:
        _sum(scorer, size, target, bound + estimate_error(bound), False)
        _settle(scorer, size, bound + estimate_error(bound))
    _score_all(scorer, size, target, bound, True)


@helper
def score_trees(
    scorer: Scorer,
    trees: Individuals,
    members: np.ndarray,
    target: int,
    context: np.uint64,
    exact: bool,
) -> None:
    """Write the members' losses, or estimates of them.

    `context` must differ whenever the target or the offset does.
    """
    dag, batch, first = scorer.dag, scorer.batch, 0
    context = context if exact else ~context
    for i, member in enumerate(members):
        tree, size = trees.nodes[member, : trees.lengths[member]], i + 1 - first
        trees.keys[member] = hash_tree(tree)
        if stage(scorer, size - 1, combine(trees.keys[member], context)):
            batch.outputs[size - 1] = add_output(dag, add_tree(dag, tree))
        last = i + 1 == len(members)
        if last or max(dag.used[0] + trees.lengths[members[i + 1]], size) >= len(dag.nodes):
            _score_all(scorer, size, target, np.inf, exact)
            for place in range(size):
                trees.losses[members[first + place]] = batch.losses[place]
            first += size
