"""Any formula as a sum of terms, and what each column adds to a row's prediction."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from symclass.formulas.algebra import weighted_terms
from symclass.formulas.formula import Formula, Node
from symclass.formulas.graph import Graph

_LARGEST = 1e150  # A term that overflowed counts as this, which still can be weighed and summed.
_CELLS = 4_000_000  # rows times terms, evaluated at once


@dataclass(frozen=True)
class Terms:
    """Each class's score is its intercept plus `coefficients` times the terms.

    A term is a node that is no sum and no multiple of another, so there may be just one.
    """

    formula: Formula
    positions: list[int]  # the node of each term, in the order of the graph
    columns: list[tuple[int, ...]]  # the columns that each term reads
    coefficients: np.ndarray  # (terms, classes)
    intercepts: np.ndarray  # (classes,)
    one_vs_rest: bool  # whether a score is its class's own, and no input of a softmax

    def values(self, X: Any, terms: Sequence[int] | None = None) -> np.ndarray:
        """(rows, terms), finite."""
        positions = self.positions if terms is None else [self.positions[t] for t in terms]
        return np.clip(np.nan_to_num(self.formula.values(X, positions)), -_LARGEST, _LARGEST)

    def groups(self) -> dict[tuple[int, ...], list[int]]:
        """The terms that read each set of columns."""
        groups = defaultdict(list)
        for term, columns in enumerate(self.columns):
            groups[columns].append(term)
        return dict(groups)

    def against_the_rest(self) -> np.ndarray:
        """(terms, classes): the coefficients of each class's score less the mean of the others'.

        For two classes, those are the coefficients of each one's log odds.
        """
        if self.one_vs_rest:
            return self.coefficients
        others = self.coefficients.sum(axis=1, keepdims=True) - self.coefficients
        return self.coefficients - others / (len(self.intercepts) - 1)


def decompose(formula: Formula) -> Terms:
    nodes, roots, one_vs_rest = formula.nodes, formula.roots, formula.one_vs_rest
    weights, intercepts = _distribute(nodes, roots)
    links = [position for position in weights if nodes[position].name == "log_sigmoid"]
    if links and len(links) == len(weights):
        # A calibrated one-against-the-rest model. Its terms lie behind each class's rising link.
        owners = np.abs([weights[link] for link in links]).argmax(axis=0)
        weights, intercepts = _distribute(nodes, [nodes[links[i]].arguments[0] for i in owners])
        one_vs_rest = True
    positions = sorted(weights)
    coefficients = np.array([weights[position] for position in positions]).reshape(-1, len(roots))
    if one_vs_rest and len(roots) == 2:  # Two estimates of one log odds, which are averaged.
        coefficients, intercepts, one_vs_rest = coefficients / 2, intercepts / 2, False
    read = _columns_read(nodes)
    columns = [tuple(sorted(read[position])) for position in positions]
    return Terms(formula, positions, columns, coefficients, intercepts, one_vs_rest)


def _columns_read(nodes: Sequence[Node]) -> list[frozenset[int]]:
    read: list[frozenset[int]] = []
    for name, arguments, value in nodes:
        own = frozenset([int(value)] if name == "column" else [])
        read.append(own.union(*(read[i] for i in arguments)))
    return read


def _distribute(
    nodes: Sequence[Node], roots: Sequence[int]
) -> tuple[dict[int, np.ndarray], np.ndarray]:
    """Hand each node's weight in each score down to its arguments, for as long as it is linear."""
    weights: dict[int, np.ndarray] = defaultdict(lambda: np.zeros(len(roots)))
    for k, root in enumerate(roots):
        weights[root][k] += 1
    intercepts = np.zeros(len(roots))
    for position in range(max(roots), -1, -1):
        if position in weights and nodes[position].name == "constant":
            intercepts += weights.pop(position) * nodes[position].value
        elif position in weights and (parts := _linear_parts(nodes, nodes[position])):
            weight = weights.pop(position)
            for factor, argument in parts:
                weights[argument] += factor * weight
    return {position: weight for position, weight in weights.items() if weight.any()}, intercepts


def _linear_parts(nodes: Sequence[Node], node: Node) -> list[tuple[float, int]]:
    """The factor and position of each argument, if the node is linear in them."""
    constants = [nodes[i].value if nodes[i].name == "constant" else None for i in node.arguments]
    match node.name, node.arguments, constants:
        case "add" | "sub", (a, b), _:
            return [(1, a), (1 if node.name == "add" else -1, b)]
        case "neg", (a,), _:
            return [(-1, a)]
        case "mul", (_, b), [float(factor) | int(factor), _]:
            return [(factor, b)]
        case "over", (a, _), [_, float(divisor) | int(divisor)]:
            return [(1 / divisor, a)]
    return []


