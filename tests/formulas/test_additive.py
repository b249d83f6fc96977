"""A formula as a sum of terms, and each row's reasons."""

from dataclasses import replace

import numpy as np
import pytest
from formula_helpers import build, clinic_formula, clinic_rows, quadratic_formula, random_tree
from scipy.special import logit

from symclass.formulas.additive import arranged, decompose, reasons, term_means
from symclass.formulas.algebra import calibrated
from symclass.formulas.export.text import class_formulas, describe
from symclass.formulas.graph import Graph

FRAME, SCORES = clinic_rows()


def test_the_terms_of_any_formula_add_up_to_its_scores():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(20, 2))
    for _ in range(300):
        formula = build([random_tree(rng, 2) for _ in range(3)])
        terms = decompose(formula)
        total = terms.intercepts + terms.values(X) @ terms.coefficients
        np.testing.assert_allclose(total, formula.outputs(X), rtol=1e-9, atol=1e-9)
        assert not {formula.nodes[i].name for i in terms.positions} & {"add", "sub", "neg", "over"}


def test_terms_are_grouped_by_their_columns():
    terms = decompose(build([("add", ("mul", 0, 1), ("sub", ("log", 0), ("mul", 2.0, 0))), 1]))
    found = {key: terms.coefficients[group].tolist() for key, group in terms.groups().items()}
    assert found == {(0,): [[-2, 0], [1, 0]], (1,): [[0, 1]], (0, 1): [[1, 0]]}


def named(formula, *arguments, **options):
    sets, sources, amounts = reasons(formula, *arguments, **options)
    names = [" & ".join(formula.columns[j] for j in own) for own in sets]
    return np.array(names)[sources].tolist(), amounts


def test_reasons_have_the_sign_asked_for_and_start_from_the_row_of_fills_by_default():
    names, amounts = named(clinic_formula(), FRAME[:3], 2, toward=1, signs=[-1, 1, 1])
    assert names == [["job", "age"], ["age", "seen"], ["age", "job"]]
    np.testing.assert_allclose(amounts, [[-2, -1], [1.5, 0.4505], [2, 0.5]])
    assert named(clinic_formula(), FRAME[:1], 2, toward=1)[0] == [["smoker", ""]]
    assert named(clinic_formula(), FRAME[:3], 2, toward=1, signs=None)[0] == names


@pytest.mark.parametrize("one_vs_rest", [False, True])
def test_reasons_for_and_against_add_up_to_the_log_odds_less_their_mean(one_vs_rest):
    formula = replace(clinic_formula(), one_vs_rest=one_vs_rest)
    means, toward = term_means(formula, FRAME), np.array([0, 1, 1, 0])
    log_odds = logit(formula.predict_proba(FRAME))
    expected = (log_odds - log_odds.mean(axis=0))[range(4), toward]
    amounts = np.hstack([reasons(formula, FRAME, 6, toward, means, s)[2] for s in (1, -1)])
    np.testing.assert_allclose(np.nansum(amounts, axis=1), expected)
    alone = reasons(formula, FRAME[2:3], 6, 1, means)[2]
    np.testing.assert_array_equal(alone[0], amounts[2, :6])


def test_with_more_classes_a_reason_is_against_the_mean_of_the_others():
    formula = build([("mul", 3.0, 0), ("add", 0, 1), ("mul", 0, 1)])
    names, amounts = named(formula, [[2, 5]] * 2, 2, toward=0, signs=[1, -1])
    assert names == [["a", ""], ["a & b", "b"]]
    np.testing.assert_array_equal(amounts, [[5, np.nan], [-5, -2.5]])


def test_calibration_does_not_hide_the_terms_of_one_class_against_the_rest():
    formula = replace(quadratic_formula(3, 2), one_vs_rest=True)
    before, after = decompose(formula), decompose(calibrated(formula, 0.7, [0, 1, 2]))
    np.testing.assert_array_equal(after.coefficients, before.coefficients)
    assert after.one_vs_rest


def test_a_constant_formula_has_no_reasons():
    formula = build([0.0, 1.0])
    assert term_means(formula, [[1, 2]]) == []
    assert named(formula, [[1, 2]], 1, 0, [])[0] == [[""]]


def test_arranging_orders_terms_by_column_and_scores_the_positive_class():
    graph = Graph()
    a, b = graph.column(0), graph.column(1)
    step = graph.apply("greater", a, graph.constant(0))
    score = graph.weighted_sum([(0.1, step), (-1, b), (3, a), (2, graph.apply("mul", a, b))], 0.5)
    formula = graph.formula([graph.constant(0), score], ["bad", "good"], "ab")
    X = np.random.default_rng(0).normal(size=(200, 2))
    turned = arranged(formula, X, positive=0)
    assert class_formulas(turned)["bad"] == "-0.5 - 3 * a - 0.1 * [a > 0] - 2 * (a * b) + b"
    assert "Predict 'bad' if score >= 0, else 'good'." in describe(turned)
    np.testing.assert_allclose(turned.predict_proba(9 * X), formula.predict_proba(9 * X))
    assert arranged(formula, X).scored_class() == arranged(turned, X, 1).scored_class() == 1


def test_arranging_leaves_a_sum_whose_order_matters():
    graph = Graph()
    a, b, c = map(graph.column, range(3))
    score = graph.weighted_sum([(1, c), (1e20, a), (-1e20, b)], 0)
    formula = graph.formula([graph.constant(0), score], "xy", "abc")
    X = np.random.default_rng(0).normal(size=(20, 2))[:, [0, 0, 1]]
    assert arranged(formula, X) is formula
