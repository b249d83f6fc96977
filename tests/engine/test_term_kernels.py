"""FormulaClf's arithmetic, against NumPy and scikit-learn."""

import numpy as np
import pytest
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression

from symclass._compat import logistic_penalty
from symclass.classifiers.additive.basis import Dictionary, as_terms
from symclass.classifiers.additive.glm import GLM, LogLoss, Variables
from symclass.classifiers.additive.inputs import Constraints
from symclass.classifiers.additive.tuning import Tuning
from symclass.engine.terms.kernels import best_gains, sweep
from symclass.formulas.graph import Graph
from symclass.tables.encode import Number


def new_dictionary(X):
    return Dictionary([Number(j, 0.0) for j in range(X.shape[1])], X, np.ones(len(X)), Tuning())


def test_a_sweep_solves_least_squares_and_a_second_undoes_it():
    X = np.random.default_rng(0).normal(size=(60, 21))
    matrix, pivots = X.T @ X, np.array([0, 2, 3, 5, 7, 8, 9, 11, 12, 14, 19])
    sweep(matrix, pivots)
    slopes, (left,), *_ = np.linalg.lstsq(X[:, pivots], X[:, -1])
    np.testing.assert_allclose(matrix[[*pivots, 20], -1], [*slopes, left])
    sweep(matrix, pivots[::-1].copy())
    np.testing.assert_allclose(matrix, X.T @ X, atol=1e-9)


@pytest.mark.parametrize("saving", [-np.inf, 50])
def test_a_gain_is_that_of_the_best_refit(saving):
    random = np.random.default_rng(0)
    in_model, new, y = (
        random.normal(size=(80, 3)),
        random.normal(size=(80, 5)),
        random.normal(size=80),
    )

    def loss(*columns):
        return np.linalg.lstsq(np.column_stack(columns), y)[1][0] / 2

    slopes, out = np.linalg.lstsq(in_model, y)[0], np.zeros(8)
    cross = new.T @ np.c_[in_model, y - in_model @ slopes]
    inverse = np.linalg.inv(in_model.T @ in_model)
    best_gains(cross, (new**2).sum(axis=0), inverse, slopes, np.full(3, saving * 1.0), 0.0, out)
    for gain, column in zip(out, new.T, strict=False):
        swaps = [loss(np.delete(in_model, i, axis=1), column) - saving for i in range(3)]
        assert gain == pytest.approx(loss(in_model) - min(loss(in_model, column), *swaps))


def test_the_loss_and_its_derivatives():
    random = np.random.default_rng(0)
    y, weights = random.integers(0, 3, 64), random.uniform(0.5, 2, 64)
    scores, values = random.normal(size=(3, 64)), random.normal(size=(5, 64)).astype(np.float32)
    loss, p, outputs = (
        LogLoss(y, weights, 3),
        softmax(scores, axis=0),
        np.array([2, 0, 1, 0, 2]),
    )
    point = loss.at(scores)
    assert point.value == pytest.approx(-weights @ np.log(p[y, range(64)]), rel=1e-5)
    np.testing.assert_allclose(point.residuals, (np.eye(3)[y].T - p) * weights, atol=1e-5)
    curvatures = (np.eye(3)[:, :, None] * p - p[:, None] * p)[np.ix_(outputs, outputs)] * weights
    expected = np.einsum("an,abn,bn->ab", values, curvatures, values)
    np.testing.assert_allclose(loss.hessian(point, values, outputs), expected, atol=1e-3)


def test_a_fit_is_a_ridge_logistic_regression():
    random = np.random.default_rng(0)
    X = random.normal(size=(200, 3))
    y = (X @ [1, -2, 0] + random.logistic(size=200) > 0).astype(int)
    dictionary = new_dictionary(X)
    terms = as_terms([0, *dictionary.plain])
    variables = Variables(terms, np.zeros(4, dtype=np.int64))
    glm = GLM(dictionary, LogLoss(y, np.ones(200), 2), Constraints(np.zeros(3)))
    fit = glm.fit(variables, np.zeros(4), ridge=5.0)
    theirs = LogisticRegression(**logistic_penalty(1 / 5)).fit((X - X.mean(0)) / X.std(0), y)
    np.testing.assert_allclose(fit.coefficients, [*theirs.intercept_, *theirs.coef_[0]], atol=0.01)


def test_every_term_is_written_as_the_search_saw_it():
    random = np.random.default_rng(0)
    columns = [random.lognormal(size=96), random.poisson(2, 96), random.random(96) < 0.5]
    X = np.column_stack([*columns, 5000 + random.normal(size=96)])
    dictionary = new_dictionary(X)
    singles = as_terms(np.arange(1, len(dictionary.functions)))
    products = random.integers(0, len(dictionary.functions), (4000, 3)) * (
        random.random((4000, 3)) < 0.8
    )
    terms = np.vstack([singles, -np.sort(-products)])
    terms = terms[dictionary.are_readable(terms)]
    graph = Graph()
    leaves = [graph.column(j) for j in range(4)]
    roots = [graph.tree(dictionary.tokens(term), leaves) for term in terms]
    written = graph.formula(roots, range(len(roots)), "abcd").outputs(X).T
    values, moments = dictionary.values(terms)
    np.testing.assert_allclose(values, (written - moments[:, :1]) / moments[:, 1:], atol=0.01)
    assert np.count_nonzero(terms[:, 2]) > 20
