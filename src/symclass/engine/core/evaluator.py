"""The one evaluator: a register machine that applies operations to a block of rows.

An operation reads and writes slots. Slots below `n_features` are the feature columns, read in
place. The others are registers, a block long. A result may overwrite one of its arguments.
"""

from math import sqrt
from typing import NamedTuple

import numpy as np
from numpy import float32

from symclass.engine.core import opcodes as op
from symclass.engine.core.calls import N_ARGUMENTS, NO_CALLS
from symclass.engine.core.elementary import decay, log, sine
from symclass.engine.core.jit import LANES, bits_to_float, helper, inlined, kernel
from symclass.engine.core.program import arity, operation, payload
from symclass.engine.core.vectors import (
    WIDTH,
    larger,
    like,
    load,
    narrowed,
    smaller,
    spread,
    store,
    where,
)

BLOCK = 512  # rows at a time: a dozen registers and their columns stay in L1 cache


class Machine(NamedTuple):
    memory: np.ndarray  # the columns one after another, then the registers
    stack: np.ndarray  # (n_registers,) scratch for walking a tree
    n_features: int
    n_rows: int  # padded to a multiple of LANES
    stride: int  # from one register to the next
    calls: np.ndarray  # the code of functions: see `calls.py`
    call_registers: int  # where their registers begin. The one before is for a loss.


def aligned(count: int, dtype: type = np.float32, zeroed: bool = True) -> np.ndarray:
    """An array that starts on a cache line."""
    spare: np.ndarray = (np.zeros if zeroed else np.empty)(count + 16, dtype=dtype)
    skip = -spare.ctypes.data % 64 // spare.itemsize
    return spare[skip : skip + count]


