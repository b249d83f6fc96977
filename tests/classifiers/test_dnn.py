import pickle
import subprocess
import sys

import numpy as np
import pytest
from sklearn.datasets import make_classification
from sklearn.neural_network import MLPClassifier
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.estimator_checks import parametrize_with_checks

from symclass import DNNClf
from symclass.deadline import TimeLimitExceeded, time_limit

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def problem(classes=3, rows=230):
    return make_classification(rows, 6, n_informative=4, n_classes=classes, random_state=0)


def fit_both(X, y, sample_weight=None, **settings):
    settings = {"hidden_layer_sizes": (16,) * 10, "random_state": 1, **settings}
    ours, theirs = (
        kind(**settings).fit(X, y, sample_weight=sample_weight) for kind in (DNNClf, MLPClassifier)
    )
    assert ours.n_iter_ == theirs.n_iter_
    for actual, expected in zip(
        ours.coefs_ + ours.intercepts_, theirs.coefs_ + theirs.intercepts_, strict=True
    ):
        np.testing.assert_allclose(actual, expected, atol=1e-8)
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-8)
    expected_losses = getattr(theirs, "loss_curve_", [theirs.loss_])
    np.testing.assert_allclose(ours.loss_curve_[-len(expected_losses) :], expected_losses, 1e-8)
    return ours


@parametrize_with_checks([DNNClf((8, 8), max_iter=30, learning_rate_init=0.03)])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("solver", ["adam", "sgd", "lbfgs"])
@pytest.mark.parametrize("activation", ["identity", "logistic", "tanh", "relu"])
def test_follows_mlpclassifier_step_for_step(activation, solver, classes):
    fit_both(*problem(classes), activation=activation, solver=solver, max_iter=8)


@pytest.mark.parametrize("schedule", ["constant", "invscaling", "adaptive"])
def test_schedules_stop_when_mlpclassifier_does(schedule):
    model = fit_both(*problem(rows=60), solver="sgd", learning_rate=schedule, tol=1e-2)
    assert model.n_iter_ < model.max_iter


@pytest.mark.parametrize("solver", ["adam", "lbfgs"])
def test_weights_uneven_layers_and_batches_of_several_blocks(solver):
    X, y = problem(rows=1300)
    weights = np.random.default_rng(0).uniform(0.1, 3, len(y))
    fit_both(X, y, weights, hidden_layer_sizes=(5, 9, 2), solver=solver, batch_size=700, max_iter=5)


def test_class_weight_is_a_weight_on_each_row():
    X, y = make_classification(200, weights=[0.95], random_state=0)
    by_class = DNNClf(class_weight="balanced", max_iter=3, random_state=0).fit(X, y)
    by_row = DNNClf(max_iter=3, random_state=0).fit(X, y, compute_sample_weight("balanced", y))
    assert by_class.loss_curve_ == pytest.approx(by_row.loss_curve_)


@pytest.mark.parametrize("solver", ["adam", "lbfgs"])
def test_keeps_the_deadline_and_restores_the_thread_count(solver):
    import torch

    threads = torch.get_num_threads()
    with pytest.raises(TimeLimitExceeded), time_limit(0):
        DNNClf(solver=solver).fit(*problem())
    assert torch.get_num_threads() == threads


def test_progress_bar_only_when_verbose(capsys):
    DNNClf(max_iter=2).fit(*problem())
    assert capsys.readouterr() == ("", "")
    DNNClf(max_iter=2, verbose=True).fit(*problem())
    assert "2/2" in capsys.readouterr().err


@pytest.mark.parametrize("sizes", [(), (4, 0), (2.5,)])
def test_bad_layer_sizes(sizes):
    with pytest.raises(ValueError, match="hidden_layer_sizes"):
        DNNClf(sizes).fit(*problem())


def test_divergence_is_an_error():
    X, y = problem()
    with pytest.raises(ValueError, match="Scale the input"):
        DNNClf(activation="identity", solver="sgd").fit(X * 1e200, y)


def test_pickle_is_small_and_predicts_without_torch():
    X, y = problem()
    model = DNNClf(max_iter=2).fit(X, y)
    assert len(pickle.dumps(model)) < 30_000
    script = (
        "import pickle, sys; model, X = pickle.load(sys.stdin.buffer); "
        "print(model.predict_proba(X).tolist(), 'torch' in sys.modules)"
    )
    printed = subprocess.check_output(
        [sys.executable, "-c", script], input=pickle.dumps((model, X))
    )
    assert printed.decode().strip() == f"{model.predict_proba(X).tolist()} False"
