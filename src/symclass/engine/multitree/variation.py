"""Random multi-tree individuals, and their children.

An individual is its postfix trees end to end, in one array. Replacing a subtree therefore works
just as it does in a single tree. A child that would break a limit is a copy of its parent.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from symclass.engine.core import opcodes as op
from symclass.engine.core.jit import helper, kernel, pasted
from symclass.engine.core.program import arity, operation, payload, subtree, subtree_start
from symclass.engine.core.rng import combine, randint, uniform
from symclass.engine.gp.variation import Primitives, copy, graft, grow, random_leaf, set_aside

(
    CROSSOVER,  # Replace a subtree of any tree by a subtree of any of the donor's trees.
    ALIGNED_CROSSOVER,  # The same, between the two parents' trees at one position.
    TREE_CROSSOVER,  # Replace a whole tree by any of the donor's.
    MUTATION,  # Replace a subtree by a random one.
    ADDITION,  # Add a random tree.
    DELETION,  # Remove a tree.
    COPY,
) = range(7)
CROSSOVERS = (CROSSOVER, ALIGNED_CROSSOVER, TREE_CROSSOVER)

# The type of a value, such as its unit, is a positive number. These two mean something else.
ANY_TYPE, ILL_TYPED = 0, -1

# The papers count levels from 1, so these are their depths of 6 and 17.
INITIAL_DEPTH, MAX_DEPTH = 5, 16
_MAX_INITIAL_TREES = 33  # in an individual that is drawn by its length
_MAX_REDRAWS = 20  # of an ill-typed child


class Shape(NamedTuple):
    """What a method's individuals are like."""

    n_trees: int  # At the start. With 0, a length is drawn first and then a number of trees.
    max_trees: int
    min_depth: int = 1  # The initial trees' depths are ramped from this to INITIAL_DEPTH.
    p_full: float = 0.5  # The probability that initial trees are full, and not grown.
    min_nodes: int = 1
    max_depth: int = MAX_DEPTH


class Variation(NamedTuple):
    """Everything that is needed to make an individual or a child."""

    primitives: Primitives
    shape: Shape
    cumulative_rates: np.ndarray  # by operator; the last is 1
    column_types: np.ndarray  # empty if the columns have no types


def new_variation(
    primitives: Primitives, shape: Shape, rates: Mapping[int, float], column_types: np.ndarray
) -> Variation:
    """Return a method's variation. The operators' `rates` count relative to their sum."""
    totals = np.cumsum([rates.get(operator, 0.0) for operator in range(COPY + 1)])
    return Variation(primitives, shape, totals / totals[-1], column_types)


@helper
def count_trees(individual: np.ndarray) -> int:
    """Return how many trees an individual has."""
    count = len(individual)
    for node in individual:
        count -= arity(node)
    return count


@helper
def find_root(individual: np.ndarray, n_later_trees: int) -> int:
    """Return the position of the root of the tree that has so many trees after it."""
    root = len(individual) - 1
    for _ in range(n_later_trees):
        root = subtree_start(individual, root) - 1
    return root


@helper
def _depth(individual: np.ndarray, stack: np.ndarray) -> int:
    """Return the depth of the deepest tree. A single leaf has depth 0."""
    height = deepest = 0
    for node in individual:
        depth = 0
        for _ in range(arity(node)):
            height -= 1
            depth = max(depth, stack[height] + 1)
        stack[height] = depth
        height += 1
        deepest = max(deepest, depth)
    return deepest


@kernel
def infer_type(individual: np.ndarray, column_types: np.ndarray, stack: np.ndarray) -> int:
    """Return the type of the last tree, or ILL_TYPED if any tree is ill-typed.

    Sums, differences, minima, maxima and the branches of a condition need arguments of one type,
    and a constant fits any type. A product, quotient, root or logarithm has a new type.
    """
    height = 0
    for node in individual:
        code, count = operation(node), arity(node)
        height -= count
        # The types of the last two arguments.
        a = stack[height + count - 2] if count > 1 else ANY_TYPE
        b = stack[height + count - 1] if count > 0 else ANY_TYPE
        result = max(a, b)
        if code == op.FEATURE:
            result = column_types[payload(node)]
        elif code in (op.MUL, op.DIV, op.SMOOTH_DIV, op.SQRT, op.LOG):
            if code == op.MUL:  # The order does not matter, and a constant factor keeps the type.
                a, b = max(a, b), min(a, b)
            if b != ANY_TYPE:
                result = np.int64(combine(combine(code, a), b) >> np.uint64(1))
        elif min(a, b) != ANY_TYPE and a != b:
            return ILL_TYPED
        stack[height] = result
        height += 1
    return stack[height - 1]


@pasted
def _is_well_typed(variation: Variation, individual: np.ndarray) -> bool:
    types, stack = variation.column_types, variation.primitives.scratch
    return len(types) == 0 or infer_type(individual, types, stack) != ILL_TYPED


