"""The training rows as evolution sees them: distinct, weighted and standardised.

No step uses a matrix product, whose rounding depends on the CPU.
"""

from typing import NamedTuple

import numpy as np

from symclass.classifiers.base.inputs import Weights


class Sample(NamedTuple):
    X: np.ndarray  # (rows, features) float64, column-major
    codes: np.ndarray  # (rows,) position in `classes_`
    weights: np.ndarray  # (rows,) positive
    n_classes: int
    mean: np.ndarray  # (features,) what was subtracted
    scale: np.ndarray  # (features,) what was divided by
    class_sizes: np.ndarray  # (n_classes,) the equally weighted rows that each class is worth
    copies: np.ndarray  # (rows,) how many of the caller's rows each stands for
    worth: float  # the rows that a weight of 1 counts for
    row_positions: np.ndarray
    class_weighted: bool  # whether `class_weight` has changed the classes' shares


def new_sample(
    X: np.ndarray, codes: np.ndarray, weights: np.ndarray, given: Weights, standardize: bool
) -> Sample:
    """`weights` are the `given` ones times those of the classes. Every class has a row."""
    sizes = given.class_sizes(codes)
    shares = [np.bincount(codes, each) / each.sum() for each in (weights, given.relative)]
    sums = np.array([weights, given.counts])
    if not weights.all():
        X, codes, sums = X[weights > 0], codes[weights > 0], sums[:, weights > 0]
    columns, codes, (weights, copies), positions = _merge_rows(
        np.ascontiguousarray(X.T), codes, sums
    )
    mean, scale = np.zeros(len(columns)), np.ones(len(columns))
    if standardize:
        mean, scale = _standardize(columns, weights)
    rest = sizes, copies, given.worth, positions, not np.allclose(*shares)
    return Sample(columns.T, codes, weights, len(sizes), mean, scale, *rest)


def _spread(columns: np.ndarray) -> np.ndarray:
    """Each column's range, or 1 for a constant one, as (features, 1)."""
    spread = np.ptp(columns, axis=1, keepdims=True)
    return np.where(spread > 0, spread, 1)


def _merge_rows(
    columns: np.ndarray, codes: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, ...]:
    """Sort the rows, and add up the `weights` of repeats. That and `columns` are (any, rows).

    Discrete data shrinks, and a model no longer depends on the order of its rows, nor on whether
    a row came twice or with twice the weight.
    """
    # One sort, along a fixed oblique direction that the columns' units do not change, brings
    # equal rows together.
    direction = np.random.default_rng(0).random((len(columns), 1))
    along = columns - columns.min(axis=1, keepdims=True)
    along *= direction / _spread(columns)
    order = np.argsort(along.sum(axis=0) + codes, kind="stable")
    columns = np.take(columns, order, axis=1, out=along, mode="clip")  # "clip" needs no buffer
    codes, weights = codes[order], weights.take(order, axis=1)
    differs = (columns[:, 1:] != columns[:, :-1]).any(axis=0) | (codes[1:] != codes[:-1])
    positions = np.zeros_like(order)
    positions[order[1:]] = np.cumsum(differs)
    if differs.all():
        return columns, codes, weights, positions
    firsts = np.flatnonzero(np.concatenate([[True], differs]))
    return (
        columns.take(firsts, axis=1),
        codes[firsts],
        np.add.reduceat(weights, firsts, axis=1),
        positions,
    )


def _standardize(columns: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Give each column mean 0 and variance 1, in place. Returns the means and scales."""
    shares, spread = weights / weights.sum(), _spread(columns)
    # Measured from the first row, a constant column comes out as exactly 0.
    origin = columns[:, :1].copy()
    columns -= origin
    scratch = columns * shares
    shift = scratch.sum(axis=1, keepdims=True)
    columns -= shift
    # In units of the spread, so that squares neither overflow nor vanish.
    np.multiply(columns, 1 / spread, out=scratch)
    scratch *= scratch
    scratch *= shares
    scale = np.sqrt(scratch.sum(axis=1, keepdims=True)) * spread
    scale[scale == 0] = 1
    columns /= scale
    return (origin + shift).ravel(), scale.ravel()
