"""What holds for every classifier of the registry whose class is ours."""

import inspect
import pickle
import pydoc
import re

import numpy as np
import pytest
from sklearn.datasets import load_iris, load_wine

from symclass import ClaSyCo
from symclass.deadline import TimeLimitExceeded, time_limit
from symclass.registry import REGISTRY, final_step

IRIS = load_iris(return_X_y=True, as_frame=True)
WINE = load_wine(return_X_y=True, as_frame=True)
OURS = {name: entry for name, entry in REGISTRY.items() if entry.estimator.startswith("symclass.")}
EVERY_ENTRY = pytest.mark.parametrize("entry", OURS.values(), ids=OURS)


def smallest(entry):
    lowest = {name: span["low"] for name, span in entry.space.items() if "low" in span}
    return final_step(entry.build(lowest, seed=0))


@EVERY_ENTRY
def test_a_refit_that_is_stopped_or_fails_leaves_the_old_model(entry):
    X, y = IRIS[0], IRIS[1].clip(upper=1 if entry.name == "PointsClf" else 2)
    model = smallest(entry).fit(X, y)
    before, probabilities = pickle.dumps(model), model.predict_proba(X)
    other_rows, other_labels = WINE[0], WINE[1].map({0: "a", 1: "b", 2: "b"})
    with pytest.raises(TimeLimitExceeded), time_limit(0):
        model.fit(other_rows, other_labels)
    with pytest.raises(ValueError, match="class"):  # raised after the new columns were noted
        model.fit(other_rows, ["a"] * len(other_rows))
    np.testing.assert_array_equal(model.predict_proba(X), probabilities)
    np.testing.assert_array_equal(model.predict(X), pickle.loads(before).predict(X))
    assert list(model.classes_) == sorted(set(y))


@pytest.mark.parametrize("entry", [e for e in REGISTRY.values() if e.symbolic])
def test_help_describes_every_parameter(entry):
    kind = entry.load()
    words = set(re.findall(r"\w+", kind.__doc__))
    assert set(inspect.signature(kind).parameters) - words == set()


def test_help_has_each_parameter_once_and_the_nearest_description():
    text = pydoc.plain(pydoc.render_doc(ClaSyCo))
    assert text.count("n_pop, n_gens : int") == text.count("loss_curve_ : ndarray") == 1
    assert "The lowest cross-entropy of any team" in text
    assert "backend" not in text
