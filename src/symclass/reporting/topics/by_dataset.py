"""Results on each dataset: the methods' test scores, paired tests, and convergence."""

from collections.abc import Iterator
from functools import partial
from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.figure import Figure as Drawing
from matplotlib.lines import Line2D

from symclass.analysis import trials
from symclass.analysis.ranks import COMPARATOR, MIN_PAIRS, Comparison
from symclass.analysis.results import Results
from symclass.reporting import style
from symclass.reporting.blocks import Block, Figure, Section, Table
from symclass.reporting.topics.ranking import COMPARISON_COLUMNS
from symclass.reporting.words import capital, count

_MAX_UNFOLDED_CELLS = 80
_MAX_FINDINGS = 4  # With more methods than this to compare against, only the table lists them.
# For each column of a history: its figure's name, its axis label, and the figure's caption.
_CURVES = {
    "test_score": (
        "convergence",
        "Test balanced accuracy",
        "Test score during evolution. Each generation's model is scored on the test fold. All "
        "methods share this score, and none of them sees it.",
    ),
    "best_loss": (
        "convergence_loss",
        "Best training loss",
        "Training loss during evolution. Compare only methods that minimise the same loss.",
    ),
    "mean_nodes": (
        "convergence_size",
        "Mean nodes",
        "Size during evolution. The mean number of nodes in the population.",
    ),
}


def scores(comparison: Comparison) -> Iterator[Section]:
    """Yield the section with each dataset's medians, box plots and paired tests."""
    if comparison.runs.empty:
        return
    metric = comparison.measure.name
    methods = list(comparison.scores)
    reference = comparison.names.get(comparison.results.study.get("focus", ""), methods[0])
    quantiles = comparison.dataset_quantiles()
    tests = comparison.dataset_tests(reference)
    cells = [
        f"{row.median:.3f} ({row.lower_quartile:.3f} to {row.upper_quartile:.3f})"
        for row in quantiles.itertuples()
    ]
    view = quantiles.assign(cell=cells).pivot(index="dataset", columns="classifier", values="cell")
    folded = len(quantiles) > _MAX_UNFOLDED_CELLS

    text = (
        f"On each dataset, {reference} is compared with each other method by Wilcoxon's "
        "signed-rank test over the splits. The splits reuse the same rows, so a test speaks about "
        "that table of rows, and not about the population that the rows came from."
    )
    n_splits = quantiles["splits"].max()
    if n_splits < MIN_PAIRS:
        text += (
            f" With {count(n_splits, 'split')} of a dataset, no test can be significant. That "
            f"takes at least {MIN_PAIRS} replicates, and more with several methods."
        )
    blocks: list[Block] = [
        text,
        Table(
            "by_dataset",
            f"{capital(metric)} on each dataset. The median over the splits, with the lower and "
            "upper quartiles in brackets.",
            quantiles,
            view[methods].reset_index(names="Dataset"),
            folded=folded,
        ),
        Figure(
            "by_dataset",
            f"{capital(metric)} on each dataset. A box spans the quartiles over the splits, the "
            "black mark is the median, and the whiskers reach the lowest and highest score. The "
            "methods are numbered by their mean rank.",
            partial(_draw_boxes, comparison, quantiles),
            wide=True,
        ),
        Table(
            "dataset_tests",
            f"{reference} against each other method on each dataset. The splits that it won, tied "
            "and lost, and its mean lead. The effect size is the matched-pairs rank-biserial "
            "correlation, from -1 if it always loses to 1 if it always wins. Holm's correction "
            "covers the comparisons on one dataset.",
            tests,
            {"Dataset": "dataset"}
            | COMPARISON_COLUMNS
            | {"Mean lead": "difference:+.3f", "Effect size": "effect_size:+.2f"},
            grouped=1,
            folded=folded,
        ),
    ]
    findings = []
    if len(methods) - 1 <= _MAX_FINDINGS:
        for other, rows in tests.groupby(COMPARATOR, sort=False):
            wins, ties, losses = rows[["wins", "ties", "losses"]].sum()
            finding = (
                f"Against {other}, {reference} won {wins}, tied {ties} and lost {losses} of "
                f"{count(wins + ties + losses, 'split')}."
            )
            if n_splits >= MIN_PAIRS:
                finding += (
                    f" It is significantly better on {(rows['conclusion'] == 'better').sum()} of "
                    f"{count(len(rows), 'dataset')}, and significantly worse on "
                    f"{(rows['conclusion'] == 'worse').sum()}."
                )
            findings.append(finding)
    yield Section("Results by dataset", blocks, findings)


