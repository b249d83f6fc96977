"""What FormulaClf alone promises. test_symbolic.py has what it shares with the paper's three."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_wine, make_classification
from sklearn.ensemble import BaggingClassifier, VotingClassifier
from sklearn.feature_selection import RFE, SelectFromModel
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import cross_val_predict

from symclass import FormulaClf, PointsClf
from symclass._compat import logistic_penalty
from symclass.classifiers.logistic import LogisticClf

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


def test_columns_that_matter_only_together_are_found_among_many():
    random = np.random.default_rng(0)
    X = random.normal(size=(1500, 40))
    y = random.logistic(size=1500) < X[:, 3] * X[:, 31]
    assert FormulaClf(random_state=0).fit(X, y).formula_.used_columns() == [3, 31]


def test_a_ratio_of_columns_that_span_many_magnitudes_is_found():
    random = np.random.default_rng(0)
    X = random.lognormal(0, 3, (600, 1)) * random.lognormal(0, 0.05, (600, 6))
    y = X[:, 1] > X[:, 4]
    assert FormulaClf(random_state=0).fit(X[:400], y[:400]).score(X[400:], y[400:]) > 0.95


def test_two_classes_get_one_formula_whose_nodes_can_be_counted():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.choice([-1, 1], (2000, 3)), columns=["a", "b", "noise"])
    y = 1 + 2 * table.a * table.b + rng.logistic(size=2000) > 0
    model = FormulaClf(parsimony=3, random_state=0).fit(table, y)
    assert model.formulas()[False] == "0"
    assert "noise" not in model.formulas()[True]
    np.testing.assert_allclose(model.decision_function(table), 1 + 2 * table.a * table.b, atol=0.3)
    assert model.n_nodes_ == 5  # a, b, what joins them, its coefficient and the intercept


def test_on_linear_data_with_a_higher_penalty_it_is_logistic_regression():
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


def test_with_a_higher_penalty_noise_gives_no_evolved_term():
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


def people(seed, log_odds, rows=3000):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.lognormal(0, 0.25, (rows, 6)).round(2), columns=list("abcdef"))
    frame["kind"], frame["flag"] = random.choice(list("uvwxy"), rows), random.random(rows) < 0.5
    return frame, log_odds(frame) + random.logistic(size=rows) > 0


@pytest.mark.parametrize(
    ("law", "written"),
    [
        (lambda t: 5 * (t.a / t.b**2 - 1.1), "* a / b**2"),
        (lambda t: 4 * (t.flag & (t.c > 1.1)) - 1, "* [flag is true] * [c > 1.1]"),
        (lambda t: 2 * t.kind.isin(["u", "x"]) - 1, '* [kind in {"u", "x"}]'),
    ],
)
def test_a_planted_law_is_written_as_it_was_made(law, written):
    texts = [FormulaClf(random_state=seed).fit(*people(seed, law)).describe() for seed in range(3)]
    assert sum(written in text for text in texts) >= 2


def test_a_parabola_is_usually_written_as_a_square_and_not_as_a_line_with_knots():
    tables = [people(seed, lambda t: 15 * (t.d - 1.1) ** 2 - 1) for seed in range(8)]
    texts = [FormulaClf(random_state=seed).fit(*t).describe() for seed, t in enumerate(tables)]
    assert sum(")**2" in text for text in texts) > len(texts) / 2


def test_a_condition_is_never_used_as_a_number_and_no_formula_is_long():
    def tangle(t):
        return 3 * np.sin(9 * t.a * t.b) + 3 * (t.flag == (t.kind < "w")) * np.minimum(t.c, t.d) - 1

    for seed in range(3):
        model = FormulaClf(random_state=seed).fit(*people(seed, tangle))
        assert 20 < model.n_nodes_ <= 120
        nodes, tests = model.formula_.nodes, {"in_set", "is_missing", "greater", "less", "equal"}
        users = {n.name for n in nodes if any(nodes[i].name in tests for i in n.arguments)}
        assert "mul" in users <= {"mul", "add", "sub"}


@pytest.mark.parametrize(("n_classes", "most"), [(2, 5), (4, 10), (5, 10)])
def test_columns_of_noise_rarely_get_in(n_classes, most):
    taken = 0
    for seed in range(5):
        random = np.random.default_rng(seed)
        X = random.normal(size=(800, 13))
        scores = X[:, :3] @ random.normal(size=(3, n_classes)) + random.gumbel(
            size=(800, n_classes)
        )
        model = FormulaClf(random_state=seed).fit(X, scores.argmax(axis=1))
        taken += sum(j >= 3 for j in model.formula_.used_columns())
    assert taken <= most  # of 50


def test_an_average_of_searches_is_longer_and_better_on_a_rough_target_function():
    def rough(t):
        return np.sin(8 * t.a) + np.sin(6 * t.b * t.c) + t.flag * np.cos(7 * t.d)

    one, many = (
        FormulaClf(n_searches=n, random_state=0).fit(*people(0, rough, 600)) for n in (1, 6)
    )
    X, y = people(1, rough)
    assert many.n_nodes_ > 2 * one.n_nodes_
    assert log_loss(y, many.predict_proba(X)) < log_loss(y, one.predict_proba(X))


def test_a_subclass_can_change_the_tuned_numbers_and_the_loss():
    class Reversed(FormulaClf.loss):
        def __init__(self, y, weights, n_classes):
            super().__init__(n_classes - 1 - y, weights, n_classes)

    class Changed(FormulaClf):
        tuning, loss = FormulaClf.tuning._replace(nodes_a_class=4), Reversed

    X, y = WINE
    model = Changed(random_state=0).fit(X, y)
    assert model.n_nodes_ <= 12
    assert model.score(X, 2 - y) > 0.8


@pytest.mark.parametrize("kind", [FormulaClf, PointsClf])
@pytest.mark.parametrize("common", [0, np.nan, "other values"])
def test_a_step_among_a_few_rows_of_a_column_is_found(kind, common):
    rng = np.random.default_rng(1)
    if common == "other values":  # It is in the top hundredth.
        x = rng.uniform(0, 80.7, 10_000)
    else:
        x = np.where(rng.random(10_000) < 0.04, rng.uniform(1, 130, 10_000), common)
    y = 5 * (x > 80) - 3 + rng.logistic(size=len(x)) > 0
    model = kind(random_state=0).fit(x[:, None], y)
    below, above = model.predict_proba([[72], [np.nanmax(x)]])[:, 1]
    assert below < 0.2
    assert above > 0.6


def test_any_of_many_categories_can_be_used():
    rng = np.random.default_rng(1)
    effects, shops = 4 * (np.arange(300) % 8 == 0) - 2.5, rng.integers(0, 300, 18_000)
    X = pd.DataFrame({"shop": [f"shop {k}" for k in shops]})
    y = effects[shops] + rng.logistic(size=len(X)) > 0
    model = FormulaClf(random_state=0).fit(X[:9000], y[:9000])
    best = roc_auc_score(y[9000:], effects[shops[9000:]])
    assert roc_auc_score(y[9000:], model.decision_function(X[9000:])) > best - 0.02


def test_importances_are_the_normalised_effects_and_select_features():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(4000, 4)) * [1, 1, 50, 1], columns=list("abcd"))
    y = 3 * X.a - X.c / 50 + rng.logistic(size=len(X)) > 0
    model = FormulaClf(random_state=0).fit(X, y)
    np.testing.assert_allclose(model.feature_importances_, [0.75, 0, 0.25, 0], atol=0.03)
    assert model.pruned(3).feature_importances_.tolist() == [1, 0, 0, 0]
    for selector in RFE(model), SelectFromModel(PointsClf(random_state=0), threshold=0.1):
        assert list(selector.fit(X, y).get_feature_names_out()) == ["a", "c"]


def test_class_weights_take_labels_that_are_digits_in_text():
    X, y = WINE
    by_text = FormulaClf(class_weight={"0": 1, "2": 9}, random_state=0).fit(X, y.astype(str))
    by_number = FormulaClf(class_weight={0: 1, 2: 9}, random_state=0).fit(X, y)
    np.testing.assert_array_equal(by_text.predict_proba(X), by_number.predict_proba(X))
    with pytest.raises(ValueError, match=r"classes \['1', '2'\] are not in class_weight"):
        FormulaClf(class_weight={"0": 1, "3": 9}).fit(X, y.astype(str))


def test_a_bootstraps_weights_are_counts_but_a_surveys_are_not():
    X, y = make_classification(300, random_state=0)
    bagged = BaggingClassifier(FormulaClf(), n_estimators=2, random_state=0).fit(X, y)
    for model, rows in zip(bagged.estimators_, bagged.estimators_samples_, strict=True):
        repeated = FormulaClf(random_state=model.random_state).fit(X[rows], y[rows])
        assert model.n_nodes_ == pytest.approx(repeated.n_nodes_, rel=0.4)
    survey = FormulaClf(random_state=0).fit(X, y, sample_weight=np.full(300, 50))
    assert survey.formulas() == FormulaClf(random_state=0).fit(X, y).formulas()


def graded(n_rows=900):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, 2))
    score = X @ [2, 1] + rng.logistic(size=n_rows)
    return X, pd.Series(pd.cut(score, [-99, -1.3, 1.3, 99], labels=["low", "medium", "high"]))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", [FormulaClf, LogisticClf])
def test_an_order_survives_label_encoding_or_its_loss_is_reported(kind):
    X, y = graded()
    expected = kind(ordered=True).fit(X, y).predict_proba(X)
    assert log_loss(y.astype(str), expected) < 0.8
    listed = kind(ordered=["low", "medium", "high"])
    voted = VotingClassifier([("only", listed)], voting="soft").fit(X, y).predict_proba(X)
    np.testing.assert_allclose(voted, expected, atol=0.05)
    with pytest.warns(UserWarning, match="contradict the order"):
        cross_val_predict(kind(ordered=True), X, y, cv=2, method="predict_proba")


def test_ordered_classes_can_be_calibrated():
    X, y = graded(4000)
    model = FormulaClf(ordered=["low", "medium", "high"], random_state=0)
    plain, calibrated = (
        log_loss(y[900:].astype(str), candidate.fit(X[:900], y[:900]).predict_proba(X[900:]))
        for candidate in (model, CalibratedClassifierCV(model, cv=3))
    )
    assert calibrated < plain + 0.03