def new_machine(
    X: np.ndarray, n_registers: int, dtype: type = np.float32, calls: np.ndarray = NO_CALLS
) -> Machine:
    """A machine over the rows of X. A program needs no more registers than it has nodes."""
    count, n_features = X.shape
    n_rows = -(-count // LANES) * LANES
    stride = min(n_rows, BLOCK) + WIDTH  # off a power of two, so registers share no cache sets
    scratch = n_features * n_rows + (n_registers + 1) * stride
    memory = aligned(scratch + calls[:, 1].max(initial=0) * stride, dtype, zeroed=False)
    columns = memory[: n_features * n_rows].reshape(n_features, n_rows)
    with np.errstate(over="ignore"):
        columns[:, :count] = X.T
    # Padding repeats a real row, so it overflows only where the data does.
    columns[:, count:] = columns[:, :1]
    stack = np.zeros(n_registers, dtype=np.int64)
    return Machine(memory, stack, n_features, n_rows, stride, calls, scratch)


@inlined
def address(machine: Machine, slot: int, start: int) -> int:
    """Where in `memory` a slot's values lie, for the block that begins at row `start`."""
    if slot < machine.n_features:
        return slot * machine.n_rows + start
    return machine.n_features * machine.n_rows + (slot - machine.n_features) * machine.stride


@inlined
def _unary(memory: np.ndarray, code: int, size: int, out: int, a: int) -> None:
    rows = range(0, size, WIDTH)
    if code == op.NEG:
        for i in rows:
            store(memory, out + i, -load(memory, a + i))
    elif code == op.ABS:
        for i in rows:
            store(memory, out + i, abs(load(memory, a + i)))
    elif code == op.SQRT:
        for i in rows:
            store(memory, out + i, sqrt(abs(load(memory, a + i))))
    elif code == op.SQUARE:
        for i in rows:
            store(memory, out + i, load(memory, a + i) * load(memory, a + i))
    else:
        for i in rows:
            x = abs(load(memory, a + i))
            store(memory, out + i, where(x > op.GUARD, log(x), op.LOG_GUARD.fallback))


@inlined
def _binary(memory: np.ndarray, code: int, size: int, out: int, a: int, b: int) -> None:
    rows, one = range(0, size, WIDTH), like(spread(1.0), memory)
    if code == op.ADD:
        for i in rows:
            store(memory, out + i, load(memory, a + i) + load(memory, b + i))
    elif code == op.SUB:
        for i in rows:
            store(memory, out + i, load(memory, a + i) - load(memory, b + i))
    elif code == op.MUL:
        for i in rows:
            store(memory, out + i, load(memory, a + i) * load(memory, b + i))
    elif code == op.DIV:
        for i in rows:
            x, y = load(memory, a + i), load(memory, b + i)
            store(memory, out + i, where(abs(y) > op.GUARD, x / y, op.DIV_GUARD.fallback))
    elif code == op.SMOOTH_DIV:
        for i in rows:
            x, y = load(memory, a + i), load(memory, b + i)
            store(memory, out + i, x / sqrt(1 + y * y))
    elif code == op.MIN:
        for i in rows:
            store(memory, out + i, smaller(load(memory, a + i), load(memory, b + i)))
    elif code == op.MAX:
        for i in rows:
            store(memory, out + i, larger(load(memory, a + i), load(memory, b + i)))
    elif code == op.EQUAL:
        for i in rows:
            store(memory, out + i, where(load(memory, a + i) == load(memory, b + i), one, 0))
    else:
        high, low = (a, b) if code == op.GREATER else (b, a)
        for i in rows:
            store(memory, out + i, where(load(memory, high + i) > load(memory, low + i), one, 0))


@inlined
def _ternary(memory: np.ndarray, code: int, size: int, out: int, a: int, b: int, c: int) -> None:
    if code == op.CLIP:
        for i in range(0, size, WIDTH):
            raised = larger(load(memory, a + i), load(memory, b + i))
            store(memory, out + i, smaller(raised, load(memory, c + i)))
        return
    sign = float32(1 if code == op.IF_POSITIVE else -1)
    for i in range(0, size, WIDTH):
        holds = sign * load(memory, a + i) > 0
        store(memory, out + i, where(holds, load(memory, b + i), load(memory, c + i)))


@inlined
def _basic(memory: np.ndarray, node: int, size: int, out: int, a: int, b: int, c: int) -> None:
    if arity(node) == 2:
        _binary(memory, operation(node), size, out, a, b)
    elif arity(node) == 1:
        _unary(memory, operation(node), size, out, a)
    elif arity(node) == 3:
        _ternary(memory, operation(node), size, out, a, b, c)
    else:
        for i in range(0, size, WIDTH):
            store(memory, out + i, like(spread(bits_to_float(payload(node))), memory))


@helper
def _transcendental(memory: np.ndarray, code: int, size: int, out: int, a: int) -> None:
    for i in range(0, size, WIDTH):
        given = load(memory, a + i)
        x = narrowed(given)
        if code == op.SIN:
            value = sine(x)
        elif code == op.EXP:
            small = decay(smaller(abs(x), op.LARGEST_POWER))
            value = where(x > 0, 1 / small, small)
        else:
            small = decay(x + x)
            value = where(x > 0, 1 - small, small - 1) / (1 + small)
        store(memory, out + i, like(value, memory) + (given - given))  # NaN unless it is finite


@helper
def call(machine: Machine, node: int, size: int, out: int, a: int, b: int, c: int) -> None:
    """`execute`, for what is too long to stand in its callers' loops."""
    memory, code, step = machine.memory, machine.calls, payload(node)
    if operation(node) < op.CALLS[0]:
        _transcendental(memory, operation(node), size, out, a)
        return

    def at(slot: int) -> int:
        """The address of the result, of an argument or of a register."""
        if slot >= N_ARGUMENTS:
            return machine.call_registers + (slot - N_ARGUMENTS) * machine.stride
        return out if slot < 0 else a if slot == 0 else b if slot == 1 else c

    while True:
        inner, result, first = code[step, 0], at(code[step, 1]), at(code[step, 2])
        if operation(inner) < op.EXP:
            _basic(memory, inner, size, result, first, at(code[step, 3]), at(code[step, 4]))
        else:
            _transcendental(memory, operation(inner), size, result, first)
        if code[step, 1] < 0:
            return
        step += 1


@inlined
def execute(machine: Machine, node: int, size: int, out: int, a: int, b: int, c: int) -> None:
    """Write a function's or a constant's values on `size` rows. The last four are addresses."""
    if operation(node) < op.EXP:
        _basic(machine.memory, node, size, out, a, b, c)
    else:
        call(machine, node, size, out, a, b, c)


@inlined
def arguments(stack: np.ndarray, depth: int, node: int) -> tuple[int, int, int]:
    """A function's arguments, which lie on a stack from `depth` up. The first fills up three."""
    return stack[depth], stack[depth + (arity(node) > 1)], stack[depth + 2 * (arity(node) > 2)]


@kernel
def evaluate_tree(machine: Machine, tree: np.ndarray, out: np.ndarray) -> None:
    """Write a tree's output on every row to `out`, of length `n_rows`."""
    memory, stack = machine.memory, machine.stack
    for start in range(0, machine.n_rows, BLOCK):
        size, depth = min(BLOCK, machine.n_rows - start), 0
        for node in tree:
            depth -= arity(node)
            if operation(node) == op.FEATURE:
                stack[depth] = address(machine, payload(node), start)
            else:
                a, b, c = arguments(stack, depth, node)
                stack[depth] = address(machine, machine.n_features + depth, start)
                execute(machine, node, size, stack[depth], a, b, c)
            depth += 1
        result = stack[0]
        for i in range(0, size, WIDTH):
            store(out, start + i, like(load(memory, result + i), out))
