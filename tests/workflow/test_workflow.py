"""Snakemake itself. Each start costs seconds, so the tests share one finished study."""

import json
import random
import re
import shutil
import subprocess
import sys
import time

import pandas as pd
import pytest
from studies import (
    QUICK,
    ROOT,
    SYMBOLIC,
    checkpointed_trials,
    command,
    records,
    results,
    running,
    snakemake,
    wait_for,
)

pytestmark = pytest.mark.slow

TREE = {
    "estimator": "sklearn.tree.DecisionTreeClassifier",
    "space": {"max_depth": {"low": 1, "high": 4}, "criterion": {"choices": ["gini", "entropy"]}},
}
CONFIG = {
    "study": "trial-run",
    "datasets": ["builtin_parity", {"path": "it's {mine}.csv", "target": "Sick", "name": "mine"}],
    "replicates": 2,
    "trials": 12,
    "backend": "library",
    "meta_runs": 1,
    "classifiers": QUICK | {"Tree": TREE, "CartesianClf": {"fixed": {"maxiter": 2}}},
    "experiments": {
        "sr_only": {"classifiers": SYMBOLIC},
        "trees": {"classifiers": ["ClaSyCo", "Tree"], "protocol": "holdout"},
    },
}
REPORT = "reports/trial-run"
PUBLISHED = "reports/published/trial-run"


def with_table(folder):
    folder.mkdir(exist_ok=True)
    rows = [f"{i % 7};{'ab'[i % 2]};{'yes' if i % 7 > 3 else 'no'}" for i in range(60)]
    (folder / "it's {mine}.csv").write_text("\n".join(["dose;ward;sick", *rows]))
    return folder


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = with_table(tmp_path_factory.mktemp("finished"))
    snakemake(folder, CONFIG, "--cores", "2")
    snakemake(folder, CONFIG, "--cores", "1", "publish")
    return folder


def planned(folder, config):
    """The replicates that a dry run plans."""
    plan = snakemake(folder, config, "--dry-run")
    return set(re.findall(r"output: results/trial-run/(\S+/\d+)\.json", plan))


def test_a_study_on_the_libraries_with_a_users_table_and_classifier(finished):
    trials = pd.read_csv(finished / REPORT / "trials.tsv.gz", sep="\t")
    assert (len(trials), set(trials["status"])) == (8 * 12, {"complete"})
    replicates = pd.read_csv(finished / REPORT / "replicates.tsv", sep="\t")
    backends = set(zip(replicates["experiment"], replicates["backend"], strict=True))
    assert backends == {("sr_only", "library"), ("trees", "compiled")}
    assert "Tree" in set(pd.read_csv(finished / REPORT / "tables/wins.tsv", sep="\t")["classifier"])
    assert "gplearn" in (finished / REPORT / "index.html").read_text()


def test_a_second_call_has_nothing_to_do_but_snakemakes_own_report(finished):
    assert "Nothing to be done" in snakemake(finished, CONFIG, "--cores", "1")
    snakemake(finished, CONFIG, "--report", "report.html")
    assert "wins.tex" in (finished / "report.html").read_text()


@pytest.mark.parametrize("lost", [[], [".snakemake", "resources"]])
def test_only_new_work_is_planned(finished, tmp_path, lost):
    folder = shutil.copytree(finished, tmp_path / "copy")
    for name in lost:
        shutil.rmtree(folder / name)
    changed = CONFIG | {
        "datasets": [*CONFIG["datasets"], "builtin_iris"],
        "replicates": 3,
        "pmlb_source": "elsewhere",
        "classifiers": CONFIG["classifiers"] | {"Tree": TREE | {"fixed": {"ccp_alpha": 0.1}}},
    }
    datasets = ["builtin_parity", "mine", "builtin_iris"]
    everything = {f"{e}/{d}/{r}" for e in CONFIG["experiments"] for d in datasets for r in range(3)}
    kept = {key for key in records(folder) if key.startswith("sr_only")}
    assert planned(folder, changed) == everything - kept


