"""What each operation of a formula computes, and how it is written.

A primitive is a NumPy function, which every printer knows in its own language. Any other
operator is defined here, once and with its guard, as an expression over primitives. Prediction
and every export expand that one definition.
"""

import operator
from collections.abc import Callable, Sequence
from enum import IntEnum
from operator import itemgetter
from typing import Any, NamedTuple, TypeVar

import numpy as np

from symclass.engine.core.opcodes import DIV_GUARD, GUARD, LOG_GUARD, Guard

T = TypeVar("T")
# An argument ("a", "b" or "c"), a number, or an operator's name followed by its arguments.
Expression = str | float | tuple[Any, ...]
ARGUMENTS = "abcd"


class Binding(IntEnum):
    """How tightly written text holds together."""

    SUM = 1
    PRODUCT = 2
    SIGN = 3
    ATOM = 4


class Operator(NamedTuple):
    arity: int
    function: Callable[..., Any]
    binding: Binding = Binding.ATOM
    definition: Expression | None = None  # None for a primitive
    title: str = ""  # the name of a defined operator in text and code
    sign: str = ""  # of a comparison, which readers see in Iverson's brackets


def expand(
    expression: Expression,
    arguments: Sequence[T],
    number: Callable[[float], T],
    apply: Callable[[str, list[T]], T],
) -> T:
    """Build a definition from the leaves upward, out of whatever `number` and `apply` make."""
    if isinstance(expression, str):
        return arguments[ARGUMENTS.index(expression)]
    if isinstance(expression, tuple):
        name, *parts = expression
        return apply(name, [expand(part, arguments, number, apply) for part in parts])
    return number(float(expression))


def _if_greater(a: Any, b: Any, then: Any, otherwise: Any) -> np.ndarray:
    return np.where(a > b, then, otherwise)


def _if_equal(a: Any, b: Any, then: Any, otherwise: Any) -> np.ndarray:
    return np.where(a == b, then, otherwise)


_PRIMITIVES = {
    "neg": Operator(1, operator.neg, Binding.SIGN),
    "abs": Operator(1, np.abs),
    "root": Operator(1, np.sqrt),  # The engine's protected root is that of an absolute value.
    "square": Operator(1, np.square, Binding.SIGN),
    "ln": Operator(1, np.log),
    "exp": Operator(1, np.exp),
    "add": Operator(2, operator.add, Binding.SUM),
    "sub": Operator(2, operator.sub, Binding.SUM),
    "mul": Operator(2, operator.mul, Binding.PRODUCT),
    "over": Operator(2, np.divide, Binding.PRODUCT),  # by something that is never zero
    "min": Operator(2, np.minimum),
    "max": Operator(2, np.maximum),
    "if_greater": Operator(4, _if_greater),
    "if_equal": Operator(4, _if_equal),
}


def _defined(title: str, arity: int, definition: Expression, sign: str = "") -> Operator:
    return Operator(arity, _Function(definition), Binding.ATOM, definition, title, sign)


class _Function:
    """A definition as a NumPy function. It is expanded once, and can be pickled."""

    def __init__(self, definition: Expression) -> None:
        self.definition = definition
        getters = [itemgetter(j) for j in range(len(ARGUMENTS))]
        self._compute: Any = expand(definition, getters, self._number, self._call)

    @staticmethod
    def _number(value: float) -> Any:
        return lambda _: value

    @staticmethod
    def _call(name: str, parts: list[Any]) -> Any:
        function = _PRIMITIVES[name].function
        return lambda arguments: function(*[part(arguments) for part in parts])

    def __call__(self, *arguments: Any) -> Any:
        return self._compute(arguments)

    def __reduce__(self) -> tuple[Any, ...]:
        return _Function, (self.definition,)


def _guarded(guard: Guard, value: Expression) -> Expression:
    return ("if_greater", ("abs", ARGUMENTS[guard.argument]), GUARD, value, guard.fallback)


# exp(-LEAST_EXPONENT) is nothing beside 1. PostgreSQL raises an error where exp gives 0.
LEAST_EXPONENT = 700.0
_SOFTPLUS_TAIL = ("ln", ("add", 1, ("exp", ("neg", ("min", ("abs", "a"), LEAST_EXPONENT)))))

OPERATORS = _PRIMITIVES | {
    "log": _defined("protected_log", 1, _guarded(LOG_GUARD, ("ln", ("abs", "a")))),
    "div": _defined("protected_div", 2, _guarded(DIV_GUARD, ("over", "a", "b"))),
    "smooth_div": _defined("smooth_div", 2, ("over", "a", ("root", ("add", 1, ("mul", "b", "b"))))),
    "if_positive": _defined("if_positive", 3, ("if_greater", "a", 0, "b", "c")),
    "if_negative": _defined("if_negative", 3, ("if_greater", 0, "a", "b", "c")),
    "greater": _defined("is_greater", 2, ("if_greater", "a", "b", 1, 0), ">"),
    "less": _defined("is_less", 2, ("if_greater", "b", "a", 1, 0), "<"),
    "equal": _defined("is_equal", 2, ("if_equal", "a", "b", 1, 0), "=="),
    "clip": _defined("clip", 3, ("min", ("max", "a", "b"), "c")),
    "log_sigmoid": _defined("log_sigmoid", 1, ("sub", ("min", "a", 0), _SOFTPLUS_TAIL)),
}


def engine_function(name: str) -> Callable[..., Any]:
    """One of the engine's operations, in NumPy."""
    return _Function(("root", ("abs", "a"))) if name == "sqrt" else OPERATORS[name].function
