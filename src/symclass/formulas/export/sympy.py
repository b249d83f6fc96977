"""A formula as SymPy expressions.

The expressions are built unevaluated, so they keep the model's order of operations until the caller
simplifies them. Protected operators are named functions, which work under `subs` and `lambdify`.
`expression.rewrite(Piecewise)` replaces them by their definitions.

Three more functions read cells: `is_missing`, `coalesce` and `in_set`. For them, a missing value is
`nan`, a date is its number of days since 1970-01-01, and a category is a `Str`.
"""

import json
from collections.abc import Callable
from typing import Any

import numpy as np
import sympy
from sympy.core.symbol import Str

from symclass.formulas.algebra import SUMS, operands, summands
from symclass.formulas.formula import CELL_READERS, Formula
from symclass.formulas.operators import BUILT_IN, OPERATORS, Expression, Operator, expand, titled
from symclass.formulas.shapes import proportion
from symclass.tables.parsers import Column, arrays, read_column


class Spelled(sympy.Function):
    """An operator such as protected division, which is evaluated once its arguments are numbers.

    Here and below, `eval` is what `subs` calls, and `_imp_` is what `lambdify` calls.
    """

    is_real = True
    definition: Expression

    @classmethod
    def eval(cls, *arguments: sympy.Expr) -> sympy.Expr | None:
        """Return the value, or None to stay unevaluated."""
        return cls._expanded(arguments) if all(a.is_number for a in arguments) else None

    def _eval_rewrite_as_Piecewise(self, *arguments: sympy.Expr, **_hints: Any) -> sympy.Expr:
        return self._expanded(arguments)

    @classmethod
    def _expanded(cls, arguments: tuple[sympy.Expr, ...]) -> sympy.Expr:
        return expand(cls.definition, arguments, _number, lambda name, x: _EVALUATED[name](*x))


class Category(Str):
    """The name of a category, which is printed in quotes."""

    def _sympystr(self, _printer: Any) -> str:
        return json.dumps(self.name, ensure_ascii=False)

    def _pythoncode(self, _printer: Any) -> str:
        return repr(self.name)

    _numpycode = _lambdacode = _mpmathcode = _pythoncode


def _read(cells: Any, kind: str, categories: tuple[str, ...] = ()) -> np.ndarray:
    column = Column("", kind, categories=categories)
    return read_column(np.atleast_1d(np.asarray(cells, dtype=object)), column)


class is_missing(sympy.Function):
    """1 if a cell is missing, and 0 otherwise."""

    is_real = True
    _imp_ = staticmethod(lambda cells: arrays.is_missing(_read(cells, "category")))

    @classmethod
    def eval(cls, cell: sympy.Basic) -> sympy.Expr | None:
        missing = cell is sympy.nan or getattr(cell, "name", None) == ""
        return sympy.Integer(int(missing)) if cell.is_number or isinstance(cell, Str) else None


class coalesce(sympy.Function):
    """A cell's number, or the imputed value if the cell is missing."""

    is_real = True
    _imp_ = staticmethod(lambda cells, imputed: arrays.coalesce(_read(cells, "number"), imputed))

    @classmethod
    def eval(cls, cell: sympy.Basic, imputed: sympy.Expr) -> sympy.Basic | None:
        return imputed if cell is sympy.nan else cell if cell.is_number else None


class in_set(sympy.Function):
    """1 if a cell is one of the categories that follow it, and 0 otherwise."""

    is_real = True
    _imp_ = staticmethod(
        lambda cells, *members: arrays.in_set(_read(cells, "category", members), members)
    )

    @classmethod
    def eval(cls, cell: sympy.Basic, *members: Category) -> sympy.Expr | None:
        known = cell.is_number or isinstance(cell, Str)
        name = "" if cell is sympy.nan else getattr(cell, "name", str(cell))
        return sympy.Integer(int(name in [member.name for member in members])) if known else None


class _AsWritten:
    """A mixin for Min and Max that compares their arguments only if all are numbers.

    SymPy's own classes compare symbolic arguments at every substitution, which takes minutes when
    they are nested.
    """

    def __new__(cls, *arguments: Any, **options: Any) -> Any:
        if all(sympy.sympify(a).is_number for a in arguments):
            return cls.__bases__[-1](*arguments, **options)  # Only SymPy's own class evaluates.
        return super().__new__(cls, *arguments, **(options | {"evaluate": False}))


class Min(_AsWritten, sympy.Min):
    pass


class Max(_AsWritten, sympy.Max):
    pass


