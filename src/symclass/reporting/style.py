"""What all figures share: a colour for each classifier, a style, layouts, and repeatable files."""

import io
import math
from collections.abc import Sequence
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib import rcParams, style
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter
from PIL import Image

from symclass.analysis.paper import SYMBOLIC_TOTAL
from symclass.analysis.ranks import method_names
from symclass.analysis.results import Results
from symclass.registry import REGISTRY
from symclass.reporting import blocks

# The widths of one column and of a whole two-column page, in inches.
COLUMN = 3.4
PAGE = 7.0
SMALL = 6  # The smallest font size, in points.
ROW = 0.125  # The height of one row of a horizontal chart, in inches.
DPI = 320
INK = "#1f2328"
GREY = "#8c959f"
PALE = "#c9d0d7"
COLOURS = {name: entry.colour for name, entry in REGISTRY.items() if entry.colour}
# For classifiers whose entries have no colour.
SPARE_COLOURS = ("#009988", "#EE7733", "#AA4499", "#999933", "#6699CC", "#CC3311", "#88CCAA")
STYLE = {
    **sns.axes_style("ticks"),
    "font.family": "DejaVu Sans",  # Ships with matplotlib, so every machine draws the same.
    "figure.figsize": (9.0, 4.0),
    "font.size": 9.5,
    "text.parse_math": False,  # A dollar sign in a user's name is a dollar sign.
    "axes.titlesize": 10,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "grid.color": "#e6e9ed",
    "legend.frameon": False,
    "figure.constrained_layout.hspace": 0.03,
    "figure.constrained_layout.wspace": 0.04,
    "pdf.fonttype": 42,
}
# A study's figures are drawn at the width of one column of a two-column page, so that their text
# keeps its size in a paper. A screen simply shows them larger.
PRINT_STYLE = {
    **STYLE,
    "figure.figsize": (COLUMN, COLUMN),
    "font.size": 6.5,
    "axes.titlesize": 7,
    "legend.columnspacing": 1.0,
    "legend.handlelength": 1.2,
    "legend.handletextpad": 0.5,
    "lines.linewidth": 1.1,
    "lines.markersize": 3.5,
    **dict.fromkeys(["axes.linewidth", "grid.linewidth"], 0.5),
    **dict.fromkeys(["xtick.major.width", "ytick.major.width", "xtick.minor.width"], 0.5),
    **dict.fromkeys(["xtick.major.size", "ytick.major.size"], 2),
}


def palette(results: Results) -> dict[str, str]:
    """Return the colour of each classifier of a study, and of each ranked method."""
    colours = {name: entry.colour for name, entry in results.entries.items() if entry.colour}
    spare = cycle(SPARE_COLOURS)
    colours |= zip(sorted(results.entries.keys() - colours), spare, strict=False)
    for experiment, name in method_names(results).items():
        first, *others = results.classifiers(experiment)
        colours[name] = next(spare) if others else colours[first]
    return colours | {SYMBOLIC_TOTAL: GREY}


def canvas(
    height: float, rows: int = 1, columns: int = 1, width: float | None = None, **options: Any
) -> tuple[Figure, np.ndarray]:
    """Return a figure, by default as wide as the style says, and its axes as a 2-D array."""
    figure = Figure(figsize=(width or rcParams["figure.figsize"][0], height), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False, **options)


def shortened(name: str, length: int) -> str:
    """Return `name` with its middle replaced by an ellipsis, if it is longer than `length`."""
    half = length // 2
    return name if len(name) <= length else f"{name[:half]}…{name[1 - half :]}"


def dataset_panels(
    table: pd.DataFrame, n_columns: int, height: float
) -> tuple[Figure, list[tuple[Axes, pd.DataFrame]]]:
    """Return a page-wide grid with a panel for each dataset, and each panel with its table rows.

    `height` is that of one row of panels, in inches.
    """
    groups = table.groupby("dataset")
    n_columns = min(n_columns, len(groups))
    n_rows = math.ceil(len(groups) / n_columns)
    figure, grid = canvas(0.2 + height * n_rows, n_rows, n_columns, PAGE)
    panels = []
    for axes, (dataset, rows) in zip(grid.flat, groups, strict=False):
        axes.set_title(shortened(dataset, 85 // n_columns), size=SMALL + 0.5)
        axes.tick_params(labelsize=SMALL)
        panels.append((axes, rows))
    for axes in grid.flat[len(groups) :]:
        axes.remove()
    return figure, panels


def draw_intervals(axes: Axes, table: pd.DataFrame, names: Any) -> None:
    """Draw a horizontal line from `low` to `high` for each row of `table`, and label the rows."""
    axes.hlines(range(len(table)), table["low"], table["high"], color=INK, lw=0.8)
    label_rows(axes, list(names))


def label_rows(axes: Axes, names: list[str]) -> None:
    """Label the rows of a horizontal chart, with the first name at the top."""
    axes.set_yticks(range(len(names)), names)
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="x")


def legend(figure: Figure, handles: Sequence[Artist], labels: Sequence[str]) -> None:
    """Add a legend above the panels, in as many columns as fit. The figure grows to make room."""
    entry = 0.3 + 0.06 * max(map(len, labels))  # inches
    columns = max(1, min(len(labels), int(figure.get_figwidth() / entry)))
    figure.set_figheight(figure.get_figheight() + 0.08 + 0.14 * math.ceil(len(labels) / columns))
    figure.legend(handles, labels, loc="outside upper center", ncols=columns)


def colour_legend(figure: Figure, names: Any, colours: dict[str, str]) -> None:
    """Add a legend with a colour patch for each distinct name."""
    names = list(dict.fromkeys(names))
    legend(figure, [Patch(color=colours[name]) for name in names], names)


def numbered_legend(figure: Figure, names: Any, colours: dict[str, str]) -> None:
    """Add a legend that numbers the names from 1, for more of them than colours can tell apart."""
    labels = [f"{place} {name}" for place, name in enumerate(names, 1)]
    legend(figure, [Patch(color=colours[name]) for name in names], labels)


def write_figure(block: blocks.Figure, folder: Path) -> None:
    """Draw a figure of a study's report, and write it into `folder` as PNG and PDF."""
    png = io.BytesIO()
    with style.context(["default", PRINT_STYLE]):
        figure = block.draw()
        # A page-wide figure has so many pixels that a lower resolution is enough.
        dpi = DPI * 0.7 if block.wide else DPI
        figure.savefig(png, format="png", dpi=dpi)
        figure.set_layout_engine("none")  # The PDF reuses the layout of the PNG.
        figure.savefig(folder / f"{block.name}.pdf", metadata={"CreationDate": None})
    # A palette makes the file, and the page that embeds it, a third of the size.
    image = (
        Image.open(png)
        .convert("RGB")
        .quantize(256, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE)
    )
    image.save(folder / f"{block.name}.png", dpi=(dpi, dpi))


def log_axis(axes: Axes, values: Any) -> None:
    """Make the x axis logarithmic, with room for `values` and plain numbers as tick labels."""
    low = values.min() / 1.6
    high = values.max() * 1.6
    axes.set(xscale="log", xlim=(low, high))
    steps = (1,) if high >= 300 * low else (1, 2, 5) if high < 10_000 else (1, 3)
    axes.xaxis.set_major_locator(LogLocator(subs=steps))
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,g}"))
    axes.xaxis.set_minor_formatter(NullFormatter())
