"""Open the FormulaClf and PointsClf estimators that earlier releases pickled.

Those pickles name the classes in `__all__`, and `moved.py` directs their old modules here.
"""

from typing import Any, NamedTuple

import numpy as np

from symclass.tables.dataset import Schema
from symclass.tables.encode import Indicator, Members, Number
from symclass.tables.parsers import Column

__all__ = ["Gap", "Members", "Number", "Units", "upgraded_state"]


class Gap:
    """The former name of `Indicator`, which marks a column's missing values."""

    def __new__(cls, column: int, _direction: int = 0) -> Any:
        return Indicator(column)


class Units(NamedTuple):
    """How the first release of FormulaClf scaled its columns. It took only finite numbers."""

    origin: np.ndarray
    factor: np.ndarray
    binary: np.ndarray


def upgraded_state(state: dict[str, Any]) -> dict[str, Any]:
    """Return the current attributes of an estimator whose pickled `state` has no schema."""
    state = {"_ranks": ()} | state
    if "_units" in state:
        state["_features"] = {
            j: Number(j, None, origin=origin, factor=factor, binary=binary)
            for j, (origin, factor, binary) in enumerate(zip(*state.pop("_units"), strict=True))
        }
    if "path_" in state:
        state["path_"] = [
            step._replace(terms=[_with_negations(term, state["_features"]) for term in step.terms])
            for step in state["path_"]
        ]
    formula = state["formula_"]
    categories = state.pop("_categories", None) or {}
    if not categories:  # Some releases kept only the categories that the formula names.
        for position, node in enumerate(formula.nodes):
            if node.name == "in_set":
                name = formula.columns[formula.column_of(position)]
                categories[name] = (*categories.get(name, ()), *node.value)
    state.pop("_kinds", None)
    columns = (
        Column(name, kind, categories=tuple(sorted(set(categories.get(name, ())) - {""})))
        for name, kind in zip(formula.columns, formula.kinds, strict=True)
    )
    return state | {"_schema": Schema.of(columns)}


def _with_negations(term: list[Any], features: dict[int, Any]) -> list[Any]:
    """Return a term in which [x == 0] is written as 1 - x wherever x is binary.

    The first releases built their formulas that way, and `pruned` has to give the same models.
    """
    written: list[Any] = []
    for token in term:
        written.append(token)
        match written[-3:]:
            case [("feature", j), ("constant", 0), ("equal", _)]:
                feature = features[int(j)]
                if not isinstance(feature, Number) or feature.binary:
                    written[-3:] = [("constant", 1), ("feature", j), ("sub", 0)]
    return written
