"""Which classifiers win: by the paper's count, by size of dataset, and under other tie rules."""

import textwrap
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Drawing
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from symclass.analysis import paper, wins
from symclass.analysis.datasets import SIZES
from symclass.analysis.intervals import ENOUGH_DATASETS
from symclass.analysis.paper import SYMBOLIC_TOTAL
from symclass.analysis.ranks import Comparison
from symclass.analysis.results import Results
from symclass.reporting import style
from symclass.reporting.blocks import Block, Figure, Section, Table
from symclass.reporting.style import GREY, INK, palette
from symclass.reporting.words import capital, count, estimate, listing, number, with_interval

KEY_HEADINGS = ["Experiment", "Datasets", "Classifier"]  # The headings of wins.KEY.
_DIAMOND: dict[str, Any] = {"marker": "D", "mfc": "white", "mec": INK, "mew": 0.8, "ls": "none"}
_MAX_CURVES = 7
_TIE_OPACITY = 0.38


def shares(results: Results) -> Iterator[Section]:
    """Yield the section with the paper's Table 1, and the winners on each dataset."""
    table = wins.wins(results)
    title = "Share of wins. "
    if table.empty:
        if any(results.classifiers(name)[1:] for name in results.experiments):
            yield Section("Who wins", ["No run has finished yet.", Table("wins", title, table, {})])
        return
    marks = "and its whisker is a 95% interval"
    if table["paper_percent"].notna().any():
        marks = "its whisker is a 95% interval, and a diamond is the paper's figure"
    blocks: list[Block] = [
        Figure(
            "wins",
            f"{title}A bar is the percentage of runs won, {marks}.",
            partial(_draw_shares, table, palette(results)),
        ),
        *_compare_with_paper(table),
        Table(
            "wins",
            f"{title}The percentage of runs that each classifier won, with a 95% interval. The "
            "paper's figures are beside ours where we know them.",
            table,
            _shares_view(table),
            grouped=1,
        ),
    ]
    matched = wins.matched_wins(results)
    if len(matched):
        blocks += [
            "The paper kept fewer datasets, because the others ran out of time, and it does not "
            "list them. The next table approximates its selection.",
            Table(
                "matched_wins",
                "Share of wins on as many datasets as the paper kept. These are the datasets of "
                "each kind whose runs took the least CPU time here.",
                matched,
                _shares_view(matched),
                grouped=1,
            ),
        ]
    by_dataset = wins.winners(results)
    counts = by_dataset.set_index(["experiment", "dataset"]).filter(regex="^wins_").astype(float)
    counts.columns = counts.columns.str.removeprefix("wins_")
    view = counts.map(number).reset_index(names=["Experiment", "Dataset"])
    view.insert(2, "Score", by_dataset["mean_score"].map("{:.3f}".format))
    blocks += [
        Figure(
            "winners",
            "Winners on each dataset. Each bar divides a dataset's runs among the classifiers that "
            "won them. The datasets are sorted by their share of symbolic wins.",
            partial(_draw_winners, results, counts.fillna(0)),
            wide=True,
        ),
        Table(
            "winners",
            "Winners on each dataset. How many of its runs each classifier won, and the winners' "
            "mean balanced accuracy on the test fold.",
            by_dataset,
            view,
            grouped=1,
            folded=True,
        ),
    ]
    findings = [_headline(rows) for _, rows in table.groupby("experiment", sort=False)]
    yield Section("Who wins", blocks, findings)


def _headline(table: pd.DataFrame) -> str:
    """Summarise one contest's rows of `wins.wins`."""
    totals = table[table["classifier"] == SYMBOLIC_TOTAL]
    singles = table.drop(totals.index)
    names = listing(singles["classifier"].unique(), 6)
    sentences = [f"Experiment “{table['experiment'].iloc[0]}” chooses among {names}."]
    if len(totals):
        sentences.append(f"The symbolic classifiers together won {_describe_shares(totals)}.")
    leaders = singles[singles["wins"] == singles.groupby("kind")["wins"].transform("max")]
    for name, rows in leaders.groupby("classifier", sort=False):
        sentences.append(f"The most wins went to {name}: {_describe_shares(rows)}.")
    return " ".join(sentences)


def _describe_shares(rows: pd.DataFrame) -> str:
    text = listing(
        f"{estimate(row.percent, row.low, row.high, unit='%')} of the {row.kind} runs"
        for row in rows.itertuples()
    )
    if rows["paper_percent"].notna().all():
        text += f", where the paper has {listing(rows['paper_percent'].map('{:g}%'.format))}"
    return text


