"""A formula as a sum of terms, and each row's reasons."""

import json
import pickle
from dataclasses import replace

import numpy as np
import pytest
from formula_helpers import (
    build,
    clinic_formula,
    clinic_rows,
    quadratic_formula,
    random_tree,
    values_of,
)
from scipy.special import logit, softmax

from symclass.formulas.additive import AdditiveModel, Link, strongest_reasons
from symclass.formulas.algebra import as_additive, calibrated, collect_like_terms
from symclass.formulas.export.text import class_formulas, describe
from symclass.formulas.formula import Formula
from symclass.formulas.graph import Graph

ROWS = values_of(clinic_formula(), clinic_rows()[0])
X = np.random.default_rng(0).normal(size=(200, 2))
LINKS = {
    "logistic": ([[3], [-1], [2]], [0.5], Link.logistic()),
    "points": ([[3], [-1], [2]], [0], Link.points(0.4, -0.7)),
    "ordinal": ([[3], [-1], [2]], [0], Link.ordinal([2, 0, 1], [-0.5, 1.25])),
    "softmax": ([[0, 3, 1], [0, -1, 0], [0.5, 0, 2]], [0, 1, -1], Link("softmax")),
}


def three_conditions(name):
    graph = Graph()
    a, b = (graph.coalesce(graph.column(j), 0) for j in range(2))
    splits = [(a, 0), (b, 0.5), (a, 1)]
    terms = [graph.apply("greater", x, graph.constant(split)) for x, split in splits]
    coefficients, intercepts, link = LINKS[name]
    like = graph.formula([], "xyz"[: len(link.loadings) or 3], "ab")
    return AdditiveModel.build(graph, terms, coefficients, intercepts, link, like)


@pytest.mark.parametrize("name", LINKS)
def test_each_link_gives_the_probabilities_worked_by_hand(name):
    terms = np.column_stack([X[:, 0] > 0, X[:, 1] > 0.5, X[:, 0] > 1])
    score = terms @ [3, -1, 2]
    logits = {
        "logistic": [0 * score, 0.5 + score],
        "points": [0 * score, -0.7 + 0.4 * score],
        "ordinal": [(score + 0.5) + (score - 1.25), 0 * score, score + 0.5],
        "softmax": (terms @ LINKS["softmax"][0] + [0, 1, -1]).T,
    }[name]
    np.testing.assert_allclose(three_conditions(name).predict_proba(X), softmax(logits, axis=0).T)


@pytest.mark.parametrize("name", LINKS)
def test_the_terms_survive_storage_and_are_found_again_in_a_bare_graph(name):
    model = three_conditions(name)
    data = json.loads(json.dumps(model.to_dict()))
    copies = AdditiveModel.from_dict(data), pickle.loads(pickle.dumps(model))
    for copy in (*copies, as_additive(Formula.from_dict(data))):
        assert (copy.link, copy.terms, copy.evolved) == (model.link, model.terms, False)
        np.testing.assert_array_equal(copy.coefficients, model.coefficients)
        assert describe(copy) == describe(model)


@pytest.mark.parametrize("name", LINKS)
def test_recalibrating_and_arranging_keep_the_link(name):
    model = three_conditions(name)
    offsets = [0.25, -1, 2][: len(model.labels)]
    expected = softmax(0.7 * np.log(model.predict_proba(X)) + offsets, axis=1)
    changed = calibrated(model, 0.7, offsets).arranged(X, 0 if len(offsets) == 2 else None)
    np.testing.assert_allclose(changed.predict_proba(X), expected, rtol=1e-5)
    assert changed.link.name == name
    assert name != "points" or sorted(changed.coefficients[:, 0]) == [-3, -2, 1]


def test_several_classes_are_one_table_against_the_class_with_fewest_terms():
    assert describe(three_conditions("softmax")).splitlines()[:7] == [
        "A class's score is its log odds against 'x'. Add up each term times its coefficient:",
        "    Term        'y'  'z'",
        "    constant      1   -1",
        "    [a > 0]       3    1",
        "    [b > 0.5]    -1",
        "    [a > 1]    -0.5  1.5",
        "Predict the class with the largest score; ties go to the first.",
    ]


def test_the_terms_of_any_formula_add_up_to_its_scores():
    rng = np.random.default_rng(0)
    for _ in range(300):
        formula = build([random_tree(rng, 2) for _ in range(3)])
        model = as_additive(formula)
        scores = model.intercepts + model.term_values(X[:20]) @ model.coefficients
        logits = scores @ model.loadings + (model.link.offsets or 0)
        np.testing.assert_allclose(
            softmax(logits, axis=1), formula.predict_proba(X[:20]), atol=1e-8
        )
        assert not {formula.nodes[i].name for i in model.terms} & {"add", "sub", "neg", "over"}


