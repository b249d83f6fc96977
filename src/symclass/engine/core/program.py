"""Trees.

A tree is a flat int64 array in postfix order, so a subtree is a slice that ends at its root. A
node's low 8 bits are its operation. The rest hold a feature's column, a constant's float32 bits,
or where a call's code begins.
"""

from collections.abc import Iterable, Iterator

import numpy as np

from symclass.engine.core.jit import bits_of, inlined
from symclass.engine.core.opcodes import ARITIES, CONSTANT, FEATURE, NAMES, Token

# Two bits for each operation, so that a kernel reads an arity without touching memory.
_PACKED_ARITIES = sum(count << 2 * code for code, count in enumerate(ARITIES))


@inlined
def operation(node: int) -> int:
    return node & 0xFF


@inlined
def payload(node: int) -> int:
    return node >> 8


@inlined
def arity(node: int) -> int:
    return _PACKED_ARITIES >> 2 * operation(node) & 3


@inlined
def feature_node(column: int) -> int:
    return column << 8 | FEATURE


@inlined
def constant_node(value: float) -> int:
    return bits_of(np.float32(value)) << 8 | CONSTANT


@inlined
def subtree_start(tree: np.ndarray, root: int) -> int:
    """Where the subtree that ends at `root` begins."""
    missing = arity(tree[root])
    while missing > 0:
        root -= 1
        missing += arity(tree[root]) - 1
    return root


def operations(names: Iterable[str]) -> np.ndarray:
    """The codes of the named operations."""
    return np.array([NAMES.index(name) for name in names], dtype=np.int64)


def tokens(tree: np.ndarray) -> Iterator[Token]:
    """Read a tree out, in postfix order."""
    for node in tree.tolist():
        code, rest = node & 0xFF, node >> 8
        yield NAMES[code], float(np.int32(rest).view(np.float32)) if code == CONSTANT else rest
