import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from sklearn.datasets import make_classification
from sklearn.utils.estimator_checks import parametrize_with_checks
from xgboost import XGBClassifier

from symclass.classifiers.boosters import LightGBMClf, XGBoostClf
from symclass.deadline import TimeLimitExceeded, time_limit

both = pytest.mark.parametrize("kind", [XGBoostClf, LightGBMClf])


def problem(classes=3, rows=200):
    return make_classification(
        rows, 4, n_informative=4, n_redundant=0, n_classes=classes, random_state=0
    )


def expected_failures(estimator):
    reason = "XGBoost works in float32: it agrees to 2e-7, and the check wants 1e-7"
    is_xgboost = isinstance(estimator, XGBoostClf)
    return {"check_sample_weight_equivalence_on_dense_data": reason} if is_xgboost else {}


@parametrize_with_checks(
    [XGBoostClf(10), LightGBMClf(20)], expected_failed_checks=expected_failures
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("kind", "library", "settings"),
    [
        (XGBoostClf, XGBClassifier, {"gamma": 0.2, "subsample": 0.7}),
        (LightGBMClf, LGBMClassifier, {"bagging_fraction": 0.7, "bagging_freq": 2}),
    ],
)
def test_same_model_as_the_librarys_estimator(kind, library, settings, weighted, classes):
    X, y = problem(classes, rows=400)
    weights = np.random.default_rng(0).uniform(0.5, 2, len(y)) if weighted else None
    settings = {"n_estimators": 15, "learning_rate": 0.15, "max_depth": 4, **settings}
    ours = kind(**settings, random_state=0).fit(X, y, weights)
    seed = np.random.RandomState(0).randint(2**31 - 1)
    theirs = library(**settings, random_state=seed, n_jobs=1).fit(X, y, sample_weight=weights)
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-6)


@both
def test_non_consecutive_labels_and_awkward_headers_come_back_quietly(kind, capfd):
    X, y = problem()
    table = pd.DataFrame(X, columns=["distance, km", "dose[mg]", "age<40", "вес"])
    labels = np.array([1, 2, 5])[y]
    model = kind(30).fit(table, labels)
    assert (model.predict(table) == labels).mean() > 0.8
    assert list(model.feature_names_in_) == list(table.columns)
    assert capfd.readouterr() == ("", "")


def test_lightgbm_is_constant_and_quiet_on_25_rows(capfd):
    X, y = problem(2, rows=25)
    assert len(set(LightGBMClf(bagging_fraction=0.5, bagging_freq=1).fit(X, y).predict(X))) == 1
    assert capfd.readouterr() == ("", "")


@both
def test_stops_at_the_deadline(kind):
    with pytest.raises(TimeLimitExceeded), time_limit(0.02):
        kind(10**9).fit(*problem())
