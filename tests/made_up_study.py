"""Raw tables made by hand or at random, for testing what is computed from them."""

import json
from itertools import product

import numpy as np
import pandas as pd

from symclass.analysis.results import Results

SIX = ["GPLearnClf", "CartesianClf", "ClaSyCo", "XGBoost", "LightGBM", "DNN"]
SYMBOLIC = [*SIX[:3], "FormulaClf"]
TRIAL = {
    "experiment": "all", "dataset": "a", "replicate": 0, "trial": 0, "classifier": "DNN",
    "params": "{}", "seed": 0, "status": "complete", "error": None, "score": 0.5, "seconds": 1.0,
    "n_nodes": None, "n_predicted": 2,
}  # fmt: skip
REPLICATE = {
    "experiment": "all", "dataset": "a", "replicate": 0, "status": "complete", "seconds": 1.0,
    "cpu_seconds": 1.0, "n_trials": 1, "winner": None, "selection_score": None, "score": None,
    "fit_seconds": 1.0, "n_nodes": None, "formula": None, "formula_classifier": None,
    "formula_score": None, "formula_nodes": None, "protocol": "paper", "backend": "compiled",
    "fingerprint": "0", "versions": '{"numpy": "2.0"}',
}  # fmt: skip


def run(dataset, replicate, trials, experiment="all", **fields):
    """A replicate and its trials, each (classifier, score) or (classifier, score, other fields)."""
    key = {"experiment": experiment, "dataset": dataset, "replicate": replicate}
    rows = [
        TRIAL | key | {"trial": i, "classifier": name, "score": score} | dict(*more)
        | ({"status": "failed"} if score is None else {})
        for i, (name, score, *more) in enumerate(trials)
    ]  # fmt: skip
    best = max((r for r in rows if r["score"] is not None), key=lambda r: r["score"], default=None)
    outcome = best and {
        "winner": best["classifier"], "selection_score": best["score"], "score": best["score"],
    }  # fmt: skip
    return REPLICATE | key | {"n_trials": len(rows)} | (outcome or {}) | fields, rows


def tables(runs, described=None, **settings):
    """The arguments of Results. `described` maps a dataset to the columns that it changes."""
    replicates = pd.DataFrame([replicate for replicate, _ in runs], columns=list(REPLICATE))
    trials = pd.DataFrame([row for _, rows in runs for row in rows], columns=list(TRIAL))
    study = {
        "format": 1, "study": "made-up", "description": "", "demo": False, "seed": 0,
        "datasets": sorted(set(replicates["dataset"])), "min_completed": 1, "trials": 3,
        "replicates": max((r["replicate"] + 1 for r, _ in runs), default=1),
        "dataset_hours": 48, "replicate_hours": 48, "backend": "compiled", "meta_runs": 2,
        "experiments": {"all": {"classifiers": SIX, "protocol": "paper"}},
    } | settings  # fmt: skip
    plain = {"rows": 200, "features": 4, "classes": 2}
    plain |= {f"landmark_{name}": 0.5 for name in ("linear", "additive", "interaction")}
    datasets = pd.DataFrame(
        {"dataset": name, "sha256": name} | plain | (described or {}).get(name, {})
        for name in study["datasets"]
    )
    return trials, replicates, datasets, study


def results(runs, described=None, **settings):
    return Results(*tables(runs, described, **settings))


def write(folder, trials, replicates, datasets, study):
    folder.mkdir(parents=True, exist_ok=True)
    trials.to_csv(folder / "trials.tsv.gz", sep="\t", index=False)
    replicates.to_csv(folder / "replicates.tsv", sep="\t", index=False)
    datasets.to_csv(folder / "datasets.tsv", sep="\t", index=False)
    (folder / "study.json").write_text(json.dumps(study))
    return folder


def one_each(classifiers):
    return {name: {"classifiers": [name], "protocol": "holdout"} for name in classifiers}


def random_tables(datasets, experiments, replicates, trials, **settings):
    rng = np.random.default_rng(0)
    described = {
        name: {"rows": rng.integers(30, 1000), "features": 2 + i, "classes": 2 + (i % 3 == 0)}
        for i, name in enumerate(datasets)
    }
    runs = []
    for (experiment, design), dataset, r in product(
        experiments.items(), datasets, range(replicates)
    ):
        names = rng.choice(design["classifiers"], trials).tolist()
        scores = [round(rng.uniform(0.4, 0.85) + 0.01 * len(name), 2) for name in names]
        fields = {"protocol": design["protocol"], "fit_seconds": rng.uniform(0.1, 2)}
        if design["protocol"] == "holdout":
            fields["score"] = max(scores) - rng.uniform(-0.02, 0.1)
        if names[0] in SYMBOLIC:
            fields |= {"formula": json.dumps("yes: x0 * x1\nno: -x2"), "n_nodes": 5 + r}
            fields |= {
                "formula_classifier": names[0],
                "formula_score": scores[0],
                "formula_nodes": 5,
            }
        runs.append(run(dataset, r, list(zip(names, scores, strict=True)), experiment, **fields))
    return tables(runs, described, experiments=experiments, trials=trials, **settings)
