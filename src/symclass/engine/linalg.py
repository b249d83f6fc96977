"""The little linear algebra that fits need. BLAS would round differently on each CPU.

A vector over the rows is contiguous float32, and a multiple of LANES long. Small matrices are
float64.
"""

import math

import numpy as np

from symclass.engine.core.elementary import log
from symclass.engine.core.evaluator import aligned
from symclass.engine.core.jit import LANES, helper, inlined, kernel, pasted
from symclass.engine.core.vectors import (
    EVERY_LANE,
    WIDTH,
    Vector,
    broadcast,
    first,
    load,
    store,
    total,
    where,
)

_CHUNK = 512  # rows at a time, so that a chunk of every vector stays in the L2 cache
_TILE = 4  # The 4 x 4 running sums of a tile just fit into the CPU's registers.

FourVectors = tuple[Vector, Vector, Vector, Vector]


def rows_of(*shape: int, zeros: bool = True) -> np.ndarray:
    """Return a float32 array whose last axis runs over the rows."""
    return aligned(math.prod(shape)).reshape(shape) if zeros else np.empty(shape, np.float32)


def padded(values: np.ndarray) -> np.ndarray:
    """Return one value for each row as float32, with zeros up to a multiple of LANES."""
    out = rows_of(-(-len(values) // LANES) * LANES)
    out[: len(values)] = values
    return out


@kernel
def _take_logs(values: np.ndarray) -> None:
    for i in range(len(values)):
        values[i] = first(log(broadcast(np.float32(values[i]))))


def logs(values: np.ndarray) -> np.ndarray:
    """Return logarithms in float32 precision. Unlike NumPy's, they are the same on every CPU."""
    flat = values.astype(np.float64).ravel()
    _take_logs(flat)
    return flat.reshape(values.shape)


@inlined
def dot(a: np.ndarray, b: np.ndarray) -> float:
    """Return the sum of a * b, added in an order that is the same on every CPU."""
    even = odd = broadcast(np.float32(0))
    for i in range(0, len(a) - LANES + 1, LANES):
        even += load(a, i) * load(b, i)
        odd += load(a, i + WIDTH) * load(b, i + WIDTH)
    return np.float64(total(even + odd))


@inlined
def _load_four(vectors: np.ndarray, i: int, row: int) -> FourVectors:
    """Load from the vectors i to i + 3. Past the last vector, that one stands in."""
    last = len(vectors) - 1
    return (
        load(vectors, (i, row)),
        load(vectors, (min(i + 1, last), row)),
        load(vectors, (min(i + 2, last), row)),
        load(vectors, (min(i + 3, last), row)),
    )


@inlined
def _add_four(sums: FourVectors, x: Vector, y: FourVectors) -> FourVectors:
    return sums[0] + x * y[0], sums[1] + x * y[1], sums[2] + x * y[2], sums[3] + x * y[3]


@inlined
def _store_four(sums: FourVectors, out: np.ndarray, i: int, j: int) -> None:
    """Add the totals to `out[i, j : j + 4]`, as far as those places exist."""
    totals = total(sums[0]), total(sums[1]), total(sums[2]), total(sums[3])
    if i < len(out):
        for k in range(min(_TILE, out.shape[1] - j)):
            out[i, j + k] += totals[k]


@kernel
def _add_products(a: np.ndarray, b: np.ndarray, symmetric: bool, out: np.ndarray) -> None:
    """Add a @ b.T to `out`. If it is `symmetric`, only the lower triangle is computed."""
    if len(a) == 1 and not symmetric:
        for j in range(len(b)):
            out[0, j] = dot(a[0], b[j])
        return
    zero = broadcast(np.float32(0))
    for start in range(0, a.shape[1], _CHUNK):
        for i in range(0, len(a), _TILE):
            for j in range(0, i + 1 if symmetric else len(b), _TILE):
                s0 = s1 = s2 = s3 = zero, zero, zero, zero
                for row in range(start, min(start + _CHUNK, a.shape[1]), WIDTH):
                    x, y = _load_four(a, i, row), _load_four(b, j, row)
                    s0, s1 = _add_four(s0, x[0], y), _add_four(s1, x[1], y)
                    s2, s3 = _add_four(s2, x[2], y), _add_four(s3, x[3], y)
                _store_four(s0, out, i, j)
                _store_four(s1, out, i + 1, j)
                _store_four(s2, out, i + 2, j)
                _store_four(s3, out, i + 3, j)
    for i in range(len(out) if symmetric else 0):
        for j in range(i):
            out[j, i] = out[i, j]


def inner_products(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Return a @ b.T, for two arrays of vectors over the rows."""
    out = np.zeros((len(a), len(b)))
    _add_products(a, b, False, out)
    return out


def gram(vectors: np.ndarray) -> np.ndarray:
    """Return the inner products of the vectors with each other."""
    out = np.zeros((len(vectors), len(vectors)))
    _add_products(vectors, vectors, True, out)
    return out


@helper
def ldl_decompose(matrix: np.ndarray, size: int, pivots: np.ndarray) -> int:
    """Factor WIDTH symmetric matrices at once, one in each lane, as L D L'.

    `matrix` is (size, size, WIDTH). Its lower triangle is replaced by L, and the rest is used as
    scratch. `pivots` is (size, WIDTH). It holds a lower limit for each pivot, and is replaced by D.
    Returns the mask of the matrices in which no pivot had to be raised to its limit.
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
        store(matrix, (j, j), broadcast(1.0) / load(pivots, j))
    return regular


@pasted
def ldl_solve(lower: np.ndarray, size: int, pivots: np.ndarray, values: np.ndarray) -> None:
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
