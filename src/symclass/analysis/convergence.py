"""The winners' histories, averaged over runs at equal numbers of evaluations."""

import numpy as np
import pandas as pd

from symclass.analysis.collect import RUN
from symclass.analysis.ranks import contenders
from symclass.analysis.results import Results

MEASURES = ["best_loss", "mean_nodes"]
_POINTS = 30


def convergence(results: Results) -> pd.DataFrame:
    """For each method, the means over datasets of the means over replicates.

    A run that has ended keeps its last values, so the same runs stand behind every point.
    """
    if results.histories.empty:
        return pd.DataFrame()
    names, rows = contenders(results), results.histories.merge(results.runs[[*RUN, "winner"]])
    alone = rows["experiment"].map(lambda e: len(results.classifiers(e)) == 1).astype(bool)
    rows["method"] = (
        rows["experiment"]
        .map(lambda e: names.get(e, e))
        .where(alone, rows["winner"] + " in " + rows["experiment"])
    )
    return (
        pd.concat([_curve(own) for _, own in rows.groupby("method", sort=False)], ignore_index=True)
        if len(rows)
        else pd.DataFrame()
    )


def _curve(rows: pd.DataFrame) -> pd.DataFrame:
    runs = rows.groupby(["dataset", "replicate"])
    first, last = runs["evaluations"].min().max(), rows["evaluations"].max()
    grid = np.unique(np.geomspace(first, max(first, last), _POINTS).round())
    points = pd.concat(
        own.iloc[np.maximum(own["evaluations"].searchsorted(grid + 0.5) - 1, 0)].assign(
            evaluations=grid
        )
        for _, own in runs
    ).astype(dict.fromkeys(MEASURES, float))
    means = (
        points.groupby(["evaluations", "dataset"])[MEASURES].mean().groupby("evaluations").mean()
    )
    own = {
        "method": rows["method"].iloc[0],
        "classifier": rows["winner"].iloc[0],
        "runs": len(runs),
    }
    return means.reset_index().assign(**own)[[*own, "evaluations", *MEASURES]]
