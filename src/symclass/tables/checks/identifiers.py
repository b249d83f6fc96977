"""Columns that name rows, or groups of rows, instead of describing them."""

import re

import numpy as np
import pandas as pd

from symclass.tables.cells import Column
from symclass.tables.cells.samples import FEW_VALUES
from symclass.tables.cells.typed import gaps
from symclass.tables.spellings import FEWEST_ROWS

_IDENTIFIER_NAME = re.compile(r"(\b|_)(id|uid|uuid|mrn)(\b|_)|(?-i:[a-z]I[Dd]$)", re.IGNORECASE)
_SERIAL_NAME = re.compile(
    r"(^|[ _.])(no|nr|num|number|index|key|code|row|record|case|patient|subject|sample)\.?$|#"
    r"|^unnamed: \d+|^\.{3}\d+$|^level_0$|^rownames$|(row|rec|record|case|obs|order|sample)id$",
    re.IGNORECASE,
)
_INDIVIDUAL_NAME = re.compile(
    r"(patient|subject|participant|respondent|person|customer|client|user|account|member|student"
    r"|employee|household|animal)[ _.-]*(id|no\.?|nr\.?|nbr|num|number|code|key|name|#)?"
    r"|(p|pt|pat|u?subj|cust)id|(full|first|last|given|family|sur)?[ _.-]*name"
    r"|(.*[ _.-])?(e-?mail|address|(tele)?phone)([ _.-]*(address|no\.?|number))?",
    re.IGNORECASE,
)
_MOST_ROWS_EACH = 10  # for values that name people or cases
_EXPECTED_TIES = 10


def names_rows(column: Column, values: np.ndarray) -> bool:
    """Whether it is text of many values with a few rows each, or looks like a serial number."""
    filled = values[~gaps(values)]
    positions, distinct = pd.factorize(filled)
    if (count := len(distinct)) < 5:
        return False
    if column.kind == "category":
        # The more values, the likelier names: 50 of 8 rows each may be states, but not 100.
        few = np.clip(count / 8, FEWEST_ROWS - 1, _MOST_ROWS_EACH)
        usual = np.median(np.bincount(positions)[positions])
        return count == len(values) or bool(count > FEW_VALUES and usual <= few)
    if 2 * count <= len(filled) or not is_code(column, filled):
        return False
    if _IDENTIFIER_NAME.search(column.name) or _INDIVIDUAL_NAME.fullmatch(column.name):
        return True
    # Measurements that lay this close together would have ties. A counter has none, even after
    # rows are removed. But a short run far from 0 is more likely years or ages.
    dense = np.ptp(filled) == count - 1 or count**2 / (2 * np.ptp(filled)) > _EXPECTED_TIES
    counts_rows = dense and (0 <= filled.min() <= 1 + np.ptp(filled) / 10 or count > 200)
    return count == len(values) and bool(counts_rows or _SERIAL_NAME.search(column.name))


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
