"""The forms that a column can take in a term. To add one, add a line to FORMS and offer it."""

from enum import IntEnum
from typing import NamedTuple

from symclass.engine.terms import values


class Family(IntEnum):
    """A column's own terms in one score make one shape: a line with bends, a curve, or steps."""

    FREE = 0  # goes with any
    LINE = 1
    CURVE = 2
    STEP = 3


class Template(NamedTuple):
    postfix: str  # in a formula's operators, of the column x and the factor's constant c
    n_nodes: int  # A guard, such as the `max` under a logarithm, counts for none.
    family: Family
    shape: int = values.PLAIN  # If plain, the search holds its values. Otherwise it holds x.
    role: str = ""  # in a product: "condition", "number" or "divisor". Without one it stands alone.
    rising: bool = False  # whether it never falls with x


FORMS = {
    "condition": Template("x", 1, Family.FREE, role="condition", rising=True),
    "equal": Template("x c equal", 3, Family.FREE, values.EQUAL, "condition"),
    "above": Template("x c greater", 3, Family.STEP, values.ABOVE, "condition", rising=True),
    "below": Template("x c less", 3, Family.STEP, values.BELOW, "condition"),
    "line": Template("x", 1, Family.LINE, role="number", rising=True),
    "shifted": Template("x c sub", 3, Family.LINE, role="number", rising=True),
    "floor": Template("x c max", 3, Family.LINE, values.FLOOR, rising=True),
    "cap": Template("x c min", 3, Family.LINE, values.CAP, rising=True),
    "bowl": Template("x c sub square", 4, Family.CURVE, values.BOWL),
    "square": Template("x square", 2, Family.CURVE, role="number"),
    "root": Template("x 0 max root", 2, Family.CURVE, rising=True),
    "log": Template("x c max ln", 2, Family.CURVE, role="number", rising=True),
    "shifted_log": Template("x 0 max c add ln", 4, Family.CURVE, rising=True),
    "inverse": Template("x c max", 1, Family.CURVE, role="divisor"),
    "inverse_square": Template("x c max square", 2, Family.CURVE, role="divisor"),
}
