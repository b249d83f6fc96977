"""The arithmetic of FormulaClf's regressions: term values, the softmax, and the sweep operator.

Arrays over the training rows are float32, with the rows on the last axis, padded to a multiple of
LANES. A kernel cannot allocate memory, so the caller passes arrays for results and scratch space.
"""

import numpy as np
from numpy import float32

from symclass.engine.core.elementary import decay, log
from symclass.engine.core.jit import helper, inlined, kernel
from symclass.engine.core.vectors import WIDTH, broadcast, larger, load, store, total, widened
from symclass.engine.linalg import dot

# The transforms of a stored row x with a constant c, which are x, [x > c], [x < c], [x = c],
# max(x, c), min(x, c) and (x - c)**2.
PLAIN, ABOVE, BELOW, EQUAL, MAXIMUM, MINIMUM, QUADRATIC = range(7)

_BLOCK = 8  # This many pivots are applied to a row of a matrix while the row is in the cache.


@helper
def _multiply(out: np.ndarray, x: np.ndarray, transform: int, c: float) -> None:
    """Multiply `out` by a transform of `x`. A separate loop for each case can be vectorised."""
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
    factors: np.ndarray,
    transforms: np.ndarray,
    constants: np.ndarray,
    proportions: np.ndarray,
    moments: np.ndarray,
    out: np.ndarray,
) -> None:
    """Write the standardised values of some terms to `out`, (terms + 1, rows).

    The last row of `out` is scratch space. `factors`, `transforms` and `constants` have the shape
    (terms, 3), and describe each term's basis functions. A factor is a row of `stored`, and 0 means
    no factor. `proportions` are the rows' weights, and sum to 1.

    `moments` has the shape (terms, 2). On entry, its second column has the smallest scale allowed.
    On exit, it has each term's mean and scale.
    """
    scratch = out[len(out) - 1]
    for t in range(len(factors)):
        row = out[t]
        for i in range(len(row)):
            row[i] = 1
        for f in range(factors.shape[1]):
            if factors[t, f]:
                _multiply(row, stored[factors[t, f]], transforms[t, f], constants[t, f])
        mean = float32(dot(row, proportions)) if factors[t, 0] else float32(0)
        for i in range(len(row)):
            row[i] -= mean
            scratch[i] = row[i] * proportions[i]
        # After centring, a constant term is only rounding noise, which must not be scaled up.
        scale = max(np.sqrt(dot(row, scratch)), moments[t, 1], 1e-4 * abs(mean), 1e-12)
        moments[t, 0], moments[t, 1] = mean, scale
        factor = float32(1 / scale)
        for i in range(len(row)):
            row[i] *= factor


@kernel
def weighted_sums(
    values: np.ndarray, outputs: np.ndarray, coefficients: np.ndarray, out: np.ndarray
) -> None:
    """For each variable v, add coefficients[v] * values[v] to out[outputs[v]]."""
    for v in range(len(values)):
        row, sums, coefficient = values[v], out[outputs[v]], float32(coefficients[v])
        for i in range(len(row)):
            sums[i] += coefficient * row[i]


@kernel
def output_products(
    values: np.ndarray, outputs: np.ndarray, vectors: np.ndarray, out: np.ndarray
) -> None:
    """For each variable v, set out[v] to the inner product of values[v] and vectors[outputs[v]]."""
    for v in range(len(values)):
        out[v] = dot(values[v], vectors[outputs[v]])


@kernel
def softmax_loss(scores: np.ndarray, labels: np.ndarray, out: np.ndarray) -> float:
    """Write the softmax of `scores` to `out`, and return the summed log loss.

    All three arrays are (classes, rows). `labels` has each row's weight in its true class, and 0 in
    the other classes.
    """
    loss = broadcast(0.0)
    for i in range(0, scores.shape[1], WIDTH):
        largest, denominator = load(scores[0], i), broadcast(float32(0))
        for k in range(1, len(scores)):
            largest = larger(load(scores[k], i), largest)
        for k in range(len(scores)):
            numerator = decay(load(scores[k], i) - largest)
            store(out[k], i, numerator)
            denominator += numerator
        log_denominator = log(denominator)
        for k in range(len(scores)):
            store(out[k], i, load(out[k], i) / denominator)
            loss += widened(load(labels[k], i) * ((largest - load(scores[k], i)) + log_denominator))
    return total(loss)


