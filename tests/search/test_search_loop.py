import json
import time
from collections import Counter
from dataclasses import asdict, replace

import optuna
import pytest

from symclass.deadline import check_deadline, time_limit
from symclass.registry import REGISTRY, Entry, final_step, on_backend
from symclass.search.loop import run_trials, search
from symclass.search.trials import Outcome, Trial, best_trial

TREE = Entry(
    "Tree",
    "sklearn.tree.DecisionTreeClassifier",
    {"max_depth": {"low": 1, "high": 30, "log": True}, "ccp_alpha": {"low": 0.0, "high": 1.0}},
)
NET = Entry(
    "Net",
    "sklearn.neural_network.MLPClassifier",
    {"hidden_layer_sizes": {"choices": [[2], [2, 2]]}, "max_iter": {"low": 5, "high": 5}},
)
BAYES = Entry("Bayes", "sklearn.naive_bayes.GaussianNB", scale=False)
ENTRIES = [TREE, NET, BAYES]


def peak(estimator, frames=False):
    """Best for a tree whose ccp_alpha is 0.3."""
    return Outcome(1 - abs(getattr(final_step(estimator), "ccp_alpha", 1.3) - 0.3))


def untimed(trials):
    return [replace(trial, seconds=0) for trial in trials]


def test_search_closes_in_on_the_best_classifier_and_value():
    trials = search(ENTRIES, peak, 50, seed=0).trials
    assert Counter(trial.classifier for trial in trials)["Tree"] > 25
    assert best_trial(trials).params["ccp_alpha"] == pytest.approx(0.3, abs=0.02)


@pytest.mark.parametrize("stop", [5, 14])
def test_a_search_resumed_from_json_equals_an_uninterrupted_one(stop):
    whole = search(ENTRIES, peak, 20, seed=1).trials
    saved = [Trial(**json.loads(json.dumps(asdict(trial)))) for trial in whole[:stop]]
    assert untimed(search(ENTRIES, peak, 20, seed=1, finished=saved).trials) == untimed(whole)
    assert untimed(search(ENTRIES, peak, 20, seed=2).trials) != untimed(whole)


def test_a_failing_classifier_is_recorded_and_then_avoided():
    def evaluate(estimator, frames):
        if hasattr(final_step(estimator), "hidden_layer_sizes"):
            raise RuntimeError("no\nluck")
        return peak(estimator)

    trials = search(ENTRIES, evaluate, 40, seed=0).trials
    failed = [trial for trial in trials if trial.status == "failed"]
    assert len(trials) == 40
    assert 0 < len(failed) < 13
    assert {(t.classifier, t.error, t.score) for t in failed} == {
        ("Net", "RuntimeError: no luck", None)
    }


def test_each_classifier_can_go_first_and_ties_go_to_the_earliest():
    seen = []
    first = [("Tree", {"max_depth": 7}), ("Net", {"hidden_layer_sizes": [2, 2]}), ("Bayes", {})]
    search(ENTRIES, lambda *_: Outcome(1.0), 5, 0, first=first, on_trial=seen.append)
    for trial, (name, given) in zip(seen, first, strict=False):
        assert (trial.classifier, trial.params) == (name, trial.params | given)
    assert best_trial(reversed(seen)).trial == 0


def test_ctrl_c_and_the_time_limit_keep_finished_trials():
    def stopping_third(stop):
        calls = iter([lambda: None, lambda: None, stop])
        return lambda *_: next(calls)() or Outcome(0.5)

    def interrupt():
        raise KeyboardInterrupt

    def hang():
        while True:
            time.sleep(0.01)
            check_deadline()

    result = search([BAYES], stopping_third(interrupt), 9, 0)
    assert (len(result.trials), result.stopped) == (2, "interrupt")
    with time_limit(1):
        result = search([BAYES], stopping_third(hang), 9, 0)
    assert (len(result.trials), result.stopped) == (2, "time limit")


def test_trials_under_way_side_by_side_do_not_know_each_others_results():
    def proposals(fifteenth):
        events = []

        def start(proposal):
            events.append(proposal.params)
            score = fifteenth if proposal.number == 14 else peak(proposal.build()).score
            return lambda: proposal.trial(Outcome(score), 0)

        assert len(run_trials([TREE], start, 24, 0, n_parallel=4).trials) == 24
        return events

    plain, other = proposals(9.0), proposals(-9.0)
    assert plain[:18] == other[:18]
    assert plain[18:] != other[18:]


def test_the_callers_optuna_logging_is_left_alone(capfd):
    optuna.logging.set_verbosity(optuna.logging.INFO)
    search([BAYES], peak, 2, 0)
    assert optuna.logging.get_verbosity() == optuna.logging.INFO
    assert capfd.readouterr().err == ""


def test_changing_an_entry():
    entry = REGISTRY["XGBoost"].changed({"max_depth": 2}, {"gamma": {"low": 0, "high": 1}})
    assert entry.fixed == {"max_depth": 2}
    assert "max_depth" not in entry.space
    assert isinstance(entry.space["gamma"]["low"], float)


def test_the_library_back_end_touches_two_classifiers():
    touched = {name for name, entry in REGISTRY.items() if on_backend(entry, "library") != entry}
    assert touched == {"GPLearnClf", "CartesianClf"}
