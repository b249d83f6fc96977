"""What every report on a user's model shows: scores, calibration and the decision threshold.

The text and captions are in templates/model.html.j2. The report of `evaluate` and `update` is
complete with that and templates/evaluation.html.j2. selection_report.py adds what `select` needs.
"""

import base64
import io
import math
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from symclass.errors import option
from symclass.formulas.export.text import html_source
from symclass.model.model import Model
from symclass.model.predictions import spreadsheet_text
from symclass.model.store import PAGE_FILE
from symclass.reporting.style import GREY, INK, STYLE, canvas
from symclass.reporting.words import count, estimate, listing, number, template
from symclass.validation import wording
from symclass.validation.calibration import calibration_curve
from symclass.validation.evaluate import Evaluation
from symclass.validation.intervals import Estimate, proportion_estimate
from symclass.validation.scores import Validation, net_benefit

COLOURS = ("#0072B2", "#882255")  # of the first model, and of one that it is compared with
WIDTH = 4.3  # inches. Two figures of this width fit side by side, and one fits on a phone.
_SVG_STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "symclass",  # A fixed salt makes the files reproducible.
    "font.family": ["DejaVu Sans", "sans-serif"],
}
_REFERENCE_LINE: dict[str, Any] = {"color": GREY, "linewidth": 1, "linestyle": "--"}
_MAX_PANELS = 12  # classes in a calibration plot
_MAX_BINS, _MIN_ROWS_PER_BIN = 10, 25
_MAX_CALIBRATION_ROWS = 50_000
# Users' scripts read scores.tsv, so it keeps these shorter headings.
_TSV_HEADINGS = {"On the new rows": "Here", "Before the update": "Before it"}

Models = dict[str, Validation]  # by the name to show, with the main model first


def report_files(
    template_name: str,
    subject: Any,
    model: Model,
    models: Models,
    other_scores: dict[str, dict[str, Estimate]],
    figures: dict[str, Callable[[], Figure]],
    tables: dict[str, pd.DataFrame | None],
    **context: Any,
) -> dict[str, str]:
    """Return the text of a report's HTML page, SVG figures and TSV tables, by file name.

    Parameters
    ----------
    template_name : str
        A template that extends model.html.j2.
    subject, model : Result or Evaluation, Model
        What the report is about, and the model whose formula and decision rule it shows.
    models : dict
        At most two validations, which are scored and drawn.
    other_scores : dict
        Further columns for the table of scores, by heading.
    figures, tables : dict
        The template's additional figures and tables, by name.
    context : keywords
        The template's additional variables.
    """
    scores = {name: wording.shown_scores(validation) for name, validation in models.items()}
    scores |= other_scores
    validation = subject.validation
    if validation:
        tables = tables | {
            "scores": pd.DataFrame(scores).rename(columns=_TSV_HEADINGS).reset_index(names="score"),
            "thresholds": validation.thresholds,
            "subgroups": validation.subgroups,
            "periods": validation.periods,
        }
        figures = figures | {"calibration": partial(_calibration_figure, validation)}
        if validation.positive is not None:
            figures["roc"] = partial(_roc_figure, models)
            figures["decision_curve"] = partial(_decision_curve_figure, models)
    images = {name: svg(draw) for name, draw in figures.items()}

    filters: dict[str, Any] = {"count": count, "listing": listing, "number": number}
    page = template(template_name, interval=_with_interval, option=_option_text, **filters).render(
        subject=subject,
        model=model,
        models=models,
        validation=validation,
        table=subject.table,
        scores=scores,
        tables=tables,
        images={name: _data_url(image) for name, image in images.items()},
        formula=_formula_html(model),
        wording=wording,
        max_panels=_MAX_PANELS,
        **context,
    )
    return {
        **{f"report/{name}.svg": image for name, image in images.items()},
        **{f"report/{name}.tsv": _tsv(rows) for name, rows in tables.items() if rows is not None},
        PAGE_FILE: page,
    }


