"""Ridge-penalised softmax regression, by preconditioned conjugate gradients.

There is one output for each class, but only one for two classes: the first class then scores 0.
The preconditioner is each output's own block of the Hessian, so one output gets Newton's method.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy import float32

from symclass.engine.core import driver
from symclass.engine.core.elementary import decay, log
from symclass.engine.core.jit import helper, kernel
from symclass.engine.core.vectors import WIDTH, larger, load, spread, store
from symclass.engine.linalg.dense import combinations, dot, products, rows_of
from symclass.engine.linalg.hessian import Workspace, inverse_factor, new_workspace, solve

_TOLERANCE, _EACH = 0.005, 0.0003  # nats still to be gained, and more for each coefficient
_STEPS, _RESTARTS = 8, 12  # each restart brings a new preconditioner
# With more outputs than this, the blocks take most of the time. They are then kept, if the solution
# is within this share of the loss at which they were factored.
_FEW_OUTPUTS, _NEAR = 8, 0.03


class Softmax(NamedTuple):
    # The problem. Rows are padded to a multiple of LANES with weight 0.
    columns: np.ndarray  # (terms, rows) float32
    target: np.ndarray  # (outputs, rows) the chance that the row is of the output's class
    weight: np.ndarray  # (rows,)
    ridge: np.ndarray  # (outputs, terms) the penalty is ridge * coefficient**2 / 2
    # The solution.
    coefficients: np.ndarray  # (outputs, terms)
    residual: np.ndarray  # (outputs, rows) weight * (target - probability)
    curvature: np.ndarray  # (outputs, rows) weight * probability * (1 - probability)
    inverse: np.ndarray  # (outputs, terms, terms) inverse Cholesky factors of the blocks
    totals: np.ndarray  # (2,) the log loss and the penalty
    # The solver's state.
    scores: np.ndarray  # (outputs, rows)
    change: np.ndarray  # (outputs, rows) of the scores, along `direction`
    probabilities: np.ndarray  # (outputs, rows)
    direction: np.ndarray  # (outputs, terms)
    gradient: np.ndarray  # (outputs, terms) downhill
    solved: np.ndarray  # (outputs, terms) the preconditioned gradient
    previous: np.ndarray  # (outputs, terms) `solved`, one step ago
    scratch: np.ndarray  # (3, rows)


def fit_softmax(
    columns: np.ndarray,
    target: np.ndarray,
    weight: np.ndarray,
    ridge: np.ndarray,
    start: np.ndarray,
    pause: Callable[[], None],
    restarts: int = _RESTARTS,
) -> Softmax:
    """Minimise the penalised loss from the coefficients `start`, calling `pause` on the way.

    With no `restarts`, it is only evaluated there.
    """
    (outputs, terms), rows = ridge.shape, len(weight)
    residual, curvature = rows_of(2, outputs, rows)
    solution = start.copy(), residual, curvature, np.zeros((outputs, terms, terms)), np.zeros(2)
    scratch = *rows_of(3, outputs, rows), *np.zeros((4, outputs, terms)), rows_of(3, rows)
    model = Softmax(columns, target, weight, ridge, *solution, *scratch)
    workspace, stride = new_workspace(terms), max(driver.SLICE * 10 // (rows * terms**2), 1)
    _descend(model, 0)
    for _ in range(restarts):
        for first in range(0, outputs, stride):
            _precondition(model, workspace, first, min(first + stride, outputs))
            pause()
        before = model.totals.sum()
        steps = _descend(model, _STEPS)
        near = steps < _STEPS and model.totals.sum() > (1 - _NEAR) * before
        if steps == 0 or (near and outputs > _FEW_OUTPUTS):
            break
    return model


@kernel
def _precondition(model: Softmax, workspace: Workspace, first: int, last: int) -> None:
    for k in range(first, last):
        inverse_factor(
            model.columns, model.curvature[k], model.ridge[k], workspace, model.inverse[k]
        )


@kernel
def softmax_loss(
    scores: np.ndarray, target: np.ndarray, weight: np.ndarray, scratch: np.ndarray
) -> float:
    """The log loss of (outputs, rows) `scores`, which are turned into probabilities."""
    top, total, loss, lone = scratch[0], scratch[1], scratch[2], len(scores) == 1
    rows = range(0, len(top), WIDTH)
    for i in rows:
        highest = spread(float32(0 if lone else -np.inf))
        for k in range(len(scores)):
            highest = larger(load(scores, (k, i)), highest)
        store(top, i, highest)
        store(loss, i, highest)
        store(total, i, decay(highest) * float32(lone))
    for k in range(len(scores)):
        for i in rows:
            score = load(scores, (k, i))
            share = decay(load(top, i) - score)
            store(loss, i, load(loss, i) - load(target, (k, i)) * score)
            store(scores, (k, i), share)
            store(total, i, load(total, i) + share)
    for i in rows:
        store(loss, i, load(loss, i) + log(load(total, i)))
    for k in range(len(scores)):
        for i in rows:
            store(scores, (k, i), load(scores, (k, i)) / load(total, i))
    return dot(weight, loss)


@helper
def _loss(model: Softmax, step: float) -> float:
    """The penalised loss, `step` along the direction. Leaves the probabilities and residuals."""
    chance, weight, length = model.probabilities, model.weight, float32(step)
    for k in range(len(chance)):
        score, slope, moved = model.scores[k], model.change[k], chance[k]
        for i in range(len(weight)):
            moved[i] = score[i] + length * slope[i]
    loss, penalty = softmax_loss(chance, model.target, weight, model.scratch), 0.0
    for k in range(len(chance)):
        p, target = chance[k], model.target[k]
        residual, curvature = model.residual[k], model.curvature[k]
        for i in range(len(weight)):
            residual[i] = weight[i] * (target[i] - p[i])
            curvature[i] = weight[i] * p[i] * (float32(1) - p[i])
        for j in range(len(model.columns)):
            coefficient = model.coefficients[k, j] + step * model.direction[k, j]
            penalty += model.ridge[k, j] * coefficient * coefficient / 2
    model.totals[0], model.totals[1] = loss, penalty
    return model.totals[0] + penalty


@helper
def _direct(model: Softmax, before: float) -> float:
    """Choose a direction by Polak and Ribiere's rule. Returns the gradient's squared length."""
    direction, gradient = model.direction, model.gradient
    solved, previous = model.solved, model.previous
    length = overlap = 0.0
    products(model.residual, model.columns, gradient)
    for k in range(len(direction)):
        for j in range(len(model.columns)):
            gradient[k, j] -= model.ridge[k, j] * model.coefficients[k, j]
            previous[k, j] = solved[k, j]
        solve(model.inverse[k], gradient[k], solved[k])
        for j in range(len(model.columns)):
            length += gradient[k, j] * solved[k, j]
            overlap += gradient[k, j] * previous[k, j]
    momentum = (length - overlap) / before if length > overlap else 0.0
    for k in range(len(direction)):
        for j in range(len(model.columns)):
            direction[k, j] = solved[k, j] + momentum * direction[k, j]
    return length


@helper
def _newton_step(model: Softmax) -> float:
    """How far along the direction the loss is lowest, were it quadratic."""
    mean, square = model.scratch[0], model.scratch[1]
    for i in range(len(mean)):
        mean[i] = square[i] = 0
    slope = hessian = 0.0
    for k in range(len(model.ridge)):
        change, chance = model.change[k], model.probabilities[k]
        for i in range(len(mean)):
            mean[i] += chance[i] * change[i]
            square[i] += chance[i] * change[i] * change[i]
        for j in range(len(model.columns)):
            slope += model.direction[k, j] * model.gradient[k, j]
            hessian += model.ridge[k, j] * model.direction[k, j] * model.direction[k, j]
    for i in range(len(mean)):
        square[i] = abs(square[i] - mean[i] * mean[i])
    return slope / (hessian + dot(model.weight, square))


@kernel
def _descend(model: Softmax, most: int) -> int:
    """Take at most `most` steps, and return how many. With 0, evaluate the starting point."""
    outputs, terms = model.ridge.shape
    if most == 0:
        combinations(model.coefficients, model.columns, model.scores)
        _loss(model, 0.0)
    loss, length = model.totals[0] + model.totals[1], np.inf
    tolerance = _TOLERANCE + _EACH * outputs * terms + 1e-5 * loss
    for steps in range(most):
        length = _direct(model, length)
        # The later steps aim beyond the test of the first, so that a restart rarely fails it.
        if not length > (2 if steps == 0 else 0.5) * tolerance:
            return steps
        combinations(model.direction, model.columns, model.change)
        step = _newton_step(model)
        for _ in range(20):
            lower = _loss(model, step)
            if lower < loss:
                break
            step /= 2
        else:
            _loss(model, 0.0)
            return steps
        loss = lower
        for k in range(outputs):
            for j in range(terms):
                model.coefficients[k, j] += step * model.direction[k, j]
            scores, change = model.scores[k], model.change[k]
            for i in range(len(scores)):
                scores[i] += float32(step) * change[i]
    return most
