"""The trees and populations that a user's operators and callback are given."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np

from symclass.engine.core.opcodes import ARITIES, CONSTANT, FEATURE
from symclass.engine.core.program import split_trees, token
from symclass.engine.gp.loop import Snapshot

Folded = TypeVar("Folded")


class PrimitiveSet(NamedTuple):
    """What the trees of one fit are made of."""

    functions: dict[str, int]  # the engine's node for each function's name
    n_features: int
    const_range: tuple[float, float] | None


@dataclass(frozen=True, repr=False)
class Tree:
    """An immutable expression tree, as a `mutation`, a `crossover` or a `selection` is given it.

    The nodes have the positions 0 to `size - 1`. Children come before their parent, so the root is
    last. Feature j is column j, standardised unless the classifier has `standardize=False`. Trees
    are equal if their nodes are, and `str(tree)` gives text such as `add(x0, mul(x2, 0.5))`.

    Do not call this class, whose `nodes` and `primitives` are in the engine's encoding. Make new
    trees from one that you were given, with `replace`, `apply`, `feature`, `constant` and `grow`.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from symclass import ClaSyCo
    >>> def shift_a_subtree(tree, rng):
    ...     position = rng.integers(tree.size)
    ...     shifted = tree.apply("add", tree.subtree(position), tree.constant(rng.normal()))
    ...     return tree.replace(position, shifted)
    >>> model = ClaSyCo(mutation=shift_a_subtree, random_state=0).fit(*load_iris(return_X_y=True))
    """

    nodes: tuple[int, ...]
    primitives: PrimitiveSet = field(compare=False)

    @property
    def size(self) -> int:
        """The number of nodes."""
        return len(self.nodes)

    @property
    def depth(self) -> int:
        """The number of edges on the longest path from the root. A single leaf has depth 0."""
        return self._fold(lambda _node, depths: max(depths, default=-1) + 1)

    @property
    def name(self) -> str:
        """The name of the root's function, or "feature" or "constant" if the tree is a leaf."""
        return self._name_of(self.nodes[-1])

    @property
    def value(self) -> float | None:
        """A feature's column or a constant's value. It is None if the root is a function."""
        return token(self.nodes[0])[1] if self.size == 1 else None

    @property
    def children(self) -> tuple["Tree", ...]:
        """The arguments of the root's function. A leaf has none."""
        children: tuple[Tree, ...] = ()
        end = self.size - 1
        while end > 0:
            children = (self.subtree(end - 1), *children)
            end -= children[0].size
        return children

    @property
    def functions(self) -> dict[str, int]:
        """The name of each function in the classifier's function set, and its arity."""
        return {name: ARITIES[node & 0xFF] for name, node in self.primitives.functions.items()}

    @property
    def n_features(self) -> int:
        """The number of columns that a leaf can read."""
        return self.primitives.n_features

    def subtree(self, position: int) -> "Tree":
        """Return the subtree whose root is at `position`."""
        return Tree(self.nodes[self._span(position)], self.primitives)

    def subtrees(self) -> list["Tree"]:
        """Return the subtree at every position. The last is the whole tree."""
        return list(map(self.subtree, range(self.size)))

    def replace(self, position: int, subtree: "Tree") -> "Tree":
        """Return this tree with `subtree` in place of the one at `position`."""
        span = self._span(position)
        branch = _nodes_of(subtree, self.primitives, "Tree.replace must be given")
        return Tree(self.nodes[: span.start] + branch + self.nodes[span.stop :], self.primitives)

    def apply(self, name: str, *arguments: "Tree") -> "Tree":
        """Return a new tree: the function `name` of the function set, applied to `arguments`."""
        if self.functions.get(name) != len(arguments):
            raise ValueError(
                f"There is no function {name!r} of {len(arguments)} arguments. The functions, with "
                f"their numbers of arguments, are {self.functions}."
            )
        branches = [
            _nodes_of(tree, self.primitives, "Tree.apply must be given") for tree in arguments
        ]
        return Tree((*sum(branches, ()), self.primitives.functions[name]), self.primitives)

    def feature(self, column: int) -> "Tree":
        """Return a new leaf that reads a column."""
        if column not in range(self.n_features):
            raise ValueError(f"A feature must be from 0 to {self.n_features - 1}. Got {column!r}.")
        return Tree((int(column) << 8 | FEATURE,), self.primitives)

    def constant(self, value: float) -> "Tree":
        """Return a new leaf that holds a number, in single precision."""
        if not math.fabs(value) < 1e38:
            raise ValueError(f"A constant must be finite, and below 1e38 in size. Got {value!r}.")
        return Tree((int(np.float32(value).view(np.int32)) << 8 | CONSTANT,), self.primitives)

    def grow(self, rng: np.random.Generator, max_depth: int, min_depth: int = 0) -> "Tree":
        """Return a new random tree, by Koza's grow method.

        Every node above `min_depth` is a function, and every node at `max_depth` is a leaf. Between
        them, all functions and all kinds of leaf are equally likely. Constants are drawn only if
        the classifier has a `const_range`.
        """
        functions, n_features, const_range = self.primitives
        n_leaves = n_features + (const_range is not None)
        # The leaves are numbered from 0, and the functions below 0.
        drawn = rng.integers(
            -len(functions) if max_depth > 0 else 0,
            0 if min(min_depth, max_depth) > 0 else n_leaves,
        )
        if drawn < 0:
            name, arity = list(self.functions.items())[drawn]
            return self.apply(
                name, *(self.grow(rng, max_depth - 1, min_depth - 1) for _ in range(arity))
            )
        if const_range and drawn == n_features:
            return self.constant(rng.uniform(*const_range))
        return self.feature(int(drawn))

    def __repr__(self) -> str:
        def text(node: int, arguments: list[str]) -> str:
            if arguments:
                return f"{self._name_of(node)}({', '.join(arguments)})"
            name, value = token(node)
            return f"x{value}" if name == "feature" else f"{value:.6g}"

        return self._fold(text)

    def _name_of(self, node: int) -> str:
        names = {function: name for name, function in self.primitives.functions.items()}
        return names.get(node) or token(node)[0]

    def _span(self, position: int) -> slice:
        """Return the slice of `nodes` that holds the subtree at `position`."""
        if not -self.size <= position < self.size:
            raise IndexError(f"A tree of {self.size} nodes has no position {position}.")
        start = stop = position % self.size + 1
        n_missing = 1
        while n_missing:
            start -= 1
            n_missing += ARITIES[self.nodes[start] & 0xFF] - 1
        return slice(start, stop)

    def _fold(self, combine: Callable[[int, list[Folded]], Folded]) -> Folded:
        """Combine each node with its children's results. Recursion would fail on a deep tree."""
        stack: list[Folded] = []
        for node in self.nodes:
            first = len(stack) - ARITIES[node & 0xFF]
            stack[first:] = [combine(node, stack[first:])]
        return stack[0]


