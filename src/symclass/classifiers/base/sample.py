"""The training rows as a search sees them: distinct, weighted and standardised.

No step uses a matrix product, because its rounding depends on the CPU.
"""

from typing import NamedTuple

import numpy as np

from symclass.classifiers.base.inputs import Weights


class Sample(NamedTuple):
    """The distinct training rows that have a weight."""

    X: np.ndarray  # (rows, features) float64, column-major
    codes: np.ndarray  # (rows,) the encoded labels, which are positions in `classes_`
    weights: np.ndarray  # (rows,) all positive
    n_classes: int
    mean: np.ndarray  # (features,) what was subtracted from each column
    scale: np.ndarray  # (features,) what each column was then divided by
    class_sizes: np.ndarray  # (n_classes,) each class's effective sample size
    copies: np.ndarray  # (rows,) how many of the caller's rows each row stands for
    worth: float  # the effective sample size of a weight of 1
    row_positions: np.ndarray  # For each of the caller's rows that has a weight, its row here.


def new_sample(
    X: np.ndarray, y: np.ndarray, weights: np.ndarray, given: Weights, standardize: bool
) -> Sample:
    """Return the sample of the rows X, with the encoded labels y. Every class must have a row.

    `weights` are the `given` weights times the class weights.
    """
    class_sizes = given.class_sizes(y)
    totals = np.array([weights, given.counts])
    if not weights.all():
        kept = weights > 0
        X, y, totals = X[kept], y[kept], totals[:, kept]
    columns, y, (weights, copies), row_positions = _merge_rows(np.ascontiguousarray(X.T), y, totals)
    mean, scale = np.zeros(len(columns)), np.ones(len(columns))
    if standardize:
        mean, scale = _standardize(columns, weights)
    return Sample(
        columns.T,
        y,
        weights,
        len(class_sizes),
        mean,
        scale,
        class_sizes,
        copies,
        given.worth,
        row_positions,
    )


def _ranges(columns: np.ndarray) -> np.ndarray:
    """Return each column's range, or 1 for a constant column, in the shape (features, 1)."""
    ranges = np.ptp(columns, axis=1, keepdims=True)
    return np.where(ranges > 0, ranges, 1)


def _merge_rows(columns: np.ndarray, y: np.ndarray, totals: np.ndarray) -> tuple[np.ndarray, ...]:
    """Sort the rows, and merge equal ones by adding up their `totals`.

    `columns` and `totals` have the rows on their last axis. Returns the three arguments for the
    merged rows, and the position of each original row among them. Discrete data shrinks in this
    way. A model also no longer depends on the order of the rows, or on whether a row was given
    twice or with twice the weight.
    """
    # One sort brings equal rows together. Its key is a fixed random projection of the columns,
    # scaled so that their units do not matter.
    projection = np.random.default_rng(0).random((len(columns), 1))
    scratch = columns - columns.min(axis=1, keepdims=True)
    scratch *= projection / _ranges(columns)
    keys = scratch.sum(axis=0) + y
    order = np.argsort(keys)
    if not np.diff(keys[order]).all():
        # Only the slower, stable sort puts ties in the same order on every CPU.
        order = np.argsort(keys, kind="stable")
    columns = np.take(columns, order, axis=1, out=scratch, mode="clip")  # "clip" needs no buffer.
    y, totals = y[order], totals.take(order, axis=1)
    differs = (columns[:, 1:] != columns[:, :-1]).any(axis=0) | (y[1:] != y[:-1])
    positions = np.zeros_like(order)
    positions[order[1:]] = np.cumsum(differs)
    if differs.all():
        return columns, y, totals, positions
    firsts = np.flatnonzero(np.concatenate([[True], differs]))
    totals = np.add.reduceat(totals, firsts, axis=1)
    return columns.take(firsts, axis=1), y[firsts], totals, positions


def _standardize(columns: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Standardise the columns in place. Return their weighted means and standard deviations."""
    weights, ranges = weights / weights.sum(), _ranges(columns)
    # When it is measured from its first row, a constant column comes out as exactly 0.
    origin = columns[:, :1].copy()
    columns -= origin
    scratch = columns * weights
    shift = scratch.sum(axis=1, keepdims=True)
    columns -= shift
    # The squares are taken in units of the range, so that they neither overflow nor underflow.
    np.multiply(columns, 1 / ranges, out=scratch)
    scratch *= scratch
    scratch *= weights
    scale = np.sqrt(scratch.sum(axis=1, keepdims=True)) * ranges
    scale[scale == 0] = 1
    columns /= scale
    return (origin + shift).ravel(), scale.ravel()
