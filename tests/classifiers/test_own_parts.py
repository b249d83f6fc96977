"""A user's primitives, losses, selection and rates."""

import json
import math
import pickle
import sqlite3
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sympy
from gplearn.genetic import SymbolicRegressor
from scipy.special import logsumexp
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer, load_wine
from sklearn.linear_model import LinearRegression
from sklearn.metrics import log_loss, roc_auc_score

from symclass import (
    AMAXSC,
    M2GP,
    M4GP,
    CartesianClf,
    ClaSyCo,
    GPLearnClf,
    LDAPlusPlus,
    SymbolicOneVsRest,
    primitive,
)
from symclass.classifiers.base.genetic import FunctionSet
from symclass.engine.core.evaluator import evaluate_tree, new_machine
from symclass.formulas import Formula
from symclass.model.model import model_of
from symclass.model.saving import export
from symclass.registry import REGISTRY

pytestmark = pytest.mark.slow

WINE, CANCER = load_wine(return_X_y=True), load_breast_cancer(return_X_y=True)
PAPER = [GPLearnClf, ClaSyCo, CartesianClf]
ALL_KINDS = [*PAPER, AMAXSC, M2GP, M4GP, LDAPlusPlus]


def small(kind, **settings):
    size = {"maxiter": 12} if kind is CartesianClf else {"n_pop": 40, "n_gens": 12}
    return kind(**size | {"random_state": 0} | settings)


@primitive
def bump(a):
    return 1 / (1 + a * a)


def gate(a, b, c):
    return np.where((a >= b) & (c != 0.25), np.cos(b) ** 3, bump(c) - np.sign(a) / 4)


def soft(a, b):
    return (
        np.logaddexp(a, -b) + np.log1p(abs(a)) * np.clip(b, -1, 0.5) + (2 + a**2) ** -1 + np.tanh(b)
    )


def waves(a):
    return np.sin(7 * a) * np.exp(a / 2) + np.sqrt(np.maximum(a, 0))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("function", [gate, soft, waves, np.cos, lambda a: a])
def test_the_engine_and_the_formula_compute_what_numpy_does(function, dtype):
    X = np.random.default_rng(0).normal(0, 2, (700, 3)).astype(np.float32).astype(float)
    traced, functions = (
        primitive(function),
        FunctionSet([bump, function], "smooth", "log_loss", "test"),
    )
    expected = function(*X.T[: traced.arity])
    np.testing.assert_allclose(traced(*X.T[: traced.arity]), expected, rtol=1e-9, atol=1e-12)
    machine = new_machine(X, 4, dtype, functions.calls)
    tree = np.array([*(j << 8 for j in range(traced.arity)), functions.nodes[1]])
    out = np.zeros(machine.n_rows, dtype)
    evaluate_tree(machine, tree, out)
    np.testing.assert_allclose(out[:700], expected, rtol=3e-5, atol=1e-4)


@pytest.mark.parametrize(
    ("function", "reason"),
    [
        (lambda a: a if a > 0 else 0, "branches on a value"),
        (lambda a: max(a, 0), "np.maximum"),
        (lambda a: math.exp(a), "NumPy's functions"),
        (lambda a: np.arctan(a), "no arctan"),
        (lambda a: a - a.mean(), "just one number"),
        (lambda a: a - np.mean(a), "no mean"),
        (lambda a, b: a**b, "a power must be"),
        (lambda a: 3.0, "does not come from its arguments"),
        (lambda a: a * np.inf, "one finite number"),
        (lambda a, b, c, d: a, "takes 4 arguments"),
        (lambda a: ((a**16) ** 16) ** 16, "more than 200 parts"),
    ],
)
def test_what_cannot_be_traced_is_refused_with_the_reason(function, reason):
    with pytest.raises(ValueError, match=reason):
        ClaSyCo(function_set=["add", function]).fit(*WINE)


@pytest.mark.parametrize("kind", ALL_KINDS)
def test_a_model_with_own_primitives_prints_pickles_and_exports(kind):
    X, y = WINE
    model = small(
        kind, function_set=["tanh", "exp", "sin", "greater", bump, soft], max_nodes=12
    ).fit(X, y)
    assert model.score(X, y) > 0.5
    for title in {node.name.rpartition("_")[0] for node in model.formula_.nodes} & {"bump", "soft"}:
        assert f"\n{title}(a" in model.describe()
        assert title in model.to_latex()
    probabilities = model.predict_proba(X)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict_proba(X), probabilities)
    module = {}
    exec(model.to_python(), module)
    np.testing.assert_array_equal(module["predict_proba"](X), probabilities)
    frame = pd.DataFrame(X[:20]).add_prefix("x")
    database = sqlite3.connect(":memory:")
    frame.to_sql("data", database)
    answers = pd.read_sql(export(model_of(model), "sql").decode(), database)
    np.testing.assert_allclose(answers.filter(like="probability"), probabilities[:20], atol=1e-6)
    first = model.to_sympy()[0].subs(dict(zip(map(sympy.Symbol, frame), X[0], strict=True)))
    assert float(first) == pytest.approx(model.formula_.outputs(X[:1])[0, 0], rel=1e-6)


def test_a_pickle_opens_without_the_users_file(tmp_path):
    parts = {
        "function_set": ["add", lambda a: a / (1 + abs(a))],
        "loss": lambda m: 1 / (1 + np.exp(m)),
    }
    model = small(ClaSyCo, callback=lambda row: False, **parts).fit(*WINE)
    (tmp_path / "p").write_bytes(pickle.dumps((model, WINE, model.predict_proba(WINE[0]))))
    check = "import pickle; m, data, p = pickle.load(open('p', 'rb')); "
    check += "assert (m.predict_proba(data[0]) == p).all(); m.fit(*data)"
    subprocess.run([sys.executable, "-c", check], cwd=tmp_path, check=True)