def _nodes_of(tree: Any, primitives: PrimitiveSet, requirement: str) -> tuple[int, ...]:
    """Return a tree's nodes, after checking that the engine can run them in this fit."""
    if not isinstance(tree, Tree):
        raise TypeError(f"{requirement} a symclass.Tree. Got {tree!r:.80}.")
    if tree.primitives != primitives:
        raise ValueError(f"{requirement} a tree with the functions and the columns of this fit.")
    return tree.nodes


class Population:
    """One generation of one population, as a `selection` function or a `callback` is given it.

    The classifier makes it, from a `snapshot`, the `primitives` and the `row_positions`. It is a
    copy, so it stays valid as the run goes on. `len(population)` is the number of individuals.

    Attributes
    ----------
    losses : ndarray of shape (individuals,)
        The training losses, without the size penalty. Lower is better, and an individual that
        overflows has an infinite loss. In ClaSyCo it is the loss on the population's class against
        the rest, with the other classes' scores given by the partners. That differs from the
        team's cross-entropy by an amount that is the same for all individuals.
    sizes : ndarray of shape (individuals,)
        The numbers of nodes.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from symclass import ClaSyCo
    >>> def truncation(population, n, rng):
    ...     best_fifth = population.losses.argsort(kind="stable")[: len(population) // 5]
    ...     return rng.choice(best_fifth, n)
    >>> model = ClaSyCo(selection=truncation, random_state=0).fit(*load_iris(return_X_y=True))
    """

    def __init__(
        self, snapshot: Snapshot, primitives: PrimitiveSet, row_positions: np.ndarray
    ) -> None:
        self.losses = snapshot.losses
        self.sizes = snapshot.lengths.copy()
        self._snapshot = snapshot
        self._primitives = primitives
        self._row_positions = row_positions

    def __len__(self) -> int:
        return len(self.sizes)

    @cached_property
    def case_losses(self) -> np.ndarray:
        """Each individual's unweighted loss on each row, as an array of (individuals, rows).

        It is computed on first use. The rows are those given to `fit`, in order, without any that
        have no weight. In a background method it is 1 for a wrong class and 0 for the right one.
        """
        return self._snapshot.case_losses()[:, self._row_positions].astype(np.float64)

    @cached_property
    def trees(self) -> list[Any]:
        """Each individual's `Tree`. In a background method, each individual's tuple of trees."""
        nodes, lengths = self._snapshot[:2]
        return [self._individual(row[:length]) for row, length in zip(nodes, lengths, strict=True)]

    def _individual(self, nodes: np.ndarray) -> Any:
        return _as_tree(nodes, self._primitives)


