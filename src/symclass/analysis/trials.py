"""What a study's trials show besides its winners: effort, failures, formulas and convergence."""

import json

import numpy as np
import pandas as pd

from symclass.analysis.collect import RUN
from symclass.analysis.ranks import method_names
from symclass.analysis.results import Results

# With fewer training rows than this, LightGBM may be unable to split: it needs 20 rows in each
# leaf, and bagging may show it only half of the rows.
LIGHTGBM_MIN_ROWS = 80
CURVES = ["test_score", "best_loss", "mean_nodes"]  # The columns of a history that are plotted.
_CURVE_POINTS = 30


def effort(results: Results) -> pd.DataFrame:
    """Return the trials and the CPU time that each classifier received, in the runs that count."""
    rows = []
    for experiment in results.started:
        all_trials = results.run_trials[results.run_trials["experiment"] == experiment]
        total_seconds = all_trials["seconds"].sum() or 1
        winners = results.runs.loc[results.runs["experiment"] == experiment, "winner"]
        for name in results.classifiers(experiment):
            trials = all_trials[all_trials["classifier"] == name]
            rows.append(
                {
                    "experiment": experiment,
                    "classifier": name,
                    "trials": len(trials),
                    "percent_of_trials": 100 * len(trials) / len(all_trials),
                    "cpu_hours": trials["seconds"].sum() / 3600,
                    "percent_of_time": 100 * trials["seconds"].sum() / total_seconds,
                    "median_seconds": trials["seconds"].median(),
                    "percent_of_wins": 100 * (winners == name).mean(),
                    "runs_without_a_trial": len(winners) - trials["run"].nunique(),
                    "constant_trials": (trials["n_predicted"] == 1).sum(),
                }
            )
    return pd.DataFrame(rows)


def failures(results: Results) -> pd.DataFrame:
    """Return the failed trials of all replicates, grouped by their error message."""
    failed = results.trials[results.trials["status"] == "failed"]
    causes = failed["error"].fillna("no message").astype(str).str.split().map(" ".join)
    # A long quotation, such as a formula, would make every failure a cause of its own.
    causes = causes.astype(object).replace(r"(?<!\w)'[^']{100,}'", "'...'", regex=True)
    groups = failed.assign(cause=causes).groupby(["experiment", "classifier", "cause"])["dataset"]
    table = groups.agg(trials="size", datasets=lambda names: ", ".join(sorted(set(names))))
    return table.reset_index()


def constant_models(results: Results) -> pd.DataFrame:
    """Return where a model that predicts a single class won, or was all that a classifier gave."""
    trials = results.run_trials.dropna(subset="score")
    constant = (trials["n_predicted"] == 1).fillna(False).astype(bool)
    won = trials.index.isin(trials.groupby("run")["score"].idxmax())
    counts = trials.assign(trials=1, constant_trials=constant, constant_wins=constant & won)
    columns = ["trials", "constant_trials", "constant_wins"]
    table = counts.groupby(["dataset", "classifier"])[columns].sum().reset_index()

    always = table["constant_trials"] == table["trials"]
    rows = table["dataset"].map(results.datasets.set_index("dataset")["rows"]).astype(float)
    too_small = 0.8 * rows < LIGHTGBM_MIN_ROWS
    table["could_not_split"] = always & too_small & (table["classifier"] == "LightGBM")
    return table[always | (table["constant_wins"] > 0)].reset_index(drop=True)


def best_formulas(results: Results) -> pd.DataFrame:
    """Return each dataset's formula with the highest test score, and of equal ones the smallest."""
    formulas = results.replicates.dropna(subset=["formula", "formula_score"])
    order = ["dataset", "formula_score", "formula_nodes", "experiment", "replicate"]
    formulas = formulas.sort_values(order, ascending=[True, False, True, True, True])
    best = formulas.drop_duplicates("dataset", ignore_index=True)
    columns = ["formula_classifier", "formula_score", "formula_nodes", "experiment", "replicate"]
    table = best[["dataset", *columns, "formula"]].astype({"formula_nodes": "Int64"})
    return table.rename(columns=lambda name: name.removeprefix("formula_"))


def versions(results: Results) -> pd.DataFrame:
    """Return every library version under which a replicate ran."""
    stored = map(json.loads, results.replicates["versions"].dropna().unique())
    pairs = {(name, str(version)) for libraries in stored for name, version in libraries.items()}
    return pd.DataFrame(sorted(pairs), columns=["library", "version"])


def convergence(results: Results) -> pd.DataFrame:
    """Return the winners' histories on each dataset, as quartiles over the replicates.

    There is a row for each dataset, method and number of evaluations. For each name in CURVES, the
    column of that name is the median, and NAME_low and NAME_high are the quartiles. A run that has
    ended keeps its last values, so the same runs stand behind every point of a curve.
    """
    if results.histories.empty:
        return pd.DataFrame()
    histories = results.histories.merge(results.runs[[*RUN, "winner"]])
    # Records of earlier releases have no test score.
    histories = histories.reindex(columns=[*RUN, "winner", "evaluations", *CURVES])
    names = method_names(results)
    curves = []
    groups = histories.groupby(["dataset", "experiment", "winner"], sort=False)
    for (dataset, experiment, winner), rows in groups:
        method = names.get(experiment, experiment)
        if experiment in results.contests:
            method = f"{winner} in {experiment}"
        labels = {"dataset": dataset, "method": method, "classifier": winner}
        labels["runs"] = rows["replicate"].nunique()
        curves.append(pd.DataFrame(labels | _quartile_curves(rows)))
    return pd.concat(curves, ignore_index=True) if curves else pd.DataFrame()


def _quartile_curves(histories: pd.DataFrame) -> dict[str, np.ndarray]:
    runs = histories.groupby("replicate")
    start = runs["evaluations"].min().max()
    grid = np.unique(np.geomspace(start, histories["evaluations"].max(), _CURVE_POINTS).round())
    # (runs, grid points, curves): each run's last values at or before each point.
    values = [
        run[CURVES].to_numpy(float)[run["evaluations"].searchsorted(grid, side="right") - 1]
        for _, run in runs
    ]
    columns = {"evaluations": grid}
    for suffix, level in {"": 0.5, "_low": 0.25, "_high": 0.75}.items():
        for name, curve in zip(CURVES, np.quantile(values, level, axis=0).T, strict=True):
            columns[name + suffix] = curve
    return columns
