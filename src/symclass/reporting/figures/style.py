"""What all figures share: one colour per classifier, one look, and files that repeat exactly."""

import io
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
import seaborn as sns
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from PIL import Image

from symclass.analysis.paper import SYMBOLIC_TOTAL
from symclass.analysis.results import Results
from symclass.reporting import blocks

WIDTH = 9.0
INK, GREY = "#1f2328", "#8c959f"
# Okabe and Ito's colour-blind-safe set: warm for symbolic classifiers, cool for the others.
# FormulaClf and users' classifiers take theirs from Paul Tol's muted set.
COLOURS = {
    "GPLearnClf": "#E69F00",
    "CartesianClf": "#CC79A7",
    "ClaSyCo": "#D55E00",
    "FormulaClf": "#882255",
    "XGBoost": "#0072B2",
    "LightGBM": "#56B4E9",
    "DNN": "#009E73",
    SYMBOLIC_TOTAL: GREY,
}
SPARE_COLOURS = ("#332288", "#999933", "#000000", "#DDCC77", "#117733", "#AA4499", "#44AA99")
STYLE = {
    **sns.axes_style("ticks"),
    "font.family": "DejaVu Sans",  # Ships with matplotlib, so every machine draws the same.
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
    "figure.constrained_layout.hspace": 0.06,
    "figure.constrained_layout.wspace": 0.04,
    "pdf.fonttype": 42,
}


def palette(results: Results) -> dict[str, str]:
    names = {name for e in results.experiments for name in results.classifiers(e)}
    return COLOURS | dict(zip(sorted(names - set(COLOURS)), cycle(SPARE_COLOURS)))


def canvas(
    height: float, rows: int = 1, columns: int = 1, **options: Any
) -> tuple[Figure, np.ndarray]:
    """A page-wide figure and its (rows, columns) axes."""
    figure = Figure(figsize=(WIDTH, height), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False, **options)


def label_rows(axes: Axes, names: list[str]) -> None:
    """Name the rows of a horizontal chart, the first at the top."""
    axes.set_yticks(range(len(names)), names)
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="x")


def colour_legend(figure: Figure, names: list[str], colours: dict[str, str]) -> None:
    handles = [Patch(color=colours[name]) for name in names]
    figure.legend(
        handles,
        names,
        loc="outside upper center",
        ncols=min(len(names), 7),
        columnspacing=1.2,
        handlelength=1.2,
    )


def write_figure(block: blocks.Figure, folder: Path) -> None:
    with style.context(["default", STYLE]):
        figure, png = block.draw(), io.BytesIO()
        figure.savefig(png, format="png", dpi=180)
        figure.set_layout_engine("none")  # Laid out once is enough.
        figure.savefig(folder / f"{block.name}.pdf", metadata={"CreationDate": None})
    # A palette makes the file, and the page that embeds it, a third of the size.
    image = (
        Image.open(png)
        .convert("RGB")
        .quantize(256, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE)
    )
    image.save(folder / f"{block.name}.png", dpi=(180, 180))
