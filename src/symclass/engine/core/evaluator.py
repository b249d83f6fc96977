"""The evaluator: a register machine that applies one operation at a time to a block of rows.

An operation reads and writes slots. The slots below `n_features` are the feature columns, which are
read in place. The others are registers, each a block long. A result may overwrite an argument.

A user's function is a subroutine. Each row of its code holds a node, the slot of the result, and
the slots of three arguments. There, slots 0 to 2 are the function's own arguments, and the higher
ones are registers. The last row's result has the slot -1.
"""

from collections.abc import Sequence
from math import sqrt
from typing import Any, NamedTuple

import numpy as np
from numpy import float32

from symclass.engine.core import opcodes as op
from symclass.engine.core.elementary import decay, log, sine
from symclass.engine.core.jit import LANES, bits_to_float, helper, inlined, kernel
from symclass.engine.core.program import arity, operation, payload
from symclass.engine.core.vectors import (
    WIDTH,
    broadcast,
    choose,
    larger,
    like,
    load,
    narrowed,
    smaller,
    store,
    where,
)

BLOCK = 512  # rows at a time, so that a dozen registers and their columns stay in the L1 cache
NO_CALLS = np.zeros((0, 5), dtype=np.int64)

_N_ARGUMENTS = 3
# Tracing uses an unguarded operator only where the guard could not act, so the engine can run the
# guarded one in its place.
_GUARDED_FORMS = {"over": "div", "ln": "log", "root": "sqrt"}


class Machine(NamedTuple):
    """The evaluator's memory. An address is a position in `memory`."""

    memory: np.ndarray  # the columns one after another, and then each thread's registers
    stack: np.ndarray  # (n_registers,) scratch for walking a tree
    n_features: int
    n_rows: int  # padded to a multiple of LANES
    stride: int  # from one register to the next
    calls: np.ndarray  # the code of the user's functions
    registers: int  # the address of the first register
    # The address of the first register for the user's functions. The one before it is for the loss.
    call_registers: int


def aligned(count: int, dtype: type = np.float32, zeroed: bool = True) -> np.ndarray:
    """Return a one-dimensional array that starts on a cache line."""
    padded: np.ndarray = (np.zeros if zeroed else np.empty)(count + 16, dtype=dtype)
    n_skipped = -padded.ctypes.data % 64 // padded.itemsize
    return padded[n_skipped : n_skipped + count]


