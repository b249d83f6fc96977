"""Fit the cost model to published trials, and check it on datasets that it was not fitted to.

    python benchmarks/cost.py CONFIG [CONFIG ...]

It takes whatever replicates of those configs are published, writes cost_model.json, and prints the
checks as Markdown tables. A classifier that has run on small tables only gets no terms, as they
could not say how its time grows: for that, it prints the factor that the registry should give it.
"""

import argparse
import json
from pathlib import Path

import numpy as np
import pandas as pd
import yaml
from scipy.optimize import minimize
from sklearn.metrics import mean_tweedie_deviance

from symclass.registry import REGISTRY
from symclass.storage.archive import all_published
from symclass.study import cost
from symclass.study.config import load_study

ROOT = Path(__file__).parents[1]
SHAPE = ["rows", "features", "classes"]
ENOUGH_ROWS = 5000  # A classifier gets terms of its own once it has run on a table of this size.
FOLDS = 5
# Between relative errors (2) and errors in seconds (1): a study's total is mostly its few costliest
# datasets, but each job has a time limit of its own.
DEVIANCE_POWER = 1.5


def read_jobs(config):
    """A row for each complete replicate that is published."""
    study = load_study(yaml.safe_load(config.read_text(encoding="utf-8")), ROOT)
    published = all_published(ROOT / "reports" / "published")
    for task in study.tasks():
        record = published.replicates(task.experiment.fingerprint).get(
            (task.source.name, task.source.sha256, task.replicate)
        )
        if record and record.is_complete:
            yield {
                "config": config.stem,
                "experiment": task.experiment,
                "dataset": task.source.name,
                **{name: getattr(task.source, name) for name in SHAPE},
                **{name: getattr(record, name) for name in ("seconds", "cpu_seconds", "trials")},
            }


def fits_of(jobs):
    """A row for each trial, with the rows and the seconds of one of its fits."""
    rows = [
        (
            job.dataset,
            cost.trained_rows(job.rows, job.experiment),
            job.features,
            job.classes,
            trial.classifier,
            trial.seconds / job.experiment.fits_per_trial,
            tuple(job.experiment.classifiers),
        )
        for job in jobs.itertuples()
        for trial in job.trials
    ]
    return pd.DataFrame(rows, columns=["dataset", *SHAPE, "classifier", "seconds", "competitors"])


def fit_terms(points):
    shapes, seconds = points[SHAPE].to_numpy(float).T, points["seconds"].to_numpy()

    def terms(x):
        return {
            "fixed": np.exp(x[0]),
            "per_row": np.exp(x[1]),
            "per_root_row": np.exp(x[2]),
            "features_power": x[3],
            "classes_power": x[4],
        }

    def deviance(x):
        expected, unit = cost.fit_seconds(*shapes, terms(x)), seconds.mean()
        return mean_tweedie_deviance(seconds / unit, expected / unit, power=DEVIANCE_POWER)

    bounds = [(-12, 3), (-20, 0), (-20, 0), (0, 1), (0, 1.5)]
    optimum = minimize(deviance, [-3, -11, -8, 0.3, 0.8], bounds=bounds).x
    return {name: float(f"{value:.3g}") for name, value in terms(optimum).items()}


def fit_shares(fits):
    """Weights by which TPE divides trials among any set of classifiers (Luce's choice model)."""
    contests = fits[fits["competitors"].map(len) > 1]
    chosen, offered = contests["classifier"].value_counts(), contests["competitors"].value_counts()
    shares = chosen / chosen.sum()
    for _ in range(100):
        expected = pd.Series(0.0, chosen.index)
        for competitors, trials in offered.items():
            part = shares[list(competitors)]
            expected[part.index] += trials * part / part.sum()
        shares *= chosen / expected
    return shares / shares.sum()


