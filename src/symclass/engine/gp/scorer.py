"""Scoring programs a batch at a time, without computing anything twice.

A search stages programs at the places 0, 1, ... of the batch, calls `score_batch`, and reads
`batch.losses`. The whole batch is one graph, which runs on one block of rows at a time. So the
table is read from memory once, and what the programs share is computed once.

Several threads can take blocks from one queue. Each block's losses are stored separately and added
up in the order of the blocks, so the result has the same bits for any number of threads.
"""

import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from symclass.engine.core import dag as graph
from symclass.engine.core.evaluator import (
    BLOCK,
    NO_CALLS,
    Machine,
    address,
    aligned,
    execute,
    new_machine,
    thread_machine,
)
from symclass.engine.core.jit import atomic, helper, inlined, kernel, pasted
from symclass.engine.core.program import hash_tree, operation, payload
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

_UNKNOWN = -np.inf  # the loss of a program that is staged and not yet scored
_MEMO_SIZE = 1 << 14
_GRAPH_ROWS = 2048  # enough for a usual generation of 200 trees
_BATCH_CELLS = 1 << 25  # The most trees times rows in a batch, which Ctrl-C cannot interrupt.

# Work is counted in operations on one row, in order to bound how long a kernel runs.
_LOSS_WORK = 10
_BREEDING_WORK = 2000

_MIN_BLOCKS_PER_THREAD = 2
# Waking a thread takes about as long as many batches do. So an idle thread polls the queue, for
# about a millisecond, before it sleeps for a moment.
_IDLE_POLLS, _IDLE_SECONDS = 200_000, 0.0002


class Batch(NamedTuple):
    """The programs that are being scored. Each array has an entry for each place."""

    keys: np.ndarray  # hashes of the programs and of what they are scored against
    sources: np.ndarray  # the place whose total is this program's: its own, or an equal program's
    losses: np.ndarray
    totals: np.ndarray  # the loss on the rows so far
    wanted: np.ndarray  # Whether the total is still being summed. A last, extra entry is False.


class BlockQueue(NamedTuple):
    """The blocks of rows on which the batch's code is to run."""

    task: np.ndarray  # (3,) the code's first step, the class, and whether losses must be exact
    n_unclaimed: np.ndarray  # (1,) blocks that no thread has taken; it may fall below 0
    n_unfinished: np.ndarray  # (1,)
    losses: np.ndarray  # (n_blocks, n_places) what each block adds to each loss
    n_threads: int


class Scorer(NamedTuple):
    """The rows, the loss, and all the state of scoring."""

    machine: Machine
    dag: graph.Dag
    loss: Loss
    batch: Batch
    queue: BlockQueue
    # A hash table of the losses already computed. Losing an entry changes no result.
    memo_keys: np.ndarray
    memo_losses: np.ndarray
    work: np.ndarray  # (1,) done so far
    exact: bool  # whether every loss must be exact, and not only their order


