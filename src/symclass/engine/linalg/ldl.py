"""Cholesky's factorisation without roots, S = L D L', of one matrix in each lane of a vector."""

import numpy as np

from symclass.engine.core.jit import helper, pasted
from symclass.engine.core.vectors import EVERY_LANE, load, spread, store, where


@helper
def decompose(matrix: np.ndarray, size: int, pivots: np.ndarray) -> int:
    """Replace the lower triangle of `matrix`, (size, size, WIDTH), by L.

    `pivots`, (size, WIDTH), comes in as the least that each pivot may be and goes out as D.
    Returns the mask of the matrices in which no pivot had to be raised. The diagonal and the upper
    triangle are used as scratch.
    """
    regular = EVERY_LANE
    for j in range(size):
        pivot = load(matrix, (j, j))
        for m in range(j):
            rest = load(matrix, (j, m))
            for i in range(m):
                rest -= load(matrix, (i, j)) * load(matrix, (m, i))
            factor = rest * load(matrix, (m, m))
            store(matrix, (m, j), rest)
            store(matrix, (j, m), factor)
            pivot -= rest * factor
        large = load(pivots, j) < pivot
        regular &= large
        store(pivots, j, where(large, pivot, load(pivots, j)))
        store(matrix, (j, j), spread(1.0) / load(pivots, j))
    return regular


@pasted
def solve(lower: np.ndarray, size: int, pivots: np.ndarray, values: np.ndarray) -> None:
    """Replace `values`, (size, WIDTH), by x where L D L' x = values."""
    for j in range(size):
        rest = load(values, j)
        for m in range(j):
            rest -= load(lower, (j, m)) * load(values, m)
        store(values, j, rest)
    for j in range(size - 1, -1, -1):
        rest = load(values, j) / load(pivots, j)
        for m in range(j + 1, size):
            rest -= load(lower, (m, j)) * load(values, m)
        store(values, j, rest)
