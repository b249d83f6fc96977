"""Figures of the comparison on equal budgets."""

import numpy as np
import pandas as pd
import scikit_posthocs
import seaborn as sns
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

from symclass.analysis.ranks import ALPHA
from symclass.reporting.figures.style import GREY, INK, canvas, colour_legend, label_rows


def critical_difference(ranking: pd.DataFrame, p: pd.DataFrame, colours: dict[str, str]) -> Figure:
    figure, grid = canvas(1.2 + 0.2 * len(ranking))
    axes = grid[0, 0]
    drawn = scikit_posthocs.critical_difference_diagram(
        ranking.set_index("classifier")["mean_rank"],
        p.fillna(1.0),
        alpha=ALPHA,
        ax=axes,
        color_palette=colours,
        label_fmt_left="{label} ({rank:.2f})  ",
        label_fmt_right="  ({rank:.2f}) {label}",
        crossbar_props={"color": INK, "linewidth": 3, "marker": "o", "markersize": 5},
        elbow_props={"linewidth": 1.6},
    )
    for label in drawn["labels"]:
        label.set_color(INK)
    axes.set_xticks(range(1, len(ranking) + 1))
    axes.spines["top"].set(visible=True, bounds=(1, len(ranking)))
    axes.set_title("Mean rank", loc="center", weight="normal")
    return figure


def win_rates(rates: pd.DataFrame, p: pd.DataFrame) -> Figure:
    figure, grid = canvas(0.7 + 0.38 * len(rates))
    labels = rates.map("{:.0f}".format) + np.where(p < ALPHA, "*", "")
    axes = sns.heatmap(
        rates, vmin=0, vmax=100, cmap="BrBG", annot=labels, fmt="", linewidths=1.5,
        cbar_kws={"label": "Datasets won by the row, %", "pad": 0.02}, ax=grid[0, 0],
    )  # fmt: skip
    crowded = len(rates) * rates.columns.str.len().max() > 90
    axes.tick_params(length=0, labeltop=True, labelbottom=False, labelrotation=0)
    axes.tick_params(axis="x", labelrotation=90 if crowded else 0)
    return figure


def tradeoffs(ranking: pd.DataFrame, colours: dict[str, str]) -> Figure:
    costs = {"fit_seconds": "CPU seconds to fit", "n_nodes": "Nodes in the formula"}
    costs = {column: label for column, label in costs.items() if (ranking[column] > 0).any()}
    figure, grid = canvas(3.6, 1, len(costs) or 1, sharey=True)
    for axes, (column, label) in zip(grid.flat, costs.items(), strict=False):
        for row in ranking[ranking[column] > 0].itertuples():
            x, colour = getattr(row, column), colours[row.classifier]
            axes.vlines(x, row.paired_low, row.paired_high, color=colour, lw=1.3)
            axes.plot(x, row.score, "o", color=colour, ms=9, mec="white")
        axes.set(xscale="log", xlabel=label)
        low, high = ranking[column][ranking[column] > 0].min() / 2, ranking[column].max() * 2
        axes.set_xlim(low, high)
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 300 * low else (1,)))
        axes.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
        axes.xaxis.set_minor_formatter(NullFormatter())
        axes.grid()
    grid[0, 0].set_ylabel("Balanced accuracy on the test fold")
    colour_legend(figure, list(ranking["classifier"]), colours)
    return figure


def overstatement(table: pd.DataFrame, colours: dict[str, str]) -> Figure:
    figure, grid = canvas(0.8 + 0.28 * len(table))
    axes, y = grid[0, 0], np.arange(len(table))
    axes.barh(y, table["overstatement"], 0.68, color=[colours.get(n, GREY) for n in table["name"]])
    axes.hlines(y, table["low"], table["high"], color=INK, lw=1.1)
    axes.axvline(0, color=INK, lw=0.8)
    label_rows(axes, list(table["name"]))
    axes.set_xlabel("Selection score minus test score, in balanced accuracy")
    return figure
