"""Recover the terms of a formula that has only its graph.

Evolved trees are such formulas, and so are the additive models that earlier releases stored.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from symclass.formulas.additive import AdditiveModel, Link, tidy_sum
from symclass.formulas.algebra import SUMS, exact_linear_parts
from symclass.formulas.formula import CELL_READERS, Formula, Node


def as_additive(formula: Formula) -> AdditiveModel:
    """Return the formula with its terms and its link. The graph and the predictions are unchanged.

    A term is a node that is neither a sum nor a multiple of another node. The terms are in the
    order of the graph, because the term means in stored models rely on that order.
    """
    if isinstance(formula, AdditiveModel):
        return formula
    nodes, roots, one_vs_rest = formula.nodes, formula.roots, formula.one_vs_rest
    weights, intercepts = _distribute(nodes, roots)
    if weights and all(nodes[position].name == "log_sigmoid" for position in weights):
        # This is a calibrated one-vs-rest model. Its terms lie inside each class's sigmoid.
        sigmoids = list(weights)
        by_class = np.abs(list(weights.values())).argmax(axis=0)
        weights, intercepts = _distribute(
            nodes, [nodes[sigmoids[i]].arguments[0] for i in by_class]
        )
        one_vs_rest = True
    terms = sorted(weights)
    table = np.array([intercepts, *(weights[term] for term in terms)])  # (1 + terms, classes)
    evolved = one_vs_rest or _has_evolved_operators(nodes)

    link = Link("one_vs_rest" if one_vs_rest else "softmax")
    order = np.argsort(np.abs(table[1:]).sum(axis=0), kind="stable")  # by the size of the slopes
    ranks = np.argsort(order)
    if len(roots) == 2:
        # A fitted binary model has one score of 0. Evolution gives each class a tree.
        has_zero_score = nodes[roots[order[0]]] == Node("constant")
        evolved |= not has_zero_score
        positive = int(order[1]) if has_zero_score else 1
        table = table[:, [positive]] - table[:, [1 - positive]]
        if one_vs_rest:  # The two scores are two estimates of the log odds, which are averaged.
            table /= 2
        link = Link.logistic(positive)
        slope = has_zero_score and _card_slope(formula, roots[positive], terms)
        if slope:
            link = Link.points(slope, float(table[0, 0]), positive)
            table = np.vstack([[0], np.rint(table[1:] / slope)])
    elif len(roots) > 2 and terms:
        # With ordered classes, each class's slopes are its rank times those of one shared score.
        shared = table[1:, [order[1]]]
        if np.allclose(table[1:], shared * ranks, rtol=1e-9, atol=0):
            link = Link.ordinal(ranks.tolist(), (-np.diff(table[0, order])).tolist())
            table = np.vstack([[0], shared])

    if not evolved:  # Stored coefficients were short, but sums of them have rounding noise.
        table = np.vectorize(tidy_sum)(table)
    return replace(AdditiveModel.of(formula, terms, table[1:], table[0], link), evolved=evolved)


def _has_evolved_operators(nodes: Sequence[Node]) -> bool:
    """Return whether a graph standardises a column or has a protected operator, as trees do."""
    protected = ("div", "log", "smooth_div", "if_positive", "if_negative")
    return any(node.name in protected or _divides_by_constant(nodes, node) for node in nodes)


def _divides_by_constant(nodes: Sequence[Node], node: Node) -> bool:
    return node.name == "over" and nodes[node.arguments[1]].name == "constant"


def _card_slope(formula: Formula, root: int, terms: Sequence[int]) -> float | None:
    """Return the log odds for each point if the score at `root` is a points card's, or else None.

    A card's score is intercept + slope * total, where the total adds up whole points of conditions.
    """
    nodes = formula.nodes
    name, arguments, _ = nodes[root]
    if name in SUMS and nodes[arguments[0]].name == "constant":
        root = arguments[1]
    (slope, total), *others = _linear_parts(nodes, nodes[root]) or [(0, root)]
    if others or not slope or nodes[total].name not in SUMS:
        return None
    points, constant = _distribute(nodes, [total])

    def is_condition(term: int) -> bool:
        name, arguments, _ = nodes[term]
        if name in ("greater", "less", "equal"):
            return [nodes[i].name for i in arguments] == ["coalesce", "constant"]
        is_boolean = name == "coalesce" and formula.kinds[formula.column_of(term)] == "boolean"
        return is_boolean or (name in CELL_READERS and name != "coalesce")

    is_whole = not any(value[0] % 1 for value in points.values())
    return abs(slope) if is_whole and not constant[0] and all(map(is_condition, terms)) else None


def _distribute(
    nodes: Sequence[Node], roots: Sequence[int]
) -> tuple[dict[int, np.ndarray], np.ndarray]:
    """Multiply out the linear part of each score, from the `roots` down.

    Returns each term's coefficients in the scores, keyed by its position, and the intercepts.
    """
    weights: dict[int, np.ndarray] = defaultdict(lambda: np.zeros(len(roots)))
    for k, root in enumerate(roots):
        weights[root][k] += 1
    intercepts = np.zeros(len(roots))
    for position in range(max(roots), -1, -1):
        if position not in weights:
            continue
        parts = _linear_parts(nodes, nodes[position])
        if nodes[position].name == "constant":
            intercepts += weights.pop(position) * nodes[position].value
        elif parts:
            weight = weights.pop(position)
            for factor, argument in parts:
                weights[argument] += factor * weight
    return {position: weight for position, weight in weights.items() if weight.any()}, intercepts


def _linear_parts(nodes: Sequence[Node], node: Node) -> list[tuple[float, int]]:
    """Return `exact_linear_parts`, but also take division by a constant as a multiple."""
    if _divides_by_constant(nodes, node):
        return [(1 / nodes[node.arguments[1]].value, node.arguments[0])]
    return exact_linear_parts(nodes, node)
