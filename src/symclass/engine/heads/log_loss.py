"""The loss: the weighted mean of softplus(sign * (output - offset)).

`sign` is -1 on the rows of the class being fitted and +1 elsewhere. With no offset this is
one-against-the-rest log loss. With the log-sum-exp of the other classes' outputs as the offset, it
is the part of the softmax cross-entropy that depends on this program. A user's own loss is another
function of the margin, which is -sign * (output - offset).
"""

from typing import NamedTuple

import numpy as np
from numpy import float32

from symclass.engine.core.elementary import decay, log1p
from symclass.engine.core.evaluator import BLOCK, Machine, aligned, call
from symclass.engine.core.jit import LANES, helper, inlined
from symclass.engine.core.vectors import (
    WIDTH,
    Vector,
    fused,
    larger,
    load,
    smaller,
    spread,
    store,
    total,
    where,
)

# The minimax polynomial, lowest power first, whose 16th power is log1p(exp(-x)) for x up to _FLAT,
# and stands for it from there on.
_ROOT_LOW = (0.977350849, -0.0440104548, -0.00405877308, 0.000705313128)
_ROOT_HIGH = (6.05791839e-05, -2.8759596e-05, 3.08586016e-06, -1.11670296e-07)
_FLAT = 12.0


class Loss(NamedTuple):
    label: np.ndarray  # (n_rows,) class of each row, as float32
    weight: np.ndarray  # (n_rows,) sums to 1; 0 on padding
    offset: np.ndarray  # (n_rows,)
    tails: np.ndarray  # (BLOCK,) scratch
    ceiling: float  # the most that one row can cost
    function: int  # the node that calls a loss of the user's, or 0


def new_loss(
    codes: np.ndarray, weights: np.ndarray, n_rows: int, ceiling: float, function: int = 0
) -> Loss:
    label, weight, offset = (aligned(n_rows) for _ in range(3))
    label[: len(codes)] = codes
    weight[: len(codes)] = weights / weights.sum()
    return Loss(label, weight, offset, aligned(BLOCK), ceiling, function)


@inlined
def _against(loss: Loss, output: np.ndarray, target: int, start: int, i: int) -> Vector:
    """What softplus is taken of."""
    margin = load(output, i) - load(loss.offset, start + i)
    return where(load(loss.label, start + i) == target, -margin, margin)


@inlined
def _costs(loss: Loss, output: np.ndarray, target: int, start: int, i: int) -> Vector:
    against = _against(loss, output, target, start, i)
    softplus = larger(against, 0) + load(loss.tails, i)
    # against - against is NaN exactly where the margin is not finite.
    return load(loss.weight, start + i) * smaller(softplus, loss.ceiling) + (against - against)


@inlined
def block_loss(loss: Loss, output: np.ndarray, target: int, start: int) -> float32:
    """What a program's `output` on the rows from `start` adds to its loss for class `target`.

    NaN if an output is not finite.
    """
    # In three short loops the CPU overlaps more rows than in one long one.
    for i in range(0, len(output), WIDTH):
        store(loss.tails, i, decay(load(output, i) - load(loss.offset, start + i)))
    for i in range(0, len(output), WIDTH):
        store(loss.tails, i, log1p(load(loss.tails, i)))
    even = odd = spread(float32(0))
    for i in range(0, len(output), LANES):
        even += _costs(loss, output, target, start, i)
        odd += _costs(loss, output, target, start, i + WIDTH)
    return total(even + odd)


@inlined
def margins(loss: Loss, output: np.ndarray, target: int, start: int, i: int) -> Vector:
    """Above 0 where a row is on the right side."""
    return -_against(loss, output, target, start, i)


@helper
def sum_of_function(machine: Machine, loss: Loss, start: int, size: int) -> float32:
    """The user's loss of the margins in the machine's register for them, on rows from `start`."""
    memory, own = machine.memory, machine.scratch - machine.stride
    costs = spread(float32(0))
    for i in range(0, size, WIDTH):
        costs += load(memory, own + i) - load(memory, own + i)  # NaN unless it is finite
    call(machine, loss.function, size, own, own, own, own)
    for i in range(0, size, WIDTH):
        costs += load(loss.weight, start + i) * load(memory, own + i)
    return total(costs)


@helper
def block_function(
    machine: Machine, loss: Loss, output: np.ndarray, target: int, start: int
) -> float32:
    """`block_loss`, by the user's function."""
    for i in range(0, len(output), WIDTH):
        store(
            machine.memory,
            machine.scratch - machine.stride + i,
            margins(loss, output, target, start, i),
        )
    return sum_of_function(machine, loss, start, len(output))


@inlined
def _cubic(c: tuple[float, ...], x: Vector) -> Vector:
    return fused(fused(x, c[3], c[2]), x * x, fused(x, c[1], c[0]))


@inlined
def block_estimate(loss: Loss, output: np.ndarray, target: int, start: int) -> float32:
    """`block_loss` in under half the time. Its last bits depend on the CPU."""
    costs = faults = spread(float32(0))
    for i in range(0, len(output), WIDTH):
        against = _against(loss, output, target, start, i)
        x = smaller(abs(against), _FLAT)
        power = fused(_cubic(_ROOT_HIGH, x), (x * x) * (x * x), _cubic(_ROOT_LOW, x))
        for _ in range(3):
            power = power * power
        softplus = smaller(fused(power, power, larger(against, 0)), loss.ceiling)
        costs = fused(softplus, load(loss.weight, start + i), costs)
        faults = fused(against, 0, faults)
    return total(costs + faults)


@inlined
def leeway(loss: float) -> float:
    """The most by which a loss and its estimate differ, given either of them.

    The polynomial is off by up to 7.5e-6 + 3e-5 * loss on each row. The rest covers rounding.
    """
    return 8.5e-6 + 4.5e-5 * loss