def _negative(a: sympy.Expr) -> sympy.Expr:
    return -a if a.is_Number else sympy.Mul(-1, a, evaluate=False)


# The elementary operators as SymPy evaluates them, for use within definitions.
_EVALUATED: dict[str, Callable[..., sympy.Expr]] = {
    "neg": lambda a: -a,
    "abs": sympy.Abs,
    "root": sympy.sqrt,
    "square": lambda a: a**2,
    "ln": sympy.log,
    "exp": sympy.exp,
    "sin": sympy.sin,
    "tanh": sympy.tanh,
    "add": sympy.Add,
    "sub": lambda a, b: a - b,
    "mul": sympy.Mul,
    # SymPy refuses to divide two plain numbers by zero, even in a branch that is not taken.
    "over": lambda a, b: sympy.nan if b.is_zero else a / b,
    "min": Min,
    "max": Max,
    "if_greater": lambda a, b, c, d: sympy.Piecewise((c, a > b), (d, True)),
    "if_equal": lambda a, b, c, d: sympy.Piecewise((c, sympy.Eq(a - b, 0)), (d, True)),
}


def _function_class(operator: Operator) -> Any:
    """Return the SymPy function of a defined operator."""
    members = {"_imp_": staticmethod(operator.function), "definition": operator.definition}
    function = type(operator.title, (Spelled,), members | {"__module__": __name__})
    globals()[operator.title] = function  # This is where pickle will look for it.
    return function


# All built-in operators, in a form that SymPy does not rearrange.
_BUILDERS = _EVALUATED | {name: _function_class(op) for name, op in titled(BUILT_IN).items()}
_BUILDERS |= {
    "neg": _negative,
    "abs": lambda a: sympy.Abs(a, evaluate=False),
    "root": lambda a: sympy.sqrt(a, evaluate=False),
    "square": lambda a: sympy.Pow(a, 2, evaluate=False),
    "mul": lambda a, b: sympy.Mul(a, b, evaluate=False),
    "over": lambda a, b: sympy.Mul(a, sympy.Pow(b, -1, evaluate=False), evaluate=False),
    "clip": lambda a, b, c: Min(Max(a, b), c),
}


def _number(value: float) -> sympy.Expr:
    if value == int(value) and abs(value) < 1e15:
        return sympy.Integer(int(value))
    # A Float prints 15 digits unless it was made from a longer text.
    return sympy.Float(value if float(f"{value:.15g}") == value else repr(value))


def _built(name: str, arguments: list[sympy.Expr]) -> sympy.Expr:
    """Apply an operator. A user's operator is replaced by its definition."""
    if name in _BUILDERS:
        return _BUILDERS[name](*arguments)
    return expand(OPERATORS[name].definition or 0, arguments, _number, _built)


def _indicator(formula: Formula, position: int, cell: sympy.Expr) -> sympy.Expr:
    """Return a 0/1 test of a column. For an unseen category, the test takes its training mean."""
    name, _, value = formula.nodes[position]
    j = formula.column_of(position)
    known = formula.frequencies.get(j, {})
    if name == "is_other":
        return 1 - in_set(cell, *map(Category, {"": 0} | known))
    test = in_set(cell, *map(Category, value)) if name == "in_set" else is_missing(cell)
    mean = proportion(formula, j, value or [""])
    return test + _number(mean) * (1 - in_set(cell, *map(Category, known))) if mean else test


def expressions(formula: Formula) -> dict[Any, sympy.Expr]:
    """Return each class's score, keyed by its label, in symbols that have the columns' names."""
    nodes = formula.nodes
    # A long sum becomes one Add, because nested ones would exceed Python's recursion limit.
    whole = operands(nodes).union(formula.roots)
    built: dict[int, sympy.Expr] = {}
    for position, (name, arguments, value) in enumerate(nodes):
        if name == "column":
            built[position] = sympy.Symbol(formula.columns[int(value)])
        elif name == "constant":
            built[position] = _number(value)
        elif name == "coalesce":
            built[position] = coalesce(built[arguments[0]], _number(value))
        elif name in CELL_READERS:
            built[position] = _indicator(formula, position, built[arguments[0]])
        elif name not in SUMS:
            built[position] = _built(name, [built[i] for i in arguments])
        elif position in whole:
            signed = summands(nodes, position)
            terms = (built[i] if sign > 0 else _negative(built[i]) for sign, i in signed)
            built[position] = sympy.Add(*terms, evaluate=False)
    return {label: built[root] for label, root in zip(formula.labels, formula.roots, strict=True)}
