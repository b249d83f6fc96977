"""Read a table for training: from its grid to labels and typed columns, with notes."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from symclass.tables.cells import Column, read_column
from symclass.tables.cells.samples import Conventions, sample_texts
from symclass.tables.cells.typed import gaps
from symclass.tables.checks.copies import copies_note, find_copies, overlap_notes
from symclass.tables.checks.dependence import group_numbers, is_time_series, most_telling
from symclass.tables.checks.identifiers import names_groups
from symclass.tables.checks.leaks import leak_notes
from symclass.tables.checks.outliers import outlier_notes
from symclass.tables.errors import CellNote, TableError
from symclass.tables.grid import Grid, read_grid
from symclass.tables.inference import category_column, infer_column
from symclass.tables.labelled import LabelledTable
from symclass.tables.labels import Labels, read_known_labels, read_labels
from symclass.tables.names import all_named, named
from symclass.tables.new_rows import read_new_rows
from symclass.tables.predictors import Wishes, add_predictors


def load_table(
    source: Any,
    target: str,
    *,
    ignore: Iterable[str] = (),
    categorical: Iterable[str] = (),
    keep: Iterable[str] = (),
    directed: Iterable[str] = (),
    group: str | None = None,
    time: str | None = None,
    test: Any = None,
    independent: bool = True,
    encoding: str = "utf-8",
) -> LabelledTable:
    """Read a file or a frame for training; raise TableError if it will not do.

    Columns in `ignore` are left out, those in `categorical` are categories whatever they hold,
    and those in `keep` are used even if they look like identifiers or are the `group` or `time`.
    Unless rows are `independent`, a repeated identifier or a time series is split as such.
    An ordered Categorical in `directed` keeps its order.
    The rows of a `test` table are added last, and have no say in how a column is read.
    """
    grid = read_grid(source, [str(target)], encoding)
    target = named(grid.cells, target)
    ignored, categories, kept = (all_named(grid.cells, n) for n in (ignore, categorical, keep))
    group, time = (None if name is None else named(grid.cells, name) for name in (group, time))
    if target in ignored:
        raise TableError(f"The target {target!r} cannot be ignored.")
    if target in (group, time):
        raise TableError(f"The target {target!r} cannot be the column of groups or of times.")
    grid.check_computed(name for name in (target, group, time) if name)

    labels = read_labels(grid.cells[target], grid.typed, categorical=target in categories)
    grid, codes = _labelled_rows(grid, labels)
    header = [name for name in grid.cells if name != target]
    notes = grid.notes + labels.notes
    table = LabelledTable(
        target, labels.classes, codes, notes, header, grid.cells.index, group=group, time=time
    )
    table.left_out = dict.fromkeys(ignored, "ignored on request")
    for name, reason in ((group, "tells the groups apart"), (time, "puts the rows in order")):
        if name is not None and name not in kept:
            table.left_out[name] = reason

    names = [name for name in header if name not in table.left_out]
    add_predictors(table, grid, names, Wishes(categories, kept, all_named(grid.cells, directed)))
    if not independent and group is None and time is None:
        _recognise_dependence(table, kept)
    _add_cautions(table, grid)
    grids = [grid] if test is None else [grid, _add_test_rows(table, test, encoding)]
    if group is not None:
        table.groups = _read_groups(grids, group)
    if time is not None:
        table.times = _read_times(grids, time)
    table.identifiers.clear()
    return table


def _recognise_dependence(table: LabelledTable, kept: list[str]) -> None:
    repeated = {n: v for n, (column, v) in table.identifiers.items() if names_groups(column, v)}
    timed = [*table.identifiers.values(), *zip(table.columns, table.values.values(), strict=True)]
    series = ((c, v) for c, v in timed if is_time_series(c, v, table.codes))
    if repeated:
        table.group = name = most_telling(repeated, table.codes)
        table.groups, table.left_out[name] = group_numbers(repeated[name]), "tells the groups apart"
        finding = f"Column {name!r} looks like an identifier and repeats, so its rows stay together"
    elif found := next(series, None):
        name = found[0].name
        table.time, table.times = name, found[1]
        finding = f"The rows are a time series by {name!r}, so earlier rows predict later ones"
        if name not in kept and len(table.columns) > (name in table.values):
            table.columns = [column for column in table.columns if column.name != name]
            table.values.pop(name, None)
            table.left_out[name] = "puts the rows in order"
    else:
        return
    table.recognised = True
    table.notes = [note for note in table.notes if not note.startswith(f"Column {name!r} looks")]
    table.notes.append(f"{finding} in every split; --independent turns that off.")


def _labelled_rows(grid: Grid, labels: Labels) -> tuple[Grid, np.ndarray]:
    labelled = labels.codes >= 0
    cells = grid.cells if labelled.all() else grid.cells[labelled]
    return replace(grid, cells=cells), labels.codes[labelled]


def _add_cautions(table: LabelledTable, grid: Grid) -> None:
    rows, grouped = table.train_rows, table.group is not None
    table.notes += map(CellNote, outlier_notes(table.columns, table.values, grid.where))
    if not grouped and table.time is None:  # Copies share their group, and their time.
        table.copies = find_copies(list(table.values.values()), table.codes)
    if table.copies is not None:
        table.notes.append(copies_note(table.copies))
        rows = np.unique(table.copies, return_index=True)[1]
    table.notes += leak_notes(table.columns, table.values, table.codes, rows, grouped)


def _add_test_rows(table: LabelledTable, source: Any, encoding: str) -> Grid:
    try:
        grid = read_grid(source, [table.target, *table.values], encoding)
        splitting = () if table.recognised else (table.group, table.time)
        others = [name for name in (table.target, *splitting) if name is not None]
        found = {named(grid.cells, name): name for name in others}
        grid.check_computed(found)
        grid.cells = grid.cells.rename(columns=found)
        labels = read_known_labels(grid.cells[table.target], table.classes)
        grid, codes = _labelled_rows(grid, labels)
        new = read_new_rows(grid, table.columns, table.profiles())
    except TableError as error:
        raise TableError(f"In the test table: {error}") from None
    table.notes += [CellNote(f"In the test table: {note}") for note in labels.notes + new.notes]
    table.values = {name: np.concatenate([v, new.values[name]]) for name, v in table.values.items()}
    table.codes, table.n_test = np.concatenate([table.codes, codes]), len(codes)
    table.notes += overlap_notes(list(table.values.values()), table.codes, table.n_test)
    table.lines = table.lines.append(grid.cells.index).rename(table.lines.name)
    # What was found in the training rows is for their folds alone.
    if table.copies is not None:
        table.copies = np.concatenate([table.copies, table.test_rows])
    if table.groups is not None:
        table.groups = np.concatenate([table.groups, table.groups.max() + table.test_rows])
    if table.times is not None:
        table.times = np.concatenate([table.times, table.times.max() + table.test_rows])
    return grid


def _read_groups(grids: list[Grid], name: str) -> np.ndarray:
    cells = pd.concat([grid.cells[name].astype(object) for grid in grids])
    return pd.factorize(_read_filled(grids, category_column(cells)[0], "group"))[0]


def _read_times(grids: list[Grid], name: str) -> np.ndarray:
    texts = sample_texts(grids[0].cells[name])
    column = infer_column(grids[0], name, texts, Conventions())[0]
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
