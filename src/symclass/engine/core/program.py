"""How the engine stores a tree.

A tree is a flat int64 array in postfix order, so a subtree is a slice that ends at its root. The
low 8 bits of a node are the code of its operation. The other bits are its payload: the column of a
feature, the float32 bits of a constant, or the row at which the code of a user's function starts.

Several trees may stand end to end in one array. Such an array is also a stack program, which
leaves one value for each tree.
"""

from collections.abc import Iterable

import numpy as np

from symclass.engine.core.jit import float_to_bits, inlined, pasted
from symclass.engine.core.opcodes import ARITIES, CONSTANT, FEATURE, NAMES, Token
from symclass.engine.core.rng import GOLDEN, combine, mix
from symclass.engine.core.vectors import item

# Two bits for each operation, so that a kernel finds an arity without reading memory.
_PACKED_ARITIES = sum(count << 2 * code for code, count in enumerate(ARITIES))


@inlined
def operation(node: int) -> int:
    """Return the code of a node's operation."""
    return node & 0xFF


@inlined
def payload(node: int) -> int:
    """Return the bits of a node that are not its operation."""
    return node >> 8


@inlined
def arity(node: int) -> int:
    """Return how many arguments a node takes."""
    return _PACKED_ARITIES >> 2 * operation(node) & 3


@inlined
def feature_node(column: int) -> int:
    """Return the leaf that reads a column."""
    return column << 8 | FEATURE


@inlined
def constant_node(value: float) -> int:
    """Return the leaf that holds a constant, rounded to float32."""
    return float_to_bits(np.float32(value)) << 8 | CONSTANT


@inlined
def subtree_start(tree: np.ndarray, root: int) -> int:
    """Return the position at which the subtree that ends at `root` begins."""
    n_missing = arity(item(tree, root))
    while n_missing > 0:
        root -= 1
        n_missing += arity(item(tree, root)) - 1
    return root


@pasted
def subtree(tree: np.ndarray, root: int) -> np.ndarray:
    """Return the subtree that ends at `root`, as a view."""
    return tree[subtree_start(tree, root) : root + 1]


@inlined
def hash_tree(tree: np.ndarray) -> np.uint64:
    """Return a 64-bit hash of one tree, or of several that stand end to end."""
    # The hash is a sum, so that the CPU need not finish one node before it starts the next.
    total = np.uint64(0)
    salt = combine(0, len(tree))
    for node in tree:
        salt += GOLDEN
        total += mix(salt ^ np.uint64(node))
    # Without this step, two trees that exchange a node would keep the sum of their hashes.
    return mix(total)


def operation_codes(names: Iterable[str]) -> np.ndarray:
    """Return the codes of the named operations."""
    return np.array([NAMES.index(name) for name in names], dtype=np.int64)


def split_trees(nodes: np.ndarray) -> list[np.ndarray]:
    """Return the trees that stand end to end in `nodes`."""
    stack_heights = np.cumsum(1 - np.take(ARITIES, nodes & 0xFF))
    # A tree ends where the stack is that low for the last time.
    lowest_later = np.minimum.accumulate(stack_heights[::-1])[::-1]
    return np.split(nodes, np.flatnonzero(np.diff(lowest_later)) + 1)


def token(node: int) -> Token:
    """Return the name of a node's operation, and its column, constant or row of code."""
    code, rest = node & 0xFF, node >> 8
    return NAMES[code], float(np.int32(rest).view(np.float32)) if code == CONSTANT else rest


def tokens(tree: np.ndarray) -> list[Token]:
    """Return the `token` of each node of a tree, in postfix order."""
    return list(map(token, tree.tolist()))
