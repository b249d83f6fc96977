"""How a printed formula words its columns: missing values, categories, dates and shape functions.

Plain text and LaTeX share this module. Each supplies a `Wording` with its own templates.
"""

import json
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from symclass.formulas.export.infix import linear_sum, plain_number
from symclass.formulas.formula import CELL_READERS, Formula
from symclass.formulas.operators import OPERATORS
from symclass.formulas.shapes import Piece, ShapeFunction, guards, unknown_effect

_FIRST_DAY, _LAST_DAY = -719162, 2932896  # in the years 1 and 9999, as days since 1970-01-01
_SIGNS = {name: operator.sign[0] for name, operator in OPERATORS.items() if operator.sign}


class Wording(NamedTuple):
    """One language's templates for what reads a column. The first field is the column's name."""

    text: Callable[[str], str]  # It escapes a category or a date within an expression.
    number: Callable[[float], str]
    state: str  # as in [age is missing]
    compare: str  # as in [job = "cook"]
    in_set: str
    days: str
    coalesce: str
    times: str
    signs: Mapping[str, str]  # by the signs "<=" and ">=", if the language writes them otherwise

    def sign(self, comparison: str) -> str:
        """Return a comparison such as "<=" in this language."""
        return self.signs.get(comparison, comparison)

    def members(self, categories: Iterable[str]) -> str:
        """Return a list of categories, each in quotes."""
        return ", ".join(self.text(json.dumps(name, ensure_ascii=False)) for name in categories)

    def day(self, days: float) -> str:
        """Return a number of days since 1970-01-01 in a readable form, such as days(2024-03-01)."""
        is_moment = _is_date(days) and round(days * 86400) / 86400 == days
        return self.days.format(self.text(_date_text(days))) if is_moment else self.number(days)


def printable(text: str) -> str:
    """Return `text` with its control characters and line breaks written as escapes."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def _is_date(days: float) -> bool:
    return _FIRST_DAY <= days < _LAST_DAY


def _date_text(days: float) -> str:
    """Return days since 1970-01-01 as a date, with the time unless it is midnight."""
    moment = str(np.datetime64(round(days * 86400), "s")).replace("T", " ")
    return moment.removesuffix(":00").removesuffix(" 00:00")


def value_text(value: float, kind: str) -> str:
    """Return a value of a column of this `kind` as a person would write it."""
    if kind == "date" and _is_date(value):
        return _date_text(value)
    if kind == "boolean" and value in (0, 1):
        return "true" if value else "false"
    return plain_number(float(f"{value:.12g}"))


def footnoted_imputations(formula: Formula) -> dict[int, float]:
    """Return the imputed value of each column that is imputed in the same way at every use.

    A printed formula gives those values in a footnote, and shows `age` for `coalesce(age, 40)`.
    """
    imputed = defaultdict(set)
    for position, node in enumerate(formula.nodes):
        if node.name == "coalesce":
            imputed[formula.column_of(position)].add(node.value)
    columns = sorted(imputed.keys() - formula.columns_without_imputation())
    return {j: imputed[j].pop() for j in columns if len(imputed[j]) == 1}


def leaves(
    formula: Formula, names: Sequence[str], wording: Wording, footnoted: Container[int]
) -> dict[int, str]:
    """Return the text of the nodes that are not printed as plain operators, by position.

    Those are the nodes that read a column, and dates that would otherwise be numbers of days.
    `names` are the columns' names. The `footnoted` columns do not show their imputed value. If
    there are any, guards are left to a footnote too.
    """
    texts: dict[int, str] = {}
    plain: dict[str, dict[int, str]] = defaultdict(dict)  # by kind: the nodes that are just a name
    hidden = guards(formula) if footnoted else {}
    for position, (name, arguments, value) in enumerate(formula.nodes):
        if name == "column" or name in CELL_READERS:
            j = formula.column_of(position)
            if name == "column" or (name == "coalesce" and j in footnoted):
                name = formula.kinds[j]
                plain[name][position] = names[j]
            if name == "coalesce":
                texts[position] = wording.coalesce.format(
                    texts[arguments[0]], wording.number(value)
                )
            else:
                texts[position] = _column_text(name, names[j], value, wording)
        elif position in hidden:
            texts[position] = texts[arguments[0]]
        elif name in _SIGNS and formula.nodes[arguments[1]].name == "constant":
            left, constant = arguments[0], formula.nodes[arguments[1]].value
            if left in plain["boolean"] and name == "equal" and constant == 0:
                texts[position] = wording.state.format(plain["boolean"][left], "false")
            elif left in plain["date"] and _is_date(constant):
                day = wording.text(_date_text(constant))
                texts[position] = wording.compare.format(plain["date"][left], _SIGNS[name], day)
    for position in _date_constants(formula, plain["date"]):
        texts[position] = wording.day(formula.nodes[position].value)
    return texts


def _column_text(reader: str, name: str, value: Any, wording: Wording) -> str:
    """Return the text of a column. `reader` is the node's name, or the kind of a plain column."""
    match reader:
        case "boolean":
            return wording.state.format(name, "true")
        case "date":
            return wording.days.format(name)
        case "is_missing":
            return wording.state.format(name, "missing")
        case "is_other":
            return wording.state.format(name, "rare or unseen")
        case "is_code":
            return wording.compare.format(name, "=", wording.number(value))
        case "in_set" if len(value) == 1:
            return wording.compare.format(name, "=", wording.members(value))
        case "in_set":
            return wording.in_set.format(name, wording.members(value))
    return name


