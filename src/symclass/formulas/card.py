"""A points card, as its user sees it.

The card has one block for each column. A block divides the column's values into bands, each with
its points. A row's total is the sum of the points of its bands, and gives its probability.
"""

import math
from collections import defaultdict
from dataclasses import replace
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from symclass.formulas.additive import AdditiveModel
from symclass.formulas.decision import Decision
from symclass.formulas.graph import Graph
from symclass.formulas.shapes import SplitPoint
from symclass.tables.parsers.arrays import in_set, missing_mask

_UNSEEN = "\0"  # a category that no table has, with which to probe the model


class Band(NamedTuple):
    """One line of a card."""

    test: str  # "interval", "values", "code", "missing", or "other" for any remaining value
    points: int
    values: tuple[Any, ...] = ()  # the categories, or one number, boolean or missing-value code
    low: SplitPoint | None = None  # the ends of an interval, or None where it is unbounded
    high: SplitPoint | None = None

    def holds(self, cells: np.ndarray) -> np.ndarray:
        """Return a mask of the cells that pass this band's test, whatever other bands they pass."""
        if self.test == "missing":
            return missing_mask(cells)
        if self.values:
            return in_set(cells, self.values) > 0
        holds = ~missing_mask(cells)
        if self.low:
            holds &= _is_above(cells, self.low)
        if self.high:
            holds &= ~_is_above(cells, self.high)
        return holds


def _is_above(cells: np.ndarray, split: SplitPoint) -> np.ndarray:
    return cells > split.value if split.goes_left else cells >= split.value


class Block(NamedTuple):
    """The lines of a card that belong to one column."""

    column: int
    bands: list[Band]  # in the order in which they are printed

    @property
    def tested_bands(self) -> list[Band]:
        """The bands in order of priority. A cell belongs to the first one whose test it passes."""
        priority = ["missing", "code", "values", "interval", "other"]
        return sorted(self.bands, key=lambda band: priority.index(band.test))

    def band_numbers(self, cells: np.ndarray) -> np.ndarray:
        """Return the position in `bands` of each cell's band."""
        tested = self.tested_bands
        return np.select(
            [band.holds(cells) for band in tested], list(map(self.bands.index, tested))
        )


