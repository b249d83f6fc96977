import numpy as np
import pytest
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression

from symclass._compat import logistic_penalty
from symclass.model.decision import Decision
from symclass.search.metrics import Predictions, explained
from symclass.search.trials import Trial
from symclass.selection.calibration import calibrate_if_needed, fit_calibration
from symclass.selection.choice import Candidate, Form, as_good_as_the_best, pareto_front


def world(n_classes, rows, seed=0):
    """True scores, and classes drawn from them."""
    random = np.random.default_rng(seed)
    scores = 1.5 * random.normal(size=(rows, n_classes))
    return scores, random.multinomial(1, softmax(scores, axis=1)).argmax(axis=1)


def folds(scores, truth):
    parts = zip(np.array_split(scores, 3), np.array_split(truth, 3), strict=True)
    return [Predictions(y, s.argmax(axis=1), softmax(s, axis=1)) for s, y in parts]


def test_for_two_classes_it_is_a_logistic_regression_on_the_log_odds():
    scores, truth = world(2, 600)
    rows = Predictions.joined(folds(0.3 * scores + [0, 1], truth))
    log_odds = np.diff(np.log(rows.risks))
    expected = (
        LogisticRegression(**logistic_penalty(1e9), tol=1e-9)
        .fit(log_odds, truth)
        .predict_proba(log_odds)
    )
    found = fit_calibration(rows, cautious=False).apply(rows.risks)
    np.testing.assert_allclose(found, expected, atol=1e-3)


@pytest.mark.parametrize("n_classes", [2, 5])
def test_timid_probabilities_are_mended_and_true_ones_left_alone(n_classes):
    scores, truth = world(n_classes, 6000)
    timid = folds(0.1 * scores + 0.2 * np.arange(n_classes), truth)
    calibration, by_fold = calibrate_if_needed(timid, None)
    for mended in (calibration.apply(Predictions.joined(timid).risks), np.vstack(by_fold)):
        assert np.abs(mended - softmax(scores, axis=1)).mean() < 0.01
    true = [folds(*world(n_classes, 300, seed)) for seed in range(20)]
    assert sum(bool(calibrate_if_needed(each, None)[0]) for each in true) <= 2


def test_a_fold_is_calibrated_without_its_own_labels():
    scores, truth = world(2, 3000)
    other = np.r_[np.random.default_rng(0).permutation(truth[:100]), truth[100:]]
    first, second = (calibrate_if_needed(folds(0.1 * scores, y), None)[1] for y in (truth, other))
    assert [(a == b).all() for a, b in zip(first, second, strict=True)] == [True, False, False]


def test_only_a_smaller_formula_is_kept_beside_a_better_one():
    def candidate(number, score, n_nodes):
        trial = Trial(number, "A", {}, 0, "complete", score=score, n_nodes=n_nodes)
        return Candidate(None, trial, Form.SUM_OF_TERMS, [], [])

    trials = [(0.4, 10), (0.5, 30), (0.3, 10), (0.45, 40), (0.5, 20), (0.1, 3), (0.4, 10)]
    front = pareto_front(candidate(number, *each) for number, each in enumerate(trials))
    assert [each.trial.trial for each in front] == [4, 0, 5]


def test_separated_classes_do_not_become_certain():
    truth = np.arange(60) % 2
    rows = Predictions.joined(folds(0.1 * np.eye(2)[truth], truth))
    assert fit_calibration(rows).apply(rows.risks).max() == pytest.approx(31 / 32, abs=1e-3)


@pytest.mark.parametrize(
    ("blur", "rows", "order"),
    [(0.2, 300, ["small", "large", "nest", "trees"]), (0.2, 30_000, ["nest", "trees"])],
)
def test_a_harder_model_wins_only_by_more_than_the_noise(blur, rows, order):
    scores, truth = world(2, rows, seed=2)
    blurred = scores + blur * np.random.default_rng(0).normal(size=scores.shape)

    def candidate(name, form, n_nodes, own):
        trial = Trial(0, name, {}, 0, "complete", score=0.0, n_nodes=n_nodes)
        return Candidate(None, trial, form, folds(own, truth), [])

    candidates = [
        candidate("trees", Form.BLACK_BOX, None, scores),
        candidate("nest", Form.NESTED_FORMULA, 9, scores),
        candidate("large", Form.SUM_OF_TERMS, 40, blurred),
        candidate("small", Form.SUM_OF_TERMS, 13, blurred),
        candidate("constant", Form.SUM_OF_TERMS, 1, 0 * scores),
    ]
    assert [each.name for each in as_good_as_the_best(candidates, explained, None)] == order


@pytest.mark.parametrize(
    ("decision", "cut", "classes"),
    [
        (Decision(positive=1), 0.5, [0, 0, 0, 1]),
        (Decision((0.8, 0.2), positive=1), 0.2, [0, 1, 1, 1]),
        (Decision(positive=1, threshold=0.25), 0.25, [0, 1, 1, 1]),
        (Decision(positive=0, threshold=0.75), 0.75, [0, 0, 1, 1]),
    ],
)
def test_decisions(decision, cut, classes):
    risk = np.array([0.125, 0.25, 0.375, 0.875])
    assert (decision.cut, decision.apply(np.c_[1 - risk, risk]).tolist()) == (cut, classes)