def test_terms_are_grouped_by_their_columns():
    first = ("add", ("mul", 0, 1), ("sub", ("log", 0), ("mul", 2.0, 0)))
    model = as_additive(build([first, 1, 0.0]))
    by_columns = {
        key: model.coefficients[group, :2].tolist() for key, group in model.groups.items()
    }
    assert by_columns == {(0,): [[-2, 0], [1, 0]], (1,): [[0, 1]], (0, 1): [[1, 0]]}


@pytest.mark.parametrize(
    ("tree", "text"),
    [
        (("sub", ("sub", ("neg", ("log", 0)), ("log", 0)), ("log", 0)), "-3 * protected_log(a)"),
        (("add", ("add", 0.1, ("log", 0)), 0.2), "0.3 + protected_log(a)"),
        (("log", ("mul", 2.0, ("mul", 3.0, 0))), "protected_log(6 * a)"),
        (("add", ("mul", 2.0, ("add", ("log", 1), 0)), ("log", 1)), "3 * protected_log(b) + 2 * a"),
        (("if_positive", ("add", ("add", 0.1, 0), 0.2), 0, 1), "if_positive(a + 0.1 + 0.2, a, b)"),
    ],
)
def test_a_tree_is_printed_with_like_terms_collected_where_that_is_exact(tree, text):
    assert class_formulas(build([tree, 1]))["low"] == text


def test_collecting_like_terms_changes_no_score():
    rng = np.random.default_rng(0)
    for _ in range(300):
        formula = build([random_tree(rng, 2, 5) for _ in range(3)])
        np.testing.assert_allclose(
            collect_like_terms(formula).outputs(X), formula.outputs(X), 1e-9, 1e-9
        )


def named(formula, rows, n, predicted, positive=None, means=None):
    model = as_additive(formula)
    sources, amounts = strongest_reasons(model, rows, n, np.array(predicted), positive, means)
    names = [" & ".join(formula.columns[j] for j in group) for group in model.groups]
    return np.array([*names, ""])[sources].tolist(), amounts


def test_reasons_push_toward_the_prediction_and_start_from_the_imputed_row_by_default():
    names, amounts = named(clinic_formula(), ROWS, 2, [0, 1, 1, 1], positive=1)
    assert names[:3] == [["job", "age"], ["age", "seen"], ["age", "job"]]
    np.testing.assert_allclose(amounts[:3], [[-2, -1], [1.5, 0.4505], [2, 0.5]])
    assert named(clinic_formula(), ROWS, 2, [1] * 4, positive=1)[0][0] == ["smoker", ""]


@pytest.mark.parametrize("one_vs_rest", [False, True])
def test_reasons_for_and_against_add_up_to_the_log_odds_less_their_mean(one_vs_rest):
    formula = replace(clinic_formula(), one_vs_rest=one_vs_rest)
    means, log_odds = (
        as_additive(formula).term_means(ROWS),
        logit(formula.predict_proba(ROWS)[:, 1]),
    )
    amounts = np.hstack([named(formula, ROWS, 6, [k] * 4, 1, means)[1] for k in (0, 1)])
    np.testing.assert_allclose(np.nansum(amounts, axis=1), log_odds - log_odds.mean())


def test_with_more_classes_a_reason_is_against_the_mean_of_the_others():
    formula = build([("mul", 3.0, 0), ("add", 0, 1), ("mul", 0, 1)])
    names, amounts = named(formula, [[2, 5]] * 2, 2, [0, 2])
    assert names == [["a", ""], ["a & b", ""]]
    np.testing.assert_array_equal(amounts, [[5, np.nan], [10, np.nan]])


def test_calibration_does_not_hide_the_terms_of_one_class_against_the_rest():
    formula = replace(quadratic_formula(3, 2), one_vs_rest=True)
    before, after = as_additive(formula), as_additive(calibrated(formula, 0.7, [0, 1, 2]))
    np.testing.assert_array_equal(after.coefficients, before.coefficients)
    assert after.link.name == "one_vs_rest"


def test_a_constant_formula_has_no_reasons():
    formula = build([0.0, 1.0])
    assert as_additive(formula).term_means([[1, 2]]) == []
    assert named(formula, [[1, 2]], 1, [0], means=[])[0] == [[""]]


def test_arranging_orders_terms_by_column_and_scores_the_positive_class():
    graph = Graph()
    a, b = graph.column(0), graph.column(1)
    terms = [graph.apply("greater", a, graph.constant(0)), b, a, graph.apply("mul", a, b)]
    like = graph.formula([], ["bad", "good"], "ab")
    model = AdditiveModel.build(graph, terms, [0.1, -1, 3, 2], [0.5], Link.logistic(), like)
    turned = model.arranged(X, positive=0)
    assert class_formulas(turned)["bad"] == "-0.5 - 3 * a - 0.1 * [a > 0] - 2 * (a * b) + b"
    assert "Predict 'bad' if score >= 0, else 'good'." in describe(turned)
    np.testing.assert_allclose(turned.predict_proba(9 * X), model.predict_proba(9 * X))
    assert model.arranged(X).link == turned.arranged(X, 1).link == Link.logistic(1)
