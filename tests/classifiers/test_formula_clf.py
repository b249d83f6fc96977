"""What FormulaClf alone promises. test_symbolic.py has what it shares with the paper's three."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_wine, make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from symclass import FormulaClf
from symclass._compat import logistic_penalty

WINE = load_wine(return_X_y=True)


def balance_scale():
    X = np.array(list(product(range(1, 6), repeat=4)))
    return X, np.sign(X[:, 0] * X[:, 1] - X[:, 2] * X[:, 3])


def multiplexer():
    X = np.tile(list(product([0, 1], repeat=6)), (2, 1))
    return X, X[np.arange(len(X)), 2 + 2 * X[:, 0] + X[:, 1]]


def first_monk():
    X = np.array(list(product(*(range(1, n + 1) for n in (3, 3, 2, 3, 4, 2)))))
    return X, (X[:, 0] == X[:, 1]) | (X[:, 4] == 1)


@pytest.mark.parametrize("problem", [balance_scale, multiplexer, first_monk])
def test_an_exact_rule_is_found_from_four_fifths_of_its_rows(problem):
    X, y = problem()
    exact = 0
    for seed in range(10):
        train = np.random.default_rng(seed).permutation(len(y))[: len(y) * 4 // 5]
        exact += FormulaClf(random_state=seed).fit(X[train], y[train]).score(X, y) == 1
    assert exact >= 7


def test_two_classes_get_one_formula_whose_nodes_can_be_counted():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.choice([-1, 1], (2000, 3)), columns=["a", "b", "noise"])
    y = 1 + 2 * table.a * table.b + rng.logistic(size=2000) > 0
    model = FormulaClf(parsimony=3, random_state=0).fit(table, y)
    assert model.formulas()[False] == "0"
    assert "noise" not in model.formulas()[True]
    np.testing.assert_allclose(model.decision_function(table), 1 + 2 * table.a * table.b, atol=0.3)
    assert model.n_nodes_ == 5  # a, b, what joins them, its coefficient and the intercept


def test_on_linear_data_with_a_higher_price_it_is_logistic_regression():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 4)) * [1, 10, 100, 0.1] + [0, 50, -300, 2]
    y = (X - X.mean(axis=0)) / X.std(axis=0) @ [1, -1, 0.5, 0.5] + rng.logistic(size=3000) > 1.5
    ours = FormulaClf(parsimony=2, class_weight="balanced", random_state=0).fit(X, y)
    theirs = LogisticRegression(
        **logistic_penalty(np.inf), class_weight="balanced", solver="newton-cholesky"
    )
    difference = ours.predict_proba(X) - theirs.fit(X, y).predict_proba(X)
    assert np.abs(difference).max() < 0.03
    assert ours.n_nodes_ == 4 + 5


def test_with_a_higher_price_noise_gives_no_evolved_term():
    for seed in range(5):
        rng = np.random.default_rng(seed)
        X, y = rng.normal(size=(300, 8)), rng.random(300) < 0.5
        model = FormulaClf(parsimony=2, random_state=seed).fit(X, y)
        assert all(len(term) == 1 for term in model.path_[-1].terms)


def test_the_path_trades_loss_for_size_and_its_losses_are_those_of_its_formulas():
    X, y = make_classification(500, n_informative=6, n_classes=3, random_state=0)
    weights = np.random.default_rng(0).uniform(0.5, 2, 500)
    model = FormulaClf(random_state=0).fit(X, y, sample_weight=weights)
    sizes, losses = zip(*((step.n_nodes, step.loss) for step in model.path_), strict=True)
    assert len(sizes) > 5
    assert (sizes[0], sizes[-1]) == (1, model.n_nodes_)
    assert (np.diff(sizes) > 0).all()
    assert (np.diff(losses[:-1]) < 0).all()
    for size, loss in zip(sizes, losses, strict=True):
        small = model.pruned(size)
        assert small.n_nodes_ == size
        exported = log_loss(y, small.predict_proba(X), sample_weight=weights)
        assert exported == pytest.approx(loss, abs=0.01)  # the coefficients are rounded
    assert model.n_nodes_ == sizes[-1]


@pytest.mark.parametrize("cap", [1, 2, 5, 12])
def test_the_size_cap_holds(cap):
    assert FormulaClf(random_state=0).fit(*WINE).n_nodes_ > cap
    assert FormulaClf(max_nodes=cap, random_state=0).fit(*WINE).n_nodes_ <= cap


def test_terms_of_one_node_make_a_linear_model():
    model = FormulaClf(max_term_nodes=1, random_state=0).fit(*balance_scale())
    assert all(
        score.doit().as_poly().is_linear
        for score in model.to_sympy().values()
        if score.free_symbols
    )


def test_the_order_of_rows_changes_nothing():
    X, y = WINE
    order = np.random.default_rng(0).permutation(len(y))
    model = FormulaClf(random_state=0)
    assert model.fit(X[order], y[order]).formulas() == model.fit(X, y).formulas()


@pytest.mark.parametrize("factor", [1e-30, 1e37, 1e200])
def test_any_units_will_do(factor):
    X, y = WINE
    assert FormulaClf(random_state=0).fit(X * factor, y).score(X * factor, y) > 0.95


def test_verbose_shows_a_bar_that_ends_full(capsys):
    FormulaClf(max_rounds=50, verbose=True).fit(*WINE)
    assert "50/50" in capsys.readouterr().err


def test_a_bad_parameter_is_named():
    with pytest.raises(ValueError, match="The 'parsimony' parameter of FormulaClf must"):
        FormulaClf(parsimony=-1).fit(*WINE)
    with pytest.raises(ValueError, match="max_nodes == 0, must be >= 1"):
        FormulaClf().fit(*WINE).pruned(0)


def bends(n_strong):
    """Thirty columns that each matter a little, of which `n_strong` also matter much, in a V."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(6000, 30))
    scores = 0.05 * X.sum(axis=1) + (np.abs(X[:, :n_strong] - 0.3) - 0.83).sum(axis=1)
    y = scores + rng.logistic(size=len(X)) > 0
    return X[:2000], y[:2000], X[2000:], y[2000:]


def test_a_formula_stays_short_if_more_terms_add_little():
    few, many = (FormulaClf(random_state=0).fit(*bends(n)[:2]).n_nodes_ for n in (2, 24))
    assert few < many / 2


def test_a_formula_is_long_if_that_is_much_better_on_new_rows():
    X, y, X_new, y_new = bends(24)
    model = FormulaClf(random_state=0).fit(X, y)
    long, short = (log_loss(y_new, m.predict_proba(X_new)) for m in (model, model.pruned(60)))
    assert long < short - 0.03
