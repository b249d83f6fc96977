"""The loss of one class's program: the weighted mean of softplus(-margin).

The margin is output - offset on the rows of the program's class, and the negative of that on the
other rows. Without an offset, the loss is the log loss of the class against the rest. With the
log-sum-exp of the other classes' outputs as the offset, it is the part of the softmax cross-entropy
that depends on this program. A user's custom loss is another function of the margin.

The functions work on one block of rows. `output` holds the block, whose first row is `start`.
"""

from typing import NamedTuple

import numpy as np
from numpy import float32

from symclass.engine.core.elementary import decay, log1p
from symclass.engine.core.evaluator import Machine, aligned, call
from symclass.engine.core.jit import helper, inlined
from symclass.engine.core.vectors import (
    WIDTH,
    Vector,
    broadcast,
    fused,
    larger,
    load,
    smaller,
    store,
    total,
    where,
)

# The 16th power of this minimax polynomial approximates log1p(exp(-x)) for x up to _FLAT. Beyond
# that, the function is taken as constant. The coefficients are in two halves, lowest power first.
_ROOT_LOW = (0.977350849, -0.0440104548, -0.00405877308, 0.000705313128)
_ROOT_HIGH = (6.05791839e-05, -2.8759596e-05, 3.08586016e-06, -1.11670296e-07)
_FLAT = 12.0


class Loss(NamedTuple):
    """The labels and weights of the rows, and the choice of loss."""

    label: np.ndarray  # (n_rows,) each row's class, as float32
    weight: np.ndarray  # (n_rows,) They sum to 1, and are 0 on the padding.
    offset: np.ndarray  # (n_rows,)
    ceiling: float  # the highest log loss that one row can have
    function: int  # The node that calls the user's loss, or 0 for log loss.


def new_loss(
    y: np.ndarray, weights: np.ndarray, n_rows: int, ceiling: float, function: int = 0
) -> Loss:
    """Return the loss for the encoded labels `y`, padded to `n_rows`, with an offset of 0."""
    label, weight, offset = (aligned(n_rows) for _ in range(3))
    label[: len(y)] = y
    weight[: len(y)] = weights / weights.sum()
    return Loss(label, weight, offset, ceiling, function)


@inlined
def margin_register(machine: Machine) -> int:
    """Return the address of the register that the machine keeps free for the loss."""
    return machine.call_registers - machine.stride


@inlined
def _negative_margins(loss: Loss, output: np.ndarray, target: int, start: int, i: int) -> Vector:
    log_odds = load(output, i) - load(loss.offset, start + i)
    return where(load(loss.label, start + i) == target, -log_odds, log_odds)


@inlined
def margins(loss: Loss, output: np.ndarray, target: int, start: int, i: int) -> Vector:
    """Return the margins of the rows from `start + i`. They are positive where a row is right."""
    return -_negative_margins(loss, output, target, start, i)


@inlined
def _softplus(loss: Loss, x: Vector, tail: Vector) -> Vector:
    """Return the clipped softplus of x, given its `tail`, which is log1p(exp(-|x|))."""
    # x - x is NaN where x is not finite, and 0 elsewhere.
    return smaller(larger(x, 0) + tail, loss.ceiling) + (x - x)


@inlined
def block_loss(
    machine: Machine, loss: Loss, output: np.ndarray, target: int, start: int
) -> float32:
    """Return what a block adds to the log loss for the class `target`, or NaN after an overflow."""
    memory, tails = machine.memory, margin_register(machine)
    # In three short loops the CPU overlaps more rows than it would in one long loop.
    for i in range(0, len(output), WIDTH):
        store(memory, tails + i, decay(load(output, i) - load(loss.offset, start + i)))
    for i in range(0, len(output), WIDTH):
        store(memory, tails + i, log1p(load(memory, tails + i)))
    # Two sums take turns, which gives the LANES fixed partial sums.
    sums = other_sums = broadcast(float32(0))
    for i in range(0, len(output), WIDTH):
        x = _negative_margins(loss, output, target, start, i)
        losses = load(loss.weight, start + i) * _softplus(loss, x, load(memory, tails + i))
        sums, other_sums = other_sums, sums + losses
    return total(sums + other_sums)


@helper
def custom_loss_of_margins(machine: Machine, loss: Loss, start: int, size: int) -> float32:
    """Return the weighted sum of the user's loss of the margins in the `margin_register`.

    The losses of the single rows are left in that register.
    """
    memory, register = machine.memory, margin_register(machine)
    sums = broadcast(float32(0))
    for i in range(0, size, WIDTH):
        sums += load(memory, register + i) - load(memory, register + i)  # NaN after an overflow
    call(machine, loss.function, size, register, register, register, register)
    for i in range(0, size, WIDTH):
        sums += load(loss.weight, start + i) * load(memory, register + i)
    return total(sums)


@helper
def block_custom_loss(
    machine: Machine, loss: Loss, output: np.ndarray, target: int, start: int
) -> float32:
    """Return what a block adds to the user's loss for the class `target`."""
    for i in range(0, len(output), WIDTH):
        store(machine.memory, margin_register(machine) + i, margins(loss, output, target, start, i))
    return custom_loss_of_margins(machine, loss, start, len(output))


@inlined
def to_row_losses(
    machine: Machine, loss: Loss, output: np.ndarray, target: int, start: int
) -> None:
    """Replace a block of outputs by the unweighted losses of its rows, or NaN after an overflow."""
    if loss.function:
        block_custom_loss(machine, loss, output, target, start)
    for i in range(0, len(output), WIDTH):
        x = _negative_margins(loss, output, target, start, i)
        if loss.function:
            store(output, i, load(machine.memory, margin_register(machine) + i) + (x - x))
        else:
            store(output, i, _softplus(loss, x, log1p(decay(x))))


@inlined
def _cubic(c: tuple[float, ...], x: Vector) -> Vector:
    return fused(fused(x, c[3], c[2]), x * x, fused(x, c[1], c[0]))


@inlined
def block_estimate(loss: Loss, output: np.ndarray, target: int, start: int) -> float32:
    """Estimate `block_loss`, in under half its time. The last bits depend on the CPU."""
    sums = overflows = broadcast(float32(0))
    for i in range(0, len(output), WIDTH):
        negative_margin = _negative_margins(loss, output, target, start, i)
        x = smaller(abs(negative_margin), _FLAT)
        power = fused(_cubic(_ROOT_HIGH, x), (x * x) * (x * x), _cubic(_ROOT_LOW, x))
        for _ in range(3):
            power = power * power
        softplus = smaller(fused(power, power, larger(negative_margin, 0)), loss.ceiling)
        sums = fused(softplus, load(loss.weight, start + i), sums)
        overflows = fused(negative_margin, 0, overflows)  # NaN once a margin is not finite
    return total(sums + overflows)


@inlined
def estimate_error(loss: float) -> float:
    """Return the most by which a loss and its estimate can differ, given either of them.

    The polynomial is off by up to 7.5e-6 + 3e-5 * loss on each row. The rest covers rounding.
    """
    return 8.5e-6 + 4.5e-5 * loss
