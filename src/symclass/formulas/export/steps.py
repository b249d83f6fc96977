"""A model as a sequence of named calculations over typed columns.

This is what a SQL query and a spreadsheet have in common: each step is a column that can use the
steps before it. `Program` writes the steps up to the scores, and a subclass supplies the syntax.

A cell that is not of its column's type gives no value (NULL or #N/A). Every step passes that on, so
a wrong cell can never become a prediction.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from symclass.formulas.additive import AdditiveModel
from symclass.formulas.card import Band, Block, Card
from symclass.formulas.export.infix import (
    Notation,
    linear_sum,
    parts_to_name,
    write,
    written_call,
)
from symclass.formulas.export.wording import piece_amount
from symclass.formulas.formula import CELL_READERS, Node, reachable
from symclass.formulas.shapes import (
    Piece,
    ShapeFunction,
    proportion,
    readable_score,
    unknown_effect,
)
from symclass.tables.display import unit_of_column
from symclass.tables.parsers import Column
from symclass.tables.parsers.text import category_key, tidy

When = tuple[str, str]  # a condition, and the result if it is the first that holds
Level = tuple[Sequence[str], str]  # categories, and the result for a cell that holds one of them
Special = tuple[Sequence[float], str]  # numbers, and the result for a cell that holds one of them

_MAX_DEPTH = 6  # Before version 3.46, SQLite's parser takes only about 15 nested calls.
_MAX_NODES = 170  # in one step, as a spreadsheet's formula is limited to 8,192 characters


class Calculation(NamedTuple):
    """One step, which becomes a column of the query or of the sheet."""

    name: str
    stage: str  # the kind of step, such as "inputs" or "scores"
    expression: str


class Program(ABC):
    """Writes the steps that compute the scores of `model` from its typed `columns`.

    A subclass is one language. It implements the abstract methods, calls `scores`, and goes on from
    there to probabilities and a label. Expressions are strings in that language.
    """

    notation: Notation

    def __init__(self, model: AdditiveModel, columns: Sequence[Column]) -> None:
        self.model = model
        self.columns = columns
        self.steps: list[Calculation] = []
        self.card = Card(model) if model.link.name == "points" else None
        self.categories: dict[int, str] = {}  # by column: the step that holds its cleaned text
        # The scores of a one-vs-rest model. They still differ where their sigmoids both round to 1.
        self.saturating_scores: list[str] = []
        self._points: str | None = None
        self._inputs: dict[tuple[str, int, float], str] = {}  # by the arguments of `_input`

    @abstractmethod
    def add(self, name: str, stage: str, expression: str) -> str:
        """Add a step, and return the expression by which later steps refer to it."""

    @abstractmethod
    def add_sum(self, name: str, stage: str, pieces: list[str]) -> str:
        """Like `add`, for a sum whose terms come with their signs. It may be very long."""

    @abstractmethod
    def number(self, value: float) -> str:
        """Return a numeric literal."""

    @abstractmethod
    def cases(self, whens: Sequence[When], otherwise: str | None = None) -> str:
        """Return the result of the first condition that holds, or `otherwise`, or no value."""

    @abstractmethod
    def is_in(self, j: int, members: Sequence[str]) -> str:
        """Return the condition that column j is one of `members`, in which "" means missing."""

    @abstractmethod
    def is_valid(self, step: str) -> str:
        """Return the condition that a step has a value."""

    @abstractmethod
    def read_category(self, column: Column) -> str:
        """Return a cell's trimmed text, in lower case unless the column is case-sensitive."""

    @abstractmethod
    def read(
        self, column: Column, if_missing: str | None, specials: list[Special], result: str | None
    ) -> str:
        """Return an expression that reads a cell as a number, a date or a boolean.

        A missing cell gives `if_missing`, or no value if that is None. A number in `specials` gives
        its result from there. Any other valid cell gives `result`, or its own value if that is
        None.
        """

    def indicator(self, expression: str) -> str:
        """Return an expression of 0 or 1 in a type that is safe for arithmetic."""
        return expression

    def switch(self, j: int, levels: list[Level], otherwise: str) -> str:
        """Return the result of the level that column j is in, or else `otherwise`."""
        return self.cases([(self.is_in(j, names), result) for names, result in levels], otherwise)

    def scores(self) -> list[str]:
        """Add all steps up to the scores, and return each class's input to the softmax."""
        model, link = self.model, self.model.link
        for j in model.used_columns():
            column = self.columns[j]
            if column.kind == "category":
                self.categories[j] = self.add(column.name, "inputs", self.read_category(column))
        if self.card:
            blocks = [f"+ {self.block(block)}" for block in self.card.blocks]
            score = self._points = self.add_sum("points", "scores", blocks or ["0"])
        elif model.evolved:
            return self._tree_scores()
        elif link.loadings:
            readable = readable_score(model)
            shapes = {position: self._shape(shape) for position, shape in readable.tables.items()}
            (pieces,) = self.write(readable.nodes, [readable.root], shapes)
            score = self.add_sum("score", "scores", pieces)
        else:
            return self._class_scores()
        lines = zip(link.loadings, link.offsets, strict=True)
        return [self.line(offset, slope, score) for slope, offset in lines]

    def named_results(self, prediction: str, probabilities: Sequence[str]) -> dict[str, str]:
        """Return the columns that the user gets, by name.

        After the prediction and the probabilities come a card's `points`, and `unseen_category` if
        the model has categories. That is 1 where a cell is not among the training categories.
        """
        results = {"prediction": prediction}
        for label, probability in zip(self.model.labels, probabilities, strict=True):
            results[f"probability_{label}"] = probability
        if self._points:
            results["points"] = self._points
        if self.categories:
            known = (self.is_in(j, ["", *self.columns[j].categories]) for j in self.categories)
            results["unseen_category"] = self.cases([(f"NOT({test})", "1") for test in known], "0")
        return results

    def line(self, intercept: float, slope: float, x: str) -> str:
        """Return intercept + slope * x, in its shortest form."""
        return " ".join(linear_sum(intercept, [(slope, x)], self.number))

    def add_score(self, k: int, pieces: list[str]) -> str:
        """Add the score of class k as a step."""
        return self.add_sum(f"score_{self.model.labels[k]}", "scores", pieces)

    def _tree_scores(self) -> list[str]:
        """Add each class's evolved tree, and return the inputs to the softmax."""
        model = self.model
        sums = self.write(model.nodes, model.roots, {})
        scores = [self.add_score(k, pieces) for k, pieces in enumerate(sums)]
        if not model.one_vs_rest:
            return scores
        if len(scores) == 2:  # The two scores are two estimates of the log odds, to be averaged.
            logits = [self.line(0, 0.5, score) for score in scores]
        else:
            self.saturating_scores = scores
            logits = [written_call("log_sigmoid", [score], self.notation) for score in scores]
        return [self.add("logit", "logits", logit) for logit in logits]

    def _class_scores(self) -> list[str]:
        """Add each term once, and then each class's log odds against the reference class."""
        model, terms = self.model, []
        for number, pieces in enumerate(self.write(model.nodes, model.terms, {}), 1):
            term = " ".join(pieces)
            is_step = term in self._inputs.values()
            terms.append(term if is_step else self.add(f"term_{number}", "terms", term))
        scores = []
        for k, (intercept, *slopes) in enumerate(model.against_reference()[1].T.tolist()):
            pieces = linear_sum(intercept, zip(slopes, terms, strict=True), self.number)
            scores.append("0" if pieces == ["0"] else self.add_score(k, pieces))
        return scores

    def write(
        self, nodes: Sequence[Node], roots: Sequence[int], shapes: Mapping[int, str]
    ) -> list[list[str]]:
        """Return the pieces of each root's sum. Repeated and deeply nested parts become steps.

        `shapes` has the expressions of the placeholder nodes of a `ReadableScore`.
        """
        # A column is read as it is only where an operator or a root uses it directly.
        used = set(roots)
        for position in reachable(nodes, roots):
            if nodes[position].name not in CELL_READERS:
                used.update(nodes[position].arguments)
        leaves = {
            position: self._leaf(position)
            for position in sorted(used)
            if nodes[position].name in ("column", *CELL_READERS)
        }
        notation = self.notation._replace(
            leaves={**leaves, **shapes},
            part=lambda _, pieces: self.add_sum("part", "parts", pieces),
        )
        parts = parts_to_name(
            nodes,
            roots,
            min_size=4,
            max_size=_MAX_NODES,
            max_depth=_MAX_DEPTH,
            notation=notation,
            stacked_sums=True,
        )
        return write(nodes, roots, notation, parts)[1]

    def _leaf(self, position: int) -> str:
        """Return the expression of a node that is a column, or that reads one."""
        model = self.model
        name, _, value = model.nodes[position]
        j = model.column_of(position)
        if j not in self.categories:
            return self._input(name, j, value)
        if name == "is_other":
            is_known = self.is_in(j, ["", *model.frequencies.get(j, ())])
            return self.indicator(self.cases([(is_known, "0")], "1"))
        members = value or [""]  # The empty category stands for a missing value.
        return self.indicator(self._by_category(j, [(members, "1")], proportion(model, j, members)))

    def _by_category(self, j: int, levels: list[Level], unseen: float) -> str:
        """Return each level's result, 0 for other known categories, and `unseen` for the rest."""
        if not unseen:
            return self.switch(j, levels, "0")
        named = {member for members, _ in levels for member in members}
        others = [name for name in self.model.frequencies[j] if name not in named]
        return self.switch(j, [*levels, (others, "0")] if others else levels, self.number(unseen))

    def _input(self, reader: str, j: int, value: float = 0) -> str:
        """Return the step for a node named `reader` of the numeric column j. It is added once."""
        key = reader, j, value
        if key in self._inputs:
            return self._inputs[key]
        column, codes = self.columns[j], self.model.codes.get(j)
        name = column.name
        if reader == "is_missing":
            name += "_missing"
            expression = self.indicator(self.read(column, "1", [], "0"))
        elif reader == "is_code":
            name += f"_is_{value:.15g}"
            expression = self.indicator(self.read(column, "0", [([value], "1")], "0"))
        elif reader == "coalesce":
            imputed = self.number(value)
            expression = self.read(column, imputed, [(codes, imputed)] if codes else [], None)
        else:
            expression = self.read(column, None, [], None)
        self._inputs[key] = self.add(name, "inputs", expression)
        return self._inputs[key]

    def _is_within(self, x: str, interval: Piece | Band) -> str:
        """Return the condition that x is in an interval, given that it is in no lower one."""
        if interval.high:
            return f"{x} {interval.high.below} {self.number(interval.high.value)}"
        if interval.low:
            return f"{x} {interval.low.above} {self.number(interval.low.value)}"
        return self.is_valid(x)

    def _shape(self, shape: ShapeFunction) -> str:
        """Return all that one column adds to the score, in the cases that `describe` prints."""
        if not shape.pieces:
            levels: list[Level] = [(names, self.number(effect)) for effect, names in shape.levels]
            j = self.model.column_of(shape.subject)
            return self._by_category(j, levels, unknown_effect(self.model, shape))
        x = self._leaf(shape.subject)
        return self.cases(
            [
                (self._is_within(x, piece), piece_amount(piece, x, self.number, self.number))
                for piece in shape.pieces
            ]
        )

    def block(self, block: Block, result: Callable[[Band], str] = lambda b: str(b.points)) -> str:
        """Return the `result` of the band that a row is in, within one block of a card."""
        j, bands = block.column, block.tested_bands
        if j in self.categories:
            otherwise = result(bands[-1])
            levels: list[Level] = [(band.values or [""], result(band)) for band in bands[:-1]]
            differing = [level for level in levels if level[1] != otherwise]
            return self.switch(j, differing or levels, otherwise)

        model = self.model
        x = imputed_result = None  # They stay None if the card only asks whether j is missing.
        for position, node in enumerate(model.nodes):
            if node.name == "coalesce" and model.column_of(position) == j:
                x = self._leaf(position)
                imputed_result = result(block.bands[block.band_numbers(np.array([node.value]))[0]])
                break
        whens = []
        for band in bands:
            if band.test in ("missing", "code"):
                if result(band) == imputed_result:  # Imputation already gives the right result.
                    continue
                condition = f"{self._input(f'is_{band.test}', j, *band.values)} = 1"
            elif x is None:
                condition = f"{self._input('is_missing', j)} = 0"
            elif band.values:
                condition = f"{x} = {self.number(band.values[0])}"
            else:
                condition = self._is_within(x, band)
            whens.append((condition, result(band)))
        return self.cases(whens)