def _compare_with_paper(table: pd.DataFrame) -> Iterator[str]:
    known = table[table["paper_percent"].notna() & (table["datasets"] >= ENOUGH_DATASETS)]
    if len(known):
        inside = known["paper_percent"].between(known["low"], known["high"])
        text = f"Our intervals contain {inside.sum()} of the paper's {count(len(known), 'share')}."
        for row in known[~inside].itertuples():
            side = "higher" if row.percent > row.paper_percent else "lower"
            text += f" “{row.classifier}” is {side} here on {row.kind} datasets."
        yield (
            f"{text} The paper used only those of its {paper.DATASETS} datasets that finished in "
            "time, so a difference may come from the datasets as well as from the methods."
        )
    if (table["datasets"] < ENOUGH_DATASETS).any():
        yield (
            f"An interval from fewer than {ENOUGH_DATASETS} datasets tends to be too narrow, so "
            "read it as a rough guide. If a share is the same on every dataset, no interval can be "
            "estimated, and none is shown."
        )


def _shares_view(table: pd.DataFrame) -> pd.DataFrame:
    """Put binary and multinomial datasets side by side, as the paper does."""
    lines = []
    for (experiment, kind), rows in table.groupby(["experiment", "kind"], sort=False):
        for row in rows.itertuples():
            ours = estimate(row.percent, row.low, row.high)
            lines.append((experiment, row.classifier, kind, ours, number(row.paper_percent, "g")))
        lines.append(
            (experiment, "Datasets", kind, number(row.datasets), number(row.paper_datasets))
        )
        lines.append((experiment, "Runs", kind, number(row.runs), number(row.paper_runs)))
    long = pd.DataFrame(lines, columns=["Experiment", "Classifier", "kind", "ours", "paper"])
    columns = {}
    for kind, rows in long.set_index(["Experiment", "Classifier"]).groupby("kind"):
        columns[f"{capital(kind)}, %"] = rows["ours"]
        if table["paper_runs"].notna().any():
            columns[f"Paper, {kind}"] = rows["paper"]
    return pd.concat(columns, axis=1).reset_index()


def by_size(comparison: Comparison) -> Iterator[Section]:
    """Yield the section on the shares of wins in each range of dataset sizes."""
    table = wins.wins_by_size(comparison)
    if table.empty:
        return
    text = "A share over all datasets depends on how many of them are small."
    if (table["experiment"] == wins.EQUAL_TRIALS).any():
        text += (
            f" Under “{wins.EQUAL_TRIALS}”, the ranked method with the best test score wins a "
            "split, and tied methods share the win."
        )
    parts = {}
    for key, rows in table.groupby(["experiment", "kind"], sort=False):
        percent = rows.pivot_table("percent", "classifier", "rows", sort=False)
        parts[key] = percent.map(number, spec=".1f")
        parts[key].loc["Datasets"] = rows.groupby("rows")["datasets"].first().map(number)
    view = pd.concat(parts).filter(SIZES).rename(columns=capital)
    blocks: list[Block] = [
        text,
        Figure(
            "wins_by_size",
            "Shares of wins by size of dataset. The percentage of runs won in each range of rows, "
            "for the seven largest shares. The band is a 95% interval for the symbolic total.",
            partial(_draw_by_size, table, palette(comparison.results)),
        ),
        Table(
            "wins_by_size",
            "Shares of wins by size of dataset. The percentage of runs won in each range of rows, "
            "and the number of datasets in that range. The TSV file has 95% intervals.",
            table,
            view.reset_index(names=KEY_HEADINGS),
            grouped=2,
        ),
    ]
    main = table[table["experiment"] == comparison.results.main_contest]
    totals = main[main["classifier"] == SYMBOLIC_TOTAL]
    trends = [
        f"from {_describe_size(rows.iloc[0])} to {_describe_size(rows.iloc[-1])}"
        for _, rows in totals.groupby("kind")
        if len(rows) > 1
    ]
    findings = (
        [f"The symbolic classifiers' share of wins goes {listing(trends)}."] if trends else []
    )
    enough = comparison.results.runs["source"].nunique() >= ENOUGH_DATASETS
    yield Section("Wins by size of dataset", blocks, findings, enough)


def _describe_size(row: pd.Series) -> str:
    datasets = count(row["datasets"], f"{row['kind']} dataset")
    return f"{row['percent']:.0f}% on {datasets} of {row['rows']} rows"


