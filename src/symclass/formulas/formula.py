"""A fitted formula as an expression graph. Prediction and every export read this one graph."""

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from symclass.formulas.operators import BUILT_IN, OPERATORS, define, titled
from symclass.tables.parsers import arrays

# Format 2 added the columns' kinds and the CELL_READERS. Format 3 added users' operators. Format 4
# added frequencies, codes, and an additive model's terms.
FORMAT_VERSION = 4
KINDS = ("number", "category", "boolean", "date")
# The nodes whose argument is a column. Each is the function of that name in `parsers.arrays`.
CELL_READERS = ("coalesce", "in_set", "is_missing", "is_code", "is_other")
LARGEST_SCORE = 1e300
_CHUNK = 8192  # This many rows are evaluated at a time, so that their values stay in the cache.


class Node(NamedTuple):
    """A leaf or an operation in a formula's graph."""

    name: str  # "column", "constant", one of CELL_READERS, or a key of OPERATORS
    arguments: tuple[int, ...] = ()  # positions of earlier nodes
    value: Any = 0  # a column's position, a constant, an imputed value, a code, or a set's members


class _Step(NamedTuple):
    """How to compute one node: function(*values of the arguments, *constants)."""

    position: int
    function: Callable[..., Any]
    arguments: tuple[int, ...]
    constants: tuple[Any, ...]


class _Plan(NamedTuple):
    """How to compute some nodes of a graph."""

    columns: dict[int, int]  # by the position of a column's node, the position of that column
    constants: dict[int, Any]  # by the position of a constant's node, its value
    steps: list[_Step]
    last_use: dict[int, int]  # by a node's position, the last node that needs it; -1 for a result


def reachable(nodes: Sequence[Node], roots: Iterable[int]) -> list[int]:
    """Return the positions of the nodes that `roots` depend on, in topological order."""
    needed = set(roots)
    for position in range(max(needed, default=-1), -1, -1):
        if position in needed:
            needed.update(nodes[position].arguments)
    return sorted(needed)


