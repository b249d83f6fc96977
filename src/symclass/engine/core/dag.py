"""A batch of programs as one directed acyclic graph, in which a shared subexpression stands once.

A value is the number of a feature's column, or `n_features` plus the number of a row of `nodes`. A
row holds a tree's node and three values, its arguments, which always come before it. An argument
that the node does not read is 0. An OUTPUT row marks a value as the result of a program, and its
payload is the program's place in the batch.
"""

from typing import Any, NamedTuple

import numpy as np

from symclass.engine.core import opcodes as op
from symclass.engine.core.jit import inlined
from symclass.engine.core.program import arity, operation, payload
from symclass.engine.core.rng import FIRST_FACTOR, GOLDEN, SECOND_FACTOR, mix
from symclass.engine.core.vectors import choose, item

OUTPUT = op.FEATURE  # This code is free here, because features are values and have no rows.
_NO_SLOT = -1
_TABLE_BITS = 11


class Dag(NamedTuple):
    """The graph, and the code that `assemble` makes of it."""

    nodes: np.ndarray  # (capacity, 4)
    n_used: np.ndarray  # (1,) rows in use
    # A hash table of the rows. An entry that is overwritten only leaves some work unshared.
    keys: np.ndarray  # a row's hash, combined with the salt
    rows: np.ndarray
    salt: np.ndarray  # (1,) It changes when the graph is cleared, which voids all the entries.
    slots: np.ndarray  # (n_features + capacity,) where the machine holds each value
    stack: np.ndarray  # (capacity + 1, 2) scratch: values and their hashes
    free: np.ndarray  # (capacity + 1,) scratch: a stack of the free registers
    code: np.ndarray  # (capacity, 5) a node, and the slots of its result and its arguments
    n_features: int


def new_dag(n_features: int, capacity: int) -> Dag:
    """Return an empty graph with room for `capacity` rows."""
    return Dag(
        nodes=np.empty((capacity, 4), dtype=np.int64),
        n_used=np.zeros(1, dtype=np.int64),
        keys=np.zeros(1 << _TABLE_BITS, dtype=np.uint64),
        rows=np.zeros(1 << _TABLE_BITS, dtype=np.int32),
        # A node whose hash equalled the salt would match an empty entry. GOLDEN is such a hash.
        salt=np.full(1, FIRST_FACTOR),
        slots=np.arange(n_features + capacity),
        stack=np.zeros((capacity + 1, 2), dtype=np.int64),
        free=np.zeros(capacity + 1, dtype=np.int64),
        code=np.empty((capacity, 5), dtype=np.int64),
        n_features=n_features,
    )


@inlined
def clear(dag: Dag) -> None:
    """Empty the graph."""
    dag.n_used[0] = 0
    dag.salt[0] = mix(dag.salt[0] + GOLDEN)


@inlined
def _hash_node(node: Any, a: int, b: int) -> np.uint64:
    """Return a 64-bit hash of a node and two numbers that identify its arguments."""
    bits = np.uint64(node) + np.uint64(a) * FIRST_FACTOR + np.uint64(b) * SECOND_FACTOR
    return (bits ^ (bits >> np.uint64(32))) * GOLDEN


@inlined
def _find_row(dag: Dag, key: np.uint64, new_row: int, node: int, a: int, b: int, c: int) -> int:
    """Return the row with this hash. If there is none, that is `new_row`, which is filled in."""
    # The new row is written in any case. That is faster than a branch that cannot be predicted.
    row = np.uint64(new_row)
    dag.nodes[row, 0], dag.nodes[row, 1], dag.nodes[row, 2], dag.nodes[row, 3] = node, a, b, c
    entry = key >> np.uint64(64 - _TABLE_BITS)
    key ^= dag.salt[0]
    dag.rows[entry] = row_found = choose(dag.keys[entry] == key, dag.rows[entry], new_row)
    dag.keys[entry] = key
    return row_found


