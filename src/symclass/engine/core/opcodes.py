"""The table of the engine's operations. It imports no Numba, so that formulas can read it too."""

from typing import NamedTuple

# A guarded operation returns a fallback value where an argument's magnitude is at most this.
GUARD = 0.001
LARGEST_POWER = 30.0  # The argument of the protected exponential is clipped to this magnitude.


class Guard(NamedTuple):
    """How an operation is protected against an argument near 0."""

    argument: int  # the position of the argument whose magnitude is tested
    fallback: float  # the result where it is too small


class Operation(NamedTuple):
    """An operation of the engine."""

    code: int  # A tree's nodes hold it.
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
# The evaluator runs the operations from here on in a separate function, as their code is long.
EXP = _define("protected_exp", 20, arity=1)
TANH = _define("tanh", 21, arity=1)
SIN = _define("sin", 22, arity=1)
# A call of a user's function with one, two or three arguments.
CALLS = tuple(_define(f"call{arity}", 22 + arity, arity) for arity in (1, 2, 3))

# The names and the arities, indexed by code.
NAMES = tuple(sorted(OPERATIONS, key=lambda name: OPERATIONS[name].code))
ARITIES = tuple(OPERATIONS[name].arity for name in NAMES)

# A node as Python sees it: the name of its operation, and a number. That is a feature's column, a
# constant's value, or the row at which a call's code starts.
Token = tuple[str, float]
