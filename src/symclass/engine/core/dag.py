"""Many programs as one graph, in which a subexpression that they share stands once.

A value is a feature's column, or `n_features` plus a row of `nodes`. A row holds a tree's node and
three values, its arguments, which always come before it. An OUTPUT row marks a value as a
program's result, so equal programs share that row too.
"""

from typing import NamedTuple

import numpy as np

from symclass.engine.core import opcodes as op
from symclass.engine.core.evaluator import arguments
from symclass.engine.core.jit import inlined
from symclass.engine.core.program import arity, operation, payload
from symclass.engine.core.rng import GOLDEN
from symclass.engine.core.vectors import item

OUTPUT = op.FEATURE  # free for this, as features are values and have no rows
_UNUSED = -1


class Dag(NamedTuple):
    nodes: np.ndarray  # (capacity, 4)
    used: np.ndarray  # (1,) rows in use; 0 empties the graph
    # Rows, each at the position that its hash gives. A lost entry only leaves work unshared.
    table: np.ndarray
    slots: np.ndarray  # (n_features + capacity,) where the machine holds each value
    spare: np.ndarray  # (capacity,) scratch: a stack of values, or of free registers
    code: np.ndarray  # (capacity, 5) a node, and the slots of its result and its arguments
    n_features: int


def new_dag(n_features: int, capacity: int) -> Dag:
    nodes, code, used, table, spare = (
        np.zeros(shape, dtype=np.int64)
        for shape in ((capacity, 4), (capacity, 5), 1, 2 * capacity, capacity)
    )
    return Dag(nodes, used, table, np.arange(n_features + capacity), spare, code, n_features)


@inlined
def add_node(dag: Dag, node: int, a: int, b: int, c: int) -> int:
    """The value of a node on three arguments. One that it does not read must repeat `a`."""
    nodes, new = dag.nodes, np.uint64(dag.used[0])
    digest = np.uint64(node + (a << 8) + (b << 27) + (c << 46)) * GOLDEN
    position = (digest >> np.uint64(32)) * np.uint64(len(dag.table)) >> np.uint64(32)
    old = np.uint64(dag.table[position])
    # Written down in any case, which is quicker than a branch that the CPU cannot foresee.
    nodes[new, 0], nodes[new, 1], nodes[new, 2], nodes[new, 3] = node, a, b, c
    same = (nodes[old, 0] == node) & (nodes[old, 1] == a) & (nodes[old, 2] == b)
    same &= (nodes[old, 3] == c) & (old < new)
    dag.table[position] = row = old if same else new
    dag.used[0] += not same
    return dag.n_features + int(np.int64(row))


@inlined
def add_output(dag: Dag, value: int) -> int:
    """The row that marks `value` as a result."""
    return add_node(dag, OUTPUT, value, value, value) - dag.n_features


@inlined
def add_tree(dag: Dag, tree: np.ndarray) -> int:
    """The value of a tree, which takes at most a row for each node."""
    stack, depth = dag.spare, 0
    for node in tree:
        depth -= arity(node)
        if operation(node) == op.FEATURE:
            stack[depth] = payload(node)
        else:
            a, b, c = arguments(stack, depth, node) if arity(node) else (0, 0, 0)
            stack[depth] = add_node(dag, node, a, b, c)
        depth += 1
    return stack[0]


@inlined
def assemble(dag: Dag, wanted: np.ndarray) -> int:
    """Write what the `wanted` OUTPUT rows need to the end of `code`, and return where it starts.

    An OUTPUT's result is its own row. Going backward, a value takes a register at its last use and
    gives it back where it is made. The register freed last is taken first: it is in the cache.
    """
    nodes, code, slots, free = dag.nodes, dag.code, dag.slots, dag.spare
    count, first = dag.used[0], dag.n_features
    for value in range(first, first + count):
        slots[value] = _UNUSED
    step, n_free, fresh = len(code), 0, first
    for row in range(count - 1, -1, -1):
        result = slots[first + row]
        if result != _UNUSED:
            free[n_free] = result
            n_free += 1
        elif nodes[row, 0] == OUTPUT and wanted[row]:
            result = row
        else:
            continue
        step -= 1
        code[step, 0], code[step, 1] = nodes[row, 0], result
        for k in range(1, 4):
            read = np.uint64(nodes[row, k])
            last_use = slots[read] == _UNUSED
            taken = item(free, max(n_free - 1, 0)) if n_free else fresh
            code[step, k + 1] = slots[read] = taken if last_use else slots[read]
            n_free, fresh = max(n_free - last_use, 0), fresh + (last_use & (n_free == 0))
    return step
