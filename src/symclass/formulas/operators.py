"""The operators of a formula, and what each one computes.

There are two kinds. An elementary operator is a NumPy function, and every export has a template for
it. A defined operator, such as protected division, is an expression of elementary ones. Prediction
and every export expand that one definition, so they cannot disagree about a guard.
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
# A definition is an argument ("a", "b" or "c"), a number, or a tuple of an operator's name and its
# arguments. For example, ("add", 1, ("mul", "b", "b")) is 1 + b * b.
Expression = str | float | tuple[Any, ...]
ARGUMENTS = "abcd"


class Binding(IntEnum):
    """The precedence of written text, from low to high. It decides where brackets are needed."""

    SUM = 1
    PRODUCT = 2
    SIGN = 3
    ATOM = 4


class Operator(NamedTuple):
    """One operation that a node of a formula can apply to its arguments."""

    arity: int
    function: Callable[..., Any]  # It takes and returns NumPy arrays.
    binding: Binding = Binding.ATOM
    definition: Expression | None = None  # None for an elementary operator
    title: str = ""  # the name of a defined operator in text and in exported code
    sign: str = ""  # A comparison is printed with this sign in Iverson brackets, as in [a > b].


def expand(
    expression: Expression,
    arguments: Sequence[T],
    number: Callable[[float], T],
    apply: Callable[[str, list[T]], T],
) -> T:
    """Fold a definition from its leaves upward, and return the result for its root.

    The letters stand for `arguments`. `number` converts a constant, and `apply` combines an
    operator's name with the results for its arguments. So the result may be text, a SymPy
    expression or anything else.
    """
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
    "root": Operator(1, np.sqrt),  # The engine's "sqrt" is the "root" of an "abs".
    "square": Operator(1, np.square, Binding.SIGN),
    "ln": Operator(1, np.log),
    "exp": Operator(1, np.exp),
    "sin": Operator(1, np.sin),
    "add": Operator(2, operator.add, Binding.SUM),
    "sub": Operator(2, operator.sub, Binding.SUM),
    "mul": Operator(2, operator.mul, Binding.PRODUCT),
    "over": Operator(2, np.divide, Binding.PRODUCT),  # The divisor is never zero.
    "min": Operator(2, np.minimum),
    "max": Operator(2, np.maximum),
    "if_greater": Operator(4, _if_greater),
    "if_equal": Operator(4, _if_equal),
}


def _defined(title: str, arity: int, definition: Expression, sign: str = "") -> Operator:
    return Operator(arity, _Function(definition), Binding.ATOM, definition, title, sign)


class _Function:
    """A definition as a NumPy function.

    It is expanded into closures once, which makes calls fast. A closure cannot be pickled, so the
    pickle holds the definition.
    """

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
    """Return `value`, protected by the guard's fallback where an argument is too close to zero."""
    return ("if_greater", ("abs", ARGUMENTS[guard.argument]), GUARD, value, guard.fallback)


# log(1 + exp(-|a|)). The exponent is limited because PostgreSQL raises an error where exp
# underflows. The result is the same, as exp(-700) vanishes when it is added to 1.
_SOFTPLUS_TAIL = ("ln", ("add", 1, ("exp", ("neg", ("min", ("abs", "a"), 700.0)))))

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
    "protected_exp": _defined(
        "protected_exp", 1, ("exp", ("min", ("max", "a", -LARGEST_POWER), LARGEST_POWER))
    ),
    # Readers know tanh, so it has no title. Its definition serves the languages that lack it.
    "tanh": Operator(
        1,
        np.tanh,
        definition=("sub", 1, ("over", 2, ("add", 1, ("protected_exp", ("mul", 2, "a"))))),
    ),
}
BUILT_IN = frozenset(OPERATORS)


def define(title: str, arity: int, definition: Any) -> str:
    """Register a user's operator in `OPERATORS`, and return the name under which it is stored.

    The name is `title` followed by a digest of the definition. A formula therefore keeps its
    meaning even if another function later gets the same title.
    """
    definition = _checked(definition, arity)
    if not (title.isascii() and title.isidentifier()) or arity not in (1, 2, 3):
        raise ValueError(
            f"{title!r} is no valid function: it needs an ASCII name, and 1 to 3 arguments."
        )
    digest = hashlib.sha256(json.dumps([arity, definition]).encode()).hexdigest()[:8]
    name = f"{title}_{digest}"
    OPERATORS.setdefault(name, _defined(title, arity, definition))
    return name


def _checked(part: Any, arity: int) -> Expression:
    """Return a definition as nested tuples. It may come from a file, so every part is checked."""
    match part:
        case str() if part in list(ARGUMENTS[:arity]):
            return part
        case int() | float() if math.isfinite(part):
            return float(part)
        case [str(name), *rest] if name in BUILT_IN and len(rest) == OPERATORS[name].arity:
            return (name, *(_checked(argument, arity) for argument in rest))
    raise ValueError(f"A function uses {part!r}, but there is no such operator or argument.")


def parts_of(expression: Expression) -> Iterator[Expression]:
    """Yield an expression and all of its subexpressions."""
    yield expression
    for part in expression[1:] if isinstance(expression, tuple) else ():
        yield from parts_of(part)


def titled(names: Iterable[str]) -> dict[str, Operator]:
    """Return the operators that an export has to define for a formula with these node names.

    They are the operators with a title, among `names` and within their definitions. The built-in
    ones come first, so that each is defined before it is used.
    """
    used = OPERATORS.keys() & names
    for name in list(used):
        if OPERATORS[name].title:
            parts = parts_of(OPERATORS[name].definition or 0)
            used.update(part[0] for part in parts if isinstance(part, tuple))
    ordered = [name for name in OPERATORS if name in used & BUILT_IN] + sorted(used - BUILT_IN)
    return {name: OPERATORS[name] for name in ordered if OPERATORS[name].title}


def engine_function(name: str) -> Callable[..., Any]:
    """Return the NumPy function that computes the engine's operation `name`."""
    return _Function(("root", ("abs", "a"))) if name == "sqrt" else OPERATORS[name].function