class MultiTreePopulation(Population):
    """A population of one of the background methods."""

    def _individual(self, nodes: np.ndarray) -> Any:
        return tuple(_as_tree(tree, self._primitives) for tree in split_trees(nodes))


def _as_tree(nodes: np.ndarray, primitives: PrimitiveSet) -> Tree:
    return Tree(tuple(nodes.tolist()), primitives)


class OperatorAdapter:
    """Wraps a user's operators as functions of the engine's arrays, and checks what they return.

    Each class has its own random generator, so the order of the classes' turns changes nothing.
    """

    def __init__(
        self, primitives: PrimitiveSet, row_positions: np.ndarray, seed: int, n_classes: int
    ) -> None:
        self._primitives = primitives
        self._row_positions = row_positions
        self._rngs = np.random.default_rng(seed).spawn(n_classes)

    def selection(self, choose: Callable[..., Any]) -> Callable[..., np.ndarray]:
        """Wrap `choose(population, n, rng)`."""

        def select(target: int, snapshot: Snapshot, n: int) -> np.ndarray:
            """Return the positions that the function chooses for the class `target`."""
            population = Population(snapshot, self._primitives, self._row_positions)
            chosen = choose(population, n, self._rngs[target])
            positions, n_pop = np.asarray(chosen), len(snapshot.lengths)
            is_valid = positions.shape == (n,) and positions.dtype.kind in "iu"
            if not (is_valid and positions.min() >= 0 and positions.max() < n_pop):
                raise ValueError(
                    f"The selection function must return {n} positions in the population: integers "
                    f"from 0 to {n_pop - 1}, in a list or an array. Got values of type "
                    f"{positions.dtype} in the shape {positions.shape}: "
                    f"{np.array2string(positions, threshold=6)}."
                )
            return positions

        return select

    def variation(self, vary: Callable[..., Any], name: str) -> Callable[..., np.ndarray]:
        """Wrap `mutate(tree, rng)` or `cross(tree, donor, rng)`, which errors call by `name`."""

        def make_child(target: int, *parents: np.ndarray) -> np.ndarray:
            trees = [_as_tree(nodes, self._primitives) for nodes in parents]
            child = vary(*trees, self._rngs[target])
            return np.array(_nodes_of(child, self._primitives, f"The {name} function must return"))

        return make_child
