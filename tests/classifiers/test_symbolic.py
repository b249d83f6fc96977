"""What holds for every symbolic classifier, on the compiled engine and on the libraries."""

import _thread
import os
import pickle
import subprocess
import sys
import threading

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.base import clone
from sklearn.datasets import load_iris, load_wine, make_classification
from sklearn.exceptions import NotFittedError
from sklearn.metrics import log_loss, recall_score
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from symclass import (
    AMAXSC,
    M2GP,
    M3GP,
    M4GP,
    MDC,
    CartesianClf,
    ClaSyCo,
    EvolutionaryLDA,
    FormulaClf,
    GPLearnClf,
    LDAPlusPlus,
)
from symclass.deadline import TimeLimitExceeded, time_limit
from symclass.engine.gp import loop

pytestmark = pytest.mark.slow

COMPILED = [GPLearnClf(60, 20), CartesianClf(5, 5, 400), ClaSyCo(60, 20)]
LIBRARY = [GPLearnClf(30, 4, backend="library"), CartesianClf(maxiter=15, backend="library")]
BACKGROUND = [
    kind(40, 15) for kind in (AMAXSC, MDC, M2GP, M3GP, M4GP, EvolutionaryLDA, LDAPlusPlus)
]
ALL_COMPILED = [*COMPILED, FormulaClf(200), *BACKGROUND]
IRIS = load_iris(return_X_y=True)
WINE = load_wine(return_X_y=True)
NOISE = make_classification(500, flip_y=1, random_state=0)  # on which no search ends early


def name(model):
    return f"{type(model).__name__}-{getattr(model, 'backend', 'compiled')}"


@pytest.fixture(params=ALL_COMPILED, ids=name)
def model(request):
    return clone(request.param).set_params(random_state=0)


@pytest.fixture(params=COMPILED, ids=name)
def standardising(request):
    return clone(request.param).set_params(random_state=0)


@pytest.fixture(params=COMPILED + LIBRARY, ids=name)
def papers_model(request):
    return clone(request.param).set_params(random_state=0)


@pytest.fixture(params=ALL_COMPILED + LIBRARY, ids=name)
def any_model(request):
    return clone(request.param).set_params(random_state=0)


def endless(model):
    length = {CartesianClf: "maxiter", FormulaClf: "n_children"}.get(type(model), "n_gens")
    return model.set_params(**{length: 20_000_000})


def excused(model):
    light = "On accuracy, a light class is still worth getting right where that costs nothing."
    reasons = {"check_class_weight_classifiers": light} if hasattr(model, "transform") else {}
    if not isinstance(model, GPLearnClf | CartesianClf | ClaSyCo):
        reasons["check_sample_weight_equivalence_on_dense_data"] = "Repeats are `counts`."
    return reasons


@parametrize_with_checks(ALL_COMPILED, expected_failed_checks=excused)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("scale", [1e-4, 0.37, 1700])
def test_the_scale_of_the_weights_changes_nothing(any_model, scale):
    weights = np.random.default_rng(0).lognormal(size=len(WINE[1]))
    first, second = (clone(any_model).fit(*WINE, sample_weight=weights * s) for s in (1, scale))
    assert first.formula_ == second.formula_


def test_counts_are_repeated_rows(model):
    X, y = WINE
    counts = np.random.default_rng(0).integers(0, 4, len(y))
    repeated = clone(model).fit(X.repeat(counts, axis=0), y.repeat(counts))
    counted = model.fit(X, y, counts=counts)
    np.testing.assert_allclose(counted.predict_proba(X), repeated.predict_proba(X), atol=1e-6)


def test_pipelines_and_searches(model):
    assert cross_val_score(make_pipeline(StandardScaler(), model), *IRIS, cv=3).mean() > 0.8
    X = np.random.default_rng(0).normal(size=(300, 4))
    y = X[:, 0] * X[:, 1] + X[:, 2] > 0
    search = GridSearchCV(model, {"max_nodes": [1, 50]}, cv=3, scoring="roc_auc").fit(X, y)
    assert search.best_params_ == {"max_nodes": 50}


