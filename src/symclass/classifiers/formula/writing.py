"""A model of the path as a formula over the caller's columns."""

from collections.abc import Mapping, Sequence

from symclass.classifiers.formula.path import Step
from symclass.engine.core.opcodes import Token
from symclass.formulas.graph import Graph
from symclass.formulas.scale import ordered_scores
from symclass.tables.features import Feature, Number


def used_features(step: Step) -> list[int]:
    return sorted({int(j) for term in step.terms for name, j in term if name == "feature"})


def _negations(term: list[Token], features: Mapping[int, Feature]) -> list[Token]:
    """The term with [x == 0] as 1 - x, where x is 0 or 1."""
    written: list[Token] = []
    for token in term:
        written.append(token)
        match written[-3:]:
            case [("feature", j), ("constant", 0), ("equal", _)]:
                if not isinstance(feature := features[int(j)], Number) or feature.binary:
                    written[-3:] = [("constant", 1), ("feature", j), ("sub", 0)]
    return written


def add_scores(
    graph: Graph, step: Step, features: Mapping[int, Feature], ranks: Sequence[int] = ()
) -> list[int]:
    """Add a model's score for each class, which may have `ranks`. Returns their positions."""
    nodes = [0] * (max(features, default=0) + 1)
    for j in used_features(step):
        nodes[j] = features[j].node(graph)
    terms = [graph.tree(_negations(term, features), nodes) for term in step.terms]
    scores = [
        graph.weighted_sum(zip(slopes, terms, strict=True), intercept)
        for intercept, *slopes in step.coefficients.tolist()
    ]
    if step.cuts:
        return ordered_scores(graph, scores[0], ranks, step.cuts)
    return scores if len(scores) > 1 else [graph.constant(0), *scores]
