"""Translating the model of another library's symbolic regressor into an expression graph."""

import ast
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from symclass._compat import gplearn_nodes
from symclass.formulas.graph import Graph

_OPERATORS = {ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "over", ast.Pow: "pow"}
_SYNONYMS = {"sqrt": "root", "log": "ln", "protected_div": "div", "protected_log": "log"}
_SYNONYMS |= {"fmin": "min", "fmax": "max", "minimum": "min", "maximum": "max"}
_SAME = {"add", "sub", "mul", "neg", "abs", "square", "exp", "sin", "tanh", "min", "max"}
_DIGITS = 8  # The significant digits of a constant. A float32 has no more.
_OF_GPLEARN = {"div": "protected_div", "log": "protected_log", "sqrt": "sqrtabs"}


def expression_of(regressor: Any) -> str:
    """Return a fitted regressor's model in Python's notation, with features named x0, x1, ..."""
    if hasattr(regressor, "sympy"):  # PySR's
        return str(regressor.sympy())
    if hasattr(regressor, "get_model_string"):  # Operon's
        names = [f"x{j}" for j in range(len(regressor.variables_))]
        return regressor.get_model_string(regressor.model_, 40, names).replace("^", "**")
    if type(regressor).__module__.startswith("gplearn"):
        return _gplearn_text(iter(gplearn_nodes(regressor)))
    raise TypeError(
        f"symclass does not know where a {type(regressor).__name__} keeps its formula: give "
        "`expression`, a function that returns it as text over x0, x1, ..."
    )


def _gplearn_text(prefix: Iterator[Any]) -> str:
    node = next(prefix)
    if not hasattr(node, "arity"):
        return repr(float(node)) if isinstance(node, float) else f"x{node}"
    arguments = ", ".join(_gplearn_text(prefix) for _ in range(node.arity))
    return f"{_OF_GPLEARN.get(node.name, node.name)}({arguments})"


def add_expression(graph: Graph, text: str, columns: Sequence[int]) -> tuple[int, int]:
    """Add the expression `text` to a graph, with the node `columns[j]` for the feature xj.

    Returns the position of its root in the graph, and its number of nodes.
    """
    size = 0

    def added(node: ast.expr) -> int:
        nonlocal size
        size += 1
        match node:
            case ast.Constant(value=int() | float() as value):
                return graph.constant(float(f"{value:.{_DIGITS}g}"))
            case ast.UnaryOp(ast.USub(), ast.Constant(value=int() | float() as value)):
                return graph.constant(-float(f"{value:.{_DIGITS}g}"))
            case ast.Name(name) if re.fullmatch(r"[xX]\d+", name) and int(name[1:]) < len(columns):
                return columns[int(name[1:])]
            case ast.UnaryOp(ast.USub(), operand):
                return graph.apply("neg", added(operand))
            case ast.BinOp(left, sign, right) if type(sign) in _OPERATORS:
                return _applied(graph, _OPERATORS[type(sign)], [added(left), added(right)])
            case ast.Call(ast.Name(name), arguments):
                return _applied(graph, name.lower(), list(map(added, arguments)))
        raise ValueError(f"A formula cannot hold the regressor's {ast.unparse(node)[:80]!r}.")

    return added(ast.parse(text.strip(), mode="eval").body), size


def _applied(graph: Graph, name: str, parts: list[int]) -> int:
    """Add a call of the function `name`, built from our operators if it is not one of them."""
    apply = graph.apply
    constant = graph.constant
    a = parts[0]
    others: dict[str, Callable[[], int]] = {
        "over": lambda: apply("over", *parts),
        "pow": lambda: _power(graph, *parts),
        "sqrtabs": lambda: apply("root", apply("abs", a)),
        "logabs": lambda: apply("ln", apply("abs", a)),
        "cos": lambda: apply("sin", apply("add", a, constant(1.5707963267948966))),
        "tan": lambda: apply("over", apply("sin", a), others["cos"]()),
        # Near zero, gplearn's inverse gives 0, whereas its protected division gives 1.
        "inv": lambda: apply(
            "mul", apply("greater", apply("abs", a), constant(0.001)), apply("div", constant(1), a)
        ),
    }
    if name in others:
        return others[name]()
    if name not in _SAME and name not in _SYNONYMS:
        raise ValueError(f"A formula cannot hold the regressor's function {name!r}; leave it out.")
    return apply(_SYNONYMS.get(name, name), *parts)


def _power(graph: Graph, base: int, exponent: int) -> int:
    name, _, value = graph.nodes[exponent]
    if name != "constant" or value % 1 or not 1 <= abs(value) <= 64:
        return graph.apply("exp", graph.apply("mul", exponent, graph.apply("ln", base)))
    if value < 0:
        return graph.apply("over", graph.constant(1), _power(graph, base, graph.constant(-value)))
    if value == 1:
        return base
    even = graph.apply("square", _power(graph, base, graph.constant(value // 2)))
    return graph.apply("mul", even, base) if value % 2 else even
