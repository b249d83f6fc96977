"""Where the search spent its trials and its time, and the best formulas that it found."""

import json
from collections.abc import Iterator
from functools import partial

import pandas as pd
from matplotlib.figure import Figure as Drawing

from symclass.analysis import trials, wins
from symclass.analysis.datasets import LEAKS
from symclass.analysis.paper import SYMBOLIC_TOTAL
from symclass.analysis.results import Results
from symclass.reporting import style
from symclass.reporting.blocks import Block, Figure, Listing, Section, Table
from symclass.reporting.topics.wins import KEY_HEADINGS, contest_panels, draw_stacked_bars
from symclass.reporting.words import count, duration, listing, number

# Nobody reads a longer formula, and a page of them would take megabytes.
_MAX_FORMULA_CHARACTERS = 4000


def trials_and_time(results: Results) -> Iterator[Section]:
    """Yield the section on the trials and CPU time of each classifier."""
    table = trials.effort(results)
    if table.empty:
        return
    blocks: list[Block] = [
        Table(
            "effort",
            "Trials and time of each classifier. Only the runs that count are included. A "
            "constant trial is one whose model predicted a single class.",
            table,
            {
                "Experiment": "experiment",
                "Classifier": "classifier",
                "Trials": "trials",
                "CPU time": lambda row: duration(row.cpu_hours),
                "Median trial, s": "median_seconds:,.3f",
                "Runs without a trial": "runs_without_a_trial",
                "Constant trials": "constant_trials",
            },
            grouped=1,
        )
    ]
    if results.contests:
        colours = style.palette(results)
        curves = wins.wins_by_trials(results)
        stops = [1, 5, 10, 20, 50, 100, 200, 500, curves["trials"].max()]
        at_stops = curves[curves["trials"].isin(stops)]
        view = at_stops.pivot_table("percent", wins.KEY, "trials", sort=False).map(
            number, spec=".1f"
        )
        blocks += [
            _describe_allocation(table[table["experiment"] == results.main_contest]),
            Figure(
                "effort",
                "Trials, time and wins. How each of them is divided among the classifiers.",
                partial(_draw_effort, table[table["experiment"].isin(results.contests)], colours),
            ),
            *_describe_second_half(curves[curves["experiment"] == results.main_contest]),
            Figure(
                "wins_by_trials",
                "Shares of wins during the search. The percentage of runs in which each "
                "classifier is in the lead after each trial.",
                partial(_draw_curves, curves[curves["classifier"] != SYMBOLIC_TOTAL], colours),
            ),
            Table(
                "wins_by_trials",
                "Shares of wins after fewer trials. The percentage of runs won if each search had "
                "stopped after so many trials. The TSV file has every number of trials.",
                curves,
                view.rename(columns=str).reset_index(names=KEY_HEADINGS),
                grouped=2,
                folded=True,
            ),
        ]
    yield Section("Trials and time", blocks)


def _describe_allocation(table: pd.DataFrame) -> str:
    shares = table.set_index("classifier")
    trial_share, time_share = shares["percent_of_trials"], shares["percent_of_time"]
    return (
        "The sampler returns to whatever has scored well, so the classifiers get unequal numbers "
        f"of trials. In “{table['experiment'].iloc[0]}”, {trial_share.idxmax()} received "
        f"{trial_share.max():.0f}% of the trials and {trial_share.idxmin()} "
        f"{trial_share.min():.0f}%. {time_share.idxmax()} took the most CPU time: "
        f"{duration(shares['cpu_hours'].max())}, or {time_share.max():.0f}% of the total."
    )


def _describe_second_half(curves: pd.DataFrame) -> Iterator[str]:
    last = curves["trials"].max()
    half = last // 2
    shares = curves.pivot(index=["kind", "classifier"], columns="trials", values="percent")
    scores = curves.groupby(["kind", "trials"])["mean_best_score"].first().unstack()
    if half in shares:
        gains = [f"{gain:.3f} on {kind}" for kind, gain in (scores[last] - scores[half]).items()]
        yield (
            f"Going from {half} trials to {last} changed a share of wins by at most "
            f"{(shares[last] - shares[half]).abs().max():.1f} percentage points. It raised the "
            f"mean selection score by {listing(gains)} datasets."
        )


