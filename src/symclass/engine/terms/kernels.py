"""The values of terms: products of basis functions, each a transform of a stored row."""

import numpy as np
from numpy import float32

from symclass.engine.core.jit import helper, kernel
from symclass.engine.linalg.dense import dot

# What is done to a stored row x, with a constant c.
PLAIN, ABOVE, BELOW, EQUAL, MAXIMUM, MINIMUM, QUADRATIC = range(7)


@helper
def _multiply(out: np.ndarray, x: np.ndarray, transform: int, c: float) -> None:
    # Numba moves each test out of the loop, which is then vectorised.
    if transform == PLAIN:
        for i in range(len(out)):
            out[i] *= x[i]
    elif transform == ABOVE:
        for i in range(len(out)):
            out[i] = out[i] if x[i] > c else float32(0)
    elif transform == BELOW:
        for i in range(len(out)):
            out[i] = out[i] if x[i] < c else float32(0)
    elif transform == EQUAL:
        for i in range(len(out)):
            out[i] = out[i] if x[i] == c else float32(0)
    elif transform == MAXIMUM:
        for i in range(len(out)):
            out[i] *= x[i] if x[i] > c else c
    elif transform == MINIMUM:
        for i in range(len(out)):
            out[i] *= x[i] if x[i] < c else c
    else:
        for i in range(len(out)):
            out[i] *= (x[i] - c) * (x[i] - c)


@kernel
def standard_terms(
    stored: np.ndarray,
    which: np.ndarray,
    transforms: np.ndarray,
    constants: np.ndarray,
    proportions: np.ndarray,
    moments: np.ndarray,
    out: np.ndarray,
) -> None:
    """Write each term, less its mean and over its scale, to `out`, which has a row to spare.

    `which` row, `transforms` and `constants` are (terms, factors), and row 0 is no factor.
    `moments` is (terms, 2): it gets the mean and the scale, and comes with the least scale allowed.
    """
    scratch = out[len(out) - 1]
    for t in range(len(which)):
        row = out[t]
        for i in range(len(row)):
            row[i] = 1
        for f in range(which.shape[1]):
            if which[t, f]:
                _multiply(row, stored[which[t, f]], transforms[t, f], constants[t, f])
        mean = float32(dot(row, proportions)) if which[t, 0] else float32(0)
        for i in range(len(row)):
            row[i] -= mean
            scratch[i] = row[i] * proportions[i]
        # What is left of a constant is rounding, which must stay small.
        scale = max(np.sqrt(dot(row, scratch)), moments[t, 1], 1e-4 * abs(mean), 1e-12)
        moments[t, 0], moments[t, 1] = mean, scale
        factor = float32(1 / scale)
        for i in range(len(row)):
            row[i] *= factor


@kernel
def weighted_sums(
    values: np.ndarray, outputs: np.ndarray, factors: np.ndarray, out: np.ndarray
) -> None:
    """Add each row of `values`, times its factor, to its own one of the outputs."""
    for v in range(len(values)):
        row, total, factor = values[v], out[outputs[v]], float32(factors[v])
        for i in range(len(row)):
            total[i] += factor * row[i]


@kernel
def own_products(
    values: np.ndarray, outputs: np.ndarray, vectors: np.ndarray, out: np.ndarray
) -> None:
    """Write the product of each row of `values` with its own output's vector."""
    for v in range(len(values)):
        out[v] = dot(values[v], vectors[outputs[v]])
