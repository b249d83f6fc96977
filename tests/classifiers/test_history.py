"""Watching a run: `history_`, `front_`, `staged_predict_proba` and the callback."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer, load_wine, make_classification
from sklearn.metrics import log_loss

from symclass import AMAXSC, M2GP, M3GP, M4GP, MDC, CartesianClf, ClaSyCo, GPLearnClf, LDAPlusPlus

pytestmark = pytest.mark.slow

WINE, CANCER = load_wine(return_X_y=True), load_breast_cancer(return_X_y=True)
# No run gets every row of this table right, and it is large enough for estimated losses.
NOISY = make_classification(700, 8, n_informative=5, n_classes=3, flip_y=0.2, random_state=0)
BACKGROUND = [AMAXSC, MDC, M2GP, M3GP, M4GP, LDAPlusPlus]
ALL_KINDS = pytest.mark.parametrize("kind", [GPLearnClf, ClaSyCo, CartesianClf, *BACKGROUND])


def small(kind, n_gens=12, **settings):
    size = {"maxiter": n_gens} if kind is CartesianClf else {"n_pop": 40, "n_gens": n_gens}
    return kind(**size | {"random_state": 0} | settings)


@ALL_KINDS
def test_a_history_changes_nothing_and_agrees_with_the_run(kind):
    X, y = CANCER
    plain, watched = (small(kind, keep_history=keep).fit(X, y) for keep in (False, True))
    assert plain.formula_ == watched.formula_
    history, front = watched.history_, watched.front_
    np.testing.assert_allclose(history.best_loss, plain.loss_curve_)
    assert history.generation.tolist() == list(range(12))
    n_evaluations = {CartesianClf: 8, GPLearnClf: 80, ClaSyCo: 80, M4GP: 41}.get(kind, 40)
    assert set(np.diff(history.evaluations)) == {n_evaluations}
    assert (np.diff(front.n_nodes) > 0).all()
    assert (np.diff(front.loss) < 0).all()
    if kind is ClaSyCo:
        losses = [log_loss(y, formula.predict_proba(X)) for formula in front.formula]
        np.testing.assert_allclose(losses, front.loss, rtol=1e-3)
    watched.set_params(keep_history=False).fit(X, y)
    for name in "history_", "front_", "staged_predict_proba":
        assert not hasattr(plain, name)
        assert not hasattr(watched, name)


@ALL_KINDS
def test_a_callback_gets_each_row_and_can_end_the_fit(kind):
    rows = []
    model = small(kind, 200, callback=lambda row: rows.append(row) or row.generation == 3)
    model.fit(*NOISY)
    assert pd.DataFrame(rows).to_numpy().tolist() == model.history_.to_numpy().tolist()
    assert (len(rows), len(model.loss_curve_), model.predict_proba(NOISY[0]).shape[1]) == (4, 4, 3)


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        *((kind, {}) for kind in (GPLearnClf, ClaSyCo, CartesianClf, *BACKGROUND)),
        (GPLearnClf, {"selection": "lexicase"}),
        (M4GP, {"selection": "lexicase"}),
    ],
)
def test_a_callback_changes_nothing_and_sees_what_the_history_describes(kind, settings):
    statistics = []

    def describe(row, populations):
        assert all(population.case_losses.shape[1] == 700 for population in populations)
        values = [(np.median(p.losses), p.sizes.mean(), len(set(p.trees))) for p in populations]
        statistics.append(np.mean(values, axis=0))

    called = small(kind, callback=describe, **settings).fit(*NOISY)
    recorded = small(kind, keep_history=True, **settings).fit(*NOISY)
    assert called.formula_ == recorded.formula_ == small(kind, **settings).fit(*NOISY).formula_
    pd.testing.assert_frame_equal(called.history_, recorded.history_, check_exact=True)
    pd.testing.assert_frame_equal(called.front_, recorded.front_, check_exact=True)
    # ClaSyCo's history adds the partners' part of the loss.
    columns = ["median_loss", "mean_nodes", "distinct"][kind is ClaSyCo :]
    np.testing.assert_allclose(called.history_[columns], np.array(statistics)[:, -len(columns) :])


@ALL_KINDS
def test_each_stage_is_the_model_of_a_fit_that_ends_there(kind):
    X, y = NOISY
    model = small(kind, keep_history=True).fit(X, y)
    stages = list(model.staged_predict_proba(X))
    assert len(stages) == len(model.history_)
    assert not np.allclose(stages[0], stages[-1])
    np.testing.assert_array_equal(stages[-1], model.predict_proba(X))
    for last in 0, 4, 8:
        ended = small(kind, callback=lambda row, last=last: row.generation == last).fit(X, y)
        np.testing.assert_allclose(stages[last], ended.predict_proba(X), atol=0.01)
    if kind is ClaSyCo:
        np.testing.assert_allclose([log_loss(y, p) for p in stages], model.loss_curve_, rtol=1e-3)
    if kind in BACKGROUND:
        errors = [np.mean(p.argmax(axis=1) != y) for p in stages]
        np.testing.assert_allclose(errors, model.loss_curve_, atol=0.005)


@pytest.mark.parametrize("kind", [GPLearnClf, M3GP])
def test_a_pickle_keeps_the_history_and_nothing_of_the_engine(kind):
    model = small(kind, keep_history=True).fit(*WINE)
    pickled = pickle.dumps(model)
    assert b"symclass.engine" not in pickled
    copy = pickle.loads(pickled)
    pd.testing.assert_frame_equal(copy.front_, model.front_)
    stages = [list(fitted.staged_predict_proba(WINE[0])) for fitted in (copy, model)]
    np.testing.assert_array_equal(*stages)
