"""A model as a document of equations, tables and sentences.

`build_document` decides what is said. A `Style` says how a language writes expressions and escapes
the user's text. The module `text` then lays out the blocks as text or HTML, and `latex` as LaTeX.
"""

import math
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from symclass.formulas.additive import Link, tidy_sum
from symclass.formulas.algebra import as_additive, collect_like_terms
from symclass.formulas.card import Band, Card, percent
from symclass.formulas.decision import Decision
from symclass.formulas.export import wording
from symclass.formulas.export.infix import (
    Equation,
    Notation,
    parts_to_name,
    write,
    written_call,
)
from symclass.formulas.export.wording import Wording
from symclass.formulas.formula import CELL_READERS, Formula, Node
from symclass.formulas.operators import ARGUMENTS, titled
from symclass.formulas.shapes import guards, proportion, readable_score
from symclass.tables.display import shown, title_of, unit_of_column
from symclass.tables.parsers import Column
from symclass.tables.parsers.text import MISSING, category_key

_MIN_PART = 5  # the nodes in (x - mean) / scale. A shorter part is clearer than a name for it.


class TextTable(NamedTuple):
    """A table of finished text."""

    rows: list[list[str]]  # The first is the header.
    n_text_columns: int = 1  # The columns after these hold numbers.
    section_starts: tuple[int, ...] = ()  # the rows that begin a new section


class Sentence(NamedTuple):
    """A sentence in pieces, between which a line may break."""

    items: list[str]


Block = Equation | TextTable | Sentence


class Style(NamedTuple):
    """How one language writes the contents of a block."""

    wording: Wording
    notation: Notation
    part: str  # the template of a named part, from a prefix and a number
    symbol: Callable[[Column], str]  # a column's name within an expression
    label: Callable[[Any], str]  # a class within an expression
    text: Callable[[str], str]  # It escapes the user's words in a sentence or a table.
    math: Callable[[str], str]  # It sets an expression in a sentence or a table.
    # It lays out a shape, given the two results of `shape_rows` and whether they are categories.
    cases: Callable[[str, list[tuple[str, str]], bool], str]
    meaning: Callable[[str], str]  # It writes an operator's definition.
    score: str
    class_score: str
    logistic: str
    exp: str
    widest_term: float = np.inf  # in nodes. A larger term is split into named parts.
    table_columns: int = 10  # the most columns of numbers side by side

    def notation_of(self, formula: Formula, leaves: Mapping[int, str]) -> Notation:
        """Return the notation with these `leaves`, and with names of parts that no column has."""
        prefix = "t"
        while any(re.fullmatch(prefix + r"_?\d+", name) for name in formula.columns):
            prefix += "t"
        return self.notation._replace(leaves=leaves, part=partial(self.part.format, prefix))


def build_document(
    formula: Formula,
    style: Style,
    columns: Sequence[Column] | None = None,
    decision: Decision | None = None,
    validation: Sequence[Sequence[int]] = (),
    complete: Collection[str] = (),
) -> list[Block]:
    """Return the blocks that describe a model: its scores, its decision rule and its notation.

    Parameters
    ----------
    columns : sequence of Column or None
        The formula's columns, with their labels and units.
    decision : Decision or None
        The decision rule. By default, the most probable class is predicted.
    validation : sequence of (total, rows, events)
        For a points card, the held-out rows at each total.
    complete : collection of str
        The columns whose imputed values are not worth stating, because they had no missing values.
    """
    writer = Writer(formula, style, columns, decision)
    model = writer.model
    if model.link.name == "points":
        return [*writer.card(validation), *writer.column_notes(on_card=True)]
    if model.evolved:
        blocks = [*writer.trees(), *writer.class_rule()]
    elif model.link.name == "ordinal":
        blocks = list(writer.ordinal())
    elif model.link.name == "logistic":
        blocks = [*writer.one_score(), *writer.binary_rule()]
    else:
        blocks = [*writer.term_table(), *writer.class_rule()]
    return [
        *blocks,
        *writer.glossary(),
        *writer.imputation(complete),
        *writer.column_notes(on_card=False),
    ]


