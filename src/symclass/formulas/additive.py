"""The additive model: a formula whose scores are weighted sums of known terms, and its link."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from itertools import compress, count, islice, pairwise
from typing import Any, NamedTuple

import numpy as np

from symclass.formulas.formula import Formula
from symclass.formulas.graph import Graph

_LARGEST = 1e150  # An overflowing term is clipped to this, so that weighted sums stay finite.
_CELLS = 4_000_000  # the most rows times terms that are evaluated at once

_REASONS_PER_BLOCK = 8  # This many reasons are ranked at a time, which bounds the memory.


class Link(NamedTuple):
    """How scores become probabilities.

    With "softmax" and "one_vs_rest", each class has a score. The other links have one score, and
    the input of class k to the softmax is `loadings[k] * score + offsets[k]`:

    - "logistic": the score is the log odds of one of two classes.
    - "ordinal": adjacent-category logits, in which a class's loading is its rank.
    - "points": the score is a card's total, and the log odds are a line in it.
    """

    name: str
    loadings: tuple[float, ...] = ()
    offsets: tuple[float, ...] = ()

    @classmethod
    def logistic(cls, positive: int = 1) -> "Link":
        """Return the link in which the score is the log odds of the class `positive`, 0 or 1."""
        return cls("logistic", (1.0 - positive, float(positive)), (0.0, 0.0))

    @classmethod
    def ordinal(cls, ranks: Sequence[int], intercepts: Sequence[float]) -> "Link":
        """Return the link of ordered classes, given each class's rank from 0 for the lowest.

        The log odds of rank r + 1 against rank r are the score minus `intercepts[r]`.
        """
        offsets = (tidy_sum(*(-value for value in intercepts[:rank])) for rank in ranks)
        return cls("ordinal", tuple(map(float, ranks)), tuple(offsets))

    @classmethod
    def points(cls, slope: float, intercept: float, positive: int = 1) -> "Link":
        """Return the link in which the log odds of `positive` are intercept + slope * points."""
        if positive:
            return cls("points", (0.0, slope), (0.0, intercept))
        return cls("points", (slope, 0.0), (intercept, 0.0))

    @property
    def order(self) -> list[int]:
        """The classes by rising loading, so that a high score favours the last one."""
        return np.argsort(self.loadings, kind="stable").tolist()

    @property
    def ordinal_intercepts(self) -> list[float]:
        """The `intercepts` from which `Link.ordinal` makes this link."""
        offsets = [self.offsets[k] for k in self.order]
        return [tidy_sum(low, -high) for low, high in pairwise(offsets)]


@dataclass(frozen=True)
class AdditiveModel(Formula):
    """A formula in which each score is an intercept plus coefficients times terms.

    The graph's `roots` compute those sums and apply the link's loadings and offsets, so the model
    predicts as any `Formula` does.

    Attributes
    ----------
    terms : tuple of int
        The position of each term in `nodes`. Methods refer to a term by its index in this tuple.
    coefficients : ndarray of shape (terms, scores)
    intercepts : ndarray of shape (scores,)
    link : Link
    evolved : bool
        Whether the terms were recovered from evolved trees. If so, exports show the trees.
    """

    terms: tuple[int, ...] = ()
    coefficients: np.ndarray = field(default_factory=lambda: np.zeros((0, 1)), compare=False)
    intercepts: np.ndarray = field(default_factory=lambda: np.zeros(1), compare=False)
    link: Link = Link("softmax")  # noqa: RUF009
    evolved: bool = False

    @classmethod
    def build(
        cls,
        graph: Graph,
        terms: Sequence[int],
        coefficients: Any,
        intercepts: Any,
        link: Link,
        like: Formula,
    ) -> "AdditiveModel":
        """Return a new model of the nodes `terms` of `graph`, to which the sums are added.

        Terms whose coefficients are all zero are left out. The labels and the columns are those of
        the formula `like`.
        """
        coefficients = np.reshape(coefficients, (len(terms), len(intercepts)))
        is_used = coefficients.any(axis=1)
        terms = list(compress(terms, is_used))
        coefficients = coefficients[is_used]
        roots = [
            graph.weighted_sum(zip(column, terms, strict=True), intercept)
            for column, intercept in zip(coefficients.T.tolist(), intercepts, strict=True)
        ]
        if link.loadings:
            lines = zip(link.loadings, link.offsets, strict=True)
            roots = [graph.weighted_sum([(slope, roots[0])], offset) for slope, offset in lines]
        # Finishing a graph renumbers its nodes. Passing the terms as roots gives their new numbers.
        finished = graph.formula([*roots, *terms], like.labels, like.columns, kinds=like.kinds)
        formula = replace(finished, roots=finished.roots[: len(roots)])
        return cls.of(formula, finished.roots[len(roots) :], coefficients, intercepts, link)

    @classmethod
    def of(
        cls, formula: Formula, terms: Sequence[int], coefficients: Any, intercepts: Any, link: Link
    ) -> "AdditiveModel":
        """Return `formula` as an additive model, given that its scores are these sums of nodes.

        The graph is not changed, so the predictions stay the same to the last bit.
        """
        inherited = {item.name: getattr(formula, item.name) for item in fields(Formula)}
        intercepts = np.array(intercepts, dtype=np.float64)
        table = np.array(coefficients, dtype=np.float64).reshape(len(terms), len(intercepts))
        return cls(
            **inherited, terms=tuple(terms), coefficients=table, intercepts=intercepts, link=link
        )

    def terms_in(self, graph: Graph, inputs: dict[int, int] | None = None) -> list[int]:
        """Copy the terms into `graph`, as `Graph.insert` does, and return their positions there."""
        return graph.insert(replace(self, roots=self.terms), inputs)

    def with_coefficients(
        self, coefficients: Any, intercepts: Any, link: Link, order: Any = slice(None)
    ) -> "AdditiveModel":
        """Return a model of the same terms with other numbers. `order` permutes the terms."""
        graph = Graph()
        terms = np.array(self.terms_in(graph), dtype=int)[order].tolist()
        return self.build(graph, terms, np.array(coefficients)[order], intercepts, link, self)

    @property
    def loadings(self) -> np.ndarray:
        """The weight of each score in each class's input to the softmax, (scores, classes)."""
        return np.array([self.link.loadings]) if self.link.loadings else np.eye(len(self.labels))

    @cached_property
    def term_columns(self) -> list[tuple[int, ...]]:
        """For each term, the sorted positions of the columns that it reads."""
        read: list[frozenset[int]] = []
        for name, arguments, value in self.nodes[: max(self.terms, default=-1) + 1]:
            column = frozenset([int(value)] if name == "column" else [])
            read.append(column.union(*(read[i] for i in arguments)))
        return [tuple(sorted(read[term])) for term in self.terms]

    @cached_property
    def groups(self) -> dict[tuple[int, ...], list[int]]:
        """The indices of the terms, grouped by the set of columns that they read."""
        groups = defaultdict(list)
        for term, columns in enumerate(self.term_columns):
            groups[columns].append(term)
        return dict(groups)

    def term_values(self, X: Any, terms: Sequence[int] | None = None) -> np.ndarray:
        """Return the terms' values on the rows `X`, as a finite array of shape (rows, terms).

        `terms` has the indices of the terms to evaluate. The default is all of them.
        """
        positions = self.terms if terms is None else [self.terms[term] for term in terms]
        return np.clip(np.nan_to_num(self.values(X, positions)), -_LARGEST, _LARGEST)

    def term_means(self, X: Any, weights: np.ndarray | None = None) -> list[float]:
        """Return the weighted mean of each term over the rows `X`."""
        n_rows = len(self.term_values(X, []))
        step = max(1, _CELLS // max(n_rows, 1))
        means: list[float] = []
        for start in range(0, len(self.terms), step):
            block = range(len(self.terms))[start : start + step]
            means += np.average(self.term_values(X, block), 0, weights).tolist()
        return means

    def against_the_rest(self) -> np.ndarray:
        """Return the coefficients of each class minus the mean of the others', (terms, classes).

        With two classes, these are the coefficients of each class's log odds.
        """
        by_class = self.coefficients @ self.loadings
        if self.link.name == "one_vs_rest":
            return by_class
        others = by_class.sum(axis=1, keepdims=True) - by_class
        return by_class - others / (len(self.labels) - 1)

    def against_reference(self) -> tuple[int, np.ndarray]:
        """Return a reference class, and the coefficients of each class's log odds against it.

        The reference is the class with the fewest terms. The coefficients have the shape (1 +
        terms, classes), with the intercepts in the first row.
        """
        table = np.vstack([self.intercepts, self.coefficients])
        reference = int(np.count_nonzero(table, axis=0).argmin())
        rows = [[tidy_sum(value, -row[reference]) for value in row] for row in table.tolist()]
        return reference, np.array(rows)

    def recalibrated(self, slope: float, offsets: Sequence[float]) -> "AdditiveModel":
        """Return the model whose probabilities are softmax(slope * log(p) + offsets).

        Here p is this model's probabilities. The new coefficients are rounded to six digits.
        """
        rounded = np.vectorize(Graph().rounded, otypes=[float])
        link = self.link
        # Only differences between the offsets matter, so the baseline class keeps a score of 0.
        shifts = np.subtract(offsets, offsets[link.order[0] if link.loadings else 0])
        coefficients = rounded(slope * self.coefficients)
        intercepts = slope * self.intercepts
        if link.name == "points":  # The points must stay whole numbers, so only the link changes.
            coefficients, intercepts = self.coefficients, self.intercepts
            link = link._replace(loadings=tuple(rounded(slope * self.loadings[0]).tolist()))
        if link.name in ("points", "ordinal"):
            moved = rounded(slope * np.array(link.offsets) + shifts)
            link = link._replace(offsets=tuple(moved.tolist()))
        else:
            intercepts = intercepts + self.loadings @ shifts
        return self.with_coefficients(coefficients, rounded(intercepts), link)

    def arranged(self, X: Any, positive: int | None = None) -> "AdditiveModel":
        """Return the same model with its terms in the order in which it is easiest to read.

        Terms of the same columns stand together, and those that vary most over the rows `X` come
        first. With two classes, signs are flipped if necessary, so that a high score favours the
        class `positive`. Probabilities change only by floating-point rounding.
        """
        coefficients, intercepts, link = self.coefficients, self.intercepts, self.link
        if positive is not None and link.order[-1:] == [1 - positive]:
            # Unlike -x, 0 - x never gives a negative zero.
            coefficients, intercepts = 0 - coefficients, 0 - intercepts
            offsets = tuple(0 - offset for offset in link.offsets[::-1])
            link = Link(link.name, link.loadings[::-1], offsets)
        values = self.term_values(X).clip(-1e50, 1e50)
        term_effects = values.std(axis=0) * np.abs(coefficients).sum(axis=1)
        group_effects = {
            columns: (values[:, terms] @ coefficients[terms]).std(axis=0).sum()
            for columns, terms in self.groups.items()
        }
        keys = [(-group_effects[columns], columns) for columns in self.term_columns]
        order = sorted(range(len(keys)), key=lambda term: (keys[term], -term_effects[term]))
        return self.with_coefficients(coefficients, intercepts, link, order)

    def to_dict(self) -> dict[str, Any]:
        """Return the model as plain data, for JSON. Recovered terms are not stored."""
        additive = {
            "terms": list(self.terms),
            "coefficients": self.coefficients.tolist(),
            "intercepts": self.intercepts.tolist(),
            "link": [self.link.name, list(self.link.loadings), list(self.link.offsets)],
        }
        return super().to_dict() | ({} if self.evolved else {"additive": additive})

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Formula:
        """Return the formula that `to_dict` stored. It is an AdditiveModel if it has its terms."""
        formula = Formula.from_dict(data)
        if "additive" not in data:
            return formula
        stored = data["additive"]
        name, loadings, offsets = stored["link"]
        link = Link(name, tuple(loadings), tuple(offsets))
        return cls.of(formula, stored["terms"], stored["coefficients"], stored["intercepts"], link)


def tidy_sum(*parts: float) -> float:
    """Return the sum, rounded to 12 digits of the largest part, so that 0.1 + 0.2 gives 0.3."""
    largest = max(map(abs, parts), default=0)
    if not 0 < largest < math.inf:
        return float(sum(parts))
    return round(math.fsum(parts), 11 - math.floor(math.log10(largest))) + 0.0


def reason_coefficients(model: AdditiveModel, positive: int | None) -> np.ndarray:
    """Return the coefficients that explain a row of each predicted class, (terms, classes).

    For ordered classes, they are those of the one score. For two classes, they are those of the log
    odds of `positive`. Otherwise they are those of the predicted class against the rest.
    """
    if model.link.name == "ordinal":
        return np.tile(model.coefficients, len(model.labels))
    coefficients = model.against_the_rest()
    return coefficients if positive is None else coefficients[:, [positive, positive]]


def reason_origin(model: AdditiveModel, means: Sequence[float] | None) -> np.ndarray:
    """Return the value of each term from which contributions are measured, (terms,).

    Those are the terms' training `means`. A model that was saved without them uses the terms of a
    row that has the imputed value of each number, and an unknown category.
    """
    if means is not None:
        if len(means) != len(model.terms):
            raise ValueError("The stored means do not match the number of terms in this formula.")
        return np.asarray(means)
    # No table spells a category as a space, so that one is neither missing nor in any set.
    row = [np.array([" "], object) if kind == "category" else np.zeros(1) for kind in model.kinds]
    for position, node in enumerate(model.nodes):
        if node.name == "coalesce":
            row[model.column_of(position)][0] = node.value
    return model.term_values(dict(zip(model.columns, row, strict=True)))[0]


def strongest_reasons(
    model: AdditiveModel,
    X: Any,
    n: int,
    predicted: np.ndarray,
    positive: int | None,
    means: Sequence[float] | None,
) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's `n` largest contributions that push toward its `predicted` class.

    A contribution is the sum of the terms that read the same columns, less its mean. Both results
    are (rows, n): positions among `model.groups`, and the contributions. A row that has fewer is
    padded with -1 and NaN.
    """
    coefficients, origin = reason_coefficients(model, positive), reason_origin(model, means)

    def contribution(terms: list[int]) -> np.ndarray:
        deviations = model.term_values(X, terms) - origin[terms]
        return (deviations * coefficients[terms].T.take(predicted, axis=0)).sum(axis=1)

    signs: Any = 1 if positive is None else np.where(predicted == positive, 1, -1)
    if model.link.name == "ordinal":  # A reason pushes away from the average score.
        signs = np.sign(sum(map(contribution, model.groups.values())))
    amounts = map(contribution, model.groups.values())
    candidates = ((amount, amount * signs) for amount in amounts)
    return largest(candidates, len(predicted), n, above=0)


def largest(
    candidates: Iterable[tuple[np.ndarray, np.ndarray]], n_rows: int, n: int, above: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return, for each row, the `n` candidates with the largest keys `above` a finite limit.

    A candidate is its amounts and its keys, both (rows,). The results are the candidates' positions
    and their amounts, both (rows, n), padded with -1 and NaN. Ties go to the earlier candidate.
    """
    rows = np.arange(n_rows)
    # The best so far. Each is (n, rows), because NumPy is slow along a short last axis.
    positions = np.full((n, n_rows), -1)
    amounts = np.full((n, n_rows), np.nan)
    keys = np.full((n, n_rows), above, dtype=np.float64)
    candidates = iter(candidates)
    for start in count(0, _REASONS_PER_BLOCK):
        block = list(islice(candidates, _REASONS_PER_BLOCK))
        if not block:
            break
        new_amounts, new_keys = zip(*block, strict=True)
        pooled_keys = np.fmax(np.vstack([keys, *new_keys]), above)  # fmax also replaces NaN.
        chosen = np.empty((n, n_rows), dtype=np.intp)
        for place in range(n):
            keys[place] = pooled_keys.max(axis=0)
            chosen[place] = _first_true(pooled_keys == keys[place])
            pooled_keys.put(chosen[place] * n_rows + rows, -np.inf)
        cells = chosen * n_rows + rows
        amounts = np.vstack([amounts, *new_amounts]).take(cells)
        positions = np.where(chosen < n, positions.take(cells, mode="clip"), chosen - n + start)
    return positions.T, amounts.T


def _first_true(mask: np.ndarray) -> np.ndarray:
    """Return `mask.argmax(axis=0)`, several times as fast."""
    countdown = np.arange(len(mask), 0, -1, dtype=np.min_scalar_type(len(mask)))
    return len(mask) - (mask * countdown[:, None]).max(axis=0)
