"""Threads within one fit of GPLearnClf or ClaSyCo."""

import _thread
import threading

import numpy as np
import pytest
from sklearn.datasets import make_classification

from symclass import ClaSyCo, GPLearnClf
from symclass.classifiers.paper import evolved
from symclass.deadline import TimeLimitExceeded, time_limit

pytestmark = pytest.mark.slow

DATA = make_classification(6000, 8, n_informative=5, n_classes=3, random_state=0)
BOTH = pytest.mark.parametrize("kind", [GPLearnClf, ClaSyCo])


@pytest.fixture(autouse=True)
def four_cores(monkeypatch):
    """So that threads start even on a machine with one core."""
    monkeypatch.setattr(evolved, "cpu_count", lambda: 4)


def n_helpers():
    return sum(thread.name.startswith("symclass") for thread in threading.enumerate())


@BOTH
@pytest.mark.parametrize(
    "settings", [{}, {"loss": "brier", "function_set": ["paper", lambda a: 1 / (1 + a * a)]}]
)
def test_any_number_of_threads_gives_the_same_bits(kind, settings):
    one, *others = (
        kind(60, 25, n_jobs=n_jobs, keep_history=True, random_state=0, **settings).fit(*DATA)
        for n_jobs in (None, 2, 3, -1)
    )
    for model in others:
        assert model.formula_ == one.formula_
        np.testing.assert_array_equal(model.history_, one.history_)


@pytest.mark.parametrize(
    ("n_jobs", "n_rows", "expected"), [(None, 6000, 0), (3, 6000, 2), (99, 6000, 3), (3, 1000, 0)]
)
def test_threads_are_limited_by_the_cores_and_the_rows(n_jobs, n_rows, expected):
    counts = []
    model = ClaSyCo(10, 1, n_jobs=n_jobs, callback=lambda row: counts.append(n_helpers()))
    model.fit(DATA[0][:n_rows], DATA[1][:n_rows])
    assert (counts, n_helpers()) == ([expected], 0)


@BOTH
def test_a_deadline_and_ctrl_c_stop_all_the_threads(kind):
    model = kind(60, 2, n_jobs=2).fit(*DATA).set_params(n_gens=10_000_000)
    with pytest.raises(TimeLimitExceeded), time_limit(0.05):
        model.fit(*DATA)
    assert n_helpers() == 0
    threading.Timer(0.2, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        model.fit(*DATA)
    assert n_helpers() == 0


def test_ctrl_c_stops_a_fit_with_python_operators():
    model = ClaSyCo(60, 2, mutation=lambda tree, rng: tree).fit(*DATA)
    threading.Timer(0.2, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        model.set_params(n_gens=10_000_000).fit(*DATA)


def test_zero_jobs_are_refused():
    with pytest.raises(ValueError, match="'n_jobs' parameter"):
        ClaSyCo(n_jobs=0).fit(*DATA)
