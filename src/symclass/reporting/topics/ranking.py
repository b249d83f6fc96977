"""The ranking of methods across datasets, and the paired comparisons behind it."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure as Drawing
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from symclass.analysis import ranks
from symclass.analysis.datasets import ALL, INSIDE_TUNING_SET, LEAKS, OUTSIDE_TUNING_SET, REAL
from symclass.analysis.intervals import ENOUGH_DATASETS
from symclass.analysis.ranks import ALPHA, COMPARATOR, EQUIVALENCE_MARGIN, MIN_PAIRS, Comparison
from symclass.reporting import style
from symclass.reporting.blocks import Block, Columns, Figure, Section, Table
from symclass.reporting.style import INK, PALE, ROW, SMALL, canvas, palette
from symclass.reporting.words import capital, count, listing, number, p_value, with_interval

TITLE = "Ranking across datasets"
# The columns of a table of paired comparisons, after those that name the first method.
COMPARISON_COLUMNS: Columns = {
    "Against": COMPARATOR,
    "Won": "wins",
    "Tied": "ties",
    "Lost": "losses",
    "Mean lead": with_interval("difference", "+.3f"),
    "Holm's p": lambda row: p_value(row.p_holm),
    "Conclusion": "conclusion",
}
_ORIGINS = (REAL, "synthetic")
_CONCLUSIONS = (
    "A method is better or worse than another if Wilcoxon's signed-rank test across datasets gives "
    f"p < {ALPHA} after Holm's correction. Otherwise the two are equivalent if the interval of the "
    f"mean lead lies within ±{EQUIVALENCE_MARGIN}, on at least {ENOUGH_DATASETS} datasets. Every "
    "other comparison is inconclusive, which is not evidence that the methods are alike."
)


def sections(comparison: Comparison) -> Iterator[Section]:
    """Yield the ranking by the main metric, the focus against all others, and the other metrics."""
    if len(comparison.names) < 2:
        return
    if comparison.runs.empty:
        yield Section(TITLE, ["No split has been finished by every method, so none is ranked."])
        return
    yield _ranking(comparison)
    yield _pairwise_tests(comparison)
    focus = comparison.names.get(comparison.results.study.get("focus", ""))
    if focus:
        yield _versus(comparison, focus)
    other_metrics = ranks.shared_metrics(comparison.results)[1:]
    if other_metrics:
        others = [Comparison(comparison.results, metric) for metric in other_metrics]
        yield _other_metrics(comparison, others)


def _can_test(comparison: Comparison) -> bool:
    return len(comparison.scores) >= MIN_PAIRS


def _ranking(comparison: Comparison) -> Section:
    results = comparison.results
    table = comparison.ranking
    runs = comparison.runs
    text = (
        f"The methods are compared on the {count(len(runs) // len(table), 'split')} that all of "
        "them finished. Scores are averaged over each dataset's splits, and duplicate datasets are "
        f"merged. That leaves {count(len(comparison.scores), 'distinct dataset')}."
    )
    if results.duplicates():
        text += f" The duplicates are {'; '.join(map(listing, results.duplicates()))}."
    leaking = [f"{name} ({LEAKS[name]})" for name in ranks.leaking_datasets(results)]
    if leaking:
        text += f" Datasets in which a column reveals the label are left out: {listing(leaking)}."
    blocks: list[Block] = [
        text,
        Table(
            "ranking",
            "Ranking on the test fold. The mean rank (1 is best) and the mean score, with a 95% "
            "interval. The fit time and the formula's nodes are medians over datasets. The last "
            "column is the largest formula of any run.",
            table,
            {
                "Classifier": "classifier",
                "Mean rank": "mean_rank:.2f",
                capital(comparison.measure.name): with_interval("score", ".3f"),
                "Fit, s": "fit_seconds:,.3f",
                "Nodes": "n_nodes",
                "At most": "most_nodes",
            },
        ),
    ]
    searches = runs[runs["n_trials"] == runs["n_trials"].max()]
    seconds = ranks.by_source(searches, "cpu_seconds").median()
    if seconds.max() > 1.5 * seconds.min() > 0:
        blocks.append(
            f"Equal trials are not equal time. The median search of {seconds.idxmax()} takes "
            f"{seconds.max() / seconds.min():.1f} times as long as that of {seconds.idxmin()}."
        )

    findings = [_describe_order(comparison)]
    if not _can_test(comparison):
        findings.append(
            f"A test across datasets needs {MIN_PAIRS} of them, so see the results by dataset."
        )
    findings += [
        _describe_order(comparison, origin)
        for origin in _ORIGINS
        if len(comparison.subgroups.get(origin, ())) >= MIN_PAIRS
    ]
    if INSIDE_TUNING_SET in comparison.subgroups:
        findings.append(
            f"The defaults of {listing(results.tuned_on_pmlb)} were tuned on "
            f"{len(comparison.subgroups[INSIDE_TUNING_SET])} of these datasets. "
            + _describe_order(comparison, OUTSIDE_TUNING_SET)
        )
    return Section(TITLE, blocks, findings)


def _describe_subgroup(comparison: Comparison, subgroup: str) -> str:
    n_datasets = len(comparison.subgroups[subgroup])
    if subgroup == OUTSIDE_TUNING_SET:
        return f"the {count(n_datasets, 'dataset')} {subgroup}"
    return f"the {count(n_datasets, 'dataset' if subgroup == ALL else f'{subgroup} dataset')}"


def _describe_order(comparison: Comparison, subgroup: str = ALL) -> str:
    places = ranks.mean_ranks(comparison.scores.loc[comparison.subgroups[subgroup]])
    start = f"On {_describe_subgroup(comparison, subgroup)}"
    if places.nunique() == 1:
        return f"{start}, all methods had the same mean rank by {comparison.measure.name}."
    leaders = listing(places.index[places == places.min()], 3)
    return (
        f"{start}, the best mean rank by {comparison.measure.name} went to {leaders}: "
        f"{places.min():.2f} of {len(places)}. The worst went to {places.idxmax()}: "
        f"{places.max():.2f}."
    )


def _pairwise_tests(comparison: Comparison) -> Section:
    pairs = comparison.pairs
    friedman = ranks.friedman(comparison.scores)
    rates = ranks.as_matrix(pairs, pairs["win_rate"], 100 - pairs["win_rate"])
    # Columns are numbered, because twenty names would not fit across a page.
    numbered = rates.set_axis([str(place + 1) for place in range(len(rates))], axis=1)
    numbered.index = numbered.columns + " " + rates.index

    subgroups = comparison.subgroup_ranks()
    places = subgroups.pivot_table("mean_rank", "classifier", "subgroup", sort=False)
    places = places.map(number, spec=".1f")
    places.loc["Datasets"] = subgroups.groupby("subgroup")["datasets"].first().map(number)

    text = _CONCLUSIONS
    for p in friedman["p"]:
        outcome = "rejects" if p < ALPHA else "does not reject"
        text = f"Friedman's test {outcome} equal mean ranks (p-value {p_value(p)}). {text}"
    blocks: list[Block] = [
        text,
        *_diagram_and_pairs(comparison),
        Table(
            "subgroups",
            "Mean ranks in subgroups of datasets. Whether a dataset is real or synthetic is "
            "model-labelled. The tuning set holds the datasets that a classifier's defaults were "
            "chosen on. The TSV file also has the mean scores.",
            subgroups,
            places.rename(columns=capital).reset_index(names="Classifier"),
        ),
        Figure(
            "win_rates",
            "Win rates. The percentage of datasets on which the row's method beats the column's. "
            "A star or a dot marks a difference that is significant after Holm's correction.",
            partial(_draw_win_rates, numbered, _p_values(comparison)),
        ),
        Table(
            "win_rates",
            "Win rates. The percentage of datasets on which the row's method beats the method "
            "with the column's number. A tie counts as half a win.",
            rates.reset_index(names="classifier"),
            numbered.map(number).reset_index(names="Classifier"),
            folded=True,
        ),
        Table(
            "friedman",
            "Friedman's test. Its null hypothesis is that all methods have the same mean rank.",
            friedman,
            {
                "Datasets": "datasets",
                "Classifiers": "classifiers",
                "Chi-square": "chi_square:.2f",
                "p": lambda row: p_value(row.p),
            },
            folded=True,
        ),
    ]
    return Section("Tests across datasets", blocks, shown=_can_test(comparison))


def _p_values(comparison: Comparison) -> pd.DataFrame:
    pairs = comparison.pairs
    return ranks.as_matrix(pairs, pairs["p_holm"], pairs["p_holm"])


def _diagram_and_pairs(comparison: Comparison, suffix: str = "") -> list[Block]:
    metric = comparison.measure.name
    return [
        Figure(
            f"critical_difference{suffix}",
            f"Critical-difference diagram by {metric}. Mean ranks on the test fold, with the best "
            "at the top. A black bar joins methods among which no difference is significant. That "
            "does not show that they are equivalent.",
            partial(_draw_critical_difference, comparison),
        ),
        Table(
            f"pairwise{suffix}",
            f"Every pair of methods by {metric}. The datasets won, tied and lost, and the mean "
            "lead with a 95% interval. Holm's correction covers all pairs.",
            comparison.pairs,
            {"Classifier": "classifier"} | COMPARISON_COLUMNS,
            grouped=1,
            folded=True,
        ),
    ]


def _versus(comparison: Comparison, focus: str) -> Section:
    subgroups = [ALL, *_ORIGINS]
    if focus in comparison.results.tuned_on_pmlb:
        subgroups.insert(0, OUTSIDE_TUNING_SET)
    tables = {
        subgroup: comparison.versus(focus, subgroup)
        for subgroup in subgroups
        if len(comparison.subgroups.get(subgroup, ())) >= MIN_PAIRS or subgroup == ALL
    }
    findings = [
        f"On {_describe_subgroup(comparison, subgroup)}, {focus} is {_describe_conclusions(table)}."
        for subgroup, table in tables.items()
    ]
    blocks: list[Block] = [
        f"{focus} is the focus of the study. Holm's correction here covers only its "
        f"{count(len(comparison.names) - 1, 'comparison')} within each group of datasets.",
        Figure(
            "versus",
            f"{focus} against each other method. Its mean lead, with a 95% interval. A filled dot "
            "is a significant difference. The grey band is the margin of equivalence.",
            partial(_draw_versus, comparison, tables),
            wide=len(tables) > 1,
        ),
        Table(
            "versus",
            f"{focus} against each other method. The datasets that it won, tied and lost, and its "
            "mean lead with a 95% interval.",
            pd.concat(tables.values(), ignore_index=True),
            {"Datasets": "subgroup"} | COMPARISON_COLUMNS,
            grouped=1,
        ),
    ]
    return Section("One method against all others", blocks, findings, _can_test(comparison))


def _describe_conclusions(table: pd.DataFrame) -> str:
    phrases = {
        "better": "significantly better than",
        "worse": "significantly worse than",
        "equivalent": f"equivalent within {EQUIVALENCE_MARGIN} to",
        "inconclusive": "neither clearly different from nor equivalent to",
    }
    clauses = []
    for conclusion, phrase in phrases.items():
        names = table.loc[table["conclusion"] == conclusion, COMPARATOR]
        if len(names):
            others = listing(names) if len(names) <= 4 else count(len(names), "method")
            clauses.append(f"{phrase} {others}")
    return "; it is ".join(clauses)


def _other_metrics(main: Comparison, others: list[Comparison]) -> Section:
    rankings = {comparison.metric: comparison.ranking for comparison in [main, *others]}
    view = pd.DataFrame({"Classifier": main.ranking["classifier"]})
    for comparison in [main, *others]:
        rows = comparison.ranking.set_index("classifier").loc[view["Classifier"]].itertuples()
        cells = [f"{row.score:.3f} ({row.mean_rank:.1f})" for row in rows]
        view[capital(comparison.measure.name)] = cells
    blocks: list[Block] = [
        "These are the same models, scored by other metrics. A search by one of those metrics "
        "might have selected different models.",
        Table(
            "metrics",
            "Ranking by each metric. The mean score on the test fold, with the mean rank in "
            "brackets. The TSV file has 95% intervals.",
            pd.concat(rankings, names=["metric"]).reset_index("metric").loc[:, :"high"],
            view,
        ),
    ]
    for comparison in others:
        blocks += _diagram_and_pairs(comparison, f"_{comparison.metric}")
    return Section("Other metrics", blocks, list(map(_describe_order, others)), _can_test(main))


def _draw_critical_difference(comparison: Comparison) -> Drawing:
    names = list(comparison.ranking["classifier"])
    places = comparison.ranking["mean_rank"]
    cliques = ranks.cliques(_p_values(comparison))
    widths = [14, 1 + min(len(cliques), 8)]
    figure, ((axes, bars),) = canvas(0.5 + ROW * len(names), 1, 2, sharey=True, width_ratios=widths)

    y = np.arange(len(names))
    colours = comparison.ranking["classifier"].map(palette(comparison.results))
    axes.hlines(y, 1, places, color=PALE, lw=0.6)
    axes.scatter(places, y, 18, list(colours), zorder=3, clip_on=False)
    for row, rank in enumerate(places):
        axes.annotate(f"{rank:.2f}", (rank, row), (4, 0), textcoords="offset points", va="center")
    style.label_rows(axes, names)
    axes.set(xlim=(1, 1.25 * places.max()), xlabel=f"Mean rank by {comparison.measure.name}")
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    axes.grid(False)

    for position, rows in enumerate(cliques):
        bars.plot([position] * len(rows), rows, "o-", color=INK, ms=2.5, lw=0.8)
    bars.set_xlim(-0.6, max(len(cliques), 1) - 0.4)
    bars.axis("off")
    return figure


def _draw_win_rates(rates: pd.DataFrame, p_values: pd.DataFrame) -> Drawing:
    figure, ((axes,),) = canvas(0.65 + min(0.2, 2.6 / len(rates)) * len(rates))
    crowded = len(rates) > 12  # A cell then has no room for its number, which the table gives.
    labels = np.where(p_values < ALPHA, "•" if crowded else "*", "")
    if not crowded:
        labels = rates.map(number).to_numpy(object) + labels
    sns.heatmap(
        rates,
        vmin=0,
        vmax=100,
        cmap="BrBG",
        annot=labels,
        fmt="",
        linewidths=0.4,
        xticklabels=True,
        yticklabels=True,
        cbar_kws={"location": "bottom", "aspect": 35, "label": "Datasets won by the row, %"},
        ax=axes,
    )
    axes.tick_params(length=0, labeltop=True, labelbottom=False, labelrotation=0, labelsize=SMALL)
    axes.tick_params(axis="x", labelrotation=90 if crowded else 0)
    return figure


def _draw_versus(comparison: Comparison, tables: dict[str, pd.DataFrame]) -> Drawing:
    width = style.PAGE if len(tables) > 1 else style.COLUMN
    height = 0.7 + ROW * len(tables[ALL])
    figure, grid = canvas(height, 1, len(tables), width, sharey=True)
    for axes, (subgroup, table) in zip(grid.flat, tables.items(), strict=True):
        colours = table[COMPARATOR].map(palette(comparison.results))
        faces = colours.where(table["p_holm"] < ALPHA, "white")
        axes.axvspan(-EQUIVALENCE_MARGIN, EQUIVALENCE_MARGIN, color=PALE, alpha=0.5, lw=0)
        axes.axvline(0, color=INK, lw=0.6)
        style.draw_intervals(axes, table, table[COMPARATOR])
        axes.scatter(table["difference"], table.index, 18, faces, edgecolors=colours, zorder=3)
        axes.set_title(
            f"{capital(subgroup)}\n{len(comparison.subgroups[subgroup])} datasets", size=SMALL
        )
        axes.locator_params(axis="x", nbins=4)
    focus = tables[ALL]["classifier"].iloc[0]
    figure.supxlabel(f"Lead of {focus} in {comparison.measure.name}", size="medium")
    marks = [Line2D([], [], marker="o", ls="none", color=INK, mfc=face) for face in (INK, "white")]
    style.legend(figure, marks, ["Significant", "Not significant"])
    return figure
