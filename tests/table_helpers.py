"""Small tables around one column of interest, named x."""

from types import SimpleNamespace

import numpy as np
import pandas as pd

from symclass.tables.io import open_table
from symclass.tables.loading import load_table

ROWS = 60


def around(cells, name="x", rows=ROWS):
    """The cells, repeated as needed, beside a column of noise and unrelated labels, y."""
    random = np.random.RandomState(0)
    cells = (list(cells) * rows)[:rows]
    return pd.DataFrame({name: cells, "z": random.rand(rows), "y": random.permutation(rows) % 2})


def load(cells, name="x", rows=ROWS, **options):
    return load_table(around(cells, name, rows), "y", **options)


def new_rows(table, source, names=("x",)):
    """What a model of `table` makes of some columns of a file or a frame."""
    columns = [column for column in table.columns if column.name in names]
    values, notes = table.profiled_schema().transform(open_table(source, names), columns)
    return SimpleNamespace(values=values, notes=notes)


def left_out(table):
    return [column.name for column in table.schema.columns if not column.is_predictor]


def codes(table):
    return [note.code for note in table.notes]


def assert_note(note, code, *facts):
    """Check a note's code, and that it states some facts, whatever its wording."""
    assert note.code == code
    assert [fact for fact in facts if fact not in note] == []
