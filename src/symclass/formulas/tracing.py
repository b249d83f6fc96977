"""A Python function as an expression of the engine's operations, by calling it on stand-ins."""

import inspect
import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from itertools import islice
from numbers import Real
from typing import Any, NoReturn

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from symclass.engine.core.opcodes import GUARD
from symclass.formulas.operators import ARGUMENTS, OPERATORS, Expression, define, expand, parts_of

_MOST_PARTS, _HIGHEST_POWER = 200, 16


class TracingError(TypeError, ValueError):
    """A function does something that the engine cannot."""


@dataclass(frozen=True)
class Primitive:
    """A traced function. It pickles as its definition, so it needs no file to open."""

    title: str
    arity: int
    definition: Expression

    @property
    def name(self) -> str:
        """Among the operators of formulas."""
        return define(self.title, self.arity, self.definition)

    def __call__(self, *arguments: Any) -> Any:
        if not any(isinstance(each, _Value) for each in arguments):
            with np.errstate(all="ignore"):
                return OPERATORS[self.name].function(*arguments)
        given = list(map(_expression, arguments))
        return _Value(expand(self.definition, given, float, lambda name, parts: (name, *parts)))

    def __repr__(self) -> str:
        return self.title


def primitive(function: Callable[..., Any]) -> Primitive:
    """Make a `function` of one to three numbers a building block for `function_set`, or a loss.

    It may use + - * /, whole powers, comparisons, `abs`, other primitives, and NumPy's `exp`,
    `log`, `log1p`, `logaddexp`, `sqrt`, `square`, `tanh`, `sin`, `cos`, `sign`, `minimum`,
    `maximum`, `clip` and `where`. Division, logarithm, root and exponential are the protected ones.
    Anything else is refused, with the reason.

    Examples
    --------
    >>> import symclass
    >>> @symclass.primitive
    ... def bump(a):
    ...     return 1 / (1 + a * a)
    >>> model = symclass.ClaSyCo(function_set=["add", "mul", bump])
    """
    if isinstance(function, Primitive):
        return function
    name = getattr(function, "__name__", type(function).__name__)
    try:
        arity = _arity(function)
        if not isinstance(result := function(*map(_Value, ARGUMENTS[:arity])), _Value):
            raise TracingError(f"it returns {result!r}, which does not come from its arguments")
        if next(islice(parts_of(result.expression), _MOST_PARTS, None), None) is not None:
            raise TracingError(f"written out, it has more than {_MOST_PARTS} parts")
    except Exception as error:
        raise TracingError(
            f"The function {name} cannot be traced: {str(error).rstrip('.')}."
        ) from error
    title = re.sub(r"\W", "", name, flags=re.ASCII)
    return Primitive(
        title if title.isidentifier() and title != "lambda" else "f", arity, result.expression
    )


def _arity(function: Callable[..., Any]) -> int:
    if isinstance(function, np.ufunc):
        return function.nin
    parameters = inspect.signature(function).parameters.values()
    if (count := sum(each.default is each.empty for each in parameters)) not in (1, 2, 3):
        raise TracingError(f"it takes {count} arguments, and not 1, 2 or 3")
    return count


class _Value(NDArrayOperatorsMixin):
    def __init__(self, expression: Expression) -> None:
        self.expression = expression

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if method != "__call__" or options.keys() - {"out"}:
            raise TracingError("it works on more than one row at a time")
        return self.__array_function__(ufunc, (), inputs, {})

    def __array_function__(self, function: Any, _types: Any, inputs: Any, options: Any) -> Any:
        if function not in _RULES or options:
            raise TracingError(
                f"the engine has no {function.__name__}{' with keywords' * bool(options)}"
            )
        return _Value(_RULES[function](*map(_expression, inputs)))

    def __bool__(self) -> NoReturn:
        raise TracingError("it branches on a value; use np.where, np.minimum or np.maximum")

    def __float__(self) -> NoReturn:
        raise TracingError("it needs a plain number; use NumPy's functions, and not those of math")

    def __array__(self, *_arguments: Any, **_options: Any) -> NoReturn:
        raise TracingError("it makes an array of a value, which stands for just one row")

    def __getattr__(self, name: str) -> NoReturn:
        raise AttributeError(f"it asks for `{name}`, but a value stands for just one number")