def ties_and_duplicates(results: Results) -> Iterator[Section]:
    """Yield the section on how the shares of wins depend on ties and on duplicate datasets."""
    if not results.contests:
        return
    ties = wins.ties(results)
    table = wins.sensitivity(results)
    duplicates = "No dataset of this study is known to repeat another."
    if results.duplicates():
        duplicates = (
            "Some datasets are the same data under several names, and so count twice or more in "
            f"the paper's tally and in ours: {'; '.join(map(listing, results.duplicates()))}. "
            "Counting each of them once changes a share by at most "
            f"{(table['merged'] - table['percent']).abs().max():.1f} percentage points."
        )
    blocks: list[Block] = [
        "Among trials with the same score the earliest wins, as in the paper's code. A small test "
        "fold allows few distinct scores, so a classifier can win merely by being tried first.",
        Table(
            "ties",
            "Tied runs. How often several classifiers reached a run's best score, with a 95% "
            "interval, and in how many of those runs the score was perfect.",
            ties,
            {
                "Experiment": "experiment",
                "Datasets": "kind",
                "Runs": "runs",
                "Tied": "tied",
                "Tied, %": with_interval("percent"),
                "Tied at 1": "tied_at_perfect",
            },
            grouped=1,
        ),
        Figure(
            "ties",
            "Shares of wins with ties split. A solid bar is the outright wins, and its pale end is "
            "an even share of the tied runs. The black mark is the share by the paper's rule.",
            partial(_draw_ties, table, palette(results)),
        ),
        duplicates,
        Table(
            "recounts",
            "Shares of wins under other rules. The percentage of runs won if the earliest trial "
            "wins a tie, as in the paper; if only untied wins count; if tied classifiers share a "
            "run; and if duplicate datasets count once. Brackets hold 95% intervals.",
            table,
            {
                **dict(zip(KEY_HEADINGS, wins.KEY, strict=True)),
                "Earliest wins": "percent:.1f",
                "Outright": "outright:.1f",
                "Ties split": with_interval("split", prefix="split_"),
                "Duplicates once": with_interval("merged", prefix="merged_"),
            },
            grouped=2,
        ),
        Table(
            "tied_runs",
            "Every tied run. The classifiers are in the order in which they reached the score.",
            wins.tied_runs(results),
            {
                "Experiment": "experiment",
                "Dataset": "dataset",
                "Replicate": "replicate",
                "Score": "selection_score:.3f",
                "Winner": "winner",
                "Tied classifiers": "tied",
            },
            grouped=2,
            folded=True,
        ),
    ]
    main = results.main_contest
    n_tied, n_runs = ties.loc[ties["experiment"] == main, ["tied", "runs"]].sum()
    shift = (table["split"] - table["percent"])[table["experiment"] == main].abs().max()
    finding = (
        f"Several classifiers reached the best score in {n_tied / n_runs:.0%} of the runs of "
        f"“{main}”. Splitting those ties evenly changes a share of wins by at most {shift:.1f} "
        "percentage points."
    )
    yield Section("Ties and duplicates", blocks, [finding])


def contest_panels(
    table: pd.DataFrame, heights: Any, xlabel: str, ylabel: str = ""
) -> tuple[Drawing, list[tuple[Axes, pd.DataFrame]]]:
    """Return a figure with a row of panels for each experiment and a column for each kind.

    `heights` are those of the rows, in inches. Each panel is returned with its rows of `table`.
    """
    experiments = table["experiment"].unique()
    kinds = sorted(table["kind"].unique())
    figure, grid = style.canvas(
        0.25 + sum(heights), len(experiments), len(kinds), sharey="row", height_ratios=heights
    )
    panels = []
    for (row, column), axes in np.ndenumerate(grid):
        rows = table[(table["experiment"] == experiments[row]) & (table["kind"] == kinds[column])]
        axes.set_title(textwrap.fill(f"{experiments[row]}: {kinds[column]}", 20))
        axes.set_xlabel(xlabel if row == len(experiments) - 1 else "")
        axes.set_ylabel(ylabel if column == 0 else "")
        if len(rows):
            panels.append((axes, rows))
        else:
            axes.set_xticks([])
            axes.text(0.5, 0.5, "No runs", ha="center", transform=axes.transAxes)
    return figure, panels


def draw_stacked_bars(axes: Axes, percent: pd.DataFrame, colours: dict[str, str]) -> None:
    """Draw a horizontal bar for each row of `percent`, divided among its columns."""
    starts = percent.cumsum(axis=1) - percent
    for name, widths in percent.items():
        y = np.flatnonzero(widths)
        axes.barh(y, widths.iloc[y], 0.8, starts[name].iloc[y], color=colours[name], lw=0.3)
    axes.set_xlim(0, 100)


def _bar_panels(table: pd.DataFrame) -> tuple[Drawing, list[tuple[Axes, pd.DataFrame]]]:
    n_bars = table.groupby("experiment", sort=False)["classifier"].nunique()
    return contest_panels(table, list(0.38 + 0.14 * n_bars), "Runs won, %")


