"""Formulas and tables that several tests share."""

import numpy as np
import pandas as pd

from symclass.formulas.additive import AdditiveModel, Link
from symclass.formulas.algebra import as_additive
from symclass.formulas.decision import Decision
from symclass.formulas.export.python import python_source
from symclass.formulas.graph import Graph
from symclass.tables.dataset import Schema
from symclass.tables.parsers import Column, read_column

CLINIC = ["age", "job", "smoker", "seen"]
KINDS = ["number", "category", "boolean", "date"]
EDGES = [-4, 0, 0.0005, 0.001, -0.001, 0.002, 1, 2.5]
ARITY = dict.fromkeys(["neg", "abs", "sqrt", "log", "square"], 1)
ARITY |= dict.fromkeys(["add", "sub", "mul", "div", "smooth_div", "min", "max"], 2)
ARITY |= dict.fromkeys(["if_positive", "if_negative", "clip"], 3)
ARITY |= dict.fromkeys(["greater", "less", "equal"], 2)


def random_tree(rng, n_columns, depth=4):
    if depth == 0 or rng.random() < 0.15:
        constant = float(rng.choice([0, 1, -1, -2.5]))
        return constant if rng.random() < 0.15 else int(rng.integers(n_columns))
    name = str(rng.choice([*ARITY, "add", "sub", "sub", "neg"]))
    return (name, *(random_tree(rng, n_columns, depth - 1) for _ in range(ARITY[name])))


def postfix(tree):
    if not isinstance(tree, tuple):
        return [("feature" if isinstance(tree, int) else "constant", tree)]
    return [token for child in tree[1:] for token in postfix(child)] + [(tree[0], 0)]


def build(trees, columns=("a", "b")):
    graph = Graph()
    features = [graph.column(j) for j in range(len(columns))]
    roots = [graph.tree(postfix(tree), features) for tree in trees]
    return graph.formula(roots, ["low", "it's {mid}", "high\n"][: len(trees)], columns)


def columns_of(formula):
    """Columns whose categories are those that the formula names."""
    sets = tuple(m for node in formula.nodes if node.name == "in_set" for m in node.value)
    pairs = zip(formula.columns, formula.kinds, strict=True)
    return [
        Column(name, kind, categories=sets if kind == "category" else ()) for name, kind in pairs
    ]


def values_of(formula, frame):
    return {column.name: read_column(frame[column.name], column) for column in columns_of(formula)}


def module_source(formula):
    return python_source(as_additive(formula), Schema.of(columns_of(formula)), Decision())


def exported(source):
    module = {}
    exec(source, module)
    return module


def clinic_formula(
    columns=CLINIC, labels=("no", "yes"), jobs=("part time", "freelance"), additive=False
):
    graph = Graph()
    age, job, smoker, seen = map(graph.column, range(4))
    day = graph.coalesce(seen, 19000)
    terms = [
        (0.05, graph.coalesce(age, 40)),
        (1.5, graph.indicator("is_missing", age)),
        (-2, graph.in_set(job, jobs)),
        (0.5, graph.indicator("is_missing", job)),
        (0.75, graph.coalesce(smoker, 0)),
        (0.25, graph.apply("greater", day, graph.constant(19100))),
        (0.001, graph.apply("sub", day, graph.constant(19000))),
    ]
    if additive:
        coefficients, nodes = zip(*terms, strict=True)
        like = graph.formula([], labels, columns, kinds=KINDS)
        return AdditiveModel.build(graph, nodes, coefficients, [-3], Link.logistic(), like)
    roots = [graph.constant(0), graph.weighted_sum(terms, -3)]
    return graph.formula(roots, labels, columns, kinds=KINDS)


def clinic_rows():
    """Four rows, and the score of each under `clinic_formula`, worked by hand."""
    frame = pd.DataFrame(
        {
            "age": [20, None, 80, 60],
            "job": ["freelance", "nurse", None, "part time"],
            "smoker": [True, False, None, True],
            # Days 19000, 19200.5 and 19100.
            "seen": pd.to_datetime(
                ["2022-01-08 00:00", "2022-07-27 12:00", None, "2022-04-18 00:00"]
            ),
        }
    )
    return frame, np.array([-3.25, 0.9505, 1.5, -1.15])


def quadratic_formula(n_classes, n_trees, seed=0):
    """Minus each class's squared distance from its centre, over as many evolved features."""
    rng, graph = np.random.default_rng(seed), Graph()
    x = [graph.column(j) for j in range(4)]
    trees = [
        graph.apply("div", x[j % 4], graph.apply("add", x[j // 4 % 4], graph.constant(5 + j)))
        for j in range(n_trees)
    ]
    roots = []
    for _ in range(n_classes):
        rows = [zip(rng.normal(size=n_trees).round(4), trees[: j + 1]) for j in range(n_trees)]  # noqa: B905
        squares = [graph.apply("square", graph.weighted_sum(row, 0.25)) for row in rows]
        roots.append(graph.weighted_sum([(-0.5, square) for square in squares], 0))
    return graph.formula(roots, range(n_classes), list("abcd"))
