import errno
import json
import os
import subprocess
import sys
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pytest
from llvmlite.binding import get_host_cpu_name
from pinned_trials import PATH, PINNED, ROOT, pinned_trials
from sklearn.metrics import balanced_accuracy_score
from studies import QUICK, SYMBOLIC, local_study, untimed

from symclass.datasets.load import load_dataset
from symclass.search.evaluation import Protocol
from symclass.study.jobs.replicate import run_replicate

pytestmark = pytest.mark.slow

SLEEPER = """
import time
from sklearn.dummy import DummyClassifier

class Sleeper(DummyClassifier):
    fits = 0

    def fit(self, X, y):
        Sleeper.fits += 1
        time.sleep(60 * (Sleeper.fits > 2))
        return super().fit(X, y)
"""


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def new_task(names=SYMBOLIC, protocol="paper", **changes):
    experiments = {"e": {"classifiers": names, "protocol": protocol}}
    config = {"datasets": ["builtin_iris"], "trials": 13, "classifiers": QUICK}
    return next(local_study(config | {"experiments": experiments} | changes).tasks())


def run_job(task, *python_options, before=""):
    """In a process of its own, as on a cluster."""
    job = [sys.executable, *python_options, "-m", "symclass.study.jobs", "replicate"]
    command = ["bash", "-c", f'{before} exec "$@"', "-", *job, json.dumps(task.as_dict())]
    return subprocess.run(command, capture_output=True, text=True, timeout=300)


@pytest.mark.parametrize("protocol", ["paper", "holdout"])
def test_the_record_describes_its_winner(protocol):
    task = new_task(protocol=protocol)
    record = run_replicate(task)
    scores = [trial.score for trial in record.trials]
    best = record.trials[scores.index(max(scores))]
    entry = task.experiment.entries[SYMBOLIC.index(best.classifier)]
    fold = Protocol(protocol, load_dataset(task.source), task.seed).outer
    model = entry.build(best.params, best.seed).fit(fold.X_train, fold.y_train)
    score = balanced_accuracy_score(fold.y_test, model.predict(fold.X_test))
    assert (record.winner, record.selection_score) == (best.classifier, max(scores))
    assert record.score == record.formula_score == pytest.approx(score)
    assert record.n_nodes == model.n_nodes_
    assert "petal_" in record.formula
    assert "'setosa'" in record.formula
    assert json.loads(task.record_path.read_text()) == record.as_dict()


def test_a_record_names_each_cpu_that_worked_on_it(monkeypatch):
    task = new_task()
    first = run_replicate(task).cpu
    assert first.endswith(f"({get_host_cpu_name()})")
    lines = task.checkpoint_path.read_bytes().splitlines(keepends=True)
    task.checkpoint_path.write_bytes(b"".join(lines[:5]))
    monkeypatch.setattr("symclass.study.jobs.replicate.cpu_name", lambda: "another")
    assert run_replicate(task).cpu == f"{first}; another"


def test_a_checkpoint_cut_anywhere_resumes_to_the_same_trials(caplog):
    task = new_task()
    whole = run_replicate(task).as_dict()
    journal = task.checkpoint_path.read_bytes()
    for size in [3, *np.random.default_rng(0).integers(len(journal), size=5), len(journal) - 1]:
        task.checkpoint_path.write_bytes(journal[:size])
        kept = [json.loads(line) for line in journal[:size].split(b"\n")[:-1]]
        trials = [line["trial"] for line in kept if "trial" in line]
        resumed = run_replicate(task).as_dict()
        assert untimed(resumed) == untimed(whole)
        assert resumed["trials"][: len(trials)] == trials  # With their old times.
        if trials:
            again = sum(trial["seconds"] for trial in resumed["trials"][len(trials) :])
            assert resumed["seconds"] > kept[-1]["usage"]["seconds"] + again / 2
    assert "incomplete line" in caplog.text


def test_a_deleted_record_is_rewritten_without_data_or_training():
    task = new_task(trials=2)
    record = run_replicate(task)
    task.record_path.unlink()
    Path(task.source.path).unlink()
    assert run_replicate(task) == record