def _draw_effort(table: pd.DataFrame, colours: dict[str, str]) -> Drawing:
    bars = {"percent_of_trials": "Trials", "percent_of_time": "CPU time", "percent_of_wins": "Wins"}
    experiments = table.groupby("experiment", sort=False)
    figure, grid = style.canvas(0.3 + 0.7 * len(experiments), len(experiments), sharex=True)
    for axes, (experiment, rows) in zip(grid.flat, experiments, strict=True):
        draw_stacked_bars(axes, rows.set_index("classifier")[list(bars)].T, colours)
        for segments in axes.containers:
            labels = [f"{width:.0f}" if width >= 5 else "" for width in segments.datavalues]
            is_dark = sum(segments[0].get_facecolor()[:3]) < 1.3 if labels else False
            colour = "white" if is_dark else style.INK
            axes.bar_label(segments, labels, label_type="center", color=colour, size=style.SMALL)
        style.label_rows(axes, list(bars.values()))
        axes.set_title(experiment)
    axes.set_xlabel("Share, %")
    style.colour_legend(figure, table["classifier"], colours)
    return figure


def _draw_curves(table: pd.DataFrame, colours: dict[str, str]) -> Drawing:
    heights = [1.3] * table["experiment"].nunique()
    figure, panels = contest_panels(table, heights, "Trials", "Runs in the lead, %")
    for axes, rows in panels:
        for name, curve in rows.groupby("classifier", sort=False):
            marker = "o" if len(curve) == 1 else ""
            axes.plot(curve["trials"], curve["percent"], color=colours[name], marker=marker)
        axes.update_datalim([(1, 0)])  # The y axis starts at zero.
        axes.grid(axis="y")
        axes.locator_params(axis="x", nbins=4, integer=True)
    style.colour_legend(figure, table["classifier"], colours)
    return figure


def formulas(results: Results) -> Iterator[Section]:
    """Yield the section with the best formula for each dataset."""
    table = trials.best_formulas(results)
    if table.empty:
        return
    # The one formula that is shown unfolded is the best on a dataset without target leakage.
    ordered = table.assign(leaks=table["dataset"].isin(LEAKS))
    ordered = ordered.sort_values(["leaks", "score", "nodes"], ascending=[True, False, True])
    example = ordered.index[0]
    blocks: list[Block] = [
        "This is the best formula that any replicate found for each dataset, written in the "
        "dataset's own columns. Its score is the balanced accuracy on that replicate's test fold. "
        "It is the best of many, so it is optimistic."
    ]
    for row in table.itertuples():
        title = f"{row.dataset}: {row.score:.3f} by {row.classifier}"
        if pd.notna(row.nodes):  # A user's classifier need not report its size.
            title += f", {count(row.nodes, 'node')}"
        if row.dataset in LEAKS:
            title += f" (the column {LEAKS[row.dataset]} reveals the label)"
        text = json.loads(row.formula)
        if len(text) > _MAX_FORMULA_CHARACTERS:
            text = text[:_MAX_FORMULA_CHARACTERS] + " ...\n\n(tables/formulas.tsv has the rest.)"
        blocks.append(Listing(title, text, folded=row.Index != example))
    blocks.append(
        Table(
            "formulas",
            "Best formula on each dataset. Each replicate keeps its best symbolic trial, and this "
            "is the one with the highest test score. The TSV file holds the formulas as JSON.",
            table,
            {
                "Dataset": "dataset",
                "Classifier": "classifier",
                "Score": "score:.3f",
                "Nodes": "nodes",
                "Experiment": "experiment",
                "Replicate": "replicate",
            },
            folded=True,
        )
    )
    yield Section("Formulas", blocks)
