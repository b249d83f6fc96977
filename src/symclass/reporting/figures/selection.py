"""The figures on the page of `symclass select`, as data URLs."""

import base64
import io
import math
import warnings

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from symclass.registry import REGISTRY
from symclass.reporting.figures.style import GREY, INK, STYLE, canvas
from symclass.reporting.words import capital
from symclass.search.metrics import shares_of
from symclass.selection.options import METRICS
from symclass.selection.result.decisions import net_benefit
from symclass.selection.result.findings import Findings
from symclass.selection.result.scores import Design, share_estimate

MOST_PANELS = 12
_BINS, _ROWS_A_BIN = 10, 25


def colour(classifier: str) -> str:
    return REGISTRY[classifier].colour or INK


def history_image(found: Findings) -> str:
    """Every trial's score."""
    trials = [trial for trial in found.trials if trial.score is not None]
    numbers = np.array([trial.trial + 1 for trial in trials])
    scores = np.array([trial.score for trial in trials], dtype=float)
    names = np.array([trial.classifier for trial in trials])
    # A few wild probabilities give a score so far below 0 that it would flatten all others.
    floor = min(scores.max(initial=0) - 0.2, -0.1)
    with mpl.style.context(["default", STYLE]):
        figure, ((axes,),) = canvas(3.2)
        if baseline := found.baseline:
            level = baseline.trial.score
            axes.axhline(level, color=GREY, linewidth=1, linestyle="--", label="the baseline")
        for name in filter(set(names).__contains__, found.classifiers):
            shown, low = (names == name) & (scores >= floor), (names == name) & (scores < floor)
            axes.scatter(numbers[shown], scores[shown], 30, colour(name), label=name, zorder=3)
            axes.scatter(numbers[low], [floor] * low.sum(), 30, colour(name), marker="v")
        label = METRICS[found.problem.options.metric]
        axes.set(xlabel="Trial", ylabel=capital(label))
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
        axes.grid(axis="y")
        figure.legend(loc="outside right upper")
        return _data_url(figure)


def calibration_image(found: Findings) -> str:
    """Predicted against observed risk on the scored rows, for the positive or commonest classes."""
    rows, design = found.winner.held_out, found.design
    ink, positive = colour(found.model.classifier), found.problem.positive
    with mpl.style.context(["default", STYLE]):
        if positive is not None:
            figure, ((left, right),) = canvas(3.6, columns=2)
            risks, event = rows.risks[:, positive], rows.truth == positive
            _reliability(left, risks, event, design, ink)
            left.set(xlabel="Predicted probability", ylabel="Observed share")
            left.set_title(f"Class {_short(found.table.classes[positive])}")
            _spread(right, found, risks, event, ink)
            return _data_url(figure)
        counts = np.bincount(rows.truth)
        common = np.argsort(-counts, kind="stable")[: min(np.count_nonzero(counts), MOST_PANELS)]
        width = 3 if len(common) in (3, 5, 6, 9) else 4
        height = math.ceil(len(common) / width)
        figure, grid = canvas(0.3 + 7.6 / width * height, height, width)
        for axes, k in zip(grid.flat, np.sort(common), strict=False):
            _reliability(axes, rows.risks[:, k], rows.truth == k, design, ink)
            axes.set_title(_short(found.table.classes[k]))
        for axes in grid.flat[len(common) :]:
            axes.set_axis_off()
        figure.supxlabel("Predicted probability", fontsize="medium")
        figure.supylabel("Observed share", fontsize="medium")
        return _data_url(figure)


def decision_curve_image(found: Findings) -> str:
    """The net benefit of flagging by each model, and of flagging everyone, over the thresholds."""
    positive, cut = found.problem.positive, found.model.decision.cut
    event, shares = found.truth == positive, found.winner.held_out.shares
    share, risks = float(shares @ event), found.winner.held_out.risks[:, positive]
    last = min(max(1.5 * cut, 3 * share, np.quantile(risks, 0.9)), max(0.95, cut))
    cuts = np.linspace(0, last, 60)
    with mpl.style.context(["default", STYLE]):
        figure, ((axes,),) = canvas(3.2)
        models = {each.trial.classifier: each for each in (found.winner, found.formula) if each}
        for name, model in models.items():
            benefit = net_benefit(model.held_out.risks[:, positive], event, shares, cuts)
            axes.plot(cuts, benefit, color=colour(name), label=name, zorder=3)
        everyone = net_benefit(np.ones(len(event)), event, shares, cuts)
        axes.plot(cuts, everyone, color=GREY, linewidth=1, linestyle="--", label="flag everyone")
        axes.axhline(0, color=GREY, linewidth=1, label="flag no one")
        axes.axvline(cut, color=INK, linewidth=1, linestyle=":", label="the threshold")
        axes.set(
            xlabel="Threshold",
            ylabel="Net benefit",
            xlim=(0, last),
            ylim=(-0.15 * share, 1.05 * share),
        )
        figure.legend(loc="outside right upper")
        return _data_url(figure)


def _reliability(
    axes: Axes, risks: np.ndarray, event: np.ndarray, design: Design, ink: str
) -> None:
    # Half the edges share out the rows and half the expected events, or a rare class would have
    # all its cases in one bin.
    n_bins = int(np.clip(len(risks) // _ROWS_A_BIN, 3, _BINS))
    ordered = np.sort(risks)
    progress = np.cumsum(1 / len(risks) + ordered / max(ordered.sum(), 1e-12)) / 2
    edges = ordered[np.searchsorted(progress, np.arange(1, n_bins) / n_bins)]
    bins = np.searchsorted(edges, risks)
    members = [bins == number for number in np.unique(bins)]
    shares = shares_of(design.weights, len(risks))
    predicted = [np.average(risks[own], weights=shares[own]) for own in members]
    value, low, high = np.transpose([share_estimate(event[own], design.of(own)) for own in members])
    top = min(1.0, 1.1 * max(*predicted, *high))
    axes.plot([0, top], [0, top], color=GREY, linewidth=1, linestyle="--")
    axes.errorbar(predicted, value, [value - low, high - value], fmt="o", color=ink, ms=4, lw=1)
    axes.set(xlim=(-0.03 * top, 1.03 * top), ylim=(-0.03 * top, 1.03 * top))


def _spread(axes: Axes, found: Findings, risks: np.ndarray, event: np.ndarray, ink: str) -> None:
    decision = found.problem.decision(found.problem.outer.train)
    assert decision.positive is not None
    labels = [_short(found.table.classes[k]) for k in (decision.positive, 1 - decision.positive)]
    edges = np.linspace(0, min(1.0, 1.05 * max(risks.max(), decision.cut)), 26)
    rows = found.winner.held_out.shares * len(risks)
    events, others = (np.histogram(risks, edges, weights=rows * own)[0] for own in (event, ~event))
    lower = axes.bar(edges[:-1], events, edges[1], align="edge", color=ink)
    upper = axes.bar(edges[:-1], others, edges[1], events, align="edge", color="#c4ccd4")
    line = axes.axvline(decision.cut, color=INK, linewidth=1)
    axes.legend([lower, upper, line], [*labels, "the threshold"])
    axes.set(xlabel="Predicted probability", ylabel="Rows", title="How the rows are spread")
    axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))


def _short(label: object) -> str:
    text = " ".join(str(label).split())
    return text if len(text) <= 24 else text[:23] + "…"


def _data_url(figure: Figure) -> str:
    png = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # The page's text has the label in full.
        figure.savefig(png, format="png", dpi=150)
    return "data:image/png;base64," + base64.b64encode(png.getvalue()).decode()
