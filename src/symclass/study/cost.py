"""The expected time and memory of a replicate.

The Snakefile imports this module, so it uses only the standard library. benchmarks/cost.py fits the
coefficients in cost_model.json, and docs/results/cost.md checks them.
"""

import json
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from symclass.registry import REGISTRY, Entry, shipped
from symclass.study.experiment import Experiment

MODEL_PATH = Path(__file__).with_name("cost_model.json")
MODEL = json.loads(MODEL_PATH.read_text(encoding="utf-8"))
# The paper's libraries spend their time in Python and not on the rows, so their slowdown falls as a
# table grows. At this many rows it is half of that on a tiny table.
LIBRARY_HALF_ROWS = 3000
# The memory for a job's libraries, or for compiling the engine on a kind of CPU that has no cache.
BASE_MB = 1200

Shape = tuple[int, int, int]  # A dataset's numbers of rows, features and classes.


def fit_seconds(rows: Any, features: Any, classes: Any, terms: Mapping[str, float]) -> Any:
    """Return the mean CPU seconds of one fit, from a classifier's `terms` in the cost model.

    The sizes may be numbers or arrays.
    """
    # The square root suits boosted trees, which grow with the rows only up to their size limit.
    by_rows = terms["per_row"] * rows + terms["per_root_row"] * rows**0.5
    per_class = terms["fixed"] + by_rows * features ** terms["features_power"]
    return per_class * classes ** terms["classes_power"]


def measured_as(entry: Entry, model: Mapping[str, Any] = MODEL) -> tuple[str, float]:
    """Return the classifier in the cost model that stands for `entry`, and a factor on its time."""
    if shipped(entry) and entry.name in model["classifiers"]:
        return entry.name, 1.0
    name, factor = measured_as(REGISTRY[entry.cost.like], model)
    return name, factor * entry.cost.factor


def trained_rows(rows: int, experiment: Experiment) -> float:
    """Return about how many of a dataset's rows one fit of a trial is trained on."""
    training_fold = rows * (1 - 1 / (experiment.outer_folds or 5))
    if experiment.uses_inner_folds:
        return training_fold * (1 - 1 / experiment.inner_folds)
    return training_fold


def classifier_seconds(
    shape: Shape, experiment: Experiment, model: Mapping[str, Any] = MODEL
) -> dict[str, float]:
    """Return the CPU seconds that one replicate is expected to spend on each classifier."""
    rows, features, classes = shape
    rows_per_fit = trained_rows(rows, experiment)
    trial_shares = {}
    trial_seconds = {}
    for entry in experiment.entries:
        name, factor = measured_as(entry, model)
        terms = model["classifiers"][name]
        if entry.library_backend and entry.fixed.get("backend") == "library":
            factor *= 1 + entry.library_backend.slowdown / (1 + rows_per_fit / LIBRARY_HALF_ROWS)
        one_fit = factor * fit_seconds(rows_per_fit, features, classes, terms)
        trial_seconds[entry.name] = experiment.fits_per_trial * one_fit + model["search"]
        trial_shares[entry.name] = terms["share"]
    trials_per_share = experiment.trials / sum(trial_shares.values())
    return {
        name: trials_per_share * share * trial_seconds[name] for name, share in trial_shares.items()
    }


def runtime_minutes(seconds: float) -> int:
    """Return a scheduler's time limit for a replicate that is expected to take `seconds`.

    The margin allows for a slower node, and for a search that settles on its slowest classifier.
    """
    return 5 + math.ceil(4 * seconds / 60)


def memory_mb(shape: Shape) -> int:
    """Return a scheduler's memory limit for a job's libraries, copies of the table and outputs."""
    rows, features, classes = shape
    return BASE_MB + math.ceil(rows * (48 * features + 64 * classes) / 1e6)
