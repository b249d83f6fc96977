"""What each operation of a formula computes, and how it is written.

A primitive is a NumPy function, which every printer knows in its own language. Any other
operator is defined here, once and with its guard, as an expression over primitives. Prediction
and every export expand that one definition.
"""

import hashlib
import json
import math
import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from enum import IntEnum
from operator import itemgetter
from typing import Any, NamedTuple, TypeVar

import numpy as np

from symclass.engine.core.opcodes import DIV_GUARD, GUARD, LARGEST_POWER, LOG_GUARD, Guard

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


OPERATORS = {
    "neg": Operator(1, operator.neg, Binding.SIGN),
    "abs": Operator(1, np.abs),
    "root": Operator(1, np.sqrt),  # The engine's protected root is that of an absolute value.
    "square": Operator(1, np.square, Binding.SIGN),
    "ln": Operator(1, np.log),
    "exp": Operator(1, np.exp),
    "sin": Operator(1, np.sin),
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
        function = OPERATORS[name].function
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

OPERATORS |= {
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
OPERATORS |= {
    "protected_exp": _defined(
        "protected_exp", 1, ("exp", ("min", ("max", "a", -LARGEST_POWER), LARGEST_POWER))
    ),
    # Common knowledge, so its definition is only for the languages that lack it.
    "tanh": Operator(
        1,
        np.tanh,
        definition=("sub", 1, ("over", 2, ("add", 1, ("protected_exp", ("mul", 2, "a"))))),
    ),
}
BUILT_IN = frozenset(OPERATORS)


def define(title: str, arity: int, definition: Any) -> str:
    """Add an operator of a user's, and return its name, which holds a digest of what it does.

    So a formula keeps its meaning, whatever else is later given that title.
    """
    definition = _checked(definition, arity)
    if not (title.isascii() and title.isidentifier()) or arity not in (1, 2, 3):
        raise ValueError(f"{title!r} is no name for a function of 1 to 3 arguments.")
    digest = hashlib.sha256(json.dumps([arity, definition]).encode()).hexdigest()[:8]
    OPERATORS.setdefault(name := f"{title}_{digest}", _defined(title, arity, definition))
    return name


def _checked(part: Any, arity: int) -> Expression:
    match part:
        case str() if part in list(ARGUMENTS[:arity]):
            return part
        case int() | float() if math.isfinite(part):
            return float(part)
        case [str(name), *rest] if name in BUILT_IN and len(rest) == OPERATORS[name].arity:
            return (name, *(_checked(each, arity) for each in rest))
    raise ValueError(f"{part!r} is no part of a definition.")


def parts_of(expression: Expression) -> Iterator[Expression]:
    yield expression
    for part in expression[1:] if isinstance(expression, tuple) else ():
        yield from parts_of(part)


def titled(names: Iterable[str]) -> dict[str, Operator]:
    """Those of these operators, and of those in their definitions, that a reader must be told."""
    used = {name for name in names if name in OPERATORS and OPERATORS[name].title}
    inner = (part for name in used for part in parts_of(OPERATORS[name].definition or 0))
    used |= {part[0] for part in inner if isinstance(part, tuple) and OPERATORS[part[0]].title}
    return {
        name: OPERATORS[name]
        for name in [*(n for n in OPERATORS if n in used & BUILT_IN), *sorted(used - BUILT_IN)]
    }


def engine_function(name: str) -> Callable[..., Any]:
    """One of the engine's operations, in NumPy."""
    return _Function(("root", ("abs", "a"))) if name == "sqrt" else OPERATORS[name].function
