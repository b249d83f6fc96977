"""The fitted model. Prediction and every export read this one graph, so they cannot disagree."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from symclass.formulas.operators import OPERATORS, Operator
from symclass.formulas.runtime import side_by_side

FORMAT_VERSION = 1
_CHUNK = 8192  # rows at a time, as every node's values are held at once


class Node(NamedTuple):
    name: str  # "column", "constant", or a key of OPERATORS
    arguments: tuple[int, ...] = ()  # positions of earlier nodes
    value: float = 0  # a column's position, or a constant's value


def reachable(nodes: Sequence[Node], roots: Iterable[int]) -> list[int]:
    """The positions of the nodes that `roots` depend on, arguments first."""
    needed = set(roots)
    for position in range(max(needed), -1, -1):
        if position in needed:
            needed.update(nodes[position].arguments)
    return sorted(needed)


@dataclass(frozen=True)
class Formula:
    """One score for each class, from the raw columns. The largest wins; ties go to the first."""

    nodes: tuple[Node, ...]
    roots: tuple[int, ...]  # the node that holds each class's score
    labels: tuple[Any, ...]
    columns: tuple[str, ...]
    one_vs_rest: bool = False  # whether each score is its class's own log odds, or a softmax input

    def outputs(self, X: ArrayLike) -> np.ndarray:
        """The scores, (rows, classes), in float64."""
        rows = np.asarray(X, dtype=np.float64)
        starts = range(0, max(len(rows), 1), _CHUNK)
        return np.concatenate([self._evaluate(rows[start : start + _CHUNK]) for start in starts])

    def _evaluate(self, rows: np.ndarray) -> np.ndarray:
        values: list[Any] = []
        with np.errstate(all="ignore"):
            for name, arguments, value in self.nodes:
                if name == "column":
                    values.append(rows[:, int(value)])
                elif name == "constant":
                    values.append(value)
                else:
                    values.append(OPERATORS[name].function(*(values[i] for i in arguments)))
        return side_by_side([values[root] for root in self.roots], len(rows))

    def predict(self, X: ArrayLike) -> np.ndarray:
        return np.array(self.labels)[self.outputs(X).argmax(axis=1)]

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        scores = logits = self.outputs(X)
        if self.one_vs_rest:
            # Two classes give two estimates of one log odds, which are averaged. More give one
            # sigmoid each, which are normalised.
            logits = scores / 2 if len(self.roots) == 2 else -np.logaddexp(0, -scores)
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        probabilities = odds / odds.sum(axis=1, keepdims=True)
        # Rounding can level scores that differ. Keep the predicted class the most probable.
        rows, winners = np.arange(len(scores)), scores.argmax(axis=1)
        level = probabilities.argmax(axis=1) != winners
        probabilities[rows[level], winners[level]] = np.nextafter(probabilities[level].max(1), 1)
        return probabilities

    def used_columns(self) -> list[int]:
        return sorted(int(node.value) for node in self.nodes if node.name == "column")

    def special_operators(self) -> list[Operator]:
        """The operators in use whose meaning has to be spelt out."""
        used = {node.name for node in self.nodes}
        return [entry for name, entry in OPERATORS.items() if name in used and entry.meaning]

    def renamed(
        self, columns: Sequence[str] | None = None, labels: Sequence[Any] | None = None
    ) -> "Formula":
        columns = self.columns if columns is None else columns
        labels = self.labels if labels is None else labels
        if (len(columns), len(labels)) != (len(self.columns), len(self.labels)):
            raise ValueError(f"Give {len(self.columns)} columns and {len(self.labels)} labels.")
        return replace(self, columns=tuple(columns), labels=tuple(labels))

    def to_dict(self) -> dict[str, Any]:
        """The model as plain data, for JSON."""
        return {
            "format_version": FORMAT_VERSION,
            "nodes": [[name, list(arguments), value] for name, arguments, value in self.nodes],
            "roots": list(self.roots),
            "labels": list(self.labels),
            "columns": list(self.columns),
            "one_vs_rest": self.one_vs_rest,
        }

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> "Formula":
        if data["format_version"] > FORMAT_VERSION:
            raise ValueError("This formula was saved by a newer symclass. Upgrade to open it.")
        nodes = tuple(Node(name, tuple(rest), value) for name, rest, value in data["nodes"])
        roots, labels, columns = (tuple(data[key]) for key in ("roots", "labels", "columns"))
        return cls(nodes, roots, labels, columns, data["one_vs_rest"])

    def __reduce__(self) -> tuple[Any, ...]:
        # Pickles go through the versioned form, so that they outlive changes to these classes.
        return Formula.from_dict, (self.to_dict(),)
