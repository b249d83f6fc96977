import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer, load_wine
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from symclass._compat import logistic_penalty
from symclass.classifiers.logistic import LogisticClf


@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_checks():
    excused = {"check_sample_weight_equivalence_on_dense_data": "Repeats are `counts`."}
    check_estimator(LogisticClf(), expected_failed_checks=excused)


def test_uneven_weights_lower_the_effective_sample_size():
    X, y = load_wine(return_X_y=True)
    weights = np.random.default_rng(0).lognormal(size=len(y))
    kish = weights * weights.sum() / np.square(weights).sum()
    weighted = LogisticClf().fit(X, y, sample_weight=500 * weights).predict_proba(X)
    counted = LogisticClf().fit(X, y, counts=kish).predict_proba(X)
    np.testing.assert_allclose(weighted, counted, atol=0.01)


@pytest.mark.parametrize("load", [load_breast_cancer, load_wine])
@pytest.mark.parametrize("C", [0.01, 1])
def test_it_is_scikit_learns_model_behind_a_scaler(load, C):
    X, y = load(return_X_y=True)
    X[:, 0] += 1e6  # The intercept has to make up for a rounded slope.
    expected = (
        make_pipeline(StandardScaler(), LogisticRegression(**logistic_penalty(C)))
        .fit(X, y)
        .predict_proba(X)
    )
    model = LogisticClf(C).fit(X, y)
    np.testing.assert_allclose(model.predict_proba(X), expected, atol=2e-3)
    scores = 1 if len(model.classes_) == 2 else 3
    assert model.n_nodes_ == X.shape[1] + scores * (X.shape[1] + 1)


def test_a_column_against_its_monotonic_constraint_is_left_out():
    random = np.random.default_rng(0)
    X = random.normal(size=(300, 3))
    y = X @ [1, -1, 1] + random.logistic(size=300) > 0
    model = LogisticClf(monotonic_cst=[1, 1, 0]).fit(X, y)
    without = LogisticClf().fit(X[:, [0, 2]], y)
    np.testing.assert_allclose(model.predict_proba(X), without.predict_proba(X[:, [0, 2]]), 1e-3)
    assert LogisticClf(monotonic_cst=[-1, 1, -1]).fit(X, y).predict_proba(X)[:, 1] == pytest.approx(
        y.mean(), abs=1e-4
    )
    with pytest.raises(ValueError, match="two classes"):
        LogisticClf(monotonic_cst=[1, 0, 0]).fit(X, np.arange(300) % 3)
