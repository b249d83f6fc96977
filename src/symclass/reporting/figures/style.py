"""What all figures share: one colour per classifier, one look, and files that repeat exactly."""

import io
import math
from collections.abc import Sequence
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
import seaborn as sns
from matplotlib import rcParams, style
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter
from PIL import Image

from symclass.analysis.paper import SYMBOLIC_TOTAL
from symclass.analysis.results import Results
from symclass.registry import REGISTRY
from symclass.reporting import blocks

COLUMN, PAGE = 3.4, 7.0  # inches
SMALL = 6  # Points: the least size of any text.
DPI = 320
INK, GREY = "#1f2328", "#8c959f"
COLOURS = {name: entry.colour for name, entry in REGISTRY.items() if entry.colour}
# For classifiers whose entries have no colour.
SPARE_COLOURS = ("#000000", "#999933", "#AA4499", "#DDCC77", "#6699CC", "#661100", "#88CCAA")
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
    own = {name: entry.colour for name, entry in results.entries.items() if entry.colour}
    spare = dict(zip(sorted(results.entries.keys() - own), cycle(SPARE_COLOURS)))
    return {**own, **spare, SYMBOLIC_TOTAL: GREY}


def canvas(
    height: float, rows: int = 1, columns: int = 1, width: float | None = None, **options: Any
) -> tuple[Figure, np.ndarray]:
    """A figure, by default of the style's width, and its (rows, columns) axes."""
    figure = Figure(figsize=(width or rcParams["figure.figsize"][0], height), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False, **options)


def ink_on(colour: str) -> str:
    """The colour of text that stands on `colour`."""
    return "white" if np.dot(to_rgb(colour), [0.3, 0.59, 0.11]) < 0.52 else INK


def label_rows(axes: Axes, names: list[str]) -> None:
    """Name the rows of a horizontal chart, the first at the top."""
    axes.set_yticks(range(len(names)), names)
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="x")


def legend(figure: Figure, handles: Sequence[Artist], labels: Sequence[str]) -> None:
    """A legend above the panels, in as many columns as fit. The figure grows to make room."""
    entry = 0.3 + 0.06 * max(map(len, labels))  # inches
    columns = max(1, min(len(labels), int(figure.get_figwidth() / entry)))
    figure.set_figheight(figure.get_figheight() + 0.08 + 0.14 * math.ceil(len(labels) / columns))
    figure.legend(handles, labels, loc="outside upper center", ncols=columns)


def colour_legend(figure: Figure, names: list[str], colours: dict[str, str]) -> None:
    legend(figure, [Patch(color=colours[name]) for name in names], names)


def write_figure(block: blocks.Figure, folder: Path) -> None:
    with style.context(["default", PRINT_STYLE]):
        figure, png = block.draw(), io.BytesIO()
        figure.savefig(png, format="png", dpi=DPI)
        figure.set_layout_engine("none")  # Laid out once is enough.
        figure.savefig(folder / f"{block.name}.pdf", metadata={"CreationDate": None})
    # A palette makes the file, and the page that embeds it, a third of the size.
    image = (
        Image.open(png)
        .convert("RGB")
        .quantize(256, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE)
    )
    image.save(folder / f"{block.name}.png", dpi=(DPI, DPI))


def log_axis(axes: Axes, values: Any) -> None:
    low, high = values.min() / 1.6, values.max() * 1.6
    axes.set(xscale="log", xlim=(low, high))
    steps = (1,) if high >= 300 * low else (1, 2, 5) if high < 10_000 else (1, 3)
    axes.xaxis.set_major_locator(LogLocator(subs=steps))
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,g}"))
    axes.xaxis.set_minor_formatter(NullFormatter())