@inlined
def add_node(dag: Dag, node: int, a: int, b: int, c: int) -> int:
    """Add a node whose arguments are the values a, b and c. Return its value."""
    row = _find_row(dag, _hash_node(node, a, b + (c << 32)), dag.n_used[0], node, a, b, c)
    dag.n_used[0] += row == dag.n_used[0]
    return dag.n_features + row


@inlined
def add_output(dag: Dag, value: int, place: int) -> int:
    """Mark a value as the result of the program at `place`.

    Returns the place whose loss is to be read: this one, or that of an equal, earlier program.
    """
    key = _hash_node(OUTPUT, 0, value + 1)
    row = _find_row(dag, key, dag.n_used[0], place << 8 | OUTPUT, value, 0, 0)
    dag.n_used[0] += row == dag.n_used[0]
    return payload(dag.nodes[row, 0])


@inlined
def add_tree(dag: Dag, tree: np.ndarray) -> int:
    """Add a tree, which takes at most one row for each node. Return its value."""
    # This is the hottest loop on small tables, so it avoids branches that cannot be predicted. A
    # node's hash comes from its arguments' hashes and not from their values, so it need not wait
    # for their look-ups. At the bottom of the stack are zeros, for arguments that are not read.
    stack, height, n_used = dag.stack, 1, dag.n_used[0]
    for node in tree:
        count = arity(node)
        height -= count
        i, j = choose(count > 0, height, 0), choose(count > 1, height + 1, 0)
        a, b, c = item(stack, (i, 0)), item(stack, (j, 0)), 0
        key = _hash_node(node, item(stack, (i, 1)), item(stack, (j, 1)))
        if count == 3:
            c = item(stack, (height + 2, 0))
            key = _hash_node(key, item(stack, (height + 2, 1)), 0)
        row = _find_row(dag, key, n_used, node, a, b, c)
        is_feature = operation(node) == op.FEATURE
        n_used += (row == n_used) & ~is_feature
        top = stack[np.uint64(height)]
        top[0], top[1] = choose(is_feature, payload(node), dag.n_features + row), key
        height += 1
    dag.n_used[0] = n_used
    return stack[1, 0]


@inlined
def assemble(dag: Dag, wanted: np.ndarray) -> int:
    """Write the code for the programs at the `wanted` places. Return its first step.

    The code stands at the end of `dag.code`, because it is written backward. Going backward, a
    value takes a register at its last use, and frees it at the step that computes it. The register
    that was freed last is taken first, since it is still in the CPU's cache.
    """
    nodes, code, slots, free = dag.nodes, dag.code, dag.slots, dag.free
    n_rows, first_value = dag.n_used[0], dag.n_features
    for value in range(first_value, first_value + n_rows):
        slots[np.uint64(value)] = _NO_SLOT
    step, n_free, next_register = len(code), 0, first_value
    for position in range(n_rows - 1, -1, -1):
        row = np.uint64(position)
        node, result = nodes[row, 0], slots[np.uint64(first_value + position)]
        is_output = operation(node) == OUTPUT
        if not (
            (result != _NO_SLOT)
            | wanted[np.uint64(choose(is_output, payload(node), len(wanted) - 1))]
        ):
            continue
        free[np.uint64(n_free + 1)] = result
        n_free += ~is_output
        step -= 1
        instruction = code[np.uint64(step)]
        instruction[0], instruction[1], instruction[4] = node, result, 0
        for k in range(1, 4):
            if k == 3 and nodes[row, 3] == 0:
                break
            argument = np.uint64(nodes[row, k])
            is_last_use = slots[argument] == _NO_SLOT
            register = choose(n_free > 0, free[np.uint64(n_free)], next_register)
            instruction[k + 1] = slots[argument] = choose(is_last_use, register, slots[argument])
            next_register += is_last_use & (n_free == 0)
            n_free -= is_last_use & (n_free > 0)
    return step
