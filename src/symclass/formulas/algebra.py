"""Rewrite formulas: collect like terms, calibrate, substitute input columns, or recover terms."""

from collections import defaultdict
from collections.abc import Container, Iterable, Sequence
from dataclasses import replace
from decimal import Decimal
from typing import Any

import numpy as np

from symclass.formulas.additive import AdditiveModel, Link, tidy_sum
from symclass.formulas.formula import CELL_READERS, Formula, Node
from symclass.formulas.graph import Graph
from symclass.formulas.operators import BUILT_IN
from symclass.tables.encode import Feature
from symclass.tables.parsers import Column

SUMS = ("add", "sub")
# These operators are discontinuous, so a rounding error in an argument can change their result.
_COMPARISONS = ("if_positive", "if_negative", "if_greater", "if_equal", "greater", "less", "equal")


def summands(
    nodes: Sequence[Node], position: int, whole: Container[int] = ()
) -> list[tuple[int, int]]:
    """Return the (sign, position) of each term of the sum a + b - c + ... at `position`.

    A long sum is stored as a chain of partial sums, ((a + b) - c) + ..., and this function undoes
    the chain. A partial sum whose position is in `whole` stays one term.
    """
    terms: list[tuple[int, int]] = []
    while nodes[position].name in SUMS and not (terms and position in whole):
        name, (position, term), _ = nodes[position]
        terms.append((1 if name == "add" else -1, term))
    return [(1, position), *reversed(terms)]


def operands(nodes: Iterable[Node]) -> set[int]:
    """Return the positions that `nodes` use, other than as the partial sum of a longer sum."""
    used: set[int] = set()
    for name, arguments, _ in nodes:
        used.update(arguments[1:] if name in SUMS else arguments)
    return used


def exact_linear_parts(nodes: Sequence[Node], node: Node) -> list[tuple[float, int]]:
    """Return the (factor, position) of each argument of a sum, a negation or a multiple.

    The list is empty for any other node.
    """
    match node.name, node.arguments:
        case "add" | "sub", (a, b):
            return [(1, a), (1 if node.name == "add" else -1, b)]
        case "neg", (a,):
            return [(-1, a)]
        case "mul", (a, b) if nodes[a].name == "constant":
            return [(nodes[a].value, b)]
    return []


def collect_like_terms(formula: Formula) -> Formula:
    """Return the formula with like terms collected, wherever that makes it shorter.

    Coefficients are added as decimals, so nothing is rounded. A sum that feeds a comparison or a
    user's function stays as it is, because another order of addition could flip a comparison.
    """
    nodes = formula.nodes
    compared: set[int] = set()
    for position in reversed(range(len(nodes))):
        name, arguments, _ = nodes[position]
        if position in compared or name in _COMPARISONS or name not in BUILT_IN:
            compared.update(arguments)
    rewritable = operands(nodes).union(formula.roots) - compared

    graph = Graph()
    graph.frequencies, graph.codes = formula.frequencies, formula.codes
    sizes: list[int] = []  # of each node of `graph`, when it is written out as a tree

    def size(position: int) -> int:
        for node in graph.nodes[len(sizes) :]:
            sizes.append(1 + sum(sizes[i] for i in node.arguments))
        return sizes[position]

    moved: list[int] = []  # each node's position in `graph`
    for position, node in enumerate(nodes):
        copied = graph.store(node._replace(arguments=tuple(moved[i] for i in node.arguments)))
        versions = [copied]
        if position in rewritable and exact_linear_parts(nodes, node):
            versions += [_collected(graph, copied, expand) for expand in (False, True)]
        moved.append(min(versions, key=size))
    roots = [moved[root] for root in formula.roots]
    return graph.formula(roots, formula.labels, formula.columns, formula.one_vs_rest, formula.kinds)


def _collected(graph: Graph, position: int, expand: bool) -> int:
    """Add a version of the sum at `position` that has each term once, and return its position.

    With `expand`, inner sums are multiplied out too, for as long as there are under 1,000 terms.
    """
    nodes = graph.nodes
    coefficients: dict[int, Decimal] = defaultdict(Decimal)
    constant = Decimal()
    pending = [(Decimal(sign), term) for sign, term in reversed(summands(nodes, position))]
    while pending:
        weight, term = pending.pop()
        parts = exact_linear_parts(nodes, nodes[term])
        if nodes[term].name == "constant":
            constant += weight * Decimal(repr(nodes[term].value))
        elif len(parts) == 1 or (parts and expand and len(pending) + len(coefficients) < 1000):
            pending += [(weight * Decimal(repr(factor)), part) for factor, part in reversed(parts)]
        else:
            coefficients[term] += weight
    if any(Decimal(repr(float(value))) != value for value in [constant, *coefficients.values()]):
        return position  # A float cannot hold that many digits.
    terms = [(float(value), term) for term, value in coefficients.items()]
    return graph.weighted_sum(terms, float(constant))


def calibrated(formula: Formula, slope: float, offsets: Sequence[float]) -> Formula:
    """Return the formula whose probabilities are softmax(slope * log(p) + offsets).

    Here p is the probabilities of `formula`. The new constants are rounded to six digits.
    """
    if isinstance(formula, AdditiveModel):
        return formula.recalibrated(slope, offsets)
    graph = Graph()
    scores = graph.insert(formula)
    # One-vs-rest scores first have to become inputs to a softmax, as in `Formula.predict_proba`.
    if formula.one_vs_rest and len(scores) == 2:
        slope /= 2
    elif formula.one_vs_rest:
        scores = [graph.apply("log_sigmoid", score) for score in scores]
    roots = [
        graph.weighted_sum([(graph.rounded(slope), score)], graph.rounded(offset - offsets[0]))
        for score, offset in zip(scores, offsets, strict=True)
    ]
    return graph.formula(roots, formula.labels, formula.columns, kinds=formula.kinds)


def over_columns(
    formula: Formula, features: Sequence[Feature], columns: Sequence[Column], labels: Sequence[Any]
) -> Formula:
    """Return a formula of a table's `columns`, given one that was fitted to encoded `features`.

    Each feature is replaced by the nodes that compute it from its column, so no prediction changes.
    If `features` is empty, the formula already reads the columns, and only their names, their kinds
    and the `labels` are set.
    """
    graph = Graph()
    inputs = {j: features[j].node(graph) for j in formula.used_columns()} if features else None
    names = [column.name for column in columns]
    kinds = [column.value_kind for column in columns]
    if not isinstance(formula, AdditiveModel):
        roots = graph.insert(formula, inputs)
        return graph.formula(roots, labels, names, formula.one_vs_rest, kinds)
    terms = formula.terms_in(graph, inputs)
    like = graph.formula([], labels, names, kinds=kinds)
    return formula.build(graph, terms, formula.coefficients, formula.intercepts, formula.link, like)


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
