"""Growing random trees, and replacing subtrees. No operator makes a tree over the size limit."""

from typing import NamedTuple

import numpy as np

from symclass.engine.core.jit import inlined, pasted
from symclass.engine.core.program import arity, constant_node, feature_node, subtree, subtree_start
from symclass.engine.core.rng import randint, uniform
from symclass.engine.core.vectors import WIDTH, copy_lanes


class Primitives(NamedTuple):
    """What trees are made of, and the scratch space in which they are grown."""

    functions: np.ndarray  # the nodes of the function set
    columns: np.ndarray  # from which a leaf is drawn; a column that stands twice is twice as likely
    has_constants: bool  # If so, a constant is as likely as any one entry of `columns`.
    low: float  # the range of the constants
    high: float
    grown: np.ndarray  # (max_nodes,) A new tree is written to the end of this array.
    scratch: np.ndarray  # (max_nodes + 3,) a stack, or a copy of a tree


def new_primitives(
    functions: np.ndarray, n_features: int, const_range: tuple[float, float] | None, max_nodes: int
) -> Primitives:
    """Return the primitives of trees with up to `max_nodes` nodes."""
    low, high = map(float, const_range or (0, 0))
    grown, scratch = np.zeros(max_nodes, dtype=np.int64), np.zeros(max_nodes + 3, dtype=np.int64)
    columns = np.arange(n_features, dtype=np.int64)
    return Primitives(functions, columns, const_range is not None, low, high, grown, scratch)


@inlined
def random_function(rng: np.ndarray, primitives: Primitives) -> int:
    """Draw a node from the function set."""
    return primitives.functions[randint(rng, len(primitives.functions))]


@inlined
def random_leaf(rng: np.ndarray, primitives: Primitives) -> int:
    """Draw a feature or a constant."""
    drawn = randint(rng, len(primitives.columns) + primitives.has_constants)
    if drawn < len(primitives.columns):
        return feature_node(primitives.columns[drawn])
    return constant_node(primitives.low + (primitives.high - primitives.low) * uniform(rng))


@inlined
def grow(
    rng: np.ndarray,
    primitives: Primitives,
    min_depth: int,
    max_depth: int,
    p_function: float,
    max_nodes: int,
) -> int:
    """Grow a random tree into `primitives.grown[start:max_nodes]`, and return `start`.

    The root has depth 0. A node above `min_depth` is a function, a node at `max_depth` is a leaf,
    and a node between them is a function with probability `p_function`. A function whose arguments
    would not fit into `max_nodes` becomes a leaf.
    """
    tree = primitives.grown
    depths = primitives.scratch  # A stack, with the depth of each subtree that is still to grow.
    start = max_nodes
    depths[0] = 0
    n_open = 1
    while n_open > 0:
        start -= 1
        n_open -= 1
        depth = depths[n_open]
        is_function = depth < min_depth or (depth < max_depth and uniform(rng) < p_function)
        node = random_function(rng, primitives)
        if not is_function or n_open + arity(node) > start:
            node = random_leaf(rng, primitives)
        tree[start] = node
        # Writing three depths for any arity is faster than a loop. The scratch has room for it.
        depths[n_open] = depths[n_open + 1] = depths[n_open + 2] = depth + 1
        n_open += arity(node)
    return start


@inlined
def copy(tree: np.ndarray, out: np.ndarray) -> int:
    """Write `tree` to the front of `out`, and return its length."""
    # Trees are short, so the end of an ordinary loop would be mispredicted nearly every time.
    copy_lanes(tree, out, 0)
    for start in range(WIDTH, len(tree), WIDTH):
        copy_lanes(tree, out, start)
    return len(tree)


@inlined
def concatenate(first: np.ndarray, second: np.ndarray, third: np.ndarray, out: np.ndarray) -> int:
    """Write three runs of nodes end to end to the front of `out`, and return their length."""
    length = copy(first, out)
    length += copy(second, out[length:])
    return length + copy(third, out[length:])


@inlined
def graft(tree: np.ndarray, root: int, branch: np.ndarray, child: np.ndarray) -> int:
    """Write `tree` to `child`, with `branch` in place of the subtree at `root`.

    If the result would not fit, the child is a copy of `tree`. Returns the child's length.
    """
    start = subtree_start(tree, root)
    if len(tree) - (root + 1 - start) + len(branch) > len(child):
        return copy(tree, child)
    return concatenate(tree[:start], branch, tree[root + 1 :], child)


@inlined
def random_position(rng: np.ndarray, tree: np.ndarray, leaf_odds: float) -> int:
    """Draw the position of a node. A leaf is `leaf_odds` times as likely as a function."""
    while True:
        root = randint(rng, len(tree))
        if leaf_odds >= 1 or arity(tree[root]) > 0 or len(tree) == 1 or uniform(rng) < leaf_odds:
            return root


@inlined
def crossover(
    rng: np.ndarray, tree: np.ndarray, donor: np.ndarray, leaf_odds: float, child: np.ndarray
) -> int:
    """Subtree crossover: write the child to `child`, and return its length."""
    root = random_position(rng, tree, leaf_odds)
    donor_root = random_position(rng, donor, leaf_odds)
    return graft(tree, root, subtree(donor, donor_root), child)


@pasted
def set_aside(primitives: Primitives, tree: np.ndarray) -> np.ndarray:
    """Return a copy of a tree in scratch space, so that a mutation can overwrite the original."""
    return primitives.scratch[: copy(tree, primitives.scratch)]
