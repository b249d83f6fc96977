"""Fit the cost model to measured trials, and check it on datasets that it was not fitted to.

    python benchmarks/cost.py time STUDY_FOLDER PMLB_FOLDER [DATASET ...]
    python benchmarks/cost.py fit STUDY_FOLDER [STUDY_FOLDER ...]

A study's raw tables give real trials, but only on the datasets that it could afford. `time` adds
larger ones to cost_trials.tsv, at the typical settings of the study's trials. `fit` writes
cost_model.json from both, and prints the checks as Markdown tables. It refits the classifiers that
the model holds already. For the others it prints the factor that the registry should give them.
"""

import argparse
import json
import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from threadpoolctl import threadpool_limits

from symclass.analysis.collect import read_raw
from symclass.datasets.dataset import Dataset
from symclass.registry import REGISTRY
from symclass.search.protocols import Protocol
from symclass.study.plan import cost

TIMED = Path(__file__).with_name("cost_trials.tsv")
SHAPE = ["rows", "features", "classes"]
# PMLB's datasets of over 10,000 rows, but for the three costliest: mnist, kddcup and poker.
LARGER = ["pendigits", "nursery", "magic", "letter", "krkopt", "adult", "shuttle", "connect_4"]
LARGER += ["fars", "sleep"]
# Every third, by rows x classes, of those with 2,501 to 10,000 rows. They have real trials too.
STUDIED = ["chess", "spambase", "churn", "allbp", "twonorm", "allhyper", "agaricus_lepiota"]
STUDIED += ["page_blocks", "wine_quality_white", "texture"]
HELD_OUT = 10


def typical_settings(trials):
    """(weight, parameters): the numbers' means, or each pair of solver and activation.

    Time is close to linear in each number, so one trial at the means stands for the mean trial.
    The DNN's time varies tenfold with its categories, so no one trial stands for them.
    """
    tried = pd.DataFrame(map(json.loads, trials["params"]), index=trials.index)
    if "solver" not in tried:
        means = tried.mean().items()
        return [(1.0, {k: round(v) if tried[k].dtype.kind == "i" else v for k, v in means})]
    groups = [own for _, own in tried.groupby(["solver", "activation"])]
    return [(len(own) / len(tried), own.mode().iloc[0].to_dict()) for own in groups]


def time_dataset(path, trials):
    frame = pd.read_csv(path, sep="\t").dropna()
    y = frame.pop("target").to_numpy()
    protocol = Protocol("paper", Dataset(frame.to_numpy(float), y, list(frame)), seed=0)
    for name, own in trials.groupby("classifier"):
        seconds = 0
        for weight, params in typical_settings(own):
            model = REGISTRY[name].build(params, seed=0)
            start = time.process_time()
            protocol.evaluate(model)
            seconds += weight * (time.process_time() - start)
        yield path.parent.name, *frame.shape, len(set(y)), name, round(seconds, 3)


def time_larger(study, pmlb, names):
    trials = read_raw(study).trials
    list(time_dataset(pmlb / "iris" / "iris.tsv.gz", trials))  # Pays for imports and kernels.
    for name in names:
        rows = time_dataset(pmlb / name / f"{name}.tsv.gz", trials)
        timed = pd.DataFrame(rows, columns=["dataset", *SHAPE, "classifier", "seconds"])
        print(timed.to_string(header=False, index=False), flush=True)
        if TIMED.exists():
            timed = pd.concat([pd.read_csv(TIMED, sep="\t").query("dataset != @name"), timed])
        timed.to_csv(TIMED, sep="\t", index=False)


def read_studies(folders):
    """The finished replicates and their trials, with each dataset's shape and each plan."""
    trials, replicates = [], []
    for raw in map(read_raw, folders):
        plans = pd.DataFrame(
            (name, own["classifiers"], own.get("inner_folds", 1))
            for name, own in raw.study["experiments"].items()
        ).set_axis(["experiment", "classifiers", "fits"], axis=1)
        done = raw.replicates.query("status == 'complete'").merge(plans)
        done = done.merge(raw.datasets[["dataset", *SHAPE]])
        key = ["experiment", "dataset", "replicate"]
        spent = raw.trials.groupby(key, as_index=False).agg(in_trials=("seconds", "sum"))
        replicates.append(done.merge(spent))
        trials.append(raw.trials.merge(done[[*key, *SHAPE, "classifiers", "fits"]]))
    return pd.concat(trials, ignore_index=True), pd.concat(replicates, ignore_index=True)


