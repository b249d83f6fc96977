"""Figures of the meta-learner and the recommender."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from symclass.analysis.paper import META_LEARNER_SCORE
from symclass.reporting.figures.style import GREY, INK, canvas, label_rows, legend


def meta_learner(table: pd.DataFrame, chance: float) -> Figure:
    titles = {"runs": "Runs held out", "datasets": "Datasets held out"}
    figure, grid = canvas(0.55 + 0.13 * table["learner"].nunique(), 1, 2, sharex=True, sharey=True)
    for axes, (held_out, title) in zip(grid.flat, titles.items(), strict=True):
        own = table[table["held_out"] == held_out]
        y = np.arange(len(own))
        axes.hlines(y, own["shuffled"], own["score"], color=GREY, lw=0.8)
        axes.plot(own["score"], y, "o", color=INK, zorder=3, label="Real winners")
        axes.plot(own["shuffled"], y, "o", mfc="white", mec=GREY, mew=0.9, ms=4.2, label="Shuffled")
        axes.axvline(chance, color=GREY, ls=":", label="Guessing")
        if held_out == "runs":
            axes.axvline(META_LEARNER_SCORE, color=INK, ls="--", lw=0.7, label="The paper's best")
        axes.axhline(len(own) - 1.5, color=GREY, lw=0.6)
        label_rows(axes, list(own["learner"]))
        axes.set(title=title, xlabel="Balanced accuracy")
        axes.locator_params(axis="x", nbins=3)
    legend(figure, *grid[0, 0].get_legend_handles_labels())
    return figure


def regret(table: pd.DataFrame, metric: str) -> Figure:
    figure, grid = canvas(0.95)
    axes, y = grid[0, 0], np.arange(len(table))
    axes.barh(y, table["regret"], 0.68, color=["#c9d0d7"] + [GREY] * (len(table) - 1))
    axes.hlines(y, table["low"], table["high"], color=INK, lw=0.8)
    label_rows(axes, list(table["method"]))
    axes.set_xlim(left=0)
    axes.set_xlabel(f"Mean regret, in {metric}")
    return figure
