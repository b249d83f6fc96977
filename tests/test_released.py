"""What users of a release hold must keep working: names, and pickled estimators."""

import json
import pickle
import shutil
from pathlib import Path
from pkgutil import resolve_name

import numpy as np
import pandas as pd
import pytest
import yaml
from sklearn.base import clone
from studies import local_study

from symclass.study.jobs.replicate import run_replicate
from symclass.study.publish import restore

FIXTURES = Path(__file__).parent / "fixtures"
PICKLES = {
    f"{path.parent.name}/{name}": expected
    for path in sorted(FIXTURES.glob("estimators-*/expected.json"))
    for name, expected in json.loads(path.read_text()).items()
}
NAMES = """
    CartesianClf ClaSyCo DNNClf FormulaClf GPLearnClf inspect load_model save_model select
    deadline.time_limit engine.compile_all analysis.collect.read_raw analysis.scores.write_scores
    reporting.build.build_report classifiers.boosters.XGBoostClf classifiers.boosters.LightGBMClf
    classifiers.cartesian_clf.CartesianClf classifiers.clasyco.ClaSyCo classifiers.dnn.DNNClf
    classifiers.formula_clf.FormulaClf classifiers.gplearn_clf.GPLearnClf formulas.formula.Formula
    classifiers.terms.path.Step classifiers.terms.units.Units cli.main
"""


@pytest.mark.parametrize("name", NAMES.split())
def test_a_released_name_is_the_thing_itself_and_no_copy(name):
    resolved = resolve_name(f"symclass.{name}")
    assert resolved is resolve_name(f"{resolved.__module__}.{resolved.__name__}")
    assert not resolved.__module__.startswith("symclass.classifiers.terms")


@pytest.mark.parametrize("name", PICKLES)
def test_a_pickled_estimator_answers_as_it_did(name):
    path, expected = FIXTURES / f"{name}.pickle", PICKLES[name]
    model = pickle.loads(path.read_bytes())
    rows = pd.read_csv(path.with_name(expected.get("rows", "rows.csv")))
    assert model.predict(rows).tolist() == expected["labels"]
    np.testing.assert_allclose(model.predict_proba(rows), expected["probabilities"], rtol=1e-6)
    assert repr(clone(model)) == repr(model)
    if "pruned" in expected:
        np.testing.assert_allclose(model.pruned(8).predict_proba(rows), expected["pruned"])


@pytest.mark.parametrize("lost", ["results", "results/sample/both/builtin_iris/0.json"])
def test_a_study_of_the_second_release_is_taken_up(lost, tmp_path, monkeypatch):
    """From its archive, or from its checkpoint."""
    shutil.copytree(FIXTURES / "study-085952d", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    study = local_study(yaml.safe_load(Path("study.yaml").read_text()))
    task = study.task("both", "builtin_iris", 0)
    stored = json.loads(task.record_path.read_text())
    if lost == "results":
        shutil.rmtree(lost)
        restore(study)
    task.record_path.unlink()
    # The times are equal too, so nothing ran again.
    assert json.loads(json.dumps(run_replicate(task).as_dict())) == stored | {"cpu": None}
