"""The table of the engine's operations. It imports no Numba, so that formulas can read it too."""

from typing import NamedTuple

# A guarded operation falls back where its guarded argument is at most this in size.
GUARD = 0.001
LARGEST_POWER = 30.0


class Guard(NamedTuple):
    argument: int  # the position of the argument whose size is tested
    fallback: float  # the result where it is too small


class Operation(NamedTuple):
    code: int  # Hashes of trees hold it, so it never changes.
    arity: int


OPERATIONS: dict[str, Operation] = {}


def _define(name: str, code: int, arity: int) -> int:
    OPERATIONS[name] = Operation(code, arity)
    return code


DIV_GUARD = Guard(argument=1, fallback=1.0)
LOG_GUARD = Guard(argument=0, fallback=0.0)

FEATURE = _define("feature", 0, arity=0)
CONSTANT = _define("constant", 1, arity=0)
NEG = _define("neg", 2, arity=1)
ABS = _define("abs", 3, arity=1)
SQRT = _define("sqrt", 4, arity=1)  # of the absolute value
LOG = _define("log", 5, arity=1)  # of the absolute value, with LOG_GUARD
SQUARE = _define("square", 6, arity=1)
ADD = _define("add", 7, arity=2)
SUB = _define("sub", 8, arity=2)
MUL = _define("mul", 9, arity=2)
DIV = _define("div", 10, arity=2)  # with DIV_GUARD
SMOOTH_DIV = _define("smooth_div", 11, arity=2)  # a / sqrt(1 + b * b)
MIN = _define("min", 12, arity=2)
MAX = _define("max", 13, arity=2)
GREATER = _define("greater", 14, arity=2)  # 1 or 0, like the next two
LESS = _define("less", 15, arity=2)
EQUAL = _define("equal", 16, arity=2)
IF_POSITIVE = _define("if_positive", 17, arity=3)  # b if a > 0, else c
IF_NEGATIVE = _define("if_negative", 18, arity=3)  # b if a < 0, else c
CLIP = _define("clip", 19, arity=3)  # min(max(a, b), c)
# From here on the evaluator leaves its inner loop.
EXP = _define("protected_exp", 20, arity=1)  # of the argument kept within LARGEST_POWER of 0
TANH = _define("tanh", 21, arity=1)
SIN = _define("sin", 22, arity=1)
CALLS = tuple(_define(f"call{arity}", 22 + arity, arity) for arity in (1, 2, 3))  # see `calls.py`

# By code.
NAMES = tuple(sorted(OPERATIONS, key=lambda name: OPERATIONS[name].code))
ARITIES = tuple(OPERATIONS[name].arity for name in NAMES)

# A node for Python: its operation, and a feature's column, a constant's value or a call's row.
Token = tuple[str, float]