def _expression(value: Any) -> Expression:
    if isinstance(value, _Value):
        return value.expression
    if not (isinstance(value, Real) and abs(float(value)) < 1e38):
        raise TracingError(f"{value!r} is not one finite number")
    return float(value)


def _least(part: Expression) -> float:
    """A number that it is never below."""
    match part:
        case float():
            return part
        case ("abs" | "square" | "root" | "protected_exp" | "greater" | "less" | "equal", *_):
            return 0
        case ("mul", a, b) if a == b or min(_least(a), _least(b)) >= 0:
            return 0
        case ("add" | "max" as name, a, b):
            return _least(a) + _least(b) if name == "add" else max(_least(a), _least(b))
    return -math.inf


# Without its guard wherever that can never act, which is shorter to read.
def _divided(a: Expression, b: Expression) -> Expression:
    if isinstance(b, float) and 0 < abs(b) <= GUARD:
        return "mul", a, _expression(1 / b)
    return "over" if _least(b) > GUARD else "div", a, b


def _log(a: Expression) -> Expression:
    return "ln" if _least(a) > GUARD else "log", a


def _root(a: Expression) -> Expression:
    return "root", a if _least(a) >= 0 else ("abs", a)


def _power(a: Expression, b: Expression) -> Expression:
    if b == 0.5:
        return _root(a)
    if not isinstance(b, float) or b % 1 or not 1 <= abs(b) <= _HIGHEST_POWER:
        raise TracingError(f"a power must be 0.5, or a whole number up to {_HIGHEST_POWER}")
    factors: list[Expression] = [("square", a)] * int(abs(b) // 2) + [a] * int(b % 2)
    product = reduce(lambda x, y: ("mul", x, y), factors)
    return product if b > 0 else _divided(1.0, product)


def _as(name: str) -> Callable[..., Expression]:
    return lambda *arguments: (name, *arguments)


def _not(name: str) -> Callable[..., Expression]:
    return lambda *arguments: ("sub", 1.0, (name, *arguments))


_SAME = {
    np.add: "add", np.subtract: "sub", np.multiply: "mul", np.negative: "neg", np.absolute: "abs",
    np.square: "square", np.exp: "protected_exp", np.tanh: "tanh", np.sin: "sin",
    np.minimum: "min", np.maximum: "max", np.clip: "clip", np.greater: "greater", np.less: "less",
    np.equal: "equal", np.bitwise_and: "min", np.bitwise_or: "max",
}  # fmt: skip
_RULES: dict[Any, Callable[..., Expression]] = {
    **{function: _as(name) for function, name in _SAME.items()},
    np.divide: _divided,
    np.power: _power,
    np.sqrt: _root,
    np.log: _log,
    np.log1p: lambda a: _log(("add", 1.0, a)),
    np.logaddexp: lambda a, b: (
        "add",
        ("max", a, b),
        ("ln", ("add", 1.0, ("protected_exp", ("neg", ("abs", ("sub", a, b)))))),
    ),
    np.cos: lambda a: ("sin", ("add", a, math.pi / 2)),
    np.sign: lambda a: ("sub", ("greater", a, 0.0), ("less", a, 0.0)),
    np.positive: lambda a: a,
    np.less_equal: _not("greater"),
    np.greater_equal: _not("less"),
    np.not_equal: _not("equal"),
    np.invert: lambda a: ("sub", 1.0, a),
    np.where: lambda a, b, c: ("if_positive", a if _least(a) >= 0 else ("abs", a), b, c),
}
