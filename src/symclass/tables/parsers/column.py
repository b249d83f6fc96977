"""What is known about one column of a table."""

import math
from typing import NamedTuple

from symclass.tables.parsers.times import CENTURY

KINDS = ("number", "category", "boolean", "date", "duration")
ROLES = ("predictor", "ignore", "group", "time", "weight")
# If one of these numbers lies far from the training values, it can only mean "unknown".
UNMISTAKABLE_CODES = (-999999, -99999, -9999, -999, 999, 9999, 99999, 999999)


class Column(NamedTuple):
    """A column's type and role, and all that is needed to read its cells."""

    name: str
    kind: str = "number"  # one of KINDS
    role: str = "predictor"  # one of ROLES
    keep: bool = False  # whether a group or a time is a predictor too
    reason: str = ""  # why it has its role
    label: str = ""  # its name in reports
    unit: str = ""  # its unit in reports. A duration is also counted in it.
    exact_name: bool = False  # whether another column's name differs only in case or spacing
    missing: tuple[float | str, ...] = ()  # values and words that are read as missing

    # Numbers
    decimal: str = "."
    affix: str = ""  # the currency or unit beside the numbers in the cells, folded
    percent: bool = False  # whether the cells were written as percentages
    # Suspected missing-value codes. The reader keeps them, and the encoder gives each an indicator.
    codes: tuple[float, ...] = ()
    # (low, high). Any other of UNMISTAKABLE_CODES is read as missing, unless it lies between them.
    code_limits: tuple[float, ...] = ()

    # Dates
    day_first: bool | None = None
    century: int = CENTURY  # the first of the hundred years that two digits stand for

    # Categories
    categories: tuple[str, ...] = ()  # as spelled in training. A boolean's are its no and yes.
    literal: bool = False  # whether codes such as 2.1 and 2.10 are different categories
    ordered: bool = False  # whether they form a scale that a monotonic constraint follows
    value_labels: tuple[tuple[str, str], ...] = ()  # codes and their labels, from Stata or SPSS

    @property
    def is_predictor(self) -> bool:
        return self.role == "predictor" or self.keep

    @property
    def missing_numbers(self) -> list[float]:
        """The numbers that are read as missing values."""
        low, high = self.code_limits or (-math.inf, math.inf)
        implausible = [code for code in UNMISTAKABLE_CODES if not low < code < high]
        declared = [value for value in self.missing if not isinstance(value, str)]
        return sorted({*declared, *implausible} - set(self.codes))

    @property
    def value_kind(self) -> str:
        """The type of its values in a formula. There, a duration is a number."""
        return "number" if self.kind == "duration" else self.kind