def fit_model(jobs, fits, names):
    points = fits.groupby(["classifier", "dataset", *SHAPE], as_index=False)["seconds"].mean()
    shares = fit_shares(fits)
    classifiers = {
        name: {"share": round(shares.get(name, shares.mean()), 3), **fit_terms(part)}
        for name, part in points[points["classifier"].isin(names)].groupby("classifier")
    }
    in_trials = jobs["trials"].map(lambda trials: sum(trial.seconds for trial in trials))
    search = (jobs["cpu_seconds"] - in_trials) / jobs["trials"].map(len)
    return {"search": round(search.median(), 4), "classifiers": classifiers}


def estimates(jobs, model):
    seconds = (
        cost.classifier_seconds((job.rows, job.features, job.classes), job.experiment, model)
        for job in jobs.itertuples()
    )
    return pd.Series([sum(by_classifier.values()) for by_classifier in seconds], jobs.index)


def held_out_estimates(jobs, fits, names):
    """Each job's, by a model that saw nothing of its dataset. Every fold has all sizes."""
    sizes = (jobs["rows"] * jobs["classes"]).groupby(jobs["dataset"]).first()
    ordered, parts = sizes.sort_values(kind="stable").index, []
    for fold in range(FOLDS):
        unseen = ordered[fold::FOLDS]
        model = fit_model(*(t[~t["dataset"].isin(unseen)] for t in (jobs, fits)), names)
        parts.append(estimates(jobs[jobs["dataset"].isin(unseen)], model))
    return pd.concat(parts)


def check_totals(jobs):
    """Core-hours, and what the held-out estimates get wrong: datasets, and jobs' time limits."""
    columns = {"cpu_seconds": "took", "estimate": "estimate", "held_out": "held out"}
    totals = jobs.groupby(["config", "dataset"])[list(columns)].sum().rename(columns=columns) / 3600
    far = ~(totals["held out"] / totals["took"]).between(0.5, 2)
    late = jobs["seconds"] > 60 * jobs["held_out"].map(cost.runtime_minutes)
    counts = {
        "datasets": far.groupby("config").size(),
        "off by over 2": far.groupby("config").sum(),
        "replicates": late.groupby(jobs["config"]).size(),
        "past runtime": late.groupby(jobs["config"]).sum(),
    }
    return totals.groupby("config").sum().round(1).assign(**counts), totals[far].round(2)


def check_factors(jobs, model):
    """Each classifier that is priced from another: its factor, and the one that was measured."""
    alone = jobs["experiment"].map(lambda e: None if e.entries[1:] else e.entries[0].name)
    totals = jobs.groupby(alone)[["cpu_seconds", "estimate"]].sum()
    totals = totals.drop(list(model["classifiers"]), errors="ignore")
    table = pd.DataFrame(
        [REGISTRY[name].cost for name in totals.index], list(totals.index), ["like", "factor"]
    )
    table = table.rename_axis("classifier")
    return table.assign(measured=table["factor"] * totals["cpu_seconds"] / totals["estimate"])


def main(configs):
    jobs = pd.DataFrame(job for config in configs for job in read_jobs(config))
    fits = fits_of(jobs)
    large = jobs.loc[jobs["rows"] >= ENOUGH_ROWS, "dataset"]
    names = set(fits.loc[fits["dataset"].isin(large), "classifier"])
    if lacking := sorted(cost.MODEL["classifiers"].keys() - names):
        raise SystemExit(f"These configs have no trials on large tables of {', '.join(lacking)}.")
    model = fit_model(jobs, fits, names)
    cost.MODEL_PATH.write_text(json.dumps(model, indent=1) + "\n")
    print(f"Fitted to {len(fits):,} trials on {jobs['dataset'].nunique()} datasets.\n")
    jobs["estimate"] = estimates(jobs, model)
    jobs["held_out"] = held_out_estimates(jobs, fits, names)
    for table in (*check_totals(jobs), check_factors(jobs, model).round(2)):
        print(table.reset_index().to_markdown(index=False), end="\n\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("configs", type=Path, nargs="+")
    main(parser.parse_args().configs)
