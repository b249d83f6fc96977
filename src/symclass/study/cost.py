"""What a replicate will cost, before it runs. The Snakefile imports this: standard library only.

benchmarks/cost.py fits the coefficients in cost_model.json, and docs/results/cost.md checks them.
"""

import json
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from symclass.registry import REGISTRY, Entry, shipped
from symclass.study.config.experiment import Experiment

MODEL_PATH = Path(__file__).with_name("cost_model.json")
MODEL = json.loads(MODEL_PATH.read_text(encoding="utf-8"))
# On a table of this many rows, the paper's own libraries are half as much slower as on a tiny
# one: their time goes to Python, not to the rows.
LIBRARY_HALF_ROWS = 3000
# With the libraries that a job imports, or with compiling the engine, which a job does on a kind
# of CPU that the rule `compile` did not run on.
BASE_MB = 1200

Shape = tuple[int, int, int]  # A dataset's rows, features and classes.


def fit_seconds(rows: Any, features: Any, classes: Any, terms: Mapping[str, float]) -> Any:
    """Mean CPU seconds of one fit of a classifier on so many rows; numbers or arrays."""
    # The root is for boosted trees, which grow with the rows until they reach their size limit.
    by_rows = terms["per_row"] * rows + terms["per_root_row"] * rows**0.5
    per_class = terms["fixed"] + by_rows * features ** terms["features_power"]
    return per_class * classes ** terms["classes_power"]


def priced_as(entry: Entry, model: Mapping[str, Any] = MODEL) -> tuple[str, float]:
    """The measured classifier whose times stand for an entry's, and the factor between them."""
    if shipped(entry) and entry.name in model["classifiers"]:
        return entry.name, 1.0
    name, factor = priced_as(REGISTRY[entry.cost.like], model)
    return name, factor * entry.cost.factor


def trained_rows(rows: int, experiment: Experiment) -> float:
    """About how many of a dataset's rows one fit of a trial trains on."""
    training_fold = rows * (1 - 1 / (experiment.outer_folds or 5))  # Or else a fifth is held out.
    return training_fold * (1 - 1 / experiment.fits) if experiment.fits > 1 else training_fold


def classifier_seconds(
    shape: Shape, experiment: Experiment, model: Mapping[str, Any] = MODEL
) -> dict[str, float]:
    """Expected CPU seconds that one replicate spends on each classifier's trials."""
    rows, features, classes = shape
    trained, trials, fits = trained_rows(rows, experiment), experiment.trials, experiment.fits
    shares, seconds = {}, {}
    for entry in experiment.entries:
        measured, factor = priced_as(entry, model)
        terms = model["classifiers"][measured]
        if entry.library_backend and entry.fixed.get("backend") == "library":
            factor *= 1 + entry.library_backend.slowdown / (1 + trained / LIBRARY_HALF_ROWS)
        shares[entry.name] = terms["share"]
        seconds[entry.name] = factor * fits * fit_seconds(trained, features, classes, terms)
    weight = sum(shares.values())
    return {
        name: trials * shares[name] / weight * (seconds[name] + model["search"]) for name in shares
    }


def runtime_minutes(seconds: float) -> int:
    """A scheduler's time limit for a replicate expected to take `seconds`.

    The margin is for a slower node, and for a search that settles on its costliest classifier.
    """
    return 5 + math.ceil(4 * seconds / 60)


def memory_mb(shape: Shape) -> int:
    """A scheduler's memory limit for one job: libraries, copies of the table, outputs."""
    rows, features, classes = shape
    return BASE_MB + math.ceil(rows * (48 * features + 64 * classes) / 1e6)
