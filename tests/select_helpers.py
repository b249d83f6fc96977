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
from symclass.reporting.figures import selection as figures
from symclass.selection import problem, run, trials, workers
from symclass.selection.options import names_with

SAMPLES = Path(__file__).parent / "model/samples"
QUICK = {
    "FormulaClf": {"n_children": 200},
    "GPLearnClf": {"n_pop": 100, "n_gens": 20},
    "ClaSyCo": {"n_pop": 100, "n_gens": 20},
    "CartesianClf": {"n_rows": 2, "n_columns": 5, "maxiter": 200},
    "XGBoost": {"n_estimators": 10},
    "LightGBM": {"n_estimators": 10},
    "DNN": {"activation": "tanh", "solver": "lbfgs", "max_iter": 10},
}
ALL = list(names_with("by default"))
DRAWING = {name: getattr(figures, name) for name in ("history_image", "calibration_image")}


@pytest.fixture(autouse=True)
def quick(monkeypatch, tmp_path):
    for name, fixed in QUICK.items():
        monkeypatch.setitem(REGISTRY, name, REGISTRY[name].changed(fixed=fixed))
    for name in DRAWING:
        monkeypatch.setattr(figures, name, lambda selection: "")
    monkeypatch.setattr(run, "available_cores", lambda: 1)
    # Other tests leave idle threads behind, and workers that are no forks take seconds to start.
    monkeypatch.setattr(workers, "can_fork", lambda: sys.platform == "linux")
    monkeypatch.setattr(trials, "_BASELINE_GRID", [{"C": 1.0}])
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def holding_out(monkeypatch):
    """A small table is treated as a large one."""
    monkeypatch.setattr(problem, "_HOLDOUT_ROWS", 1)
    monkeypatch.setattr(problem, "_HOLDOUT_UNITS", 1)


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


def quietly(frame, target="outcome", **options):
    return select(frame, target, **{"trials": 1, "verbose": False, **options})


def command(capsys, *arguments):
    status = main(list(map(str, arguments)))
    return status, *capsys.readouterr()


def select_command(capsys, frame, *options, target="outcome"):
    frame.to_csv("t.csv", index=False)
    return command(
        capsys, "select", "t.csv", "--target", target, "--out", "m", "--trials", 1, *options
    )


def predictions(capsys, *arguments):
    status, out, err = command(capsys, "predict", *arguments)
    assert status == 0, err
    return pd.read_csv(io.StringIO(out), keep_default_na=False)


def exported(folder="m"):
    return runpy.run_path(f"{folder}/formula.py")["predict"]
