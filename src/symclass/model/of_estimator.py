"""A fitted symbolic estimator as a model, which can be saved, exported and asked for reasons."""

from typing import Any

from symclass.formulas import Formula
from symclass.model.decision import Decision
from symclass.model.model import Model
from symclass.tables.cells import Column
from symclass.tables.cells.words import category_key


def model_of(estimator: Any) -> Model:
    if not isinstance(formula := getattr(estimator, "formula_", None), Formula):
        raise TypeError(
            "save_model takes the result of `select`, a model, or a fitted symbolic estimator "
            f"outside any pipeline; this {type(estimator).__name__} is none of those."
        )
    columns = [
        Column(name, kind, exact_name=True, categories=_categories(estimator, formula, j))
        for j, (name, kind) in enumerate(zip(formula.columns, formula.kinds, strict=True))
    ]
    return Model(
        "y",
        list(formula.labels),
        columns,
        type(estimator).__name__,
        {
            k: v
            for k, v in estimator.get_params(deep=False).items()
            if type(v) in (bool, int, float, str)
        },
        None,
        formula,
        Decision(positive=1 if len(formula.labels) == 2 else None),
        header=list(formula.columns),
        term_means=estimator._term_means(),
    )


def _categories(estimator: Any, formula: Formula, j: int) -> tuple[str, ...]:
    """Those that the formula names, and any others that a table's reader would take for them."""
    sets = (
        n for n in formula.nodes if n.name == "in_set" and formula.nodes[n.arguments[0]].value == j
    )
    named = {member for node in sets for member in node.value}
    keys, known = set(map(category_key, named)), getattr(estimator, "_categories", {})
    alike = {
        each for each in known.get(formula.columns[j], ()) if each and category_key(each) in keys
    }
    return tuple(sorted(named | alike))