def test_a_stored_formula_carries_its_operators_and_none_can_be_code():
    data = json.loads((Path(__file__).parents[1] / "fixtures/formula-3.json").read_text())
    assert Formula.from_dict(data).outputs([[2.0]]).tolist() == [[0, 0.2]]
    for operator in (["a(); b", 1, "a"], ["f", 1, ["__import__", "a"]], ["f", 1, "b"]):
        with pytest.raises(ValueError, match="is no "):
            Formula.from_dict(data | {"operators": [operator]})


def margins(model, X, y):
    scores, is_true_class = model.formula_.outputs(X), np.eye(y.max() + 1, dtype=bool)[y]
    if isinstance(model, ClaSyCo):
        return scores[is_true_class] - logsumexp(np.where(is_true_class, -np.inf, scores), axis=1)
    return np.where(is_true_class, scores, -scores)


@pytest.mark.parametrize("data", [WINE, CANCER], ids=["three", "two"])
@pytest.mark.parametrize("kind", PAPER)
@pytest.mark.parametrize(
    ("loss", "by_hand"),
    [
        ("hinge", lambda m: np.maximum(0, 1 - m)),
        ("brier", lambda m: (1 + np.exp(m)) ** -2.0),
        (lambda m: -np.tanh(9 * m), None),
    ],
)
def test_the_loss_that_a_run_reports_is_that_of_its_formula(kind, data, loss, by_hand):
    model = small(kind, loss=loss, function_set=["add", "sub", "neg"]).fit(*data)
    assert model.loss_curve_[-1] == pytest.approx(
        (by_hand or loss)(margins(model, *data)).mean(), abs=2e-4
    )


@pytest.mark.parametrize("kind", [GPLearnClf, ClaSyCo])
def test_selection_rates_and_elites_each_change_a_run_as_they_should(kind):
    def last(**settings):
        model = small(kind, n_pop=100, n_gens=25, keep_history=True, **settings).fit(*CANCER)
        return model.history_

    usual = last(parsimony_coefficient=0)
    assert (
        last(selection="pareto", parsimony_coefficient=0).mean_nodes.mean()
        < usual.mean_nodes.mean() / 2
    )
    lexicase = last(selection="lexicase", parsimony_coefficient=0)
    assert not lexicase.equals(usual)
    assert lexicase.best_loss.iloc[-1] < 0.8 * lexicase.best_loss.iloc[0]
    copies = last(p_crossover=0, p_mutation=0)
    assert copies.distinct.is_monotonic_decreasing
    assert copies.distinct.iloc[-1] < 10 < last(p_crossover=0, p_mutation=0.6).distinct.iloc[-1]
    assert last(p_crossover=0.9, p_mutation=0).distinct.iloc[5] > copies.distinct.iloc[5]
    assert last(n_elites=100).distinct.nunique() == 1


def test_with_an_elite_the_best_loss_never_rises():
    settings = {"tournament_size": 1, "parsimony_coefficient": 0}
    kept, lost = (
        np.diff(small(GPLearnClf, n_elites=n, **settings).fit(*WINE).loss_curve_) for n in (1, 0)
    )
    assert kept.max() <= 0 < lost.max()


def test_the_papers_libraries_take_a_primitive_and_refuse_the_rest():
    model = GPLearnClf(30, 2, function_set=[bump], backend="library", random_state=0).fit(*WINE)
    assert "bump(" in model.describe()
    with pytest.raises(ValueError, match="'selection' parameter"):
        model.set_params(selection="lexicase").fit(*WINE)


def test_gplearns_regressor_becomes_a_classifier_with_its_very_formula():
    X, y = CANCER
    functions = ("add", "mul", "div", "log", "sqrt", "inv", "cos", "max")
    regressor = SymbolicRegressor(
        population_size=300,
        generations=6,
        parsimony_coefficient=1e-4,
        function_set=functions,
        metric="mse",
    )
    model = SymbolicOneVsRest(regressor, random_state=0).fit(X, y)
    assert roc_auc_score(y, model.decision_function(X)) > 0.8
    assert model.predict_proba(X)[:, 1].mean() == pytest.approx(y.mean(), abs=0.02)
    assert clone(model).fit(X, y).formula_ == model.formula_
    assert model.n_nodes_ > 2


def test_any_regressor_can_say_what_its_formula_is_and_a_wrong_one_is_caught():
    def text(fitted):
        return " + ".join(
            [str(fitted.intercept_), *(f"{b} * x{j}**1" for j, b in enumerate(fitted.coef_))]
        )

    model = SymbolicOneVsRest(LinearRegression(), expression=text).fit(*WINE)
    assert (model.score(*WINE) > 0.98, len(model.formulas())) == (True, 3)
    assert export(model_of(model), "latex")
    with pytest.raises(ValueError, match="does not give what the regressor predicts"):
        model.set_params(expression=lambda fitted: "x0").fit(*WINE)
    with pytest.raises(TypeError, match="give `expression`"):
        model.set_params(expression=None).fit(*WINE)


def test_operon_is_an_entry_with_probabilities_formulas_and_a_size():
    pytest.importorskip("pyoperon")
    model = (
        REGISTRY["Operon"].build({"n_pop": 60, "n_gens": 20, "max_length": 12}, seed=0).fit(*WINE)
    )
    assert log_loss(WINE[1], model.predict_proba(WINE[0])) < 0.4
    assert pickle.loads(pickle.dumps(model)).formula_ == clone(model).fit(*WINE).formula_
    assert 9 <= model.n_nodes_ < 200