def arranged(formula: Formula, X: Any, positive: int | None = None) -> Formula:
    """The formula as it reads best, with the same probabilities but for the last digits.

    Terms of the same columns stand together, and those that vary most over `X` come first. If
    there is one score, it becomes the log odds of class `positive`.
    """
    graph = Graph()
    sums = [weighted_terms(graph.nodes, root) for root in graph.insert(formula)]
    if positive is not None and formula.scored_class() == 1 - positive:
        sums = [([(-b, term) for b, term in terms], -intercept) for terms, intercept in sums[::-1]]
    rank = _reading_order(replace(formula, nodes=tuple(graph.nodes)), X, [s[0] for s in sums])
    roots = [
        graph.weighted_sum(sorted(terms, key=lambda pair: rank[pair[1]]), intercept)
        for terms, intercept in sums
    ]
    ordered = graph.formula(
        roots, formula.labels, formula.columns, formula.one_vs_rest, formula.kinds
    )
    # Where huge evolved terms cancel, another order of addition is another model.
    same = np.allclose(ordered.predict_proba(X), formula.predict_proba(X), rtol=0, atol=1e-9)
    return ordered if same else formula


def _reading_order(
    formula: Formula, X: Any, sums: list[list[tuple[float, int]]]
) -> dict[int, tuple[float, list[int], float]]:
    """A key to sort each term by."""
    positions = sorted({term for terms in sums for _, term in terms})
    values = np.clip(np.nan_to_num(formula.values(X, positions)), -1e50, 1e50)
    column, read = dict(zip(positions, values.T, strict=True)), _columns_read(formula.nodes)
    alone: dict[int, float] = defaultdict(float)
    together: dict[frozenset[int], float] = defaultdict(float)
    for terms in sums:
        effects: dict[frozenset[int], Any] = defaultdict(float)
        for coefficient, term in terms:
            effects[read[term]] += coefficient * column[term]
            alone[term] += abs(coefficient) * column[term].std()
        for columns, effect in effects.items():
            together[columns] += effect.std()
    return {i: (-together[read[i]], sorted(read[i]), -alone[i]) for i in positions}


def term_means(formula: Formula, X: Any, weights: np.ndarray | None = None) -> list[float]:
    """The mean of each term over these rows, from which `reasons` measures."""
    terms = decompose(formula)
    step = max(1, _CELLS // max(len(terms.values(X, [])), 1))
    blocks = (
        range(len(terms.positions))[i : i + step] for i in range(0, len(terms.positions), step)
    )
    means = (np.average(terms.values(X, block), 0, weights) for block in blocks)
    return [mean for block in means for mean in block.tolist()]


def reasons(
    formula: Formula,
    X: Any,
    n: int,
    toward: Any,
    means: Sequence[float] | None = None,
    signs: Any = 1,
) -> tuple[list[tuple[int, ...]], np.ndarray, np.ndarray]:
    """Each row's `n` largest contributions that have its sign, or with `signs` of None, that of
    their sum. Returns the sets of columns, and (rows, n) of positions among them and of sizes.

    A contribution is the sum of the terms that read the same columns, less its mean, in the score
    of class `toward` (one position, or one a row) against the rest. Without `means`, it is
    measured from a row that holds what fills each gap, and none of the formula's categories.
    A row with fewer contributions is padded with the empty set, which comes first, and NaN.
    """
    terms = decompose(formula)
    origin = terms.values(_plain_row(formula))[0] if means is None else np.asarray(means)
    if len(origin) != len(terms.positions):
        raise ValueError("The means are not those of this formula's terms.")
    coefficients, n_rows = terms.against_the_rest(), len(terms.values(X, []))
    toward, groups = np.broadcast_to(toward, n_rows), terms.groups()

    def effects(group: list[int]) -> np.ndarray:
        return ((terms.values(X, group) - origin[group]) * coefficients[group].T[toward]).sum(
            axis=1
        )

    signs = np.sign(sum(map(effects, groups.values()))) if signs is None else signs
    # Only the n largest so far are kept, so that memory does not grow with the terms.
    amounts, sources = np.zeros((n_rows, n + 1)), np.zeros((n_rows, n + 1), dtype=np.intp)
    for source, group in enumerate(groups.values(), 1):
        amounts[:, n], sources[:, n] = effects(group) * signs, source
        order = np.argsort(-amounts, axis=1, kind="stable")
        amounts = np.take_along_axis(amounts, order, 1)
        sources = np.take_along_axis(sources, order, 1)
    amounts, sources = amounts[:, :n] * np.reshape(signs, (-1, 1)), sources[:, :n]
    return [(), *groups], sources, np.where(sources > 0, amounts, np.nan)


def _plain_row(formula: Formula) -> dict[str, list[Any]]:
    # No table spells a category as a space, so that one is neither a gap nor in any set.
    row: list[Any] = [" " if kind == "category" else 0.0 for kind in formula.kinds]
    for name, arguments, value in formula.nodes:
        if name == "coalesce":
            row[int(formula.nodes[arguments[0]].value)] = value
    return {name: [cell] for name, cell in zip(formula.columns, row, strict=True)}
