"""What a config's own classifiers inherit, and what their results are known by."""

import json
from dataclasses import asdict, replace

import pytest
from made_up_study import results, run
from studies import ROOT, local_study

from symclass.analysis.paper import SYMBOLIC_TOTAL
from symclass.analysis.wins import wins
from symclass.errors import StudyError
from symclass.registry import REGISTRY, Entry, shipped
from symclass.study.config import load_study
from symclass.study.jobs.prepare import check_entry
from symclass.study.jobs.replicate import run_replicate

BOOSTERS = "symclass.classifiers.boosters"
TREE = {
    "estimator": "sklearn.tree.DecisionTreeClassifier",
    "space": {"max_depth": {"choices": [2]}},
}


def config(classifiers, others=(), **settings):
    experiment = {"classifiers": [*classifiers, *others], **settings}
    return {"classifiers": classifiers, "experiments": {"all": experiment}}


def fingerprint(**settings):
    return load_study(config({"Mine": settings}), ROOT).experiments["all"].fingerprint


@pytest.mark.parametrize(
    ("mine", "declared", "percent"),
    [
        ({"estimator": "symclass.ClaSyCo"}, True, 75),
        ({"estimator": "symclass.classifiers.clasyco.ClaSyCo"}, False, 75),
        ({"estimator": "my_file.Mine", "symbolic": True}, True, 75),
        ({"estimator": "my_file.ClaSyCo"}, True, 50),
    ],
)
def test_a_variant_or_a_declared_class_counts_as_symbolic(mine, declared, percent):
    plan = load_study(config({"Mine": mine}, ["ClaSyCo", "XGBoost"]), ROOT).plan
    if not declared:  # As in a study.json of the first release.
        del plan["experiments"]["all"]["settings"]["Mine"]["symbolic"]
    winners = ["ClaSyCo", "ClaSyCo", "Mine", "XGBoost"]
    runs = [run("a", r, [(name, 1.0)]) for r, name in enumerate(winners)]
    table = wins(results(runs, experiments=plan["experiments"])).set_index("classifier")
    assert table.loc[SYMBOLIC_TOTAL, "percent"] == percent


def test_another_class_has_another_fingerprint():
    names = ("XGBoostClf", "LightGBMClf")
    assert len({fingerprint(estimator=f"{BOOSTERS}.{name}") for name in names}) == 2


def test_a_variant_reruns_when_its_method_changes(monkeypatch):
    before = fingerprint(estimator="symclass.ClaSyCo")
    monkeypatch.setitem(REGISTRY, "ClaSyCo", replace(REGISTRY["ClaSyCo"], version=99))
    assert fingerprint(estimator="symclass.ClaSyCo") != before


def test_a_users_name_outranks_a_shipped_one_but_not_the_papers():
    (entry,) = load_study(config({"RandomForest": TREE}), ROOT).experiments["all"].entries
    assert (entry.estimator, shipped(entry)) == (TREE["estimator"], False)
    with pytest.raises(StudyError, match="another name"):
        load_study(config({"XGBoost": TREE}), ROOT)


@pytest.mark.parametrize("entry", REGISTRY.values(), ids=REGISTRY)
def test_an_entry_reaches_its_job_whole(entry):
    assert Entry.from_dict(json.loads(json.dumps(asdict(entry)))) == entry


def test_a_missing_optional_library_is_named(monkeypatch):
    monkeypatch.setattr("symclass.study.jobs.prepare.find_spec", lambda _: None)
    with pytest.raises(StudyError, match="EBM needs a library: `pip install interpret-core`"):
        check_entry(REGISTRY["EBM"])


def test_one_trial_skips_the_inner_folds_and_scores_as_a_search_of_one_setting(
    tmp_path, monkeypatch
):
    def record(trials):
        tree = TREE | {"symbolic": True, "fixed": {"random_state": 0}}
        changes = config({"Tree": tree}, protocol="holdout", trials=trials)
        study = local_study(changes | {"datasets": ["builtin_wine"]})
        return run_replicate(study.task("all", "builtin_wine", 0)).as_dict()

    monkeypatch.chdir(tmp_path)
    searched = record(2)
    monkeypatch.setattr("symclass.search.splits.PaperSplits.folds", None)
    once = record(1)
    assert (once["n_trials"], once["selection_score"], once["formula"]) == (1, None, None)
    assert once["score"] == searched["score"] != searched["selection_score"]


def test_class_weights_reach_the_estimator_with_their_integer_labels():
    settings = TREE | {"fixed": {"class_weight": {0: 1, 1: 5}}}
    (entry,) = load_study(config({"Mine": settings}), ROOT).experiments["all"].entries
    in_job = Entry.from_dict(json.loads(json.dumps(asdict(entry))))
    tree = in_job.build({}, seed=0).fit([[0], [0]], [0, 1])
    assert tree.predict_proba([[0]])[0] == pytest.approx([1 / 6, 5 / 6])