@pasted
def draw_operator(rng: np.ndarray, variation: Variation) -> int:
    """Draw one of the operators by its rate."""
    draw, operator = uniform(rng), 0
    while draw >= variation.cumulative_rates[operator]:
        operator += 1
    return operator


@pasted
def _random_tree(
    rng: np.ndarray, primitives: Primitives, min_depth: int, max_depth: int, max_nodes: int
) -> np.ndarray:
    """Koza's grow method: between the two depths, all functions and leaves are equally likely."""
    n_functions = len(primitives.functions)
    p_function = n_functions / (n_functions + len(primitives.columns) + primitives.has_constants)
    start = grow(rng, primitives, min_depth, max_depth, p_function, max_nodes)
    return primitives.grown[start:max_nodes]


@pasted
def _draw_ramped(rng: np.ndarray, variation: Variation, child: np.ndarray) -> int:
    """Draw trees that share a depth and a method, as the branches of one root would.

    So a grown tree may be a single leaf. Each tree may have an equal part of the nodes.
    """
    shape = variation.shape
    max_nodes = len(child) // shape.n_trees
    is_full = uniform(rng) < shape.p_full
    shared_depth = shape.min_depth + randint(rng, INITIAL_DEPTH - shape.min_depth + 1)
    while (2 << shared_depth) - 1 > max_nodes:  # the size of a full binary tree
        shared_depth -= 1
    length = 0
    for _ in range(shape.n_trees):
        depth = shared_depth
        while True:
            tree = _random_tree(
                rng, variation.primitives, depth if is_full else 0, depth, max_nodes
            )
            if _is_well_typed(variation, tree):
                break
            # A deep tree is seldom well typed, so the depth shrinks as the tree is redrawn.
            depth -= randint(rng, 4) == 0
        length += copy(tree, child[length:])
    return length


@pasted
def _draw_by_length(rng: np.ndarray, variation: Variation, child: np.ndarray) -> int:
    """Start from single leaves, and let random leaves branch until a drawn length is reached."""
    primitives, shape = variation.primitives, variation.shape
    wanted_length = shape.min_nodes + randint(rng, len(child) - shape.min_nodes + 1)
    length = 1 + randint(rng, min(wanted_length, _MAX_INITIAL_TREES, shape.max_trees))
    for i in range(length):
        child[i] = random_leaf(rng, primitives)
    while length < wanted_length:
        position = randint(rng, length)
        if arity(child[position]) == 0:
            branch = _random_tree(rng, primitives, 1, 1, len(child))
            before = set_aside(primitives, child[:length])
            length = graft(before, position, branch, child)
            if length == len(before):  # The branch did not fit.
                break
    return length


@helper
def random_individual(rng: np.ndarray, variation: Variation, child: np.ndarray) -> int:
    """Write a new individual to `child`, and return its length."""
    if variation.shape.n_trees == 0:
        return _draw_by_length(rng, variation, child)
    return _draw_ramped(rng, variation, child)


@pasted
def _apply(
    rng: np.ndarray,
    variation: Variation,
    operator: int,
    parent: np.ndarray,
    donor: np.ndarray,
    child: np.ndarray,
) -> int:
    """Apply an operator once, without checking the child's depth or types."""
    n_trees = count_trees(parent)
    position = randint(rng, n_trees)
    root = find_root(parent, position)
    if operator == CROSSOVER:
        root = randint(rng, len(parent))
        branch = subtree(donor, randint(rng, len(donor)))
    elif operator == TREE_CROSSOVER:
        branch = subtree(donor, find_root(donor, randint(rng, count_trees(donor))))
    elif operator == ALIGNED_CROSSOVER:
        root -= randint(rng, len(subtree(parent, root)))
        tree = subtree(donor, find_root(donor, position))
        branch = subtree(tree, len(tree) - 1 - randint(rng, len(tree)))
    elif operator == DELETION and n_trees > 1:
        branch = parent[:0]
    else:
        branch = _random_tree(rng, variation.primitives, 0, INITIAL_DEPTH, len(child))
        root = randint(rng, len(parent))
    if operator != ADDITION:
        return graft(parent, root, branch, child)
    length = copy(parent, child)
    if n_trees < variation.shape.max_trees and length + len(branch) <= len(child):
        length += copy(branch, child[length:])
    return length


@helper
def vary(
    rng: np.ndarray,
    variation: Variation,
    operator: int,
    parent: np.ndarray,
    donor: np.ndarray,
    child: np.ndarray,
) -> int:
    """Write a child to `child`, and return its length. Deleting the only tree mutates it."""
    shape = variation.shape
    for _ in range(0 if operator == COPY else _MAX_REDRAWS):
        length = _apply(rng, variation, operator, parent, donor, child)
        if _is_well_typed(variation, child[:length]):
            depth = _depth(child[:length], variation.primitives.scratch)
            if length >= shape.min_nodes and depth <= shape.max_depth:
                return length
            break
    return copy(parent, child)
