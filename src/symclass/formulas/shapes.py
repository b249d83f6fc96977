"""Shape functions: all that one column adds to a score, gathered into one small table.

For example, 0.2 * x - 0.5 * max(x, 10) is shown as one line below 10 and another above it. The
exports print these tables. Prediction does not use them.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

from symclass.formulas.additive import AdditiveModel, tidy_sum
from symclass.formulas.formula import Formula, Node

Weighted = list[tuple[float, int]]  # coefficients, each with the position of its term


class SplitPoint(NamedTuple):
    """The boundary between two intervals of a column."""

    value: float
    goes_left: bool  # whether `value` itself belongs to the lower interval

    @property
    def below(self) -> str:
        """The comparison `x ? value` that holds in the lower interval."""
        return "<=" if self.goes_left else "<"

    @property
    def above(self) -> str:
        """The comparison `x ? value` that holds in the upper interval."""
        return ">" if self.goes_left else ">="


class Piece(NamedTuple):
    """Between `low` and `high`, a column x adds `level` + `slope` * (x - `origin`)."""

    low: SplitPoint | None  # None for an unbounded interval
    high: SplitPoint | None
    level: float
    slope: float
    origin: float


class ShapeFunction(NamedTuple):
    """The effect of one column. A number has `pieces`, and a category has `levels`."""

    subject: int  # the node that reads the column
    pieces: list[Piece]
    levels: list[tuple[float, list[str]]]  # each effect, with the categories that have it


class ReadableScore(NamedTuple):
    """A score's graph for printing. It cannot be evaluated, as each shape is a placeholder node."""

    nodes: list[Node]
    root: int
    tables: dict[int, ShapeFunction]  # keyed by the placeholder's position
    constant: float


def readable_score(model: AdditiveModel, with_constant: bool = True) -> ReadableScore:
    """Return the single score of `model`, with its terms gathered into a shape for each column.

    If `with_constant` is false, the graph leaves out the score's constant, which is still returned.
    """
    nodes = list(model.nodes)

    def new(name: str, *arguments: int, value: float = 0) -> int:
        nodes.append(Node(name, arguments, value))
        return len(nodes) - 1

    def times(left: int, term: int) -> int:
        """Multiply from the left, so that 2 * (a * b) becomes 2 * a * b and needs no brackets."""
        match nodes[term]:
            case "mul", (a, b), _:
                return times(times(left, a), b)
            case "over", (a, b), _:
                is_reciprocal = nodes[a] == Node("constant", value=1)
                return new("over", left if is_reciprocal else times(left, a), b)
        return new("mul", left, term)

    tables, shifts = {}, []
    summands: Weighted = []
    for subject, terms in _by_column(model).items():
        is_hinge = nodes[terms[0][1]].name in ("max", "min")
        if subject >= 0 and (len(terms) > 1 or is_hinge):
            placeholder = new("table")
            tables[placeholder], shift = _shape(nodes, subject, terms)
            shifts.append(shift)
            summands.append((1, placeholder))
        else:
            summands += terms
    constant = float(model.intercepts[0])
    if shifts:
        constant = tidy_sum(constant, *shifts)

    shown = constant if with_constant else 0
    total = new("constant", value=shown)
    for place, (coefficient, term) in enumerate(summands):
        is_first = not (place or shown)  # It has no + or - before it, so it keeps its own sign.
        factor = coefficient if is_first else abs(coefficient)
        part = term if factor == 1 else times(new("constant", value=factor), term)
        total = part if is_first else new("add" if coefficient > 0 else "sub", total, part)
    return ReadableScore(nodes, total, tables, constant)


def proportion(formula: Formula, j: int, categories: Iterable[str]) -> float:
    """Return the proportion of training rows in which column j is one of `categories`.

    For a category that training did not see, the indicator of `categories` takes this value.
    """
    frequencies = formula.frequencies.get(j, {})
    return tidy_sum(*(frequencies.get(name, 0) for name in categories))


def unknown_effect(formula: Formula, shape: ShapeFunction) -> float:
    """Return what an unseen category adds to the score: the mean effect over the training rows."""
    j = formula.column_of(shape.subject)
    return tidy_sum(*(effect * proportion(formula, j, names) for effect, names in shape.levels))