@pytest.mark.parametrize("labels", [["low", "mid", "high"], [5, 1, 20]])
def test_labels_come_back_as_they_went_in(any_model, labels):
    X = np.linspace(0, 1, 60)[:, None]
    y = np.repeat(labels, 20)
    any_model.fit(X, y)
    assert list(any_model.formulas()) == sorted(labels)
    assert list(any_model.predict(X[[0, -1]])) == [labels[0], labels[2]]


def test_the_last_loss_is_that_of_the_exported_model(papers_model):
    """Thirteen columns, as cartesian misnames them from the eleventh on."""
    X, y = WINE
    weights = np.random.default_rng(0).random(len(y))
    papers_model.set_params(function_set="conditional").fit(X, y, sample_weight=weights)
    if isinstance(papers_model, ClaSyCo):
        loss = log_loss(y, papers_model.predict_proba(X), sample_weight=weights)
    else:
        sigmoids = expit(papers_model.decision_function(X))
        loss = np.mean([log_loss(y == c, sigmoids[:, c], sample_weight=weights) for c in range(3)])
    assert papers_model.loss_curve_[-1] == pytest.approx(loss, rel=1e-3)
    settings = papers_model.get_params()
    assert len(papers_model.loss_curve_) == settings.get("n_gens", settings.get("maxiter"))


@pytest.mark.parametrize("elitist", [ClaSyCo(30, 60), CartesianClf(maxiter=60)], ids=name)
def test_the_loss_of_an_elitist_search_only_falls(elitist):
    curve = elitist.set_params(random_state=1).fit(*WINE).loss_curve_
    assert len(curve) == 60
    assert (np.diff(curve) <= 0).all()
    assert curve[-1] < curve[0]


def test_a_fixed_number_of_generations_overrides_maxiter():
    fixed = CartesianClf(maxiter=10, n_generations=70, random_state=0).fit(*IRIS)
    assert fixed.formulas() == CartesianClf(maxiter=70, random_state=0).fit(*IRIS).formulas()


def test_the_size_of_a_slice_changes_nothing(model, monkeypatch):
    expected = clone(model).fit(*WINE)
    monkeypatch.setattr(loop, "SLICE", 20_000)
    assert model.fit(*WINE).formula_ == expected.formula_
    np.testing.assert_array_equal(model.loss_curve_, expected.loss_curve_)


def test_row_order_and_units_change_no_prediction(standardising):
    X, y = WINE
    order = np.random.default_rng(0).permutation(len(y))
    moved = clone(standardising).fit(1000 * X[order] + 7, y[order])
    np.testing.assert_array_equal(moved.predict(1000 * X + 7), standardising.fit(X, y).predict(X))


@pytest.mark.parametrize(
    ("growing", "cap"),
    [
        (GPLearnClf(60, 200, parsimony_coefficient=0), 15),
        (ClaSyCo(60, 200, parsimony_coefficient=0), 15),
        (CartesianClf(maxiter=3000, n_mutations=3), 4),
    ],
)
def test_the_size_cap_holds_on_noise(growing, cap):
    X, y = make_classification(200, flip_y=0.5, random_state=0)
    assert growing.set_params(random_state=0).fit(X, y).n_nodes_ > 2 * cap
    assert growing.set_params(max_nodes=cap).fit(X, y).n_nodes_ <= 2 * cap


def test_the_size_cap_holds_on_the_cartesian_library():
    assert CartesianClf(1, 10, 15, max_nodes=2, backend="library").fit(*IRIS).n_nodes_ <= 6


def test_class_weights_find_a_rare_class(model):
    X, y = np.random.default_rng(0).normal(size=(200, 3)), np.repeat([0, 1], [190, 10])
    X[y == 1, 0] += 1.2
    plain = recall_score(y, clone(model).fit(X, y).predict(X))
    assert recall_score(y, model.set_params(class_weight="balanced").fit(X, y).predict(X)) > plain


def test_a_class_may_weigh_nothing(any_model):
    X, y = IRIS
    any_model.fit(X, y, sample_weight=y != 1)
    assert np.isfinite(any_model.predict_proba(X)).all()


def test_values_that_overflow_give_a_model_all_the_same(standardising):
    X, y = IRIS
    probabilities = (
        standardising.set_params(standardize=False).fit(X * 1e37, y).predict_proba(X * 1e200)
    )
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)