def new_machine(
    X: np.ndarray,
    n_registers: int,
    dtype: type = np.float32,
    calls: np.ndarray = NO_CALLS,
    n_threads: int = 1,
) -> Machine:
    """Return a machine on the rows of X. A program needs at most one register for each node."""
    count, n_features = X.shape
    n_rows = -(-count // LANES) * LANES
    # A stride that is no power of two keeps the registers in different cache sets.
    stride = min(n_rows, BLOCK) + WIDTH
    registers = n_features * n_rows
    thread_size = (n_registers + 1 + calls[:, 1].max(initial=0)) * stride
    memory = aligned(registers + n_threads * thread_size, dtype, zeroed=False)
    columns = memory[:registers].reshape(n_features, n_rows)
    with np.errstate(over="ignore"):
        columns[:, :count] = X.T
    # The padding repeats a real row, so it overflows only where the data does.
    columns[:, count:] = columns[:, :1]
    stack = np.zeros(n_registers, dtype=np.int64)
    call_registers = registers + (n_registers + 1) * stride
    return Machine(memory, stack, n_features, n_rows, stride, calls, registers, call_registers)


def thread_machine(machine: Machine, thread: int, n_threads: int) -> Machine:
    """Return a machine that shares the columns, and has the registers of another thread."""
    shift = (len(machine.memory) - machine.registers) // n_threads * thread
    return machine._replace(
        registers=machine.registers + shift, call_registers=machine.call_registers + shift
    )


def assemble_functions(functions: Sequence[tuple[int, Any]]) -> tuple[np.ndarray, list[int]]:
    """Return the code of the user's functions, and the node that calls each of them.

    A function is given as its arity and its definition, in the form of `formulas.operators`.
    """
    code: list[list[int]] = []
    call_nodes = []
    for n_arguments, definition in functions:
        call_nodes.append(len(code) << 8 | op.CALLS[n_arguments - 1])
        slots: dict[Any, int] = {"a": 0, "b": 1, "c": 2}
        # A function that just returns an argument still needs one instruction.
        _emit(("max", definition, definition) if definition in slots else definition, slots, code)
        code[-1][1] = -1
    return np.array(code, dtype=np.int64).reshape(-1, 5), call_nodes


def _emit(expression: Any, slots: dict[Any, int], code: list[list[int]]) -> int:
    """Append the code of an expression, unless it has a slot already. Return its slot."""
    if expression not in slots:
        if isinstance(expression, tuple):
            name, *arguments = expression
            node = op.OPERATIONS[_GUARDED_FORMS.get(name) or name].code
            inputs = [_emit(argument, slots, code) for argument in arguments]
        else:
            node, inputs = int(np.float32(expression).view(np.int32)) << 8 | op.CONSTANT, []
        slots[expression] = len(slots)
        code.append([node, slots[expression], *inputs, 0, 0, 0][:5])
    return slots[expression]


@inlined
def address(machine: Machine, slot: int, start: int) -> int:
    """Return the address of a slot's values, for the block that begins at the row `start`."""
    register = machine.registers + (slot - machine.n_features) * machine.stride
    return choose(slot < machine.n_features, slot * machine.n_rows + start, register)


# In the functions below, `size` is the number of rows, and `out`, `a`, `b` and `c` are addresses.


@inlined
def _unary(memory: np.ndarray, code: int, size: int, out: int, a: int) -> None:
    """Apply the operation `code` to `size` rows. `a` and `out` are offsets into `memory`."""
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
    """Apply the operation `code` to `size` rows. `a`, `b` and `out` are offsets into `memory`."""
    rows, one = range(0, size, WIDTH), like(broadcast(1.0), memory)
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
    """Clip, or choose by the sign of `a`, on `size` rows. Operands are offsets into `memory`."""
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
    """Compute one node for `size` rows. A node without arguments is a constant."""
    if arity(node) == 2:
        _binary(memory, operation(node), size, out, a, b)
    elif arity(node) == 1:
        _unary(memory, operation(node), size, out, a)
    elif arity(node) == 3:
        _ternary(memory, operation(node), size, out, a, b, c)
    else:
        for i in range(0, size, WIDTH):
            store(memory, out + i, like(broadcast(bits_to_float(payload(node))), memory))


@helper
def _transcendental(memory: np.ndarray, code: int, size: int, out: int, a: int) -> None:
    """Compute sin, exp or tanh of `size` rows. `a` and `out` are offsets into `memory`."""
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
        # given - given is NaN where the argument is not finite, so an overflow is not hidden.
        store(memory, out + i, like(value, memory) + (given - given))


@helper
def call(machine: Machine, node: int, size: int, out: int, a: int, b: int, c: int) -> None:
    """Execute a transcendental or a user's function, whose code is too long to inline."""
    memory, code, step = machine.memory, machine.calls, payload(node)
    if operation(node) < op.CALLS[0]:
        _transcendental(memory, operation(node), size, out, a)
        return

    def at(slot: int) -> int:
        """Return the address of the result, of an argument or of a register."""
        if slot >= _N_ARGUMENTS:
            return machine.call_registers + (slot - _N_ARGUMENTS) * machine.stride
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
    """Write the values of a function or a constant, on `size` rows, to the address `out`."""
    if operation(node) < op.EXP:
        _basic(machine.memory, node, size, out, a, b, c)
    else:
        call(machine, node, size, out, a, b, c)


@kernel
def evaluate_tree(machine: Machine, tree: np.ndarray, out: np.ndarray) -> None:
    """Write a tree's output on every row to `out`, which has the length `n_rows`."""
    memory, stack = machine.memory, machine.stack
    for start in range(0, machine.n_rows, BLOCK):
        size, depth = min(BLOCK, machine.n_rows - start), 0
        for node in tree:
            depth -= arity(node)
            if operation(node) == op.FEATURE:
                stack[depth] = address(machine, payload(node), start)
            else:
                # An argument that the node does not take repeats the first one.
                a, b = stack[depth], stack[depth + (arity(node) > 1)]
                c = stack[depth + 2 * (arity(node) > 2)]
                stack[depth] = address(machine, machine.n_features + depth, start)
                execute(machine, node, size, stack[depth], a, b, c)
            depth += 1
        result = stack[0]
        for i in range(0, size, WIDTH):
            store(out, start + i, like(load(memory, result + i), out))
