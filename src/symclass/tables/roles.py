"""Columns that say something of a row and need not predict: its group, time, weight, subgroup.

Each is read from the training table's grid, and then from the test table's, if there is one.
"""

import re

import numpy as np
import pandas as pd

from symclass.tables.cells import Column, read_column
from symclass.tables.cells.samples import Conventions, sample_texts
from symclass.tables.cells.typed import gaps
from symclass.tables.columns import shown
from symclass.tables.errors import TableError
from symclass.tables.grid import Grid
from symclass.tables.inference import category_column, infer_column
from symclass.tables.labelled import LabelledTable
from symclass.tables.spellings import FEWEST_ROWS

_WEIGHT = "(weights?|wei?gh?ts?|wght|wgt|wts?)"
_OF_SAMPLING = re.compile(
    "(sampl(e|ing)?|survey|svy|design|final|fnl|p|d|an|psp|per(son)?|hh|household|pop(ulation)?|case"
    f"|post_?strat[a-z]*|rak(ed|ing)|ip|ipt)_?{_WEIGHT}_?\\d*|ipt?w|wt(mec|int)\\w+|wgts?|weights"
)
_MOST_VALUES, _MOST_CATEGORIES = 12, 30  # that each get a subgroup


def read_groups(grids: list[Grid], name: str) -> np.ndarray:
    cells = pd.concat([grid.cells[name].astype(object) for grid in grids])
    return pd.factorize(_read_filled(grids, category_column(cells)[0], "group"))[0]


def read_times(grids: list[Grid], name: str) -> np.ndarray:
    texts = sample_texts(grids[0].cells[name])
    column = _inferred(grids[0], name)
    if texts and column.kind in ("category", "boolean"):
        raise TableError(
            f"Column {name!r} holds text such as {next(iter(texts))[:40]!r}, which gives no order "
            "in time; --time needs dates or numbers."
        )
    return _read_filled(grids, column, "time")


def _read_filled(grids: list[Grid], column: Column, role: str) -> np.ndarray:
    parts = [read_column(grid.cells[column.name], column, grid.where) for grid in grids]
    for grid, values, of in zip(grids, parts, ["", " of the test table"], strict=False):
        if (empty := gaps(values)).any():
            raise TableError(
                f"Column {column.name!r} is empty in {grid.where(int(empty.argmax()))}{of}; "
                f"every row needs its {role}, so fill the cell or remove the row."
            )
    return np.concatenate(parts)


def _inferred(grid: Grid, name: str) -> Column:
    return infer_column(grid, name, sample_texts(grid.cells[name]), Conventions())[0]


def weightless(grid: Grid, name: str) -> np.ndarray:
    """Which rows have a weight of 0."""
    return read_column(grid.cells[name], _weight_column(grid, name), grid.where) == 0


def read_weights(grid: Grid, name: str) -> np.ndarray:
    """With a mean of 1."""
    weights = _read_filled([grid], _weight_column(grid, name), "weight")
    if (negative := weights < 0).any():
        raise TableError(
            f"The weight {name!r} is negative in {grid.where(int(negative.argmax()))}."
        )
    # In single precision, so that a constant factor leaves no trace in the last bits.
    return (weights / weights.mean()).astype(np.float32).astype(float).clip(1e-30)


def _weight_column(grid: Grid, name: str) -> Column:
    if (column := _inferred(grid, name)).kind != "number":
        raise TableError(f"--weight needs a number in each row, which {name!r} does not hold.")
    return column


def weight_notes(table: LabelledTable) -> list[str]:
    """On predictors that seem to be weights of sampling, and not of a body or a parcel."""

    def seems_so(name: str, values: np.ndarray) -> bool:
        key = re.sub(r"[\W_]+", "_", name.casefold())
        scaled = re.search(f"(^|_){_WEIGHT}|{_WEIGHT}$", key) and abs(values.mean() - 1) < 0.05
        return bool(scaled or _OF_SAMPLING.fullmatch(key)) and values.min() >= 0

    return [
        f"Column {column.name!r} is named like a weight of sampling, but is used as a predictor; "
        "if it is such a weight, name it in --weight."
        for column in table.columns
        if column.kind == "number" and seems_so(column.name, table.values[column.name])
    ][:3]


def read_subgroups(grids: list[Grid], table: LabelledTable, name: str) -> pd.Categorical:
    """Each row's value. Many numbers are cut into quarters, and rare values are put together."""
    column = next((c for c in table.columns if c.name == name), None)
    if column is None:
        column = _inferred(grids[0], name)
        values = np.concatenate([read_column(g.cells[name], column, g.where) for g in grids])
    else:
        values = table.values[name]
    empty = gaps(values)
    counts = pd.Series(values[~empty]).value_counts()
    if column.kind == "category" or len(counts) <= _MOST_VALUES:
        named = sorted(counts[counts >= FEWEST_ROWS].index[:_MOST_CATEGORIES])
        codes, labels = pd.Index(named).get_indexer(values), [shown(column, v) for v in named]
    else:
        cuts = np.unique(np.quantile(values[~empty], [0.25, 0.5, 0.75], method="lower"))
        ends = [shown(column, cut) for cut in cuts]
        codes = cuts.searchsorted(values)
        labels = [
            f"up to {ends[0]}",
            *map("over {}, up to {}".format, ends, ends[1:]),
            f"over {ends[-1]}",
        ]
    rows = np.array([*labels, "(missing)", "(others)"], dtype=object)
    found = pd.Categorical(rows[np.where(empty, -2, codes)], pd.unique(rows))
    if len((found := found.remove_unused_categories()).categories) < 2:
        raise TableError(
            f"--by needs two values of {FEWEST_ROWS} rows or more, which {name!r} lacks."
        )
    return found
