"""Which of a formula's columns help on rows that its search did not see.

That a column recurs in the folds' formulas proves little, as they share most of their rows, and so
their noise. Here it has to lower the loss on each fold's own test rows.
"""

import numpy as np

from symclass.formulas import Formula
from symclass.search.metrics import mean, row_losses, standard_error
from symclass.selection.finalists import Finalist
from symclass.selection.problem import Problem

_STANDARD_ERRORS = 2.5
_MOST_ROWS, _SHUFFLES, _MOST_COLUMNS = 4000, 8, 60  # rows of a fold


def supported_columns(problem: Problem, finalist: Finalist) -> dict[str, bool]:
    """For the saved formula's columns: whether shuffling each clearly raises the folds' loss."""
    assert finalist.formula is not None
    names = [finalist.formula.columns[j] for j in finalist.formula.used_columns()]
    folds = [
        (formula, fold.test[:: 1 + len(fold.test) // _MOST_ROWS])
        for formula, fold in zip(finalist.candidate.formulas, problem.folds, strict=True)
        if formula
    ]
    if not folds or len(names) > _MOST_COLUMNS:
        return {}
    scored = np.concatenate([rows for _, rows in folds])
    clusters, weights = problem.clusters(scored), problem.table.weights_of(scored)
    rises = [_rises(problem, formula, rows, names) for formula, rows in folds]
    gains = (mean(own, weights) for own in np.concatenate(rises, axis=1))
    return {
        name: gain.value > _STANDARD_ERRORS * standard_error(gain.influence, clusters)
        for name, gain in zip(names, gains, strict=True)
    }


def _rises(problem: Problem, formula: Formula, rows: np.ndarray, names: list[str]) -> np.ndarray:
    """(columns, rows): how much each row's loss rises when a column comes from another row."""
    rng, copies = np.random.default_rng(0), np.tile(rows, _SHUFFLES)
    donors = np.concatenate([rng.permutation(rows) for _ in range(_SHUFFLES)])
    values = problem.table.columns_of(copies)

    def losses(changed: dict[str, np.ndarray]) -> np.ndarray:
        predictions = problem.predictions(copies, formula.predict_proba(values | changed))
        return row_losses(predictions).reshape(_SHUFFLES, -1).mean(axis=0)

    used, own = {formula.columns[j] for j in formula.used_columns()}, losses({})
    shuffled = ({name: problem.table.values[name][donors]} for name in names)
    return np.array(
        [losses(each) - own if used & each.keys() else 0 * own for each in shuffled]
    ).reshape(len(names), len(rows))
