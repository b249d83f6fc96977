"""The reasons for a prediction: what each column contributes to a row's score."""

from collections.abc import Iterable, Sequence
from itertools import count, islice
from typing import Any

import numpy as np

from symclass.formulas.additive import AdditiveModel

_BLOCK = 8  # This many candidates are ranked at a time, which bounds the memory.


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
            raise ValueError("The means are not those of this formula's terms.")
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
    for start in count(0, _BLOCK):
        block = list(islice(candidates, _BLOCK))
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
