"""Ordered classes: one score, and a cut between each class and the next.

A class's log odds against the one below it are the score less their cut. In a softmax, the class
of rank k then has k times the score, less the cuts below it.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from symclass.formulas.additive import decompose
from symclass.formulas.algebra import weighted_terms
from symclass.formulas.formula import Formula
from symclass.formulas.graph import Graph
from symclass.formulas.shapes import for_reading, tidy_sum


class Scale(NamedTuple):
    score: Formula  # as the log odds of two classes, with the same terms in the same order
    order: list[int]  # the classes, from the lowest
    cuts: list[float]

    @property
    def ranks(self) -> list[int]:
        return np.argsort(self.order).tolist()

    def bands(self, shares: Sequence[float] = ()) -> list[tuple[int, float]]:
        """The classes that are ever predicted, each with the score up to which it is."""
        ratios = np.diff(np.log(np.array(shares)[self.order])) if shares else 0
        heights = np.r_[0, np.cumsum(np.array(self.cuts) + ratios)]
        found, rank = [], 0
        while rank < len(self.cuts):  # The next line to overtake this one, in the softmax.
            meetings = (heights[rank + 1 :] - heights[rank]) / np.arange(1, len(heights) - rank)
            found.append((self.order[rank], float(meetings.min())))
            rank += 1 + int(meetings.argmin())
        return [*found, (self.order[-1], np.inf)]


def ordered_scores(
    graph: Graph, score: int, ranks: Sequence[int], cuts: Sequence[float]
) -> list[int]:
    """Add each class's input to the softmax. Returns their positions."""
    intercepts = [tidy_sum(*(-cut for cut in cuts[:rank])) for rank in ranks]
    return [graph.weighted_sum([(k, score)], b) for k, b in zip(ranks, intercepts, strict=True)]


def as_scale(formula: Formula) -> Scale | None:
    """None unless the classes' scores are 0, 1, 2, ... times one sum, but for their constants."""
    if len(formula.roots) < 3 or formula.one_vs_rest:
        return None
    terms = decompose(formula)
    order = np.argsort(np.abs(terms.coefficients).sum(axis=0), kind="stable")
    slopes = terms.coefficients[:, order[1]]
    multiples = np.outer(slopes, np.arange(len(order)))
    if not len(slopes) or not np.allclose(terms.coefficients[:, order], multiples, 1e-9, 0):
        return None
    graph = Graph()
    graph.insert(formula)

    def alone(constant: float) -> Formula:
        score = graph.weighted_sum(zip(slopes.tolist(), terms.positions, strict=True), constant)
        roots, labels = [graph.constant(0), score], ["the class below", "a class"]
        return graph.formula(roots, labels, formula.columns, kinds=formula.kinds)

    # What a column's table would leave as a constant goes into the cuts.
    printed = for_reading(alone(0))[0]
    shift = weighted_terms(printed.nodes, printed.roots[1])[1]
    cuts = [tidy_sum(a, -b, -shift) for a, b in pairwise(terms.intercepts[order])]
    return Scale(alone(-shift), order.tolist(), cuts)