@dataclass(frozen=True)
class Formula:
    """An expression for each class's score. The largest score wins, and ties go to the first.

    Its methods take `X` as a mapping of the columns that a `Schema` has read, or as an array of
    numbers, (rows, columns).
    """

    nodes: tuple[Node, ...]
    roots: tuple[int, ...]  # the node that holds each class's score
    labels: tuple[Any, ...]
    columns: tuple[str, ...]
    one_vs_rest: bool = False  # whether each score is its class's own log odds, or a softmax input
    kinds: tuple[str, ...] = ()  # one of KINDS for each column; by default, all are numbers
    # By a column's position: the training proportion of each known category, and the numbers that
    # are imputed like missing values.
    frequencies: dict[int, dict[str, float]] = field(default_factory=dict, hash=False)
    codes: dict[int, tuple[float, ...]] = field(default_factory=dict, hash=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "kinds", self.kinds or ("number",) * len(self.columns))

    def outputs(self, X: Any) -> np.ndarray:
        """Return the scores, (rows, classes).

        A score that overflowed is made finite, and an undefined one becomes the lowest possible.
        """
        # fmax prefers a number to NaN.
        return np.minimum(np.fmax(self.values(X, self.roots), -LARGEST_SCORE), LARGEST_SCORE)

    @np.errstate(all="ignore")
    def values(self, X: Any, positions: Sequence[int]) -> np.ndarray:
        """Return the values of the nodes at these positions, (rows, positions), in float64."""
        plan = self._scoring_plan if positions is self.roots else self._plan(positions)
        if hasattr(X, "keys"):
            columns = {i: np.asarray(X[self.columns[j]]) for i, j in plan.columns.items()}
            n_rows = len(X[next(iter(X))])
        else:
            X = np.asarray(X, dtype=np.float64)
            columns = {i: X[:, j] for i, j in plan.columns.items()}
            n_rows = len(X)
        table = np.empty((n_rows, len(positions)))
        for start in range(0, n_rows, _CHUNK):
            rows = slice(start, start + _CHUNK)
            values = plan.constants | {i: column[rows] for i, column in columns.items()}
            for position, function, arguments, constants in plan.steps:
                values[position] = function(*map(values.get, arguments), *constants)
                for i in arguments:
                    if plan.last_use[i] == position:
                        values[i] = None  # A large graph would otherwise take gigabytes.
            for place, position in enumerate(positions):
                table[rows, place] = values[position]
        return table

    @cached_property
    def _scoring_plan(self) -> _Plan:
        return self._plan(self.roots)

    def _plan(self, positions: Sequence[int]) -> _Plan:
        plan = _Plan({}, {}, [], {})
        for position in reachable(self.nodes, positions):
            name, arguments, value = self.nodes[position]
            if name == "column":
                plan.columns[position] = int(value)
            elif name == "constant":
                plan.constants[position] = value
            elif name in CELL_READERS:
                constants = self.reader_arguments(position)
                plan.steps.append(_Step(position, getattr(arrays, name), arguments, constants))
            else:
                plan.steps.append(_Step(position, OPERATORS[name].function, arguments, ()))
            plan.last_use.update(dict.fromkeys(arguments, position))
        plan.last_use.update(dict.fromkeys(positions, -1))
        return plan

    def column_of(self, position: int) -> int:
        """Return the column that a node is, or that it reads through its first argument."""
        name, arguments, value = self.nodes[position]
        return int(value) if name == "column" else self.column_of(arguments[0])

    def reader_arguments(self, position: int) -> tuple[Any, ...]:
        """Return what one of the CELL_READERS takes after the column's values."""
        name, _, value = self.nodes[position]
        j = self.column_of(position)
        if name == "coalesce":
            return value, self.codes.get(j, ())
        if name == "is_code":
            return (value,)
        frequencies = self.frequencies.get(j, {})
        return (value, frequencies) if name == "in_set" else (frequencies,)

    def predict(self, X: Any) -> np.ndarray:
        """Return the label with the largest score, for each row."""
        return np.array(self.labels)[self.outputs(X).argmax(axis=1)]

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the probabilities, (rows, classes)."""
        scores = logits = self.outputs(X)
        if self.one_vs_rest:
            # Two classes give two estimates of one log odds, which are averaged. More classes give
            # one sigmoid each, and those are normalised.
            logits = scores / 2 if len(self.roots) == 2 else -np.logaddexp(0, -scores)
        # NumPy finds the maximum of a short row far faster in column-major order.
        odds = np.exp(logits - np.asfortranarray(logits).max(axis=1, keepdims=True))
        probabilities = odds / odds.sum(axis=1, keepdims=True)
        # Rounding can give equal probabilities to unequal scores. The winner must stay ahead.
        winners = scores.argmax(axis=1)
        [tied] = (probabilities.argmax(axis=1) != winners).nonzero()
        if len(tied):
            probabilities[tied, winners[tied]] = np.nextafter(probabilities[tied].max(axis=1), 1)
        return probabilities

    def used_columns(self) -> list[int]:
        """Return the positions of the columns that the formula reads."""
        return sorted(int(node.value) for node in self.nodes if node.name == "column")

    def columns_without_imputation(self) -> set[int]:
        """Return the columns that enter arithmetic as they are, and so may lack no value."""
        operands = (i for node in self.nodes if node.name in OPERATORS for i in node.arguments)
        nodes = (self.nodes[i] for i in {*operands, *self.roots})
        return {int(node.value) for node in nodes if node.name == "column"}

    def renamed(
        self, columns: Sequence[str] | None = None, labels: Sequence[Any] | None = None
    ) -> "Formula":
        """Return the same formula with other names for its columns or its classes."""
        columns = self.columns if columns is None else columns
        labels = self.labels if labels is None else labels
        if (len(columns), len(labels)) != (len(self.columns), len(self.labels)):
            raise ValueError(f"Give {len(self.columns)} columns and {len(self.labels)} labels.")
        return replace(self, columns=tuple(columns), labels=tuple(labels))

    def to_dict(self) -> dict[str, Any]:
        """Return the formula as plain data, for JSON."""
        return {
            "format_version": FORMAT_VERSION,
            "nodes": [
                [name, list(arguments), list(value) if name == "in_set" else value]
                for name, arguments, value in self.nodes
            ],
            "roots": list(self.roots),
            "labels": list(self.labels),
            "columns": list(self.columns),
            "kinds": list(self.kinds),
            "one_vs_rest": self.one_vs_rest,
            "frequencies": [[j, dict(known)] for j, known in self.frequencies.items()],
            "codes": [[j, list(codes)] for j, codes in self.codes.items()],
            "operators": [
                [entry.title, entry.arity, json.loads(json.dumps(entry.definition))]
                for name, entry in titled(node.name for node in self.nodes).items()
                if name not in BUILT_IN
            ],
        }

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> "Formula":
        """Open what any release's `to_dict` returned. Raises ValueError if it is damaged."""
        if data["format_version"] > FORMAT_VERSION:
            raise ValueError("This formula was saved by a newer symclass. Upgrade to open it.")
        for operator in data.get("operators", ()):
            define(*operator)
        nodes = tuple(
            Node(name, tuple(arguments), tuple(value) if name == "in_set" else value)
            for name, arguments, value in data["nodes"]
        )
        roots, labels, columns = (tuple(data[key]) for key in ("roots", "labels", "columns"))
        kinds = tuple(data["kinds"]) if data["format_version"] > 1 else ()
        frequencies, codes = {}, {}
        if data["format_version"] > 3:
            frequencies = {j: dict(known) for j, known in data["frequencies"]}
            codes = {j: tuple(numbers) for j, numbers in data["codes"]}
        one_vs_rest = data["one_vs_rest"]
        formula = Formula(nodes, roots, labels, columns, one_vs_rest, kinds, frequencies, codes)
        formula._check()
        return formula

    def _check(self) -> None:
        if len(self.kinds) != len(self.columns) or not set(self.kinds) <= set(KINDS):
            raise ValueError("The formula's columns and their kinds do not match.")
        if len(self.roots) != len(self.labels):
            raise ValueError("The formula does not have one score for each class.")
        for position, node in enumerate(self.nodes):
            if not (_are_positions(node.arguments, position) and self._is_valid(node)):
                raise ValueError(f"The formula's node {position} is damaged.")
        if not _are_positions(self.roots, len(self.nodes)):
            raise ValueError("The formula has lost a node.")

    def _is_valid(self, node: Node) -> bool:
        name, arguments, value = node
        if name == "column":
            return not arguments and _are_positions([value], len(self.columns))
        if name in ("constant", "coalesce", "is_code") and not isinstance(value, int | float):
            return False
        parts = [self.nodes[i] for i in arguments]
        # The kinds of those arguments that are columns. Arithmetic never takes a category.
        kinds = [self.kinds[int(part.value)] for part in parts if part.name == "column"]
        if name == "in_set":
            return (kinds, len(parts)) == (["category"], 1) and {*map(type, value)} <= {str}
        if name not in ("is_missing", "is_other") and "category" in kinds:
            return False
        if name in CELL_READERS:
            return len(kinds) == len(parts) == 1
        if name == "constant":
            return not parts
        return name in OPERATORS and len(parts) == OPERATORS[name].arity

    def __reduce__(self) -> tuple[Any, ...]:
        # Pickles go through the versioned form, so that they outlive changes to these classes.
        return type(self).from_dict, (self.to_dict(),)


def _are_positions(values: Iterable[Any], count: int) -> bool:
    return all(value in range(count) for value in values)