def is_piecewise(formula: Formula, term: int) -> bool:
    """Return whether the node `term` can be a part of its column's shape."""
    return _is_column(formula.nodes[_subject(formula.nodes, term)])


def _by_column(model: AdditiveModel) -> dict[int, Weighted]:
    """Group the piecewise linear terms by their column's node, in the model's order.

    Every other term is a group of its own, with a negative key. So is a term that is repeated.
    """
    groups: dict[int, Weighted] = defaultdict(list)
    for place, term in enumerate(model.terms):
        is_grouped = is_piecewise(model, term) and model.terms.index(term) == place
        key = _subject(model.nodes, term) if is_grouped else -1 - place
        groups[key].append((float(model.coefficients[place, 0]), term))
    return groups


def _subject(nodes: Sequence[Node], term: int) -> int:
    """Return the node that a hinge, a step or a set tests. Any other term is its own subject."""
    match nodes[term]:
        case "max" | "min" | "greater" | "less", (x, knot), _ if nodes[knot].name == "constant":
            return x
        case "in_set", (x,), _:
            return x
    return term


def _is_column(node: Node) -> bool:
    return node.name in ("column", "coalesce")


def _shape(nodes: list[Node], subject: int, terms: Weighted) -> tuple[ShapeFunction, float]:
    """Return the sum of one column's terms as a shape plus a constant.

    The constant is chosen so that the first piece is 0 at its origin.
    """
    if nodes[terms[0][1]].name == "in_set":
        return ShapeFunction(subject, [], _levels(nodes, terms)), 0.0
    splits = {
        term: SplitPoint(nodes[nodes[term].arguments[1]].value, nodes[term].name != "less")
        for _, term in terms
        if term != subject
    }
    pieces: list[Piece] = []
    for low, high in pairwise([None, *sorted(set(splits.values())), None]):
        constants, slopes = [], []
        for coefficient, term in terms:
            name, split = nodes[term].name, splits.get(term)
            is_above = bool(low and split and split <= low)
            # A step is 1 on its active side, and a hinge follows the column there.
            is_active = is_above == (name in ("greater", "max"))
            if name in ("greater", "less"):
                constants.append(coefficient if is_active else 0)
            elif split and not is_active:
                constants.append(coefficient * split.value)
            else:
                slopes.append(coefficient)
        intercept, slope = tidy_sum(*constants), tidy_sum(*slopes)
        nearest = low or high
        origin = nearest.value if nearest else 0
        if not pieces:
            shift = intercept + slope * origin
        pieces.append(Piece(low, high, tidy_sum(intercept, slope * origin, -shift), slope, origin))
    return ShapeFunction(subject, pieces, []), shift


def _levels(nodes: list[Node], terms: Weighted) -> list[tuple[float, list[str]]]:
    """Return each effect other than 0 with its categories, from the largest effect down."""
    by_effect = defaultdict(list)
    for name in sorted({name for _, term in terms for name in nodes[term].value}):
        effect = tidy_sum(*(weight for weight, term in terms if name in nodes[term].value))
        if effect:
            by_effect[effect].append(name)
    return sorted(by_effect.items(), reverse=True)


def guards(formula: Formula) -> dict[int, float]:
    """Find each node max(column, c) that only keeps a logarithm, a root or a divisor defined.

    Returns the constant c, keyed by the position of the node.
    """
    nodes = formula.nodes
    exposed = set(formula.roots)  # the nodes whose value is used outside of those three
    for position in reversed(range(len(nodes))):
        name, arguments, _ = nodes[position]
        # A guard may lie behind a square or a shift, as in 1 / x**2 and log(x + 1).
        passes_on = name == "square" or (name == "add" and nodes[arguments[1]].name == "constant")
        if name not in ("ln", "root") and (not passes_on or position in exposed):
            exposed.update(arguments[:1] if name == "over" else arguments)
    return {
        position: nodes[node.arguments[1]].value
        for position, node in enumerate(nodes)
        if node.name == "max" and position not in exposed and is_piecewise(formula, position)
    }