def evaluation_report(evaluation: Evaluation, model: Model) -> dict[str, str]:
    """Return the files of the report of `evaluate`, or of `update` and its updated `model`."""
    names = "On the new rows", "The other model"
    if evaluation.refit:
        names = "After the update", "Before the update"
    pairs = zip(names, (evaluation.validation, evaluation.other), strict=True)
    development = evaluation.development_scores
    return report_files(
        "evaluation.html.j2",
        evaluation,
        model,
        models={name: validation for name, validation in pairs if validation},
        other_scores={"In development": development} if development else {},
        figures={},
        tables={
            "drift": evaluation.drift,
            "totals": None if evaluation.refit else evaluation.totals,
            "changes": evaluation.changes,
        },
        methods=evaluation.methods_paragraph(),
    )


def svg(draw: Callable[[], Figure]) -> str:
    """Call `draw` under the reports' style, and return its figure as SVG."""
    file = io.StringIO()
    with mpl.style.context(["default", STYLE, _SVG_STYLE]), warnings.catch_warnings():
        # A glyph that matplotlib's font lacks is drawn by the reader's browser.
        warnings.filterwarnings("ignore", "Glyph")
        draw().savefig(file, format="svg", metadata={"Date": None, "Creator": None})
    return file.getvalue()


def _data_url(image: str) -> str:
    return "data:image/svg+xml;base64," + base64.b64encode(image.encode()).decode()


def _tsv(table: pd.DataFrame) -> str:
    """Return a table as TSV. A column of estimates becomes three: value, low and high."""
    columns: dict[Any, Any] = {}
    for name, cells in table.items():
        if any(isinstance(cell, Estimate) for cell in cells):
            triples = [cell if isinstance(cell, Estimate) else (np.nan,) * 3 for cell in cells]
            columns[name], columns[f"{name} low"], columns[f"{name} high"] = np.transpose(triples)
        else:
            texts = (", ".join(cell) if isinstance(cell, list) else cell for cell in cells)
            columns[name] = [spreadsheet_text(x) if isinstance(x, str) else x for x in texts]
    return pd.DataFrame(columns).to_csv(sep="\t", index=False, float_format="%.6g")


def _with_interval(score: Estimate | None, spec: str = ".3f") -> str:
    if score is None:
        return ""
    if not score.has_interval:
        return f"{number(score.value, spec)} (no interval)"
    return estimate(*score, spec)


def _option_text(name: str) -> str:
    """Return an option as a flag or as a keyword, according to how symclass was called."""
    return option(name).strip("`")


def _formula_html(model: Model) -> Markup:
    """Return the formula. It omits the imputed values of columns that were complete in training."""
    if model.formula is None:
        return Markup()
    complete = {name for name, profile in model.schema.profiles.items() if profile.missing == 0}
    return Markup(
        html_source(model.formula, model.columns, model.decision, model.validation, complete)
    )


def _roc_figure(models: Models) -> Figure:
    figure, ((axes,),) = canvas(WIDTH - 0.3, width=WIDTH)
    axes.plot([0, 1], [0, 1], **_REFERENCE_LINE)
    for (name, validation), colour in zip(models.items(), COLOURS, strict=False):
        x, y = validation.roc_curve
        kept = np.unique(np.linspace(0, len(y) - 1, 500).astype(int))  # to keep the file small
        axes.plot(x[kept], y[kept], color=colour, label=name)
    axes.set(xlabel="1 \N{MINUS SIGN} specificity", ylabel="Sensitivity", title="ROC curve")
    axes.legend(loc="lower right")
    return figure


def _calibration_figure(validation: Validation) -> Figure:
    """Draw observed against predicted rates, for the positive class or the commonest classes."""
    classes = validation.table.classes
    if validation.positive is not None:
        figure, ((axes,),) = canvas(WIDTH - 0.3, width=WIDTH)
        _draw_calibration(axes, validation, validation.positive)
        xlabel = f"Predicted probability of {_short_label(classes[validation.positive])}"
        axes.set(xlabel=xlabel, ylabel="Observed rate", title="Calibration")
        return figure
    commonest = pd.Series(validation.rows.y_true).value_counts().index[:_MAX_PANELS]
    n_columns = 2 if len(commonest) in (2, 4) else 3
    n_rows = math.ceil(len(commonest) / n_columns)
    figure, grid = canvas(0.3 + 2.2 * n_rows, n_rows, n_columns, width=2.4 * n_columns)
    for axes, k in zip(grid.flat, sorted(commonest), strict=False):
        _draw_calibration(axes, validation, k)
        axes.set_title(_short_label(classes[k]))
    for axes in grid.flat[len(commonest) :]:
        axes.set_axis_off()
    figure.supxlabel("Predicted probability", fontsize="medium")
    figure.supylabel("Observed rate", fontsize="medium")
    return figure