def calibrated(timed, trials):
    """Timed trials, scaled by how much longer real ones took on the datasets that have both.

    One trial at the mean settings misses the rare long ones, and is timed on one machine.
    """
    real = trials[trials["fits"] == 1].groupby(["dataset", "classifier"], as_index=False)
    both = timed.merge(real.agg(real=("seconds", "mean")))
    factors = (both["real"] / both["seconds"]).groupby(both["classifier"]).mean()
    return timed.assign(seconds=timed["seconds"] * timed["classifier"].map(factors).fillna(1))


def fit_terms(points):
    """Minimise the gamma deviance: it weighs relative errors, and estimates the mean."""

    def terms(x):
        return {
            "fixed": np.exp(x[0]),
            "per_row": np.exp(x[1]),
            "per_root_row": np.exp(x[2]),
            "features_power": x[3],
            "classes_power": x[4],
        }

    def deviance(x):
        ratio = points["seconds"] / cost.fit_seconds(*(points[c] for c in SHAPE), terms(x))
        return np.average(ratio - np.log(ratio), weights=points["weight"])

    bounds = [(-12, 3), (-20, 0), (-20, 0), (0, 1), (0, 1.5)]
    found = minimize(deviance, [-3, -11, -8, 0.3, 0.8], bounds=bounds).x
    return {name: float(f"{value:.3g}") for name, value in terms(found).items()}


def fit_model(trials, replicates, timed):
    # Under holdout a trial is several fits, each on fewer rows.
    folds = trials["fits"]
    fits = trials.assign(
        seconds=trials["seconds"] / folds,
        rows=trials["rows"] * np.where(folds > 1, (folds - 1) / folds, 1),
    )
    studied = fits.groupby(["dataset", *SHAPE, "classifier"], as_index=False)["seconds"].mean()
    # The few timed datasets weigh as much as the many studied ones: they are where the hours go.
    points = pd.concat(
        own.assign(weight=1 / own.groupby("classifier")["seconds"].transform("size"))
        for own in (studied, timed)
    )
    sizes = trials["classifiers"].map(len)
    shares = trials.loc[sizes == sizes.max(), "classifier"].value_counts(normalize=True)
    search = (replicates["cpu_seconds"] - replicates["in_trials"]) / replicates["n_trials"]
    classifiers = {
        name: {"share": round(shares.get(name, 1 / len(shares)), 3), **fit_terms(own)}
        for name, own in points.groupby("classifier")
    }
    return {"search": round(search.mean(), 4), "classifiers": classifiers}


def expected_seconds(run, model):
    shape = run.rows, run.features, run.classes
    entries = [REGISTRY[name] for name in run.classifiers]
    return sum(cost.classifier_seconds(shape, entries, run.n_trials, run.fits, model).values())


def with_estimates(replicates, model):
    return replicates.assign(estimate=[expected_seconds(r, model) for r in replicates.itertuples()])


def check_replicates(jobs):
    """Each dataset's whole jobs, against what the model expects."""
    table = jobs.groupby(["dataset", *SHAPE]).agg(
        replicates=("estimate", "size"),
        measured=("cpu_seconds", "sum"),
        estimate=("estimate", "sum"),
    )
    table["ratio"] = table["estimate"] / table["measured"]
    return table.sort_values("measured").reset_index()


def check_totals(datasets):
    """All jobs, fitted or not. A few datasets far slower than their shape can bend a total."""
    datasets = datasets.set_index("dataset").sort_index()
    hours = datasets[["measured", "estimate"]] / 3600
    far = hours[~datasets["ratio"].between(0.5, 2)]
    took, expected = hours.sum()
    return (
        f"All {len(hours)} datasets took {took:.1f} hours, estimated at {expected:.1f}. "
        f"Off by over a factor of 2:\n{far.round(2).to_markdown()}\n"
    )


