"""A score as a reader takes it in: all that one column adds, as one small table."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from symclass.formulas.algebra import weighted_terms
from symclass.formulas.formula import Formula, Node

Weighted = list[tuple[float, int]]  # coefficients, each with the position of its term
Cut = tuple[float, bool]  # a value, and whether the value itself is on the lower side
_PIECEWISE = ("max", "min", "greater", "less")


class Piece(NamedTuple):
    """Between two cuts, the column adds `level` + `slope` * (column - `origin`)."""

    low: Cut | None
    high: Cut | None
    level: float
    slope: float

    @property
    def origin(self) -> float:
        return _origin(self.low, self.high)


def _origin(low: Cut | None, high: Cut | None) -> float:
    return (low or high or (0, True))[0]


class Cases(NamedTuple):
    subject: int  # the node of the column
    pieces: list[Piece]  # of a number
    levels: list[tuple[float, list[str]]]  # of a category; any other adds 0


def for_reading(formula: Formula) -> tuple[Formula, dict[int, Cases]]:
    """The same sums, to print and not to run, and the shapes that stand in them, by position.

    A coefficient moves into its product or ratio, which then needs no brackets.
    """
    nodes, shapes, roots = list(formula.nodes), dict[int, Cases](), []

    def new(name: str, *arguments: int, value: float = 0) -> int:
        nodes.append(Node(name, arguments, value))
        return len(nodes) - 1

    def times(left: int, term: int) -> int:
        name, arguments, _ = nodes[term]
        if name == "mul":
            return times(times(left, arguments[0]), arguments[1])
        if name == "over":
            alone = nodes[arguments[0]] == Node("constant", value=1)
            return new("over", left if alone else times(left, arguments[0]), arguments[1])
        return new("mul", left, term)

    for root in formula.roots:
        terms, intercept = weighted_terms(formula.nodes, root)
        groups, signed, tables, shifts = _groups(nodes, terms), [], {}, []
        for subject, own in groups.items():
            if subject >= 0 and (len(own) > 1 or nodes[own[0][1]].name in ("max", "min")):
                tables[subject] = new("shape")
                shapes[tables[subject]], shift = _shape(nodes, subject, own)
                shifts.append(shift)
        intercept = tidy_sum(intercept, *shifts) if shifts else intercept
        for subject, own in groups.items():
            if subject in tables:
                signed.append((True, tables[subject]))
            else:
                ((b, term),) = own
                factor = abs(b) if intercept or signed else b
                part = term if factor == 1 else times(new("constant", value=factor), term)
                signed.append((b > 0 or factor < 0, part))
        if formula.one_vs_rest or not signed:
            roots.append(root)
            continue
        if intercept or not signed[0][0]:
            signed.insert(0, (True, new("constant", value=intercept)))
        total = signed[0][1]
        for adds, part in signed[1:]:
            total = new("add" if adds else "sub", total, part)
        roots.append(total)
    return replace(formula, nodes=tuple(nodes), roots=tuple(roots)), shapes


def _groups(nodes: list[Node], terms: Weighted) -> dict[int, Weighted]:
    """The terms that are piecewise linear in one column, by its node. Others get a key below 0."""
    groups: dict[int, Weighted] = defaultdict(list)
    for place, (b, term) in enumerate(terms):
        subject = _subject(nodes, term)
        repeated = (subject in groups) and term in (other for _, other in groups[subject])
        groups[subject if _is_column(nodes, subject) and not repeated else -1 - place].append(
            (b, term)
        )
    return groups


def _subject(nodes: Sequence[Node], term: int) -> int:
    name, arguments, _ = nodes[term]
    cut = name in _PIECEWISE and nodes[arguments[1]].name == "constant"
    return arguments[0] if cut or name == "in_set" else term


def is_piecewise(formula: Formula, term: int) -> bool:
    """Whether a term would be in its column's table."""
    return _is_column(formula.nodes, _subject(formula.nodes, term))


def _is_column(nodes: Sequence[Node], position: int) -> bool:
    return nodes[position].name in ("column", "coalesce")


def tidy_sum(*parts: float) -> float:
    """To 12 digits of the largest part, which drops what float arithmetic adds to short numbers."""
    largest = max(map(abs, parts), default=0)
    if not 0 < largest < math.inf:
        return float(sum(parts))
    return round(math.fsum(parts), 11 - math.floor(math.log10(largest))) + 0.0


def _shape(nodes: list[Node], subject: int, terms: Weighted) -> tuple[Cases, float]:
    """And what is left for the intercept, so that the first piece ends at 0."""
    if nodes[terms[0][1]].name == "in_set":
        effects, alike = defaultdict(list), defaultdict(list)
        for b, term in terms:
            for member in nodes[term].value:
                effects[member].append(b)
        for member, own in sorted(effects.items()):
            alike[tidy_sum(*own)].append(member)
        alike.pop(0, None)
        return Cases(subject, [], sorted(alike.items(), reverse=True)), 0.0
    parts = [(b, *_kind_and_cut(nodes, subject, term)) for b, term in terms]
    cuts = sorted({cut for _, _, cut in parts if cut})
    lines = [(low, high, *_line(parts, low)) for low, high in pairwise([None, *cuts, None])]
    shift = lines[0][2] + lines[0][3] * _origin(*lines[0][:2])
    pieces = [
        Piece(low, high, tidy_sum(a, b * _origin(low, high), -shift), b)
        for low, high, a, b in lines
    ]
    return Cases(subject, pieces, []), shift


def _kind_and_cut(nodes: list[Node], subject: int, term: int) -> tuple[str, Cut | None]:
    name, arguments, _ = nodes[term]
    return (
        ("line", None) if term == subject else (name, (nodes[arguments[1]].value, name != "less"))
    )


def _line(parts: list[tuple[float, str, Cut | None]], low: Cut | None) -> tuple[float, float]:
    """The intercept and the slope of their sum, just above a cut."""
    constants, slopes = [], []
    for b, kind, cut in parts:
        above = bool(low and cut and cut <= low)
        if kind in ("greater", "less"):
            constants.append(b * (above == (kind == "greater")))
        elif cut is None or above == (kind == "max"):
            slopes.append(b)
        else:
            constants.append(b * cut[0])
    return tidy_sum(*constants), tidy_sum(*slopes)


def guards(formula: Formula) -> dict[int, tuple[int, float]]:
    """Each max(column, least) that just keeps a logarithm, a root or a divisor defined.

    By its position: the column's node, and that least value.
    """
    nodes, exposed = formula.nodes, set(formula.roots)  # Those whose value counts as it is.
    for position in reversed(range(len(nodes))):
        name, arguments, _ = nodes[position]
        passes = name == "square" or (name == "add" and nodes[arguments[1]].name == "constant")
        if name not in ("ln", "root") and (not passes or position in exposed):
            exposed.update(arguments[:1] if name == "over" else arguments)
    return {
        position: (arguments[0], nodes[arguments[1]].value)
        for position, (name, arguments, _) in enumerate(nodes)
        if name == "max" and position not in exposed
        if _is_column(nodes, arguments[0]) and nodes[arguments[1]].name == "constant"
    }
