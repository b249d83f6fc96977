"""A points card: conditions with whole points, and the risk of each total."""

from typing import NamedTuple

import numpy as np

from symclass.formulas.algebra import weighted_terms
from symclass.formulas.formula import Formula


class Card(NamedTuple):
    """The log odds of the class `positive` are intercept + slope * total."""

    conditions: list[tuple[int, int]]  # the points, and the position of the node
    intercept: float
    slope: float  # above 0
    positive: int

    @property
    def totals(self) -> list[int]:
        sums = {0}
        for points, _ in self.conditions:
            sums |= {total + points for total in sums}
        return sorted(sums)

    @property
    def risks(self) -> np.ndarray:
        """Of each of the `totals`."""
        return np.exp(-np.logaddexp(0, -self.intercept - self.slope * np.array(self.totals)))


def as_card(formula: Formula) -> Card | None:
    """None unless the score is a line in a sum of conditions, each on one column, by points."""
    if (positive := formula.scored_class()) is None:
        return None
    nodes = formula.nodes
    outer, intercept = weighted_terms(nodes, formula.roots[positive])
    if len(outer) != 1:
        return None
    (slope, total), sign = outer[0], int(np.sign(outer[0][0]))
    parts, constant = weighted_terms(nodes, total)
    parts = [
        (-b, nodes[at].arguments[0]) if nodes[at].name == "neg" else (b, at) for b, at in parts
    ]
    if constant or nodes[total].name not in ("add", "sub"):
        return None
    if not all(b % 1 == 0 and _is_condition(formula, part) for b, part in parts):
        return None
    return Card([(sign * int(b), part) for b, part in parts], intercept, abs(slope), positive)


def _is_condition(formula: Formula, position: int) -> bool:
    name, arguments, _ = formula.nodes[position]
    parts = [formula.nodes[i] for i in arguments]
    if name == "coalesce":
        return formula.kinds[int(parts[0].value)] == "boolean"
    if name in ("greater", "less", "equal"):
        return [part.name for part in parts] == ["coalesce", "constant"]
    return name in ("in_set", "is_missing")


def percent(risk: float) -> str:
    """With a decimal near either end, and never 0 or 100."""
    if not 0.0005 < risk < 0.9995:
        return "<0.1%" if risk < 0.5 else ">99.9%"
    return f"{risk:.{0 if 0.0995 < risk < 0.99 else 1}%}"
