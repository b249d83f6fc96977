import re
from collections import Counter
from dataclasses import replace

import pytest
import yaml
from studies import ROOT

from symclass.cli import snakemake_arguments
from symclass.errors import StudyError
from symclass.registry import REGISTRY
from symclass.search.trials import MEASURES
from symclass.study.config import load_study
from symclass.study.jobs.prepare import OPTIONAL, check_entry


def study(**changes):
    return load_study(changes, ROOT)


def shipped(name):
    return study(**yaml.safe_load((ROOT / f"config/{name}.yaml").read_text()))


@pytest.mark.parametrize(
    ("name", "binary", "multinomial", "replicates"),
    [
        ("paper-all", 90, 72, 6480),
        ("paper", 90, 69, (149 * 20 + 10 * 10) * 2),
        ("budget", 41, 24, 65 * 3 * 3),
        ("paper-small", 64, 31, 1900),
        ("authors-code", 64, 31, 1900),
        ("fair", 44, 25, 69 * 5 * 22),
        ("tiny-library", 6, 2, 24),
        ("tiny-compiled", 6, 2, 24),
    ],
)
def test_shipped_studies(name, binary, multinomial, replicates):
    loaded = shipped(name)
    kinds = Counter(source.classes == 2 for source in loaded.sources.values())
    assert (kinds[True], kinds[False], len(list(loaded.tasks()))) == (
        binary,
        multinomial,
        replicates,
    )
    assert loaded.name == name.removesuffix("-all")
    assert loaded.meta_runs == (0 if name == "budget" else 50)
    for experiment in loaded.experiments.values():
        for entry in experiment.entries:
            if OPTIONAL.keys().isdisjoint(entry.libraries):
                check_entry(entry)


def test_seeds_follow_from_the_dataset_and_replicate_alone():
    small, code = shipped("paper-small"), shipped("authors-code")
    assert small.task("all", "iris", 3).seed == code.task("sr_only", "iris", 3).seed
    assert len({task.seed for task in small.tasks()}) == 950


def test_defaults():
    paper = shipped("paper")
    assert (paper.min_completed, paper.replicate_hours) == (10, 4.8)
    assert (study(replicates=5).min_completed, study().meta_runs) == (3, 5)
    assert study(study="mine").description == ""


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"trails": 5}, "Unknown key 'trails'. The nearest valid name is 'trials'"),
        ({"datasets": ["Iris"]}, "nearest valid name is 'iris'"),
        ({"datasets": "pengiuns"}, "nearest valid name is 'penguins'"),
        ({"datasets": {"max_row": 5}}, "nearest valid name is 'max_rows'"),
        ({"datasets": {"max_rows": 5}}, "No PMLB dataset passes"),
        ({"datasets": {"exclude": ["pocker"]}}, "nearest valid name is 'poker'"),
        ({"datasets": ["iris", "iris"]}, "listed twice"),
        ({"datasets": [{"path": "no.csv", "traget": "y"}]}, "nearest valid name is 'target'"),
        ({"datasets": [{"path": "no.csv", "target": "y"}]}, "no file no.csv"),
        ({"backend": "libary"}, "nearest valid name is 'library'"),
        ({"trials": 0}, "`trials`: 0 is less than"),
        ({"study": "../up"}, "may have letters"),
        ({"study": "published"}, "is taken"),
        ({"replicates": 4, "min_completed": 5}, "above `replicates`"),
        ({"experiments": {"e": {"classifiers": ["xgboost"]}}}, "nearest valid name is 'XGBoost'"),
        ({"experiments": {"e": {}}}, "needs a list"),
        ({"experiments": {"all": None, "sr_only": None}}, "no experiment"),
        ({"experiments": {"sr-only": None}}, "nearest valid name is 'sr_only'"),
        ({"classifiers": {"Clasyco": {}}}, "nearest valid name is 'ClaSyCo'"),
        ({"classifiers": {"Tree": {"estimator": "a.B"}}}, "no experiment lists it"),
        ({"classifiers": {"DNN": {"space": {"alpha": {"low": 1}}}}}, "needs either"),
        ({"classifiers": {"DNN": {"space": {"alpha": {"low": 2, "high": 1}}}}}, "at most"),
    ],
)
def test_mistakes_are_refused(changes, message):
    with pytest.raises(StudyError, match=re.escape(message)):
        study(**changes)


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        (REGISTRY["ClaSyCo"].changed({"n_gen": 5}), "nearest valid name is 'n_gens'"),
        (REGISTRY["ClaSyCo"].changed(space={"n_pop": {"low": 0, "high": 9}}), "'n_pop' parameter"),
        (replace(REGISTRY["ClaSyCo"], estimator="sklearn.tree.Tree"), "cannot import"),
    ],
)
def test_classifiers_that_would_always_fail_are_refused(entry, message):
    with pytest.raises(StudyError, match=message):
        check_entry(entry)


def test_a_filter_leaves_out_what_it_excludes():
    large = study(datasets={"min_rows": 100_000, "exclude": ["poker", "kddcup", "iris"]})
    assert set(large.sources) == {"fars", "sleep"}


def test_text_from_the_command_line_is_read_as_in_a_file():
    def changes(low, flag, rows):
        space = {"alpha": {"low": low, "high": 1, "log": flag}}
        return {"classifiers": {"DNN": {"space": space}}, "datasets": {"max_rows": rows}}

    assert study(**changes("1e-3", "true", "50")) == study(**changes(0.001, True, 50))
    assert list(study(experiments={"all": "null"}).experiments) == ["sr_only"]
    assert study(study=2024).name == "2024"


def test_the_working_folders_own_config_lies_between_the_demo_and_the_options(
    tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "config").mkdir()
    (tmp_path / "config/config.yaml").write_text("trials: 7\nseed: 1\n")
    loaded = study(seed=2)
    assert (loaded.trials, loaded.seed, loaded.replicates) == (7, 2, 3)


def test_conda_and_pip_pin_the_same_versions():
    pins = set((ROOT / "envs/requirements.txt").read_text().lower().splitlines())
    environment = yaml.safe_load((ROOT / "envs/symclass.yaml").read_text())
    (cartesian,) = re.findall(r"cartesian==\S+", (ROOT / "Makefile").read_text())
    *from_conda, from_pip = environment["dependencies"]
    as_pip = {name.replace("pytorch-cpu", "torch").replace("=", "==") for name in from_conda}
    assert (as_pip | set(from_pip["pip"])) - pins == {
        "python==3.11",
        "pip",
        cartesian,
        "catboost==1.2.10",
    }
    assert environment["channels"] == ["conda-forge"]


def test_shipped_studies_and_profiles_are_found_from_any_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "fair.yaml").touch()
    given = "--profile slurm default --configfile config/paper.yaml fair.yaml --configfile=fair"
    assert snakemake_arguments(given.split()) == [
        *("--snakefile", str(ROOT / "Snakefile")),
        *("--profile", str(ROOT / "profiles/slurm"), "default"),
        *("--configfile", str(ROOT / "config/paper.yaml"), "fair.yaml"),
        f"--configfile={ROOT / 'config/fair.yaml'}",
    ]


def test_the_schema_allows_the_metrics_that_a_study_can_measure():
    schema = yaml.safe_load((ROOT / "workflow/schemas/config.schema.yaml").read_text())
    experiment = schema["properties"]["experiments"]["additionalProperties"]
    assert set(experiment["properties"]["metric"]["enum"]) == set(MEASURES)
