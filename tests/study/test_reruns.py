"""Which replicates count as finished after each kind of change. The workflow's own tests show
that Snakemake runs exactly the others."""

import json
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest
from studies import ROOT

from symclass.errors import StudyError
from symclass.registry import REGISTRY
from symclass.study.config import load_study
from symclass.study.jobs.prepare import check_versions
from symclass.study.plan import Planner
from symclass.study.records import Progress, library_versions, new_record, write_record

TABLE = {"path": "mine.csv", "target": "y"}
CONFIG = {
    "datasets": ["iris", TABLE],
    "replicates": 1,
    "experiments": {"gp": {"classifiers": ["GPLearnClf"]}, "net": {"classifiers": ["DNN"]}},
}
GP, NET = {"gp/iris/0", "gp/mine/0"}, {"net/iris/0", "net/mine/0"}


def finish(task, outcome, seconds=1.0):
    usage = {"seconds": seconds, "cpu_seconds": 1.0, "peak_mb": 1}
    versions = library_versions(task.experiment.entries)
    write_record(task, new_record(task, Progress([], outcome, usage, versions)))


@pytest.fixture(autouse=True)
def study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine.csv").write_text("x,y\n1,a\n2,b\n")
    finished = load_study(CONFIG, ROOT)
    for task in finished.tasks():
        finish(task, outcome={})
    return finished


def due(**changes):
    plan = Planner(load_study(CONFIG | changes, ROOT), in_main_process=True)
    keys = [task.key for task in plan.study.tasks()]
    return {"/".join(map(str, key)) for key in keys if not plan.is_finished(*key)}


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"description": "new", "meta_runs": 2, "pmlb_source": "x", "dataset_hours": 1e-6}, set()),
        ({"datasets": [TABLE, "vote", "iris"]}, {"gp/vote/0", "net/vote/0"}),
        ({"replicates": 2}, {key[:-1] + "1" for key in GP | NET}),
        ({"classifiers": {"XGBoost": {"fixed": {"gamma": 0}}}}, set()),
        ({"seed": 1}, GP | NET),
        ({"trials": 21}, GP | NET),
        ({"backend": "library"}, GP),
        ({"classifiers": {"GPLearnClf": {"space": {"n_pop": {"low": 20, "high": 99}}}}}, GP),
        ({"classifiers": {"DNN": {"fixed": {"alpha": 1}}}}, NET),
        ({"classifiers": {"DNN": {"symbolic": True}, "GPLearnClf": {"symbolic": True}}}, NET),
        ({"experiments": {"net": {"classifiers": ["DNN"], "protocol": "holdout"}}}, NET),
        ({"datasets": ["iris", TABLE | {"target": "x"}]}, {"gp/mine/0", "net/mine/0"}),
    ],
)
def test_a_change_of_config(changes, expected):
    assert due(**changes) == expected


def test_an_edit_to_a_function_whose_path_has_a_colon():
    changes = {"classifiers": {"GPLearnClf": {"fixed": {"loss": "parts:loss"}}}}
    Path("parts.py").write_text("def loss(margin): return -margin")
    for task in load_study(CONFIG | changes, ROOT).tasks():
        finish(task, outcome={})
    Path("parts.py").write_text("def loss(margin): return (1 - margin) ** 2")
    assert due(**changes) == GP


def test_a_new_method_version(monkeypatch):
    monkeypatch.setitem(REGISTRY, "DNN", replace(REGISTRY["DNN"], version=99))
    assert due() == NET


def test_new_content_but_not_a_new_date():
    Path("mine.csv").touch()
    assert not due()
    Path("mine.csv").write_text("x,y\n1,a\n3,b\n")
    assert due() == {"gp/mine/0", "net/mine/0"}


def test_a_damaged_record(study):
    study.task("gp", "iris", 0).record_path.write_text('{"format": 1, "exp')
    assert due() == {"gp/iris/0"}


def test_a_raised_limit_continues_only_what_timed_out(study):
    finish(study.task("gp", "iris", 0), outcome=None, seconds=3601)
    assert due(replicate_hours=1) == set()
    assert due(replicate_hours=2) == {"gp/iris/0"}


def test_other_library_versions_are_refused_unless_allowed(study):
    check_versions(study)
    path = study.task("net", "iris", 0).record_path
    record = json.loads(path.read_text())
    record["versions"]["torch"] = "0.1"
    path.write_text(json.dumps(record))
    with pytest.raises(StudyError, match=r"torch 0\.1 is now .*allow_other_versions"):
        check_versions(study)
    check_versions(replace(study, allow_other_versions=True))


def test_a_search_starts_before_those_that_continue_from_it():
    experiments = {
        "short": {"classifiers": ["ClaSyCo"], "trials": 5},
        "medium": {"classifiers": ["ClaSyCo"], "trials": 20},
        "long": {"classifiers": ["ClaSyCo"], "trials": 80},
        "unrelated": {"classifiers": ["ClaSyCo"], "trials": 5, "metric": "log_loss"},
    }
    datasets = ["iris", "adult"]
    plan = Planner(load_study({"datasets": datasets, "experiments": experiments}, ROOT), True)
    jobs = [SimpleNamespace(experiment=e, dataset=d) for e in experiments for d in datasets]
    jobs.sort(key=plan.priority, reverse=True)
    assert [f"{job.experiment}/{job.dataset}" for job in jobs[:5]] == [
        *("short/adult", "short/iris", "medium/adult", "medium/iris", "long/adult")
    ]


def test_resources_follow_the_dataset_and_grow_on_retry():
    plan = Planner(load_study({"datasets": ["iris", "poker"], "trials": 100}, ROOT), True)
    small, large = (SimpleNamespace(experiment="all", dataset=name) for name in ("iris", "poker"))
    assert plan.priority(small) < plan.priority(large)
    assert plan.mem_mb(small, 1) < plan.mem_mb(large, 1) < plan.mem_mb(large, 2)
    assert plan.runtime(small, 1) < plan.runtime(small, 2) < plan.runtime(large, 1)
    assert plan.runtime(large, 9) == 24 * 60 + 10  # The replicate's own limit, and a margin.
    assert (plan.group(small), plan.group(large)) == ("short", None)
