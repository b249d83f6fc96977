import numpy as np
import pytest
from interpret.utils._native import Booster
from sklearn.datasets import load_iris

from symclass.registry import REGISTRY

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::RuntimeWarning")

X, y = load_iris(return_X_y=True)
ROUNDS, PAIRS = 400, 2


def with_and_without_the_patch(monkeypatch, learning_rate):
    params = {
        "learning_rate": learning_rate,
        "max_rounds": ROUNDS,
        "smoothing_rounds": 0,
        "interactions": PAIRS,
    }
    patched, plain = (REGISTRY["EBM"].build(params, seed=0) for _ in range(2))
    patched.fit(X, y)
    step = Booster.apply_term_update.__wrapped__
    monkeypatch.setattr(Booster, "apply_term_update", step)
    return patched, plain.fit(X, y)


def test_a_diverged_fit_stops_early_with_the_model_that_it_would_end_with(monkeypatch):
    patched, plain = with_and_without_the_patch(monkeypatch, learning_rate=2)
    # best_iteration_ holds the steps taken: (single features and pairs, bags).
    assert plain.best_iteration_[1].max() == ROUNDS * PAIRS
    assert patched.best_iteration_[1].max() < ROUNDS * PAIRS
    assert np.isfinite(plain.predict_proba(X)).all()
    assert np.array_equal(patched.predict_proba(X), plain.predict_proba(X))


def test_a_sound_fit_is_untouched(monkeypatch):
    patched, plain = with_and_without_the_patch(monkeypatch, learning_rate=0.1)
    assert np.array_equal(patched.best_iteration_, plain.best_iteration_)
    assert np.array_equal(patched.predict_proba(X), plain.predict_proba(X))
