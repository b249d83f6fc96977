"""Outer folds, metrics of probabilities, and what a user's own table or classifier can ask for."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.datasets import load_wine
from studies import local_study, untimed

from symclass.analysis import ranks
from symclass.analysis.collect import read_raw
from symclass.analysis.intervals import mean_interval
from symclass.analysis.results import Results
from symclass.analysis.scores import write_no_scores
from symclass.errors import StudyError
from symclass.reporting.build import compose
from symclass.study.jobs import describe, replicate
from symclass.study.jobs.prepare import prepare
from symclass.study.publish import collect, publish, restore

pytestmark = pytest.mark.slow

FOLDS = {"protocol": "holdout", "metric": "log_loss", "outer_folds": 3, "inner_folds": 2}
SPACE = {
    "kernel": {"choices": ["linear", "rbf"]},
    "gamma": {"low": 0.001, "high": 1.0, "when": {"kernel": "rbf"}},
}
OWN = """
from sklearn.dummy import DummyClassifier

import helper


class Own(DummyClassifier):
    def fit(self, X, y):
        self.formula_ = f"{helper.WORD} {list(map(str, getattr(X, 'dtypes', [])))}"
        return super().fit(X, y)
"""


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr("symclass.reporting.build.build_report", lambda folder: None)
    for module in ("own", "helper"):
        sys.modules.pop(module, None)
    Path("own.py").write_text(OWN)
    Path("helper.py").write_text("WORD = 'mine'")


def study_of(experiments, **settings):
    config = {
        "study": "s",
        "datasets": ["builtin_wine"],
        "replicates": 1,
        "trials": 2,
        "meta_runs": 0,
    }
    return local_study(config | {"experiments": experiments} | settings)


def ran(study):
    for task in study.tasks():
        replicate.run_replicate(task)
    collect(study)
    return read_raw(study.reports)


def words(study):
    write_no_scores(study.reports)
    report = compose(study.reports)
    return " ".join([*(getattr(b, "text", b) for b in report.introduction), *report.design]), report


def test_folds_test_every_row_once_and_stored_probabilities_give_the_scores():
    experiments = {
        "A": {"classifiers": ["LogisticRegression"], **FOLDS},
        "B": {"classifiers": ["Mine"], **FOLDS},
    }
    study = study_of(
        experiments,
        replicates=6,
        trials=3,
        classifiers={"Mine": {"estimator": "sklearn.svm.SVC", "space": SPACE}},
    )
    raw, y = ran(study), load_wine().target
    rows = raw.predictions.query("experiment == 'A'").groupby("replicate")["row"].agg(list)
    assert sorted(rows[:3].sum()) == sorted(rows[3:].sum()) == list(range(178))
    assert rows[0] != rows[3]
    assert all(np.ptp([np.bincount(y[part]) for part in rows], axis=0) <= 1)
    for record in raw.replicates.itertuples():
        part = raw.predictions.query(
            "experiment == @record.experiment and replicate == @record.replicate"
        )
        risks = part.filter(like="probability")
        assert part["row"].tolist() == rows[record.replicate]
        assert part["label"].tolist() == [f"class_{k}" for k in y[part["row"]]]
        assert record.log_loss == pytest.approx(metrics.log_loss(part["label"], risks), abs=1e-3)
        assert record.auc == pytest.approx(
            metrics.roc_auc_score(part["label"], risks, multi_class="ovr"), abs=1e-3
        )
        assert record.selection_score < 0
    searched = raw.trials.query("experiment == 'B'").params
    assert searched.str.contains("gamma").tolist() == searched.str.contains("rbf").tolist()
    assert 0 < searched.str.contains("gamma").sum() < len(searched)

    text, report = words(study)
    assert "one of 3 stratified folds" in text
    tables = {table.name: table.data for table in report.tables}
    assert tables["metrics"].metric.unique().tolist() == ["log_loss", "balanced_accuracy", "auc"]
    assert tables["ranking"].score.tolist() == pytest.approx(
        sorted(raw.replicates.groupby("experiment").log_loss.mean())
    )
    aucs, pair = raw.replicates.groupby("experiment").auc.mean(), tables["pairwise_auc"].iloc[0]
    assert pair.difference == pytest.approx(aucs.max() - aucs.min(), abs=1e-9)
    diagram = (
        next(
            block
            for section in report.all_sections
            for block in section.blocks
            if getattr(block, "name", "") == "critical_difference_auc"
        )
        .draw()
        .axes[0]
    )
    assert diagram.get_xlabel() == "Mean rank by AUC"
    assert diagram.get_yticklabels()[0].get_text() == pair.classifier
    publish(study)
    pd.testing.assert_frame_equal(read_raw(study.published).predictions, raw.predictions)
    with pytest.raises(StudyError, match="`outer_folds` decides the splits"):
        study_of({"C": {"classifiers": ["SVM"], "outer_folds": 4}}, study="t", baselines="s")
    joined = study_of({"C": {"classifiers": ["SVM"]}}, study="t", baselines="s")
    assert ran(joined).predictions.experiment.unique().tolist() == ["C", "A", "B"]
    assert "Of 1 planned replicate besides the baselines'" in words(joined)[0]


@pytest.mark.parametrize("folds", [{"protocol": "holdout", "metric": "auc"}, FOLDS])
@pytest.mark.parametrize("role", ["group", "time"])
def test_a_tables_group_or_time_is_honoured_and_its_notes_reach_the_report(role, folds):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "who": np.arange(240) // 6,
            "x": random.normal(size=240),
            "y": random.choice(["a", "b"], 240),
        }
    )
    frame.assign(name=[f"P{n}" for n in range(240)]).to_csv("t.csv", index=False)
    study = study_of(
        {"A": {"classifiers": ["LogisticRegression"], **folds}},
        replicates=3,
        datasets=[{"path": "t.csv", "target": "y", role: "who"}],
    )
    describe.run({"source": vars(study.sources["t"]), "output": study.facts_path("t")})
    for _, part in ran(study).predictions.groupby("replicate"):
        assert (frame.who[part["row"]].value_counts() == 6).all()
        assert (np.ptp(part["row"]) == len(part) - 1) == (role == "time")
    assert f"split by the {role} 'who'. Column 'name' is left out" in words(study)[0]


def test_more_trials_continue_the_searches_that_exist_here_or_in_the_archive(monkeypatch):
    experiments = {"A": {"classifiers": ["LogisticRegression"], "protocol": "holdout"}}
    short, long = (study_of(experiments, trials=n) for n in (11, 13))
    ran(short)
    fresh = replicate.run_replicate(next(study_of(experiments, trials=13, study="fresh").tasks()))
    publish(short)
    elsewhere = study_of(experiments, trials=13, study="elsewhere")
    assert "1 go on from searches with fewer trials" in restore(elsewhere)
    evaluate, calls = replicate.Protocol.evaluate, []
    monkeypatch.setattr(
        replicate.Protocol, "evaluate", lambda *given: calls.append(1) or evaluate(*given)
    )
    for study in (long, elsewhere):
        continued = replicate.run_replicate(next(study.tasks()))
        assert untimed(continued.as_dict()) == untimed(fresh.as_dict())
    assert len(calls) == 4


def test_a_longer_search_continues_a_shorter_one_of_another_experiment(monkeypatch):
    search = {"classifiers": ["LogisticRegression"], "protocol": "holdout"}
    study = study_of({"short": search | {"trials": 3}, "long": search | {"trials": 5}})
    evaluate, calls = replicate.Protocol.evaluate, []
    monkeypatch.setattr(
        replicate.Protocol, "evaluate", lambda *given: calls.append(1) or evaluate(*given)
    )
    assert ran(study).replicates["n_trials"].tolist() == [3, 5]
    assert len(calls) == 5


def test_a_first_look_with_one_trial_does_not_change_a_longer_search():
    def first_score(name, trials):
        experiments = {"A": {"classifiers": ["Mine"], "outer_folds": 3}}
        mine = {"Mine": {"estimator": "sklearn.linear_model.RidgeClassifier"}}
        data = {"datasets": ["builtin_iris"]}
        study = study_of(experiments, classifiers=mine, study=name, trials=trials, **data)
        return replicate.run_replicate(next(study.tasks())).trials[0].score

    first_score("continued", 1)
    assert first_score("continued", 2) == first_score("fresh", 2)


def test_large_datasets_get_fewer_replicates_and_the_study_is_then_finished():
    study = study_of(
        {"A": {"classifiers": ["LogisticRegression"]}},
        datasets=["builtin_iris", "builtin_wine"],
        replicates=3,
        large_datasets={"min_rows": 151, "replicates": 2},
    )
    assert ran(study).replicates["dataset"].tolist() == ["builtin_iris"] * 3 + ["builtin_wine"] * 2
    assert publish(study).endswith("has 5; it is finished.")


def test_an_outside_method_gets_frames_and_keeps_its_formula_and_the_credit():
    pd.DataFrame(
        {"job": ["a", "b", None] * 20, "x": [1, np.nan, 2, 5] * 15, "y": [0, 1] * 30}
    ).to_csv("t.csv", index=False)
    mine = {"Mine": {"estimator": "own.Own", "takes_frames": True, "symbolic": True}}
    study = study_of(
        {"A": {"classifiers": ["Mine"]}},
        classifiers=mine,
        datasets=[{"path": "t.csv", "target": "y"}],
    )
    assert ran(study).replicates.formula[0] == "\"mine ['category', 'float64']\""
    assert "engine" not in words(study)[0]


def test_editing_a_class_or_what_it_imports_reruns_it_and_nothing_else():
    def fingerprints():
        classifiers = {
            "Mine": {"estimator": "own.Own"},
            "ClaSyCo": {"fixed": {"loss": "helper.loss"}},
        }
        experiments = {name: {"classifiers": [name]} for name in ("Mine", "ClaSyCo", "SVM")}
        return np.array(
            [
                e.fingerprint
                for e in study_of(experiments, classifiers=classifiers).experiments.values()
            ]
        )

    before = fingerprints()
    Path("own.py").write_text(OWN + "X = 1")
    assert (fingerprints() != before).tolist() == [True, False, False]
    Path("own.py").write_text(OWN)
    Path("helper.py").write_text("WORD = 'other'")
    assert (fingerprints() != before).tolist() == [True, True, False]


def test_an_experiment_of_two_variants_is_ranked_and_a_history_is_kept():
    fixed = {"n_pop": 10, "n_gens": 150, "keep_history": True}
    experiments = {
        "Both": {"classifiers": ["ClaSyCo", "SVM"], "protocol": "holdout"},
        "G": {"classifiers": ["GPLearnClf"], "protocol": "holdout"},
    }
    study = study_of(experiments, classifiers={"GPLearnClf": {"fixed": fixed}})
    history = ran(study).histories
    assert (len(history), history.evaluations.iloc[-1]) == (100, 4500)
    assert set(ranks.Comparison(Results.read(study.reports)).runs.classifier) == {
        "Both",
        "GPLearnClf",
    }
    assert "convergence_loss" in [figure.name for figure in words(study)[1].figures]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"space": dict(reversed(SPACE.items()))}, "come earlier"),
        (
            {"space": SPACE | {"gamma": SPACE["gamma"] | {"when": {"kernel": "poly"}}}},
            "none of the choices",
        ),
        ({"takes_frames": True, "scale": True}, "needs `scale: false`"),
        (
            {"estimator": "symclass.ClaSyCo", "fixed": {"loss": "helper.nothing"}},
            "Cannot import 'helper.nothing'",
        ),
        (
            {"estimator": "symclass.ClaSyCo", "fixed": {"function_set": ["math.erf"]}},
            "cannot be traced",
        ),
    ],
)
def test_a_mistake_is_refused_before_any_replicate(change, message):
    with pytest.raises(StudyError, match=message):
        prepare(
            study_of(
                {"A": {"classifiers": ["Mine"]}},
                classifiers={"Mine": {"estimator": "sklearn.svm.SVC"} | change},
            )
        )


@pytest.mark.parametrize("draw", ["normal", "exponential"])
def test_an_interval_over_ten_datasets_covers_what_it_says(draw, monkeypatch):
    monkeypatch.setattr("symclass.analysis.intervals.RESAMPLES", 500)
    samples = getattr(np.random.default_rng(0), draw)(1, size=(800, 10))
    assert 0.93 < np.mean([low <= 1 <= high for low, high in map(mean_interval, samples)]) < 0.98