def _draw_calibration(axes: Axes, validation: Validation, k: int) -> None:
    """Draw the binned event rates of class `k`, and a smooth calibration curve."""
    sample = slice(None, None, 1 + len(validation.positions) // _MAX_CALIBRATION_ROWS)
    rows, design = validation.rows.subset(sample), validation.design.subset(sample)
    predicted, is_event = rows.probabilities[:, k], rows.y_true == k
    # Bins are spaced half by rows and half by expected events. Bins of equally many rows would put
    # all the events of a rare class in the last one.
    n_bins = np.clip(len(predicted) // _MIN_ROWS_PER_BIN, 3, _MAX_BINS)
    ordered = np.sort(predicted)
    progress = np.cumsum(1 / len(ordered) + ordered / max(ordered.sum(), 1e-12)) / 2
    edges = ordered[progress.searchsorted(np.arange(1, n_bins) / n_bins)]
    bin_of_row = edges.searchsorted(predicted)
    points = []
    for in_bin in bin_of_row == np.unique(bin_of_row)[:, None]:
        mean = np.average(predicted[in_bin], weights=rows.normalised_weights[in_bin])
        points.append((mean, *proportion_estimate(is_event[in_bin], design.subset(in_bin))))
    means, rates, low, high = np.transpose(points)

    top = min(1.0, 1.1 * np.max(points))
    axes.plot([0, top], [0, top], **_REFERENCE_LINE)
    curve = calibration_curve(is_event, predicted, design)
    if curve is not None:
        x, y, *band = curve
        axes.fill_between(x, *band, color=COLOURS[0], alpha=0.18, linewidth=0)
        axes.plot(x, y, color=COLOURS[0])
    axes.errorbar(means, rates, [rates - low, high - rates], fmt="o", color=INK, ms=3, lw=0.7)
    limits = -0.03 * top, 1.03 * top
    axes.set(xlim=limits, ylim=limits)


def _decision_curve_figure(models: Models) -> Figure:
    """Draw the net benefit of each model, and of flagging everyone, against the threshold."""
    main = next(iter(models.values()))
    chosen, weights = main.decision.cut, main.rows.normalised_weights
    rate = weights @ main.is_event
    # The axis covers the chosen threshold, the event rate and most predicted probabilities.
    end = max(1.5 * chosen, 3 * rate, np.quantile(main.event_probabilities, 0.9))
    end = min(end, max(0.95, chosen))
    thresholds = np.linspace(0, end, 60)
    figure, ((axes,),) = canvas(WIDTH - 0.7, width=WIDTH + 1)
    for (name, validation), colour in zip(models.items(), COLOURS, strict=False):
        benefit = net_benefit(validation.event_probabilities, main.is_event, weights, thresholds)
        axes.plot(thresholds, benefit, color=colour, label=name, zorder=3)
    everyone = (rate - thresholds) / (1 - thresholds)
    axes.plot(thresholds, everyone, label="Flag everyone", **_REFERENCE_LINE)
    axes.axhline(0, color=GREY, linewidth=1, label="Flag no one")
    axes.axvline(chosen, color=INK, linewidth=1, linestyle=":", label="Threshold in use")
    axes.set(
        title="Decision curve",
        xlabel="Threshold",
        ylabel="Net benefit",
        xlim=(0, end),
        ylim=(-0.15 * rate, 1.05 * rate),
    )
    figure.legend(loc="outside lower center", ncols=3)
    return figure


def _short_label(label: object) -> str:
    text = "".join(filter(str.isprintable, " ".join(str(label).split())))
    return text if len(text) <= 24 else text[:23] + "…"