class Card:
    """The points card of a `model` that has the link "points".

    Attributes
    ----------
    positive : int
        The class that a high total favours.
    slope, intercept : float
        The log odds of that class are intercept + slope * total.
    blocks : list of Block
    totals : list of int
        Every total that a row can reach, in rising order.
    """

    def __init__(self, model: AdditiveModel) -> None:
        self.model = model
        self.positive = model.link.order[-1]
        self.slope = model.link.loadings[self.positive]
        self.intercept = model.link.offsets[self.positive]
        self.blocks = [Block(j, self._bands(j, terms)) for (j,), terms in model.groups.items()]
        totals = {0}
        for block in self.blocks:
            totals = {total + band.points for total in totals for band in block.bands}
        self.totals = sorted(totals)

    @property
    def probabilities(self) -> np.ndarray:
        """The probability of the positive class at each of the `totals`."""
        return np.exp(-np.logaddexp(0, -self.intercept - self.slope * np.array(self.totals)))

    def points(self, X: Any) -> np.ndarray:
        """Return the total points of each row of `X`."""
        return (self.model.term_values(X) @ self.model.coefficients[:, 0]).astype(np.int64)

    def threshold_total(self, decision: Decision) -> int | None:
        """Return the lowest total at which `decision` predicts the positive class, or else None."""
        both = np.column_stack([1 - self.probabilities, self.probabilities])
        predicted = decision.apply(both if self.positive else both[:, ::-1])
        flagged = np.compress(predicted == self.positive, self.totals)
        return int(flagged[0]) if len(flagged) else None

    def count_by_total(self, probabilities: np.ndarray, events: np.ndarray) -> list[list[int]]:
        """Return [total, rows, events] for each total, from held-out predictions.

        `probabilities` are those of the positive class, and `events` marks the rows of that class.
        In cross-validation each fold has its own card, whose totals mean something else. So a row
        is counted at the total of this card that has the nearest log odds.
        """
        clipped = probabilities.clip(1e-15, 1 - 1e-15)
        totals = (np.log(clipped / (1 - clipped)) - self.intercept) / (self.slope or 1)
        midpoints = (np.array(self.totals[1:]) + self.totals[:-1]) / 2
        nearest = midpoints.searchsorted(totals)
        counts = [
            np.bincount(rows, minlength=len(self.totals)) for rows in (nearest, nearest[events])
        ]
        return np.column_stack([self.totals, *counts]).tolist()

    def _bands(self, j: int, terms: list[int]) -> list[Band]:
        """Return the bands of column j. Their points come from evaluating its `terms`."""
        model = self.model
        is_category = model.kinds[j] == "category"
        nodes = [model.nodes[model.terms[term]] for term in terms]

        def points(value: Any) -> int:
            return int(_effect(model, j, value))

        # The model lists a missing-value code only if it is imputed. Others have an indicator.
        indicated = (node.value for node in nodes if node.name == "is_code")
        codes = sorted({*model.codes.get(j, ()), *indicated})
        special = [Band("code", points(code), (code,)) for code in codes]
        special.append(Band("missing", points("" if is_category else math.nan)))
        if is_category:
            named = (name for node in nodes if node.name == "in_set" for name in node.value)
            by_points = defaultdict(list)
            for name in sorted({*named, *model.frequencies.get(j, ())} - {""}):
                by_points[points(name)].append(name)
            bands = [Band("values", p, tuple(names)) for p, names in sorted(by_points.items())]
            return [*bands, Band("other", points(_UNSEEN)), *special]
        if model.kinds[j] == "boolean":
            return [Band("values", points(value), (value,)) for value in (0.0, 1.0)] + special

        tests = [node for node in nodes if node.name in ("greater", "less", "equal")]
        splits = sorted({model.nodes[node.arguments[1]].value for node in tests})
        if all(node.name == "equal" for node in tests):
            bands = [Band("values", points(value), (value,)) for value in splits]
            return [*bands, Band("other", points(math.pi)), *special]  # No card tests for pi.
        # Probe at each split point and just above it. A new band starts where the points change.
        bands = [Band("interval", points(np.nextafter(splits[0], -math.inf)))]
        for split in map(SplitPoint._make, product(splits, [False, True])):
            value = np.nextafter(split.value, math.inf) if split.goes_left else split.value
            if points(value) != bands[-1].points and value not in codes:
                bands[-1] = bands[-1]._replace(high=split)
                bands.append(Band("interval", points(value), low=split))
        return bands + special


def _effect(model: AdditiveModel, j: int, value: Any) -> float:
    """Return what column j adds to a card's total if it holds `value`."""
    terms = model.groups[(j,)]
    cells = np.array([value], dtype=object if isinstance(value, str) else float)
    return model.term_values({model.columns[j]: cells}, terms)[0] @ model.coefficients[terms, 0]


def with_whole_points(model: AdditiveModel) -> AdditiveModel:
    """Return a card in which an unseen category gets its column's mean points, rounded.

    An additive model gives such a category the mean effect, which is a fraction. Here that effect
    moves into indicators of unseen and of missing values, whose points can be rounded.
    """
    graph = Graph()
    points: dict[int, float] = defaultdict(float)
    for term, coefficient in zip(model.terms_in(graph), model.coefficients[:, 0], strict=True):
        points[term] += coefficient
    for j, frequencies in model.frequencies.items():
        graph.frequencies[j] = dict.fromkeys(frequencies, 0.0)
        without_means = replace(model, frequencies=graph.frequencies)
        for test, cell in ("is_other", _UNSEEN), ("is_missing", ""):
            mean_points = _effect(model, j, cell) - _effect(without_means, j, cell)
            points[graph.indicator(test, graph.column(j))] += round(mean_points)
    return model.build(graph, list(points), list(points.values()), [0], model.link, model)


def percent(probability: float) -> str:
    """Return a probability as a percentage. It has a decimal near either end, and is never 0."""
    if not 0.0005 < probability < 0.9995:
        return "<0.1%" if probability < 0.5 else ">99.9%"
    return f"{probability:.0%}" if 0.0995 < probability < 0.99 else f"{probability:.1%}"
