"""The reader in formula.py is `predict`'s own, and needs nothing but NumPy."""

import random
import re
import sys

import numpy as np
import pandas as pd
import pytest
from cell_spellings import KNOWN_COLUMNS, SPELLINGS, as_frame
from formula_helpers import exported
from table_helpers import load

from symclass.errors import TableError
from symclass.formulas.export.python import _statements, bundle
from symclass.tables.dataset import Schema
from symclass.tables.io import open_table

MODULE = exported("\n\n".join(bundle(["read_table"])))
READABLE = [case for case in SPELLINGS if not case.is_refused]


def by_module(column, cells):
    return MODULE["read_table"]({"X ": cells}, [MODULE["Column"](*column)], ["x"])[0][0]


def by_predict(column, cells):
    return Schema((column,)).transform(open_table(as_frame(cells), ["x"]))[0]["x"]


@pytest.mark.parametrize("case", READABLE, ids=lambda case: str(case.cells[0]))
def test_every_spelling_is_read_as_predict_reads_it(case):
    column = case.column or load(case.trained_on or case.cells).columns[0]
    cells = case.cells if case.column else pd.Series(list(case.cells))
    np.testing.assert_array_equal(by_module(column, cells), by_predict(column, cells))


@pytest.mark.parametrize("case", [case for case in KNOWN_COLUMNS if type(case.cells) is list])
def test_a_mistyped_cell_gets_predicts_value_or_predicts_refusal(case):
    def outcome(read, error, cells):
        try:
            return list(map(str, read(column, cells)))
        except error as refusal:
            return str(refusal)

    column, rng = case.column, random.Random(0)
    texts = [str(cell) for cell in case.cells]
    for _ in range(60):
        text = rng.choice(texts)
        at = rng.randrange(len(text) + 1)
        typo = text[:at] + rng.choice(["", *"019.,-+:/ e%(dh"]) + text[at + rng.randrange(3) :]
        mistyped = [typo, *rng.sample(texts, rng.randrange(2))]
        expected = outcome(by_predict, TableError, mistyped)
        assert outcome(by_module, MODULE["TableError"], mistyped) == expected


def test_the_modules_that_are_joined_share_no_name_and_need_only_numpy():
    defined = [item.source for item in _statements() if item.source.startswith(("def ", "class "))]
    names = [re.match(r"\w+ (\w+)", source)[1] for source in defined]
    assert len(set(names)) == len(names)
    libraries = {line.split()[1].partition(".")[0] for line in bundle(names)[0].splitlines()}
    assert libraries - sys.stdlib_module_names == {"numpy"}