def test_a_full_disk_costs_one_trial(monkeypatch):
    task, write = new_task(), os.pwrite

    def write_until_full(descriptor, data, offset):
        if offset >= 2000:
            raise OSError(errno.ENOSPC, "No space left on device")
        return write(descriptor, data[: 2000 - offset], offset)

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(os, "pwrite", write_until_full)
        run_replicate(task)
    kept = [json.loads(line) for line in task.checkpoint_path.read_text().split("\n")[2:-1]]
    assert len(kept) > 3
    assert run_replicate(task).as_dict()["trials"][: len(kept)] == [line["trial"] for line in kept]


def test_a_job_that_cannot_write_says_what_to_do():
    classifiers = {"Bayes": {"estimator": "sklearn.naive_bayes.GaussianNB"}}
    job = run_job(new_task(["Bayes"], classifiers=classifiers), before="ulimit -f 1;")
    assert job.returncode == 1
    assert "Free some space and run the same command" in job.stdout


@pytest.mark.parametrize(
    ("name", "endless"),
    [
        ("GPLearnClf", {"n_gens": 10**6}),
        ("CartesianClf", {"maxiter": 10**7}),
        ("ClaSyCo", {"n_gens": 10**6}),
        ("XGBoost", {"n_estimators": 10**7}),
        ("LightGBM", {"n_estimators": 10**7}),
        ("DNN", {"solver": "adam", "max_iter": 10**7, "n_iter_no_change": 10**7}),
    ],
)
def test_the_limit_stops_each_classifier_in_mid_trial(name, endless):
    # The first fit loads the library, which no limit can cut short.
    run_replicate(new_task([name], trials=1))
    changes = {"classifiers": {name: {"fixed": endless}}, "datasets": ["builtin_balance_scale"]}
    record = run_replicate(replace(new_task([name], **changes), limit_seconds=0.3))
    assert (record.status, record.n_trials, record.winner) == ("timed_out", 0, None)
    assert record.seconds >= 0.3


def test_a_classifier_that_ignores_the_limit_is_stopped_and_continued_under_a_higher_one():
    Path("sleeper.py").write_text(SLEEPER)
    task = new_task(["Slow"], trials=4, classifiers={"Slow": {"estimator": "sleeper.Sleeper"}})
    job = run_job(replace(task, limit_seconds=1))
    cut = json.loads(task.record_path.read_text())
    assert (job.returncode, cut["status"], cut["n_trials"]) == (0, "timed_out", 2)
    assert cut["seconds"] < 30
    assert "Raise `replicate_hours`" in job.stderr
    run_job(task)
    whole = json.loads(task.record_path.read_text())
    assert (whole["status"], whole["trials"][:2]) == ("complete", cut["trials"])
    assert whole["seconds"] > cut["seconds"]


def test_a_symbolic_job_imports_no_heavy_library():
    job = run_job(new_task(trials=6), "-X", "importtime")
    imported = {line.rpartition("|")[2].strip() for line in job.stderr.splitlines()}
    assert job.returncode == 0
    assert "numba.core" in imported
    heavy = {"torch", "xgboost", "lightgbm", "sympy", "matplotlib", "seaborn", "snakemake"}
    assert not heavy & {name.partition(".")[0] for name in imported}


def test_a_users_table_is_encoded_from_training_rows_only():
    rows = [f"{i},{'red' if i % 2 else 'blue'},{'yes' if i % 2 else 'no'}" for i in range(40)]
    rows[0], rows[39] = ",blue,no", "39,green,yes"
    Path("my table.csv").write_text("\n".join(["dose,colour,sick", *rows]))
    task = new_task(datasets=[{"path": "my table.csv", "target": "sick", "keep": ["dose"]}])
    fold = load_dataset(task.source).fold(np.arange(12), np.arange(12, 40))
    assert fold.X_train[0, 0] == 6  # The median of 1 to 11; that of all rows is 20.
    assert "green" not in str(fold.features)
    record = run_replicate(task)
    assert (record.dataset, record.status) == ("my_table", "complete")
    assert "[colour = " in record.formula


@pytest.mark.parametrize("name", PINNED)
def test_seeded_trials_are_pinned(name):
    """If this fails, results have changed: see "Changing a method" in docs/extending.md."""
    # Another version of Optuna has the same ten random trials, and then proposes others.
    tested = f"optuna=={version('optuna')}\n" in (ROOT / "envs/requirements.txt").read_text()
    ours, pinned = (
        {
            fingerprint: trials[: None if tested else 10]
            for fingerprint, trials in by_fingerprint.items()
        }
        for by_fingerprint in (pinned_trials(name), json.loads(PATH.read_text())[name])
    )
    assert ours == pinned