def is_case_sensitive(column: Column) -> bool:
    """Return whether two of a column's categories differ only in letter case, as AA and Aa do."""
    keys = {category_key(name, column.literal) for name in column.categories}
    return len(keys) < len(column.categories)


def spellings(column: Column, members: Sequence[str]) -> list[str]:
    """Return every text that `Program.read_category` can give for the categories `members`."""
    texts: list[str] = []
    keeps_case = is_case_sensitive(column)
    for member in members:
        for word in [member] if member else ["", *map(str, column.missing)]:
            for form in word.strip(" "), tidy(word):
                if keeps_case:
                    texts.append(form)
                else:  # Some programs change the case of ASCII letters only.
                    texts += [form.encode().lower().decode(), form.lower()]
            key = category_key(word, column.literal)
            if key.removeprefix("-").isdecimal():  # Some programs write the number 7 as 7.0.
                texts += [key, f"{key}.0"]
    return list(dict.fromkeys(texts))


def expectation(column: Column) -> str:
    """Return what an exported formula expects in a column, in words, such as "a number in kg"."""
    if column.percent:
        return "a fraction (0.5 is 50%)"
    if column.kind in ("number", "duration"):
        unit = unit_of_column(column)
        return f"a number in {unit}" if unit else "a number"
    return {"boolean": "true or false", "category": "a category", "date": "a date"}[column.kind]