def _date_constants(formula: Formula, dates: Iterable[int]) -> list[int]:
    """Return the constants that are only compared with, or subtracted from, the nodes `dates`."""
    dates = set(dates)
    with_dates: set[int] = set()
    elsewhere = set(formula.roots)
    for position, (name, arguments, _) in enumerate(formula.nodes):
        is_bound = name in ("min", "max", "clip")
        if (is_bound or name in _SIGNS or name == "sub") and dates.intersection(arguments):
            with_dates.update(arguments)
            if is_bound:  # A bounded date is still a date.
                dates.add(position)
        else:
            elsewhere.update(arguments)
    return [i for i in with_dates - elsewhere if formula.nodes[i].name == "constant"]


def shape_rows(
    formula: Formula,
    shape: ShapeFunction,
    names: Sequence[str],
    texts: Mapping[int, str],
    wording: Wording,
) -> tuple[str, list[tuple[str, str]]]:
    """Return the name of a shape's column, and the (amount, condition) of each of its cases.

    `texts` are the formula's `leaves`. An empty condition means "otherwise".
    """
    j = formula.column_of(shape.subject)
    if not shape.pieces:
        rows = [(wording.number(effect), wording.members(level)) for effect, level in shape.levels]
        mean = unknown_effect(formula, shape)
        if mean:
            rows.append((wording.number(mean), wording.text(unknown_cases(formula, j))))
        return names[j], [*rows, ("0", "")]

    x = texts[shape.subject]
    value = wording.day if formula.kinds[j] == "date" else wording.number
    rows = []
    for piece in shape.pieces:
        low, high = piece.low, piece.high
        if high:
            # "x > 3" is written from the other side, as "3 < x".
            start = (
                f"{value(low.value)} {wording.sign(low.above.replace('>', '<'))} " if low else ""
            )
            condition = f"{start}{x} {wording.sign(high.below)} {value(high.value)}"
        else:
            condition = f"{x} {wording.sign(low.above)} {value(low.value)}" if low else ""
        rows.append((piece_amount(piece, x, value, wording.number, wording.times), condition))
    return names[j], rows


def piece_amount(
    piece: Piece,
    x: str,
    value: Callable[[float], str],
    number: Callable[[float], str],
    times: str = "*",
) -> str:
    """Return what a piece adds, such as "2 + 0.5 * (x - 10)". `value` writes a value of `x`."""
    if piece.origin > 0:
        x = f"({x} - {value(piece.origin)})"
    elif piece.origin < 0:
        x = f"({x} + {number(-piece.origin)})"
    return " ".join(linear_sum(piece.level, [(piece.slope, x)], number, times))


def unknown_cases(formula: Formula, j: int) -> str:
    """Return, in words, which cells of the categorical column j get the mean effect."""
    return "unseen" if "" in formula.frequencies[j] else "unseen or missing"
