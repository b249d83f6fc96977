"""How loss and size develop in the winners' runs."""

from functools import partial

import pandas as pd
from matplotlib.figure import Figure as Drawing

from symclass.analysis.convergence import convergence
from symclass.analysis.results import Results
from symclass.reporting.blocks import Figure, Section, Table
from symclass.reporting.figures.style import canvas, legend, log_axis, palette
from symclass.reporting.words import Cell, view

_AXES = {"best_loss": "Best training loss", "mean_nodes": "Mean nodes"}
_DASHES = ("-", "--", ":", "-.")


def histories(results: Results) -> Section | None:
    if (table := convergence(results)).empty:
        return None
    columns: dict[str, Cell] = {"Method": "method", "Runs": "runs", "Evaluations": "evaluations"}
    columns |= {"Best loss": "best_loss:.3f", "Mean nodes": "mean_nodes:.1f"}
    return Section(
        "Convergence and size",
        [
            "Each method's loss is its own, so compare heights only where two share a loss.",
            Figure("convergence", partial(_draw, table, palette(results))),
            Table(
                "convergence",
                table,
                view(table.groupby("method", sort=False).tail(1), columns),
                folded=True,
            ),
        ],
    )


def _draw(table: pd.DataFrame, colours: dict[str, str]) -> Drawing:
    figure, grid = canvas(3.0, 2, sharex=True)
    for axes, (column, label) in zip(grid.flat, _AXES.items(), strict=True):
        for place, (method, own) in enumerate(table.groupby("method", sort=False)):
            colour, dashes = colours[own["classifier"].iloc[0]], _DASHES[place % len(_DASHES)]
            axes.plot(own["evaluations"], own[column], dashes, color=colour, label=method)
        axes.set_ylabel(label)
        log_axis(axes, table["evaluations"])
        axes.grid()
    axes.set_xlabel("Evaluations")
    legend(figure, *axes.get_legend_handles_labels())
    return figure