class Writer:
    """Writes the sections of one model's document. Each public method gives a section's blocks.

    The arguments are those of `build_document`.
    """

    def __init__(
        self,
        formula: Formula,
        style: Style,
        columns: Sequence[Column] | None = None,
        decision: Decision | None = None,
    ) -> None:
        self.model = as_additive(formula)
        self._style = style
        self._columns = columns or list(map(Column, formula.columns, formula.kinds))
        self._decision = decision or Decision()
        self._is_argmax = self._decision.threshold is None and not self._decision.shares
        self._symbols = list(map(style.symbol, self._columns))
        self._labels = [style.math(style.label(label)) for label in formula.labels]
        self._number = style.wording.number
        self._imputed = wording.footnoted_imputations(formula)
        self._leaves = wording.leaves(formula, self._symbols, style.wording, self._imputed)
        self._in_tables: set[int] = set()  # the columns whose shape covers their unseen categories

    def _write(
        self, nodes: Sequence[Node], roots: Sequence[int], leaves: Mapping[int, str]
    ) -> tuple[list[Equation], list[list[str]]]:
        """Return the equations of any named parts, and the pieces of each root."""
        # A coefficient stays on its term's line, even if two classes happen to share both.
        multiples = {
            position
            for position, (name, arguments, _) in enumerate(nodes)
            if name == "mul" and nodes[arguments[0]].name == "constant"
        }
        widest = self._style.widest_term
        parts = parts_to_name(
            nodes, roots, _MIN_PART, max_size=widest, stacked_sums=True, unnamed=multiples
        )
        return write(nodes, roots, self._style.notation_of(self.model, leaves), parts)

    def one_score(self, with_constant: bool = True) -> list[Equation]:
        """Return the equations of a model with a single score. The score's own is the last."""
        model, style = self.model, self._style
        score = readable_score(model, with_constant)
        leaves = dict(self._leaves)
        for position, shape in score.tables.items():
            name, rows = wording.shape_rows(model, shape, self._symbols, leaves, style.wording)
            leaves[position] = style.cases(name, rows, not shape.pieces)
            j = model.column_of(shape.subject)
            is_in_products = any(j in columns and len(columns) > 1 for columns in model.groups)
            if not is_in_products and "" not in model.frequencies.get(j, ()):
                self._in_tables.add(j)
        parts, (pieces,) = self._write(score.nodes, [score.root], leaves)
        return [*parts, Equation(style.score, pieces)]

    def trees(self) -> Iterator[Block]:
        """Yield the equation of each class's evolved score."""
        formula = collect_like_terms(self.model)
        leaves = wording.leaves(formula, self._symbols, self._style.wording, self._imputed)
        parts, scores = self._write(formula.nodes, formula.roots, leaves)
        yield from parts
        for label, pieces in zip(formula.labels, scores, strict=True):
            yield Equation(self._style.class_score.format(self._style.label(label)), pieces)

    def term_table(self) -> Iterator[Block]:
        """Yield a multiclass model as one table of coefficients, against a reference class."""
        model, style = self.model, self._style
        reference, coefficients = model.against_reference()
        parts, terms = self._write(model.nodes, model.terms, self._leaves)
        yield from parts
        yield Sentence(
            [
                f"A class's score is its log odds against {self._labels[reference]}.",
                "Add up each term times its coefficient:",
            ]
        )
        names = ["constant", *(style.math(" ".join(pieces)) for pieces in terms)]
        classes = [k for k in range(len(model.labels)) if k != reference]
        rows = [["Term", *(self._labels[k] for k in classes)]]
        for name, row in zip(names, coefficients[:, classes].tolist(), strict=True):
            if any(row):
                rows.append([name, *(style.math(self._number(b)) if b else "" for b in row)])
        yield from self._side_by_side(rows)

    def _side_by_side(self, rows: list[list[str]]) -> Iterator[TextTable]:
        """Split a wide table evenly into several, each of which repeats the first column."""
        n_numbers = len(rows[0]) - 1
        width = math.ceil(n_numbers / math.ceil(n_numbers / self._style.table_columns))
        for start in range(1, 1 + n_numbers, width):
            yield TextTable([[row[0], *row[start : start + width]] for row in rows])

    def _probability(self, k: int) -> str:
        return f"P({self._style.label(self.model.labels[k])})"

    def binary_rule(self) -> Iterator[Block]:
        """Yield the rule that turns the log odds of one of two classes into a label."""
        style, positive = self._style, self.model.link.order[-1]
        if self._is_argmax:
            sign = style.wording.sign(">" if positive else ">=")  # A tie goes to the first class.
            yield self._choice(positive, f"{style.score} {sign} 0")
        else:
            yield self._logistic(positive, style.score)
            yield self._threshold()

    def _logistic(self, positive: int, log_odds: str) -> Sentence:
        link = f"{self._probability(positive)} = {self._style.logistic.format(log_odds)}"
        return Sentence([f"{self._style.math(link)}."])

    def _choice(self, positive: int, test: str) -> Sentence:
        yes, no = self._labels[positive], self._labels[1 - positive]
        return Sentence([f"Predict {yes} if {self._style.math(test)}, else {no}."])

    def _threshold(self) -> Sentence:
        decision = self._decision
        positive = decision.positive or 0
        sign = self._style.wording.sign(decision.cut_sign)
        threshold = self._number(float(f"{decision.cut:.6g}"))
        return self._choice(positive, f"{self._probability(positive)} {sign} {threshold}")

    def class_rule(self) -> Iterator[Block]:
        """Yield the rule that turns one score for each class into a label."""
        model, style = self.model, self._style
        if self._is_argmax:
            yield Sentence(["Predict the class with the largest score; ties go to the first."])
            return
        if model.one_vs_rest and len(model.labels) > 2:
            link = style.logistic.format(style.score)
        else:
            link = style.exp.format(style.score + (" / 2" if model.one_vs_rest else ""))
        yield Sentence([f"A class's probability is in proportion to {style.math(link)}."])
        if self._decision.positive is None:
            yield from self._rule_of_priors()
        else:
            yield self._threshold()

    def _rule_of_priors(self) -> Iterator[Block]:
        yield Sentence(
            [
                "So that all classes count equally, divide each probability by its class's prior,",
                "and predict the class with the largest result:",
            ]
        )
        priors = [f"{prior:.4g}" for prior in self._decision.shares]
        yield from self._side_by_side([["Class", *self._labels], ["Prior", *priors]])

    def ordinal(self) -> Iterator[Block]:
        """Yield the score of ordered classes, their intercepts, and the decision rule."""
        # The score's constant is moved into the intercepts, so that a reader has one number less.
        yield from self.one_score(with_constant=False)
        link, constant = self.model.link, readable_score(self.model).constant
        intercepts = [tidy_sum(value, -constant) for value in link.ordinal_intercepts]
        labels = [self._labels[k] for k in link.order]
        numbers = [self._style.math(self._number(value)) for value in intercepts]
        yield _listing(
            "A class's log odds against the one below are the score less",
            map("{} for {} against {}".format, numbers, labels[1:], labels),
        )
        if self._decision.shares:
            yield from self._rule_of_priors()
            return
        *bands, (top, _) = ordinal_bands(link, intercepts)
        rules = [f"{self._labels[k]} up to a score of {end:.10g}" for k, end in bands]
        yield _listing(
            "Predict the most probable class:", [*rules, f"and {self._labels[top]} above that"]
        )

    def card(self, validation: Sequence[Sequence[int]]) -> Iterator[Block]:
        """Yield a points card, the probability at each total, and the decision rule."""
        card, style = Card(self.model), self._style
        rows, starts = [["Column", "Value", "Points"]], []
        for block in card.blocks:
            column = self._columns[block.column]
            starts.append(len(rows))
            for band in block.bands:
                points = style.math(f"{band.points:+d}" if band.points else "0")
                rows.append(["", style.text(band_text(band, column)), points])
            rows[starts[-1]][0] = style.text(title_of(column))
        yield Sentence(["Take one line from each block, and add up the points:"])
        yield TextTable(rows, 2, tuple(starts))

        percentages = (style.text(percent(p)) for p in card.probabilities)
        rows = [
            ["Total", *(style.math(str(total)) for total in card.totals)],
            [style.math(self._probability(card.positive)), *percentages],
        ]
        if validation:
            rows.append(["Rows in validation", *(f"{count:,}" for _, count, _ in validation)])
            rows.append(["Events among them", *(f"{events:,}" for _, _, events in validation)])
        yield Sentence(["Then look up the total:"])
        yield from self._side_by_side(rows)

        yes, no = self._labels[card.positive], self._labels[1 - card.positive]
        least = card.threshold_total(self._decision)
        if least in (None, card.totals[0]):
            rule = f"Predict {no if least is None else yes} whatever the total."
        else:
            rule = f"Predict {yes} from a total of {style.math(str(least))} up, else {no}."
        yield Sentence([rule])
        product = f"{self._number(card.slope)} {style.wording.times} {style.wording.text('total')}"
        yield self._logistic(card.positive, f"({self._number(card.intercept)} + {product})")

    def glossary(self) -> Iterator[Block]:
        """Yield the meaning of any protected operators, Iverson brackets and dates."""
        model, style = self.model, self._style
        names = {node.name for node in model.nodes}
        kinds = {model.kinds[j] for j in model.used_columns()}
        has_brackets = "boolean" in kinds or bool(names.intersection(CELL_READERS) - {"coalesce"})
        for name, operator in titled(names).items():
            if operator.sign:
                has_brackets = True
            else:
                yield Equation(written_call(name, ARGUMENTS, style.notation), [style.meaning(name)])
        if has_brackets:
            yield Sentence(["A condition in [...] is 1 if it is true, and 0 otherwise."])
        if "date" in kinds:
            yield Sentence(["days(...) is the number of days since 1970-01-01."])

    def imputation(self, complete: Collection[str] = ()) -> Iterator[Block]:
        """Yield the footnotes on missing values, unseen categories, and values too close to 0."""
        model, style = self.model, self._style
        names = list(map(style.math, self._symbols))
        replacements = []
        for j, imputed in self._imputed.items():
            item = f"{style.text(wording.value_text(imputed, model.kinds[j]))} for {names[j]}"
            if j in model.codes:
                codes = " or ".join(map(self._number, model.codes[j]))
                replacements.append(f"{item} (missing or {codes})")
            elif model.columns[j] not in complete:
                replacements.append(item)
        if replacements:
            yield _listing("If a value is missing, use", replacements)

        for j in model.frequencies:
            # The empty category stands for a missing value.
            means = [
                f"{proportion(model, j, node.value or [''])!r} for "
                f"{style.math(self._leaves[position])}"
                for position, node in enumerate(model.nodes)
                if node.name in ("in_set", "is_missing") and model.column_of(position) == j
            ]
            if means and j not in self._in_tables:
                yield _listing(f"If {names[j]} is {wording.unknown_cases(model, j)}, use", means)

        bounds = {(model.column_of(position), least) for position, least in guards(model).items()}
        if bounds and self._imputed:  # Otherwise the formula shows its guards itself.
            items = (
                f"at least {style.math(self._number(least))} for {names[j]}"
                for j, least in sorted(bounds)
            )
            yield _listing("Within a logarithm, root or divisor, use", items)

    def column_notes(self, on_card: bool) -> Iterator[Block]:
        """Yield each column's label and unit, and the unusual values that it takes as missing.

        A card shows labels and units in its own lines, so `on_card` leaves them out.
        """
        text = self._style.text
        for j in self.model.used_columns():
            column, name = self._columns[j], self._style.math(self._symbols[j])
            facts = [text(column.label)] if column.label else []
            if column.percent:
                facts.append(text("a fraction: 50% is 0.5"))
            elif unit_of_column(column):
                facts.append(f"in {text(unit_of_column(column))}")
            if facts and not on_card:
                yield Sentence([f"{name} is {', '.join(facts)}."])
            # "None" and a dash could be real answers, so a reader has to be told about those.
            obvious = MISSING - {"none", "-"}
            words = [value for value in column.missing if category_key(value) not in obvious]
            if words:
                listed = " or ".join(f'"{w}"' if isinstance(w, str) else f"{w:.15g}" for w in words)
                yield Sentence([f"{name} counts as missing where it is {text(listed)}."])


