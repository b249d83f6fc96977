"""Columns that name rows, or groups of rows, instead of describing them."""

import re

import numpy as np
import pandas as pd

from symclass.tables.cells import Column
from symclass.tables.columns import gaps
from symclass.tables.samples import FEW_VALUES

_IDENTIFIER_NAME = re.compile(r"(\b|_)(id|uid|uuid|mrn)(\b|_)|(?-i:[a-z]I[Dd]$)", re.IGNORECASE)
_SERIAL_NAME = re.compile(
    r"(^|[ _.])(no|nr|num|number|index|key|code|row|record|case|patient|subject|sample)\.?$|#|id$",
    re.IGNORECASE,
)
_INDIVIDUAL_NAME = re.compile(
    r"(patient|subject|participant|respondent|person|customer|client|user|account|member|student"
    r"|employee|household|animal)[ _.-]*(id|no\.?|nr\.?|nbr|num|number|code|key|name|#)?"
    r"|(p|pt|pat|u?subj|cust)id",
    re.IGNORECASE,
)


def names_rows(column: Column, values: np.ndarray) -> bool:
    """Whether most rows have a value of their own, and it is text or looks like a serial number."""
    filled = values[~gaps(values)]
    distinct = len(pd.unique(filled))
    if distinct < 5 or 2 * distinct <= len(filled):
        return False
    if column.kind == "category":
        return distinct > FEW_VALUES or distinct == len(values)
    if not is_code(column, filled):
        return False
    if _IDENTIFIER_NAME.search(column.name):
        return True
    # A short run that starts elsewhere than 0 or 1 is more likely years or ages.
    counts_rows = np.ptp(filled) == distinct - 1 and (filled.min() in (0, 1) or distinct > 200)
    return distinct == len(values) and bool(counts_rows or _SERIAL_NAME.search(column.name))


def names_groups(column: Column, values: np.ndarray) -> bool:
    """Whether it is named like an identifier, has many values, and has several rows for each."""
    if not (_IDENTIFIER_NAME.search(column.name) or _INDIVIDUAL_NAME.fullmatch(column.name)):
        return False
    filled = values[~gaps(values)]
    distinct = len(pd.unique(filled))
    return FEW_VALUES // 2 < distinct <= 0.8 * len(filled) and is_code(column, filled)


def is_code(column: Column, filled: np.ndarray) -> bool:
    """Whether the values are text, or plain whole numbers."""
    plain = column.kind == "number" and not column.unit
    return column.kind == "category" or (plain and not (filled % 1).any())