def _draw_shares(table: pd.DataFrame, colours: dict[str, str]) -> Drawing:
    figure, panels = _bar_panels(table)
    longest = max(table[["percent", "high", "paper_percent"]].max(axis=None), 1)
    ticks = MaxNLocator(4, integer=True, steps=[1, 2, 5, 10]).tick_values(0, longest)
    for axes, rows in panels:
        y = range(len(rows))
        axes.barh(y, rows["percent"], 0.68, color=rows["classifier"].map(colours))
        style.draw_intervals(axes, rows, rows["classifier"])
        axes.plot(rows["paper_percent"], y, **_DIAMOND)
        for position, percent in enumerate(rows["percent"]):
            axes.text(1.35 * longest, position, f"{percent:.1f}", ha="right", va="center")
        axes.set(xticks=[tick for tick in ticks if tick <= longest], xlim=(0, 1.35 * longest))
    if table["paper_percent"].notna().any():
        handles = [Line2D([], [], color=INK, lw=0.8), Line2D([], [], **_DIAMOND)]
        style.legend(figure, handles, ["95% interval", "The paper"])
    return figure


def _draw_ties(table: pd.DataFrame, colours: dict[str, str]) -> Drawing:
    figure, panels = _bar_panels(table)
    for axes, rows in panels:
        y = np.arange(len(rows))
        bar_colours = rows["classifier"].map(colours)
        axes.barh(y, rows["split"], 0.68, color=bar_colours, alpha=_TIE_OPACITY)
        axes.barh(y, rows["outright"], 0.68, color=bar_colours)
        axes.vlines(rows["percent"], y - 0.42, y + 0.42, color=INK)
        axes.set_xlim(0, 1.05 * table[["percent", "split"]].max(axis=None))
        style.label_rows(axes, list(rows["classifier"]))
    mark = Line2D([], [], color=INK, marker="|", ms=7, mew=1.1, ls="none")
    handles = [Patch(color=GREY), Patch(color=GREY, alpha=_TIE_OPACITY), mark]
    style.legend(figure, handles, ["Outright wins", "Share of ties", "Earliest wins"])
    return figure


def _draw_by_size(table: pd.DataFrame, colours: dict[str, str]) -> Drawing:
    sizes = [size for size in SIZES if (table["rows"] == size).any()]
    overall = table.groupby(["experiment", "classifier"], sort=False)["percent"].mean()
    place = overall.groupby("experiment").rank(method="first", ascending=False)
    table = table[table.join(place.rename("place"), on=place.index.names)["place"] <= _MAX_CURVES]
    heights = [1.65] * table["experiment"].nunique()
    figure, panels = contest_panels(table, heights, "Rows", "Runs won, %")
    for axes, rows in panels:
        for name, curve in rows.groupby("classifier", sort=False):
            x = curve["rows"].map(sizes.index)
            (line,) = axes.plot(x, curve["percent"], "o-", color=colours[name], ms=2.5)
            if name == SYMBOLIC_TOTAL:
                line.set_linewidth(2)
                axes.fill_between(x, curve["low"], curve["high"], color=GREY, alpha=0.2, lw=0)
        axes.set_xticks(range(len(sizes)), sizes, rotation=50, ha="right", rotation_mode="anchor")
        axes.tick_params(labelbottom=bool(axes.get_xlabel()))
        axes.set_xlim(-0.3, len(sizes) - 0.7)
        axes.update_datalim([(0, 0)])  # The y axis starts at zero.
        axes.grid(axis="y")
    style.colour_legend(figure, table["classifier"], colours)
    return figure


def _draw_winners(results: Results, counts: pd.DataFrame) -> Drawing:
    """Draw `counts`, whose rows are experiments and datasets, and whose columns are classifiers."""
    colours = palette(results)
    percent = 100 * counts.div(counts.sum(axis=1), axis=0)
    keys = percent.groupby("dataset").first()
    keys.insert(0, SYMBOLIC_TOTAL, keys.filter(results.symbolic).sum(axis=1).round(6))
    order = keys.sort_values(list(keys), ascending=False).index
    by_kind = order.groupby(order.map(results.classified.set_index("dataset")["kind"]))
    longest = max(map(len, by_kind.values()))

    experiments = results.contests
    figure, grid = style.canvas(0.4 + 0.1 * longest, 1, len(by_kind) * len(experiments), style.PAGE)
    for panels, (kind, datasets) in zip(
        grid.reshape(len(by_kind), -1), by_kind.items(), strict=True
    ):
        for axes, experiment in zip(panels, experiments, strict=True):
            draw_stacked_bars(axes, percent.loc[experiment].reindex(datasets).fillna(0), colours)
            axes.set(
                title=f"{experiment}\n{kind}", xticks=[], yticks=[], ylim=(longest - 0.4, -0.6)
            )
            axes.spines[:].set_visible(False)
        labels = [style.shortened(name, 30) for name in datasets]
        panels[0].set_yticks(range(len(datasets)), labels, size=style.SMALL)
        panels[0].tick_params(length=0)
    style.colour_legend(figure, counts.columns, colours)
    return figure