def new_scorer(
    X: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    n_nodes: int,
    ceiling: float,
    calls: np.ndarray = NO_CALLS,
    function: int = 0,
    exact: bool = False,
    n_threads: int = 1,
) -> Scorer:
    """Return a scorer on the rows X with the encoded labels y, whose batches can hold `n_nodes`.

    `ceiling` is the highest log loss of one row. `calls` is the code of the user's functions, and
    `function` the node that calls a loss among them. Unless `exact` is set, losses may
    be estimates within a known error. Extra threads run only inside the context manager `threads`.
    """
    capacity, n_blocks = max(n_nodes + 1, _GRAPH_ROWS), -(-len(X) // BLOCK)
    n_threads = max(min(n_threads, n_blocks // _MIN_BLOCKS_PER_THREAD), 1)
    machine = new_machine(X, capacity, calls=calls, n_threads=n_threads)
    n_places = min(max(_BATCH_CELLS // machine.n_rows, 8), _GRAPH_ROWS)
    batch = Batch(
        keys=np.zeros(n_places, dtype=np.uint64),
        sources=np.zeros(n_places, dtype=np.int64),
        losses=np.zeros(n_places),
        totals=np.zeros(n_places),
        wanted=np.zeros(n_places + 1, dtype=np.bool_),
    )
    # Each counter has a cache line to itself, because threads poll it.
    task, n_unclaimed, n_unfinished = (aligned(count, np.int64) for count in (3, 1, 1))
    block_losses = np.zeros((n_blocks, n_places), dtype=np.float32)
    return Scorer(
        machine,
        graph.new_dag(machine.n_features, capacity),
        new_loss(y, weights, machine.n_rows, ceiling, function),
        batch,
        BlockQueue(task, n_unclaimed, n_unfinished, block_losses, n_threads),
        memo_keys=np.zeros(_MEMO_SIZE, dtype=np.uint64),
        memo_losses=np.zeros(_MEMO_SIZE),
        work=np.zeros(1, dtype=np.int64),
        exact=exact or function != 0,
    )


def batch_size(scorer: Scorer) -> int:
    """Return how many trees to breed and score at a time. Results do not depend on it."""
    return len(scorer.batch.losses)


@inlined
def _score_block(
    machine: Machine, loss: Loss, all_code: np.ndarray, queue: BlockQueue, block: int
) -> None:
    """Run the queue's task on one block of rows, and write the block's losses."""
    code, target, exact = all_code[queue.task[0] :], queue.task[1], queue.task[2]
    start, losses = block * BLOCK, queue.losses[block]
    size = min(BLOCK, machine.n_rows - start)
    for step in range(len(code)):
        node = item(code, (step, 0))
        a = address(machine, item(code, (step, 2)), start)
        if operation(node) != graph.OUTPUT:
            result = address(machine, item(code, (step, 1)), start)
            b = address(machine, item(code, (step, 3)), start)
            c = address(machine, item(code, (step, 4)), start)
            execute(machine, node, size, result, a, b, c)
            continue
        output = machine.memory[a:][:size]
        if loss.function:
            losses[payload(node)] = block_custom_loss(machine, loss, output, target, start)
        elif exact:
            losses[payload(node)] = block_loss(machine, loss, output, target, start)
        else:
            losses[payload(node)] = block_estimate(loss, output, target, start)


@kernel
def work_on_queue(
    machine: Machine, loss: Loss, all_code: np.ndarray, queue: BlockQueue, max_polls: int
) -> None:
    """Take blocks from the queue and score them, until `max_polls` tries in a row find none."""
    n_polls = 0
    while n_polls < max_polls:
        n_left = atomic("add", queue.n_unclaimed, -1)
        n_polls += 1
        if n_left > 0:
            # The task cannot change now, because it is not finished without this block.
            _score_block(machine, loss, all_code, queue, len(queue.losses) - n_left)
            atomic("add", queue.n_unfinished, -1)
            n_polls = 0


@contextmanager
def threads(scorer: Scorer) -> Iterator[None]:
    """Within the block, let the scorer's other threads help the calling one."""
    machine, queue, finished = scorer.machine, scorer.queue, threading.Event()

    def work(thread: int) -> None:
        registers = thread_machine(machine, thread, queue.n_threads)
        while not finished.wait(_IDLE_SECONDS):
            work_on_queue(registers, scorer.loss, scorer.dag.code, queue, _IDLE_POLLS)

    with ThreadPoolExecutor(queue.n_threads, "symclass") as pool:
        try:
            results = pool.map(work, range(1, queue.n_threads))
            yield
        finally:
            finished.set()
    list(results)  # This raises any error of a thread.


@pasted
def stage(scorer: Scorer, place: int, key: np.uint64) -> bool:
    """Enter the program with this hash at a place of the batch. Return whether it is new.

    The caller must add a new program to the graph, and set its place's entry of `sources`.
    """
    entry = key & np.uint64(_MEMO_SIZE - 1)
    is_new = scorer.memo_keys[entry] != key
    scorer.batch.keys[place] = key
    scorer.batch.losses[place] = _UNKNOWN if is_new else scorer.memo_losses[entry]
    return bool(is_new)


@helper
def _sum_losses(scorer: Scorer, size: int, target: int, bound: float, exact: bool) -> None:
    """Sum each unknown loss over the rows, or until it exceeds `bound`. No row can lower it."""
    _, sources, losses, totals, wanted = scorer.batch
    queue, code = scorer.queue, scorer.dag.code
    queue.task[1], queue.task[2] = target, exact
    n_blocks = len(queue.losses)
    # With a bound, the totals are checked after each block. Without one, threads share the blocks.
    n_at_a_time = 1 if bound < np.inf else n_blocks
    for place in range(size):
        totals[place] = 0.0
    n_wanted = -1
    for first_block in range(0, n_blocks, n_at_a_time):
        n_wanted_before, n_wanted = n_wanted, 0
        for place in range(size):
            is_computed = (losses[place] == _UNKNOWN) & (sources[place] == place)
            wanted[place] = is_computed & (totals[place] <= bound)
            n_wanted += wanted[place]
        if n_wanted == 0:
            return
        if n_wanted != n_wanted_before:
            queue.task[0] = graph.assemble(scorer.dag, wanted)
        if n_at_a_time == 1:
            _score_block(scorer.machine, scorer.loss, code, queue, first_block)
        else:
            atomic("xchg", queue.n_unfinished, n_blocks)
            atomic("xchg", queue.n_unclaimed, n_blocks)
            work_on_queue(scorer.machine, scorer.loss, code, queue, 1)
            while atomic("add", queue.n_unfinished, 0) > 0:
                pass  # Another thread is still on its last block.
        for block in range(first_block, first_block + n_at_a_time):
            for place in range(size):
                totals[place] += queue.losses[block, place] if wanted[place] else 0.0
        n_rows = min(n_at_a_time * BLOCK, scorer.machine.n_rows)
        scorer.work[0] += n_rows * (len(code) - queue.task[0] + n_wanted * _LOSS_WORK)


@pasted
def _finish_losses(scorer: Scorer, size: int, floor: float) -> None:
    """Take each total that is above `floor` as its program's loss, and remember it."""
    keys, sources, losses, totals, _ = scorer.batch
    for place in range(size):
        total = totals[sources[place]]
        loss = total if total > -np.inf else np.inf  # An overflow has made the total NaN.
        if losses[place] == _UNKNOWN and loss > floor:
            entry = keys[place] & np.uint64(_MEMO_SIZE - 1)
            scorer.memo_keys[entry] = keys[place]
            scorer.memo_losses[entry] = losses[place] = loss


@pasted
def _score_staged(scorer: Scorer, size: int, target: int, bound: float, exact: bool) -> None:
    """Compute the losses of the first `size` programs of the batch, and empty the batch's graph.

    `target` is the class that they predict. Summing a loss stops once it exceeds `bound`. Unless
    `exact` is set, a loss may be an estimate within a known error. The floor of minus infinity
    means that every total is accepted as a loss.
    """
    _sum_losses(scorer, size, target, bound, exact)
    _finish_losses(scorer, size, -np.inf)
    graph.clear(scorer.dag)
    scorer.work[0] += size * _BREEDING_WORK


@pasted
def score_batch(scorer: Scorer, size: int, target: int, bound: float) -> None:
    """Compute the first `size` losses for the class `target`. An overflow gives an infinite loss.

    A loss above `bound` may come out as another value above it, which is faster to find. That value
    is remembered, so the bound must never rise from one call to the next.
    """
    bound = np.inf if scorer.exact else bound
    if bound < np.inf:
        _sum_losses(scorer, size, target, bound + estimate_error(bound), False)
        _finish_losses(scorer, size, bound + estimate_error(bound))
    _score_staged(scorer, size, target, bound, True)


@helper
def score_trees(
    scorer: Scorer,
    trees: Individuals,
    members: np.ndarray,
    target: int,
    context: np.uint64,
    exact: bool,
) -> None:
    """Write the hashes of the `members`, and their losses or estimates of those.

    `context` is a hash that must differ whenever the class or the offset does.
    """
    dag, batch = scorer.dag, scorer.batch
    context = context if exact else ~context
    first = 0
    for i, member in enumerate(members):
        tree, place = trees.nodes[member, : trees.lengths[member]], i - first
        trees.keys[member] = hash_tree(tree)
        key = combine(trees.keys[member], context)
        if stage(scorer, place, key):
            batch.sources[place] = graph.add_output(dag, graph.add_tree(dag, tree), place)
        is_full = i + 1 == len(members) or place + 1 == len(batch.losses)
        if is_full or dag.n_used[0] + trees.lengths[members[i + 1]] >= len(dag.nodes):
            _score_staged(scorer, place + 1, target, np.inf, exact)
            for scored in range(place + 1):
                trees.losses[members[first + scored]] = batch.losses[scored]
            first = i + 1