def _draw_boxes(comparison: Comparison, quantiles: pd.DataFrame) -> Drawing:
    colours = style.palette(comparison.results)
    figure, panels = style.dataset_panels(quantiles, 5, 1.05)
    for axes, rows in panels:
        x = np.arange(len(rows))
        heights = rows["upper_quartile"] - rows["lower_quartile"]
        axes.vlines(x, rows["minimum"], rows["maximum"], color=style.GREY, lw=0.5, zorder=1)
        axes.bar(
            x, heights, 0.75, rows["lower_quartile"], color=rows["classifier"].map(colours), lw=0
        )
        axes.hlines(rows["median"], x - 0.38, x + 0.38, color=style.INK, lw=0.8)
        axes.use_sticky_edges = False  # Otherwise the lowest box would sit on the axis.
        numbered = x[:: 1 + len(x) // 8]  # There is room for about eight numbers.
        axes.set_xticks(numbered, numbered + 1)
        axes.locator_params(axis="y", nbins=4)
    figure.supylabel(f"Test {comparison.measure.name}", size="medium")
    style.numbered_legend(figure, comparison.scores, colours)
    return figure


def convergence(results: Results) -> Iterator[Section]:
    """Yield the section on how scores and sizes develop, if any winner kept its history."""
    table = trials.convergence(results)
    if table.empty:
        return
    blocks: list[Block] = [
        "These curves follow the final fit of each replicate. A line is the median over the "
        "replicates, and its band spans the quartiles. Evaluations count the individuals of all "
        "classes. A run that has ended keeps its last values."
    ]
    for column, (name, label, caption) in _CURVES.items():
        if table[column].notna().any():
            draw = partial(_draw_curves, table, column, label, style.palette(results))
            blocks.append(Figure(name, caption, draw, wide=True))
    last_rows = table.groupby(["dataset", "method"]).tail(1).sort_values("dataset", kind="stable")
    view = last_rows[["dataset", "method"]].assign(
        **{
            label: last_rows[column].map("{:.3f}".format, "ignore")
            for column, (_, label, _) in _CURVES.items()
        }
    )
    blocks.append(
        Table(
            "convergence",
            "The end of evolution. Medians over the replicates. The TSV file has the whole curves.",
            table,
            view.rename(columns=capital),
            grouped=1,
            folded=True,
        )
    )
    yield Section("Convergence", blocks)


def _draw_curves(table: pd.DataFrame, column: str, label: str, colours: dict[str, str]) -> Drawing:
    classifiers = table.groupby("method", sort=False)["classifier"].first()
    # Dashes tell apart methods whose colours are alike.
    styles: dict[str, dict] = {
        method: {"color": colours[classifier], "ls": dashes}
        for (method, classifier), dashes in zip(classifiers.items(), cycle(["-", "--", ":", "-."]))
    }
    figure, panels = style.dataset_panels(table, 3, 1.4)
    for axes, rows in panels:
        for method, curve in rows.groupby("method", sort=False):
            x = curve["evaluations"]
            band = curve[f"{column}_low"], curve[f"{column}_high"]
            axes.fill_between(x, *band, color=styles[method]["color"], alpha=0.15, lw=0)
            axes.plot(x, curve[column], **styles[method])
        style.log_axis(axes, rows["evaluations"])
        axes.grid()
    figure.supxlabel("Evaluations", size="medium")
    figure.supylabel(label, size="medium")
    style.legend(figure, [Line2D([], [], **line) for line in styles.values()], list(styles))
    return figure
