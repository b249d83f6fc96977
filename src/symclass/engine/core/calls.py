"""Functions that are made of the engine's operations, as code for the evaluator to run.

A row of code holds a node, the slot of its result, and those of three arguments. Slots 0 to 2 are
the function's own arguments, and the others are registers. The last row's result is in slot -1.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from symclass.engine.core.opcodes import CALLS, CONSTANT, OPERATIONS

NO_CALLS = np.zeros((0, 5), dtype=np.int64)
N_ARGUMENTS = 3
# A traced definition has the first of each pair only where the second's guard changes nothing.
_GUARDED = {"over": "div", "ln": "log", "root": "sqrt"}


def assemble_functions(functions: Sequence[tuple[int, Any]]) -> tuple[np.ndarray, list[int]]:
    """The code of functions, each an arity and a definition as in `formulas.operators`, and the
    node that calls each."""
    code: list[list[int]] = []
    nodes = []
    for arity, definition in functions:
        nodes.append(len(code) << 8 | CALLS[arity - 1])
        slots: dict[Any, int] = {"a": 0, "b": 1, "c": 2}
        _slot(("max", definition, definition) if definition in slots else definition, slots, code)
        code[-1][1] = -1
    return np.array(code, dtype=np.int64).reshape(-1, 5), nodes


def _slot(part: Any, slots: dict[Any, int], code: list[list[int]]) -> int:
    if part not in slots:
        if isinstance(part, tuple):
            name, *arguments = part
            node = OPERATIONS[_GUARDED.get(name) or name].code
            read = [_slot(argument, slots, code) for argument in arguments]
        else:
            node, read = int(np.float32(part).view(np.int32)) << 8 | CONSTANT, [0]
        slots[part] = len(slots)
        code.append([node, slots[part], *(read + read[:1] * 2)[:N_ARGUMENTS]])
    return slots[part]
