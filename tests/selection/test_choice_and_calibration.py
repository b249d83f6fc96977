"""Choosing a model and a formula from out-of-fold predictions, and calibrating them."""

import numpy as np
import pytest
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression

from symclass._compat import logistic_penalty
from symclass.formulas.decision import Decision
from symclass.search.metrics import Predictions, auc
from symclass.search.trials import Trial
from symclass.selection.choice import (
    Candidate,
    Chooser,
    Form,
    choices_without_each_fold,
    greedy_weights,
    pareto_front,
    predictions_by_fold,
)
from symclass.selection.options import Options
from symclass.selection.problem import new_problem
from symclass.tables.dataset import Dataset
from symclass.validation.calibration import calibration_slope, fit_calibration


def world(n_classes, rows, seed=0):
    """True scores, and classes drawn from them."""
    random = np.random.default_rng(seed)
    scores = 1.5 * random.normal(size=(rows, n_classes))
    return scores, random.multinomial(1, softmax(scores, axis=1)).argmax(axis=1)


def folds(scores, y_true):
    parts = zip(np.array_split(scores, 3), np.array_split(y_true, 3), strict=True)
    return [Predictions(y, s.argmax(axis=1), softmax(s, axis=1)) for s, y in parts]


def test_for_two_classes_it_is_a_logistic_regression_on_the_log_odds():
    scores, y_true = world(2, 600)
    rows = Predictions.concatenate(folds(0.3 * scores + [0, 1], y_true))
    log_odds = np.diff(np.log(rows.probabilities))
    expected = (
        LogisticRegression(**logistic_penalty(1e9), tol=1e-9)
        .fit(log_odds, y_true)
        .predict_proba(log_odds)
    )
    actual = fit_calibration(rows, smoothed=False).apply(rows.probabilities)
    np.testing.assert_allclose(actual, expected, atol=1e-3)


@pytest.mark.parametrize("n_classes", [2, 5])
def test_underconfident_probabilities_are_recalibrated(n_classes):
    scores, y_true = world(n_classes, 6000)
    underconfident = Predictions.concatenate(
        folds(0.1 * scores + 0.2 * np.arange(n_classes), y_true)
    )
    recalibrated = fit_calibration(underconfident).apply(underconfident.probabilities)
    assert np.abs(recalibrated - softmax(scores, axis=1)).mean() < 0.01


def test_the_slope_and_its_error_are_those_of_a_logistic_regression():
    from statsmodels.api import Logit, add_constant

    scores, y_true = world(2, 300)
    rows = Predictions.concatenate(folds(0.5 * scores, y_true))
    expected = Logit(y_true, add_constant(np.diff(np.log(rows.probabilities)))).fit(disp=False)
    slope, error = calibration_slope(rows)
    assert (slope.value, error) == pytest.approx((expected.params[1], expected.bse[1]), rel=1e-3)


def candidate(name, form, n_nodes, scores, y_true):
    trial = Trial(0, name, {}, 0, "complete", score=0.0, n_nodes=n_nodes)
    return Candidate(
        None, trial, form, Predictions.concatenate(folds(scores, y_true)), [], [], name
    )


def problem_of(y_true, **options):
    table = Dataset.from_arrays(np.zeros((len(y_true), 1)), y_true, ["x"])
    return new_problem(table, Options(None, "y", **options))


def test_the_luck_of_the_best_of_many_guesses_is_not_in_its_score():
    chosen, honest = [], []
    for seed in range(10):
        random = np.random.default_rng(seed)
        y_true = random.integers(0, 2, 90)
        guesses = [
            candidate(f"A{n}", Form.BLACK_BOX, None, random.normal(size=(90, 2)), y_true)
            for n in range(30)
        ]
        problem = problem_of(y_true)
        chooser = Chooser(problem)
        chosen.append(auc(chooser.predictions(chooser.choose(guesses).model)).value)
        models = [choice.model for choice in choices_without_each_fold(problem, guesses)]
        honest.append(auc(predictions_by_fold(problem, models)).value)
    assert np.mean(chosen) > 0.58
    assert np.mean(honest) == pytest.approx(0.5, abs=0.04)


def test_only_a_smaller_formula_is_kept_beside_a_better_one():
    def scored(number, score, n_nodes):
        trial = Trial(number, "A", {}, 0, "complete", score=score, n_nodes=n_nodes)
        return Candidate(None, trial, Form.SUM_OF_TERMS, None, [], [], "A")

    trials = [(0.4, 10), (0.5, 30), (0.3, 10), (0.45, 40), (0.5, 20), (0.1, 3), (0.4, 10)]
    front = pareto_front(scored(number, *pair) for number, pair in enumerate(trials))
    assert [item.trial.trial for item in front] == [4, 0, 5]


def test_greedy_weights_come_close_to_the_best_mixture():
    likelihoods = np.random.default_rng(0).beta([[3], [3], [1]], [[2], [3], [3]], (3, 500))
    weights = greedy_weights(likelihoods, np.ones(3), np.ones(500))
    grid = [(a, b, 20 - a - b) for a in range(21) for b in range(21 - a)]
    best = np.log(np.array(grid) / 20 @ likelihoods).mean(axis=1).max()
    assert weights.sum() == pytest.approx(1)
    assert np.log(weights @ likelihoods).mean() > best - 0.03


def test_the_formula_is_the_smallest_that_keeps_the_gain_and_a_tree_must_do_clearly_better():
    scores, y_true = world(2, 3000)
    noise = np.random.default_rng(1).normal(size=scores.shape)

    def formula(name, form, n_nodes, blur):
        return candidate(name, form, n_nodes, scores + blur * noise, y_true)

    sums = [formula("F", Form.SUM_OF_TERMS, *pair) for pair in [(90, 0), (30, 0.1), (5, 0.8)]]
    tree = formula("T", Form.EVOLVED_TREE, 3, 0)
    chooser = Chooser(problem_of(y_true))
    assert chooser.choose([*sums, tree]) == ({sums[1]: 1}, sums[1])
    assert chooser.formula([sums[2], tree]) is tree
    black_box = candidate("B", Form.BLACK_BOX, None, scores, y_true)
    model, chosen = chooser.choose([sums[2], black_box])
    assert chosen is sums[2]
    assert model[black_box] > 0.8


def test_separated_classes_do_not_become_certain():
    y_true = np.arange(60) % 2
    rows = Predictions.concatenate(folds(0.1 * np.eye(2)[y_true], y_true))
    assert fit_calibration(rows).apply(rows.probabilities).max() == pytest.approx(31 / 32, abs=1e-3)


@pytest.mark.parametrize(
    ("decision", "threshold", "classes"),
    [
        (Decision(positive=1), 0.5, [0, 0, 0, 1]),
        (Decision((0.8, 0.2), positive=1), 0.2, [0, 1, 1, 1]),
        (Decision(positive=1, threshold=0.25), 0.25, [0, 1, 1, 1]),
        (Decision(positive=0, threshold=0.75), 0.75, [0, 0, 1, 1]),
    ],
)
def test_decisions(decision, threshold, classes):
    risk = np.array([0.125, 0.25, 0.375, 0.875])
    assert (decision.cut, decision.apply(np.c_[1 - risk, risk]).tolist()) == (threshold, classes)
