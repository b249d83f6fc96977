import numpy as np
import pytest

from symclass.analysis.metafeatures import metafeatures

X = np.random.default_rng(0).uniform(-1, 1, (400, 4))


def test_landmarks_separate_linear_additive_and_interaction_structure():
    linear = metafeatures(X, X[:, 0] + X[:, 1] > 0)
    additive = metafeatures(X, X[:, 0] ** 2 + X[:, 1] ** 2 > 0.6)
    xor = metafeatures(X, X[:, 0] * X[:, 1] > 0)
    assert linear["landmark_linear"] > 0.9 > linear["landmark_stump"]
    assert additive["landmark_linear"] < 0.6 < 0.8 < additive["landmark_additive"]
    assert xor["landmark_additive"] < 0.6 < 0.85 < xor["landmark_interaction"]


def test_hand_worked_imbalance_types_and_information():
    y = np.repeat(["a", "b"], [30, 10])
    table = np.column_stack([y == "a", y == "b", np.arange(40) % 5, np.arange(40.0)])
    measured = metafeatures(table, y)
    assert measured["minority_share"] == 0.25
    assert measured["class_balance"] == pytest.approx(0.8113, abs=1e-4)  # H(1/4) in bits
    assert (measured["binary_share"], measured["discrete_share"]) == (0.5, 0.25)
    assert measured["information_max"] == 1
    copies = metafeatures(table[:, :2], y)
    assert (copies["correlation_mean"], copies["effective_dimension"]) == (1, 0.5)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("table", "y"),
    [
        (np.ones((9, 1)), [0] * 8 + [1]),
        (np.array([[np.nan, 1e300], [1, -1e300], [2, np.inf]] * 3), [0, 1, 2] * 3),
        (X[:4], [0, 0, 0, 0]),
    ],
)
def test_awkward_tables_give_finite_repeatable_values(table, y):
    measured = metafeatures(table, y)
    assert np.isfinite(list(measured.values())).all()
    assert measured == metafeatures(table, y)


def test_wide_noise_does_not_look_learnable():
    rng = np.random.default_rng(1)
    measured = metafeatures(rng.normal(size=(200, 600)), rng.integers(2, size=200))
    assert max(value for name, value in measured.items() if name.startswith("landmark")) < 0.6


def test_predictive_features_are_counted_and_heterogeneity_needs_different_rules():
    table = np.random.default_rng(0).uniform(-1, 1, (600, 10))
    bits = (table > 0).astype(int)
    same_rule = metafeatures(table, table[:, :3].sum(axis=1) > 0)
    # In a multiplexer, two address bits choose which one of four features decides a row.
    multiplexer = metafeatures(bits, bits[np.arange(600), 2 + 2 * bits[:, 0] + bits[:, 1]])
    assert (same_rule["predictive_features"], multiplexer["predictive_features"]) == (3, 6)
    assert multiplexer["heterogeneity"] > 3 * same_rule["heterogeneity"]
