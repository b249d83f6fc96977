import os
import subprocess
import sys

import pytest
from studies import ROOT

from symclass.registry import REGISTRY, on_backend, users_entry
from symclass.study import cost
from symclass.study.config import load_study
from symclass.study.cost_report import count_uncompiled, describe_cost, expected_hours
from symclass.study.experiment import Experiment
from symclass.study.plan import Planner
from symclass.study.records import Progress, new_record, write_record

TERMS = ("share", "fixed", "per_row", "per_root_row", "features_power", "classes_power")
MODEL = {
    "search": 0.5,
    "classifiers": {
        "ClaSyCo": dict(zip(TERMS, (0.1, 1, 0.01, 0, 0, 1), strict=True)),
        "XGBoost": dict(zip(TERMS, (0.3, 2, 0.01, 0.1, 0.5, 0), strict=True)),
    },
}
PAIR = REGISTRY["ClaSyCo"], REGISTRY["XGBoost"]


def test_hand_worked_replicate():
    estimated = cost.classifier_seconds((500, 4, 3), Experiment("pair", PAIR, 0, 20), MODEL)
    # On 400 rows, 5 trials of (1 + 4) * 3 seconds and 15 of 2 + (4 + 2) * 2, and 0.5 of search.
    assert estimated == pytest.approx({"ClaSyCo": 77.5, "XGBoost": 217.5})


@pytest.mark.parametrize(
    ("trials", "outer_folds", "fits", "rows"),
    [(10, None, 3, 800), (10, 3, 3, 2000 / 3), (1, 3, 1, 1000)],
)
def test_a_holdout_trial_fits_on_the_rows_that_the_folds_leave(trials, outer_folds, fits, rows):
    experiment = Experiment("one", PAIR[:1], 0, trials, "holdout", outer_folds=outer_folds)
    estimated = cost.classifier_seconds((1500, 4, 3), experiment, MODEL)
    assert estimated == pytest.approx({"ClaSyCo": trials * (fits * (1 + rows / 100) * 3 + 0.5)})


def test_every_shipped_classifier_is_estimated_from_measurements():
    assert {cost.measured_as(e)[0] for e in REGISTRY.values()} == set(cost.MODEL["classifiers"])


def test_a_variant_is_estimated_as_its_class_and_any_other_as_xgboost():
    assert cost.measured_as(users_entry("Mine", "symclass.ClaSyCo")) == ("ClaSyCo", 1)
    assert cost.measured_as(users_entry("RandomForest", "mine.Forest")) == ("XGBoost", 1)


def test_the_library_back_end_costs_more_only_where_there_is_one():
    compiled, library = (
        cost.classifier_seconds(
            (500, 10, 2),
            Experiment("all", [on_backend(e, backend) for e in REGISTRY.values()], 0, 100),
        )
        for backend in ("compiled", "library")
    )
    assert {name for name in library if library[name] > compiled[name]} == {
        "GPLearnClf",
        "CartesianClf",
    }


@pytest.fixture
def plan(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    config = {
        "datasets": ["iris", "poker"],
        "replicates": 2,
        "trials": 100,
        "replicate_hours": 1,
        "classifiers": {"ClaSyCo": {"fixed": {"n_pop": 5}}, "SVM": {"estimator": "x.SVC"}},
        "experiments": {"mine": {"classifiers": ["ClaSyCo", "DNN", "SVM"]}},
    }
    return lambda: Planner(load_study(config, ROOT), in_main_process=False)


def test_the_time_limit_caps_a_datasets_hours(plan):
    hours = expected_hours(plan(), plan().due()).groupby("dataset")["hours"].sum()
    seconds = plan().expected_seconds("mine", "iris")
    assert hours.to_dict() == pytest.approx({"iris": 2 * sum(seconds.values()) / 3600, "poker": 2})


def test_the_estimate_names_what_it_cannot_know(plan):
    text = describe_cost(plan())
    assert text.startswith("Expected cost of 4 replicates due: 2.0 hours")
    assert "Replicates of poker are expected to stop" in text
    assert "estimated from XGBoost: SVM." in text
    assert "estimated at the default settings: ClaSyCo." in text


def test_the_estimate_of_many_experiments_fits_a_terminal(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    experiments = {name: {"classifiers": [name]} for name in REGISTRY}
    study = load_study({"datasets": ["iris"], "experiments": experiments}, ROOT)
    tables = describe_cost(Planner(study, in_main_process=False)).split("\n\n")[1:3]
    assert all(name in tables[0] for name in REGISTRY)
    assert max(len(line) for table in tables for line in table.splitlines()) <= 80


def test_what_is_done_is_not_due(plan):
    def finish(task):
        usage = {"seconds": 1, "cpu_seconds": 1800, "peak_mb": 1}
        write_record(task, new_record(task, Progress(outcome={}, usage=usage)))

    finish(plan().study.task("mine", "poker", 0))
    text = describe_cost(plan())
    assert text.startswith("Done: 1 replicate, which took 30.0 minutes.")
    assert "3 replicates due: 1.0 hours" in text
    for task in plan().due():
        finish(task)
    assert describe_cost(plan()) == "Done: 4 replicates, which took 2.0 hours.\n\nNothing is due."


def test_the_snakefile_can_import_it_without_numpy():
    code = "import sys, symclass.study.cost; print('numpy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


def test_short_times_are_in_seconds_and_an_empty_cache_adds_the_compilation(tmp_path):
    code = f"""
from pathlib import Path
from symclass.study.config import load_study
from symclass.study.cost_report import describe_cost
from symclass.study.plan import Planner
config = {{"datasets": ["iris"], "experiments": {{"all": None}}}}
print(describe_cost(Planner(load_study(config, Path({str(ROOT)!r})), False)))
"""
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    text = subprocess.check_output(
        [sys.executable, "-c", code], env=environment, text=True, cwd=tmp_path
    )
    assert "to compile the engine, once" in text
    assert "seconds" in text.partition("by classifier")[2]
    assert not list(tmp_path.rglob("*.nbc"))


def test_a_compiled_engine_adds_nothing():
    REGISTRY["ClaSyCo"].warm_up()
    assert count_uncompiled([REGISTRY["ClaSyCo"], REGISTRY["XGBoost"]]) == 0
