"""Small tables around one column of interest, named x."""

import numpy as np
import pandas as pd

from symclass.tables.grid import read_grid
from symclass.tables.new_rows import read_new_rows
from symclass.tables.table import load_table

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
    return read_new_rows(read_grid(source, names), columns, table.profiles())