def _listing(start: str, items: Iterable[str]) -> Sentence:
    """Return a sentence of `start` followed by a list of `items`."""
    *others, last = items
    first, *rest = [*(f"{item}," for item in others), f"{last}."]
    return Sentence([f"{start} {first}", *rest])


def band_text(band: Band, column: Column) -> str:
    """Return the condition of a card's `band` in words, such as "over 48, up to 67"."""

    def value(number: Any) -> str:
        if column.kind == "date":
            return wording.value_text(number, "date")
        return shown(column, number)

    low, high = band.low, band.high
    if band.test in ("missing", "other"):
        return "missing" if band.test == "missing" else "any other value"
    if band.values:
        return ", ".join(map(value, band.values)) + (" (a code)" if band.test == "code" else "")
    if low and high and low.value == high.value:
        return value(low.value)
    over, under = ("after", "before") if column.kind == "date" else ("over", "under")
    ends = []
    if low:
        ends.append(f"{over if low.goes_left else 'from'} {value(low.value)}")
    if high:
        ends.append(f"{'up to' if high.goes_left else under} {value(high.value)}")
    return ", ".join(ends) or "any value"


def ordinal_bands(link: Link, intercepts: Sequence[float]) -> list[tuple[int, float]]:
    """Return each ordered class that is ever the most probable, with the highest score for it.

    The logit of rank r is the line r * score - sum(intercepts[:r]). The result is the upper
    envelope of those lines, which may skip a class.
    """
    sums = np.r_[0, np.cumsum(intercepts)]
    bands, rank = [], 0
    while rank < len(intercepts):
        # The score at which each higher class's line crosses this one's.
        crossings = (sums[rank + 1 :] - sums[rank]) / np.arange(1, len(sums) - rank)
        bands.append((link.order[rank], float(crossings.min())))
        rank += 1 + int(crossings.argmin())
    return [*bands, (link.order[-1], np.inf)]
