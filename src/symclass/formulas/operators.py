"""What each operation of a formula computes, and how it is written."""

import operator
from collections.abc import Callable
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from symclass.formulas import runtime


class Binding(IntEnum):
    """How tightly written text holds together."""

    SUM = 1
    PRODUCT = 2
    SIGN = 3
    ATOM = 4


class Operator(NamedTuple):
    arity: int
    function: Callable[..., Any]
    text: str
    python: str
    latex: str
    binding: Binding = Binding.ATOM
    meaning: str = ""  # spelt out, for a function that is not common knowledge


def _infix(function: Callable[..., Any], sign: str, latex: str, binding: Binding) -> Operator:
    return Operator(2, function, f"{{}} {sign} {{}}", f"{{}} {sign} {{}}", latex, binding)


def _named(function: Callable[..., Any], arity: int, meaning: str) -> Operator:
    name, arguments = function.__name__, ", ".join(["{}"] * arity)
    call = f"{name}({arguments})"
    latex = r"\operatorname{{" + name.replace("_", r"\_") + r"}}\left(" + arguments + r"\right)"
    definition = f"{call.format(*'abc')} = {meaning}"
    return Operator(arity, function, call, call, latex, meaning=definition)


def _test(function: Callable[..., Any], sign: str) -> Operator:
    """A comparison in Iverson's brackets."""
    python, latex = f"{function.__name__}({{}}, {{}})", rf"\left[{{}} {sign[0]} {{}}\right]"
    meaning = f"[a {sign} b] = 1 if a {sign} b, else 0"
    return Operator(2, function, f"[{{}} {sign} {{}}]", python, latex, meaning=meaning)


OPERATORS = {
    "neg": Operator(1, operator.neg, "-{}", "-{}", "-{}", Binding.SIGN),
    "abs": Operator(1, np.abs, "abs({})", "np.abs({})", r"\left|{}\right|"),
    # The plain root. The engine's protected one is the root of an absolute value.
    "root": Operator(1, np.sqrt, "sqrt({})", "np.sqrt({})", r"\sqrt{{{}}}"),
    "square": Operator(1, np.square, "{}**2", "np.square({})", "{{{}}}^2", Binding.SIGN),
    "add": _infix(operator.add, "+", "{} + {}", Binding.SUM),
    "sub": _infix(operator.sub, "-", "{} - {}", Binding.SUM),
    "mul": _infix(operator.mul, "*", r"{} \cdot {}", Binding.PRODUCT),
    # Plain division, by a constant other than zero.
    "over": _infix(operator.truediv, "/", r"\frac{{{}}}{{{}}}", Binding.PRODUCT),
    "min": Operator(2, np.minimum, "min({}, {})", "np.minimum({}, {})", r"\min\left({}, {}\right)"),
    "max": Operator(2, np.maximum, "max({}, {})", "np.maximum({}, {})", r"\max\left({}, {}\right)"),
    "log": _named(runtime.protected_log, 1, "log(abs(a)) if abs(a) > 0.001, else 0"),
    "div": _named(runtime.protected_div, 2, "a / b if abs(b) > 0.001, else 1"),
    "smooth_div": _named(runtime.smooth_div, 2, "a / sqrt(1 + b * b)"),
    "if_positive": _named(runtime.if_positive, 3, "b if a > 0, else c"),
    "if_negative": _named(runtime.if_negative, 3, "b if a < 0, else c"),
    "greater": _test(runtime.is_greater, ">"),
    "less": _test(runtime.is_less, "<"),
    "equal": _test(runtime.is_equal, "=="),
    "clip": _named(runtime.clip, 3, "min(max(a, b), c)"),
}


def engine_function(name: str) -> Callable[..., Any]:
    """One of the engine's operations, in NumPy."""
    return (lambda a: np.sqrt(np.abs(a))) if name == "sqrt" else OPERATORS[name].function
