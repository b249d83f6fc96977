"""Turn a user's Python function into an expression of the engine's operations, by tracing.

The function is called once with symbolic arguments, which record each NumPy operation that is
applied to them.
"""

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

_MAX_PARTS = 200  # subexpressions of a traced function
_MAX_POWER = 16  # A power is written out as a product.


class TracingError(TypeError, ValueError):
    """A user's function does something that the engine cannot compute."""


@dataclass(frozen=True)
class Primitive:
    """A traced function, which can be called on numbers, on arrays, or within another trace.

    It is pickled as its definition, so loading it does not need the user's source file.
    """

    title: str
    arity: int
    definition: Expression

    @property
    def name(self) -> str:
        """The function's key in `OPERATORS`. Reading it registers the function there."""
        return define(self.title, self.arity, self.definition)

    def __call__(self, *arguments: Any) -> Any:
        if not any(isinstance(argument, _Tracer) for argument in arguments):
            with np.errstate(all="ignore"):
                return OPERATORS[self.name].function(*arguments)
        given = list(map(_expression, arguments))
        return _Tracer(expand(self.definition, given, float, lambda name, parts: (name, *parts)))

    def __repr__(self) -> str:
        return self.title


def primitive(function: Callable[..., Any]) -> Primitive:
    """Turn a `function` of one to three numbers into a primitive for `function_set`, or a loss.

    The function may use + - * /, whole powers, comparisons, `abs`, other primitives, and NumPy's
    `exp`, `log`, `log1p`, `logaddexp`, `sqrt`, `square`, `tanh`, `sin`, `cos`, `sign`, `minimum`,
    `maximum`, `clip` and `where`. Division, logarithm, root and exponential are replaced by their
    protected versions. Anything else raises an error that gives the reason.

    Returns a callable that computes the same as the engine does.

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
        result = function(*map(_Tracer, ARGUMENTS[:arity]))
        if not isinstance(result, _Tracer):
            raise TracingError(f"it returns {result!r}, which does not come from its arguments")
        # Reusing a result can make an expression exponentially large, so do not count to its end.
        if list(islice(parts_of(result.expression), _MAX_PARTS, _MAX_PARTS + 1)):
            raise TracingError(f"written out, it has more than {_MAX_PARTS} parts")
    except Exception as error:
        raise TracingError(
            f"The function {name} cannot be traced: {str(error).rstrip('.')}."
        ) from error
    title = re.sub(r"\W", "", name, flags=re.ASCII)
    if not title.isidentifier() or title == "lambda":
        title = "f"
    return Primitive(title, arity, result.expression)


def _arity(function: Callable[..., Any]) -> int:
    if isinstance(function, np.ufunc):
        return function.nin
    parameters = inspect.signature(function).parameters.values()
    count = sum(parameter.default is parameter.empty for parameter in parameters)
    if count not in (1, 2, 3):
        raise TracingError(f"it takes {count} arguments, and not 1, 2 or 3")
    return count


class _Tracer(NDArrayOperatorsMixin):
    """A symbolic number. An operation on it returns a tracer of the longer expression."""

    def __init__(self, expression: Expression) -> None:
        self.expression = expression

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if method != "__call__" or options.keys() - {"out"}:
            raise TracingError("it works on more than one row at a time")
        return self.__array_function__(ufunc, (), inputs, {})

    def __array_function__(self, function: Any, _types: Any, inputs: Any, options: Any) -> Any:
        if function not in _RULES or options:
            keywords = " with keywords" if options else ""
            raise TracingError(f"the engine has no {function.__name__}{keywords}")
        return _Tracer(_RULES[function](*map(_expression, inputs)))

    def __bool__(self) -> NoReturn:
        raise TracingError("it branches on a value; use np.where, np.minimum or np.maximum")

    def __float__(self) -> NoReturn:
        raise TracingError("it needs a plain number; use NumPy's functions, and not those of math")

    def __array__(self, *_arguments: Any, **_options: Any) -> NoReturn:
        raise TracingError("it makes an array of a value, which stands for just one row")

    def __getattr__(self, name: str) -> NoReturn:
        raise AttributeError(f"it asks for `{name}`, but a value stands for just one number")


def _expression(value: Any) -> Expression:
    if isinstance(value, _Tracer):
        return value.expression
    if not (isinstance(value, Real) and abs(float(value)) < 1e38):
        raise TracingError(f"{value!r} is not one finite number")
    return float(value)


def _lower_bound(part: Expression) -> float:
    """Return a number that the expression is never below, whatever its arguments are."""
    match part:
        case float():
            return part
        case ("abs" | "square" | "root" | "protected_exp" | "greater" | "less" | "equal", *_):
            return 0
        case ("mul", a, b) if a == b or min(_lower_bound(a), _lower_bound(b)) >= 0:
            return 0
        case ("add", a, b):
            return _lower_bound(a) + _lower_bound(b)
        case ("max", a, b):
            return max(_lower_bound(a), _lower_bound(b))
    return -math.inf


# The next functions leave out a guard that can never act, which makes the printed formula shorter.
def _divided(a: Expression, b: Expression) -> Expression:
    if isinstance(b, float) and 0 < abs(b) <= GUARD:
        return "mul", a, _expression(1 / b)
    return "over" if _lower_bound(b) > GUARD else "div", a, b


def _log(a: Expression) -> Expression:
    return "ln" if _lower_bound(a) > GUARD else "log", a


def _absolute(a: Expression) -> Expression:
    return a if _lower_bound(a) >= 0 else ("abs", a)


def _power(a: Expression, b: Expression) -> Expression:
    if b == 0.5:
        return "root", _absolute(a)
    if not isinstance(b, float) or b % 1 or not 1 <= abs(b) <= _MAX_POWER:
        raise TracingError(f"a power must be 0.5, or a whole number up to {_MAX_POWER}")
    factors: list[Expression] = [("square", a)] * int(abs(b) // 2)
    if b % 2:
        factors.append(a)
    product = reduce(_operation("mul"), factors)
    return product if b > 0 else _divided(1.0, product)


def _operation(name: str) -> Callable[..., Expression]:
    return lambda *arguments: (name, *arguments)


def _negated_comparison(name: str) -> Callable[..., Expression]:
    return lambda *arguments: ("sub", 1.0, (name, *arguments))


_ENGINE_NAMES = {
    np.add: "add", np.subtract: "sub", np.multiply: "mul", np.negative: "neg", np.absolute: "abs",
    np.square: "square", np.exp: "protected_exp", np.tanh: "tanh", np.sin: "sin",
    np.minimum: "min", np.maximum: "max", np.clip: "clip", np.greater: "greater", np.less: "less",
    np.equal: "equal", np.bitwise_and: "min", np.bitwise_or: "max",
}  # fmt: skip
# For each NumPy function that can be traced: how to build its expression from its arguments.
_RULES: dict[Any, Callable[..., Expression]] = {
    **{function: _operation(name) for function, name in _ENGINE_NAMES.items()},
    np.divide: _divided,
    np.power: _power,
    np.sqrt: lambda a: ("root", _absolute(a)),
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
    np.less_equal: _negated_comparison("greater"),
    np.greater_equal: _negated_comparison("less"),
    np.not_equal: _negated_comparison("equal"),
    np.invert: lambda a: ("sub", 1.0, a),
    np.where: lambda a, b, c: ("if_positive", _absolute(a), b, c),
}
