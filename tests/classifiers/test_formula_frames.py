"""FormulaClf on tables as users have them, and with monotonic constraints."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.special import expit

from symclass import FormulaClf

JOBS = ["clerk", "driver", "freelance", "nurse", "part time", "teacher"]


def applicants(n_rows=1500, seed=0):
    """A raw frame, labels, and their true log odds."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "age": rng.uniform(20, 70, n_rows).round(),
            "job": rng.choice(JOBS, n_rows),
            "owner": rng.random(n_rows) < 0.4,
            "income": np.where(rng.random(n_rows) < 0.2, np.nan, rng.normal(50, 10, n_rows)),
        }
    )
    unsteady = frame.job.isin(["freelance", "part time"])
    odds = 0.05 * (45 - frame.age) + 2.5 * unsteady - 1.5 * frame.owner + 2 * frame.income.isna()
    return frame, (odds + rng.logistic(size=n_rows) > 0).to_numpy(), odds.to_numpy()


@pytest.fixture(scope="module")
def model():
    return FormulaClf(random_state=0).fit(*applicants()[:2])


def test_missing_values_text_and_booleans_give_the_true_probabilities(model):
    frame, _, odds = applicants(seed=1)
    assert np.abs(model.predict_proba(frame)[:, 1] - expit(odds)).mean() < 0.04


def test_categories_that_act_alike_are_written_as_a_set():
    frame = applicants()[0]
    y = frame.job.isin(["freelance", "part time"]) != (frame.age < 45)
    assert (
        'job in {"freelance", "part time"}' in FormulaClf(random_state=0).fit(frame, y).describe()
    )


def test_the_export_takes_the_same_frame(model):
    frame = applicants(200, seed=1)[0]
    frame.loc[:9, "job"], frame.loc[10:19, "job"], frame.loc[20:29, "age"] = None, "pilot", np.nan
    module = {}
    exec(model.to_python(), module)
    np.testing.assert_array_equal(module["predict"](frame), model.predict(frame))
    np.testing.assert_allclose(module["predict_proba"](frame), model.predict_proba(frame))


def test_the_types_that_hold_a_column_change_nothing(model):
    frame, y, _ = applicants()
    nullable = frame.astype({"job": "category", "owner": "boolean", "income": "Float64"})
    for same in nullable, pl.from_pandas(frame):
        assert FormulaClf(random_state=0).fit(same, y).formulas() == model.formulas()
        np.testing.assert_array_equal(model.predict(same), model.predict(frame))


def test_text_in_a_column_of_numbers_is_named(model):
    with pytest.raises(
        ValueError, match="Column 'age' holds 'old' in row 1, which is not a number"
    ):
        model.predict(applicants(5)[0].assign(age="old"))


def test_the_most_important_term_comes_first(model):
    text = model.describe()
    assert text.index("job") < text.index("owner")


def test_a_far_outlier_leaves_the_constants_readable():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(500, 2))
    y = 3 * X[:, 0] + rng.logistic(size=500) > 0
    X[0, 0] = 1e9
    model = FormulaClf(random_state=0).fit(X, y)
    constants = [abs(node.value) for node in model.formula_.nodes if node.name == "constant"]
    assert max(constants) < 100
    assert model.score(X, y) > 0.8


@pytest.mark.parametrize("seed", range(12))
def test_monotonic_constraints_hold_far_outside_the_training_rows(seed):
    """Neither constrained column is truly monotonic, and both interact with the free ones."""
    rng = np.random.default_rng(seed)
    X = np.column_stack([rng.normal(size=(600, 3)), rng.random((600, 2)) < 0.5])
    a, b, c, d, e = X.T
    y = 2 * a - a * a + a * c - b + 2 * np.sin(2 * b) + 2 * d * (e - 0.3) + 2 * a * e > c / 2
    signs = [1, -1, 0, 1, 0]
    weights = [None, "balanced"][seed % 2]
    model = FormulaClf(monotonic_cst=signs, class_weight=weights, random_state=seed).fit(X, y)
    assert model.score(X, y) > 0.7
    rows = rng.normal(size=(3000, 5)) * 10.0 ** rng.integers(-1, 5, (3000, 5))
    for fitted in model, model.pruned(15):
        for j in np.flatnonzero(signs):
            moved = rows.copy()
            moved[:, j] += signs[j] * 10.0 ** rng.uniform(-2, 5, len(rows))
            before, after = fitted.decision_function(rows), fitted.decision_function(moved)
            assert (after >= before - 1e-9 * np.abs(before)).all()


@pytest.mark.parametrize(
    ("signs", "message"),
    [
        ({"height": 1}, "'height', which is not a column"),
        ({"job": 1}, "categories have no order"),
        ({"age": 2}, "must be 1, -1 or 0"),
        ([1, 0], "each of 4 columns"),
    ],
)
def test_a_monotonic_constraint_that_cannot_hold_is_refused(signs, message):
    with pytest.raises(ValueError, match=message):
        FormulaClf(monotonic_cst=signs).fit(*applicants(50)[:2])
