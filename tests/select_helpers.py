"""Tables, commands and small search spaces for the tests of `symclass select`."""

import io
import runpy
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from symclass.api import select
from symclass.cli import main
from symclass.registry import REGISTRY
from symclass.reporting import model_report
from symclass.selection import workers
from symclass.selection.options import names_with

SAMPLES = Path(__file__).parent / "model/samples"
QUICK = {
    "FormulaClf": {"n_children": 200},
    "GPLearnClf": {"n_pop": 100, "n_gens": 20},
    "ClaSyCo": {"n_pop": 100, "n_gens": 20},
    "CartesianClf": {"n_rows": 2, "n_columns": 5, "maxiter": 200},
    "XGBoost": {"n_estimators": 10},
    "LightGBM": {"n_estimators": 10},
    "ExtraTrees": {"n_estimators": 10},
    "LogisticRegression": {"C": 1.0},
    "DNN": {"activation": "tanh", "solver": "lbfgs", "max_iter": 10},
}
ALL = list(names_with("by default"))
DRAW = model_report.svg


@pytest.fixture(autouse=True)
def quick(monkeypatch, tmp_path):
    """Work in an empty folder, and draw no figures."""
    monkeypatch.setattr(model_report, "svg", lambda *_: "<svg/>")
    # Other tests leave idle threads behind, and workers that are not forked take seconds to start.
    monkeypatch.setattr(workers, "can_fork", lambda: sys.platform == "linux")
    monkeypatch.chdir(tmp_path)


def small(name):
    """The classifier's entry, with settings that fit quickly."""
    return REGISTRY[name].changed(fixed=QUICK.get(name))


def mixed(rows=150, seed=0):
    random = np.random.RandomState(seed)
    dose, ward = (
        random.normal(50, 10, rows).round(1),
        random.choice(["east", "north", "None"], rows),
    )
    level = dose + 15 * (ward == "north")
    return pd.DataFrame(
        {
            "id": [f"P{number}" for number in range(rows)],
            "dose": np.where(random.rand(rows) < 0.1, np.nan, dose),
            "ward": ward,
            "smoker": random.rand(rows) < 0.4,
            "seen": np.datetime64("2024-01-01") + random.randint(0, 300, rows),
            "outcome": np.select([level < 48, level < 60], ["low", "mid"], "high"),
        }
    )


def quietly(frame, target="outcome", classifiers=(*ALL, "LogisticRegression"), **options):
    """One quick trial of each classifier, in this process."""
    if isinstance(classifiers, list | tuple):
        classifiers = [small(c) if isinstance(c, str) else c for c in classifiers]
    options = {"trials": 1, "jobs": 1, "verbose": False, **options}
    return select(frame, target, classifiers=classifiers, **options)


def note_codes(result):
    return [note.code for note in result.notes]


def command(capsys, *arguments):
    status = main(list(map(str, arguments)))
    return status, *capsys.readouterr()


def select_command(capsys, frame, *options, target="outcome"):
    frame.to_csv("t.csv", index=False)
    # Named classifiers get one trial each, and otherwise the portfolio runs.
    usual = ["--jobs", 1, *(["--trials", 1] if "--classifiers" in options else [])]
    return command(capsys, "select", "t.csv", "--target", target, "--out", "m", *usual, *options)


def predictions(capsys, *arguments):
    status, out, err = command(capsys, "predict", *arguments)
    assert status == 0, err
    return pd.read_csv(io.StringIO(out), keep_default_na=False)


def exported(folder="m"):
    return runpy.run_path(f"{folder}/formula.py")["predict"]
