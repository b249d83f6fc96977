"""A published study's experiments in another study."""

import re
from pathlib import Path

import pytest
from studies import ROOT

from symclass.analysis.collect import read_raw
from symclass.errors import StudyError
from symclass.study.config import load_study
from symclass.study.publish import collect

FAIR = read_raw(ROOT / "reports/published/fair")
CONFIG = {
    "study": "mine",
    "baselines": "fair",
    "classifiers": {"SVM": {"estimator": "sklearn.svm.SVC"}},
}


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def study(**changes):
    return load_study(CONFIG | changes, ROOT)


def test_only_the_new_classifier_is_run_on_the_baselines_terms():
    mine = study()
    (experiment,) = mine.experiments.values()
    assert (experiment.name, experiment.classifiers, mine.focus) == ("SVM", ["SVM"], "SVM")
    assert (experiment.protocol, experiment.inner_folds, experiment.trials) == ("holdout", 3, 20)
    assert len(list(mine.tasks())) == 69 * 5
    assert list(mine.plan["experiments"]) == ["SVM", *FAIR.study["experiments"]]


@pytest.mark.parametrize("datasets", [["parity5", "analcatdata_fraud"], {"max_rows": 42}])
def test_fewer_datasets_and_replicates_take_that_part_of_the_published_results(datasets):
    mine = study(datasets=datasets, replicates=2, trials=5)
    assert collect(mine) == 0
    raw = read_raw(mine.reports)
    part = FAIR.replicates.query("dataset in ['parity5', 'analcatdata_fraud'] and replicate < 2")
    assert raw.replicates["score"].tolist() == part["score"].tolist()
    assert len(part) == 4 * len(FAIR.study["experiments"])
    assert raw.study["experiments"]["ClaSyCo"]["trials"] == 20


def test_a_filter_stays_within_the_baselines_datasets():
    assert set(study(datasets={"min_classes": 3}).sources) < set(FAIR.study["datasets"])


def test_a_published_study_is_also_found_by_its_path():
    assert study(baselines=str(ROOT / "reports/published/fair")).plan == study().plan


def test_the_focus_can_be_any_ranked_classifier():
    assert study(focus="ClaSyCo").focus == "ClaSyCo"


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"seed": 1}, "`seed` decides the splits, and must stay 2022"),
        ({"replicates": 6}, "has 5 replicates"),
        ({"datasets": ["adult"]}, "no results on the dataset 'adult'"),
        ({"datasets": [{"path": "iris.csv", "target": "y"}]}, "'iris' has other content"),
        ({"experiments": {"SVM": {"protocol": "paper"}}}, "has the protocol paper"),
        ({"experiments": {"DNN": {"classifiers": ["SVM"]}}}, "an experiment 'DNN' already"),
        ({"baselines": "Fairr"}, "nearest valid name is 'fair'"),
        ({"study": "fair"}, "a name of its own"),
        ({"classifiers": {}}, "Name a classifier"),
        ({"focus": "SVN"}, "nearest valid name is 'SVM'"),
    ],
)
def test_what_would_break_the_pairing_is_refused_with_the_reason(changes, reason):
    Path("iris.csv").write_text("x,y\n1,a\n2,b\n")
    with pytest.raises(StudyError, match=re.escape(reason)):
        study(**changes)


def test_field_lends_its_folds_and_its_metric():
    joined = study(baselines="field", classifiers={"Mine": {"estimator": "sklearn.svm.SVC"}})
    [experiment] = joined.experiments.values()
    assert (
        experiment.metric,
        experiment.outer_folds,
        experiment.inner_folds,
        experiment.trials,
    ) == ("log_loss", 3, 2, 20)
    assert len(joined.sources) == 43
    assert len(joined.plan["experiments"]) == 17 + 1