def test_pickles_are_small_and_load_in_a_new_process():
    X, y = load_wine(return_X_y=True, as_frame=True)
    models = [clone(model).fit(X, y) for model in ALL_COMPILED + LIBRARY]
    for model in models:  # A head adds its weights, for each class and tree.
        assert len(pickle.dumps(model)) < (60_000 if hasattr(model, "transform") else 12_000)
    script = "import pickle, sys; ms, X = pickle.load(sys.stdin.buffer); "
    script += "pickle.dump([m.predict_proba(X) for m in ms], sys.stdout.buffer)"
    done = subprocess.run(
        [sys.executable, "-c", script], input=pickle.dumps((models, X)), capture_output=True
    )
    np.testing.assert_array_equal(pickle.loads(done.stdout), [m.predict_proba(X) for m in models])


def test_one_seed_gives_one_formula_on_a_generic_cpu():
    X, y = make_classification(700, n_informative=5, n_classes=3, random_state=0)
    models = [clone(m).set_params(function_set="conditional", random_state=3) for m in COMPILED]
    models += [clone(m).set_params(random_state=3) for m in (FormulaClf(), *BACKGROUND)]
    script = "import pickle, sys; ms, X, y = pickle.load(sys.stdin.buffer); "
    script += "pickle.dump([m.fit(X, y) for m in ms], sys.stdout.buffer)"
    done = subprocess.run(
        [sys.executable, "-c", script],
        input=pickle.dumps((models, X, y)),
        capture_output=True,
        env=os.environ | {"NUMBA_CPU_NAME": "generic"},
    )
    for native, generic in zip(models, pickle.loads(done.stdout), strict=True):
        assert native.fit(X, y).formulas() == generic.formulas()
        np.testing.assert_array_equal(native.loss_curve_, generic.loss_curve_)


def test_a_time_limit_stops_a_fit_and_leaves_no_model(any_model):
    with pytest.raises(TimeLimitExceeded), time_limit(0.05):
        endless(any_model).fit(*NOISE)
    with pytest.raises(NotFittedError):
        any_model.formulas()


def test_ctrl_c_stops_a_fit(model):
    model.fit(*WINE)
    threading.Timer(0.2, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        endless(model).fit(*NOISE)


def test_verbose_shows_a_bar_that_ends_full(papers_model, capsys):
    papers_model.set_params(verbose=True).fit(*IRIS)
    total = 3 * len(papers_model.loss_curve_)
    assert f"{total}/{total}" in capsys.readouterr().err


@pytest.mark.parametrize(
    "bad",
    [
        {"n_pop": 0},
        {"n_gens": 2.5},
        {"function_set": ["add", "tan"]},
        {"function_set": []},
        {"const_range": (1, -1)},
        {"const_range": ("a", 1)},
        {"division": "plain"},
        {"max_nodes": 9, "backend": "library"},
    ],
)
def test_a_bad_parameter_is_named(bad):
    with pytest.raises(ValueError, match=f"The '{next(iter(bad))}' parameter of GPLearnClf must"):
        GPLearnClf(**bad).fit(*IRIS)


def test_the_function_set_limits_the_formulas(papers_model):
    papers_model.set_params(function_set=["div", "min"], division="smooth").fit(*WINE)
    standardising = {"column", "constant", "add", "sub", "over"}
    assert {node.name for node in papers_model.formula_.nodes} <= standardising | {
        "smooth_div",
        "min",
    }


def test_constants_appear_only_on_request():
    X = pd.DataFrame({"a": np.linspace(0, 10, 50)})
    model = GPLearnClf(200, 20, function_set=["sub"], standardize=False, random_state=0)
    assert model.fit(X, X.a > 5).score(X, X.a > 5) < 0.6
    assert model.set_params(const_range=(4.9, 5.1)).fit(X, X.a > 5).score(X, X.a > 5) > 0.95


def test_the_cartesian_adapter_leaves_nothing_behind():
    CartesianClf(maxiter=1, backend="library").fit(*IRIS)
    assert not hasattr(np, "infty")
    assert hasattr(sys.modules.get("pkg_resources", sys), "__spec__")
    assert not hasattr(sys.modules["cartesian.cgp"], "SymclassGenome")
