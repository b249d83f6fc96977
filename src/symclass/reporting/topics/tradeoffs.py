"""What a score costs in size and time, what more trials gain, and the optimism of selection."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Drawing

from symclass.analysis import ranks
from symclass.analysis.ranks import Comparison
from symclass.analysis.results import Results
from symclass.reporting import style
from symclass.reporting.blocks import Block, Figure, Section, Table
from symclass.reporting.style import GREY, INK, canvas
from symclass.reporting.words import capital, listing, number, with_interval

_COST_AXES = {
    "n_nodes": "Nodes in the formula",
    "search_seconds": "CPU seconds of the whole search",
}
_PANEL_POINTS = np.array([205, 105])  # The approximate size of one panel of the trade-off figure.
_OPTIMISM = "overstatement"  # The stored name of the table, of its figure and of its main column.


def costs(main: Comparison) -> Iterator[Section]:
    """Yield the section with the Pareto fronts of score against size and time, by each metric."""
    if main.runs.empty:
        return
    blocks: list[Block] = [
        "A method is on the Pareto front of a cost if no other method scores at least as well at a "
        "lower cost. The fronts describe mean scores, and make no claim of significance."
    ]
    for metric in ranks.shared_metrics(main.results):
        comparison = main if metric == main.metric else Comparison(main.results, metric)
        name = "tradeoffs" if comparison is main else f"tradeoffs_{metric}"
        label = capital(comparison.measure.name)
        table = comparison.tradeoffs()
        front = table[table["front_n_nodes"]].sort_values("n_nodes")["classifier"]
        if len(front):
            blocks.append(f"{label} against formula size has this front: {listing(front, 6)}.")
        blocks += [
            Figure(
                name,
                f"{label} against size and time. The mean test score against the median formula "
                "size, and against the median CPU time of one replicate's search. Up and to the "
                "left is better. Rings mark the Pareto front. Numbers are places in the ranking.",
                partial(_draw_costs, comparison, table),
            ),
            Table(
                name,
                f"{label}, size and time. The mean test score, and medians over datasets of the "
                "formula's nodes and of CPU time. A star marks the Pareto front of that cost.",
                table,
                {
                    "Classifier": "classifier",
                    label: "score:.3f",
                    "Nodes": partial(_cost_cell, "n_nodes", ",.0f"),
                    "Fit, s": partial(_cost_cell, "fit_seconds", ",.3f"),
                    "Search, s": partial(_cost_cell, "search_seconds", ",.1f"),
                },
                folded=True,
            ),
        ]
    yield Section("Score against size and time", blocks)


def _cost_cell(cost: str, spec: str, row: Any) -> str:
    star = "*" if getattr(row, f"front_{cost}") else ""
    return star + number(getattr(row, cost), spec)


def _draw_costs(comparison: Comparison, table: pd.DataFrame) -> Drawing:
    colours = table["classifier"].map(style.palette(comparison.results))
    shown = [column for column in _COST_AXES if (table[column] > 0).any()]
    figure, grid = canvas(1.9 * (len(shown) or 1), len(shown) or 1)
    for axes, column in zip(grid.flat, shown, strict=False):
        rows = table[table[column] > 0].sort_values(column)
        front = rows[rows[f"front_{column}"]]
        axes.step(front[column], front["score"], where="post", color=GREY, lw=0.6)
        axes.scatter(front[column], front["score"], 42, "white", edgecolors=INK, lw=0.7, zorder=2)
        axes.scatter(rows[column], rows["score"], 18, colours[rows.index], lw=0, zorder=3)
        style.log_axis(axes, rows[column])
        axes.set(xlabel=_COST_AXES[column], ylabel=capital(comparison.measure.name), ymargin=0.1)
        axes.yaxis.set_inverted(comparison.measure.sign < 0)
        axes.grid()
        axes.autoscale_view()
        _number_points(axes, rows[[column, "score"]].to_numpy(float), rows.index + 1)
    style.numbered_legend(figure, table["classifier"], style.palette(comparison.results))
    return figure


def _number_points(axes: Axes, points: np.ndarray, numbers: pd.Index) -> None:
    """Write a number beside each of the (n, 2) points, on a side that is clear of other marks."""
    sides = np.array([(-1, 0), (0, 1), (1, 0), (0, -1), (-1, 1), (1, 1), (1, -1), (-1, -1)])
    offsets = sides / np.hypot(*sides.T)[:, None] * (8.5, 7)
    occupied = (axes.transData - axes.transAxes).transform(points) * _PANEL_POINTS
    for i, value in enumerate(numbers):
        others = np.delete(occupied, i, axis=0)
        distances = np.linalg.norm(occupied[i] + offsets[:, None] - others, axis=2)
        # A clearance of 12 points is enough, so most numbers take the first side and look alike.
        offset = offsets[distances.min(axis=1, initial=12).argmax()]
        label = axes.annotate(str(value), points[i], offset, textcoords="offset points")
        label.set(ha="center", va="center_baseline", size=style.SMALL, zorder=4)
        occupied = np.vstack([occupied, occupied[i] + offset])


def optimism(results: Results) -> Iterator[Section]:
    """Yield the section on how far the score that selected a model exceeds its test score."""
    table = ranks.optimism_table(results)
    if table.empty:
        return
    names = table["experiment"].map(ranks.method_names(results))
    lowest, highest = table[_OPTIMISM].idxmin(), table[_OPTIMISM].idxmax()
    cell = with_interval(_OPTIMISM, "+.3f")
    extremes = [f"{cell(table.loc[i])} for {names[i]}" for i in dict.fromkeys([lowest, highest])]
    finding = (
        "The optimism of selection, which is how much better the selection score is than the test "
        f"score, {'ranges from' if extremes[1:] else 'is'} {' to '.join(extremes)}."
    )
    blocks: list[Block] = [
        "The best of many trials owes part of its score to luck, which does not carry over to new "
        "rows. On the other hand, the final model is trained on more rows than a trial is. So the "
        "optimism can be negative.",
        Figure(
            _OPTIMISM,
            "Optimism of selection. How much better the cross-validated score that selected a "
            "model is than its test score: the mean over datasets, with a 95% interval.",
            partial(_draw_optimism, table, names, style.palette(results)),
        ),
        Table(
            _OPTIMISM,
            "Optimism of selection. The mean score of the best trial on the inner folds, and of "
            "its refitted model on the test fold. The optimism has a 95% interval.",
            table,
            {
                "Experiment": "experiment",
                "Datasets": "datasets",
                "Selection score": "selection_score:.3f",
                "Test score": "score:.3f",
                "Optimism": cell,
            },
            folded=True,
        ),
    ]
    yield Section("Optimism of selection", blocks, [finding])


def _draw_optimism(table: pd.DataFrame, names: pd.Series, colours: dict[str, str]) -> Drawing:
    figure, ((axes,),) = canvas(0.45 + style.ROW * len(table))
    axes.barh(table.index, table[_OPTIMISM], 0.68, color=names.map(colours))
    style.draw_intervals(axes, table, names)
    axes.axvline(0, color=INK, lw=0.6)
    axes.locator_params(axis="x", nbins=5)
    axes.set_xlabel("Optimism")
    return figure


def budget(comparison: Comparison) -> Iterator[Section]:
    """Yield the section on more trials, if experiments differ only in their number of trials."""
    table = ranks.budget_table(comparison)
    if table.empty:
        return
    metric = comparison.measure.name
    gain = with_interval("gain", "+.3f", "gain_")
    selection_gain = with_interval("selection_gain", "+.3f", "selection_gain_")
    excess = with_interval("optimism", "+.3f", "optimism_")
    symbolic = with_interval("symbolic", ".1f", "symbolic_")
    first, *_, last = table.itertuples()
    finding = (
        f"Going from {first.trials} to {last.trials} trials gains {gain(last)} in {metric} on the "
        f"test fold, and {selection_gain(last)} in the score that selects the model. The optimism "
        f"of that score goes from {excess(first)} to {excess(last)}. The percentage of runs that a "
        f"symbolic classifier wins goes from {symbolic(first)} to {symbolic(last)}."
    )
    blocks: list[Block] = [
        Figure(
            "budget",
            "The effect of more trials. Means over datasets, with 95% intervals. The gains are "
            "paired by dataset, and are relative to the shortest search. The selection score is "
            "from cross-validation inside the training fold.",
            partial(_draw_budget, table, metric),
            wide=True,
        ),
        Table(
            "budget",
            "The effect of more trials. The test score, its gain over the shortest search, the "
            "optimism of the selection score, and the percentage of runs that a symbolic "
            "classifier won. Brackets hold 95% intervals.",
            table,
            {
                "Trials": "trials",
                capital(metric): with_interval("score", ".3f"),
                "Gain": gain,
                "Optimism": excess,
                "Symbolic wins, %": symbolic,
            },
        ),
    ]
    yield Section("The effect of more trials", blocks, [finding])


def _draw_budget(table: pd.DataFrame, metric: str) -> Drawing:
    figure, ((gains, excess, wins),) = canvas(1.9, 1, 3, style.PAGE)
    trials = table["trials"]

    def draw(axes: Axes, column: str, colour: str = INK, label: str = "", shift: float = 1) -> None:
        x = trials * shift  # The shift keeps two intervals at the same number of trials apart.
        axes.vlines(x, table[f"{column}_low"], table[f"{column}_high"], color=colour, lw=0.8)
        axes.plot(x, table[column], "o-", color=colour, label=label)

    draw(gains, "selection_gain", GREY, "Selection score", 1.04)
    draw(gains, "gain", label="Test score")
    gains.legend(loc="upper left")
    draw(excess, "optimism")
    draw(wins, "symbolic")
    gains.set_ylabel(capital(metric))
    titles = f"Gain over {trials.min()} trials", "Optimism of selection", "Symbolic wins, %"
    for axes, title in zip((gains, excess, wins), titles, strict=True):
        axes.axhline(0, color=GREY, lw=0.6)
        style.log_axis(axes, trials)
        axes.set(title=title, xlabel="Trials", xticks=trials)
        axes.minorticks_off()
    return figure
