"""The effects table: a formula's terms by column, with odds ratios and a chart of each effect.

effects.py computes the numbers, effects_charts.py draws the charts, and templates/effects.html.j2
has the layout and the captions.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from markupsafe import Markup

from symclass.formulas import Formula
from symclass.formulas.additive import AdditiveModel, Link
from symclass.formulas.algebra import as_additive
from symclass.formulas.export.document import Writer
from symclass.formulas.export.text import TEXT, block_text, one_line, symbol, text_notation
from symclass.formulas.export.wording import footnoted_imputations, shape_rows
from symclass.formulas.shapes import is_piecewise, readable_score
from symclass.reporting.effects import (
    Cells,
    Effects,
    OddsRatioIntervals,
    ValueGrid,
    column_grid,
    sample_rows,
)
from symclass.reporting.effects_charts import EffectChart, Panel, heat_map, with_minus_sign
from symclass.reporting.words import count, listing, template
from symclass.tables.display import shown, title_of
from symclass.tables.parsers import Column

_MAX_COLUMNS, _MAX_INTERACTIONS = 20, 10  # entries in the table
_MAX_LINES = 8  # terms, or odds ratios, in one entry
_MAX_CLASSES = 7  # that each get a column of the table and a panel of every chart
_MAX_TERM_LENGTH = 140  # characters
# Limits for intervals, whose time grows with the rows times the square of the terms.
_MAX_INTERVAL_TERMS, _MAX_INTERVAL_CELLS = 300, 100_000_000


class _Line(NamedTuple):
    """A term with its coefficients, or a comparison with its odds ratios."""

    text: str
    numbers: list[str]  # one for each class that has a column in the table, or else just one
    interval: str = ""


@dataclass
class _Entry:
    """The part of the table for one column, or for the interaction of several."""

    name: str
    importance: float
    terms: list[_Line]
    notes: list[str]
    is_helpful: bool | None = None  # on new rows, if that is known
    ratios: list[_Line] = field(default_factory=list)
    chart: str = ""


class EffectsTable:
    """The effects table of a formula.

    Parameters
    ----------
    formula, columns : Formula, sequence of Column
        The formula, and the columns that it may use.
    values, y, groups, weights : dict, and arrays of shape (rows,)
        The training rows: their columns by name, encoded labels, and any groups and weights.
    positive : int or None
        Which of two classes the log odds are for. By default it is the second.
    refits : sequence of Formula
        The formulas of the cross-validation folds, which are drawn as faint lines.
    helpful : dict
        For each column, whether it clearly improved predictions for new rows.
    searched : bool
        Whether the training rows chose the terms, and not only their coefficients.
    """

    def __init__(
        self,
        formula: Formula,
        columns: Sequence[Column],
        values: Cells,
        y: np.ndarray,
        *,
        positive: int | None = None,
        refits: Sequence[Formula] = (),
        helpful: Mapping[str, bool] = {},
        groups: np.ndarray | None = None,
        weights: np.ndarray | None = None,
        searched: bool = True,
    ) -> None:
        original = model = as_additive(formula)
        ranks = np.arange(2)
        self.is_ordinal = model.link.name == "ordinal"
        if self.is_ordinal:
            ranks = np.array(model.link.loadings, dtype=int)
            model = _as_binary(model)
            additive = map(as_additive, refits)
            refits = [_as_binary(refit) for refit in additive if refit.link.name == "ordinal"]
        if len(model.labels) == 2 and positive is None:
            positive = 1
        by_name = {column.name: column for column in columns}
        self.columns = [by_name[name] for name in model.columns]
        self.formula, self.positive, self.helpful = model, positive, helpful
        self.values, self.groups, self.searched = values, groups, searched
        self.reference = np.bincount(y).argmax()  # the class that multiclass odds are against
        self.has_many_classes = len(model.labels) > _MAX_CLASSES

        used = {fit.columns[j] for fit in (model, *refits) for j in fit.used_columns()}
        sample = sample_rows(values, used or model.columns[:1], weights)
        self.effects = Effects(model, sample, positive)
        self.refits = [Effects(refit, sample, positive) for refit in refits]
        self.intervals = None
        max_terms = min(_MAX_INTERVAL_TERMS, _MAX_INTERVAL_CELLS // len(y), len(y) - 2)
        if (
            model.link.name == "logistic"
            and not model.evolved
            and 0 < len(model.terms) <= max_terms
        ):
            X, probabilities = model.term_values(values), original.predict_proba(values)
            self.intervals = OddsRatioIntervals(X, probabilities, ranks, y, groups, weights)

        symbols = [symbol(column) for column in self.columns]
        self._imputed = footnoted_imputations(model)
        self._notation = text_notation(model, self._imputed, symbols)
        self.constants = self.effects.intercepts
        # Where `describe` writes a column's piecewise terms as cases, so does this table.
        self._cases: dict[int, list[_Line]] = {}
        if model.link.order[-1:] == [positive] and not model.evolved:
            score = readable_score(model)
            self.constants = [score.constant]
            for shape in score.tables.values():
                leaves = dict(self._notation.leaves)
                name, rows = shape_rows(model, shape, symbols, leaves, TEXT.wording)
                self._cases[symbols.index(name)] = [
                    _Line(f"if {case}" if case else "otherwise", [with_minus_sign(amount)])
                    for amount, case in rows
                ]

    def html(self) -> Markup:
        """Return the table with its captions."""
        effects, groups = self.effects, self.formula.groups
        used = sorted({j for key in groups for j in key})
        importance = {j: effects.importance([j], effects.terms_using(j)) for j in used}
        order = sorted(used, key=lambda j: -importance[j])
        joint = {key: effects.importance(key, terms) for key, terms in groups.items() if key[1:]}
        interactions = sorted(joint, key=lambda key: -joint[key])
        page = template("effects.html.j2", count=count, listing=listing, short=_short).render(
            table=self,
            entries=self._column_entries(order, importance),
            omitted=[self.columns[j].name for j in order[_MAX_COLUMNS:]],
            interactions=[
                self._interaction_entry(key, joint[key]) for key in interactions[:_MAX_INTERACTIONS]
            ],
            n_omitted_interactions=len(interactions[_MAX_INTERACTIONS:]),
            unused=[column.name for j, column in enumerate(self.columns) if j not in importance],
            glossary=map(block_text, Writer(self.formula, TEXT).glossary()),
        )
        return Markup(page)

    def _grid(self, j: int, n_points: int) -> ValueGrid:
        column = self.columns[j]
        return column_grid(column, self.values[column.name], n_points, self.groups)

    def _column_entries(self, order: list[int], importance: dict[int, float]) -> list[_Entry]:
        """Return an entry for each of the first columns in `order`."""
        effects = self.effects
        grids = {j: self._grid(j, n_points=120) for j in order[:_MAX_COLUMNS]}
        panels = {j: self._panels(j, grid) for j, grid in grids.items()}
        # All the charts share one scale.
        drawn = np.concatenate([[0], *(panel.effect for row in panels.values() for panel in row)])
        margin = 0.1 * np.ptp(drawn) or 1
        limits = drawn.min() - margin, drawn.max() + margin

        entries = []
        for j, grid in grids.items():
            entry, column = self._entry((j,), importance[j]), self.columns[j]
            entry.is_helpful = self.helpful.get(column.name)
            entry.chart = EffectChart(column, grid, panels[j], limits).svg()
            if not (effects.is_one_vs_rest or self.has_many_classes):
                contrasts = effects.contrasts(j, column, grid)
                entry.ratios = [self._odds_ratios(*item) for item in contrasts[:_MAX_LINES]]
                if len(contrasts) > _MAX_LINES:
                    omitted = count(len(contrasts) - _MAX_LINES, "odds ratio")
                    entry.notes.append(f"Not shown: {omitted} of rarer categories.")
            if grid.has_missing and j in self._imputed:
                entry.notes.append(f"If it is missing, use {shown(column, self._imputed[j])}.")
            partners = [self.columns[i].name for i in order if i != j and effects.terms_using(i, j)]
            if partners:
                also = "Also" if entry.terms else "Only"
                entry.notes.append(f"{also} used together with {listing(partners, 4)}; see below.")
            entries.append(entry)
        return entries

    def _panels(self, j: int, grid: ValueGrid) -> list[Panel]:
        """Return a panel for each output, or for the classes that column j affects most."""
        curve = self.effects.curve(j, grid)
        refits = [refit.curve(j, grid) for refit in self.refits]
        outputs = np.arange(curve.shape[1])
        if self.has_many_classes:
            outputs = np.argsort(-grid.weights @ np.abs(curve), kind="stable")[: _MAX_CLASSES - 1]
        return [
            Panel(str(self.formula.labels[k]), curve[:, k], [refit[:, k] for refit in refits])
            for k in outputs
        ]

    def _interaction_entry(self, key: tuple[int, ...], importance: float) -> _Entry:
        entry = self._entry(key, importance)
        if len(key) == 2:
            columns = [self.columns[j] for j in key]
            grids = [self._grid(j, n_points=16) for j in key]
            surfaces = self.effects.surface(key, *grids)
            k = np.abs(surfaces).mean(axis=(0, 1)).argmax()
            entry.chart = heat_map(columns, grids, surfaces[:, :, k])
            if self.positive is None:
                label = self.formula.labels[k]
                entry.notes.append(f"The chart is for {label}, the class that is most affected.")
        return entry

    def _entry(self, key: tuple[int, ...], importance: float) -> _Entry:
        """Return an entry with the terms that use exactly the columns in `key`, largest first."""
        formula, effects = self.formula, self.effects
        terms = formula.groups.get(key, [])
        sizes = formula.term_values(effects.sample, terms).std(axis=0)
        sizes *= np.abs(effects.coefficients[terms]).mean(axis=1)
        terms = [terms[i] for i in np.argsort(-sizes, kind="stable")]
        cases = self._cases.get(key[0], []) if len(key) == 1 else []
        if cases:
            terms = [term for term in terms if not is_piecewise(formula, formula.terms[term])]
        n_omitted = len(terms[_MAX_LINES:])
        return _Entry(
            name=listing((title_of(self.columns[j]) for j in key), 4),
            importance=importance,
            terms=cases + [self._term(term) for term in terms[:_MAX_LINES]],
            notes=[f"Not shown: {count(n_omitted, 'smaller term')}."] if n_omitted else [],
        )

    def _term(self, term: int) -> _Line:
        text = one_line(self.formula, self.formula.terms[term], self._notation)
        if len(text) > _MAX_TERM_LENGTH:
            text = text[:_MAX_TERM_LENGTH] + " …"
        row = self.effects.printed[term]
        if not self.has_many_classes:
            return _Line(text, [_short(value) if value else "" for value in row])
        largest = np.argsort(-np.abs(row), kind="stable")[: np.count_nonzero(row)]
        by_class = [f"{self.formula.labels[k]}: {_short(row[k], 3)}" for k in largest]
        return _Line(text, [listing(by_class, 4)])

    def _odds_ratios(self, text: str, change: np.ndarray) -> _Line:
        logs = change @ self.effects.printed
        if self.positive is None:
            ratios = [_ratio(log - logs[self.reference]) for log in logs]
            ratios[self.reference] = ""
            return _Line(text, ratios)
        (log,) = logs
        margin = self.intervals.margin(change) if self.intervals else None
        interval = "" if margin is None else f"{_ratio(log - margin)} to {_ratio(log + margin)}"
        return _Line(text, [_ratio(log)], interval)


def _as_binary(model: AdditiveModel) -> AdditiveModel:
    """Return an ordinal model's shared score as the log odds of a class against the one below.

    The score has no constant, which is how `describe` prints it.
    """
    two_classes = replace(model, labels=("the class below", "a class"))
    intercepts = model.intercepts - readable_score(model).constant
    return two_classes.with_coefficients(model.coefficients, intercepts, Link.logistic())


def _short(value: float, digits: int = 6) -> str:
    """Return a number to a few digits, with an exponent only if it is very large or small."""
    rounded = float(f"{value:.{digits}g}")
    return with_minus_sign(f"{rounded:z,.{max(digits, 6)}g}")


def _ratio(log_ratio: float) -> str:
    if abs(log_ratio) > np.log(1000):
        return "> 1,000" if log_ratio > 0 else "< 0.001"
    ratio = np.exp(log_ratio)
    decimals = 3 if ratio < 0.1 else 2 if ratio < 10 else 0
    return f"{ratio:.{decimals}f}"
