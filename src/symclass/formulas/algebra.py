"""Formulas made from other formulas."""

from collections.abc import Container, Sequence
from decimal import Decimal
from typing import Any

from symclass.formulas.formula import Formula, Node
from symclass.formulas.graph import DIGITS, Graph
from symclass.tables.cells import Column
from symclass.tables.features import Feature


def summands(
    nodes: Sequence[Node], position: int, whole: Container[int] = ()
) -> list[tuple[int, int]]:
    """The sign and position of each term of a + b - c + ..., from the left.

    A partial sum that is in `whole` stays one term.
    """
    terms: list[tuple[int, int]] = []
    while nodes[position].name in ("add", "sub") and not (terms and position in whole):
        name, (position, term), _ = nodes[position]
        terms.append((1 if name == "add" else -1, term))
    return [(1, position), *reversed(terms)]


def weighted_terms(nodes: Sequence[Node], position: int) -> tuple[list[tuple[float, int]], float]:
    """A sum as `Graph.weighted_sum` takes it: each coefficient with its term, and the intercept."""
    terms, intercept = [], 0.0
    for sign, summand in summands(nodes, position):
        name, arguments, value = nodes[summand]
        if name == "constant":
            intercept += sign * value
        elif name == "mul" and (factor := nodes[arguments[0]]).name == "constant":
            terms.append((sign * factor.value, arguments[1]))
        else:
            terms.append((sign, summand))
    return terms, intercept


def as_softmax(formula: Formula) -> Formula:
    """A formula with the same probabilities, which are the softmax of its scores."""
    if not formula.one_vs_rest:
        return formula
    graph = Graph()
    scores = graph.insert(formula)
    if len(scores) == 2:
        logits = [graph.apply("over", score, graph.constant(2)) for score in scores]
    else:
        logits = [graph.apply("log_sigmoid", score) for score in scores]
    return graph.formula(logits, formula.labels, formula.columns, kinds=formula.kinds)


def calibrated(formula: Formula, slope: float, offsets: Sequence[float]) -> Formula:
    """The formula whose probabilities are softmax(slope * log p + offsets), to 6 digits or more.

    The slope goes into each term's coefficient, so that the terms stay on lines of their own.
    """
    # Terms that nearly cancel, as in a quadratic form, need as many digits as they came with.
    digits = (_digits(node.value) for node in formula.nodes if node.name == "constant")
    graph = Graph(max([DIGITS, *digits]))
    halved = formula.one_vs_rest and len(formula.roots) == 2
    scores = graph.insert(formula if halved else as_softmax(formula))
    roots = [
        _rescaled(graph, score, slope / 2 if halved else slope, offset - offsets[0])
        for score, offset in zip(scores, offsets, strict=True)
    ]
    return graph.formula(roots, formula.labels, formula.columns, kinds=formula.kinds)


def _digits(value: float) -> int:
    return len(Decimal(repr(value)).normalize().as_tuple().digits)


def _rescaled(graph: Graph, score: int, slope: float, offset: float) -> int:
    terms, intercept = weighted_terms(graph.nodes, score)
    scaled = [(graph.rounded(slope * coefficient), term) for coefficient, term in terms]
    return graph.weighted_sum(scaled, graph.rounded(slope * intercept + offset))


def over_columns(
    formula: Formula, features: Sequence[Feature], columns: Sequence[Column], labels: Sequence[Any]
) -> Formula:
    """A formula of a table's columns, from one of their `features` if it has any.

    No answer changes by a bit.
    """
    graph = Graph()
    inputs = {j: features[j].node(graph) for j in formula.used_columns()} if features else None
    names, kinds = zip(*((column.name, column.value_kind) for column in columns), strict=True)
    return graph.formula(graph.insert(formula, inputs), labels, names, formula.one_vs_rest, kinds)
