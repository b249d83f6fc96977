"""From fitted estimators to the model that is saved."""

from typing import Any

import numpy as np

from symclass.formulas import Formula, additive
from symclass.model.decision import Calibration, Decision
from symclass.model.model import BlackBox, Model
from symclass.tables.fold import Fold
from symclass.tables.labelled import LabelledTable

_ROWS_TO_ARRANGE_BY = 5000


def build_model(
    table: LabelledTable,
    rows: np.ndarray,
    classifier: str,
    params: dict[str, Any],
    *,
    formula: Formula | None,
    black_box: BlackBox | None,
    decision: Decision,
) -> Model:
    """The model that was fitted on these `rows`, with what it must remember of them."""
    if formula:
        spread_out = rows[:: 1 + len(rows) // _ROWS_TO_ARRANGE_BY]
        formula = additive.arranged(formula, table.columns_of(spread_out), decision.positive)
    return Model(
        table.target,
        table.classes,
        table.columns,
        classifier,
        params,
        black_box,
        formula,
        decision,
        table.profiles(rows),
        table.header,
        additive.term_means(formula, table.columns_of(rows), table.weights_of(rows))
        if formula
        else None,
    )


def black_box_of(fitted: Any, fold: Fold, calibration: Calibration) -> BlackBox:
    """From what `Entry.build` made, once it is fitted on `fold`."""
    if hasattr(fitted, "steps"):
        return BlackBox(fold.features, fitted[0].mean_, fitted[0].scale_, fitted[-1], calibration)
    width = len(fold.features)
    return BlackBox(fold.features, np.zeros(width), np.ones(width), fitted, calibration)