def check_limits(jobs):
    """How many jobs a scheduler would have stopped on their first attempt."""
    over = jobs[jobs["seconds"] > 60 * jobs["estimate"].map(cost.runtime_minutes)]
    names = ", ".join(over["dataset"].unique()) or "no dataset"
    return f"{len(over)} of {len(jobs):,} replicates took longer than their runtime, on {names}."


def check_larger(trials, replicates, timed):
    """100 trials on each larger dataset, against a model fitted without it."""
    rows = []
    for (dataset, *shape), own in timed.groupby(["dataset", *SHAPE]):
        terms = fit_model(trials, replicates, timed[timed["dataset"] != dataset])["classifiers"]
        shares = 100 * np.array([terms[name]["share"] for name in own["classifier"]])
        expected = [cost.fit_seconds(*shape, terms[name]) for name in own["classifier"]]
        rows.append((dataset, *shape, shares @ own["seconds"], shares @ expected))
    table = pd.DataFrame(rows, columns=["dataset", *SHAPE, "measured", "estimate"])
    return table.assign(ratio=table["estimate"] / table["measured"]).sort_values("measured")


def check_factors(replicates, model):
    """Whole jobs of each classifier that is priced from another, against what that one costs."""
    jobs = with_estimates(replicates, model)
    totals = jobs.groupby(jobs["classifiers"].str[0])[["cpu_seconds", "estimate"]].sum()
    table = pd.DataFrame([REGISTRY[name].cost for name in totals.index], index=totals.index)
    return table.assign(measured=table["factor"] * totals["cpu_seconds"] / totals["estimate"])


def modelled(table):
    return table["classifiers"].map(set(cost.MODEL["classifiers"]).issuperset)


def fit(folders):
    trials, every = read_studies(folders)
    trials, replicates = trials[modelled(trials)], every[modelled(every)]
    # Held out by shape alone, evenly from the smallest to the largest.
    shapes = replicates.drop_duplicates("dataset").eval("size = rows * classes")
    names = shapes.sort_values(["size", "dataset"])["dataset"].to_numpy()
    held_out = names[((np.arange(HELD_OUT) + 0.5) * len(names) / HELD_OUT).astype(int)]
    trials, fitted = (t[~t["dataset"].isin(held_out)] for t in (trials, replicates))
    timed = calibrated(pd.read_csv(TIMED, sep="\t"), trials)
    # A dataset that is both timed and studied would leak into its own check.
    timed = timed[~timed["dataset"].isin(replicates["dataset"])]
    model = fit_model(trials, fitted, timed)
    cost.MODEL_PATH.write_text(json.dumps(model, indent=1) + "\n")
    print(f"Fitted to {len(trials):,} trials on {fitted['dataset'].nunique()} datasets.\n")
    jobs = with_estimates(replicates, model)
    whole = check_replicates(jobs)
    for table in (whole[whole["dataset"].isin(held_out)], check_larger(trials, fitted, timed)):
        table = table.round({"measured": 0, "estimate": 0, "ratio": 2})
        print(table.to_markdown(index=False), end="\n\n")
    print(check_totals(whole), check_limits(jobs), sep="\n", end="\n\n")
    alone = every[~modelled(every) & (every["classifiers"].map(len) == 1)]
    if len(alone):
        print(check_factors(alone, model).round(2).to_markdown())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    commands = parser.add_subparsers(dest="command", required=True)
    timing = commands.add_parser("time")
    timing.add_argument("study", type=Path)
    timing.add_argument("pmlb", type=Path)
    timing.add_argument("datasets", nargs="*", default=STUDIED + LARGER)
    commands.add_parser("fit").add_argument("studies", type=Path, nargs="+")
    arguments = parser.parse_args()
    with threadpool_limits(1):
        if arguments.command == "time":
            time_larger(arguments.study, arguments.pmlb, arguments.datasets)
        else:
            fit(arguments.studies)