def sweep(matrix: np.ndarray, pivots: np.ndarray) -> None:
    """Apply Goodnight's (1979) sweep operator to a symmetric matrix, in place, at each of `pivots`.

    Sweeping a variable brings it into a least-squares regression, and sweeping it again takes it
    out. The block of the variables that are in holds minus its inverse. Their rows hold the
    regression coefficients of the other variables on them. The remaining block holds the cross
    products of those regressions' residuals.
    """
    _sweep(matrix, pivots, np.empty((_BLOCK, len(matrix))))


@inlined
def _eliminate(row: np.ndarray, i: int, pivot_row: np.ndarray, k: int) -> None:
    """Update row i for a sweep at pivot k, whose row was `pivot_row` before the sweep."""
    pivot = pivot_row[k]
    if i == k:
        for j in range(len(row)):
            row[j] /= abs(pivot)
        row[k] = -1 / pivot
    elif pivot_row[i] != 0:
        ratio = pivot_row[i] / pivot
        for j in range(len(row)):
            row[j] -= ratio * pivot_row[j]
        row[k] = pivot_row[i] / abs(pivot)


@helper
def sweep_one(matrix: np.ndarray, k: int, pivot_row: np.ndarray) -> None:
    """Sweep one pivot, from within another kernel. `pivot_row` is scratch space."""
    for j in range(len(matrix)):
        pivot_row[j] = matrix[k, j]
    for i in range(len(matrix)):
        _eliminate(matrix[i], i, pivot_row, k)


@kernel
def _sweep(matrix: np.ndarray, pivots: np.ndarray, saved: np.ndarray) -> None:
    for start in range(0, len(pivots), _BLOCK):
        block = pivots[start : start + _BLOCK]
        # First sweep the block's own rows, and save each pivot's row. Then update all other rows.
        for b, k in enumerate(block):
            for j in range(len(matrix)):
                saved[b, j] = matrix[k, j]
            for i in block:
                _eliminate(matrix[i], i, saved[b], k)
        for i in range(len(matrix)):
            done = False
            for k in block:
                done |= i == k
            if not done:
                for b, k in enumerate(block):
                    _eliminate(matrix[i], i, saved[b], k)


@kernel
def weighted_squares(
    terms: np.ndarray, weights: np.ndarray, scratch: np.ndarray, out: np.ndarray
) -> None:
    """Write each term's weighted sum of squares to `out`. `scratch` is as long as `weights`."""
    for t in range(len(terms)):
        row = terms[t]
        for i in range(len(row)):
            scratch[i] = row[i] * weights[i]
        out[t] = dot(row, scratch)


@kernel
def best_gains(
    cross: np.ndarray,
    squares: np.ndarray,
    inverse: np.ndarray,
    coefficients: np.ndarray,
    savings: np.ndarray,
    ridge: float,
    out: np.ndarray,
) -> None:
    """Write to `out` how far each candidate would lower a quadratic model of the loss.

    The candidate may be added to the model, or may replace one of its variables.

    Parameters
    ----------
    cross : (candidates, variables + 1)
        Each candidate's Hessian entries with the model's variables, and then its gradient.
    squares : (candidates,)
        Each candidate's own diagonal entry of the Hessian.
    inverse : (variables, variables)
        The inverse of the model's Hessian.
    coefficients, savings : (variables,)
        The model's coefficients, and the penalty that dropping each variable would save.
    out : (candidates + variables,)
        Its last entries are scratch space.
    """
    size, regression = len(coefficients), out[len(cross) :]
    for c in range(len(cross)):
        # Regress the candidate on the model's variables. Only the residual part of it is new.
        gradient, residual = cross[c, size], squares[c]
        for i in range(size):
            regression[i] = 0
        for j in range(size):
            for i in range(size):
                regression[i] += inverse[j, i] * cross[c, j]
        for i in range(size):
            residual -= regression[i] * cross[c, i]
        residual = max(residual, 1e-5 * squares[c]) + ridge
        best = gradient * gradient / (2 * residual)
        for i in range(size):
            part = regression[i] / inverse[i, i]
            exchanged = gradient + part * coefficients[i]  # the gradient without variable i
            gained = exchanged * exchanged / (residual + part * regression[i])
            lost = coefficients[i] ** 2 / inverse[i, i]
            best = max(best, (gained - lost) / 2 + savings[i])
        out[c] = best


@kernel
def add_outer(matrix: np.ndarray, a: np.ndarray, b: np.ndarray) -> None:
    """Add outer(a, b) + outer(b, a) to `matrix`, in place."""
    for i in range(len(matrix)):
        row, a_i, b_i = matrix[i], a[i], b[i]
        for j in range(len(row)):
            row[j] += a_i * b[j] + b_i * a[j]