def test_time_outs_and_kills_at_random_moments_change_no_trial(finished, tmp_path):
    folder, chance = with_table(tmp_path), random.Random(0)
    only_replicates = ["--cores", "1", "--until", "replicate"]
    snakemake(folder, CONFIG | {"replicate_hours": 1e-6}, *only_replicates)
    assert [record["status"] for record in records(folder).values()] == ["timed_out"] * 8

    for target in (chance.randrange(5, 20), chance.randrange(35, 45)):
        with running(command(folder, CONFIG, *only_replicates), folder) as process:
            wait_for(lambda at=target: checkpointed_trials(folder) >= at, process)
            time.sleep(chance.uniform(0, 0.02))
        if target < 20:  # The killed run's lock neither hides its results nor goes unexplained.
            assert "--unlock" in snakemake(folder, CONFIG, *only_replicates, succeeds=False)
            snakemake(folder, CONFIG, "--cores", "1", "--nolock", "partial")
            shown = pd.read_csv(folder / REPORT / "replicates.tsv", sep="\t")
            assert len(shown) == len(records(folder))
            assert (folder / REPORT / "index.html").exists()
        shutil.rmtree(folder / ".snakemake/locks")  # What --unlock does, without another start.

    saved = [json.loads(line) for line in checkpoint_lines(folder)]
    snakemake(folder, CONFIG, *only_replicates)
    assert results(folder) == results(finished)  # Which also had two cores, not one.
    final = [trial for record in records(folder).values() for trial in record["trials"]]
    assert all(line["trial"] in final for line in saved if "trial" in line)  # With their times.


def checkpoint_lines(folder):
    paths = folder.glob("results/*/*/*/checkpoints/*.jsonl")
    return [line for path in paths for line in path.read_text().split("\n")[:-1]]


def test_a_published_study_is_rebuilt_and_continued_elsewhere(finished, tmp_path):
    folder = with_table(tmp_path)
    shutil.copytree(finished / "reports/published", folder / "reports/published")
    snakemake(folder, CONFIG, "--cores", "1", "rebuild")
    tables = {path.name: path.read_bytes() for path in (folder / PUBLISHED / "tables").iterdir()}
    assert {
        path.name: path.read_bytes() for path in (folder / REPORT / "tables").iterdir()
    } == tables
    assert planned(folder, CONFIG) == set(records(finished))

    snakemake(folder, CONFIG, "--cores", "1", "restore")
    assert records(folder) == records(finished)
    third = {key[:-1] + "2" for key in records(finished)}
    assert planned(folder, CONFIG | {"replicates": 3}) == third


def test_a_mistyped_key_is_refused_before_any_work(tmp_path):
    output = snakemake(tmp_path, {"replicats": 2}, "--cores", "1", succeeds=False)
    assert "The nearest valid name is 'replicates'" in output
    assert "Traceback" not in output
    assert not (tmp_path / "results").exists()


def test_an_interrupted_agreement_run_plans_the_fits_that_it_lacks(tmp_path):
    config = {"study": "pairs", "datasets": ["builtin_parity"]}
    for done in (
        "resources/builtin/builtin_parity/builtin_parity.tsv.gz",
        "results/pairs/ready",
        "results/pairs/.agreement/DNN/builtin_parity.tsv",
    ):
        (tmp_path / done).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / done).touch()
    plan = snakemake(tmp_path, config, "--cores", "1", "--dry-run", "agreement")
    assert set(re.findall(r"classifier=(\w+)", plan)) == {"GPLearnClf", "CartesianClf"}


def test_the_scheduler_wakes_only_when_a_job_ends(tmp_path):
    config = {"datasets": ["builtin_iris", "builtin_wine", "builtin_parity"]}
    output = snakemake(tmp_path, config, "--cores", "1", "--verbose", "--until", "describe")
    assert 1 <= output.count("Ready jobs:") <= 6  # A fetch and a describe for each dataset.


def test_the_workflow_runs_as_a_module_of_another_workflow(tmp_path):
    config = {"study": "inner", "datasets": ["builtin_parity"], "replicates": 1, "trials": 2}
    config |= {"experiments": {"one": {"classifiers": ["LogisticRegression"]}}}
    (tmp_path / "Snakefile").write_text(f"""
module symclass:
    snakefile: {str(ROOT / "Snakefile")!r}
    config: {config!r}

use rule * from symclass as symclass_*

rule mine:
    default_target: True
    input: table="reports/inner/replicates.tsv", page="reports/inner/index.html"
    output: "copy.tsv"
    shell: "cp {{input.table}} {{output}}"
""")
    subprocess.run([sys.executable, "-m", "snakemake", "--cores", "1"], cwd=tmp_path, check=True)
    assert pd.read_csv(tmp_path / "copy.tsv", sep="\t")["winner"].tolist() == ["LogisticRegression"]
