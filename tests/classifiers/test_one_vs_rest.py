import numpy as np
import pytest
from gplearn.genetic import SymbolicRegressor
from sklearn.datasets import load_digits, load_iris
from sklearn.dummy import DummyRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LinearRegression
from sklearn.metrics import roc_auc_score

from symclass import SymbolicOneVsRest


def test_gplearn_at_its_default_metric_learns_rare_classes():
    X, y = load_digits(return_X_y=True)
    regressor = SymbolicRegressor(population_size=60, generations=2)
    model = SymbolicOneVsRest(regressor, random_state=0).fit(X[:400], y[:400])
    assert roc_auc_score(y[400:], model.predict_proba(X[400:]), multi_class="ovr") > 0.75
    assert regressor.metric == "mean absolute error"


def test_outputs_far_from_zero_keep_their_boundary():
    x = np.random.default_rng(0).normal(size=(150, 1))
    X, y = x + 1e6, x[:, 0] > 0
    regressor = SymbolicRegressor(population_size=30, generations=2, function_set=["add"])
    model = SymbolicOneVsRest(regressor, standardize=False, random_state=0).fit(X, y)
    assert model.score(X, y) > 0.95


def test_a_constant_regressor_is_not_accepted_in_silence():
    model = SymbolicOneVsRest(DummyRegressor(strategy="median"), expression=lambda _: "0")
    with pytest.warns(ConvergenceWarning, match="only a constant"):
        model.fit(*load_iris(return_X_y=True))


class LargestFeature(LinearRegression):
    def predict(self, X):
        return X.max(axis=1)


def test_a_maximum_may_have_three_arguments_as_sympy_prints_it():
    X = np.random.default_rng(0).random((200, 3))
    y = X.max(axis=1) > 0.8
    model = SymbolicOneVsRest(LargestFeature(), expression=lambda _: "Max(x0, x1, x2)")
    scores = model.set_params(standardize=False).fit(X, y).decision_function(X.copy())
    assert roc_auc_score(y, scores) == 1
