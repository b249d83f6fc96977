"""Sizes are read from stored text, so they are held here to the text that `describe` writes."""

import pytest

from symclass.analysis.sizes import printed_size
from symclass.formulas.export.text import describe
from symclass.formulas.graph import Graph
from symclass.formulas.scale import ordered_scores


def two_classes(graph, a, b):
    return [graph.constant(0), graph.weighted_sum([(2, a)], 1)]  # 1 + 2 * a


def three_classes(graph, a, b):
    return [a, b, graph.apply("mul", a, b)]


def with_a_glossary(graph, a, b):
    return [graph.constant(0), graph.apply("div", a, b)]  # protected_div(a, b)


def ordered_classes(graph, a, b):
    score = graph.weighted_sum([(2, a), (3, b)], 0)  # 2 * a + 3 * b
    return ordered_scores(graph, score, [0, 1, 2], [-1, 1])


def points_card(graph, a, b):
    old, tall = (graph.apply("greater", graph.coalesce(k, 0), graph.constant(5)) for k in (0, 1))
    total = graph.weighted_sum([(2, old), (3, tall)], 0)  # +2 if a > 5, and +3 if b > 5
    return [graph.constant(0), graph.weighted_sum([(0.5, total)], -1)]


@pytest.mark.parametrize(
    ("scores", "size"),
    [
        (two_classes, 5),
        (three_classes, 5),
        (with_a_glossary, 3),
        (ordered_classes, 7),
        (points_card, 10),
    ],
)
def test_only_the_scores_of_a_description_count(scores, size):
    graph = Graph()
    roots = scores(graph, graph.column(0), graph.column(1))
    text = describe(graph.formula(roots, "xyz"[: len(roots)], ["a", "b"]))
    assert printed_size(text) == size, text


def test_symbols_are_counted_as_by_hand():
    text = "t1 = (`a b` - 3.5) / 2e-05\nscore['x = 1'] = -t1**2\n"
    text += "score[2] = max(t1, x)\nPredict 1 if score > 0"
    assert printed_size(text) == 5 + 4 + 3
    table = 'score = 1\n      + by job:\n            2   if "a b", "c"\n            0   otherwise'
    assert printed_size(table) == 6
